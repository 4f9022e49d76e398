//! Faults beyond the one that each rule's fixture shows.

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
fn one_shot_questions_with_the_breakpoint_on_the_question() {
    let log = Log::openings(|_, request| unmark(&mut request["system"][0]));
    assert_eq!(
        log.verdicts(),
        ["error[breakpoint-on-volatile] messages @2"]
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

/// The second request adds an answer and then so many blocks of each kind.
fn wide_turn(texts: usize, parallel_calls: usize) -> Log {
    let call =
        |id| json!({"type": "tool_use", "id": format!("call_{id}"), "name": "tides", "input": {}});
    let result = |id| json!({"type": "tool_result", "tool_use_id": format!("call_{id}"), "content": "Noon."});
    let mut wide = claude("lock", 0);
    unmark(newest_block(&mut wide));
    push(
        &mut wide["messages"],
        message(
            "assistant",
            [text("Looking.")]
                .into_iter()
                .chain((0..parallel_calls).map(call)),
        ),
    );
    push(
        &mut wide["messages"],
        message(
            "user",
            (0..parallel_calls)
                .map(result)
                .chain((0..texts).map(|page| text(format!("Page {page}")))),
        ),
    );
    mark_newest(&mut wide);
    Log::of([claude("lock", 0), wide])
}

#[test]
fn a_breakpoint_sees_twenty_positions_counting_its_own() {
    assert_eq!(wide_turn(18, 0).verdicts(), [""; 0]);
    assert_eq!(
        wide_turn(19, 0).verdicts(),
        ["warning[lookback-exceeded] messages @2"]
    );
    assert!(
        wide_turn(19, 0).findings()[0]["help"]
            .as_str()
            .unwrap()
            .contains("`messages[0].content[0]`")
    );
}

#[test]
fn parallel_tool_calls_are_judged_by_the_host() {
    let at = |url: Option<&str>| wide_turn(0, 15).with("url", |_| json!(url));
    assert_eq!(
        at(Some(CLAUDE_API)).verdicts(),
        ["note[lookback-exceeded] messages @2"]
    );
    assert_eq!(
        at(Some(BEDROCK)).verdicts(),
        ["warning[lookback-exceeded] messages @2"]
    );
    assert_eq!(
        at(None).verdicts(),
        ["warning[lookback-exceeded] messages @2"]
    );
    assert!(at(Some(CLAUDE_API)).reads()[1] > at(Some(BEDROCK)).reads()[1]);
}

#[test]
fn the_top_level_breakpoint_takes_one_of_the_four() {
    let mut request = claude("lock", 1);
    request["cache_control"] = json!({"type": "ephemeral"});
    request["messages"][0]["content"][0]["cache_control"] = json!({"type": "ephemeral"});
    assert_eq!(Log::of([request.clone()]).verdicts(), [""; 0]);
    request["messages"][1]["content"][0]["cache_control"] = json!({"type": "ephemeral"});
    assert_eq!(
        Log::of([request.clone()]).findings()[0]["pointer"],
        "/cache_control"
    );
    assert_eq!(
        Log::of([request]).with("status", |_| json!(200)).verdicts(),
        [""; 0]
    );
}

#[test]
fn each_kind_of_invalid_breakpoint() {
    type Spoil = fn(&mut Value);
    let cases: [(&str, Spoil); 6] = [
        ("/system/0/cache_control", |request| {
            request["system"][0]["cache_control"]["ttl"] = json!("2h")
        }),
        ("/messages/0/content/0/cache_control", |request| {
            newest_block(request)["cache_control"]["ttl"] = json!("1h")
        }),
        ("/messages/0/content/0/cache_control", |request| {
            newest_block(request)["text"] = json!("")
        }),
        ("/messages/0/cache_control", |request| {
            request["messages"][0]["cache_control"] = json!({"type": "ephemeral"})
        }),
        ("/cache_control", |request| {
            request["cache_control"] = json!({"type": "ephemeral", "ttl": "1h"})
        }),
        ("/stream", |request| {
            (request["max_tokens"], request["stream"]) = (json!(0), json!(true))
        }),
    ];
    for (pointer, spoil) in cases {
        let mut request = claude("lock", 0);
        spoil(&mut request);
        let log = Log::of([request]);
        assert_eq!(
            log.verdicts(),
            ["error[invalid-breakpoint] - @1"],
            "{pointer}"
        );
        assert_eq!(log.findings()[0]["pointer"], pointer);
    }
}

#[test]
fn a_longer_lifetime_is_advised_only_where_it_pays() {
    let with_gaps = |minutes: [usize; 4]| {
        Log::conversation(|_, _| {}).with("time", |turn| json!(1_773_134_045 + 60 * minutes[turn]))
    };
    assert_eq!(
        with_gaps([0, 10, 20, 30]).verdicts(),
        ["warning[ttl-expired] tools @2"]
    );
    assert_eq!(with_gaps([0, 4, 8, 12]).verdicts(), [""; 0]);
    assert_eq!(
        with_gaps([0, 1, 2, 200]).verdicts(),
        ["note[ttl-expired] tools @4"]
    );
}

#[test]
fn pre_warming_under_dense_traffic_is_pointless() {
    let warm = || {
        let mut request = claude("lock", 0);
        request["max_tokens"] = json!(0);
        unmark(newest_block(&mut request));
        newest_block(&mut request)["text"] = json!("warm-up");
        request
    };
    let log = Log::of([
        claude("lock", 0),
        warm(),
        claude("lock", 1),
        warm(),
        claude("lock", 2),
    ]);
    assert_eq!(log.verdicts(), ["note[write-never-read] - @2"]);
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

#[test]
fn cache_fields_that_gemini_and_older_openai_models_reject() {
    let gemini = json!({"model": "gemini-2.5-pro", "cachedContent": "cachedContents/a", "systemInstruction": {"parts": [{"text": "Help."}]}, "contents": "Hi"});
    assert_eq!(
        Log::of([gemini]).verdicts(),
        ["error[invalid-breakpoint] - @1"]
    );
    let mut old = chat("gpt-5.2", "lock", 0);
    newest_block(&mut old)["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
    let at = |url: &str| {
        Log::of([old.clone()])
            .with("url", |_| json!(url))
            .verdicts()
    };
    assert_eq!(
        at("https://api.openai.com/v1/chat/completions"),
        ["error[invalid-breakpoint] - @1"]
    );
    assert_eq!(at("https://openrouter.ai/api/v1/chat/completions"), [""; 0]);
}
