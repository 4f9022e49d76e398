//! What the stand-in says to a request, whichever API it came by.

use std::collections::BTreeMap;

use serde_json::Value;

use super::example::example;

/// The time of every reply, so that a program which stores it sends the same in each run.
pub(super) const CREATED: u64 = 1_700_000_000;
pub(super) const OUTPUT_TOKENS: usize = 8;

/// Where a request says what form the reply must have.
const FORMAT_FIELDS: [&str; 4] = [
    "/output_config/format",
    "/output_format",
    "/response_format",
    "/text/format",
];

pub(super) struct Turn<'a> {
    /// The request's place in its run, from 1.
    pub number: usize,
    pub request: &'a Value,
    pub input_tokens: usize,
    pub answer: Answer,
}

impl Turn<'_> {
    pub(super) fn id(&self, prefix: &str) -> String {
        format!("{prefix}_standin_{}", self.number)
    }

    pub(super) fn model(&self) -> &str {
        self.request["model"].as_str().unwrap_or("stand-in")
    }
}

pub(super) enum Answer {
    Text(String),
    ToolCall { name: String, arguments: Value },
}

impl Answer {
    /// A sentence, or JSON where the request asks for that.
    pub(super) fn text_for(request: &Value, number: usize) -> Self {
        let format = FORMAT_FIELDS
            .iter()
            .find_map(|field| request.pointer(field));
        let format = format.unwrap_or(&Value::Null);
        Self::Text(match format["type"].as_str() {
            Some("json_schema") => {
                example(&format.get("json_schema").unwrap_or(format)["schema"]).to_string()
            }
            Some("json_object") => "{}".to_owned(),
            _ => format!("This is the stand-in's reply number {number}."),
        })
    }
}

/// The tools that a request lets the model call, and that the program itself would run.
pub(super) struct Offer<'a> {
    /// By name, so that the choice is the same in whatever order they were sent.
    schemas: BTreeMap<&'a str, &'a Value>,
    choice: &'a Value,
}

impl<'a> Offer<'a> {
    pub(super) fn in_request(request: &'a Value) -> Self {
        let tools = request["tools"].as_array().into_iter().flatten();
        let schemas = tools
            .filter(|tool| tool["defer_loading"] != true)
            .filter_map(|tool| {
                let schema = match tool["type"].as_str() {
                    Some("function") => &function_of(tool)["parameters"],
                    _ => tool.get("input_schema")?,
                };
                Some((function_of(tool)["name"].as_str()?, schema))
            });
        Self {
            schemas: schemas.collect(),
            choice: &request["tool_choice"],
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.schemas.keys().copied()
    }

    pub(super) fn requires_a_call(&self) -> bool {
        self.named().is_some() || matches!(self.mode(), Some("any" | "required"))
    }

    /// A call of the first tool that both the request and `only` allow.
    pub(super) fn call(&self, only: Option<&str>) -> Option<Answer> {
        let listed = self.choice.get("allowed_tools").unwrap_or(self.choice)["tools"].as_array();
        let is_allowed = |name: &str| {
            self.mode() != Some("none")
                && [only, self.named()]
                    .iter()
                    .flatten()
                    .all(|wanted| *wanted == name)
                && listed
                    .is_none_or(|tools| tools.iter().any(|tool| function_of(tool)["name"] == name))
        };
        let (name, schema) = self.schemas.iter().find(|(name, _)| is_allowed(name))?;
        let arguments = Some(example(schema)).filter(Value::is_object);
        Some(Answer::ToolCall {
            name: (*name).to_owned(),
            arguments: arguments.unwrap_or_else(|| Value::Object(Default::default())),
        })
    }

    fn mode(&self) -> Option<&str> {
        self.choice.get("type").unwrap_or(self.choice).as_str()
    }

    fn named(&self) -> Option<&str> {
        function_of(self.choice)["name"].as_str()
    }
}

/// The Chat API nests what the others have at the top.
fn function_of(tool: &Value) -> &Value {
    tool.get("function").unwrap_or(tool)
}

/// `base`, with these fields set.
pub(super) fn with(mut base: Value, fields: Value) -> Value {
    if let (Value::Object(base), Value::Object(fields)) = (&mut base, fields) {
        base.extend(fields);
    }
    base
}
