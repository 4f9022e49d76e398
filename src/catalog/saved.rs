//! Catalogs in files: a `tools/list` result, the whole JSON-RPC reply, or a bare array of tools.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::overlay::{self, Provenance};
use super::{Catalog, GUIDES, Origin, Part, Tool, client_config};
use crate::finding::Location;
use crate::wire::pointer;

/// No catalog, lock, overlay or client config comes near this size.
pub(crate) const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) enum Layout {
    #[default]
    Result,
    Reply,
    Array,
}

impl Layout {
    fn of(document: &Value) -> Self {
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
    pub(super) layout: Layout,
    text: Arc<str>,
    tools: Vec<Range<usize>>,
}

impl Document {
    pub(super) fn locate(&self, part: Part) -> Location {
        let start = match part {
            Part::Tool(index, inside) => self.tools.get(index).map_or(0, |tool| {
                tool.start + pointer::offset(&self.text[tool.clone()], inside, 0)
            }),
            _ => pointer::offset(&self.text, &self.layout.pointer(part), 0),
        };
        Location::at_offset(&self.path, &self.text, start)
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

/// The array of tools in a document that is laid out as a catalog.
pub(super) fn tools_in(document: &Value) -> Option<&Vec<Value>> {
    document
        .pointer(&Layout::of(document).pointer(Part::Tools))?
        .as_array()
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Catalog> {
    let mut document: Value = serde_json::from_str(text).context("it is not valid JSON")?;
    let layout = Layout::of(&document);
    let pointer = layout.pointer(Part::Tools);
    let Some(Value::Array(tools)) = document.pointer_mut(&pointer).map(Value::take) else {
        ensure!(
            !client_config::is_client_config(path, &document),
            "it is an MCP client's config: give it with --config to start its servers"
        );
        bail!("it is neither a `tools/list` result nor an array of tools");
    };
    let result = match layout {
        Layout::Reply => &document["result"],
        Layout::Result | Layout::Array => &document,
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let offers = |guide: &&str| {
        result["capabilities"][guide].is_object()
            || result[guide].as_array().is_some_and(|all| !all.is_empty())
    };
    Ok(Catalog {
        server: result["serverInfo"]["name"]
            .as_str()
            .unwrap_or(&stem)
            .to_owned(),
        tools: tools_of(tools)?,
        instructions: result["instructions"].as_str().map(str::to_owned),
        guides: GUIDES.into_iter().filter(offers).collect(),
        deferred: false,
        origin: Origin::Saved(Document {
            path: path.to_owned(),
            provenance: overlay::provenance(result)?,
            partial: result["nextCursor"].is_string(),
            layout,
            text: text.into(),
            tools: item_spans(text, &pointer),
        }),
    })
}

pub(super) fn tools_of(listed: Vec<Value>) -> Result<Vec<Tool>> {
    let numbered = listed.into_iter().zip(1..);
    numbered
        .map(|(json, number)| Tool::new(json).with_context(|| format!("tool {number}")))
        .collect()
}

/// A `tools/list` result, with what the handshake adds to it.
pub(crate) fn to_json(catalog: &Catalog) -> Value {
    let mut result = json!({"tools": catalog.tools});
    if let Some(instructions) = &catalog.instructions {
        result["instructions"] = json!(instructions);
    }
    result["serverInfo"] = json!({"name": catalog.server});
    if !catalog.guides.is_empty() {
        let offered = catalog.guides.iter();
        let offered = offered.map(|&guide| (guide.to_owned(), json!({})));
        result["capabilities"] = Map::from_iter(offered).into();
    }
    result
}
