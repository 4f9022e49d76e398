//! OpenTelemetry traces in OTLP JSON or as Tempo and Jaeger give them, with
//! GenAI or OpenInference attributes.

mod attributes;
pub(super) mod chat;
mod gen_ai;
mod open_inference;

use attributes::Attributes;

use super::format::{Format, read_each};
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::spans::Lineage;
use crate::recording::{Exchange, time};

pub(super) const TRACES: Format = Format {
    claims: |record| resources(record).is_array(),
    read: |record, collector| {
        read_each(resources(record), collector, |resource, collector| {
            read_each(resource.any(&SCOPES), collector, |scope, collector| {
                read_each(scope.get("spans"), collector, read_otlp_span)
            })
        })
    },
};

pub(super) const JAEGER: Format = Format {
    claims: |record| {
        let trace = record.get("data").first_element();
        trace.get("traceID").exists() && trace.get("spans").is_array()
    },
    read: |record, collector| {
        read_each(record.get("data"), collector, |trace, collector| {
            read_each(trace.get("spans"), collector, read_jaeger_span)
        })
    },
};

/// The second is the older name, which Tempo keeps.
const SCOPES: [&str; 2] = ["scopeSpans", "instrumentationLibrarySpans"];

/// Tempo calls them `batches`, or puts them in a `trace`.
fn resources<'a>(record: &Object<'a>) -> Node<'a> {
    let batches = record.get("batches");
    let is_tempo = batches.first_element().first_key(&SCOPES).is_some();
    let in_trace = record.get("trace").get("resourceSpans");
    if is_tempo {
        batches
    } else {
        record.get("resourceSpans").or(in_trace)
    }
}

fn read_otlp_span(span: &Object, collector: &mut Collector) -> ReadResult {
    let Some(exchange) = model_call(span, &Attributes::new(span.get("attributes"))) else {
        return Ok(());
    };
    let time_ms = time::instant(span.get("startTimeUnixNano"));
    let code = span.get("status").get("code");
    let failed = code.count() == Some(2) || code.is("STATUS_CODE_ERROR");
    let lineage = Lineage::new(
        span.get("traceId"),
        span.get("spanId"),
        span.get("parentSpanId"),
    );
    let exchange = Exchange {
        time_ms,
        duration_ms: time::between(time_ms, span.get("endTimeUnixNano")),
        status: failed.then_some(500),
        ..exchange
    };
    collector.span(lineage, exchange)
}

fn read_jaeger_span(span: &Object, collector: &mut Collector) -> ReadResult {
    let tags = Attributes::new(span.get("tags"));
    let Some(exchange) = model_call(span, &tags) else {
        return Ok(());
    };
    let mut references = span.get("references").elements();
    let parent = references.find(|reference| reference.get("refType").is("CHILD_OF"));
    let parent = parent.map_or(span.get("parentSpanID"), |parent| parent.get("spanID"));
    let exchange = Exchange {
        time_ms: time::instant(span.get("startTime")),
        duration_ms: span
            .get("duration")
            .count()
            .map(|microseconds| microseconds / 1000),
        status: tags.get("error").is_true().then_some(500),
        ..exchange
    };
    let lineage = Lineage::new(span.get("traceID"), span.get("spanID"), parent);
    collector.span(lineage, exchange)
}

fn model_call(span: &Object, attributes: &Attributes) -> Option<Exchange<'static>> {
    let exchange = match attributes.get("openinference.span.kind").present() {
        Some(kind) => kind.is("LLM").then(|| open_inference::exchange(attributes)),
        None => gen_ai::is_model_call(attributes).then(|| gen_ai::exchange(attributes)),
    };
    Some(Exchange {
        position: span.node.position(),
        conversation: attributes
            .any(&["gen_ai.conversation.id", "session.id"])
            .name(),
        ..exchange.filter(|it| it.body.is_some() || it.usage.is_some())?
    })
}
