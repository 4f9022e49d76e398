//! OpenHands' completion logs: a file for each call, with what it gave LiteLLM.

use super::format::Format;
use super::reported;
use crate::recording::collector::{Collector, ReadResult};
use crate::recording::json::{self, Object};
use crate::recording::{Exchange, time};

const PROMPT: [&str; 4] = ["tools", "instructions", "messages", "input"];
const NOT_SENT: [&str; 4] = ["model", "extra_headers", "headers", "api_key"];

pub(super) const COMPLETION: Format = Format {
    claims: |record| {
        record.get("kwargs").is_object()
            && record.any(&["messages", "input"]).is_array()
            && record.any(&["response", "error"]).exists()
    },
    read,
};

fn read(record: &Object, collector: &mut Collector) -> ReadResult {
    let (settings, response) = (
        record.get("kwargs").object(),
        record.get("response").structure(),
    );
    let model = settings
        .get("model")
        .or(record.get("model"))
        .or(response.root().get("model"));
    let prompt = PROMPT.map(|key| (key, record.get(key).or(settings.get(key))));
    let is_setting = |key: &str| !PROMPT.contains(&key) && !NOT_SENT.contains(&key);
    let others = settings
        .members
        .iter()
        .copied()
        .filter(|(key, _)| is_setting(key));
    let members = [("model", model)].into_iter().chain(prompt).chain(others);
    // The time is that of the response.
    let duration_ms = record
        .get("latency_sec")
        .number()
        .map(|seconds| (seconds * 1e3) as u64);
    let ended = time::instant(record.get("timestamp"));
    collector.tally.bare_bodies += 1;
    collector.call(Exchange {
        position: record.node.position(),
        body: Some(json::object(
            members.map(|(key, value)| (key, value.slice())),
        )),
        model: Some(model.name().unwrap_or_default()),
        time_ms: ended.map(|ended| ended.saturating_sub_unsigned(duration_ms.unwrap_or(0))),
        duration_ms,
        status: record.has("error").then_some(500),
        reply: reported::native_reply(response.root()),
        ..Exchange::default()
    })
}
