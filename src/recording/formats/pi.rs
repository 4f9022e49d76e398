//! The sessions of pi, which keep usage but no requests.

use super::thinking::ThinkingTurns;
use super::usage::exclusive_usage;
use crate::prompt::Usage;
use crate::recording::collector::Collector;
use crate::recording::json::Object;
use crate::recording::{Exchange, time};

pub(super) fn is_header(record: &Object) -> bool {
    record.get("type").is("session") && record.has("id") && record.has("cwd")
}

/// What earlier lines of a session say about later ones.
#[derive(Default)]
pub(super) struct PiSession {
    id: Option<String>,
    /// The thinking level. People step through several before they ask again.
    level: Option<String>,
    level_at_last_call: Option<String>,
    compacted: bool,
    thinking: ThinkingTurns,
}

impl PiSession {
    pub(super) fn new(header: &Object) -> Self {
        let level = header.get("thinkingLevel").name();
        Self {
            id: header.get("id").name(),
            level_at_last_call: level.clone(),
            level,
            ..Self::default()
        }
    }

    pub(super) fn read(
        &mut self,
        record: &Object,
        collector: &mut Collector,
    ) -> Option<Exchange<'static>> {
        let message = record.get("message").object();
        match &*record.get("type").string()? {
            "thinking_level_change" => self.level = record.get("thinkingLevel").name(),
            "compaction" | "branch_summary" => self.compacted = true,
            "message" if message.get("role").is("user") => self.thinking.observe_user_turn(),
            "message" if message.get("role").is("assistant") => {
                return self.call(record, &message, collector);
            }
            _ => {}
        }
        None
    }

    fn call(
        &mut self,
        record: &Object,
        message: &Object,
        collector: &mut Collector,
    ) -> Option<Exchange<'static>> {
        let counts = message.get("usage").object();
        let count = |key| counts.get(key).count().unwrap_or(0);
        let usage = Usage {
            long_write: count("cacheWrite1h").min(count("cacheWrite")),
            ..exclusive_usage(count("input"), count("cacheRead"), count("cacheWrite"))
        };
        let failed = message.get("stopReason").is("error");
        if !failed && counts.get("input").count().is_none() {
            collector.uncounted_call(record.node.position().line);
            return None;
        }
        if usage.total == 0 {
            // The user stopped it before any answer came, or else it failed.
            return failed.then(|| Exchange {
                position: record.node.position(),
                model: message.get("model").name(),
                conversation: self.id.clone(),
                status: Some(500),
                ..Exchange::default()
            });
        }
        // The message has the time of its start, and the line that of its end.
        let time_ms = time::instant(message.get("timestamp").or(record.get("timestamp")));
        let earlier_level = std::mem::replace(&mut self.level_at_last_call, self.level.clone());
        let exchange = Exchange {
            position: record.node.position(),
            model: message.get("model").name(),
            conversation: self.id.clone(),
            time_ms,
            duration_ms: time::between(time_ms, record.get("timestamp")),
            usage: Some(usage),
            after_compaction: std::mem::take(&mut self.compacted),
            after_thinking_change: earlier_level != self.level,
            after_thinking_turn: self.thinking.take_ended(),
            ..Exchange::default()
        };
        self.thinking.observe_answer(message.get("content"));
        Some(exchange)
    }
}
