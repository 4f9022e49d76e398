//! Drops the keywords that neither constrain a value nor tell a model anything.

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::catalog::Tool;
use crate::catalog::schema::{self, Keywords, Subschema};
use crate::catalog::table::words_of;

/// Keywords that draft-06, draft-07 or 2019-09 reads differently from 2020-12, which MCP assumes
/// of a schema with no `$schema`. Older validators assert `format` and the content keywords.
const DIALECT_BOUND: [&str; 15] = [
    "additionalItems",
    "prefixItems",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
    "minContains",
    "maxContains",
    "format",
    "contentEncoding",
    "contentMediaType",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
];
/// Before 2019-09 a `$ref` silences the keywords beside it, which matters unless they are these.
const INERT_BESIDE_REF: [&str; 9] = [
    "$ref",
    "$schema",
    "$defs",
    "definitions",
    "$comment",
    "title",
    "description",
    "default",
    "examples",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum SchemaDialect {
    Draft4,
    Draft6,
    Draft7,
    Draft2019,
    Draft2020,
}

impl SchemaDialect {
    fn of(root: &Value) -> Option<Self> {
        let Some(declared) = root.get("$schema") else {
            return Some(Self::Draft2020);
        };
        let (_, path) = declared.as_str()?.split_once("://json-schema.org/")?;
        match path.trim_end_matches('#') {
            "draft-04/schema" => Some(Self::Draft4),
            "draft-06/schema" => Some(Self::Draft6),
            "draft-07/schema" => Some(Self::Draft7),
            "draft/2019-09/schema" => Some(Self::Draft2019),
            "draft/2020-12/schema" => Some(Self::Draft2020),
            _ => None,
        }
    }
}

/// A schema of a known dialect, all of whose references lead to its own subschemas. No other can
/// be reasoned about, so no other is touched.
struct Understood<'a> {
    dialect: SchemaDialect,
    subschemas: Vec<Subschema<'a>>,
    /// The places that references lead to.
    targets: Vec<String>,
}

impl<'a> Understood<'a> {
    fn new(root: &'a Value) -> Option<Self> {
        let subschemas = schema::subschemas(root);
        let places: FxHashSet<&str> = subschemas.iter().map(|each| &*each.pointer).collect();
        let mut targets = Vec::new();
        for each in &subschemas {
            let has = |keyword: &&str| each.keywords.contains_key(*keyword);
            let is_embedded = !each.pointer.is_empty() && ["$id", "id", "$schema"].iter().any(has);
            if is_embedded || ["$dynamicRef", "$recursiveRef"].iter().any(has) {
                return None;
            }
            if let Some(reference) = each.keywords.get("$ref") {
                let target = schema::local_target(reference.as_str()?)?;
                if !places.contains(&*target) && !root.pointer(&target)?.is_boolean() {
                    return None;
                }
                targets.push(target);
            }
        }
        Some(Self {
            dialect: SchemaDialect::of(root)?,
            subschemas,
            targets,
        })
    }

    fn uses(&self, keyword: &str) -> bool {
        let mut subschemas = self.subschemas.iter();
        subschemas.any(|each| each.keywords.contains_key(keyword))
    }

    fn reads_the_same_as_2020(&self) -> bool {
        let is_portable = |each: &Subschema| {
            let is_inert = |keyword: &String| INERT_BESIDE_REF.contains(&keyword.as_str());
            let silences =
                each.keywords.contains_key("$ref") && !each.keywords.keys().all(is_inert);
            !silences && !each.keywords.get("items").is_some_and(Value::is_array)
        };
        match self.dialect {
            SchemaDialect::Draft2020 => true,
            SchemaDialect::Draft4 => false,
            SchemaDialect::Draft6 if self.uses("if") => false,
            _ => {
                !DIALECT_BOUND.iter().any(|keyword| self.uses(keyword))
                    && self.subschemas.iter().all(is_portable)
            }
        }
    }

    /// Each keyword that `is_spare` picks and no reference leads into, with its schema's place.
    fn select(&self, is_spare: impl Fn(&Subschema, &str, &Value) -> bool) -> Vec<(String, String)> {
        let mut selected = Vec::new();
        for each in &self.subschemas {
            for (keyword, value) in each.keywords {
                let is_referred_to = || {
                    let place = schema::child(&each.pointer, keyword);
                    self.targets
                        .iter()
                        .any(|target| schema::is_within(target, &place))
                };
                if is_spare(each, keyword, value) && !is_referred_to() {
                    selected.push((each.pointer.clone(), keyword.clone()));
                }
            }
        }
        selected
    }
}

/// Whether `root` means the same with no `$schema` as with this one.
pub(super) fn reads_as_2020(root: &Value, declared: &Value) -> bool {
    let mut root = root.clone();
    root["$schema"] = declared.clone();
    Understood::new(&root).is_some_and(|schema| schema.reads_the_same_as_2020())
}

pub(super) fn drop_annotations(tool: &mut Tool) {
    let Some(schema) = Understood::new(tool.schema()) else {
        return;
    };
    let spare = schema.select(|each, keyword, value| match keyword {
        "$schema" => schema.reads_the_same_as_2020(),
        "$id" | "$comment" => true,
        "title" => value
            .as_str()
            .is_some_and(|title| adds_nothing(title, each)),
        "description" => value == "" || (each.pointer.is_empty() && value == tool.description()),
        _ => false,
    });
    if let Some(root) = tool.schema_mut() {
        remove_all(root, spare);
    }
}

/// A title stays where it is the only account of a value, or the label of a constant.
fn adds_nothing(title: &str, schema: &Subschema) -> bool {
    let keywords: &Keywords = schema.keywords;
    let description = keywords.get("description").and_then(Value::as_str);
    let is_described = description.is_some_and(|text| !text.is_empty());
    schema.pointer.is_empty()
        || words_of(title).concat() == words_of(schema.name).concat()
        || (is_described && !keywords.contains_key("const"))
}

pub(super) fn drop_no_ops(root: &mut Value) {
    let Some(schema) = Understood::new(root) else {
        return;
    };
    // Even a keyword that allows everything marks a value as evaluated.
    let tracks_evaluation = schema.uses("unevaluatedProperties");
    let spare = schema.select(|each, keyword, value| match keyword {
        "additionalProperties" if tracks_evaluation => false,
        // OpenAI rejects a tool whose root has no `properties`, and its strict mode a closed object.
        "properties" | "required"
            if each.keywords.get("additionalProperties") == Some(&false.into()) =>
        {
            false
        }
        "properties" if each.pointer.is_empty() => false,
        _ => is_no_op(keyword, value),
    });
    remove_all(root, spare);
}

/// Whether a keyword with this value accepts everything. An empty `items` does too, but model APIs
/// reject an array without one.
fn is_no_op(keyword: &str, value: &Value) -> bool {
    let is_empty = value.as_object().is_some_and(Keywords::is_empty);
    match keyword {
        "additionalProperties" => value == true || is_empty,
        "propertyNames" => {
            value == true || is_empty || *value == serde_json::json!({"type": "string"})
        }
        "properties" | "patternProperties" | "$defs" | "definitions" => is_empty,
        "required" => value.as_array().is_some_and(Vec::is_empty),
        "minLength" | "minItems" | "minProperties" => value == 0,
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => value == false,
        _ => false,
    }
}

fn remove_all(root: &mut Value, keywords: Vec<(String, String)>) {
    for (pointer, keyword) in keywords {
        schema::remove(root, &pointer, &keyword);
    }
}
