//! Lowers Go's functions, variables and types.

use tree_sitter::Node;

use super::expressions::expression;
use super::{statement, values};
use crate::source::ir::{Builder, Class, Entry, Header, Kind, NodeId, Op, Takes, Type};
use crate::source::lang::parts::DEEPEST_TYPE;
use crate::source::lang::syntax::{children, children_of, fields, first_child};

pub(super) fn function(builder: &mut Builder, node: Node) -> NodeId {
    let receiver = children_of(node, "receiver").into_iter().next();
    let owner = receiver
        .and_then(|receiver| annotation(builder, receiver, "type"))
        .map(|owner| owner.word);
    let name = builder.source_of(node, "name");
    let launch = node
        .parent()
        .and_then(|call| call.parent())
        .filter(|_| name.is_empty());
    let result = node.child_by_field_name("result");
    let header = Header {
        name: builder.name(name),
        owner,
        concurrent: launch.is_some_and(|launch| {
            launch.kind() == "go_statement" || starts_in_group(builder, launch)
        }),
        returns: result.and_then(|result| declared(builder, result, 0)),
        ..Header::default()
    };
    let function = builder.function(header, |builder| {
        if let Some(receiver) = receiver {
            builder.receiver(builder.source_of(receiver, "name"));
        }
        children_of(node, "parameters")
            .into_iter()
            .for_each(|group| parameters(builder, group));
        for group in result
            .filter(|result| result.kind() == "parameter_list")
            .map(children)
            .unwrap_or_default()
        {
            variables(builder, group);
        }
        builder.lower_statements(children_of(node, "body"), statement)
    });
    if receiver.is_none() && !name.is_empty() {
        builder.declare(name, function);
    }
    function
}

/// `group.Go(func() { … })`, of `errgroup` and `sync`.
fn starts_in_group(builder: &Builder, call: Node) -> bool {
    builder.source_of(call, "function").ends_with(".Go")
}

fn parameters(builder: &mut Builder, group: Node) {
    let is_variadic = group.kind().starts_with("variadic");
    let takes = if is_variadic {
        Takes::OtherPositions
    } else {
        Takes::One
    };
    let declared = annotation(builder, group, "type").filter(|_| !is_variadic);
    let names = fields(group, "name");
    if names.is_empty() {
        builder.parameter("", takes, None, None);
    }
    for name in names {
        builder.at(name, |builder| {
            builder.parameter(builder.source(name), takes, None, declared.clone())
        });
    }
}

/// What a bare `return` gives.
pub(super) fn named_results(builder: &mut Builder, node: Node) -> Vec<NodeId> {
    let mut enclosing = std::iter::successors(node.parent(), Node::parent).take(16);
    let function = enclosing.find(|outer| outer.child_by_field_name("parameters").is_some());
    let groups = function
        .into_iter()
        .flat_map(|it| children_of(it, "result"));
    let names = groups.flat_map(|group| fields(group, "name"));
    names.map(|it| builder.read(builder.source(it))).collect()
}

pub(super) fn variables(builder: &mut Builder, node: Node) -> NodeId {
    let names = fields(node, "name");
    let declared = annotation(builder, node, "type");
    let mut values = values(builder, children_of(node, "value"), names.len()).into_iter();
    for name in names {
        let value = values
            .next()
            .or_else(|| embedded(builder, node))
            .unwrap_or_else(|| zero(builder, node, &declared));
        let value = builder.typed(value, declared.clone());
        builder.declare(builder.source(name), value);
    }
    NodeId::UNSET
}

/// The file that a `//go:embed` line above a variable reads into it.
fn embedded(builder: &mut Builder, variable: Node) -> Option<NodeId> {
    let before = builder.text.get(..builder.span_of(variable).start)?;
    let above = before.get(..before.rfind('\n')?)?.lines().next_back()?;
    let path = builder.literal(above.trim().strip_prefix("//go:embed ")?);
    Some(builder.call_built_in("embed", vec![Entry::plain(path)]))
}

fn zero(builder: &mut Builder, variable: Node, declared: &Option<Type>) -> NodeId {
    let is_pointer = builder.source_of(variable, "type").starts_with('*');
    match declared
        .as_ref()
        .map(|declared| (&*declared.word, declared.path))
    {
        _ if is_pointer => builder.add(Op::Nothing),
        None | Some(("error" | "bool" | "any", _)) => builder.add(Op::Unknown),
        Some(("int" | "int32" | "int64" | "uint" | "float64", _)) => builder.add(Op::Number(0.0)),
        Some(("slice", _)) => builder.collection(Kind::List, Vec::new()),
        Some(("map", _)) => builder.collection(Kind::Map, Vec::new()),
        Some((_, path)) => builder.add(Op::Collection {
            kind: Kind::Map,
            of_type: Some(path),
            entries: Vec::new(),
        }),
    }
}

pub(super) fn named_type(builder: &mut Builder, node: Node) -> NodeId {
    let mut class = Class {
        name: builder.name(builder.source_of(node, "name")),
        ..Class::default()
    };
    let Some(definition) = node.child_by_field_name("type") else {
        return NodeId::UNSET;
    };
    match definition.kind() {
        "struct_type" => {
            for member in children(definition).into_iter().flat_map(children) {
                let names = fields(member, "name");
                let declared = annotation(builder, member, "type");
                match declared {
                    Some(embedded) if names.is_empty() => {
                        class.bases.push(embedded.path);
                        class.fields.push((embedded.word.clone(), Some(embedded)));
                    }
                    _ => class.fields.extend(
                        names
                            .iter()
                            .map(|name| (builder.name(builder.source(*name)), declared.clone())),
                    ),
                }
            }
        }
        "interface_type" => {
            class.is_interface = true;
            let methods = children(definition).into_iter();
            let names = methods.filter_map(|method| method.child_by_field_name("name"));
            class.required = names
                .map(|name| builder.name(builder.source(name)))
                .collect();
        }
        _ => class.alias_of = declared(builder, definition, 0),
    }
    builder.class(class)
}

pub(super) fn annotation(builder: &mut Builder, node: Node, name: &str) -> Option<Type> {
    declared(builder, node.child_by_field_name(name)?, 0)
}

pub(super) fn declared(builder: &mut Builder, node: Node, depth: usize) -> Option<Type> {
    let mut part = |name: &str| declared(builder, node.child_by_field_name(name)?, depth + 1);
    match node.kind() {
        _ if depth > DEEPEST_TYPE => None,
        "pointer_type" | "parenthesized_type" | "parameter_list" => {
            declared(builder, first_child(node)?, depth + 1)
        }
        "parameter_declaration" | "generic_type" => part("type"),
        "slice_type" | "array_type" | "implicit_length_array_type" => {
            let element = part("element");
            let word = if element
                .as_ref()
                .is_some_and(|element| &*element.word == "byte")
            {
                "bytes"
            } else {
                "slice"
            };
            Some(builder.built_in_type(word, element.into_iter().collect()))
        }
        "map_type" => {
            let value = part("value");
            Some(builder.built_in_type("map", value.into_iter().collect()))
        }
        "type_identifier" | "qualified_type" => {
            let path = expression(builder, node);
            builder.named_type(path, Vec::new())
        }
        _ => None,
    }
}
