//! Reading recordings: every format, however it was saved, damaged or too large.

mod damage;
mod limits;
mod order;
mod readers;
mod saved;
mod walking;

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, fixture};

/// The start of the time in each fixture's system prompt.
const CLOCK: &str = "2026-03-10T";

fn text_of(name: &str) -> String {
    fs::read_to_string(fixture("formats").join(name)).unwrap()
}

fn with_file(name: &str, content: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(name, content);
    scratch
}

/// A request that is told from others by its model.
fn body(model: &str) -> Value {
    json!({"model": model, "max_tokens": 16, "messages": [{"role": "user", "content": "Hello"}]})
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|it| format!("{it}\n")).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn check(scratch: &Scratch, arguments: &[&str]) -> Run {
    scratch.run(&[&["check", "--format", "json"], arguments].concat())
}

/// The rows of `replay`, in the order sent.
fn replayed(scratch: &Scratch, arguments: &[&str]) -> Vec<Value> {
    let run = scratch.run(&[&["replay", "--format", "json"], arguments].concat());
    run.json()["requests"].as_array().unwrap().clone()
}

fn requests(run: &Run) -> u64 {
    run.json()["summary"]["requests"].as_u64().unwrap()
}

/// Each as `path: reason`.
fn skipped(run: &Run) -> Vec<String> {
    let report = run.json();
    let entries = report["summary"]["skipped"].as_array().unwrap().iter();
    let text = |entry: &Value, key: &str| entry[key].as_str().unwrap().to_owned();
    entries
        .map(|entry| format!("{}: {}", text(entry, "path"), text(entry, "reason")))
        .collect()
}
