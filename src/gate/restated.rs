//! Findings in source that differ from the older side's, though the change has made no call worse.

use itertools::Itertools;

use crate::finding::Finding;
use crate::outcome::Outcome;
use crate::outcome::model_call::{Coverage, ModelCall};
use crate::rules::{Rule, Severity};

/// Takes out the findings in source that only stand in for one that is `gone`: the same fault on its
/// way to the same call, moved or spelled anew.
pub(super) fn moved(mut gone: Vec<&Finding>, findings: &mut Vec<Finding>) -> Vec<Finding> {
    let is_moved = |new: &mut Finding| {
        // One finding stands for all the calls of an SDK that asks for no caching, whichever is first.
        let is_same_advice = |old: &Finding| {
            new.rule == Rule::MissingBreakpoint
                && old.message == new.message
                && old.places().any(|place| place.path == new.location.path)
        };
        let is_twin = |old: &&Finding| {
            new.call.is_some()
                && old.rule == new.rule
                && ((old.layer, &old.call) == (new.layer, &new.call) || is_same_advice(old))
                && old.severity >= new.severity
                && old.occurrences >= new.occurrences
        };
        gone.iter()
            .position(is_twin)
            .map(|twin| gone.swap_remove(twin))
            .is_some()
    };
    findings.extract_if(.., is_moved).collect()
}

/// Whether a finding in source says what an older one did, with less doubt, or is what a new
/// marker has left of an older gap.
pub(super) fn is_only_surer(new: &Finding, older: &[Finding]) -> bool {
    let is_it = |old: &Finding| match new.rule {
        Rule::MissingBreakpoint => {
            new.call.is_some() && old.call == new.call && old.layer < new.layer
        }
        _ => {
            new.steps > 0
                && (&old.identity, &old.message) == (&new.identity, &new.message)
                && old.severity == Severity::Note
                && new.severity > Severity::Note
                && old.occurrences >= new.occurrences
        }
    };
    older.iter().any(|old| old.rule == new.rule && is_it(old))
}

/// Whether an older fault reaches more calls only in that more of those can be followed now.
pub(super) fn is_only_seen_further(new: &Finding, before: &Outcome, calls: &[ModelCall]) -> bool {
    let was_hidden = |sender: &String| {
        let [old, new] = [&before.model_calls, calls]
            .map(|side| side.iter().filter(|it| it.sender == *sender).collect_vec());
        let sinks = |calls: &[&ModelCall]| calls.iter().unique_by(|it| &it.sink).count();
        sinks(&old) == sinks(&new) && old.iter().any(|it| it.coverage != Coverage::Complete)
    };
    let is_it = |old: &Finding| {
        let times = |finding: &Finding, sender: &String| {
            finding.senders.iter().filter(|it| *it == sender).count()
        };
        let mut gained = new
            .senders
            .iter()
            .filter(|it| times(new, it) > times(old, it));
        old.occurrences < new.occurrences
            && old.severity >= new.severity
            && old.fingerprint() == new.fingerprint()
            && gained.all(was_hidden)
    };
    !new.senders.is_empty() && before.findings.iter().any(is_it)
}
