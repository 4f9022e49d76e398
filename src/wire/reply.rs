//! What a provider's response says about its cache.

use serde_json::{Map, Value};

use crate::prompt::Usage;
use crate::rules::Tier;

/// Where usage stands in a response, or in an event of a stream.
const USAGE_FIELDS: [&str; 9] = [
    "/amazon-bedrock-invocationMetrics",
    "/usage",
    "/message/usage",
    "/response/usage",
    "/metadata/usage",
    "/interaction/usage",
    "/usageMetadata",
    "/response/usageMetadata",
    "/usage_metadata",
];
const DIAGNOSIS_FIELDS: [&str; 5] = [
    "/diagnostics/cache_miss_reason/type",
    "/message/diagnostics/cache_miss_reason/type",
    "/delta/diagnostics/cache_miss_reason/type",
    "/prompt_cache_diagnostics/reason",
    "/response/prompt_cache_diagnostics/reason",
];
/// Where a response says which tier served it. Fast mode is named beside a standard tier.
const TIER_FIELDS: [&str; 8] = [
    "/usage/speed",
    "/message/usage/speed",
    "/usage/service_tier",
    "/message/usage/service_tier",
    "/service_tier",
    "/response/service_tier",
    "/interaction/service_tier",
    "/serviceTier/type",
];
const READ: [&str; 11] = [
    "/cache_read_input_tokens",
    "/cacheReadInputTokens",
    "/cacheReadInputTokenCount",
    "/prompt_tokens_details/cached_tokens",
    "/input_tokens_details/cached_tokens",
    "/cachedContentTokenCount",
    "/cached_content_token_count",
    "/prompt_cache_hit_tokens",
    "/cached_input_tokens",
    "/cached_tokens",
    "/total_cached_tokens",
];
const WRITE: [&str; 7] = [
    "/cache_creation_input_tokens",
    "/cacheWriteInputTokens",
    "/cacheWriteInputTokenCount",
    "/prompt_tokens_details/cache_write_tokens",
    "/input_tokens_details/cache_write_tokens",
    "/prompt_tokens_details/cache_creation_tokens",
    "/cache_write_input_tokens",
];
const LONG_WRITE: [&str; 2] = [
    "/cache_creation/ephemeral_1h_input_tokens",
    "/input_tokens_details/cache_write_tokens_details/ttl_12h_tokens",
];
/// Counts of the whole prompt, and counts that cached tokens come on top of.
const INCLUSIVE: [&str; 4] = [
    "/prompt_tokens",
    "/promptTokenCount",
    "/prompt_token_count",
    "/total_input_tokens",
];
const EXCLUSIVE: [&str; 3] = ["/input_tokens", "/inputTokens", "/inputTokenCount"];

/// The provider's own usage object, with a stream's events merged.
pub(crate) fn stated_usage(reply: &[Value]) -> Map<String, Value> {
    // Later events restate counts rather than add to them.
    let mut merged = Map::new();
    for event in events(reply) {
        let reports = USAGE_FIELDS
            .iter()
            .filter_map(|field| at(event, field)?.as_object());
        let stated = reports.flatten().filter(|(_, count)| !count.is_null());
        for (key, count) in stated {
            if count != 0 || !merged.contains_key(key) {
                merged.insert(key.clone(), count.clone());
            }
        }
    }
    merged
}

/// `Value::pointer` for the plain paths above. It saves two allocations a step, on every request.
fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path[1..]
        .split('/')
        .try_fold(value, |value, key| value.get(key))
}

/// Data frames and Go maps write counts as `1500.0`, and some exporters as `"1500"`.
fn number(written: &Value) -> Option<u64> {
    let number = written
        .as_f64()
        .or_else(|| written.as_str()?.trim().parse().ok())?;
    (number >= 0.0).then(|| (number as u64).min(Usage::LARGEST_COUNT))
}

pub(crate) fn usage(reply: &[Value]) -> Option<Usage> {
    let usage = Value::Object(stated_usage(reply));
    let count = |fields: &[&str]| {
        fields
            .iter()
            .filter_map(|field| number(at(&usage, field)?))
            .max()
    };
    let (read, write) = (count(&READ).unwrap_or(0), count(&WRITE).unwrap_or(0));
    let includes_cached = usage
        .get("input_tokens_details")
        .or(usage.get("cached_input_tokens"))
        .is_some();
    let on_top = if includes_cached { 0 } else { read + write };
    let total = count(&INCLUSIVE).or_else(|| Some(count(&EXCLUSIVE)? + on_top))?;
    let bedrock_long = usage["cacheDetails"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|detail| detail["ttl"] == "1h");
    let long_write = count(&LONG_WRITE)
        .or_else(|| number(&bedrock_long?["inputTokens"]))
        .unwrap_or(0);
    let total = total.max(read + write);
    (total > 0).then_some(Usage {
        read,
        write,
        long_write: long_write.min(write),
        total,
    })
}

/// The provider's own name for what caused a miss, such as `tools_changed`.
pub(crate) fn diagnosis(reply: &[Value]) -> Option<&str> {
    events(reply).find_map(|event| {
        DIAGNOSIS_FIELDS
            .iter()
            .find_map(|field| at(event, field)?.as_str())
    })
}

/// The tier that is billed. A provider may serve another than was `asked` for, and then says so.
pub(crate) fn tier(reply: &[Value], asked: Option<Tier>) -> Option<Tier> {
    let stated = |fields: &[&str]| {
        let mut latest_first = events(reply).rev();
        let name = latest_first
            .find_map(|event| fields.iter().find_map(|field| at(event, field)?.as_str()))?;
        Some(name.parse().ok())
    };
    let (speed, service) = TIER_FIELDS.split_at(2);
    let fast = stated(speed).unwrap_or(asked.filter(|tier| *tier == Tier::Fast));
    fast.or(stated(service).unwrap_or(asked.filter(|tier| *tier != Tier::Fast)))
}

/// The error in a response, which in a stream may follow a status of 200. Its message may be empty.
pub(crate) fn error(reply: &[Value]) -> Option<&str> {
    events(reply).find_map(|event| {
        let error = [&event["error"], &event["response"]["error"]]
            .into_iter()
            .find(|error| error.is_object() || error.as_str().is_some_and(|it| !it.is_empty()))
            .or((event["type"] == "error").then_some(event))?;
        Some(
            error
                .as_str()
                .or(error["message"].as_str())
                .unwrap_or_default(),
        )
    })
}

/// What the response to a failed call says. Bedrock and others put it at the top level.
pub(crate) fn error_message(reply: &[Value]) -> Option<&str> {
    let at_top = |event| {
        ["message", "Message", "detail"]
            .iter()
            .find_map(|key| Value::get(event, key)?.as_str())
    };
    error(reply).or_else(|| events(reply).find_map(at_top))
}

/// The host that a router such as OpenRouter sent the call to.
pub(crate) fn host(reply: &[Value]) -> Option<&str> {
    events(reply).find_map(|event| event["provider"].as_str())
}

/// Gemini streams one JSON array where it is not asked for events.
fn events(reply: &[Value]) -> impl DoubleEndedIterator<Item = &Value> {
    reply.iter().flat_map(|event| {
        event
            .as_array()
            .map_or(std::slice::from_ref(event), Vec::as_slice)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_provider_gives_the_same_total() {
        let billed = Some(Usage {
            read: 900,
            write: 0,
            long_write: 0,
            total: 1000,
        });
        for reply in [
            json!({"usage": {"input_tokens": 100, "cache_read_input_tokens": 900}}),
            json!({"usage": {"inputTokens": 100.0, "cacheReadInputTokens": "900"}}),
            json!({"usage": {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}}),
            json!({"response": {"usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}}}}),
            json!({"interaction": {"usage": {"total_input_tokens": 1000, "total_cached_tokens": 900}}}),
            json!([{"usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 900}}]),
        ] {
            assert_eq!(usage(std::slice::from_ref(&reply)), billed, "{reply}");
        }
    }

    #[test]
    fn stream_events_are_cumulative() {
        let start =
            json!({"message": {"usage": {"input_tokens": 5, "cache_creation_input_tokens": 2000}}});
        let delta = json!({"usage": {"input_tokens": 7, "cache_creation_input_tokens": 2000}});
        assert_eq!(usage(&[start, delta]).unwrap().total, 2007);
    }
}
