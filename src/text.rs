//! Turns bytes into text.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Yields valid UTF-8 from UTF-8, or from whatever a byte-order mark announces.
pub(crate) fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes)
}

pub(crate) fn read(bytes: impl Read) -> io::Result<String> {
    io::read_to_string(decode(bytes))
}
