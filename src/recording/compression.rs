//! Undoes gzip, zlib, zstd and zip, which are told by their first bytes.

use std::io::{self, Cursor, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};

use super::archive;
use super::limits::{DECOMPRESSED_FILE_BYTES, ReadError};

const MAGIC_BYTES: u64 = 4;

/// The content of `input`, which need not be compressed.
pub(crate) fn decompress<'a>(input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let (magic, whole) = peek(input)?;
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => limited(MultiGzDecoder::new(whole)),
        [0x78, 0x01 | 0x9c | 0xda, ..] => limited(ZlibDecoder::new(whole)),
        // The second is a skippable frame, with which parallel compressors start.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            limited(zstd::Decoder::new(whole)?)
        }
        _ => Box::new(whole),
    })
}

/// The same for a whole file, which may also be an archive.
pub(super) fn unpack<'a>(input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    match peek(input)? {
        (magic, whole) if magic == archive::MAGIC => Ok(limited(archive::Samples::new(whole)?)),
        (_, whole) => decompress(whole),
    }
}

/// The first bytes, and the input with them put back.
fn peek(mut input: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut magic = Vec::new();
    input.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
    Ok((magic.clone(), Cursor::new(magic).chain(input)))
}

fn limited<'a>(decoder: impl Read + 'a) -> Box<dyn Read + 'a> {
    Box::new(Limited(decoder.take(DECOMPRESSED_FILE_BYTES + 1)))
}

/// Fails at its limit, where `Take` would end in silence.
struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.limit() {
            0 => Err(io::Error::other(ReadError::FileExpandsTooFar)),
            _ => self.0.read(buffer),
        }
    }
}
