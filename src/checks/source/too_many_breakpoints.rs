//! `too-many-breakpoints`: more markers than the provider takes, written out or set in a loop.

use itertools::Itertools;

use super::{Found, Subject};
use crate::finding::Finding;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Content, History, Part, Position};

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
    written.into_iter().chain(unbounded).collect()
}
