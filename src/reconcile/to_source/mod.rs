//! Points a recorded break at the source line that produced it, and merges the findings on both.

mod holes;
mod merge;
mod quoted;
mod span;
mod suspects;
mod texts;
mod tool_list;

use itertools::Itertools;

use crate::checks::traffic::TRIMMED;
use crate::finding::{Finding, Related};
use crate::input::{InputFile, Project};
use crate::rules::{Rule, Severity};
use crate::source;
use holes::HoleSearch;
use suspects::TEXT_RULES;
use texts::Texts;

pub(crate) fn trace_to_source(findings: &mut Vec<Finding>, project: &Project, code: &[InputFile]) {
    absorb_unmarked_call(findings);
    confirm_only_window(findings);
    if code.is_empty() || !findings.iter().any(is_traceable) {
        return;
    }
    let texts = Texts::read(project, code);
    let traces: Vec<_> = findings
        .iter()
        .map(|finding| trace(finding, findings, &texts))
        .collect();
    let mut is_merged = vec![false; findings.len()];
    for (index, trace) in traces.into_iter().enumerate() {
        match trace.cause {
            Some(cause) => {
                let recorded = findings[index].clone();
                merge::confirm(&mut findings[cause], recorded, trace.line);
                is_merged[index] = true;
            }
            None => findings[index].related.extend(trace.line),
        }
    }
    let mut is_merged = is_merged.into_iter();
    findings.retain(|_| is_merged.next() == Some(false));
}

/// Where source has one call that lacks a breakpoint, and recordings show one lacking, they are one
/// fault. The recordings know better where it should go.
fn absorb_unmarked_call(findings: &mut Vec<Finding>) {
    let unmarked = findings
        .iter()
        .positions(|it| it.rule == Rule::MissingBreakpoint);
    let (recorded, in_source): (Vec<_>, Vec<_>) =
        unmarked.partition(|&at| findings[at].call.is_none());
    if let (&[first, ..], &[call]) = (&recorded[..], &in_source[..]) {
        let cause = findings[call].clone();
        let line = Related {
            location: cause.location.clone(),
            message: "the request is sent here".to_owned(),
            excerpt: cause.excerpt.clone(),
        };
        // The recorded traffic may show that no breakpoint pays.
        let fix = cause.fix.filter(|_| findings[first].advised.is_some());
        findings[first].merged_from = vec![Finding { fix, ..cause }, findings[first].clone()];
        recorded
            .iter()
            .for_each(|&at| findings[at].related.push(line.clone()));
        findings.remove(call);
    }
}

/// Dropped turns leave no text to look for. But where recordings show a window, and source has just
/// one place that rewrites a history, that is the cause.
fn confirm_only_window(findings: &mut Vec<Finding>) {
    let in_source = |it: &Finding| it.rule == Rule::HistoryRewritten && it.call.is_some();
    if findings.iter().filter(|it| in_source(it)).count() != 1 {
        return;
    }
    let is_recorded_window = |it: &mut Finding| {
        it.rule == Rule::HistoryRewritten && it.identity == TRIMMED && it.severity > Severity::Note
    };
    let windows = findings.extract_if(.., is_recorded_window).collect_vec();
    if let Some(cause) = findings.iter_mut().find(|it| in_source(it)) {
        for recorded in windows {
            merge::confirm(cause, recorded, None);
        }
    }
}

#[derive(Default)]
struct Trace {
    /// The line that put the differing text into the prompt.
    line: Option<Related>,
    /// The source finding that it confirms, by its place among the findings.
    cause: Option<usize>,
}

fn is_traceable(finding: &Finding) -> bool {
    let has_text = TEXT_RULES.contains(&finding.rule) || finding.rule == Rule::ToolOrderChanged;
    has_text && finding.request.is_some() && finding.excerpt.is_some()
}

fn trace(recorded: &Finding, findings: &[Finding], texts: &Texts) -> Trace {
    let Some(excerpt) = recorded.excerpt.as_ref().filter(|_| is_traceable(recorded)) else {
        return Trace::default();
    };
    let in_source = findings.iter().enumerate().filter(|(_, finding)| {
        finding.request.is_none() && source::is_source(&finding.location.path)
    });
    let (suspects, of_other_layers): (Vec<_>, Vec<_>) =
        in_source.partition(|(_, finding)| finding.layer == recorded.layer);
    if recorded.rule == Rule::ToolOrderChanged {
        let names = tool_list::names(excerpt);
        let cause = suspects::near_names(recorded, &names, &suspects, texts);
        let list = tool_list::find(&names, texts).filter(|_| cause.is_none());
        return Trace {
            line: list.map(|list| list.labelled("these tools are listed here")),
            cause,
        };
    }
    let is_one_value = matches!(recorded.rule, Rule::ClockInPrefix | Rule::RandomInPrefix);
    let search = HoleSearch::new(excerpt, is_one_value);
    match search.best_holes(texts).as_slice() {
        [] => Trace {
            line: None,
            cause: suspects::near_text(recorded, &search, &suspects, texts),
        },
        [hole] => Trace {
            line: Some(hole.labelled("the text that differs is put in here")),
            cause: suspects::filling(hole, recorded, &suspects, texts)
                .or_else(|| suspects::losing_later_layer(hole, recorded, &of_other_layers)),
        },
        // No location is better than a wrong one.
        _ => Trace::default(),
    }
}
