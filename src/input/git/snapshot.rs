//! A commit or the index, as a store.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::DirEntry;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::blobs::Blobs;
use super::listing::{Blob, Listing};
use super::repository::Repository;
use crate::input::{Entry, Ignored, Store, WorkTree, absolute, is_foreign};
use crate::text;

pub(crate) struct Snapshot {
    repository: Repository,
    files: BTreeMap<PathBuf, Blob>,
    links: Vec<(PathBuf, String)>,
    blobs: Arc<Blobs>,
    /// Some path led through a link or out of the repository, where git does not know the content.
    has_strayed: AtomicBool,
    absent: Mutex<BTreeSet<Absent>>,
    /// When the other side is the work tree: the files that it adds.
    added_in_work_tree: Option<BTreeSet<PathBuf>>,
}

/// Which content each file had.
#[derive(Hash, Serialize, Deserialize)]
pub(crate) struct Versions {
    files: Vec<(PathBuf, String)>,
    links: Vec<(PathBuf, String)>,
    absent: BTreeSet<Absent>,
}

/// A name that was looked for outside the repository, and that this folder lacks. It is kept as a hash,
/// since any text of the code may have spelled it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Absent(PathBuf, u64);

impl Absent {
    fn of(path: &Path) -> Option<Self> {
        let path = absolute(path);
        let is_missing = |it: &&Path| it.symlink_metadata().is_err();
        let first = path.ancestors().take_while(is_missing).last()?;
        Some(Self(
            first.parent()?.to_owned(),
            Self::key(first.file_name()?),
        ))
    }

    /// Some file systems ignore case.
    fn key(name: &OsStr) -> u64 {
        xxh3_64(name.to_ascii_lowercase().as_encoded_bytes())
    }

    fn holds(&self) -> bool {
        let is_other = |entry: io::Result<DirEntry>| {
            entry.is_ok_and(|it| Self::key(&it.file_name()) != self.1)
        };
        self.0
            .read_dir()
            .is_ok_and(|mut entries| entries.all(is_other))
    }
}

/// A file that has come, gone or changed since some `Versions`.
pub(crate) struct Difference<'a> {
    /// It is absolute.
    pub path: PathBuf,
    /// The ids of its old and new content.
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

enum Place<'a> {
    Disk,
    Blob(&'a str),
    Folder,
}

impl Snapshot {
    pub(super) fn new(repository: Repository, listing: Listing, blobs: Arc<Blobs>) -> Self {
        Self {
            repository,
            files: listing.files,
            links: listing.links,
            has_strayed: AtomicBool::new(false),
            absent: Mutex::default(),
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

    /// `None` if something has been read that git has no id for, such as a file outside the
    /// repository.
    pub(crate) fn versions(&self) -> Option<Versions> {
        let files = self
            .files
            .iter()
            .map(|(path, blob)| (path.clone(), blob.id.clone()));
        (!self.has_strayed.load(Ordering::Relaxed)).then(|| Versions {
            files: files.collect(),
            links: self.links.clone(),
            absent: self.absent().clone(),
        })
    }

    fn absent(&self) -> MutexGuard<'_, BTreeSet<Absent>> {
        self.absent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if a link has changed, since any path may then lead elsewhere, or a file outside has come.
    pub(crate) fn since<'a>(&'a self, old: &'a Versions) -> Option<Vec<Difference<'a>>> {
        let pairs = old
            .files
            .iter()
            .merge_join_by(&self.files, |(old, _), (new, _)| old.cmp(new));
        let differences = pairs.filter_map(|pair| {
            let (old, new) = pair.left_and_right();
            let path = old.map(|(path, _)| path).or(new.map(|(path, _)| path))?;
            let (old, new) = (old.map(|(_, id)| &**id), new.map(|(_, it)| &*it.id));
            (old != new).then(|| Difference {
                path: self.repository.absolute(path),
                old,
                new,
            })
        });
        (old.links == self.links && old.absent.iter().all(Absent::holds))
            .then(|| differences.collect())
    }

    /// The old and the new text of a file. Where there was none, or is none, it is empty.
    pub(crate) fn texts(&self, edit: &Difference) -> Option<[String; 2]> {
        let old = edit
            .old
            .map(|id| text::read(Cursor::new(self.blobs.read(id)?)));
        let new = edit.new.map(|_| self.open(&edit.path).and_then(text::read));
        let [old, new] = [old, new].map(|it| it.unwrap_or(Ok(String::new())).ok());
        Some([old?, new?])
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
        let spelled = self.repository.locate_as_spelled(path);
        let found = match spelled.clone() {
            Some(inside) if self.files_at(inside.clone()).next().is_some() || !path.exists() => {
                Some(inside)
            }
            _ => self.repository.locate_through_links(path),
        };
        if found.is_none() || found != spelled {
            match spelled.is_none().then(|| Absent::of(path)).flatten() {
                Some(absent) => _ = self.absent().insert(absent),
                None => self.has_strayed.store(true, Ordering::Relaxed),
            }
        }
        found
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

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        match self.place(path)? {
            Place::Disk => WorkTree.open_raw(path),
            Place::Blob(id) => Ok(Box::new(Cursor::new(self.blobs.read(id)?))),
            Place::Folder => Err(io::ErrorKind::IsADirectory.into()),
        }
    }
}
