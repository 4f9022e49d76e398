//! A commit or the index, as a store.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::blobs::Blobs;
use super::listing::Blob;
use super::repository::Repository;
use crate::input::{Entry, Ignored, Store, WorkTree, is_foreign};

pub(super) struct Snapshot {
    repository: Repository,
    files: BTreeMap<PathBuf, Blob>,
    blobs: Arc<Blobs>,
    /// When the other side is the work tree: the files that it adds.
    added_in_work_tree: Option<BTreeSet<PathBuf>>,
}

enum Place<'a> {
    Disk,
    Blob(&'a str),
    Folder,
}

impl Snapshot {
    pub(super) fn new(
        repository: Repository,
        files: BTreeMap<PathBuf, Blob>,
        blobs: Arc<Blobs>,
    ) -> Self {
        Self {
            repository,
            files,
            blobs,
            added_in_work_tree: None,
        }
    }

    /// Lets this side reach what the work tree can and git knows nothing of, such as generated
    /// code and submodules. Otherwise every finding that passes through them would seem new.
    pub(super) fn over_work_tree(self, added: BTreeSet<PathBuf>) -> Self {
        Self {
            added_in_work_tree: Some(added),
            ..self
        }
    }

    pub(super) fn tracks(&self, path: &Path) -> bool {
        self.resolve(path)
            .is_some_and(|inside| self.files.contains_key(&inside))
    }

    fn files_at(&self, inside: PathBuf) -> impl Iterator<Item = &PathBuf> {
        let from_here = self.files.range(inside.clone()..).map(|(path, _)| path);
        from_here.take_while(move |path| path.starts_with(&inside))
    }

    /// The path from the top of the repository, following links where it names nothing here.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let inside = self.repository.locate(path)?;
        if self.files_at(inside.clone()).next().is_some() || !path.exists() {
            return Some(inside);
        }
        self.repository.locate_through_links(path)
    }

    fn place(&self, path: &Path) -> io::Result<Place<'_>> {
        let Some(inside) = self.resolve(path) else {
            return Ok(Place::Disk);
        };
        let is_beyond_git = |added: &BTreeSet<PathBuf>| !added.contains(&inside);
        match self.files.get(&inside) {
            Some(blob) if blob.on_disk => Ok(Place::Disk),
            Some(blob) => Ok(Place::Blob(&blob.id)),
            None if self.files_at(inside.clone()).next().is_some() => Ok(Place::Folder),
            None if self.added_in_work_tree.as_ref().is_some_and(is_beyond_git) => Ok(Place::Disk),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Store for Snapshot {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        match self.place(path)? {
            Place::Disk => WorkTree.entry(path),
            Place::Blob(id) => Ok(Entry::File {
                bytes: self.blobs.read(id)?.len() as u64,
            }),
            Place::Folder => Ok(Entry::Folder),
        }
    }

    /// What git tracks is never ignored.
    fn walk(&self, folder: &Path, _ignored: Ignored) -> io::Result<Vec<PathBuf>> {
        let Some(inside) = self.resolve(folder) else {
            return Ok(Vec::new());
        };
        Ok(self
            .files_at(inside.clone())
            .filter_map(|path| path.strip_prefix(&inside).ok())
            .filter(|below| !below.iter().any(is_foreign))
            .map(|below| folder.join(below))
            .collect())
    }

    fn open_stored(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        match self.place(path)? {
            Place::Disk => WorkTree.open_stored(path),
            Place::Blob(id) => Ok(Box::new(Cursor::new(self.blobs.read(id)?))),
            Place::Folder => Err(io::ErrorKind::IsADirectory.into()),
        }
    }
}
