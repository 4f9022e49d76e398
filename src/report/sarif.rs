//! SARIF 2.1.0, for code scanning services and editors.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::fact_lines;
use super::json::{rounded_dollars, write_document};
use super::printable::printable;
use crate::finding::{Excerpt, Finding, Location};
use crate::outcome::{Outcome, Skipped};
use crate::rules::Rule;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) fn write(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    let rules = outcome.findings.iter().map(|finding| finding.rule);
    let rules = rules.sorted().dedup().collect_vec();
    // A service merges results that share a fingerprint, so twins are numbered.
    let mut twins = FxHashMap::<String, usize>::default();
    let results = outcome.findings.iter().map(|finding| {
        let twin = twins.entry(finding.fingerprint()).or_default();
        *twin += 1;
        result(
            finding,
            rules.partition_point(|rule| *rule < finding.rule),
            *twin,
        )
    });
    let notices = outcome
        .notices
        .iter()
        .map(|notice| json!({"level": "note", "message": message(&printable(notice))}));
    let notifications = outcome.skipped.iter().map(notification).chain(notices);
    let report = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "prefixlint",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().copied().map(descriptor).collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": !outcome.skipped.iter().any(|skipped| skipped.fatal),
                "toolExecutionNotifications": notifications.collect::<Value>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    });
    write_document(out, &report)
}

fn descriptor(rule: Rule) -> Value {
    let about = rule.about();
    let (what, why, help) = (&about.what, &about.why, &about.help);
    let (bad, good) = (about.bad.trim_end(), about.good.trim_end());
    json!({
        "id": rule,
        "shortDescription": {"text": about.summary},
        "fullDescription": {"text": what},
        "help": {
            "text": format!("{what}\n\n{why}\n\nHelp: {help}"),
            "markdown": format!(
                "{what}\n\n{why}\n\n**Help:** {help}\n\n\
                 Instead of:\n\n```\n{bad}\n```\n\nuse:\n\n```\n{good}\n```\n"
            ),
        },
        "defaultConfiguration": {"level": about.severity},
        "properties": {"tags": ["performance", "prompt-caching"]},
    })
}

fn result(finding: &Finding, rule_index: usize, twin: usize) -> Value {
    let text = std::iter::once(printable(&finding.message))
        .chain(fact_lines(finding))
        .join("\n");
    let mut result = json!({
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": message(&text),
        "locations": [location(&finding.location, finding.excerpt.as_ref(), &finding.label)],
        "partialFingerprints": {"prefixlint/v1": format!("{}:{twin}", finding.fingerprint())},
        "properties": {
            "invalidates": finding.invalidates(),
            "occurrences": finding.occurrences,
            "tokensLost": finding.cost.map(|cost| cost.tokens),
            "usdLost": finding.cost.and_then(|cost| cost.usd).map(rounded_dollars),
        },
    });
    let related = finding
        .related
        .iter()
        .map(|step| location(&step.location, step.excerpt.as_ref(), &step.message))
        .collect_vec();
    // In source the related places are the value's way to the model call.
    if finding.request.is_none() && !related.is_empty() {
        let steps = std::iter::once(&result["locations"][0]).chain(&related);
        let steps: Value = steps.map(|step| json!({"location": step})).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    let numbered = related.into_iter().enumerate().map(|(index, mut place)| {
        place["id"] = (index + 1).into();
        place
    });
    result["relatedLocations"] = numbered.collect();
    result
}

fn location(place: &Location, excerpt: Option<&Excerpt>, label: &str) -> Value {
    let column = place.column.max(1);
    let mut region = json!({"startLine": place.line.max(1), "startColumn": column});
    // A shortened focus no longer tells where it ends, and then the region runs to the line's end.
    let focus = excerpt.map(|excerpt| &excerpt.focus);
    if let Some(focus) = focus.filter(|focus| !focus.is_empty() && !focus.contains('…')) {
        region["endColumn"] = (column + focus.chars().count()).into();
    }
    let mut location =
        json!({"physicalLocation": {"artifactLocation": artifact(&place.path), "region": region}});
    if !label.is_empty() {
        location["message"] = message(&printable(label));
    }
    location
}

fn artifact(path: &Path) -> Value {
    if let Ok(absolute) = reqwest::Url::from_file_path(path) {
        return json!({"uri": absolute.as_str()});
    }
    let mut segments = path
        .iter()
        .map(|name| percent_encode(name.as_encoded_bytes(), RESERVED));
    json!({"uri": segments.join("/"), "uriBaseId": "%SRCROOT%"})
}

fn notification(skipped: &Skipped) -> Value {
    json!({
        "level": if skipped.fatal { "error" } else { "warning" },
        "message": message(&printable(&skipped.reason)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(&skipped.path)}}],
    })
}

/// Even plain SARIF text has `{0}` placeholders and `[links](…)`.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace("](", "] (")})
}
