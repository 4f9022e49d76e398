//! The hit rate, the bill, and what each fix would take off it.

use std::io::{self, Write};

use super::{View, plans};
use crate::analysis::Replay;
use crate::report::percent;
use crate::report::printable::printable;
use crate::report::style::{self, BOLD, DIM, paint};
use crate::report::summary;
use crate::text::humanize::{about, count, grouped};

/// Lifetimes whose costs are nearer than this share of either are as good as each other.
const NO_DIFFERENCE: f64 = 0.005;
const FIXES_LISTED: usize = 10;

pub(super) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let (replay, usage) = (view.replay, view.replay.ledger.usage);
    if let Some(comparison) = &view.comparison {
        comparison.write(out, view)?;
    }
    let mut row = |heading: &str, text: String| {
        writeln!(out, "{} {text}", paint(BOLD, format!("{heading:11}")))
    };
    if usage.total > 0 && view.comparison.is_none() {
        let rate = percent(usage.read, usage.total);
        row(
            "Hit rate",
            format!(
                "{rate:.1}%: {} of {} prompt tokens read from the cache",
                grouped(usage.read),
                grouped(usage.total)
            ),
        )?;
        row("Input cost", cost(view))?;
    }
    if let Some(choice) = lifetime(view) {
        row("Lifetime", choice)?;
    }
    if let Some(verdict) = plans::already_best(view) {
        row("Breakpoints", verdict)?;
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
    let mut remaining = replay.ledger.cost;
    for (rank, saving) in (1..=FIXES_LISTED).zip(&replay.savings) {
        let finding = &replay.outcome.findings[saving.finding];
        remaining -= saving.usd.unwrap_or(0.0);
        let saved = match saving.usd {
            _ if saving.tokens == 0 => "saves nothing without the next".to_owned(),
            Some(usd) => format!(
                "saves {}{} ({} tokens), leaving {}",
                view.money(usd),
                view.unit(),
                about(saving.tokens),
                view.money(remaining)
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
    plans::write(out, view)?;
    writeln!(out)?;
    for caveat in caveats(replay) {
        writeln!(out, "{}", paint(DIM, caveat))?;
    }
    summary::write(out, &replay.outcome, false)
}

fn cost(view: &View) -> String {
    let ledger = &view.replay.ledger;
    let known = format!(
        "{}{} with this caching, {} with none",
        view.money(ledger.cost),
        view.unit(),
        view.money(ledger.cost_without_caching)
    );
    match (ledger.priced, ledger.unpriced) {
        (0, _) => "unknown: no price is known for these models".to_owned(),
        (_, 0) => known,
        (_, unpriced) => format!("{known}; unknown for {}", count(unpriced, "more request")),
    }
}

/// Which lifetime is cheaper for this traffic, where there is a choice and it matters. A plan has
/// lifetimes of its own.
pub(super) fn lifetime(view: &View) -> Option<String> {
    let ledger = &view.replay.ledger;
    if !view.replay.plans.is_empty() {
        return None;
    }
    let ([short, long], names) = (ledger.cost_by_lifetime, ledger.lifetime_names?);
    let (cheaper, dearer) = if long < short { (1, 0) } else { (0, 1) };
    ((short - long).abs() > short * NO_DIFFERENCE).then(|| {
        let price = |choice: usize| view.money(ledger.cost_by_lifetime[choice]);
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
        replay.rows.iter().filter(|row| {
            row.observed.is_none() && row.predicted.is_some() && !row.is_sized_by_usage
        })
    };
    let is_best_effort = replay
        .rows
        .iter()
        .any(|row| row.is_best_effort && row.predicted.is_some());
    [
        (replay.ledger.unbilled > 0, "The totals leave out requests that were rejected, or that could not be simulated and have no usage."),
        (predicted().next().is_some(), "Where no usage was recorded, token counts are estimates."),
        (replay.rows.iter().any(|row| row.is_sized_by_usage), "Recorded usage sizes these prompts, and decides no hit."),
        (is_best_effort, "Some of these providers hit only when they can, so predicted reads and savings are upper bounds."),
    ]
    .into_iter()
    .filter_map(|(applies, caveat)| applies.then_some(caveat))
}
