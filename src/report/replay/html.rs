//! One self-contained page. All that comes from a recording is data, which `page.js` shows as text.

use std::collections::HashSet;
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Serializer, Value, json};

use super::accuracy::Accuracy;
use super::{View, comparison, plans, table, totals};
use crate::analysis::Row;
use crate::finding::{Excerpt, Finding};
use crate::os::paths::portable;
use crate::prompt::Usage;
use crate::report::json::Streamed;
use crate::report::percent;
use crate::report::printable::{escaped, printable};
use crate::text::humanize::{about, count, dollars, grouped};

const BODY: &str = include_str!("html/body.html");
const STYLE: &str = include_str!("html/page.css");
const SCRIPT: &str = concat!(
    include_str!("html/dom.js"),
    include_str!("html/detail.js"),
    include_str!("html/page.js")
);

pub(super) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    // A browser hashes the text after it has made all line ends alike.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace("\r\n", "\n"));
    let [style_hash, script_hash] =
        [&style, &script].map(|text| STANDARD.encode(digest(&SHA256, text.as_bytes())));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; base-uri 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Prompt cache replay</title>
<style>{style}</style>
</head>
<body>
{BODY}<script id="data" type="application/json">"#
    )?;
    let groups = table::groups(view.replay);
    let page = Page {
        overview: overview(view),
        conversations: Streamed(groups.iter().map(|rows| conversation(rows))),
    };
    page.serialize(&mut Serializer::with_formatter(&mut *out, InScript))?;
    write!(
        out,
        r#"</script>
<script type="module">{script}</script>
</body>
</html>
"#
    )
}

/// Compact JSON with no `<`, so that nothing in the data can end its element.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        match text.contains('<') {
            true => out.write_all(text.replace('<', "\\u003c").as_bytes()),
            false => out.write_all(text.as_bytes()),
        }
    }
}

#[derive(Serialize)]
struct Page<C> {
    #[serde(flatten)]
    overview: Value,
    conversations: C,
}

#[derive(Serialize)]
struct Conversation<R> {
    title: String,
    requests: R,
}

fn overview(view: &View) -> Value {
    let (replay, outcome) = (view.replay, &view.replay.outcome);
    let skipped = outcome
        .skipped
        .iter()
        .map(|skipped| format!("{}: {}", portable(&skipped.path), skipped.reason));
    let notes = totals::lifetime(view)
        .map(|choice| format!("Lifetime: {choice}."))
        .into_iter()
        .chain(plans::already_best(view).map(|verdict| format!("Breakpoints: {verdict}.")))
        .chain(Accuracy::of(replay).map(|accuracy| accuracy.sentence()))
        .chain(totals::caveats(replay).map(str::to_owned))
        .chain(outcome.notices.iter().cloned())
        .chain(skipped);
    let plans = plans::worded(view).map(|(plan, wording)| {
        json!({
            "rule": wording.rule,
            "subject": wording.subject,
            "costs": wording.costs,
            "saves": view.money(plan.saving()) + view.unit(),
        })
    });
    let comparison = view.comparison.as_ref();
    json!({
        "subject": comparison::subject(replay),
        "conversationCount": replay.rows.iter().map(|row| row.conversation).max(),
        "plans": plans.collect::<Value>(),
        "comparison": comparison.map(|it| json!({"table": it.table(view), "changes": it.changes()})),
        "version": env!("CARGO_PKG_VERSION"),
        "usage": usage(replay.ledger.usage),
        "totals": tiles(view),
        "findings": outcome.findings.iter().map(finding).collect::<Value>(),
        "fixes": fixes(view),
        "notes": notes.map(printable).collect::<Value>(),
    })
}

/// The headline figures, each as a name, a figure and a line that explains it.
fn tiles(view: &View) -> Value {
    let (replay, ledger) = (view.replay, &view.replay.ledger);
    let dollars = |usd| view.money(usd);
    let Usage { read, total, .. } = ledger.usage;
    let tokens_saved: u64 = replay.savings.iter().map(|saving| saving.tokens).sum();
    let saved = replay
        .savings
        .iter()
        .filter_map(|saving| saving.usd)
        .reduce(|sum, more| sum + more);
    let (cost, cost_note) = match (ledger.priced, ledger.unpriced) {
        (0, _) => (
            "unknown".to_owned(),
            "no price is known for these models".to_owned(),
        ),
        (_, 0) => (
            dollars(ledger.cost),
            format!("{} with no caching", dollars(ledger.cost_without_caching)),
        ),
        (_, unpriced) => (
            dollars(ledger.cost),
            format!("unknown for {}", count(unpriced, "more request")),
        ),
    };
    let (saving, saving_note) = match saved {
        _ if tokens_saved == 0 => ("nothing".to_owned(), "on these requests".to_owned()),
        Some(usd) => (
            dollars(usd),
            format!(
                "{} tokens, leaving {}",
                about(tokens_saved),
                dollars((ledger.cost - usd).max(0.0))
            ),
        ),
        None => (
            about(tokens_saved),
            "tokens, at an unknown price".to_owned(),
        ),
    };
    let broken = replay
        .rows
        .iter()
        .filter(|row| !row.misses.is_empty())
        .count();
    json!([
        [
            "Hit rate",
            format!("{:.1}%", percent(read, total)),
            format!("of {} prompt tokens", grouped(total))
        ],
        [format!("Input cost{}", view.unit()), cost, cost_note],
        [
            format!("Fixes would save{}", view.unit()),
            saving,
            saving_note
        ],
        [
            "Requests with a break",
            grouped(broken as u64),
            format!("of {}", count(replay.rows.len(), "request"))
        ],
    ])
}

/// Every finding: first those whose fix saves something, in the order of that saving.
fn fixes(view: &View) -> Value {
    let replay = view.replay;
    let ranked = replay.savings.iter().map(|saving| {
        let tokens = format!("{} tokens", about(saving.tokens));
        let (saves, note) = match saving.usd {
            _ if saving.tokens == 0 => (String::new(), "saves nothing without the next".to_owned()),
            Some(usd) => (view.money(usd) + view.unit(), tokens),
            None => (tokens, "price unknown".to_owned()),
        };
        json!({"finding": saving.finding, "saves": saves, "note": note})
    });
    let findings = &replay.outcome.findings;
    let ranked_findings: HashSet<_> = replay.savings.iter().map(|saving| saving.finding).collect();
    let others = (0..findings.len())
        .filter(|finding| !ranked_findings.contains(finding))
        .sorted_by_key(|finding| std::cmp::Reverse(findings[*finding].severity));
    ranked
        .chain(
            others.map(
                |finding| json!({"finding": finding, "saves": "", "note": "no saving measured"}),
            ),
        )
        .collect()
}

fn finding(finding: &Finding) -> Value {
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "message": printable(&finding.message),
        "help": printable(&finding.help),
        "place": printable(&finding.location),
        "first": finding.request,
        "requests": finding.occurrences,
        "invalidates": finding.invalidates(),
    })
}

fn conversation(rows: &[&Row]) -> impl Serialize {
    Conversation {
        title: table::title(rows),
        requests: Streamed(rows.iter().copied().map(request)),
    }
}

fn request(row: &Row) -> Value {
    let misses = row.misses.iter().map(|miss| {
        json!({
            "finding": miss.finding,
            "before": miss.before.as_ref().map(excerpt),
            "after": miss.after.as_ref().map(excerpt),
        })
    });
    json!({
        "number": row.number,
        "place": printable(format!("{}:{}", portable(&row.path), row.line)),
        "model": printable(&row.model.id),
        "usage": usage(row.billed().unwrap_or_default()),
        "observed": row.observed.is_some(),
        "cost": row.cost().map(dollars),
        "lost": row.tokens_lost(),
        "remark": row.remark.map(|remark| remark.to_string()),
        "misses": misses.collect::<Value>(),
        "layout": row.layout.as_ref().map(|layout| json!({"ends": layout.layer_ends, "breakpoints": layout.breakpoints})),
    })
}

fn usage(usage: Usage) -> [u64; 3] {
    [usage.read, usage.write, usage.uncached()]
}

/// What cannot be seen is spelled out, since it may be the very difference.
fn excerpt(excerpt: &Excerpt) -> [String; 3] {
    [&excerpt.before, &excerpt.focus, &excerpt.after]
        .map(|text| text.split('\n').map(escaped).join("↵\n"))
}
