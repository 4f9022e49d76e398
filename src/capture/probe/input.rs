//! Runs a program, with the same standard input every time.

use std::io::{self, IsTerminal};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Stdin};
use tokio::process::{ChildStdin, Command};

use super::failure::Ending;
use crate::os::process::Child;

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

    pub(super) async fn run(
        &mut self,
        mut command: Command,
        time_limit: Duration,
    ) -> Result<Ending> {
        command.stdin(Stdio::piped());
        let mut child = Child::spawn(command)?;
        let (pipe, ..) = child.take_pipes();
        let mut finish = std::pin::pin!(child.finish(time_limit));
        let status = tokio::select! {
            status = &mut finish => status,
            _ = self.feed(pipe) => finish.await,
        };
        Ok(match status {
            Some(status) if status.success() => Ending::Succeeded,
            Some(status) => Ending::Failed(status),
            None => Ending::TimedOut,
        })
    }

    /// Writes what earlier runs were given, then the rest as it comes. It is safe to cancel.
    async fn feed(&mut self, pipe: Option<ChildStdin>) -> io::Result<()> {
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
