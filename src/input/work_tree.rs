//! The files on disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::{Entry, Ignored, STANDARD_INPUT, Store, git, is_foreign};
use crate::os::paths;
use crate::outcome::Omission;

pub(crate) struct WorkTree;

impl Store for WorkTree {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        if path == Path::new(STANDARD_INPUT) {
            return Ok(Entry::File { bytes: 0 });
        }
        let metadata = fs::metadata(path)?;
        Ok(if metadata.is_dir() {
            Entry::Folder
        } else {
            Entry::File {
                bytes: metadata.len(),
            }
        })
    }

    fn walk(&self, folder: &Path, ignored: Ignored) -> io::Result<Vec<PathBuf>> {
        if ignored == Ignored::Include {
            let files =
                without_foreign(WalkDir::new(folder)).filter_ok(|it| it.file_type().is_file());
            return Ok(files.map_ok(walkdir::DirEntry::into_path).try_collect()?);
        }
        let mut files = Vec::new();
        visit(folder, |entry| {
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                files.push(entry.into_path());
            }
        })?;
        if ignored == Ignored::SkipUntracked && is_in_repository(folder)? {
            let tracked = git::tracked_below(folder).into_iter();
            let tracked = tracked.filter(|below| !below.iter().any(is_foreign));
            let walked: FxHashSet<&PathBuf> = files.iter().collect();
            let missed: Vec<_> = tracked
                .map(|below| folder.join(below))
                .filter(|path| !walked.contains(path))
                .filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_file()))
                .collect();
            files.extend(missed);
        }
        Ok(files)
    }

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        if path == Path::new(STANDARD_INPUT) {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(File::open(path)?))
    }
}

/// The entries at which a walk of `folder` stops.
pub(super) fn unwalked(folder: &Path) -> io::Result<Vec<(PathBuf, Omission)>> {
    let (mut seen, mut folders) = (FxHashSet::default(), Vec::new());
    visit(folder, |entry| {
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            folders.push(entry.path().to_owned());
        }
        seen.insert(entry.into_path());
    })?;
    let mut stops = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let omission = match entry.path() {
                _ if entry.file_name() == ".git" => continue,
                _ if is_foreign(&entry.file_name()) => Omission::Foreign,
                path if !seen.contains(&path) => Omission::Ignored,
                _ if entry.file_type()?.is_symlink() => Omission::Link,
                _ => continue,
            };
            stops.push((paths::tidy(&entry.path()), omission));
        }
    }
    Ok(stops)
}

/// Walks what `.gitignore` and `.ignore` files do not list.
fn visit(folder: &Path, mut each: impl FnMut(DirEntry)) -> io::Result<()> {
    let walk = WalkBuilder::new(folder)
        .hidden(false)
        .require_git(is_in_repository(folder)?)
        .filter_entry(|entry| !is_foreign(entry.file_name()))
        .build();
    for entry in walk {
        match entry {
            Ok(entry) => each(entry),
            Err(error) if error.is_io() => return Err(io::Error::other(error)),
            // Git, too, passes over a pattern that it cannot read.
            Err(_) => {}
        }
    }
    Ok(())
}

/// A walk to which no ignore rules apply. It still enters no vendored code or build output.
fn without_foreign(
    walk: WalkDir,
) -> impl Iterator<Item = Result<walkdir::DirEntry, walkdir::Error>> {
    walk.into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_foreign(entry.file_name()))
}

fn is_in_repository(folder: &Path) -> io::Result<bool> {
    let folder = folder.canonicalize()?;
    Ok(folder.ancestors().any(|above| above.join(".git").exists()))
}

/// The files in `folder` and up to `depth` folders below it, ignored or not. What cannot be read is
/// left out.
pub(crate) fn files_near(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = without_foreign(
        WalkDir::new(folder)
            .max_depth(depth + 1)
            .sort_by_file_name(),
    );
    let files = entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    files.map(walkdir::DirEntry::into_path)
}
