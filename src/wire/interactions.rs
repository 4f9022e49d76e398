//! Gemini's Interactions API, whose `input` is a string, a list of content or a list of steps.

use serde_json::Value;

use super::assembly::Assembly;
use super::content::{self, Parts, take};
use super::gemini;
use super::request::{Kind, Role, Stored};
use crate::prompt::Layer;

pub(super) fn read(assembly: &mut Assembly) {
    assembly.add_layer(Layer::Tools, "/tools", |parts, tools| {
        parts.add_each("", tools, content::tool_kind)
    });
    assembly.add_layer(Layer::System, "/system_instruction", |parts, text| {
        parts.add_each("", text, content_kind)
    });
    assembly.add_messages("/input", step);
    gemini::read_cache_control(assembly);

    let (fields, parameters) = (assembly.fields, &mut assembly.parameters);
    parameters.runs_server_tools |= fields.has("agent");
    if fields.has("cached_content") {
        parameters.stored = Stored::Everything;
    } else if fields.has("previous_interaction_id") {
        parameters.stored = Stored::History;
    }
}

fn step(parts: &mut Parts, mut step: Value) {
    parts.take_role_of(&step);
    let (role, kind) = match step["type"].as_str() {
        _ if step.is_string() => (Role::User, Some(Kind::Text)),
        // Before it had steps, the API took turns with a `role`.
        None | Some("message") => (parts.role, None),
        Some("user_input") => (Role::User, None),
        Some("system_input") => (Role::System, None),
        Some("model_output") => (Role::Assistant, None),
        Some(name) if name == "thought" || name.ends_with("_call") => {
            (Role::Assistant, Some(content_kind(&step)))
        }
        Some(_) => (Role::User, Some(content_kind(&step))),
    };
    parts.role = role;
    match kind {
        Some(kind) => parts.add(kind, "", step),
        None => {
            for key in ["content", "added_tools", "removed_tools"] {
                parts.add_each(&format!("/{key}"), take(&mut step, key), content_kind);
            }
        }
    }
}

fn content_kind(content: &Value) -> Kind {
    match content["type"].as_str() {
        Some("text") => Kind::Text,
        Some("image" | "audio" | "video" | "document") => Kind::Media,
        Some("thought") => Kind::Thinking,
        Some("function_call") => Kind::ToolCall,
        Some("function_result") => Kind::ToolResult,
        _ => Kind::Other,
    }
}
