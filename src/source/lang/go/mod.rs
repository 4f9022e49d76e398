//! Lowers Go's statements.

mod definitions;
mod expressions;
mod imports;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::syntax::{children, children_of, fields, first_child};
use super::{Front, Language, braces};
use crate::source::ir::{Builder, Entry, Kind, Name, NodeId, Op, Operator};
use expressions::expression;

pub(super) static GO: Language = Language {
    table: "go",
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    respell,
    front: Front::TreeSitter(lower),
    outline: Some(braces::go_outline),
    locate: imports::locate,
    test_modules: |_, _| Vec::new(),
};

/// Since Go 1.26 `new` also takes a value. The grammar accepts that under any other name.
fn respell(text: &str) -> Cow<'_, str> {
    static OF_VALUE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"new(\(\s*(?:["`'0-9!&-]|[A-Za-z0-9_.]+ ?[({+*/-]))"#).ok());
    let of_value = text.contains("new(").then(|| OF_VALUE.as_ref()).flatten();
    of_value.map_or(text.into(), |it| it.replace_all(text, "neW$1"))
}

fn lower(builder: &mut Builder, root: Node, _: Option<&Name>) {
    builder.lower_statements(children(root), statement);
}

fn statement(builder: &mut Builder, node: Node) -> NodeId {
    builder.at(node, |builder| match node.kind() {
        "block" => builder.block(|builder| builder.lower_statements(children(node), statement)),
        "statement_list"
        | "expression_statement"
        | "ERROR"
        | "labeled_statement"
        | "import_declaration"
        | "import_spec_list"
        | "var_declaration"
        | "var_spec_list"
        | "const_declaration"
        | "type_declaration"
        | "go_statement"
        | "defer_statement" => builder.lower_statements(children(node), statement),
        "import_spec" => imports::lower(builder, node),
        "function_declaration" | "method_declaration" => definitions::function(builder, node),
        "type_spec" | "type_alias" => definitions::named_type(builder, node),
        "var_spec" | "const_spec" => definitions::variables(builder, node),
        "short_var_declaration" | "assignment_statement" => assignment(builder, node),
        "inc_statement" | "dec_statement" => first_child(node).map_or(NodeId::UNSET, |target| {
            let target = expression(builder, target);
            builder.count(node.kind() == "dec_statement", target)
        }),
        "if_statement" => builder.block(|builder| {
            builder.lower_body(node, "initializer", statement);
            builder.lower_if_else(node, expression, |builder, part| {
                builder.lower_body(node, part, statement)
            })
        }),
        "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
            builder.block(|builder| switch(builder, node))
        }
        "for_statement" => builder.block(|builder| repeat(builder, node)),
        "return_statement" => give_back(builder, node),
        "break_statement" => builder.end_round(true),
        "continue_statement" => builder.end_round(false),
        _ => expression(builder, node),
    })
}

/// One value for each of `count` names, from as many expressions or from one with several results.
fn values(builder: &mut Builder, expressions: Vec<Node>, count: usize) -> Vec<NodeId> {
    let values = builder.lower_values(expressions, expression);
    match values[..] {
        [call] if count > 1 => (0..count)
            .map(|position| builder.add(Op::Result(call, position)))
            .collect(),
        _ => values,
    }
}

fn assignment(builder: &mut Builder, node: Node) -> NodeId {
    let targets = children_of(node, "left");
    let values = values(builder, children_of(node, "right"), targets.len());
    for (target, value) in targets.into_iter().zip(values) {
        match builder.source_of(node, "operator") {
            "" => builder.declare(builder.source(target), value),
            symbol => {
                let is_pointer = builder.source(target).starts_with('*');
                let target = expression(builder, target);
                match symbol {
                    "=" if is_pointer => builder.store(target, None, Some(value)),
                    "=" => builder.assign(target, value),
                    _ => _ = builder.update(symbol, target, value),
                }
            }
        }
    }
    NodeId::UNSET
}

fn give_back(builder: &mut Builder, node: Node) -> NodeId {
    let results = first_child(node).map(children).unwrap_or_default();
    let values = match results.is_empty() {
        true => definitions::named_results(builder, node),
        false => values(builder, results, 1),
    };
    let value = match values[..] {
        [] => None,
        [only] => Some(only),
        ref several => Some(builder.collection(
            Kind::Tuple,
            several.iter().copied().map(Entry::plain).collect(),
        )),
    };
    builder.give_back(value)
}

fn switch(builder: &mut Builder, node: Node) -> NodeId {
    builder.lower_body(node, "initializer", statement);
    let subject = builder.lower_optional(node, "value", expression);
    if let Some(subject) = subject.filter(|_| node.child_by_field_name("alias").is_some()) {
        builder.declare(builder.source_of(node, "alias"), subject);
    }
    let mut cases: Vec<Node> = children(node)
        .into_iter()
        .filter(|case| case.kind().ends_with("_case"))
        .collect();
    cases.sort_by_key(|case| case.kind() == "default_case");
    builder.cases(
        cases,
        |builder, case| {
            let labels = values(builder, children_of(*case, "value"), 1);
            (case.kind() != "default_case").then(|| match (subject, &labels[..]) {
                (Some(subject), &[label]) => builder.operation(Operator::Equal, [subject, label]),
                (Some(subject), _) => builder.operation(Operator::Test, [subject]),
                (None, _) => builder.operation(Operator::Test, labels),
            })
        },
        |builder, case| {
            let list = children(case)
                .into_iter()
                .filter(|child| child.kind() == "statement_list")
                .flat_map(children);
            let list = list
                .filter(|statement| statement.kind() != "break_statement")
                .collect();
            builder.block(|builder| {
                let declared = definitions::annotation(builder, case, "type");
                if let Some(subject) = subject.filter(|_| declared.is_some()) {
                    let narrowed = builder.typed(subject, declared);
                    builder.declare(builder.source_of(node, "alias"), narrowed);
                }
                builder.lower_statements(list, statement)
            })
        },
    )
}

fn repeat(builder: &mut Builder, node: Node) -> NodeId {
    let clause = first_child(node).filter(|clause| clause.kind() != "block");
    if let Some(range) = clause.filter(|clause| clause.kind() == "range_clause") {
        let over = builder.lower_field(range, "right", expression);
        return builder.repeat(Some(over), |builder| {
            let names = fields(range, "left").into_iter().flat_map(children);
            for (name, op) in names.zip([Op::Key(over), Op::Element(over)]) {
                let value = builder.add(op);
                builder.declare(builder.source(name), value);
            }
            builder.lower_body(node, "body", statement);
        });
    }
    clause.map(|clause| builder.lower_body(clause, "initializer", statement));
    builder.repeat(None, |builder| {
        if let Some(clause) = clause {
            let is_whole = clause.kind() == "for_clause";
            let condition = if is_whole {
                builder.lower_field(clause, "condition", expression)
            } else {
                expression(builder, clause)
            };
            builder.assume(condition);
        }
        // It runs after `continue` too, which it would miss if it were lowered after the body.
        clause.map(|clause| builder.lower_body(clause, "update", statement));
        builder.lower_body(node, "body", statement);
    })
}
