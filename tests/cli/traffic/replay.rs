//! `replay`

use serde_json::{Value, json};

use super::log::*;
use crate::support::{Scratch, fixture};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_demo() {
    insta::assert_snapshot!(
        Scratch::copy_of(&fixture("demo"))
            .run(&["replay", "logs"])
            .stdout
    );
}

#[test]
fn another_recording_does_not_move_a_fix_above_one_that_it_needs() {
    let demo = Scratch::copy_of(&fixture("demo"));
    let rules = |path| {
        let report = demo.run(&["replay", path, "--format", "json"]).json();
        let fixes = report["summary"]["fixes"].as_array().unwrap().iter();
        fixes
            .map(|fix| fix["rule"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(rules("logs/desk.jsonl")[0], "clock-in-prefix");
    assert_eq!(rules("logs")[1..], rules("logs/desk.jsonl"));
}

#[test]
fn fixes_together_save_what_the_fixed_traffic_saves() {
    let spoil = |clock: bool, shuffle: bool| {
        Log::conversation(|turn, request| {
            let second = if clock { turn } else { 0 };
            push(
                &mut request["system"],
                text(format!("It is 09:14:0{second}.")),
            );
            request["tools"]
                .as_array_mut()
                .unwrap()
                .rotate_left(if shuffle { turn.min(2) } else { 0 });
        })
    };
    let (broken, fixed) = (spoil(true, true).replay(), spoil(false, false).replay());
    let fixes = broken["summary"]["fixes"].as_array().unwrap();
    assert_eq!(
        [&fixes[0]["rule"], &fixes[1]["rule"]],
        ["tool-order-changed", "clock-in-prefix"]
    );
    let after_first = number(&spoil(true, false).replay()["summary"]["usd"]);
    let cost = number(&broken["summary"]["usd"]);
    assert!((cost - number(&fixes[0]["usd_saved"]) - after_first).abs() < 1e-5);
    assert!(
        (after_first - number(&fixes[1]["usd_saved"]) - number(&fixed["summary"]["usd"])).abs()
            < 1e-5
    );
}

#[test]
fn the_saving_of_a_new_breakpoint_counts_its_writes() {
    let unmarked = Log::conversation(|_, request| {
        unmark(&mut request["system"][0]);
        unmark(newest_block(request));
    });
    let summary = unmarked.replay()["summary"].clone();
    let left = number(&summary["usd"]) - number(&summary["fixes"][0]["usd_saved"]);
    assert!((left - number(&Log::conversation(|_, _| {}).replay()["summary"]["usd"])).abs() < 1e-5);
}

#[test]
fn the_saving_of_a_longer_lifetime_counts_its_writes() {
    let slow = Log::conversation(|_, _| {}).with("time", |turn| json!(1_773_134_045 + 600 * turn));
    let summary = slow.replay()["summary"].clone();
    let left = number(&summary["usd"]) - number(&summary["fixes"][0]["usd_saved"]);
    assert!(number(&summary["usd_by_lifetime"]["1h"]) < number(&summary["usd_by_lifetime"]["5m"]));
    assert!((left - number(&summary["usd_by_lifetime"]["1h"])).abs() < 1e-5);
}

#[test]
fn an_unknown_price_is_not_zero() {
    let log = Log::conversation(|_, request| request["model"] = json!("harbour-prod"));
    assert_eq!(log.replay()["summary"]["usd"], Value::Null);
    assert!(
        log.scratch()
            .run(&["replay", "log.jsonl"])
            .stdout
            .contains("Input cost  unknown")
    );
}

#[test]
fn automatic_caches_read_in_steps_and_into_a_block() {
    let log = Log::changed(
        |turn| chat("gpt-4.1", "lock", turn),
        |turn, request| {
            request["messages"][0]["content"] =
                json!(format!("{}\nStep {turn}", prose("harbour", 2500)))
        },
    );
    let reads = log.reads();
    assert!(
        reads[1] > 2000 && reads[1].is_multiple_of(128) && reads[1] == reads[3],
        "{reads:?}"
    );
    assert!(
        log.scratch()
            .run(&["replay", "log.jsonl"])
            .stdout
            .contains("upper bounds")
    );
}

#[test]
fn a_long_log_shows_its_worst_conversations_unless_asked() {
    let log = Log::of((0..140).map(|index| claude(&format!("topic{}", index / 2), index % 2)));
    let conversations = |flags: &[&str]| {
        log.scratch()
            .run(&[&["replay", "log.jsonl"], flags].concat())
            .stdout
            .matches("Conversation ")
            .count()
    };
    assert_eq!((conversations(&[]), conversations(&["--all"])), (3, 70));
}

#[test]
fn single_turn_requests_are_one_group() {
    let log = Log::of((0..20).map(|topic| claude(&format!("topic{topic}"), 0)));
    let report = log.scratch().run(&["replay", "log.jsonl"]).stdout;
    assert_eq!(
        report.matches("Single-turn requests").count(),
        1,
        "{report}"
    );
    assert!(
        report.contains("20 requests") && report.lines().count() < 36,
        "{report}"
    );
    let page = log
        .scratch()
        .run(&["replay", "log.jsonl", "--format", "html"])
        .stdout;
    assert_eq!(page.matches("\"title\":").count(), 1);
}

#[test]
fn a_later_turn_is_never_a_cold_start() {
    let remarks = |log: Log| {
        let rows = log.replay()["requests"].as_array().unwrap().clone();
        rows.iter()
            .map(|row| row["remark"].clone())
            .collect::<Value>()
    };
    let growing = Log::conversation(|_, request| request["model"] = json!("claude-haiku-4-5"));
    let expected = json!([
        "too short to cache",
        "too short to cache",
        "first turn to be cached",
        null
    ]);
    assert_eq!(remarks(growing), expected);
    assert_eq!(
        remarks(Log::of([claude("lock", 2)])),
        json!(["history not in the recording"])
    );
}

#[test]
fn nothing_to_replay_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("app.py", "print(1)\n");
    assert_eq!(
        (
            scratch.run(&["replay", "."]).status,
            scratch.run(&["replay", "app.py"]).status
        ),
        (2, 2)
    );
}
