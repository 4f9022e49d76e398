//! The files that a run is asked to check, and access to their neighbours.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::left_out::test_folder;
use super::{Entry, Ignored, Store, work_tree};
use crate::config::Config;
use crate::notebook::{Notebook, is_notebook};
use crate::os::paths;
use crate::outcome::{Notebooks, Omission};
use crate::text;

#[derive(Clone, Debug)]
pub(crate) struct InputFile {
    pub path: PathBuf,
    /// The user gave this very file, so it is never passed over in silence.
    pub named: bool,
    /// Found in a test folder, and not opted in.
    pub in_tests: bool,
}

pub(crate) struct Project<'a> {
    pub store: &'a dyn Store,
    /// In path order, each once.
    pub files: Vec<InputFile>,
}

impl<'a> Project<'a> {
    /// The files at or below `roots`. A walk keeps only those whose names `is_candidate` accepts.
    pub(crate) fn select(
        store: &'a dyn Store,
        roots: &[PathBuf],
        config: &Config,
        is_candidate: fn(&Path) -> bool,
    ) -> Result<Self> {
        let mut files = Vec::new();
        for root in roots {
            let root = paths::tidy(root);
            let found = files_at(store, &root, config, is_candidate)
                .with_context(|| format!("cannot read {}", root.display()))?;
            files.extend(found);
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files.dedup_by(|file, known| {
            let is_known = file.path == known.path;
            known.named |= is_known && file.named;
            known.in_tests &= !is_known || file.in_tests;
            is_known
        });
        Ok(Self { store, files })
    }

    /// What on disk below `roots` is outside this selection, or in it only as part of a test folder.
    pub(crate) fn unselected(
        &self,
        roots: &[PathBuf],
        config: &Config,
        is_candidate: fn(&Path) -> bool,
    ) -> io::Result<BTreeMap<PathBuf, Omission>> {
        let mut omitted = BTreeMap::new();
        for root in roots.iter().filter(|root| root.is_dir()) {
            let root = paths::tidy(root);
            let stops = work_tree::unwalked(&root)?.into_iter();
            omitted.extend(stops.filter(|(path, _)| path.is_dir() || is_candidate(path)));
            let walked = self.store.walk(&root, Ignored::SkipUntracked)?.into_iter();
            for path in walked.filter(|path| is_candidate(path)) {
                let path = paths::tidy(&path);
                if config.exclude.matches(&path) {
                    omitted.insert(path, Omission::Excluded);
                } else if let Some(folder) = test_folder(self.store, &root, &path)
                    && self.file(&path).is_some_and(|file| file.in_tests)
                {
                    omitted.insert(folder.to_owned(), Omission::TestFolder);
                }
            }
        }
        omitted.retain(|path, _| self.file(path).is_none());
        Ok(omitted)
    }

    fn file(&self, path: &Path) -> Option<&InputFile> {
        let place = self.files.binary_search_by_key(&path, |file| &file.path);
        self.files.get(place.ok()?)
    }

    /// The notebooks that are checked and can be read.
    pub(crate) fn notebooks(&self) -> Notebooks {
        let files = self.files.par_iter();
        let notebooks = files.filter(|file| is_notebook(&file.path) && !file.in_tests);
        let read = |path| self.store.open_raw(path).and_then(Notebook::read).ok();
        notebooks
            .filter_map(|file| Some((file.path.clone(), read(&file.path)?)))
            .collect()
    }

    /// The text of any file in the store, selected or not.
    pub(crate) fn read_text(&self, path: &Path) -> io::Result<String> {
        text::read(self.store.open(path)?)
    }
}

fn files_at(
    store: &dyn Store,
    root: &Path,
    config: &Config,
    is_candidate: fn(&Path) -> bool,
) -> io::Result<Vec<InputFile>> {
    if store.entry(root)? != Entry::Folder {
        return Ok(vec![InputFile {
            path: root.to_owned(),
            named: true,
            in_tests: false,
        }]);
    }
    let candidates = |folder: &Path, ignored| -> io::Result<Vec<PathBuf>> {
        let found = store
            .walk(folder, ignored)?
            .into_iter()
            .filter(|path| is_candidate(path));
        Ok(found.map(|path| paths::tidy(&path)).collect())
    };
    let mut found = candidates(root, Ignored::SkipUntracked)?;
    // Log folders are often ignored whole, and then naming one can only mean "read it".
    if found.is_empty() && root.file_name().is_some() && store.entry(&root.join(".git")).is_err() {
        found = candidates(root, Ignored::Include)?;
    }
    for start in config.recordings.starts_within(root) {
        let opted_in = match store.entry(&start) {
            Ok(Entry::Folder) => candidates(&start, Ignored::Include)?,
            Ok(Entry::File { .. }) => vec![start],
            Err(_) => continue,
        };
        found.extend(
            opted_in
                .into_iter()
                .filter(|path| config.recordings.matches(path)),
        );
    }
    let found = found
        .into_iter()
        .filter(|path| !config.exclude.matches(path));
    Ok(found
        .map(|path| {
            let in_tests = test_folder(store, root, &path).is_some();
            InputFile {
                in_tests: in_tests && !config.recordings.matches(&path),
                named: false,
                path,
            }
        })
        .collect())
}
