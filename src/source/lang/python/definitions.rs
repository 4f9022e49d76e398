//! Lowers Python's functions, classes and types.

use tree_sitter::Node;

use super::expressions::expression;
use super::statement;
use crate::source::ir::{Builder, Class, Header, Name, NodeId, Role, Takes, Type};
use crate::source::lang::leading_word;
use crate::source::lang::parts::DEEPEST_TYPE;
use crate::source::lang::syntax::{children, children_of, first_child, has_token};

pub(super) fn definition(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
    let inner = node.child_by_field_name("definition").unwrap_or(node);
    let decorators = children(node)
        .into_iter()
        .filter(|child| child.kind() == "decorator");
    let decorators = decorators
        .filter_map(first_child)
        .map(|decorator| expression(builder, decorator))
        .collect();
    let name = inner.child_by_field_name("name").unwrap_or(inner);
    builder.at(name, |builder| match inner.kind() {
        "class_definition" => class(builder, inner),
        _ => function(builder, inner, owner, decorators),
    })
}

fn function(
    builder: &mut Builder,
    node: Node,
    owner: Option<&Name>,
    decorators: Vec<NodeId>,
) -> NodeId {
    let name = builder.source_of(node, "name");
    let decorated = |word: &str| {
        decorators.iter().any(|&decorator| {
            builder
                .graph()
                .last_name(decorator)
                .is_some_and(|name| name.ends_with(word))
        })
    };
    let role = match name {
        "__init__" if owner.is_some() => Role::Constructor,
        _ if decorated("property") => Role::Getter,
        _ => Role::Plain,
    };
    let has_receiver = owner.is_some() && !decorated("staticmethod");
    let is_class_method = decorated("classmethod");
    let header = Header {
        name: builder.name(name),
        owner: owner.cloned(),
        role,
        concurrent: has_token(node, "async"),
        returns: annotation(builder, node, "return_type"),
        decorators,
    };
    let function = builder.function(header, |builder| {
        let mut parameters = children_of(node, "parameters").into_iter();
        if has_receiver && let Some(first) = parameters.next() {
            let name = builder.source(first_child(first).unwrap_or(first));
            match owner.filter(|_| is_class_method) {
                Some(owner) => {
                    let class = builder.read(owner);
                    builder.declare(name, class);
                }
                None => builder.receiver(name),
            }
        }
        parameters.for_each(|node| parameter(builder, node));
        if builder.source_of(node, "body").contains(" yield ") {
            builder.begin_producing();
        }
        builder.lower_body(node, "body", statement)
    });
    if owner.is_none() {
        builder.assign_local(name, function);
    }
    function
}

pub(super) fn parameter(builder: &mut Builder, node: Node) {
    let pattern = match node.kind() {
        "keyword_separator" | "positional_separator" => return,
        "typed_parameter" => first_child(node),
        _ => node.child_by_field_name("name"),
    };
    let written = builder.source(pattern.unwrap_or(node));
    let name = written.trim_start_matches('*');
    let takes =
        [Takes::One, Takes::OtherPositions, Takes::OtherNames][(written.len() - name.len()).min(2)];
    let default = builder.lower_optional(node, "value", expression);
    let declared = annotation(builder, node, "type").filter(|_| takes == Takes::One);
    builder.at(node, |builder| {
        builder.parameter(name, takes, default, declared)
    });
}

fn class(builder: &mut Builder, node: Node) -> NodeId {
    let name = builder.name(builder.source_of(node, "name"));
    let bases = children_of(node, "superclasses")
        .into_iter()
        .filter(|base| base.kind() != "keyword_argument");
    let bases = bases
        .filter_map(|base| declared(builder, base, 0))
        .map(|base| base.path)
        .collect();
    let mut fields = Vec::new();
    for member in children_of(node, "body") {
        if member.kind().ends_with("_definition") {
            definition(builder, member, Some(&name));
        } else if let Some(assignment) =
            first_child(member).filter(|inner| inner.kind() == "assignment")
        {
            let field_name = builder.source_of(assignment, "left");
            fields.push((
                builder.name(field_name),
                annotation(builder, assignment, "type"),
            ));
            if assignment.child_by_field_name("right").is_some() {
                builder.at(assignment, |builder| {
                    builder.initializer(&name, field_name, |builder| {
                        builder.lower_field(assignment, "right", expression)
                    });
                    NodeId::UNSET
                });
            }
        }
    }
    builder.class(Class {
        name,
        bases,
        fields,
        ..Class::default()
    })
}

pub(super) fn annotation(builder: &mut Builder, node: Node, name: &str) -> Option<Type> {
    declared(builder, node.child_by_field_name(name)?, 0)
}

fn declared(builder: &mut Builder, node: Node, depth: usize) -> Option<Type> {
    let parts = children(node);
    let mut inner = |node: &Node| declared(builder, *node, depth + 1);
    match node.kind() {
        _ if depth > DEEPEST_TYPE => None,
        "type" => parts.iter().find_map(inner),
        "union_type" | "binary_operator" => {
            let given = parts.iter().filter(|part| !is_none(**part));
            let alternatives = given.map(inner).collect();
            builder.union_type(alternatives)
        }
        "generic_type" | "subscript" => {
            let (name, rest) = parts.split_first()?;
            let arguments = if node.kind() == "subscript" {
                rest.to_vec()
            } else {
                children(*rest.first()?)
            };
            let generic = inner(name)?;
            let given = arguments.iter().filter(|argument| !is_none(**argument));
            let arguments: Vec<_> = given.map(inner).collect();
            if &*generic.word == "Union" {
                return builder.union_type(arguments);
            }
            Some(Type {
                arguments: arguments.into_iter().flatten().collect(),
                ..generic
            })
        }
        "identifier" | "attribute" => {
            let path = expression(builder, node);
            builder.named_type(path, Vec::new())
        }
        "string" => {
            let written = builder.source(node).trim_matches(['"', '\'']).split('|');
            let names = written.map(leading_word).filter(|name| *name != "None");
            let named = |name| {
                let path = builder.read(name);
                builder.named_type(path, Vec::new())
            };
            let alternatives = names.map(named).collect();
            builder.union_type(alternatives)
        }
        _ => None,
    }
}

fn is_none(declared: Node) -> bool {
    let inner = first_child(declared).filter(|_| declared.kind() == "type");
    inner.unwrap_or(declared).kind() == "none"
}
