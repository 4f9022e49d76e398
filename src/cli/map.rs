//! `prefixlint map`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::{ConfigArguments, Status, output};
use crate::analysis;
use crate::input::WorkTree;
use crate::report::cells;
use crate::report::map::{self, Format};

#[derive(Args)]
pub(super) struct Arguments {
    /// Source files and folders
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// How to print the map
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// List every part of a long prompt, and the pieces that other code adds to prompts
    #[arg(long)]
    all: bool,

    /// Print no code
    #[arg(long)]
    redact: bool,

    #[command(flatten)]
    volume: output::VolumeArguments,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = arguments.volume.override_in(arguments.config.load()?);
    let project = analysis::select(&WorkTree, &arguments.paths, &config)?;
    let mut outcome = analysis::map(&project, &config);
    if let Some(per_day) = config.per_day {
        per_day.apply(&mut outcome);
    }
    if arguments.redact {
        outcome
            .model_calls
            .iter_mut()
            .flat_map(|call| &mut call.parts)
            .for_each(|part| part.code.clear());
    }
    if arguments.format != Format::Json {
        cells::name_cells(&mut outcome);
    }
    let write = |out: &mut dyn Write| map::write(out, arguments.format, &outcome, arguments.all);
    match arguments.format {
        Format::Text => output::print_styled(write),
        _ => output::print_plain(write),
    }?;
    Ok(if output::print_failures(&outcome.skipped) {
        Status::Failed
    } else {
        Status::Clean
    }
    .into())
}
