//! Typed views of the tables under `rules/`, which are compiled in.

mod checks;
mod diagnoses;
mod errors;
mod models;
mod providers;
pub(crate) mod source;
mod tokenizers;

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use serde::de::DeserializeOwned;

pub(crate) use checks::{Rule, Severity};
pub(crate) use diagnoses::Diagnosis;
pub(crate) use errors::ErrorTopic;
pub(crate) use models::{Feature, Model, Models, Tier, plain_id};
pub(crate) use providers::{Caching, Fault, Provider, Refusal, Setting};
pub(crate) use tokenizers::Terms;

static TABLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// The table at `path`, below `rules/`.
#[expect(
    clippy::panic,
    reason = "the tables are fixed at build time, and the tests load each one"
)]
pub(crate) fn load<T: DeserializeOwned>(path: &str) -> T {
    let text = TABLES.get_file(path).and_then(|file| file.contents_utf8());
    let text = text.unwrap_or_else(|| panic!("rules/{path} is missing"));
    toml::from_str(text).unwrap_or_else(|error| panic!("rules/{path}: {error}"))
}

/// Every table in `folder`, with its file's stem, in name order.
pub(crate) fn load_folder<T: DeserializeOwned>(folder: &str) -> Vec<(&'static str, T)> {
    let files = TABLES.get_dir(folder).into_iter().flat_map(Dir::files);
    let stems = files
        .filter_map(|file| file.path().file_stem()?.to_str())
        .sorted();
    stems
        .map(|stem| (stem, load(&format!("{folder}/{stem}.toml"))))
        .collect()
}

/// A table's patterns, with each `{name}` replaced by the table's word of that name.
pub(crate) fn expand(patterns: &[String], words: &BTreeMap<String, String>) -> Vec<String> {
    let expand = |pattern: &String| {
        words.iter().fold(pattern.clone(), |pattern, (name, word)| {
            pattern.replace(&format!("{{{name}}}"), word)
        })
    };
    patterns.iter().map(expand).collect()
}

/// One expression that matches any of a table's patterns. Its classes and word boundaries are ASCII.
#[expect(
    clippy::panic,
    reason = "the patterns are fixed at build time, and the tests use each table"
)]
pub(crate) fn any_of(patterns: &[impl AsRef<str>]) -> Regex {
    let alternatives = patterns
        .iter()
        .map(|pattern| format!("(?:{})", pattern.as_ref()))
        .join("|");
    let compiled = RegexBuilder::new(&alternatives).unicode(false).build();
    compiled.unwrap_or_else(|error| panic!("a pattern under rules/: {error}"))
}
