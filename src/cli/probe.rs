//! `prefixlint probe`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use itertools::Itertools;
use jiff::Timestamp;

use super::output::{ReportArguments, print_error, print_progress};
use super::{ConfigArguments, Status};
use crate::analysis::{self, Options};
use crate::capture::probe::{Probe, ProbeOverlay, Probed, Server, ToolUse, saved};
use crate::config::Config;
use crate::finding::PROBE;
use crate::gate::hit_rate::MinimumHitRate;
use crate::gate::{self, Scope, baseline::Baseline};
use crate::input::{InputFile, Project, WorkTree};
use crate::outcome::{Outcome, Skipped};
use crate::reconcile;
use crate::text::humanize;

const SERVERS: &str = "Probe a server";

#[derive(Args)]
pub(super) struct Arguments {
    /// How many times to run the program
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(2..))]
    runs: u32,

    /// Stop a run, and fail, after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,

    /// Answer up to N requests of each run with a tool call. The program will really run the tool
    #[arg(long, value_name = "N", default_value_t = 0)]
    tool_turns: usize,

    /// The only tool to call [default: the first by name that a request offers]
    #[arg(long, value_name = "NAME", requires = "tool_turns")]
    tool: Option<String>,

    /// Leave this variable as it is, though it holds a key or a base URL; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_env: Vec<String>,

    /// The source to check along with the requests; may be repeated
    #[arg(long, value_name = "PATH", default_value = ".")]
    source: Vec<PathBuf>,

    /// Save the requests to this file, for `replay` and `check`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Fail if under this share of all runs' prompt tokens would be read from the cache
    #[arg(long, value_name = "PERCENT")]
    min_hit_rate: Option<MinimumHitRate>,

    #[command(flatten)]
    report: ReportArguments,

    /// The loopback port on which COMMAND listens once it is ready
    #[arg(long, value_name = "PORT", requires = "drive", help_heading = SERVERS)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    wait_for: Option<u16>,

    /// A shell command that calls the server; when it ends, the server is stopped
    #[arg(long, value_name = "DRIVER", requires = "wait_for", help_heading = SERVERS)]
    drive: Option<String>,

    #[command(flatten)]
    config: ConfigArguments,

    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<OsString>,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = arguments.config.load()?;
    // These come first, so that a mistake in them is found before the program runs.
    let files = source_and_stream(&arguments.source, &config)?;
    let baseline = config.baseline.as_deref().map(Baseline::read).transpose()?;
    arguments.out.as_deref().map(saved::check).transpose()?;

    let started = Timestamp::now();
    let probed = arguments.probe().run(print_progress)?;
    let store = ProbeOverlay {
        path: Path::new(PROBE),
        content: probed.recording.as_slice().into(),
    };
    let project = Project {
        store: &store,
        files,
    };
    let scope = Scope {
        roots: &arguments.source,
        config: &config,
        options: Options {
            count_tokens: arguments.min_hit_rate.is_some(),
            probed: Some([started, Timestamp::now()]),
            ..Options::default()
        },
        sides: None,
        uses_cache: false,
    };
    let mut judged = scope.judge_project(&project);
    if let Some(baseline) = baseline {
        // With no roots, no entry is called stale: the project's own recordings were not read.
        baseline.apply(
            &mut judged,
            Scope {
                roots: &[],
                ..scope
            },
        );
    }
    let mut outcome = judged.outcome;
    reconcile::fit_to_probe(&mut outcome, &probed, &project);
    gate::apply_levels(&mut outcome.findings, &config);
    outcome.notices.extend(notices(&probed));
    arguments.finish(outcome, &probed, &config)
}

impl Arguments {
    fn probe(&self) -> Probe<'_> {
        let server = self.wait_for.zip(self.drive.clone());
        Probe {
            command: &self.command,
            server: server.map(|(port, driver)| Server { port, driver }),
            runs: self.runs,
            timeout: Duration::from_secs(self.timeout.into()),
            tools: ToolUse {
                turns: self.tool_turns,
                only: self.tool.clone(),
            },
            kept: &self.keep_env,
        }
    }

    /// Saves the requests and prints the report. A program that failed never passes.
    fn finish(&self, mut outcome: Outcome, probed: &Probed, config: &Config) -> Result<ExitCode> {
        if let Some(path) = &self.out {
            match saved::write(path, &probed.recording) {
                Ok(()) => outcome.notice(&format!("Saved the requests to {}.", path.display())),
                Err(error) => outcome
                    .skipped
                    .push(Skipped::failure(path, error.root_cause())),
            }
        }
        outcome.skipped.extend(probed.failure.iter().map(|failure| {
            let reason = format!("{}, so only what was sent is checked", failure.what);
            Skipped::warning(Path::new(PROBE), reason)
        }));
        let status = self
            .report
            .finish_with(outcome, config, self.min_hit_rate)?;
        let Some(failure) = &probed.failure else {
            return Ok(status);
        };
        print_error(failure.to_string());
        Ok(match status == Status::Clean.into() {
            true => Status::Failed.into(),
            false => status,
        })
    }
}

/// Recordings on disk are left out, since they say nothing about the program as it is now.
fn source_and_stream(roots: &[PathBuf], config: &Config) -> Result<Vec<InputFile>> {
    let mut files = Project::select(&WorkTree, roots, config, analysis::is_code)?.files;
    files.retain(|file| file.named || analysis::is_code(&file.path));
    files.push(InputFile {
        path: PROBE.into(),
        named: true,
        in_tests: false,
    });
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(files)
}

fn notices(probed: &Probed) -> Vec<String> {
    let spans = probed.requests_by_run.iter().scan(0, |sent, requests| {
        let first = *sent + 1;
        *sent += requests;
        Some(if first == *sent {
            format!("request {first}")
        } else {
            format!("requests {first}-{sent}")
        })
    });
    let runs = (1..)
        .zip(spans)
        .map(|(run, span)| format!("run {run} sent {span}"))
        .join(", ");
    let mut notices = vec![format!("In this probe, {runs}.")];
    if !probed.unserved.is_empty() && probed.failure.is_none() {
        let unserved = humanize::list(&probed.unserved.iter().take(5).collect_vec());
        notices.push(format!(
            "The stand-in refused {unserved}, which went unchecked."
        ));
    }
    if !probed.runs_differ && probed.requests_by_run.len() > 1 {
        notices.push(
            "The requests never differed between runs. To check what another question does to \
             the cache, let it depend on $PREFIXLINT_RUN."
                .to_owned(),
        );
    }
    if probed.left_tools_unused {
        notices.push(
            "No tool was called; --tool-turns N checks the agent loop too, and really runs a tool."
                .to_owned(),
        );
    }
    notices
}
