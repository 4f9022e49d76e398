//! Finds a Python file's functions and methods by indentation, without parsing it.

use crate::source::lang::{Piece, leading_word};

pub(super) fn outline(text: &str) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    // The class being read, and the indentation of its members once that is seen.
    let mut class: Option<(&str, Option<usize>)> = None;
    let mut open_indent = None;
    let mut decorated_from = None;
    let code_from = |line: usize| text[line..].trim_start_matches([' ', '\t']);
    for start in statements(text) {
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

/// The start of each line that begins a statement: one outside strings and brackets, with code on it.
fn statements(text: &str) -> Vec<usize> {
    let (bytes, mut starts) = (text.as_bytes(), Vec::new());
    let (mut at, mut depth, mut line_start) = (0, 0usize, Some(0));
    while let Some(&byte) = bytes.get(at) {
        if let Some(start) = line_start
            .take_if(|_| !byte.is_ascii_whitespace())
            .filter(|_| byte != b'#')
        {
            // A bracket left open by a syntax error must not hide the rest of the file.
            if bytes[at..].starts_with(b"def ") || bytes[at..].starts_with(b"async def ") {
                depth = 0;
            }
            starts.extend((depth == 0).then_some(start));
        }
        match byte {
            b'\n' => line_start = Some(at + 1),
            b'#' => at += memchr::memchr(b'\n', &bytes[at..]).unwrap_or(bytes.len() - at) - 1,
            b'\\' => at += 1 + usize::from(bytes[at + 1..].starts_with(b"\r")),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' | b'\'' => at = string_end(bytes, at) - 1,
            _ => {}
        }
        at += 1;
    }
    starts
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
