//! Builds a request from its fields. A request mostly repeats earlier ones byte for byte, so each
//! distinct piece of JSON is parsed once and remembered.

use std::num::NonZeroU32;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::content::Parts;
use super::fields::Fields;
use super::interner::Interner;
use super::request::{Block, Kind, Parameters, Part, Properties, Role};
use crate::prompt::Layer;
use crate::rules::Setting;

/// What was not met again within this many bytes of new JSON is forgotten.
const GENERATION_BYTES: usize = 16 << 20;
/// What a part counts for, beside its JSON.
const PART_BYTES: usize = 176;

/// Adds the parts that a piece of JSON holds.
pub(super) type Lower = fn(&mut Parts, Value);

#[derive(Default)]
pub(super) struct ParseCache {
    current: FxHashMap<u64, Rc<[Rc<Part>]>>,
    previous: FxHashMap<u64, Rc<[Rc<Part>]>>,
    bytes: usize,
    properties: Interner<Properties>,
}

impl ParseCache {
    fn get_or_parse(
        &mut self,
        key: u64,
        bytes: usize,
        parse: impl FnOnce() -> Vec<Part>,
    ) -> Rc<[Rc<Part>]> {
        if let Some(parts) = self.current.get(&key) {
            return parts.clone();
        }
        let shared = |mut part: Part| {
            self.properties.intern(&mut part.properties);
            Rc::new(part)
        };
        let parts = self
            .previous
            .remove(&key)
            .unwrap_or_else(|| parse().into_iter().map(shared).collect());
        self.bytes += bytes + PART_BYTES * parts.len();
        if self.bytes > GENERATION_BYTES {
            self.previous = std::mem::take(&mut self.current);
            self.bytes = 0;
        }
        self.current.insert(key, parts.clone());
        parts
    }
}

pub(super) struct Assembly<'a> {
    pub blocks: Vec<Block>,
    pub parameters: Parameters,
    pub fields: &'a Fields<'a>,
    pub parsed_parts: &'a mut ParseCache,
    /// The recorder lost the order of keys, so no order may count as a difference.
    pub sort_keys: bool,
}

impl Assembly<'_> {
    /// Adds the tools or the system prompt, from the top-level field at `list`.
    pub(super) fn add_layer(&mut self, layer: Layer, list: &'static str, lower: Lower) {
        if let Some(raw) = self.fields.raw(&list[1..]) {
            let parts = self.parts(raw, layer, list, lower);
            self.blocks.extend(parts.iter().map(|part| Block {
                part: part.clone(),
                layer,
                message: None,
            }));
        }
    }

    /// Adds the messages of the top-level field at `list`. Opening system messages are the system prompt.
    pub(super) fn add_messages(&mut self, list: &'static str, lower: Lower) {
        let fields = self.fields;
        let whole = fields.raw(&list[1..]);
        let split = whole.and_then(|raw| serde_json::from_str::<Vec<&RawValue>>(raw.get()).ok());
        let listed = split
            .as_ref()
            .or(fields.messages.as_ref().filter(|_| whole.is_none()));
        let alone = whole.filter(|_| listed.is_none()).map(|raw| (None, raw));
        let numbered = (1..)
            .map(NonZeroU32::new)
            .zip(listed.into_iter().flatten().copied());
        let mut layer = Layer::System;
        for (message, raw) in numbered.chain(alone) {
            for part in self.parts(raw, Layer::Messages, list, lower).iter() {
                if part.role != Role::System {
                    layer = Layer::Messages;
                }
                self.blocks.push(Block {
                    part: part.clone(),
                    layer,
                    message,
                });
            }
        }
    }

    /// Records the setting at `pointer`, unless it is absent or is one of the spellings of its default.
    pub(super) fn read_setting(&mut self, setting: Setting, pointer: &str, defaults: &[&str]) {
        let value = match self.fields.at(pointer) {
            Value::Null => return,
            Value::String(text) => text,
            other => super::content::canonical(other, self.sort_keys).to_string(),
        };
        if !defaults.contains(&value.as_str()) {
            self.parameters.set(setting, pointer, value);
        }
    }

    fn parts(
        &mut self,
        raw: &RawValue,
        layer: Layer,
        list: &'static str,
        lower: Lower,
    ) -> Rc<[Rc<Part>]> {
        let sort_keys = self.sort_keys;
        let reading =
            (self.parameters.dialect as u64) << 8 | (layer as u64) << 1 | u64::from(sort_keys);
        self.parsed_parts.get_or_parse(
            xxh3_64_with_seed(raw.get().as_bytes(), reading ^ xxh3_64(list.as_bytes())),
            raw.get().len(),
            || {
                let mut parts = Parts::new(
                    if layer == Layer::Messages {
                        Role::User
                    } else {
                        Role::System
                    },
                    list,
                    sort_keys,
                );
                match serde_json::from_str(raw.get()) {
                    Ok(value) => lower(&mut parts, value),
                    // Valid JSON that no string can hold, such as half an emoji, is compared as it is written.
                    Err(_) => parts.add(Kind::Other, "", Value::from(raw.get())),
                }
                parts.finish()
            },
        )
    }
}
