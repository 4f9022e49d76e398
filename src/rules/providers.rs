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
    /// At breakpoints, and unasked at the newest user message.
    BreakpointsAndNewestTurn,
    /// All along the prompt, unasked.
    Automatic,
}

/// A request parameter that is part of the cached prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Setting {
    Effort,
    Thinking,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Provider {
    pub title: String,
    pub caching: Caching,
    /// More than this many breakpoints and the request is rejected.
    pub max_breakpoints: Option<usize>,
    pub invalidates: BTreeMap<Setting, Layer>,
}

static TABLE: LazyLock<Vec<(&str, Provider)>> = LazyLock::new(|| super::load_folder("providers"));

impl Provider {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        TABLE
            .iter()
            .find(|(stem, _)| *stem == name)
            .map(|(_, provider)| provider)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        TABLE.iter().map(|(stem, _)| *stem)
    }
}
