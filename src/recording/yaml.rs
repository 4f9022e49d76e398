//! Rewrites a YAML cassette as JSON that points back into the file, so that one set of readers
//! serves both.

use std::collections::HashMap;
use std::iter::Peekable;
use std::ops::Range;
use std::str::Chars;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, Tag};

use super::collector::ReadResult;
use super::json::is_number;
use super::limits::{ALIAS_BYTES, NESTING, ReadError};
use super::payload::BINARY_PREFIX;
use super::{Body, Position};

/// Whether text that starts like this has the top-level keys of a cassette.
pub(super) fn is_cassette(head: &str) -> bool {
    let is_json = head.trim_start().starts_with(['{', '[']);
    let has_key = |key: &str| {
        let mut keys = head
            .split(['\n', '\r'])
            .filter_map(|line| line.split_once(':'));
        keys.any(|(name, _)| name.trim_matches(['"', '\'']) == key)
    };
    !is_json
        && ((head.contains("request") && (has_key("interactions") || has_key("http_interactions")))
            || (head.contains("- body:") && has_key("requests"))
            || (head.contains("method") && has_key("when")))
}

pub(super) fn for_each_document(
    text: &str,
    visit: &mut dyn FnMut(&Body) -> ReadResult,
) -> ReadResult {
    let mut writer = JsonWriter::default();
    let mut source = Source::new(text);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_error(&error))?;
        let line = span.start.line();
        match event {
            Event::Scalar(value, style, anchor, tag) => {
                let is_key = writer.start_value(span);
                let start = writer.json.text().len();
                if tag.as_deref().is_some_and(is_binary) {
                    writer.binary(&value);
                } else if let Some(literal) = literal(&value, style).filter(|_| !is_key) {
                    writer.json.push(literal);
                } else {
                    source.skip_to(span.start.index());
                    writer.string(&value, style, &mut source);
                }
                writer.name(anchor, start);
            }
            Event::MappingStart(anchor, _) => writer.open(Collection::Mapping, anchor, span)?,
            Event::SequenceStart(anchor, _) => writer.open(Collection::Sequence, anchor, span)?,
            Event::MappingEnd | Event::SequenceEnd => writer.close(),
            Event::Alias(anchor) => writer.alias(anchor, span)?,
            Event::DocumentEnd => {
                let document = std::mem::take(&mut writer.json);
                writer.named.clear();
                // An alias can nest deeper than the text does, or put a collection in a key's place.
                if document.root().is_object() && !document.is_valid()? {
                    return Err(ReadError::InvalidYaml(line));
                }
                visit(&document)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn syntax_error(error: &saphyr_parser::ScanError) -> ReadError {
    let line = error.marker().line();
    if error.info().contains("recursion limit") {
        ReadError::TooDeep(line)
    } else {
        ReadError::InvalidYaml(line)
    }
}

/// Ruby writes `!binary` for `!!binary`.
fn is_binary(tag: &Tag) -> bool {
    tag.suffix == "binary"
}

/// A scalar that is not a string, as JSON spells it.
fn literal(value: &str, style: ScalarStyle) -> Option<&str> {
    match value {
        _ if style != ScalarStyle::Plain => None,
        "" | "~" | "null" | "Null" | "NULL" => Some("null"),
        "true" | "True" | "TRUE" => Some("true"),
        "false" | "False" | "FALSE" => Some("false"),
        _ => is_number(value.as_bytes()).then_some(value),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Collection {
    Mapping,
    Sequence,
}

struct Open {
    collection: Collection,
    /// Keys and values both count.
    children: usize,
    anchor: usize,
    start: usize,
}

#[derive(Default)]
struct JsonWriter {
    json: Body<'static>,
    open: Vec<Open>,
    named: HashMap<usize, Range<usize>>,
    alias_bytes: usize,
}

impl JsonWriter {
    /// Writes what comes before a value, and tells whether the value is a key.
    fn start_value(&mut self, span: Span) -> bool {
        let mut is_key = false;
        if let Some(parent) = self.open.last_mut() {
            let is_mapping = parent.collection == Collection::Mapping;
            is_key = is_mapping && parent.children % 2 == 0;
            match parent.children {
                0 => {}
                _ if is_mapping && !is_key => self.json.push(":"),
                _ => self.json.push(","),
            }
            parent.children += 1;
        }
        self.json.set_position(Position {
            line: span.start.line(),
            column: span.start.col() + 1,
        });
        is_key
    }

    fn open(&mut self, collection: Collection, anchor: usize, span: Span) -> ReadResult {
        if self.open.len() == NESTING {
            return Err(ReadError::TooDeep(span.start.line()));
        }
        self.start_value(span);
        self.open.push(Open {
            collection,
            children: 0,
            anchor,
            start: self.json.text().len(),
        });
        self.json.push(match collection {
            Collection::Mapping => "{",
            Collection::Sequence => "[",
        });
        Ok(())
    }

    fn close(&mut self) {
        if let Some(closed) = self.open.pop() {
            self.json.push(match closed.collection {
                Collection::Mapping => "}",
                Collection::Sequence => "]",
            });
            self.name(closed.anchor, closed.start);
        }
    }

    fn name(&mut self, anchor: usize, start: usize) {
        if anchor != 0 {
            self.named.insert(anchor, start..self.json.text().len());
        }
    }

    /// The copy points at the place where its text is written out.
    fn alias(&mut self, anchor: usize, span: Span) -> ReadResult {
        self.start_value(span);
        let Some(range) = self.named.get(&anchor) else {
            return Err(ReadError::InvalidYaml(span.start.line()));
        };
        let copy = self.json.slice(range.clone()).into_owned();
        self.alias_bytes += copy.footprint();
        if self.alias_bytes > ALIAS_BYTES {
            return Err(ReadError::TooManyAliases(span.start.line()));
        }
        self.json.append(&copy);
        Ok(())
    }

    fn binary(&mut self, encoded: &str) {
        let encoded: String = encoded.split_ascii_whitespace().collect();
        let quoted = serde_json::Value::from(format!("{BINARY_PREFIX}{encoded}"));
        self.json.push(&quoted.to_string());
    }

    /// YAML folds and indents white space but keeps every other character, in order. So each visible
    /// character of the value is the next visible one of the source.
    fn string(&mut self, value: &str, style: ScalarStyle, source: &mut Source) {
        source.skip_opening(style);
        self.json.push("\"");
        let mut expected = Position::default();
        let mut unwritten = 0;
        for (offset, character) in value.char_indices() {
            let needs_escape = matches!(character, '"' | '\\' | ..' ');
            let place = (!is_blank(character)).then(|| source.next_visible(style));
            let has_moved = place.is_some_and(|place| place != expected);
            if has_moved || needs_escape {
                self.json.push(&value[unwritten..offset]);
                unwritten = offset;
            }
            if let Some(place) = place.filter(|_| has_moved) {
                self.json.set_position(place);
                expected = place;
            }
            expected.column += 1;
            if needs_escape {
                let escape = match character {
                    '"' => "\\\"".into(),
                    '\\' => "\\\\".into(),
                    '\n' => "\\n".into(),
                    _ => std::borrow::Cow::from(format!("\\u{:04x}", u32::from(character))),
                };
                self.json.push(&escape);
                expected.column += escape.len() - 1;
                unwritten += 1;
            }
        }
        self.json.push(&value[unwritten..]);
        self.json.push("\"");
    }
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

/// Follows the parser through the file, which counts in characters.
struct Source<'a> {
    characters: Peekable<Chars<'a>>,
    index: usize,
    position: Position,
}

impl<'a> Source<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            characters: text.chars().peekable(),
            index: 0,
            position: Position::START,
        }
    }

    fn advance(&mut self) -> Option<char> {
        let character = self.characters.next()?;
        self.index += 1;
        self.position.column += 1;
        if character == '\n' || (character == '\r' && self.characters.peek() != Some(&'\n')) {
            self.position = Position {
                line: self.position.line + 1,
                column: 1,
            };
        }
        Some(character)
    }

    fn skip_to(&mut self, index: usize) {
        while self.index < index && self.advance().is_some() {}
    }

    /// Passes the quote, or the line that announces a block.
    fn skip_opening(&mut self, style: ScalarStyle) {
        match style {
            ScalarStyle::Plain => {}
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => self.skip_to(self.index + 1),
            ScalarStyle::Literal | ScalarStyle::Folded => {
                while !matches!(self.advance(), None | Some('\n' | '\r')) {}
            }
        }
    }

    /// Passes the next character or escape that is not white space, and gives its place.
    fn next_visible(&mut self, style: ScalarStyle) -> Position {
        loop {
            let place = self.position;
            let character = match (self.advance(), style) {
                (Some('\\'), ScalarStyle::DoubleQuoted) => self.escaped(),
                (Some('\''), ScalarStyle::SingleQuoted) => self.advance(),
                (character, _) => character,
            };
            if !character.is_some_and(is_blank) {
                return place;
            }
        }
    }

    /// Passes an escape, and gives a character that is blank if the escape's is.
    fn escaped(&mut self) -> Option<char> {
        let digits = match self.advance()? {
            'n' | 'r' | 't' => return Some(' '),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            other => return Some(other),
        };
        let digits: String = (0..digits).map_while(|_| self.advance()).collect();
        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
    }
}
