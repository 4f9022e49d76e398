//! How a change moved the tokens that each model call reuses.

use std::io::{self, Write};

use super::markdown::code;
use super::printable::printable;
use super::style::{BAD, GOOD, paint};
use crate::outcome::model_call::ReuseChange;
use crate::text::humanize::{count, dollars, grouped};

/// A change to a shared helper may move hundreds of calls alike.
const CALLS_SHOWN: usize = 20;

pub(super) fn write_text(out: &mut dyn Write, changes: &[ReuseChange]) -> io::Result<()> {
    for change in changes.iter().take(CALLS_SHOWN) {
        let now = paint(
            if change.after < change.before {
                BAD
            } else {
                GOOD
            },
            grouped(change.after),
        );
        let price = price(change)
            .map(|price| format!(": about {price} for 1,000 requests"))
            .unwrap_or_default();
        writeln!(
            out,
            "{} reused {} tokens, now {now}{price}",
            place(change),
            grouped(change.before)
        )?;
    }
    write_rest(out, changes)?;
    if changes.is_empty() {
        Ok(())
    } else {
        writeln!(out)
    }
}

pub(super) fn write_markdown(out: &mut dyn Write, changes: &[ReuseChange]) -> io::Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "\n| Model call | Tokens reused before | Now | For 1,000 requests |\n|---|--:|--:|---|"
    )?;
    for change in changes.iter().take(CALLS_SHOWN) {
        let (place, price) = (
            code(&place(change)).replace('|', "\\|"),
            price(change).unwrap_or_default(),
        );
        writeln!(
            out,
            "| {place} | {} | {} | {} |",
            grouped(change.before),
            grouped(change.after),
            price.replace('$', "\\$")
        )?;
    }
    write_rest(out, changes)
}

fn write_rest(out: &mut dyn Write, changes: &[ReuseChange]) -> io::Result<()> {
    match changes.len().saturating_sub(CALLS_SHOWN) {
        0 => Ok(()),
        hidden => writeln!(out, "\n… and {}.", count(hidden, "more call")),
    }
}

fn place(change: &ReuseChange) -> String {
    printable(format!(
        "{}:{}",
        change.location.path.display(),
        change.location.line
    ))
}

fn price(change: &ReuseChange) -> Option<String> {
    change.usd_per_thousand.map(|usd| {
        format!(
            "{} {}",
            dollars(usd.abs()),
            if usd > 0.0 { "more" } else { "less" }
        )
    })
}
