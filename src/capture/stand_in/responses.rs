//! Replies of OpenAI's Responses API.

use serde_json::{Value, json};

use super::turn::{Answer, CREATED, OUTPUT_TOKENS, Turn, with};

pub(super) fn whole(turn: &Turn) -> Value {
    let echo = |field: &str, default: Value| turn.request.get(field).cloned().unwrap_or(default);
    json!({
        "id": turn.id("resp"),
        "object": "response",
        "created_at": CREATED,
        "status": "completed",
        "error": null,
        "incomplete_details": null,
        "model": turn.model(),
        "output": [item(turn)],
        "parallel_tool_calls": echo("parallel_tool_calls", json!(true)),
        "tool_choice": echo("tool_choice", json!("auto")),
        "tools": echo("tools", json!([])),
        "usage": {
            "input_tokens": turn.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": turn.input_tokens + OUTPUT_TOKENS,
        },
    })
}

pub(super) fn events(turn: &Turn) -> Vec<Value> {
    let item = item(turn);
    let (emptied, filling) = match &turn.answer {
        Answer::Text(text) => (
            json!({"content": []}),
            vec![
                (
                    "content_part.added",
                    json!({"content_index": 0, "part": part("")}),
                ),
                (
                    "output_text.delta",
                    json!({"content_index": 0, "delta": text, "logprobs": []}),
                ),
                (
                    "output_text.done",
                    json!({"content_index": 0, "text": text, "logprobs": []}),
                ),
                (
                    "content_part.done",
                    json!({"content_index": 0, "part": part(text)}),
                ),
            ],
        ),
        Answer::ToolCall { name, .. } => (
            json!({"arguments": ""}),
            vec![
                (
                    "function_call_arguments.delta",
                    json!({"delta": item["arguments"]}),
                ),
                (
                    "function_call_arguments.done",
                    json!({"name": name, "arguments": item["arguments"]}),
                ),
            ],
        ),
    };
    let unfinished = |whole, emptied| with(with(whole, emptied), json!({"status": "in_progress"}));
    let opening =
        json!({"response": unfinished(whole(turn), json!({"output": [], "usage": null}))});
    let mut events = vec![
        ("created", opening.clone()),
        ("in_progress", opening),
        (
            "output_item.added",
            json!({"output_index": 0, "item": unfinished(item.clone(), emptied)}),
        ),
    ];
    let place = json!({"item_id": item["id"], "output_index": 0});
    events.extend(
        filling
            .into_iter()
            .map(|(name, fields)| (name, with(place.clone(), fields))),
    );
    events.push(("output_item.done", json!({"output_index": 0, "item": item})));
    events.push(("completed", json!({"response": whole(turn)})));
    let numbered = events
        .into_iter()
        .enumerate()
        .map(|(number, (name, fields))| {
            with(
                json!({"type": format!("response.{name}"), "sequence_number": number}),
                fields,
            )
        });
    numbered.collect()
}

fn item(turn: &Turn) -> Value {
    match &turn.answer {
        Answer::Text(text) => json!({
            "id": turn.id("msg"),
            "type": "message",
            "status": "completed",
            "role": "assistant",
            "content": [part(text)],
        }),
        Answer::ToolCall { name, arguments } => json!({
            "id": turn.id("fc"),
            "type": "function_call",
            "status": "completed",
            "call_id": turn.id("call"),
            "name": name,
            "arguments": arguments.to_string(),
        }),
    }
}

fn part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}
