//! Finds where JSON values end, checking their syntax on the way.
//!
//! This is the one pass over a log's bytes. `serde_json` can skip a value too, but it bounds no
//! depth when it does, gives nothing of a damaged record, and rejects the `NaN` that Python writes.

use std::ops::Range;

use crate::recording::limits::NESTING;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScanError {
    /// The text ends first.
    Incomplete,
    /// At this offset.
    Invalid(usize),
    TooDeep,
}

/// A member of an object, or an element of an array, whose key is empty.
#[derive(Clone, Debug)]
pub(super) struct Child {
    pub key: Range<usize>,
    pub value: Range<usize>,
}

/// Walks the children of one object or array. A damaged child takes the rest of the text as its
/// value and is the last, so that what a damaged record was meant to be can still be told.
pub(super) struct Children<'a> {
    bytes: &'a [u8],
    at: usize,
    closer: u8,
    started: bool,
    /// Set once the walk is over: the offset after the closing bracket.
    pub end: Option<Result<usize, ScanError>>,
}

impl<'a> Children<'a> {
    /// `start` is the offset of the opening bracket.
    pub(super) fn new(bytes: &'a [u8], start: usize) -> Self {
        let closer = bytes.get(start).copied().and_then(closer_of);
        Self {
            bytes,
            at: start + 1,
            closer: closer.unwrap_or_default(),
            started: false,
            end: closer.is_none().then_some(Err(ScanError::Invalid(start))),
        }
    }

    /// Moves to the next value without scanning it, and gives its key.
    pub(super) fn next_key(&mut self) -> Option<Range<usize>> {
        if self.end.is_some() {
            return None;
        }
        self.find_key()
            .inspect_err(|fault| self.end = Some(Err(*fault)))
            .ok()?
    }

    fn find_key(&mut self) -> Result<Option<Range<usize>>, ScanError> {
        let (mut at, byte) = token(self.bytes, self.at)?;
        if byte == self.closer {
            self.end = Some(Ok(at + 1));
            return Ok(None);
        }
        if std::mem::replace(&mut self.started, true) {
            at = expect(self.bytes, at, b',')?;
        }
        let mut key = at..at;
        if self.closer == b'}' {
            key.start = expect(self.bytes, at, b'"')?;
            key.end = string_end(self.bytes, key.start)? - 1;
            at = expect(self.bytes, key.end + 1, b':')?;
        }
        self.at = token(self.bytes, at)?.0;
        Ok(Some(key))
    }

    /// The value of the key that `next_key` gave.
    pub(super) fn value(&mut self) -> Range<usize> {
        let start = self.at;
        self.at = value_end(self.bytes, start, NESTING - 1).unwrap_or_else(|fault| {
            self.end = Some(Err(fault));
            self.bytes.len()
        });
        start..self.at
    }
}

impl Iterator for Children<'_> {
    type Item = Child;

    fn next(&mut self) -> Option<Child> {
        let key = self.next_key()?;
        let value = self.value();
        Some(Child { key, value })
    }
}

/// The offset after the value that starts at `at`, which may be nested `levels` deep.
pub(super) fn value_end(bytes: &[u8], mut at: usize, levels: usize) -> Result<usize, ScanError> {
    let mut closers = [0; NESTING];
    let mut depth = 0;
    loop {
        let (start, first) = token(bytes, at)?;
        if first == b'"' {
            at = string_end(bytes, start + 1)?;
        } else if let Some(closer) = closer_of(first) {
            if depth == levels {
                return Err(ScanError::TooDeep);
            }
            let (inside, byte) = token(bytes, start + 1)?;
            if byte != closer {
                closers[depth] = closer;
                depth += 1;
                at = value_start(bytes, inside, closer)?;
                continue;
            }
            at = inside + 1;
        } else {
            at = scalar_end(bytes, start)?;
        }
        loop {
            if depth == 0 {
                return Ok(at);
            }
            let closer = closers[depth - 1];
            let (next, byte) = token(bytes, at)?;
            if byte == b',' {
                at = value_start(bytes, next + 1, closer)?;
                break;
            }
            if byte != closer {
                return Err(ScanError::Invalid(next));
            }
            depth -= 1;
            at = next + 1;
        }
    }
}

fn closer_of(opener: u8) -> Option<u8> {
    match opener {
        b'{' => Some(b'}'),
        b'[' => Some(b']'),
        _ => None,
    }
}

/// Passes the key and its colon, in an object.
#[inline]
fn value_start(bytes: &[u8], at: usize, closer: u8) -> Result<usize, ScanError> {
    if closer == b']' {
        return Ok(at);
    }
    let key_end = string_end(bytes, expect(bytes, at, b'"')?)?;
    expect(bytes, key_end, b':')
}

/// The next byte that is not white space, with its offset.
#[inline]
pub(super) fn token(bytes: &[u8], mut at: usize) -> Result<(usize, u8), ScanError> {
    while at < bytes.len() {
        match bytes[at] {
            b' ' | b'\n' | b'\r' | b'\t' => at += 1,
            byte => return Ok((at, byte)),
        }
    }
    Err(ScanError::Incomplete)
}

#[inline]
fn expect(bytes: &[u8], at: usize, wanted: u8) -> Result<usize, ScanError> {
    match token(bytes, at)? {
        (at, byte) if byte == wanted => Ok(at + 1),
        (at, _) => Err(ScanError::Invalid(at)),
    }
}

/// The offset after the closing quote. `at` is just inside the opening one.
#[inline]
fn string_end(bytes: &[u8], mut at: usize) -> Result<usize, ScanError> {
    loop {
        at = plain_text_end(bytes, at);
        at += match bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => 2,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            [b'\\', b'u', _, _, _, _, ..] => return Err(ScanError::Invalid(at)),
            [] | [b'\\'] | [b'\\', b'u', ..] => return Err(ScanError::Incomplete),
            _ => return Err(ScanError::Invalid(at)),
        };
    }
}

/// The offset of the next quote, backslash or control character, tested eight bytes at a time.
#[inline]
fn plain_text_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 makes the quote 0x20 and keeps control characters below it.
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * b'\\' as u64)).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    at + bytes[at..].iter().take_while(is_plain).count()
}

fn scalar_end(bytes: &[u8], start: usize) -> Result<usize, ScanError> {
    let ends_word = |byte: &u8| !(byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    let rest = &bytes[start..];
    let length = rest
        .iter()
        .position(ends_word)
        .ok_or(ScanError::Incomplete)?;
    match &rest[..length] {
        b"true" | b"false" | b"null" | b"NaN" | b"Infinity" | b"-Infinity" => Ok(start + length),
        word if is_number(word) => Ok(start + length),
        _ => Err(ScanError::Invalid(start)),
    }
}

pub(in crate::recording) fn is_number(word: &[u8]) -> bool {
    matches!(word, [b'-' | b'0'..=b'9', ..])
        && serde_json::from_slice::<serde::de::IgnoredAny>(word).is_ok()
}
