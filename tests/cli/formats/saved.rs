//! A file as people really save it gives the same result as a clean one.

use serde_json::{Value, json};

use super::{check, gzip, requests, skipped, text_of, with_file};
use crate::support::{Run, Scratch, utf16};

/// What was found, without the place, which a variant may move.
fn result(run: &Run) -> Value {
    let report = run.json();
    let findings = report["findings"].as_array().unwrap().iter();
    let fields = ["rule", "severity", "request", "pointer", "fingerprint"];
    let findings: Vec<_> = findings.map(|it| fields.map(|key| &it[key])).collect();
    assert!(!findings.is_empty(), "{run:?}");
    json!([findings, requests(run), skipped(run)])
}

fn result_of(name: &str, content: impl AsRef<[u8]>) -> Value {
    result(&check(&with_file(name, content), &[]))
}

#[test]
fn encodings_line_ends_and_compression_change_nothing() {
    for name in ["log/own.jsonl", "cassette/vcrpy.yaml", "har/browser.har"] {
        let text = text_of(name);
        let crlf = text.replace('\n', "\r\n");
        let variants = [
            ("", format!("\u{feff}{text}").into_bytes()),
            ("", utf16(&crlf, u16::to_le_bytes)),
            ("", utf16(&text, u16::to_be_bytes)),
            ("", crlf.clone().into_bytes()),
            ("", text.trim_end().into()),
            (".gz", gzip(&utf16(&text, u16::to_le_bytes))),
            (".1.zst", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        ];
        let clean = result_of(name, &text);
        for (index, (suffix, bytes)) in variants.into_iter().enumerate() {
            let variant = result_of(&format!("{name}{suffix}"), bytes);
            assert_eq!(variant, clean, "{name}, variant {index}");
        }
    }
}

#[test]
fn the_layout_of_json_changes_nothing() {
    let text = text_of("log/own.jsonl");
    let records: Vec<Value> = text.lines().map(|it| it.parse().unwrap()).collect();
    let edited = |edit: fn(&mut Value, usize)| {
        let mut records = records.clone();
        records
            .iter_mut()
            .enumerate()
            .for_each(|(index, record)| edit(record, index));
        super::lines(records)
    };
    let variants = [
        format!("\n\n{}", text.replace('\n', "\n \n")),
        text.replace('\n', ""),
        text.replace('\n', ",\n"),
        text.replace('\n', "\n\u{feff}"),
        text.replacen('ä', "\\u00e4", 1),
        text.replace("\"status\":200", "\"status\":200,\"cost\":NaN"),
        format!("{:#}{:#}", records[0], records[1]),
        format!("{:#}", json!(records)),
        json!(records).to_string(),
        edited(|record, _| record["request"] = record["request"].to_string().into()),
        edited(|record, index| record["time"] = json!(1_773_134_045 + 20 * index)),
    ];
    let clean = result_of("log.jsonl", &text);
    for variant in variants {
        assert_eq!(result_of("log.jsonl", &variant), clean, "{variant}");
    }
}

#[test]
fn standard_input_is_read_like_a_file() {
    let text = text_of("log/own.jsonl");
    let scratch = Scratch::new();
    let mut command = scratch.command(&["check", "--format", "json", "-"]);
    let piped = Run::of(command.write_stdin(gzip(text.as_bytes())));
    assert_eq!(result(&piped), result_of("log.jsonl", text));
}

#[test]
fn places_stay_true_deep_inside_a_long_array() {
    let text = text_of("log/own.jsonl");
    let (first, second) = text.trim_end().split_once('\n').unwrap();
    let padding = format!("{{\"method\":\"GET\",\"url\":\"/{}\"}},", "é".repeat(1000));
    let array = format!("[\n{first},{}{second}]", padding.repeat(600));
    let finding = &with_file("log.json", &array).findings(&[])[0];
    let before = &array[2..array.rfind(super::CLOCK).unwrap()];
    assert_eq!(finding["line"], 2);
    assert_eq!(finding["column"], before.chars().count() + 1);
}
