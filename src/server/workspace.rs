//! One folder, or one file outside all folders, analysed as `check` would from there.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::diagnostics::{Analysis, Files};
use super::settings::{ConfigSource, Settings};
use crate::analysis::Options;
use crate::gate::{self, Scope, recall};
use crate::input::{Buffers, InputFile, LiveTree, Project, Store, relative};
use crate::os::paths;
use crate::source::{self, Footprint, Parsed, Sharing, Shift};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Folder(PathBuf),
    File(PathBuf),
}

impl Target {
    pub(super) fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::File(path)) = self;
        path
    }

    fn folder(&self) -> &Path {
        match self {
            Self::Folder(path) => path,
            Self::File(path) => path.parent().unwrap_or(path),
        }
    }

    /// What `check` would be given in that folder.
    fn argument(&self) -> PathBuf {
        relative(self.path(), self.folder())
    }

    /// Findings, config and imports all go by the working directory. Only one thread uses it.
    fn enter(&self) -> Result<PathBuf> {
        env::set_current_dir(self.folder())
            .and_then(|()| env::current_dir())
            .with_context(|| format!("cannot read {}", self.folder().display()))
    }
}

pub(super) struct Workspace {
    target: Target,
    /// Its folder, with links resolved.
    root: PathBuf,
    settings: Settings,
    tree: LiveTree,
    parsed: Parsed,
    /// The files that have changed since the last analysis.
    changed: BTreeSet<PathBuf>,
    selected: Option<Vec<InputFile>>,
    analysis: Option<Analysis>,
    /// What that analysis read.
    footprint: Option<Footprint>,
    /// The editor's own path for each open file.
    open: Vec<(PathBuf, PathBuf)>,
}

impl Workspace {
    pub(super) fn new(target: &Target, config: &ConfigSource) -> Result<Self> {
        let root = target.enter()?;
        Ok(Self {
            target: target.clone(),
            settings: Settings::load(config.clone(), &root),
            tree: LiveTree::new(root.clone()),
            root,
            parsed: Parsed::default(),
            changed: BTreeSet::new(),
            selected: None,
            analysis: None,
            footprint: None,
            open: Vec::new(),
        })
    }

    /// Looks for changes on disk, and tells whether there were any.
    pub(super) fn rescan(&mut self) -> Result<bool> {
        self.target.enter()?;
        let has_new_settings = self.settings.are_stale();
        if has_new_settings {
            self.settings.reload(&self.root);
        }
        let changed = self.tree.rescan();
        let is_stale = has_new_settings || !changed.is_empty();
        if is_stale {
            (self.selected, self.analysis) = (None, None);
        }
        self.changed.extend(changed);
        Ok(is_stale)
    }

    /// Adds what there is to show to `files`, and analyses again only if something has changed.
    pub(super) fn check(&mut self, buffers: &Buffers, files: &mut Files) -> Result<()> {
        self.target.enter()?;
        self.set_buffers(buffers);
        let mut analysis = match self.analysis.take() {
            Some(analysis) => analysis,
            None => self.analyse()?,
        };
        analysis.show(&self.tree, |path| self.editor_path(path), buffers, files);
        self.analysis = Some(analysis);
        Ok(())
    }

    pub(super) fn problems(&self) -> &[String] {
        &self.settings.problems
    }

    fn set_buffers(&mut self, buffers: &Buffers) {
        let open = buffers
            .keys()
            .map(|path| (self.real_path(path), path.clone()));
        let open = open.collect_vec();
        let real = open.iter().map(|(real, _)| real.clone());
        let changed = self
            .tree
            .set_buffers(real.zip(buffers.values().cloned()).collect());
        // A file that was never saved comes and goes with its buffer.
        if changed.iter().any(|path| !path.exists()) {
            (self.selected, self.analysis) = (None, None);
        }
        let kept = self.analysis.take().and_then(|mut analysis| {
            if open != self.open {
                analysis.forget_paths();
            }
            changed.iter().try_fold(analysis, |analysis, path| {
                let path = relative(path, &self.root);
                let shift = self.shift_of(&path)?;
                Some(analysis.shifted(path, shift))
            })
        });
        (self.analysis, self.open) = (kept, open);
        self.changed.extend(changed);
    }

    /// How a file's lines have moved since the last analysis, if that analysis still holds.
    fn shift_of(&self, path: &Path) -> Option<Shift> {
        let texts = || {
            Some([
                self.parsed.text(path)?,
                self.tree.open(path).and_then(text::read).ok()?,
            ])
        };
        recall::shift(self.footprint.as_ref()?, path, &self.settings.config, texts)
            .filter(|it| !it.changes_quotes)
    }

    fn analyse(&mut self) -> Result<Analysis> {
        let (config, roots) = (&self.settings.config, [self.target.argument()]);
        let project = match self.selected.take() {
            Some(files) => Project {
                store: &self.tree,
                files,
            },
            None => Project::select(&self.tree, &roots, config, source::is_source)?,
        };
        // The search for unused suppressions reads files by their absolute paths, so both spellings
        // go.
        for path in std::mem::take(&mut self.changed) {
            self.parsed.forget(&relative(&path, &self.root));
            self.parsed.forget(&path);
        }
        let (sender, footprints) = mpsc::channel();
        let scope = Scope {
            roots: &roots,
            config,
            options: Options {
                lists_parts: true,
                sharing: Some(Sharing {
                    parsed: &self.parsed,
                    changed: &[],
                    footprints: Some(&sender),
                }),
                ..Options::default()
            },
            sides: None,
            uses_cache: false,
        };
        let mut judged = scope.judge_project(&project);
        if let Some(baseline) = &self.settings.baseline {
            baseline.apply(&mut judged, scope);
        }
        let mut outcome = judged.outcome;
        gate::apply_levels(&mut outcome.findings, config);
        if let Some(per_day) = config.per_day {
            per_day.apply(&mut outcome);
        }
        // A footprint is kept only from a single, complete analysis. The search for unused
        // suppressions may run a second one, and a failure cuts one short.
        let has_failed = outcome.skipped.iter().any(|it| it.fatal);
        self.footprint = footprints
            .try_iter()
            .exactly_one()
            .ok()
            .filter(|_| !has_failed);
        self.selected = Some(project.files);
        Ok(Analysis::of(outcome))
    }

    /// The path at which the analysis would read a file that the editor names.
    fn real_path(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.target.folder())
            .map_or_else(|_| path.to_owned(), |below| self.root.join(below))
    }

    fn editor_path(&self, path: &Path) -> PathBuf {
        let real = paths::tidy(&self.root.join(path));
        match self.open.iter().find(|(open, _)| *open == real) {
            Some((_, spelled)) => spelled.clone(),
            None => match real.strip_prefix(&self.root) {
                Ok(below) => self.target.folder().join(below),
                Err(_) => real,
            },
        }
    }
}
