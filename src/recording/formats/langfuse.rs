//! Langfuse observations, from its UI export, its API or its blob export.

use super::format::{Format, read_each};
use super::otel::chat;
use super::reported;
use super::usage::{exclusive_usage, inclusive_usage};
use crate::prompt::Usage;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{self, Node, Object};
use crate::recording::request::is_bare_body;
use crate::recording::spans::Lineage;
use crate::recording::{Body, Dropped, Exchange, time};

const START: [&str; 2] = ["startTime", "start_time"];

pub(super) const OBSERVATION: Format = Format {
    claims: is_observation,
    read,
};

/// The API wraps rows in `data`, and a trace's in `observations`.
pub(super) const PAGE: Format = Format {
    claims: |record| is_observation(&rows(record).first_element().object()),
    read: |record, collector| read_each(rows(record), collector, read),
};

fn rows<'a>(record: &Object<'a>) -> Node<'a> {
    record.any(&["data", "observations"])
}

fn is_observation(record: &Object) -> bool {
    let is_upper_case = |kind: &str| kind.bytes().all(|byte| byte.is_ascii_uppercase());
    record.any(&["traceId", "trace_id"]).exists()
        && record.any(&START).exists()
        && record
            .get("type")
            .string()
            .is_some_and(|kind| is_upper_case(&kind))
}

fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    if !record.get("type").is("GENERATION") {
        return Ok(());
    }
    let model = record.any(&["model", "providedModelName", "provided_model_name"]);
    let (body, dropped) = match request(record, model) {
        Some((body, dropped)) => (Some(body), dropped),
        None => Default::default(),
    };
    let details = record.any(&["usageDetails", "usage_details"]).structure();
    let output = record.get("output").structure();
    let reply = reported::native_reply(output.root());
    let usage = restate(&details.root().object()).filter(|_| reply.is_empty() || body.is_none());
    if body.is_none() && usage.is_none() {
        return Ok(());
    }
    let time_ms = time::instant(record.any(&START));
    let first_byte = record.any(&["completionStartTime", "completion_start_time"]);
    let lineage = Lineage::new(
        record.any(&["traceId", "trace_id"]),
        record.get("id"),
        record.any(&["parentObservationId", "parent_observation_id"]),
    );
    let exchange = Exchange {
        position: record.node.position(),
        body,
        model: model.name(),
        conversation: record.any(&["sessionId", "session_id"]).name(),
        time_ms,
        duration_ms: time::between(time_ms, record.any(&["endTime", "end_time"])),
        first_byte_ms: time::between(time_ms, first_byte),
        status: record.get("level").is("ERROR").then_some(500),
        reply,
        usage,
        dropped,
        ..Exchange::default()
    };
    collector.span(lineage, exchange)
}

/// `input` is whatever the integration reported: a whole request, part of one, or the messages.
fn request(record: &Object, model: Node) -> Option<(Body<'static>, Dropped)> {
    let input = record.get("input").structure();
    let (root, parts) = (input.root(), input.root().object());
    let text = root.text().contains("@@@langfuseMedia:");
    if is_bare_body(&parts) && parts.has("model") {
        return Some((
            input.to_owned(),
            Dropped {
                text,
                ..Dropped::default()
            },
        ));
    }
    let messages = parts.any(&["messages", "contents"]).or(root);
    messages.first_element().get("role").present()?;
    let tools = match parts.get("tools").present() {
        Some(tools) => tools.slice(),
        None => tools_in_metadata(record),
    };
    let body = json::object([
        ("model", model.slice()),
        ("tools", tools),
        (
            "system",
            parts.any(&["system", "system_instruction"]).slice(),
        ),
        ("messages", messages.slice()),
    ]);
    // The tools or the system prompt may be missing, so the size of the prompt is unknown too.
    let dropped = Dropped {
        markers: !reported::has_markers(&body),
        text: true,
        ..Dropped::default()
    };
    Some((body, dropped))
}

/// Langfuse keeps a span's other attributes, among them the tools, in its metadata.
fn tools_in_metadata(record: &Object) -> Body<'static> {
    let metadata = record.get("metadata").structure();
    let attributes = metadata.root().get("attributes").structure();
    let attributes = attributes.root().object();
    let pydantic_ai = attributes.get("model_request_parameters").structure();
    let listed = attributes.any(&["gen_ai.tool.definitions", "ai.prompt.tools"]);
    let listed = listed
        .or(pydantic_ai.root().get("function_tools"))
        .structure();
    let tools = listed.root().elements();
    chat::list(
        tools
            .map(|tool| chat::tool(tool.structure().root()))
            .collect(),
    )
}

fn restate(details: &Object) -> Option<Usage> {
    let count = |keys: &[&str]| details.any(keys).count();
    let read = count(&[
        "input_cached_tokens",
        "input_cache_read",
        "cache_read_input_tokens",
        "cached_tokens",
    ]);
    let long_write = count(&["input_cache_creation_1h"]).unwrap_or(0);
    let short_write = count(&["input_cache_creation_5m"]).unwrap_or(0);
    let write = count(&["input_cache_creation", "cache_creation_input_tokens"]).unwrap_or(0);
    let (read, write) = (
        read.unwrap_or(0),
        write.max(short_write.saturating_add(long_write)),
    );
    let usage = match count(&["input", "input_tokens"]) {
        Some(input) => exclusive_usage(input, read, write),
        None => inclusive_usage(count(&["prompt_tokens"])?, read, write),
    };
    Some(Usage {
        long_write,
        ..usage
    })
}
