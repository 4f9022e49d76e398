//! The closing lines: what was examined, what was found and what was passed over.

use std::io::{self, Write};

use super::printable::printable;
use super::style::{self, DIM, GOOD, paint};
use crate::outcome::Outcome;
use crate::outcome::model_call::Coverage;
use crate::rules::Severity;
use crate::text::humanize::{self, count};

/// Without `--verbose`, at most this many skipped files are named.
pub(super) const SKIPS_NAMED: usize = 10;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome, verbose: bool) -> io::Result<()> {
    if verbose {
        for call in outcome.distinct_calls() {
            let doubt = match call.coverage {
                Coverage::Complete => "",
                Coverage::Partial => ", prompt traced in part",
                Coverage::None => ", prompt not traced",
            };
            writeln!(
                out,
                "{}: model call ({}{doubt})",
                printable(&call.location),
                printable(&call.api)
            )?;
        }
    }
    for (path, omission) in &outcome.omitted {
        writeln!(out, "{}: left out ({omission})", printable(path.display()))?;
    }
    skipped(out, outcome, verbose)?;
    writeln!(out, "{} {}", examined(outcome), found(outcome))?;
    notices(out, outcome)
}

/// Failures go to standard error, with the other errors.
pub(super) fn skipped(out: &mut dyn Write, outcome: &Outcome, verbose: bool) -> io::Result<()> {
    let skipped: Vec<_> = outcome
        .skipped
        .iter()
        .filter(|skipped| !skipped.fatal)
        .collect();
    let named = if verbose { skipped.len() } else { SKIPS_NAMED };
    for skipped in skipped.iter().take(named) {
        let tag = paint(style::of(Severity::Warning), "warning:");
        writeln!(
            out,
            "{tag} {}: {}",
            printable(skipped.path.display()),
            printable(&skipped.reason)
        )?;
    }
    if skipped.len() > named {
        writeln!(
            out,
            "… and {} more, which --verbose lists.",
            skipped.len() - named
        )?;
    }
    Ok(())
}

pub(super) fn notices(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    outcome
        .notices
        .iter()
        .try_for_each(|notice| writeln!(out, "{}", paint(DIM, printable(notice))))
}

/// `Checked 3 source files (2 model calls) and 1 recording (40 requests).`
pub(super) fn examined(outcome: &Outcome) -> String {
    let mut parts = Vec::new();
    if outcome.source_files > 0 {
        let calls = calls(outcome);
        parts.push(format!(
            "{} ({calls})",
            count(outcome.source_files, "source file")
        ));
    }
    if outcome.recordings > 0 {
        parts.push(format!(
            "{} ({})",
            count(outcome.recordings, "recording"),
            count(outcome.requests, "request")
        ));
    }
    if outcome.catalogs > 0 {
        parts.push(count(outcome.catalogs, "MCP file"));
    }
    if parts.is_empty() {
        return "Found no source, recordings or catalogs to check, and so no model calls."
            .to_owned();
    }
    format!("Checked {}.", humanize::list(&parts))
}

/// `5 model calls: 3 seen whole, 1 in part, 1 not at all`
fn calls(outcome: &Outcome) -> String {
    let kinds = [
        (Coverage::Complete, "whole"),
        (Coverage::Partial, "in part"),
        (Coverage::None, "not at all"),
    ];
    let tally = |(coverage, phrase): (Coverage, &'static str)| {
        let calls = outcome
            .distinct_calls()
            .filter(|call| call.coverage == coverage)
            .count();
        (calls > 0).then_some((calls, phrase))
    };
    let all = count(outcome.distinct_calls().count(), "model call");
    match &kinds.into_iter().filter_map(tally).collect::<Vec<_>>()[..] {
        [] => "no model calls".to_owned(),
        _ if outcome
            .distinct_calls()
            .all(|call| call.coverage == Coverage::None) =>
        {
            format!("{all}, with no prompt in sight")
        }
        [(_, phrase)] => format!("{all}, seen {phrase}"),
        [(calls, phrase), rest @ ..] => {
            let rest = rest
                .iter()
                .map(|(calls, phrase)| format!(", {calls} {phrase}"));
            format!("{all}: {calls} seen {phrase}{}", rest.collect::<String>())
        }
    }
}

/// `Found 1 error and 2 notes.`
pub(super) fn found(outcome: &Outcome) -> String {
    let tally = |severity: Severity| {
        let number = outcome
            .findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count();
        (number > 0).then(|| paint(style::of(severity), count(number, severity.into())))
    };
    let tallies: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .filter_map(tally)
        .collect();
    if !tallies.is_empty() {
        format!("Found {}.", humanize::list(&tallies))
    } else if outcome.skipped.iter().any(|skipped| skipped.fatal) {
        "Some input could not be read.".to_owned()
    } else if outcome.unchecked_requests > 0 {
        let unchecked = count(outcome.unchecked_requests, "request");
        format!("No findings, but {unchecked} could not be checked.")
    } else {
        paint(GOOD, "No findings.")
    }
}
