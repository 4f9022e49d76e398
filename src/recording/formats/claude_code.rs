//! Claude Code's transcripts, which keep usage but no requests, and the index of its raw bodies.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::format::{Format, file_name};
use super::thinking::ThinkingTurns;
use super::usage::exclusive_usage;
use crate::prompt::Usage;
use crate::recording::collector::{BodyFiles, Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::{Exchange, time};

pub(super) const BODY_INDEX: Format = Format {
    claims: |record| record.get("request_file").is_string(),
    read: read_index_line,
};

fn read_index_line(record: &Object, collector: &mut Collector) -> ReadResult {
    let Some(request) = file_name(record.get("request_file")) else {
        return collector.foreign(record.node);
    };
    collector.tally.is_index = true;
    let exchange = Exchange {
        position: record.node.position(),
        model: record.get("model").name(),
        conversation: conversation(record.get("session_id"), record.get("query_source").name()),
        time_ms: time::instant(record.get("timestamp")),
        ..Exchange::default()
    };
    let response = file_name(record.get("response_file"));
    collector.call_with(exchange, Some(BodyFiles { request, response }))
}

fn conversation(session: Node, branch: Option<String>) -> Option<String> {
    let session = session.name()?;
    Some(match branch {
        Some(branch) => format!("{session}/{branch}"),
        None => session,
    })
}

/// What earlier lines of a transcript say about later ones.
#[derive(Default)]
pub(in crate::recording) struct ClaudeCodeSession {
    is_open: bool,
    /// By message id: each content block of a reply has a line that repeats its usage.
    calls: IndexMap<String, Exchange<'static>>,
    /// The first line of each reply that had one without usage.
    uncounted_lines: IndexMap<String, usize>,
    in_earlier_files: HashSet<String>,
    repeats: usize,
    threads: HashMap<Option<String>, AgentState>,
}

#[derive(Default)]
struct AgentState {
    /// The time of the last prompt or tool result, which is when the next request was sent.
    prompted_at: Option<i64>,
    compacted: bool,
    thinking: ThinkingTurns,
}

impl ClaudeCodeSession {
    pub(in crate::recording) fn is_open(&self) -> bool {
        self.is_open
    }

    /// How many lines of this file repeated a call of an earlier one.
    pub(in crate::recording) fn repeats(&self) -> usize {
        self.repeats
    }

    pub(super) fn for_next_file(self) -> Self {
        Self {
            in_earlier_files: self.in_earlier_files,
            ..Self::default()
        }
    }

    pub(super) fn claims(&self, record: &Object) -> bool {
        // Bookkeeping lines have no session id, and may come first.
        let is_bookkeeping = record.any(&["leafUuid", "snapshot"]).exists();
        let is_entry = record.has("sessionId") && record.any(&["uuid", "operation"]).exists();
        record.get("type").is_string() && (self.is_open || is_entry || is_bookkeeping)
    }

    pub(super) fn read(&mut self, record: &Object) {
        self.is_open = true;
        let agent = || record.get("agentId").name().unwrap_or("sidechain".into());
        let agent = record.get("isSidechain").is_true().then(agent);
        let conversation = conversation(record.get("sessionId"), agent);
        let thread = self.threads.entry(conversation.clone()).or_default();
        let written_at = time::instant(record.get("timestamp"));
        thread.compacted |= record.get("subtype").is("compact_boundary");
        if record.get("type").is("user") {
            thread.prompted_at = written_at;
            let first = record.get("message").get("content").first_element();
            if !first.get("type").is("tool_result") {
                thread.thinking.observe_user_turn();
            }
        }
        if !record.get("type").is("assistant") {
            return;
        }

        let message = record.get("message").object();
        let id = message.get("id").or(record.get("uuid")).name();
        let Some(id) = id.filter(|_| !message.get("model").is("<synthetic>")) else {
            return;
        };
        let Some(usage) = usage(&message.get("usage").object()) else {
            let line = record.node.position().line;
            self.uncounted_lines.entry(id).or_insert(line);
            return;
        };
        if self.in_earlier_files.contains(&id) {
            self.repeats += 1;
            return;
        }
        let call = self.calls.entry(id.clone()).or_insert_with(|| {
            let prompted_at = thread.prompted_at.take();
            Exchange {
                position: record.node.position(),
                model: message.get("model").name(),
                conversation,
                time_ms: prompted_at.or(written_at),
                first_byte_ms: time::between(prompted_at, record.get("timestamp")),
                after_compaction: std::mem::take(&mut thread.compacted),
                after_thinking_turn: thread.thinking.take_ended(),
                ..Exchange::default()
            }
        });
        thread.thinking.observe_answer(message.get("content"));
        call.duration_ms = time::between(call.time_ms, record.get("timestamp"));
        // Behind some gateways, the first lines of a reply have a count of zero.
        if call.usage.is_none_or(|known| known.total <= usage.total) {
            call.usage = Some(usage);
        }
        let diagnostics = message.get("diagnostics").value();
        if diagnostics.is_some() || call.reply.is_empty() {
            call.reply = vec![json!({"id": id, "diagnostics": diagnostics.unwrap_or(Value::Null)})];
        }
    }

    pub(super) fn finish(&mut self, collector: &mut Collector) -> ReadResult {
        let (ids, calls): (Vec<_>, Vec<_>) = self.calls.drain(..).unzip();
        self.in_earlier_files.extend(ids);
        for (id, line) in self.uncounted_lines.drain(..) {
            if !self.in_earlier_files.contains(&id) {
                collector.uncounted_call(line);
            }
        }
        calls.into_iter().try_for_each(|call| collector.call(call))
    }
}

fn usage(usage: &Object) -> Option<Usage> {
    let count = |key| usage.get(key).count();
    let long_write = usage.get("cache_creation").get("ephemeral_1h_input_tokens");
    Some(Usage {
        long_write: long_write.count().unwrap_or(0),
        ..exclusive_usage(
            count("input_tokens")?,
            count("cache_read_input_tokens").unwrap_or(0),
            count("cache_creation_input_tokens").unwrap_or(0),
        )
    })
}
