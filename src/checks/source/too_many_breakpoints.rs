//! `too-many-breakpoints`: more markers than the provider takes, written out or set in a loop.

use super::Subject;
use crate::finding::Finding;
use crate::rules::{Rule, Severity};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let call = subject.call;
    let Some(limit) = subject
        .marker_provider()
        .and_then(|provider| provider.max_breakpoints)
    else {
        return Vec::new();
    };
    // The automatic marker takes no slot of its own where the last block already has one.
    let automatic = call
        .automatic_marker
        .iter()
        .filter(|_| call.blocks.last().is_some_and(|last| last.marker.is_none()));
    let markers = call
        .blocks
        .iter()
        .filter_map(|block| block.marker.as_ref())
        .chain(automatic);
    let markers: Vec<_> = markers.filter(|marker| marker.is_certain).collect();
    let written = markers.get(limit).map(|excess| Finding {
        label: format!("breakpoint {}", limit + 1),
        ..subject.finding(
            Rule::TooManyBreakpoints,
            &excess.place,
            format!(
                "the request has {} breakpoints, and the limit is {limit}",
                markers.len()
            ),
        )
    });
    let looped = call.unbounded_markers.iter().map(|place| Finding {
        severity: Severity::Warning,
        label: "set on each item, however many there are".to_owned(),
        ..subject.finding(
            Rule::TooManyBreakpoints,
            place,
            format!("breakpoints are added with no bound, and the limit is {limit}"),
        )
    });
    written.into_iter().chain(looped).collect()
}
