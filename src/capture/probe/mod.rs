//! Runs a program several times against the stand-in, and keeps what it sent in memory.

mod failure;
mod input;
mod keys;
mod overlay;
pub(crate) mod saved;
mod server;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::future::ready;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use tokio::process::Command;

pub(crate) use overlay::ProbeOverlay;
pub(crate) use server::Server;

use super::dotenv::{self, Variable};
use super::environment;
use super::loopback::Listener;
use super::off_host::OffHostCall;
use super::stand_in::StandIn;
pub(crate) use super::stand_in::ToolUse;
use super::table::CLIENTS;
use super::upstream::Upstream;
use crate::os::process;
use failure::{Ending, Failure};
use input::Input;
use keys::Keys;

/// Between runs, so that a clock which counts seconds has moved on.
const PAUSE: Duration = Duration::from_millis(1100);

pub(crate) struct Probe<'a> {
    pub command: &'a [OsString],
    /// Where the command starts a server.
    pub server: Option<Server>,
    pub runs: u32,
    /// For each run.
    pub timeout: Duration,
    pub tools: ToolUse,
    /// Variables to leave as they are.
    pub kept: &'a [String],
}

/// What the runs sent.
#[derive(Default)]
pub(crate) struct Probed {
    /// JSON Lines with neither times nor usage, since the stand-in's say nothing about a provider.
    pub recording: Vec<u8>,
    pub requests_by_run: Vec<usize>,
    /// Some request offered a tool, and none was called.
    pub left_tools_unused: bool,
    /// Some run sent other requests than the one before.
    pub runs_differ: bool,
    /// The requests that were refused, each as a method and a path.
    pub unserved: BTreeSet<String>,
    /// With the number of each one's request in the recording.
    pub off_host: Vec<(usize, OffHostCall)>,
    /// The first run that went wrong. The recording may lack some of what the program sends.
    pub failure: Option<Failure>,
}

/// What every run's environment is made from.
struct Setup {
    listeners: Vec<Listener>,
    dotenv: Vec<Variable>,
    keys: Keys,
}

impl Probe<'_> {
    /// `announce` is told what is being done. It is an error if no model request was sent at all.
    pub(crate) fn run(&self, announce: impl Fn(String)) -> Result<Probed> {
        process::block_on(async {
            let stand_in = Arc::new(StandIn::new(self.tools.clone()));
            let setup = self.set_up(&stand_in).await?;
            if !setup.keys.replaced.is_empty() {
                let names = setup.keys.replaced.iter().join(", ");
                announce(format!("replaced {names}; --keep-env NAME keeps one"));
            }
            let (mut input, mut probed) = (Input::new(), Probed::default());
            for run in 1..=self.runs {
                if run > 1 {
                    tokio::time::sleep(PAUSE).await;
                }
                announce(format!("run {run} of {}", self.runs));
                let ending = self.run_once(run, &setup, &mut input, &stand_in).await?;
                let mut received = stand_in.end_run();
                let failure = failure::explain(self, run, ending, &received);
                probed.failure = probed.failure.or(failure);
                if received.requests == 0 {
                    break;
                }
                let before: usize = probed.requests_by_run.iter().sum();
                let suspects = received.off_host.iter().map(|&(at, it)| (before + at, it));
                probed.off_host.extend(suspects);
                probed.runs_differ |= run > 1 && !probed.recording.ends_with(&received.recording);
                probed.recording.append(&mut received.recording);
                probed.requests_by_run.push(received.requests);
                probed.unserved.append(&mut received.unserved);
                probed.left_tools_unused =
                    !received.tools_offered.is_empty() && received.tool_calls == 0;
                // Any other run that fails is still worth comparing with the next.
                if ending == Ending::StillListening {
                    break;
                }
            }
            if let Some(mut failure) = probed.failure.take_if(|_| probed.recording.is_empty()) {
                failure.what += ", so nothing was checked";
                bail!("{failure}");
            }
            Ok(probed)
        })
    }

    async fn set_up(&self, stand_in: &Arc<StandIn>) -> Result<Setup> {
        let dotenv = dotenv::settings(self.command);
        let mut listeners = Vec::new();
        for upstream in Upstream::to_probe(&dotenv, self.kept)? {
            let stand_in = Arc::clone(stand_in);
            listeners
                .push(Listener::open(upstream, move |call| ready(stand_in.answer(&call))).await?);
        }
        Ok(Setup {
            keys: Keys::new(&dotenv, &listeners, self.kept)?,
            listeners,
            dotenv,
        })
    }

    async fn run_once(
        &self,
        run: u32,
        setup: &Setup,
        input: &mut Input,
        stand_in: &StandIn,
    ) -> Result<Ending> {
        let program = self.prepare(self.command, run, setup)?;
        let Some(server) = &self.server else {
            return input.run(program, self.timeout).await;
        };
        let commands = [program, self.prepare(&server.driver_words(), run, setup)?];
        server.run(commands, input, self.timeout, stand_in).await
    }

    fn prepare(
        &self,
        command_line: &[impl AsRef<OsStr>],
        run: u32,
        setup: &Setup,
    ) -> Result<Command> {
        let mut command =
            environment::redirected(command_line, &setup.listeners, &setup.dotenv, self.kept)?;
        setup.keys.give_to(&mut command);
        let is_ours = |name: &&String| !self.kept.contains(name);
        let switches = CLIENTS.probe_switches.iter();
        command.envs(switches.filter(|(name, _)| is_ours(name)));
        for variable in CLIENTS.probe_removes.iter().filter(is_ours) {
            command.env_remove(variable);
        }
        for variable in CLIENTS.run_variables.iter().filter(is_ours) {
            command.env(variable, run.to_string());
        }
        let sockets = setup.listeners.first().map(Listener::websocket_url);
        for variable in CLIENTS.websocket_variables.iter().filter(is_ours) {
            command.envs(sockets.as_ref().map(|url| (variable, url)));
        }
        // Standard output is the report's.
        command.stdout(io::stderr());
        Ok(command)
    }
}
