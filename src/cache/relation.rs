//! Whether one request continues another, shares a prefix with it, or is unrelated.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::prompt::Prompt;
use super::{edit, similarity};
use crate::prompt::Layer;
use crate::wire::{Block, Kind, Role};

/// A system prompt this long is no generic greeting, so sharing it means something.
const DISTINCTIVE_BYTES: usize = 2000;

/// From the most distant to the closest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    /// Another conversation of the same application.
    Sibling,
    /// It takes over the history under a wholly different system prompt.
    Forks,
    /// It is a later turn of the same conversation.
    Continues,
    /// It has the very same prompt.
    Repeats,
}

/// Ranks the candidates for a predecessor, field by field. The greatest is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Closeness {
    pub relation: Relation,
    /// How many of the later request's message blocks the earlier one accounts for.
    history: usize,
    same_conversation: bool,
    /// Leading blocks that are equal, with the model and settings.
    prefix: usize,
    shared_system_bytes: usize,
}

impl Closeness {
    /// Nothing could be closer, so there is no need to look further.
    pub(super) fn is_exact(&self, earlier: &Prompt) -> bool {
        self.relation >= Relation::Continues && self.prefix == earlier.blocks().len()
    }
}

pub(super) fn closeness(
    earlier: &Prompt,
    later: &Prompt,
    same_conversation: bool,
) -> Option<Closeness> {
    let prefix = earlier
        .prefixes
        .iter()
        .zip(&later.prefixes)
        .skip(1)
        .take_while(|(a, b)| a == b)
        .count();
    let (old, new) = (earlier.layer(Layer::Messages), later.layer(Layer::Messages));
    let closeness = |relation, history, shared_system_bytes| Closeness {
        relation,
        history,
        same_conversation,
        prefix,
        shared_system_bytes,
    };
    if earlier.prefixes == later.prefixes {
        return Some(closeness(Relation::Repeats, new.len(), 0));
    }
    let system = Overlap::of_system(earlier, later);
    let tools = Overlap::of_tools(earlier, later);
    let same_model = earlier.route.plain_id == later.route.plain_id;
    if let Some(history) = continued_history(old, new, same_conversation && system.is_nearly_all())
    {
        let related = system.is_nearly_all() || system.shared >= DISTINCTIVE_BYTES;
        // A title call, a summary or another agent may get the same history without sharing its cache.
        return match (related, same_model && tools.is_half()) {
            (true, _) => Some(closeness(Relation::Continues, history, system.shared)),
            (false, true) => Some(closeness(Relation::Forks, history, system.shared)),
            (false, false) => None,
        };
    }
    let same_history = equal_blocks(old, new) == new.len();
    let distinctive = system.shared >= DISTINCTIVE_BYTES;
    let is_sibling = match system.is_nearly_all() {
        true => {
            tools.is_half() || distinctive || same_history && earlier.has_tools && later.has_tools
        }
        false => distinctive && tools.is_all(),
    };
    (same_model && is_sibling)
        .then(|| closeness(Relation::Sibling, equal_blocks(old, new), system.shared))
}

/// A digest of the first tool's name and the system prompt's first words, less any with a digit.
pub(super) fn application(prompt: &Prompt) -> u64 {
    const WORDS: usize = 48;
    let tool = prompt.layer(Layer::Tools).iter();
    let tool = tool
        .filter_map(|tool| tool.part.properties.name.as_deref())
        .min();
    let system = prompt.layer(Layer::System).iter();
    let words = system
        .flat_map(|block| similarity::words(&block.part.content))
        .filter(|word| !word.contains(char::is_numeric));
    xxh3_64(
        tool.into_iter()
            .chain(words.take(WORDS))
            .join(" ")
            .as_bytes(),
    )
}

pub(super) fn has_similar_system(earlier: &Prompt, later: &Prompt) -> bool {
    Overlap::of_system(earlier, later).is_nearly_all()
}

pub(super) fn equal_blocks(a: &[Block], b: &[Block]) -> usize {
    a.iter()
        .zip(b)
        .take_while(|(a, b)| a.part.hash == b.part.hash)
        .count()
}

/// Whether two unequal blocks are two versions of the same thing.
pub(super) fn are_versions(old: &Block, new: &Block) -> bool {
    let (old, new) = (&old.part, &new.part);
    let one_holds_other = || {
        let (short, long) = if old.content.len() < new.content.len() {
            (old, new)
        } else {
            (new, old)
        };
        old.kind == Kind::Text
            && short.content.len() >= 12
            && long.content.contains(&*short.content)
    };
    (old.role, old.kind) == (new.role, new.kind)
        && (old.call_id.is_some() && old.call_id == new.call_id
            || similarity::are_similar(&old.content, &new.content)
            || one_holds_other())
}

/// If `new` is a later state of the history `old`, however edited: how many of its blocks are old.
fn continued_history(old: &[Block], new: &[Block], same_conversation: bool) -> Option<usize> {
    let is_answer = |block: &Block| block.part.role == Role::Assistant;
    let equal = equal_blocks(old, new);
    if equal == old.len() {
        let grew = equal > 0
            && new
                .get(equal)
                .is_some_and(|next| next.message != new[equal - 1].message);
        return grew.then_some(equal);
    }
    let last_answer = new.iter().rposition(is_answer)?;
    let newest_turn = old
        .iter()
        .rposition(is_answer)
        .map_or(0, |answer| answer + 1)
        .min(old.len() - 1);
    // Only text at the end of the newest turn, such as a reminder, is gone.
    if equal > newest_turn && new.get(equal).is_some_and(is_answer) {
        return Some(equal);
    }

    // The old newest turn must be in the new history, and have been answered.
    let (turn, answered) = (&old[newest_turn..], &new[..last_answer]);
    let hashes = |blocks: &[Block]| {
        blocks
            .iter()
            .map(|block| block.part.hash)
            .collect::<FxHashSet<_>>()
    };
    let (in_turn, in_old) = (hashes(turn), hashes(old));
    let anchor = answered
        .iter()
        .rposition(|block| in_turn.contains(&block.part.hash))
        .or_else(|| {
            let answer_before = old[..newest_turn].last().and_then(|answer| {
                answered
                    .iter()
                    .rposition(|block| block.part.hash == answer.part.hash)
            });
            let start = answer_before.map_or(newest_turn, |answer| answer + 1);
            let mut candidates = answered
                .iter()
                .enumerate()
                .skip(start)
                .take_while(|(_, block)| !is_answer(block))
                .take(4);
            let is_version = |block| {
                same_conversation || turn.iter().take(4).any(|old| are_versions(old, block))
            };
            candidates
                .find(|(_, block)| is_version(block))
                .map(|(index, _)| index)
        })?;

    // A stock phrase such as "continue" proves nothing: most of what leads up to it must be old too.
    let history = &new[..=anchor];
    let is_old = |index: usize| {
        in_old.contains(&history[index].part.hash)
            || old
                .get(index)
                .is_some_and(|old| are_versions(old, &history[index]))
    };
    let bytes = |index: usize| history[index].part.content.len();
    let old_blocks = (0..history.len())
        .filter(|&index| index == anchor || is_old(index))
        .collect_vec();
    let mostly_old = 2 * old_blocks.len() > history.len()
        || 2 * old_blocks.iter().copied().map(bytes).sum::<usize>()
            >= (0..history.len()).map(bytes).sum::<usize>();
    (mostly_old || same_conversation).then_some(history.len())
}

/// How much of a layer two requests share: bytes of system text, or tools by name.
struct Overlap {
    shared: usize,
    whole: usize,
}

impl Overlap {
    fn of_system(earlier: &Prompt, later: &Prompt) -> Self {
        let (old, new) = (earlier.layer(Layer::System), later.layer(Layer::System));
        let equal = equal_blocks(old, new);
        let equal_bytes: usize = old[..equal]
            .iter()
            .map(|block| block.part.content.len())
            .sum();
        let differing = [&old[equal..], &new[equal..]];
        let [old, new] = differing.map(text_of);
        let whole = old.len().max(new.len());
        // In a short prompt, a clock or an id can be most of the text.
        let is_same = whole < DISTINCTIVE_BYTES && edit::differ_only_in_values(&old, &new);
        Self {
            shared: equal_bytes
                + if is_same {
                    whole
                } else {
                    similarity::shared_bytes_given(&old, &new, || {
                        differing.map(similarity::bag_of_blocks)
                    })
                },
            whole: equal_bytes + whole,
        }
    }

    fn of_tools(earlier: &Prompt, later: &Prompt) -> Self {
        let (old, new) = (earlier.layer(Layer::Tools), later.layer(Layer::Tools));
        let equal = equal_blocks(old, new);
        let names: FxHashSet<_> = old[equal..]
            .iter()
            .map(|tool| &tool.part.properties.name)
            .collect();
        Self {
            shared: equal
                + new[equal..]
                    .iter()
                    .filter(|tool| names.contains(&tool.part.properties.name))
                    .count(),
            whole: old.len().max(new.len()),
        }
    }

    fn is_half(&self) -> bool {
        2 * self.shared >= self.whole
    }

    fn is_nearly_all(&self) -> bool {
        similarity::is_nearly_all(self.shared, self.whole)
    }

    fn is_all(&self) -> bool {
        self.shared >= self.whole
    }
}

pub(super) fn text_of(blocks: &[Block]) -> Cow<'_, str> {
    match blocks {
        [only] => Cow::Borrowed(&only.part.content),
        _ => Cow::Owned(blocks.iter().map(|block| &block.part.content).join("\n")),
    }
}
