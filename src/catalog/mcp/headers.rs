//! The parts of a request that the 2026 revisions repeat in HTTP headers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::message::REVISION_KEY;
use crate::catalog::{Tool, schema};

pub(super) const REVISION: &str = "mcp-protocol-version";

/// For each tool, the header that each of its marked arguments goes in, by JSON pointer.
#[derive(Default)]
pub(super) struct Mirrors(FxHashMap<String, Vec<(String, String)>>);

impl Mirrors {
    pub(super) fn learn(&mut self, tool: &Tool) {
        let mut marked = Vec::new();
        let mut pending = vec![(String::new(), tool.schema())];
        while let Some((pointer, described)) = pending.pop() {
            if let Some(name) = described["x-mcp-header"].as_str() {
                marked.push((format!("mcp-param-{name}"), pointer.clone()));
            }
            let properties = described["properties"].as_object().into_iter().flatten();
            pending.extend(properties.map(|(name, inner)| (schema::child(&pointer, name), inner)));
        }
        self.0.insert(tool.name().to_owned(), marked);
    }

    /// None, for a request of a revision with a handshake.
    pub(super) fn headers(&self, method: &str, params: &Value) -> Vec<(String, String)> {
        let Some(revision) = params["_meta"][REVISION_KEY].as_str() else {
            return Vec::new();
        };
        let subject = match method {
            "tools/call" | "prompts/get" => params["name"].as_str(),
            "resources/read" => params["uri"].as_str(),
            _ if method.starts_with("tasks/") => params["taskId"].as_str(),
            _ => None,
        };
        let mut headers = vec![
            (REVISION.to_owned(), revision.to_owned()),
            ("mcp-method".to_owned(), method.to_owned()),
        ];
        headers.extend(subject.map(|subject| ("mcp-name".to_owned(), encode(subject))));
        let tool = subject.filter(|_| method == "tools/call");
        for (header, pointer) in tool.and_then(|tool| self.0.get(tool)).into_iter().flatten() {
            let text = match params["arguments"].pointer(pointer) {
                Some(Value::String(text)) => encode(text),
                Some(plain @ (Value::Number(_) | Value::Bool(_))) => plain.to_string(),
                _ => continue,
            };
            headers.push((header.clone(), text));
        }
        headers
    }
}

fn encode(value: &str) -> String {
    let is_plain = value
        .bytes()
        .all(|byte| byte.is_ascii_graphic() || byte == b' ')
        && value.trim() == value
        && !(value.starts_with("=?base64?") && value.ends_with("?="));
    match is_plain {
        true => value.to_owned(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(value)),
    }
}
