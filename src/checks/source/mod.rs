//! The checks of source code. Each is a small question to the map of one model call.

mod below_minimum;
mod breakpoint_on_volatile;
mod cache_key;
mod history_rewritten;
mod invalid_breakpoint;
mod lookback;
mod merge;
mod misplaced;
mod missing_breakpoint;
mod reuse;
mod side_call;
mod static_after_dynamic;
mod subject;
mod system_changed;
mod too_many_breakpoints;
mod tool_set_changed;
mod unordered;
mod volatile;

use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(crate) use reuse::reuse;
pub(crate) use side_call::side_calls;
pub(crate) use subject::Subject;

use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Models, Rule, Severity};
use crate::source::Survey;
use crate::source::facts::{Cause, Doubt, Part, Place};
use merge::Sighting;
use subject::Exposure;

/// What a check makes of a part that varies.
struct Verdict {
    rule: Rule,
    severity: Severity,
    message: String,
    label: &'static str,
    help: Option<&'static str>,
}

/// One finding for each cause, however many calls it reaches.
pub(crate) fn check(survey: &Survey, models: &Models) -> Vec<Finding> {
    let mut sightings = Vec::new();
    // A finding takes far longer to write than to judge, and most causes reach many calls alike.
    let (mut written, mut noted) = (FxHashSet::default(), FxHashSet::default());
    let subjects = survey
        .calls
        .iter()
        .flat_map(|call| Subject::all(call, models))
        .collect_vec();
    for subject in &subjects {
        let call = subject.call;
        for (at, part) in call.parts.iter().enumerate() {
            let Some(verdict) = judge(subject, at, part) else {
                continue;
            };
            let (rule, exposure) = (verdict.rule, subject.exposure(at));
            let exposure = if rule == Rule::HistoryRewritten {
                Exposure::Loses(Layer::Messages)
            } else {
                exposure
            };
            let key = (
                rule,
                part.place.key(),
                verdict.severity,
                exposure,
                part.doubt,
                call.by_shape,
                call.is_doubtful,
                is_behind_clock(subject, at),
            );
            let is_first = written.insert(key);
            let finding = (is_first && exposure != Exposure::Tail)
                .then(|| report(subject, at, verdict, exposure));
            sightings.push(Sighting {
                call,
                rule,
                place: part.place.clone(),
                reader: part.reader.as_ref(),
                is_harmless: exposure == Exposure::Tail,
                finding,
            });
        }
        let of_call = [
            too_many_breakpoints::check,
            invalid_breakpoint::check,
            breakpoint_on_volatile::check,
            static_after_dynamic::check,
            cache_key::changed,
            cache_key::missing,
            lookback::check,
        ];
        let found = of_call.into_iter().flat_map(|check| check(subject));
        let found = found.chain(system_changed::live_parts(subject, &mut noted));
        let found = found.chain(below_minimum::check(subject, survey));
        let found = found.chain(missing_breakpoint::check(subject, survey));
        let candidates = Subject::candidates(call, survey);
        let found = found.chain(candidates.iter().flat_map(|it| match it.needs_markers() {
            true if subject.needs_markers() => Found::new(),
            true => missing_breakpoint::check(it, survey),
            false => cache_key::missing(it),
        }));
        sightings.extend(found.map(|(place, finding)| Sighting {
            call,
            rule: finding.rule,
            place,
            reader: None,
            is_harmless: false,
            finding: Some(finding),
        }));
    }
    let mut findings = merge::merge(sightings, side_call::check(&subjects));
    findings.extend(misplaced::check(survey, &findings));
    findings
}

/// The findings of one call, each with the place that it stands at.
type Found = Vec<(Place, Finding)>;

fn judge(subject: &Subject, at: usize, part: &Part) -> Option<Verdict> {
    match part.cause()? {
        Cause::Clock | Cause::Random => Some(volatile::judge(subject, part)),
        Cause::Order { .. } | Cause::Json { .. } => Some(unordered::judge(subject, part)),
        Cause::Cut { is_edit } => history_rewritten::judge(subject, is_edit),
        _ if part.layer == Layer::Tools => tool_set_changed::judge(part),
        _ => system_changed::judge(subject, at, part),
    }
}

fn report(subject: &Subject, at: usize, verdict: Verdict, exposure: Exposure) -> Finding {
    let part = &subject.call.parts[at];
    let is_masked = matches!(verdict.rule, Rule::HistoryRewritten | Rule::SystemChanged)
        && is_behind_clock(subject, at);
    let doubts = [
        part.doubt.map(explain),
        (subject.call.is_doubtful && part.doubt.is_none()).then_some(explain(Doubt::Guess)),
        is_masked.then_some("A part ahead of it already changes in each request."),
        (exposure == Exposure::MayLoseHistory).then_some(
            "It follows the last system breakpoint, so it costs only if the history is cached too.",
        ),
    ];
    let mut details: Vec<String> = doubts.into_iter().flatten().map(Into::into).collect();
    let is_short = !subject.is_open_ended() && subject.fixed_tokens() < subject.minimum();
    let severity = match () {
        _ if !details.is_empty() => Severity::Note,
        _ if is_short => verdict.severity.min(Severity::Warning),
        _ => verdict.severity,
    };
    details.extend(
        (is_short && severity > Severity::Note)
            .then(|| "The prompt is too short to be cached, so nothing is lost yet.".to_owned()),
    );
    let finding = subject.finding_at(verdict.rule, part, verdict.message);
    Finding {
        severity,
        layer: Some(match exposure {
            Exposure::Loses(layer) => layer,
            _ => part.layer,
        }),
        label: verdict.label.to_owned(),
        help: verdict.help.map_or(finding.help.clone(), Into::into),
        fix: part.fix.clone(),
        stake: subject
            .stake_from(at)
            .filter(|_| verdict.rule != Rule::HistoryRewritten),
        details,
        ..finding
    }
}

/// Whether a clock or a random value, which is a finding of its own, has ended reuse ahead of a part.
fn is_behind_clock(subject: &Subject, at: usize) -> bool {
    let first = subject.first_change().filter(|&first| first < at);
    first.is_some_and(|first| {
        matches!(
            subject.call.parts[first].cause(),
            Some(Cause::Clock | Cause::Random)
        )
    })
}

fn explain(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Guess => "Part of this path is a guess.",
        Doubt::Fallback => "It is drawn only where a value is missing.",
        Doubt::Unused => "Nothing in the project calls the function that does this.",
        Doubt::Data => "It is kept in a record, which may not be the one that is printed.",
        Doubt::Age => "It is printed as a rough age, which changes now and then.",
        Doubt::SomeCallers => {
            "Only some callers pass it, and it stays the same for a conversation."
        }
        Doubt::Converted => "It may be in the newest turn only, where it does no harm.",
        Doubt::Quoted => "It is in a turn that is quoted, which differs in each request anyway.",
        Doubt::Sample => "It is in sample code.",
        Doubt::Rare => "It may happen only now and then.",
        Doubt::Compaction => {
            "It comes with a model call of its own, so it is likely a rare compaction."
        }
        Doubt::SideCall => "Another call sends this history whole, so this one may only quote it.",
        Doubt::AmongLive => "It is one field of records that differ anyway.",
    }
}

/// A layer as the subject of a sentence.
fn content_of(layer: Layer) -> &'static str {
    match layer {
        Layer::Tools => "a tool definition",
        Layer::System => "the system prompt",
        Layer::Messages => "the conversation's prefix",
    }
}
