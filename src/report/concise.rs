//! One line for each finding.

use std::io::{self, Write};

use itertools::Itertools;

use super::printable::printable;
use super::style::{self, BOLD, DIM, paint};
use crate::finding::Finding;
use crate::outcome::Outcome;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    outcome
        .findings
        .iter()
        .try_for_each(|finding| writeln!(out, "{}", line(finding)))
}

pub(super) fn line(finding: &Finding) -> String {
    let place = paint(BOLD, printable(finding.place()));
    let line = format!("{place}: {} {}", tag(finding), printable(&finding.message));
    match finding.invalidates() {
        [] => line,
        lost => format!(
            "{line} {}",
            paint(DIM, format!("(loses {})", lost.iter().join(", ")))
        ),
    }
}

/// `error[clock-in-prefix]:`
fn tag(finding: &Finding) -> String {
    paint(
        style::of(finding.severity),
        format!("{}[{}]:", finding.severity, finding.rule),
    )
}
