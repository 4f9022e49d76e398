//! Finds the warm conversation whose history a request sends again under another prefix.

use std::rc::Rc;

use itertools::Itertools;
use memchr::memmem;

use super::relation::{equal_blocks, has_similar_system};
use super::sent::Sent;
use super::size::WORTHWHILE_TOKENS;
use super::threads::Threads;
use crate::prompt::Layer;
use crate::wire::{Block, Role};

/// A shorter history is not worth reading the conversation's tools and system prompt for.
const LEAST_TOKENS: u64 = 2 * WORTHWHILE_TOKENS;
const LEAST_SHARE_OF_HEAD: f64 = 0.25;
/// How many blocks are looked for, and by how much of their text.
const SAMPLES: usize = 8;
const SAMPLE_BYTES: usize = 40;

pub(crate) struct ParentConversation {
    /// The conversation's latest request.
    pub sent: Rc<Sent>,
    /// The first layer in which the side call differs from it.
    pub layer: Layer,
    /// The share of the side call's messages that was in the cache.
    pub warm_share: f64,
}

/// For a request that continues no conversation.
pub(super) fn parent(call: &Sent, threads: &Threads) -> Option<ParentConversation> {
    let prompt = &call.prompt;
    let own = prompt.span(Layer::Messages);
    let own_tokens = prompt.rough_tokens_between(own.start.into(), own.end.into());
    if own_tokens < LEAST_TOKENS {
        return None;
    }
    let is_flattened = !prompt.layer(Layer::Messages).iter().any(is_answer);
    threads.likely_sources(call).find_map(|earlier| {
        let warm = warm_history(earlier, call)?;
        holds_history_of(call, earlier).then_some(())?;
        let differs = |layer: &Layer| {
            let (old, new) = (earlier.prompt.layer(*layer), prompt.layer(*layer));
            old.len() != new.len() || equal_blocks(old, new) < old.len()
        };
        let layer = [Layer::Tools, Layer::System].into_iter().find(differs);
        // With nearly the same head and real turns, it is a branch of the conversation.
        let is_side_call =
            is_flattened || layer.is_some() && !has_similar_system(&earlier.prompt, prompt);
        is_side_call.then(|| ParentConversation {
            sent: earlier.clone(),
            layer: layer.unwrap_or(Layer::Messages),
            warm_share: (warm as f64 / own_tokens as f64).min(1.0),
        })
    })
}

fn is_answer(block: &Block) -> bool {
    block.part.role == Role::Assistant
}

/// The rough tokens of history that `earlier` left in the cache, if `call` could have read them.
fn warm_history(earlier: &Sent, call: &Sent) -> Option<u64> {
    let prompt = &earlier.prompt;
    let (end, long) = match prompt.is_automatic() {
        true => (prompt.blocks().len(), prompt.is_long_lived()),
        false => prompt.breakpoints.last().map(|it| (it.covers, it.long))?,
    };
    let gap = call.sent_ms.zip(earlier.sent_ms);
    let has_expired = gap.is_some_and(|(now, then)| {
        prompt
            .route
            .provider
            .expires_within(now.saturating_sub(then), long)
    });
    let was_cached =
        prompt.is_automatic() || earlier.observed.is_none_or(|usage| usage.cached() > 0);
    let start = prompt.span(Layer::Messages).start.into();
    let head = prompt.rough_tokens_between(0.into(), start);
    let history = prompt.rough_tokens_between(start, end.into());
    let is_worthwhile =
        history >= LEAST_TOKENS && history as f64 >= head as f64 * LEAST_SHARE_OF_HEAD;
    let is_same_cache = prompt.route.plain_id == call.prompt.route.plain_id && !earlier.is_rejected;
    let is_conversation = prompt.layer(Layer::Messages).iter().any(is_answer);
    (is_same_cache && is_conversation && was_cached && !has_expired && is_worthwhile)
        .then_some(history)
}

/// Samples the history, since a side call may quote it as turns, as prose or as JSON.
fn holds_history_of(call: &Sent, earlier: &Sent) -> bool {
    let history = earlier.prompt.layer(Layer::Messages);
    let is_held = |sample: &str| {
        let finder = memmem::Finder::new(sample);
        let mut blocks = call.prompt.layer(Layer::Messages).iter();
        blocks.any(|block| finder.find(block.part.content.as_bytes()).is_some())
    };
    // Questions and documents are shared between conversations, but the model's own words are not.
    let answers = history.iter().rev().filter(|block| is_answer(block));
    let mut answers = answers.filter_map(sample).take(2).peekable();
    if answers.peek().is_some() && !answers.any(is_held) {
        return false;
    }
    let spread = history
        .iter()
        .step_by(history.len().div_ceil(SAMPLES).max(1));
    let found = spread.filter_map(sample).map(is_held).collect_vec();
    found.len() > 1 && 4 * found.iter().filter(|found| **found).count() >= 3 * found.len()
}

/// A stretch from a block's second half that no quoting would escape.
fn sample(block: &Block) -> Option<&str> {
    let text = &block.part.content;
    let half = &text[text.floor_char_boundary(text.len().saturating_sub(SAMPLE_BYTES) / 2)..];
    let mut stretches = half.split(['"', '\\', '\n', '\t', '<', '>', '&']);
    let stretch = stretches.find(|stretch| stretch.len() > SAMPLE_BYTES)?;
    // The first character is skipped, since it may be the `n` of an escaped line break.
    Some(&stretch[stretch.ceil_char_boundary(1)..stretch.floor_char_boundary(SAMPLE_BYTES)])
}
