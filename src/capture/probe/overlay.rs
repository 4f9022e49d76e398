//! The work tree, and one more file that is only in memory.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::input::{Entry, Ignored, Store, WorkTree};

/// Lets the pipeline read a probe's requests, whose prompts must not be left on disk.
pub(crate) struct ProbeOverlay<'a> {
    pub path: &'a Path,
    pub content: Arc<[u8]>,
}

impl Store for ProbeOverlay<'_> {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        if path == self.path {
            let bytes = self.content.len() as u64;
            return Ok(Entry::File { bytes });
        }
        WorkTree.entry(path)
    }

    fn walk(&self, folder: &Path, ignored: Ignored) -> io::Result<Vec<PathBuf>> {
        WorkTree.walk(folder, ignored)
    }

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        if path == self.path {
            return Ok(Box::new(Cursor::new(Arc::clone(&self.content))));
        }
        WorkTree.open_raw(path)
    }
}
