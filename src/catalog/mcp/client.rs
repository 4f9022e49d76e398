//! Asks a server for its catalog, in whichever revision of the protocol it speaks.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::Connection;
use super::message::{self, METHOD_NOT_FOUND, Message, Pages, REVISION_KEY};
use super::server::{Purpose, Server};
use crate::catalog::{Catalog, GUIDES, Origin};
use crate::finding::Location;
use crate::text::humanize;

const STATELESS_REVISION: &str = "2026-07-28";
const HANDSHAKE_REVISION: &str = "2025-11-25";
const UNSUPPORTED_REVISION: i64 = -32022;
/// Some servers of the older revision ignore `server/discover` rather than refuse it.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
#[error("it ended without answering")]
struct Ended;

pub(crate) struct Client<'a> {
    server: &'a Server,
    /// For one start, up to the last page.
    limit: Duration,
    needs_handshake: bool,
}

impl<'a> Client<'a> {
    pub(crate) fn new(server: &'a Server, limit: Duration) -> Self {
        Self {
            server,
            limit,
            needs_handshake: false,
        }
    }

    /// Starts the server, or a session with it, lists its tools, and stops it.
    pub(crate) async fn fetch(&mut self) -> Result<Catalog> {
        let failed = |error: anyhow::Error, account: &str| {
            let reason = self.server.conceal(&format!("{error:#}{account}"));
            anyhow!(
                "cannot list the tools of `{}`: {reason}",
                self.server.label()
            )
        };
        loop {
            let connection = Connection::open(self.server, Purpose::Listing);
            let mut session = Session {
                connection: connection.map_err(|error| failed(error, ""))?,
                sent: 0,
                stateless: !self.needs_handshake,
                greeted: false,
            };
            let listed = timeout(self.limit, session.catalog(self.server)).await;
            let account = session.connection.close().await;
            let seconds = self.limit.as_secs_f64();
            match listed.unwrap_or_else(|_| bail!("no answer within {seconds} s (see --timeout)")) {
                Ok(catalog) => {
                    self.needs_handshake = !session.stateless;
                    return Ok(catalog);
                }
                // Some servers exit if the first message is not `initialize`, so they are started
                // again with it.
                Err(error) if error.is::<Ended>() && !session.greeted && !self.needs_handshake => {
                    self.needs_handshake = true;
                }
                Err(error) => return Err(failed(error, &account)),
            }
        }
    }
}

struct Session {
    connection: Connection,
    sent: u64,
    stateless: bool,
    greeted: bool,
}

/// A request's id, and its result or its error.
type Answer = (Value, Result<Value, Value>);

impl Session {
    async fn catalog(&mut self, server: &Server) -> Result<Catalog> {
        let greeting = self.greet().await?;
        self.greeted = true;
        let has = |capability: &str| greeting["capabilities"].get(capability).is_some();
        let (mut pages, mut params) = (Pages::default(), json!({}));
        loop {
            let mut page = match self.call("tools/list", params).await? {
                Err(error) if error["code"] == METHOD_NOT_FOUND && !has("tools") => break,
                answer => answer.map_err(|error| refusal(&error))?,
            };
            match pages.add(&mut page)? {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => break,
            }
        }
        pages.tools.retain(|tool| server.offers(tool));
        // Frameworks declare these whether or not the server has any.
        let mut guides = Vec::new();
        for guide in GUIDES.into_iter().filter(|guide| has(guide)) {
            let listed = self.call(&format!("{guide}/list"), json!({})).await?;
            guides.extend(
                listed
                    .is_ok_and(|listed| !listed[guide][0].is_null())
                    .then_some(guide),
            );
        }
        let (name, place) = server.entry.clone().unwrap_or_else(|| {
            let about = [
                &greeting["serverInfo"],
                &greeting["_meta"]["io.modelcontextprotocol/serverInfo"],
            ];
            let name = about.iter().find_map(|about| about["name"].as_str());
            let name = name.map_or_else(|| server.label(), str::to_owned);
            let place = Location::at_offset(format!("<{name}>").as_ref(), "", 0);
            (name, place)
        });
        Ok(Catalog {
            server: name,
            tools: pages.tools,
            instructions: greeting["instructions"].as_str().map(str::to_owned),
            guides,
            deferred: server.deferred,
            origin: Origin::Live(place),
        })
    }

    /// The result of `server/discover`, or else of `initialize`.
    async fn greet(&mut self) -> Result<Value> {
        if self.stateless {
            self.send("server/discover", json!({}));
            if let Ok(answer) = timeout(DISCOVERY_TIMEOUT, self.next_answer()).await
                && let Some(greeting) = discovered(answer?.1)?
            {
                return Ok(greeting);
            }
        }
        self.stateless = false;
        let params = json!({
            "protocolVersion": HANDSHAKE_REVISION,
            "capabilities": {},
            "clientInfo": identity(),
        });
        let handshake = self.send("initialize", params);
        // A server that was only slow to start answers both requests.
        let mut late_discovery = None;
        loop {
            match self.next_answer().await? {
                (id, answer) if id != handshake => late_discovery = discovered(answer)?,
                (_, Ok(greeting)) => {
                    self.connection
                        .send(message::notification("notifications/initialized"));
                    return Ok(greeting);
                }
                (_, Err(error)) => {
                    self.stateless = true;
                    return late_discovery.ok_or_else(|| refusal(&error));
                }
            }
        }
    }

    fn send(&mut self, method: &str, mut params: Value) -> Value {
        if self.stateless {
            params["_meta"] = json!({
                REVISION_KEY: STATELESS_REVISION,
                "io.modelcontextprotocol/clientInfo": identity(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        self.sent += 1;
        let id = json!(self.sent);
        self.connection.send(message::request(&id, method, &params));
        id
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Result<Value, Value>> {
        let awaited = self.send(method, params);
        loop {
            let (id, answer) = self.next_answer().await?;
            if id == awaited {
                return Ok(answer);
            }
        }
    }

    /// Answers the server's own requests while it waits.
    async fn next_answer(&mut self) -> Result<Answer> {
        loop {
            let text = self.connection.incoming.recv().await.ok_or(Ended)?;
            let message = Message::parse(&text);
            if let Some(id) = message.answered_id() {
                let answer = message
                    .error
                    .clone()
                    .map_or_else(|| Ok(message.result()), Err);
                return Ok((id.clone(), answer));
            }
            if let Some(id) = message.request_id() {
                self.connection.send(match message.method.as_deref() {
                    Some("ping") => message::success(id, &json!({})),
                    Some("roots/list") => message::success(id, &json!({"roots": []})),
                    _ => {
                        message::failure(id, &message::error(METHOD_NOT_FOUND, "Method not found"))
                    }
                });
            }
        }
    }
}

/// What an answer to `server/discover` says: the server's greeting, or `None` to try the handshake.
fn discovered(answer: Result<Value, Value>) -> Result<Option<Value>> {
    let supported = match &answer {
        Ok(greeting) => &greeting["supportedVersions"],
        Err(error) if error["code"] == UNSUPPORTED_REVISION => &error["data"]["supported"],
        Err(_) => return Ok(None),
    };
    let supported = supported.as_array().into_iter().flatten();
    let supported: Vec<&str> = supported.filter_map(Value::as_str).collect();
    if answer.is_ok() && supported.contains(&STATELESS_REVISION) {
        return Ok(answer.ok());
    }
    if !supported.is_empty()
        && supported
            .iter()
            .all(|revision| *revision > STATELESS_REVISION)
    {
        bail!(
            "it speaks only MCP {}, and prefixlint speaks up to `{STATELESS_REVISION}`",
            humanize::quoted_list(supported)
        );
    }
    Ok(None)
}

fn identity() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

fn refusal(error: &Value) -> anyhow::Error {
    anyhow!(
        "{}",
        error["message"]
            .as_str()
            .unwrap_or("it answered with an error")
    )
}
