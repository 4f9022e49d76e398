//! All that is known about one request once it has met the cache. The checks on recordings read this.

use std::rc::Rc;

use super::loss::Loss;
use super::pair::Pair;
use super::prompt::{Offset, Prompt};
use super::rejection::Rejection;
use super::route::Route;
use super::sent::{Origin, Sent};
use super::side_call::ParentConversation;
use super::size::Precision;
use super::store::{Served, Timing};
use crate::finding::Location;
use crate::outcome::Bill;
use crate::prompt::Usage;
use crate::recording::{Body, Dropped};

pub(crate) struct Step<'a> {
    pub origin: Origin,
    pub route: Rc<Route>,
    pub thread: usize,
    /// It is a later turn of a conversation that the stream has shown.
    pub is_follow_up: bool,
    /// When it is replayed under another model: what it was billed under its own.
    pub recorded: Option<Bill>,
    /// That bill is the provider's, and not a prediction.
    pub is_sized_by_usage: bool,
    pub has_body: bool,
    pub dropped: Dropped,
    /// The text that was read is far under the body's, or under the recorded usage.
    pub is_misread: bool,
    pub observed: Option<Usage>,
    /// The provider's own name for the cause of a miss.
    pub diagnosis: Option<&'a str>,
    pub detail: Detail<'a>,
}

pub(crate) enum Detail<'a> {
    Request(Box<Simulated<'a>>),
    /// The recording has no prompt to simulate, but its usage may show that the cache was rebuilt.
    UsageOnly(Option<Rebuild>),
    /// It failed for a reason that has nothing to do with caching.
    Failed,
}

pub(crate) struct Simulated<'a> {
    pub sent: Rc<Sent>,
    pub body: &'a Body<'a>,
    pub pair: Option<Pair>,
    pub rejections: Vec<Rejection>,
    /// The provider's own words for refusing it.
    pub error_message: Option<&'a str>,
    pub parent: Option<ParentConversation>,
    /// The history was shortened in one deliberate step.
    pub is_compaction: bool,
    pub(super) timing: Timing,
    /// What it would have been served if every entry had the shorter lifetime, and the longer.
    pub by_lifetime: Option<[Served; 2]>,
}

/// A conversation's cached prefix was written again.
pub(crate) struct Rebuild {
    pub earlier: Origin,
    pub loss: Loss,
    pub reason: RebuildReason,
    /// How many there have been in a row, with this one.
    pub run: usize,
}

pub(crate) enum RebuildReason {
    Compaction,
    ModelSwitched { from: String },
    Expired { gap_ms: i64 },
    ThinkingChanged,
    ThinkingStripped,
    Unknown,
}

impl<'a> Step<'a> {
    pub(crate) fn simulated(&self) -> Option<&Simulated<'a>> {
        match &self.detail {
            Detail::Request(simulated) => Some(simulated),
            _ => None,
        }
    }

    pub(crate) fn with_pair(&self) -> Option<(&Simulated<'a>, &Pair)> {
        self.simulated()
            .and_then(|request| Some((request, request.pair.as_ref()?)))
    }

    /// A request that read less than it could have, though nothing in its prefix differs.
    pub(crate) fn missed_unchanged(&self) -> Option<(&Simulated<'a>, &Pair)> {
        self.with_pair()
            .filter(|(_, pair)| pair.breaks.is_empty() && pair.read < pair.entry)
    }

    pub(crate) fn rebuild(&self) -> Option<&Rebuild> {
        match &self.detail {
            Detail::UsageOnly(rebuild) => rebuild.as_ref(),
            _ => None,
        }
    }

    /// How many requests in a row, up to this one, were seen to miss.
    pub(crate) fn misses_in_a_row(&self) -> usize {
        match &self.detail {
            Detail::Request(request) => request.sent.misses_in_a_row,
            Detail::UsageOnly(Some(rebuild)) => rebuild.run,
            Detail::UsageOnly(None) | Detail::Failed => 0,
        }
    }

    pub(crate) fn failed(&self) -> bool {
        matches!(self.detail, Detail::Failed)
    }

    /// What the simulation says that it was billed, without looking at its own usage.
    pub(crate) fn predicted(&self, precision: Precision) -> Option<Usage> {
        let sent = &self
            .simulated()
            .filter(|simulated| simulated.prompt().is_whole())?
            .sent;
        Some(sent.served.usage(&sent.prompt, precision))
    }

    /// The recorded usage, or else the prediction. A refused request is billed nothing.
    pub(crate) fn billed(&self, precision: Precision) -> Option<Usage> {
        let is_rejected = self
            .simulated()
            .is_some_and(|simulated| simulated.sent.is_rejected);
        self.observed
            .or_else(|| self.predicted(precision).filter(|_| !is_rejected))
    }
}

impl Simulated<'_> {
    pub(crate) fn prompt(&self) -> &Prompt {
        &self.sent.prompt
    }

    pub(crate) fn locate(&self, pointer: &str, byte: usize) -> Location {
        self.sent.origin.locate(Some(self.body), pointer, byte)
    }

    /// The loss in reading only as far as `floor` when `ideal` was possible.
    pub(crate) fn loss(&self, floor: Offset, ideal: Offset) -> Option<Loss> {
        let pair = self
            .pair
            .as_ref()
            .filter(|_| floor < ideal && !self.sent.is_rejected)?;
        // Recorded counts are exact, so they replace the estimate wherever they measure the same
        // offset.
        let read = self
            .sent
            .observed
            .filter(|_| floor == pair.read)
            .map(|usage| usage.read);
        let is_whole_entry = pair
            .predecessor
            .prompt
            .covered()
            .and_then(|covered| pair.comparison.counterpart(covered))
            == Some(ideal.blocks);
        let cached = pair
            .predecessor
            .observed
            .map(Usage::cached)
            .filter(|cached| is_whole_entry && *cached > 0);
        let total = self.sent.observed.map_or(u64::MAX, |usage| usage.total);
        let loss = Loss::between(
            read.unwrap_or_else(|| self.tokens(floor)),
            cached.unwrap_or_else(|| self.tokens(ideal)).min(total),
        );
        (loss.tokens() > 0).then_some(loss)
    }

    /// The tokens up to `offset`: in proportion to the recorded total if there is one, else counted.
    pub(crate) fn tokens(&self, offset: Offset) -> u64 {
        let prompt = self.prompt();
        let Some(observed) = self.sent.observed.filter(|_| prompt.is_measurable()) else {
            return prompt.tokens(offset, Precision::Counted);
        };
        let scale = prompt.scale_to(observed);
        (prompt.tokens(offset, Precision::Rough) as f64 * scale) as u64
    }
}
