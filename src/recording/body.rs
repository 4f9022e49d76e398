//! JSON text that remembers where each part of it is written in the original file.

use std::borrow::Cow;
use std::ops::Range;

/// A line and a column of the original file, from 1. Columns count characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it is written from here.
    pub(super) fn after(self, text: &str) -> Self {
        match memchr::memrchr(b'\n', text.as_bytes()) {
            None => Self {
                column: self.column + text.chars().count(),
                ..self
            },
            Some(last_break) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text.as_bytes()).count(),
                column: text[last_break..].chars().count(),
            },
        }
    }
}

/// From `offset` to the next checkpoint, the text runs just as the file does from `position`.
#[derive(Clone, Copy, Debug)]
struct Checkpoint {
    offset: usize,
    position: Position,
}

/// A request body as JSON text, with its keys in the order that they were recorded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body<'a> {
    text: Cow<'a, str>,
    start: Position,
    checkpoints: Vec<Checkpoint>,
}

impl<'a> Body<'a> {
    /// A body that stands in the file just as it is, from `start`.
    pub(crate) fn verbatim(text: impl Into<Cow<'a, str>>, start: Position) -> Self {
        Self {
            text: text.into(),
            start,
            checkpoints: Vec::new(),
        }
    }

    /// A body that was decoded from a value at `place`, and has no closer place in the file.
    pub(super) fn opaque(text: String, place: Position) -> Self {
        let line_starts = text.match_indices('\n').map(|(at, _)| Checkpoint {
            offset: at + 1,
            position: place,
        });
        Self {
            checkpoints: line_starts.collect(),
            ..Self::verbatim(text, place)
        }
    }

    /// Like `verbatim`, for text that may hold thousands of requests or tools: checkpoints along the
    /// way keep `locate` from counting from the top for each.
    pub(crate) fn document(text: &'a str, start: Position) -> Self {
        const SPACING: usize = 64 << 10;
        let mut document = Self::verbatim(text, start);
        for offset in (SPACING..text.len()).step_by(SPACING) {
            let offset = text.floor_char_boundary(offset);
            let position = document.locate(offset);
            document.checkpoints.push(Checkpoint { offset, position });
        }
        document
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Where byte `offset` of the text is written in the file.
    pub(crate) fn locate(&self, offset: usize) -> Position {
        self.cursor(self.text.floor_char_boundary(offset)).position
    }

    pub(crate) fn to_owned(&self) -> Body<'static> {
        self.clone().into_owned()
    }

    pub(super) fn into_owned(self) -> Body<'static> {
        Body {
            text: Cow::Owned(self.text.into_owned()),
            start: self.start,
            checkpoints: self.checkpoints,
        }
    }

    /// The bytes of memory that it takes.
    pub(super) fn footprint(&self) -> usize {
        self.text.len() + size_of_val(&self.checkpoints[..])
    }

    pub(super) fn slice(&self, range: Range<usize>) -> Body<'_> {
        let cursor = self.cursor(range.start);
        let inside = cursor.ahead.iter().take_while(|it| it.offset < range.end);
        Body {
            start: cursor.position,
            checkpoints: inside
                .map(|checkpoint| Checkpoint {
                    offset: checkpoint.offset - range.start,
                    ..*checkpoint
                })
                .collect(),
            text: Cow::Borrowed(&self.text[range]),
        }
    }

    pub(super) fn cursor(&self, offset: usize) -> Cursor<'_> {
        let passed = self.checkpoints.partition_point(|it| it.offset <= offset);
        let (behind, ahead) = self.checkpoints.split_at(passed);
        let (from, position) = behind
            .last()
            .map_or((0, self.start), |it| (it.offset, it.position));
        Cursor {
            text: &self.text,
            ahead,
            offset,
            position: position.after(&self.text[from..offset]),
        }
    }

    /// Adds text that the file does not spell this way.
    pub(super) fn push(&mut self, text: &str) {
        self.text.to_mut().push_str(text);
    }

    /// Says where the text that is pushed next is written.
    pub(super) fn set_position(&mut self, position: Position) {
        let offset = self.text.len();
        self.checkpoints.push(Checkpoint { offset, position });
    }

    /// Adds the text from `cursor` up to `end`, and moves the cursor there.
    pub(super) fn copy(&mut self, cursor: &mut Cursor, end: usize) {
        self.set_position(cursor.position);
        let (from, to) = (cursor.offset, self.text.len());
        self.push(&cursor.text[from..end]);
        let passed = cursor.skip_to(end).iter().map(|checkpoint| Checkpoint {
            offset: checkpoint.offset - from + to,
            ..*checkpoint
        });
        self.checkpoints.extend(passed);
    }

    /// Whether any of the text comes from the file.
    pub(super) fn is_located(&self) -> bool {
        self.start.line > 0
    }

    pub(super) fn append(&mut self, other: &Body) {
        if !other.is_located() {
            return self.push(&other.text);
        }
        if !self.is_located() {
            self.start = other.start;
        }
        self.copy(&mut other.cursor(0), other.text.len());
    }

    /// Exchanges the text for another, so that it can be kept elsewhere for a while.
    pub(super) fn replace_text(&mut self, text: String) -> Cow<'a, str> {
        std::mem::replace(&mut self.text, Cow::Owned(text))
    }
}

/// A place in a body that only moves forward, so that a walk over it costs one pass.
pub(super) struct Cursor<'a> {
    text: &'a str,
    ahead: &'a [Checkpoint],
    offset: usize,
    position: Position,
}

impl<'a> Cursor<'a> {
    pub(super) fn position(&self) -> Position {
        self.position
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        self.skip_to(self.offset + bytes);
    }

    /// Gives the checkpoints that it passes.
    fn skip_to(&mut self, end: usize) -> &'a [Checkpoint] {
        let count = self.ahead.iter().take_while(|it| it.offset <= end).count();
        let (passed, ahead) = self.ahead.split_at(count);
        if let Some(last) = passed.last() {
            (self.offset, self.position) = (last.offset, last.position);
        }
        self.position = self.position.after(&self.text[self.offset..end]);
        (self.offset, self.ahead) = (end, ahead);
        passed
    }
}
