//! Decides which differences from a predecessor really break the cache, and what each one loses.

use std::rc::Rc;

use super::compare::{Change, Comparison, Difference};
use super::edit::Nature;
use super::likeness::common_prefix;
use super::prompt::{Prompt, Reach};
use super::relation::Relation;
use super::sent::Sent;
use super::size::Precision;
use crate::prompt::{Layer, Usage};
use crate::wire::Role;

/// Providers read in steps of about this many tokens, so a smaller loss is none.
pub(crate) const TRIFLE: u64 = 128;
/// Stable content of this many tokens is worth caching on any provider.
pub(crate) const WORTHWHILE: u64 = 1024;
/// A size in proportion to recorded usage may be this far off.
const ESTIMATE_MARGIN: f64 = 1.15;

/// A difference that breaks the prefix.
#[derive(Debug)]
pub(crate) struct Break {
    pub difference: Difference,
    /// How far the request would have read if this were its only fault.
    pub floor: Reach,
    /// Rough tokens of shared content after the difference.
    pub stable_after: u64,
}

/// A request beside its predecessor.
pub(crate) struct Kin {
    pub earlier: Rc<Sent>,
    pub relation: Relation,
    pub comparison: Comparison,
    /// Where the predecessor's furthest entry that could have served this request ends in it.
    pub entry: Reach,
    /// How much repeats the predecessor, or would with the breaks fixed.
    pub repeated: Reach,
    pub gap_ms: Option<i64>,
    /// The time since the predecessor, if that outlived the entry.
    pub expired_after_ms: Option<i64>,
    /// How far the request did read: by the recorded usage if there is any, else by the simulation.
    pub read: Reach,
    pub breaks: Vec<Break>,
}

impl Kin {
    pub(super) fn new(
        earlier: Rc<Sent>,
        relation: Relation,
        comparison: Comparison,
        later: &Sent,
    ) -> Self {
        let (old, new) = (&earlier.prompt, &later.prompt);
        let reachable = |blocks: &usize| new.covered().is_some_and(|covered| *blocks <= covered);
        let (entry, long) = if earlier.is_rejected {
            (Reach::default(), false)
        } else if new.is_automatic() {
            (
                Some(comparison.shared)
                    .filter(|shared| new.is_cacheable(*shared))
                    .unwrap_or_default(),
                old.is_long_lived(),
            )
        } else {
            let mut entries = old.writers().rev().filter_map(|writer| {
                Some((
                    comparison
                        .counterpart(writer.covers)
                        .filter(reachable)?
                        .into(),
                    writer.long,
                ))
            });
            entries.next().unwrap_or_default()
        };
        let gap = later
            .sent_ms
            .zip(earlier.sent_ms)
            .map(|(now, then)| now.saturating_sub(then));
        let outlived = |gap: &i64| {
            old.route
                .provider
                .lifetime(long)
                .is_some_and(|lifetime| *gap > lifetime.seconds * 1000)
        };
        let mut kin = Self {
            repeated: comparison.shared,
            gap_ms: gap,
            expired_after_ms: gap.filter(outlived),
            read: later.served.read,
            earlier,
            relation,
            comparison,
            entry,
            breaks: Vec::new(),
        };
        if let Some(observed) = later.observed.filter(|_| !new.request.runs_server_tools) {
            kin.read = kin.observed_read(later, observed);
        }
        let differences = std::mem::take(&mut kin.comparison.differences);
        for difference in differences {
            let [start, _] = extent(&difference, &kin.earlier.prompt, &later.prompt);
            match kin.blame(difference, later) {
                Some(found) => kin.breaks.push(found),
                None if kin.read <= start => kin.repeated = kin.repeated.min(start),
                None => {}
            }
        }
        kin
    }

    pub(crate) fn is_sibling(&self) -> bool {
        self.relation == Relation::Sibling
    }

    /// The place that a recorded number of tokens stands for.
    fn observed_read(&self, later: &Sent, observed: Usage) -> Reach {
        let prompt = &later.prompt;
        let cached_before = self
            .earlier
            .observed
            .map_or(0, |before| before.read + before.write);
        if observed.read == 0 {
            return Reach::default();
        }
        if !prompt.is_automatic() && observed.read == cached_before {
            return self
                .comparison
                .shared
                .blocks
                .max(later.served.read.blocks)
                .into();
        }
        let scale = observed.total as f64 / prompt.total_tokens(Precision::Rough).max(1) as f64;
        let tokens = |reach: &Reach| prompt.tokens(*reach, Precision::Rough) as f64 * scale;
        let read = observed.read as f64;
        if prompt.is_automatic() {
            let predicted = tokens(&later.served.read);
            if (read - predicted).abs() <= predicted * (ESTIMATE_MARGIN - 1.0) + TRIFLE as f64 {
                return later.served.read;
            }
            let ends: Vec<Reach> = (0..=prompt.blocks().len()).map(Reach::from).collect();
            let surely_read = ends.partition_point(|end| tokens(end) * ESTIMATE_MARGIN <= read);
            return surely_read.saturating_sub(1).into();
        }
        // A read ends at an entry, so it is the nearest place where one could be. Ties go to the simulation.
        let entries = prompt
            .breakpoints
            .iter()
            .map(|breakpoint| breakpoint.covers.into());
        let places = [later.served.read, self.entry]
            .into_iter()
            .chain(entries)
            .filter(|place| place.blocks > 0);
        let distance = |place: &Reach| {
            if *place == later.served.read {
                ((tokens(place) - read).abs() - 0.05 * read).max(0.0)
            } else {
                (tokens(place) - read).abs()
            }
        };
        places
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .unwrap_or_default()
    }

    fn blame(&self, difference: Difference, later: &Sent) -> Option<Break> {
        let (old, new) = (&self.earlier.prompt, &later.prompt);
        let [old_block, block] = difference.blocks;
        let is_covered =
            |prompt: &Prompt, block| prompt.covered().is_none_or(|covered| block < covered);
        // The last tool may be gone from either request, and the layer's breakpoint with it.
        let in_prefix = difference.layer == Layer::Tools
            || is_covered(old, old_block) && is_covered(new, block);
        let is_disputed = matches!(difference.change, Change::Setting(setting) if new.route.provider.disputed.contains(&setting));
        let [start, end] = extent(&difference, old, new);
        let read_past = self.read > start
            && (self.read.blocks > block || self.read >= end)
            && (later.observed.is_some() || !is_disputed);
        if !in_prefix || read_past {
            return None;
        }
        let horizon = new.covered().map_or(self.comparison.shared, |covered| {
            self.comparison.shared.min(covered.into())
        });
        let stable_after = new.rough_tokens_between(end, horizon);
        let is_harmless = if self.is_sibling() {
            self.is_own_content(&difference, stable_after, new)
        } else {
            is_passing_remark(&difference, stable_after, old)
        };
        let entry_before = old
            .writers()
            .filter(|writer| writer.covers <= old_block)
            .last()
            .and_then(|writer| self.comparison.counterpart(writer.covers));
        let alone = if new.is_automatic() {
            Some(start).filter(|start| new.is_cacheable(*start))
        } else {
            entry_before.map(Reach::from)
        };
        (!is_harmless).then(|| Break {
            difference,
            floor: alone.unwrap_or_default().max(self.read),
            stable_after,
        })
    }

    /// Conversations may differ once what they share has ended, and has been read.
    fn is_own_content(&self, difference: &Difference, stable_after: u64, new: &Prompt) -> bool {
        let is_rerun = self.comparison.shared.blocks == new.blocks().len() || !new.is_whole();
        match (&difference.change, difference.layer) {
            (_, Layer::Tools) | (Change::Setting(_), Layer::System) => false,
            (Change::Setting(_), _) => true,
            (_, Layer::Messages) => {
                stable_after < WORTHWHILE && self.entry <= self.read || stable_after < TRIFLE
            }
            (Change::Edited(edit), _) if is_rerun && edit.nature != Nature::Other => false,
            _ => {
                let system_start = Reach::from(new.span(Layer::System).start);
                stable_after < TRIFLE
                    && self.read > system_start
                    && self.read.blocks >= difference.blocks[1]
            }
        }
    }
}

/// With no breakpoint on it, something small at the end of the newest turn may change freely.
fn is_passing_remark(difference: &Difference, stable_after: u64, old: &Prompt) -> bool {
    let in_newest_turn = || {
        old.blocks()[difference.blocks[0]..]
            .iter()
            .all(|block| block.part.role != Role::Assistant)
    };
    let is_content = !matches!(difference.change, Change::Setting(_));
    difference.layer == Layer::Messages
        && is_content
        && old.breakpoints.is_empty()
        && stable_after < TRIFLE
        && in_newest_turn()
}

/// Where the differing content starts and ends in the later request.
fn extent(difference: &Difference, old: &Prompt, new: &Prompt) -> [Reach; 2] {
    let [old_block, blocks] = difference.blocks;
    match &difference.change {
        Change::Edited(edit) if edit.values.is_none() => {
            [edit.spans[1].start, edit.spans[1].end].map(|bytes| Reach { blocks, bytes })
        }
        Change::Edited(_) => {
            let bytes = common_prefix(
                &old.blocks()[old_block].part.content,
                &new.blocks()[blocks].part.content,
            );
            [Reach { blocks, bytes }, (blocks + 1).into()]
        }
        Change::Inserted(count) => [blocks.into(), (blocks + count).into()],
        _ => [blocks.into(); 2],
    }
}
