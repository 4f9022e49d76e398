//! What is wrong with the turns that code picks for its breakpoints, whichever request they go into.

use itertools::Itertools;

use super::subject::related;
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::Survey;
use crate::source::facts::{Content, Marking, Misplacement};

/// One finding for each fault of each function that picks turns, unless a request's is `known` there.
pub(super) fn check(survey: &Survey, known: &[Finding]) -> Vec<Finding> {
    let has_tools = survey
        .calls
        .iter()
        .flat_map(|call| &call.parts)
        .any(|part| part.layer == Layer::Tools && !matches!(part.content, Content::Marker(_)));
    let faults = survey
        .markings
        .iter()
        .flat_map(|it| it.faults.iter().map(move |&fault| (fault, it)));
    let faults = faults.filter(|(fault, _)| has_tools || *fault != Misplacement::SkipsToolTurns);
    let of_function = faults.into_group_map_by(|(fault, marking)| {
        (
            marking.picker().path(),
            marking.picker().symbol.clone(),
            *fault,
        )
    });
    let findings = of_function
        .into_iter()
        .sorted_by(|one, other| one.0.cmp(&other.0));
    let findings = findings.filter_map(|((.., fault), markings)| {
        finding(
            fault,
            &markings.iter().map(|(_, marking)| *marking).collect_vec(),
        )
    });
    let is_known = |new: &Finding| {
        let is_same = |old: &&Finding| old.rule == new.rule && old.severity >= new.severity;
        known
            .iter()
            .filter(is_same)
            .any(|old| new.places().contains(&old.location))
    };
    findings.filter(|finding| !is_known(finding)).collect()
}

fn finding(fault: Misplacement, markings: &[&Marking]) -> Option<Finding> {
    let warning_if = |is_sure| {
        if is_sure {
            Severity::Warning
        } else {
            Severity::Note
        }
    };
    let (rule, severity, message, label, help) = match fault {
        Misplacement::Unbounded => (
            Rule::TooManyBreakpoints,
            Severity::Warning,
            "a breakpoint is set on every turn of a role, so a long conversation passes the limit",
            "set on each turn, however many there are",
            "mark only the newest one or two turns",
        ),
        Misplacement::StaysBehind { is_sure } => (
            Rule::TooManyBreakpoints,
            warning_if(is_sure),
            "breakpoints are written into the caller's turns and never removed, so they add up",
            "this stays in the history after the request",
            "mark a copy of the turn, or remove the old breakpoints first",
        ),
        Misplacement::EveryBlock { is_sure } => (
            Rule::TooManyBreakpoints,
            warning_if(is_sure),
            "a breakpoint is set on every block of a turn, so a turn with many blocks passes the limit",
            "set on each block, however many there are",
            "mark only the turn's last block",
        ),
        Misplacement::SkipsToolTurns => (
            Rule::MissingBreakpoint,
            Severity::Note,
            "only a user's turns get a breakpoint, so it stands still during a run of tool calls",
            "never set on a tool's result",
            "mark the newest turn, whatever its role",
        ),
        Misplacement::OnThinking => (
            Rule::InvalidBreakpoint,
            Severity::Warning,
            "a reply's first block gets a breakpoint, and with thinking on that is a thinking block",
            "the provider rejects this",
            "mark the turn's last block that is text, a tool call or a tool's result",
        ),
        Misplacement::MayBeOnEmptyText => (
            Rule::InvalidBreakpoint,
            Severity::Note,
            "a block is picked for a breakpoint by its position, so it may be empty text",
            "the provider rejects this on an empty text block",
            "pass over blocks that are thinking, or whose text is empty",
        ),
    };
    let (first, others) = markings.split_first()?;
    let calls = markings
        .iter()
        .flat_map(|it| &it.calls)
        .map(|it| (it, "the turn is passed here"));
    let tests = first
        .role_tests
        .iter()
        .map(|it| (it, "turns are picked by this"));
    let others = others.iter().map(|it| (&it.place, "also set here"));
    let places = calls
        .chain(tests)
        .chain(others)
        .unique_by(|(place, _)| place.key());
    Some(Finding {
        severity,
        layer: (rule == Rule::MissingBreakpoint).then_some(Layer::Messages),
        label: label.to_owned(),
        help: help.to_owned(),
        excerpt: Some(first.place.excerpt()),
        identity: first.place.identity(),
        call: Some(first.picker().symbol.to_string()),
        related: places
            .map(|(place, what)| related(place, what.to_owned()))
            .collect(),
        ..Finding::new(rule, first.place.location(), message)
    })
}
