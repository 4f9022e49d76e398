//! The map as GitHub-flavoured Markdown.

use std::io::{self, Write};

use super::{changes, heading, label, shown, size, verdict};
use crate::finding::Location;
use crate::outcome::Outcome;
use crate::report::markdown::prose;
use crate::report::printable::printable;
use crate::report::summary;
use crate::text::humanize::count;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome, all: bool) -> io::Result<()> {
    let text = |text: &str| prose(&printable(text));
    let place = |at: &Location| text(&format!("{}:{}", at.path.display(), at.line));
    writeln!(out, "## Prompt map\n\n{}", summary::examined(outcome))?;
    for call in outcome.distinct_calls() {
        writeln!(
            out,
            "\n### {}\n\n{}. {}",
            place(&call.location),
            text(&heading(call)),
            text(&verdict(call))
        )?;
        if let Some(callers) = super::other_callers(call, all, place) {
            writeln!(out, "\nAlso made at {callers}.")?;
        }
        let (parts, hidden) = shown(call, all);
        if !parts.is_empty() {
            writeln!(
                out,
                "\n| Layer | Tokens | Changes | What | Where | Cache |\n|---|--:|---|---|---|---|"
            )?;
        }
        for part in parts {
            let marks = [
                (part.ends_reuse, "◀ reuse ends here"),
                (part.breakpoint, "◆ breakpoint"),
            ];
            let marks: Vec<&str> = marks
                .into_iter()
                .filter_map(|(applies, mark)| applies.then_some(mark))
                .collect();
            let origin = if part.code.is_empty() {
                label(part)
            } else {
                format!("{}: `{}`", label(part), part.code)
            };
            writeln!(
                out,
                "| {} | {} | {} | {} | {} | {} |",
                part.layer,
                size(part),
                changes(part),
                text(&origin).replace("\\|", "|").replace('|', "\\|"),
                place(&part.location),
                marks.join(", ")
            )?;
        }
        if hidden > 0 {
            writeln!(out, "\n… and {}.", count(hidden, "more part"))?;
        }
        if let Some(others) = super::alternatives(call, all, place) {
            writeln!(out, "\n{others}")?;
        }
    }
    for skipped in &outcome.skipped {
        writeln!(
            out,
            "\nSkipped {}",
            text(&format!("{}: {}", skipped.path.display(), skipped.reason))
        )?;
    }
    outcome
        .notices
        .iter()
        .try_for_each(|notice| writeln!(out, "\n{}", text(notice)))
}
