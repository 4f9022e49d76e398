//! Prints the prompt map, a module for each format.

mod json;
mod markdown;
mod text;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use clap::ValueEnum;
use itertools::Itertools;

use crate::finding::Location;
use crate::outcome::Outcome;
use crate::outcome::model_call::{Alternative, Coverage, ModelCall, Rate, Segment};
use crate::rules::Provider;
use crate::text::humanize::{self, count, grouped};

/// Without `--all`, a call with more parts shows only those that matter most.
const MOST_PARTS: usize = 14;
const MOST_LISTED: usize = 3;
const SHORTEST_ALTERNATIVE: u64 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// A table for each call, for people
    #[default]
    Text,
    /// Versioned JSON, for programs
    Json,
    /// For a job summary or a pull request comment
    Markdown,
}

pub(crate) fn write(
    out: &mut dyn Write,
    format: Format,
    outcome: &Outcome,
    all: bool,
) -> io::Result<()> {
    match format {
        Format::Text => text::write(out, outcome, all),
        Format::Json => json::write(out, outcome),
        Format::Markdown => markdown::write(out, outcome, all),
    }
}

/// One call's entry in the text format, without colour.
pub(crate) fn plain(call: &ModelCall) -> String {
    let mut entry = Vec::new();
    // Writing to memory cannot fail.
    text::entry(&mut entry, call, false).ok();
    let entry = String::from_utf8_lossy(&entry);
    anstream::adapter::strip_str(entry.trim_end()).to_string()
}

/// `Anthropic · claude-sonnet-4-6 · in a loop`
fn heading(call: &ModelCall) -> String {
    let provider = call
        .provider
        .and_then(Provider::named)
        .map(|provider| provider.title.as_str());
    let facts = [
        Some(&*call.api),
        provider.filter(|title| *title != &*call.api),
        call.model.as_deref(),
        call.is_in_loop.then_some("in a loop"),
        (call.coverage == Coverage::Partial).then_some("seen in part"),
    ];
    facts.into_iter().flatten().join(" · ")
}

/// The parts to show, in order, and how many are left out.
fn shown(call: &ModelCall, all: bool) -> (Vec<&Segment>, usize) {
    let weight = |part: &Segment| {
        (
            part.ends_reuse,
            part.breakpoint || part.is_history,
            part.rate > Rate::Unknown && part.rate != Rate::Maybe,
            part.tokens.unwrap_or(0) / 100,
            !part.is_condition,
            part.rate,
        )
    };
    // Each layer's text, history and causes take turns, so that none crowds out another.
    let mut places = HashMap::new();
    let heaviest = call.parts.iter().enumerate();
    let heaviest = heaviest.sorted_by_key(|(_, part)| Reverse(weight(part)));
    let mut said = HashSet::new();
    let ranked = heaviest.sorted_by_cached_key(|&(_, part)| {
        let is_minor = !said.insert((part.layer, part.what, &part.location)) || part.is_alternative;
        let kind = (part.layer, part.is_history, part.tokens.is_some());
        let place = places.entry(kind).or_insert(0);
        *place += usize::from(!is_minor);
        (!part.ends_reuse && !part.breakpoint, is_minor, *place)
    });
    let kept = ranked
        .take(if all { usize::MAX } else { MOST_PARTS })
        .sorted_by_key(|(at, _)| *at);
    let kept = kept.map(|(_, part)| part).collect_vec();
    let hidden = call.parts.len() - kept.len();
    (kept, hidden)
}

/// `Other system text that it may send: plan.md:1 (900 tokens), and 2 more.`
fn alternatives(
    call: &ModelCall,
    all: bool,
    place: impl Fn(&Location) -> String,
) -> Option<String> {
    let is_shown = |(at, it): &(usize, &Alternative)| {
        all || *at < MOST_LISTED && it.tokens >= SHORTEST_ALTERNATIVE
    };
    let shown = call.alternatives.iter().enumerate().filter(is_shown);
    let named = |(_, it): (usize, &Alternative)| {
        format!(
            "{} ({})",
            place(&it.location),
            count(it.tokens as usize, "token")
        )
    };
    let listed = and_more(shown.map(named).collect(), call.alternatives.len())?;
    Some(format!("Other system text that it may send: {listed}."))
}

/// `cli.py:12, web.py:40, and 2 more`
fn other_callers(
    call: &ModelCall,
    all: bool,
    place: impl Fn(&Location) -> String,
) -> Option<String> {
    let shown = call
        .also_at
        .iter()
        .take(if all { usize::MAX } else { MOST_LISTED });
    and_more(shown.map(place).collect(), call.also_at.len())
}

fn and_more(mut listed: Vec<String>, total: usize) -> Option<String> {
    let hidden = total - listed.len();
    listed.first()?;
    listed.extend((hidden > 0).then(|| format!("and {hidden} more")));
    Some(listed.join(", "))
}

fn size(part: &Segment) -> String {
    match part.tokens {
        Some(tokens) => grouped(tokens),
        None if part.is_history => String::new(),
        None => "?".to_owned(),
    }
}

fn changes(part: &Segment) -> &'static str {
    if part.is_history {
        "grows"
    } else {
        part.rate.into()
    }
}

fn what(part: &Segment) -> String {
    match part.tools {
        Some(0) => part.what.to_owned(),
        Some(tools) => count(tools, "tool"),
        None => "a list of tools".to_owned(),
    }
}

/// `or a clock`, where a part is sent only with other system text than the rows show.
fn label(part: &Segment) -> String {
    let or = if part.is_alternative { "or " } else { "" };
    format!("{or}{}", what(part))
}

/// `Reuses 0 of 4,060 fixed tokens: about $14 more for 1,000 requests.`
fn verdict(call: &ModelCall) -> String {
    let (fixed, reused) = (grouped(call.fixed_tokens), grouped(call.reused_tokens));
    let tokens = if call.fixed_tokens == 1 {
        "token"
    } else {
        "tokens"
    };
    let is_unmarked = call.needs_markers && call.parts.iter().all(|part| !part.breakpoint);
    let price = call.stake.and_then(|stake| {
        let (usd, period) = call
            .usd_a_month
            .map_or((stake.usd_per_thousand?, "for 1,000 requests"), |usd| {
                (usd, "a month")
            });
        Some(format!(
            ": {} {} more {period}",
            if stake.is_lower_bound {
                "at least"
            } else {
                "about"
            },
            humanize::dollars(usd)
        ))
    });
    let price = price.unwrap_or_default();
    match () {
        _ if call.coverage == Coverage::None => {
            "Its prompt comes from code that is out of sight.".to_owned()
        }
        _ if call.is_fragment => {
            format!("Adds {fixed} fixed {tokens} to a prompt that other code sends.")
        }
        _ if is_unmarked => {
            format!("No breakpoint, so none of its {fixed} fixed {tokens} is reused{price}.")
        }
        _ if call.stake.is_none()
            && call.reused_tokens == 0
            && call.fixed_tokens < call.minimum =>
        {
            format!(
                "Its {fixed} known fixed tokens are under the {} that a cache needs.",
                grouped(call.minimum)
            )
        }
        _ if call.has_unmarked_history => format!(
            "Reuses {reused} of {fixed} fixed {tokens}{price}, and none of the history: no breakpoint covers it."
        ),
        _ => format!("Reuses {reused} of {fixed} fixed {tokens}{price}."),
    }
}
