//! Finds the functions of Go and Rust files by matching braces, without parsing them.

use std::ops::Range;

use super::{Piece, leading_word};

/// Whatever stands between two ends of items, with the braces that it opens.
struct Item {
    span: Range<usize>,
    /// What comes before the braces, without comments.
    head: String,
    body: Range<usize>,
}

pub(super) fn go_outline(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let (mut depth, mut start) = (0usize, None);
    for (at, byte) in code(text, 0..text.len(), false) {
        match byte {
            b'{' | b'(' => depth += 1,
            b'}' | b')' => depth = depth.saturating_sub(1),
            b'f' if depth == 0 && text[..at].ends_with('\n') && text[at..].starts_with("func ") => {
                start = Some(at)
            }
            b'\n' if depth == 0 => {
                pieces.extend(start.take().map(|start| go_function(text, start..at + 1)))
            }
            _ => {}
        }
    }
    pieces
}

fn go_function(text: &str, span: Range<usize>) -> Piece {
    let head = &text[span.start + "func ".len()..span.end];
    match head.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        Some((receiver, rest)) => {
            let owner = receiver
                .split('[')
                .next()
                .and_then(|plain| plain.rsplit([' ', '*']).next());
            Piece::new(leading_word(rest), owner, span)
        }
        None => Piece::new(leading_word(head), None, span),
    }
}

pub(super) fn rust_outline(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for item in items(text, 0..text.len()) {
        match (
            after_word(&item.head, "fn"),
            after_word(&item.head, "impl"),
            after_word(&item.head, "trait"),
        ) {
            _ if marks_test(&item.head) => pieces.push(Piece::new("", None, item.span)),
            (Some(signature), ..) if is_function(&item.head) => {
                pieces.push(Piece::new(leading_word(signature), None, item.span))
            }
            (_, Some(subject), _) | (_, _, Some(subject))
                if !item.head.contains('=') || item.head.contains('#') =>
            {
                let (owner, implements) = owner_and_trait(subject);
                for member in items(text, item.body)
                    .into_iter()
                    .filter(|member| is_function(&member.head))
                {
                    let name = after_word(&member.head, "fn").filter(|_| !marks_test(&member.head));
                    let piece = Piece::new(name.map_or("", leading_word), Some(owner), member.span);
                    pieces.push(Piece {
                        implements: implements.map(|it| it.replace("::", ".").into()),
                        ..piece
                    });
                }
            }
            _ => {}
        }
    }
    pieces
}

/// Whether the attributes in `head` keep their item out of the program itself.
pub(super) fn marks_test(head: &str) -> bool {
    ["cfg(test)", "cfg(all(test", "#[test]", "::test]", "::test("]
        .iter()
        .any(|attribute| head.contains(attribute))
}

fn is_function(head: &str) -> bool {
    after_word(head, "fn").is_some_and(|signature| signature.starts_with(' '))
}

fn after_word<'t>(head: &'t str, word: &str) -> Option<&'t str> {
    let starts_word = |at: &usize| {
        head[..*at]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace)
    };
    let mut rests = head
        .match_indices(word)
        .map(|(at, _)| at)
        .filter(starts_word)
        .map(|at| &head[at + word.len()..]);
    rests.find(|rest| rest.starts_with([' ', '<']))
}

/// The type's name and the trait's path in `<T> a::Trait<T> for Type<T>`.
fn owner_and_trait(mut subject: &str) -> (&str, Option<&str>) {
    let generics = subject.strip_prefix('<').unwrap_or_default();
    if subject.starts_with('<') {
        let mut depth = 0;
        let closes = |character: char| {
            depth += i32::from(character == '<') - i32::from(character == '>');
            depth == 0
        };
        subject = subject.split_once(closes).map_or(subject, |(_, rest)| rest);
    }
    fn path(written: &str) -> &str {
        let mut words = written.trim_start().split(['<', ' ', '\r', '\n']);
        words.next().unwrap_or_default().trim_start_matches("::")
    }
    fn name(written: &str) -> &str {
        leading_word(path(written).rsplit("::").next().unwrap_or_default())
    }
    match after_word(subject, "for") {
        // What is implemented for any type is as good as the trait's own.
        Some(owner) if leading_word(generics) == name(owner) => (name(subject), None),
        Some(owner) => (name(owner), Some(path(subject))),
        None => (name(subject), None),
    }
}

/// The items with braces that lie directly in `span`.
fn items(text: &str, span: Range<usize>) -> Vec<Item> {
    let mut items = Vec::new();
    let (mut start, mut open, mut depth, mut head) = (span.start, None, 0usize, String::new());
    for (at, byte) in code(text, span, true) {
        if open.is_none() && byte.is_ascii() {
            head.push(char::from(byte));
        }
        match byte {
            b'{' if depth == 0 => (open, depth) = (Some(at + 1), 1),
            b'{' | b'(' | b'[' => depth += 1,
            b'}' | b')' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && matches!(byte, b'}' | b';') {
            let head = std::mem::take(&mut head);
            items.extend(open.take().map(|open| Item {
                span: start..at + 1,
                head,
                body: open..at,
            }));
            start = at + 1;
        }
    }
    items
}

/// The bytes of `span` that are in no comment, string or character literal.
fn code(text: &str, span: Range<usize>, is_rust: bool) -> impl Iterator<Item = (usize, u8)> {
    let bytes = &text.as_bytes()[..span.end];
    let past = move |from: usize, closer: &[u8]| {
        memchr::memmem::find(bytes.get(from..).unwrap_or_default(), closer)
            .map_or(bytes.len(), |at| from + at + closer.len())
    };
    let mut at = span.start;
    std::iter::from_fn(move || {
        loop {
            at = match bytes.get(at..)? {
                [] => return None,
                [b'/', b'/', ..] => past(at, b"\n").max(at + 2) - 1,
                [b'/', b'*', ..] => past(at + 2, b"*/"),
                [b'`', ..] => past(at + 1, b"`"),
                [b'r', rest @ ..]
                    if is_rust && rest.iter().find(|&&byte| byte != b'#') == Some(&b'"') =>
                {
                    let hashes = rest.iter().take_while(|&&byte| byte == b'#').count();
                    past(
                        at + hashes + 2,
                        format!("\"{}", "#".repeat(hashes)).as_bytes(),
                    )
                }
                [b'"', ..] => string_end(bytes, at + 1),
                [b'\'', b'\\', ..] => past(at + 3, b"'"),
                [b'\'', _, b'\'', ..] => at + 3,
                [byte, ..] => {
                    at += 1;
                    return Some((at - 1, *byte));
                }
            };
        }
    })
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        if bytes[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    bytes.len()
}
