//! A progress bar on standard error, for long work on a terminal.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::input::{Entry, Ignored, Project, Store};

/// Work that ends sooner than this shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const TEMPLATE: &str = "{spinner} Reading {bar:30} {bytes} of {total_bytes}";

/// Runs `work` on a project whose reads move the bar.
pub(super) fn showing<T>(project: &Project, work: impl FnOnce(&Project) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(project);
    }
    let style =
        ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
    let metered = Metered {
        store: project.store,
        bar: ProgressBar::hidden().with_style(style),
    };
    let (finished, waiting) = mpsc::channel::<()>();
    let result = std::thread::scope(|scope| {
        let bar = &metered.bar;
        scope.spawn(move || {
            if waiting.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
                bar.set_length(total_bytes(project));
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while waiting.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    bar.tick();
                }
            }
        });
        let result = work(&Project {
            store: &metered,
            files: project.files.clone(),
        });
        drop(finished);
        result
    });
    metered.bar.finish_and_clear();
    result
}

fn total_bytes(project: &Project) -> u64 {
    let sizes = project
        .files
        .iter()
        .filter(|file| !file.in_tests)
        .map(|file| match project.store.entry(&file.path) {
            Ok(Entry::File { bytes }) => bytes,
            _ => 0,
        });
    sizes.sum()
}

struct Metered<'a> {
    store: &'a dyn Store,
    bar: ProgressBar,
}

impl Store for Metered<'_> {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        self.store.entry(path)
    }

    fn walk(&self, folder: &Path, ignored: Ignored) -> io::Result<Vec<PathBuf>> {
        self.store.walk(folder, ignored)
    }

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.bar.wrap_read(self.store.open_raw(path)?)))
    }
}
