//! The annotated report, for people.

use std::borrow::Cow;
use std::io::{self, Write};

use itertools::Itertools;

use super::printable::printable;
use super::style::{BAD, BOLD, GOOD, paint, wrapping};
use super::{concise, frame};
use crate::finding::{Finding, Location, Stake};
use crate::outcome::Outcome;
use crate::prompt::Layer;
use crate::rules::Severity;
use crate::text::humanize;

/// With more findings than this, notes get one line each.
const FEW: usize = 3;
const STEPS_AT_EACH_END: usize = 2;
const FOOTER_WIDTH: usize = 86;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome, verbose: bool) -> io::Result<()> {
    let in_full = |finding: &&Finding| {
        verbose || finding.severity > Severity::Note || outcome.findings.len() <= FEW
    };
    let (full, brief): (Vec<_>, Vec<_>) = outcome.findings.iter().partition(in_full);
    for finding in full {
        let finding = folded(finding, verbose);
        frame::write(out, &finding)?;
        write_footer(out, &finding)?;
        writeln!(out)?;
    }
    if !brief.is_empty() {
        writeln!(out, "{}\n", brief.into_iter().map(concise::line).join("\n"))?;
    }
    Ok(())
}

/// The finding with a long path folded to its ends.
fn folded(finding: &Finding, verbose: bool) -> Cow<'_, Finding> {
    let steps = finding.steps.min(finding.related.len());
    if verbose || steps <= 2 * STEPS_AT_EACH_END + 1 {
        return Cow::Borrowed(finding);
    }
    let mut short = finding.clone();
    let left_out = short
        .related
        .drain(STEPS_AT_EACH_END..steps - STEPS_AT_EACH_END)
        .count();
    short.related[STEPS_AT_EACH_END - 1].message += &format!(
        ", and then {} that --verbose shows",
        humanize::count(left_out, "step")
    );
    Cow::Owned(short)
}

/// What the frame does not say of the finding's place: `log.jsonl:2:1, request 2, system[0].text`.
fn place(finding: &Finding) -> Option<String> {
    let is_probed = finding.places().any(Location::is_in_probe);
    let unframed = (finding.excerpt.is_none() && !finding.location.is_in_probe())
        .then(|| finding.location.to_string());
    let request = finding.request.map(|number| format!("request {number}"));
    let pointer = finding.pointer.as_deref().filter(|it| !it.is_empty());
    let field = pointer.and_then(|pointer| match is_probed {
        true => finding.part(),
        false => Some(humanize::field_path(pointer)),
    });
    let place = [unframed, request, field].into_iter().flatten().join(", ");
    (!place.is_empty()).then(|| printable(place))
}

fn write_footer(out: &mut dyn Write, finding: &Finding) -> io::Result<()> {
    let mut write_row = |heading: &str, text: &str| {
        writeln!(out, "  {} {text}", paint(BOLD, format_args!("{heading:6}")))
    };
    // Places are not wrapped, so that a terminal can make links of them.
    if let Some(place) = place(finding) {
        write_row("At:", &place)?;
    }
    for step in finding.related.iter().filter(|it| it.excerpt.is_none()) {
        // A probe's request has no place but its number, which the message gives.
        let text = match step.location.is_in_probe() {
            true => step.message.clone(),
            false => format!("{}, {}", step.location, step.message),
        };
        write_row("See:", &printable(text))?;
    }
    let mut rows = Vec::new();
    rows.extend(
        finding
            .layer
            .map(|first_lost| ("Cache:", layers(first_lost))),
    );
    let heading = if finding.cost.is_none_or(|cost| cost.tokens > 0) {
        "Cost:"
    } else {
        "Seen:"
    };
    rows.extend(cost(finding).map(|cost| (heading, cost)));
    rows.extend(
        finding
            .details
            .iter()
            .map(|detail| ("Note:", printable(detail))),
    );
    rows.push(("Help:", printable(&finding.help)));
    rows.extend(finding.fix.as_ref().map(|fix| {
        let how = if fix.safe {
            "`--fix` does this"
        } else {
            "check it first: it could change behaviour"
        };
        ("Fix:", format!("{} ({how})", printable(&fix.title)))
    }));
    let options = wrapping(FOOTER_WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (heading, text) in rows {
        for (index, line) in textwrap::wrap(&text, &options).into_iter().enumerate() {
            write_row(if index == 0 { heading } else { "" }, &line)?;
        }
    }
    Ok(())
}

fn layers(first_lost: Layer) -> String {
    let state = |layer: Layer| match layer < first_lost {
        true => paint(GOOD, format!("{layer} kept")),
        false => paint(BAD, format!("{layer} lost")),
    };
    Layer::ALL.map(state).join(" · ")
}

/// How often a recorded cause struck, and what it cost.
pub(super) fn cost(finding: &Finding) -> Option<String> {
    let Some(cost) = finding.cost else {
        return finding.stake.map(|it| stake(it, finding.usd_a_month));
    };
    if cost.requests == 0 {
        return Some(format!(
            "{} tokens, once for each cache",
            humanize::about(cost.tokens)
        ));
    }
    let share = format!(
        "{} of {}",
        humanize::grouped(finding.occurrences as u64),
        humanize::count(cost.requests, "request")
    );
    if cost.tokens == 0 {
        return Some(share);
    }
    let limit = if cost.upper_bound { "up to " } else { "" };
    let price = match (finding.usd_a_month, cost.usd) {
        (Some(usd), _) => format!("{} a month", humanize::dollars(usd)),
        (None, Some(usd)) => format!("{} in this recording", humanize::dollars(usd)),
        (None, None) => "price unknown".to_owned(),
    };
    Some(format!(
        "{share}, {limit}{} tokens, {price}",
        humanize::about(cost.tokens)
    ))
}

/// `about 4,060 tokens in each request, $14 for 1,000 requests`
fn stake(stake: Stake, usd_a_month: Option<f64>) -> String {
    let tokens = match stake.is_lower_bound {
        true => format!("at least {}", humanize::grouped(stake.tokens)),
        false => humanize::about(stake.tokens),
    };
    let price = stake
        .usd_per_thousand
        .map(|usd| format!(", {} for 1,000 requests", humanize::dollars(usd)));
    let monthly = usd_a_month.map(|usd| format!(", {} a month", humanize::dollars(usd)));
    format!(
        "{tokens} tokens in each request{}",
        monthly.or(price).unwrap_or_default()
    )
}
