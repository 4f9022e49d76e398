//! `system-changed`: system text that varies for a reason other than a clock, chance or order.

use super::Verdict;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Variation};

pub(super) const GROWS: &str = "the system prompt grows while the conversation runs";

pub(super) fn judge(variation: &Variation) -> Verdict {
    let (severity, message, label) = match variation.cause {
        Cause::Counter => (
            Severity::Warning,
            "the system prompt holds a count that changes with each step",
            "this counts the steps",
        ),
        Cause::UserDetail => (
            Severity::Note,
            "the system prompt names the user ahead of text that all users share",
            "this differs for each user",
        ),
        _ => (
            Severity::Warning,
            GROWS,
            "added in the loop that calls the model",
        ),
    };
    Verdict {
        rule: Rule::SystemChanged,
        severity,
        message: message.to_owned(),
        label,
        help: None,
    }
}
