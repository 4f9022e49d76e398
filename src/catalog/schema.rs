//! Finds the subschemas of a JSON Schema. Only they hold keywords: a property that is named
//! `title`, or an object in a `default`, is data.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

pub(crate) use crate::wire::pointer::child;

pub(crate) type Keywords = Map<String, Value>;

pub(crate) const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// How a keyword holds subschemas.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    /// One schema, or a list of them.
    Schemas,
    /// A schema under each name.
    NamedSchemas,
    Data,
}

impl Holds {
    pub(crate) fn of(keyword: &str) -> Self {
        match keyword {
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
            | "definitions" => Self::NamedSchemas,
            "items"
            | "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "if"
            | "then"
            | "else"
            | "contentSchema" => Self::Schemas,
            _ => Self::Data,
        }
    }
}

pub(crate) struct Subschema<'a> {
    /// From the root schema.
    pub pointer: String,
    /// The property or definition that it describes, or helps to describe; empty at the root.
    pub name: &'a str,
    pub keywords: &'a Keywords,
}

/// `root` and every schema within it, each before its children.
pub(crate) fn subschemas(root: &Value) -> Vec<Subschema<'_>> {
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), "", root)];
    while let Some((pointer, name, value)) = pending.pop() {
        let Value::Object(keywords) = value else {
            continue;
        };
        for (keyword, held) in keywords.iter().rev() {
            let at = || child(&pointer, keyword);
            match (Holds::of(keyword), held) {
                (Holds::NamedSchemas, Value::Object(named)) => pending.extend(
                    named
                        .iter()
                        .rev()
                        .map(|(key, schema)| (child(&at(), key), &**key, schema)),
                ),
                (Holds::Schemas, Value::Array(list)) => pending.extend(
                    list.iter()
                        .enumerate()
                        .rev()
                        .map(|(index, schema)| (format!("{}/{index}", at()), name, schema)),
                ),
                (Holds::Schemas, schema) => pending.push((at(), name, schema)),
                _ => {}
            }
        }
        found.push(Subschema {
            pointer,
            name,
            keywords,
        });
    }
    found
}

/// The JSON pointer that a reference stands for, if it is to a place in the same schema.
pub(crate) fn local_target(reference: &str) -> Option<String> {
    let fragment = percent_decode_str(reference.strip_prefix('#')?);
    let pointer = fragment.decode_utf8().ok()?;
    (pointer.is_empty() || pointer.starts_with('/')).then(|| pointer.into_owned())
}

/// Whether `pointer` is `ancestor`, or lies below it.
pub(crate) fn is_within(pointer: &str, ancestor: &str) -> bool {
    let rest = pointer.strip_prefix(ancestor);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Every string in `value`, with its JSON pointer, in the order written.
pub(crate) fn strings(value: &Value) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), value)];
    while let Some((pointer, value)) = pending.pop() {
        match value {
            Value::String(text) => found.push((pointer, text.as_str())),
            Value::Array(items) => pending.extend(
                items
                    .iter()
                    .enumerate()
                    .rev()
                    .map(|(index, item)| (format!("{pointer}/{index}"), item)),
            ),
            Value::Object(fields) => pending.extend(
                fields
                    .iter()
                    .rev()
                    .map(|(key, field)| (child(&pointer, key), field)),
            ),
            _ => {}
        }
    }
    found
}

/// Takes `key` out of the object at `pointer`, and keeps the order of the rest.
pub(super) fn remove(root: &mut Value, pointer: &str, key: &str) {
    if let Some(Value::Object(fields)) = root.pointer_mut(pointer) {
        fields.shift_remove(key);
    }
}
