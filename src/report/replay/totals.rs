//! The hit rate, the bill, and what each fix would take off it.

use std::io::{self, Write};

use crate::analysis::Replay;
use crate::cache::Ledger;
use crate::report::percent;
use crate::report::printable::printable;
use crate::report::style::{self, BOLD, DIM, paint};
use crate::report::summary;
use crate::words::{about, count, dollars, grouped};

/// Lifetimes whose costs are nearer than this share of either are as good as each other.
const NO_DIFFERENCE: f64 = 0.005;
const FIXES_LISTED: usize = 10;

pub(super) fn write(out: &mut dyn Write, replay: &Replay) -> io::Result<()> {
    let ledger = &replay.ledger;
    let usage = ledger.usage;
    let mut row = |heading: &str, text: String| {
        writeln!(out, "{} {text}", paint(BOLD, format!("{heading:11}")))
    };
    if usage.total > 0 {
        let rate = percent(usage.read, usage.total);
        row(
            "Hit rate",
            format!(
                "{rate:.1}%: {} of {} prompt tokens read from the cache",
                grouped(usage.read),
                grouped(usage.total)
            ),
        )?;
        row("Input cost", cost(ledger))?;
    }
    if let Some(choice) = lifetime(ledger) {
        row("Lifetime", choice)?;
    }
    if !replay.savings.is_empty() {
        writeln!(
            out,
            "\n{}",
            paint(
                BOLD,
                "Fixes, largest saving first; each assumes those above it"
            )
        )?;
    }
    let mut remaining = ledger.cost;
    for (rank, saving) in (1..=FIXES_LISTED).zip(&replay.savings) {
        let finding = &replay.outcome.findings[saving.finding];
        remaining -= saving.usd.unwrap_or(0.0);
        let saved = match saving.usd {
            _ if saving.tokens == 0 => "saves nothing without the next".to_owned(),
            Some(usd) => format!(
                "saves {} ({} tokens), leaving {}",
                dollars(usd),
                about(saving.tokens),
                dollars(remaining)
            ),
            None => format!("saves {} tokens, price unknown", about(saving.tokens)),
        };
        writeln!(
            out,
            "{rank:>3}. {} {saved}",
            paint(style::of(finding.severity), finding.rule)
        )?;
        writeln!(
            out,
            "     {}: {}",
            printable(&finding.location),
            printable(&finding.message)
        )?;
    }
    if replay.savings.len() > FIXES_LISTED {
        writeln!(
            out,
            "     … and {} more, which --format json lists",
            replay.savings.len() - FIXES_LISTED
        )?;
    }
    writeln!(out)?;
    for caveat in caveats(replay) {
        writeln!(out, "{}", paint(DIM, caveat))?;
    }
    summary::write(out, &replay.outcome, false)
}

fn cost(ledger: &Ledger) -> String {
    let known = format!(
        "{} with this caching, {} with none",
        dollars(ledger.cost),
        dollars(ledger.cost_without_caching)
    );
    match (ledger.priced, ledger.unpriced) {
        (0, _) => "unknown: no price is known for these models".to_owned(),
        (_, 0) => known,
        (_, unpriced) => format!("{known}; unknown for {}", count(unpriced, "more request")),
    }
}

/// Which lifetime is cheaper for this traffic, where there is a choice and it matters.
pub(super) fn lifetime(ledger: &Ledger) -> Option<String> {
    let ([short, long], names) = (ledger.cost_by_lifetime, ledger.lifetime_names?);
    let (cheaper, dearer) = if long < short { (1, 0) } else { (0, 1) };
    ((short - long).abs() > short * NO_DIFFERENCE).then(|| {
        let price = |choice: usize| dollars(ledger.cost_by_lifetime[choice]);
        format!(
            "{} is cheaper for this traffic: {}, against {} with {}",
            names[cheaper],
            price(cheaper),
            price(dearer),
            names[dearer]
        )
    })
}

pub(super) fn caveats(replay: &Replay) -> impl Iterator<Item = &'static str> {
    let predicted = || {
        replay
            .rows
            .iter()
            .filter(|row| row.observed.is_none() && row.predicted.is_some())
    };
    let is_best_effort = replay
        .rows
        .iter()
        .any(|row| row.is_best_effort && row.predicted.is_some());
    [
        (replay.ledger.unbilled > 0, "The totals leave out requests that were rejected, or that could not be simulated and have no usage."),
        (predicted().next().is_some(), "Where no usage was recorded, token counts are estimates."),
        (is_best_effort, "Some of these providers hit only when they can, so predicted reads and savings are upper bounds."),
    ]
    .into_iter()
    .filter_map(|(applies, caveat)| applies.then_some(caveat))
}
