//! `prefixlint catalog slim`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::target::Target;
use crate::catalog::slim::{Options, slim};
use crate::cli::Status;
use crate::cli::output::{print_plain, print_styled};
use crate::report::catalog::slim as report;
use crate::report::json::write_document;

#[derive(Args)]
#[command(
    override_usage = "prefixlint catalog slim [OPTIONS] <FILE | --url URL | --config FILE | -- COMMAND...>"
)]
pub(super) struct Arguments {
    /// Write the overlay here; without this, only report what it would save
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Also remove URLs, examples and descriptions that repeat a name; this can lose meaning
    #[arg(long)]
    trim_text: bool,

    /// Also move parameter descriptions that 3 or more tools repeat to the server's instructions,
    /// which some clients ignore
    #[arg(long)]
    hoist: bool,

    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let out = arguments.out.as_deref();
    out.map_or(Ok(()), |out| arguments.target.refuse_to_overwrite(out))?;
    let original = arguments.target.only_catalog()?;
    let options = Options {
        trim_text: arguments.trim_text,
        hoist: arguments.hoist,
    };
    let slimmed = slim(&original, options)?;
    out.map_or(Ok(()), |out| super::save(out, &slimmed.overlay()))?;
    match arguments.format {
        Format::Text => print_styled(|stream| report::write(stream, &original, &slimmed, out))?,
        Format::Json => {
            print_plain(|stream| write_document(stream, &report::to_json(&original, &slimmed)))?
        }
    }
    Ok(Status::Clean.into())
}
