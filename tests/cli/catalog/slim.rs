//! `catalog slim`

use serde_json::{Value, json};

use super::{catalog, each, with_schema};
use crate::support::{Scratch, assert_refused};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

/// The overlay for a tool with each schema, and the JSON report.
pub fn slim(schemas: &[Value], options: &str) -> (Value, Value) {
    let tool = |(index, schema): (usize, &Value)| with_schema(&format!("t{index}"), schema.clone());
    let scratch = Scratch::new();
    scratch.save(
        "saved.json",
        &schemas.iter().enumerate().map(tool).collect(),
    );
    let run = scratch.catalog(&format!(
        "slim saved.json --out overlay.json --format json{options}"
    ));
    assert_eq!(run.status, 0, "{}", run.stderr);
    (scratch.load("overlay.json"), run.json())
}

#[test]
fn only_what_says_nothing_is_dropped() {
    let schema = json!({
        "$schema": DRAFT_7, "title": "MoorArguments", "description": "Does t0.", "type": "object",
        "properties": {
            "title": {"title": "Title", "type": "string", "minLength": 0, "description": "See https://example.com/t"},
            "depth": {"title": "Metres below datum", "default": {"title": "x", "required": []}},
            "boat": {"$ref": "#/$defs/a%20boat"},
        },
        "required": [], "additionalProperties": false,
        "$defs": {
            "a boat": {"$comment": "v2", "additionalProperties": true, "items": {"$ref": "#/$defs/hull"}},
            "hull": {"type": "string"},
            "spare": {"items": {"$ref": "#/$defs/spare"}},
        },
    });
    let expected = json!({
        "type": "object",
        "properties": {
            "title": {"type": "string", "description": "See https://example.com/t"},
            "depth": {"title": "Metres below datum", "default": {"title": "x", "required": []}},
            "boat": {"$ref": "#/$defs/a%20boat"},
        },
        "required": [], "additionalProperties": false,
        "$defs": {"a boat": {"items": {"$ref": "#/$defs/hull"}}, "hull": {"type": "string"}},
    });
    let (overlay, report) = slim(&[schema], "");
    assert_eq!(
        overlay["tools"][0]["inputSchema"].to_string(),
        expected.to_string()
    );
    assert_eq!(
        each(&report["transforms"], "name"),
        ["unused-defs", "annotations", "no-op-keywords"]
    );
    let tokens = |size: &Value| size["tokens"].as_u64().unwrap();
    let savings = report["transforms"].as_array().unwrap().iter();
    let saved: u64 = savings.map(|transform| tokens(&transform["saved"])).sum();
    assert_eq!(saved, tokens(&report["before"]) - tokens(&report["after"]));
}

#[test]
fn what_could_matter_is_left_alone() {
    let schemas = [
        json!({"$schema": DRAFT_7, "items": [{"type": "string"}]}),
        json!({"$schema": DRAFT_7, "format": "email"}),
        json!({"$schema": "https://example.com/dialect", "required": []}),
        json!({"allOf": [{"additionalProperties": true}], "unevaluatedProperties": false}),
        json!({"$ref": "#hull", "$defs": {"a": {"$anchor": "hull"}}}),
        json!({"items": {"$ref": "#/additionalProperties"}, "additionalProperties": {}}),
        json!({"discriminator": {"mapping": {"yawl": "#/$defs/yawl"}}, "$defs": {"yawl": {}}}),
        json!({"type": "object", "properties": {}}),
    ];
    let (overlay, _) = slim(&schemas, "");
    for (index, schema) in schemas.iter().enumerate() {
        assert_eq!(&overlay["tools"][index]["inputSchema"], schema);
    }
}

#[test]
fn the_report_shows_what_the_lossy_transforms_took() {
    let berth = json!({"description": "The berth's number, as it is painted on the quay and printed on the booking."});
    let mut schemas = vec![json!({"properties": {"berth": berth}}); 4];
    schemas[0]["properties"]["boatId"] = json!({"description": "The boat ID", "default": "b-1"});
    schemas[1]["properties"]["flag"] = json!({"description": "A signal [flag](https://example.com/f) (e.g. red).", "examples": ["red"]});
    schemas[3]["properties"]["berth"] = json!({});
    let (overlay, report) = slim(&schemas, " --trim-text --hoist");
    let parameters = |index: usize| &overlay["tools"][index]["inputSchema"]["properties"];
    assert_eq!(
        parameters(0),
        &json!({"berth": {}, "boatId": {"default": "b-1"}})
    );
    assert_eq!(
        parameters(1)["flag"],
        json!({"description": "A signal flag."})
    );
    let instructions = overlay["instructions"].as_str().unwrap();
    assert!(instructions.contains("- berth (in t0, t1, t2): The berth's number"));
    assert_eq!(
        each(&report["removed"], "text"),
        [
            "The boat ID",
            "(e.g. red)",
            "(https://example.com/f)",
            "examples: [\"red\"]",
            berth["description"].as_str().unwrap()
        ]
    );
}

#[test]
fn hoisting_never_grows_a_catalog_or_outruns_the_clients_limit() {
    for text in ["Where to.".to_owned(), "A long story. ".repeat(200)] {
        let schemas = vec![json!({"properties": {"berth": {"description": text}}}); 3];
        let (overlay, report) = slim(&schemas, " --hoist");
        assert_eq!(
            (overlay.get("instructions"), &report["after"]),
            (None, &report["before"])
        );
    }
}

#[test]
fn nothing_is_written_over_the_input_or_from_a_bad_one() {
    let scratch = Scratch::new();
    scratch.save("saved.json", &catalog("a"));
    assert_refused(
        scratch.catalog("slim saved.json --out ./saved.json"),
        "is the input",
    );
    scratch.catalog("slim saved.json --out overlay.json");
    assert_refused(
        scratch.catalog("slim overlay.json --out out.json"),
        "already an overlay",
    );
    for (document, reason) in [
        (catalog("a a"), "two tools named `a`"),
        (json!({"tools": [], "nextCursor": ""}), "one page"),
        (json!([{"description": "x"}]), "tool 1: it has no `name`"),
        (json!(7), "neither"),
    ] {
        scratch.save("saved.json", &document);
        assert_refused(scratch.catalog("slim saved.json --out out.json"), reason);
    }
    assert!(!scratch.path().join("out.json").exists());
}
