//! `clock-in-prefix` and `random-in-prefix`: graded by how often the value is made, and how it is formatted.

use super::{Subject, Verdict, content_of};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Grain, Lifetime, Variation};

pub(super) fn judge(variation: &Variation, subject: &Subject) -> Verdict {
    let (rule, what, label) = match variation.cause {
        Cause::Clock(Grain::Day) => (Rule::ClockInPrefix, "the date", "the date is read here"),
        Cause::Clock(_) => (Rule::ClockInPrefix, "the time", "the clock is read here"),
        Cause::InboundId => (
            Rule::RandomInPrefix,
            "the request's id",
            "this differs in each request",
        ),
        _ => (
            Rule::RandomInPrefix,
            "a random value",
            "a new value is drawn here",
        ),
    };
    let (severity, when) = match (variation.cause, variation.lifetime) {
        (Cause::Clock(Grain::Day), _) => (Severity::Note, "every day"),
        (Cause::Clock(Grain::Window), _) => (Severity::Note, "with each hour or window"),
        (_, Lifetime::Process) => (Severity::Warning, "with each process"),
        (_, Lifetime::Object | Lifetime::Stored) => {
            (Severity::Warning, "with each object that keeps it")
        }
        (Cause::InboundId, _) => (Severity::Warning, "on every request"),
        _ if subject.asks_for_nothing() => (Severity::Warning, "on every request"),
        _ => (Severity::Error, "on every request"),
    };
    let help = match variation.layer {
        Layer::Tools => Some(
            "keep tool definitions fixed, and give the value in a tool result or the newest user message",
        ),
        Layer::Messages => {
            Some("put it in the newest user message only, and store that message as it was sent")
        }
        Layer::System => None,
    };
    Verdict {
        rule,
        severity,
        message: format!(
            "{} holds {what}, so it changes {when}",
            content_of(variation.layer)
        ),
        label,
        help,
    }
}
