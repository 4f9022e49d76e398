//! `cache-key-changed` and `missing-cache-key`: the key by which a provider routes a request to its cache.

use super::subject::related;
use super::{Found, Subject};
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, History, Rate};

pub(super) fn changed(subject: &Subject) -> Found {
    let call = subject.call;
    let varying = call
        .key_causes
        .iter()
        .filter(|part| part.rate == Rate::Request && !part.is_shared);
    varying
        .map(|part| {
            let what = if part.cause() == Some(Cause::Clock) {
                "the time"
            } else {
                "a random value"
            };
            let finding = Finding {
                severity: if part.doubt.is_some() || call.is_doubtful || part.is_optional {
                    Severity::Note
                } else {
                    Severity::Warning
                },
                layer: Some(Layer::Tools),
                label: "made anew for each request".to_owned(),
                stake: subject.stake_from(0),
                ..subject.finding_at(
                    Rule::CacheKeyChanged,
                    part,
                    format!("the cache key holds {what}, so no request finds the cache of another"),
                )
            };
            (part.place.clone(), finding)
        })
        .collect()
}

pub(super) fn missing(subject: &Subject) -> Found {
    let call = subject.call;
    let is_keyed = subject
        .provider
        .is_some_and(|(_, provider)| provider.routes_by_key);
    let is_shared = match () {
        _ if subject.is_candidate => call.history >= History::Kept,
        _ if call.by_shape || subject.model.is_none() && !call.is_provider_sure => false,
        _ => {
            subject.reused_tokens() >= subject.minimum()
                || call.is_provider_sure && call.history != History::None
        }
    };
    let is_missing = is_keyed && is_shared && !call.has_cache_key && !call.is_fragment;
    let missing = is_missing.then(|| {
        let finding = subject.finding(
            Rule::MissingCacheKey,
            &call.sink,
            "requests share a long prefix, and give no cache key",
        );
        (
            call.sink.clone(),
            Finding {
                severity: Severity::Note,
                label: "no key is given".to_owned(),
                related: call
                    .arguments
                    .iter()
                    .take(2)
                    .map(|(layer, place)| related(place, format!("the {layer} layer is shared")))
                    .collect(),
                ..finding
            },
        )
    });
    Vec::from_iter(missing)
}
