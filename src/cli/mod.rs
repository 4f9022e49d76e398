//! The command line: a file for each command.

mod catalog;
mod check;
mod completions;
mod explain;
mod init;
mod map;
mod output;
mod probe;
mod record;
mod replay;
mod server;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::config::Config;
use crate::os::process::Interrupted;

/// Finds what breaks an LLM prompt cache, what that costs, and how to fix it.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check source code, recorded requests and MCP tool catalogs
    Check(check::Arguments),
    /// Show each model call in source: its parts, how often they change, and what it can reuse
    Map(map::Arguments),
    /// Show what each recorded request read, wrote and lost, and what each fix would save
    Replay(replay::Arguments),
    /// Run a program twice against a local stand-in, and check what it sends
    Probe(probe::Arguments),
    /// Run a program through a local proxy, and record its model calls
    Record(record::Arguments),
    /// List, lock, slim and serve MCP tool catalogs
    Catalog(catalog::Arguments),
    /// Run a language server on standard input and output, for an editor
    Server(server::Arguments),
    /// List the rules, or describe one rule or model
    Explain(explain::Arguments),
    /// Write a starter config, and print the lines for a hook and for CI
    Init(init::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

/// How a command finds its config.
#[derive(Args)]
struct ConfigArguments {
    /// Use this config file instead of the nearest one
    #[arg(long, value_name = "FILE", help_heading = "Config")]
    config: Option<PathBuf>,

    /// Use no config file
    #[arg(long, conflicts_with = "config", help_heading = "Config")]
    isolated: bool,
}

impl ConfigArguments {
    fn load(&self) -> Result<Config> {
        match &self.config {
            Some(path) => Config::at(path),
            None if self.isolated => Config::isolated(),
            None => Config::discover(),
        }
    }
}

/// The exit statuses, which are the same in every format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
    Failed = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Check(arguments) => check::run(arguments),
        Command::Map(arguments) => map::run(arguments),
        Command::Catalog(arguments) => catalog::run(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Probe(arguments) => probe::run(arguments),
        Command::Record(arguments) => record::run(arguments),
        Command::Server(arguments) => server::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    };
    let result = result.or_else(|error| error.downcast::<Interrupted>().map(ExitCode::from));
    result.unwrap_or_else(|error| {
        output::print_error(format!("{error:#}"));
        Status::Failed.into()
    })
}
