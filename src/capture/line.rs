//! A model call as a line of prefixlint's own JSON Lines.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::credentials;
use super::loopback::Incoming;
use crate::{recording, rules, text};

/// The most that a compressed body is expanded to.
const EXPANDED_BYTES: u64 = 256 << 20;

#[derive(Serialize)]
pub(super) struct Line {
    prefixlint: u64,
    #[serde(flatten)]
    pub timing: Option<CallTimes>,
    url: String,
    headers: Map<String, Value>,
    request: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub usage: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Value>,
}

#[derive(Serialize)]
pub(super) struct CallTimes {
    pub time: String,
    pub duration_ms: u128,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_byte_ms: Option<u128>,
}

impl Line {
    /// The line for a call, and its body. `None` if that is not a JSON object.
    pub(super) fn of(call: &Incoming) -> Option<(Self, Value)> {
        let text = text_of(&call.body);
        let whole: &RawValue = serde_json::from_str(&text).ok()?;
        let body = parsed(whole.get()).filter(Value::is_object)?;
        let text = credentials::public_body(whole.get().to_owned(), &body, &call.headers);
        // Stored as a string, a body with line breaks stays exact and on one line.
        let request = if text.contains(['\n', '\r']) {
            to_raw_value(&text)
        } else {
            RawValue::from_string(text)
        };
        let line = Self {
            prefixlint: recording::FORMAT_VERSION,
            timing: None,
            url: credentials::public_url(&call.url),
            headers: credentials::public_headers(&call.headers),
            request: request.ok()?,
            status: None,
            usage: Map::new(),
            diagnostics: None,
        };
        Some((line, body))
    }

    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}

/// Whether `text` starts as a line does, with or without its time.
pub(super) fn is_own(text: &str) -> bool {
    matches!(second_field(text), Some("time" | "url"))
}

pub(super) fn is_from_probe(text: &str) -> bool {
    second_field(text) == Some("url")
}

fn second_field(text: &str) -> Option<&str> {
    text.strip_prefix("{\"prefixlint\":")?.split('"').nth(1)
}

/// Opens a file to append lines to. They hold prompts, so only its owner may read a new one.
pub(super) fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// Text that was cut inside an emoji has half a surrogate pair, which no Rust string can hold.
fn parsed(body: &str) -> Option<Value> {
    let without_surrogates = || {
        let surrogate = rules::any_of(&[r"(?i)\\ud[89a-f][0-9a-f]{2}"]);
        serde_json::from_str(&surrogate.replace_all(body, r"\ufffd")).ok()
    };
    serde_json::from_str(body).ok().or_else(without_surrogates)
}

/// The text of an HTTP body that may be compressed, or as much as came of it.
pub(super) fn text_of(body: &[u8]) -> String {
    let mut bytes = Vec::new();
    let content = recording::decompress(body);
    let _partial = content.and_then(|content| content.take(EXPANDED_BYTES).read_to_end(&mut bytes));
    text::read(&bytes[..]).unwrap_or_default()
}
