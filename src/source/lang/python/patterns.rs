//! Lowers Python's `match` statement.

use ruff_python_ast::{self as ast, Pattern};

use super::expressions::expression;
use super::{PYTHON, block, definitions};
use crate::source::ir::{Builder, NodeId, Op, Operator};

pub(super) fn matching(builder: &mut Builder, node: &ast::StmtMatch) {
    let subject = expression(builder, &node.subject);
    builder.cases(
        &node.cases,
        |builder, case| match (&case.pattern, &case.guard) {
            (pattern, None) if pattern.is_irrefutable() => None,
            (Pattern::MatchValue(label), None) => {
                let label = expression(builder, &label.value);
                Some(builder.operation(Operator::Equal, [subject, label]))
            }
            _ => Some(builder.operation(Operator::Test, [subject])),
        },
        |builder, case| {
            capture(builder, &case.pattern, subject);
            block(builder, &case.body)
        },
    );
}

/// Gives the names in a pattern their pieces of `value`.
fn capture(builder: &mut Builder, pattern: &Pattern, value: NodeId) {
    let items = |builder: &mut Builder, patterns: &[Pattern], value| {
        for (position, pattern) in patterns.iter().enumerate() {
            let item = match pattern {
                Pattern::MatchStar(_) => value,
                _ => builder.item(value, position),
            };
            capture(builder, pattern, item);
        }
    };
    builder.over(pattern, |builder| {
        match pattern {
            Pattern::MatchAs(it) => {
                (it.pattern.iter()).for_each(|inner| capture(builder, inner, value));
                (it.name.iter()).for_each(|name| builder.assign_local(name, value));
            }
            Pattern::MatchStar(it) => {
                (it.name.iter()).for_each(|name| builder.assign_local(name, value))
            }
            Pattern::MatchOr(it) => {
                (it.patterns.iter().take(1)).for_each(|first| capture(builder, first, value))
            }
            Pattern::MatchSequence(it) => items(builder, &it.patterns, value),
            Pattern::MatchMapping(it) => {
                for (key, pattern) in std::iter::zip(&it.keys, &it.patterns) {
                    let key = expression(builder, key);
                    let entry = builder.add(Op::Index(value, key));
                    capture(builder, pattern, entry);
                }
            }
            Pattern::MatchClass(it) => {
                let class = definitions::declared(builder, &it.cls, 0);
                let is_built_in = |word| PYTHON.library().container(word).is_some();
                let is_whole = class.as_ref().is_some_and(|it| is_built_in(&it.word));
                let object = builder.typed(value, class);
                match &it.arguments.patterns[..] {
                    // `str(text)` captures the value itself.
                    [whole] if is_whole => capture(builder, whole, object),
                    patterns => items(builder, patterns, object),
                }
                for keyword in &it.arguments.keywords {
                    let field = builder.field(object, &keyword.attr);
                    capture(builder, &keyword.pattern, field);
                }
            }
            Pattern::MatchValue(_) | Pattern::MatchSingleton(_) => {}
        }
        NodeId::UNSET
    });
}
