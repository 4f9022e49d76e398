//! `tool-set-changed`: a tool list that depends on the step, the user or the program's state.

use super::Verdict;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Certainty, Variation};

pub(super) fn judge(variation: &Variation) -> Verdict {
    let (severity, message, label) = match variation.cause {
        Cause::Gate(Certainty::Likely) => (
            Severity::Warning,
            "the tool list changes from request to request",
            "this decides which tools are sent",
        ),
        Cause::Gate(Certainty::Possible) => (
            Severity::Note,
            "the tool list may change from request to request",
            "this decides which tools are sent",
        ),
        _ => (
            Severity::Warning,
            "the tool list grows while the conversation runs",
            "added in the loop that calls the model",
        ),
    };
    Verdict {
        rule: Rule::ToolSetChanged,
        severity,
        message: message.to_owned(),
        label,
        help: None,
    }
}
