//! Requests come out in the order sent, from one file or several.

use serde_json::{Value, json};

use super::{body, lines, replayed, text_of, with_file};
use crate::support::Scratch;

fn call(second: usize) -> Value {
    json!({"time": 1_773_134_000 + second, "request": body(&format!("m{second}"))})
}

fn models(scratch: &Scratch, arguments: &[&str]) -> String {
    let rows = replayed(scratch, arguments);
    let models: Vec<_> = rows
        .iter()
        .map(|row| row["model"].as_str().unwrap())
        .collect();
    models.join(" ")
}

#[test]
fn a_log_is_sorted_by_the_time_sent() {
    for seconds in [[3, 2, 1], [1, 3, 2]] {
        let scratch = with_file("log.jsonl", lines(seconds.map(call)));
        assert_eq!(models(&scratch, &["."]), "m1 m2 m3");
    }
}

#[test]
fn times_are_understood_in_every_spelling() {
    let times = [
        json!(1_773_134_007_000_000_000_u64),
        json!("Tue, 10 Mar 2026 09:13:26 GMT"),
        json!("2026-03-10 09:13:25,000"),
        json!("2026-03-10T11:13:24+02:00"),
        json!("1773134003"),
        json!(1_773_134_002_000_u64),
        json!(1_773_134_001.5),
    ];
    let calls = times.into_iter().zip((1..=7).rev());
    let calls = calls.map(|(time, n)| json!({"ts": time, "request": body(&format!("m{n}"))}));
    let scratch = with_file("log.jsonl", lines(calls));
    assert_eq!(models(&scratch, &["."]), "m1 m2 m3 m4 m5 m6 m7");
}

#[test]
fn a_time_that_is_a_duration_reorders_nothing() {
    let calls = [(2.5, "m1"), (0.4, "m2")];
    let calls = calls.map(|(time, model)| json!({"time": time, "request": body(model)}));
    assert_eq!(
        models(&with_file("log.jsonl", lines(calls)), &["."]),
        "m1 m2"
    );
}

#[test]
fn a_log_too_large_to_hold_is_sorted_too() {
    let padding = format!("{{\"metadata\":\"{}\",\"model\"", "a".repeat(4 << 20));
    let in_order: Vec<_> = (0..12).map(|second| format!("m{second}")).collect();
    let newest_first = [11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0];
    let as_finished = [1, 0, 2, 3, 4, 5, 6, 7, 9, 8, 11, 10];
    for seconds in [newest_first, as_finished] {
        let log = lines(seconds.map(call)).replace("{\"model\"", &padding);
        assert_eq!(
            models(&with_file("log.jsonl", log), &["."]),
            in_order.join(" ")
        );
    }
}

#[test]
fn merged_files_are_one_stream() {
    let log = text_of("log/own.jsonl");
    let (older, newer) = log.split_once('\n').unwrap();
    let scratch = with_file("log.jsonl", newer);
    scratch.write("log.jsonl.1", older);
    let findings = scratch.findings(&["--merge", "log.jsonl", "log.jsonl.1"]);
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0]["path"], "log.jsonl");
    assert_eq!(findings[0]["related"][0]["path"], "log.jsonl.1");
}

#[test]
fn a_folder_of_bodies_is_in_natural_order() {
    let scratch = Scratch::new();
    for number in [10, 9, 1] {
        let name = format!("calls/request-{number}.json");
        scratch.write(name, format!("{:#}", body(&format!("m{number}"))));
    }
    assert_eq!(models(&scratch, &["calls"]), "m1 m9 m10");
}
