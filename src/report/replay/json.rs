//! The versioned JSON of `replay`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::accuracy::Accuracy;
use super::{View, plans};
use crate::analysis::{Replay, Row};
use crate::os::paths::portable;
use crate::prompt::Usage;
use crate::report::json::{self, Streamed, rounded_dollars};
use crate::rules::Rule;
use crate::text::secrets::mask;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Report<R> {
    version: u32,
    requests: R,
    summary: Value,
}

#[derive(Serialize)]
struct Request {
    path: String,
    line: usize,
    request: usize,
    conversation: usize,
    group: usize,
    model: String,
    cause: Option<Rule>,
    remark: Option<String>,
    predicted: Option<Usage>,
    observed: Option<Usage>,
    upper_bound: bool,
    tokens_lost: u64,
    usd: Option<f64>,
}

pub(super) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let replay = view.replay;
    let requests = Streamed(replay.rows.iter().map(|row| request(replay, row)));
    json::write_document(
        out,
        &Report {
            version: VERSION,
            requests,
            summary: summary(view),
        },
    )
}

fn request(replay: &Replay, row: &Row) -> Request {
    Request {
        path: portable(&row.path),
        line: row.line,
        request: row.number,
        conversation: row.conversation,
        group: row.group,
        model: mask(&row.model.id).into_owned(),
        cause: row
            .misses
            .first()
            .map(|miss| replay.outcome.findings[miss.finding].rule),
        remark: row
            .remark
            .filter(|_| row.misses.is_empty())
            .map(|remark| remark.to_string()),
        predicted: row.predicted,
        observed: row.observed,
        upper_bound: row.is_best_effort,
        tokens_lost: row.tokens_lost(),
        usd: row.cost().map(rounded_dollars),
    }
}

fn summary(view: &View) -> Value {
    let replay = view.replay;
    let monthly = |usd: f64| view.monthly(usd).map(rounded_dollars);
    let (ledger, outcome) = (&replay.ledger, &replay.outcome);
    let priced = |amount: f64| (ledger.priced > 0).then(|| rounded_dollars(amount));
    let lifetimes = ledger.lifetime_names.map(|names| {
        names
            .into_iter()
            .zip(ledger.cost_by_lifetime.map(rounded_dollars))
            .collect::<Value>()
    });
    let fixes = replay.savings.iter().map(|saving| {
        let finding = json::finding(&outcome.findings[saving.finding]);
        json!({
            "rule": finding["rule"],
            "tokens_saved": saving.tokens,
            "usd_saved": saving.usd.map(rounded_dollars),
            "usd_saved_a_month": saving.usd.and_then(monthly),
            "finding": finding,
        })
    });
    json!({
        "files": outcome.recordings,
        "requests": ledger.requests,
        "conversations": replay.rows.iter().map(|row| row.conversation).max().unwrap_or(0),
        "tokens": ledger.usage,
        "hit_rate": (ledger.usage.total > 0).then(|| ledger.usage.read as f64 / ledger.usage.total as f64),
        "usd": priced(ledger.cost),
        "usd_without_caching": priced(ledger.cost_without_caching),
        "usd_a_month": priced(ledger.cost).and(monthly(ledger.cost)),
        "unpriced_requests": ledger.unpriced,
        "usd_by_lifetime": lifetimes,
        "accuracy": Accuracy::of(replay),
        "fixes": fixes.collect::<Value>(),
        "plans": replay.plans.iter().map(|plan| plans::json(view, plan)).collect::<Value>(),
        "comparison": view.comparison.as_ref().map(|comparison| comparison.json(view)),
        "skipped": outcome.skipped.iter().map(json::skipped).collect::<Value>(),
        "notices": outcome.notices,
    })
}
