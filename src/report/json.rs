//! The versioned JSON report. Fields may be added, but none is renamed or removed within a version.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::cells::add_cell_fields;
use crate::finding::{Finding, Related};
use crate::os::paths::portable;
use crate::outcome::model_call::{Coverage, ModelCall, ReuseChange};
use crate::outcome::{Outcome, Skipped};
use crate::text::secrets::mask;

const VERSION: u32 = 1;

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    write_document(out, &document(outcome))
}

pub(crate) fn document(outcome: &Outcome) -> Value {
    let untraced = outcome
        .distinct_calls()
        .filter(|call| call.coverage == Coverage::None);
    let mut document = json!({
        "version": VERSION,
        "findings": outcome.findings.iter().map(finding).collect::<Value>(),
        "summary": {
            "files": outcome.files(),
            "source_files": outcome.source_files,
            "model_calls": outcome.distinct_calls().count(),
            "untraced_calls": untraced.map(model_call).collect::<Value>(),
            "partly_traced_calls": outcome.distinct_calls().filter(|call| call.coverage == Coverage::Partial).count(),
            "recordings": outcome.recordings,
            "requests": outcome.requests,
            "catalogs": outcome.catalogs,
            "skipped": outcome.skipped.iter().map(skipped).collect::<Value>(),
            "notices": outcome.notices,
        },
    });
    if !outcome.reuse_changes.is_empty() {
        let change = |change: &ReuseChange| {
            json!({
                "path": portable(&change.location.path),
                "line": change.location.line,
                "reused_before": change.before,
                "reused_after": change.after,
                "usd_per_1000_requests": change.usd_per_thousand.map(rounded_dollars),
            })
        };
        document["reuse_changes"] = outcome.reuse_changes.iter().map(change).collect();
    }
    if !outcome.omitted.is_empty() {
        let omitted = outcome.omitted.iter();
        document["summary"]["left_out"] = omitted
            .map(|(path, why)| json!({"path": portable(path), "reason": why.to_string()}))
            .collect();
    }
    add_cell_fields(&mut document, &outcome.notebooks);
    document
}

/// An array whose items are made as they are written, so that a long one is never in memory.
pub(super) struct Streamed<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Indented JSON and a closing newline.
pub(crate) fn write_document(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

pub(crate) fn finding(finding: &Finding) -> Value {
    json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "message": mask(&finding.message),
        "help": mask(&finding.help),
        "details": finding.details.iter().map(|detail| mask(detail)).collect::<Value>(),
        "layer": finding.layer,
        "invalidates": finding.invalidates(),
        "path": portable(&finding.location.path),
        "line": finding.location.line,
        "column": finding.location.column,
        "excerpt": finding.excerpt,
        "request": finding.request,
        "pointer": finding.pointer.as_deref().map(mask),
        "occurrences": finding.occurrences,
        "tokens_lost": finding.cost.map(|cost| cost.tokens),
        "usd_lost": finding.cost.and_then(|cost| cost.usd).map(rounded_dollars),
        "usd_a_month": finding.usd_a_month.map(rounded_dollars),
        "tokens_per_request": finding.stake.map(|stake| stake.tokens),
        "usd_per_1000_requests": finding.stake.and_then(|stake| stake.usd_per_thousand).map(rounded_dollars),
        "fix": finding.fix.as_ref().map(|fix| json!({"title": fix.title, "safe": fix.safe})),
        "fingerprint": finding.fingerprint(),
        "related": finding.related.iter().map(related).collect::<Value>(),
    })
}

pub(crate) fn rounded_dollars(amount: f64) -> f64 {
    (amount * 1e6).round() / 1e6
}

fn related(related: &Related) -> Value {
    json!({
        "path": portable(&related.location.path),
        "line": related.location.line,
        "column": related.location.column,
        "message": mask(&related.message),
        "excerpt": related.excerpt,
    })
}

fn model_call(call: &ModelCall) -> Value {
    json!({"path": portable(&call.location.path), "line": call.location.line, "api": call.api})
}

pub(crate) fn skipped(skipped: &Skipped) -> Value {
    json!({"path": portable(&skipped.path), "reason": mask(&skipped.reason)})
}
