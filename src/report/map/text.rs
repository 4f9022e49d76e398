//! The map as a table for each call.

use std::io::{self, Write};

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::{changes, heading, label, shown, size, verdict};
use crate::finding::Location;
use crate::outcome::Outcome;
use crate::outcome::model_call::{ModelCall, Rate, Segment};
use crate::prompt::Layer;
use crate::report::printable::printable;
use crate::report::style::{BAD, BOLD, DIM, DOUBTFUL, GOOD, paint};
use crate::report::summary;
use crate::text::humanize::count;

const LONGEST_BAR: u64 = 8;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome, all: bool) -> io::Result<()> {
    for call in outcome.distinct_calls() {
        entry(out, call, all)?;
    }
    summary::skipped(out, outcome, all)?;
    writeln!(out, "{}", summary::examined(outcome))?;
    summary::notices(out, outcome)
}

pub(super) fn entry(out: &mut dyn Write, call: &ModelCall, all: bool) -> io::Result<()> {
    let place = |it: &Location| format!("{}:{}", it.path.display(), it.line);
    let title = paint(BOLD, printable(place(&call.location)));
    writeln!(out, "{title}  {}", printable(heading(call)))?;
    let sent = (call.sink != call.location).then(|| format!("sent at {}", place(&call.sink)));
    let called = super::other_callers(call, all, place).map(|it| format!("also made at {it}"));
    for line in sent.into_iter().chain(called) {
        writeln!(out, "{}", paint(DIM, printable(line)))?;
    }
    writeln!(out)?;
    table(out, call, all)?;
    if let Some(others) = super::alternatives(call, all, place) {
        writeln!(out, "  {}", printable(others))?;
    }
    writeln!(out, "  {}\n", verdict(call))
}

fn table(out: &mut dyn Write, call: &ModelCall, all: bool) -> io::Result<()> {
    let (parts, hidden) = shown(call, all);
    let largest = parts
        .iter()
        .filter_map(|part| part.tokens)
        .max()
        .unwrap_or(0)
        .max(1);
    let origin = |part: &Segment| {
        printable(if part.code.is_empty() {
            label(part)
        } else {
            format!("{}: {}", label(part), part.code)
        })
    };
    let width = parts
        .iter()
        .map(|part| origin(part).width())
        .max()
        .unwrap_or(0);
    for (layer, parts) in &parts.iter().chunk_by(|part| part.layer) {
        for (row, part) in parts.enumerate() {
            let (bar, colour) = match part.tokens {
                Some(tokens) => (
                    "▇".repeat((tokens * LONGEST_BAR).div_ceil(largest) as usize),
                    GOOD,
                ),
                None => ("·".to_owned(), DIM),
            };
            let alarm = match part.rate {
                _ if part.is_history || part.layer == Layer::Messages && !part.ends_reuse => DIM,
                Rate::Request => BAD,
                Rate::Never | Rate::Deploy | Rate::Unknown => DIM,
                _ => DOUBTFUL,
            };
            let (origin, place) = (
                origin(part),
                format!("{}:{}", part.location.path.display(), part.location.line),
            );
            writeln!(
                out,
                "  {:9} {} {:>7}  {} {origin}{:pad$}  {}{}",
                if row == 0 { layer.into() } else { "" },
                paint(colour, format!("{bar:8}")),
                size(part),
                paint(alarm, format!("{:12}", changes(part))),
                "",
                paint(DIM, printable(place)),
                if part.ends_reuse {
                    paint(BAD, "  ◀ reuse ends here")
                } else {
                    String::new()
                },
                pad = width - origin.width(),
            )?;
            if part.breakpoint {
                writeln!(out, "  {:9} {}", "", paint(BOLD, "◆ breakpoint"))?;
            }
        }
    }
    if hidden > 0 {
        writeln!(
            out,
            "  {:9} {}",
            "",
            paint(
                DIM,
                format!("… and {}, which --all lists", count(hidden, "more part"))
            )
        )?;
    }
    if parts.is_empty() {
        Ok(())
    } else {
        writeln!(out)
    }
}
