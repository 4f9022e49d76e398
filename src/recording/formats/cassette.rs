//! Test cassettes: vcrpy, Ruby's and R's VCR, go-vcr and httpmock.

use super::format::{Format, read_each};
use super::http;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::time;

const LISTS: [&str; 2] = ["interactions", "http_interactions"];

pub(super) const INTERACTIONS: Format = Format {
    claims: |record| record.any(&LISTS).is_array(),
    read: |record, collector| {
        read_each(record.any(&LISTS), collector, |call, collector| {
            read_call(call, call.get("request"), call.get("response"), collector)
        })
    },
};

/// vcrpy's own structure, as LangChain's serializer saves it.
pub(super) const PARALLEL_LISTS: Format = Format {
    claims: |record| record.get("requests").is_array() && record.get("responses").is_array(),
    read: |record, collector| {
        let mut responses = record.get("responses").elements();
        record.get("requests").elements().try_for_each(|request| {
            let response = responses.next().unwrap_or(request.absent());
            read_call(record, request, response, collector)
        })
    },
};

pub(super) const HTTPMOCK: Format = Format {
    claims: |record| record.get("when").is_object() && record.get("then").is_object(),
    read: |record, collector| read_call(record, record.get("when"), record.get("then"), collector),
};

fn read_call(
    call: &Object,
    request: Node,
    response: Node,
    collector: &mut Collector,
) -> ReadResult {
    let request = request.object();
    let Some(mut exchange) = http::exchange(&request, http::request_body(&request)?, collector)?
    else {
        return Ok(());
    };
    http::add_response(&mut exchange, response)?;
    exchange.time_ms = recorded_at(call, response);
    // These recorders parse the body and write it out again, by default with its keys sorted.
    let was_parsed = request.any(&["parsed_body", "json_body"]).exists() || call.has("when");
    exchange.dropped.key_order = was_parsed
        && exchange.body.as_ref().is_some_and(|body| {
            let members = body.root().object().members;
            members.is_sorted_by_key(|(key, _)| *key)
        });
    collector.call(exchange)
}

/// The provider's clock comes first: R stamps a whole cassette with the time that it was saved.
pub(super) fn recorded_at(call: &Object, response: Node) -> Option<i64> {
    let headers = response.object().any(&["headers", "header"]);
    time::instant(http::header(headers, &["date"]))
        .or_else(|| time::instant(call.get("recorded_at")))
}
