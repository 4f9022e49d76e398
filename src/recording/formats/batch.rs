//! The input files of Anthropic's and OpenAI's batch APIs, which run requests in any order.

use super::format::Format;
use super::log;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{Node, Object};

pub(super) const ITEM: Format = Format {
    claims: |record| record.has("custom_id") && record.any(&["params", "body"]).is_object(),
    read: read_item,
};

/// Anthropic's wrapper, which people also put around logs of their own.
pub(super) fn wrapped_requests<'a>(record: &Object<'a>) -> Option<Node<'a>> {
    Some(record.get("requests")).filter(|requests| requests.first_element().is_object())
}

fn read_item(item: &Object, collector: &mut Collector) -> ReadResult {
    let Some(mut exchange) = log::exchange(item, collector)? else {
        return Ok(());
    };
    exchange.dropped.order = true;
    collector.call(exchange)
}
