//! Follows conversations of which only the usage was recorded.

use rustc_hash::FxHashMap;

use super::loss::Loss;
use super::route::Route;
use super::sent::Origin;
use super::step::{Rebuild, RebuildReason};
use crate::prompt::Usage;
use crate::recording::Exchange;
use crate::rules::{Caching, Feature};

struct Latest {
    thread: usize,
    origin: Origin,
    model: String,
    sent_ms: Option<i64>,
    cached: u64,
    long_lived: bool,
    rebuilds_in_a_row: usize,
}

#[derive(Default)]
pub(super) struct Conversations(FxHashMap<String, Latest>);

impl Conversations {
    pub(super) fn thread(&self, exchange: &Exchange) -> Option<usize> {
        self.0
            .get(exchange.conversation.as_ref()?)
            .map(|latest| latest.thread)
    }

    /// Notes a request, and tells whether it read less than half of what the one before left cached.
    pub(super) fn follow(
        &mut self,
        exchange: &Exchange,
        origin: &Origin,
        route: &Route,
        thread: usize,
        usage: Usage,
    ) -> Option<Rebuild> {
        let conversation = exchange.conversation.as_ref()?;
        let provider = route.provider;
        let was_long_lived = self
            .0
            .get(conversation)
            .is_some_and(|latest| latest.long_lived);
        let is_cacheable = usage.total >= route.minimum();
        let latest = Latest {
            thread,
            rebuilds_in_a_row: 0,
            origin: origin.clone(),
            model: route.model.id.clone(),
            sent_ms: exchange.time_ms,
            cached: if provider.caching == Caching::Automatic && is_cacheable {
                usage.total
            } else {
                usage.cached()
            },
            long_lived: provider.long_lived_by_default
                || usage.long_write > 0
                || usage.write == 0 && was_long_lived,
        };
        let earlier = self.0.insert(conversation.clone(), latest)?;
        let cached = earlier.cached.min(usage.total);
        if 2 * usage.read >= cached {
            return None;
        }
        let run = earlier.rebuilds_in_a_row + 1;
        self.0.get_mut(conversation)?.rebuilds_in_a_row = run;
        let strips_thinking = route.is_known && !route.model.has(Feature::KeepsThinking);
        let gap = exchange
            .time_ms
            .zip(earlier.sent_ms)
            .map(|(now, then)| now.saturating_sub(then));
        let outlived = gap.filter(|gap| provider.expires_within(*gap, earlier.long_lived));
        let reason = match outlived {
            _ if exchange.after_compaction => RebuildReason::Compaction,
            Some(gap_ms) => RebuildReason::Expired { gap_ms },
            None if earlier.model != route.model.id => RebuildReason::ModelSwitched {
                from: earlier.model,
            },
            None if exchange.after_thinking_change => RebuildReason::ThinkingChanged,
            None if exchange.after_thinking_turn && strips_thinking => {
                RebuildReason::ThinkingStripped
            }
            None => RebuildReason::Unknown,
        };
        Some(Rebuild {
            earlier: earlier.origin,
            loss: Loss::between(usage.read, cached),
            reason,
            run,
        })
    }
}
