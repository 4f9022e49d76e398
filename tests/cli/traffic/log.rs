//! Builds recordings to test on.

use serde_json::{Value, json};

use crate::support::Scratch;

pub const CLAUDE_API: &str = "https://api.anthropic.com/v1/messages";
pub const BEDROCK: &str =
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-6/invoke";

/// About `tokens` tokens of text that shares no sentence with any other topic's.
pub fn prose(topic: &str, tokens: usize) -> String {
    let sentence =
        |number: usize| format!("Rule {number} on {topic} says to check the {topic} log first. ");
    (0..tokens.div_ceil(14)).map(sentence).collect()
}

pub fn text(text: impl Into<String>) -> Value {
    json!({"type": "text", "text": text.into()})
}

pub fn marked(mut block: Value) -> Value {
    block["cache_control"] = json!({"type": "ephemeral"});
    block
}

pub fn tool(name: &str) -> Value {
    let properties = json!({"boat": {"type": "string"}, "day": {"type": "string"}});
    json!({"name": name, "description": format!("Looks up the {name}."), "input_schema": {"type": "object", "properties": properties}})
}

pub fn message(role: &str, blocks: impl IntoIterator<Item = Value>) -> Value {
    json!({"role": role, "content": blocks.into_iter().collect::<Value>()})
}

/// The history of a conversation on `topic` at its `turn`, from 0. It ends with a question.
pub fn history(topic: &str, turn: usize) -> Vec<Value> {
    let said = |index: usize| {
        let role = ["user", "assistant"][index % 2];
        message(
            role,
            [text(prose(
                &format!(
                    "{topic} {role} {}",
                    ["a", "b", "c", "d", "e", "f", "g", "h"][index / 2]
                ),
                150,
            ))],
        )
    };
    (0..=2 * turn).map(said).collect()
}

/// A healthy request: breakpoints after the system prompt and on the newest block.
pub fn claude(topic: &str, turn: usize) -> Value {
    let mut request = json!({
        "model": "claude-sonnet-4-6",
        "max_tokens": 500,
        "tools": [tool("tides"), tool("berths"), tool("fuel")],
        "system": [marked(text(prose("harbour", 2500)))],
        "messages": history(topic, turn),
    });
    mark_newest(&mut request);
    request
}

pub fn chat(model: &str, topic: &str, turn: usize) -> Value {
    let system = json!({"role": "system", "content": prose("harbour", 2500)});
    json!({"model": model, "messages": ([vec![system], history(topic, turn)].concat())})
}

pub fn newest_block(request: &mut Value) -> &mut Value {
    let newest = request["messages"]
        .as_array_mut()
        .unwrap()
        .last_mut()
        .unwrap();
    newest["content"]
        .as_array_mut()
        .unwrap()
        .last_mut()
        .unwrap()
}

pub fn mark_newest(request: &mut Value) {
    newest_block(request)["cache_control"] = json!({"type": "ephemeral"});
}

pub fn unmark(block: &mut Value) {
    block.as_object_mut().unwrap().remove("cache_control");
}

pub fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

/// Records, twenty seconds apart.
#[derive(Clone)]
pub struct Log(pub Vec<Value>);

impl Log {
    pub fn of(requests: impl IntoIterator<Item = Value>) -> Self {
        let record =
            |(index, request)| json!({"time": 1_773_134_045 + 20 * index, "request": request});
        Self(requests.into_iter().enumerate().map(record).collect())
    }

    /// Four turns of one healthy conversation, each passed through `change` with its number.
    pub fn conversation(change: impl Fn(usize, &mut Value)) -> Self {
        Self::changed(|turn| claude("lock", turn), change)
    }

    /// The first turns of three conversations.
    pub fn openings(change: impl Fn(usize, &mut Value)) -> Self {
        let mut log = Self::changed(
            |index| claude(["lock", "crane", "ferry", "yard"][index], 0),
            change,
        );
        log.0.pop();
        log
    }

    pub fn changed(request: impl Fn(usize) -> Value, change: impl Fn(usize, &mut Value)) -> Self {
        Self::of((0..4).map(|turn| {
            let mut request = request(turn);
            change(turn, &mut request);
            request
        }))
    }

    /// Sets a field of every record.
    pub fn with(mut self, field: &str, value: impl Fn(usize) -> Value) -> Self {
        self.0
            .iter_mut()
            .enumerate()
            .for_each(|(index, record)| record[field] = value(index));
        self
    }

    pub fn scratch(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write(
            "log.jsonl",
            self.0
                .iter()
                .map(|record| format!("{record}\n"))
                .collect::<String>(),
        );
        scratch
    }

    pub fn findings(&self) -> Vec<Value> {
        self.scratch().findings(&["log.jsonl"])
    }

    /// Each finding as `severity[rule] layer @request`.
    pub fn verdicts(&self) -> Vec<String> {
        let verdict = |finding: &Value| {
            format!(
                "{} {} @{}",
                crate::support::tag(finding),
                finding["layer"].as_str().unwrap_or("-"),
                finding["request"]
            )
        };
        self.findings().iter().map(verdict).collect()
    }

    pub fn replay(&self) -> Value {
        self.scratch()
            .run(&["replay", "log.jsonl", "--format", "json"])
            .json()
    }

    /// The tokens that each request is predicted to read.
    pub fn reads(&self) -> Vec<u64> {
        let rows = self.replay()["requests"].as_array().unwrap().clone();
        rows.iter()
            .map(|row| row["predicted"]["read"].as_u64().unwrap())
            .collect()
    }
}
