//! Anthropic Messages: the Claude API, Vertex AI and Bedrock's InvokeModel.

use serde_json::Value;

use super::assembly::Assembly;
use super::content::{self, Parts};
use super::request::{Flaw, Kind, Marker, Stored};
use crate::prompt::Layer;
use crate::rules::Setting;

const BILLING_HEADER: &str = "x-anthropic-billing-header:";
/// Built-in tools that the provider renders as a switch in the system prompt.
const SWITCH_TOOLS: [(&str, Setting); 2] = [
    ("web_search", Setting::WebSearch),
    ("web_fetch", Setting::WebFetch),
];

pub(super) fn read(assembly: &mut Assembly) {
    assembly.add_layer(Layer::Tools, "/tools", |parts, tools| {
        parts.add_each("", tools, tool_kind)
    });
    assembly.add_layer(Layer::System, "/system", |parts, system| {
        parts.add_each("", system, system_kind)
    });
    assembly.add_messages("/messages", message);
    read_tool_choice(assembly);
    read_reasoning(assembly, "");
    read_switches(assembly);
    read_prewarming(assembly);
    assembly.read_setting(Setting::Speed, "/speed", &["standard"]);
    assembly.read_setting(Setting::Skills, "/container/skills", &["[]"]);
    assembly.read_setting(Setting::OutputFormat, "/output_format", &[]);

    let (fields, parameters) = (assembly.fields, &mut assembly.parameters);
    parameters.runs_server_tools |= fields.has("mcp_servers");
    parameters.edits_context = fields.has("context_management") || fields.has("compaction");
    if fields.at("/thread/type") == "continue" {
        parameters.stored = Stored::Everything;
    }
}

/// Thinking and output settings, which gateways and Bedrock pass on below `parent`.
pub(super) fn read_reasoning(assembly: &mut Assembly, parent: &str) {
    let pointer = format!("{parent}/thinking");
    let written = assembly.fields.at(&pointer);
    if let Some(mode) = written["type"].as_str() {
        assembly.parameters.set(
            Setting::Thinking,
            pointer,
            thinking(mode, &written["budget_tokens"]),
        );
    }
    assembly.read_setting(
        Setting::Effort,
        &format!("{parent}/output_config/effort"),
        &[],
    );
    assembly.read_setting(
        Setting::OutputFormat,
        &format!("{parent}/output_config/format"),
        &[],
    );
    assembly.read_setting(
        Setting::TaskBudget,
        &format!("{parent}/output_config/task_budget"),
        &[],
    );
}

/// The value of the thinking setting.
pub(super) fn thinking(mode: &str, budget: &Value) -> String {
    budget
        .as_u64()
        .map_or(mode.to_owned(), |tokens| format!("{mode}, {tokens} tokens"))
}

fn read_tool_choice(assembly: &mut Assembly) {
    let choice = assembly.fields.at("/tool_choice");
    if let Some(mode) = choice["type"].as_str().filter(|mode| *mode != "auto") {
        let tool = choice["name"].as_str().map(|name| format!(" {name}"));
        assembly.parameters.set(
            Setting::ToolChoice,
            "/tool_choice",
            format!("{mode}{}", tool.unwrap_or_default()),
        );
    }
    assembly.read_setting(
        Setting::ParallelTools,
        "/tool_choice/disable_parallel_tool_use",
        &["false"],
    );
}

fn read_switches(assembly: &mut Assembly) {
    let tools = assembly
        .blocks
        .iter()
        .take_while(|block| block.layer == Layer::Tools);
    let switches = tools.filter(|block| block.part.kind == Kind::Unrendered);
    let switched_on: Vec<_> = switches
        .filter_map(|block| Some((switch_of(&block.part.json())?, block.pointer())))
        .collect();
    for (setting, pointer) in switched_on {
        assembly.parameters.set(setting, pointer, "on");
        assembly.parameters.runs_server_tools = true;
    }
}

fn read_prewarming(assembly: &mut Assembly) {
    let (fields, parameters) = (assembly.fields, &mut assembly.parameters);
    parameters.prewarms = fields.at("/max_tokens") == 0;
    if parameters.prewarms {
        let forced = matches!(
            fields.at("/tool_choice/type").as_str(),
            Some("any" | "tool")
        );
        let excluded = [
            ("/stream", parameters.streams),
            ("/thinking", fields.at("/thinking/type") == "enabled"),
            (
                "/output_config/format",
                !fields.at("/output_config/format").is_null(),
            ),
            ("/tool_choice", forced),
        ];
        parameters.prewarm_conflict = excluded
            .into_iter()
            .find_map(|(pointer, present)| present.then_some(pointer));
    }
}

fn switch_of(tool: &Value) -> Option<Setting> {
    let kind = tool["type"].as_str()?;
    SWITCH_TOOLS
        .iter()
        .find_map(|(prefix, setting)| kind.starts_with(prefix).then_some(*setting))
}

fn tool_kind(tool: &Value) -> Kind {
    if switch_of(tool).is_some() && tool["defer_loading"] != true {
        Kind::Unrendered
    } else {
        content::tool_kind(tool)
    }
}

fn system_kind(block: &Value) -> Kind {
    let is_header = |text: &str| text.starts_with(BILLING_HEADER) && text.lines().count() == 1;
    if block["text"].as_str().is_some_and(is_header) {
        Kind::BillingLine
    } else {
        block_kind(block)
    }
}

fn message(parts: &mut Parts, mut message: Value) {
    parts.take_role_of(&message);
    parts.add_content(&mut message, block_kind);
    if let Some(marker) = content::marker_on(&message, "") {
        parts.mark_last(Marker {
            flaw: Some(Flaw::OnMessage),
            ..marker
        });
    }
    if message["clear_at"].is_string() {
        parts.flag_markers(Flaw::OnClearedMessage);
    }
}

pub(super) fn block_kind(block: &Value) -> Kind {
    match block["type"].as_str() {
        Some("text") => Kind::Text,
        // The later spellings are OpenTelemetry's and the AI SDK's.
        Some("tool_use" | "tool_call" | "tool-call") => Kind::ToolCall,
        Some("tool_result" | "tool_call_response" | "tool-result") => Kind::ToolResult,
        Some("image" | "document") => Kind::Media,
        Some("thinking" | "redacted_thinking" | "reasoning") => Kind::Thinking,
        Some("compaction") => Kind::Compaction,
        None if block["text"].is_string() => Kind::Text,
        _ => Kind::Other,
    }
}
