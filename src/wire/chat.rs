//! OpenAI Chat Completions, also as gateways and other hosts speak it.

use serde_json::Value;

use super::assembly::Assembly;
use super::content::{self, Parts, take};
use super::request::Kind;
use super::{anthropic, openai};
use crate::prompt::Layer;
use crate::rules::Setting;

pub(super) fn read(assembly: &mut Assembly) {
    for list in ["/tools", "/functions"] {
        assembly.add_layer(Layer::Tools, list, |parts, tools| {
            parts.add_each("", tools, content::tool_kind)
        });
    }
    assembly.add_messages("/messages", message);
    openai::read_options(assembly);
    anthropic::read_reasoning(assembly, "");
    assembly.read_setting(Setting::Effort, "/reasoning_effort", &[]);
    assembly.read_setting(Setting::Verbosity, "/verbosity", &["medium"]);
    assembly.read_setting(
        Setting::OutputFormat,
        "/response_format",
        &[openai::PLAIN_TEXT],
    );
    assembly.parameters.runs_server_tools |= assembly.fields.has("web_search_options");
}

fn message(parts: &mut Parts, mut message: Value) {
    parts.take_role_of(&message);
    if message["role"] == "tool" || message["role"] == "function" {
        // Clients differ on whether they repeat the tool's name, and it is not rendered from here.
        take(&mut message, "name");
        return parts.add(Kind::ToolResult, "", message);
    }
    if let Some(reasoning) = Some(take(&mut message, "reasoning_content")).filter(Value::is_string)
    {
        parts.add(Kind::Thinking, "/reasoning_content", reasoning);
    }
    parts.add_content(&mut message, openai::part_kind);
    for key in ["tool_calls", "function_call"] {
        parts.add_each(&format!("/{key}"), take(&mut message, key), |_| {
            Kind::ToolCall
        });
    }
    // Gateways move a breakpoint from the message to its last block.
    if let Some(marker) = content::marker_on(&message, "") {
        parts.mark_last(marker);
    }
}
