//! OpenAI Responses.

use serde_json::Value;

use super::assembly::Assembly;
use super::content::{self, Parts, take};
use super::openai;
use super::request::{Kind, Role, Stored};
use crate::prompt::Layer;
use crate::rules::Setting;

pub(super) fn read(assembly: &mut Assembly) {
    assembly.add_layer(Layer::Tools, "/tools", |parts, tools| {
        parts.add_each("", tools, content::tool_kind)
    });
    assembly.add_layer(Layer::System, "/instructions", |parts, text| {
        parts.add_each("", text, openai::part_kind)
    });
    assembly.add_messages("/input", item);
    openai::read_options(assembly);
    assembly.read_setting(Setting::Verbosity, "/text/verbosity", &["medium"]);
    assembly.read_setting(Setting::OutputFormat, "/text/format", &[openai::PLAIN_TEXT]);

    let (fields, parameters) = (assembly.fields, &mut assembly.parameters);
    parameters.prewarms = fields.at("/prompt_cache_options/prewarm") == true;
    parameters.edits_context =
        fields.has("context_management") || fields.at("/truncation") == "auto";
    parameters.runs_server_tools |= fields.at("/reasoning/mode") == "pro";
    if fields.has("prompt") {
        parameters.stored = Stored::Everything;
    } else if fields.has("previous_response_id") || fields.has("conversation") {
        parameters.stored = Stored::History;
    }
}

fn item(parts: &mut Parts, mut item: Value) {
    let (role, kind) = match item["type"].as_str() {
        _ if item.is_string() => return parts.add(Kind::Text, "", item),
        None | Some("message") => {
            parts.take_role_of(&item);
            // Whether an answer is commentary or final is rendered before it.
            if item["phase"].is_string() {
                parts.add(Kind::Other, "/phase", take(&mut item, "phase"));
            }
            return parts.add_content(&mut item, openai::part_kind);
        }
        Some("reasoning") => (Role::Assistant, Kind::Thinking),
        Some("compaction") => (Role::Assistant, Kind::Compaction),
        Some("function_call" | "custom_tool_call") => (Role::Assistant, Kind::ToolCall),
        Some(name) if name.ends_with("_output") => (Role::User, Kind::ToolResult),
        Some(name) if name.ends_with("_call") => (Role::Assistant, Kind::Other),
        Some(_) => (Role::User, Kind::Other),
    };
    if item["call_id"].is_string() {
        // The item's own id is optional beside it, and is not rendered.
        take(&mut item, "id");
    }
    parts.role = role;
    parts.add(kind, "", item);
}
