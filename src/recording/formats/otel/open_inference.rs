//! OpenInference attributes. Instruments for a provider's SDK keep the whole request.

use super::attributes::Attributes;
use super::chat;
use crate::recording::formats::reported;
use crate::recording::formats::usage::inclusive_usage;
use crate::recording::json;
use crate::recording::request::is_bare_body;
use crate::recording::{Body, Dropped, Exchange};

const REDACTED: &str = "__REDACTED__";

pub(super) fn exchange(attributes: &Attributes) -> Exchange<'static> {
    let model = attributes.any(&["llm.request.model_name", "llm.model_name"]);
    let input = attributes.structure("input.value");
    // A framework's instrument stores its own objects there, which have no `role`.
    let is_whole = is_bare_body(&input.root().object());
    let body = match is_whole {
        true => Some(input.into_owned()),
        false => chat::request(model, tools(attributes), messages(attributes)),
    };
    let reply = reported::native_reply(attributes.structure("output.value").root());
    let count = |name: &str| attributes.get(&format!("llm.token_count.{name}")).count();
    let cached = |name| count(name).unwrap_or(0);
    let usage = count("prompt").map(|input| {
        let read = cached("prompt_details.cache_read");
        inclusive_usage(input, read, cached("prompt_details.cache_write"))
    });
    Exchange {
        model: model.name(),
        usage: usage.filter(|_| reply.is_empty() || !is_whole),
        dropped: Dropped {
            markers: !is_whole,
            // Flattened messages overflow the limit of 128 attributes.
            text: !is_whole || body.as_ref().is_some_and(|it| it.text().contains(REDACTED)),
            ..Dropped::default()
        },
        body,
        reply: if is_whole { reply } else { Vec::new() },
        ..Exchange::default()
    }
}

fn tools(attributes: &Attributes) -> Vec<Body<'static>> {
    let schema = |tool: &Attributes| chat::tool(tool.structure("tool.json_schema").root());
    attributes.list("llm.tools").iter().map(schema).collect()
}

fn messages(attributes: &Attributes) -> Vec<Body<'static>> {
    let turns = attributes.list("llm.input_messages");
    turns.iter().map(message).collect()
}

fn message(turn: &Attributes) -> Body<'static> {
    let text = turn.get("message.content");
    if let Some(id) = turn.get("message.tool_call_id").present() {
        return chat::tool_result(id, text);
    }
    let parts = turn.list("message.contents");
    let parts = parts.iter().filter_map(|part| {
        let text = part.get("message_content.text").present()?;
        Some(json::object([
            ("type", json::string("text")),
            ("text", text.slice()),
        ]))
    });
    let content = match text.present() {
        Some(text) => text.slice(),
        None => chat::list(parts.collect()),
    };
    let calls = turn.list("message.tool_calls");
    let calls = calls.iter().map(|call| {
        let function = |field| call.get(&format!("tool_call.function.{field}"));
        chat::tool_call(
            call.get("tool_call.id"),
            function("name"),
            function("arguments"),
        )
    });
    chat::message(turn.get("message.role").slice(), content, calls.collect())
}
