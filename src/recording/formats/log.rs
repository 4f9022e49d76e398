//! prefixlint's own JSON Lines, in all the spellings that a few lines of logging code produce.
//!
//! A line is a bare body, a body with fields around it, or an HTTP request and its response. The
//! last is also what claude-trace writes, and what one-call-a-file cassettes hold.

use serde_json::Value;

use super::usage::exclusive_usage;
use super::{cassette, http};
use crate::prompt::Usage;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::limits::ReadError;
use crate::recording::request::{FoundBody, PROMPT_KEYS, embedded_body, is_bare_body};
use crate::recording::{Exchange, time};

/// The newest value of a line's optional `prefixlint` field that this release reads.
pub(crate) const FORMAT_VERSION: u64 = 1;

const REQUEST: [&str; 8] = [
    "request",
    "body",
    "request_body",
    "requestBody",
    "req",
    "payload",
    "params",
    "kwargs",
];
const RESPONSE: [&str; 5] = ["response", "response_body", "responseBody", "res", "resp"];
const TIME: [&str; 10] = [
    "time",
    "timestamp",
    "ts",
    "at",
    "start_time",
    "startTime",
    "started_at",
    "created_at",
    "datetime",
    "@timestamp",
];
const CONVERSATION: [&str; 8] = [
    "conversation",
    "conversation_id",
    "conversationId",
    "session",
    "session_id",
    "sessionId",
    "thread_id",
    "threadId",
];
const DURATION_MS: [&str; 5] = [
    "duration_ms",
    "durationMs",
    "latency_ms",
    "latencyMs",
    "elapsed_ms",
];

pub(super) fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    if record.get("prefixlint").count() > Some(FORMAT_VERSION) {
        return Err(ReadError::NewerFormat(record.node.position().line));
    }
    match exchange(record, collector)? {
        Some(exchange) => collector.call(exchange),
        None => Ok(()),
    }
}

pub(super) fn exchange<'a>(
    record: &Object<'a>,
    collector: &mut Collector,
) -> Result<Option<Exchange<'a>>, ReadError> {
    let request = request(record);
    // Helicone's export is not read yet, and taking it for a plain log would get its order wrong.
    let is_helicone = record.has("request_created_at");
    let exchange = if is_http_request(request) {
        collector.tally.recognised = true;
        http_exchange(record, &request.object(), collector)?
    } else {
        let is_http_call = record.has("method") && record.any(&http::URL_KEYS).exists();
        collector.tally.recognised |= is_http_call;
        match embedded_body(request)? {
            body @ (FoundBody::Request(_) | FoundBody::Damaged) if !is_helicone => {
                http::exchange(record, body, collector)?
            }
            _ if is_bare_body(record) => {
                collector.tally.bare_bodies += 1;
                http::exchange(record, FoundBody::Request(record.node.slice()), collector)?
            }
            other if is_http_call => http::exchange(record, other, collector)?,
            _ => return collector.foreign(record.node).map(|()| None),
        }
    };
    let Some(exchange) = exchange else {
        return Ok(None);
    };
    let exchange = with_envelope(exchange, record)?;
    if exchange.time_ms.is_none() && record.any(&TIME).name().is_some() {
        let line = exchange.position.line;
        collector.tally.untimed.add(line..=line);
    }
    Ok(Some(exchange))
}

/// The field that holds the request. Another of these names may hold only its id.
pub(super) fn request<'a>(record: &Object<'a>) -> Node<'a> {
    let is_filled = |value: &Node| value.is_object() || value.text().starts_with("\"{");
    let mut values = REQUEST.iter().map(|key| record.get(key));
    values.find(is_filled).unwrap_or(record.any(&REQUEST))
}

/// Whether this is a request with a body inside, and not the body itself.
fn is_http_request(request: Node) -> bool {
    const HTTP_KEYS: [&str; 5] = ["body", "parsed_body", "method", "url", "uri"];
    let keys = [&HTTP_KEYS[..], &PROMPT_KEYS].concat();
    request
        .first_key(&keys)
        .is_some_and(|key| HTTP_KEYS.contains(&key))
}

fn http_exchange<'a>(
    record: &Object,
    request: &Object<'a>,
    collector: &mut Collector,
) -> Result<Option<Exchange<'a>>, ReadError> {
    let exchange = http::exchange(request, http::request_body(request)?, collector)?;
    let response = record.get("response");
    Ok(exchange.map(|exchange| {
        let sent = time::instant(request.any(&TIME));
        Exchange {
            time_ms: sent.or_else(|| cassette::recorded_at(record, response)),
            first_byte_ms: time::between(sent, response.get("timestamp")),
            ..exchange
        }
    }))
}

fn with_envelope<'a>(
    mut exchange: Exchange<'a>,
    record: &Object,
) -> Result<Exchange<'a>, ReadError> {
    http::add_response(&mut exchange, record.any(&RESPONSE))?;
    let usage = record.get("usage");
    exchange.usage = restated_usage(&usage.object());
    for key in ["usage", "usageMetadata", "error", "diagnostics"] {
        let is_restated = key == "usage" && exchange.usage.is_some();
        if let Some(value @ Value::Object(_)) = record.get(key).value().filter(|_| !is_restated) {
            exchange.reply.push(Value::from_iter([(key, value)]));
        }
    }
    // Beside a `timestamp`, a `time` is how long the call took.
    let times = TIME.iter().filter_map(|key| time::instant(record.get(key)));
    let time_ms = times.min_by_key(|time| !time::is_date(*time));
    let until_end = time::between(time_ms, record.any(&["end_time", "endTime", "ended_at"]));
    let url = record.any(&http::URL_KEYS).string();
    let model = record.any(&["model", "modelId", "model_id"]).name();
    let is_bare = exchange
        .body
        .as_ref()
        .is_some_and(|it| it.text() == record.node.text());
    Ok(Exchange {
        position: record.node.position(),
        url: exchange.url.or(url.map(|url| http::public_url(&url))),
        model: model.filter(|_| !is_bare),
        conversation: record.any(&CONVERSATION).name().or(exchange.conversation),
        time_ms: time_ms.or(exchange.time_ms),
        duration_ms: record.any(&DURATION_MS).count().or(until_end),
        first_byte_ms: record
            .any(&["first_byte_ms", "ttft_ms"])
            .count()
            .or(exchange.first_byte_ms),
        status: http::status(record).or(exchange.status),
        ..exchange
    })
}

/// Some loggers shorten Anthropic's names, whose `input_tokens` leaves out what was cached.
fn restated_usage(usage: &Object) -> Option<Usage> {
    usage.any(&["cache_read", "cache_write"]).present()?;
    let count = |key| usage.get(key).count().unwrap_or(0);
    let (read, write) = (count("cache_read"), count("cache_write"));
    Some(exclusive_usage(count("input_tokens"), read, write))
}
