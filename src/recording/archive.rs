//! Opens Inspect's `.eval` logs, which are zip archives with a JSON file for each sample.

use std::fs::File;
use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::limits::{RECORD_BYTES, ReadError};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

/// The samples one after another, each starting a line.
pub(super) struct Samples {
    archive: ZipArchive<File>,
    /// Their places in the archive.
    left: std::vec::IntoIter<usize>,
    current: Cursor<Vec<u8>>,
}

impl Samples {
    /// An archive's index is at its end, and the input may be a pipe, so it is copied first.
    pub(super) fn new(mut input: impl Read) -> io::Result<Self> {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut input, &mut copy)?;
        let archive = ZipArchive::new(copy)?;
        let is_sample = |place: &usize| {
            let name = archive.name_for_index(*place).and_then(Result::ok);
            name.is_some_and(|name| name.starts_with("samples/") && name.ends_with(".json"))
        };
        let samples: Vec<_> = (0..archive.len()).filter(is_sample).collect();
        if samples.is_empty() {
            return Err(io::Error::other(
                "it is a zip archive, but no Inspect log with samples",
            ));
        }
        Ok(Self {
            archive,
            left: samples.into_iter(),
            current: Cursor::default(),
        })
    }
}

impl Read for Samples {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64
            && let Some(place) = self.left.next()
        {
            let mut sample = Vec::new();
            let entry = self.archive.by_index(place)?;
            entry
                .take(RECORD_BYTES as u64 + 1)
                .read_to_end(&mut sample)?;
            if sample.len() > RECORD_BYTES {
                return Err(io::Error::other(ReadError::SampleTooLarge));
            }
            sample.push(b'\n');
            self.current = Cursor::new(sample);
        }
        self.current.read(buffer)
    }
}
