//! `breakpoint-on-volatile`

use super::broken::Broken;
use super::symptom::{Highlight, StreamCondition, Symptom};
use super::{history_rewritten, missing_breakpoint, system_changed};
use crate::cache::{
    NEGLIGIBLE_TOKENS, Offset, PlacedBy, PromptChange, Relation, Step, WORTHWHILE_TOKENS,
};
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::wire::Kind;

const HELP_IN_CONVERSATION: &str = "end the marked block before the changing text, and send that \
    text in the newest user message";
const MESSAGE: &str = "a breakpoint sits on text that differs in every request";

/// The predecessor's marked block came back with another ending, or not at all.
pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let [earlier, later] = broken.prompts();
    let [old_block, blocks] = broken.at.difference.blocks;
    let is_marked = earlier
        .writers()
        .any(|writer| writer.covers == old_block + 1);
    let is_text = broken.blocks()[0].is_some_and(|block| block.part.kind == Kind::Text);
    let stable_bytes = match broken.change() {
        PromptChange::Removed(1) if broken.layer() == Layer::Messages => 0,
        PromptChange::Edited(edit) => {
            let after = broken.blocks()[0]?
                .part
                .content
                .len()
                .saturating_sub(edit.spans[0].end);
            Some(edit.spans[0].start).filter(|before| {
                after as u64 <= NEGLIGIBLE_TOKENS
                    && (*before > after || broken.layer() == Layer::System)
            })?
        }
        _ => return None,
    };
    if !is_marked
        || !is_text
        || broken.dropped.markers
        || broken.request.is_compaction
        || broken.pair.relation == Relation::Forks
    {
        return None;
    }
    let (unless, otherwise): (&[_], _) = match broken.layer() {
        Layer::Messages if earlier.covered() == Some(old_block + 1) => (
            &[StreamCondition::Intermittent],
            history_rewritten::on_break(broken),
        ),
        Layer::System
            if later.rough_tokens_between(
                broken.at.floor,
                Offset {
                    blocks,
                    bytes: stable_bytes,
                },
            ) >= WORTHWHILE_TOKENS / 2 =>
        {
            let unless: &[_] = if broken.pair.is_sibling() {
                StreamCondition::REUSED_OR_RARE
            } else {
                &[StreamCondition::Once, StreamCondition::Intermittent]
            };
            (unless, system_changed::on_break(broken))
        }
        _ => return None,
    };
    let otherwise = otherwise?;
    let in_conversation = broken.layer() == Layer::System && !broken.pair.is_sibling();
    let mut highlights = broken.highlights();
    // Where a block was removed, this request's marked block says more than whatever took its
    // place.
    if let (PromptChange::Removed(_), Some(covered @ 1..)) = (broken.change(), later.covered()) {
        highlights[1] = Highlight::of_place(later, covered - 1);
    }
    let symptom = Symptom {
        cluster: Some(broken.request.sent.cluster),
        help: in_conversation.then(|| HELP_IN_CONVERSATION.to_owned()),
        needs_plan: !in_conversation,
        ..broken.fault(Rule::BreakpointOnVolatile, highlights, MESSAGE.to_owned())
    };
    Some(symptom.unless(unless, Some(otherwise)))
}

/// Separate requests share a long start, but their first breakpoint lies beyond it.
pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, pair) = step.with_pair()?;
    let prompt = request.prompt();
    let marker = prompt
        .writers()
        .find(|writer| writer.covers > pair.repeated.blocks)?;
    if !pair.is_sibling() || marker.placed_by == PlacedBy::Provider {
        return None;
    }
    let unshared = missing_breakpoint::uncovered(step)?;
    let symptom = Symptom {
        rule: Rule::BreakpointOnVolatile,
        layer: Some(prompt.layer_after(marker.covers - 1)),
        message: MESSAGE.to_owned(),
        ..unshared.clone()
    };
    // In a conversation that goes on, the entry is read after all; only the first turn costs more.
    Some(symptom.unless(&[StreamCondition::Continued], Some(unshared.into_note())))
}
