//! Codex rollouts, which keep usage but no requests.

use super::usage::inclusive_usage;
use crate::recording::collector::{Collector, ReadResult};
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
    unpaired_record: Option<UsageRecord>,
    running_total: Option<u64>,
    calls: Vec<Exchange<'static>>,
    uncounted_lines: Vec<usize>,
}

enum UsageRecord {
    Settled,
    /// It has no token count, but the event that follows may.
    Uncounted,
}

impl CodexSession {
    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(super) fn finish(&mut self, collector: &mut Collector) -> ReadResult {
        for line in self.uncounted_lines.drain(..) {
            collector.uncounted_call(line);
        }
        let mut calls = self.calls.drain(..);
        calls.try_for_each(|call| collector.call(call))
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
                let thread = payload.get("thread_id").name();
                let is_parents = thread.is_some() && self.id.is_some() && thread != self.id;
                self.unpaired_record = Some(match is_parents {
                    true => UsageRecord::Settled,
                    false => self.add_call(record, payload.get("usage")),
                });
            }
            Some("event_msg") if payload.get("type").is("token_count") && payload.has("info") => {
                let info = payload.get("info");
                let total = info.get("total_token_usage").get("input_tokens").count();
                let previous_total = std::mem::replace(&mut self.running_total, total);
                if total.is_some() && total == previous_total {
                    return;
                }
                match self.unpaired_record.take() {
                    Some(UsageRecord::Settled) => return,
                    Some(UsageRecord::Uncounted) => drop(self.uncounted_lines.pop()),
                    None => {}
                }
                self.add_call(record, info.get("last_token_usage"));
            }
            _ => {}
        }
    }

    fn add_call(&mut self, record: &Object, usage: Node) -> UsageRecord {
        let count = |key| usage.get(key).count();
        let input = match count("input_tokens") {
            None => {
                self.uncounted_lines.push(record.node.position().line);
                return UsageRecord::Uncounted;
            }
            // No call has an empty prompt: this only restates the size of the context.
            Some(0) => return UsageRecord::Settled,
            Some(input) => input,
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
        UsageRecord::Settled
    }
}
