//! What every part of prefixlint knows about a prompt: its layers, its size and its bill.

mod o200k;
pub(crate) mod tokens;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

/// The parts of a prompt, in the order that providers render and cache them.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    Serialize,
    Display,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Layer {
    Tools,
    System,
    Messages,
}

impl Layer {
    pub(crate) const ALL: [Self; 3] = [Self::Tools, Self::System, Self::Messages];

    /// The layers that a change in this one loses.
    pub(crate) fn and_later(self) -> &'static [Self] {
        &Self::ALL[self as usize..]
    }
}

/// How a request's prompt tokens were billed, or would be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Usage {
    pub read: u64,
    pub write: u64,
    /// The part of `write` that was billed for the longer lifetime.
    #[serde(skip)]
    pub long_write: u64,
    /// The whole prompt, cached or not.
    pub total: u64,
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            read: self.read.saturating_add(other.read),
            write: self.write.saturating_add(other.write),
            long_write: self.long_write.saturating_add(other.long_write),
            total: self.total.saturating_add(other.total),
        }
    }
}

impl Usage {
    /// No prompt is this long. Capping recorded counts keeps their sums from overflowing.
    pub(crate) const LARGEST_COUNT: u64 = 1 << 32;

    /// A prompt of which nothing is read or written.
    pub(crate) fn plain(total: u64) -> Self {
        Self {
            total,
            ..Self::default()
        }
    }

    /// The same request, had it read at least this many tokens.
    pub(crate) fn reading(self, tokens: u64) -> Self {
        let more = tokens.min(self.total).saturating_sub(self.read);
        Self {
            read: self.read + more,
            write: self.write.saturating_sub(more),
            long_write: self.long_write.saturating_sub(more),
            total: self.total,
        }
    }

    /// What the request leaves in the cache.
    pub(crate) fn cached(self) -> u64 {
        self.read.saturating_add(self.write)
    }

    pub(crate) fn uncached(self) -> u64 {
        self.total.saturating_sub(self.cached())
    }
}
