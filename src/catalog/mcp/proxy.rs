//! `catalog serve`: relays a client's session byte for byte, except for the list of tools.

use std::time::Duration;

use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep_until};

use super::connection::Connection;
use super::message::{self, INTERNAL_ERROR, INVALID_PARAMS, Message, Pages};
use super::server::{Purpose, Server};
use super::stdio;
use crate::catalog::overlay::{self, Overlay};

/// What to do when the server's tools no longer match the overlay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stale {
    /// Serve the server's own definition of each tool that differs.
    PassThrough,
    Refuse,
}

pub(crate) struct Proxy<'a> {
    pub server: &'a Server,
    pub overlay: &'a Overlay,
    pub stale: Stale,
    /// The command that rebuilds the overlay.
    pub rebuild: &'a str,
    /// How long answers are awaited once the client has stopped sending.
    pub time_limit: Duration,
    pub warn: fn(String),
}

/// The proxy's own walk through the server's pages.
struct Listing {
    /// The client's request, unless the proxy is only checking the overlay.
    asked_by: Option<Value>,
    params: Value,
    pages: Pages,
}

struct Relay<'a> {
    proxy: &'a Proxy<'a>,
    connection: Connection,
    /// By the id of the request for their next page.
    listings: FxHashMap<Value, Listing>,
    pages_requested: u64,
    /// The client's requests that await an answer, and those of them whose answer holds instructions.
    pending: FxHashSet<Value>,
    greetings: FxHashSet<Value>,
    initialized: bool,
    /// The last difference from the overlay, so that each is reported once.
    reported: Option<String>,
}

impl Proxy<'_> {
    /// Serves standard input and output until the client closes them.
    pub(crate) async fn run(&self) -> Result<()> {
        let mut relay = Relay {
            proxy: self,
            connection: Connection::open(self.server, Purpose::Relaying)?,
            listings: FxHashMap::default(),
            pages_requested: 0,
            pending: FxHashSet::default(),
            greetings: FxHashSet::default(),
            initialized: false,
            reported: None,
        };
        relay.connection.learn(self.overlay.tools());
        let server_ended = relay.run().await;
        let account = relay.connection.close().await;
        if server_ended? {
            bail!("the server `{}` ended{account}", self.server.label());
        }
        Ok(())
    }
}

impl Relay<'_> {
    /// Returns whether the server was the one to end the session.
    async fn run(&mut self) -> Result<bool> {
        let (mut input, mut buffer) = (BufReader::new(tokio::io::stdin()), Vec::new());
        let mut output = tokio::io::stdout();
        // Set once the client has stopped sending.
        let mut deadline = None;
        while deadline.is_none() || !self.pending.is_empty() || !self.listings.is_empty() {
            let reply = tokio::select! {
                line = stdio::read_line(&mut input, &mut buffer), if deadline.is_none() => match line? {
                    Some(line) => self.relay_to_server(line),
                    None => {
                        deadline = Some(Instant::now() + self.proxy.time_limit);
                        None
                    }
                },
                line = self.connection.incoming.recv() => match line {
                    Some(line) => self.relay_to_client(line),
                    None => return Ok(true),
                },
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
            };
            if let Some(reply) = reply {
                let written = output.write_all((reply + "\n").as_bytes()).await;
                if written.is_err() || output.flush().await.is_err() {
                    break;
                }
            }
        }
        Ok(false)
    }

    /// Returns the proxy's own reply, if the message needs one.
    fn relay_to_server(&mut self, line: String) -> Option<String> {
        if line.trim().is_empty() {
            return None;
        }
        let message = Message::parse(&line);
        match message.request_id().cloned() {
            Some(id) if message.is("tools/list") => {
                let params = Some(message.params()).filter(Value::is_object);
                if params
                    .as_ref()
                    .is_some_and(|params| params["cursor"].is_string())
                {
                    let error = message::error(INVALID_PARAMS, "this list has only one page");
                    return Some(message::failure(&id, &error));
                }
                self.start_listing(Some(id), params.unwrap_or_else(|| json!({})));
                return None;
            }
            // It is answered only when it ends.
            Some(_) if message.is("subscriptions/listen") => {}
            Some(id) => {
                if message.is("initialize") || message.is("server/discover") {
                    self.greetings.insert(id.clone());
                }
                self.pending.insert(id);
            }
            None => {}
        }
        if let Some(id) = message.cancelled_id() {
            self.pending.remove(&id);
            let listings = self.listings.values_mut();
            listings.for_each(|listing| drop(listing.asked_by.take_if(|asker| *asker == id)));
        }
        let completes_handshake = message.is("notifications/initialized");
        self.connection.send(line);
        if completes_handshake {
            self.initialized = true;
            self.start_listing(None, json!({}));
        }
        None
    }

    fn relay_to_client(&mut self, line: String) -> Option<String> {
        let message = Message::parse(&line);
        if message.is("notifications/tools/list_changed")
            && self.initialized
            && self.listings.is_empty()
        {
            self.start_listing(None, json!({}));
        }
        let Some(id) = message.answered_id() else {
            return Some(line);
        };
        if let Some(listing) = self.listings.remove(id) {
            let asked_by = listing.asked_by.clone();
            let answer = match &message.error {
                Some(error) => Err(error.clone()),
                None => self
                    .continue_listing(listing, message.result())
                    .transpose()?
                    .map_err(|error| {
                        message::error(INTERNAL_ERROR, &format!("prefixlint: {error:#}"))
                    }),
            };
            return asked_by.map(|id| match answer {
                Ok(result) => message::success(&id, &result),
                Err(error) => message::failure(&id, &error),
            });
        }
        self.pending.remove(id);
        if self.greetings.remove(id)
            && let Some(hoisted) = self.proxy.overlay.hoisted()
            && let mut greeting @ Value::Object(_) = message.result()
        {
            let own = greeting["instructions"].as_str();
            greeting["instructions"] = overlay::instructions(own, hoisted).into();
            return Some(message::success(id, &greeting));
        }
        Some(line)
    }

    fn start_listing(&mut self, asked_by: Option<Value>, params: Value) {
        self.request_page(Listing {
            asked_by,
            params,
            pages: Pages::default(),
        });
    }

    fn request_page(&mut self, listing: Listing) {
        self.pages_requested += 1;
        let id = json!(format!(
            "prefixlint-{}-{}",
            std::process::id(),
            self.pages_requested
        ));
        self.connection
            .send(message::request(&id, "tools/list", &listing.params));
        self.listings.insert(id, listing);
    }

    /// The whole result, once `page` is the last.
    fn continue_listing(&mut self, mut listing: Listing, mut page: Value) -> Result<Option<Value>> {
        if let Some(cursor) = listing.pages.add(&mut page)? {
            listing.params["cursor"] = cursor.into();
            self.request_page(listing);
            return Ok(None);
        }
        let Proxy {
            server,
            overlay,
            stale,
            rebuild,
            warn,
            ..
        } = self.proxy;
        let mut listed = listing.pages.tools;
        listed.retain(|tool| server.offers(tool));
        self.connection.learn(listed.iter());
        let (tools, difference) = overlay.apply(listed);
        let is_news = self.reported != difference;
        self.reported.clone_from(&difference);
        if let Some(difference) = difference {
            let fault = format!("the server's tools no longer match the overlay: {difference}.");
            let complaint = match stale {
                Stale::PassThrough => format!(
                    "{fault} They are served as the server lists them. To rebuild it: {rebuild}"
                ),
                Stale::Refuse => format!("{fault} To rebuild it: {rebuild}"),
            };
            if is_news {
                warn(complaint.clone());
            }
            if *stale == Stale::Refuse {
                bail!(complaint);
            }
        }
        page["tools"] = json!(tools);
        Ok(Some(page))
    }
}
