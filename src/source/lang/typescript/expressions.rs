//! Lowers the expressions of TypeScript and JavaScript.

use tree_sitter::Node;

use super::{bind, definitions, imports};
use crate::source::ir::{Builder, Entry, Kind, Label, NodeId, Op};
use crate::source::lang::syntax::{children, children_of, first_child, has_token};

pub(super) fn expression(builder: &mut Builder, node: Node) -> NodeId {
    builder.at(node, |builder| match node.kind() {
        "identifier"
        | "this"
        | "type_identifier"
        | "shorthand_property_identifier"
        | "shorthand_property_identifier_pattern" => builder.read(builder.source(node)),
        "super" => builder.base(),
        "member_expression" => {
            let base = builder.lower_field(node, "object", expression);
            builder.field(base, builder.source_of(node, "property"))
        }
        "subscript_expression" => {
            let base = builder.lower_field(node, "object", expression);
            let key = builder.lower_field(node, "index", expression);
            builder.index(base, key)
        }
        "call_expression" | "new_expression" => call(builder, node),
        "string" | "template_string" => string(builder, node),
        "number" => builder.number(node),
        "true" | "false" => builder.add(Op::Flag(node.kind() == "true")),
        "null" | "undefined" => builder.add(Op::Nothing),
        "array" => {
            let entries = entries(builder, children(node));
            builder.collection(Kind::List, entries)
        }
        "object" => {
            let entries = children(node)
                .into_iter()
                .map(|child| property(builder, child))
                .collect();
            builder.collection(Kind::Map, entries)
        }
        "arrow_function" | "function_expression" | "generator_function" => {
            definitions::function(builder, node, None)
        }
        "class" => definitions::class(builder, node),
        "await_expression" => {
            let call = builder.lower_inner(node, expression);
            builder.awaited(call)
        }
        "parenthesized_expression"
        | "as_expression"
        | "satisfies_expression"
        | "non_null_expression"
        | "expression_statement" => builder.lower_inner(node, expression),
        "binary_expression" => builder.lower_binary(node, expression),
        "unary_expression" => {
            let symbol = builder.source_of(node, "operator");
            let operand = builder.lower_field(node, "argument", expression);
            if symbol == "delete" {
                builder.store(operand, None, None);
            }
            builder.unary(symbol, operand)
        }
        "update_expression" => {
            let target = builder.lower_field(node, "argument", expression);
            builder.count(node, target)
        }
        "ternary_expression" => builder.lower_if_else(node, expression, |builder, part| {
            builder.lower_field(node, part, expression)
        }),
        "assignment_expression" => {
            let value = builder.lower_field(node, "right", expression);
            imports::export_by_assignment(builder, builder.source_of(node, "left"), value);
            node.child_by_field_name("left")
                .map_or(value, |target| bind(builder, target, value, false))
        }
        "augmented_assignment_expression" => builder.lower_update(node, expression),
        "yield_expression" if has_token(node, "*") => {
            let inner = builder.lower_inner(node, expression);
            builder.repeat(Some(inner), |builder| {
                let element = builder.add(Op::Element(inner));
                builder.produce(element);
            });
            inner
        }
        "yield_expression" => {
            let value = builder.lower_inner(node, expression);
            builder.produce(value);
            builder.add(Op::Unknown)
        }
        "regex" => {
            let pattern = node.child_by_field_name("pattern");
            match pattern.and_then(|it| only_match(&builder.text[it.byte_range()])) {
                Some(text) => builder.add(Op::Text(text.into())),
                None => builder.add(Op::Unknown),
            }
        }
        kind => {
            let last = builder.lower_values(children(node), expression).pop();
            let value = last.filter(|_| matches!(kind, "sequence_expression" | "type_assertion"));
            value.unwrap_or_else(|| builder.add(Op::Unknown))
        }
    })
}

fn entries(builder: &mut Builder, nodes: Vec<Node>) -> Vec<Entry> {
    let entry = |node: Node| match node.kind() {
        "spread_element" => Entry {
            label: Label::Spread,
            value: builder.lower_inner(node, expression),
        },
        _ => Entry::plain(expression(builder, node)),
    };
    nodes.into_iter().map(entry).collect()
}

fn property(builder: &mut Builder, node: Node) -> Entry {
    match (node.kind(), node.child_by_field_name("key")) {
        ("spread_element", _) => Entry {
            label: Label::SpreadNamed,
            value: builder.lower_inner(node, expression),
        },
        ("method_definition", _) => {
            let method = builder.at(node, |builder| definitions::function(builder, node, None));
            builder.named(builder.source_of(node, "name"), method)
        }
        (_, Some(key)) if key.kind() == "computed_property_name" => {
            let key = builder.lower_inner(key, expression);
            let value = builder.lower_field(node, "value", expression);
            builder.keyed(key, value)
        }
        (_, Some(key)) => {
            let value = builder.lower_field(node, "value", expression);
            builder.named(builder.source(key).trim_matches(['"', '\'']), value)
        }
        (_, None) => {
            let value = expression(builder, node);
            builder.named(builder.source(node), value)
        }
    }
}

fn call(builder: &mut Builder, node: Node) -> NodeId {
    let mut callee = node
        .child_by_field_name("function")
        .or(node.child_by_field_name("constructor"));
    // The grammar reads `await f<T>(x)` as a call of `await f`.
    if let Some(awaited) = callee.filter(|callee| callee.kind() == "await_expression") {
        callee = first_child(awaited);
    }
    let (Some(callee), list) = (callee, node.child_by_field_name("arguments")) else {
        return builder.add(Op::Unknown);
    };
    // A tagged template, such as dedent`…`, gives its text.
    if let Some(template) = list.filter(|list| list.kind() == "template_string") {
        let text = expression(builder, template);
        return if builder.source(callee).contains("sql") {
            builder.add(Op::Unknown)
        } else {
            text
        };
    }
    let arguments = children_of(node, "arguments");
    match (builder.source(callee), &arguments[..]) {
        ("require" | "import", [module]) if module.kind() == "string" => {
            imports::module(builder, *module, None)
        }
        // `work.call(this, item)`
        (_, [receiver, rest @ ..])
            if builder.source_of(callee, "property") == "call"
                && matches!(receiver.kind(), "this" | "null" | "undefined") =>
        {
            let function = builder.lower_field(callee, "object", expression);
            let arguments = entries(builder, rest.to_vec());
            builder.call(function, arguments)
        }
        _ if callee.kind() == "member_expression" => {
            let receiver = builder.lower_field(callee, "object", expression);
            let arguments = entries(builder, arguments);
            builder.call_method(receiver, builder.source_of(callee, "property"), arguments)
        }
        _ => {
            let callee = expression(builder, callee);
            let arguments = entries(builder, arguments);
            builder.call(callee, arguments)
        }
    }
}

fn string(builder: &mut Builder, node: Node) -> NodeId {
    let whole = builder.span_of(node);
    let mut parts = Vec::new();
    let mut from = whole.start + 1;
    for hole in children(node)
        .into_iter()
        .filter(|child| child.kind() == "template_substitution")
    {
        let span = builder.span_of(hole);
        parts.extend([
            builder.escaped(from..span.start),
            builder.lower_inner(hole, expression),
        ]);
        from = span.end;
    }
    parts.push(builder.escaped(from..whole.end.saturating_sub(1).max(from)));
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
