//! Codex rollouts, which keep usage but no requests.

use super::usage::inclusive_usage;
use crate::recording::json::{Node, Object};
use crate::recording::{Exchange, time};

pub(super) fn claims(record: &Object) -> bool {
    let types = [
        "session_meta",
        "turn_context",
        "response_item",
        "event_msg",
        "compacted",
        "token_usage_record",
    ];
    record.has("payload") && types.into_iter().any(|it| record.get("type").is(it))
}

/// What earlier lines of a rollout say about later ones.
#[derive(Default)]
pub(super) struct CodexSession {
    is_open: bool,
    id: Option<String>,
    model: Option<String>,
    /// The time of the last prompt or tool result, which is when the next request was sent.
    prompted_at: Option<i64>,
    compacted: bool,
    /// Older versions write only `token_count` events; newer ones also a record before each.
    has_unpaired_record: bool,
    running_total: Option<u64>,
    calls: Vec<Exchange<'static>>,
}

impl CodexSession {
    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(super) fn take_calls(&mut self) -> Vec<Exchange<'static>> {
        std::mem::take(&mut self.calls)
    }

    pub(super) fn read(&mut self, record: &Object) {
        self.is_open = true;
        let payload = record.get("payload").object();
        match record.get("type").string().as_deref() {
            // A subagent's file goes on to repeat its parent's first line.
            Some("session_meta") if self.id.is_none() => self.id = payload.get("id").name(),
            Some("turn_context") => self.model = payload.get("model").name(),
            Some("compacted") => self.compacted = true,
            Some("response_item") if payload.get("role").is("user") || payload.has("output") => {
                self.prompted_at = time::instant(record.get("timestamp"));
            }
            Some("token_usage_record") => {
                self.has_unpaired_record = true;
                let thread = payload.get("thread_id").name();
                let is_parents = thread.is_some() && self.id.is_some() && thread != self.id;
                if !is_parents {
                    self.add_call(record, payload.get("usage"));
                }
            }
            Some("event_msg") if payload.get("type").is("token_count") && payload.has("info") => {
                let info = payload.get("info");
                let total = info.get("total_token_usage").get("input_tokens").count();
                let previous_total = std::mem::replace(&mut self.running_total, total);
                let is_repeat = total.is_some() && total == previous_total;
                if !is_repeat && !std::mem::take(&mut self.has_unpaired_record) {
                    self.add_call(record, info.get("last_token_usage"));
                }
            }
            _ => {}
        }
    }

    fn add_call(&mut self, record: &Object, usage: Node) {
        let count = |key| usage.get(key).count();
        let Some(input) = count("input_tokens").filter(|input| *input > 0) else {
            return;
        };
        let read = count("cached_input_tokens").unwrap_or(0);
        let write = count("cache_write_input_tokens").unwrap_or(0);
        let prompted_at = self.prompted_at.take();
        self.calls.push(Exchange {
            position: record.node.position(),
            model: record
                .get("payload")
                .get("model")
                .name()
                .or_else(|| self.model.clone()),
            conversation: self.id.clone(),
            time_ms: prompted_at.or(time::instant(record.get("timestamp"))),
            usage: Some(inclusive_usage(input, read, write)),
            after_compaction: std::mem::take(&mut self.compacted),
            ..Exchange::default()
        });
    }
}
