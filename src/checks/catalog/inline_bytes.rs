//! `inline-bytes`: a file's content passes through the model.

use crate::catalog::schema::{self, Subschema};
use crate::catalog::table::{TABLE, words_of};
use crate::catalog::{Catalog, Part, Tool};
use crate::finding::Finding;
use crate::rules::Rule;

/// A string that may be no longer than this holds a token or a hash, not a file.
const LONGEST_TOKEN: u64 = 1024;

pub(super) fn in_schemas(catalog: &Catalog) -> Vec<Finding> {
    let finding = |(index, tool): (usize, &Tool)| {
        let arguments = schema::subschemas(tool.schema()).into_iter();
        let arguments = arguments.filter(|each| may_be_long_text(each) && is_reachable(each, tool));
        let (argument, payload) = arguments
            .filter_map(|each| payload(&each, tool).map(|payload| (each, payload)))
            .next()?;
        let message = format!(
            "`{}` takes {payload} in its `{}` argument",
            tool.name(),
            argument.name
        );
        let pointer = format!("{}{}", tool.schema_pointer(), argument.pointer);
        Some(Finding {
            identity: format!("{} {}", tool.name(), argument.name),
            ..catalog.finding(Rule::InlineBytes, Part::Tool(index, &pointer), message)
        })
    };
    catalog
        .tools
        .iter()
        .enumerate()
        .filter_map(finding)
        .collect()
}

fn may_be_long_text(schema: &Subschema) -> bool {
    let keyword = |name: &str| schema.keywords.get(name);
    let is_string = keyword("type").is_some_and(|kind| {
        kind == "string"
            || kind
                .as_array()
                .is_some_and(|kinds| kinds.contains(&"string".into()))
    });
    let longest = keyword("maxLength").and_then(serde_json::Value::as_u64);
    is_string
        && keyword("enum").or(keyword("const")).is_none()
        && longest.is_none_or(|longest| longest > LONGEST_TOKEN)
        && !schema.name.is_empty()
}

/// Generated catalogs repeat every definition in every tool, used or not.
fn is_reachable(each: &Subschema, tool: &Tool) -> bool {
    let mut steps = each.pointer.split('/').skip(1);
    match (steps.next(), steps.next()) {
        (Some(table), Some(name)) if schema::DEFINITIONS.contains(&table) => {
            let reference = format!("#/{table}/{name}");
            schema::strings(tool.schema())
                .iter()
                .any(|(_, text)| *text == reference)
        }
        _ => true,
    }
}

fn payload(schema: &Subschema, tool: &Tool) -> Option<&'static str> {
    let text = |keyword: &str| {
        schema
            .keywords
            .get(keyword)
            .and_then(|value| value.as_str())
    };
    let (table, name) = (&TABLE.words, words_of(schema.name));
    let is_content = name.last().is_some_and(|word| table.content.has(word));
    let is_handle = name.last().is_some_and(|word| table.handle.has(word));
    let says_base64 = name
        .iter()
        .any(|word| matches!(word.as_str(), "base64" | "b64"))
        || text("description").is_some_and(|text| TABLE.phrases.base64_value.occurs_in(text));
    if text("contentEncoding") == Some("base64")
        || matches!(text("format"), Some("byte" | "binary" | "base64"))
        || (says_base64 && !is_handle)
    {
        Some("base64")
    } else if is_content
        && text("format").is_none()
        && (table.file.occurs_in(schema.name) || table.file.occurs_in(tool.name()))
    {
        Some("a file's contents")
    } else {
        None
    }
}
