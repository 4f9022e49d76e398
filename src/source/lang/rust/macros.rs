//! Lowers the macros that build text, lists and JSON, or hold asynchronous code. The grammar leaves
//! their arguments as tokens.

use std::ops::Range;

use tree_sitter::Node;

use super::RUST;
use super::expressions::expression;
use crate::source::ir::{Builder, Entry, Kind, NodeId, Op};
use crate::source::lang::syntax::{children, first_child};

/// The arguments are parsed as the elements of this array.
const OPENING: &str = "const _: _ = [";

pub(super) fn lower(builder: &mut Builder, node: Node) -> NodeId {
    let name = builder
        .source_of(node, "macro")
        .rsplit(':')
        .next()
        .unwrap_or_default();
    let Some(tokens) = children(node).pop() else {
        return NodeId::UNSET;
    };
    let whole = builder.span_of(tokens);
    let inside = whole.start + 1..whole.end.saturating_sub(1);
    match name {
        "format" | "format_args" | "formatdoc" | "formatcp" => parsed(builder, inside, format),
        "write" | "writeln" | "writedoc" => parsed(builder, inside, |builder, arguments| {
            let Some((target, rest)) = arguments.split_first() else {
                return NodeId::UNSET;
            };
            let target = expression(builder, *target);
            let mut text = vec![format(builder, rest)];
            text.extend((name == "writeln").then(|| builder.literal("\n")));
            let text = builder.concat(text);
            builder.call_method(target, "push_str", vec![Entry::plain(text)])
        }),
        "vec" | "concat" | "concatcp" | "indoc" | "include_str" => {
            parsed(builder, inside, |builder, arguments| {
                let values = builder.lower_values(arguments.to_vec(), expression);
                match name {
                    "vec" => builder
                        .collection(Kind::List, values.into_iter().map(Entry::plain).collect()),
                    "include_str" => {
                        builder.call_built_in(name, values.into_iter().map(Entry::plain).collect())
                    }
                    _ => builder.concat(values),
                }
            })
        }
        "stream" | "try_stream" => parsed(builder, whole, first),
        "select" | "select_biased" => select(builder, &tokens_inside(tokens)),
        "join" | "try_join" => parsed(builder, inside, |builder, futures| {
            let values = builder.lower_values(futures.to_vec(), expression);
            builder.collection(Kind::Tuple, values.into_iter().map(Entry::plain).collect())
        }),
        "json" => json(builder, &tokens_inside(tokens)),
        "panic" | "bail" | "unreachable" | "todo" | "unimplemented" => builder.abandon(),
        "context" => context(builder, &tokens_inside(tokens)),
        // Any other is taken for a function, where its value is used or it is given code to run.
        _ if is_used(node) || holds_closure(tokens) => {
            parsed(builder, inside, |builder, arguments| {
                let values = builder.lower_values(arguments.to_vec(), expression);
                builder.call_built_in(name, values.into_iter().map(Entry::plain).collect())
            })
        }
        // A statement such as `println!` leaves no node, so adding one changes no graph.
        _ => NodeId::UNSET,
    }
}

fn is_used(node: Node) -> bool {
    let is_bound = |parent: Node| parent.kind() == "let_declaration";
    node.next_sibling().is_none_or(|it| it.kind() != ";") || node.parent().is_some_and(is_bound)
}

/// Whether one of a macro's arguments is a closure with a block for its body.
fn holds_closure(arguments: Node) -> bool {
    let is_block = |it: &Node| it.child(0).is_some_and(|it| it.kind() == "{");
    let tokens = tokens_inside(arguments);
    tokens
        .array_windows()
        .any(|[bar, body]| matches!(bar.kind(), "|" | "||") && is_block(body))
}

/// A template's data: `name => value`, or a variable under its own name.
fn context(builder: &mut Builder, tokens: &[Node]) -> NodeId {
    let entry = |member: &[Node]| {
        let value = parsed_tokens(builder, member.get(2..).unwrap_or(member));
        Some(builder.named(builder.source(*member.first()?), value))
    };
    let entries = tokens
        .split(|it| it.kind() == ",")
        .filter_map(entry)
        .collect();
    builder.collection(Kind::Map, entries)
}

/// Parses the file's text at `span` as a list of expressions.
fn parsed(
    builder: &mut Builder,
    span: Range<usize>,
    lower: impl FnOnce(&mut Builder, &[Node]) -> NodeId,
) -> NodeId {
    let wrapped = format!(
        "{OPENING}{}\n];",
        builder.text.get(span.clone()).unwrap_or_default()
    );
    let Some(tree) = RUST.parse("".as_ref(), &wrapped, &[]) else {
        return builder.add(Op::Unknown);
    };
    let array = first_child(tree.root_node()).and_then(|item| item.child_by_field_name("value"));
    let outer = std::mem::replace(
        &mut builder.shift,
        span.start as isize - OPENING.len() as isize,
    );
    let value = lower(builder, &array.map(children).unwrap_or_default());
    builder.shift = outer;
    value
}

fn first(builder: &mut Builder, expressions: &[Node]) -> NodeId {
    let first = expressions.first();
    first.map_or(NodeId::UNSET, |it| expression(builder, *it))
}

fn parsed_tokens(builder: &mut Builder, tokens: &[Node]) -> NodeId {
    let ends = tokens.first().zip(tokens.last());
    let span = ends.map(|(from, to)| builder.span_of(*from).start..builder.span_of(*to).end);
    span.map_or(NodeId::UNSET, |span| parsed(builder, span, first))
}

/// One of the arms `pattern = future => handler` runs.
fn select(builder: &mut Builder, mut tokens: &[Node]) -> NodeId {
    let position = |tokens: &[Node], kind| tokens.iter().position(|it| it.kind() == kind);
    let mut arms = Vec::new();
    while let Some(arrow) = position(tokens, "=>") {
        let (head, rest) = (&tokens[..arrow], &tokens[arrow + 1..]);
        let length = match rest.first() {
            Some(block) if builder.source(*block).starts_with('{') => 1,
            _ => position(rest, ",").unwrap_or(rest.len()),
        };
        let (pattern, future) = head.split_at(position(head, "=").unwrap_or(head.len()));
        let future = parsed_tokens(builder, future.get(1..).unwrap_or_default());
        arms.push((pattern.last().copied(), future, &rest[..length]));
        tokens = &rest[length..];
    }
    builder.cases(
        arms,
        |builder, _| Some(builder.add(Op::Unknown)),
        |builder, (pattern, future, handler)| {
            builder.block(|builder| {
                // In `Some(name)`, the name stands in a tree of its own.
                let names = pattern.into_iter().flat_map(|it| [vec![it], children(it)]);
                for name in names.flatten().filter(|it| it.kind() == "identifier") {
                    builder.declare(builder.source(name), future);
                }
                parsed_tokens(builder, handler)
            })
        },
    )
}

/// The bytes between a string's quotes.
pub(super) fn inside(builder: &Builder, string: Node) -> Range<usize> {
    let (written, start) = (builder.source(string), builder.span_of(string).start);
    let opening = written.find('"').map_or(0, |quote| quote + 1);
    start + opening..start + written.rfind('"').unwrap_or_default().max(opening)
}

pub(super) fn piece(builder: &mut Builder, string: Node, span: Range<usize>) -> NodeId {
    if string.kind() == "raw_string_literal" {
        builder.raw(span)
    } else {
        builder.escaped(span)
    }
}

fn format(builder: &mut Builder, arguments: &[Node]) -> NodeId {
    let Some((&template, rest)) = arguments.split_first() else {
        return builder.literal("\n");
    };
    let mut argument = |node: &Node| match node
        .child_by_field_name("right")
        .filter(|_| node.kind() == "assignment_expression")
    {
        Some(value) => (builder.source_of(*node, "left"), expression(builder, value)),
        None => ("", expression(builder, *node)),
    };
    let values: Vec<(&str, NodeId)> = rest.iter().map(&mut argument).collect();
    if !template.kind().ends_with("string_literal") {
        let template = expression(builder, template);
        return builder.concat(
            [template]
                .into_iter()
                .chain(values.iter().map(|(_, value)| *value))
                .collect(),
        );
    }
    let span = inside(builder, template);
    let (mut parts, mut from, mut next) = (Vec::new(), span.start, 0..);
    for hole in holes(builder.text, span.clone()) {
        let text = piece(builder, template, from..hole.start);
        parts.push(builder.with_single_braces(text));
        from = hole.end;
        let name = builder.text[hole.start + 1..hole.end - 1]
            .split(':')
            .next()
            .unwrap_or_default();
        let position = if name.is_empty() {
            next.next()
        } else {
            name.parse().ok()
        };
        let given = position.map_or_else(
            || values.iter().find(|(key, _)| *key == name),
            |position| values.get(position),
        );
        parts.push(given.map_or_else(
            || builder.spanning(hole, |builder| builder.read(name)),
            |(_, value)| *value,
        ));
    }
    let text = piece(builder, template, from..span.end);
    parts.push(builder.with_single_braces(text));
    builder.concat(parts)
}

/// Each `{…}` of a format string.
fn holes(text: &str, span: Range<usize>) -> Vec<Range<usize>> {
    let mut holes = Vec::new();
    let mut at = span.start;
    let find = |from: usize, brace: char| Some(from + text.get(from..span.end)?.find(brace)?);
    while let Some(open) = find(at, '{') {
        if text[open..].starts_with("{{") {
            at = open + 2;
            continue;
        }
        let Some(close) = find(open, '}') else { break };
        at = close + 1;
        holes.extend((!text[..open].ends_with("\\u")).then_some(open..at));
    }
    holes
}

fn tokens_inside(tree: Node) -> Vec<Node> {
    let tokens: Vec<Node> = tree
        .children(&mut tree.walk())
        .filter(|token| !token.is_extra())
        .collect();
    tokens
        .get(1..tokens.len().saturating_sub(1))
        .unwrap_or_default()
        .to_vec()
}

fn json(builder: &mut Builder, tokens: &[Node]) -> NodeId {
    let (Some(&first), Some(&last)) = (tokens.first(), tokens.last()) else {
        return builder.add(Op::Unknown);
    };
    let span = builder.span_of(first).start..builder.span_of(last).end;
    builder.spanning(span.clone(), |builder| {
        match (first == last, first.kind(), builder.source(first).get(..1)) {
            (true, "token_tree", Some(bracket @ ("{" | "["))) => {
                let inner = tokens_inside(first);
                let members = inner
                    .split(|token| token.kind() == ",")
                    .filter(|member| !member.is_empty());
                let is_object = bracket == "{";
                let entries = members
                    .map(|member| json_member(builder, member, is_object))
                    .collect();
                builder.collection(if is_object { Kind::Map } else { Kind::List }, entries)
            }
            (
                true,
                "string_literal" | "raw_string_literal" | "integer_literal" | "boolean_literal",
                _,
            ) => expression(builder, first),
            _ if builder.source(first) == "null" => builder.add(Op::Nothing),
            _ => parsed(builder, span, |builder, values| {
                let values = values
                    .iter()
                    .map(|value| Entry::plain(expression(builder, *value)))
                    .collect();
                builder.call_built_in("serde_json.to_value", values)
            }),
        }
    })
}

fn json_member(builder: &mut Builder, tokens: &[Node], is_keyed: bool) -> Entry {
    match tokens
        .iter()
        .position(|token| token.kind() == ":")
        .filter(|_| is_keyed)
    {
        Some(colon) => {
            let key = json(builder, &tokens[..colon]);
            let value = json(builder, &tokens[colon + 1..]);
            builder.keyed(key, value)
        }
        None => Entry::plain(json(builder, tokens)),
    }
}
