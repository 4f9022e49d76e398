//! Statistics of a whole stream, against which the conditions of symptoms are evaluated.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::cache::{Ledger, Relation, Sent, Step};
use crate::checks::traffic::StreamCondition;

/// Best-effort providers were seen to miss about a third of the time, so this many in a row is rare.
const LONG_RUN: usize = 5;

#[derive(Clone, Copy, Default)]
struct ThreadStats {
    continued: bool,
    used_cache: bool,
}

#[derive(Default)]
pub(super) struct StreamStats {
    threads: Vec<ThreadStats>,
    /// For each application, how many requests were compared within a conversation, and between two.
    comparisons: FxHashMap<(usize, bool), usize>,
    /// The stream's first request, for as long as no other has met the cache.
    pub only_request: Option<Rc<Sent>>,
    longest_run_of_misses: usize,
}

/// Where a cause was seen.
pub(super) struct Occurrences<'a> {
    pub requests: usize,
    pub threads: &'a [usize],
    pub cluster: Option<usize>,
    pub between_conversations: bool,
}

impl StreamStats {
    pub(super) fn observe(&mut self, step: &Step) {
        self.longest_run_of_misses = self.longest_run_of_misses.max(step.misses_in_a_row());
        let Some(request) = step.simulated() else {
            return;
        };
        self.only_request = (request.sent.serial == 1).then(|| request.sent.clone());
        if self.threads.len() <= step.thread {
            self.threads.resize(step.thread + 1, ThreadStats::default());
        }
        let thread = &mut self.threads[step.thread];
        thread.used_cache |= step.observed.map_or_else(
            || request.prompt().writers().next().is_some(),
            |usage| usage.cached() > 0,
        );
        if let Some(pair) = request
            .pair
            .as_ref()
            .filter(|pair| pair.relation != Relation::Repeats)
        {
            thread.continued |= pair.relation == Relation::Continues;
            *self
                .comparisons
                .entry((request.sent.cluster, pair.is_sibling()))
                .or_default() += 1;
        }
    }

    pub(super) fn satisfy(
        &self,
        condition: StreamCondition,
        seen: &Occurrences,
        ledger: &Ledger,
        any_loss: bool,
    ) -> bool {
        let any_thread = |wanted: fn(&ThreadStats) -> bool| {
            seen.threads
                .iter()
                .filter_map(|thread| self.threads.get(*thread))
                .any(wanted)
        };
        let comparable = seen
            .cluster
            .and_then(|cluster| self.comparisons.get(&(cluster, seen.between_conversations)));
        match condition {
            // A certain symptom removes its cause's conditions, so a cause that still has this one
            // had none.
            StreamCondition::Unconfirmed => true,
            StreamCondition::Once => seen.requests == 1,
            // A long log has a few retries and strays that cannot show the symptom.
            StreamCondition::Intermittent => {
                comparable.is_some_and(|comparable| 10 * seen.requests < 9 * comparable)
            }
            StreamCondition::Continued => any_thread(|thread| thread.continued),
            StreamCondition::NotContinued => !any_thread(|thread| thread.continued),
            StreamCondition::CachedLater => any_thread(|thread| thread.used_cache),
            StreamCondition::NoLongRun => self.longest_run_of_misses < LONG_RUN,
            StreamCondition::LongerLifetimeCostsMore => {
                ledger.cost_by_lifetime[1] > ledger.cost_by_lifetime[0]
            }
            StreamCondition::WritesAccountedFor => {
                any_loss || ledger.unbilled > 0 || ledger.cost <= ledger.cost_without_caching
            }
        }
    }
}
