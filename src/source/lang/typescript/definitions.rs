//! Lowers TypeScript's functions, classes, enums and namespaces.

use oxc_ast::ast::{
    self, BindingPattern, ClassElement, Declaration, Expression, MethodDefinitionKind, Statement,
    TSNamespaceDeclarationBody,
};

use super::expressions::{expression, key_name};
use super::types::{self, annotation};
use super::{body, patterns, range};
use crate::source::ir::{Builder, Class, Header, Kind, Name, NodeId, Op, Role, Takes, Type};

/// The signature of an overload declares nothing.
pub(super) fn declare_function(builder: &mut Builder, node: &ast::Function) -> NodeId {
    if node.body.is_none() {
        return NodeId::UNSET;
    }
    let function = function(builder, node);
    if let Some(id) = &node.id {
        builder.declare(&id.name, function);
    }
    function
}

pub(super) fn function(builder: &mut Builder, node: &ast::Function) -> NodeId {
    let name = node.id.as_ref().map_or("", |id| id.name.as_str());
    method(builder, node, name, false, None)
}

pub(super) fn method(
    builder: &mut Builder,
    node: &ast::Function,
    name: &str,
    is_getter: bool,
    owner: Option<&Name>,
) -> NodeId {
    let role = match name {
        "constructor" if owner.is_some() => Role::Constructor,
        _ if is_getter => Role::Getter,
        _ => Role::Plain,
    };
    let header = Header {
        name: builder.name(name),
        role,
        ..header(builder, owner, node.r#async, node.return_type.as_deref())
    };
    builder.function(header, |builder| {
        parameters(builder, &node.params, owner);
        if node.generator {
            builder.begin_producing();
        }
        (node.body.as_ref()).map_or(NodeId::UNSET, |block| body(builder, &block.statements))
    })
}

pub(super) fn arrow(
    builder: &mut Builder,
    node: &ast::ArrowFunctionExpression,
    owner: Option<&Name>,
) -> NodeId {
    let header = header(builder, owner, node.r#async, node.return_type.as_deref());
    builder.function(header, |builder| {
        parameters(builder, &node.params, owner);
        match node.body.as_function_body() {
            Some(block) => body(builder, &block.statements),
            None => (node.body.as_expression()).map_or(NodeId::UNSET, |it| expression(builder, it)),
        }
    })
}

fn header(
    builder: &mut Builder,
    owner: Option<&Name>,
    is_async: bool,
    returns: Option<&ast::TSTypeAnnotation>,
) -> Header {
    Header {
        owner: owner.cloned(),
        concurrent: is_async,
        returns: annotation(builder, returns),
        ..Header::default()
    }
}

fn parameters(builder: &mut Builder, list: &ast::FormalParameters, owner: Option<&Name>) {
    if owner.is_some() {
        builder.receiver("this");
    }
    for node in &list.items {
        let default = node.initializer.as_ref().map(|it| expression(builder, it));
        let default = default.or_else(|| node.optional.then(|| builder.add(Op::Nothing)));
        let declared = annotation(builder, node.type_annotation.as_deref());
        parameter(builder, &node.pattern, Takes::One, default, declared);
        let is_field = node.accessibility.is_some() || node.readonly;
        if let Some(name) = node.pattern.get_identifier_name().filter(|_| is_field) {
            builder.covering(&node.pattern, |builder| {
                let receiver = builder.read("this");
                let (member, value) = (builder.field(receiver, &name), builder.read(&name));
                builder.assign(member, value);
                value
            });
        }
    }
    if let Some(node) = &list.rest {
        let declared = annotation(builder, node.type_annotation.as_deref());
        let pattern = &node.rest.argument;
        parameter(builder, pattern, Takes::OtherPositions, None, declared);
    }
}

fn parameter(
    builder: &mut Builder,
    pattern: &BindingPattern,
    takes: Takes,
    default: Option<NodeId>,
    declared: Option<Type>,
) {
    builder.covering(pattern, |builder| match pattern {
        BindingPattern::BindingIdentifier(it) => {
            builder.parameter(&it.name, takes, default, declared)
        }
        _ => {
            let value = builder.parameter("", takes, default, declared);
            patterns::declare(builder, pattern, value)
        }
    });
}

pub(super) fn class(builder: &mut Builder, node: &ast::Class) -> NodeId {
    let name = builder.name(node.id.as_ref().map_or("default", |id| id.name.as_str()));
    let bases = types::bases(builder, node);
    let members = node.body.body.iter();
    let fields = members.filter_map(|it| member(builder, it, &name));
    let fields = fields.collect();
    builder.class(Class {
        name,
        bases,
        fields,
        ..Class::default()
    })
}

/// Gives the name and type of a member that is a field.
fn member(
    builder: &mut Builder,
    node: &ClassElement,
    owner: &Name,
) -> Option<(Name, Option<Type>)> {
    let name = key_name(builder, node.property_key()?, node.computed());
    let mut span = range(node);
    let (value, declared) = match node {
        ClassElement::MethodDefinition(it) if it.value.body.is_some() => {
            if let Some(decorator) = it.decorators.last() {
                let undecorated = builder.text.get(range(decorator).end..span.end)?;
                span.start = span.end - undecorated.trim_start().len();
            }
            let is_getter = it.kind == MethodDefinitionKind::Get;
            builder.spanning(span, |builder| {
                method(builder, &it.value, &name, is_getter, Some(owner))
            });
            return None;
        }
        ClassElement::PropertyDefinition(it) => (&it.value, &it.type_annotation),
        ClassElement::AccessorProperty(it) => (&it.value, &it.type_annotation),
        _ => return None,
    };
    span.end = span.start + builder.written(node).trim_end_matches(';').len();
    builder.spanning(span, |builder| {
        match value {
            Some(Expression::ArrowFunctionExpression(method)) => {
                let method = arrow(builder, method, Some(owner));
                builder.rename(method, &name);
            }
            Some(value) => builder.initializer(owner, &name, |builder| {
                builder.receiver("this");
                expression(builder, value)
            }),
            None => {}
        }
        NodeId::UNSET
    });
    let declared = annotation(builder, declared.as_deref());
    Some((builder.name(&name), declared))
}

/// A class whose constants are the members that are text. Any other is known by its name, which
/// says more than its number does.
pub(super) fn enumeration(builder: &mut Builder, node: &ast::TSEnumDeclaration) -> NodeId {
    let name = builder.name(&node.id.name);
    for member in &node.body.members {
        if let Some(text) = member
            .initializer
            .as_ref()
            .filter(|it| it.is_string_literal())
        {
            builder.covering(member, |builder| {
                builder.initializer(&name, &member.id.static_name(), |it| expression(it, text));
                NodeId::UNSET
            });
        }
    }
    builder.class(Class {
        name,
        is_enum: true,
        ..Class::default()
    })
}

/// A record of its exports. Its functions see each other as those of a file do.
pub(super) fn namespace(builder: &mut Builder, node: &ast::TSNamespaceDeclaration) -> NodeId {
    let exports = match &node.body {
        TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
            builder.covering(&**inner, |builder| namespace(builder, inner));
            vec![&inner.id]
        }
        TSNamespaceDeclarationBody::TSModuleBlock(block) => {
            body(builder, &block.body);
            block.body.iter().flat_map(exported).collect()
        }
    };
    let entry = |id: &ast::BindingIdentifier| {
        let value = builder.read(&id.name);
        builder.named(&id.name, value)
    };
    let entries = exports.into_iter().map(entry).collect();
    let record = builder.collection(Kind::Map, entries);
    builder.declare(&node.id.name, record);
    record
}

fn exported<'n, 'a>(node: &'n Statement<'a>) -> Vec<&'n ast::BindingIdentifier<'a>> {
    let Statement::ExportDeclaration(export) = node else {
        return Vec::new();
    };
    match &export.declaration {
        Declaration::VariableDeclaration(it) => (it.declarations.iter())
            .flat_map(|variable| variable.id.get_binding_identifiers())
            .collect(),
        other => other.id().into_iter().collect(),
    }
}
