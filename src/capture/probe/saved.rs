//! The file that a probe's requests are saved to.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::capture::line;
use crate::os::atomic;
use crate::{input, text};

/// Refuses a file that cannot be written, or that holds anything but an earlier probe's requests,
/// which cost nothing to make again.
pub(crate) fn check(path: &Path) -> Result<()> {
    let check = || {
        if !path.exists() {
            let path = input::absolute(path);
            tempfile::tempfile_in(path.parent().unwrap_or(&path))?;
            return Ok(());
        }
        ensure!(path.is_file(), "it is not a regular file");
        let file = File::open(path)?;
        for text in BufReader::new(text::decode(file)).lines() {
            let text = text?;
            ensure!(
                text.trim().is_empty() || line::is_from_probe(&text),
                "it exists, and holds more than the requests of an earlier probe"
            );
        }
        Ok(())
    };
    check().with_context(|| format!("cannot save the requests to {}", path.display()))
}

pub(crate) fn write(path: &Path, recording: &[u8]) -> Result<()> {
    check(path)?;
    // Made first, so that it is private before it holds any prompt.
    let written = line::open_private(path).and_then(|_| atomic::write(path, recording));
    written.with_context(|| format!("cannot save the requests to {}", path.display()))
}
