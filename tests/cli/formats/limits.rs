//! Past a limit, a file is refused with the limit's name.

use base64::Engine;
use serde_json::json;

use super::{body, check, gzip, skipped, with_file};

fn refusal(content: impl AsRef<[u8]>) -> String {
    let run = check(&with_file("log", content), &["log"]);
    assert_eq!(run.status, 2, "{run:?}");
    skipped(&run).join("\n")
}

fn nested(levels: usize) -> String {
    format!("{}{}", "[".repeat(levels), "]".repeat(levels))
}

fn cassette(rest: &str) -> String {
    format!("interactions:\n- request:\n    body: {rest}\n")
}

/// Joined gzip files are one file, so this is quick to make.
fn compressed_mebibytes(count: usize) -> Vec<u8> {
    gzip(&[b'a'; 1 << 20]).repeat(count)
}

#[test]
fn nesting() {
    let deep = format!("{{\"model\":\"m\",\"messages\":{}}}", nested(100_000));
    let reason =
        |line| format!("log: the record at line {line} is over the nesting limit of 120 levels");
    assert_eq!(refusal(format!("\n{deep}")), reason(2));
    assert_eq!(refusal(json!({"request": deep}).to_string()), reason(1));
    assert_eq!(refusal(cassette(&nested(200))), reason(3));
    assert_eq!(refusal(cassette(&nested(100_000))), reason(3));
}

#[test]
fn record_size() {
    let reason = "log: the record at line 1 is over the size limit of 256 MiB";
    assert_eq!(refusal(compressed_mebibytes(257)), reason);
}

#[test]
fn alias_expansion() {
    let level = |n: usize| format!("\n    - &a{} [{}]", n + 1, format!("*a{n},").repeat(10));
    let levels: String = (0..12).map(level).collect();
    let refusal = refusal(cassette(&format!(
        "\n    - &a0 {}{levels}",
        "a".repeat(1000)
    )));
    assert!(
        refusal.ends_with("YAML aliases expand past the limit of 64 MiB"),
        "{refusal}"
    );
}

#[test]
fn decompressed_body() {
    let bomb = base64::engine::general_purpose::STANDARD.encode(compressed_mebibytes(65));
    let record = json!({"request": body("gpt-4.1"), "response": format!("base64:{bomb}")});
    let reason = "log: the body at line 1 decompresses past the limit of 64 MiB";
    assert_eq!(refusal(record.to_string()), reason);
}

#[test]
fn unreadable_lines() {
    let reason = "log: it is over the limit of 100,000 unreadable lines in a row";
    assert_eq!(refusal("x\n".repeat(100_001)), reason);
}
