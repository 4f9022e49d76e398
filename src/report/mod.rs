//! Prints an outcome, a module for each format.

pub(crate) mod catalog;
pub(crate) mod cells;
mod concise;
pub(crate) mod explain;
mod frame;
mod github;
pub(crate) mod json;
pub(crate) mod map;
pub(crate) mod markdown;
pub(crate) mod printable;
pub(crate) mod replay;
mod reuse;
mod sarif;
pub(crate) mod style;
mod summary;
mod text;

use std::cmp::Reverse;
use std::io::{self, Write};

use clap::ValueEnum;
use itertools::Itertools;

use crate::finding::Finding;
use crate::outcome::Outcome;
use printable::printable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// Annotated excerpts, for people
    #[default]
    Text,
    /// One line for each finding
    Concise,
    /// Versioned JSON, for programs
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// For a job summary or a pull request comment
    Markdown,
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
            reuse::write_text(out, &outcome.reuse_changes)?;
            text::write(out, outcome, verbose).and_then(|()| summary::write(out, outcome, verbose))
        }
        Format::Concise => {
            concise::write(out, outcome).and_then(|()| summary::write(out, outcome, verbose))
        }
        Format::Json => json::write(out, outcome),
        Format::Sarif => sarif::write(out, outcome),
        Format::Github => github::write(out, outcome),
        Format::Markdown => markdown::write(out, outcome),
    }
}

/// CI services show only so many findings, so the gravest must come first.
fn gravest_first(outcome: &Outcome) -> impl Iterator<Item = &Finding> {
    outcome
        .findings
        .iter()
        .sorted_by_key(|finding| Reverse(finding.severity))
}

/// What a CI format says below a finding's message: a heading and one printable line for each fact.
fn facts(finding: &Finding) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    let lost = finding.invalidates().iter().join(", ");
    facts.extend(finding.layer.map(|_| ("Cache", format!("loses {lost}"))));
    facts.extend(text::cost(finding).map(|cost| ("Cost", cost)));
    facts.extend(
        finding
            .details
            .iter()
            .map(|detail| ("Note", printable(detail))),
    );
    facts.push(("Help", printable(&finding.help)));
    facts.extend(finding.fix.as_ref().map(|fix| match fix.safe {
        true => ("Fix", printable(&fix.title)),
        false => ("Unsafe fix", printable(&fix.title)),
    }));
    facts
}

pub(crate) fn fact_lines(finding: &Finding) -> impl Iterator<Item = String> {
    facts(finding)
        .into_iter()
        .map(|(heading, fact)| format!("{heading}: {fact}"))
}

/// `Checked 3 source files (2 model calls). Found 1 error.`, without colour.
fn verdict(outcome: &Outcome) -> String {
    let found = summary::found(outcome);
    let found = anstream::adapter::strip_str(&found);
    format!("{} {found}", summary::examined(outcome))
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
