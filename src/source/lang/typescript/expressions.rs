//! Lowers the expressions of TypeScript and JavaScript.

use std::borrow::Cow;

use oxc_ast::ast::{
    self, Argument, ArrayExpressionElement, ChainElement, Expression, MemberExpression,
    ObjectPropertyKind, PropertyKey, PropertyKind, SimpleAssignmentTarget,
};

use super::{definitions, imports, markup, patterns, range};
use crate::source::ir::{Builder, Entry, Kind, Label, NodeId, Op};

pub(super) fn expression(builder: &mut Builder, node: &Expression) -> NodeId {
    builder.covering(node, |builder| match node {
        Expression::Identifier(_) if node.is_undefined() => builder.add(Op::Nothing),
        Expression::Identifier(it) => builder.read(&it.name),
        Expression::ThisExpression(_) => builder.read("this"),
        Expression::Super(_) => builder.base(),
        Expression::NullLiteral(_) => builder.add(Op::Nothing),
        Expression::BooleanLiteral(it) => builder.add(Op::Flag(it.value)),
        Expression::NumericLiteral(it) => builder.add(Op::Number(it.value)),
        Expression::StringLiteral(_) => builder.escaped(range(node).start + 1..range(node).end - 1),
        Expression::TemplateLiteral(it) => template(builder, it),
        // A tagged template, such as dedent`…`, gives its text.
        Expression::TaggedTemplateExpression(it) => {
            let text = builder.covering(&it.quasi, |builder| template(builder, &it.quasi));
            if builder.written(&it.tag).contains("sql") {
                builder.add(Op::Unknown)
            } else {
                text
            }
        }
        Expression::RegExpLiteral(it) => {
            let text = only_match(&it.regex.pattern.text);
            builder.add(text.map_or(Op::Unknown, |text| Op::Text(text.into())))
        }
        Expression::ArrayExpression(it) => {
            let items = it.elements.iter().filter_map(|it| item(builder, it));
            let entries = items.collect();
            builder.collection(Kind::List, entries)
        }
        Expression::ObjectExpression(it) => {
            let properties = it.properties.iter().map(|it| property(builder, it));
            let entries = properties.collect();
            builder.collection(Kind::Map, entries)
        }
        Expression::ArrowFunctionExpression(it) => definitions::arrow(builder, it, None),
        Expression::FunctionExpression(it) => definitions::function(builder, it),
        Expression::ClassExpression(it) => definitions::class(builder, it),
        Expression::CallExpression(it) => call(builder, &it.callee, &it.arguments),
        Expression::NewExpression(it) => call(builder, &it.callee, &it.arguments),
        Expression::ImportExpression(it) => dynamic_import(builder, it),
        Expression::ChainExpression(chain) => match &chain.expression {
            ChainElement::CallExpression(it) => call(builder, &it.callee, &it.arguments),
            ChainElement::TSNonNullExpression(it) => expression(builder, &it.expression),
            other => member(builder, other.as_member_expression()),
        },
        Expression::AwaitExpression(it) => match &it.argument {
            // Baselines know `await f<T>(x)` as one call, by all of that text.
            Expression::CallExpression(it) if it.type_arguments.is_some() => {
                let value = call(builder, &it.callee, &it.arguments);
                builder.awaited(value)
            }
            other => {
                let value = expression(builder, other);
                builder.awaited(value)
            }
        },
        Expression::YieldExpression(it) => produce(builder, it),
        Expression::ParenthesizedExpression(it) => expression(builder, &it.expression),
        Expression::TSAsExpression(it) => expression(builder, &it.expression),
        Expression::TSSatisfiesExpression(it) => expression(builder, &it.expression),
        Expression::TSNonNullExpression(it) => expression(builder, &it.expression),
        Expression::TSTypeAssertion(it) => expression(builder, &it.expression),
        Expression::TSInstantiationExpression(it) => expression(builder, &it.expression),
        Expression::SequenceExpression(it) => {
            (it.expressions.iter()).fold(NodeId::UNSET, |_, next| expression(builder, next))
        }
        Expression::BinaryExpression(it) => {
            binary(builder, it.operator.as_str(), &it.left, &it.right)
        }
        Expression::LogicalExpression(it) => {
            binary(builder, it.operator.as_str(), &it.left, &it.right)
        }
        Expression::PrivateInExpression(it) => {
            let (name, object) = (builder.add(Op::Unknown), expression(builder, &it.right));
            builder.binary("in", name, object)
        }
        Expression::UnaryExpression(it) => {
            let operand = expression(builder, &it.argument);
            if it.operator.is_delete() {
                builder.store(operand, None, None);
            }
            builder.unary(it.operator.as_str(), operand)
        }
        Expression::UpdateExpression(it) => {
            let counter = target(builder, &it.argument);
            builder.count(it.operator.as_str() == "--", counter)
        }
        Expression::ConditionalExpression(it) => builder.cases(
            [(Some(&it.test), &it.consequent), (None, &it.alternate)],
            |builder, (test, _)| test.map(|test| expression(builder, test)),
            |builder, (_, branch)| expression(builder, branch),
        ),
        Expression::AssignmentExpression(it) => assignment(builder, it),
        Expression::JSXElement(it) => markup::element(builder, it),
        Expression::JSXFragment(it) => markup::fragment(builder, it),
        _ => member(builder, node.as_member_expression()),
    })
}

pub(super) fn or_nothing(builder: &mut Builder, node: Option<&Expression>) -> NodeId {
    match node {
        Some(node) => expression(builder, node),
        None => builder.add(Op::Nothing),
    }
}

/// Reads what is about to be assigned to.
pub(super) fn target(builder: &mut Builder, node: &SimpleAssignmentTarget) -> NodeId {
    builder.covering(node, |builder| match (node, node.get_expression()) {
        (SimpleAssignmentTarget::AssignmentTargetIdentifier(it), _) => builder.read(&it.name),
        (_, Some(cast)) => expression(builder, cast),
        (_, None) => member(builder, node.as_member_expression()),
    })
}

/// A key as it is written, with its quotes or brackets.
pub(super) fn key_name<'a>(
    builder: &Builder<'a>,
    key: &PropertyKey,
    is_computed: bool,
) -> Cow<'a, str> {
    match builder.written(key) {
        name if is_computed => format!("[{name}]").into(),
        name => name.into(),
    }
}

/// Anything but a member is unknown.
fn member(builder: &mut Builder, node: Option<&MemberExpression>) -> NodeId {
    let Some(node) = node else {
        return builder.add(Op::Unknown);
    };
    let base = expression(builder, node.object());
    if let MemberExpression::ComputedMemberExpression(it) = node {
        let key = expression(builder, &it.expression);
        return builder.index(base, key);
    }
    builder.field(base, after_dot(builder, node).unwrap_or_default())
}

fn after_dot<'a>(builder: &Builder<'a>, node: &MemberExpression) -> Option<&'a str> {
    match node {
        MemberExpression::StaticMemberExpression(it) => Some(builder.written(&it.property)),
        MemberExpression::PrivateFieldExpression(it) => Some(builder.written(&it.field)),
        MemberExpression::ComputedMemberExpression(_) => None,
    }
}

fn binary(builder: &mut Builder, symbol: &str, left: &Expression, right: &Expression) -> NodeId {
    let (left, right) = (expression(builder, left), expression(builder, right));
    builder.binary(symbol, left, right)
}

fn assignment(builder: &mut Builder, node: &ast::AssignmentExpression) -> NodeId {
    let updated = node.left.as_simple_assignment_target();
    if let Some(updated) = updated.filter(|_| !node.operator.is_assign()) {
        let (updated, value) = (target(builder, updated), expression(builder, &node.right));
        return builder.update(node.operator.as_str(), updated, value);
    }
    let value = expression(builder, &node.right);
    imports::export_by_assignment(builder, builder.written(&node.left), value);
    patterns::assign(builder, &node.left, value, false)
}

fn produce(builder: &mut Builder, node: &ast::YieldExpression) -> NodeId {
    let value = or_nothing(builder, node.argument.as_ref());
    if !node.delegate {
        builder.produce(value);
        return builder.add(Op::Unknown);
    }
    builder.repeat(Some(value), |builder| {
        let element = builder.add(Op::Element(value));
        builder.produce(element);
    });
    value
}

fn spread(builder: &mut Builder, label: Label, node: &ast::SpreadElement) -> Entry {
    let value = expression(builder, &node.argument);
    Entry { label, value }
}

fn item(builder: &mut Builder, node: &ArrayExpressionElement) -> Option<Entry> {
    Some(match node {
        ArrayExpressionElement::SpreadElement(it) => spread(builder, Label::Spread, it),
        _ => Entry::plain(expression(builder, node.as_expression()?)),
    })
}

fn arguments(builder: &mut Builder, nodes: &[Argument]) -> Vec<Entry> {
    let entry = |node: &Argument| match node {
        Argument::SpreadElement(it) => Some(spread(builder, Label::Spread, it)),
        _ => Some(Entry::plain(expression(builder, node.as_expression()?))),
    };
    nodes.iter().filter_map(entry).collect()
}

fn property(builder: &mut Builder, node: &ObjectPropertyKind) -> Entry {
    let node = match node {
        ObjectPropertyKind::SpreadProperty(it) => return spread(builder, Label::SpreadNamed, it),
        ObjectPropertyKind::ObjectProperty(it) => &**it,
    };
    match (&node.value, node.key.as_expression()) {
        (Expression::FunctionExpression(method), _) if node.method || node.kind.is_accessor() => {
            let name = key_name(builder, &node.key, node.computed);
            let is_getter = node.kind == PropertyKind::Get;
            let method = builder.covering(node, |builder| {
                definitions::method(builder, method, &name, is_getter, None)
            });
            builder.named(&name, method)
        }
        (value, Some(key)) if node.computed => {
            let (key, value) = (expression(builder, key), expression(builder, value));
            builder.keyed(key, value)
        }
        (value, _) => {
            let value = expression(builder, value);
            builder.named(builder.written(&node.key).trim_matches(['"', '\'']), value)
        }
    }
}

fn call(builder: &mut Builder, callee: &Expression, given: &[Argument]) -> NodeId {
    let member = callee.as_member_expression();
    let method = member.and_then(|it| Some((it.object(), after_dot(builder, it)?)));
    let is_receiver = |it: &Expression| {
        matches!(it, Expression::ThisExpression(_)) || it.is_null() || it.is_undefined()
    };
    let (function, given) = match (method, given) {
        (None, [Argument::StringLiteral(module)]) if builder.written(callee) == "require" => {
            return builder.import(&module.value, None);
        }
        // `work.call(this, item)`
        (Some((function, "call")), [first, rest @ ..])
            if first.as_expression().is_some_and(is_receiver) =>
        {
            (function, rest)
        }
        (Some((receiver, name)), _) => {
            let (receiver, given) = (expression(builder, receiver), arguments(builder, given));
            return builder.call_method(receiver, name, given);
        }
        (None, _) => (callee, given),
    };
    let (function, given) = (expression(builder, function), arguments(builder, given));
    builder.call(function, given)
}

fn dynamic_import(builder: &mut Builder, node: &ast::ImportExpression) -> NodeId {
    if let (Expression::StringLiteral(module), None) = (&node.source, &node.options) {
        return builder.import(&module.value, None);
    }
    let start = range(node).start;
    let keyword = start..start + "import".len();
    let callee = builder.spanning(keyword, |builder| builder.add(Op::Unknown));
    let given = std::iter::once(&node.source).chain(&node.options);
    let given = given.map(|it| Entry::plain(expression(builder, it)));
    let given = given.collect();
    builder.call(callee, given)
}

fn template(builder: &mut Builder, node: &ast::TemplateLiteral) -> NodeId {
    let (mut parts, mut holes) = (Vec::new(), node.expressions.iter());
    for text in &node.quasis {
        parts.push(builder.escaped(range(text)));
        parts.extend(holes.next().map(|hole| expression(builder, hole)));
    }
    builder.concat(parts)
}

/// The one text that a regular expression matches, as `\{\{date\}\}` does.
fn only_match(pattern: &str) -> Option<String> {
    let (mut text, mut rest) = (String::new(), pattern.chars());
    while let Some(next) = rest.next() {
        text.push(match next {
            '\\' => rest.next().filter(char::is_ascii_punctuation)?,
            _ if ".*+?|^$([".contains(next) => return None,
            _ => next,
        });
    }
    Some(text)
}
