//! Lowers TypeScript's functions, classes and types.

use tree_sitter::Node;

use super::expressions::expression;
use super::{bind, statement};
use crate::source::ir::Kind;
use crate::source::ir::{Builder, Class, Header, Name, NodeId, Op, Role, Takes, Type};
use crate::source::lang::parts::{DEEPEST_TYPE, generic_type};
use crate::source::lang::syntax::{children, children_of, first_child, has_token};

pub(super) fn function(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
    let name = builder.source_of(node, "name");
    let role = match name {
        "constructor" if owner.is_some() => Role::Constructor,
        _ if has_token(node, "get") => Role::Getter,
        _ => Role::Plain,
    };
    let header = Header {
        name: builder.name(name),
        owner: owner.cloned(),
        role,
        concurrent: has_token(node, "async"),
        returns: annotation(builder, node, "return_type"),
        ..Header::default()
    };
    builder.function(header, |builder| {
        if owner.is_some() {
            builder.receiver("this");
        }
        let parameters = children_of(node, "parameters")
            .into_iter()
            .chain(node.child_by_field_name("parameter"));
        parameters.for_each(|node| parameter(builder, node));
        if has_token(node, "*") {
            builder.begin_producing();
        }
        match node.child_by_field_name("body") {
            Some(block) if block.kind() == "statement_block" => {
                builder.lower_statements(children(block), statement)
            }
            _ => builder.lower_field(node, "body", expression),
        }
    })
}

fn parameter(builder: &mut Builder, node: Node) {
    let pattern = node.child_by_field_name("pattern").unwrap_or(node);
    let (takes, pattern) = match pattern.kind() {
        "this" => return,
        "rest_pattern" => (
            Takes::OtherPositions,
            first_child(pattern).unwrap_or(pattern),
        ),
        _ => (Takes::One, pattern),
    };
    let default = builder.lower_optional(node, "value", expression);
    let is_optional = node.kind() == "optional_parameter";
    let default = default.or_else(|| is_optional.then(|| builder.add(Op::Nothing)));
    let declared = annotation(builder, node, "type");
    let name = if pattern.kind() == "identifier" {
        builder.source(pattern)
    } else {
        ""
    };
    builder.at(pattern, |builder| {
        let value = builder.parameter(name, takes, default, declared);
        if name.is_empty() {
            bind(builder, pattern, value, true);
        } else if has_token(node, "accessibility_modifier") || has_token(node, "readonly") {
            let receiver = builder.read("this");
            let member = builder.field(receiver, name);
            let value = builder.read(name);
            builder.assign(member, value);
        }
        value
    });
}

pub(super) fn class(builder: &mut Builder, node: Node) -> NodeId {
    let name = node
        .child_by_field_name("name")
        .map_or("default", |name| builder.source(name));
    let name = builder.name(name);
    let heritage = children(node)
        .into_iter()
        .filter(|child| child.kind() == "class_heritage");
    let bases = heritage.flat_map(children).flat_map(children);
    let bases = bases
        .filter_map(|base| declared(builder, base, 0))
        .map(|base| base.path)
        .collect();
    let mut fields = Vec::new();
    for member in children_of(node, "body") {
        builder.at(member, |builder| {
            match member.kind() {
                "method_definition" => return function(builder, member, Some(&name)),
                "public_field_definition" => fields.push(class_field(builder, member, &name)),
                _ => {}
            }
            NodeId::UNSET
        });
    }
    builder.class(Class {
        name,
        bases,
        fields,
        ..Class::default()
    })
}

fn class_field(builder: &mut Builder, node: Node, owner: &Name) -> (Name, Option<Type>) {
    let name = builder.source_of(node, "name");
    match node.child_by_field_name("value") {
        Some(method) if method.kind() == "arrow_function" => {
            let method = function(builder, method, Some(owner));
            builder.rename(method, name);
        }
        Some(value) => builder.initializer(owner, name, |builder| {
            builder.receiver("this");
            expression(builder, value)
        }),
        None => {}
    }
    (builder.name(name), annotation(builder, node, "type"))
}

/// A record of its exports. Its functions see each other as those of a file do.
pub(super) fn namespace(builder: &mut Builder, node: Node) -> NodeId {
    let members = children_of(node, "body");
    builder.lower_statements(members.clone(), statement);
    let exports = members
        .iter()
        .filter_map(|it| it.child_by_field_name("declaration"));
    let declared = exports.flat_map(|it| [vec![it], children(it)].concat());
    let names = declared.filter_map(|it| it.child_by_field_name("name"));
    let entry = |name: Node| {
        let value = builder.read(builder.source(name));
        builder.named(builder.source(name), value)
    };
    let entries = names.map(entry).collect();
    let record = builder.collection(Kind::Map, entries);
    builder.declare(builder.source_of(node, "name"), record);
    record
}

/// An interface, or a type alias.
pub(super) fn interface(builder: &mut Builder, node: Node) -> NodeId {
    let name = builder.name(builder.source_of(node, "name"));
    // Types and values have their own names, and a value's matters more.
    let existing = builder.read(&name);
    if matches!(builder.graph()[existing].op, Op::Variable { .. }) {
        return existing;
    }
    let member = |member| builder.typed_member(member, annotation);
    let value = node.child_by_field_name("value");
    let literal = value.filter(|value| value.kind() == "object_type");
    let members = literal.map_or_else(|| children_of(node, "body"), children);
    let fields = members.into_iter().map(member).collect();
    let alias_of = value.and_then(|value| declared(builder, value, 0));
    let extended = children(node)
        .into_iter()
        .filter(|child| child.kind() == "extends_type_clause");
    let bases = extended
        .flat_map(children)
        .filter_map(|base| declared(builder, base, 0));
    let bases = bases.map(|base| base.path).collect();
    builder.class(Class {
        name,
        bases,
        fields,
        alias_of,
        is_interface: true,
        ..Class::default()
    })
}

pub(super) fn annotation(builder: &mut Builder, node: Node, name: &str) -> Option<Type> {
    declared(builder, node.child_by_field_name(name)?, 0)
}

fn declared(builder: &mut Builder, node: Node, depth: usize) -> Option<Type> {
    let inner = |node: Node| declared(builder, node, depth + 1);
    match node.kind() {
        _ if depth > DEEPEST_TYPE => None,
        "union_type" => {
            let parts = children(node).into_iter().filter(|part| !is_nothing(*part));
            let alternatives = parts.map(inner).collect();
            builder.union_type(alternatives)
        }
        "type_annotation" | "readonly_type" | "parenthesized_type" => {
            children(node).into_iter().find_map(inner)
        }
        "array_type" => {
            let element = first_child(node).and_then(inner);
            Some(builder.built_in_type("Array", element.into_iter().collect()))
        }
        "generic_type" => generic_type(node, "name", inner),
        "type_identifier" | "identifier" | "member_expression" => {
            let path = expression(builder, node);
            builder.named_type(path, Vec::new())
        }
        "predefined_type" => Some(builder.built_in_type(builder.source(node), Vec::new())),
        _ => None,
    }
}

fn is_nothing(declared: Node) -> bool {
    declared.kind() == "literal_type"
        && first_child(declared).is_some_and(|it| matches!(it.kind(), "null" | "undefined"))
}
