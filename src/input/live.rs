//! The work tree as an editor sees it: unsaved text lies over the disk, and what was read is kept
//! until it changes.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Entry, Ignored, Store, WorkTree, is_foreign};
use crate::os::paths;

/// A larger file, such as a notebook full of pictures, is read again each time.
const LARGEST_KEPT: usize = 4 << 20;

/// The text of each open file, by its absolute path.
pub(crate) type Buffers = BTreeMap<PathBuf, Arc<str>>;

/// What tells that a file has changed, without reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileStamp {
    Missing,
    Folder,
    File(u64, Option<SystemTime>),
}

impl FileStamp {
    pub(crate) fn of(path: &Path) -> Self {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => Self::Folder,
            Ok(metadata) => Self::File(metadata.len(), metadata.modified().ok()),
            Err(_) => Self::Missing,
        }
    }
}

#[derive(Clone)]
struct Seen {
    stamp: FileStamp,
    content: Option<Arc<[u8]>>,
}

pub(crate) struct LiveTree {
    /// The working directory while it is read.
    root: PathBuf,
    buffers: Buffers,
    /// By absolute path, with those that were looked for and are missing.
    seen: Mutex<FxHashMap<PathBuf, Seen>>,
    walks: Mutex<FxHashMap<(PathBuf, Ignored), Vec<PathBuf>>>,
}

impl LiveTree {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self {
            root,
            buffers: Buffers::new(),
            seen: Mutex::default(),
            walks: Mutex::default(),
        }
    }

    /// Replaces the open files, and gives the paths at which an analysis would now read otherwise.
    pub(crate) fn set_buffers(&mut self, buffers: Buffers) -> Vec<PathBuf> {
        let old = std::mem::replace(&mut self.buffers, buffers);
        let paths = old.keys().merge(self.buffers.keys()).dedup();
        let touched = paths.filter(|path| old.get(*path) != self.buffers.get(*path));
        let has_changed = |path: &&PathBuf| {
            let Some(before) = lock(&self.seen).remove(*path) else {
                return !path.exists();
            };
            before.content.is_none() || before.content != self.content(path).ok()
        };
        touched.filter(has_changed).cloned().collect()
    }

    /// Looks at the disk again, and gives the files and the walked folders that have changed.
    pub(crate) fn rescan(&mut self) -> Vec<PathBuf> {
        let (mut seen, mut walks) = (lock(&self.seen), lock(&self.walks));
        let files = seen.extract_if(|path, seen| {
            !self.buffers.contains_key(path) && FileStamp::of(path) != seen.stamp
        });
        let mut changed = files.map(|(path, _)| path).collect_vec();
        for ((folder, ignored), files) in walks.iter_mut() {
            let now = match sorted_walk(folder, *ignored) {
                Ok(now) => now,
                // A build removed a folder under the walk. The next scan will do.
                Err(_) if folder.exists() => continue,
                Err(_) => Vec::new(),
            };
            if now != *files {
                *files = now;
                changed.push(self.absolute(folder));
            }
        }
        // Forgets the missing files, of which each half-typed import adds some. The next analysis
        // looks again for those that it needs.
        if !changed.is_empty() {
            seen.retain(|_, seen| seen.stamp != FileStamp::Missing || seen.content.is_some());
        }
        changed
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        paths::tidy(&self.root.join(path))
    }

    /// The stamp is taken before the file is read, so that a write in between is noticed.
    fn look(&self, path: &Path) -> Seen {
        if let Some(seen) = lock(&self.seen).get(path) {
            return seen.clone();
        }
        let seen = Seen {
            stamp: FileStamp::of(path),
            content: None,
        };
        lock(&self.seen).insert(path.to_owned(), seen.clone());
        seen
    }

    fn content(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        let content: Arc<[u8]> = match (self.look(path).content, self.buffers.get(path)) {
            (Some(kept), _) => return Ok(kept),
            (None, Some(text)) => Arc::clone(text).into(),
            (None, None) => fs::read(path)?.into(),
        };
        if let Some(seen) = lock(&self.seen).get_mut(path) {
            seen.content = (content.len() <= LARGEST_KEPT).then(|| content.clone());
        }
        Ok(content)
    }

    /// The open files below `folder` that were never saved.
    fn new_files(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let absolute = self.absolute(folder);
        let unsaved = self.buffers.keys().filter(|path| !path.exists());
        unsaved
            .filter_map(move |path| path.strip_prefix(&absolute).ok())
            .filter(|below| !below.iter().any(is_foreign))
            .map(move |below| folder.join(below))
    }
}

impl Store for LiveTree {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        let path = self.absolute(path);
        match (self.look(&path).stamp, self.buffers.get(&path)) {
            (_, Some(text)) => Ok(Entry::File {
                bytes: text.len() as u64,
            }),
            (FileStamp::File(bytes, _), None) => Ok(Entry::File { bytes }),
            (FileStamp::Folder, None) => Ok(Entry::Folder),
            (FileStamp::Missing, None) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn walk(&self, folder: &Path, ignored: Ignored) -> io::Result<Vec<PathBuf>> {
        let key = (folder.to_owned(), ignored);
        let known = lock(&self.walks).get(&key).cloned();
        let mut files = known.map_or_else(|| sorted_walk(folder, ignored), Ok)?;
        lock(&self.walks)
            .entry(key)
            .or_insert_with(|| files.clone());
        files.extend(self.new_files(folder));
        Ok(files)
    }

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Cursor::new(self.content(&self.absolute(path))?)))
    }
}

fn sorted_walk(folder: &Path, ignored: Ignored) -> io::Result<Vec<PathBuf>> {
    let mut files = WorkTree.walk(folder, ignored)?;
    files.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(files)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
