//! How well the simulation reproduced the recorded usage.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::Replay;
use crate::report::percent;
use crate::text::humanize::{count, grouped};

#[derive(Serialize)]
pub(super) struct Accuracy {
    /// Requests that have both a prediction and usage.
    pub compared: usize,
    /// Those in which both read from the cache, or neither did.
    pub same_verdict: usize,
    /// Those that read though nothing earlier in the recording explains it.
    pub already_warm: usize,
    /// The median error in the size of the prompt.
    pub size_error_percent: f64,
}

impl Accuracy {
    pub(super) fn of(replay: &Replay) -> Option<Self> {
        let comparable = replay.rows.iter().filter(|row| row.is_comparable);
        let pairs = comparable
            .filter_map(|row| row.predicted.zip(row.observed))
            .collect_vec();
        let errors = pairs.iter().map(|(predicted, observed)| {
            percent(predicted.total.abs_diff(observed.total), observed.total)
        });
        let median = errors.sorted_by(f64::total_cmp).nth(pairs.len() / 2)?;
        let verdicts = pairs
            .iter()
            .map(|(predicted, observed)| (predicted.read > 0, observed.read > 0));
        Some(Self {
            compared: pairs.len(),
            same_verdict: verdicts
                .clone()
                .filter(|(predicted, observed)| predicted == observed)
                .count(),
            already_warm: verdicts.filter(|verdict| *verdict == (false, true)).count(),
            size_error_percent: (median * 10.0).round() / 10.0,
        })
    }

    pub(super) fn sentence(&self) -> String {
        let warm = match self.already_warm {
            0 => String::new(),
            warm => format!(
                " In {}, the provider read a prefix that the recording does not show being written.",
                count(warm, "request")
            ),
        };
        format!(
            "The simulation reproduced hit or miss in {} of {} with recorded usage; its sizes are off by {}% (median).{warm} Prices use the recorded counts.",
            grouped(self.same_verdict as u64),
            count(self.compared, "request"),
            self.size_error_percent,
        )
    }
}

pub(super) fn write(out: &mut dyn Write, replay: &Replay) -> io::Result<()> {
    Accuracy::of(replay).map_or(Ok(()), |accuracy| {
        writeln!(
            out,
            "{}\n",
            textwrap::fill(&accuracy.sentence(), crate::report::style::wrapping(100))
        )
    })
}
