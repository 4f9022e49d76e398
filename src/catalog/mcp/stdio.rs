//! The stdio transport: a child process, and one message on each line.

use std::collections::VecDeque;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::message::LARGEST_MESSAGE;
use super::server::Purpose;
use crate::catalog::tool::hash;
use crate::finding::Location;
use crate::os::process::Child;

/// How long a server has to end by itself once its input is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// How much of a server's log is kept, from its end.
const LOG_LINES: usize = 20;
const LOG_LINE_BYTES: usize = 2000;
/// The config entries that started this process, through any number of proxies.
const ANCESTRY: &str = "PREFIXLINT_STARTED_BY";

type Log = watch::Sender<VecDeque<String>>;

pub(super) struct Link {
    child: Child,
    outgoing: mpsc::UnboundedSender<String>,
    log: watch::Receiver<VecDeque<String>>,
}

impl Link {
    pub(super) fn open(
        mut command: Command,
        purpose: Purpose,
        deliver: mpsc::Sender<String>,
    ) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        if purpose == Purpose::Listing {
            command.stderr(Stdio::piped());
        }
        let mut child = Child::spawn(command)?;
        let (Some(input), Some(output), errors) = child.take_pipes() else {
            bail!("cannot reach the server's standard streams");
        };
        let (outgoing, queue) = mpsc::unbounded_channel();
        let (keep, log) = watch::channel(VecDeque::new());
        if let Some(errors) = errors {
            tokio::spawn(read_log(errors, keep.clone()));
        }
        tokio::spawn(write_messages(queue, input));
        tokio::spawn(read_messages(output, deliver, keep, purpose));
        Ok(Self {
            child,
            outgoing,
            log,
        })
    }

    pub(super) fn send(&self, message: String) {
        // A server that has gone is noticed by the end of its output.
        self.outgoing.send(message).ok();
    }

    pub(super) async fn close(mut self) -> String {
        drop(self.outgoing);
        let status = self.child.finish(EXIT_TIMEOUT).await;
        let last_words = async { while self.log.changed().await.is_ok() {} };
        timeout(EXIT_TIMEOUT, last_words).await.ok();
        let mut account = String::new();
        if let Some(status) = status.filter(|status| !status.success()) {
            account += &format!(" ({status})");
        }
        let log = self.log.borrow();
        if !log.is_empty() {
            account += &format!("\nIts last output:\n  {}", log.iter().join("\n  "));
        }
        account
    }
}

/// A config entry that runs `catalog serve` on that same entry would start proxies without end.
pub(super) fn refuse_loop(command: &mut Command, entry: &Location) -> Result<()> {
    let file = entry.path.canonicalize()?;
    let mark = hash(&format!(
        "{}:{}:{}",
        file.display(),
        entry.line,
        entry.column
    ));
    let ancestry = std::env::var(ANCESTRY).unwrap_or_default();
    ensure!(
        !ancestry.contains(&mark),
        "its entry at {entry} starts this proxy again; give the real server's command after `--`"
    );
    command.env(ANCESTRY, format!("{ancestry} {mark}"));
    Ok(())
}

/// The next line without its ending, or `None` at the end. `line` holds what a cancelled call has read.
pub(super) async fn read_line(
    stream: &mut (impl AsyncBufRead + Unpin),
    line: &mut Vec<u8>,
) -> Result<Option<String>> {
    let room = LARGEST_MESSAGE.saturating_sub(line.len() as u64);
    stream.take(room).read_until(b'\n', line).await?;
    let line = std::mem::take(line);
    ensure!(
        (line.len() as u64) < LARGEST_MESSAGE,
        "a message is longer than {} MB",
        LARGEST_MESSAGE >> 20
    );
    let text = String::from_utf8_lossy(&line);
    Ok((!line.is_empty()).then(|| text.trim_end_matches(['\r', '\n']).to_owned()))
}

async fn write_messages(mut queue: mpsc::UnboundedReceiver<String>, mut input: ChildStdin) {
    while let Some(message) = queue.recv().await {
        let written = input.write_all((message + "\n").as_bytes()).await;
        if written.is_err() || input.flush().await.is_err() {
            return;
        }
    }
}

async fn read_messages(
    output: ChildStdout,
    deliver: mpsc::Sender<String>,
    log: Log,
    purpose: Purpose,
) {
    let note = |line: &str| match purpose {
        Purpose::Listing => keep(&log, line),
        Purpose::Relaying => drop(writeln!(std::io::stderr(), "{line}")),
    };
    let (mut output, mut buffer) = (BufReader::new(output), Vec::new());
    loop {
        match read_line(&mut output, &mut buffer).await {
            // Reading goes on with nobody listening, so that a server can finish writing and end.
            Ok(Some(line)) if is_message(&line) => drop(deliver.send(line).await),
            // Servers do print banners here, though they must not.
            Ok(Some(line)) => note(&line),
            Ok(None) => return,
            Err(error) => return note(&error.to_string()),
        }
    }
}

fn is_message(line: &str) -> bool {
    line.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(line).is_ok()
}

async fn read_log(errors: ChildStderr, log: Log) {
    let (mut errors, mut buffer) = (BufReader::new(errors), Vec::new());
    while let Ok(Some(line)) = read_line(&mut errors, &mut buffer).await {
        keep(&log, &line);
    }
}

fn keep(log: &Log, line: &str) {
    // Half a key could not be recognised and masked, so a long line is cut between words.
    let line = match line.len() > LOG_LINE_BYTES {
        true => line[..line.floor_char_boundary(LOG_LINE_BYTES)]
            .trim_end_matches(|character: char| !matches!(character, ' ' | ',')),
        false => line,
    };
    if !line.trim().is_empty() {
        log.send_modify(|lines| {
            if lines.len() == LOG_LINES {
                lines.pop_front();
            }
            lines.push_back(line.to_owned());
        });
    }
}
