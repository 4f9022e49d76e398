//! `prefixlint replay`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;

use super::{ConfigArguments, Status, output};
use crate::analysis::{self, Options};
use crate::input::WorkTree;
use crate::report::replay::{self, Format};

#[derive(Args)]
pub(super) struct Arguments {
    /// Recordings, or folders of them; `-` reads standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// How to print the replay
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// List every request of a long recording, not only its worst conversations
    #[arg(long)]
    all: bool,

    /// Treat the recordings as one stream, as for rotated logs
    #[arg(long)]
    merge: bool,

    /// Print no prompt text
    #[arg(long)]
    redact: bool,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = arguments.config.load()?;
    let project = analysis::select(&WorkTree, &arguments.paths, &config)?;
    let mut replay = analysis::replay(
        &project,
        &config,
        Options {
            merge: arguments.merge,
            ..Options::default()
        },
    );
    if arguments.redact {
        replay.redact();
    }
    if !replay.rows.is_empty() {
        let write =
            |out: &mut dyn Write| replay::write(out, arguments.format, &replay, arguments.all);
        if arguments.format == Format::Text {
            output::print_styled(write)
        } else {
            output::print_plain(write)
        }?;
    }
    if output::print_failures(&replay.outcome.skipped) {
        return Ok(Status::Failed.into());
    }
    if replay.rows.is_empty() {
        bail!(
            "found no recorded model calls to replay\n{}",
            replay.outcome.notices.join("\n")
        );
    }
    Ok(Status::Clean.into())
}
