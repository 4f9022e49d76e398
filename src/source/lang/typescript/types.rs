//! Lowers TypeScript's types, interfaces and aliases.

use oxc_ast::ast::{self, Expression, TSSignature, TSType, TSTypeName, TSTypeOperatorOperator};

use super::expressions::{expression, key_name};
use crate::source::ir::{Builder, Class, Name, NodeId, Op, Type};
use crate::source::lang::parts::DEEPEST_TYPE;

pub(super) fn interface(builder: &mut Builder, node: &ast::TSInterfaceDeclaration) -> NodeId {
    declare_type(builder, &node.id, |builder| Class {
        fields: members(builder, &node.body.body),
        bases: (node.extends.iter())
            .filter_map(|it| reference(builder, &it.type_name, it.type_arguments.as_deref(), 0))
            .map(|base| base.path)
            .collect(),
        ..Class::default()
    })
}

pub(super) fn alias(builder: &mut Builder, node: &ast::TSTypeAliasDeclaration) -> NodeId {
    declare_type(builder, &node.id, |builder| Class {
        fields: match &node.type_annotation {
            TSType::TSTypeLiteral(it) => members(builder, &it.members),
            TSType::TSMappedType(it) => {
                let each = it.type_annotation.as_ref();
                let each = each.and_then(|each| declared(builder, each, 1));
                vec![(Name::default(), each)]
            }
            _ => Vec::new(),
        },
        alias_of: declared(builder, &node.type_annotation, 0),
        ..Class::default()
    })
}

fn declare_type(
    builder: &mut Builder,
    id: &ast::BindingIdentifier,
    parts: impl FnOnce(&mut Builder) -> Class,
) -> NodeId {
    // Types and values have their own names, and a value's matters more.
    let existing = builder.read(&id.name);
    if matches!(builder.graph()[existing].op, Op::Variable { .. }) {
        return existing;
    }
    let class = Class {
        name: builder.name(&id.name),
        is_interface: true,
        ..parts(builder)
    };
    builder.class(class)
}

fn members(builder: &mut Builder, nodes: &[TSSignature]) -> Vec<(Name, Option<Type>)> {
    let member = |node: &TSSignature| {
        let (name, declared) = match node {
            TSSignature::TSPropertySignature(it) => (
                key_name(builder, &it.key, it.computed),
                it.type_annotation.as_deref(),
            ),
            TSSignature::TSMethodSignature(it) => (key_name(builder, &it.key, it.computed), None),
            TSSignature::TSIndexSignature(it) => (
                it.parameter.name.as_str().into(),
                Some(&*it.type_annotation),
            ),
            _ => ("".into(), None),
        };
        (builder.name(&name), annotation(builder, declared))
    };
    nodes.iter().map(member).collect()
}

/// What a class extends and implements.
pub(super) fn bases(builder: &mut Builder, node: &ast::Class) -> Vec<NodeId> {
    let is_named =
        |base: &&Expression| base.is_identifier_reference() || base.is_member_expression();
    let extended = node.heritage_expression().filter(is_named);
    let extended = extended.and_then(|base| {
        let path = expression(builder, base);
        builder.named_type(path, Vec::new())
    });
    let implemented = (node.implements.iter())
        .filter_map(|it| reference(builder, &it.expression, it.type_arguments.as_deref(), 0));
    let bases = extended.into_iter().chain(implemented);
    bases.map(|base| base.path).collect()
}

pub(super) fn annotation(
    builder: &mut Builder,
    node: Option<&ast::TSTypeAnnotation>,
) -> Option<Type> {
    declared(builder, &node?.type_annotation, 1)
}

fn declared(builder: &mut Builder, node: &TSType, depth: usize) -> Option<Type> {
    match node {
        _ if depth > DEEPEST_TYPE => None,
        TSType::TSUnionType(it) => union(builder, &it.types, depth),
        TSType::TSParenthesizedType(it) => declared(builder, &it.type_annotation, depth + 1),
        TSType::TSTypeOperatorType(it) if it.operator == TSTypeOperatorOperator::Readonly => {
            declared(builder, &it.type_annotation, depth + 1)
        }
        TSType::TSArrayType(it) => {
            let element = declared(builder, &it.element_type, depth + 1);
            Some(builder.built_in_type("Array", element.into_iter().collect()))
        }
        TSType::TSTypeReference(it) => {
            reference(builder, &it.type_name, it.type_arguments.as_deref(), depth)
        }
        TSType::TSImportType(it) => {
            let name = builder.written(it.qualifier.as_ref()?);
            let path = builder.covering(node, |builder| {
                let module = builder.import(&it.source.value, None);
                name.split('.')
                    .fold(module, |base, word| builder.field(base, word))
            });
            builder.named_type(path, Vec::new())
        }
        TSType::TSAnyKeyword(_)
        | TSType::TSBigIntKeyword(_)
        | TSType::TSBooleanKeyword(_)
        | TSType::TSNeverKeyword(_)
        | TSType::TSNumberKeyword(_)
        | TSType::TSObjectKeyword(_)
        | TSType::TSStringKeyword(_)
        | TSType::TSSymbolKeyword(_)
        | TSType::TSUnknownKeyword(_)
        | TSType::TSVoidKeyword(_) => {
            Some(builder.built_in_type(builder.written(node), Vec::new()))
        }
        _ => None,
    }
}

/// `A | B | C` is `(A | B) | C`, so that `DEEPEST_TYPE` bounds its length too.
fn union(builder: &mut Builder, parts: &[TSType], depth: usize) -> Option<Type> {
    let is_nothing = |it| {
        matches!(
            it,
            &TSType::TSNullKeyword(_) | &TSType::TSUndefinedKeyword(_)
        )
    };
    let (last, others) = parts.split_last().filter(|_| depth <= DEEPEST_TYPE)?;
    let mut alternatives = Vec::new();
    if !others.iter().all(is_nothing) {
        alternatives.push(union(builder, others, depth + 1));
    }
    if !is_nothing(last) {
        alternatives.push(declared(builder, last, depth + 1));
    }
    builder.union_type(alternatives)
}

/// `Name` or `Name<Arguments>`. A dotted name is not understood.
fn reference(
    builder: &mut Builder,
    name: &TSTypeName,
    arguments: Option<&ast::TSTypeParameterInstantiation>,
    depth: usize,
) -> Option<Type> {
    let arguments = (arguments.iter().flat_map(|list| &list.params))
        .filter_map(|argument| declared(builder, argument, depth + 1))
        .collect();
    let TSTypeName::IdentifierReference(id) = name else {
        return None;
    };
    let path = builder.covering(name, |builder| builder.read(&id.name));
    builder.named_type(path, arguments)
}
