//! Finds the request body in a record, and tells model calls from other JSON.
//!
//! Only `wire` understands a body. This much is needed to know whether a file is a recording.

use super::json::{Node, Object};
use super::limits::ReadError;
use super::{Body, Exchange, payload};
use crate::text;

/// A request to a model has at least one of these.
pub(super) const PROMPT_KEYS: [&str; 9] = [
    "messages",
    "contents",
    "input",
    "prompt",
    "tools",
    "system",
    "instructions",
    "previous_response_id",
    "previous_interaction_id",
];

/// What tells a request from a row of training data, which has `messages` too.
const SETTING_KEYS: [&str; 8] = [
    "max_tokens",
    "max_completion_tokens",
    "anthropic_version",
    "inferenceConfig",
    "toolConfig",
    "generationConfig",
    "systemInstruction",
    "system_instruction",
];

const ENDPOINTS: [&str; 13] = [
    "/v1/messages",
    "/chat/completions",
    "/responses",
    "/v1/interactions",
    "/v1beta/interactions",
    "/converse",
    "/converse-stream",
    "/invoke",
    "/invoke-with-response-stream",
    ":generateContent",
    ":streamGenerateContent",
    ":rawPredict",
    ":streamRawPredict",
];

pub(super) fn mentions_a_model_endpoint(text: &str) -> bool {
    ENDPOINTS.iter().any(|endpoint| text.contains(endpoint))
}

pub(super) fn is_model_endpoint(url: &str) -> bool {
    ENDPOINTS.iter().any(|endpoint| url.ends_with(endpoint))
}

/// Whether a body that stops short of its messages had started like a request.
pub(super) fn began_a_body(body: Node) -> bool {
    let body = body.object();
    body.get("model").is_string()
        && body.any(&SETTING_KEYS).exists()
        && body.any(&["tools", "system"]).exists()
}

/// Whether an object is a request body, when nothing around it says so.
pub(super) fn is_bare_body(body: &Object) -> bool {
    let names_model = body.any(&["model", "modelId"]).is_string();
    let has_settings = body.any(&SETTING_KEYS).exists();
    let input = body.get("input");
    let has_turns = body.get("messages").is_array();
    let gemini_turn = body.get("contents").first_element();
    (has_turns && (names_model || has_settings))
        || (names_model && (input.is_array() || input.is_string()))
        || (names_model && body.has("contents") && body.has("config"))
        || (gemini_turn.get("parts").exists()
            && (names_model || has_settings || !is_answered(body)))
}

/// Whether the model has the last word, as in a data set or a saved chat.
fn is_answered(body: &Object) -> bool {
    let last = body.any(&["messages", "contents"]).elements().last();
    last.is_some_and(|turn| turn.get("role").is("assistant") || turn.get("role").is("model"))
}

/// The stricter test for files that nobody named.
pub(super) fn is_surely_a_model_call(exchange: &Exchange) -> bool {
    let Some(body) = &exchange.body else {
        return true;
    };
    let body = body.root().object();
    let is_data_row = is_answered(&body) && !body.any(&SETTING_KEYS).exists();
    // Rows of evaluations and many configs have a `model` and an `input`.
    let is_only_input = body.get("input").is_string()
        && !body
            .any(&["instructions", "system_instruction", "tools"])
            .exists()
        && exchange.reply.is_empty();
    (exchange.model.is_some() && body.any(&["messages", "contents", "input"]).is_array())
        || exchange.url.as_deref().is_some_and(is_model_endpoint)
        || (is_bare_body(&body) && !is_data_row && !is_only_input)
}

/// Gemini's `v1internal` endpoint takes the model beside the request.
pub(super) fn is_envelope(body: Node) -> bool {
    body.get("request").get("contents").is_array() && body.get("model").is_string()
}

pub(super) enum FoundBody<'a> {
    Request(Body<'a>),
    Damaged,
    /// Nothing, or no JSON object.
    Missing,
    /// The body of some other call.
    Other,
}

/// The body in a value that holds it parsed, as text or as bytes.
pub(super) fn embedded_body(embedded: Node) -> Result<FoundBody, ReadError> {
    let body = if let Some(bytes) = payload::binary(embedded) {
        decoded(&bytes, embedded)?
    } else if embedded.is_string() {
        embedded.unquoted()
    } else {
        embedded.slice()
    };
    classify(body, embedded.is_string())
}

/// The body in a string of base64.
pub(super) fn encoded_body(embedded: Node) -> Result<FoundBody, ReadError> {
    match embedded.string().and_then(|it| payload::from_base64(&it)) {
        Some(bytes) => classify(decoded(&bytes, embedded)?, true),
        None => Ok(FoundBody::Other),
    }
}

fn decoded(bytes: &[u8], place: Node) -> Result<Body<'static>, ReadError> {
    let text = text::read(&payload::expand(bytes, place)?[..])?;
    Ok(Body::opaque(text, place.position()))
}

fn classify(body: Body, needs_validating: bool) -> Result<FoundBody, ReadError> {
    Ok(if !body.root().is_object() {
        FoundBody::Missing
    } else if body.root().first_key(&PROMPT_KEYS).is_none() && !is_envelope(body.root()) {
        FoundBody::Other
    } else if needs_validating && !body.is_valid()? {
        FoundBody::Damaged
    } else {
        FoundBody::Request(body)
    })
}
