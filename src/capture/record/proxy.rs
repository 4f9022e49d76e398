//! Forwards a request to its upstream, and the reply back as it comes.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::body::Body;
use axum::http::header::{ACCEPT_ENCODING, CONNECTION, EXPECT, HOST};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use reqwest::{Client, Url};
use serde_json::json;

use super::log::Log;
use crate::capture::line::{Line, Timing, text_of};
use crate::capture::loopback::{Incoming, refusal};
use crate::wire::reply;
use crate::{http, recording};

/// Headers that speak of one connection, and so are not passed on (RFC 9110, section 7.6.1).
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];
/// How much of a reply is searched for usage. All of it is passed on.
const KEPT_REPLY_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Proxy {
    client: Client,
    log: Arc<Log>,
}

impl Proxy {
    pub(super) fn new(upstream: &Url, log: Arc<Log>) -> Result<Self> {
        Ok(Self {
            client: http::client(upstream)?,
            log,
        })
    }

    pub(super) async fn forward(self, call: Incoming) -> Response {
        let mut open = call.api().and_then(|_| OpenCall::begin(&call, self.log));
        let origin = http::origin(&call.url);
        let mut headers = end_to_end(call.headers);
        // Without `Accept-Encoding` the reply comes plain, and its usage can be read.
        for name in [HOST, EXPECT, ACCEPT_ENCODING] {
            headers.remove(name);
        }
        let request = self.client.request(call.method, call.url).headers(headers);
        let reply = request.body(call.body).send().await;
        let status = reply
            .as_ref()
            .map_or(StatusCode::BAD_GATEWAY, reqwest::Response::status);
        if let Some(open) = &mut open {
            open.line.status = Some(status.as_u16());
        }
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) => {
                let error = anyhow::Error::from(error.without_url());
                return refusal(status, &format!("cannot reach {origin}: {error:#}"));
            }
        };
        let headers = end_to_end(reply.headers().clone());
        let chunks = reply.bytes_stream().inspect_ok(move |chunk| {
            if let Some(open) = &mut open {
                open.hear(chunk);
            }
        });
        (status, headers, Body::from_stream(chunks)).into_response()
    }
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    let listed = headers
        .get(CONNECTION)
        .and_then(|names| names.to_str().ok());
    let listed = listed.unwrap_or_default().to_owned();
    for name in listed.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    headers
}

/// A model call under way. Its line is written when it is dropped, so however it ends: a call that
/// the program abandons has still met the cache.
struct OpenCall {
    line: Line,
    log: Arc<Log>,
    sent_at: Timestamp,
    started: Instant,
    first_byte_ms: Option<u128>,
    reply: Vec<u8>,
}

impl OpenCall {
    fn begin(call: &Incoming, log: Arc<Log>) -> Option<Self> {
        let Some((line, _)) = Line::of(call) else {
            log.miss("its body is not a JSON object");
            return None;
        };
        Some(Self {
            line,
            log,
            sent_at: Timestamp::now(),
            started: Instant::now(),
            first_byte_ms: None,
            reply: Vec::new(),
        })
    }

    fn hear(&mut self, chunk: &[u8]) {
        self.first_byte_ms
            .get_or_insert(self.started.elapsed().as_millis());
        if self.reply.len() < KEPT_REPLY_BYTES {
            self.reply.extend_from_slice(chunk);
        }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.line.timing = Some(Timing {
            time: format!("{:.3}", self.sent_at),
            duration_ms: self.started.elapsed().as_millis(),
            first_byte_ms: self.first_byte_ms,
        });
        let events = recording::events_in_text(&text_of(&self.reply));
        self.line.usage = reply::stated_usage(&events);
        let diagnosis = reply::diagnosis(&events);
        self.line.diagnostics = diagnosis.map(|kind| json!({"cache_miss_reason": {"type": kind}}));
        self.log.append(&self.line);
    }
}
