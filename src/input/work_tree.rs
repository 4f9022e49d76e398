//! The files on disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::{Entry, Ignored, STANDARD_INPUT, Store, is_foreign};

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
        let is_in_repository = folder
            .canonicalize()?
            .ancestors()
            .any(|above| above.join(".git").exists());
        let walk = WalkBuilder::new(folder)
            .standard_filters(ignored == Ignored::Skip)
            .hidden(false)
            .require_git(is_in_repository)
            .filter_entry(|entry| !is_foreign(entry.file_name()))
            .build();
        let mut files = Vec::new();
        for entry in walk {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    files.push(entry.into_path())
                }
                Err(error) if error.is_io() => return Err(io::Error::other(error)),
                // Git, too, passes over a pattern that it cannot read.
                _ => {}
            }
        }
        Ok(files)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        if path == Path::new(STANDARD_INPUT) {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(File::open(path)?))
    }
}
