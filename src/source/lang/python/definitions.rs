//! Lowers Python's functions, classes and types.

use ruff_python_ast::{self as ast, AnyParameterRef, Expr, Stmt};
use ruff_text_size::Ranged;

use super::expressions::expression;
use super::{block, members};
use crate::source::ir::{Builder, Class, Header, Name, NodeId, Role, Takes, Type};
use crate::source::lang::leading_word;
use crate::source::lang::parts::DEEPEST_TYPE;

pub(super) fn function(
    builder: &mut Builder,
    node: &ast::StmtFunctionDef,
    owner: Option<&Name>,
) -> NodeId {
    let decorators = node.decorator_list.iter();
    let decorators: Vec<NodeId> = decorators
        .map(|it| expression(builder, &it.expression))
        .collect();
    let decorated = |word: &str| {
        let mut names = decorators
            .iter()
            .filter_map(|&it| builder.graph().last_name(it));
        names.any(|name| name.ends_with(word))
    };
    let role = match node.name.as_str() {
        "__init__" if owner.is_some() => Role::Constructor,
        _ if decorated("property") => Role::Getter,
        _ => Role::Plain,
    };
    let has_receiver = owner.is_some() && !decorated("staticmethod");
    let own_class = owner.filter(|_| decorated("classmethod"));
    let opening = node.body.first().and_then(ast::Stmt::as_expr_stmt);
    let docstring = opening.filter(|it| it.value.is_string_literal_expr());
    let header = Header {
        docstring: docstring.map(|it| expression(builder, &it.value)),
        name: builder.name(&node.name),
        owner: owner.cloned(),
        role,
        concurrent: node.is_async,
        returns: node
            .returns
            .as_ref()
            .and_then(|it| declared(builder, it, 0)),
        decorators,
    };
    let body = |builder: &mut Builder| {
        let receiver = node
            .parameters
            .iter()
            .next()
            .filter(|it| has_receiver && !it.is_variadic());
        match (receiver, own_class) {
            (Some(receiver), Some(owner)) => {
                let class = builder.read(owner);
                builder.declare(receiver.name(), class);
            }
            (Some(receiver), None) => builder.receiver(receiver.name()),
            (None, _) => {}
        }
        parameters(builder, &node.parameters, usize::from(receiver.is_some()));
        let written = builder.text.get(builder.shifted(node.range().into()));
        if written.is_some_and(|it| it.contains(" yield ") || it.contains("\tyield ")) {
            builder.begin_producing();
        }
        block(builder, &node.body)
    };
    let function = builder.over(&node.name, |builder| builder.function(header, body));
    if owner.is_none() {
        builder.assign_local(&node.name, function);
    }
    function
}

/// Declares those that follow the first `skipped`.
pub(super) fn parameters(builder: &mut Builder, all: &ast::Parameters, skipped: usize) {
    for parameter in all.iter().skip(skipped) {
        let takes = match parameter {
            AnyParameterRef::NonVariadic(_) => Takes::One,
            AnyParameterRef::Variadic(rest) if all.vararg.as_deref() == Some(rest) => {
                Takes::OtherPositions
            }
            AnyParameterRef::Variadic(_) => Takes::OtherNames,
        };
        let default = parameter
            .default()
            .or(parameter.annotation().and_then(injected));
        let default = default.map(|it| expression(builder, it));
        let annotation = parameter.annotation().filter(|_| takes == Takes::One);
        let declared = annotation.and_then(|it| declared(builder, it, 0));
        builder.over(&parameter, |builder| {
            builder.parameter(parameter.name(), takes, default, declared)
        });
    }
}

/// The `Depends(maker)` of `Annotated[str, Depends(maker)]`, which stands for a default.
fn injected(annotation: &Expr) -> Option<&Expr> {
    let parts = annotation.as_subscript_expr()?.slice.as_tuple_expr()?;
    let is_of_function = |it: &&Expr| {
        it.as_call_expr()
            .is_some_and(|call| matches!(&*call.arguments.args, [Expr::Name(_)]))
    };
    parts.iter().skip(1).find(is_of_function)
}

pub(super) fn class(builder: &mut Builder, node: &ast::StmtClassDef) -> NodeId {
    let name = builder.name(&node.name);
    let bases = node
        .bases()
        .iter()
        .filter_map(|base| declared(builder, base, 0));
    let bases = bases.map(|base| base.path).collect();
    members(builder, &node.body, &name);
    let fields = node
        .body
        .iter()
        .filter_map(|member| field(builder, member, &name));
    let class = Class {
        fields: fields.collect(),
        name,
        bases,
        ..Class::default()
    };
    builder.over(&node.name, |builder| builder.class(class))
}

fn field(builder: &mut Builder, member: &Stmt, owner: &Name) -> Option<(Name, Option<Type>)> {
    let (target, annotation, value) = match member {
        Stmt::Assign(it) => (it.targets.first()?, None, Some(&it.value)),
        Stmt::AnnAssign(it) => (&*it.target, Some(&it.annotation), it.value.as_ref()),
        _ => return None,
    };
    let name = &target.as_name_expr()?.id;
    if let Some(value) = value {
        builder.over(member, |builder| {
            builder.initializer(owner, name, |builder| expression(builder, value));
            NodeId::UNSET
        });
    }
    Some((
        builder.name(name),
        annotation.and_then(|it| declared(builder, it, 0)),
    ))
}

pub(super) fn declared(builder: &mut Builder, node: &Expr, depth: usize) -> Option<Type> {
    let mut all = |nodes: &mut dyn Iterator<Item = &Expr>| {
        let given = nodes.filter(|it| !it.is_none_literal_expr());
        given
            .map(|it| declared(builder, it, depth + 1))
            .collect::<Vec<_>>()
    };
    match node {
        _ if depth > DEEPEST_TYPE => None,
        Expr::BinOp(union) => {
            let alternatives = all(&mut [&*union.left, &*union.right].into_iter());
            builder.union_type(alternatives)
        }
        Expr::Subscript(generic) => {
            let arguments = match &*generic.slice {
                Expr::Tuple(several) => all(&mut several.iter()),
                only => all(&mut std::iter::once(only)),
            };
            let last = generic.slice.as_tuple_expr().and_then(|it| it.elts.last());
            let is_open_ended = last.is_some_and(Expr::is_ellipsis_literal_expr);
            let generic = declared(builder, &generic.value, depth + 1)?;
            match &*generic.word {
                "Union" => builder.union_type(arguments),
                "tuple" | "Tuple" if is_open_ended => {
                    Some(builder.built_in_type("list", arguments.into_iter().flatten().collect()))
                }
                _ => Some(Type {
                    arguments: arguments.into_iter().flatten().collect(),
                    ..generic
                }),
            }
        }
        Expr::Name(_) | Expr::Attribute(_) => {
            let path = expression(builder, node);
            builder.named_type(path, Vec::new())
        }
        Expr::StringLiteral(quoted) => {
            let names = quoted.value.to_str().split('|').map(leading_word);
            let named = |name| {
                let path = builder.over(node, |builder| builder.read(name));
                builder.named_type(path, Vec::new())
            };
            let alternatives = names.filter(|name| *name != "None").map(named).collect();
            builder.union_type(alternatives)
        }
        _ => None,
    }
}
