//! Lowers Python's statements and definitions.

mod expressions;
mod imports;
mod outline;

use tree_sitter::Node;

use super::Language;
use super::syntax::{children, children_of, fields, first_child, has_token};
use crate::source::form::{Builder, Class, Header, Name, NodeId, Op, Operator, Role, Takes, Type};
use expressions::{expression, field};

pub(super) static PYTHON: Language = Language {
    table: "python",
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    lower,
    outline: Some(outline::outline),
    locate: imports::locate,
};

fn lower(builder: &mut Builder, root: Node, owner: Option<&Name>) {
    for node in children(root) {
        match (owner, node.kind()) {
            (Some(owner), "function_definition" | "decorated_definition") => {
                definition(builder, node, Some(owner))
            }
            _ => statement(builder, node),
        };
    }
}

fn body(builder: &mut Builder, node: Node, name: &str) -> NodeId {
    node.child_by_field_name(name)
        .map_or(NodeId::UNSET, |block| statement(builder, block))
}

fn statement(builder: &mut Builder, node: Node) -> NodeId {
    builder.at(node, |builder| {
        match node.kind() {
            "block" | "ERROR" | "expression_statement" | "else_clause" | "finally_clause" => {
                for child in children(node) {
                    statement(builder, child);
                }
            }
            "function_definition" | "class_definition" | "decorated_definition" => {
                definition(builder, node, None);
            }
            "import_statement" | "import_from_statement" => imports::lower(builder, node),
            "if_statement" => conditional(builder, node),
            "match_statement" => matching(builder, node),
            "for_statement" | "while_statement" => repeat(builder, node),
            "try_statement" => attempt(builder, node),
            "with_statement" => {
                for item in first_child(node).map(children).unwrap_or_default() {
                    field(builder, item, "value");
                }
                body(builder, node, "body");
            }
            "return_statement" => {
                let value = first_child(node).map(|value| expression(builder, value));
                builder.give_back(value);
            }
            "raise_statement" => return builder.abandon(),
            "break_statement" => return builder.end_round(true),
            "continue_statement" => return builder.end_round(false),
            "global_statement" | "nonlocal_statement" => {
                children(node)
                    .into_iter()
                    .for_each(|name| builder.share(builder.source(name)));
            }
            "delete_statement" => {
                for target in children(node)
                    .into_iter()
                    .filter(|target| target.kind() == "subscript")
                {
                    let target = expression(builder, target);
                    builder.store(target, None, None);
                }
            }
            // A string on its own is documentation.
            "string" | "pass_statement" | "assert_statement" => {}
            _ => return expression(builder, node),
        }
        NodeId::UNSET
    });
    NodeId::UNSET
}

fn conditional(builder: &mut Builder, node: Node) {
    builder.cases(
        std::iter::once(node).chain(fields(node, "alternative")),
        |builder, case| {
            case.child_by_field_name("condition")
                .map(|condition| expression(builder, condition))
        },
        |builder, case| {
            body(
                builder,
                case,
                if case.kind() == "else_clause" {
                    "body"
                } else {
                    "consequence"
                },
            )
        },
    );
}

fn matching(builder: &mut Builder, node: Node) {
    let subject = field(builder, node, "subject");
    builder.cases(
        children_of(node, "body"),
        |builder, case| {
            let is_default =
                first_child(*case).is_some_and(|pattern| builder.source(pattern) == "_");
            (!is_default).then(|| builder.operation(Operator::Test, [subject]))
        },
        |builder, case| body(builder, case, "consequence"),
    );
}

fn repeat(builder: &mut Builder, node: Node) {
    let over = node
        .child_by_field_name("right")
        .map(|over| expression(builder, over));
    builder.repeat(over, |builder| {
        match over.zip(node.child_by_field_name("left")) {
            Some((over, target)) => {
                let element = builder.add(Op::Element(over));
                assign(builder, target, element);
            }
            None => {
                let condition = field(builder, node, "condition");
                builder.assume(condition);
            }
        }
        body(builder, node, "body");
    });
    body(builder, node, "alternative");
}

fn attempt(builder: &mut Builder, node: Node) {
    let (handlers, rest): (Vec<_>, Vec<_>) = children(node)
        .into_iter()
        .partition(|part| part.kind().starts_with("except"));
    let handlers = handlers
        .into_iter()
        .filter_map(|handler| children(handler).pop())
        .collect();
    if let Some((block, afterwards)) = rest.split_first() {
        builder.attempt(*block, handlers, statement);
        for clause in afterwards {
            statement(builder, *clause);
        }
    }
}

fn assign(builder: &mut Builder, target: Node, value: NodeId) {
    builder.at(target, |builder| {
        match target.kind() {
            "identifier" => builder.assign_local(builder.source(target), value),
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" => {
                for (position, part) in children(target).into_iter().enumerate() {
                    let item = if part.kind().contains("splat") {
                        value
                    } else {
                        builder.item(value, position)
                    };
                    assign(builder, part, item);
                }
            }
            "list_splat_pattern" | "as_pattern_target" => {
                first_child(target)
                    .into_iter()
                    .for_each(|inner| assign(builder, inner, value));
            }
            _ => {
                let target = expression(builder, target);
                builder.assign(target, value);
            }
        }
        NodeId::UNSET
    });
}

fn definition(builder: &mut Builder, node: Node, owner: Option<&Name>) -> NodeId {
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
        body(builder, node, "body")
    });
    if owner.is_none() {
        builder.assign_local(name, function);
    }
    function
}

fn parameter(builder: &mut Builder, node: Node) {
    let pattern = match node.kind() {
        "keyword_separator" | "positional_separator" => return,
        "typed_parameter" => first_child(node),
        _ => node.child_by_field_name("name"),
    };
    let written = builder.source(pattern.unwrap_or(node));
    let name = written.trim_start_matches('*');
    let takes =
        [Takes::One, Takes::OtherPositions, Takes::OtherNames][(written.len() - name.len()).min(2)];
    let default = node
        .child_by_field_name("value")
        .map(|value| expression(builder, value));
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
                        field(builder, assignment, "right")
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

fn annotation(builder: &mut Builder, node: Node, name: &str) -> Option<Type> {
    declared(builder, node.child_by_field_name(name)?, 0)
}

fn declared(builder: &mut Builder, node: Node, depth: usize) -> Option<Type> {
    let parts = children(node);
    let mut inner = |node: &Node| declared(builder, *node, depth + 1);
    match node.kind() {
        _ if depth > 12 => None,
        "type" | "union_type" | "binary_operator" => parts.iter().find_map(inner),
        "generic_type" | "subscript" => {
            let (name, rest) = parts.split_first()?;
            let arguments = if node.kind() == "subscript" {
                rest.to_vec()
            } else {
                children(*rest.first()?)
            };
            let arguments = arguments.iter().filter_map(&mut inner).collect();
            Some(Type {
                arguments,
                ..inner(name)?
            })
        }
        "identifier" | "attribute" => {
            let path = expression(builder, node);
            builder.named_type(path, Vec::new())
        }
        "string" => {
            let path = builder.read(
                builder
                    .source(node)
                    .trim_matches(['"', '\''])
                    .split([' ', '['])
                    .next()?,
            );
            builder.named_type(path, Vec::new())
        }
        _ => None,
    }
}
