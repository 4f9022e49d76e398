//! Lowers Go's expressions.

use tree_sitter::Node;

use super::definitions::{self, annotation};
use crate::source::ir::{Builder, Entry, Kind, Label, NodeId, Op, Type};
use crate::source::lang::syntax::{children, children_of, first_child};
use itertools::Itertools;

pub(super) fn expression(builder: &mut Builder, node: Node) -> NodeId {
    builder.at(node, |builder| match node.kind() {
        "identifier" | "type_identifier" | "package_identifier" => {
            builder.read(builder.source(node))
        }
        "selector_expression" => {
            let base = builder.lower_field(node, "operand", expression);
            builder.field(base, builder.source_of(node, "field"))
        }
        "qualified_type" => {
            let package = builder.lower_field(node, "package", expression);
            builder.field(package, builder.source_of(node, "name"))
        }
        "index_expression" => {
            let base = builder.lower_field(node, "operand", expression);
            let key = builder.lower_field(node, "index", expression);
            builder.index(base, key)
        }
        "slice_expression" => {
            let base = builder.lower_field(node, "operand", expression);
            let start = builder.lower_optional(node, "start", expression);
            let end = builder.lower_optional(node, "end", expression);
            builder.add(Op::Slice { base, start, end })
        }
        "call_expression" => call(builder, node),
        "composite_literal" => {
            let declared = annotation(builder, node, "type");
            composite(
                builder,
                node.child_by_field_name("body").unwrap_or(node),
                declared,
            )
        }
        "interpreted_string_literal" | "raw_string_literal" => {
            let whole = builder.span_of(node);
            let inside = whole.start + 1..whole.end.saturating_sub(1);
            if node.kind().starts_with("raw") {
                builder.raw(inside)
            } else {
                builder.escaped(inside)
            }
        }
        "int_literal" | "float_literal" => builder.number(node),
        "true" | "false" => builder.add(Op::Flag(node.kind() == "true")),
        "nil" => builder.add(Op::Nothing),
        "func_literal" => definitions::function(builder, node),
        "type_conversion_expression" => builder.lower_field(node, "operand", expression),
        "type_assertion_expression" => {
            let value = builder.lower_field(node, "operand", expression);
            let declared = annotation(builder, node, "type");
            builder.typed(value, declared)
        }
        "binary_expression" => builder.lower_binary(node, expression),
        "unary_expression" => {
            let operand = builder.lower_field(node, "operand", expression);
            builder.unary(builder.source_of(node, "operator"), operand)
        }
        kind => {
            let last = builder.lower_values(children(node), expression).pop();
            let value =
                last.filter(|_| matches!(kind, "parenthesized_expression" | "variadic_argument"));
            value.unwrap_or_else(|| builder.add(Op::Unknown))
        }
    })
}

fn call<'t>(builder: &mut Builder, node: Node<'t>) -> NodeId {
    let mut written = children_of(node, "arguments");
    // `sort.Sort(byName(items))` sorts the items themselves.
    if let &[view] = &written[..]
        && builder.sorts_view(builder.source_of(node, "function"))
    {
        let inner = |it: &Node<'t>| children_of(*it, "arguments").into_iter().exactly_one().ok();
        written = Vec::from_iter(std::iter::successors(Some(view), inner).last());
    }
    if let ("make" | "new", Some(made)) = (builder.source_of(node, "function"), written.first()) {
        if !made.kind().ends_with("_type") && !made.kind().ends_with("identifier") {
            return expression(builder, *made);
        }
        let declared = definitions::declared(builder, *made, 0);
        return collection(builder, declared, Vec::new());
    }
    let arguments = |builder: &mut Builder| {
        let label = |argument: &Node| {
            if argument.kind() == "variadic_argument" {
                Label::Spread
            } else {
                Label::None
            }
        };
        written
            .iter()
            .map(|argument| Entry {
                label: label(argument),
                value: expression(builder, *argument),
            })
            .collect()
    };
    match node.child_by_field_name("function") {
        Some(callee) if callee.kind() == "selector_expression" => {
            let receiver = builder.lower_field(callee, "operand", expression);
            let arguments = arguments(builder);
            builder.call_method(receiver, builder.source_of(callee, "field"), arguments)
        }
        _ => {
            let callee = builder.lower_field(node, "function", expression);
            let arguments = arguments(builder);
            builder.call(callee, arguments)
        }
    }
}

/// The braces of a composite literal, whose type an outer one may imply.
fn composite(builder: &mut Builder, body: Node, declared: Option<Type>) -> NodeId {
    let is_map = declared
        .as_ref()
        .is_some_and(|declared| &*declared.word == "map");
    let element = |builder: &mut Builder, node: Node| match first_child(node).unwrap_or(node) {
        braces if braces.kind() == "literal_value" => builder.at(braces, |builder| {
            composite(
                builder,
                braces,
                declared
                    .as_ref()
                    .and_then(|declared| declared.arguments.first().cloned()),
            )
        }),
        value => expression(builder, value),
    };
    let entry = |node: Node| match children(node)[..] {
        [key, value] if node.kind() == "keyed_element" => {
            let value = element(builder, value);
            if is_map || builder.source(key).starts_with('"') {
                let key = element(builder, key);
                builder.keyed(key, value)
            } else {
                builder.named(builder.source(key), value)
            }
        }
        _ => Entry::plain(element(builder, node)),
    };
    let entries = children(body).into_iter().map(entry).collect();
    collection(builder, declared, entries)
}

fn collection(builder: &mut Builder, declared: Option<Type>, entries: Vec<Entry>) -> NodeId {
    match declared {
        Some(declared) if declared.path == NodeId::UNSET => {
            let kind = if &*declared.word == "map" {
                Kind::Map
            } else {
                Kind::List
            };
            let literal = builder.collection(kind, entries);
            builder.typed(literal, Some(declared))
        }
        _ => builder.add(Op::Collection {
            kind: Kind::Map,
            of_type: declared.map(|named| named.path),
            entries,
        }),
    }
}
