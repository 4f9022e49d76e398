//! `prefixlint completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::output::print_plain;
use super::{Cli, Status};

#[derive(Args)]
pub(super) struct Arguments {
    /// The shell that will load the script
    shell: Shell,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    // The generator panics when it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut Cli::command(),
        "prefixlint",
        &mut script,
    );
    print_plain(|out| out.write_all(&script))?;
    Ok(Status::Clean.into())
}
