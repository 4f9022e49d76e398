//! `prefixlint check`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::ConfigArguments;
use super::output::ReportArguments;
use crate::analysis::{self, Options};
use crate::gate;
use crate::input::WorkTree;

#[derive(Args)]
pub(super) struct Arguments {
    /// Files and folders to check; `-` reads a recording from standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Treat the recordings as one stream, as for rotated logs
    #[arg(long)]
    merge: bool,

    #[command(flatten)]
    report: ReportArguments,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = arguments.config.load()?;
    let project = analysis::select(&WorkTree, &arguments.paths, &config)?;
    let options = Options {
        merge: arguments.merge,
        ..Options::default()
    };
    let mut outcome = analysis::examine(&project, &config, options);
    gate::apply_config(&mut outcome.findings, &config);
    arguments.report.finish(outcome, &config)
}
