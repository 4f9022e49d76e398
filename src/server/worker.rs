//! The thread that analyses. It takes up only the newest state of the editor, and watches the disk.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::diagnostics::Files;
use super::settings::ConfigSource;
use super::workspace::{Target, Workspace};
use crate::input::Buffers;

/// Some editors report no changes on disk, and none reports all, so the disk is also polled: no more
/// often than this, and for no more than a hundredth of the time.
const POLL: Duration = Duration::from_secs(3);
const POLL_SHARE: u32 = 100;
/// While a build floods the editor with changes, scans take at most a tenth of the time.
const SCAN_SHARE: u32 = 10;
/// A slow analysis waits for a pause in typing, of a tenth of its own length and at most this.
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

pub(super) enum Job {
    Check(State),
    Rescan,
}

/// What the editor has open.
#[derive(Default)]
pub(super) struct State {
    /// Rises with each change.
    pub revision: u64,
    pub targets: Vec<Target>,
    pub buffers: Buffers,
}

#[derive(Default)]
pub(super) struct Report {
    pub revision: u64,
    /// The text that was analysed.
    pub buffers: Buffers,
    pub files: Files,
    /// What is wrong with a workspace as a whole.
    pub problems: Vec<String>,
}

/// Works until nobody is left to give a job, or to take a report.
pub(super) fn run(config: &ConfigSource, jobs: &Receiver<Job>, deliver: impl Fn(Report) -> bool) {
    let mut worker = Worker::default();
    let (mut next_scan, mut earliest_scan) = (Instant::now() + POLL, Instant::now());
    let (mut next_check, mut pause) = (None, Duration::ZERO);
    loop {
        let due = next_check.unwrap_or(next_scan);
        match jobs.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(Job::Check(state)) => {
                worker.state = state;
                next_check = Some(Instant::now() + pause);
            }
            Ok(Job::Rescan) => next_scan = next_scan.min(earliest_scan),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                let mut is_stale = next_check.take().is_some();
                if next_scan <= Instant::now() {
                    let started = Instant::now();
                    is_stale |= worker.rescan();
                    earliest_scan = started + started.elapsed() * SCAN_SHARE;
                    next_scan = started + POLL.max(started.elapsed() * POLL_SHARE);
                }
                if is_stale {
                    let started = Instant::now();
                    if !deliver(worker.check(config)) {
                        return;
                    }
                    pause = LONGEST_PAUSE.min(started.elapsed() / 10);
                }
            }
        }
    }
}

#[derive(Default)]
struct Worker {
    state: State,
    /// One that has failed is missing, and starts afresh at the next check.
    workspaces: BTreeMap<Target, Workspace>,
    /// Some folder could not be read. Unlike a panic, that may pass by itself.
    should_retry: bool,
}

impl Worker {
    fn rescan(&mut self) -> bool {
        let mut is_stale = self.should_retry;
        self.workspaces.retain(|_, workspace| {
            let scanned = contain(|| workspace.rescan());
            is_stale |= !matches!(scanned, Ok(false));
            scanned.is_ok()
        });
        is_stale
    }

    fn check(&mut self, config: &ConfigSource) -> Report {
        let mut known = std::mem::take(&mut self.workspaces);
        let mut report = Report {
            revision: self.state.revision,
            buffers: self.state.buffers.clone(),
            ..Report::default()
        };
        self.should_retry = false;
        for target in &self.state.targets {
            let checked = contain(|| {
                let known = known.remove(target);
                let mut workspace = known.map_or_else(|| Workspace::new(target, config), Ok)?;
                workspace.check(&report.buffers, &mut report.files)?;
                Ok(workspace)
            });
            match checked {
                Ok(workspace) => {
                    report.problems.extend_from_slice(workspace.problems());
                    self.workspaces.insert(target.clone(), workspace);
                }
                Err(error) => {
                    self.should_retry |= error.is::<std::io::Error>();
                    let path = target.path().display();
                    report
                        .problems
                        .push(format!("did not check {path}: {error:#}"));
                }
            }
        }
        report
    }
}

/// Turns a panic into an error. Whatever `work` had in hand must then be dropped.
pub(super) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(anyhow!(
            "it met a bug in prefixlint; please report it, with the server's log"
        ))
    })
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_panic_on_any_thread_of_an_analysis_is_an_error() {
        let failed = contain(|| Ok([1, 0].par_iter().map(|it| 1 / it).sum::<i32>()));
        assert!(failed.is_err_and(|error| error.to_string().contains("a bug in prefixlint")));
    }
}
