//! What formats that record HTTP calls have in common.

use serde_json::Value;

use crate::recording::collector::Collector;
use crate::recording::json::{Node, Object};
use crate::recording::limits::ReadError;
use crate::recording::request::{FoundBody, embedded_body, encoded_body, is_model_endpoint};
use crate::recording::{Exchange, payload};

pub(super) const URL_KEYS: [&str; 4] = ["url", "uri", "endpoint", "path"];
/// Listed in place of POST, since a log's `method` may also be the SDK's.
const OTHER_METHODS: [&str; 6] = ["GET", "HEAD", "OPTIONS", "PUT", "PATCH", "DELETE"];
const BASE64_KEYS: [&str; 3] = ["base64_string", "body_base64", "raw_gzip"];
const SESSION_HEADERS: [&str; 3] = ["x-claude-code-session-id", "session_id", "session-id"];

/// The exchange that starts with `request`, if that is a model call whose body can be read.
pub(super) fn exchange<'a>(
    request: &Object<'a>,
    body: FoundBody<'a>,
    collector: &mut Collector,
) -> Result<Option<Exchange<'a>>, ReadError> {
    let url = request.any(&URL_KEYS).string().map(|url| public_url(&url));
    let method = request.get("method").string().unwrap_or_default();
    let is_to_model = url.as_deref().is_some_and(is_model_endpoint);
    match body {
        _ if OTHER_METHODS
            .iter()
            .any(|it| it.eq_ignore_ascii_case(&method)) => {}
        FoundBody::Request(body) => {
            return Ok(Some(Exchange {
                position: request.node.position(),
                body: Some(body),
                url,
                conversation: header(request.get("headers"), &SESSION_HEADERS).name(),
                ..Exchange::default()
            }));
        }
        FoundBody::Damaged => collector.damaged_call(request.node)?,
        FoundBody::Missing if is_to_model => {
            let line = request.node.position().line;
            collector.tally.bodiless.add(line..=line);
        }
        FoundBody::Missing | FoundBody::Other => {}
    }
    Ok(None)
}

/// The body of a request in a cassette or a trace.
pub(super) fn request_body<'a>(request: &Object<'a>) -> Result<FoundBody<'a>, ReadError> {
    let keys = [
        "parsed_body",
        "body",
        "json_body",
        "body_raw",
        "json",
        "data",
    ];
    match content(request, &keys) {
        Content::Plain(embedded) => embedded_body(embedded),
        Content::Base64(embedded) => encoded_body(embedded),
    }
}

enum Content<'a> {
    Plain(Node<'a>),
    Base64(Node<'a>),
}

/// Recorders wrap a body as `{"string": …}` or `{"encoding": …, "base64_string": …}`.
fn content<'a>(message: &Object<'a>, keys: &[&str]) -> Content<'a> {
    let body = message.any(keys);
    let wrapper_keys = ["string", "encoding", "base64_string", "raw_gzip"];
    let is_wrapped = body.starts_with_key(&wrapper_keys);
    let wrapper = is_wrapped.then(|| body.object());
    let holder = wrapper.as_ref().unwrap_or(message);
    match holder.any(&BASE64_KEYS).present() {
        Some(encoded) => Content::Base64(encoded),
        None if is_wrapped => Content::Plain(holder.get("string")),
        None => Content::Plain(body),
    }
}

/// Adds the status and the reply of a response, or of a response body on its own.
pub(super) fn add_response(exchange: &mut Exchange, response: Node) -> Result<(), ReadError> {
    if !response.is_object() {
        exchange.reply = payload::reply(response)?;
        return Ok(());
    }
    let response = response.object();
    exchange.status = status(&response);
    let body_keys = ["parsed_body", "body", "body_raw", "json_body", "events"];
    // vcrpy's httpx stub calls the body `content`, as providers call the answer.
    let is_httpx = response.has("status_code") && response.get("content").is_string();
    let keys: &[&str] = if is_httpx { &["content"] } else { &body_keys };
    exchange.reply = match content(&response, keys) {
        Content::Base64(embedded) => encoded_reply(embedded)?,
        Content::Plain(embedded) if embedded.exists() => payload::reply(embedded)?,
        Content::Plain(_) => {
            let members = response.members.iter().filter(|(key, _)| *key != "headers");
            let members = members.filter_map(|(key, value)| Some((*key, value.value()?)));
            vec![members.collect()]
        }
    };
    if let Some(usage) = response.get("usage").value()
        && response.any(keys).exists()
    {
        exchange.reply.push(Value::from_iter([("usage", usage)]));
    }
    Ok(())
}

pub(super) fn encoded_reply(embedded: Node) -> Result<Vec<Value>, ReadError> {
    let bytes = embedded.string().and_then(|it| payload::from_base64(&it));
    payload::reply_in_bytes(&bytes.unwrap_or_default(), embedded)
}

pub(super) fn status(message: &Object) -> Option<u16> {
    let spellings = ["status", "status_code", "statusCode", "code"];
    let codes = spellings.into_iter().filter_map(|key| {
        let status = message.get(key);
        u16::try_from(status.get("code").or(status).count()?).ok()
    });
    // A WebSocket's 101 says nothing of the calls that it carries.
    codes.into_iter().find(|code| (200..600).contains(code))
}

/// Headers are a map to values or to lists of values, or a list of names and values.
pub(super) fn header<'a>(headers: Node<'a>, names: &[&str]) -> Node<'a> {
    let is_wanted = |name: &str| names.iter().any(|it| it.eq_ignore_ascii_case(name));
    let listed = headers
        .elements()
        .find_map(|header| is_wanted(&header.get("name").string()?).then(|| header.get("value")));
    let mut mapped = headers.object().members.into_iter();
    let mapped = mapped.find_map(|(name, value)| is_wanted(name).then_some(value));
    let value = listed.or(mapped).unwrap_or(headers.absent());
    value.first_element().or(value)
}

/// A URL without its user name, query and fragment, where keys are put.
pub(super) fn public_url(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let host_end = rest.find('/').unwrap_or(rest.len());
    let host_start = rest[..host_end].rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}
