//! Replies of OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::turn::{Answer, CREATED, OUTPUT_TOKENS, Turn, with};

pub(super) fn whole(turn: &Turn) -> Value {
    let choice = json!({"message": message(turn, json!({})), "finish_reason": finish_reason(turn)});
    with(
        completion(turn, "chat.completion", Some(choice)),
        usage(turn),
    )
}

pub(super) fn events(turn: &Turn) -> Vec<Value> {
    let chunk = |choice| completion(turn, "chat.completion.chunk", choice);
    let mut chunks = vec![
        chunk(Some(
            json!({"delta": message(turn, json!({"index": 0})), "finish_reason": null}),
        )),
        chunk(Some(
            json!({"delta": {}, "finish_reason": finish_reason(turn)}),
        )),
    ];
    if turn.request["stream_options"]["include_usage"] == true {
        chunks.push(with(chunk(None), usage(turn)));
    }
    chunks
}

fn completion(turn: &Turn, object: &str, choice: Option<Value>) -> Value {
    let choice = choice.map(|choice| with(json!({"index": 0, "logprobs": null}), choice));
    json!({
        "id": turn.id("chatcmpl"),
        "object": object,
        "created": CREATED,
        "model": turn.model(),
        "choices": Vec::from_iter(choice),
    })
}

/// A tool call starts with `call_fields`.
fn message(turn: &Turn, call_fields: Value) -> Value {
    match &turn.answer {
        Answer::Text(text) => json!({"role": "assistant", "content": text, "refusal": null}),
        Answer::ToolCall { name, arguments } => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"id": turn.id("call"), "type": "function", "function": function});
            json!({
                "role": "assistant",
                "content": null,
                "refusal": null,
                "tool_calls": [with(call_fields, call)],
            })
        }
    }
}

fn finish_reason(turn: &Turn) -> &'static str {
    match turn.answer {
        Answer::Text(_) => "stop",
        Answer::ToolCall { .. } => "tool_calls",
    }
}

fn usage(turn: &Turn) -> Value {
    json!({"usage": {
        "prompt_tokens": turn.input_tokens,
        "prompt_tokens_details": {"cached_tokens": 0},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": turn.input_tokens + OUTPUT_TOKENS,
    }})
}
