//! The best breakpoints, with what they save.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::View;
use crate::cache::Plan;
use crate::os::paths::portable;
use crate::report::json::rounded_dollars;
use crate::report::printable::printable;
use crate::report::style::{BOLD, DIM, paint, wrapping};
use crate::text::humanize::{count, grouped};
use crate::text::secrets::mask;

const PLANS_LISTED: usize = 5;
const WIDTH: usize = 100;

/// A plan in words: which requests it is for, its rule, and what it comes to.
pub(super) struct Wording {
    pub subject: String,
    pub rule: String,
    pub costs: String,
}

/// The plans that are worth a change.
pub(super) fn worded<'a>(view: &'a View) -> impl Iterator<Item = (&'a Plan, Wording)> {
    let plans = view.replay.plans.iter().filter(|plan| plan.is_worthwhile());
    plans.map(|plan| {
        let until = if plan.is_interim {
            "until the fixes are made, "
        } else {
            ""
        };
        let wording = Wording {
            subject: printable(format!(
                "{} · {} · {}, from request {}",
                portable(&plan.location.path),
                plan.model.id,
                count(plan.requests, "request"),
                grouped(plan.first_request as u64),
            )),
            rule: printable(format!("{until}{}", plan.rule())),
            costs: format!(
                "{} as sent, {} with this plan, {} with a perfect cache",
                view.money(plan.cost_as_sent),
                view.money(plan.cost),
                view.money(plan.floor),
            ),
        };
        (plan, wording)
    })
}

/// A line for the requests whose breakpoints cannot be bettered.
pub(super) fn already_best(view: &View) -> Option<String> {
    let plans = view.replay.plans.iter();
    let plans = plans.filter(|plan| !plan.is_worthwhile() && !plan.is_interim);
    let (requests, cost, floor) = plans.fold((0, 0.0, 0.0), |(requests, cost, floor), plan| {
        (
            requests + plan.requests,
            cost + plan.cost_as_sent,
            floor + plan.floor,
        )
    });
    (requests > 0).then(|| {
        format!(
            "none cheaper for {}: simulated, {}{} as sent and {} with a perfect cache",
            count(requests, "request"),
            view.money(cost),
            view.unit(),
            view.money(floor),
        )
    })
}

pub(super) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let plans: Vec<_> = worded(view).collect();
    if plans.is_empty() {
        return Ok(());
    }
    let heading = "Best breakpoints, simulated on the prompts as they are";
    writeln!(out, "\n{}", paint(BOLD, heading))?;
    let indented = wrapping(WIDTH)
        .initial_indent("     ")
        .subsequent_indent("     ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (rank, (plan, wording)) in (1..=PLANS_LISTED).zip(&plans) {
        let saving = view.money(plan.saving());
        writeln!(
            out,
            "{rank:>3}. saves {saving}{}: {}",
            view.unit(),
            wording.costs
        )?;
        writeln!(out, "{}", textwrap::fill(&wording.rule, &indented))?;
        writeln!(out, "     {}", paint(DIM, &wording.subject))?;
    }
    if let Some(more @ 1..) = plans.len().checked_sub(PLANS_LISTED) {
        writeln!(out, "     … and {more} more, which --format json lists")?;
    }
    Ok(())
}

pub(super) fn json(view: &View, plan: &Plan) -> Value {
    let breakpoints = plan.breakpoints.iter().map(|placement| {
        json!({
            "at": placement.anchor.name(),
            "pointer": placement.pointer,
            "characters": placement.characters,
            "lifetime": plan.lifetime(placement),
        })
    });
    json!({
        "path": portable(&plan.location.path),
        "request": plan.first_request,
        "requests": plan.requests,
        "model": mask(&plan.model.id),
        "rule": plan.rule(),
        "breakpoints": breakpoints.collect::<Value>(),
        "worthwhile": plan.is_worthwhile(),
        "interim": plan.is_interim,
        "usd_as_sent": rounded_dollars(plan.cost_as_sent),
        "usd": rounded_dollars(plan.cost),
        "usd_floor": rounded_dollars(plan.floor),
        "usd_saved_a_month": view.monthly(plan.saving().max(0.0)).map(rounded_dollars),
    })
}
