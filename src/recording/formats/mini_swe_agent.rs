//! The trajectories of mini-swe-agent. Each request is the messages before one of its answers.

use super::format::Format;
use super::reported;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{self, Object};
use crate::recording::{Body, Dropped, Exchange, time};

const SENT: [&str; 6] = [
    "role",
    "content",
    "reasoning_content",
    "tool_calls",
    "tool_call_id",
    "name",
];

pub(super) const TRAJECTORY: Format = Format {
    claims: |record| {
        let format = record.get("trajectory_format").string();
        format.is_some_and(|format| format.starts_with("mini-swe-agent"))
    },
    read,
};

fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    let configured = record
        .get("info")
        .get("config")
        .get("model")
        .get("model_name");
    let (mut history, mut prompted_at) = (Vec::<Body>::new(), None);
    for message in record.get("messages").elements() {
        if collector.has_enough() {
            break;
        }
        let message = message.object();
        let extra = message.get("extra").object();
        let response = extra.get("response");
        if response.exists() || message.get("role").is("assistant") {
            let model = response.get("model").or(configured);
            let messages = json::array(history.iter().map(|turn| turn.root().slice()));
            collector.call(Exchange {
                position: message.node.position(),
                body: Some(json::object([
                    ("model", model.slice()),
                    ("messages", messages),
                ])),
                model: model.name(),
                time_ms: prompted_at.or(time::instant(response.get("created"))),
                reply: reported::native_reply(response),
                // Tools and markers are added on the way out, and not kept.
                dropped: Dropped {
                    markers: true,
                    text: true,
                    ..Dropped::default()
                },
                ..Exchange::default()
            })?;
        }
        prompted_at = time::instant(extra.get("timestamp").or(message.get("timestamp")));
        history.push(json::object(
            SENT.map(|key| (key, message.get(key).slice())),
        ));
    }
    Ok(())
}
