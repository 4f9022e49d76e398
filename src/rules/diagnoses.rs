//! What providers' own cache diagnostics mean: `rules/diagnoses.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Rule;
use crate::prompt::Layer;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Diagnosis {
    pub rule: Rule,
    pub layer: Layer,
}

impl Diagnosis {
    pub(crate) fn named(name: &str) -> Option<Self> {
        static TABLE: LazyLock<BTreeMap<String, Diagnosis>> =
            LazyLock::new(|| super::load("diagnoses.toml"));
        TABLE.get(name).copied()
    }
}
