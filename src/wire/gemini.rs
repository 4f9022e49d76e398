//! Gemini's generateContent, which accepts each key in camel case and in snake case.

use serde_json::Value;

use super::assembly::Assembly;
use super::content::{self, Parts, take};
use super::request::{Kind, Stored};
use crate::prompt::Layer;

pub(super) fn read(assembly: &mut Assembly) {
    assembly.add_layer(Layer::Tools, "/tools", tools);
    for list in ["/systemInstruction", "/system_instruction"] {
        assembly.add_layer(Layer::System, list, add_parts);
    }
    assembly.add_messages("/contents", |parts, message| {
        parts.take_role_of(&message);
        add_parts(parts, message);
    });
    if assembly.fields.has("cachedContent") || assembly.fields.has("cached_content") {
        let excluded = [
            "/systemInstruction",
            "/system_instruction",
            "/tools",
            "/toolConfig",
            "/tool_config",
        ];
        let is_sent = |pointer: &&str| {
            assembly
                .fields
                .raw(&pointer[1..])
                .is_some_and(|raw| raw.get() != "[]")
        };
        let conflict = excluded.into_iter().find(is_sent);
        assembly.request.stored_conflict = conflict;
        assembly.request.stored = if conflict.is_some() {
            Stored::History
        } else {
            Stored::Everything
        };
    }
}

fn tools(parts: &mut Parts, tools: Value) {
    let groups = match tools {
        Value::Array(groups) => (0..).map(|index| format!("/{index}")).zip(groups).collect(),
        group => vec![(String::new(), group)],
    };
    for (field, group) in groups {
        let Value::Object(group) = group else {
            continue;
        };
        for (key, declared) in group {
            let field = format!("{field}/{key}");
            match key.as_str() {
                "functionDeclarations" | "function_declarations" => {
                    parts.add_each(&field, declared, |_| Kind::Tool)
                }
                _ if declared.is_null() => {}
                _ => parts.add(
                    Kind::BuiltInTool,
                    &field,
                    serde_json::json!({"name": key, "options": declared}),
                ),
            }
        }
    }
}

fn add_parts(parts: &mut Parts, mut content: Value) {
    match take(&mut content, "parts") {
        Value::Null => parts.add_each("", content, kind),
        listed => parts.add_each("/parts", listed, kind),
    }
}

fn kind(part: &Value) -> Kind {
    const KINDS: [(&str, Kind); 9] = [
        ("text", Kind::Text),
        ("functionCall", Kind::ToolCall),
        ("function_call", Kind::ToolCall),
        ("functionResponse", Kind::ToolResult),
        ("function_response", Kind::ToolResult),
        ("inlineData", Kind::Media),
        ("inline_data", Kind::Media),
        ("fileData", Kind::Media),
        ("file_data", Kind::Media),
    ];
    if part["thought"] == true {
        Kind::Thinking
    } else {
        content::kind_by_key(part, &KINDS)
    }
}
