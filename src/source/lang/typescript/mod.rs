//! Lowers the statements of TypeScript and JavaScript, as oxc's parser reads them.

mod definitions;
mod expressions;
mod imports;
mod markup;
mod parsing;
mod patterns;
mod recovery;
mod types;

use std::ops::Range;

use oxc_ast::ast::{self, Declaration, Expression, ForStatementInit, ForStatementLeft, Statement};
use oxc_span::GetSpan;

use super::{Front, Language};
use crate::source::ir::{Builder, NodeId, Op, Operator};
use expressions::expression;

pub(super) static TYPESCRIPT: Language = Language {
    table: "typescript",
    grammar: |path| match parsing::dialect(path).is_jsx() {
        true => tree_sitter_typescript::LANGUAGE_TSX.into(),
        false => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    },
    respell: |text| text.into(),
    front: Front::Own {
        // With no outline, a file has no pieces.
        lower_piece: |_, _| true,
        lower_around: |builder, path, _| {
            parsing::with_statements(path, builder.text, |all| _ = body(builder, all))
        },
        parses: parsing::parses,
    },
    outline: None,
    locate: imports::locate,
    test_modules: |_, _| Vec::new(),
};

/// What a `break` ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Breaks {
    Case,
    Loop,
}

fn range(node: &impl GetSpan) -> Range<usize> {
    node.span().start as usize..node.span().end as usize
}

impl<'a> Builder<'a> {
    fn covering(&mut self, node: &impl GetSpan, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.spanning(range(node), lower)
    }

    fn written(&self, node: &impl GetSpan) -> &'a str {
        self.text.get(range(node)).unwrap_or_default()
    }
}

/// The statements of a file, a function or a namespace.
fn body(builder: &mut Builder, nodes: &[Statement]) -> NodeId {
    statements(builder, nodes, Breaks::Loop)
}

fn statements(builder: &mut Builder, nodes: &[Statement], breaks: Breaks) -> NodeId {
    for node in nodes {
        statement(builder, node, breaks);
    }
    NodeId::UNSET
}

fn block(builder: &mut Builder, node: &ast::BlockStatement, breaks: Breaks) -> NodeId {
    builder.block(|builder| statements(builder, &node.body, breaks))
}

fn statement(builder: &mut Builder, node: &Statement, breaks: Breaks) -> NodeId {
    builder.covering(node, |builder| {
        match node {
            Statement::BlockStatement(inner) => block(builder, inner, breaks),
            Statement::ExpressionStatement(it) => expression(builder, &it.expression),
            Statement::LabeledStatement(it) => statement(builder, &it.body, breaks),
            Statement::WithStatement(it) => {
                expression(builder, &it.object);
                statement(builder, &it.body, breaks)
            }
            Statement::IfStatement(it) => builder.cases(
                std::iter::once((Some(&it.test), &it.consequent))
                    .chain(it.alternate.iter().map(|branch| (None, branch))),
                |builder, (test, _)| test.map(|test| expression(builder, test)),
                |builder, (_, branch)| statement(builder, branch, breaks),
            ),
            Statement::SwitchStatement(it) => switch(builder, it),
            Statement::ForInStatement(it) => {
                for_each(builder, &it.left, Op::Key, &it.right, &it.body)
            }
            Statement::ForOfStatement(it) => {
                for_each(builder, &it.left, Op::Element, &it.right, &it.body)
            }
            Statement::ForStatement(it) => builder.block(|builder| counted(builder, it)),
            Statement::WhileStatement(it) => repeat(builder, Some(&it.test), None, &it.body),
            Statement::DoWhileStatement(it) => repeat(builder, Some(&it.test), None, &it.body),
            Statement::TryStatement(it) => {
                let handlers = it.handler.iter().map(|clause| &*clause.body).collect();
                let part = |builder: &mut Builder, part| block(builder, part, breaks);
                builder.attempt(&*it.block, handlers, part);
                let finalizer = it.finalizer.as_deref();
                finalizer.map_or(NodeId::UNSET, |last| part(builder, last))
            }
            Statement::ReturnStatement(it) => {
                let value = it.argument.as_ref().map(|it| expression(builder, it));
                builder.give_back(value)
            }
            Statement::ThrowStatement(_) => builder.abandon(),
            Statement::BreakStatement(_) if breaks == Breaks::Loop => builder.end_round(true),
            Statement::ContinueStatement(_) => builder.end_round(false),
            _ => {
                if let Some(it) = node.as_declaration() {
                    declaration(builder, it);
                } else if let Some(it) = node.as_module_declaration() {
                    imports::lower(builder, it);
                }
                NodeId::UNSET
            }
        };
        NodeId::UNSET
    })
}

fn declaration(builder: &mut Builder, node: &Declaration) -> NodeId {
    builder.covering(node, |builder| match node {
        _ if node.declare() => NodeId::UNSET,
        Declaration::VariableDeclaration(it) => variables(builder, it),
        Declaration::FunctionDeclaration(it) => definitions::declare_function(builder, it),
        Declaration::ClassDeclaration(it) => definitions::class(builder, it),
        Declaration::TSInterfaceDeclaration(it) => types::interface(builder, it),
        Declaration::TSTypeAliasDeclaration(it) => types::alias(builder, it),
        Declaration::TSEnumDeclaration(it) => definitions::enumeration(builder, it),
        Declaration::TSNamespaceDeclaration(it) => definitions::namespace(builder, it),
        _ => NodeId::UNSET,
    })
}

fn variables(builder: &mut Builder, node: &ast::VariableDeclaration) -> NodeId {
    for variable in &node.declarations {
        let value = expressions::or_nothing(builder, variable.init.as_ref());
        let is_function = matches!(builder.graph()[value].op, Op::Function(_));
        let declared = types::annotation(builder, variable.type_annotation.as_deref());
        let value = builder.typed(value, declared.filter(|_| !is_function));
        patterns::declare(builder, &variable.id, value);
    }
    NodeId::UNSET
}

fn switch(builder: &mut Builder, node: &ast::SwitchStatement) -> NodeId {
    let subject = expression(builder, &node.discriminant);
    let mut cases: Vec<_> = node.cases.iter().collect();
    cases.sort_by_key(|case| case.test.is_none());
    let falls_through = cases.iter().any(|case| case.consequent.is_empty());
    builder.cases(
        cases,
        |builder, case| {
            let label = expression(builder, case.test.as_ref()?);
            Some(match falls_through {
                true => builder.operation(Operator::Test, [subject]),
                false => builder.operation(Operator::Equal, [subject, label]),
            })
        },
        |builder, case| statements(builder, &case.consequent, Breaks::Case),
    )
}

/// `each` says what a round gets of the collection.
fn for_each(
    builder: &mut Builder,
    left: &ForStatementLeft,
    each: fn(NodeId) -> Op,
    collection: &Expression,
    round: &Statement,
) -> NodeId {
    builder.block(|builder| {
        let over = expression(builder, collection);
        builder.repeat(Some(over), |builder| {
            let element = builder.add(each(over));
            if let ForStatementLeft::VariableDeclaration(it) = left {
                for variable in &it.declarations {
                    patterns::declare(builder, &variable.id, element);
                }
            } else if let Some(target) = left.as_assignment_target() {
                patterns::assign(builder, target, element, true);
            }
            statement(builder, round, Breaks::Loop);
        })
    })
}

fn counted(builder: &mut Builder, node: &ast::ForStatement) -> NodeId {
    if let Some(ForStatementInit::VariableDeclaration(it)) = &node.init {
        builder.covering(&**it, |builder| variables(builder, it));
    } else if let Some(first) = node.init.as_ref().and_then(|it| it.as_expression()) {
        expression(builder, first);
    }
    let (test, step) = (node.test.as_ref(), node.update.as_ref());
    repeat(builder, test, step, &node.body)
}

fn repeat(
    builder: &mut Builder,
    test: Option<&Expression>,
    step: Option<&Expression>,
    round: &Statement,
) -> NodeId {
    builder.block(|builder| {
        builder.repeat(None, |builder| {
            let condition = match test {
                Some(test) => expression(builder, test),
                None => builder.add(Op::Unknown),
            };
            builder.assume(condition);
            // It runs after `continue` too, which it would miss if it were lowered after the body.
            if let Some(step) = step {
                expression(builder, step);
            }
            statement(builder, round, Breaks::Loop);
        })
    })
}
