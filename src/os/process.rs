//! Runs other programs, and leaves none of them behind.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::runtime::{Builder, Runtime};

/// How long a program has between being asked to stop and being killed.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// The command for a program as a shell would find it. Windows itself looks only for an `.exe`, and
/// there `npx` and `npm` are batch files.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let is_batch_file = |path: &Path| {
        let extension = path.extension().map(OsStr::to_ascii_lowercase);
        extension.is_some_and(|it| it == "cmd" || it == "bat")
    };
    match cfg!(windows).then(|| which::which(&program)) {
        Some(Ok(path)) if is_batch_file(&path) => Command::new(path),
        _ => Command::new(program),
    }
}

/// A running program and all that it starts. Dropping it stops them.
pub(crate) struct Child {
    group: Box<dyn ChildWrapper>,
    stopped: bool,
}

impl Child {
    /// Starts `command` in a process group, or on Windows a job, of its own. The terminal's Ctrl-C
    /// does not reach it, and it cannot read from the terminal.
    pub(crate) fn spawn(command: Command) -> Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        // This reaches the child even if prefixlint is killed outright.
        #[cfg(target_os = "linux")]
        command.wrap(process_wrap::tokio::PropagateThreadDeath::default());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let group = command
            .spawn()
            .with_context(|| format!("cannot start `{program}`"))?;
        Ok(Self {
            group,
            stopped: false,
        })
    }

    /// The streams that the command asked to have piped.
    pub(crate) fn take_pipes(
        &mut self,
    ) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        let group = &mut self.group;
        (
            group.stdin().take(),
            group.stdout().take(),
            group.stderr().take(),
        )
    }

    /// Waits for the program itself, not for what it started. It is safe to cancel.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.group.inner_mut().wait().await
    }

    /// Gives the program `time_limit` to end by itself, then stops whatever is left. Returns its
    /// status only if it ended by itself.
    pub(crate) async fn finish(mut self, time_limit: Duration) -> Option<ExitStatus> {
        let status = tokio::time::timeout(time_limit, self.wait()).await;
        self.ask_to_stop();
        tokio::time::timeout(GRACE, self.wait()).await.ok();
        self.kill();
        self.wait().await.ok();
        status.ok()?.ok()
    }

    // Signalling fails once the whole group has ended, which is the aim.
    fn ask_to_stop(&mut self) {
        #[cfg(unix)]
        self.group
            .signal(tokio::signal::unix::SignalKind::terminate().as_raw_value())
            .ok();
        #[cfg(not(unix))]
        self.kill();
    }

    fn kill(&mut self) {
        self.group.start_kill().ok();
        self.stopped = true;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.stopped {
            return;
        }
        self.ask_to_stop();
        let deadline = Instant::now() + GRACE;
        while matches!(self.group.inner_mut().try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        self.kill();
    }
}

/// The error of work that a signal cut short.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("interrupted by signal {signal}")]
pub(crate) struct Interrupted {
    signal: u8,
}

impl From<Interrupted> for ExitCode {
    /// The status that a shell gives a program which the signal ended.
    fn from(interrupted: Interrupted) -> Self {
        Self::from(128 + interrupted.signal)
    }
}

pub(crate) fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Runs `work` on this thread until it ends, or until Ctrl-C, SIGTERM or SIGHUP makes the result an
/// [`Interrupted`] error. Either way, every [`Child`] that it holds has been stopped on return.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = runtime()?;
    let result = runtime.block_on(async {
        tokio::select! {
            // The handlers must be in place before `work` starts a child.
            biased;
            interrupted = interruption() => Err(interrupted?.into()),
            result = work => result,
        }
    });
    // A read of standard input cannot be cancelled, and would keep the runtime from ending.
    runtime.shutdown_background();
    result
}

#[cfg(unix)]
async fn interruption() -> io::Result<Interrupted> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let signal = tokio::select! {
        _ = hangup.recv() => 1,
        _ = interrupt.recv() => 2,
        _ = terminate.recv() => 15,
    };
    Ok(Interrupted { signal })
}

#[cfg(not(unix))]
async fn interruption() -> io::Result<Interrupted> {
    tokio::signal::ctrl_c().await?;
    Ok(Interrupted { signal: 2 })
}
