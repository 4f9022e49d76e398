//! One recorded HTTP call, in the form that every file format is read into.

use std::borrow::Cow;

use serde_json::Value;

use crate::prompt::Usage;

/// A line and a column of the original file, from 1. Columns count characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: usize,
    pub column: usize,
}

/// A request body as JSON text, with its keys in the order that they were recorded.
#[derive(Clone, Debug)]
pub(crate) struct Body<'a> {
    text: Cow<'a, str>,
    start: Position,
}

impl<'a> Body<'a> {
    /// A body that stands in the file just as it is, from `start`.
    pub(crate) fn verbatim(text: impl Into<Cow<'a, str>>, start: Position) -> Self {
        Self {
            text: text.into(),
            start,
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Where byte `offset` of the text is written in the file.
    pub(crate) fn locate(&self, offset: usize) -> Position {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        match before.rsplit_once('\n') {
            None => Position {
                column: self.start.column + before.chars().count(),
                ..self.start
            },
            Some((_, last)) => Position {
                line: self.start.line + before.matches('\n').count(),
                column: last.chars().count() + 1,
            },
        }
    }

    pub(crate) fn to_owned(&self) -> Body<'static> {
        Body {
            text: Cow::Owned(self.text.to_string()),
            start: self.start,
        }
    }
}

/// What a format failed to keep. Rules that need the lost part abstain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lost {
    pub markers: bool,
    pub key_order: bool,
    /// Text or media was truncated or redacted.
    pub text: bool,
    /// The order in which requests were sent, as in a batch file.
    pub order: bool,
}

/// Headers are left behind, since they hold keys.
#[derive(Debug, Default)]
pub(crate) struct Exchange<'a> {
    /// Where the record starts.
    pub position: Position,
    /// `None` in formats that keep only usage.
    pub body: Option<Body<'a>>,
    /// Without its query string or user name.
    pub url: Option<String>,
    /// For formats that keep the model outside the body and the URL.
    pub model: Option<String>,
    pub conversation: Option<String>,
    /// When the request was sent, in milliseconds since 1970.
    pub time_ms: Option<i64>,
    pub duration_ms: Option<u64>,
    /// Until the response began.
    pub first_byte_ms: Option<u64>,
    pub status: Option<u16>,
    /// The provider's own JSON: the response, or each event of a stream. A usage object recorded on
    /// its own is given as `{"usage": …}`.
    pub reply: Vec<Value>,
    /// For formats that restate usage in their own terms.
    pub usage: Option<Usage>,
    /// The client compacted the history just before this request.
    pub after_compaction: bool,
    pub lost: Lost,
}
