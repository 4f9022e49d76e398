//! A stand-in for the providers. It forwards nothing, and answers the same way in every run.

mod chat;
mod converse;
mod example;
mod extras;
mod framing;
mod gemini;
mod interactions;
mod messages;
mod offer;
mod pattern;
mod responses;
mod turn;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::Value;

use super::api::{Api, Endpoint};
use super::line::Line;
use super::loopback::{Incoming, json_reply, refusal};
use super::off_host::{self, OffHostCall};
use offer::Offer;
use turn::{Answer, Turn};

/// How far the stand-in may go in making the program run its tools.
#[derive(Clone)]
pub(crate) struct ToolUse {
    /// The most calls in one run. A count that does not depend on the history always ends a loop.
    pub turns: usize,
    /// The only tool that may be called.
    pub only: Option<String>,
}

pub(super) struct StandIn {
    tools: ToolUse,
    received: Mutex<Received>,
}

/// What one run sent.
#[derive(Default)]
pub(super) struct Received {
    pub recording: Vec<u8>,
    pub requests: usize,
    /// Token counts, embeddings and the like.
    pub auxiliary_calls: usize,
    /// With the number of each one's request.
    pub off_host: Vec<(usize, OffHostCall)>,
    pub tools_offered: BTreeSet<String>,
    pub tool_calls: usize,
    /// A request required a tool call, and was answered with text.
    pub denied_a_tool_call: bool,
    /// The requests that were refused, each as a method and a path.
    pub unserved: BTreeSet<String>,
}

impl StandIn {
    pub(super) fn new(tools: ToolUse) -> Self {
        Self {
            tools,
            received: Mutex::default(),
        }
    }

    pub(super) fn end_run(&self) -> Received {
        std::mem::take(&mut self.received())
    }

    /// How many model requests this run has sent so far.
    pub(super) fn requests(&self) -> usize {
        self.received().requests
    }

    pub(super) fn answer(&self, call: &Incoming) -> Response {
        let endpoint = call.endpoint();
        if let Some(reply) = endpoint.and_then(|it| self.answer_model_call(it, call)) {
            return reply;
        }
        if let Some(reply) = extras::answer(call) {
            self.received().auxiliary_calls += 1;
            return json_reply(&reply);
        }
        let (status, why) = match endpoint {
            None => (StatusCode::NOT_FOUND, ""),
            Some(it) if it.passes_on() => (StatusCode::BAD_REQUEST, " (it has no `messages`)"),
            Some(_) => (StatusCode::BAD_REQUEST, " (its body is not a JSON object)"),
        };
        let request = call.summary() + why;
        let reason = format!("the stand-in cannot answer {request}");
        self.received().unserved.insert(request);
        refusal(status, &reason)
    }

    fn answer_model_call(&self, endpoint: Endpoint, call: &Incoming) -> Option<Response> {
        let (line, request) = Line::of(call)?;
        let api = endpoint.api_of(&request)?;
        let mut received = self.received();
        received.recording.extend(line.to_bytes().ok()?);
        received.requests += 1;
        let number = received.requests;
        let suspects = off_host::suspects(call).map(|suspect| (number, suspect));
        received.off_host.extend(suspects);
        let turn = Turn {
            number,
            input_tokens: extras::made_up_tokens(call),
            answer: self.choose(&request, &mut received),
            request: &request,
        };
        if !endpoint.streams(&request) {
            return Some(json_reply(&whole(api, &turn)));
        }
        let events = events(api, &turn);
        let asks_for_events = call.url.query_pairs().any(|(_, value)| value == "sse");
        Some(match api {
            _ if endpoint.is_bedrock && endpoint.passes_on() => {
                framing::aws(&Vec::from_iter(events.iter().map(framing::chunk)))?
            }
            Api::Converse => framing::aws(&events)?,
            Api::GenerateContent if !asks_for_events => json_reply(&events.into()),
            Api::Chat | Api::Interactions => framing::server_sent(&events, "data: [DONE]\n\n"),
            _ => framing::server_sent(&events, ""),
        })
    }

    fn choose(&self, request: &Value, received: &mut Received) -> Answer {
        let offer = Offer::in_request(request);
        received
            .tools_offered
            .extend(offer.names().map(str::to_owned));
        let call = offer.call(self.tools.only.as_deref());
        match call.filter(|_| received.tool_calls < self.tools.turns) {
            Some(call) => {
                received.tool_calls += 1;
                call
            }
            None => {
                received.denied_a_tool_call |= offer.requires_a_call();
                Answer::text_for(request, received.requests)
            }
        }
    }

    fn received(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn whole(api: Api, turn: &Turn) -> Value {
    match api {
        Api::Messages => messages::whole(turn),
        Api::Chat => chat::whole(turn),
        Api::Responses => responses::whole(turn),
        Api::Converse => converse::whole(turn),
        Api::GenerateContent => gemini::whole(turn),
        Api::Interactions => interactions::whole(turn),
    }
}

fn events(api: Api, turn: &Turn) -> Vec<Value> {
    match api {
        Api::Messages => messages::events(turn),
        Api::Chat => chat::events(turn),
        Api::Responses => responses::events(turn),
        Api::Converse => converse::events(turn),
        Api::GenerateContent => vec![gemini::whole(turn)],
        Api::Interactions => interactions::events(turn),
    }
}
