//! `history-rewritten`: old turns that are dropped or edited a little on every request.

use super::Verdict;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Certainty, Variation};

pub(super) fn judge(variation: &Variation) -> Verdict {
    let (message, label) = match variation.cause {
        Cause::Trim(_) => (
            "the oldest turns are dropped, so a full history starts differently in each request",
            "the history is cut here",
        ),
        _ => (
            "old turns are edited behind a boundary that moves with each request",
            "a turn changes here once it is no longer recent",
        ),
    };
    let is_likely = matches!(
        variation.cause,
        Cause::Trim(Certainty::Likely) | Cause::Edit(Certainty::Likely)
    );
    let severity = if is_likely {
        Severity::Warning
    } else {
        Severity::Note
    };
    Verdict {
        rule: Rule::HistoryRewritten,
        severity,
        message: message.to_owned(),
        label,
        help: None,
    }
}
