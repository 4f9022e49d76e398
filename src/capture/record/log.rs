//! The file that `record` appends to.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::capture::line::Line;

pub(super) struct Log(Mutex<State>);

struct State {
    file: File,
    /// The file may end in part of a line, which the next must not be joined to.
    is_torn: bool,
    calls: usize,
    failure: Option<String>,
}

impl Log {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot record to {}", path.display());
        let mut options = OpenOptions::new();
        options.create(true).append(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.open(path).with_context(cannot)?;
        let is_empty = file.metadata().with_context(cannot)?.len() == 0;
        let is_torn = !is_empty && is_torn(path).with_context(cannot)?;
        Ok(Self(Mutex::new(State {
            file,
            is_torn,
            calls: 0,
            failure: None,
        })))
    }

    /// One write and no buffer, so that a line is kept whatever happens to this process next.
    pub(super) fn append(&self, line: &Line) {
        let mut state = self.state();
        let written = line
            .to_bytes()
            .map_err(io::Error::from)
            .and_then(|mut bytes| {
                if state.is_torn {
                    bytes.insert(0, b'\n');
                }
                state.file.write_all(&bytes)
            });
        state.is_torn = written.is_err();
        match written {
            Ok(()) => state.calls += 1,
            Err(error) => state.failure = Some(error.to_string()),
        }
    }

    /// Notes that a call was forwarded and cannot be written.
    pub(super) fn miss(&self, reason: &str) {
        self.state().failure = Some(reason.to_owned());
    }

    /// How many calls were written, and why some other was not.
    pub(super) fn totals(&self) -> (usize, Option<String>) {
        let state = self.state();
        (state.calls, state.failure.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether an existing file ends in part of a line. It refuses one that more lines would spoil.
fn is_torn(path: &Path) -> Result<bool> {
    const OPENING_BYTES: u64 = 256;
    let mut file = File::open(path)?;
    let mut opening = Vec::new();
    (&file).take(OPENING_BYTES).read_to_end(&mut opening)?;
    let opening = String::from_utf8_lossy(&opening);
    let first_line = opening
        .trim_start_matches('\u{feff}')
        .trim_start()
        .lines()
        .next();
    ensure!(
        first_line
            .is_none_or(|line| line.starts_with('{') && line.contains('"') && !line.contains('\0')),
        "it exists, and is not JSON Lines in UTF-8"
    );
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}
