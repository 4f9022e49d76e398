//! `catalog list`, and the stdio client behind every command.

use serde_json::{Value, json};

use super::{catalog, described, each, mock, names, tags, tool, with_schema};
use crate::support::{Run, Scratch, assert_refused};

fn server(script: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.save("mock.json", &script);
    scratch
}

#[test]
fn tools_are_listed_largest_first() {
    let scratch = Scratch::new();
    let tools = json!([
        tool("moor"),
        described("forecast", &"Wind and waves. ".repeat(20))
    ]);
    scratch.save(
        "harbour.json",
        &json!({"tools": tools, "instructions": "Moor first."}),
    );
    insta::assert_snapshot!(scratch.catalog("list harbour.json").stdout);
}

#[test]
fn both_revisions_give_every_page_with_its_bytes_intact() {
    let odd = json!({"inputSchema": {"type": "object", "maximum": 1.797_693_134_862_315_7e308}, "x-new": [1], "name": "z"});
    let tools = json!([odd, tool("b"), tool("c"), tool("a"), tool("d")]);
    for stateless in [false, true] {
        let start = json!({"tools": tools, "instructions": "Start with z."});
        let scratch = server(json!({"starts": [start], "page": 2, "stateless": stateless}));
        let run = scratch.catalog("list --out saved.json --format json MOCK");
        assert_eq!((run.status, tags(&run)), (0, vec![]), "unsorted but stable");
        let saved = scratch.load("saved.json");
        assert_eq!(saved["tools"].to_string(), tools.to_string());
        assert_eq!(saved["instructions"], "Start with z.");
        assert_eq!(scratch.read("pids").lines().count(), 2);
        assert_eq!(
            scratch.read("received").contains("\"initialize\""),
            !stateless
        );
    }
}

#[test]
fn old_servers_that_dislike_discovery_are_still_listed() {
    for fault in ["handshake-only", "ignores-discovery"] {
        let scratch = server(json!({"starts": [catalog("a b")], "fault": fault}));
        let run = scratch.catalog("slim --out saved.json MOCK");
        assert_eq!(run.status, 0, "{run:?}");
        assert_eq!(names(&scratch.load("saved.json")), "a b");
    }
}

#[test]
fn each_difference_between_starts_gets_its_own_rule() {
    let start = |time: &str, id: &str, keys: Value, options: Value, load: &str| {
        vec![
            described("tide", &format!("High water, as of {time}.")),
            described("wind", &format!("The wind, as of {time}.")),
            described("book", &format!("Books in {id}.")),
            with_schema("keys", keys),
            with_schema("flag", json!({"enum": options})),
            described("load", load),
        ]
    };
    let first = start(
        "09:14:05",
        "7c1e4b52-90d3-4f6a-b8e1-2a5d9c03f7e4",
        json!({"a": 1, "b": 2}),
        json!(["red", "green"]),
        "Busy.",
    );
    let mut second = start(
        "09:14:07",
        "02b7f1c9-55aa-4c0e-9d31-e6f8a4b27c10",
        json!({"b": 2, "a": 1}),
        json!(["green", "red"]),
        "Quiet.",
    );
    second.reverse();
    let scratch = server(
        json!({"starts": [{"tools": first, "instructions": "Calm"}, {"tools": second, "instructions": "Gale"}]}),
    );
    let run = scratch.catalog("list --format json MOCK");
    let mut found = tags(&run);
    found.sort();
    let expected = [
        "clock-in-prefix",
        "random-in-prefix",
        "system-changed",
        "tool-definition-changed",
        "tool-order-changed",
        "unordered-in-prefix",
        "unsorted-json",
    ];
    assert_eq!(found, expected.map(|rule| format!("warning[{rule}]")));
    assert_eq!(run.status, 1);

    let scratch = server(json!({"starts": [catalog("a b"), catalog("a c")]}));
    let run = scratch.catalog("list --format json MOCK");
    assert_eq!(
        each(&run.json()["findings"], "message"),
        ["`harbour` listed `b` and `c` on only one of two starts"]
    );
}

#[test]
fn a_time_that_two_starts_show_constant_is_no_fault() {
    let tools = [described("tide", "Tables generated 2026-03-10T09:14:05Z.")];
    let scratch = server(json!({"starts": [{"tools": tools}]}));
    assert!(tags(&scratch.catalog("list --format json MOCK")).is_empty());
}

#[test]
fn only_prompts_that_exist_count_as_a_playbook() {
    for (prompts, missing) in [(json!([]), true), (json!([{"name": "tour"}]), false)] {
        let scratch =
            server(json!({"starts": [catalog("a b c d e f g h i j")], "prompts": prompts}));
        let live = scratch.catalog("list --out saved.json MOCK").stdout;
        let saved = scratch.run(&["check", "saved.json"]).stdout;
        assert_eq!(
            [live, saved].map(|report| report.contains("[missing-playbook]")),
            [missing; 2]
        );
    }
}

#[test]
fn a_failure_gives_its_reason_and_the_servers_log() {
    for (fault, limit, reason) in [
        ("silent", 2, "no answer within 2 s"),
        ("crash", 30, "ended without answering (exit"),
        ("endless", 30, "never end"),
    ] {
        let scratch = server(json!({"starts": [catalog("a")], "fault": fault}));
        let run = scratch.catalog(&format!("list --timeout {limit} MOCK"));
        assert!(run.stderr.contains("opening the harbour"), "{run:?}");
        assert_refused(run, reason);
    }
    assert_refused(
        Scratch::new().catalog("list -- ./absent"),
        "cannot start `./absent`",
    );
}

#[cfg(unix)]
#[test]
fn no_process_outlives_a_listing_or_a_timeout() {
    for (fault, limit, status) in [("", 30, 0), ("silent", 2, 2)] {
        let scratch = server(json!({"starts": [catalog("a")], "stubborn": true, "fault": fault}));
        assert_eq!(
            scratch
                .catalog(&format!("slim --timeout {limit} MOCK"))
                .status,
            status
        );
        mock::assert_all_ended(&scratch.read("pids"));
    }
}

#[cfg(unix)]
#[test]
fn no_process_outlives_a_signal() {
    use std::process::Command;

    use crate::support::eventually;

    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let scratch =
            server(json!({"starts": [catalog("a")], "stubborn": true, "fault": "silent"}));
        let mut command = Command::new(env!("CARGO_BIN_EXE_prefixlint"));
        let command = command
            .current_dir(scratch.path())
            .args(mock::expand("catalog list MOCK"));
        let mut running = command.spawn().unwrap();
        assert!(eventually(|| scratch.path().join("received").exists()));
        let send = format!("kill -{signal} {}", running.id());
        Command::new("sh").args(["-c", &send]).status().unwrap();
        assert_eq!(running.wait().unwrap().code(), Some(status));
        mock::assert_all_ended(&scratch.read("pids"));
    }
}

#[test]
fn a_client_config_gives_each_enabled_server() {
    let scratch = server(json!({"starts": [catalog("search moor")]}));
    scratch.save(
        "tides.json",
        &json!({"starts": [catalog("search ebb flood")]}),
    );
    let servers = json!({
        "berths": mock::entry("${workspaceFolder}/mock.json"),
        "tides": mock::entry("${UNSET:-tides.json}"),
        "off": {"command": "./absent", "disabled": true},
    });
    scratch.write(
        ".vscode/mcp.json",
        format!("// Ours\n{{\"servers\": {servers:#},}}"),
    );
    let run = scratch.catalog("list --config .vscode/mcp.json --out saved --format json");
    assert_eq!(each(&run.json()["servers"], "name"), ["tides", "berths"]);
    assert_eq!(tags(&run), ["warning[tool-name-clash]"]);
    assert_eq!(names(&scratch.load("saved/berths.json")), "search moor");
    assert_refused(
        scratch.catalog("slim --config .vscode/mcp.json"),
        "choose among `berths` and `tides`",
    );
    assert_refused(
        scratch.catalog("list --config .vscode/mcp.json --server tide"),
        "did you mean `tides`",
    );
}

#[test]
fn a_toml_config_filters_its_tools() {
    let scratch = server(json!({"starts": [catalog("a b c")]}));
    let entry = mock::entry("mock.json");
    let (command, arguments) = (&entry["command"], &entry["args"]);
    let config = format!(
        "[mcp_servers.harbour]\ncommand = {command}\nargs = {arguments}\nenabled_tools = ['c', 'a']"
    );
    scratch.write(".codex/config.toml", config);
    scratch.catalog("slim --config .codex/config.toml --out saved.json");
    assert_eq!(names(&scratch.load("saved.json")), "a c");
}

#[test]
fn a_secret_that_a_server_logs_is_hidden() {
    let scratch = server(json!({"starts": [catalog("a")], "fault": "crash"}));
    let mut entry = mock::entry("mock.json");
    entry["env"]["TOKEN"] = json!("${HARBOUR_TOKEN}");
    scratch.save(".mcp.json", &json!({"mcpServers": {"harbour": entry}}));
    let mut command = scratch.catalog_command("list --config .mcp.json");
    assert_refused(Run::of(&mut command), "`HARBOUR_TOKEN` is not set");
    let run = Run::of(command.env("HARBOUR_TOKEN", "mooring-line"));
    assert_refused(run, "opening the harbour with ********");
}
