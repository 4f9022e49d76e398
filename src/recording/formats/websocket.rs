//! claude-tap's line for a WebSocket, which holds every Responses call made over it.

use super::format::Format;
use super::http;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};
use crate::recording::request::embedded_body;
use crate::recording::{Exchange, time};

/// The events that end a response. Each holds its usage or its error.
const ENDINGS: [&str; 5] = [
    "response.completed",
    "response.done",
    "response.incomplete",
    "response.failed",
    "error",
];

pub(super) const CONNECTION: Format = Format {
    claims: |record| {
        record.get("transport").is("websocket") && record.get("request").get("ws_events").is_array()
    },
    read,
};

fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    let (request, response) = (
        record.get("request").object(),
        record.get("response").object(),
    );
    let is_ending = |event: &Node| ENDINGS.iter().any(|kind| event.get("type").is(kind));
    let mut endings = response.get("ws_events").elements().filter(is_ending);
    let sent = request.get("ws_events").elements();
    for create in sent.filter(|event| event.get("type").is("response.create")) {
        let ending = endings.next();
        let Some(exchange) = http::exchange(&request, embedded_body(create)?, collector)? else {
            continue;
        };
        let created = ending.and_then(|it| time::instant(it.get("response").get("created_at")));
        collector.call(Exchange {
            position: create.position(),
            time_ms: created.or(time::instant(record.get("timestamp"))),
            status: http::status(&response).filter(|_| ending.is_none()),
            reply: Vec::from_iter(ending.and_then(Node::value)),
            ..exchange
        })?;
    }
    Ok(())
}
