//! A view of JSON text that copies nothing and keeps every value's place in the file.
//!
//! Looking up what is missing, null or of another type gives an absent node, so lookups chain.

mod build;
mod scan;
mod split;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub(super) use build::{array, object, string};
pub(super) use scan::is_number;
use scan::{Child, Children, ScanError};
pub(super) use split::{Piece, Splitter};

use super::limits::{NESTING, ReadError};
use super::{Body, Position};

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    source: &'a Body<'a>,
    start: usize,
    end: usize,
}

impl Body<'_> {
    pub(super) fn root(&self) -> Node<'_> {
        let text = self.text();
        Node {
            source: self,
            start: text.len() - text.trim_ascii_start().len(),
            end: text.len(),
        }
    }

    /// Whether text that came out of a string is one valid JSON value.
    pub(super) fn is_valid(&self) -> Result<bool, ReadError> {
        let bytes = self.text().trim_ascii_end().as_bytes();
        match scan::value_end(bytes, 0, NESTING) {
            Err(ScanError::TooDeep) => Err(ReadError::TooDeep(self.locate(0).line)),
            end => Ok(end == Ok(bytes.len())),
        }
    }
}

impl<'a> Node<'a> {
    fn at(self, range: Range<usize>) -> Self {
        Self {
            source: self.source,
            start: range.start,
            end: range.end,
        }
    }

    pub(super) fn absent(self) -> Self {
        self.at(self.start..self.start)
    }

    pub(super) fn text(self) -> &'a str {
        &self.source.text()[self.start..self.end]
    }

    pub(super) fn position(self) -> Position {
        self.source.locate(self.start)
    }

    pub(super) fn exists(self) -> bool {
        !matches!(self.text(), "" | "null")
    }

    pub(super) fn present(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.present().unwrap_or(other)
    }

    pub(super) fn is_object(self) -> bool {
        self.text().starts_with('{')
    }

    pub(super) fn is_array(self) -> bool {
        self.text().starts_with('[')
    }

    pub(super) fn is_string(self) -> bool {
        self.text().starts_with('"')
    }

    pub(super) fn is_true(self) -> bool {
        self.text() == "true"
    }

    /// Whether this is the string `word`.
    pub(super) fn is(self, word: &str) -> bool {
        self.string().is_some_and(|string| string == word)
    }

    fn children(self) -> Children<'a> {
        Children::new(&self.source.text().as_bytes()[..self.end], self.start)
    }

    fn key(self, range: Range<usize>) -> &'a str {
        &self.source.text()[range]
    }

    /// The first member, in the order written, whose key is one of `keys`. It scans only the
    /// members before that one.
    pub(super) fn first_key(self, keys: &[&str]) -> Option<&'a str> {
        self.seek(keys).map(|(key, _)| key)
    }

    pub(super) fn starts_with_key(self, keys: &[&str]) -> bool {
        let first = self.is_object().then(|| self.children().next_key());
        first
            .flatten()
            .is_some_and(|key| keys.contains(&self.key(key)))
    }

    fn seek(self, keys: &[&str]) -> Option<(&'a str, Children<'a>)> {
        let mut children = self.is_object().then(|| self.children())?;
        loop {
            let key = self.key(children.next_key()?);
            if keys.contains(&key) {
                return Some((key, children));
            }
            children.value();
        }
    }

    /// Scans up to the member. For several members of a large object, use `object`.
    pub(super) fn get(self, key: &str) -> Self {
        self.seek(&[key])
            .map_or(self.absent(), |(_, mut rest)| self.at(rest.value()))
    }

    pub(super) fn object(self) -> Object<'a> {
        let children = self.is_object().then(|| self.children());
        Object::new(self, children.into_iter().flatten())
    }

    pub(super) fn elements(self) -> impl Iterator<Item = Self> {
        let children = self.is_array().then(|| self.children());
        let children = children.into_iter().flatten();
        children.map(move |child| self.at(child.value))
    }

    pub(super) fn first_element(self) -> Self {
        self.elements().next().unwrap_or(self.absent())
    }

    pub(super) fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.text().strip_prefix('"')?.strip_suffix('"')?;
        if !inside.contains('\\') {
            return Some(Cow::Borrowed(inside));
        }
        // Only a lone surrogate, as left by cutting a JavaScript string, takes the slower way.
        let string = serde_json::from_str(self.text());
        Some(Cow::Owned(
            string.unwrap_or_else(|_| self.unquoted().text().to_owned()),
        ))
    }

    /// A string that is not empty, or a number, as an identifier.
    pub(super) fn name(self) -> Option<String> {
        let number = || is_number(self.text().as_bytes()).then(|| self.text().into());
        let name = self.string().or_else(number)?;
        (!name.is_empty()).then(|| name.into_owned())
    }

    /// A number, also where it is written as a string.
    pub(super) fn number(self) -> Option<f64> {
        let number: f64 = self.text().trim_matches('"').parse().ok()?;
        number.is_finite().then_some(number)
    }

    /// A number that cannot be negative, rounded.
    pub(super) fn count(self) -> Option<u64> {
        let number = self.number().filter(|number| *number >= 0.0)?;
        Some(number.round() as u64)
    }

    pub(super) fn value(self) -> Option<Value> {
        serde_json::from_str(self.present()?.text()).ok()
    }

    /// The value as it is written.
    pub(super) fn slice(self) -> Body<'a> {
        self.source.slice(self.start..self.end)
    }

    /// An object or an array, also where it is stored as a string. Anything else gives no text.
    pub(super) fn structure(self) -> Body<'a> {
        if self.is_object() || self.is_array() {
            return self.slice();
        }
        let inside = self.unquoted();
        let is_structure = inside.root().is_object() || inside.root().is_array();
        if is_structure && inside.is_valid().unwrap_or(false) {
            inside
        } else {
            Body::default()
        }
    }

    /// The content of a string, each character still pointing at its place in the file.
    pub(super) fn unquoted(self) -> Body<'static> {
        if !self.is_string() {
            return Body::default();
        }
        let mut cursor = self.source.cursor(self.start + 1);
        let mut content = Body::verbatim(String::new(), cursor.position());
        let mut rest = &self.text()[1..];
        loop {
            let plain = memchr::memchr2(b'\\', b'"', rest.as_bytes()).unwrap_or(rest.len());
            content.copy(&mut cursor, self.end - rest.len() + plain);
            let Some((character, length)) = unescape(&rest[plain..]) else {
                return content;
            };
            content.push(character.encode_utf8(&mut [0; 4]));
            cursor.advance(length);
            rest = &rest[plain + length..];
        }
    }
}

/// The character that an escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let character = match text.strip_prefix('\\')?.bytes().next()? {
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => {
            let units = [unit(0)?].into_iter().chain(unit(6));
            let character = char::decode_utf16(units).next()?;
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
        byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        _ => return None,
    };
    Some((character, 2))
}

/// An object whose members have been found, so that each lookup is cheap.
pub(super) struct Object<'a> {
    pub node: Node<'a>,
    pub members: Vec<(&'a str, Node<'a>)>,
}

impl<'a> Object<'a> {
    fn new(node: Node<'a>, children: impl Iterator<Item = Child>) -> Self {
        let members = children.map(|child| (node.key(child.key), node.at(child.value)));
        Self {
            node,
            members: members.collect(),
        }
    }

    pub(super) fn get(&self, key: &str) -> Node<'a> {
        let member = self.members.iter().rfind(|(name, _)| *name == key);
        member.map_or(self.node.absent(), |(_, value)| *value)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.get(key).exists()
    }

    /// The value of the first of these spellings that has one.
    pub(super) fn any(&self, keys: &[&str]) -> Node<'a> {
        let value = keys.iter().find_map(|key| self.get(key).present());
        value.unwrap_or(self.node.absent())
    }
}
