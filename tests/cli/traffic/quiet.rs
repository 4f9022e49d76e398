//! Traffic that must give no finding at all, or only a note.

use serde_json::{Value, json};

use super::log::*;

#[track_caller]
fn assert_quiet(log: Log) {
    assert_eq!(log.verdicts(), [""; 0]);
}

#[test]
fn a_healthy_conversation() {
    assert_quiet(Log::conversation(|_, _| {}));
}

#[test]
fn defaults_that_are_spelled_out() {
    assert_quiet(Log::conversation(|turn, request| {
        if turn > 1 {
            request["tool_choice"] = json!({"type": "auto", "disable_parallel_tool_use": false});
            request["thinking"] = json!({"type": "disabled"});
            request["output_config"] = json!({"effort": "high"});
            request["model"] = json!("claude-sonnet-4-6-20260217");
            request["messages"][0]["content"] =
                request["messages"][0]["content"][0]["text"].clone();
        }
    }));
}

#[test]
fn deferred_tools_that_come_and_go() {
    assert_quiet(Log::conversation(|turn, request| {
        let mut deferred = tool(&format!("extra_{turn}"));
        deferred["defer_loading"] = json!(true);
        request["tools"].as_array_mut().unwrap().insert(0, deferred);
    }));
}

#[test]
fn the_billing_header() {
    assert_quiet(Log::conversation(|turn, request| {
        let header = text(format!("x-anthropic-billing-header: cch={turn}f3a{turn};"));
        request["system"].as_array_mut().unwrap().insert(0, header);
    }));
}

#[test]
fn system_messages_appended_in_the_middle() {
    assert_quiet(Log::conversation(|turn, request| {
        request["model"] = json!("claude-opus-5-5");
        if turn > 0 {
            let removal =
                json!({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "fuel"}});
            request["messages"]
                .as_array_mut()
                .unwrap()
                .insert(3, message("system", [removal]));
        }
    }));
}

#[test]
fn a_failed_request_with_other_content() {
    let mut log = Log::conversation(|turn, request| {
        if turn == 2 {
            request["tools"] = json!([tool("tides")]);
        }
    });
    log.0[2]["status"] = json!(529);
    assert_quiet(log);
}

#[test]
fn a_sub_agent_with_the_same_tools() {
    let sub_agent = |turn| {
        let mut request = claude("survey", turn);
        request["system"][0]["text"] = json!(prose("surveying", 2000));
        request
    };
    assert_quiet(Log::of([
        claude("lock", 0),
        sub_agent(0),
        sub_agent(1),
        claude("lock", 1),
    ]));
}

#[test]
fn a_side_call_that_borrows_the_history() {
    let judge = |tools: bool| {
        let mut request = claude("lock", 1);
        request["system"] = json!("Give this conversation a title.");
        unmark(newest_block(&mut request));
        if !tools {
            request["tools"] = json!([]);
        }
        request
    };
    assert_quiet(Log::of([
        claude("lock", 0),
        judge(true),
        judge(false),
        claude("lock", 1),
        claude("lock", 2),
    ]));
}

#[test]
fn an_edited_question_starts_a_branch() {
    let mut edited = claude("lock", 2);
    newest_block(&mut edited)["text"] = json!("On second thoughts, when is high water?");
    assert_quiet(Log::of([
        claude("lock", 0),
        claude("lock", 1),
        claude("lock", 2),
        edited,
    ]));
}

#[test]
fn conversations_that_all_say_continue() {
    let stock = |topic, turn| {
        let mut request = claude(topic, turn);
        for index in (2..=2 * turn).step_by(2) {
            request["messages"][index]["content"][0]["text"] = json!("continue");
        }
        request
    };
    assert_quiet(Log::of([
        stock("lock", 1),
        stock("crane", 2),
        stock("lock", 2),
        stock("crane", 3),
    ]));
}

#[test]
fn a_block_of_its_own_for_each_user_after_the_shared_one() {
    let personal = |user: usize, turn| {
        let mut request = claude(["lock", "crane"][user], turn);
        let note = format!(
            "You are helping {}. Started 09:1{user}:0{user}.",
            ["a skipper", "the ferry's mate"][user]
        );
        push(&mut request["system"], text(note));
        request
    };
    assert_quiet(Log::of([
        personal(0, 0),
        personal(1, 0),
        personal(0, 1),
        personal(1, 1),
    ]));
}

#[test]
fn a_compaction_that_keeps_the_newest_turns() {
    let compacted = |turn| {
        let mut request = claude("lock", turn);
        request["messages"]
            .as_array_mut()
            .unwrap()
            .splice(..7, [message("user", [text("Summary: the lock is open.")])]);
        request
    };
    assert_quiet(Log::of([
        claude("lock", 3),
        claude("lock", 4),
        compacted(5),
        compacted(6),
    ]));
}

#[test]
fn a_compaction_into_the_system_prompt() {
    let compacted = |turn| {
        let mut request = claude("lock", turn);
        request["messages"].as_array_mut().unwrap().drain(..8);
        push(&mut request["system"], text("Summary: the lock is open."));
        request
    };
    assert_quiet(Log::of([
        claude("lock", 3),
        claude("lock", 4),
        compacted(5),
        compacted(6),
    ]));
}

#[test]
fn a_time_at_the_end_of_the_newest_message_on_an_automatic_cache() {
    assert_quiet(Log::changed(
        |turn| chat("gpt-6-sol", "lock", turn),
        |turn, request| {
            request["model"] = json!("gemini-2.5-pro");
            let newest = newest_block(request);
            newest["text"] = json!(format!(
                "{}\nSent at 09:14:0{turn}",
                newest["text"].as_str().unwrap()
            ));
        },
    ));
}

#[test]
fn tool_choice_on_openai() {
    assert_quiet(Log::changed(
        |turn| chat("gpt-4.1", "lock", turn),
        |turn, request| request["tool_choice"] = json!(["auto", "none"][turn % 2]),
    ));
}

#[test]
fn histories_that_the_provider_stores() {
    let responses = |turn: usize| {
        let previous = Value::from((turn > 0).then(|| format!("resp_{turn}")));
        json!({"model": "gpt-5.1", "instructions": prose("harbour", 2000), "input": prose(&turn.to_string(), 50), "previous_response_id": previous})
    };
    assert_quiet(Log::of((0..3).map(responses)));
    let mut continued = claude("crane", 0);
    continued["thread"] = json!({"type": "continue", "previous_message_id": "msg_1"});
    (continued["tools"], continued["system"]) = (Value::Null, Value::Null);
    assert_quiet(Log::of([claude("lock", 0), continued, claude("lock", 1)]));
}

#[test]
fn pre_warming_before_traffic() {
    let mut warm = claude("lock", 0);
    warm["max_tokens"] = json!(0);
    warm["messages"] = json!([message("user", [text("warm-up")])]);
    assert_quiet(Log::of([warm, claude("lock", 0), claude("lock", 1)]));
}

#[test]
fn a_new_conversation_the_next_day() {
    assert_eq!(
        Log::openings(|_, _| {})
            .with("time", |day| json!(1_773_134_045 + 86_400 * day))
            .verdicts(),
        ["note[write-never-read] - @1"]
    );
}

#[test]
fn only_a_rolling_breakpoint_is_a_note_where_conversations_go_on() {
    let rolling = |topic, turn| {
        let mut request = claude(topic, turn);
        unmark(&mut request["system"][0]);
        request
    };
    let log = Log::of([
        rolling("lock", 0),
        rolling("crane", 0),
        rolling("lock", 1),
        rolling("crane", 1),
    ]);
    assert_eq!(log.verdicts(), ["note[missing-breakpoint] tools @2"]);
}

#[test]
fn a_key_for_each_conversation_is_a_note() {
    let keyed = |topic, turn| {
        let mut request = chat("gpt-5.1", topic, turn);
        request["prompt_cache_key"] = json!(topic);
        request
    };
    let log = Log::of([
        keyed("lock", 0),
        keyed("crane", 0),
        keyed("lock", 1),
        keyed("crane", 1),
    ]);
    assert_eq!(log.verdicts(), ["note[cache-key-changed] tools @2"]);
}

#[test]
fn a_daily_date_is_a_note() {
    let log = Log::conversation(|turn, request| {
        request["system"][0]["text"] = json!(format!(
            "Today is 1{} March 2026.\n{}",
            turn / 2,
            prose("harbour", 2500)
        ));
    });
    assert_eq!(log.verdicts(), ["note[clock-in-prefix] system @3"]);
}

#[test]
fn thinking_that_the_model_strips_is_a_note() {
    let thinking =
        json!({"type": "thinking", "thinking": prose("pondering", 200), "signature": "c2ln"});
    let call = json!({"type": "tool_use", "id": "call_1", "name": "tides", "input": {}});
    let result =
        json!({"type": "tool_result", "tool_use_id": "call_1", "content": prose("tides", 300)});
    let turns = [
        message("assistant", [thinking, call]),
        message("user", [result]),
        message("assistant", [text("At noon.")]),
        message("user", [text("Thanks.")]),
    ];
    let log = |model: &str| {
        Log::of([0, 2, 4].map(|length| {
            let mut request = claude("lock", 0);
            request["model"] = json!(model);
            request["messages"] = json!([&history("lock", 0), &turns[..length]].concat());
            mark_newest(&mut request);
            request
        }))
    };
    assert_eq!(
        log("claude-sonnet-4-5").verdicts(),
        ["note[history-rewritten] messages @3"]
    );
    assert_quiet(log("claude-sonnet-4-6"));
}

#[test]
fn early_turns_that_are_too_short_are_a_note() {
    let log = Log::conversation(|_, request| {
        (request["tools"], request["system"]) = (Value::Null, json!(prose("harbour", 300)));
    });
    assert_eq!(log.verdicts(), ["note[below-minimum] system @1"]);
}
