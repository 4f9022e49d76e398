//! Compares the code that sets breakpoints on the two sides of a change. It covers the requests
//! that a breakpoint could not be followed into.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use crate::finding::{Finding, Location};
use crate::outcome::Outcome;
use crate::outcome::model_call::MarkerSite;
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};

/// A kind of breakpoint that the changed files set before, and no longer do. `is_there` says
/// whether a file is on the newer side.
pub(super) fn lost(
    before: &Outcome,
    after: &Outcome,
    changed: &BTreeSet<PathBuf>,
    is_there: impl Fn(&Location) -> bool,
) -> Option<Finding> {
    let in_changed = |side: &Outcome, is_on_turns: bool| {
        let sites = side
            .marker_sites
            .iter()
            .filter(|it| it.is_on_turns == is_on_turns);
        sites
            .filter(|it| changed.contains(&it.location.path))
            .cloned()
            .collect_vec()
    };
    // A request that is gone takes its breakpoints with it.
    let sinks = |side: &Outcome| {
        let calls = side.model_calls.iter().filter(|call| !call.is_fragment);
        calls.map(|call| &call.sink).unique().count()
    };
    let is_lost = |&is_on_turns: &bool| {
        in_changed(after, is_on_turns).is_empty()
            && in_changed(after, !is_on_turns).len() <= in_changed(before, !is_on_turns).len()
    };
    let mut gone = [true, false]
        .into_iter()
        .filter(is_lost)
        .flat_map(|kind| in_changed(before, kind));
    let gone = gone.next().filter(|_| sinks(after) >= sinks(before))?;
    let calls = after.model_calls.iter().map(|call| &call.sink);
    let place = Some(&gone.location).filter(|it| is_there(it));
    let place = place.or(calls.max_by_key(|sink| changed.contains(&sink.path)))?;
    let (layer, message) = match gone.is_on_turns {
        true => (
            Layer::Messages,
            "the code that put a breakpoint on the history is gone",
        ),
        false => (
            Layer::System,
            "the code that put a breakpoint on the request or its prefix is gone",
        ),
    };
    Some(Finding {
        severity: Severity::Warning,
        layer: Some(layer),
        details: vec![format!("It stood at {}.", gone.location)],
        identity: gone.symbol,
        ..Finding::new(Rule::MissingBreakpoint, place.clone(), message)
    })
}

/// Lowers lost breakpoints to notes if the change adds a marker that could not be followed into a
/// request, since that may be the same breakpoint, moved.
pub(super) fn doubt_losses(regressions: &mut [Finding], before: &Outcome, after: &Outcome) {
    let unfollowed = |side: &Outcome| {
        side.marker_sites
            .iter()
            .filter(|it| !it.is_followed)
            .count()
    };
    let is_loss = |it: &&mut Finding| it.rule == Rule::MissingBreakpoint;
    if unfollowed(after) > unfollowed(before)
        && after.marker_sites.len() >= before.marker_sites.len()
    {
        for loss in regressions.iter_mut().filter(is_loss) {
            loss.severity = Severity::Note;
            loss.details = vec![
                "New code sets a breakpoint, which may reach this call out of sight.".to_owned(),
            ];
        }
    }
}

/// Raises to a warning each new finding about breakpoints in a function that already marked the
/// history before the change: the change must have broken it.
pub(super) fn escalate(new: &mut [Finding], before: &[MarkerSite]) {
    let was_there = |finding: &&mut Finding| {
        let picks = |site: &MarkerSite| {
            site.is_on_turns
                && finding.call.as_ref() == Some(&site.symbol)
                && site.location.path == finding.location.path
        };
        let rules = [
            Rule::MissingBreakpoint,
            Rule::InvalidBreakpoint,
            Rule::TooManyBreakpoints,
        ];
        rules.contains(&finding.rule) && before.iter().any(picks)
    };
    for finding in new.iter_mut().filter(was_there) {
        finding.severity = finding.severity.max(Severity::Warning);
    }
}
