//! What all the lowerings need from a syntax tree.

use std::ops::Range;

use tree_sitter::Node;

use super::escapes::unescape;
use crate::source::ir::{Builder, NodeId, Op, Operator};

impl<'a> Builder<'a> {
    pub(super) fn span_of(&self, node: Node) -> Range<usize> {
        self.shifted(node.byte_range())
    }

    /// The bytes of the file that a range of the parsed text stands for.
    pub(super) fn shifted(&self, parsed: Range<usize>) -> Range<usize> {
        let shifted = |offset: usize| offset.saturating_add_signed(self.shift);
        shifted(parsed.start)..shifted(parsed.end)
    }

    pub(super) fn source(&self, node: Node) -> &'a str {
        self.text.get(self.span_of(node)).unwrap_or_default()
    }

    /// The text of a node's field, or none.
    pub(super) fn source_of(&self, node: Node, field: &str) -> &'a str {
        node.child_by_field_name(field)
            .map_or("", |child| self.source(child))
    }

    pub(super) fn at(&mut self, node: Node, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.spanning(self.span_of(node), lower)
    }

    pub(super) fn number(&mut self, node: Node) -> NodeId {
        // Rust's may end in their type.
        let digits = self.source(node).split(['u', 'i', 'f']).next();
        let number = digits.unwrap_or_default().replace('_', "").parse();
        self.add(number.map_or(Op::Unknown, Op::Number))
    }

    /// A piece of a string as it is written at `span`, with its escapes decoded.
    pub(super) fn escaped(&mut self, span: Range<usize>) -> NodeId {
        let text = unescape(self.text.get(span.clone()).unwrap_or_default());
        self.spanning(span, |builder| builder.literal(&text))
    }

    /// A piece of a raw string. Its line ends are the same however the file was saved.
    pub(super) fn raw(&mut self, span: Range<usize>) -> NodeId {
        let text = self
            .text
            .get(span.clone())
            .unwrap_or_default()
            .replace("\r\n", "\n");
        self.spanning(span, |builder| builder.literal(&text))
    }

    pub(super) fn binary(&mut self, symbol: &str, left: NodeId, right: NodeId) -> NodeId {
        let operator = match symbol {
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            "/" => Operator::Divide,
            "//" => Operator::FloorDivide,
            "%" => Operator::Percent,
            "|" | "&" | "^" => Operator::Combine,
            "==" | "===" | "is" => Operator::Equal,
            "!=" | "!==" | "is not" | "not in" => {
                let holds = self.binary(if symbol == "not in" { "in" } else { "==" }, left, right);
                return self.operation(Operator::Not, [holds]);
            }
            "<" | "<=" | ">" | ">=" => Operator::Order,
            "and" | "&&" => Operator::And,
            "or" | "||" | "??" => Operator::Or,
            _ => Operator::Test,
        };
        self.operation(operator, [left, right])
    }

    pub(super) fn unary(&mut self, symbol: &str, operand: NodeId) -> NodeId {
        match (symbol, &self.graph()[operand].op) {
            ("-", &Op::Number(number)) => self.add(Op::Number(-number)),
            ("-", _) => self.operation(Operator::Negate, [operand]),
            ("!" | "not", _) => self.operation(Operator::Not, [operand]),
            ("+" | "*" | "&", _) => operand,
            _ => self.operation(Operator::Test, [operand]),
        }
    }

    /// `target += value`, where `symbol` is the whole operator.
    pub(super) fn update(&mut self, symbol: &str, target: NodeId, value: NodeId) -> NodeId {
        let value = self.binary(symbol.trim_end_matches('='), target, value);
        self.assign(target, value);
        value
    }

    /// `target++` or `target--`.
    pub(super) fn count(&mut self, is_down: bool, target: NodeId) -> NodeId {
        let one = self.add(Op::Number(1.0));
        let symbol = if is_down { "-=" } else { "+=" };
        self.update(symbol, target, one)
    }
}

/// A node's named children, without comments.
pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra() || child.is_error())
        .collect()
}

pub(super) fn first_child(node: Node) -> Option<Node> {
    children(node).into_iter().next()
}

/// The named children of a node's field.
pub(super) fn children_of<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(field)
        .map(children)
        .unwrap_or_default()
}

/// Every child in a field that repeats.
pub(super) fn fields<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk())
        .filter(Node::is_named)
        .collect()
}

pub(super) fn has_token(node: Node, token: &str) -> bool {
    node.children(&mut node.walk())
        .any(|child| child.kind() == token)
}
