//! Gives every run the same standard input.

use std::io::{self, IsTerminal};

use tokio::io::{AsyncReadExt, AsyncWriteExt, Stdin};
use tokio::process::ChildStdin;

pub(super) struct Input {
    /// `None` for a terminal: nobody would type the same twice.
    unread: Option<Stdin>,
    read: Vec<u8>,
}

impl Input {
    pub(super) fn new() -> Self {
        Self {
            unread: (!io::stdin().is_terminal()).then(tokio::io::stdin),
            read: Vec::new(),
        }
    }

    /// Writes what earlier runs were given, then the rest as it comes. It is safe to cancel.
    pub(super) async fn feed(&mut self, pipe: Option<ChildStdin>) -> io::Result<()> {
        let (Some(unread), Some(mut pipe)) = (&mut self.unread, pipe) else {
            return Ok(());
        };
        let mut written = 0;
        loop {
            pipe.write_all(&self.read[written..]).await?;
            written = self.read.len();
            if unread.read_buf(&mut self.read).await? == 0 {
                return Ok(());
            }
        }
    }
}
