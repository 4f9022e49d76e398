//! Replies of Anthropic's Messages API.

use serde_json::{Value, json};

use super::turn::{Answer, OUTPUT_TOKENS, Turn, with};

pub(super) fn whole(turn: &Turn) -> Value {
    json!({
        "id": turn.id("msg"),
        "type": "message",
        "role": "assistant",
        "model": turn.model(),
        "content": [block(turn)],
        "stop_reason": stop_reason(turn),
        "stop_sequence": null,
        "usage": usage(turn),
    })
}

pub(super) fn events(turn: &Turn) -> Vec<Value> {
    let (emptied, delta) = match &turn.answer {
        Answer::Text(text) => (
            json!({"text": ""}),
            json!({"type": "text_delta", "text": text}),
        ),
        Answer::ToolCall { arguments, .. } => (
            json!({"input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
        ),
    };
    let opening = with(whole(turn), json!({"content": [], "stop_reason": null}));
    let ending = json!({"stop_reason": stop_reason(turn), "stop_sequence": null});
    vec![
        json!({"type": "message_start", "message": opening}),
        json!({"type": "content_block_start", "index": 0, "content_block": with(block(turn), emptied)}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": ending, "usage": usage(turn)}),
        json!({"type": "message_stop"}),
    ]
}

fn block(turn: &Turn) -> Value {
    match &turn.answer {
        Answer::Text(text) => json!({"type": "text", "text": text}),
        Answer::ToolCall { name, arguments } => {
            json!({"type": "tool_use", "id": turn.id("toolu"), "name": name, "input": arguments})
        }
    }
}

fn stop_reason(turn: &Turn) -> &'static str {
    match turn.answer {
        Answer::Text(_) => "end_turn",
        Answer::ToolCall { .. } => "tool_use",
    }
}

fn usage(turn: &Turn) -> Value {
    json!({
        "input_tokens": turn.input_tokens,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        "output_tokens": OUTPUT_TOKENS,
    })
}
