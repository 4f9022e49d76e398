//! Where each part of a catalog is written in its file.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::provenance::Provenance;
use crate::finding::Location;
use crate::recording::{Body, Position};
use crate::wire::pointer;

/// A part of a catalog.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Tools,
    Instructions,
    /// A tool by its index, and a JSON pointer into it.
    Tool(usize, &'a str),
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Envelope {
    #[default]
    Result,
    Reply,
    Array,
}

impl Envelope {
    pub(super) fn of(document: &Value) -> Self {
        match document {
            Value::Array(_) => Self::Array,
            _ if document["result"].get("tools").is_some() => Self::Reply,
            _ => Self::Result,
        }
    }

    pub(super) fn pointer(self, part: Part) -> String {
        let (result, tools) = match self {
            Self::Result => ("", "/tools"),
            Self::Reply => ("/result", "/result/tools"),
            Self::Array => ("", ""),
        };
        match part {
            Part::Tools => tools.to_owned(),
            Part::Instructions => format!("{result}/instructions"),
            Part::Tool(index, inside) => format!("{tools}/{index}{inside}"),
        }
    }
}

/// The file that a catalog was read from.
#[derive(Clone)]
pub(crate) struct Document {
    pub path: PathBuf,
    /// Set if the file is an overlay.
    pub provenance: Option<Provenance>,
    /// It holds one page of several.
    pub partial: bool,
    pub(super) envelope: Envelope,
    pub(super) text: Arc<Body<'static>>,
    pub(super) tools: Vec<Range<usize>>,
}

impl Document {
    pub(super) fn locate(&self, part: Part) -> Location {
        let text = self.text.text();
        let start = match part {
            Part::Tool(index, inside) => self.tools.get(index).map_or(0, |tool| {
                tool.start + pointer::offset(&text[tool.clone()], inside, 0)
            }),
            _ => pointer::offset(text, &self.envelope.pointer(part), 0),
        };
        let Position { line, column } = self.text.locate(start);
        Location {
            path: self.path.clone(),
            line,
            column,
        }
    }
}

/// Where each item of the array at `array` lies in a JSON text.
pub(super) fn item_spans(text: &str, array: &str) -> Vec<Range<usize>> {
    let mut rest = serde_json::Deserializer::from_str(&text[pointer::offset(text, array, 0)..]);
    let span = |item: &RawValue| {
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + item.get().len()
    };
    let items = Vec::<&RawValue>::deserialize(&mut rest).unwrap_or_default();
    items.into_iter().map(span).collect()
}
