//! Speaks MCP to a server. It is plain JSON-RPC rather than `rmcp`, whose typed tools lose key
//! order and unknown fields: the very things that a lock hashes and a proxy must pass on.

mod client;
mod headers;
mod message;
mod proxy;
mod stdio;
mod streamable;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reqwest::Url;
use tokio::sync::mpsc;

pub(crate) use client::Client;
pub(crate) use proxy::{Proxy, Stale};

use super::Tool;
use crate::finding::Location;
use crate::os::http;
use crate::text::secrets;

/// A server that sends more in one message, or more pages, is taken to be broken.
const LARGEST_MESSAGE: u64 = 256 << 20;
const MOST_PAGES: usize = 1000;
/// Messages that may wait to be read before the server is made to wait.
const BACKLOG: usize = 16;

pub(crate) enum Transport {
    Stdio {
        program: OsString,
        arguments: Vec<OsString>,
        environment: Vec<(String, String)>,
        folder: Option<PathBuf>,
    },
    Http {
        url: Url,
        headers: Vec<(String, String)>,
    },
}

pub(crate) struct Server {
    pub transport: Transport,
    /// Its name and place in a client config.
    pub entry: Option<(String, Location)>,
    pub deferred: bool,
    /// The client's filters on which tools the model is offered.
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
}

impl Server {
    pub(crate) fn new(transport: Transport) -> Self {
        Self {
            transport,
            entry: None,
            deferred: false,
            enabled_tools: None,
            disabled_tools: Vec::new(),
        }
    }

    /// A name that is safe to print: arguments, and a URL's path, can hold keys.
    pub(crate) fn label(&self) -> String {
        match (&self.entry, &self.transport) {
            (Some((name, _)), _) => name.clone(),
            (None, Transport::Http { url, .. }) => http::origin(url),
            (None, Transport::Stdio { program, .. }) => {
                let name = Path::new(program).file_name().unwrap_or(program);
                name.display().to_string()
            }
        }
    }

    fn offers(&self, tool: &Tool) -> bool {
        let names_it = |names: &Vec<String>| names.iter().any(|name| name == tool.name());
        self.enabled_tools.as_ref().is_none_or(names_it) && !names_it(&self.disabled_tools)
    }

    /// Hides the values that the server was given, which it may repeat in a log or an error.
    fn conceal(&self, text: &str) -> String {
        const SHORTEST_SECRET: usize = 8;
        let (Transport::Stdio {
            environment: given, ..
        }
        | Transport::Http { headers: given, .. }) = &self.transport;
        let parts = given.iter().flat_map(|(_, value)| value.split_whitespace());
        parts
            .filter(|part| part.len() >= SHORTEST_SECRET)
            .fold(text.to_owned(), |text, part| {
                text.replace(part, secrets::HIDDEN)
            })
    }
}

/// What a connection is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// The server's log is kept, to explain a failure.
    Listing,
    /// The server's log, and what it sends unasked, are passed on.
    Relaying,
}

/// Carries messages, as the text that was written, to and from a server.
struct Connection {
    /// Ends when the server has gone.
    incoming: mpsc::Receiver<String>,
    link: Link,
}

enum Link {
    Stdio(stdio::Link),
    Http(streamable::Link),
}

impl Connection {
    fn open(server: &Server, purpose: Purpose) -> Result<Self> {
        let (deliver, incoming) = mpsc::channel(BACKLOG);
        let link = match &server.transport {
            Transport::Stdio {
                program,
                arguments,
                environment,
                folder,
            } => {
                let mut command = tokio::process::Command::new(program);
                command.args(arguments).envs(environment.iter().cloned());
                if let Some(folder) = folder {
                    command.current_dir(folder);
                }
                if let Some((_, place)) = &server.entry {
                    stdio::refuse_loop(&mut command, place)?;
                }
                Link::Stdio(stdio::Link::open(command, purpose, deliver)?)
            }
            Transport::Http { url, headers } => {
                Link::Http(streamable::Link::open(url, headers, purpose, deliver)?)
            }
        };
        Ok(Self { incoming, link })
    }

    /// Never waits, so that a server which is busy writing cannot cause a deadlock.
    fn send(&self, message: String) {
        match &self.link {
            Link::Stdio(link) => link.send(message),
            Link::Http(link) => link.send(message),
        }
    }

    /// Over HTTP, a tool's schema can ask for some of a call's arguments to be sent as headers.
    fn learn<'a>(&self, tools: impl Iterator<Item = &'a Tool>) {
        if let Link::Http(link) = &self.link {
            link.learn(tools);
        }
    }

    /// Ends the session or the process, and returns whatever might explain a failure.
    async fn close(self) -> String {
        drop(self.incoming);
        match self.link {
            Link::Stdio(link) => link.close().await,
            Link::Http(link) => {
                link.close().await;
                String::new()
            }
        }
    }
}
