//! What lets a call reuse its prefix, in the form in which the gate compares two sides of a change.

use std::path::PathBuf;

use super::subject::Exposure;
use super::system_changed::{is_ahead_of_fixed_text, is_ahead_of_reuse};
use super::{Subject, content_of};
use crate::finding::Finding;
use crate::outcome::model_call::{Anchor, Hazard, Rate, Reuse};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Content, History, Part, Place, Position, Unseen};

/// `changed` are the files that differ, in order. A side call reads no history from the cache anyway.
pub(crate) fn reuse(subject: &Subject, changed: &[PathBuf], is_side_call: bool) -> Reuse {
    let (call, end) = (subject.call, subject.prefix_end());
    let is_changed = |place: &Place| {
        changed
            .binary_search_by(|path| path.as_path().cmp(place.path()))
            .is_ok()
    };
    let is_touched =
        |part: &Part| is_changed(&part.place) || part.path.iter().any(|(step, _)| is_changed(step));
    let hazards = call
        .parts
        .iter()
        .enumerate()
        .filter(|&(at, part)| is_hazard(subject, at, part))
        .filter(|&(at, _)| !is_side_call || is_ahead_of_fixed_text(subject, at))
        .map(|(at, part)| Hazard {
            layer: part.layer,
            rate: part.rate,
            offset: subject.tokens_before(at),
            finding: is_touched(part)
                .then(|| finding(subject, at, part))
                .flatten(),
        });
    let is_unfollowed = |part: &&Part| match part.content {
        Content::Unseen(Unseen::Call | Unseen::Syntax) => true,
        // It may stand for any block, with its marker.
        Content::Unseen(_) => part.layer == Layer::System && !part.is_in_text && !part.is_optional,
        _ => false,
    };
    let is_long = subject.fixed_tokens() >= subject.minimum();
    let last_marker = call
        .markers()
        .next_back()
        .map_or(&call.sink, |(_, marker, _)| &marker.place);
    Reuse {
        is_sample: subject.call.is_sample,
        has_one_model: subject.call.models.len() == 1 && !subject.is_candidate,
        is_long_enough: is_long || subject.is_open_ended(),
        has_history: call.history != History::None,
        has_markers: call.markers().next().is_some(),
        has_only_guessed_markers: call.is_fragment
            && call.markers().all(|(_, part, _)| part.doubt.is_some()),
        marks_prefix: subject.marks_turns() || call.markers().any(|(at, ..)| at <= end),
        marks_system: call.markers().any(|(_, part, marker)| {
            part.layer == Layer::System
                || marker.position == Position::Unknown
                || part.doubt.is_some()
        }),
        marks_turns: subject.marks_turns(),
        has_cache_key: call.has_cache_key,
        sorts_tools: call.sorts_tools,
        unsorted_tools: unsorted_tools(subject),
        unfollowed: call.parts.iter().filter(is_unfollowed).count(),
        hazards: hazards.collect(),
        at_call: anchor(&call.sink),
        at_marker: anchor(last_marker),
    }
}

fn unsorted_tools(subject: &Subject) -> Option<Finding> {
    let is_order = |part: &&Part| matches!(part.cause(), Some(Cause::Order { of_tools: true, .. }));
    let order = subject.call.parts.iter().find(is_order)?;
    Some(Finding {
        severity: Severity::Warning,
        layer: Some(Layer::Tools),
        label: "their order comes from here".to_owned(),
        stake: subject.stake_from(0),
        ..subject.finding_at(
            Rule::ToolOrderChanged,
            order,
            "the tools are no longer sorted",
        )
    })
}

fn anchor(place: &Place) -> Anchor {
    Anchor {
        location: place.location(),
        excerpt: place.excerpt(),
        identity: place.identity(),
    }
}

/// Whether a part may differ between two requests that would otherwise share what follows it.
fn is_hazard(subject: &Subject, at: usize, part: &Part) -> bool {
    part.rate >= Rate::Conversation
        && part.cause().is_some()
        && part.doubt.is_none()
        && (part.layer == Layer::System || part.decides_tools)
        && (!part.is_control || part.rate == Rate::Request)
        && matches!(subject.exposure(at), Exposure::Loses(_))
        && is_ahead_of_reuse(subject, at)
}

fn finding(subject: &Subject, at: usize, part: &Part) -> Option<Finding> {
    let rule = match (part.cause()?, part.layer) {
        (Cause::Clock, _) => Rule::ClockInPrefix,
        (Cause::Random, _) => Rule::RandomInPrefix,
        (Cause::Json { .. }, _) => Rule::UnsortedJson,
        (_, Layer::Tools) => Rule::ToolSetChanged,
        _ => Rule::SystemChanged,
    };
    let message = format!(
        "{} now holds something that may differ between requests",
        content_of(part.layer)
    );
    Some(Finding {
        severity: if subject.call.is_doubtful {
            Severity::Note
        } else {
            Severity::Warning
        },
        layer: Some(part.layer),
        label: "nothing that changes this often stood here before".to_owned(),
        stake: subject.stake_from(at),
        ..subject.finding_at(rule, part, message)
    })
}
