//! `invalid-breakpoint` and `all-tools-deferred`: the other requests that the provider rejects.

use super::Subject;
use crate::finding::Finding;
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::source::facts::{Block, Flaw, Marker, Unmarkable};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    if subject.marker_provider().is_none() {
        return Vec::new();
    }
    let call = subject.call;
    let marked = call
        .blocks
        .iter()
        .filter_map(|block| Some((Some(block), block.marker.as_ref()?)));
    let mut shortest = 0;
    let mut findings = Vec::from_iter(all_deferred(subject));
    for (block, marker) in marked.chain(call.automatic_marker.iter().map(|marker| (None, marker))) {
        let is_too_long =
            marker.is_certain && marker.lifetime.is_some_and(|lifetime| lifetime < shortest);
        let out_of_order = is_too_long.then_some((
            "a longer-lived breakpoint comes after a shorter-lived one",
            "put the 1h breakpoints first",
        ));
        if let Some((message, help)) = flaw_in(marker)
            .or_else(|| misplaced(block?))
            .or(out_of_order)
        {
            let finding = subject.finding(Rule::InvalidBreakpoint, &marker.place, message);
            findings.push(Finding {
                help: help.to_owned(),
                label: "the provider rejects this".to_owned(),
                ..finding
            });
        }
        shortest = shortest.max(marker.lifetime.filter(|_| marker.is_certain).unwrap_or(0));
    }
    findings
}

fn flaw_in(marker: &Marker) -> Option<(&'static str, &'static str)> {
    Some(match marker.flaw? {
        Flaw::NotAnObject => (
            "a breakpoint is not an object",
            r#"write it as `{"type": "ephemeral"}`"#,
        ),
        Flaw::UnknownType => (
            "a breakpoint has a type that does not exist",
            "use `ephemeral`, or `default` in a Bedrock cache point",
        ),
        Flaw::UnknownLifetime => (
            "a breakpoint asks for a lifetime that does not exist",
            "use a `ttl` of `5m` or `1h`",
        ),
    })
}

fn misplaced(block: &Block) -> Option<(&'static str, &'static str)> {
    if block.is_deferred {
        return Some((
            "a deferred tool has a breakpoint",
            "move the breakpoint to the last tool that is loaded up front",
        ));
    }
    let is_certain = block.marker.as_ref()?.is_certain;
    Some(
        match block
            .unmarkable
            .filter(|&why| is_certain || why != Unmarkable::EmptyText)?
        {
            Unmarkable::EmptyText => (
                "an empty text block has a breakpoint",
                "move the breakpoint to a block that has text",
            ),
            Unmarkable::Thinking => (
                "a thinking block has a breakpoint",
                "move the breakpoint to a text or tool block",
            ),
            Unmarkable::Message => (
                "a breakpoint is on a message, not on one of its blocks",
                "move it to the message's last content block",
            ),
            Unmarkable::NothingBefore => (
                "a cache point has nothing before it",
                "put the cache point after the content that it should cache",
            ),
        },
    )
}

fn all_deferred(subject: &Subject) -> Option<Finding> {
    let tools: Vec<&Block> = subject
        .call
        .blocks
        .iter()
        .filter(|block| block.layer == Layer::Tools)
        .collect();
    let first = tools
        .first()
        .filter(|_| tools.iter().all(|tool| tool.is_deferred))?;
    let finding = subject.finding(
        Rule::AllToolsDeferred,
        &first.place,
        "every tool is deferred, so the request is rejected",
    );
    Some(Finding {
        label: "deferred, like all the others".to_owned(),
        ..finding
    })
}
