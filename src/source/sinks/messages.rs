//! What syntax alone says of a system message: where it is complete, and whether it leads a prompt.

use super::shapes::dotted_path;
use crate::rules::source::{VOCABULARY, words_of};
use crate::source::form::{Guard, Op};
use crate::source::program::Site;

/// Whether turns may come before it, whatever the `list` that it is put in is seen to hold.
pub(in crate::source) fn may_follow_turns(message: Site, list: Site) -> bool {
    is_added_to_history(message) || is_one_of_many(message, list)
}

/// `conversation.add(role="system", …)` and `yield Message(…)` may come after any number of turns.
fn is_added_to_history(message: Site) -> bool {
    let path = message.named().map(dotted_path).unwrap_or_default();
    message.text_before().ends_with("yield ")
        || matches!(path[..], [.., receiver, method] if VOCABULARY.history.within(receiver) && words_of(method).next() == Some("add"))
}

/// Whether it is one of the messages that a loop makes from its items, and starts no list of its own.
fn is_one_of_many(message: Site, list: Site) -> bool {
    let graph = list.unit.graph;
    let first = graph
        .versions(list.node)
        .last()
        .map(|first| &graph[graph.definition(first)].op);
    let innermost = graph.guards(message.node).find_map(|guard| match guard {
        Guard::Loop(within) => Some(within),
        _ => None,
    });
    let within = match first {
        Some(Op::Carried { within, .. }) => Some(*within),
        _ => innermost.filter(|_| list == message),
    };
    let over = within.and_then(|within| graph.loops[within].over);
    over.is_some_and(|over| list.to(over).used_name() != Some("range"))
}

/// The call of a method on what `site` gives.
pub(in crate::source) fn chained(site: Site) -> Option<Site> {
    let graph = site.unit.graph;
    let (method, _) = graph
        .nodes_after(site.node)
        .take(256)
        .find(|(_, node)| matches!(node.op, Op::Field(base, _) if base == site.node))?;
    let (call, _) = graph
        .nodes_after(method)
        .next()
        .filter(|(_, node)| matches!(node.op, Op::Call { callee, .. } if callee == method))?;
    Some(site.to(call))
}
