//! `missing-breakpoint`: the provider needs a marker, and reused content comes after the last one.

use itertools::Itertools;

use super::subject::related;
use super::{Found, Subject};
use crate::finding::{Finding, Fix, Related};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::Survey;
use crate::source::facts::Call;
use crate::source::facts::{Content, History, Marking, Part, Position};
use crate::source::is_same_language;
use std::path::Path;

pub(super) fn check(subject: &Subject, survey: &Survey) -> Found {
    let call = subject.call;
    let Some((layer, message, is_costly)) = gap(subject, survey) else {
        return Found::new();
    };
    let has_markers = call.markers().next().is_some();
    // A host serves models that cache and models that do not.
    let is_known = subject.model.is_some()
        || subject
            .provider
            .is_some_and(|(_, provider)| provider.serves.is_empty());
    // Turns that a caller passes in may carry markers of their own.
    let is_given = call
        .parts
        .iter()
        .any(|it| matches!(it.content, Content::History) && it.is_given);
    let is_near = |other: &Path| {
        let own = call.sink.path();
        let root = |path: &'_ Path| {
            path.parent()
                .and_then(|it| it.iter().next())
                .map(ToOwned::to_owned)
        };
        is_same_language(own, other)
            && (is_given || call.provider.is_none() || root(own) == root(other))
    };
    let may_reach =
        |it: &Marking| (!it.is_followed || it.is_on_turns && is_given) && is_near(it.place.path());
    let may_be_hidden =
        survey.naming_caching.iter().any(|it| is_near(it)) || survey.markings.iter().any(may_reach);
    let may_be_marked = may_be_hidden && (!has_markers || is_given);
    // A list of models may be shared by all of a project's adapters, so only this one's SDK is proof.
    let is_own = match call.provider {
        Some(own) => {
            subject.provider.is_some_and(|(name, _)| name == own)
                || !call.is_model_open && !subject.has_rivals
        }
        None if subject.is_candidate => subject.is_offered(survey),
        None => !subject.has_rivals,
    };
    let is_sure =
        is_costly && is_own && is_known && !may_be_marked && !call.by_shape && !call.is_doubtful;
    let title = subject
        .provider
        .map_or("this provider", |(_, provider)| &provider.title);
    let details = [
        subject
            .is_candidate
            .then(|| format!("Its model is chosen at run time, and may be one of {title}'s.")),
        may_be_marked.then(|| {
            "The project sets breakpoints elsewhere, which may reach this call out of sight."
                .to_owned()
        }),
    ];
    let finding = subject.finding(Rule::MissingBreakpoint, &call.sink, message);
    let is_long = subject.fixed_tokens() >= subject.minimum();
    let other_hosts = call.sdk.and_then(|sdk| sdk.marker_is_safe_without.as_ref());
    let is_accepted =
        other_hosts.is_some_and(|it| !it.iter().any(|host| survey.signs.contains(&**host)));
    let fix = call
        .marker_fix
        .clone()
        .filter(|_| !has_markers && call.history != History::None);
    let finding = Finding {
        severity: if is_sure {
            Severity::Warning
        } else {
            Severity::Note
        },
        layer: Some(layer),
        label: format!("{title} caches only up to a breakpoint"),
        stake: subject
            .stake(subject.fixed_tokens())
            .filter(|_| !has_markers && is_long),
        details: details.into_iter().flatten().collect(),
        help: help(subject, layer).unwrap_or_else(|| finding.help.clone()),
        related: places(subject, layer),
        fix: fix.map(|fix| Fix {
            safe: fix.safe
                && is_accepted
                && is_sure
                && survey.markings.is_empty()
                && call.history >= History::Kept,
            ..fix
        }),
        ..finding
    };
    vec![(call.sink.clone(), finding)]
}

/// The first layer that is reused and not covered, what to say of it, and whether that surely costs.
fn gap(subject: &Subject, survey: &Survey) -> Option<(Layer, &'static str, bool)> {
    let call = subject.call;
    let is_long = subject.fixed_tokens() >= subject.minimum();
    let prefix = 0..subject.prefix_end();
    let may_be_long = call.markers().next().is_none()
        && subject.has_unsized_text(prefix.clone())
        && subject.has_fixed_text(prefix);
    let is_reused =
        is_long || subject.has_unseen_file() || call.history != History::None || may_be_long;
    let mut content = call.parts.iter().filter(|part| part.is_content());
    // A request that is passed in whole may hold anything.
    let is_passed_whole = content.clone().any(|part| part.layer == Layer::Tools)
        && content.clone().map(|part| part.place.key()).all_equal();
    if call.is_fragment || !subject.needs_markers() || !is_reused || is_passed_whole {
        return None;
    }
    let has_system = content.clone().any(|part| part.layer == Layer::System);
    let marks_prefix = call.markers().any(|(_, part, marker)| {
        part.layer != Layer::Messages || !matches!(marker.position, Position::Last | Position::Here)
    });
    // A prefix that is known to be short may never grow past the minimum.
    let is_resent = is_conversation(call, survey)
        && (is_long || subject.has_unsized_text(0..subject.prefix_end()));
    Some(match () {
        _ if call.markers().next().is_none() => (
            content.next().map_or(Layer::System, |part| part.layer),
            "nothing in this request asks for caching",
            is_resent || is_long,
        ),
        _ if call.history != History::None && !subject.marks_turns() => (
            Layer::Messages,
            "the history comes after the last breakpoint, so it is never cached",
            is_resent,
        ),
        _ if has_system && !marks_prefix => (
            Layer::System,
            "no breakpoint follows the system prompt, so a new conversation cannot reuse it",
            false,
        ),
        _ => return None,
    })
}

/// Whether a call's turns grow. Those of an adapter whose callers are out of sight are taken to be
/// the turns of a loop whose own way to a provider is.
fn is_conversation(call: &Call, survey: &Survey) -> bool {
    let is_loose_loop = |other: &Call| {
        other.is_loose_conversation() && is_same_language(call.sink.path(), other.sink.path())
    };
    call.history >= History::Kept
        || call.history == History::Given && survey.calls.iter().any(is_loose_loop)
}

/// The breakpoints that are set, and the places where one could be.
fn places(subject: &Subject, from: Layer) -> Vec<Related> {
    let call = subject.call;
    let markers = call
        .markers()
        .map(|(_, part, _)| (&part.place, "a breakpoint is set here".to_owned()));
    let uncovered = call.arguments.iter().filter(|(layer, _)| *layer >= from);
    let uncovered =
        uncovered.map(|(layer, place)| (place, format!("no breakpoint covers the {layer} layer")));
    let is_system_end =
        |part: &&Part| part.layer == Layer::System && matches!(part.content, Content::BlockEnd);
    let system_end = call
        .parts
        .iter()
        .rfind(is_system_end)
        .filter(|_| from <= Layer::System);
    let system_end = system_end.map(|part| (&part.place, "the system prompt ends here".to_owned()));
    let binding = (&call.place, "the request is made here".to_owned());
    let own = call.sink.location();
    let places = markers
        .take(2)
        .chain(uncovered)
        .chain(system_end)
        .chain([binding]);
    let places = places.map(|(place, message)| related(place, message));
    let line = |it: &Related| (it.location.path.clone(), it.location.line);
    places
        .unique_by(line)
        .filter(|it| line(it) != (own.path.clone(), own.line))
        .collect()
}

/// How to ask for caching, in the call's own framework where that has a way.
fn help(subject: &Subject, layer: Layer) -> Option<String> {
    let call = subject.call;
    let is_gap_at_end = layer != Layer::System || call.markers().next().is_none();
    let own = call
        .sdk
        .and_then(|sdk| sdk.caching_advice.as_deref())
        .filter(|_| call.history != History::None && is_gap_at_end);
    own.map(Into::into).or_else(|| {
        let advice = subject.provider?.1.breakpoint_advice.as_deref()?;
        Some(match call.history {
            History::None => {
                format!("put a breakpoint on the last block of the fixed text: {advice}")
            }
            _ => format!(
                "put a breakpoint after the system prompt, and one on the newest turn: {advice}"
            ),
        })
    })
}
