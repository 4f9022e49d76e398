//! `check` on saved catalogs and client configs.

use serde_json::{Value, json};

use super::{catalog, described, each, mock, tool, with_schema};
use crate::support::{Scratch, assert_refused, utf16};

fn tags_for(document: Value) -> Vec<String> {
    Scratch::new().save("tools.json", &document).tags(&[])
}

#[test]
fn every_saved_form_is_read_and_located() {
    let (clock, schema) = (
        "Current time: 2026-03-10T09:14:05Z",
        json!({"type": "object"}),
    );
    let forms = [
        (
            json!({"tools": [described("a", clock)]}),
            "/tools/0/description",
        ),
        (
            json!({"id": 1, "result": {"tools": [described("a", clock)]}}),
            "/result/tools/0/description",
        ),
        (
            json!([{"name": "a", "description": clock, "input_schema": schema}]),
            "/0/description",
        ),
        (
            json!([{"type": "function", "function": {"name": "a", "description": clock, "parameters": schema}}]),
            "/0/function/description",
        ),
    ];
    for (document, pointer) in forms {
        let scratch = Scratch::new();
        let text = format!("{document:#}").replace('\n', "\r\n");
        scratch.write("tools.json", utf16(&text, u16::to_le_bytes));
        let findings = scratch.findings(&[]);
        assert_eq!(each(&findings.clone().into(), "pointer"), [pointer]);
        assert_eq!(
            findings[0]["line"],
            text.lines().position(|line| line.contains(clock)).unwrap() + 1
        );
    }
}

#[test]
fn other_json_is_not_taken_for_a_catalog() {
    let scratch = Scratch::new();
    scratch.save("manifest.json", &json!({"tools": [{"name": "cargo"}]}));
    scratch.save(
        "people.json",
        &json!([{"name": "a", "parameters": {"age": 3}}]),
    );
    scratch.save(
        "hosts.json",
        &json!({"servers": {"db": {"password": "q7Lm2Zt9Vx4Rb8Nc"}}}),
    );
    scratch.save(
        "request.json",
        &json!({"tools": [tool("a")], "model": "gpt-5", "messages": []}),
    );
    scratch.save("tests/tools.json", &catalog("a a"));
    let report = scratch.run(&["check", "--format", "json"]).json();
    assert_eq!(report["summary"]["catalogs"], 0);
}

#[test]
fn a_long_file_is_told_by_its_keys() {
    let (scratch, long) = (Scratch::new(), described("a", &"tide ".repeat(20_000)));
    scratch.save(
        "array.json",
        &json!([{"type": "web_search"}, tool("b"), long]),
    );
    scratch.save(
        "result.json",
        &json!({"instructions": "Ask.", "tools": [long]}),
    );
    scratch.save("request.json", &json!({"tools": [long], "messages": []}));
    let report = scratch.run(&["check", "--format", "json"]).json();
    assert_eq!(report["summary"]["catalogs"], 2);
}

#[test]
fn a_damaged_file_gives_its_cause() {
    let scratch = Scratch::new();
    scratch.write("cut.json", &catalog("a b").to_string()[..90]);
    scratch.write(
        ".mcp.json",
        format!("{{\"mcpServers\": {}", "[".repeat(100_000)),
    );
    for name in ["cut.json", ".mcp.json"] {
        assert_refused(scratch.run(&["check", name]), "not valid JSON");
    }
    assert_eq!(
        scratch
            .run(&["check"])
            .stdout
            .matches("not valid JSON")
            .count(),
        2
    );
}

#[test]
fn size_is_judged_by_count_or_by_tokens() {
    let large = |tools: Vec<Value>| {
        let scratch = Scratch::new();
        scratch.save(
            "tools.json",
            &json!({"tools": tools, "instructions": "Start anywhere."}),
        );
        each(&scratch.findings(&[]).into(), "message").concat()
    };
    let many = |count: usize| {
        (0..count)
            .map(|number| tool(&format!("t{number}")))
            .collect()
    };
    assert_eq!(large(many(9)), "");
    assert!(large(many(10)).starts_with("10 tools") && !large(many(30)).contains("choice"));
    assert!(large(many(31)).contains("tool choice gets worse"));
    assert_eq!(large(vec![described("a", &"tide ".repeat(9_000))]), "");
    assert!(large(vec![described("a", &"tide ".repeat(10_100))]).starts_with("1 tool takes"));
}

#[test]
fn a_value_is_graded_by_the_words_before_it() {
    for (text, expected) in [
        (
            "Server started 2026-03-10 09:14:05.",
            "warning[clock-in-prefix]",
        ),
        ("Today is 2026-03-10.", "note[clock-in-prefix]"),
        ("Closes 2026-03-10T09:14:05Z.", "note[clock-in-prefix]"),
        ("Defaults to 1970-01-01T00:00:00Z.", ""),
        (
            "The current tide, in ISO 8601 with an offset from Greenwich (2026-03-10T09:14:05Z).",
            "",
        ),
        ("Needs API version 2026-03-10.", ""),
    ] {
        assert_eq!(
            tags_for(json!([described("a", text)])).concat(),
            expected,
            "{text}"
        );
    }
    let stamped = json!({"properties": {"at": {"default": "2026-03-10T09:14:05.123456"}}});
    let tools = ["a", "b"].map(|name| with_schema(name, stamped.clone()));
    assert_eq!(
        tags_for(json!(tools)),
        ["warning[clock-in-prefix]"],
        "one cause"
    );
}

#[test]
fn versions_of_one_server_do_not_clash_unless_named() {
    let scratch = Scratch::new();
    scratch
        .save("v1.json", &catalog("a b c"))
        .save("v2.json", &catalog("a b c d"));
    assert!(scratch.tags(&[]).is_empty());
    assert_eq!(
        scratch.tags(&["v1.json", "v2.json"]),
        ["warning[tool-name-clash]"]
    );
    assert_eq!(tags_for(catalog("a b a")), ["warning[tool-name-clash]"]);
}

#[test]
fn a_diff_reports_only_the_new_tools_faults() {
    let upload = |name| {
        with_schema(
            name,
            json!({"properties": {"png": {"type": "string", "format": "byte"}}}),
        )
    };
    let scratch = Scratch::repository_of(&[("tools.json", &json!([upload("old")]).to_string())]);
    scratch
        .save("tools.json", &json!([upload("new"), upload("old")]))
        .stage();
    for sides in ["--staged", "--base=HEAD"] {
        let messages = each(&scratch.findings(&[sides]).into(), "message");
        assert_eq!(
            messages
                .iter()
                .filter(|message| message.contains("base64"))
                .collect::<Vec<_>>(),
            ["`new` takes base64 in its `png` argument"]
        );
    }
}

#[test]
fn an_entity_is_seen_through_references() {
    let schema = json!({
        "properties": {"boat": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/boat"}]}},
        "required": ["boat"],
        "$defs": {"boat": {"properties": {"name": {}, "tender": {"$ref": "#/$defs/boat"}}}},
    });
    let update = with_schema("updateBoat", schema);
    assert_eq!(
        tags_for(json!([update, tool("patch_berth")])),
        ["note[replace-only-tool]"]
    );
    assert!(tags_for(json!([update, tool("edit-boats")])).is_empty());
}

#[test]
fn a_choice_among_optional_parts_is_a_patch() {
    let part =
        json!({"properties": {"text": {}, "place": {"type": "object"}}, "required": ["text"]});
    let schema = json!({"properties": {"insert": part, "prepend": part}});
    assert!(tags_for(json!([with_schema("update_log", schema)])).is_empty());
}

#[test]
fn keys_are_found_wherever_they_are_written_and_never_printed() {
    let key = "q7Lm2Zt9Vx4Rb8Nc";
    let keyed = json!({
        "env": {"command": "x", "env": {"apiKey": key}},
        "shaped": {"command": "x", "env": {"GH": format!("ghp_{key}{key}")}},
        "flag": {"command": "x", "args": ["--token", key]},
        "joined": {"command": "x", "args": ["-e", format!("HARBOUR_SECRET={key}")]},
        "database": {"command": "x", "args": [format!("postgres://app:{key}@db/harbour")]},
        "header": {"url": "https://example.com", "headers": {"Authorization": format!("Basic {key}")}},
        "query": {"url": format!("https://example.com/mcp?berth=1&api_key={key}")},
    });
    let scratch = Scratch::new();
    scratch.write(
        "claude_desktop_config.json",
        json!({"mcpServers": keyed}).to_string(),
    );
    scratch.write(
        ".codex/config.toml",
        format!("[mcp_servers.a.env]\nTOKEN = '{key}'"),
    );
    assert_eq!(scratch.tags(&[]), ["note[static-secret]"; 8]);
    for format in ["text", "json"] {
        for path in [".", ".codex/config.toml"] {
            assert!(
                !scratch
                    .run(&["check", path, "--format", format])
                    .stdout
                    .contains(&key[..8])
            );
        }
    }
}

#[test]
fn references_and_placeholders_are_not_keys_and_no_server_is_started() {
    let command = mock::command();
    let environment = json!({
        "A_TOKEN": "${A_TOKEN}", "B_KEY": "${input:key}", "C_KEY": "<your key>", "D_KEY": "YOUR_API_KEY_HERE",
        "KEY_FILE": "id_harbour", "CREDENTIALS": "/etc/harbour", "MAX_TOKENS": "100000000", "E_KEY": "",
    });
    let servers = json!({
        "local": {"command": command[0], "args": command[1..], "env": environment},
        "docker": {"command": "docker", "args": ["run", "-e", "HARBOUR_TOKEN", "ghcr.io/harbour/token-server:1.2.3-alpine"]},
        "remote": {"url": "https://example.com", "headers": {"Authorization": "Bearer ${env:TOKEN}"}, "bearer_token_env_var": "TOKEN_2026"},
    });
    let scratch = Scratch::new();
    scratch.save(".mcp.json", &json!({"mcpServers": servers}));
    scratch.save("mock.json", &json!({"starts": []}));
    assert!(
        scratch
            .run(&["check"])
            .stdout
            .contains("1 MCP file. No findings.")
    );
    assert!(!scratch.path().join("pids").exists());
}
