//! The typed view of `rules/notebooks.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::rules;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Table {
    pub languages: Vec<String>,
    pub python_cell_magics: Vec<String>,
    pub python_line_magics: Vec<String>,
    pub automagics: Vec<String>,
}

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("notebooks.toml"));
