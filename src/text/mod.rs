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

/// The error is that of strict JSON.
pub(crate) fn json_with_comments(text: &str) -> serde_json::Result<serde_json::Value> {
    /// The parser for commented JSON recurses without a limit; this many brackets bound its depth.
    const MOST_BRACKETS: usize = 2000;
    const STACK_BYTES: usize = 32 << 20;
    serde_json::from_str(text).or_else(|strict| {
        let shallow = text.matches(['{', '[']).count() <= MOST_BRACKETS;
        let lenient = shallow.then(|| stacker::grow(STACK_BYTES, || json5::from_str(text).ok()));
        lenient.flatten().ok_or(strict)
    })
}
