//! Gemini's generateContent, which accepts each key in camel case and in snake case. The SDK's
//! arguments keep most of them in `config`, and the `v1internal` endpoint all of them in `request`.

use serde_json::Value;

use super::assembly::Assembly;
use super::content::{self, Parts, take};
use super::request::{Kind, Stored};
use crate::prompt::Layer;

/// Each place where a field with these spellings may stand.
macro_rules! places {
    ($($key:literal),+) => {
        [$(concat!("/", $key), concat!("/config/", $key), concat!("/request/", $key)),+]
    };
}

const TOOLS: [&str; 3] = places!("tools");
const TOOL_CONFIG: [&str; 6] = places!("toolConfig", "tool_config");
const SYSTEM: [&str; 6] = places!("systemInstruction", "system_instruction");
pub(super) const CONTENTS: [&str; 3] = places!("contents");
const CACHED_CONTENT: [&str; 6] = places!("cachedContent", "cached_content");
const CACHE_CONTROL: [&str; 6] = places!("cacheControl", "cache_control");

pub(super) fn read(assembly: &mut Assembly) {
    for list in TOOLS {
        assembly.add_layer(Layer::Tools, list, tools);
    }
    for list in SYSTEM {
        assembly.add_layer(Layer::System, list, add_parts);
    }
    for list in CONTENTS {
        assembly.add_messages(list, |parts, message| {
            parts.take_role_of(&message);
            add_parts(parts, message);
        });
    }
    read_cache_control(assembly);

    let (fields, parameters) = (assembly.fields, &mut assembly.parameters);
    let is_sent = |pointer: &&str| {
        let sent = fields.raw(&pointer[1..]);
        sent.is_some_and(|raw| raw.get() != "[]")
    };
    if CACHED_CONTENT.iter().any(is_sent) {
        let mut excluded = SYSTEM.into_iter().chain(TOOLS).chain(TOOL_CONFIG);
        parameters.stored_conflict = excluded.find(is_sent);
        parameters.stored = match parameters.stored_conflict {
            Some(_) => Stored::History,
            None => Stored::Everything,
        };
    }
}

/// Here `cache_control` is no breakpoint: its one value, `off`, stops writes.
pub(super) fn read_cache_control(assembly: &mut Assembly) {
    assembly.parameters.automatic_marker = None;
    assembly.parameters.skips_writes = CACHE_CONTROL.iter().any(|pointer| {
        let control = assembly.fields.at(pointer);
        let mode = control.as_str().or(control["mode"].as_str());
        mode.is_some_and(|mode| mode.eq_ignore_ascii_case("off"))
    });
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
