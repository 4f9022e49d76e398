//! Decodes a recorded HTTP body: base64, compression and event framing.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::compression::decompress;
use super::json::Node;
use super::limits::{DECOMPRESSED_BODY_BYTES, ReadError};
use crate::text;

/// Starts a string that holds bytes. YAML's `!!binary` is rewritten to it.
pub(super) const BINARY_PREFIX: &str = "base64:";

pub(super) fn from_base64(encoded: &str) -> Option<Vec<u8>> {
    let mut encoded = encoded.as_bytes().to_vec();
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD.decode(encoded).ok()
}

pub(super) fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// The bytes of a string that starts with `BINARY_PREFIX`.
pub(super) fn binary(node: Node) -> Option<Vec<u8>> {
    node.text().strip_prefix('"')?.strip_prefix(BINARY_PREFIX)?;
    from_base64(node.string()?.strip_prefix(BINARY_PREFIX)?)
}

/// As much as can be had of a body that may be compressed. `place` is where it is stored.
pub(super) fn expand(bytes: &[u8], place: Node) -> Result<Vec<u8>, ReadError> {
    read_limited(decompress(bytes)?, place)
}

fn read_limited(content: impl Read, place: Node) -> Result<Vec<u8>, ReadError> {
    let mut content = content.take(DECOMPRESSED_BODY_BYTES as u64 + 1);
    let mut expanded = Vec::new();
    // A stream that the client stopped reading has no proper end, but its start holds the usage.
    let _partial = content.read_to_end(&mut expanded);
    if content.limit() == 0 {
        return Err(ReadError::BodyExpandsTooFar(place.position().line));
    }
    Ok(expanded)
}

/// The provider's JSON in a response that is stored parsed, as text or as bytes.
pub(super) fn reply(embedded: Node) -> Result<Vec<Value>, ReadError> {
    if let Some(bytes) = binary(embedded) {
        return reply_in_bytes(&bytes, embedded);
    }
    Ok(match embedded.string() {
        Some(text) => events_in_text(&text),
        None => embedded.value().map(events_of).unwrap_or_default(),
    })
}

pub(super) fn reply_in_bytes(bytes: &[u8], place: Node) -> Result<Vec<Value>, ReadError> {
    const BROTLI_BUFFER_BYTES: usize = 4096;
    let events = events_in_bytes(&expand(bytes, place)?)?;
    if !events.is_empty() {
        return Ok(events);
    }
    // Brotli has no signature, and recorders often scrub the header that would announce it.
    let content = brotli_decompressor::Decompressor::new(bytes, BROTLI_BUFFER_BYTES);
    events_in_bytes(&read_limited(content, place)?)
}

fn events_in_bytes(bytes: &[u8]) -> Result<Vec<Value>, ReadError> {
    // An AWS event stream starts with the high byte of a length.
    Ok(match bytes.first() {
        Some(0) => aws_events(bytes),
        _ => events_in_text(&text::read(bytes)?),
    })
}

fn events_of(response: Value) -> Vec<Value> {
    match response {
        Value::Array(events) => events.into_iter().filter(Value::is_object).collect(),
        Value::Object(_) => vec![response],
        _ => Vec::new(),
    }
}

/// The JSON of a response, or of each event in a stream.
pub(crate) fn events_in_text(text: &str) -> Vec<Value> {
    if text.starts_with('\0') {
        return aws_events(text.as_bytes());
    }
    if text.trim_start().starts_with(['{', '[']) {
        let values = serde_json::Deserializer::from_str(text).into_iter();
        return values.map_while(Result::ok).flat_map(events_of).collect();
    }
    server_sent_events(text)
}

fn server_sent_events(text: &str) -> Vec<Value> {
    let mut events = Vec::new();
    let mut data = String::new();
    for line in text.lines().chain([""]) {
        if let Some(more) = line.strip_prefix("data:") {
            data.push_str(more);
        } else if !data.is_empty() {
            let values = serde_json::Deserializer::from_str(&data).into_iter();
            events.extend(values.map_while(Result::ok).flat_map(events_of));
            data.clear();
        }
    }
    events
}

/// Each frame is its length, its headers' length, a checksum, headers, a payload and a checksum.
pub(crate) fn aws_events(mut bytes: &[u8]) -> Vec<Value> {
    const PRELUDE: usize = 12;
    const CHECKSUM: usize = 4;
    let mut next_payload = || {
        let length =
            |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let (frame, headers) = (length(0)?, length(4)?);
        let payload = bytes.get(PRELUDE.checked_add(headers)?..frame.checked_sub(CHECKSUM)?)?;
        bytes = bytes.get(frame..)?;
        Some(serde_json::from_slice::<Value>(payload).ok())
    };
    let events = std::iter::from_fn(&mut next_payload).flatten();
    events.map(unwrap_chunk).collect()
}

/// Bedrock's `InvokeModel` wraps each of the model's own events in base64.
fn unwrap_chunk(event: Value) -> Value {
    let inner = event["bytes"].as_str().and_then(from_base64);
    let inner = inner.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    inner.unwrap_or(event)
}
