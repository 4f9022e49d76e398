//! Inspect's evaluation logs. A sample's model events keep the raw call, unless logging that was
//! off, and then only their usage is read.

use std::collections::HashMap;

use super::format::{Format, read_each};
use super::reported;
use super::usage::{exclusive_usage, inclusive_usage};
use crate::prompt::Usage;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{self, Node, Object};
use crate::recording::limits::{RECORD_BYTES, ReadError};
use crate::recording::{Body, Dropped, Exchange, time};

const ATTACHMENT: &str = "attachment://";
const REMOVED_MEDIA: &str = "<base64-data-removed>";

pub(super) const SAMPLE: Format = Format {
    claims: |record| record.has("epoch") && record.has("id") && record.get("events").is_array(),
    read,
};

/// The JSON form of a log, which holds all of its samples.
pub(super) const LOG: Format = Format {
    claims: |record| record.get("eval").is_object() && record.get("samples").is_array(),
    read: |record, collector| read_each(record.get("samples"), collector, read),
};

/// What a sample stores once and refers to: long strings, and the messages of its calls.
struct Shared<'a> {
    attachments: HashMap<&'a str, Node<'a>>,
    messages: Vec<Node<'a>>,
    /// How much more one request may expand to.
    bytes_left: usize,
}

fn read(sample: &Object, collector: &mut Collector) -> ReadResult {
    let mut shared = Shared {
        attachments: sample
            .get("attachments")
            .object()
            .members
            .into_iter()
            .collect(),
        messages: sample.get("events_data").get("calls").elements().collect(),
        bytes_left: 0,
    };
    for event in sample.get("events").elements().map(Node::object) {
        // An answer from Inspect's own cache never reached the provider.
        if !event.get("event").is("model")
            || event.get("cache").is("read")
            || collector.has_enough()
        {
            continue;
        }
        let call = event.get("call").object();
        let body = call
            .get("request")
            .is_object()
            .then(|| shared.request(&call));
        let body = body.transpose()?;
        let reply = reported::native_reply(call.get("response"));
        let usage =
            restate(&event.get("output").get("usage").object()).filter(|_| reply.is_empty());
        if body.is_none() && usage.is_none() {
            continue;
        }
        let time_ms = time::instant(event.get("timestamp"));
        collector.call(Exchange {
            position: event.node.position(),
            model: event.get("model").name(),
            // A solver and a scorer have a span each.
            conversation: event.get("span_id").name(),
            time_ms,
            duration_ms: time::between(time_ms, event.get("completed")),
            status: event.has("error").then_some(500),
            reply,
            usage,
            dropped: Dropped {
                text: body
                    .as_ref()
                    .is_some_and(|it| it.text().contains(REMOVED_MEDIA)),
                ..Dropped::default()
            },
            body,
            ..Exchange::default()
        })?;
    }
    Ok(())
}

impl Shared<'_> {
    fn request(&mut self, call: &Object) -> Result<Body<'static>, ReadError> {
        self.bytes_left = RECORD_BYTES;
        let list = call.get("call_key").string().unwrap_or("messages".into());
        let list = ["contents", "input", "inputs"]
            .into_iter()
            .find(|key| *key == list);
        let (list, ranges) = (list.unwrap_or("messages"), call.get("call_refs"));
        let mut members = Vec::new();
        for (key, value) in call.get("request").object().members {
            if key != "extra_headers" && !(key == list && ranges.exists()) {
                members.push((key, self.expand(value)?));
            }
        }
        let mut messages = Vec::new();
        for range in ranges.elements() {
            let mut ends = range
                .elements()
                .map(|end| end.count().unwrap_or(0) as usize);
            let (start, end) = (ends.next().unwrap_or(0), ends.next().unwrap_or(0));
            for place in start..end.min(self.messages.len()) {
                messages.push(self.expand(self.messages[place])?);
            }
        }
        members.extend(ranges.exists().then(|| (list, json::array(messages))));
        Ok(json::object(members))
    }

    /// The value with each attachment in its place. The nesting limit bounds the recursion.
    fn expand(&mut self, value: Node) -> Result<Body<'static>, ReadError> {
        let has_attachment = value.text().contains(ATTACHMENT);
        if has_attachment && value.is_array() {
            let elements = value.elements().map(|element| self.expand(element));
            return Ok(json::array(elements.collect::<Result<Vec<_>, _>>()?));
        }
        if has_attachment && value.is_object() {
            let members = value.object().members.into_iter();
            let members = members.map(|(key, member)| Ok((key, self.expand(member)?)));
            return Ok(json::object(
                members.collect::<Result<Vec<_>, ReadError>>()?,
            ));
        }
        let hash = value.text().trim_matches('"').strip_prefix(ATTACHMENT);
        let whole = match hash.and_then(|hash| self.attachments.get(hash)) {
            Some(attachment) => attachment.slice(),
            None => value.slice(),
        };
        let left = self.bytes_left.checked_sub(whole.text().len());
        self.bytes_left = left.ok_or_else(|| ReadError::TooLarge(value.position().line))?;
        Ok(whole.into_owned())
    }
}

/// Older versions counted cached tokens as input for some providers, which the total gives away.
fn restate(usage: &Object) -> Option<Usage> {
    let count = |key| usage.get(key).count().unwrap_or(0);
    let input = usage.get("input_tokens").count()?;
    let (read, write) = (
        count("input_tokens_cache_read"),
        count("input_tokens_cache_write"),
    );
    Some(
        match input.saturating_add(count("output_tokens")) == count("total_tokens") {
            true => inclusive_usage(input, read, write),
            false => exclusive_usage(input, read, write),
        },
    )
}
