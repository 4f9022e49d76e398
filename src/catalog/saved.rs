//! Catalogs in files: a `tools/list` result, the whole JSON-RPC reply, or a bare array of tools.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::overlay::{self, Provenance};
use super::{Catalog, GUIDES, Origin, Part, Tool};
use crate::finding::Location;

/// No catalog, lock, overlay or client config comes near this size.
pub(crate) const LARGEST_FILE: u64 = 64 << 20;

/// Keys which show that an object with `tools` is a request to a model, or a log of one.
const REQUEST_KEYS: [&str; 7] = [
    "messages", "input", "contents", "prompt", "request", "body", "model",
];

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
                span_in(&self.text, descend(&self.text[tool.clone()], inside)).start
            }),
            _ => span_in(&self.text, descend(&self.text, &self.layout.pointer(part))).start,
        };
        Location::at_offset(&self.path, &self.text, start)
    }
}

/// The text of the value at `pointer`, or of the nearest value above it that exists.
fn descend<'a>(mut json: &'a str, pointer: &str) -> &'a str {
    for step in pointer.split('/').skip(1) {
        let key = step.replace("~1", "/").replace("~0", "~");
        let child = match serde_json::from_str::<IndexMap<String, &RawValue>>(json) {
            Ok(fields) => fields.get(&key).map(|field| field.get()),
            Err(_) => key.parse().ok().and_then(|index| items(json).nth(index)),
        };
        match child {
            Some(child) => json = child,
            None => break,
        }
    }
    json
}

fn items(array: &str) -> impl Iterator<Item = &str> {
    let items: Vec<&RawValue> = serde_json::from_str(array).unwrap_or_default();
    items.into_iter().map(RawValue::get)
}

fn span_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Where each item of the array at `pointer` lies in a JSON text.
pub(super) fn item_spans(text: &str, pointer: &str) -> Vec<Range<usize>> {
    let items = items(descend(text, pointer));
    items.map(|item| span_in(text, item)).collect()
}

/// Whether `document` is laid out as a catalog. Other programs' files have a `tools` key too, so
/// unless the user `named` the file, one of the tools must have a schema.
pub(crate) fn is_catalog(document: &Value, named: bool) -> bool {
    let is_request = |value: &Value| REQUEST_KEYS.iter().any(|key| value.get(key).is_some());
    let tools = document.pointer(&Layout::of(document).pointer(Part::Tools));
    let Some(tools) = tools.and_then(Value::as_array) else {
        return false;
    };
    let has_schema = |json: &Value| {
        Tool::new(json.clone()).is_ok_and(|tool| {
            let schema = tool.schema();
            schema.is_object() && (tool.is_mcp() || schema["type"].is_string())
        })
    };
    !is_request(document)
        && !tools.iter().any(is_request)
        && (tools.iter().any(has_schema) || (named && document.is_object()))
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Catalog> {
    let mut document: Value = serde_json::from_str(text).context("it is not valid JSON")?;
    let layout = Layout::of(&document);
    let pointer = layout.pointer(Part::Tools);
    let Some(Value::Array(tools)) = document.pointer_mut(&pointer).map(Value::take) else {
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
