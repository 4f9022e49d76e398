//! JSON-RPC messages, read only as far as routing needs.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::catalog::Tool;

/// A server that sends more in one message, or more pages, is taken to be broken.
pub(super) const LARGEST_MESSAGE: u64 = 256 << 20;
const MOST_PAGES: usize = 1000;
/// Where a request of the 2026 revisions, which have no handshake, gives its revision.
pub(super) const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const INTERNAL_ERROR: i64 = -32603;

#[derive(Default, Deserialize)]
pub(super) struct Message<'a> {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    pub error: Option<Value>,
}

impl<'a> Message<'a> {
    /// A batch, or text that is no message, has none of the fields.
    pub(super) fn parse(text: &'a str) -> Self {
        let object = Some(text).filter(|text| text.trim_start().starts_with('{'));
        let parsed = object.and_then(|text| serde_json::from_str(text).ok());
        parsed.unwrap_or_default()
    }

    pub(super) fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub(super) fn request_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }

    /// The id of the request that it answers. Each side numbers its own requests.
    pub(super) fn answered_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|_| self.method.is_none())
    }

    /// The id of the request that it cancels.
    pub(super) fn cancelled_id(&self) -> Option<Value> {
        let id = || self.params()["requestId"].clone();
        self.is("notifications/cancelled").then(id)
    }

    pub(super) fn params(&self) -> Value {
        value_of(self.params)
    }

    pub(super) fn result(&self) -> Value {
        value_of(self.result)
    }
}

fn value_of(raw: Option<&RawValue>) -> Value {
    let parsed = raw.and_then(|raw| serde_json::from_str(raw.get()).ok());
    parsed.unwrap_or_default()
}

pub(super) fn request(id: &Value, method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

pub(super) fn notification(method: &str) -> String {
    json!({"jsonrpc": "2.0", "method": method}).to_string()
}

pub(super) fn success(id: &Value, result: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string()
}

pub(super) fn failure(id: &Value, error: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}

pub(super) fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

/// The pages of one `tools/list`.
#[derive(Default)]
pub(super) struct Pages {
    pub tools: Vec<Tool>,
    cursors: BTreeSet<String>,
}

impl Pages {
    /// Takes the tools out of a page, and returns the cursor of the next. An empty one is valid.
    pub(super) fn add(&mut self, page: &mut Value) -> Result<Option<String>> {
        let Some(Value::Array(listed)) = page.get_mut("tools").map(Value::take) else {
            bail!("its answer to `tools/list` has no readable `tools` array");
        };
        self.tools.extend(Tool::list(listed)?);
        let cursor = page
            .as_object_mut()
            .and_then(|page| page.shift_remove("nextCursor"));
        let Some(Value::String(cursor)) = cursor else {
            return Ok(None);
        };
        ensure!(
            self.cursors.insert(cursor.clone()) && self.cursors.len() < MOST_PAGES,
            "its pages of tools never end"
        );
        Ok(Some(cursor))
    }
}
