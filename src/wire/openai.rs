//! What OpenAI's Chat Completions and Responses have in common.

use serde_json::Value;

use super::anthropic;
use super::assembly::Assembly;
use super::request::Kind;
use crate::rules::Setting;

/// The default output format, spelled out.
pub(super) const PLAIN_TEXT: &str = r#"{"type":"text"}"#;

pub(super) fn read_options(assembly: &mut Assembly) {
    assembly.read_setting(
        Setting::ToolChoice,
        "/tool_choice",
        &["auto", r#"{"type":"auto"}"#],
    );
    assembly.read_setting(Setting::ParallelTools, "/parallel_tool_calls", &["true"]);
    assembly.read_setting(Setting::Effort, "/reasoning/effort", &[]);
    assembly.read_setting(Setting::ServiceTier, "/service_tier", &["auto", "default"]);

    // OpenRouter's spelling of Claude's thinking.
    let reasoning = assembly.fields.at("/reasoning");
    if reasoning["enabled"] == true || reasoning["max_tokens"].is_number() {
        assembly.parameters.set(
            Setting::Thinking,
            "/reasoning",
            anthropic::thinking("enabled", &reasoning["max_tokens"]),
        );
    }

    let (fields, parameters) = (assembly.fields, &mut assembly.parameters);
    parameters.cache_key = fields.text("/prompt_cache_key");
    parameters.explicit_only = fields.at("/prompt_cache_options/mode") == "explicit";
    let lifetime = fields
        .text("/prompt_cache_options/ttl")
        .or_else(|| fields.text("/prompt_cache_retention"));
    parameters.long_lived = lifetime.map(|lifetime| lifetime.ends_with('h'));
}

pub(super) fn part_kind(part: &Value) -> Kind {
    match part["type"].as_str() {
        Some("input_text" | "output_text") => Kind::Text,
        Some("image_url" | "input_image" | "file" | "input_file" | "input_audio") => Kind::Media,
        // Gateways accept Anthropic's blocks in these messages too.
        _ => anthropic::block_kind(part),
    }
}
