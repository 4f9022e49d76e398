//! Where files come from. Nothing to the right of this module knows whether that is a disk or git.

pub(crate) mod git;
mod left_out;
mod live;
mod project;
mod work_tree;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(crate) use left_out::{is_foreign, omitted_by_name, omitted_source};
pub(crate) use live::{Buffers, FileStamp, LiveTree};
pub(crate) use project::{InputFile, Project};
pub(crate) use work_tree::{WorkTree, files_near};

use crate::notebook::{Notebook, is_notebook};
use crate::os::paths;

/// The path that stands for standard input.
pub(crate) const STANDARD_INPUT: &str = "-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    File { bytes: u64 },
    Folder,
}

/// What a walk does with files that `.gitignore` lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ignored {
    Skip,
    /// As git does: a file that it tracks is never ignored. This asks git, and so takes longer.
    SkipUntracked,
    Include,
}

/// A tree of files. Paths are absolute, or relative to the working directory.
pub(crate) trait Store: Sync {
    fn entry(&self, path: &Path) -> io::Result<Entry>;

    /// Every file below `folder`, in any order, leaving out the folders that `is_foreign` names.
    fn walk(&self, folder: &Path, ignored: Ignored) -> io::Result<Vec<PathBuf>>;

    /// A file's own bytes.
    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read + Send>>;

    /// What there is to check in a file: all of it, or a notebook's code as one module.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        let raw = self.open_raw(path)?;
        Ok(match is_notebook(path) {
            true => Box::new(io::Cursor::new(Notebook::read(raw)?.code)),
            false => raw,
        })
    }
}

/// The way to `path` from `folder`. Both are tidy, and start from the same place.
pub(crate) fn relative(path: &Path, folder: &Path) -> PathBuf {
    let mut way_up = PathBuf::new();
    for above in folder.ancestors() {
        if let Ok(way_down) = path.strip_prefix(above) {
            return paths::tidy(&way_up.join(way_down));
        }
        way_up.push("..");
    }
    path.to_owned()
}

/// The tidy path from the root of the file system, whether or not the file exists.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    paths::tidy(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

/// The nearest folder at or above `path` that holds one of these names.
pub(crate) fn nearest_holding(path: &Path, names: &[&str]) -> Option<PathBuf> {
    let holds_one = |folder: &&Path| names.iter().any(|name| folder.join(name).exists());
    absolute(path)
        .ancestors()
        .find(holds_one)
        .map(Path::to_owned)
}
