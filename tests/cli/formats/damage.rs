//! Damaged files: what can be read is, and the rest is named.

use serde_json::json;

use super::{body, check, gzip, lines, requests, skipped, text_of, with_file};

fn good_line() -> String {
    json!({"request": body("claude-sonnet-4-6")}).to_string()
}

/// The exit status, the number of requests and what was skipped.
fn outcome(content: impl AsRef<[u8]>) -> (i32, u64, String) {
    let run = check(&with_file("log", content), &["log"]);
    (run.status, requests(&run), skipped(&run).join("\n"))
}

#[test]
fn a_cut_off_log_is_read_up_to_the_cut() {
    let line = good_line();
    let expected = (0, 2, "log: cut off at line 3".to_owned());
    for length in [1, 5, 30, line.len() - 1] {
        let cut = &line[..length];
        assert_eq!(outcome(format!("{line}\n{line}\n{cut}")), expected);
        assert_eq!(outcome(format!("{line}\n{line}\n{cut}\n")), expected);
    }
    assert_eq!(outcome(format!("[\n{line},\n{line},\n")), expected);
}

#[test]
fn a_cut_off_archive_is_read_up_to_the_cut() {
    let compressed = gzip(format!("{0}\n{0}\n", good_line()).as_bytes());
    let without_checksum = &compressed[..compressed.len() - 8];
    assert_eq!(
        outcome(without_checksum),
        (0, 2, "log: cut off at line 2".into())
    );
}

#[test]
fn bad_lines_are_counted_and_named() {
    let line = good_line();
    let unclosed = &line[..line.len() - 3];
    let log = format!("{line}\nTraceback:\n  oops\n{line}\n{unclosed}\n{line}\n{{\"level\":1}}\n");
    let reason = "log: 3 lines skipped as damaged (lines 2-3 and 5); \
                  1 line skipped as no known kind of request (line 7)";
    assert_eq!(outcome(log), (0, 3, reason.into()));
}

#[test]
fn damage_in_an_indented_record_costs_that_record_alone() {
    let record = format!("{:#}\n", body("claude-sonnet-4-6"));
    let log = format!("{record}{}{record}", record.replace("16,", "16"));
    let reason =
        "log: 10 lines skipped as damaged (lines 11-20); invalid JSON at line 14, column 3";
    assert_eq!(outcome(log), (0, 2, reason.into()));
}

#[test]
fn a_body_that_was_cut_before_it_was_logged_is_named() {
    let cut = &body("claude-sonnet-4-6").to_string()[..70];
    let log = format!("{}\n{}\n", good_line(), json!({"request": cut}));
    let reason = "log: 1 line skipped as damaged (line 2)";
    assert_eq!(outcome(log), (0, 1, reason.into()));
}

#[test]
fn a_time_that_cannot_be_read_is_named() {
    let log = lines([json!({"time": "3/10/2026 9:14", "request": body("claude-sonnet-4-6")})]);
    let reason = "log: 1 line with a time that is not ISO 8601 or epoch (line 1)";
    assert_eq!(outcome(log), (0, 1, reason.into()));
}

#[test]
fn a_named_file_with_nothing_readable_fails() {
    let no_call = json!({"log": {"entries": [{"request": {"method": "GET", "url": "/"}}]}});
    for (content, reason) in [
        (String::new(), "it is empty"),
        ("hello".into(), "not a kind of file that prefixlint reads"),
        ("{\"name\": \"app\"}".into(), "JSON Lines with a `request`"),
        (good_line()[..60].into(), "cut off at line 1"),
        (no_call.to_string(), "it holds no model call"),
    ] {
        let (status, _, skipped) = outcome(content);
        assert_eq!(status, 2);
        assert!(skipped.contains(reason), "{skipped}");
    }
}

#[test]
fn a_cassette_that_stops_before_its_first_url_fails_a_walk() {
    let cut = "interactions:\n- request:\n    body: '{\"messages\": [{\"role\": \"us";
    let run = check(&with_file("calls.yaml", cut), &[]);
    let reason = "calls.yaml: it is damaged: line 3 is not valid YAML";
    assert_eq!((run.status, skipped(&run)), (2, vec![reason.into()]));
}

#[test]
fn a_damaged_recording_fails_a_walk() {
    for name in [
        "har/browser.har",
        "cassette/vcrpy.yaml",
        "batch/anthropic.json",
    ] {
        let text = text_of(name);
        let cut = &text[..text.rfind("Quote the").unwrap()];
        let run = check(&with_file(name, cut), &[]);
        assert_eq!(run.status, 2, "{name}");
        assert!(skipped(&run)[0].starts_with(name));
    }
}

#[test]
fn counts_that_no_prompt_could_have_are_capped() {
    let call = |read: f64| {
        let usage = json!({"input_tokens": 1e19, "cache_read": read, "cache_write": 1e19});
        json!({"request": body("claude-sonnet-4-6"), "usage": usage})
    };
    let scratch = with_file("log.jsonl", lines([0.0, 1e19, 1e18].map(call)));
    for format in ["text", "json", "html"] {
        let run = scratch.run(&["replay", ".", "--format", format]);
        assert_eq!(run.status, 0, "{run:?}");
    }
    assert_eq!(requests(&check(&scratch, &[])), 3);
}
