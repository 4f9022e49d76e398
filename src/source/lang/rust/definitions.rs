//! Lowers Rust's functions and types.

use itertools::Itertools;
use tree_sitter::Node;

use super::expressions::expression;
use super::{bind, statements};
use crate::source::ir::{Builder, Class, Header, Name, NodeId, Takes, Type};
use crate::source::lang::parts::{DEEPEST_TYPE, generic_type};
use crate::source::lang::syntax::{children, children_of};

pub(super) fn function(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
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
        declare_bounds(builder, bounds(node));
        children_of(node, "parameters")
            .into_iter()
            .for_each(|node| parameter(builder, node));
        builder.lower_field(node, "body", expression)
    });
    if owner.is_none() && !name.is_empty() {
        builder.declare(name, function);
    }
    function
}

/// Lets each type parameter stand for its trait.
fn declare_bounds<'t>(builder: &mut Builder, bounds: impl Iterator<Item = (Node<'t>, Node<'t>)>) {
    for (name, bound) in bounds {
        let bound = expression(builder, bound);
        builder.declare(builder.source(name), bound);
    }
}

/// Each type parameter of an item, with the first trait that it must implement.
fn bounds(item: Node<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
    let clauses = children(item).into_iter();
    let clauses = clauses.filter(|it| matches!(it.kind(), "type_parameters" | "where_clause"));
    let bounded = |clause| Some((*children(clause).first()?, first_bound(clause)?));
    clauses.flat_map(children).filter_map(bounded)
}

/// The same for a struct, which mostly leaves them to the `impl` blocks beside it.
fn bounds_of_struct<'t>(builder: &Builder, item: Node<'t>) -> Vec<(Node<'t>, Node<'t>)> {
    let parameters = children_of(item, "type_parameters");
    let of_block = |block: Node<'t>| {
        let subject = block.child_by_field_name("type")?;
        let is_own = builder.source_of(subject, "type") == builder.source_of(item, "name");
        // A block may call the parameters by other names.
        let names = std::iter::zip(children_of(subject, "type_arguments"), &parameters);
        let bound = move |(argument, parameter): (Node, &Node<'t>)| {
            let is_it =
                |(name, _): &(Node, Node)| builder.source(*name) == builder.source(argument);
            Some((*children(*parameter).first()?, bounds(block).find(is_it)?.1))
        };
        is_own.then(|| names.filter_map(bound))
    };
    let beside = item.parent().filter(|_| !parameters.is_empty());
    let blocks = beside.into_iter().flat_map(children);
    let blocks = blocks.filter(|it| it.kind() == "impl_item");
    // Those of a trait's block hold only where that trait is used.
    let blocks = blocks.sorted_by_key(|it| it.child_by_field_name("trait").is_some());
    let all = bounds(item).chain(blocks.filter_map(of_block).flatten());
    all.unique_by(|(name, _)| builder.source(*name)).collect()
}

fn first_bound(clause: Node<'_>) -> Option<Node<'_>> {
    let mut traits = children_of(clause, "bounds").into_iter();
    traits.find(|it| it.kind().ends_with("type_identifier"))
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

pub(super) fn named_type(builder: &mut Builder, node: Node) {
    let name = builder.name(builder.source_of(node, "name"));
    let (members, variants): (Vec<Node>, _) = children_of(node, "body")
        .into_iter()
        .partition(|member| member.kind() == "field_declaration");
    let payloads = variants.into_iter().filter_map(|it| payload(builder, it));
    let payloads = payloads.collect();
    let (mut fields, is_interface) = (Vec::new(), node.kind() == "trait_item");
    builder.block(|builder| {
        declare_bounds(builder, bounds_of_struct(builder, node).into_iter());
        fields.extend((members.into_iter()).map(|it| builder.typed_member(it, annotation)));
        NodeId::UNSET
    });
    if let Some(body) = node.child_by_field_name("body").filter(|_| is_interface) {
        statements(builder, body, Some(&name));
    }
    let alias_of = annotation(builder, node, "type");
    builder.class(Class {
        name,
        fields,
        is_interface,
        alias_of,
        is_enum: node.kind() == "enum_item",
        payloads,
        ..Class::default()
    });
}

fn payload(builder: &mut Builder, variant: Node) -> Option<(Name, Type)> {
    match (variant.kind(), &children_of(variant, "body")[..]) {
        ("enum_variant", &[held]) => {
            let held = declared(builder, held, 0)?;
            Some((builder.name(builder.source_of(variant, "name")), held))
        }
        _ => None,
    }
}

/// The value as the pattern `Enum::Variant(held)` binds it.
pub(super) fn held_by(builder: &mut Builder, pattern: Node, value: NodeId) -> NodeId {
    let variant = pattern.child_by_field_name("type");
    let variant = variant.filter(|it| it.kind() == "scoped_identifier");
    let held = variant.map(|variant| Type {
        path: expression(builder, variant),
        ..builder.built_in_type(Type::PAYLOAD, Vec::new())
    });
    builder.typed(value, held)
}

pub(super) fn implementation(builder: &mut Builder, node: Node) {
    if let (Some(owner), Some(body)) = (
        annotation(builder, node, "type"),
        node.child_by_field_name("body"),
    ) {
        statements(builder, body, Some(&owner.word));
    }
}

pub(super) fn annotation(builder: &mut Builder, node: Node, name: &str) -> Option<Type> {
    declared(builder, node.child_by_field_name(name)?, 0)
}

fn declared(builder: &mut Builder, node: Node, depth: usize) -> Option<Type> {
    let mut inner = |node: Node| declared(builder, node, depth + 1);
    match node.kind() {
        _ if depth > DEEPEST_TYPE => None,
        "reference_type" => inner(node.child_by_field_name("type")?),
        "dynamic_type" | "abstract_type" | "bounded_type" | "type_arguments" => {
            children(node).into_iter().find_map(inner)
        }
        "array_type" => {
            let element = node.child_by_field_name("element").and_then(inner);
            Some(builder.built_in_type("Vec", element.into_iter().collect()))
        }
        "generic_type" => generic_type(node, "type", inner),
        "scoped_type_identifier" if builder.source_of(node, "path") == "Self" => {
            declared(builder, associated(builder, node)?, depth + 1)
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

/// What `Self::Name` must implement, by the trait that it is written in.
fn associated<'t>(builder: &Builder, path: Node<'t>) -> Option<Node<'t>> {
    let mut outer = std::iter::successors(path.parent(), Node::parent);
    let items = children(outer.find(|it| it.kind() == "declaration_list")?);
    let is_it = |item: &Node| builder.source_of(*item, "name") == builder.source_of(path, "name");
    first_bound(items.into_iter().find(is_it)?)
}
