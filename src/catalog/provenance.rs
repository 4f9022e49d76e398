//! The part of an overlay that says what it was made from.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Tool;

pub(super) const KEY: &str = "prefixlint";
pub(super) const FORMAT_VERSION: u64 = 1;

/// What an overlay adds to a `tools/list` result.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Provenance {
    version: u64,
    /// The flags of `catalog slim` that made it.
    #[serde(default)]
    pub(super) options: Vec<String>,
    /// The text that `--hoist` adds to the server's instructions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) hoisted: Option<String>,
    /// The hash of each tool as the server listed it.
    pub(super) originals: IndexMap<String, String>,
}

impl Provenance {
    pub(super) fn new(originals: &[Tool], options: Vec<String>, hoisted: Option<String>) -> Self {
        let hashed = |tool: &Tool| (tool.name().to_owned(), tool.content_hash());
        Self {
            version: FORMAT_VERSION,
            options,
            hoisted,
            originals: originals.iter().map(hashed).collect(),
        }
    }
}
