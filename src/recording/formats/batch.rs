//! The input files of Anthropic's and OpenAI's batch APIs, which run requests in any order.

use super::format::Format;
use super::log;
use crate::recording::json::{Node, Object};
use crate::recording::sink::{Progress, Sink};

pub(super) const ITEM: Format = Format {
    claims: |record| record.has("custom_id") && record.any(&["params", "body"]).is_object(),
    read: read_item,
};

/// Anthropic's wrapper, which people also put around logs of their own.
pub(super) fn wrapped_requests<'a>(record: &Object<'a>) -> Option<Node<'a>> {
    Some(record.get("requests")).filter(|requests| requests.first_element().is_object())
}

fn read_item(item: &Object, sink: &mut Sink) -> Progress {
    let Some(mut exchange) = log::exchange(item, sink)? else {
        return Ok(());
    };
    exchange.lost.order = true;
    sink.call(exchange)
}
