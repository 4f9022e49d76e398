//! LiteLLM's standard logging payload, which holds the caller's input before translation.

use super::format::Format;
use super::http;
use super::usage::inclusive_usage;
use crate::prompt::Usage;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{self, Node, Object};
use crate::recording::{Body, Dropped, Exchange, time};

const REDACTED: &str = "redacted-by-litellm";
const TRUNCATED: [&str; 2] = ["[base64_data truncated", "litellm_truncated"];

pub(super) const PAYLOAD: Format = Format {
    claims: |record| {
        ["call_type", "startTime", "model_parameters"]
            .into_iter()
            .all(|key| record.has(key))
    },
    read,
};

fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    let call_type = record.get("call_type").string().unwrap_or_default();
    let is_chat = ["completion", "messages", "responses"]
        .into_iter()
        .any(|kind| call_type.ends_with(kind));
    // An answer from LiteLLM's own response cache never reached the provider.
    if !is_chat || call_type.contains("text_") || record.get("cache_hit").is_true() {
        return Ok(());
    }
    let messages = record.get("messages");
    let is_kept = messages.exists() && !messages.text().contains(REDACTED);
    let body = is_kept.then(|| rebuild(record, &call_type));
    let time_ms = time::instant(record.get("startTime"));
    let usage = record.get("metadata").get("usage_object");
    let response = record.get("response");
    let failed = record.get("status").is("failure");
    let error_code = record.get("error_information").get("error_code").count();
    let id = response.get("id").value();
    collector.call(Exchange {
        position: record.node.position(),
        body,
        url: record
            .get("api_base")
            .name()
            .map(|url| http::public_url(&url)),
        model: record.get("model").name(),
        // A trace id is made up for each call unless the caller sets it.
        conversation: record.get("session_id").name(),
        time_ms,
        duration_ms: time::between(time_ms, record.get("endTime")),
        first_byte_ms: time::between(time_ms, record.get("completionStartTime")),
        status: Some(match failed {
            true => error_code.and_then(|it| it.try_into().ok()).unwrap_or(500),
            false => 200,
        }),
        reply: Vec::from_iter(id.map(|id| serde_json::json!({"id": id}))),
        usage: restate(&usage.or(response.get("usage")).object()).filter(|_| !failed),
        dropped: Dropped {
            text: TRUNCATED.iter().any(|it| messages.text().contains(it)),
            ..Dropped::default()
        },
        ..Exchange::default()
    })
}

fn rebuild(record: &Object, call_type: &str) -> Body<'static> {
    let parameters = record.get("model_parameters").object();
    let messages = record.get("messages");
    let mut members = vec![("model", record.get("model").slice())];
    let settings = parameters.members.iter();
    let settings = settings.filter(|(key, _)| {
        ![
            "model",
            "messages",
            "input",
            "extra_headers",
            "headers",
            "api_key",
        ]
        .contains(key)
    });
    members.extend(settings.map(|(key, value)| (*key, value.slice())));

    // The system prompt of a native call is logged as its first message.
    let first = messages.first_element();
    if call_type.ends_with("messages") && first.get("role").is("system") {
        if !parameters.has("system") {
            members.push(("system", first.get("content").slice()));
        }
        let turns = messages.elements().skip(1).map(Node::slice);
        members.push(("messages", json::array(turns)));
    } else if call_type.ends_with("responses") {
        members.push(("input", messages.slice()));
    } else {
        members.push(("messages", messages.slice()));
    }
    json::object(members)
}

fn restate(usage: &Object) -> Option<Usage> {
    let details = usage.any(&["prompt_tokens_details", "input_tokens_details"]);
    let count = |key, detail| usage.get(key).or(details.get(detail)).count().unwrap_or(0);
    let by_lifetime = details.get("cache_creation_token_details");
    let input = usage.any(&["prompt_tokens", "input_tokens"]).count();
    Some(Usage {
        long_write: by_lifetime
            .get("ephemeral_1h_input_tokens")
            .count()
            .unwrap_or(0),
        ..inclusive_usage(
            input.filter(|input| *input > 0)?,
            count("cache_read_input_tokens", "cached_tokens"),
            count("cache_creation_input_tokens", "cache_write_tokens"),
        )
    })
}
