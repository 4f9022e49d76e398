//! Plain text: decoding it, recognising secrets and volatile values in it, and wording numbers.

pub(crate) mod humanize;
pub(crate) mod secrets;
pub(crate) mod volatile;

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Yields valid UTF-8 from UTF-8, or from whatever a byte-order mark announces.
pub(crate) fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes)
}

pub(crate) fn read(reader: impl Read) -> io::Result<String> {
    read_as(reader)
}

/// As `decode`, but all at once.
pub(crate) fn read_as<T: for<'t> From<Cow<'t, str>>>(mut reader: impl Read) -> io::Result<T> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}
