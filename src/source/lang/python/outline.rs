//! Finds a Python file's functions and methods by indentation, without parsing it.

use std::ops::Range;

use itertools::Itertools;

use crate::source::lang::{Piece, leading_word};

pub(super) fn outline(text: &str) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    // The class being read, and the indentation of its members once that is seen.
    let mut class: Option<(&str, Option<usize>)> = None;
    let mut open_indent = None;
    let mut decorated_from = None;
    let code_from = |line: usize| text[line..].trim_start_matches([' ', '\t']);
    for start in Lines::of(text).statements {
        let code = code_from(start);
        let indent = text.len() - start - code.len();
        if open_indent.is_some_and(|open| indent > open) {
            continue;
        }
        if let Some(piece) = open_indent.take().and(pieces.last_mut()) {
            piece.span.end = start;
        }
        match &mut class {
            _ if indent == 0 => {
                class = code
                    .strip_prefix("class ")
                    .map(|rest| (leading_word(rest), None))
            }
            Some((_, members)) => _ = members.get_or_insert(indent),
            None => {}
        }
        let owner = class
            .filter(|(_, members)| *members == Some(indent))
            .map(|(name, _)| name);
        if code.starts_with('@') {
            decorated_from.get_or_insert(start);
            continue;
        }
        let start = decorated_from.take().unwrap_or(start);
        let definition = code
            .strip_prefix("async ")
            .unwrap_or(code)
            .strip_prefix("def ");
        if let Some(rest) = definition.filter(|_| indent == 0 || owner.is_some()) {
            let is_signature = code_from(start).starts_with("@overload")
                || code_from(start).starts_with("@typing.overload");
            let name = if is_signature { "" } else { leading_word(rest) };
            pieces.push(Piece::new(name, owner, start..text.len()));
            open_indent = Some(indent);
        }
    }
    pieces
}

/// Lines of comments, and the inner lines of docstrings. A well-documented file is half prose, and
/// its tree is the same without.
pub(super) fn prose(text: &str) -> Vec<Range<usize>> {
    let Lines {
        statements,
        comments,
    } = Lines::of(text);
    let docstrings = statements.into_iter().filter_map(|line| {
        let start = text.len() - text[line..].trim_start().strip_prefix("\"\"\"")?.len() - 3;
        let string = text.get(start..string_end(text.as_bytes(), start))?;
        Some(start + string.find('\n')? + 1..start + string.rfind('\n')?)
    });
    let inner_lines = docstrings.filter(|lines| !lines.is_empty());
    inner_lines
        .merge_by(comments, |one, other| one.start < other.start)
        .collect()
}

#[derive(Default)]
struct Lines {
    /// The start of each line that begins a statement: one outside strings and brackets, with code on it.
    statements: Vec<usize>,
    /// The lines that hold only a comment.
    comments: Vec<Range<usize>>,
}

impl Lines {
    fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let mut lines = Self::default();
        let line_end = |at: usize| {
            memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length)
        };
        let (mut at, mut depth, mut line_start) = (0, 0usize, Some(0));
        while let Some(&byte) = bytes.get(at) {
            match line_start.take_if(|_| !byte.is_ascii_whitespace()) {
                Some(start) if byte == b'#' => lines.comments.push(start..line_end(at)),
                Some(start) => {
                    // A bracket left open by a syntax error must not hide the rest of the file.
                    if bytes[at..].starts_with(b"def ") || bytes[at..].starts_with(b"async def ") {
                        depth = 0;
                    }
                    lines.statements.extend((depth == 0).then_some(start));
                }
                None => {}
            }
            match byte {
                b'\n' => line_start = Some(at + 1),
                b'#' => at = line_end(at) - 1,
                b'\\' => {
                    at += if bytes[at + 1..].starts_with(b"\r") {
                        2
                    } else {
                        1
                    }
                }
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b'"' | b'\'' => at = string_end(bytes, at) - 1,
                _ => {}
            }
            at += 1;
        }
        lines
    }
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let quote = bytes[start];
    let triple = [quote; 3];
    let closer = if bytes[start..].starts_with(&triple) {
        &triple[..]
    } else {
        &triple[..1]
    };
    let stop = if closer.len() == 1 { b'\n' } else { quote };
    let mut at = start + closer.len();
    while let Some(found) = bytes
        .get(at..)
        .and_then(|rest| memchr::memchr3(quote, b'\\', stop, rest))
    {
        at += found;
        match bytes[at] {
            b'\\' => {
                at += if bytes[at + 1..].starts_with(b"\r") {
                    3
                } else {
                    2
                }
            }
            b'\n' => return at,
            _ if bytes[at..].starts_with(closer) => return at + closer.len(),
            _ => at += 1,
        }
    }
    bytes.len()
}
