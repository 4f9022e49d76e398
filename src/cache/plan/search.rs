//! Replays a group's requests under each choice of breakpoints, and keeps the cheapest.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::anchor::Anchor;
use super::group::{Choice, Group, PlannedRequest};
use super::tree::{NodeId, Tree};
use crate::cache::store::{EntryStore, EntryWriter};
use crate::prompt::Usage;

/// Costs nearer than this share of each other are the same.
const TIE: f64 = 1e-9;

/// A request as the search sees it.
pub(super) struct Case<'a> {
    pub call: &'a PlannedRequest,
    pub leaf: NodeId,
    /// The provider's tokens for each of the tree's.
    pub scale: f64,
}

impl Case<'_> {
    /// The prefix of so many blocks, or of those and the shared start of the next, if it is long
    /// enough to cache.
    pub(super) fn prefix(&self, tree: &Tree, blocks: usize, is_split: bool) -> Option<NodeId> {
        let mut nodes = tree.ancestry(self.leaf);
        let id = nodes.find(|id| {
            tree[*id].blocks as usize == blocks && (tree[*id].split_characters > 0) == is_split
        })?;
        (self.tokens(tree[id].tokens as usize) >= self.call.route.minimum()).then_some(id)
    }

    pub(super) fn prefix_at(&self, tree: &Tree, anchor: Anchor) -> Option<NodeId> {
        self.prefix(
            tree,
            self.call.boundaries.covers(anchor)?,
            anchor.is_split(),
        )
    }

    fn tokens(&self, in_tree: usize) -> u64 {
        (in_tree as f64 * self.scale).round() as u64
    }

    /// The cost of reading up to one length, and writing on to the others.
    fn bill(&self, read: usize, written: usize, written_long: usize) -> (u64, f64) {
        let total = self.tokens(self.call.tokens as usize);
        let read = self.tokens(read).min(total);
        let beyond_read = |length| self.tokens(length).min(total).saturating_sub(read);
        let usage = Usage {
            read,
            write: beyond_read(written),
            long_write: beyond_read(written_long),
            total,
        };
        (
            read,
            self.call.route.model.cost(usage).unwrap_or(f64::INFINITY),
        )
    }
}

/// A cache that requests are replayed through.
pub(super) struct Replayer<'a> {
    tree: &'a Tree,
    store: EntryStore,
    writers: Vec<EntryWriter>,
}

impl<'a> Replayer<'a> {
    pub(super) fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            store: EntryStore::default(),
            writers: Vec::new(),
        }
    }

    /// The tokens that a request with these breakpoints reads, and its cost.
    pub(super) fn serve(
        &mut self,
        case: &Case,
        breakpoints: impl Iterator<Item = (NodeId, bool)>,
    ) -> (u64, f64) {
        let (tree, provider) = (self.tree, case.call.route.provider);
        self.writers.clear();
        self.writers
            .extend(breakpoints.map(|(id, long)| EntryWriter {
                key: id as u64,
                length: tree[id].tokens as usize,
                long,
            }));
        self.writers.sort_by_key(|writer| writer.length);
        let reach = provider.lookback.map_or(usize::MAX, |it| it.positions);
        let window = |writer: &EntryWriter| {
            let from = tree[writer.key as usize].position;
            tree.ancestry(writer.key as usize)
                .take_while(move |id| (from.saturating_sub(tree[*id].position) as usize) < reach)
                .map(|id| (id as u64, tree[id].tokens as usize))
        };
        let served = self
            .store
            .serve_writers(provider, &self.writers, window, case.call.timing);
        case.bill(served.read.blocks, served.written, served.written_long)
    }
}

/// A cache that never expires, reads every prefix that was sent before, and writes only those.
pub(super) struct IdealCache<'a> {
    tree: &'a Tree,
    sent: FxHashSet<NodeId>,
    written: FxHashSet<NodeId>,
}

impl<'a> IdealCache<'a> {
    pub(super) fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            sent: FxHashSet::default(),
            written: FxHashSet::default(),
        }
    }

    /// A request's own cost, and the premium that earlier ones paid to write what it reads.
    pub(super) fn serve(&mut self, case: &Case) -> (f64, f64) {
        let tree = self.tree;
        let length = |id: Option<NodeId>| id.map_or(0, |id| tree[id].tokens as usize);
        let shared = tree.ancestry(case.leaf).find(|id| !self.sent.insert(*id));
        let read = length(shared);
        let (_, plain) = case.bill(read, 0, 0);
        // Some models write for less than they read plainly.
        let (_, writing_all) = case.bill(read, length(Some(case.leaf)), 0);
        let mut shorter = shared.into_iter().flat_map(|id| tree.ancestry(id));
        let paid_for = length(shorter.find(|id| !self.written.insert(*id)));
        let premium = case.bill(paid_for, read, 0).1 - case.bill(paid_for, 0, 0).1;
        (plain.min(writing_all), premium.max(0.0))
    }
}

pub(super) struct Search<'a> {
    cases: &'a [Case<'a>],
    replayer: Replayer<'a>,
    /// Each candidate, with its prefix in each case.
    candidates: Vec<(Anchor, Vec<Option<NodeId>>)>,
    /// For each case, the least that those after it can cost.
    least_after: Vec<f64>,
}

impl<'a> Search<'a> {
    pub(super) fn new(tree: &'a Tree, cases: &'a [Case], anchors: Vec<Anchor>) -> Self {
        let located = anchors.into_iter().map(|anchor| {
            let prefixes = cases.iter().map(|case| case.prefix_at(tree, anchor));
            (anchor, prefixes.collect_vec())
        });
        let mut candidates = Vec::<(Anchor, Vec<_>)>::new();
        for (anchor, prefixes) in located {
            let is_new = candidates.iter().all(|(_, known)| *known != prefixes);
            if is_new && prefixes.iter().any(Option::is_some) {
                candidates.push((anchor, prefixes));
            }
        }
        candidates.sort_by_key(|(anchor, _)| *anchor);
        let mut ideal_cache = IdealCache::new(tree);
        let mut least_after = cases
            .iter()
            .map(|case| ideal_cache.serve(case).0)
            .collect_vec();
        let mut sum = 0.0;
        for least in least_after.iter_mut().rev() {
            sum += std::mem::replace(least, sum);
        }
        Self {
            cases,
            replayer: Replayer::new(tree),
            candidates,
            least_after,
        }
    }

    /// Tries every set of candidates that the provider allows. Longer lifetimes come first in a
    /// prompt, so a set has one more way to assign them than it has members.
    pub(super) fn cheapest(mut self, group: &Group) -> Vec<Choice> {
        let all = (0..self.candidates.len()).collect_vec();
        let mut reads = |long| self.replay(&all, long, f64::INFINITY).map(|(read, _)| read);
        let longer_helps = group.may_live_long && reads(all.len()) > reads(0);
        let sizes = (0..=group.most_breakpoints.min(all.len())).rev();
        let sets = sizes.flat_map(|size| all.iter().copied().combinations(size));
        let mut best: Option<(f64, Vec<Choice>)> = None;
        for set in sets {
            for long in 0..=if longer_helps { set.len() } else { 0 } {
                let limit = best
                    .as_ref()
                    .map_or(f64::INFINITY, |(cost, _)| cost * (1.0 + TIE));
                let Some((_, cost)) = self.replay(&set, long, limit) else {
                    continue;
                };
                let members = set.iter().enumerate();
                let plan = members.map(|(place, at)| (self.candidates[*at].0, place < long));
                let plan = plan.collect_vec();
                let is_better = best.as_ref().is_none_or(|(least, known)| {
                    cost < least * (1.0 - TIE) || group.complexity(&plan) < group.complexity(known)
                });
                if is_better {
                    best = Some((cost, plan));
                }
            }
        }
        best.map(|(_, plan)| plan).unwrap_or_default()
    }

    /// The tokens read and the cost with these candidates, of which the first `long` have the longer
    /// lifetime. It gives up as soon as the cost is sure to pass `limit`.
    fn replay(&mut self, set: &[usize], long: usize, limit: f64) -> Option<(u64, f64)> {
        self.replayer.store.clear();
        let (mut read, mut cost) = (0, 0.0);
        for (index, case) in self.cases.iter().enumerate() {
            let members = set.iter().enumerate();
            let breakpoints = members
                .filter_map(|(place, at)| Some((self.candidates[*at].1[index]?, place < long)));
            let (more_read, more_cost) = self.replayer.serve(case, breakpoints);
            (read, cost) = (read + more_read, cost + more_cost);
            if cost + self.least_after[index] > limit {
                return None;
            }
        }
        Some((read, cost))
    }
}
