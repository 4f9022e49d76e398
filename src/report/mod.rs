//! Prints an outcome, a module for each format.

pub(crate) mod catalog;
mod concise;
pub(crate) mod explain;
mod frame;
pub(crate) mod json;
pub(crate) mod printable;
pub(crate) mod replay;
pub(crate) mod style;
mod summary;
mod text;

use std::io::{self, Write};

use clap::ValueEnum;

use crate::outcome::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// Annotated excerpts, for people
    #[default]
    Text,
    /// One line for each finding
    Concise,
    /// Versioned JSON, for programs
    Json,
}

/// Colour is always written; the stream removes it where it is not wanted.
pub(crate) fn write(
    out: &mut dyn Write,
    format: Format,
    outcome: &Outcome,
    verbose: bool,
) -> io::Result<()> {
    match format {
        Format::Text => {
            text::write(out, outcome).and_then(|()| summary::write(out, outcome, verbose))
        }
        Format::Concise => {
            concise::write(out, outcome).and_then(|()| summary::write(out, outcome, verbose))
        }
        Format::Json => json::write(out, outcome),
    }
}
