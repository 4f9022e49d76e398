//! The pipeline: sorts a project's files by kind, runs each kind's checks, and reconciles the findings.

mod catalog;
mod coverage;
mod maps;
mod omissions;
mod probe;
mod progress;
mod replay;
mod savings;
mod source;
mod traffic;
mod unread;

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

pub(crate) use omissions::omissions;
pub(crate) use replay::{Replay, Row};

use crate::config::Config;
use crate::input::{InputFile, Project, Store};
use crate::os::paths;
use crate::outcome::{Outcome, Skipped};
use crate::source::Sharing;
use crate::text::humanize;
use crate::{reconcile, recording};

#[derive(Clone, Copy, Default)]
pub(crate) struct Options<'a> {
    /// The recordings are one stream.
    pub merge: bool,
    /// The outcome's token totals will be judged, so count them where no usage was recorded.
    pub count_tokens: bool,
    /// Find the best breakpoints for all requests, and not only where a finding needs them.
    pub plan_all: bool,
    /// Replay the recordings as if they had been sent to this model.
    pub model: Option<&'a str>,
    /// When judging a diff: the files that it adds, changes or removes. Other recordings and
    /// catalogs are left out, and `Outcome::stable_content` is filled.
    pub changed: Option<&'a [PathBuf]>,
    pub sharing: Option<Sharing<'a>>,
    /// Each model call's parts will be shown.
    pub lists_parts: bool,
    /// The recordings are those of a probe, which ran from the first of these times to the second.
    pub probed: Option<[jiff::Timestamp; 2]>,
}

/// The files at or below `roots` that may be of a kind that prefixlint reads.
pub(crate) fn select<'a>(
    store: &'a dyn Store,
    roots: &[PathBuf],
    config: &Config,
) -> Result<Project<'a>> {
    Project::select(store, roots, config, is_candidate)
}

fn is_candidate(path: &Path) -> bool {
    is_code(path) || catalog::is_candidate(path) || recording::is_candidate(path)
}

/// Whether this is source, in a language that is analysed or not.
pub(crate) fn is_code(path: &Path) -> bool {
    source::is_candidate(path) || unread::language(path).is_some()
}

/// A project's files by kind.
struct Sorted {
    code: Vec<InputFile>,
    /// Source in other languages.
    unread: Vec<InputFile>,
    catalogs: Vec<InputFile>,
    /// All the rest, of which a walk found many that are no recordings.
    recordings: Vec<InputFile>,
}

fn sort(project: &Project) -> Sorted {
    let files = project.files.iter().cloned();
    let (code, data): (_, Vec<_>) = files.partition(|file| source::is_candidate(&file.path));
    let (unread, data): (_, Vec<_>) = data
        .into_iter()
        .partition(|file| unread::language(&file.path).is_some());
    let (catalogs, recordings) = data
        .into_par_iter()
        .partition(|file| catalog::claims(project, file));
    Sorted {
        code,
        unread,
        catalogs,
        recordings,
    }
}

/// A notice for each of `roots` that is a folder of data files, none of which can be read.
pub(crate) fn unreadable_folders(project: &Project, roots: &[PathBuf]) -> Vec<String> {
    let is_unreadable_data = |file: &&InputFile| {
        recording::is_candidate(&file.path)
            && !file.named
            && !recording::sniff(project, file)
            && !catalog::claims(project, file)
    };
    let notice = |root: &PathBuf| {
        let root = paths::tidy(root);
        let is_inside = |file: &&InputFile| root == Path::new(".") || file.path.starts_with(&root);
        let files: Vec<_> = project.files.iter().filter(is_inside).collect();
        let has_source = files
            .iter()
            .any(|file| !recording::is_candidate(&file.path));
        let first = files
            .first()
            .filter(|_| !has_source && files.iter().all(is_unreadable_data))?;
        Some(format!(
            "Found no recording or catalog in the {} of {}. To see why, name one: `prefixlint check {}`.",
            humanize::count(files.len(), "JSON or YAML file"),
            root.display(),
            first.path.display(),
        ))
    };
    roots.iter().filter_map(notice).collect()
}

pub(crate) fn examine(project: &Project, config: &Config, options: Options) -> Outcome {
    progress::showing(project, |project| {
        examine_each_kind(project, config, options)
    })
}

fn examine_each_kind(project: &Project, config: &Config, options: Options) -> Outcome {
    let files = sort(project);
    let mut outcome = source::examine(project, &files.code, config, options);
    outcome.absorb(unread::examine(project, &files.unread, options));
    outcome.absorb(catalog::examine(project, &files.catalogs, config, options));
    outcome.absorb(traffic::examine(
        project,
        &files.recordings,
        config,
        options,
    ));
    if let Some(period) = options.probed {
        probe::add_slow_clocks(&mut outcome, project, &files.recordings, config, period);
    }
    reconcile::trace_to_source(
        &mut outcome.findings,
        project,
        &[files.code, files.unread].concat(),
    );
    reconcile::name_framework_options(&mut outcome.findings, &outcome.model_calls);
    reconcile::sort(&mut outcome.findings);
    outcome.notebooks = project.notebooks();
    outcome
}

/// The model calls in a project's source.
pub(crate) fn map(project: &Project, config: &Config) -> Outcome {
    let (files, options) = (
        sort(project),
        Options {
            lists_parts: true,
            ..Options::default()
        },
    );
    let mut outcome = source::examine(project, &files.code, config, options);
    outcome.absorb(unread::examine(project, &files.unread, options));
    outcome.notebooks = project.notebooks();
    let misnamed = files
        .recordings
        .iter()
        .chain(&files.catalogs)
        .filter(|file| file.named);
    outcome.skipped.extend(misnamed.map(|file| {
        Skipped::failure(
            &file.path,
            "it is not source code; `prefixlint check` reads it",
        )
    }));
    outcome
}

pub(crate) fn replay(project: &Project, config: &Config, options: Options) -> Replay {
    let files = sort(project);
    let mut replay = progress::showing(project, |project| {
        replay::replay(project, &files.recordings, config, options)
    });
    let misnamed = files
        .code
        .iter()
        .chain(&files.unread)
        .chain(&files.catalogs)
        .filter(|file| file.named);
    let refusals = misnamed.map(|file| {
        Skipped::failure(
            &file.path,
            "it is not a recording; `prefixlint check` reads it",
        )
    });
    replay.outcome.skipped.extend(refusals);
    replay
}
