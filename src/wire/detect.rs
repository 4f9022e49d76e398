//! Tells a request's dialect from its URL or, failing that, from its shape.

use memchr::memmem;
use serde_json::value::RawValue;

use super::fields::Fields;
use super::gemini;
use super::request::Dialect;

/// Why an exchange gave no request.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unread {
    /// It is some other HTTP call: embeddings, a token count, telemetry.
    NotAModelCall,
    /// It went to a model, but its body is in no dialect that is known.
    UnknownShape,
}

/// How the paths of model calls end. Bedrock's `invoke` and Vertex's `rawPredict` take the vendor's own body.
const ENDPOINTS: [(&str, Option<Dialect>); 12] = [
    ("/messages", Some(Dialect::Messages)),
    ("/chat/completions", Some(Dialect::Chat)),
    ("/responses", Some(Dialect::Responses)),
    ("/converse", Some(Dialect::Converse)),
    ("/converse-stream", Some(Dialect::Converse)),
    (":generateContent", Some(Dialect::Gemini)),
    (":streamGenerateContent", Some(Dialect::Gemini)),
    ("/interactions", Some(Dialect::Interactions)),
    ("/invoke", None),
    ("/invoke-with-response-stream", None),
    (":rawPredict", None),
    (":streamRawPredict", None),
];
/// Calls whose bodies look like a model call's, but that meet no cache.
const OTHER_ENDPOINTS: [&str; 11] = [
    "/count_tokens",
    "/count-tokens",
    ":countTokens",
    "/input_tokens",
    "/embeddings",
    "/moderations",
    "/audio/",
    "/images/",
    "/cachedContents",
    "/responses/compact",
    "/rerank",
];

pub(super) fn dialect(url: &str, fields: &Fields, model: &str) -> Result<Dialect, Unread> {
    if OTHER_ENDPOINTS
        .iter()
        .any(|endpoint| url.contains(endpoint))
        || model.contains("embed")
    {
        return Err(Unread::NotAModelCall);
    }
    let endpoint = endpoint(url);
    let named = endpoint.and_then(|(_, dialect)| *dialect);
    if let Some(messages) = &fields.messages {
        let listed = [Dialect::Messages, Dialect::Chat, Dialect::Converse];
        Ok(named
            .filter(|dialect| listed.contains(dialect))
            .unwrap_or_else(|| by_shape(fields, messages, model)))
    } else if gemini::CONTENTS.iter().any(|list| fields.has(&list[1..])) {
        Ok(Dialect::Gemini)
    } else if !model.is_empty()
        && (named == Some(Dialect::Interactions)
            || endpoint.is_none() && is_interaction(fields, model))
    {
        Ok(Dialect::Interactions)
    } else if named == Some(Dialect::Responses)
        && ["input", "prompt", "model"]
            .iter()
            .any(|key| fields.has(key))
        || endpoint.is_none() && fields.has("model") && fields.has("input")
    {
        Ok(Dialect::Responses)
    } else if !model.is_empty() && may_reach_a_model(url) {
        Err(Unread::UnknownShape)
    } else {
        Err(Unread::NotAModelCall)
    }
}

fn endpoint(url: &str) -> Option<&'static (&'static str, Option<Dialect>)> {
    let url = url.trim_end_matches('/');
    ENDPOINTS.iter().find(|(ending, _)| url.ends_with(ending))
}

pub(super) fn may_reach_a_model(url: &str) -> bool {
    url.is_empty() || endpoint(url).is_some()
}

/// Gemini's Interactions and OpenAI's Responses both have a `model` and an `input`.
fn is_interaction(fields: &Fields, model: &str) -> bool {
    let own_fields = [
        "system_instruction",
        "previous_interaction_id",
        "generation_config",
        "cached_content",
    ];
    fields.has("input")
        && (own_fields.iter().any(|name| fields.has(name))
            || model.starts_with("gemini") && !fields.has("instructions"))
}

/// The dialect of a body with `messages`.
fn by_shape(fields: &Fields, messages: &[&RawValue], model: &str) -> Dialect {
    let any_field = |names: &[&str]| names.iter().any(|name| fields.has(name));
    // A quote within a JSON string is escaped, so these cannot match prompt text.
    let mentions = |raw: Option<&RawValue>, words: &[&str]| {
        raw.is_some_and(|raw| {
            words
                .iter()
                .any(|word| memmem::find(raw.get().as_bytes(), word.as_bytes()).is_some())
        })
    };
    let (opening, tools) = (messages.first().copied(), fields.raw("tools"));
    if any_field(&["modelId", "toolConfig", "inferenceConfig", "schemaVersion"])
        || !fields.has("model")
            && mentions(opening, &["\"text\""])
            && !mentions(opening, &["\"type\""])
        || !fields.has("model") && mentions(opening, &["\"cachePoint\""])
    {
        Dialect::Converse
    } else if any_field(&["system", "anthropic_version"]) || mentions(tools, &["\"input_schema\""])
    {
        Dialect::Messages
    } else if !model.contains("claude")
        || model.contains('/')
        || mentions(tools, &["\"function\""])
        || mentions(opening, &["\"system\"", "\"developer\""])
    {
        Dialect::Chat
    } else {
        Dialect::Messages
    }
}

/// The model in a Bedrock, Vertex, Gemini or Azure path.
pub(super) fn model_in(url: &str) -> Option<String> {
    let (_, rest) = ["/models/", "/model/", "/deployments/"]
        .iter()
        .find_map(|before| url.rsplit_once(before))?;
    let id = ENDPOINTS
        .iter()
        .find_map(|(ending, _)| rest.strip_suffix(ending))?;
    Some(
        percent_encoding::percent_decode_str(id)
            .decode_utf8_lossy()
            .into_owned(),
    )
}
