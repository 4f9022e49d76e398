//! One recorded HTTP call, in the form that every file format is read into.

use serde_json::Value;

use super::{Body, Position};
use crate::prompt::Usage;

/// What a format failed to keep. Rules that need the dropped part abstain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dropped {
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
    /// The client changed the thinking level just before it.
    pub after_thinking_change: bool,
    /// It opens a user's turn, after one in which the model thought.
    pub after_thinking_turn: bool,
    pub dropped: Dropped,
}

impl Exchange<'_> {
    /// Roughly the bytes of memory that it takes.
    pub(super) fn footprint(&self) -> usize {
        const OVERHEAD_BYTES: usize = 2 << 10;
        self.body.as_ref().map_or(0, Body::footprint) + OVERHEAD_BYTES * (1 + self.reply.len())
    }

    pub(super) fn into_owned(self) -> Exchange<'static> {
        Exchange {
            position: self.position,
            body: self.body.map(Body::into_owned),
            url: self.url,
            model: self.model,
            conversation: self.conversation,
            time_ms: self.time_ms,
            duration_ms: self.duration_ms,
            first_byte_ms: self.first_byte_ms,
            status: self.status,
            reply: self.reply,
            usage: self.usage,
            after_compaction: self.after_compaction,
            after_thinking_change: self.after_thinking_change,
            after_thinking_turn: self.after_thinking_turn,
            dropped: self.dropped,
        }
    }
}
