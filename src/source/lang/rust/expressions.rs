//! Lowers Rust's expressions.

use tree_sitter::Node;

use super::{annotation, bind, function, macros, statements};
use crate::source::form::{Builder, Entry, Kind, Label, NodeId, Op, Operator};
use crate::source::lang::syntax::{children, children_of, first_child};

pub(super) fn field(builder: &mut Builder, node: Node, name: &str) -> NodeId {
    match node.child_by_field_name(name) {
        Some(child) => expression(builder, child),
        None => builder.add(Op::Unknown),
    }
}

fn inner(builder: &mut Builder, node: Node) -> Option<NodeId> {
    first_child(node).map(|child| expression(builder, child))
}

fn entries(builder: &mut Builder, nodes: Vec<Node>) -> Vec<Entry> {
    let values = nodes
        .into_iter()
        .filter(|node| node.kind() != "attribute_item");
    values
        .map(|node| Entry::plain(expression(builder, node)))
        .collect()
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
                field(builder, node, "path")
            };
            builder.field(base, builder.source_of(node, "name"))
        }
        "generic_type" | "generic_type_with_turbofish" => field(builder, node, "type"),
        "field_expression" => {
            let (base, name) = (
                field(builder, node, "value"),
                builder.source_of(node, "field"),
            );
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
            builder.collection(
                if node.kind() == "array_expression" {
                    Kind::List
                } else {
                    Kind::Tuple
                },
                entries,
            )
        }
        "string_literal" | "raw_string_literal" => {
            macros::piece(builder, node, macros::inside(builder, node))
        }
        "integer_literal" | "float_literal" => builder.number(node),
        "boolean_literal" => builder.add(Op::Flag(builder.source(node) == "true")),
        "closure_expression" => function(builder, node, None),
        "block" => builder.block(|builder| statements(builder, node, None)),
        "reference_expression" | "type_cast_expression" => field(builder, node, "value"),
        "try_expression"
        | "await_expression"
        | "parenthesized_expression"
        | "async_block"
        | "unsafe_block"
        | "else_clause" => inner(builder, node).unwrap_or(NodeId::UNSET),
        "unary_expression" => {
            let operand = inner(builder, node).unwrap_or(NodeId::UNSET);
            builder.unary(node.child(0).map_or("", |symbol| symbol.kind()), operand)
        }
        "binary_expression" | "compound_assignment_expr" | "assignment_expression" => {
            binary(builder, node)
        }
        "let_condition" => {
            let value = field(builder, node, "value");
            node.child_by_field_name("pattern")
                .into_iter()
                .for_each(|pattern| bind(builder, pattern, value));
            builder.operation(Operator::Test, [value])
        }
        "if_expression" => builder.block(|builder| {
            builder.cases(
                ["consequence", "alternative"],
                |builder, part| (*part == "consequence").then(|| field(builder, node, "condition")),
                |builder, part| field(builder, node, part),
            )
        }),
        "match_expression" => matching(builder, node),
        "for_expression" | "while_expression" | "loop_expression" => {
            builder.block(|builder| repeat(builder, node))
        }
        "return_expression" => {
            let value = inner(builder, node);
            builder.give_back(value)
        }
        "break_expression" => builder.end_round(true),
        "continue_expression" => builder.end_round(false),
        _ => {
            let operands: Vec<_> = children(node)
                .into_iter()
                .map(|child| expression(builder, child))
                .collect();
            builder.operation(Operator::Test, operands)
        }
    })
}

fn binary(builder: &mut Builder, node: Node) -> NodeId {
    let (left, right) = (field(builder, node, "left"), field(builder, node, "right"));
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
        let (receiver, arguments) = (
            field(builder, callee, "value"),
            entries(builder, children_of(node, "arguments")),
        );
        builder.call_method(receiver, builder.source_of(callee, "field"), arguments)
    } else {
        let (callee, arguments) = (
            expression(builder, callee),
            entries(builder, children_of(node, "arguments")),
        );
        builder.call(callee, arguments)
    };
    // `collect::<T>()` and `from_str::<T>()` name what they make.
    let declared = annotation(builder, written, "type_arguments");
    builder.typed(call, declared)
}

fn structure(builder: &mut Builder, node: Node) -> NodeId {
    let of_type = Some(field(builder, node, "name"));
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

fn matching(builder: &mut Builder, node: Node) -> NodeId {
    let subject = field(builder, node, "value");
    let arms = children_of(node, "body");
    let last = arms.last().copied();
    builder.cases(
        arms,
        |builder, arm| (Some(*arm) != last).then(|| builder.operation(Operator::Test, [subject])),
        |builder, arm| {
            builder.block(|builder| {
                children_of(arm, "pattern")
                    .into_iter()
                    .take(1)
                    .for_each(|pattern| bind(builder, pattern, subject));
                field(builder, arm, "value")
            })
        },
    )
}

fn repeat(builder: &mut Builder, node: Node) -> NodeId {
    let over = node
        .child_by_field_name("value")
        .map(|over| expression(builder, over));
    builder.repeat(over, |builder| {
        if let Some((over, pattern)) = over.zip(node.child_by_field_name("pattern")) {
            let element = builder.add(Op::Element(over));
            bind(builder, pattern, element);
        }
        if let Some(condition) = node.child_by_field_name("condition") {
            let condition = expression(builder, condition);
            builder.assume(condition);
        }
        field(builder, node, "body");
    })
}
