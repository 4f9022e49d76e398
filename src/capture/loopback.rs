//! Listens on loopback, with a port for each upstream.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_TYPE, HOST as HOST_HEADER, UPGRADE};
use axum::http::{HeaderMap, Method, StatusCode, Version};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::api::Endpoint;
use super::upstream::Upstream;

pub(super) const HOST: Ipv4Addr = Ipv4Addr::LOCALHOST;
/// The largest file that the providers take.
const BODY_MIB: usize = 512;

/// A port that stands for an upstream.
pub(super) struct Listener {
    pub upstream: Upstream,
    address: SocketAddr,
}

/// A request, read to its end.
pub(super) struct Incoming {
    pub method: Method,
    /// At the upstream.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Incoming {
    /// The endpoint that it calls, if models are called there.
    pub(super) fn endpoint(&self) -> Option<Endpoint> {
        Endpoint::at(self.url.path()).filter(|_| self.method == Method::POST)
    }

    /// `POST /v1/files`
    pub(super) fn summary(&self) -> String {
        match self.headers.get(UPGRADE) {
            Some(protocol) if protocol == "websocket" => {
                format!("a WebSocket at {}", self.url.path())
            }
            _ => format!("{} {}", self.method, self.url.path()),
        }
    }
}

impl Listener {
    /// Hands each request to `answer`, until the runtime ends.
    pub(super) async fn open<F: Future<Output = Response> + Send + 'static>(
        upstream: Upstream,
        answer: impl Fn(Incoming) -> F + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind((HOST, 0)).await;
        let listener = listener.context("cannot listen on loopback")?;
        let address = listener.local_addr()?;
        let target = upstream.clone();
        let router = Router::new().fallback(move |request: Request| async move {
            match receive(request, &target, address).await {
                Ok(incoming) => answer(incoming).await,
                Err((status, reason)) => refusal(status, &reason),
            }
        });
        // Otherwise the kernel holds back small events to send them together.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { upstream, address })
    }

    /// The upstream's base URL, with this port in place of its origin.
    pub(super) fn base_url(&self) -> String {
        self.origin() + &self.upstream.local_path()
    }

    pub(super) fn websocket_url(&self) -> String {
        format!("ws://{}", self.address)
    }

    pub(super) fn origin(&self) -> String {
        format!("http://{}", self.address)
    }
}

async fn receive(
    request: Request,
    upstream: &Upstream,
    address: SocketAddr,
) -> Result<Incoming, (StatusCode, String)> {
    let (head, body) = request.into_parts();
    // Another name means a client that takes this for a general proxy, or a web page.
    let own_names = [address.to_string(), format!("localhost:{}", address.port())];
    let host = match (head.version, head.uri.authority()) {
        (Version::HTTP_2, Some(authority)) => Some(authority.as_str()),
        (_, Some(_)) => None,
        (_, None) => head
            .headers
            .get(HOST_HEADER)
            .and_then(|it| it.to_str().ok()),
    };
    let is_for_here = host.is_some_and(|host| own_names.iter().any(|own| host == own));
    let Some(url) = upstream.address_of(&head.uri).filter(|_| is_for_here) else {
        let reason = "this port serves only the base URL that the program was given".to_owned();
        return Err((StatusCode::MISDIRECTED_REQUEST, reason));
    };
    let body = to_bytes(body, BODY_MIB << 20).await.map_err(|_| {
        let reason = format!("the request was cut short, or is over the limit of {BODY_MIB} MiB");
        (StatusCode::PAYLOAD_TOO_LARGE, reason)
    })?;
    Ok(Incoming {
        method: head.method,
        url,
        headers: head.headers,
        body,
    })
}

pub(super) fn json_reply(document: &Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], document.to_string()).into_response()
}

/// An error in a shape that every provider's SDK shows.
pub(super) fn refusal(status: StatusCode, reason: &str) -> Response {
    let message = format!("prefixlint: {reason}");
    let error = json!({"type": "prefixlint_error", "code": status.as_u16(), "message": message});
    let document = json!({"type": "error", "error": error, "message": message});
    (status, json_reply(&document)).into_response()
}
