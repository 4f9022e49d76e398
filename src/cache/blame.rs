//! Decides which differences from a predecessor really break the cache, and what each one loses.

use rustc_hash::FxHashSet;

use super::compare::{Difference, PromptChange};
use super::edit::EditKind;
use super::pair::{Break, Pair};
use super::prompt::{Offset, Prompt};
use super::sent::Sent;
use super::similarity::common_prefix;
use super::size::{NEGLIGIBLE_TOKENS, WORTHWHILE_TOKENS};
use crate::prompt::Layer;
use crate::wire::{Kind, Role};

/// Fills in the pair's breaks, and how much would repeat the predecessor once they are fixed.
pub(super) fn with_breaks(pair: Pair, later: &Sent) -> Pair {
    let differences = &pair.comparison.differences;
    let extents: Vec<_> = differences
        .iter()
        .map(|difference| extent(difference, &pair.predecessor.prompt, &later.prompt))
        .collect();
    let (mut breaks, mut repeated) = (Vec::new(), pair.comparison.shared);
    // Several values of one kind in one block have one cause, and one fix.
    let mut seen = FxHashSet::default();
    let is_first_of_kind = |(difference, _): &(&Difference, _)| match &difference.change {
        PromptChange::Edited(edit) => seen.insert((difference.blocks, edit.edit_kind)),
        _ => true,
    };
    for (difference, extent) in differences.iter().zip(&extents).filter(is_first_of_kind) {
        let candidate = Candidate {
            pair: &pair,
            later,
            difference,
            start: extent[0],
            stable_after: stable_after(&pair, &later.prompt, extent[1], &extents),
        };
        match candidate.as_break(extent[1]) {
            Some(found) => breaks.push(found),
            None if pair.read <= extent[0] => repeated = repeated.min(extent[0]),
            None => {}
        }
    }
    Pair {
        breaks,
        repeated,
        ..pair
    }
}

struct Candidate<'a> {
    pair: &'a Pair,
    later: &'a Sent,
    difference: &'a Difference,
    start: Offset,
    stable_after: u64,
}

impl Candidate<'_> {
    fn as_break(&self, end: Offset) -> Option<Break> {
        let (pair, new) = (self.pair, &self.later.prompt);
        let is_unsimulated = match self.difference.change {
            PromptChange::Setting(setting) => new.route.provider.disputed.contains(&setting),
            _ => false,
        };
        let is_read_past = pair.read > self.start
            && (pair.read.blocks > self.start.blocks || pair.read >= end)
            && (self.later.observed.is_some() || !is_unsimulated);
        let is_disproved =
            is_read_past && (pair.read >= pair.entry || pair.read != self.later.served.read);
        let is_harmless = if pair.is_sibling() {
            self.is_own_content()
        } else {
            self.is_uncached_tail()
        };
        (self.is_in_prefix() && !is_disproved && !is_harmless).then(|| Break {
            difference: self.difference.clone(),
            floor: self.entry_before().max(pair.read),
            stable_after: self.stable_after,
            is_read_past,
        })
    }

    /// Nothing after a request's last breakpoint is to blame.
    fn is_in_prefix(&self) -> bool {
        let mut sides = [&self.pair.predecessor.prompt, &self.later.prompt]
            .into_iter()
            .zip(self.difference.blocks);
        // A difference in the tools always counts: a removed last tool takes its breakpoint with
        // it.
        self.difference.layer == Layer::Tools
            || sides.all(|(prompt, block)| prompt.covered().is_none_or(|covered| block < covered))
    }

    /// The end of the last entry before the difference.
    fn entry_before(&self) -> Offset {
        if self.later.prompt.is_automatic() {
            return Some(self.start)
                .filter(|start| self.later.prompt.is_cacheable(*start))
                .unwrap_or_default();
        }
        let writer = self
            .pair
            .predecessor
            .prompt
            .writers()
            .rfind(|writer| writer.covers <= self.difference.blocks[0]);
        writer
            .and_then(|writer| self.pair.comparison.counterpart(writer.covers))
            .unwrap_or(0)
            .into()
    }

    /// Whether two conversations differ only after their shared prefix, which has its own entry.
    fn is_own_content(&self) -> bool {
        let (pair, new) = (self.pair, &self.later.prompt);
        let little_follows = self.stable_after < NEGLIGIBLE_TOKENS;
        let is_rerun = pair.comparison.shared.blocks == new.blocks().len() || !new.is_whole();
        match (&self.difference.change, self.difference.layer) {
            (_, Layer::Tools) | (PromptChange::Setting(_), Layer::System) => false,
            (PromptChange::Setting(_), _) => true,
            (_, Layer::Messages) => {
                little_follows || self.stable_after < WORTHWHILE_TOKENS && pair.entry <= pair.read
            }
            (PromptChange::Edited(edit), _) if is_rerun && edit.edit_kind != EditKind::Other => {
                false
            }
            _ => {
                let marked = new
                    .markers()
                    .map(|marker| Offset::from(marker.covers))
                    .rfind(|end| *end <= self.start);
                let shared_end = marked.unwrap_or_else(|| self.entry_before());
                little_follows
                    && shared_end > new.span(Layer::System).start.into()
                    && new.rough_tokens_between(shared_end, self.start) < WORTHWHILE_TOKENS / 2
            }
        }
    }

    /// With no breakpoint on it, something at the very end of the newest turn may change freely.
    fn is_uncached_tail(&self) -> bool {
        let old = &self.pair.predecessor.prompt;
        self.difference.layer == Layer::Messages
            && !matches!(self.difference.change, PromptChange::Setting(_))
            && old.breakpoints.is_empty()
            && old
                .blocks()
                .get(self.difference.blocks[0])
                .is_none_or(|block| block.part.kind != Kind::ToolResult)
            && self.stable_after < NEGLIGIBLE_TOKENS
            && old.blocks()[self.difference.blocks[0]..]
                .iter()
                .all(|block| block.part.role != Role::Assistant)
    }
}

/// Rough tokens from `end` to the end of what could be shared, less those that differ too.
fn stable_after(pair: &Pair, new: &Prompt, end: Offset, extents: &[[Offset; 2]]) -> u64 {
    let shared = pair.comparison.shared;
    let horizon = new
        .covered()
        .map_or(shared, |covered| shared.min(covered.into()));
    let later_ones = extents
        .iter()
        .filter(|[start, _]| (end..horizon).contains(start));
    let differing: u64 = later_ones
        .map(|[start, end]| new.rough_tokens_between(*start, *end))
        .sum();
    new.rough_tokens_between(end, horizon)
        .saturating_sub(differing)
}

/// Where the differing content starts and ends in the later request.
fn extent(difference: &Difference, old: &Prompt, new: &Prompt) -> [Offset; 2] {
    let [old_block, blocks] = difference.blocks;
    match &difference.change {
        PromptChange::Edited(edit) if edit.values.is_none() => {
            [edit.spans[1].start, edit.spans[1].end].map(|bytes| Offset { blocks, bytes })
        }
        PromptChange::Edited(_) => {
            let bytes = common_prefix(
                &old.blocks()[old_block].part.content,
                &new.blocks()[blocks].part.content,
            );
            [Offset { blocks, bytes }, (blocks + 1).into()]
        }
        PromptChange::Inserted(count) => [blocks.into(), (blocks + count).into()],
        _ => [blocks.into(); 2],
    }
}
