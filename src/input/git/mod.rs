//! The two sides of a change, read from git. Only commands that write nothing are run, so the work
//! tree, the index and the stash stay as they are.

mod blobs;
mod listing;
mod repository;
mod revision;
mod snapshot;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use blobs::Blobs;
use listing::Listing;
use repository::Repository;
pub(super) use repository::tracked_below;
pub(crate) use snapshot::{Difference, Snapshot, Versions};

use super::{STANDARD_INPUT, Store, WorkTree, relative};
use crate::os::paths;

/// What to compare with what.
#[derive(Clone, Copy)]
pub(crate) enum Sides<'a> {
    /// The index with `HEAD`.
    Staged,
    /// The index with the commit that is being merged into `HEAD`.
    Merged,
    /// The work tree with its merge base with this revision.
    Base(&'a str),
}

pub(crate) struct Change {
    repository: Repository,
    before: Snapshot,
    /// `None` stands for the work tree.
    after: Option<Snapshot>,
    /// What the older side is called in a report.
    pub base_name: String,
    /// These paths start at the top of the repository.
    changed: BTreeSet<PathBuf>,
    renames: Vec<(PathBuf, PathBuf)>,
    nested_repositories: Vec<PathBuf>,
}

impl Change {
    /// Reads the repository around the working directory, which must hold all the `roots`.
    pub(crate) fn read(sides: Sides, roots: &[PathBuf]) -> Result<Self> {
        if roots.iter().any(|root| root == Path::new(STANDARD_INPUT)) {
            bail!("standard input has no history, so `--base` and `--staged` cannot judge it");
        }
        let repository = Repository::discover()?;
        if let Some(root) = roots.iter().find(|root| repository.locate(root).is_none()) {
            bail!("{} is outside this git repository", root.display());
        }
        let staged = matches!(sides, Sides::Staged | Sides::Merged);
        let (base, index) = rayon::join(
            || {
                let base = revision::base(&repository, sides)?;
                let listing = Listing::of_commit(&repository, base.commit.as_deref())?;
                anyhow::Ok((base, listing))
            },
            || Listing::of_index(&repository, !staged),
        );
        let ((base, mut before), mut index) = (base?, index?);
        if let Some(path) = index.unmerged.as_ref().filter(|_| staged) {
            bail!(
                "{} has a merge conflict; resolve it and stage it first",
                path.display()
            );
        }
        let [added, edited] = before.compare(&index, staged);
        let changed = &edited | &added;
        let any_removed = changed.iter().any(|path| !index.files.contains_key(path));
        let renames = match &base.commit {
            Some(commit) if any_removed => listing::renames(&repository, commit, staged)?,
            _ => Vec::new(),
        };

        let nested_repositories = std::mem::take(&mut index.nested_repositories);
        let blobs = Arc::new(Blobs::new(repository.clone()));
        let snapshot = |listing| Snapshot::new(repository.clone(), listing, blobs.clone());
        let (before, after) = match staged {
            true => (snapshot(before), Some(snapshot(index))),
            false => (snapshot(before).over_work_tree(added), None),
        };
        Ok(Self {
            before,
            after,
            base_name: base.name,
            changed,
            renames,
            nested_repositories,
            repository,
        })
    }

    pub(crate) fn before(&self) -> &dyn Store {
        &self.before
    }

    pub(crate) fn after(&self) -> &dyn Store {
        match &self.after {
            Some(index) => index,
            None => &WorkTree,
        }
    }

    /// Both sides, if git holds all of each.
    pub(crate) fn snapshots(&self) -> Option<[&Snapshot; 2]> {
        Some([&self.before, self.after.as_ref()?])
    }

    /// Whether the next commit concludes a merge.
    pub(crate) fn is_merge(&self) -> bool {
        revision::resolve(&self.repository, revision::MERGED).is_some()
    }

    /// Whether the older side has this very file.
    pub(crate) fn had(&self, path: &Path) -> bool {
        self.before.tracks(path)
    }

    /// A submodule or other inner repository has a history of its own, which is not compared.
    pub(crate) fn is_in_nested_repository(&self, path: &Path) -> bool {
        let is_within = |nested: &PathBuf| {
            self.repository
                .locate(path)
                .is_some_and(|path| path.starts_with(nested))
        };
        self.nested_repositories.iter().any(is_within)
    }

    /// The files added, changed or removed, spelled in each way that a search from `roots` would.
    pub(crate) fn paths(&self, roots: &[PathBuf]) -> BTreeSet<PathBuf> {
        self.spellings(roots)
            .flat_map(|spell| self.changed.iter().map(move |path| spell(path)))
            .collect()
    }

    /// Each renamed file's old and new path, spelled likewise.
    pub(crate) fn renames(&self, roots: &[PathBuf]) -> BTreeSet<(PathBuf, PathBuf)> {
        self.spellings(roots)
            .flat_map(|spell| {
                self.renames
                    .iter()
                    .map(move |(old, new)| (spell(old), spell(new)))
            })
            .collect()
    }

    fn spellings(&self, roots: &[PathBuf]) -> impl Iterator<Item = impl Fn(&Path) -> PathBuf> {
        roots.iter().filter_map(|root| {
            let located = self.repository.locate(root)?;
            Some(move |path: &Path| paths::tidy(&root.join(relative(path, &located))))
        })
    }
}
