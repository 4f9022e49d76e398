//! The tools that a request lets the model call, in any API's spelling.

use std::collections::BTreeMap;

use serde_json::Value;

use super::example::example;
use super::turn::{Answer, first_at};
use crate::wire::INPUT_SCHEMAS;

const LISTS: [&str; 2] = ["/tools", "/toolConfig/tools"];
/// Gemini groups its functions, several to a tool.
const GROUPS: [&str; 2] = ["/functionDeclarations", "/function_declarations"];
/// Chat and Converse nest what the others have at the top.
const WRAPPERS: [&str; 3] = ["/function", "/toolSpec", "/tool"];
const CHOICES: [&str; 5] = [
    "/tool_choice",
    "/toolConfig/toolChoice",
    "/toolConfig/functionCallingConfig",
    "/tool_config/function_calling_config",
    "/generation_config/tool_choice",
];
const MODES: [&str; 4] = ["/allowed_tools/mode", "/mode", "/type", ""];
const ALLOWED: [&str; 4] = [
    "/allowed_tools/tools",
    "/tools",
    "/allowedFunctionNames",
    "/allowed_function_names",
];

/// Only tools that the program itself would run are in it.
pub(super) struct Offer<'a> {
    /// By name, so that the choice is the same in whatever order they were sent.
    schemas: BTreeMap<&'a str, &'a Value>,
    choice: &'a Value,
}

impl<'a> Offer<'a> {
    pub(super) fn in_request(request: &'a Value) -> Self {
        let items = |list: &'a Value| list.as_array().into_iter().flatten();
        let functions = items(first_at(request, &LISTS)).flat_map(|tool| {
            let is_own = tool["type"] == "function"
                || tool.get("toolSpec").is_some()
                || tool.get("input_schema").is_some();
            let alone = Some(tool).filter(|_| is_own && tool["defer_loading"] != true);
            items(first_at(tool, &GROUPS)).chain(alone)
        });
        let schemas = functions
            .filter_map(|tool| Some((name_of(tool)?, first_at(unwrapped(tool), &INPUT_SCHEMAS))));
        Self {
            schemas: schemas.collect(),
            choice: first_at(request, &CHOICES),
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.schemas.keys().copied()
    }

    pub(super) fn requires_a_call(&self) -> bool {
        self.named().is_some() || self.has_mode("any") || self.has_mode("required")
    }

    /// A call of the first tool that both the request and `only` allow.
    pub(super) fn call(&self, only: Option<&str>) -> Option<Answer> {
        let listed = first_at(self.choice, &ALLOWED).as_array();
        let is_allowed = |name: &str| {
            let is_it = |tool: &Value| tool == name || name_of(tool) == Some(name);
            !self.has_mode("none")
                && [only, self.named()].iter().flatten().all(|it| *it == name)
                && listed.is_none_or(|tools| tools.iter().any(is_it))
        };
        let (name, schema) = self.schemas.iter().find(|(name, _)| is_allowed(name))?;
        let arguments = Some(example(schema)).filter(Value::is_object);
        Some(Answer::ToolCall {
            name: (*name).to_owned(),
            arguments: arguments.unwrap_or_else(|| Value::Object(Default::default())),
        })
    }

    /// Converse gives the mode as a key, and Gemini in capitals.
    fn has_mode(&self, mode: &str) -> bool {
        let given = first_at(self.choice, &MODES).as_str();
        given.is_some_and(|it| it.eq_ignore_ascii_case(mode)) || self.choice.get(mode).is_some()
    }

    fn named(&self) -> Option<&str> {
        name_of(self.choice)
    }
}

fn unwrapped(tool: &Value) -> &Value {
    let inner = first_at(tool, &WRAPPERS);
    if inner.is_null() { tool } else { inner }
}

fn name_of(tool: &Value) -> Option<&str> {
    unwrapped(tool)["name"].as_str()
}
