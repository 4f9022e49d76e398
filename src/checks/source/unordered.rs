//! `unordered-in-prefix`, `tool-order-changed` and `unsorted-json`: the same content in another order.

use super::{Verdict, content_of};
use crate::rules::{Rule, Severity};
use crate::source::facts::{Cause, Disorder, Variation};

pub(super) fn judge(variation: &Variation) -> Verdict {
    let content = content_of(variation.layer);
    let Cause::Order { source, of_tools } = variation.cause else {
        let doubt = if variation.cause == (Cause::Json { varies: true }) {
            "varies"
        } else {
            "is not known to be fixed"
        };
        return Verdict {
            rule: Rule::UnsortedJson,
            severity: Severity::Warning,
            message: format!("{content} holds JSON whose key order {doubt}"),
            label: "keys are written in the order that they come",
            help: Some("serialise with sorted keys, or from a map that keeps them sorted"),
        };
    };
    let (severity, order, label) = match source {
        Disorder::Hash => (
            Severity::Warning,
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
        Disorder::Server => (
            Severity::Note,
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
