//! What syntax alone says of a call or literal: its name, its keys, and the list that it is put in.

use crate::rules::source::{Behaviour, VOCABULARY, same_key, words_of};
use crate::source::form::{Entry, Kind, Op, Step, TOP_LEVEL};
use crate::source::lang::is_word;
use crate::source::program::Site;

/// How far after a message its list or `append` is looked for.
const NODES_TO_CONSUMER: usize = 2_000;

pub(super) fn names_system(written: &str) -> bool {
    words_of(written.lines().next().unwrap_or_default())
        .any(|word| VOCABULARY.system_roles.has(word))
}

/// The parts of a name such as `client.messages.create`, with an imported first part spelled out.
pub(in crate::source) fn dotted_path(mut site: Site<'_>) -> Vec<&str> {
    const LONGEST: usize = 8;
    let mut path = Vec::new();
    while path.len() < LONGEST {
        match site.op() {
            Op::Field(base, name) => {
                path.push(&**name);
                site = site.to(*base);
            }
            Op::Call { callee: inner, .. } | Op::Index(inner, _) | Op::Typed(inner, _) => {
                site = site.to(*inner)
            }
            Op::Name(name) | Op::Variable { name, .. } => {
                match import_of(site).map(Site::op) {
                    Some(Op::Import { module, member }) => {
                        path.extend(
                            member
                                .as_deref()
                                .map(|member| if member == "default" { &**name } else { member }),
                        );
                        path.extend(
                            module
                                .rsplit(|letter| !is_word(letter))
                                .filter(|part| !part.is_empty()),
                        );
                    }
                    _ => path.push(name),
                }
                break;
            }
            _ => break,
        }
    }
    path.reverse();
    path
}

/// What a name was first given, which for an imported one is its import.
fn import_of(name: Site) -> Option<Site> {
    match name.op() {
        Op::Name(global) => {
            let unit = name.unit.module.unit(None);
            Some(Site {
                unit,
                node: *unit.graph.functions[TOP_LEVEL].bindings.get(global)?,
            })
        }
        _ => Some(name.definition()),
    }
}

/// The keys that a call or literal has, and those that are assigned to it afterwards.
pub(super) fn keys_of<'p>(site: Site<'p>, entries: &'p [Entry]) -> Vec<&'p str> {
    let graph = site.unit.graph;
    let completed = graph.completed.get(&site.node);
    let assigned = completed
        .into_iter()
        .flat_map(|&last| graph.versions(last))
        .take(64)
        .filter_map(|version| match &graph[version].op {
            Op::Store { path, .. } => path.first().and_then(|step| {
                if let Step::Field(name) = step {
                    Some(name)
                } else {
                    None
                }
            }),
            _ => None,
        });
    entries
        .iter()
        .filter_map(Entry::name)
        .chain(assigned)
        .map(|name| &**name)
        .collect()
}

/// Whether the call or literal that makes an object may give it the field `name`, then or afterwards.
pub(in crate::source) fn may_set(creation: Site, name: &str) -> bool {
    let (Op::Call {
        arguments: entries, ..
    }
    | Op::Collection { entries, .. }) = creation.op()
    else {
        return false;
    };
    entries.iter().any(|entry| entry.name().is_none()) || keys_of(creation, entries).contains(&name)
}

pub(super) fn is_system_literal(site: Site, entries: &[Entry]) -> bool {
    let is_system = |entry: &Entry| {
        let role = site.to(entry.value);
        !matches!(
            role.op(),
            Op::Choice { .. } | Op::Operation(..) | Op::Variable { .. }
        ) && names_system(role.source())
    };
    let has = |wanted: &dyn Fn(&str) -> bool| {
        entries
            .iter()
            .find(|entry| entry.name().is_some_and(|name| wanted(name)))
    };
    match (site.op(), entries) {
        (
            Op::Collection {
                kind: Kind::Tuple | Kind::List,
                ..
            },
            [role, _],
        ) => {
            matches!(site.to(role.value).op(), Op::Text(role) if &**role == "system")
                && site.unit.module.holds("langchain")
        }
        _ => {
            has(&|key| same_key(key, "role")).is_some_and(is_system)
                && has(&|key| VOCABULARY.row_keys.has(key)).is_none()
        }
    }
}

/// The list that a message is written in or added to, as it is just afterwards.
pub(super) fn list_around(message: Site) -> Option<Site> {
    let graph = message.unit.graph;
    let mut holders = vec![message.node];
    for (id, node) in graph.nodes_after(message.node).take(NODES_TO_CONSUMER) {
        let holds = |entries: &[Entry]| entries.iter().any(|entry| holders.contains(&entry.value));
        match &node.op {
            Op::Collection {
                kind: Kind::List,
                entries,
                ..
            } if holds(entries) => holders.push(id),
            Op::Variable { version: inner, .. } | Op::Typed(inner, _)
                if holders.contains(inner) =>
            {
                holders.push(id)
            }
            Op::Call { callee, arguments } if holds(arguments) => {
                let name = graph.last_name(*callee).map_or("", |name| name);
                if message.library().function(name) == Some(Behaviour::Appended)
                    || message
                        .library()
                        .method(name)
                        .is_some_and(Behaviour::changes_subject)
                {
                    let changed = graph
                        .nodes_after(id)
                        .next()
                        .filter(|(_, next)| matches!(next.op, Op::Called { argument: None, .. }));
                    return Some(message.to(changed.map_or(id, |(version, _)| version)));
                }
            }
            // `history + [reminder]`
            Op::Operation(crate::source::form::Operator::Add, operands)
                if operands.iter().any(|operand| holders.contains(operand)) =>
            {
                return Some(message.to(id));
            }
            _ => {}
        }
    }
    let mut lists = holders
        .into_iter()
        .skip(1)
        .filter(|&id| matches!(graph[id].op, Op::Collection { .. }));
    lists.next().map(|list| message.to(list))
}

/// The key that a variable's name stands for, where it is passed by position.
pub(in crate::source) fn key_by_name(argument: Site) -> Option<&'static str> {
    let last = words_of(argument.last_name()?)
        .filter(|word| !VOCABULARY.list_words.has(word))
        .last()?;
    match () {
        () if VOCABULARY.history.has(last) => Some("messages"),
        () if VOCABULARY.tool_lists.has(last) => Some("tools"),
        () => None,
    }
}
