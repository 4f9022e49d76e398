//! The pipeline: sorts a project's files by kind, runs each kind's checks, and reconciles the findings.

mod catalog;
mod source;
mod traffic;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Config;
use crate::input::{InputFile, Project, Store};
use crate::outcome::Outcome;
use crate::{reconcile, recording};

#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'a> {
    /// The recordings are one stream.
    pub merge: bool,
    /// The outcome's token totals will be judged, so count them where no usage was recorded.
    pub count_tokens: bool,
    /// When judging a diff: the files that it adds, changes or removes. Whatever they cannot affect
    /// may be left out, and `Outcome::stable_content` is filled.
    pub changed: Option<&'a [PathBuf]>,
}

/// The files at or below `roots` that may be of a kind that prefixlint reads.
pub(crate) fn select<'a>(
    store: &'a dyn Store,
    roots: &[PathBuf],
    config: &Config,
) -> Result<Project<'a>> {
    let is_candidate = |path: &Path| {
        source::is_candidate(path) || catalog::is_candidate(path) || recording::is_candidate(path)
    };
    Project::select(store, roots, config, is_candidate)
}

pub(crate) fn examine(project: &Project, config: &Config, options: Options) -> Outcome {
    let (code, data): (Vec<InputFile>, Vec<InputFile>) = project
        .files
        .iter()
        .cloned()
        .partition(|file| source::is_candidate(&file.path));
    let (catalogs, recordings): (Vec<InputFile>, Vec<InputFile>) = data
        .into_iter()
        .partition(|file| catalog::claims(project, file));

    let mut outcome = source::examine(project, &code, config, options);
    outcome.absorb(catalog::examine(project, &catalogs, config, options));
    outcome.absorb(traffic::examine(project, &recordings, config, options));
    reconcile::sort(&mut outcome.findings);
    outcome
}
