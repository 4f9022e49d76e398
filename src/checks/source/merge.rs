//! Makes one finding of each cause, however many calls it reaches.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;
use indexmap::map::Entry;
use itertools::Itertools;

use super::subject::related;
use crate::finding::{Finding, Related};
use crate::rules::{Rule, Severity};
use crate::source::facts::{Call, Place};
use crate::text::humanize;

/// The calls that one finding points to, beyond the one that its path leads to.
const OTHER_CALLS_SHOWN: usize = 3;

/// A cause, as it reaches one call.
pub(super) struct Sighting<'a> {
    pub call: &'a Call,
    pub rule: Rule,
    pub place: Place,
    /// Where the field that keeps it is printed.
    pub reader: Option<&'a Place>,
    /// It follows all that this call reuses.
    pub is_harmless: bool,
    /// `None` where it is harmless, or where an earlier sighting says the same.
    pub finding: Option<Finding>,
}

pub(super) fn merge(sightings: Vec<Sighting>, side_calls: Vec<Finding>) -> Vec<Finding> {
    let mut causes = IndexMap::<_, Vec<Sighting>>::new();
    for sighting in sightings {
        let (path, start, _) = sighting.place.key();
        causes
            .entry((sighting.rule, path.to_owned(), start))
            .or_default()
            .push(sighting);
    }
    // An SDK that serves many providers is asked for caching in one place, where its model is made.
    let is_open = |it: &Sighting| {
        it.rule == Rule::MissingBreakpoint && it.call.provider.is_none() && it.call.is_model_open
    };
    let open = causes.extract_if(.., |_, sightings| sightings.iter().all(is_open));
    let open = open.filter_map(|(_, sightings)| gravest(sightings));
    let open = one_for_each(open.map(|it| (it.message.clone(), it)));
    // A field that many places fill, and one prints, is one thing to mend.
    let with_readers = causes
        .into_values()
        .filter_map(|sightings| Some((sightings.first()?.reader, gravest(sightings)?)));
    let (kept, others): (Vec<_>, Vec<_>) = with_readers.partition(|(reader, _)| reader.is_some());
    let kept = kept
        .into_iter()
        .map(|(reader, finding)| ((finding.rule, reader.map(Place::key)), finding));
    let mut findings = others
        .into_iter()
        .map(|(_, finding)| finding)
        .chain(one_for_each(kept))
        .chain(open)
        .chain(side_calls)
        .collect_vec();
    // Tools that are sent in a table's order are not also a list of items in it.
    let of_tools = findings
        .iter()
        .filter(|it| it.rule == Rule::ToolOrderChanged)
        .map(|it| it.location.clone())
        .collect_vec();
    findings.retain(|it| {
        !(matches!(it.rule, Rule::UnorderedInPrefix | Rule::UnsortedJson)
            && of_tools.contains(&it.location))
    });
    // Advice that holds for many calls alike is given once.
    let is_advice = |it: &mut Finding| {
        it.severity == Severity::Note
            && matches!(
                it.rule,
                Rule::MissingBreakpoint | Rule::MissingCacheKey | Rule::SideCallPrefix
            )
    };
    let advice = findings
        .extract_if(.., is_advice)
        .map(|it| ((it.rule, it.message.clone()), it));
    let advice = one_for_each(advice);
    // What only may spoil a request is one thing to look into.
    let is_doubtful = |it: &mut Finding| {
        let has_doubt = it.details.len() > usize::from(it.occurrences > 1);
        let is_draw = matches!(
            it.rule,
            Rule::ClockInPrefix | Rule::RandomInPrefix | Rule::UnorderedInPrefix
        );
        it.severity == Severity::Note && (it.rule == Rule::ToolSetChanged || is_draw && has_doubt)
    };
    let doubtful = findings.extract_if(.., is_doubtful).map(|it| {
        (
            (
                it.rule,
                it.call.clone(),
                it.details
                    .first()
                    .filter(|_| it.rule != Rule::ToolSetChanged)
                    .cloned(),
            ),
            it,
        )
    });
    let doubtful = one_for_each(doubtful);
    one_for_each_function([findings, advice, doubtful].concat())
}

fn gravest(mut sightings: Vec<Sighting>) -> Option<Finding> {
    // A call through an SDK shows the whole request, so it outranks a shape that shows a part.
    let is_sure = |sighting: &Sighting| {
        sighting.is_harmless
            || sighting
                .finding
                .as_ref()
                .is_some_and(|it| it.details.is_empty())
    };
    if sightings
        .iter()
        .any(|sighting| !sighting.call.by_shape && is_sure(sighting))
    {
        sightings.retain(|sighting| !sighting.call.by_shape);
    }
    sightings.retain(|sighting| !sighting.is_harmless);
    let rank = |it: &Finding| {
        (
            Reverse(it.severity),
            it.layer,
            it.stake.is_none(),
            it.related.len(),
        )
    };
    let best = sightings
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((rank(it.finding.as_ref()?), at)))
        .min()?
        .1;
    let (own, mut finding) = (sightings[best].call, sightings[best].finding.take()?);
    // One request may go to many providers, and one wrapper may send many requests.
    let calls = || sightings.iter().map(|sighting| sighting.call);
    let (sinks, bindings) = (
        calls().unique_by(|it| it.sink.key()),
        calls().unique_by(|it| it.place.key()),
    );
    // One request may pass through several records that have its shape.
    let is_sure = |call: &&Call| !call.by_shape;
    let count = sinks
        .clone()
        .filter(is_sure)
        .count()
        .min(bindings.filter(is_sure).count());
    finding.occurrences = count.max(1);
    finding.senders = sinks
        .clone()
        .filter(is_sure)
        .map(|it| it.sink.symbol.to_string())
        .collect();
    if finding.occurrences > 1 {
        finding.details.push(format!(
            "It reaches {}.",
            humanize::count(finding.occurrences, "model call")
        ));
        let others = sinks
            .filter(|call| call.sink.key() != own.sink.key())
            .take(OTHER_CALLS_SHOWN);
        finding.related.extend(
            others.map(|call| related(&call.sink, format!("also sent here ({})", call.api))),
        );
    }
    Some(finding)
}

/// A function that chooses tools by many conditions, or cuts a history or adds to a prompt in many
/// steps, is one thing to mend.
fn one_for_each_function(mut findings: Vec<Finding>) -> Vec<Finding> {
    let is_step = |it: &mut Finding| {
        matches!(
            it.rule,
            Rule::ToolSetChanged | Rule::HistoryRewritten | Rule::SystemChanged
        )
    };
    let function = |it: &Finding| {
        (
            it.rule,
            it.location.path.clone(),
            it.identity.split(' ').next().map(str::to_owned),
        )
    };
    let steps = one_for_each(
        findings
            .extract_if(.., is_step)
            .map(|step| (function(&step), step)),
    );
    findings.extend(steps);
    findings
}

/// The gravest finding of each key, which points to the others.
fn one_for_each<K: Hash + Eq>(findings: impl Iterator<Item = (K, Finding)>) -> Vec<Finding> {
    let mut firsts = IndexMap::<K, Finding>::new();
    for (key, finding) in
        findings.sorted_by_key(|(_, it)| (Reverse(it.severity), it.location.clone()))
    {
        match firsts.entry(key) {
            Entry::Vacant(first) => _ = first.insert(finding),
            Entry::Occupied(first) => {
                let own = Related {
                    location: finding.location,
                    message: format!("also: {}", finding.label),
                    excerpt: finding.excerpt,
                };
                let first = first.into_mut();
                for other in
                    std::iter::once(own).chain(finding.related.into_iter().skip(finding.steps))
                {
                    if !first.places().any(|place| {
                        (&place.path, place.line) == (&other.location.path, other.location.line)
                    }) {
                        first.related.push(other);
                    }
                }
            }
        }
    }
    firsts.into_values().collect()
}
