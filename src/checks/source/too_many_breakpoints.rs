//! `too-many-breakpoints`: more markers than the provider takes, written out or set in a loop.

use itertools::Itertools;

use super::subject::related;
use super::{Found, Subject};
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::Call;
use crate::source::facts::{Content, History, Part, Position};

/// A count above this says no more of a request than this does.
const MOST_TURNS: usize = 64;

pub(super) fn check(subject: &Subject) -> Found {
    let call = subject.call;
    let Some(limit) = subject
        .marker_provider()
        .and_then(|provider| provider.max_breakpoints)
    else {
        return Found::new();
    };
    let finding = |part: &Part, severity, message: String, label: String| {
        let severity = if part.doubt.is_some() || call.is_doubtful {
            Severity::Note
        } else {
            severity
        };
        (
            part.place.clone(),
            Finding {
                severity,
                label,
                ..subject.finding_at(Rule::TooManyBreakpoints, part, message)
            },
        )
    };
    // The request's own marker takes no slot where the last block already has one.
    let blocks = call
        .parts
        .iter()
        .filter(|part| !matches!(part.content, Content::BlockEnd));
    let ends_marked = blocks
        .rev()
        .nth(1)
        .is_some_and(|part| matches!(part.content, Content::Marker(_)));
    let certain = call.markers().filter(|(_, part, marker)| {
        !(part.is_optional || marker.position == Position::Request && ends_marked)
    });
    let certain = certain.map(|(_, part, _)| part).collect_vec();
    let written = certain.get(limit).map(|excess| {
        let message = format!(
            "the request has {} breakpoints, and the limit is {limit}",
            certain.len()
        );
        finding(
            excess,
            Severity::Error,
            message,
            format!("breakpoint {}", limit + 1),
        )
    });
    let unbounded = call.markers().filter_map(|(_, part, _)| {
        let label = match () {
            _ if part.is_unbounded => "set on each item, however many there are",
            _ if part.is_stored
                && !part.is_rerendered
                && call.history >= History::Kept
                && !call.removes_markers =>
            {
                "set on a turn that is kept, and never removed"
            }
            _ => return None,
        };
        let message = format!("breakpoints are added with no bound, and the limit is {limit}");
        Some(finding(part, Severity::Warning, message, label.to_owned()))
    });
    let slots = most_slots(call);
    let possible = slots.get(limit).filter(|_| written.is_none()).map(|_| {
        let in_system = || slots.iter().filter(|it| it.layer == Layer::System);
        let last = in_system()
            .rfind(|it| it.is_optional)
            .unwrap_or(&slots[limit]);
        // Blocks that several functions add may never meet in one request.
        let is_sure = in_system().map(|it| &it.place.symbol).all_equal()
            && slots.iter().all(|it| it.doubt.is_none());
        let message = format!(
            "the request can have {} breakpoints, and the limit is {limit}",
            slots.len()
        );
        let severity = if is_sure {
            Severity::Warning
        } else {
            Severity::Note
        };
        let (place, mut finding) = finding(last, severity, message, "one too many".to_owned());
        let others = slots.iter().map(|it| &it.place).unique_by(|it| it.key());
        let others = others.filter(|it| it.key() != place.key());
        finding
            .related
            .extend(others.map(|it| related(it, "also set here".to_owned())));
        (place, finding)
    });
    written
        .into_iter()
        .chain(possible)
        .chain(unbounded)
        .collect()
}

/// The markers of the request that has most, each as often as it is set.
fn most_slots(call: &Call) -> Vec<&Part> {
    // A block takes one slot, for however many providers it is marked.
    let is_own_block = |at: usize| {
        !call.parts[..at]
            .last()
            .is_some_and(|it| matches!(it.content, Content::Marker(_)))
    };
    let (turns, prefix): (Vec<_>, Vec<_>) = call
        .markers()
        .partition(|(_, part, _)| part.layer == Layer::Messages);
    let prefix = prefix
        .into_iter()
        .filter(|&(at, part, _)| !part.is_alternative && is_own_block(at));
    let prefix = prefix
        .map(|(_, part, _)| part)
        .unique_by(|it| match it.layer {
            Layer::Tools => None,
            _ => Some(it.place.key()),
        });
    // Code marks a turn in one way for each form that its content can have.
    let widest = turns.into_iter().max_by_key(|(_, _, marker)| marker.turns);
    let turns = widest
        .into_iter()
        .flat_map(|(_, part, marker)| std::iter::repeat_n(part, marker.turns.min(MOST_TURNS)));
    prefix.chain(turns).collect()
}
