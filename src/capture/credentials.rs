//! Takes the credentials out of what is recorded, and changes nothing else.

use std::sync::LazyLock;

use axum::http::HeaderMap;
use regex::Regex;
use reqwest::Url;
use serde_json::{Map, Value};

use super::table::CLIENTS;
use crate::os::http;
use crate::rules;
use crate::text::secrets;
use crate::wire::pointer;

/// A shorter value is a placeholder, such as `test`, that a prompt may hold by chance.
const SHORTEST_KEY: usize = 12;

static CREDENTIAL_HEADER: LazyLock<Regex> =
    LazyLock::new(|| rules::any_of(&CLIENTS.credential_headers));

pub(super) fn public_url(url: &Url) -> String {
    http::origin(url) + &secrets::mask_keys(url.path())
}

pub(super) fn public_headers(headers: &HeaderMap) -> Map<String, Value> {
    let kept = CLIENTS.kept_headers.iter().filter_map(|name| {
        let value = headers.get(name)?.to_str().ok()?;
        Some((name.clone(), value.into()))
    });
    kept.collect()
}

/// The text of `body`, without the credentials that it carries or that `headers` do.
pub(super) fn public_body(mut text: String, body: &Value, headers: &HeaderMap) -> String {
    let mut replace = |fields: &[String], public: fn(&str) -> Option<String>| {
        for (place, value) in fields.iter().flat_map(|field| strings_at(body, field)) {
            if let Some(public) = public(value) {
                let span = pointer::span(&text, &place);
                text.replace_range(span, &Value::from(public).to_string());
            }
        }
    };
    replace(&CLIENTS.credential_fields, |_| {
        Some(secrets::HIDDEN.to_owned())
    });
    replace(&CLIENTS.address_fields, |address| {
        let url = Url::parse(address).ok()?;
        Some(public_url(&url)).filter(|public| public != url.as_str())
    });
    let credentials = headers
        .iter()
        .filter(|(name, _)| CREDENTIAL_HEADER.is_match(name.as_str()));
    // The last word, since a scheme such as `Bearer` may come first.
    let keys = credentials.filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
    keys.filter(|key| key.len() >= SHORTEST_KEY)
        .fold(text, |text, key| text.replace(key, secrets::HIDDEN))
}

/// The strings at a JSON pointer in which `*` stands for any step, each with its own pointer.
fn strings_at<'a>(body: &'a Value, pattern: &str) -> Vec<(String, &'a str)> {
    let mut found = vec![(String::new(), body)];
    for step in pattern.split('/').skip(1) {
        let children = |(place, value): (String, &'a Value)| {
            let items = value.as_array().into_iter().flatten().enumerate();
            let items = items.map(|(index, item)| (index.to_string(), item));
            let members = value.as_object().into_iter().flatten();
            items
                .chain(members.map(|(key, member)| (key.clone(), member)))
                .filter(move |(key, _)| step == "*" || key == step)
                .map(move |(key, child)| (pointer::child(&place, &key), child))
        };
        found = found.into_iter().flat_map(children).collect();
    }
    let strings = found
        .into_iter()
        .filter_map(|(place, value)| Some((place, value.as_str()?)));
    strings.collect()
}
