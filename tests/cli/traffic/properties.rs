//! What must hold of the cache model for any traffic.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::log::*;

fn seeded() -> Config {
    Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 16,
        ..Config::default()
    }
}

/// Turns, each an answer and a question of a few blocks.
fn turns() -> impl Strategy<Value = Vec<[Vec<String>; 2]>> {
    let blocks = || prop::collection::vec("[a-z한😀\n\" ]{0,40}[a-z]", 1..4);
    prop::collection::vec([blocks(), blocks()], 1..5)
}

/// A conversation that only grows, with a breakpoint at the end of each layer.
fn growing(topic: &str, turns: &[[Vec<String>; 2]]) -> Vec<Value> {
    let mut request = claude(topic, 0);
    request["tools"][0]["description"] = json!(prose("tides", 1500));
    request["tools"][2] = marked(tool("fuel"));
    request["system"][0]["text"] = json!(prose(topic, 500));
    let mut requests = vec![request.clone()];
    for [answer, question] in turns {
        unmark(newest_block(&mut request));
        push(
            &mut request["messages"],
            message("assistant", answer.iter().map(text)),
        );
        push(
            &mut request["messages"],
            message("user", question.iter().map(text)),
        );
        mark_newest(&mut request);
        requests.push(request.clone());
    }
    requests
}

fn predictions(log: &Log) -> Vec<[u64; 3]> {
    let rows = log.replay()["requests"].as_array().unwrap().clone();
    rows.iter()
        .map(|row| {
            ["read", "write", "total"].map(|field| row["predicted"][field].as_u64().unwrap())
        })
        .collect()
}

const TEXTS: [(&str, &str); 3] = [
    ("tools", "/tools/0/description"),
    ("system", "/system/0/text"),
    ("messages", "/messages/0/content/0/text"),
];

/// Changes one byte of a layer, in the last request.
fn spoil(requests: &mut [Value], layer: usize, place: prop::sample::Index) {
    let text = requests
        .last_mut()
        .unwrap()
        .pointer_mut(TEXTS[layer].1)
        .unwrap();
    let mut changed = text.as_str().unwrap().to_owned();
    let at = place.index(changed.len());
    changed.replace_range(at..=at, "~");
    *text = json!(changed);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn appending_and_moving_the_marker_forward_never_breaks(turns in turns()) {
        let log = Log::of(growing("lock", &turns));
        prop_assert_eq!(log.verdicts(), [""; 0]);
        for pair in predictions(&log).windows(2) {
            prop_assert_eq!(pair[1][0], pair[0][0] + pair[0][1]);
        }
    }

    #[test]
    fn one_changed_byte_loses_its_layer_and_no_earlier_one(turns in turns(), layer in 0..3usize, place: prop::sample::Index) {
        let mut requests = growing("lock", &turns);
        spoil(&mut requests, layer, place);
        let log = Log::of(requests);
        let findings = log.findings();
        prop_assert_eq!(findings.len(), 1, "{:?}", log.verdicts());
        prop_assert_eq!(&findings[0]["invalidates"], &json!(["tools", "system", "messages"][layer..]));
        // The tools are about 2,300 tokens, the system prompt 600 and the first message 200.
        let kept = [0..1, 2000..2600, 2600..3100][layer].clone();
        prop_assert!(kept.contains(log.reads().last().unwrap()), "{:?}", log.reads());
    }

    #[test]
    fn reads_and_writes_never_exceed_the_total(
        turns in turns(),
        model in prop::sample::select(&["claude-sonnet-4-6", "claude-opus-5", "gpt-4.1", "gpt-6-sol", "unheard-of"][..]),
        seconds in prop::collection::vec(0..700u64, 6),
        layer in 0..3usize,
        place: prop::sample::Index,
    ) {
        let mut requests = growing("lock", &turns);
        spoil(&mut requests, layer, place);
        requests.iter_mut().for_each(|request| request["model"] = json!(model));
        let log = Log::of(requests).with("time", |index| json!(1_773_134_045 + seconds[..=index].iter().sum::<u64>()));
        for [read, write, total] in predictions(&log) {
            prop_assert!(read + write <= total);
        }
    }

    #[test]
    fn unrelated_conversations_change_no_finding(
        turns in turns(),
        other_turns in turns(),
        layer in 0..3usize,
        place: prop::sample::Index,
        positions in prop::collection::vec(0..6usize, 5),
    ) {
        let mut requests = growing("lock", &turns);
        spoil(&mut requests, layer, place);
        let alone = Log::of(requests.clone());
        let mut positions = positions;
        positions.sort_unstable();
        for (inserted, (other, position)) in growing("crane", &other_turns).into_iter().zip(positions).enumerate() {
            requests.insert((position + inserted).min(requests.len()), other);
        }
        let essence = |log: &Log| -> Vec<_> {
            let fields = ["rule", "severity", "layer", "pointer", "occurrences", "tokens_lost", "fingerprint"];
            log.findings().iter().map(|finding| fields.map(|field| finding[field].clone())).collect()
        };
        prop_assert_eq!(essence(&Log::of(requests)), essence(&alone));
    }
}
