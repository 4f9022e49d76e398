//! Bedrock Converse, where a breakpoint is an element of its own after the content that it covers.

use serde_json::Value;

use super::anthropic;
use super::assembly::Assembly;
use super::content::{self, Parts, take};
use super::request::{Flaw, Kind, Marker};
use crate::prompt::Layer;
use crate::rules::Setting;

pub(super) fn read(assembly: &mut Assembly) {
    assembly.add_layer(Layer::Tools, "/toolConfig", |parts, mut config| {
        add_list(parts, "/tools", take(&mut config, "tools"))
    });
    assembly.add_layer(Layer::System, "/system", |parts, system| {
        add_list(parts, "", system)
    });
    assembly.add_messages("/messages", |parts, mut message| {
        parts.take_role_of(&message);
        add_list(parts, "/content", take(&mut message, "content"));
    });
    assembly.read_setting(
        Setting::ToolChoice,
        "/toolConfig/toolChoice",
        &[r#"{"auto":{}}"#],
    );
    assembly.read_setting(Setting::OutputFormat, "/outputConfig/textFormat", &[]);
    assembly.read_setting(Setting::Effort, "/outputConfig/effort", &[]);
    anthropic::read_reasoning(assembly, "/additionalModelRequestFields");
}

fn add_list(parts: &mut Parts, field: &str, list: Value) {
    let Value::Array(elements) = list else {
        return parts.add_each(field, list, kind);
    };
    for (index, element) in elements.into_iter().enumerate() {
        let field = format!("{field}/{index}");
        match content::marker(&element["cachePoint"], format!("{field}/cachePoint")) {
            Some(marker) if parts.is_empty() => parts.mark_last(Marker {
                flaw: Some(Flaw::FirstInList),
                ..marker
            }),
            Some(marker) => parts.mark_last(marker),
            None => parts.add(kind(&element), &field, element),
        }
    }
}

fn kind(element: &Value) -> Kind {
    const KINDS: [(&str, Kind); 9] = [
        ("text", Kind::Text),
        ("toolSpec", Kind::Tool),
        ("systemTool", Kind::BuiltInTool),
        ("toolUse", Kind::ToolCall),
        ("toolResult", Kind::ToolResult),
        ("image", Kind::Media),
        ("document", Kind::Media),
        ("video", Kind::Media),
        ("reasoningContent", Kind::Thinking),
    ];
    content::kind_by_key(element, &KINDS)
}
