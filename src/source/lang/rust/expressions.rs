//! Lowers Rust's expressions.

use tree_sitter::Node;

use super::definitions::{annotation, function};
use super::{bind, macros, statements};
use crate::source::ir::{Builder, Entry, Kind, Label, NodeId, Op, Operator};
use crate::source::lang::syntax::{children, children_of};

fn entries(builder: &mut Builder, nodes: Vec<Node>) -> Vec<Entry> {
    let values = nodes
        .into_iter()
        .filter(|node| node.kind() != "attribute_item");
    let entry = |node: Node| {
        let value = expression(builder, node);
        // A variable may itself be a mutable reference.
        if !builder.source(node).starts_with("&mut") && !builder.is_reference(value) {
            builder.protect(value);
        }
        Entry::plain(value)
    };
    values.map(entry).collect()
}

pub(super) fn expression(builder: &mut Builder, node: Node) -> NodeId {
    builder.at(node, |builder| match node.kind() {
        "identifier" if builder.source(node) == "None" => builder.add(Op::Nothing),
        "identifier" | "type_identifier" | "self" => builder.read(builder.source(node)),
        "crate" | "super" => builder.import(builder.source(node), None),
        "scoped_identifier" | "scoped_type_identifier" => {
            let is_own = builder.source_of(node, "path") == "self";
            let base = if is_own {
                builder.import("self", None)
            } else {
                builder.lower_field(node, "path", expression)
            };
            builder.field(base, builder.source_of(node, "name"))
        }
        "generic_type" | "generic_type_with_turbofish" => {
            builder.lower_field(node, "type", expression)
        }
        "field_expression" => {
            let base = builder.lower_field(node, "value", expression);
            let name = builder.source_of(node, "field");
            match name.parse() {
                Ok(position) => builder.item(base, position),
                Err(_) => builder.field(base, name),
            }
        }
        "index_expression" => match entries(builder, children(node))[..] {
            [Entry { value: base, .. }, Entry { value: key, .. }] => {
                match builder.graph()[key].op {
                    Op::Slice { start, end, .. } => builder.add(Op::Slice { base, start, end }),
                    _ => builder.index(base, key),
                }
            }
            _ => builder.add(Op::Unknown),
        },
        "range_expression" => range(builder, node),
        "call_expression" => call(builder, node),
        "macro_invocation" => macros::lower(builder, node),
        "struct_expression" => structure(builder, node),
        "array_expression" | "tuple_expression" => {
            let entries = entries(builder, children(node));
            let is_array = node.kind() == "array_expression";
            builder.collection(if is_array { Kind::List } else { Kind::Tuple }, entries)
        }
        "string_literal" | "raw_string_literal" => {
            macros::piece(builder, node, macros::inside(builder, node))
        }
        "integer_literal" | "float_literal" => builder.number(node),
        "boolean_literal" => builder.add(Op::Flag(builder.source(node) == "true")),
        "closure_expression" => function(builder, node, None),
        "block" => builder.block(|builder| statements(builder, node, None)),
        "reference_expression" | "type_cast_expression" => {
            builder.lower_field(node, "value", expression)
        }
        "await_expression" => {
            let call = builder.lower_inner(node, expression);
            builder.awaited(call)
        }
        "try_expression"
        | "parenthesized_expression"
        | "async_block"
        | "unsafe_block"
        | "else_clause" => builder
            .lower_first(node, expression)
            .unwrap_or(NodeId::UNSET),
        "unary_expression" => {
            let operand = builder
                .lower_first(node, expression)
                .unwrap_or(NodeId::UNSET);
            builder.unary(node.child(0).map_or("", |symbol| symbol.kind()), operand)
        }
        "binary_expression" | "compound_assignment_expr" | "assignment_expression" => {
            binary(builder, node)
        }
        "let_condition" => {
            let value = builder.lower_field(node, "value", expression);
            node.child_by_field_name("pattern")
                .into_iter()
                .for_each(|pattern| bind(builder, pattern, value));
            matches(builder, value, builder.source_of(node, "pattern"))
        }
        "if_expression" => builder.block(|builder| {
            builder.lower_if_else(node, expression, |builder, part| {
                builder.lower_field(node, part, expression)
            })
        }),
        "match_expression" => matching(builder, node),
        "for_expression" | "while_expression" | "loop_expression" => {
            builder.block(|builder| repeat(builder, node))
        }
        "return_expression" => {
            let value = builder.lower_first(node, expression);
            builder.give_back(value)
        }
        "break_expression" => builder.end_round(true),
        "continue_expression" => builder.end_round(false),
        _ => {
            let operands = builder.lower_values(children(node), expression);
            builder.operation(Operator::Test, operands)
        }
    })
}

fn binary(builder: &mut Builder, node: Node) -> NodeId {
    let (left, right) = builder.lower_sides(node, expression);
    match (node.kind(), builder.source_of(node, "operator")) {
        ("binary_expression", symbol) => return builder.binary(symbol, left, right),
        ("compound_assignment_expr", symbol) => _ = builder.update(symbol, left, right),
        _ if builder.source(node).starts_with('*') => builder.store(left, None, Some(right)),
        _ => builder.assign(left, right),
    }
    NodeId::UNSET
}

/// A range is a slice of nothing.
fn range(builder: &mut Builder, node: Node) -> NodeId {
    let (mut start, mut end) = (None, None);
    for bound in children(node) {
        let side = if bound.start_byte() == node.start_byte() {
            &mut start
        } else {
            &mut end
        };
        *side = Some(expression(builder, bound));
    }
    builder.add(Op::Slice {
        base: NodeId::UNSET,
        start,
        end,
    })
}

fn call(builder: &mut Builder, node: Node) -> NodeId {
    let written = node.child_by_field_name("function").unwrap_or(node);
    let callee = written
        .child_by_field_name("function")
        .filter(|_| written.kind() == "generic_function")
        .unwrap_or(written);
    let call = if callee.kind() == "field_expression" {
        let receiver = builder.lower_field(callee, "value", expression);
        let arguments = entries(builder, children_of(node, "arguments"));
        builder.call_method(receiver, builder.source_of(callee, "field"), arguments)
    } else {
        let callee = expression(builder, callee);
        let arguments = entries(builder, children_of(node, "arguments"));
        builder.call(callee, arguments)
    };
    // `collect::<T>()` and `from_str::<T>()` name what they make.
    let declared = annotation(builder, written, "type_arguments");
    builder.typed(call, declared)
}

fn structure(builder: &mut Builder, node: Node) -> NodeId {
    let of_type = Some(builder.lower_field(node, "name", expression));
    let mut entries = Vec::new();
    for member in children_of(node, "body") {
        let Some(value) = children(member)
            .pop()
            .map(|value| expression(builder, value))
        else {
            continue;
        };
        match member.kind() {
            "base_field_initializer" => entries.insert(
                0,
                Entry {
                    label: Label::SpreadNamed,
                    value,
                },
            ),
            "field_initializer" => {
                entries.push(builder.named(builder.source_of(member, "field"), value))
            }
            _ => entries.push(builder.named(builder.source(member), value)),
        }
    }
    builder.add(Op::Collection {
        kind: Kind::Map,
        of_type,
        entries,
    })
}

/// Whether `subject` matches a pattern. `None` and `Err` stand for no value.
fn matches(builder: &mut Builder, subject: NodeId, pattern: &str) -> NodeId {
    let is_absent = pattern == "None" || pattern.starts_with("Err(");
    builder.operation(
        if is_absent {
            Operator::Not
        } else {
            Operator::Test
        },
        [subject],
    )
}

fn matching(builder: &mut Builder, node: Node) -> NodeId {
    let subject = builder.lower_field(node, "value", expression);
    let arms = children_of(node, "body");
    let last = arms.last().copied();
    builder.cases(
        arms,
        |builder, arm| {
            let pattern = builder.source_of(*arm, "pattern");
            (Some(*arm) != last).then(|| match children_of(*arm, "pattern")[..] {
                [label] if matches!(label.kind(), "string_literal" | "scoped_identifier") => {
                    let label = expression(builder, label);
                    builder.operation(Operator::Equal, [subject, label])
                }
                _ => matches(builder, subject, pattern),
            })
        },
        |builder, arm| {
            if builder.source_of(arm, "pattern").starts_with("Err(") {
                builder.handle_error();
            }
            builder.block(|builder| {
                children_of(arm, "pattern")
                    .into_iter()
                    .take(1)
                    .for_each(|pattern| bind(builder, pattern, subject));
                builder.lower_field(arm, "value", expression)
            })
        },
    )
}

fn repeat(builder: &mut Builder, node: Node) -> NodeId {
    let over = builder.lower_optional(node, "value", expression);
    builder.repeat(over, |builder| {
        if let Some((over, pattern)) = over.zip(node.child_by_field_name("pattern")) {
            let element = builder.add(Op::Element(over));
            bind(builder, pattern, element);
        }
        if let Some(condition) = builder.lower_optional(node, "condition", expression) {
            builder.assume(condition);
        }
        builder.lower_field(node, "body", expression);
    })
}
