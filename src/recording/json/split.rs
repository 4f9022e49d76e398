//! Cuts a stream into JSON records, holding about one at a time in memory.
//!
//! Records may be lines, indented objects one after another, or the elements of an array.

use std::io::{self, Read};

use super::Object;
use super::scan::{self, Child, Children, ScanError};
use crate::recording::limits::{NESTING, RECORD_BYTES, ReadError};
use crate::recording::{Body, Position};

/// Joining files leaves their byte-order marks between records.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(in crate::recording) enum Piece<'a> {
    Record(Record<'a>),
    /// Text that is not valid JSON, up to the next line that may start a record.
    Damage {
        record: Record<'a>,
        cut_off: bool,
        /// The offset of the syntax error, unless the text just stops or is no JSON at all.
        error_at: Option<usize>,
    },
}

pub(in crate::recording) struct Record<'a> {
    pub text: Body<'a>,
    members: Vec<Child>,
}

impl Record<'_> {
    pub(in crate::recording) fn object(&self) -> Object<'_> {
        Object::new(self.text.root(), self.members.iter().cloned())
    }
}

pub(in crate::recording) struct Splitter<R> {
    input: R,
    read_bytes: usize,
    buffer: Vec<u8>,
    /// The first byte that has not been handed out.
    next: usize,
    /// `position` is that of the byte at `counted`.
    counted: usize,
    position: Position,
    ended: bool,
    in_array: bool,
    /// The input stopped in the middle of an array or of compressed data.
    ended_early: bool,
}

impl<R: Read> Splitter<R> {
    pub(in crate::recording) fn new(input: R, read_bytes: usize) -> Self {
        Self {
            input,
            read_bytes,
            buffer: Vec::new(),
            next: 0,
            counted: 0,
            position: Position::START,
            ended: false,
            in_array: false,
            ended_early: false,
        }
    }

    /// Once the pieces have run out: the last line, if more should have followed it.
    pub(in crate::recording) fn early_end(&self) -> Option<usize> {
        (self.ended_early || self.in_array).then_some(self.position.line)
    }

    pub(in crate::recording) fn next_piece(&mut self) -> Result<Option<Piece<'_>>, ReadError> {
        if !self.find_start()? {
            return Ok(None);
        }
        let (members, outcome) = loop {
            let scanned = scan_record(&self.buffer[self.next..]);
            if scanned.1 != Err(ScanError::Incomplete) || !self.fill()? {
                break scanned;
            }
        };
        Ok(Some(match outcome {
            Ok(length) => Piece::Record(self.take(length, members)?),
            Err(ScanError::TooDeep) => return Err(ReadError::TooDeep(self.position.line)),
            Err(fault) => {
                let length = self.damage_length()?;
                let rest = &self.buffer[self.next..];
                let is_last = self.ended && rest[length..].trim_ascii().is_empty();
                let (members, trimmed) = scan_record(rest[..length].trim_ascii_end());
                let ran_out =
                    fault == ScanError::Incomplete || trimmed == Err(ScanError::Incomplete);
                Piece::Damage {
                    cut_off: is_last && ran_out,
                    error_at: match trimmed {
                        Err(ScanError::Invalid(at @ 1..)) => Some(at),
                        _ => None,
                    },
                    record: self.take(length, members)?,
                }
            }
        }))
    }

    /// Passes what stands between records. False at the end of the input.
    fn find_start(&mut self) -> Result<bool, ReadError> {
        let mut gap = 0;
        loop {
            let rest = &self.buffer[self.next + gap..];
            let wants_more = match rest {
                [b'[', inside @ ..] => matches!(inside.trim_ascii_start(), [] | [b'"']),
                _ => rest.is_empty() || (rest[0] >= 0x80 && rest.len() < BYTE_ORDER_MARK.len()),
            };
            if wants_more && self.fill()? {
                continue;
            }
            let rest = &self.buffer[self.next + gap..];
            gap += match rest {
                // 0x1e starts each record of RFC 7464, and 0x1a ends a DOS file.
                [b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1a | 0x1e, ..] => 1,
                [b']', ..] if self.in_array => {
                    self.in_array = false;
                    1
                }
                [b'[', inside @ ..] if opens_records(inside) => {
                    self.in_array = true;
                    1
                }
                _ if rest.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ => break,
            };
        }
        let found = self.next + gap < self.buffer.len();
        if found {
            self.next += gap;
        }
        self.count_lines();
        Ok(found)
    }

    /// Damage runs to the next line that is not part of the same indented record.
    fn damage_length(&mut self) -> Result<usize, ReadError> {
        let mut length = 0;
        loop {
            let rest = &self.buffer[self.next + length..];
            let next_line = memchr::memchr2(b'\n', b'\r', rest).and_then(|line_end| {
                let (start, first) = scan::token(rest, line_end).ok()?;
                let indent = rest[..start].iter().rev();
                let indent = indent.take_while(|byte| b" \t".contains(byte)).count();
                let is_inside = indent >= self.position.column || matches!(first, b'}' | b']');
                Some((line_end, start, is_inside))
            });
            match next_line {
                Some((_, start, true)) => length += start,
                Some((line_end, _, false)) => return Ok(length + line_end),
                None if self.fill()? => {}
                None => return Ok(self.buffer.len() - self.next),
            }
        }
    }

    fn take(&mut self, length: usize, members: Vec<Child>) -> Result<Record<'_>, ReadError> {
        let bytes = &self.buffer[self.next..][..length];
        self.next += length;
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        Ok(Record {
            text: Body::document(text, self.position),
            members,
        })
    }

    fn count_lines(&mut self) {
        let mut passed = &self.buffer[self.counted..self.next];
        if let Some(last_break) = memchr::memrchr(b'\n', passed) {
            self.position.line += memchr::memchr_iter(b'\n', passed).count();
            self.position.column = 1;
            passed = &passed[last_break + 1..];
        }
        self.position = self.position.after(&String::from_utf8_lossy(passed));
        self.counted = self.next;
    }

    /// Reads more, at least doubling what is unread, so that scanning again stays linear.
    fn fill(&mut self) -> Result<bool, ReadError> {
        if self.ended {
            return Ok(false);
        }
        self.count_lines();
        self.buffer.drain(..self.next);
        (self.next, self.counted) = (0, 0);
        let held = self.buffer.len();
        if held > RECORD_BYTES {
            return Err(ReadError::TooLarge(self.position.line));
        }
        let wanted = held.max(self.read_bytes).min(RECORD_BYTES + 1 - held);
        let mut input = self.input.by_ref().take(wanted as u64);
        match input.read_to_end(&mut self.buffer) {
            Ok(count) => self.ended = count < wanted,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                (self.ended, self.ended_early) = (true, true);
                // The last character may be cut too.
                let whole = self.buffer.utf8_chunks().next();
                let whole = whole.map_or(0, |chunk| chunk.valid().len());
                self.buffer.truncate(whole.max(held));
            }
            Err(error) => return Err(error.downcast().unwrap_or_else(ReadError::Unreadable)),
        }
        Ok(self.buffer.len() > held)
    }
}

fn opens_records(inside: &[u8]) -> bool {
    matches!(
        inside.trim_ascii_start(),
        [b'{' | b']', ..] | [b'"', b'{', ..]
    )
}

/// A record is an object, or a string that holds one.
fn scan_record(bytes: &[u8]) -> (Vec<Child>, Result<usize, ScanError>) {
    match bytes {
        [b'{', ..] => {
            let mut children = Children::new(bytes, 0);
            let members = children.by_ref().collect();
            (members, children.end.unwrap_or(Err(ScanError::Incomplete)))
        }
        [b'"'] | [b'"', b'{', ..] => (Vec::new(), scan::value_end(bytes, 0, NESTING)),
        _ => (Vec::new(), Err(ScanError::Invalid(0))),
    }
}
