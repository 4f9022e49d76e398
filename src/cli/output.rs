//! Standard output and standard error, and the flags of every command that reports findings.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Status;
use crate::config::{Config, FailOn};
use crate::outcome::{Outcome, Skipped};
use crate::report::printable::printable;
use crate::report::{self, Format, style};
use crate::rules::Severity;

#[derive(Args)]
pub(super) struct ReportArguments {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// The least severity that gives exit status 1 [default: warning]
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,

    /// List every model call found and every file skipped
    #[arg(short, long)]
    verbose: bool,
}

impl ReportArguments {
    /// Prints the report, and gives the exit status that it calls for.
    pub(super) fn finish(&self, outcome: Outcome, config: &Config) -> Result<ExitCode> {
        let write = |out: &mut dyn Write| report::write(out, self.format, &outcome, self.verbose);
        match self.format {
            Format::Text | Format::Concise => print_styled(write)?,
            Format::Json => print_plain(write)?,
        }
        let fail_on = self.fail_on.unwrap_or(config.fail_on);
        let status = if print_failures(&outcome.skipped) {
            Status::Failed
        } else if outcome
            .findings
            .iter()
            .any(|finding| fail_on.includes(finding.severity))
        {
            Status::Findings
        } else {
            Status::Clean
        };
        Ok(status.into())
    }
}

/// Writes to standard output, without colour in a pipe or under `NO_COLOR`.
pub(super) fn print_styled(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    print_to(anstream::stdout().lock(), write)
}

/// Writes to standard output byte for byte.
pub(super) fn print_plain(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    print_to(io::stdout().lock(), write)
}

fn print_to(
    stream: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::new(stream);
    match write(&mut out).and_then(|()| out.flush()) {
        // The reader, such as `head`, has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints each input that could not be read, and tells whether there was one.
pub(super) fn print_failures(skipped: &[Skipped]) -> bool {
    let failures: Vec<_> = skipped.iter().filter(|skipped| skipped.fatal).collect();
    for failure in &failures {
        print_error(printable(format!(
            "{}: {}",
            failure.path.display(),
            failure.reason
        )));
    }
    !failures.is_empty()
}

pub(super) fn print_error(message: String) {
    let lines: Vec<String> = message.lines().map(printable).collect();
    let tag = style::paint(style::of(Severity::Error), "error:");
    // With standard error closed there is nobody left to tell.
    writeln!(anstream::stderr(), "{tag} {}", lines.join("\n")).ok();
}
