//! A request that source code sends, as the reports show it.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use crate::finding::{Excerpt, Finding, Location, Stake};
use crate::prompt::Layer;
use crate::rules::source::Sdk;

/// How often a part of a prompt changes, from the slowest to the fastest.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, Display,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Rate {
    Never,
    Deploy,
    #[default]
    Unknown,
    Daily,
    Hourly,
    Process,
    Conversation,
    Maybe,
    Request,
}

/// How much of a prompt could be followed to where it comes from.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    IntoStaticStr,
    Display,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Coverage {
    #[default]
    None,
    Partial,
    Complete,
}

/// The fields from `parts` on are filled only where they are shown or compared.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModelCall {
    /// Where its system text and history are bound.
    pub location: Location,
    /// Where it is handed to an SDK, or put in a request's shape.
    pub sink: Location,
    /// The function that binds it.
    pub symbol: String,
    /// The function that holds its sink.
    pub sender: String,
    pub api: String,
    /// The library through which it can ask for caching, where that is not the provider's own.
    pub framework: Option<&'static Sdk>,
    pub provider: Option<&'static str>,
    pub model: Option<String>,
    pub coverage: Coverage,
    pub is_in_loop: bool,
    /// It only adds to a prompt that other code sends.
    pub is_fragment: bool,
    /// The other places that bind the same prefix and history, through the same wrappers.
    pub also_at: Vec<Location>,
    /// It is one of those places of another entry. Only the gate and the editor tell them apart.
    pub is_duplicate: bool,
    pub parts: Vec<Segment>,
    /// System text that some requests have in place of those parts, the longest first.
    pub alternatives: Vec<Alternative>,
    pub fixed_tokens: u64,
    pub reused_tokens: u64,
    /// The fewest tokens that its model caches.
    pub minimum: u64,
    pub needs_markers: bool,
    /// It resends a history that no marker covers.
    pub has_unmarked_history: bool,
    /// What the fixed tokens that are not reused cost.
    pub stake: Option<Stake>,
    /// That cost at the user's own volume.
    pub usd_a_month: Option<f64>,
    /// Filled only when a diff is being judged.
    pub reuse: Option<Reuse>,
}

#[derive(Clone, Debug)]
pub(crate) struct Alternative {
    pub location: Location,
    pub tokens: u64,
}

/// What lets a call reuse its prefix, and what stands in the way.
#[derive(Clone, Debug)]
pub(crate) struct Reuse {
    /// Its prompt is long enough to be cached, or may be.
    pub is_long_enough: bool,
    /// It is made by sample or benchmark code, beside other code.
    pub is_sample: bool,
    /// The code names its model, and no other.
    pub has_one_model: bool,
    pub has_history: bool,
    pub has_markers: bool,
    /// It is part of a prompt, and its markers are only set nearby.
    pub has_only_guessed_markers: bool,
    /// Some marker ends a prefix that another request shares.
    pub marks_prefix: bool,
    pub marks_system: bool,
    pub marks_turns: bool,
    pub has_cache_key: bool,
    pub sorts_tools: bool,
    /// What gives its tools an order that may vary.
    pub unsorted_tools: Option<Finding>,
    /// How many of its parts come from code that could not be followed.
    pub unfollowed: usize,
    /// The parts that may differ between requests, and stand ahead of reused content.
    pub hazards: Vec<Hazard>,
    /// Where findings about the call, and about its last marker, stand.
    pub at_call: Anchor,
    pub at_marker: Anchor,
}

#[derive(Clone, Debug)]
pub(crate) struct Hazard {
    pub layer: Layer,
    pub rate: Rate,
    /// The fixed tokens ahead of it.
    pub offset: u64,
    /// Only one that passes through a changed file has this.
    pub finding: Option<Finding>,
}

/// An expression that a finding may be put at.
#[derive(Clone, Debug)]
pub(crate) struct Anchor {
    pub location: Location,
    pub excerpt: Excerpt,
    pub identity: String,
}

/// A place where code sets a breakpoint.
#[derive(Clone, Debug)]
pub(crate) struct MarkerSite {
    pub location: Location,
    /// The function that picks what it is set on.
    pub symbol: String,
    pub is_on_turns: bool,
    /// It was followed into a request.
    pub is_followed: bool,
}

/// The fixed tokens that a call reuses on each side of a change.
#[derive(Debug)]
pub(crate) struct ReuseChange {
    pub location: Location,
    pub before: u64,
    pub after: u64,
    /// What it adds to the bill.
    pub usd_per_thousand: Option<f64>,
}

/// A part of a prompt, or a run of its fixed text.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub layer: Layer,
    pub rate: Rate,
    pub tokens: Option<u64>,
    /// The tool definitions that start in it, unless a loop makes them.
    pub tools: Option<usize>,
    pub what: &'static str,
    /// The expression that it comes from, unless it is fixed text.
    pub code: String,
    pub location: Location,
    pub is_history: bool,
    /// It is sent instead of what the other rows show.
    pub is_alternative: bool,
    /// It is not sent, but decides what is.
    pub is_condition: bool,
    /// A marker follows it.
    pub breakpoint: bool,
    pub ends_reuse: bool,
}
