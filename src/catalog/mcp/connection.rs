//! A connection to a server, over either transport.

use anyhow::Result;
use tokio::sync::mpsc;

use super::server::{Purpose, Server, Transport};
use super::{stdio, streamable};
use crate::catalog::Tool;
use crate::os::process;

/// Messages that may wait to be read before the server is made to wait.
const BACKLOG: usize = 16;

/// Carries messages, as the text that was written, to and from a server.
pub(super) struct Connection {
    /// Ends when the server has gone.
    pub incoming: mpsc::Receiver<String>,
    link: Link,
}

enum Link {
    Stdio(stdio::Link),
    Http(streamable::Link),
}

impl Connection {
    pub(super) fn open(server: &Server, purpose: Purpose) -> Result<Self> {
        let (deliver, incoming) = mpsc::channel(BACKLOG);
        let link = match &server.transport {
            Transport::Stdio {
                program,
                arguments,
                environment,
                folder,
            } => {
                let mut command = process::command(program);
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
    pub(super) fn send(&self, message: String) {
        match &self.link {
            Link::Stdio(link) => link.send(message),
            Link::Http(link) => link.send(message),
        }
    }

    /// Over HTTP, a tool's schema can ask for some of a call's arguments to be sent as headers.
    pub(super) fn learn<'a>(&self, tools: impl Iterator<Item = &'a Tool>) {
        if let Link::Http(link) = &self.link {
            link.learn(tools);
        }
    }

    /// Ends the session or the process, and returns whatever might explain a failure.
    pub(super) async fn close(self) -> String {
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
