//! Reports of `replay`, a module for each format.

mod accuracy;
mod html;
mod json;
mod table;
mod totals;

use std::io::{self, Write};

use clap::ValueEnum;

use crate::analysis::Replay;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// A row for each request, then totals and fixes
    #[default]
    Text,
    /// Versioned JSON, for programs
    Json,
    /// One self-contained page, to attach to a pull request
    Html,
}

/// `all_rows` lists every request of a long recording, rather than its worst conversations.
pub(crate) fn write(
    out: &mut dyn Write,
    format: Format,
    replay: &Replay,
    all_rows: bool,
) -> io::Result<()> {
    match format {
        Format::Text => {
            accuracy::write(out, replay)?;
            table::write(out, replay, all_rows)?;
            totals::write(out, replay)
        }
        Format::Json => json::write(out, replay),
        Format::Html => html::write(out, replay),
    }
}
