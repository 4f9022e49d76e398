//! `prefixlint server`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::ConfigArguments;
use crate::input;
use crate::server::{self, ConfigSource};

#[derive(Args)]
pub(super) struct Arguments {
    /// Some editors pass this. Standard input and output are always used.
    #[arg(long, hide = true)]
    stdio: bool,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    server::serve(match arguments.config.config {
        Some(path) => ConfigSource::File(input::absolute(&path)),
        None if arguments.config.isolated => ConfigSource::Isolated,
        None => ConfigSource::Nearest,
    })
}
