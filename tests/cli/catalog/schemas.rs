//! A real validator accepts the same values with a schema and with its slimmed form.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};

use super::slim::slim;

const SCHEMAS: usize = 1500;
const VALUES: usize = 60;
/// Some are also keywords, to catch a transform that takes a property for one.
const NAMES: [&str; 3] = ["a", "title", "$comment"];

fn object(fields: Vec<(&str, Value)>) -> Value {
    let fields = fields
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value));
    Map::from_iter(fields).into()
}

fn named(inner: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((select(&NAMES), inner), 0..3).prop_map(object)
}

fn value() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, 0, 1, 1.0, 2.5, "", "a", "a@example.com"]);
    select(leaves.as_array().unwrap().clone()).prop_recursive(2, 8, 3, |inner| {
        prop_oneof![1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), 2 => named(inner)]
    })
}

fn plain_keyword(
    references: &'static [&'static str],
) -> impl Strategy<Value = (&'static str, Value)> {
    let choices = [
        ("type", json!(["object", "array", "string", "integer"])),
        ("title", json!(["A", "Title"])),
        ("$comment", json!(["x"])),
        ("description", json!(["", "The a", "Some (e.g. one)."])),
        ("required", json!([[], ["a"], ["title"]])),
        ("additionalProperties", json!([true, false, {}])),
        ("unevaluatedProperties", json!([false])),
        (
            "propertyNames",
            json!([{"type": "string"}, {"maxLength": 1}]),
        ),
        ("minLength", json!([0, 1])),
        ("minItems", json!([0, 1])),
        ("minProperties", json!([0, 1])),
        ("uniqueItems", json!([false, true])),
        ("format", json!(["email"])),
        ("const", json!([{"title": "a"}, {"a": {}, "$comment": "a"}])),
        ("dependencies", json!([{"a": ["title"]}])),
        ("dependentRequired", json!([{"a": ["title"]}])),
        ("$ref", json!(references)),
    ];
    let pairs = choices.iter().flat_map(|(keyword, values)| {
        values
            .as_array()
            .unwrap()
            .iter()
            .map(|value| (*keyword, value.clone()))
    });
    select(pairs.collect::<Vec<_>>())
}

fn schema(references: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let leaf = prop::collection::vec(plain_keyword(references), 0..3).prop_map(object);
    leaf.prop_recursive(2, 10, 3, move |inner| {
        let list = prop::collection::vec(inner.clone(), 1..3).prop_map(Value::from);
        let keyword = prop_oneof![
            4 => plain_keyword(references),
            2 => (Just("properties"), named(inner.clone())),
            2 => (select(&["items", "not", "additionalProperties", "if", "then", "contains"]), inner),
            2 => (select(&["allOf", "anyOf", "oneOf", "prefixItems", "items"]), list),
        ];
        prop::collection::vec(keyword, 1..5).prop_map(object)
    })
}

/// Definitions refer only to later ones, so that no reference loops.
fn root() -> impl Strategy<Value = Value> {
    let dialects = select(&[
        "",
        "draft-04",
        "draft-06",
        "draft-07",
        "draft/2019-09",
        "draft/2020-12",
    ]);
    let parts = (
        schema(&["#/$defs/a", "#/$defs/b", "#/$defs/a/additionalProperties"]),
        schema(&["#/$defs/b"]),
        schema(&[]),
    );
    (dialects, parts).prop_map(|(dialect, (mut root, a, b))| {
        root["$defs"] = json!({"a": a, "b": b});
        match dialect.split_once('/') {
            _ if dialect.is_empty() => {}
            Some(_) => root["$schema"] = json!(format!("https://json-schema.org/{dialect}/schema")),
            None => root["$schema"] = json!(format!("http://json-schema.org/{dialect}/schema#")),
        }
        root
    })
}

fn sample(strategy: impl Strategy<Value = Value>, count: usize) -> Vec<Value> {
    let mut runner = TestRunner::deterministic();
    (0..count)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}

#[test]
fn slimmed_schemas_accept_the_same_values() {
    let (schemas, values) = (sample(root(), SCHEMAS), sample(value(), VALUES));
    let (overlay, _) = slim(&schemas, " --trim-text --hoist");
    let (mut compared, mut discerning) = (0, 0);
    for (original, tool) in schemas.iter().zip(overlay["tools"].as_array().unwrap()) {
        let slimmed = &tool["inputSchema"];
        assert!(slimmed.to_string().len() <= original.to_string().len());
        let Ok(before) = jsonschema::validator_for(original) else {
            continue;
        };
        let after = jsonschema::validator_for(slimmed)
            .unwrap_or_else(|error| panic!("{error}\n{original}\n{slimmed}"));
        for value in &values {
            assert_eq!(
                before.is_valid(value),
                after.is_valid(value),
                "{value}\n{original}\n{slimmed}"
            );
        }
        let accepted = values.iter().filter(|value| before.is_valid(value)).count();
        compared += usize::from(original != slimmed);
        discerning += usize::from(original != slimmed && (1..VALUES).contains(&accepted));
    }
    assert!(
        compared > SCHEMAS / 2 && discerning > SCHEMAS / 4,
        "{compared} {discerning}"
    );
}
