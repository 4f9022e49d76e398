//! A request that has met the cache, kept so that later ones can be compared with it.

use std::path::Path;
use std::sync::Arc;

use super::prompt::Prompt;
use super::relation::Relation;
use super::store::Served;
use crate::finding::Location;
use crate::prompt::Usage;
use crate::recording::{Body, Position};
use crate::wire::pointer;

/// Where a request is in its recording.
#[derive(Clone)]
pub(crate) struct Origin {
    pub path: Arc<Path>,
    /// Its place among the model calls of its file, from 1.
    pub number: usize,
    pub position: Position,
}

impl Origin {
    /// What to call this request when speaking of another: `request 3`, or its file if that differs.
    pub(crate) fn name_from(&self, other: &Self) -> String {
        match self.path.file_name().filter(|_| self.path != other.path) {
            Some(file) => format!("request {} of {}", self.number, file.display()),
            None => format!("request {}", self.number),
        }
    }

    /// The place of the value at `pointer`, or of a byte of its text. Without the body, the record's start.
    pub(crate) fn locate(&self, body: Option<&Body>, pointer: &str, byte: usize) -> Location {
        let position = body.map_or(self.position, |body| {
            body.locate(pointer::offset(body.text(), pointer, byte))
        });
        Location {
            path: self.path.to_path_buf(),
            line: position.line,
            column: position.column,
        }
    }
}

pub(crate) struct Sent {
    pub prompt: Prompt,
    pub origin: Origin,
    /// Kept only early in a stream: a long log's bodies would not fit in memory.
    pub body: Option<Box<Body<'static>>>,
    pub serial: usize,
    pub sent_ms: Option<i64>,
    pub conversation: Option<Box<str>>,
    /// Its conversation, as worked out from the history, counting from 0.
    pub thread: usize,
    /// Threads that share a prefix form a cluster, usually one application. This is its first thread.
    pub cluster: usize,
    /// A digest of how that thread's prompt opens, which is the same in another recording.
    pub application: u64,
    /// How many requests of its thread came before it.
    pub turn: usize,
    /// Requests since its history was last compacted, if it ever was.
    pub(super) since_compaction: Option<usize>,
    /// The provider refused it, or would.
    pub is_rejected: bool,
    pub served: Served,
    pub observed: Option<Usage>,
    /// How many requests, with this one and its predecessors, read nothing where they could have.
    pub misses_in_a_row: usize,
    /// Where a router sent it, by its response.
    pub host: Option<Box<str>>,
}

impl Sent {
    /// Whether it opens its conversation or, for `Relation::Sibling`, its whole cluster.
    pub(crate) fn is_first_of(&self, relation: Relation) -> bool {
        self.turn == 0 && (relation != Relation::Sibling || self.thread == self.cluster)
    }
}
