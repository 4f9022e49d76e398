//! `lookback-exceeded`

use super::symptom::{Earlier, Highlight, Symptom};
use crate::cache::Step;
use crate::prompt::Layer;
use crate::rules::Rule;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, pair) = step.with_pair().filter(|_| !step.dropped.markers)?;
    let (prompt, lookback) = (request.prompt(), step.route.provider.lookback?);
    let entry = pair.entry.blocks;
    let nearest = prompt
        .writers()
        .find(|writer| entry > 0 && writer.covers >= entry)?;
    let history_is_intact = pair
        .breaks
        .iter()
        .all(|found| found.difference.layer != Layer::Messages);
    let is_beyond =
        |merges_tool_runs| entry < prompt.lookback_start(nearest.covers, merges_tool_runs);
    if !is_beyond(false)
        || !history_is_intact
        || pair.expired_after_ms.is_some()
        || request.is_compaction
    {
        return None;
    }
    let (distance, hit) = (nearest.covers - entry, pair.read >= pair.entry);
    let only_on_bedrock = !is_beyond(lookback.merges_tool_runs);
    if hit && !only_on_bedrock {
        return None;
    }
    let end = prompt.blocks()[entry - 1].path();
    let verb =
        if prompt.markers().count() >= step.route.provider.max_breakpoints.unwrap_or(usize::MAX) {
            "move a breakpoint to"
        } else {
            "add a breakpoint on"
        };
    let earlier = pair.predecessor.origin.name_from(&step.origin);
    let floor = prompt
        .writers()
        .map(|writer| writer.covers)
        .filter(|covers| *covers < entry)
        .max()
        .unwrap_or(0);
    let mut symptom = Symptom {
        layer: Some(Layer::Messages),
        label: format!(
            "looks back {} positions, counting its own",
            lookback.positions
        ),
        help: Some(format!(
            "{verb} `{end}`, where the entry of {earlier} ends, or on one of the {} blocks after it",
            lookback.positions - 1
        )),
        earlier: Some(Earlier::Record(&pair.predecessor.origin)),
        needs_plan: !only_on_bedrock,
        loss: request.loss(pair.read.max(floor.into()), pair.entry),
        ..Symptom::new(
            Rule::LookbackExceeded,
            Highlight::written(request, &nearest.pointer),
            format!("the last cache entry is {distance} blocks behind the nearest breakpoint"),
        )
    };
    if !is_beyond(true) {
        let hosts = "the Claude API counts parallel tool calls as one position, and hits; Bedrock counts each block, and misses";
        symptom.details.push(hosts.to_owned());
    }
    if only_on_bedrock && (hit || step.observed.is_none()) {
        symptom.message.push_str(", which would miss on Bedrock");
        return Some(symptom.note_when(step.route.is_home || step.observed.is_some()));
    }
    Some(symptom.note_when(
        step.observed.is_none() && distance < lookback.positions + lookback.disputed_positions,
    ))
}
