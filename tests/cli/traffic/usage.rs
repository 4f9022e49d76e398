//! Recorded usage outranks prediction.

use serde_json::{Value, json};

use super::log::*;

/// The log with each request's tokens read and written.
fn billed(log: Log, counts: [(u64, u64); 4]) -> Log {
    log.with("usage", |turn| {
        json!({"input_tokens": 3, "cache_read_input_tokens": counts[turn].0, "cache_creation_input_tokens": counts[turn].1})
    })
}

fn stamp_history(turn: usize, request: &mut Value) {
    let first = &mut request["messages"][0]["content"][0]["text"];
    *first = json!(format!("Loaded 09:14:0{turn}. {}", first.as_str().unwrap()));
}

#[test]
fn a_read_past_the_block_drops_the_break() {
    let hits = [(0, 3600), (3600, 350), (3950, 350), (4300, 350)];
    assert_eq!(
        billed(Log::conversation(stamp_history), hits).verdicts(),
        [""; 0]
    );
}

#[test]
fn a_partial_hit_proves_nothing() {
    let log = billed(
        Log::conversation(stamp_history),
        [(0, 3600), (3400, 550), (3400, 900), (3400, 1250)],
    );
    assert_eq!(log.verdicts(), ["error[clock-in-prefix] messages @2"]);
    assert_eq!(log.findings()[0]["tokens_lost"], 200 + 550 + 900);
    // Each lost token was written at 1.25 times $3 a million, instead of read at a tenth.
    assert!((log.findings()[0]["usd_lost"].as_f64().unwrap() - 1650.0 * 1.15 * 3e-6).abs() < 1e-6);
}

#[test]
fn a_miss_with_no_cause_is_a_note_until_diagnostics_name_one() {
    let mut log = billed(
        Log::conversation(|_, _| {}),
        [(0, 3600), (3600, 350), (0, 4300), (4300, 350)],
    );
    assert_eq!(log.verdicts(), ["note[unexplained-miss] - @3"]);
    log.0[2]["response"] =
        json!({"diagnostics": {"cache_miss_reason": {"type": "system_changed"}}});
    assert_eq!(log.verdicts(), ["warning[system-changed] system @3"]);
}

#[test]
fn usage_settles_an_estimate_near_the_minimum() {
    let near = || {
        let mut request = claude("lock", 0);
        (request["tools"], request["system"]) = (Value::Null, json!(prose("harbour", 700)));
        Log::of([request])
    };
    let usage = |write: u64| move |_| json!({"input_tokens": 1030 - write, "cache_creation_input_tokens": write});
    assert_eq!(near().verdicts(), ["note[below-minimum] system @1"]);
    assert_eq!(
        near().with("usage", usage(0)).verdicts(),
        ["warning[below-minimum] system @1"]
    );
    assert_eq!(near().with("usage", usage(1027)).verdicts(), [""; 0]);
}

#[test]
fn a_prediction_does_not_look_at_its_own_usage() {
    let plain = Log::conversation(|_, _| {});
    assert_eq!(billed(plain.clone(), [(9, 9); 4]).reads(), plain.reads());
}
