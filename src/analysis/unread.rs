//! Names the files that call a model in a language that is not analysed, so that silence about them
//! is not taken for a pass.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use super::Options;
use crate::input::{InputFile, Project};
use crate::os::paths;
use crate::outcome::{Outcome, Skipped};
use crate::rules;
use crate::text::humanize;

const ADVICE: &str = "`prefixlint probe -- COMMAND` checks what a program in any language sends";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    signs: Vec<String>,
    /// The extensions of each.
    languages: BTreeMap<String, Vec<String>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("unread.toml"));
static SIGNS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| AhoCorasick::new(&TABLE.signs).ok());

pub(super) fn language(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    let has_it = |extensions: &[String]| extensions.iter().any(|it| extension == it.as_str());
    let mut languages = TABLE.languages.iter();
    languages.find_map(|(name, extensions)| has_it(extensions).then_some(name.as_str()))
}

pub(super) fn examine(project: &Project, files: &[InputFile], options: Options) -> Outcome {
    let mut outcome = Outcome::default();
    if options.probed.is_some() {
        return outcome;
    }
    let (named, walked): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.named);
    outcome.skipped.extend(named.iter().filter_map(|file| {
        let reason = format!("{} source is not analysed; {ADVICE}", language(&file.path)?);
        Some(Skipped::failure(&file.path, reason))
    }));
    let callers: Vec<&Path> = walked
        .par_iter()
        .filter(|file| !file.in_tests && options.changed.is_none_or(|it| it.contains(&file.path)))
        .map(|file| file.path.as_path())
        .filter(|path| calls_a_model(project, path))
        .collect();
    if !callers.is_empty() {
        let languages = callers.iter().filter_map(|path| language(path));
        outcome.notices.push(format!(
            "Did not check the model calls in {}: {} source is not analysed. {ADVICE}.",
            humanize::quoted_list(callers.iter().map(|path| paths::portable(path))),
            humanize::list(&languages.sorted().dedup().collect_vec()),
        ));
    }
    outcome
}

fn calls_a_model(project: &Project, path: &Path) -> bool {
    let text = project.read_text(path).unwrap_or_default();
    SIGNS.as_ref().is_some_and(|signs| signs.is_match(&text))
}
