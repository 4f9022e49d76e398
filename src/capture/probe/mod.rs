//! Runs a program several times against the stand-in, and keeps what it sent in memory.

mod failure;
mod input;
mod overlay;

use std::ffi::OsString;
use std::future::ready;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::process::Command;

pub(crate) use overlay::Overlay;

use super::environment;
use super::loopback::Door;
use super::stand_in::StandIn;
pub(crate) use super::stand_in::ToolUse;
use super::table::CLIENTS;
use super::upstream::Upstream;
use crate::process::{self, Child};
use input::Input;

/// Between runs, so that a clock which counts seconds has moved on.
const PAUSE: Duration = Duration::from_millis(1100);

pub(crate) struct Probe<'a> {
    pub command: &'a [OsString],
    pub runs: u32,
    /// For each run.
    pub timeout: Duration,
    pub tools: ToolUse,
}

/// What the runs sent.
#[derive(Default)]
pub(crate) struct Probed {
    /// JSON Lines with neither times nor usage, since the stand-in's say nothing about a provider.
    pub recording: Vec<u8>,
    pub requests_by_run: Vec<usize>,
    /// Some request offered a tool, and none was called.
    pub left_tools_unused: bool,
}

impl Probe<'_> {
    /// `announce` is told the number of each run as it starts.
    pub(crate) fn run(&self, announce: impl Fn(u32)) -> Result<Probed> {
        process::block_on(async {
            let stand_in = Arc::new(StandIn::new(self.tools.clone()));
            let mut doors = Vec::new();
            for upstream in Upstream::all(None)? {
                let stand_in = Arc::clone(&stand_in);
                doors.push(Door::open(upstream, move |call| ready(stand_in.answer(&call))).await?);
            }
            let (mut input, mut probed) = (Input::new(), Probed::default());
            for run in 1..=self.runs {
                if run > 1 {
                    tokio::time::sleep(PAUSE).await;
                }
                announce(run);
                let status = self
                    .run_once(self.command_for(run, &doors)?, &mut input)
                    .await?;
                let mut heard = stand_in.end_run();
                if let Some(failure) = failure::explain(self, run, status, &heard) {
                    bail!(failure);
                }
                probed.recording.append(&mut heard.recording);
                probed.requests_by_run.push(heard.requests);
                probed.left_tools_unused = !heard.tools_offered.is_empty() && heard.tool_calls == 0;
            }
            Ok(probed)
        })
    }

    fn command_for(&self, run: u32, doors: &[Door]) -> Result<Command> {
        let mut command = environment::redirected(self.command, doors)?;
        environment::replace_keys(&mut command, doors);
        for variable in &CLIENTS.hash_seed_variables {
            command.env(variable, run.to_string());
        }
        // Standard output is the report's.
        command.stdin(Stdio::piped()).stdout(io::stderr());
        Ok(command)
    }

    /// `None` if the program had to be stopped.
    async fn run_once(&self, command: Command, input: &mut Input) -> Result<Option<ExitStatus>> {
        let mut child = Child::spawn(command)?;
        let (pipe, ..) = child.take_pipes();
        let mut finish = std::pin::pin!(child.finish(self.timeout));
        Ok(tokio::select! {
            status = &mut finish => status,
            _ = input.feed(pipe) => finish.await,
        })
    }
}
