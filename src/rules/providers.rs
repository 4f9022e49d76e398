//! How each provider's cache behaves: `rules/providers/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use strum::Display;

use crate::prompt::Layer;

/// Where a provider writes cache entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Caching {
    /// Only where the request has a breakpoint.
    Breakpoints,
    /// At breakpoints, and automatically at the newest user message.
    BreakpointsAndNewestTurn,
    /// Automatically, all along the prompt.
    Automatic,
}

/// A request parameter, or a kind of content, that changes how the prompt is rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Setting {
    ToolChoice,
    ParallelTools,
    Thinking,
    Effort,
    Verbosity,
    OutputFormat,
    TaskBudget,
    WebSearch,
    WebFetch,
    Citations,
    Skills,
    Speed,
    Images,
    ServiceTier,
}

/// How long an entry lives, and the value that asks for that.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lifetime {
    pub seconds: i64,
    pub name: String,
}

/// How far back a breakpoint looks for an earlier entry.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Lookback {
    /// Counting the breakpoint's own.
    pub positions: usize,
    /// A run of tool calls, or of tool results, is one position.
    pub merges_tool_runs: bool,
    /// Further positions that some have measured to hit.
    #[serde(default)]
    pub disputed_positions: usize,
}

/// What is wrong with a request that a `Refusal` is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Fault {
    AnyMarker,
    MarkerOnTool,
    MarkerAfterThinking,
    MarkerAfterNonPdf,
    LongLifetime,
    /// The cache key is longer than the provider's `max-key-characters`.
    LongKey,
}

/// A request that one provider is known to refuse.
#[derive(Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Refusal {
    pub when: Fault,
    /// It is about the models whose id holds one of these; about all, if there are none.
    #[serde(default)]
    pub models: Vec<String>,
    /// It rests on one report, so it gives a note.
    #[serde(default)]
    pub doubtful: bool,
    pub message: String,
    pub help: String,
    pub source: String,
}

impl Refusal {
    pub(crate) fn concerns(&self, model: &str) -> bool {
        self.models.is_empty() || self.models.iter().any(|part| model.contains(part))
    }
}

/// What a cache charges, where that is not the model's usual rate.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rates {
    pub read: f64,
    pub write: f64,
}

/// `docs/cache-model.md` explains the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Provider {
    pub title: String,
    pub caching: Caching,
    /// A model with no row is taken to be this provider's if its id holds one of these.
    #[serde(default)]
    pub model_hints: Vec<String>,
    /// A request whose URL holds one of `urls` meets this cache, if its model is one of `serves`.
    #[serde(default)]
    pub urls: Vec<String>,
    #[serde(default)]
    pub serves: Vec<String>,
    /// So does any request for such a model that has a `cache_control` marker.
    #[serde(default)]
    pub chosen_by_markers: bool,
    pub rates: Option<Rates>,
    /// The terms by which to size a model that has no row.
    pub tokenizer: Option<String>,
    /// The host for which the table's facts are documented.
    pub home: Option<String>,
    /// The lowest minimum of any of its models, which stands in where a model's own is not known.
    pub lowest_minimum: u64,
    /// More than this many breakpoints and the request is rejected.
    pub max_breakpoints: Option<usize>,
    /// Only the last this many breakpoints write an entry.
    pub max_writes: Option<usize>,
    #[serde(default)]
    pub rejects_top_level_marker: bool,
    /// At its home, a request with a breakpoint is rejected. Gateways remove them.
    #[serde(default)]
    pub rejects_markers: bool,
    /// Neither a tool nor the model's own output can carry a breakpoint.
    #[serde(default)]
    pub marks_only_input: bool,
    pub lookback: Option<Lookback>,
    /// `None` where entries are evicted by no stated rule.
    pub lifetime: Option<Lifetime>,
    pub long_lifetime: Option<Lifetime>,
    #[serde(default)]
    pub long_lived_by_default: bool,
    /// Reads are rounded down to a multiple of this.
    pub read_step: Option<u64>,
    /// A hit is possible, never promised.
    #[serde(default)]
    pub best_effort: bool,
    /// `prompt_cache_key` decides which entries a request can read.
    #[serde(default)]
    pub keyed: bool,
    pub max_key_characters: Option<usize>,
    /// Requests with one key go to one machine, so a key makes hits likelier.
    #[serde(default)]
    pub routes_by_key: bool,
    /// `cache_salt` decides which entries a request can read.
    #[serde(default)]
    pub salted: bool,
    /// The line with which Claude Code opens its system prompt is left out of the prefix.
    #[serde(default)]
    pub ignores_billing_line: bool,
    #[serde(default)]
    pub refuses: Vec<Refusal>,
    /// How to write a breakpoint, and how to shorten a long history without breaking the cache often.
    pub breakpoint_advice: Option<String>,
    pub history_advice: Option<String>,
    /// The first layer that a change in each setting loses.
    #[serde(default)]
    pub invalidates: BTreeMap<Setting, Layer>,
    /// Settings on which the sources disagree. They give notes, and are left out of predictions.
    #[serde(default)]
    pub disputed: Vec<Setting>,
    pub source: String,
    pub as_of: String,
}

static TABLE: LazyLock<Vec<(&str, Provider)>> = LazyLock::new(|| super::load_folder("providers"));

impl Provider {
    pub(crate) fn all() -> impl Iterator<Item = (&'static str, &'static Self)> {
        TABLE.iter().map(|(name, provider)| (*name, provider))
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        Self::all().find_map(|(known, provider)| (known == name).then_some(provider))
    }

    /// The provider whose hint fits a model's id best.
    pub(crate) fn hinted_by(id: &str) -> Option<&'static str> {
        let hints = Self::all()
            .flat_map(|(name, provider)| provider.model_hints.iter().map(move |hint| (name, hint)));
        let fitting = hints.filter(|(_, hint)| id.contains(hint.as_str()));
        fitting
            .max_by_key(|(_, hint)| hint.len())
            .map(|(name, _)| name)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        Self::all().map(|(name, _)| name)
    }

    /// Plain automatic prefix caching, for a host of which nothing else is known.
    pub(crate) fn generic() -> &'static Self {
        static GENERIC: LazyLock<Provider> =
            LazyLock::new(|| super::load("providers/automatic.toml"));
        &GENERIC
    }

    pub(crate) fn merges_tool_runs(&self) -> bool {
        self.lookback
            .is_some_and(|lookback| lookback.merges_tool_runs)
    }

    /// Whether an entry is gone after this long without a read.
    pub(crate) fn expires_within(&self, gap_ms: i64, long: bool) -> bool {
        self.lifetime(long)
            .is_some_and(|lifetime| gap_ms > lifetime.seconds * 1000)
    }

    pub(crate) fn lifetime(&self, long: bool) -> Option<&Lifetime> {
        self.long_lifetime
            .as_ref()
            .filter(|_| long)
            .or(self.lifetime.as_ref())
    }
}
