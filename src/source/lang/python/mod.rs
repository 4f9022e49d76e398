//! Lowers Python's statements, as Ruff's parser reads them.

mod definitions;
mod expressions;
mod imports;
mod outline;
mod patterns;

use std::borrow::Cow;

use ruff_python_ast::{self as ast, Expr, PySourceType, Stmt};
use ruff_text_size::Ranged;

use super::{Front, Language, Piece};
use crate::source::ir::{Builder, Name, NodeId, Op};
use expressions::expression;

pub(super) static PYTHON: Language = Language {
    table: "python",
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    respell: |text| text.into(),
    front: Front::Own {
        lower_piece,
        lower_around: |builder, _, pieces| lower_around(builder, pieces),
        parses: |_, text| with_statements(text, |_| ()),
    },
    outline: Some(outline::outline),
    locate: imports::locate,
    test_modules: |_, _| Vec::new(),
};

/// Makes an indented method a statement that can stand alone.
const OPENING: &str = "if 1:\n";

/// Says whether `code` is free of syntax errors.
fn with_statements(code: &str, read: impl FnOnce(&[Stmt])) -> bool {
    // A tree is dropped by recursion, and a chain of operators makes it half as deep as its text is long.
    let stack = (128 << 10) + 256 * code.len();
    stacker::maybe_grow(stack, stack, || {
        let parsed = ruff_python_parser::parse_unchecked_source(code, PySourceType::Python);
        read(parsed.suite());
        parsed.has_valid_syntax()
    })
}

fn lower_piece(builder: &mut Builder, piece: &Piece) -> bool {
    let mut code = Cow::from(builder.text.get(piece.span.clone()).unwrap_or_default());
    builder.shift = piece.span.start as isize;
    if piece.owner.is_some() {
        builder.shift -= OPENING.len() as isize;
        code = format!("{OPENING}{code}").into();
    }
    with_statements(&code, |statements| match (&piece.owner, statements) {
        (Some(owner), [Stmt::If(opening), ..]) => members(builder, &opening.body, owner),
        _ => _ = block(builder, statements),
    })
}

/// Each piece is blanked to an empty statement, which keeps every offset as it is.
fn lower_around(builder: &mut Builder, pieces: &[Piece]) -> bool {
    let (text, mut code) = (builder.text, String::with_capacity(builder.text.len()));
    for piece in pieces {
        let body = text[piece.span.start..].trim_start_matches([' ', '\t']);
        code += &text[code.len()..text.len() - body.len()];
        code += "0#";
        code.extend(std::iter::repeat_n(
            ' ',
            piece.span.end.saturating_sub(code.len() + 1),
        ));
        code.push('\n');
    }
    code += text.get(code.len()..).unwrap_or_default();
    with_statements(&code, |statements| _ = block(builder, statements))
}

impl Builder<'_> {
    fn over(&mut self, node: &impl Ranged, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.spanning(self.shifted(node.range().into()), lower)
    }
}

fn members(builder: &mut Builder, body: &[Stmt], owner: &Name) {
    for member in body {
        match member {
            Stmt::FunctionDef(method) => _ = definitions::function(builder, method, Some(owner)),
            Stmt::ClassDef(inner) => _ = definitions::class(builder, inner),
            _ => {}
        }
    }
}

fn block(builder: &mut Builder, statements: &[Stmt]) -> NodeId {
    for node in statements {
        builder.over(node, |builder| {
            statement(builder, node);
            NodeId::UNSET
        });
    }
    NodeId::UNSET
}

fn statement(builder: &mut Builder, node: &Stmt) {
    match node {
        Stmt::FunctionDef(function) => _ = definitions::function(builder, function, None),
        Stmt::ClassDef(class) => _ = definitions::class(builder, class),
        Stmt::Import(import) => imports::lower(builder, None, &import.names),
        Stmt::ImportFrom(import) => {
            let module = import.module.as_deref().unwrap_or_default();
            let module = ".".repeat(import.level as usize) + module;
            imports::lower(builder, Some(&module), &import.names);
        }
        Stmt::Assign(ast::StmtAssign { targets, value, .. })
            if let ([Expr::Tuple(names)], Expr::Tuple(given)) = (&targets[..], &**value)
                && names.len() == given.len()
                && !names.iter().chain(given).any(Expr::is_starred_expr) =>
        {
            let values: Vec<_> = given.iter().map(|it| expression(builder, it)).collect();
            std::iter::zip(names, values).for_each(|(name, value)| assign(builder, name, value));
        }
        Stmt::Assign(ast::StmtAssign { targets, value, .. }) => {
            let value = expression(builder, value);
            targets
                .iter()
                .for_each(|target| assign(builder, target, value));
        }
        Stmt::AnnAssign(typed) => {
            let value = match &typed.value {
                Some(value) => expression(builder, value),
                None => builder.add(Op::Unknown),
            };
            let declared = definitions::declared(builder, &typed.annotation, 0);
            let value = builder.typed(value, declared);
            assign(builder, &typed.target, value);
        }
        Stmt::AugAssign(update) => {
            let target = expression(builder, &update.target);
            let value = expression(builder, &update.value);
            builder.update(update.op.as_str(), target, value);
        }
        Stmt::TypeAlias(alias) => {
            let value = expression(builder, &alias.value);
            assign(builder, &alias.name, value);
        }
        Stmt::If(first) => conditional(builder, first),
        Stmt::Match(subject) => patterns::matching(builder, subject),
        Stmt::For(each) => {
            let over = expression(builder, &each.iter);
            builder.repeat(Some(over), |builder| {
                let element = builder.add(Op::Element(over));
                assign(builder, &each.target, element);
                block(builder, &each.body);
            });
            block(builder, &each.orelse);
        }
        Stmt::While(until) => {
            builder.repeat(None, |builder| {
                let condition = expression(builder, &until.test);
                builder.assume(condition);
                block(builder, &until.body);
            });
            block(builder, &until.orelse);
        }
        Stmt::Try(attempt) => {
            let handlers = attempt.handlers.iter();
            let handlers = handlers
                .map(|ast::ExceptHandler::ExceptHandler(it)| (it.name.as_ref(), &it.body[..]));
            builder.attempt(
                (None, &attempt.body[..]),
                handlers.collect(),
                |builder, (error, body)| {
                    if let Some(name) = error {
                        let error = builder.over(name, |builder| builder.add(Op::Unknown));
                        builder.assign_local(name, error);
                    }
                    block(builder, body)
                },
            );
            block(builder, &attempt.orelse);
            block(builder, &attempt.finalbody);
        }
        Stmt::With(scope) => {
            for item in &scope.items {
                let value = expression(builder, &item.context_expr);
                item.optional_vars
                    .iter()
                    .for_each(|target| assign(builder, target, value));
            }
            block(builder, &scope.body);
        }
        Stmt::Return(result) => {
            let value = result
                .value
                .as_ref()
                .map(|value| expression(builder, value));
            builder.give_back(value);
        }
        Stmt::Raise(_) => _ = builder.abandon(),
        Stmt::Break(_) => _ = builder.end_round(true),
        Stmt::Continue(_) => _ = builder.end_round(false),
        Stmt::Global(ast::StmtGlobal { names, .. })
        | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
            names.iter().for_each(|name| builder.share(name));
        }
        Stmt::Delete(deletion) => {
            for target in deletion.targets.iter().filter(|it| it.is_subscript_expr()) {
                let target = expression(builder, target);
                builder.store(target, None, None);
            }
        }
        // A literal on its own is documentation.
        Stmt::Expr(it) if !it.value.is_literal_expr() => _ = expression(builder, &it.value),
        Stmt::Expr(_) | Stmt::Assert(_) | Stmt::Pass(_) | Stmt::IpyEscapeCommand(_) => {}
    }
}

fn conditional(builder: &mut Builder, first: &ast::StmtIf) {
    let others = first.elif_else_clauses.iter();
    let others = others.map(|clause| (clause.test.as_ref(), &clause.body[..]));
    builder.cases(
        std::iter::once((Some(&*first.test), &first.body[..])).chain(others),
        |builder, (test, _)| test.map(|test| expression(builder, test)),
        |builder, (_, body)| block(builder, body),
    );
}

fn assign(builder: &mut Builder, target: &Expr, value: NodeId) {
    builder.over(target, |builder| {
        match target {
            Expr::Name(name) => builder.assign_local(&name.id, value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                for (position, part) in elts.iter().enumerate() {
                    let item = if part.is_starred_expr() {
                        value
                    } else {
                        builder.item(value, position)
                    };
                    assign(builder, part, item);
                }
            }
            Expr::Starred(rest) => assign(builder, &rest.value, value),
            _ => {
                let target = expression(builder, target);
                builder.assign(target, value);
            }
        }
        NodeId::UNSET
    });
}
