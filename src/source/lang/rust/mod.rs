//! Lowers Rust's items, statements and patterns.

mod expressions;
mod imports;
mod macros;

use tree_sitter::Node;

use super::syntax::{children, children_of, first_child, has_token};
use super::{Language, braces};
use crate::source::form::{Builder, Class, Header, Name, NodeId, Op, Takes, Type};
use expressions::{expression, field};

pub(super) static RUST: Language = Language {
    table: "rust",
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    lower,
    outline: Some(braces::rust_outline),
    locate: imports::locate,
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
            let value = first_child(node).map_or(NodeId::UNSET, |inner| expression(builder, inner));
            return if has_token(node, ";") {
                NodeId::UNSET
            } else {
                value
            };
        }
        "let_declaration" | "const_item" | "static_item" => {
            let (value, declared) = (
                field(builder, node, "value"),
                annotation(builder, node, "type"),
            );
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
        "mod_item" => match node.child_by_field_name("body") {
            Some(body) => _ = statements(builder, body, None),
            None => imports::declare_module(builder, builder.source_of(node, "name")),
        },
        "ERROR" => _ = statements(builder, node, owner),
        "macro_definition"
        | "function_signature_item"
        | "inner_attribute_item"
        | "associated_type" => {}
        _ => return expression(builder, node),
    }
    NodeId::UNSET
}

fn function(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
    let name = builder.source_of(node, "name");
    let returns = annotation(builder, node, "return_type");
    let header = Header {
        name: builder.name(name),
        owner: owner.cloned(),
        returns,
        ..Header::default()
    };
    let function = builder.function(header, |builder| {
        if let Some(owner) = owner {
            let class = builder.read(owner);
            builder.declare("Self", class);
        }
        children_of(node, "parameters")
            .into_iter()
            .for_each(|node| parameter(builder, node));
        field(builder, node, "body")
    });
    if owner.is_none() && !name.is_empty() {
        builder.declare(name, function);
    }
    function
}

fn parameter(builder: &mut Builder, node: Node) {
    let pattern = node.child_by_field_name("pattern").unwrap_or(node);
    match pattern.kind() {
        "attribute_item" => {}
        "self_parameter" | "self" => builder.receiver("self"),
        kind => {
            let declared = annotation(builder, node, "type");
            let name = if kind == "identifier" {
                builder.source(pattern)
            } else {
                ""
            };
            let value = builder.at(pattern, |builder| {
                builder.parameter(name, Takes::One, None, declared)
            });
            if name.is_empty() {
                bind(builder, pattern, value);
            }
        }
    }
}

/// Declares the variables of a pattern. `Some(x)` and `Ok(x)` hold the value itself.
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
            "tuple_struct_pattern"
                if !matches!(builder.source_of(pattern, "type"), "Some" | "Ok") =>
            {
                let unknown = builder.add(Op::Unknown);
                parts.for_each(|part| bind(builder, part, unknown));
            }
            "scoped_identifier" => {}
            _ => parts.for_each(|part| bind(builder, part, value)),
        }
        NodeId::UNSET
    });
}

fn named_type(builder: &mut Builder, node: Node) {
    let name = builder.name(builder.source_of(node, "name"));
    let members = children_of(node, "body")
        .into_iter()
        .filter(|member| member.kind() == "field_declaration");
    let fields = members.map(|member| {
        (
            builder.name(builder.source_of(member, "name")),
            annotation(builder, member, "type"),
        )
    });
    let (fields, is_interface) = (fields.collect(), node.kind() == "trait_item");
    if let Some(body) = node.child_by_field_name("body").filter(|_| is_interface) {
        statements(builder, body, Some(&name));
    }
    let alias_of = annotation(builder, node, "type");
    builder.class(Class {
        name,
        fields,
        is_interface,
        alias_of,
        bases: Vec::new(),
    });
}

fn implementation(builder: &mut Builder, node: Node) {
    if let (Some(owner), Some(body)) = (
        annotation(builder, node, "type"),
        node.child_by_field_name("body"),
    ) {
        statements(builder, body, Some(&owner.word));
    }
}

fn annotation(builder: &mut Builder, node: Node, name: &str) -> Option<Type> {
    declared(builder, node.child_by_field_name(name)?, 0)
}

fn declared(builder: &mut Builder, node: Node, depth: usize) -> Option<Type> {
    let mut inner = |node: Node| declared(builder, node, depth + 1);
    match node.kind() {
        _ if depth > 12 => None,
        "reference_type" => inner(node.child_by_field_name("type")?),
        "dynamic_type" | "abstract_type" | "bounded_type" | "type_arguments" => {
            children(node).into_iter().find_map(inner)
        }
        "array_type" => {
            let element = node.child_by_field_name("element").and_then(inner);
            Some(builder.built_in_type("Vec", element.into_iter().collect()))
        }
        "generic_type" => {
            let arguments = children_of(node, "type_arguments")
                .into_iter()
                .filter_map(&mut inner)
                .collect();
            Some(Type {
                arguments,
                ..inner(node.child_by_field_name("type")?)?
            })
        }
        "type_identifier" | "scoped_type_identifier" => {
            let path = expression(builder, node);
            builder.named_type(path, Vec::new())
        }
        "primitive_type" | "tuple_type" | "unit_type" => {
            Some(builder.built_in_type(builder.source(node), Vec::new()))
        }
        _ => None,
    }
}
