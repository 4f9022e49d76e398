//! Standard output and standard error, and the flags of every command that reports findings.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Status;
use crate::config::{Config, FailOn, PerDay};
use crate::finding::Finding;
use crate::gate::hit_rate::MinimumHitRate;
use crate::input;
use crate::outcome::{Outcome, Skipped};
use crate::report::printable::printable;
use crate::report::{self, Format, cells, style};
use crate::rules::Severity;

#[derive(Args)]
pub(super) struct VolumeArguments {
    /// Give costs in dollars a month, at this many requests a day
    #[arg(long, value_name = "REQUESTS")]
    per_day: Option<PerDay>,
}

impl VolumeArguments {
    pub(super) fn override_in(&self, config: Config) -> Config {
        Config {
            per_day: self.per_day.or(config.per_day),
            ..config
        }
    }
}

#[derive(Args)]
pub(super) struct ReportArguments {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// The least severity that gives exit status 1 [default: warning]
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,

    /// Print no prompt text or code, as for a public CI log
    #[arg(long)]
    redact: bool,

    /// List every model call found and every file skipped or left out
    #[arg(short, long)]
    pub verbose: bool,
}

impl ReportArguments {
    /// Prints the report, and gives the exit status that it calls for.
    pub(super) fn finish(&self, mut outcome: Outcome, config: &Config) -> Result<ExitCode> {
        if let Some(per_day) = config.per_day {
            per_day.apply(&mut outcome);
        }
        self.print(&mut outcome)?;
        Ok(self.status(&outcome, config))
    }

    /// The same, where a hit rate under `minimum` counts as a finding.
    pub(super) fn finish_with(
        &self,
        mut outcome: Outcome,
        config: &Config,
        minimum: Option<MinimumHitRate>,
    ) -> Result<ExitCode> {
        let shortfall = minimum.map(|minimum| minimum.shortfall(&mut outcome));
        self.finish_gated(outcome, config, shortfall)
    }

    /// The same, where each gate may have a complaint that counts as a finding.
    pub(super) fn finish_gated(
        &self,
        outcome: Outcome,
        config: &Config,
        complaints: impl IntoIterator<Item = Result<Option<String>>>,
    ) -> Result<ExitCode> {
        let status = self.finish(outcome, config)?;
        let complaints: Vec<_> = complaints.into_iter().collect::<Result<_>>()?;
        if status == Status::Failed.into() || complaints.iter().all(Option::is_none) {
            return Ok(status);
        }
        complaints.into_iter().flatten().for_each(print_error);
        Ok(Status::Findings.into())
    }

    fn print(&self, outcome: &mut Outcome) -> Result<()> {
        self.redact(outcome);
        match self.format {
            Format::Sarif | Format::Github => {
                cells::point_into_json(outcome);
                start_paths_at_repository(outcome);
            }
            Format::Text | Format::Concise | Format::Markdown => cells::name_cells(outcome),
            Format::Json => {}
        }
        let write = |out: &mut dyn Write| report::write(out, self.format, outcome, self.verbose);
        match self.format {
            Format::Text | Format::Concise => print_styled(write),
            _ => print_plain(write),
        }
    }

    /// Under `--redact`, drops every excerpt. Nothing else in a finding holds prompt text.
    pub(super) fn redact(&self, outcome: &mut Outcome) {
        if self.redact {
            outcome.findings.iter_mut().for_each(Finding::redact);
        }
    }

    /// How many of the findings fail the run.
    pub(super) fn failing(&self, outcome: &Outcome, config: &Config) -> usize {
        let fail_on = self.fail_on.unwrap_or(config.fail_on);
        let findings = outcome.findings.iter();
        findings
            .filter(|finding| fail_on.includes(finding.severity))
            .count()
    }

    /// Prints each input that could not be read, and gives the exit status.
    pub(super) fn status(&self, outcome: &Outcome, config: &Config) -> ExitCode {
        let status = if print_failures(&outcome.skipped) {
            Status::Failed
        } else if self.failing(outcome, config) > 0 {
            Status::Findings
        } else {
            Status::Clean
        };
        status.into()
    }
}

/// A code host places a finding by its path from the top of the repository.
fn start_paths_at_repository(outcome: &mut Outcome) {
    let Some(top) = input::nearest_holding(Path::new("."), &[".git"]) else {
        return;
    };
    let places = outcome.findings.iter_mut().flat_map(|finding| {
        let steps = finding
            .related
            .iter_mut()
            .map(|step| &mut step.location.path);
        steps.chain([&mut finding.location.path])
    });
    for path in places.chain(outcome.skipped.iter_mut().map(|skipped| &mut skipped.path)) {
        if let Ok(inside) = input::absolute(path).strip_prefix(&top) {
            *path = inside.to_owned();
        }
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
    print_aside(&tag, &lines.join("\n"));
}

/// A line of prefixlint's own among a program's output.
pub(super) fn print_progress(message: impl ToString) {
    print_aside("prefixlint:", &printable(message));
}

pub(super) fn print_warning(message: String) {
    let tag = style::paint(style::of(Severity::Warning), "prefixlint:");
    print_aside(&tag, &printable(message));
}

fn print_aside(tag: &str, text: &str) {
    // With standard error closed there is nobody left to tell.
    writeln!(anstream::stderr(), "{tag} {text}").ok();
}
