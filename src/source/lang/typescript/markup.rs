//! Lowers JSX for the code in it. What the markup itself gives is unknown.

use oxc_ast::ast::{
    JSXAttributeItem, JSXAttributeValue, JSXChild, JSXElement, JSXElementName,
    JSXExpressionContainer, JSXFragment,
};

use super::expressions::expression;
use crate::source::ir::{Builder, NodeId, Op};

pub(super) fn element(builder: &mut Builder, node: &JSXElement) -> NodeId {
    builder.covering(node, |builder| {
        component(builder, &node.opening_element.name);
        for attribute in &node.opening_element.attributes {
            match attribute {
                JSXAttributeItem::SpreadAttribute(it) => _ = expression(builder, &it.argument),
                JSXAttributeItem::Attribute(it) => match &it.value {
                    Some(JSXAttributeValue::ExpressionContainer(it)) => hole(builder, it),
                    Some(JSXAttributeValue::Element(it)) => _ = element(builder, it),
                    Some(JSXAttributeValue::Fragment(it)) => _ = fragment(builder, it),
                    Some(JSXAttributeValue::StringLiteral(_)) | None => {}
                },
            }
        }
        children(builder, &node.children)
    })
}

pub(super) fn fragment(builder: &mut Builder, node: &JSXFragment) -> NodeId {
    builder.covering(node, |builder| children(builder, &node.children))
}

/// A tag such as `<Chat>` or `<ui.Chat>` is a use of that function.
fn component(builder: &mut Builder, name: &JSXElementName) {
    if let JSXElementName::IdentifierReference(_) | JSXElementName::MemberExpression(_) = name {
        builder.covering(name, |builder| {
            let mut words = builder.written(name).split('.');
            let first = builder.read(words.next().unwrap_or_default());
            words.fold(first, |base, word| builder.field(base, word))
        });
    }
}

fn children(builder: &mut Builder, nodes: &[JSXChild]) -> NodeId {
    for child in nodes {
        match child {
            JSXChild::Element(it) => _ = element(builder, it),
            JSXChild::Fragment(it) => _ = fragment(builder, it),
            JSXChild::ExpressionContainer(it) => hole(builder, it),
            JSXChild::Spread(it) => _ = expression(builder, &it.expression),
            JSXChild::Text(_) => {}
        }
    }
    builder.add(Op::Unknown)
}

fn hole(builder: &mut Builder, node: &JSXExpressionContainer) {
    if let Some(inner) = node.expression.as_expression() {
        expression(builder, inner);
    }
}
