//! One tool definition, with its key order and unknown fields intact.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::prompt::tokens;

/// Where MCP and the model APIs keep a tool's input schema.
const INPUT_SCHEMAS: [&str; 6] = [
    "/inputSchema",
    "/input_schema",
    "/parameters",
    "/parametersJsonSchema",
    "/function/parameters",
    "/toolSpec/inputSchema/json",
];
/// What some model APIs wrap a tool's name and description in.
const WRAPPERS: [&str; 3] = ["/function", "/toolSpec", "/custom"];

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub(crate) struct Tool {
    pub json: Value,
}

impl Tool {
    pub(crate) fn new(json: Value) -> Result<Self> {
        let tool = Self { json };
        if tool.name().is_empty() {
            bail!("it has no `name`");
        }
        Ok(tool)
    }

    pub(super) fn list(listed: Vec<Value>) -> Result<Vec<Self>> {
        let numbered = listed.into_iter().zip(1..);
        numbered
            .map(|(json, number)| Self::new(json).with_context(|| format!("tool {number}")))
            .collect()
    }

    fn wrapper(&self) -> &'static str {
        let wraps = |wrapper: &&str| self.json.get(&wrapper[1..]).is_some_and(Value::is_object);
        WRAPPERS.into_iter().find(wraps).unwrap_or_default()
    }

    /// A provider's built-in tool may have only a type, which then stands for its name.
    pub(crate) fn name(&self) -> &str {
        let fields = self.json.pointer(self.wrapper()).unwrap_or(&self.json);
        let name = fields.get("name").or_else(|| self.json.get("type"));
        name.and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn description_pointer(&self) -> String {
        format!("{}/description", self.wrapper())
    }

    pub(crate) fn description(&self) -> &str {
        let description = self.json.pointer(&self.description_pointer());
        description.and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn schema_pointer(&self) -> &'static str {
        let mut pointers = INPUT_SCHEMAS.into_iter().rev();
        let present = pointers.find(|pointer| self.json.pointer(pointer).is_some());
        present.unwrap_or(INPUT_SCHEMAS[0])
    }

    /// The input schema; null where there is none.
    pub(crate) fn schema(&self) -> &Value {
        let schema = self.json.pointer(self.schema_pointer());
        schema.unwrap_or(&Value::Null)
    }

    pub(crate) fn schema_mut(&mut self) -> Option<&mut Value> {
        let pointer = self.schema_pointer();
        self.json.pointer_mut(pointer)
    }

    pub(crate) fn output_schema(&self) -> Option<&Value> {
        let schema = self.json.get("outputSchema");
        let schema = schema.or_else(|| self.json.get("output_schema"));
        schema.filter(|schema| !schema.is_null())
    }

    /// The top-level parameters and their schemas.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&String, &Value)> {
        let properties = self.schema()["properties"].as_object();
        properties.into_iter().flatten()
    }

    /// Whether it is written as a server lists it, rather than as a model API takes it.
    pub(crate) fn is_mcp(&self) -> bool {
        self.json.get("inputSchema").is_some()
    }

    pub(crate) fn is_deferred(&self) -> bool {
        self.json["defer_loading"] == true
    }

    /// What a model is sent of it: name, description and input schema, as compact JSON.
    pub(crate) fn rendered(&self) -> String {
        let mut fields = Map::new();
        fields.insert("name".into(), self.name().into());
        if !self.description().is_empty() {
            fields.insert("description".into(), self.description().into());
        }
        if !self.schema().is_null() {
            fields.insert("input_schema".into(), self.schema().clone());
        }
        Value::Object(fields).to_string()
    }

    pub(crate) fn tokens(&self) -> u64 {
        tokens::count(&self.rendered())
    }

    /// A hash of all its fields that is blind to key order, which changes no meaning.
    pub(crate) fn content_hash(&self) -> String {
        let mut sorted = self.json.clone();
        if let Some(fields) = sorted.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        sorted.sort_all_objects();
        hash(&sorted.to_string())
    }
}

/// The first half of a SHA-256, in hex. Files store it, so it must never change.
pub(super) fn hash(text: &str) -> String {
    let sum = digest(&SHA256, text.as_bytes());
    let half = sum.as_ref().iter().take(16);
    half.map(|byte| format!("{byte:02x}")).join("")
}
