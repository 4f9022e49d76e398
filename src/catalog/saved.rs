//! Catalogs in files: a `tools/list` result, the whole JSON-RPC reply, or a bare array of tools.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::document::{Document, Envelope, item_spans};
use super::provenance::{self, Provenance};
use super::{Catalog, GUIDES, Origin, Part, Tool, client_config};
use crate::recording::{Body, Position};

/// No catalog, lock, overlay or client config comes near this size.
pub(crate) const LARGEST_FILE: u64 = 64 << 20;

/// The array of tools in a document that is laid out as a catalog.
pub(super) fn tools_in(document: &Value) -> Option<&Vec<Value>> {
    document
        .pointer(&Envelope::of(document).pointer(Part::Tools))?
        .as_array()
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Catalog> {
    let mut document: Value = serde_json::from_str(text).context("it is not valid JSON")?;
    let envelope = Envelope::of(&document);
    let pointer = envelope.pointer(Part::Tools);
    let Some(Value::Array(tools)) = document.pointer_mut(&pointer).map(Value::take) else {
        ensure!(
            !client_config::is_client_config(path, &document),
            "it is an MCP client's config: give it with --config to start its servers"
        );
        bail!("it is neither a `tools/list` result nor an array of tools");
    };
    let result = match envelope {
        Envelope::Reply => &document["result"],
        Envelope::Result | Envelope::Array => &document,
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
        tools: Tool::list(tools)?,
        instructions: result["instructions"].as_str().map(str::to_owned),
        guides: GUIDES.into_iter().filter(offers).collect(),
        deferred: false,
        origin: Origin::Saved(Document {
            path: path.to_owned(),
            provenance: read_provenance(result)?,
            partial: result["nextCursor"].is_string(),
            envelope,
            text: Body::document(text, Position::START).to_owned().into(),
            tools: item_spans(text, &pointer),
        }),
    })
}

fn read_provenance(result: &Value) -> Result<Option<Provenance>> {
    let read = |written: &Value| {
        super::require_format(written.get("version"), provenance::FORMAT_VERSION)?;
        Provenance::deserialize(written).context("its `prefixlint` key is damaged")
    };
    result.get(provenance::KEY).map(read).transpose()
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
