//! Reports of `replay`, a module for each format.

mod accuracy;
mod comparison;
mod html;
mod json;
mod plans;
mod table;
mod totals;

use std::io::{self, Write};

use clap::ValueEnum;

pub(crate) use comparison::BillComparison;

use crate::analysis::Replay;
use crate::config::PerDay;
use crate::text::humanize::dollars;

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

/// A replay, and how to show it.
pub(crate) struct View<'a> {
    pub replay: &'a Replay,
    pub comparison: Option<BillComparison<'a>>,
    pub per_day: Option<PerDay>,
    /// List every request of a long recording, rather than its worst conversations.
    pub all_rows: bool,
}

impl View<'_> {
    /// Dollars in the recording, as dollars a month.
    fn monthly(&self, usd: f64) -> Option<f64> {
        Some(self.per_day?.monthly(usd, self.replay.outcome.requests))
    }

    /// An amount in the unit of the report: by the month, if the volume is known.
    fn money(&self, usd: f64) -> String {
        dollars(self.monthly(usd).unwrap_or(usd))
    }

    /// What follows the first amount of a sentence.
    fn unit(&self) -> &'static str {
        self.per_day.map_or("", |_| " a month")
    }
}

pub(crate) fn write(out: &mut dyn Write, format: Format, view: &View) -> io::Result<()> {
    match format {
        Format::Text => {
            match view.comparison.as_ref().and_then(BillComparison::older) {
                Some(old) => table::write_beside(out, old, view)?,
                None => {
                    accuracy::write(out, view.replay)?;
                    table::write(out, view)?;
                }
            }
            totals::write(out, view)
        }
        Format::Json => json::write(out, view),
        Format::Html => html::write(out, view),
    }
}
