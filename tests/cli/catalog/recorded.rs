//! The catalog rules on recorded requests.

use serde_json::{Value, json};

use super::{catalog, each, tool};
use crate::support::Scratch;

/// The tool as Anthropic's API takes it.
fn sent(name: &str, prefix: &str) -> Value {
    let tool = tool(name);
    json!({"name": format!("{prefix}{name}"), "description": tool["description"], "input_schema": tool["inputSchema"]})
}

fn tools(names: &str, prefix: &str) -> Vec<Value> {
    names.split(' ').map(|name| sent(name, prefix)).collect()
}

/// A conversation with a request after each call, given as its tool, arguments and result.
fn log(tools: &[Value], calls: &[(&str, Value, Value)]) -> String {
    let mut messages = vec![json!({"role": "user", "content": "Help me moor."})];
    let request = |messages: &[Value]| {
        let marker = json!({"type": "ephemeral"});
        json!({"model": "claude-sonnet-4-5", "tools": tools, "messages": messages, "cache_control": marker}).to_string() + "\n"
    };
    let mut log = request(&messages);
    for (index, (name, input, result)) in calls.iter().enumerate() {
        let id = format!("call_{index}");
        messages.push(json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}));
        messages.push(json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]}));
        log += &request(&messages);
    }
    log
}

fn small(name: &str) -> (&str, Value, Value) {
    (name, json!({}), json!("Done."))
}

fn found(scratch: &Scratch, log: String, rule: &str) -> Vec<Value> {
    let mut findings = scratch.write("logs/agent.jsonl", log).findings(&["logs"]);
    findings.retain(|finding| finding["rule"] == rule);
    findings
}

#[test]
fn a_large_list_is_told_which_tools_to_keep_loaded() {
    let (scratch, mut offered) = (Scratch::new(), tools("a b c d e f g h i j", ""));
    let calls = ["b", "g", "g", "c", "g", "c"].map(small);
    let findings = found(&scratch, log(&offered, &calls), "catalog-too-large");
    assert!(
        each(&findings.clone().into(), "help")
            .concat()
            .ends_with(": `g`, `c` and `b`")
    );
    assert_eq!(
        findings[0]["details"],
        json!(["those account for 6 of 6 calls here, and 7 tools went unused"])
    );
    assert!(found(&scratch, log(&offered[1..], &calls), "catalog-too-large").is_empty());
    offered.push(json!({"name": "k", "input_schema": {}, "defer_loading": true}));
    assert!(found(&scratch, log(&offered, &calls), "catalog-too-large").is_empty());
}

#[test]
fn a_large_result_is_priced_at_the_rate_that_each_request_paid() {
    let (scratch, offered) = (Scratch::new(), tools("pilot moor", ""));
    let calls = [
        ("pilot", json!({}), json!(" tide".repeat(10_000))),
        small("moor"),
        small("moor"),
    ];
    assert!(
        found(&scratch, log(&offered, &calls[..1]), "oversized-result").is_empty(),
        "it is not read again"
    );
    let finding = found(&scratch, log(&offered, &calls), "oversized-result").remove(0);
    assert_eq!(
        finding["message"],
        "`pilot` returns about 11,300 tokens, which later turns read again"
    );
    assert!(finding["help"].as_str().unwrap().contains("index first"));
    assert_eq!(
        (&finding["request"], &finding["occurrences"]),
        (&json!(2), &json!(3))
    );
    // Written once and read twice, at $3 for a million.
    let tokens = finding["tokens_lost"].as_f64().unwrap() / 3.0;
    let expected = tokens * (1.25 + 0.1 + 0.1) * 3e-6;
    assert!(
        (finding["usd_lost"].as_f64().unwrap() - expected).abs() < 1e-4,
        "{finding}"
    );
}

#[test]
fn a_list_of_entities_is_told_to_be_compact() {
    let boats: Value = (0..300)
        .map(|id| json!({"id": id, "name": "Morning Star", "papers": "all in order"}))
        .collect();
    let calls = [
        (
            "boats",
            json!({}),
            json!(json!({"results": boats}).to_string()),
        ),
        small("boats"),
    ];
    let findings = found(
        &Scratch::new(),
        log(&tools("boats", ""), &calls),
        "oversized-result",
    );
    assert!(
        each(&findings.into(), "help")
            .concat()
            .contains("compact listing")
    );
}

#[test]
fn bytes_are_found_in_text_but_not_in_images() {
    let encoded = "iVBORw0KGgoAAAANSUhEUg9z".repeat(1000);
    let image = json!([
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded}},
        {"type": "text", "text": "A chart of the approach. ".repeat(100)},
    ]);
    let calls = [
        ("look", json!({}), image),
        ("store", json!({"png": encoded}), json!("Stored.")),
        (
            "load",
            json!({}),
            json!(format!("{}\n", &encoded[..76]).repeat(300)),
        ),
        (
            "write_file",
            json!({"text": "Log entry. ".repeat(500)}),
            json!("Written."),
        ),
        (
            "think",
            json!({"text": "Log entry. ".repeat(500)}),
            json!("Noted."),
        ),
    ];
    let (scratch, log) = (
        Scratch::new(),
        log(&tools("look store load write_file think", ""), &calls),
    );
    let messages = each(
        &found(&scratch, log.clone(), "inline-bytes").into(),
        "message",
    );
    let causes: Vec<_> = messages
        .iter()
        .map(|message| message.split_once(',').unwrap().0)
        .collect();
    assert_eq!(
        causes,
        [
            "`store` is passed base64",
            "`load` returns base64 as text",
            "`write_file` is passed a file's contents"
        ]
    );
    assert!(
        found(&scratch, log, "oversized-result").is_empty(),
        "one cause is one finding"
    );
}

#[test]
fn a_recording_is_held_to_the_lock_that_covers_it() {
    let scratch = Scratch::new();
    scratch.save("harbour.json", &catalog("a b c d"));
    scratch.catalog("lock harbour.json");
    let drift = |offered: &[Vec<Value>]| {
        let findings = found(
            &scratch,
            log(&offered.concat(), &[small("a")]),
            "catalog-drift",
        );
        assert!(findings.iter().all(|finding| finding["occurrences"] == 2));
        let messages = each(&findings.into(), "message").join("; ");
        messages.replace("`harbour` differs from catalog version 1: ", "")
    };
    let prefixed = |names| tools(names, "mcp__harbour__");
    assert_eq!(drift(&[tools("a b c d", "")]), "");
    assert_eq!(
        drift(&[tools("x", ""), prefixed("a b c d"), tools("y", "")]),
        ""
    );
    assert_eq!(drift(&[tools("a x y z", "")]), "", "another application");
    assert_eq!(
        drift(&[tools("t u v a b c d w x", "")]),
        "",
        "tools from elsewhere"
    );
    assert_eq!(drift(&[tools("a b c d e", "")]), "`e` was added");
    assert_eq!(
        drift(&[prefixed("a e b c")]),
        "`d` was removed; `e` was inserted mid-list"
    );

    let mut edited = tools("a b c d", "");
    edited[1]["description"] = json!("Other.");
    edited[3]["defer_loading"] = json!(true);
    assert_eq!(drift(&[edited]), "the description of `b` changed");
    let wrap = |tool: Value| json!({"type": "function", "function": {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}});
    let chat = json!({"model": "gpt-5", "tools": tools("b c d a", "").into_iter().map(wrap).collect::<Value>(), "messages": [{"role": "user", "content": "Hello."}]});
    let findings = found(&scratch, chat.to_string(), "catalog-drift");
    assert_eq!(
        each(&findings.into(), "message"),
        ["`harbour` differs from catalog version 1: `a` moved"]
    );
}
