//! Each fixture holds the same two calls, whose system prompt has a clock in it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{CLOCK, body, check, gzip, lines, replayed, requests, skipped, text_of, with_file};
use crate::support::{Scratch, fixture};

/// Each file or folder in a reader's folder, with its name.
fn recordings() -> Vec<(String, PathBuf)> {
    let walk = walkdir::WalkDir::new(fixture("formats")).sort_by_file_name();
    let entries = walk.min_depth(2).max_depth(2).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let name = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
    paths.map(|path| (name(&path), path)).collect()
}

/// Some keep only usage, and a trajectory keeps its system prompt once.
fn has_no_clock(name: &str) -> bool {
    ["rollout", "transcript", "session", "trajectory"]
        .iter()
        .any(|kind| name.starts_with(kind))
}

#[test]
fn every_format_gives_its_calls_and_their_usage() {
    let all_rows = replayed(&Scratch::copy_of(&fixture("formats")), &["."]);
    for (name, path) in recordings() {
        let path = path.strip_prefix(fixture("formats")).unwrap();
        let is_its_own = |row: &&Value| Path::new(row["path"].as_str().unwrap()).starts_with(path);
        let rows: Vec<_> = all_rows.iter().filter(is_its_own).collect();
        let observed: Vec<_> = rows.iter().map(|row| row["observed"].clone()).collect();
        let usage = |read, write, total| json!({"read": read, "write": write, "total": total});
        let expected = match name.as_str() {
            "anthropic.json" | "openai.jsonl" | "bare-bodies.json" => [json!(null), json!(null)],
            _ if name.starts_with("rollout") => [usage(0, 0, 1510), usage(1408, 0, 1520)],
            _ => [usage(0, 1500, 1510), usage(0, 1500, 1520)],
        };
        assert_eq!(observed, expected, "{name}");
    }
}

#[test]
fn findings_point_at_the_clock_in_the_original_file() {
    for (name, path) in recordings() {
        let scratch = Scratch::copy_of(&path);
        let run = check(&scratch, &[]);
        assert_eq!(skipped(&run), [""; 0], "{name}");
        let report = run.json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let clock = findings.find(|finding| finding["rule"] == "clock-in-prefix");
        assert_eq!(clock.is_none(), has_no_clock(&name), "{name}");
        let Some(clock) = clock.filter(|_| !name.ends_with(".gz") && !name.ends_with(".eval"))
        else {
            continue;
        };
        let index = |key: &str| clock[key].as_u64().unwrap() as usize - 1;
        let text = scratch.read(clock["path"].as_str().unwrap());
        let line = text.lines().nth(index("line")).unwrap();
        let found: String = line.chars().skip(index("column")).take(20).collect();
        assert_eq!(found, format!("{CLOCK}09:14:25Z"), "{name}");
    }
}

#[test]
fn no_report_prints_a_recorded_key() {
    const KEY: &str = "fixture-key-never-printed";
    let scratch = Scratch::copy_of(&fixture("formats"));
    let own = text_of("log/own.jsonl");
    assert!(own.contains(KEY));
    scratch.write("damaged.jsonl", own.replacen("\"request\":", "", 1));
    let checks = ["text", "concise", "json", "sarif", "github", "markdown"].map(|it| ("check", it));
    for (command, format) in checks
        .into_iter()
        .chain([("replay", "text"), ("replay", "json")])
    {
        let run = scratch.run(&[command, "--format", format, "."]);
        assert!(run.stdout.contains("clock"), "{command} {format}: {run:?}");
        assert!(!run.stdout.contains(KEY) && !run.stderr.contains(KEY));
    }
}

#[test]
fn a_resumed_transcript_counts_each_call_once() {
    let transcript = text_of("claude-code/transcript.jsonl");
    let scratch = with_file("first.jsonl", &transcript);
    scratch.write("resumed.jsonl", transcript.replace("msg_1", "msg_2"));
    scratch.write("s1/subagents/copy.jsonl", &transcript);
    let run = check(&scratch, &[]);
    assert_eq!((requests(&run), skipped(&run)), (3, vec![]));
}

#[test]
fn an_index_orders_its_raw_bodies() {
    let scratch = Scratch::copy_of(&fixture("formats/claude-code/raw-bodies"));
    for path in [".", "index.jsonl"] {
        let rows = replayed(&scratch, &[path]);
        let initials = rows.iter().map(|row| &row["path"].as_str().unwrap()[..1]);
        assert_eq!(initials.collect::<String>(), "fa");
        assert_eq!(check(&scratch, &[path]).json()["summary"]["files"], 2);
    }
}

#[test]
fn a_missing_raw_body_leaves_its_usage() {
    let scratch = Scratch::copy_of(&fixture("formats/claude-code/raw-bodies"));
    let body = "a0000000-0000-4000-8000-000000000002.request.json";
    fs::remove_file(scratch.path().join(body)).unwrap();
    let run = check(&scratch, &["index.jsonl"]);
    let warning = "index.jsonl: 1 line whose request body is missing (line 2)";
    assert_eq!((requests(&run), skipped(&run)), (2, vec![warning.into()]));
}

#[test]
fn large_bedrock_bodies_are_read_from_their_own_files() {
    let scratch = Scratch::new();
    let log = text_of("bedrock/invoke.jsonl");
    let records = log.lines().zip(["b", "a"]).map(|(line, id)| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        let name = format!("data/{id}_input.json.gz");
        let body = record["input"]["inputBodyJson"].take().to_string();
        scratch.write(&name, gzip(body.as_bytes()));
        record["input"]["inputBodyS3Path"] = json!(format!("s3://logs/2026/{name}"));
        record
    });
    scratch.write("log.json.gz", gzip(lines(records).as_bytes()));
    assert_eq!(requests(&check(&scratch, &[])), 2);
    let clock = &scratch.findings(&[])[0];
    assert_eq!(clock["rule"], "clock-in-prefix");
    assert_eq!(clock["path"], "data/a_input.json.gz");
}

#[test]
fn a_log_may_be_spelled_in_many_ways() {
    let body = body("claude-sonnet-4-6");
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 2000});
    let mut spread = body.clone();
    spread["usage"] = usage.clone();
    let records = [
        json!({"method": "messages.create", "kwargs": body, "usage": usage}),
        json!({"request": "req_1", "body": body, "response": {"usage": usage}}),
        json!({"request_body": body.to_string(), "response": json!({"usage": usage}).to_string()}),
        json!({"request": {"url": "/v1/messages", "body": body}, "response": {"body": {"usage": usage}}}),
        json!({"body": body, "usage": {"input_tokens": 5, "cache_read": 2000}}),
        json!(json!({"request": body, "usage": usage}).to_string()),
        spread,
    ];
    let rows = replayed(&with_file("log.jsonl", lines(records.clone())), &["."]);
    let totals: Vec<_> = rows.iter().map(|row| &row["observed"]["total"]).collect();
    assert_eq!(totals, vec![2005; records.len()]);
}

#[test]
fn a_newer_format_is_refused() {
    let log = text_of("log/own.jsonl").replace("\"prefixlint\":1", "\"prefixlint\":2");
    let run = check(&with_file("log.jsonl", log), &[]);
    assert_eq!(run.status, 2);
    assert!(skipped(&run)[0].contains("line 1 is in a newer recording format"));
}

#[test]
fn what_a_format_loses_is_said_once() {
    for (name, loss) in [
        ("otel/gen-ai.jsonl", "drops breakpoints"),
        ("cassette/vcrpy-parsed-body.yaml", "reorders keys"),
        ("batch/openai.jsonl", "no order"),
        ("codex/rollout.jsonl", "usage but no prompts"),
    ] {
        let run = with_file(name, text_of(name)).run(&["check"]);
        assert_eq!(run.stdout.matches(loss).count(), 1, "{name}: {run:?}");
    }
}

#[test]
fn litellm_calls_count_only_as_far_as_they_reached_the_provider() {
    let log = text_of("litellm/completion.jsonl");
    let first: Value = log.lines().next().unwrap().parse().unwrap();
    let changed = |key: &str, value: Value| {
        let mut payload = first.clone();
        payload[key] = value;
        payload
    };
    let redacted = json!([{"role": "user", "content": "redacted-by-litellm"}]);
    let log = lines([
        changed("cache_hit", json!(true)),
        changed("call_type", json!("aembedding")),
        changed("messages", redacted),
    ]);
    let rows = replayed(&with_file("log.jsonl", log), &["."]);
    assert_eq!(rows.len(), 1);
    assert_eq!(rows[0]["observed"]["total"], 1510);
    assert_eq!(rows[0]["predicted"], Value::Null);
}

#[test]
fn a_pi_session_names_a_change_of_thinking_level() {
    let scratch = with_file("session.jsonl", text_of("pi/session.jsonl"));
    assert_eq!(scratch.tags(&[]), ["warning[setting-changed]"]);
}

#[test]
fn a_response_that_is_named_beside_its_request_is_no_stray_file() {
    let scratch = with_file("request.json", body("claude-sonnet-4-6").to_string());
    scratch.write("response.json", r#"{"usage": {"input_tokens": 12}}"#);
    let rows = replayed(&scratch, &["request.json", "response.json"]);
    assert_eq!((rows.len(), &rows[0]["observed"]["total"]), (1, &json!(12)));
    assert_eq!(
        check(&scratch, &["request.json", "response.json"]).status,
        0
    );
}

#[test]
fn an_inspect_event_without_its_raw_call_leaves_its_usage() {
    let event = |input: u64| {
        let usage = json!({"input_tokens": input, "input_tokens_cache_read": 2000, "output_tokens": 5, "total_tokens": 2105});
        json!({"event": "model", "model": "openai/gpt-4.1", "output": {"usage": usage}})
    };
    let sample = json!({"id": 1, "epoch": 1, "events": [event(100), event(2100)]});
    let rows = replayed(&with_file("sample.json", sample.to_string()), &["."]);
    let totals: Vec<_> = rows.iter().map(|row| &row["observed"]["total"]).collect();
    assert_eq!(totals, [2100, 2100]);
}

#[test]
fn a_cut_off_inspect_log_is_refused_even_in_a_walk() {
    let archive = fs::read(fixture("formats/inspect/log.eval")).unwrap();
    let run = check(&with_file("log.eval", &archive[..archive.len() / 2]), &[]);
    assert!(
        run.status == 2 && run.stderr.contains("log.eval"),
        "{run:?}"
    );
}

#[test]
fn a_folder_of_json_in_which_nothing_is_read_says_so() {
    let scratch = with_file("logs/a.json", r#"{"steps": []}"#);
    scratch.write("app.py", "print(1)\n");
    let notice = "Found no recording or catalog in the 1 JSON or YAML file of logs.";
    assert!(
        scratch
            .run(&["check", "app.py", "logs"])
            .stdout
            .contains(notice)
    );
    assert!(scratch.run(&["replay", "logs"]).stderr.contains(notice));
    assert!(
        !scratch
            .run(&["check"])
            .stdout
            .contains("Found no recording")
    );
}

#[test]
fn a_call_with_no_token_count_is_read_from_another_line_or_said_to_be_skipped() {
    let (codex, claude) = ("codex/rollout.jsonl", "claude-code/transcript.jsonl");
    let cases: [(&str, &[usize], Option<usize>); 6] = [
        ("codex/rollout-token-counts.jsonl", &[5], Some(5)),
        (codex, &[5], None),
        (codex, &[5, 6], Some(6)),
        (claude, &[3], None),
        (claude, &[3, 4], Some(3)),
        ("pi/session.jsonl", &[5], Some(5)),
    ];
    let count = regex::Regex::new(r#"("(last_token_)?usage":\{"input(_tokens)?":)\d+"#).unwrap();
    for (name, nulled, lost) in cases {
        let text = text_of(name);
        let edited =
            (1..)
                .zip(text.split_inclusive('\n'))
                .map(|(at, line)| match nulled.contains(&at) {
                    true => count.replace(line, "${1}null"),
                    false => line.into(),
                });
        let run = check(&with_file("log.jsonl", edited.collect::<String>()), &[]);
        let warning =
            |line| format!("log.jsonl: 1 line skipped for lack of a token count (line {line})");
        assert_eq!(skipped(&run), Vec::from_iter(lost.map(warning)), "{name}");
        assert_eq!(requests(&run), 2 - u64::from(lost.is_some()), "{name}");
    }
}
