//! The input files of Anthropic's and OpenAI's batch APIs, which run requests in any order.

use super::{Format, log, read_each};
use crate::recording::json::Object;
use crate::recording::sink::{Progress, Sink};

pub(super) const ITEM: Format = Format {
    claims: |record| record.has("custom_id") && record.any(&["params", "body"]).is_object(),
    read: read_item,
};

/// Anthropic's wrapper, which people also put around logs of their own.
pub(super) const FILE: Format = Format {
    claims: |record| record.get("requests").first_element().is_object(),
    read: |record, sink| read_each(record.get("requests"), sink, super::read),
};

fn read_item(item: &Object, sink: &mut Sink) -> Progress {
    let Some(mut exchange) = log::exchange(item, sink)? else {
        return Ok(());
    };
    exchange.lost.order = true;
    sink.call(exchange)
}
