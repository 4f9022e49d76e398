//! `unordered-in-prefix`, `tool-order-changed` and `unsorted-json`: the same content in another order.

use super::{Subject, Verdict, content_of};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Disorder, Part};

pub(super) fn judge(subject: &Subject, part: &Part) -> Verdict {
    let content = content_of(part.layer);
    let Some(Cause::Order { source, of_tools }) = part.cause() else {
        let varies = part.cause() == Some(Cause::Json { varies: true });
        let doubt = if varies {
            "varies"
        } else {
            "is not known to be fixed"
        };
        return Verdict {
            rule: Rule::UnsortedJson,
            severity: if varies || part.is_required {
                Severity::Warning
            } else {
                Severity::Note
            },
            message: format!("{content} holds JSON whose key order {doubt}"),
            label: "keys are written in the order that they come",
            help: Some("serialise with sorted keys, or from a map that keeps them sorted"),
        };
    };
    let (severity, order, label) = match source {
        // One process mostly serves a whole conversation, and others do not share its turns.
        Disorder::Hash => (
            if part.layer == Layer::Messages {
                Severity::Note
            } else {
                Severity::Warning
            },
            "a hash table's order",
            "this order differs from run to run",
        ),
        Disorder::Listing => (
            Severity::Warning,
            "the file system's order",
            "this order differs from host to host",
        ),
        Disorder::Race => (
            Severity::Warning,
            "the order that tasks finish",
            "this order differs from call to call",
        ),
        // Most servers keep an order that they do not promise, so only listing for each request blocks.
        Disorder::Server => (
            if of_tools && !part.is_shared && part.place.symbol == subject.call.place.symbol {
                Severity::Warning
            } else {
                Severity::Note
            },
            "the order that a server lists them",
            "nothing promises this order",
        ),
    };
    let (rule, message) = match of_tools {
        true => (
            Rule::ToolOrderChanged,
            format!("the tools are sent in {order}"),
        ),
        false => (
            Rule::UnorderedInPrefix,
            format!("{content} lists items in {order}"),
        ),
    };
    Verdict {
        rule,
        severity,
        message,
        label,
        help: None,
    }
}
