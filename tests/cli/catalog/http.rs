//! Streamable HTTP, against the mock on loopback.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::any;
use serde_json::{Value, json};

use super::mock::{Mock, ODD_RESULT, REVISION_KEY};
use super::serve::Session;
use super::{catalog, names, with_schema};
use crate::support::{Run, Scratch, assert_refused};

struct Site {
    mock: Mock,
    /// The live session's number; raising it makes the old one expire.
    session: usize,
    /// Each request's MCP or HTTP method, and its headers.
    seen: Vec<(String, HeaderMap)>,
}

type Shared = Arc<Mutex<Site>>;

async fn handle(
    State(site): State<Shared>,
    verb: Method,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut site = site.lock().unwrap();
    let message: Value = serde_json::from_str(&body).unwrap_or_default();
    let method = message["method"].as_str().unwrap_or(verb.as_str());
    site.seen.push((method.to_owned(), headers.clone()));
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap());
    let (session, stateless) = (
        site.session.to_string(),
        site.mock.script["stateless"] == true,
    );
    let refusal = match header("mcp-session-id") {
        _ if header("authorization") != site.mock.script["authorization"].as_str() => {
            Some(StatusCode::UNAUTHORIZED)
        }
        _ if verb != Method::POST => Some(StatusCode::METHOD_NOT_ALLOWED),
        _ if stateless => (header("mcp-method") != Some(method)).then_some(StatusCode::BAD_REQUEST),
        None => (method != "initialize").then_some(StatusCode::BAD_REQUEST),
        Some(given) if given != session => Some(StatusCode::NOT_FOUND),
        Some(_) => (header("mcp-protocol-version") != Some("2025-11-25"))
            .then_some(StatusCode::BAD_REQUEST),
    };
    if let Some(status) = refusal {
        return status.into_response();
    }
    let lines = site.mock.answer(&message);
    if lines.is_empty() {
        StatusCode::ACCEPTED.into_response()
    } else if stateless {
        // A JSON body may span lines, which a stdio message may not.
        (
            [("content-type", "application/json")],
            lines.concat().replacen(',', ",\n", 1),
        )
            .into_response()
    } else {
        let events = lines
            .iter()
            .map(|line| format!(": hello\r\nevent: message\r\ndata: {line}\r\n\r\n"));
        let headers = [
            ("content-type", "text/event-stream"),
            ("mcp-session-id", &session),
        ];
        (headers, events.collect::<String>()).into_response()
    }
}

fn start(script: Value) -> (String, Shared) {
    let site = Arc::new(Mutex::new(Site {
        mock: Mock { script, start: 0 },
        session: 1,
        seen: Vec::new(),
    }));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let elsewhere = format!("http://localhost:{port}/mcp");
    let routes = axum::Router::new()
        .route("/mcp", any(handle))
        .route("/moved", any(async || Redirect::temporary("/mcp")))
        .route("/away", any(async move || Redirect::temporary(&elsewhere)))
        .with_state(site.clone());
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let serve =
            async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await };
        runtime.unwrap().block_on(serve).unwrap();
    });
    (format!("http://127.0.0.1:{port}"), site)
}

#[test]
fn both_revisions_are_listed_with_headers_from_the_environment() {
    for stateless in [false, true] {
        let script = json!({"starts": [catalog("c a b")], "page": 2, "stateless": stateless, "authorization": "Bearer mooring-line"});
        let ((address, site), scratch) = (start(script), Scratch::new());
        assert_refused(
            scratch.catalog(&format!("list --url {address}/mcp")),
            "401 Unauthorized",
        );

        let arguments = format!(
            "slim --out saved.json --url {address}/moved --bearer-env TOKEN --header-env X-Berth=BERTH"
        );
        let mut command = scratch.catalog_command(&arguments);
        let run = Run::of(command.env("TOKEN", "mooring-line").env("BERTH", "7"));
        assert_eq!(run.status, 0, "{run:?}");
        assert_eq!(names(&scratch.load("saved.json")), "c a b");
        let (last, headers) = site.lock().unwrap().seen.pop().unwrap();
        assert_eq!(headers["x-berth"], "7");
        assert_eq!(last == "DELETE", !stateless, "a session is ended");
    }
}

#[test]
fn loopback_is_reached_without_the_proxy() {
    let script = json!({"starts": [catalog("a")]});
    let ((address, _), (proxy, proxied)) = (start(script.clone()), start(script));
    let scratch = Scratch::new();
    let mut command = scratch.catalog_command(&format!("slim --url {address}/mcp"));
    assert_eq!(Run::of(command.env("http_proxy", proxy)).status, 0);
    assert!(proxied.lock().unwrap().seen.is_empty());
}

#[test]
fn another_origin_is_not_followed_and_a_url_is_not_printed() {
    let (address, site) = start(json!({"starts": [catalog("a")]}));
    let run = Scratch::new().catalog(&format!("list --url {address}/away?pass=mooring"));
    assert!(!run.stderr.contains("mooring") && site.lock().unwrap().seen.is_empty());
    assert_refused(run, "a redirect to another host is not followed");
}

#[test]
fn an_expired_session_is_renewed_behind_the_proxy() {
    let ((address, site), scratch) = (start(json!({"starts": [catalog("b a")]})), Scratch::new());
    scratch.save("saved.json", &catalog("a b"));
    let mut session = Session::open(&scratch, &format!("saved.json --url {address}/mcp"));
    session.greet();
    assert_eq!(names(&session.list()), "a b");
    site.lock().unwrap().session += 1;
    assert!(
        session
            .ask("tools/call", json!({"name": "a"}))
            .contains(ODD_RESULT)
    );
    assert!(session.unasked.concat().contains("list_changed"));
    assert_eq!(session.close().status, 0);
}

#[test]
fn a_stateless_call_carries_its_name_and_marked_arguments_as_headers() {
    let schema = json!({"properties": {"to": {"properties": {"port": {"x-mcp-header": "Port"}}}}});
    let listed = json!({"tools": [with_schema("sail", schema)]});
    let ((address, site), scratch) = (
        start(json!({"starts": [listed], "stateless": true})),
        Scratch::new(),
    );
    scratch.save("saved.json", &listed);
    let mut session = Session::open(&scratch, &format!("saved.json --url {address}/mcp"));
    let call = json!({"name": "sail", "arguments": {"to": {"port": "Å"}}, "_meta": {REVISION_KEY: "2026-07-28"}});
    assert!(session.ask("tools/call", call).contains(ODD_RESULT));
    session.close();
    let (_, headers) = site.lock().unwrap().seen.pop().unwrap();
    assert_eq!(headers["mcp-protocol-version"], "2026-07-28");
    assert_eq!(headers["mcp-name"], "sail");
    assert_eq!(headers["mcp-param-port"], "=?base64?w4U=?=");
}

#[test]
fn a_key_written_in_place_of_its_variable_is_not_printed() {
    let ((address, _), scratch) = (start(json!({"starts": [catalog("a")]})), Scratch::new());
    let servers = json!({
        "bearer": {"url": address, "bearer_token_env_var": "mooring-line"},
        "header": {"url": address, "env_http_headers": {"X-Key": "mooring-line"}},
    });
    scratch.save(".mcp.json", &json!({"mcpServers": servers}));
    for arguments in [
        "--config .mcp.json --server bearer".to_owned(),
        "--config .mcp.json --server header".to_owned(),
        format!("--url {address} --bearer-env mooring-line"),
        format!("--url {address} --header-env X-Key=mooring-line"),
    ] {
        let run = scratch.catalog(&format!("list {arguments}"));
        assert!(!run.stderr.contains("mooring-line"), "{run:?}");
        assert_refused(run, "must name an environment variable");
    }
}
