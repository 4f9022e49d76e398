//! Files that only save time. Any of them may be missing, damaged or being replaced, and then it is
//! as if it had never been written.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The newest files are kept, up to this many bytes in all.
const MOST_BYTES: u64 = 128 << 20;

pub(crate) struct CacheFile {
    folder: PathBuf,
    name: String,
    /// All that its content depends on and does not list. It is part of the checksum.
    seed: u64,
}

impl CacheFile {
    /// One file is kept for each `subject`. It is read only for the same `inputs`, and by the same
    /// build of the program.
    pub(crate) fn new(subject: u64, inputs: u64) -> Option<Self> {
        let folder = std::env::var_os("PREFIXLINT_CACHE_DIR").map(PathBuf::from);
        let program = fs::metadata(std::env::current_exe().ok()?).ok()?;
        let build = (
            env!("CARGO_PKG_VERSION"),
            program.len(),
            program.modified().ok()?,
        );
        Some(Self {
            folder: folder
                .or_else(|| Some(dirs::cache_dir()?.join("prefixlint")))?
                .join("footprints"),
            name: format!("{subject:016x}"),
            seed: xxh3_64_with_seed(format!("{build:?}").as_bytes(), inputs),
        })
    }

    /// Another file about the same subject, which also depends on these `inputs`.
    pub(crate) fn beside(&self, ending: &str, inputs: u64) -> Self {
        Self {
            folder: self.folder.clone(),
            name: format!("{}.{ending}", self.name),
            seed: xxh3_64_with_seed(&inputs.to_le_bytes(), self.seed),
        }
    }

    pub(crate) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = fs::read(self.folder.join(&self.name)).ok()?;
        let (checksum, content) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(content)).then(|| postcard::from_bytes(content).ok())?
    }

    pub(crate) fn write(&self, value: &impl Serialize) -> io::Result<()> {
        let content = postcard::to_stdvec(value).map_err(io::Error::other)?;
        fs::create_dir_all(&self.folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&self.checksum(&content))?;
        draft.write_all(&content)?;
        draft.persist(self.folder.join(&self.name))?;
        self.evict()
    }

    fn checksum(&self, content: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(content, self.seed).to_le_bytes()
    }

    /// The drafts that killed runs have left go the same way.
    fn evict(&self) -> io::Result<()> {
        let files = fs::read_dir(&self.folder)?.filter_map(|entry| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        });
        let mut total = 0;
        for (_, bytes, path) in files.sorted().rev() {
            total += bytes;
            if total > MOST_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
