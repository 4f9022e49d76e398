//! The recordings of nock, which has a flat object for each call.

use super::format::Format;
use super::http;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::{payload, time};

pub(super) const CALL: Format = Format {
    claims: |record| {
        ["scope", "method", "path"]
            .into_iter()
            .all(|key| record.get(key).is_string())
    },
    read,
};

fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    let Some(mut exchange) = http::exchange(record, http::request_body(record)?, collector)? else {
        return Ok(());
    };
    let scope = http::public_url(&record.get("scope").string().unwrap_or_default());
    let path = exchange.url.unwrap_or_default();
    exchange.url = Some(format!("{}{path}", scope.trim_end_matches(":443")));
    exchange.status = http::status(record);
    exchange.time_ms = time::instant(date(record.get("rawHeaders")));
    let response = record.get("response");
    exchange.reply = match binary_response(response) {
        Some(bytes) => payload::reply_in_bytes(&bytes, response)?,
        None => payload::reply(response)?,
    };
    collector.call(exchange)
}

/// Older versions list names and values in turn.
fn date(headers: Node) -> Node {
    let is_name = |item: &Node| {
        item.string()
            .is_some_and(|it| it.eq_ignore_ascii_case("date"))
    };
    let listed = headers.elements().skip_while(|item| !is_name(item)).nth(1);
    listed.unwrap_or_else(|| http::header(headers, &["date"]))
}

/// A compressed response is a list of chunks in hex, and a binary one a single string of it.
fn binary_response(response: Node) -> Option<Vec<u8>> {
    let chunks = response
        .elements()
        .chain(response.is_string().then_some(response));
    let digits: String = chunks.map(Node::string).collect::<Option<_>>()?;
    payload::from_hex(&digits).filter(|bytes| !bytes.is_empty())
}
