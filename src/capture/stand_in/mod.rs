//! A stand-in for the providers. It forwards nothing, and answers the same way in every run.

mod chat;
mod example;
mod extras;
mod messages;
mod pattern;
mod responses;
mod turn;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::api::Api;
use super::line::Line;
use super::loopback::{Incoming, json_reply, refusal};
use turn::{Answer, Offer, Turn};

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
    heard: Mutex<Heard>,
}

/// What one run sent.
#[derive(Default)]
pub(super) struct Heard {
    pub recording: Vec<u8>,
    pub requests: usize,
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
            heard: Mutex::default(),
        }
    }

    pub(super) fn end_run(&self) -> Heard {
        std::mem::take(&mut self.heard())
    }

    pub(super) fn answer(&self, call: &Incoming) -> Response {
        let (reply, status, why) = match call.api() {
            Some(api) => (
                self.answer_model_call(api, call),
                StatusCode::BAD_REQUEST,
                " (its body is not a JSON object)",
            ),
            None => (
                extras::answer(call).as_ref().map(json_reply),
                StatusCode::NOT_FOUND,
                "",
            ),
        };
        reply.unwrap_or_else(|| {
            let request = format!("{} {}{why}", call.method, call.url.path());
            let reason = format!("the stand-in cannot answer {request}");
            self.heard().unserved.insert(request);
            refusal(status, &reason)
        })
    }

    fn answer_model_call(&self, api: Api, call: &Incoming) -> Option<Response> {
        let (line, request) = Line::of(call)?;
        let mut heard = self.heard();
        heard.recording.extend(line.to_bytes().ok()?);
        heard.requests += 1;
        let turn = Turn {
            number: heard.requests,
            input_tokens: extras::made_up_tokens(call),
            answer: self.choose(&request, &mut heard),
            request: &request,
        };
        Some(match (api, request["stream"] == true) {
            (Api::Messages, false) => json_reply(&messages::whole(&turn)),
            (Api::Messages, true) => event_stream(&messages::events(&turn), ""),
            (Api::Chat, false) => json_reply(&chat::whole(&turn)),
            (Api::Chat, true) => event_stream(&chat::events(&turn), "data: [DONE]\n\n"),
            (Api::Responses, false) => json_reply(&responses::whole(&turn)),
            (Api::Responses, true) => event_stream(&responses::events(&turn), ""),
        })
    }

    fn choose(&self, request: &Value, heard: &mut Heard) -> Answer {
        let offer = Offer::in_request(request);
        heard.tools_offered.extend(offer.names().map(str::to_owned));
        let call = offer.call(self.tools.only.as_deref());
        match call.filter(|_| heard.tool_calls < self.tools.turns) {
            Some(call) => {
                heard.tool_calls += 1;
                call
            }
            None => {
                heard.denied_a_tool_call |= offer.requires_a_call();
                Answer::text_for(request, heard.requests)
            }
        }
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn event_stream(events: &[Value], ending: &str) -> Response {
    let frames = events.iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    let body = frames.collect::<String>() + ending;
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
