//! `replace-only-tool`: to change one field, the model must send a whole entity back.

use serde_json::Value;

use crate::catalog::table::{TABLE, words_of};
use crate::catalog::{Catalog, Part, Tool, schema};
use crate::finding::Finding;
use crate::rules::Rule;

/// References and unions are followed this far, since they can form a loop.
const MOST_HOPS: usize = 8;
/// An id, and at least two fields that must be repeated.
const FEWEST_REQUIRED: usize = 3;

pub(super) fn replace_only(catalog: &Catalog) -> Vec<Finding> {
    let finding = |(index, tool): (usize, &Tool)| {
        let replaces = TABLE.words.replace.occurs_in(tool.name()) && !is_partial(tool);
        let entity = replaces.then(|| whole_entity(tool)).flatten()?;
        if catalog
            .tools
            .iter()
            .any(|other| patches_for(other, tool, catalog))
        {
            return None;
        }
        let message = format!(
            "`{}` takes {entity}, and no patch tool stands beside it",
            tool.name()
        );
        Some(Finding {
            identity: tool.name().to_owned(),
            ..catalog.finding(
                Rule::ReplaceOnlyTool,
                Part::Tool(index, tool.schema_pointer()),
                message,
            )
        })
    };
    catalog
        .tools
        .iter()
        .enumerate()
        .filter_map(finding)
        .collect()
}

fn is_partial(tool: &Tool) -> bool {
    let says_so = |text: &str| TABLE.phrases.partial_update.occurs_in(text);
    TABLE.words.patch.occurs_in(tool.name()) || says_so(tool.description())
}

/// Whether `other` makes small changes to the thing that `tool` replaces.
fn patches_for(other: &Tool, tool: &Tool, catalog: &Catalog) -> bool {
    let subject = |tool: &Tool| {
        let mut words = words_of(tool.name());
        words.retain(|word| {
            word.len() > 2 && !TABLE.words.replace.has(word) && !TABLE.words.patch.has(word)
        });
        let singular = words
            .iter()
            .map(|word| word.trim_end_matches('s').to_owned());
        singular.collect::<Vec<_>>()
    };
    let is_narrower = TABLE.words.replace.occurs_in(other.name()) && whole_entity(other).is_none();
    if other.name() == tool.name() || !(TABLE.words.patch.occurs_in(other.name()) || is_narrower) {
        return false;
    }
    let (wanted, offered) = (subject(tool), subject(other));
    // A bare `patch` serves a catalog that is about one kind of thing.
    let is_general = offered.iter().all(|word| {
        catalog
            .tools
            .iter()
            .all(|tool| subject(tool).contains(word))
    });
    is_general || wanted.iter().all(|word| offered.contains(word))
}

/// How the message names the entity that `tool` demands in full, if it demands one.
fn whole_entity(tool: &Tool) -> Option<String> {
    let root = tool.schema();
    let is_required = |name: &str| {
        root["required"]
            .as_array()
            .is_some_and(|all| all.contains(&name.into()))
    };
    let is_change = |name: &str, parameter: &Value| {
        let description = parameter["description"].as_str().unwrap_or_default();
        TABLE.words.not_entity.occurs_in(name)
            || TABLE.phrases.partial_update.occurs_in(description)
    };
    let candidates = || {
        tool.parameters()
            .filter(|(name, parameter)| !is_change(name, parameter))
    };
    let is_nested = |entity: &Value| {
        fields(entity).count() > 1 && fields(entity).any(|field| is_structured(root, field))
    };
    // One optional object among several is a part that a call may leave alone.
    let is_sole = tool
        .parameters()
        .filter(|(_, parameter)| has_fields(root, parameter))
        .count()
        == 1;
    let whole = candidates().find(|(name, parameter)| {
        let entity = resolve(root, parameter);
        is_nested(entity) && (is_required(name) || (is_sole && !entity["required"][0].is_null()))
    });
    if let Some((name, _)) = whole {
        return Some(format!("a whole nested `{name}`"));
    }
    let required: Vec<_> = candidates().filter(|(name, _)| is_required(name)).collect();
    let has_parts = required
        .iter()
        .any(|(_, parameter)| has_fields(root, parameter));
    (required.len() >= FEWEST_REQUIRED && has_parts)
        .then(|| "every field of a nested entity".to_owned())
}

fn fields(schema: &Value) -> impl Iterator<Item = &Value> {
    schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
}

fn is_structured(root: &Value, schema: &Value) -> bool {
    let schema = resolve(root, schema);
    schema["type"] == "object" || schema["type"] == "array" || has_fields(root, schema)
}

/// Whether it is an object with named fields, or a list of them.
fn has_fields(root: &Value, schema: &Value) -> bool {
    let schema = resolve(root, schema);
    fields(schema)
        .chain(fields(resolve(root, &schema["items"])))
        .next()
        .is_some()
}

/// Follows references, and takes a union's first branch that is not null.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let hop = |schema: &&'a Value| {
        let target = schema["$ref"].as_str().and_then(schema::local_target);
        let unions = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter_map(|union| schema[union].as_array());
        let branch = || unions.flatten().find(|branch| branch["type"] != "null");
        let next = target
            .and_then(|target| root.pointer(&target))
            .or_else(branch);
        next.filter(|_| schema.get("properties").is_none())
    };
    let hops = std::iter::successors(Some(schema), hop);
    hops.take(MOST_HOPS).last().unwrap_or(schema)
}
