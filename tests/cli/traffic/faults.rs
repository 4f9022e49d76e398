//! Changes to a prefix, beyond the one that each rule's fixture shows.

use serde_json::{Value, json};

use super::log::*;

fn open_system(request: &mut Value, opening: String) {
    request["system"][0]["text"] = json!(opening + "\n" + &prose("harbour", 2500));
}

fn toy(system: &str, tools: &[&str], question: &str) -> Value {
    let tools: Value = tools.iter().map(|name| tool(name)).collect();
    json!({"model": "claude-sonnet-4-6", "system": system, "tools": tools, "messages": [{"role": "user", "content": question}]})
}

#[test]
fn toy_input_is_enough() {
    let verdicts = |requests: &[Value]| Log::of(requests.to_vec()).verdicts();
    assert_eq!(
        verdicts(&[toy("Now: 2026-03-10T09:14:05Z", &[], "hi")]),
        ["warning[clock-in-prefix] system @1"]
    );
    assert_eq!(
        verdicts(&[toy("", &["a", "b"], "hi"), toy("", &["b", "a"], "ho")]),
        ["warning[tool-order-changed] tools @2"]
    );
    assert_eq!(
        verdicts(&[toy("Help.", &["a"], "hi"), toy("Help.", &["b"], "hi")]),
        ["warning[tool-set-changed] tools @2"]
    );
    assert_eq!(
        verdicts(&[toy("At 09:14:05", &[], "hi"), toy("At 10:31:59", &[], "ho")]),
        ["warning[clock-in-prefix] system @2"]
    );
    let nonces = [
        "Nonce: q-V1StGXR8_Z5jdHi6BmyT",
        "Nonce: Kk9Lm2QpXw7-aZ_3rTbVce",
    ];
    assert_eq!(
        verdicts(&nonces.map(|nonce| toy(nonce, &[], "hi"))),
        ["warning[random-in-prefix] system @2"]
    );
    let stamps = ["2026-03-10 09:14:05.123456", "2026-03-10 09:14:07.654321"];
    assert_eq!(
        verdicts(&stamps.map(|stamp| toy(stamp, &[], "hi"))),
        ["warning[clock-in-prefix] system @2"]
    );
    let constant = "Now: 2026-03-10T09:14:05Z";
    assert_eq!(
        verdicts(&[toy(constant, &[], "hi"), toy(constant, &[], "ho")]),
        [""; 0]
    );
}

#[test]
fn independent_causes_are_all_reported_once() {
    let log = Log::conversation(|turn, request| {
        open_system(
            request,
            format!(
                "Time: 09:14:0{turn}\nSeen: 09:15:0{turn}\nRun 0000000{turn}-1111-4111-8111-111111111111"
            ),
        );
        request["tools"]
            .as_array_mut()
            .unwrap()
            .rotate_left(turn % 3);
    });
    let findings = log.findings();
    assert_eq!(
        log.verdicts(),
        [
            "error[tool-order-changed] tools @2",
            "error[clock-in-prefix] system @2",
            "error[random-in-prefix] system @2"
        ]
    );
    assert!(findings.iter().all(|finding| finding["occurrences"] == 3));
}

#[test]
fn a_short_prompt_hides_nothing() {
    let log = Log::conversation(|turn, request| {
        request["model"] = json!("claude-haiku-4-5");
        request["system"][0]["text"] = json!(format!("It is 09:14:0{turn}."));
    });
    assert_eq!(
        log.verdicts(),
        [
            "warning[below-minimum] tools @1",
            "warning[clock-in-prefix] system @2"
        ]
    );
    assert_eq!(log.findings()[1]["tokens_lost"], 0);
}

#[test]
fn a_clock_after_the_system_breakpoint_still_loses_the_history() {
    let log = Log::conversation(|turn, request| {
        push(
            &mut request["system"],
            text(format!("It is 09:14:0{turn}.")),
        )
    });
    assert_eq!(log.verdicts(), ["error[clock-in-prefix] system @2"]);
    assert!(log.findings()[0]["tokens_lost"].as_u64().unwrap() < 2500);
}

#[test]
fn a_name_ahead_of_shared_text_loses_sharing() {
    let log = Log::openings(|user, request| {
        open_system(
            request,
            format!(
                "You serve {}.",
                ["a skipper", "the mate", "a pilot", ""][user]
            ),
        )
    });
    assert_eq!(log.verdicts(), ["error[system-changed] system @2"]);
}

#[test]
fn tools_that_differ_by_user_lose_sharing() {
    let log = Log::openings(|user, request| {
        request["tools"]
            .as_array_mut()
            .unwrap()
            .truncate(2 + user % 2)
    });
    assert_eq!(log.verdicts(), ["warning[tool-set-changed] tools @2"]);
    assert!(
        log.findings()[0]["message"]
            .as_str()
            .unwrap()
            .contains("`fuel` added")
    );
}

#[test]
fn a_clock_in_instructions_before_a_stored_history() {
    let responses = |turn: usize| {
        let instructions = format!("{}\nIt is 09:14:0{turn}.", prose("harbour", 2000));
        json!({"model": "gpt-5.1", "instructions": instructions, "input": "Go on.", "previous_response_id": format!("resp_{turn}")})
    };
    assert!(Log::of((0..3).map(responses)).verdicts()[0].ends_with("[clock-in-prefix] system @2"));
}

#[test]
fn each_setting_loses_its_own_layer() {
    for (model, field, value, verdict) in [
        (
            "claude-sonnet-4-6",
            "tool_choice",
            json!({"type": "any"}),
            "warning[setting-changed] messages @4",
        ),
        (
            "claude-sonnet-4-6",
            "output_config",
            json!({"effort": "low"}),
            "warning[setting-changed] messages @4",
        ),
        (
            "claude-opus-5",
            "output_config",
            json!({"effort": "low"}),
            "warning[setting-changed] tools @4",
        ),
        (
            "claude-opus-5",
            "speed",
            json!("fast"),
            "note[setting-changed] system @4",
        ),
    ] {
        let log = Log::conversation(|turn, request| {
            request["model"] = json!(model);
            if turn == 3 {
                request[field] = value.clone();
            }
        });
        assert_eq!(log.verdicts(), [verdict], "{field}");
    }
}

#[test]
fn help_names_only_features_that_the_model_has() {
    let help = |model: &str| {
        let log = Log::conversation(|turn, request| {
            request["model"] = json!(model);
            request["tools"]
                .as_array_mut()
                .unwrap()
                .truncate(3 - turn / 3);
        });
        log.findings()[0]["help"].as_str().unwrap().to_owned()
    };
    assert!(help("claude-opus-4-8").contains("tool_removal"));
    assert!(!help("claude-sonnet-5").contains("tool_removal"));
}

#[test]
fn every_dialect_shows_a_clock_at_its_own_place() {
    let system = |turn: usize| format!("It is 09:14:0{turn}.\n{}", prose("harbour", 2500));
    let point = json!({"cachePoint": {"type": "default"}});
    let bodies: [(&str, &dyn Fn(usize) -> Value); 4] = [
        (
            "/messages/0/content",
            &|turn| json!({"model": "deepseek-flash", "messages": [{"role": "system", "content": system(turn)}, {"role": "user", "content": "Hi"}]}),
        ),
        (
            "/instructions",
            &|turn| json!({"model": "gpt-5.1", "instructions": system(turn), "input": "Hi"}),
        ),
        (
            "/system/0/text",
            &|turn| json!({"modelId": "us.anthropic.claude-sonnet-4-6", "system": [{"text": system(turn)}, point], "messages": [{"role": "user", "content": [{"text": "Hi"}]}]}),
        ),
        (
            "/systemInstruction/parts/0/text",
            &|turn| json!({"model": "gemini-2.5-pro", "systemInstruction": {"parts": [{"text": system(turn)}]}, "contents": [{"parts": [{"text": "Hi"}]}]}),
        ),
    ];
    for (pointer, body) in bodies {
        let findings = Log::of((0..3).map(body)).findings();
        let clock = findings
            .iter()
            .find(|finding| finding["severity"] == "error")
            .unwrap();
        assert_eq!(
            (&clock["rule"], &clock["pointer"]),
            (&json!("clock-in-prefix"), &json!(pointer))
        );
    }
}

#[test]
fn a_fingerprint_holds_neither_the_time_nor_the_line() {
    let fingerprint = |hour: usize, skipped: usize| {
        let mut log = Log::conversation(|turn, request| {
            open_system(request, format!("Time: 1{hour}:14:0{turn}"))
        });
        log.0.drain(..skipped);
        log.findings()[0]["fingerprint"].clone()
    };
    assert_eq!(fingerprint(0, 0), fingerprint(5, 1));
}

#[test]
fn a_summary_made_afresh_on_every_turn_is_no_compaction() {
    let summarised = |turn: usize| {
        let mut request = claude("lock", turn);
        let summary = message(
            "user",
            [text(prose(["gates", "ropes", "tides"][turn % 3], 60))],
        );
        request["messages"]
            .as_array_mut()
            .unwrap()
            .splice(..2 * turn - 3, [summary]);
        request
    };
    let log = Log::of([
        claude("lock", 3),
        summarised(4),
        summarised(5),
        summarised(6),
    ]);
    assert!(
        log.verdicts()
            .iter()
            .any(|verdict| verdict == "error[history-rewritten] messages @2"),
        "{:?}",
        log.verdicts()
    );
}

#[test]
fn thinking_as_openrouter_spells_it() {
    let log = Log::changed(
        |turn| chat("anthropic/claude-sonnet-4.6", "lock", turn),
        |turn, request| {
            mark_newest(request);
            request["reasoning"] = json!({"max_tokens": 2000 * (1 + turn / 3)});
        },
    );
    assert_eq!(log.verdicts(), ["warning[setting-changed] messages @4"]);
}

#[test]
fn the_newest_tool_result_reordered_on_an_automatic_cache() {
    let request = |turn: usize, result: &str| {
        let mut request = chat("gpt-4.1", "lock", turn);
        request["messages"].as_array_mut().unwrap().insert(
            2,
            json!({"role": "tool", "tool_call_id": "call_1", "content": result}),
        );
        request
    };
    let log = Log::of([
        request(0, r#"{"high": 4, "low": 1}"#),
        request(1, r#"{"low": 1, "high": 4}"#),
    ]);
    assert_eq!(log.verdicts(), ["warning[unsorted-json] messages @2"]);
}
