//! What in a part takes up tokens.

use std::fmt::Write;

use base64::Engine;
use serde_json::Value;

use super::request::{Kind, Part, Properties};
use crate::prompt::tokens;

/// Their values are the user's own JSON, rendered as written: key order counts, and any name is data.
pub(super) const PAYLOAD_KEYS: [&str; 12] = [
    "input_schema",
    "inputSchema",
    "parameters",
    "parametersJsonSchema",
    "parameters_json_schema",
    "schema",
    "input",
    "input_examples",
    "args",
    "arguments",
    "json",
    "response",
];
/// Where the dialects keep a tool's input schema.
pub(crate) const INPUT_SCHEMAS: [&str; 5] = [
    "/input_schema",
    "/inputSchema/json",
    "/parameters",
    "/parametersJsonSchema",
    "/parameters_json_schema",
];
/// Fields that frame content. The fitted terms account for them.
const FRAMING_KEYS: [&str; 15] = [
    "type",
    "role",
    "id",
    "tool_use_id",
    "tool_call_id",
    "call_id",
    "toolUseId",
    "media_type",
    "mimeType",
    "mime_type",
    "signature",
    "thoughtSignature",
    "thought_signature",
    "format",
    "detail",
];
/// Fields that hold media or encrypted content, or say where it is.
const OPAQUE_KEYS: [&str; 11] = [
    "data",
    "bytes",
    "url",
    "image_url",
    "file_data",
    "file_id",
    "file_url",
    "fileUri",
    "file_uri",
    "uri",
    "encrypted_content",
];
/// An image costs a token for each square of this many pixels, up to a limit.
const PATCH_PIXELS: usize = 28;
const LARGEST_IMAGE_TOKENS: u64 = 1568;
/// Base64 characters decoded to find an image's size. A JPEG may open with a large thumbnail.
const HEADER_CHARACTERS: usize = 128 << 10;

impl Part {
    /// The length of its text, without media or the JSON around it.
    pub(crate) fn text_bytes(&self) -> u64 {
        self.text_bytes.into()
    }

    /// The o200k tokens of its text.
    pub(crate) fn tokens(&self) -> u64 {
        self.tokens.get_or_init(|| match self.kind {
            Kind::Text => tokens::count(&self.content),
            Kind::Tool | Kind::DeferredTool => tokens::count(&definition(&self.json()).to_string()),
            _ => {
                let mut total = 0;
                visit(&self.json(), "", &mut |leaf| {
                    if let Leaf::Text(text) = leaf {
                        total += tokens::count(text);
                    }
                });
                total
            }
        })
    }

    /// The o200k tokens of a tool, rendered as OpenAI does.
    pub(crate) fn typescript_tokens(&self) -> u64 {
        self.typescript_tokens
            .get_or_init(|| tokens::count(&as_typescript(&definition(&self.json()))))
    }

    /// The content as a value: a string for a text part.
    pub(crate) fn json(&self) -> Value {
        match self.kind {
            Kind::Text => Value::from(&*self.content),
            _ => serde_json::from_str(&self.content).unwrap_or_default(),
        }
    }

    /// A tool's name, description and input schema, whatever the dialect.
    pub(crate) fn definition(&self) -> Value {
        definition(&self.json())
    }
}

fn definition(tool: &Value) -> Value {
    let tool = ["function", "toolSpec"]
        .iter()
        .find_map(|wrapper| tool.get(wrapper))
        .unwrap_or(tool);
    let schema = INPUT_SCHEMAS.iter().find_map(|field| tool.pointer(field));
    serde_json::json!({
        "name": tool["name"],
        "description": tool["description"].as_str().unwrap_or_default(),
        "input_schema": schema,
    })
}

/// The bytes of text in a block that is not plain text, and what else it holds.
pub(super) fn measure(kind: Kind, block: &Value, json: &str) -> (usize, Properties) {
    let mut text_bytes = 0;
    let mut properties = Properties {
        has_citations: [block, &block["document"]]
            .iter()
            .any(|cited| cited["citations"]["enabled"] == true),
        is_non_pdf_document: block["document"]["format"]
            .as_str()
            .is_some_and(|it| it != "pdf"),
        ..Properties::default()
    };
    match kind {
        Kind::Tool | Kind::DeferredTool => text_bytes = json.len(),
        Kind::BuiltInTool => properties.is_unsized = true,
        _ => visit(block, "", &mut |leaf| match leaf {
            Leaf::Text(text) => text_bytes += text.len(),
            Leaf::Opaque(data) => {
                let image = image_tokens(data);
                properties.has_image |= image.is_some() || block["type"] == "image";
                properties.is_unsized |= image.is_none();
                let guess = if kind == Kind::Thinking {
                    0
                } else {
                    LARGEST_IMAGE_TOKENS
                };
                properties.media_tokens += image.unwrap_or(guess);
            }
        }),
    }
    // A cited document is cut into numbered pieces, at a price that no source gives.
    properties.is_unsized |= properties.has_citations;
    (text_bytes, properties)
}

enum Leaf<'a> {
    Text(&'a str),
    Opaque(&'a str),
}

fn visit(value: &Value, key: &str, found: &mut dyn FnMut(Leaf)) {
    match value {
        _ if FRAMING_KEYS.contains(&key) => {}
        Value::String(data) if OPAQUE_KEYS.contains(&key) => found(Leaf::Opaque(data)),
        Value::String(text) => found(Leaf::Text(text)),
        _ if PAYLOAD_KEYS.contains(&key) => found(Leaf::Text(&value.to_string())),
        // A plain-text document keeps its text under `data`.
        Value::Object(_) if value["type"] == "text" && value["data"].is_string() => {
            visit(&value["data"], "", found)
        }
        Value::Object(object) => object
            .iter()
            .for_each(|(key, value)| visit(value, key, found)),
        Value::Array(items) => items.iter().for_each(|item| visit(item, "", found)),
        _ => {}
    }
}

fn image_tokens(data: &str) -> Option<u64> {
    let encoded = data
        .split_once(";base64,")
        .map_or(data, |(_, encoded)| encoded)
        .as_bytes();
    let header = base64::prelude::BASE64_STANDARD
        .decode(&encoded[..encoded.len().min(HEADER_CHARACTERS)])
        .ok()?;
    let size = imagesize::blob_size(&header).ok()?;
    let patches = size
        .width
        .div_ceil(PATCH_PIXELS)
        .saturating_mul(size.height.div_ceil(PATCH_PIXELS));
    Some((patches as u64).min(LARGEST_IMAGE_TOKENS))
}

fn as_typescript(tool: &Value) -> String {
    let name = tool["name"].as_str().unwrap_or_default();
    match members(&tool["input_schema"]) {
        members if members.is_empty() => format!("{}type {name} = () => any;\n\n", comment(tool)),
        members => format!(
            "{}type {name} = (_: {{\n{members}}}) => any;\n\n",
            comment(tool)
        ),
    }
}

fn comment(described: &Value) -> String {
    let lines = described["description"]
        .as_str()
        .unwrap_or_default()
        .lines();
    lines.fold(String::new(), |comment, line| comment + "// " + line + "\n")
}

fn members(schema: &Value) -> String {
    let mut members = String::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let required = schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|name| name == key));
        let optional = if required { "" } else { "?" };
        writeln!(
            members,
            "{}{key}{optional}: {},",
            comment(property),
            type_of(property)
        )
        .ok();
    }
    members
}

fn type_of(schema: &Value) -> String {
    let union = |key: &str, name: fn(&Value) -> String| {
        Some(
            schema[key]
                .as_array()?
                .iter()
                .map(name)
                .collect::<Vec<_>>()
                .join(" | "),
        )
    };
    let alternatives = union("enum", Value::to_string)
        .or_else(|| union("anyOf", type_of))
        .or_else(|| union("oneOf", type_of));
    alternatives.unwrap_or_else(|| match schema["type"].as_str() {
        Some("array") => format!("{}[]", type_of(&schema["items"])),
        Some("object") if schema["properties"].is_object() => format!("{{\n{}}}", members(schema)),
        Some("integer") => "number".to_owned(),
        Some(name) => name.to_owned(),
        None => "any".to_owned(),
    })
}
