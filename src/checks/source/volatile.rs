//! `clock-in-prefix` and `random-in-prefix`: graded by how often the value is made, and how it is printed.

use super::{Subject, Verdict, content_of};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Part, Rate};

pub(super) fn judge(subject: &Subject, part: &Part) -> Verdict {
    let (rule, what, label) = match (part.cause(), part.rate) {
        (Some(Cause::Clock), Rate::Daily) => {
            (Rule::ClockInPrefix, "the date", "the date is read here")
        }
        (Some(Cause::Clock), _) => (Rule::ClockInPrefix, "the time", "the clock is read here"),
        _ => (
            Rule::RandomInPrefix,
            "a random value",
            "a new value is drawn here",
        ),
    };
    let asks_for_nothing = subject.needs_markers() && subject.call.markers().next().is_none();
    let (severity, when) = match part.rate {
        Rate::Daily => (Severity::Note, "every day"),
        Rate::Hourly => (Severity::Note, "with each hour or window"),
        Rate::Process => (Severity::Warning, "with each process"),
        Rate::Request if part.is_shared => (Severity::Warning, "with each turn"),
        // What is only part of a prompt may be built once for a whole run of an agent.
        Rate::Request
            if subject.call.is_fragment && subject.call.by_shape && !subject.call.is_in_loop =>
        {
            (Severity::Warning, "each time that it is built")
        }
        Rate::Request if asks_for_nothing => (Severity::Warning, "on every request"),
        Rate::Request => (Severity::Error, "on every request"),
        Rate::Maybe => (Severity::Warning, "whenever it is set again"),
        _ => (Severity::Warning, "with each conversation"),
    };
    let help = match part.layer {
        Layer::Tools => Some(
            "keep tool definitions fixed, and give the value in a tool result or the newest user message",
        ),
        Layer::Messages => {
            Some("put it in the newest user message only, and store that message as it was sent")
        }
        Layer::System => None,
    };
    let message = format!(
        "{} holds {what}, so it changes {when}",
        content_of(part.layer)
    );
    Verdict {
        rule,
        severity,
        message,
        label,
        help,
    }
}
