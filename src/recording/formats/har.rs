//! HTTP Archives, as written by browsers, mitmproxy and Polly.

use serde_json::Value;

use super::format::{Format, read_each};
use super::http;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::limits::ReadError;
use crate::recording::request::{embedded_body, encoded_body};
use crate::recording::{Exchange, payload, time};

pub(super) const ARCHIVE: Format = Format {
    claims: |record| record.get("log").first_key(&["entries"]).is_some(),
    read: |record, collector| read_each(record.get("log").get("entries"), collector, read_entry),
};

fn read_entry(entry: &Object, collector: &mut Collector) -> ReadResult {
    let request = entry.get("request").object();
    let posted = request.get("postData").object();
    let body = match is_base64(&posted) {
        true => encoded_body(posted.get("text"))?,
        false => embedded_body(posted.get("text"))?,
    };
    let Some(exchange) = http::exchange(&request, body, collector)? else {
        return Ok(());
    };
    let response = entry.get("response").object();
    let duration_ms = entry.get("time").count();
    let receiving_ms = entry.get("timings").get("receive").count();
    collector.call(Exchange {
        time_ms: time::instant(entry.get("startedDateTime")),
        duration_ms,
        first_byte_ms: duration_ms
            .zip(receiving_ms)
            .and_then(|(all, end)| all.checked_sub(end)),
        status: http::status(&response),
        reply: reply(&response.get("content").object())?,
        ..exchange
    })
}

fn is_base64(content: &Object) -> bool {
    content.get("encoding").is("base64")
}

fn reply(content: &Object) -> Result<Vec<Value>, ReadError> {
    let text = content.get("text");
    match polly_chunks(text, content.get("_isBinary").is_true()) {
        Some(bytes) => payload::reply_in_bytes(&bytes, text),
        None if is_base64(content) => http::encoded_reply(text),
        None => payload::reply(text),
    }
}

/// Polly keeps a compressed response as a JSON array of chunks: in base64, or once in hex.
fn polly_chunks(text: Node, is_hex: bool) -> Option<Vec<u8>> {
    let chunks: Vec<String> = serde_json::from_str(&text.string()?).ok()?;
    let decode = |chunk: &String| match is_hex {
        true => payload::from_hex(chunk),
        false => payload::from_base64(chunk),
    };
    Some(
        chunks
            .iter()
            .map(decode)
            .collect::<Option<Vec<_>>>()?
            .concat(),
    )
}
