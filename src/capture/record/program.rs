//! Runs the recorded program as a shell would: on the same terminal, until it chooses to end.

use std::io;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use tokio::process::{Child, Command};

/// Gives the program's exit status. A signal never ends this process first, since the program may
/// take Ctrl-C to mean "stop this answer", or make a last call on its way out.
pub(super) async fn run(mut command: Command) -> Result<u8> {
    let signals = Signals::catch()?;
    let program = command.as_std().get_program().display().to_string();
    let child = command
        .spawn()
        .with_context(|| format!("cannot start `{program}`"))?;
    Ok(as_shell_status(signals.relay_until_exit(child).await?))
}

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

#[cfg(unix)]
struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
}

#[cfg(unix)]
impl Signals {
    fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    async fn relay_until_exit(mut self, mut child: Child) -> io::Result<ExitStatus> {
        use std::io::IsTerminal;

        // A terminal sends Ctrl-C to the program too, and a second one often means "quit".
        let has_terminal = io::stdin().is_terminal() || io::stderr().is_terminal();
        loop {
            let kind = tokio::select! {
                status = child.wait() => return status,
                _ = self.interrupt.recv(), if !has_terminal => SignalKind::interrupt(),
                _ = self.terminate.recv() => SignalKind::terminate(),
                _ = self.hangup.recv() => SignalKind::hangup(),
            };
            // It fails only if the program has just ended.
            process_wrap::tokio::ChildWrapper::signal(&child, kind.as_raw_value()).ok();
        }
    }
}

/// The console sends Ctrl-C to the program too, so it only needs catching.
#[cfg(windows)]
struct Signals {
    _interrupt: tokio::signal::windows::CtrlC,
}

#[cfg(windows)]
impl Signals {
    fn catch() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(|_interrupt| Self { _interrupt })
    }

    async fn relay_until_exit(self, mut child: Child) -> io::Result<ExitStatus> {
        child.wait().await
    }
}

fn as_shell_status(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = {
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        status.code().or(signal.map(|signal| 128 + signal))
    };
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok())
        .unwrap_or(u8::MAX)
}
