//! Finds a JSON pointer's place in a body's text.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::value::RawValue;

/// The bytes of the value at `pointer`, or of the deepest value on the way that exists.
pub(crate) fn span(body: &str, pointer: &str) -> Range<usize> {
    let mut steps = pointer
        .split('/')
        .skip(1)
        .map(|step| step.replace("~1", "/").replace("~0", "~"));
    let whole = body.trim_start();
    let path = std::iter::successors(Some(whole), |parent| member(parent, &steps.next()?));
    let value = path.last().unwrap_or(whole);
    let start = value.as_ptr().addr() - body.as_ptr().addr();
    start..start + value.len()
}

/// Where that value starts or, in a string, where the first `decoded_bytes` of its text end.
pub(crate) fn offset(body: &str, pointer: &str, decoded_bytes: usize) -> usize {
    let span = span(body, pointer);
    match body[span.clone()].strip_prefix('"') {
        Some(text) if decoded_bytes > 0 => span.start + 1 + written_length(text, decoded_bytes),
        _ => span.start,
    }
}

/// The pointer to `key` in the object at `pointer`.
pub(crate) fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn member<'a>(parent: &'a str, step: &str) -> Option<&'a str> {
    let member: &RawValue = if parent.starts_with('[') {
        serde_json::from_str::<Vec<&RawValue>>(parent)
            .ok()?
            .get(step.parse::<usize>().ok()?)?
    } else {
        serde_json::from_str::<IndexMap<String, &RawValue>>(parent)
            .ok()?
            .get(step)?
    };
    Some(member.get())
}

fn written_length(written: &str, decoded_bytes: usize) -> usize {
    let (mut at, mut decoded) = (0, 0);
    while decoded < decoded_bytes && at < written.len() {
        let (consumed, produced) = match written.as_bytes()[at..] {
            [b'\\', b'u', ..] => {
                let unit = written
                    .get(at + 2..at + 6)
                    .and_then(|digits| u32::from_str_radix(digits, 16).ok());
                // Each half of a surrogate pair stands for two of its four bytes.
                (6, unit.and_then(char::from_u32).map_or(2, char::len_utf8))
            }
            [b'\\', ..] => (2, 1),
            _ => (1, 1),
        };
        at += consumed;
        decoded += produced;
    }
    at.min(written.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_counted_as_written() {
        let body = r#"{"system": [{"text": "\ud55c\n\ud83d\ude00 09:14"}]}"#;
        assert!(body[offset(body, "/system/0/text", "한\n😀 ".len())..].starts_with("09:14"));
        assert!(body[offset(body, "/system/0/absent", 3)..].starts_with(r#"{"text""#));
    }
}
