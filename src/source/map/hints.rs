//! The only words that are looked for in names that authors choose: `rules/hints.toml`.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::rules::source::Words;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Hints {
    bystanders: Words,
    measurers: Words,
    sample_folders: Words,
    sample_files: Words,
}

static HINTS: LazyLock<Hints> = LazyLock::new(|| crate::rules::load("hints.toml"));

/// Whether a function or class of this name is only shown a request.
pub(super) fn is_bystander(name: &str) -> bool {
    HINTS.bystanders.within(name)
}

/// Whether a function of this name builds a request only to count its tokens.
pub(super) fn is_measurer(name: &str) -> bool {
    HINTS.measurers.has(name)
}

pub(in crate::source) fn is_sample(path: &Path) -> bool {
    let folders = path.parent().into_iter().flatten();
    let mut folders = folders.filter_map(|name| name.to_str());
    let stem = path.file_stem().and_then(|name| name.to_str());
    path.is_relative() && folders.any(|name| HINTS.sample_folders.has(name))
        || stem.is_some_and(|stem| HINTS.sample_files.within(stem))
}
