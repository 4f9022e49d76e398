//! Forwards a request to its upstream, and the reply back as it comes.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use axum::body::Body;
use axum::http::header::{ACCEPT_ENCODING, CONNECTION, EXPECT, HOST};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use reqwest::Client;
use serde_json::json;

use super::log::Log;
use super::signing::Signer;
use crate::capture::line::{CallTimes, Line, text_of};
use crate::capture::loopback::{Incoming, refusal};
use crate::capture::off_host;
use crate::os::http;
use crate::recording;
use crate::wire::reply;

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
    /// One for each origin, made at first use: loading the system's certificates is slow.
    clients: Arc<Mutex<HashMap<String, Client>>>,
    signer: Option<Signer>,
    log: Arc<Log>,
}

impl Proxy {
    pub(super) fn new(signer: Option<Signer>, log: Arc<Log>) -> Self {
        Self {
            clients: Arc::default(),
            signer,
            log,
        }
    }

    /// Makes `call` fit to be sent, and gives the client to send it with.
    fn prepare(&self, call: &mut Incoming) -> Result<Client> {
        call.headers = end_to_end(std::mem::take(&mut call.headers));
        // Without `Accept-Encoding` the reply comes plain, and its usage can be read.
        for name in [HOST, EXPECT, ACCEPT_ENCODING] {
            call.headers.remove(name);
        }
        if let Some(signer) = &self.signer {
            signer.sign(call)?;
        }
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match clients.entry(http::origin(&call.url)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(http::client(&call.url)?).clone(),
        })
    }

    pub(super) async fn forward(self, mut call: Incoming) -> Response {
        let summary = call.summary();
        let client = match self.prepare(&mut call) {
            Ok(client) => client,
            Err(error) => {
                self.log.miss(&format!("{summary} was refused: {error:#}"));
                return refusal(StatusCode::FORBIDDEN, &format!("{error:#}"));
            }
        };
        let mut open = OpenCall::begin(&call, &self.log);
        if open.is_none() {
            self.log.pass(summary);
        }
        let origin = http::origin(&call.url);
        let request = client.request(call.method, call.url).headers(call.headers);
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
    /// `None` if it is no model call, or cannot be written.
    fn begin(call: &Incoming, log: &Arc<Log>) -> Option<Self> {
        let endpoint = call.endpoint()?;
        let Some((line, body)) = Line::of(call) else {
            if !endpoint.passes_on() {
                log.miss("its body is not a JSON object");
            }
            return None;
        };
        endpoint.api_of(&body)?;
        for suspect in off_host::suspects(call).filter(|suspect| suspect.is_certain) {
            log.notice(&suspect.client.notice);
        }
        Some(Self {
            line,
            log: Arc::clone(log),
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
        self.line.timing = Some(CallTimes {
            time: format!("{:.3}", self.sent_at),
            duration_ms: self.started.elapsed().as_millis(),
            first_byte_ms: self.first_byte_ms,
        });
        // An AWS event stream starts with the high byte of a length.
        let events = match self.reply.first() {
            Some(0) => recording::aws_events(&self.reply),
            _ => recording::events_in_text(&text_of(&self.reply)),
        };
        self.line.usage = reply::stated_usage(&events);
        let diagnosis = reply::diagnosis(&events);
        self.line.diagnostics = diagnosis.map(|kind| json!({"cache_miss_reason": {"type": kind}}));
        self.log.append(&self.line);
    }
}
