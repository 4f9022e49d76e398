//! Lowers Rust's items, statements and patterns.

mod definitions;
mod expressions;
mod imports;
mod macros;

use tree_sitter::Node;

use super::syntax::{children, has_token};
use super::{Front, Language, braces};
use crate::source::ir::{Builder, Name, NodeId, Op};
use definitions::{annotation, function, implementation, named_type};
use expressions::expression;

pub(super) static RUST: Language = Language {
    table: "rust",
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    respell: |text| text.into(),
    front: Front::TreeSitter(lower),
    outline: Some(braces::rust_outline),
    locate: imports::locate,
    test_modules: imports::test_modules,
};

fn lower(builder: &mut Builder, root: Node, owner: Option<&Name>) {
    statements(builder, root, owner);
}

/// Lowers what a file, block or `impl` holds, and gives the value of its last expression.
fn statements(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
    let mut last = NodeId::UNSET;
    let mut is_test = false;
    for child in children(node) {
        if child.kind() == "attribute_item" {
            is_test |= braces::marks_test(builder.source(child));
        } else if !std::mem::take(&mut is_test) {
            last = builder.at(child, |builder| statement(builder, child, owner));
        }
    }
    last
}

fn statement(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
    match node.kind() {
        "expression_statement" => {
            let value = builder
                .lower_first(node, expression)
                .unwrap_or(NodeId::UNSET);
            return if has_token(node, ";") {
                NodeId::UNSET
            } else {
                value
            };
        }
        "let_declaration" | "const_item" | "static_item" => {
            let value = builder.lower_field(node, "value", expression);
            let declared = annotation(builder, node, "type");
            let value = builder.typed(value, declared);
            let pattern = node
                .child_by_field_name("pattern")
                .or(node.child_by_field_name("name"));
            match pattern
                .filter(|_| node.kind() != "let_declaration")
                .zip(owner)
            {
                Some((name, owner)) => builder.initializer(owner, builder.source(name), |_| value),
                None if node.kind() == "let_declaration" => pattern
                    .into_iter()
                    .for_each(|pattern| bind(builder, pattern, value)),
                None => builder.declare(builder.source_of(node, "name"), value),
            }
        }
        "function_item" => _ = function(builder, node, owner),
        "struct_item" | "enum_item" | "trait_item" | "type_item" => named_type(builder, node),
        "impl_item" => implementation(builder, node),
        "use_declaration" => node
            .child_by_field_name("argument")
            .into_iter()
            .for_each(|tree| imports::lower(builder, tree, "")),
        "mod_item" => {
            let (name, body) = (
                builder.source_of(node, "name"),
                node.child_by_field_name("body"),
            );
            imports::declare_module(builder, name, body.is_some());
            body.into_iter()
                .for_each(|body| _ = statements(builder, body, None));
        }
        "ERROR" => _ = statements(builder, node, owner),
        "macro_definition"
        | "function_signature_item"
        | "inner_attribute_item"
        | "associated_type" => {}
        _ => return expression(builder, node),
    }
    NodeId::UNSET
}

/// Declares the variables of a pattern. The `x` of `Variant(x)` holds the value itself.
fn bind(builder: &mut Builder, pattern: Node, value: NodeId) {
    builder.at(pattern, |builder| {
        let variant = pattern.child_by_field_name("type");
        let parts = children(pattern)
            .into_iter()
            .filter(|part| Some(*part) != variant);
        match pattern.kind() {
            "identifier" | "shorthand_field_identifier" => {
                let name = builder.source(pattern);
                if !name.starts_with(char::is_uppercase) {
                    builder.declare(name, value);
                }
            }
            "tuple_pattern" | "slice_pattern" => {
                for (position, part) in parts.enumerate() {
                    let item = builder.item(value, position);
                    bind(builder, part, item);
                }
            }
            "field_pattern" => {
                let member = builder.field(value, builder.source_of(pattern, "name"));
                parts
                    .rev()
                    .take(1)
                    .for_each(|inner| bind(builder, inner, member));
            }
            "tuple_struct_pattern" if builder.source_of(pattern, "type") == "Err" => {
                let unknown = builder.add(Op::Unknown);
                parts.for_each(|part| bind(builder, part, unknown));
            }
            "tuple_struct_pattern" => {
                let value = definitions::held_by(builder, pattern, value);
                parts.for_each(|part| match part.kind() {
                    "identifier" => builder.declare_reference(builder.source(part), value),
                    _ => bind(builder, part, value),
                });
            }
            "scoped_identifier" => {}
            _ => parts.for_each(|part| bind(builder, part, value)),
        }
        NodeId::UNSET
    });
}
