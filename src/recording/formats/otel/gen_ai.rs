//! The GenAI semantic conventions, which keep a prompt's text but not its markers.
//!
//! The request is rebuilt in the shape of OpenAI's Chat, which has a place for every part.

use super::attributes::Attributes;
use super::chat;
use crate::recording::formats::reported;
use crate::recording::formats::usage::inclusive_usage;
use crate::recording::json::{self, Node};
use crate::recording::request::is_bare_body;
use crate::recording::{Body, Dropped, Exchange};

const MODEL: [&str; 2] = ["gen_ai.request.model", "gen_ai.response.model"];

/// Spans for agents and tools repeat the model and usage of the calls inside them.
pub(super) fn is_model_call(attributes: &Attributes) -> bool {
    let operation = attributes.any(&["gen_ai.operation.name", "llm.request.type"]);
    let is_chat = ["chat", "generate_content", "text_completion", "completion"]
        .into_iter()
        .any(|name| operation.is(name));
    attributes.any(&MODEL).exists() && (is_chat || !operation.exists())
}

pub(super) fn exchange(attributes: &Attributes) -> Exchange<'static> {
    let count = |names: &[&str]| {
        let mut names = names.iter().map(|name| format!("gen_ai.usage.{name}"));
        names.find_map(|name| attributes.get(&name).count())
    };
    let read = count(&["cache_read.input_tokens", "cache_read_input_tokens"]);
    let write = count(&[
        "cache_creation.input_tokens",
        "cache_write.input_tokens",
        "cache_creation_input_tokens",
    ]);
    let input = count(&["input_tokens", "prompt_tokens"]);
    let model = attributes.any(&MODEL);
    let body = chat::request(model, tools(attributes), messages(attributes));
    // Google's ADK keeps the arguments that it gives the Gemini SDK.
    let arguments = attributes.structure("gcp.vertex.agent.llm_request");
    let body =
        body.or_else(|| is_bare_body(&arguments.root().object()).then(|| arguments.into_owned()));
    Exchange {
        model: model.name(),
        usage: input.map(|input| inclusive_usage(input, read.unwrap_or(0), write.unwrap_or(0))),
        dropped: Dropped {
            markers: body.as_ref().is_some_and(|it| !reported::has_markers(it)),
            // Media is left out, and so is a long attribute's end.
            text: body.is_none() || has_omissions(attributes),
            ..Dropped::default()
        },
        body,
        ..Exchange::default()
    }
}

fn has_omissions(attributes: &Attributes) -> bool {
    ["gen_ai.system_instructions", "gen_ai.tool.definitions"]
        .into_iter()
        .any(|name| attributes.get(name).exists() && !attributes.structure(name).root().exists())
}

fn tools(attributes: &Attributes) -> Vec<Body<'static>> {
    let definitions = attributes.structure("gen_ai.tool.definitions");
    let flattened = attributes.list("llm.request.functions");
    let flattened = flattened.iter().map(|function| {
        let declaration = json::object([
            ("name", function.get("name").slice()),
            ("description", function.get("description").slice()),
            (
                "parameters",
                function.any(&["parameters", "input_schema"]).structure(),
            ),
        ]);
        chat::tool(declaration.root())
    });
    let tools = definitions.root().elements().map(chat::tool);
    tools.chain(flattened).collect()
}

fn messages(attributes: &Attributes) -> Vec<Body<'static>> {
    let mut turns = Vec::new();
    let input = attributes.structure("gen_ai.input.messages");
    for message in input.root().elements() {
        add_turn(
            message.get("role").slice(),
            message.get("parts"),
            &mut turns,
        );
    }
    turns.extend(attributes.list("gen_ai.prompt").iter().map(flattened_turn));
    if turns.is_empty() {
        return turns;
    }
    let mut messages = Vec::new();
    let instructions = attributes.structure("gen_ai.system_instructions");
    let plain_instructions = attributes.get("gen_ai.system_instructions");
    let role = json::string("system");
    if instructions.root().is_array() {
        add_turn(role, instructions.root(), &mut messages);
    } else if plain_instructions.exists() {
        messages.push(chat::message(role, plain_instructions.slice(), Vec::new()));
    }
    messages.extend(turns);
    messages
}

/// Chat gives each tool result a message of its own.
fn add_turn(role: Body, parts: Node, messages: &mut Vec<Body<'static>>) {
    let (mut content, mut calls) = (Vec::new(), Vec::new());
    for part in parts.elements().map(Node::object) {
        match part.get("type").string().as_deref() {
            Some("text") => content.push(json::object([
                ("type", json::string("text")),
                ("text", part.any(&["content", "text"]).slice()),
                ("cache_control", part.get("cache_control").slice()),
            ])),
            Some("tool_call") => {
                calls.push(chat::tool_call(
                    part.get("id"),
                    part.get("name"),
                    part.get("arguments"),
                ));
            }
            Some("tool_call_response") => {
                let result = part.any(&["response", "result"]);
                messages.push(chat::tool_result(part.get("id"), result));
            }
            _ => content.push(part.node.slice().into_owned()),
        }
    }
    if !content.is_empty() || !calls.is_empty() {
        messages.push(chat::message(role, chat::list(content), calls));
    }
}

/// The older attributes, `gen_ai.prompt.0.role` and so on.
fn flattened_turn(turn: &Attributes) -> Body<'static> {
    let content = turn.get("content");
    if let Some(id) = turn.get("tool_call_id").present() {
        return chat::tool_result(id, content);
    }
    let calls = turn.list("tool_calls");
    let calls = calls
        .iter()
        .map(|call| chat::tool_call(call.get("id"), call.get("name"), call.get("arguments")));
    // A list of blocks is stored as its JSON.
    let blocks = content.structure();
    let content = match blocks.root().first_element().get("type").exists() {
        true => blocks,
        false => content.slice(),
    };
    chat::message(turn.get("role").slice(), content, calls.collect())
}
