//! `lookback-exceeded`: one step can add more blocks than a breakpoint looks back over.

use super::{Found, Subject};
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};

pub(super) fn check(subject: &Subject) -> Found {
    let call = subject.call;
    let lookback = subject.provider.and_then(|(_, provider)| provider.lookback);
    // Where a run of tool results counts as one block, no usual step adds so many.
    let lookback = lookback.filter(|it| !it.merges_tool_runs && call.adds_any_number_of_blocks);
    let mut on_turns = call
        .markers()
        .filter(|(_, part, _)| part.layer == Layer::Messages);
    // A second breakpoint stands where the request before ended.
    let only = on_turns.next().filter(|_| on_turns.next().is_none());
    let finding = lookback.zip(only).map(|(lookback, (_, marker, _))| {
        let message = format!(
            "one step adds a block for each tool call, and the breakpoint looks back over only {}",
            lookback.positions
        );
        let finding = Finding {
            severity: Severity::Note,
            layer: Some(Layer::Messages),
            label: "the only breakpoint on the history".to_owned(),
            ..subject.finding(Rule::LookbackExceeded, &marker.place, message)
        };
        (marker.place.clone(), finding)
    });
    Vec::from_iter(finding)
}
