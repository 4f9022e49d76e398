//! Turns a dialect's JSON into parts, keeping only what the provider renders.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::rc::Rc;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::request::{Flaw, Kind, LazyCount, Marker, Part, Properties, Role, narrow};
use super::size;

const MARKER_KEYS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];
const NAME_FIELDS: [&str; 6] = [
    "/name",
    "/function/name",
    "/custom/name",
    "/toolSpec/name",
    "/toolUse/name",
    "/functionCall/name",
];
const CALL_ID_FIELDS: [&str; 6] = [
    "/tool_use_id",
    "/tool_call_id",
    "/call_id",
    "/id",
    "/toolUse/toolUseId",
    "/toolResult/toolUseId",
];

/// The parts of one message, tool list or system prompt.
pub(super) struct Parts {
    pub role: Role,
    list: &'static str,
    sort_keys: bool,
    parts: Vec<Part>,
}

impl Parts {
    pub(super) fn new(role: Role, list: &'static str, sort_keys: bool) -> Self {
        Self {
            role,
            list,
            sort_keys,
            parts: Vec::new(),
        }
    }

    pub(super) fn finish(self) -> Vec<Part> {
        self.parts
    }

    pub(super) fn take_role_of(&mut self, message: &Value) {
        self.role = match message["role"].as_str() {
            Some("system" | "developer") => Role::System,
            Some("assistant" | "model") => Role::Assistant,
            _ => Role::User,
        };
    }

    /// Adds `content`, which stands at `field` and is a string, one block or a list of blocks.
    pub(super) fn add_each(&mut self, field: &str, content: Value, kind_of: fn(&Value) -> Kind) {
        let mut add = |field: &str, block: Value| {
            self.add(
                if block.is_string() {
                    Kind::Text
                } else {
                    kind_of(&block)
                },
                field,
                block,
            )
        };
        match content {
            Value::Null => {}
            Value::Array(blocks) => (0..)
                .zip(blocks)
                .for_each(|(index, block)| add(&format!("{field}/{index}"), block)),
            block => add(field, block),
        }
    }

    /// Adds a message's `content`, or the `parts` that tracing libraries and agent frameworks keep.
    pub(super) fn add_content(&mut self, message: &mut Value, kind_of: fn(&Value) -> Kind) {
        match take(message, "content") {
            Value::Null => self.add_each("/parts", take(message, "parts"), kind_of),
            content => self.add_each("/content", content, kind_of),
        }
    }

    pub(super) fn add(&mut self, kind: Kind, field: &str, mut block: Value) {
        let mut markers = markers_of(&block, field);
        let text_at = |fields: &[&str]| {
            fields
                .iter()
                .find_map(|field| block.pointer(field)?.as_str())
        };
        let name = text_at(&NAME_FIELDS)
            .or_else(|| text_at(&["/type"]).filter(|_| kind == Kind::BuiltInTool))
            .map(Box::from);
        let call_id =
            text_at(&CALL_ID_FIELDS).and_then(|id| NonZeroU64::new(xxh3_64(id.as_bytes())));
        let (field, (text_bytes, properties), content) = if kind == Kind::Text {
            let key = match block["content"].is_string() && block["text"].is_null() {
                true => "content",
                false => "text",
            };
            let field = if block.is_string() {
                field.to_owned()
            } else {
                format!("{field}/{key}")
            };
            let text = match block.get_mut(key).map(Value::take).unwrap_or(block) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            (field, (text.len(), Properties::default()), text)
        } else {
            let block = canonical(block, self.sort_keys);
            let json = block.to_string();
            (field.to_owned(), size::measure(kind, &block, &json), json)
        };
        let flaw = match kind {
            Kind::Text if content.is_empty() => Some(Flaw::OnEmptyText),
            Kind::Thinking => Some(Flaw::OnThinking),
            Kind::DeferredTool => Some(Flaw::OnDeferredTool),
            _ => None,
        };
        markers
            .iter_mut()
            .for_each(|marker| marker.flaw = flaw.or(marker.flaw));
        self.parts.push(Part {
            kind: if flaw == Some(Flaw::OnEmptyText) {
                Kind::Unrendered
            } else {
                kind
            },
            role: self.role,
            hash: xxh3_64_with_seed(content.as_bytes(), (self.role as u64) << 8 | kind as u64),
            content: exact(content),
            call_id,
            properties: Rc::new(Properties {
                list: self.list,
                field,
                name,
                markers,
                ..properties
            }),
            bag_of_words: Cell::default(),
            text_bytes: narrow(text_bytes),
            tokens: LazyCount::default(),
            typescript_tokens: LazyCount::default(),
        });
    }

    /// Puts a breakpoint that is written beside the content on the last part.
    pub(super) fn mark_last(&mut self, marker: Marker) {
        if self.parts.is_empty() {
            self.add(Kind::Unrendered, "", Value::Null);
        }
        if let Some(last) = self.parts.last_mut() {
            Rc::make_mut(&mut last.properties).markers.push(marker);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub(super) fn flag_markers(&mut self, flaw: Flaw) {
        self.parts
            .iter_mut()
            .flat_map(|part| &mut Rc::make_mut(&mut part.properties).markers)
            .for_each(|marker| marker.flaw = Some(flaw));
    }
}

/// The text in an allocation of its own size. Shrinking one in place may give no memory back.
fn exact(text: String) -> Box<str> {
    match text.capacity() == text.len() {
        true => text.into(),
        false => text.as_str().into(),
    }
}

/// Removes a field, leaving null. Unlike indexing, it accepts a value that is not an object.
pub(super) fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

/// The breakpoint written directly on `object`, which stands at `field`.
pub(super) fn marker_on(object: &Value, field: &str) -> Option<Marker> {
    MARKER_KEYS
        .iter()
        .find_map(|key| marker(&object[key], format!("{field}/{key}")))
}

pub(super) fn marker(written: &Value, field: String) -> Option<Marker> {
    let ttl = &written["ttl"];
    let well_formed = match field.rsplit('/').next() {
        Some("cache_control") => {
            written["type"] == "ephemeral" && (ttl.is_null() || ttl == "5m" || ttl == "1h")
        }
        Some("cachePoint") => {
            written["type"] == "default" && (ttl.is_null() || ttl == "5m" || ttl == "1h")
        }
        _ => written.is_object(),
    };
    let flaw = (!well_formed).then_some(Flaw::Malformed);
    (!written.is_null()).then(|| Marker {
        long: ttl == "1h" || ttl == "12h",
        flaw,
        field,
    })
}

fn markers_of(block: &Value, field: &str) -> Vec<Marker> {
    let inner = block["content"].as_array().map_or(&[][..], Vec::as_slice);
    let within = inner.iter().enumerate().filter_map(|(index, item)| {
        let marker = marker_on(item, &format!("{field}/content/{index}"))?;
        let misplaced = block["type"] == "tool_result" && index + 1 < inner.len();
        Some(Marker {
            flaw: marker.flaw.or(misplaced.then_some(Flaw::InsideToolResult)),
            ..marker
        })
    });
    let outer = marker_on(block, field)
        .or_else(|| marker_on(&block["function"], &format!("{field}/function")));
    within.chain(outer).collect()
}

/// Removes breakpoints and empty defaults, and sorts the keys whose order no provider renders.
pub(super) fn canonical(value: Value, sort_payloads: bool) -> Value {
    match value {
        Value::Array(items) => items
            .into_iter()
            .map(|item| canonical(item, sort_payloads))
            .collect(),
        Value::Object(object) => {
            let kept = object.into_iter().filter(|(key, value)| {
                !MARKER_KEYS.contains(&key.as_str()) && !is_default(key, value)
            });
            let mut object: Map<_, _> = kept
                .map(|(key, value)| canonical_field(key, value, sort_payloads))
                .collect();
            object.sort_keys();
            Value::Object(object)
        }
        scalar => scalar,
    }
}

fn canonical_field(key: String, mut value: Value, sort_payloads: bool) -> (String, Value) {
    if size::PAYLOAD_KEYS.contains(&key.as_str()) {
        if sort_payloads {
            value.sort_all_objects();
        }
        return (key, value);
    }
    // A string and a list of one text block render alike.
    if let ("content" | "output", Some([only])) =
        (key.as_str(), value.as_array_mut().map(Vec::as_mut_slice))
        && only["text"].is_string()
    {
        return (key, take(only, "text"));
    }
    (key, canonical(value, sort_payloads))
}

fn is_default(key: &str, value: &Value) -> bool {
    match (key, value) {
        (_, Value::Null)
        | ("is_error" | "defer_loading" | "strict" | "thought", Value::Bool(false)) => true,
        ("type", kind) => kind == "custom",
        ("status", status) => status == "completed" || status == "success",
        ("caller", caller) => caller["type"] == "direct",
        ("index", _) => true,
        _ => false,
    }
}

/// The kind of an entry in an Anthropic or OpenAI tool list.
pub(super) fn tool_kind(tool: &Value) -> Kind {
    match tool["type"].as_str() {
        _ if tool["defer_loading"] == true || tool["function"]["defer_loading"] == true => {
            Kind::DeferredTool
        }
        None | Some("custom" | "function") => Kind::Tool,
        Some(_) => Kind::BuiltInTool,
    }
}

/// The kind of a block in a dialect that tells kinds apart by which key is set.
pub(super) fn kind_by_key(block: &Value, kinds: &[(&str, Kind)]) -> Kind {
    kinds
        .iter()
        .find(|(key, _)| !block[key].is_null())
        .map_or(Kind::Other, |(_, kind)| *kind)
}
