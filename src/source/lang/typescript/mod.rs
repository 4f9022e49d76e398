//! Lowers the statements of TypeScript and JavaScript.

mod definitions;
mod expressions;
mod imports;

use std::path::Path;

use tree_sitter::Node;

use super::syntax::{children, children_of, fields, first_child, has_token};
use super::{Front, Language};
use crate::source::ir::{Builder, Name, NodeId, Op, Operator};
use expressions::expression;

pub(super) static TYPESCRIPT: Language = Language {
    table: "typescript",
    grammar,
    front: Front::TreeSitter(lower),
    outline: None,
    locate: imports::locate,
};

/// `<T>value` is a cast in a `.ts` file and markup anywhere else.
fn grammar(path: &Path) -> tree_sitter::Language {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        _ => tree_sitter_typescript::LANGUAGE_TSX.into(),
    }
}

fn lower(builder: &mut Builder, root: Node, _: Option<&Name>) {
    builder.lower_statements(children(root), statement);
}

fn statement(builder: &mut Builder, node: Node) -> NodeId {
    builder.at(node, |builder| match node.kind() {
        "statement_block" => {
            builder.block(|builder| builder.lower_statements(children(node), statement))
        }
        "expression_statement" | "ERROR" | "else_clause" => {
            builder.lower_statements(children(node), statement)
        }
        "labeled_statement" => builder.lower_body(node, "body", statement),
        "lexical_declaration" | "variable_declaration" => {
            children(node)
                .into_iter()
                .for_each(|declarator| declare(builder, declarator));
            NodeId::UNSET
        }
        "function_declaration" | "generator_function_declaration" => {
            let function = definitions::function(builder, node, None);
            builder.declare(builder.source_of(node, "name"), function);
            function
        }
        "class_declaration" | "abstract_class_declaration" => definitions::class(builder, node),
        "interface_declaration" | "type_alias_declaration" => definitions::interface(builder, node),
        "internal_module" => definitions::namespace(builder, node),
        "import_statement" => imports::import(builder, node),
        "export_statement" => imports::export(builder, node),
        "if_statement" => builder.cases(
            std::iter::once(node).chain(node.child_by_field_name("alternative")),
            |builder, case| builder.lower_optional(*case, "condition", expression),
            |builder, case| {
                if case == node {
                    builder.lower_body(node, "consequence", statement)
                } else {
                    statement(builder, case)
                }
            },
        ),
        "switch_statement" => switch(builder, node),
        "for_in_statement" => builder.block(|builder| for_each(builder, node)),
        "for_statement" | "while_statement" | "do_statement" => {
            builder.block(|builder| repeat(builder, node))
        }
        "try_statement" => {
            builder.attempt(node, fields(node, "handler"), |builder, part| {
                builder.lower_body(part, "body", statement)
            });
            node.child_by_field_name("finalizer")
                .map_or(NodeId::UNSET, |clause| {
                    builder.lower_body(clause, "body", statement)
                })
        }
        "return_statement" => {
            let value = builder.lower_first(node, expression);
            builder.give_back(value)
        }
        "throw_statement" => builder.abandon(),
        "break_statement" if ends_case(node) => NodeId::UNSET,
        "break_statement" => builder.end_round(true),
        "continue_statement" => builder.end_round(false),
        "ambient_declaration" | "enum_declaration" | "function_signature" => NodeId::UNSET,
        _ => expression(builder, node),
    })
}

fn ends_case(node: Node) -> bool {
    let mut enclosing = std::iter::successors(node.parent(), Node::parent)
        .take(6)
        .map(|outer| outer.kind());
    enclosing
        .find(|kind| {
            ["switch", "for", "while", "do"]
                .iter()
                .any(|word| kind.starts_with(word))
        })
        .is_some_and(|kind| kind.starts_with("switch"))
}

fn declare(builder: &mut Builder, declarator: Node) {
    let Some(pattern) = declarator.child_by_field_name("name") else {
        return;
    };
    let value = builder
        .lower_optional(declarator, "value", expression)
        .unwrap_or_else(|| builder.add(Op::Nothing));
    let is_function = matches!(builder.graph()[value].op, Op::Function(_));
    let declared = definitions::annotation(builder, declarator, "type").filter(|_| !is_function);
    let value = builder.typed(value, declared);
    bind(builder, pattern, value, true);
}

/// Takes `value` apart as `pattern` says, into new variables or into those that exist.
fn bind(builder: &mut Builder, pattern: Node, value: NodeId, declares: bool) -> NodeId {
    builder.at(pattern, |builder| {
        match pattern.kind() {
            "identifier" | "shorthand_property_identifier_pattern" if declares => {
                builder.declare(builder.source(pattern), value);
            }
            "object_pattern" => {
                for part in children(pattern) {
                    let key = part
                        .child_by_field_name("key")
                        .or(part.child_by_field_name("left"))
                        .unwrap_or(part);
                    let member = match part.kind() {
                        "rest_pattern" => value,
                        _ => builder.at(part, |builder| builder.field(value, builder.source(key))),
                    };
                    bind(
                        builder,
                        part.child_by_field_name("value").unwrap_or(part),
                        member,
                        declares,
                    );
                }
            }
            "array_pattern" => {
                for (position, part) in children(pattern).into_iter().enumerate() {
                    let item = if part.kind() == "rest_pattern" {
                        value
                    } else {
                        builder.item(value, position)
                    };
                    bind(builder, part, item, declares);
                }
            }
            "assignment_pattern" | "object_assignment_pattern" | "rest_pattern" => {
                let default = builder.lower_optional(pattern, "right", expression);
                let value = default.map_or(value, |default| {
                    builder.operation(Operator::Or, [value, default])
                });
                first_child(pattern).map(|inner| bind(builder, inner, value, declares));
            }
            _ => {
                let target = expression(builder, pattern);
                builder.assign(target, value);
            }
        }
        value
    })
}

fn switch(builder: &mut Builder, node: Node) -> NodeId {
    let subject = builder.lower_field(node, "value", expression);
    let mut cases = children_of(node, "body");
    cases.sort_by_key(|case| case.kind() == "switch_default");
    builder.cases(
        cases,
        |builder, case| {
            (case.kind() == "switch_case").then(|| builder.operation(Operator::Test, [subject]))
        },
        |builder, case| builder.lower_statements(fields(case, "body"), statement),
    )
}

fn for_each(builder: &mut Builder, node: Node) -> NodeId {
    let over = builder.lower_field(node, "right", expression);
    builder.repeat(Some(over), |builder| {
        let element = builder.add(if has_token(node, "in") {
            Op::Key(over)
        } else {
            Op::Element(over)
        });
        if let Some(pattern) = node.child_by_field_name("left") {
            bind(builder, pattern, element, true);
        }
        builder.lower_body(node, "body", statement);
    })
}

fn repeat(builder: &mut Builder, node: Node) -> NodeId {
    builder.lower_body(node, "initializer", statement);
    builder.repeat(None, |builder| {
        let condition = builder.lower_field(node, "condition", expression);
        builder.assume(condition);
        // It runs after `continue` too, which it would miss if it were lowered after the body.
        builder.lower_body(node, "increment", statement);
        builder.lower_body(node, "body", statement);
    })
}
