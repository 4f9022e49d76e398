//! Amazon Bedrock's model invocation logs, from S3 or CloudWatch.

use std::path::Path;

use super::format::{Format, file_name, read_each};
use super::usage::exclusive_usage;
use crate::prompt::Usage;
use crate::recording::collector::{BodyFiles, Collector, ReadResult};
use crate::recording::json::Object;
use crate::recording::request::{FoundBody, embedded_body};
use crate::recording::{Exchange, payload, time};

const EVENT_LISTS: [&str; 2] = ["logEvents", "events"];
const SCHEMA: &str = "ModelInvocationLog";

pub(super) const INVOCATION: Format = Format {
    claims: |record| record.get("schemaType").is(SCHEMA),
    read: read_invocation,
};

/// A subscription's batch, or the output of `aws logs filter-log-events`.
pub(super) const CLOUDWATCH: Format = Format {
    claims: |record| {
        let message = record.any(&EVENT_LISTS).first_element().get("message");
        message.text().contains(SCHEMA)
    },
    read: |record, collector| {
        read_each(record.any(&EVENT_LISTS), collector, |event, collector| {
            let message = event.get("message").structure();
            match message.root().present() {
                Some(message) => read_invocation(&message.object(), collector),
                None => collector.damaged_call(event.node),
            }
        })
    },
};

fn read_invocation(record: &Object, collector: &mut Collector) -> ReadResult {
    let input = record.get("input").object();
    // A body over 100 KB is kept in an S3 object of its own.
    let files = file_name(input.get("inputBodyS3Path")).map(|name| BodyFiles {
        request: Path::new("data").join(name),
        response: None,
    });
    let body = match embedded_body(input.get("inputBodyJson"))? {
        FoundBody::Request(body) => Some(body),
        FoundBody::Damaged => return collector.damaged_call(record.node),
        FoundBody::Missing if files.is_some() || input.has("inputTokenCount") => None,
        FoundBody::Missing | FoundBody::Other => return Ok(()),
    };
    let reply = payload::reply(record.get("output").get("outputBodyJson"))?;
    let metric = |pointer| reply.last()?.pointer(pointer)?.as_u64();
    let has_own_usage = reply.iter().any(|event| event.get("usage").is_some());
    let model = record.get("modelId").name();
    let exchange = Exchange {
        position: record.node.position(),
        url: model.as_deref().map(|model| url(record, model)),
        model,
        time_ms: time::instant(record.get("timestamp")),
        duration_ms: metric("/metrics/latencyMs").or(metric(
            "/amazon-bedrock-invocationMetrics/invocationLatency",
        )),
        first_byte_ms: metric("/amazon-bedrock-invocationMetrics/firstByteLatency"),
        status: record.get("errorCode").name().map(|code| status(&code)),
        usage: usage(&input).filter(|_| !has_own_usage || body.is_none()),
        body,
        reply,
        ..Exchange::default()
    };
    collector.call_with(exchange, files)
}

/// The address that the call went to, which tells the dialect of its body.
fn url(record: &Object, model: &str) -> String {
    let region = record.get("region").string().unwrap_or_default();
    let operation = record.get("operation").string().unwrap_or_default();
    let action = match operation.starts_with("Converse") {
        true => "converse",
        false => "invoke",
    };
    let model = model.replace('/', "%2F");
    format!("https://bedrock-runtime.{region}.amazonaws.com/model/{model}/{action}")
}

fn status(error_code: &str) -> u16 {
    match error_code {
        "ValidationException" => 400,
        "ThrottlingException" => 429,
        _ => 500,
    }
}

fn usage(input: &Object) -> Option<Usage> {
    let count = |key| input.get(key).count();
    Some(exclusive_usage(
        count("inputTokenCount")?,
        count("cacheReadInputTokenCount").unwrap_or(0),
        count("cacheWriteInputTokenCount").unwrap_or(0),
    ))
}
