//! Lowers Python's expressions.

use ruff_python_ast::{
    self as ast, ArgOrKeyword, CmpOp, Expr, FStringPart, InterpolatedStringElement,
};
use ruff_text_size::{Ranged, TextRange};

use super::assign;
use super::definitions::parameters;
use crate::source::ir::{Builder, Entry, Header, Kind, Label, NodeId, Op, Operator};

pub(super) fn expression(builder: &mut Builder, node: &Expr) -> NodeId {
    builder.over(node, |builder| match node {
        Expr::Name(name) => builder.read(&name.id),
        Expr::Attribute(member) => {
            let base = expression(builder, &member.value);
            builder.field(base, &member.attr)
        }
        Expr::Call(it) => call(builder, it),
        Expr::StringLiteral(string) => {
            let parts = string
                .value
                .iter()
                .map(|it| text(builder, it.content_range(), it));
            let parts = parts.collect();
            builder.concat(parts)
        }
        Expr::FString(string) => formatted(builder, string),
        Expr::BytesLiteral(bytes) => {
            let bytes: Vec<u8> = bytes.value.bytes().collect();
            builder.literal(&String::from_utf8_lossy(&bytes))
        }
        Expr::NumberLiteral(number) => builder.add(match &number.value {
            ast::Number::Int(whole) => whole
                .as_u64()
                .map_or(Op::Unknown, |it| Op::Number(it as f64)),
            ast::Number::Float(fraction) => Op::Number(*fraction),
            ast::Number::Complex { .. } => Op::Unknown,
        }),
        Expr::BooleanLiteral(flag) => builder.add(Op::Flag(flag.value)),
        Expr::NoneLiteral(_) => builder.add(Op::Nothing),
        Expr::List(list) => items(builder, &list.elts, Kind::List),
        Expr::Tuple(tuple) => items(builder, &tuple.elts, Kind::Tuple),
        Expr::Set(set) => items(builder, &set.elts, Kind::Set),
        Expr::Dict(map) => {
            let entries = map.items.iter().map(|item| pair(builder, item)).collect();
            builder.collection(Kind::Map, entries)
        }
        Expr::ListComp(ast::ExprListComp {
            elt, generators, ..
        })
        | Expr::Generator(ast::ExprGenerator {
            elt, generators, ..
        }) => comprehension(builder, Kind::List, generators, (None, elt)),
        Expr::SetComp(set) => comprehension(builder, Kind::Set, &set.generators, (None, &set.elt)),
        Expr::DictComp(map) => comprehension(
            builder,
            Kind::Map,
            &map.generators,
            (map.key.as_deref(), &map.value),
        ),
        Expr::Subscript(it) => subscript(builder, it),
        Expr::Await(awaited) => {
            let call = expression(builder, &awaited.value);
            builder.awaited(call)
        }
        Expr::BinOp(it) => {
            let (left, right) = (
                expression(builder, &it.left),
                expression(builder, &it.right),
            );
            builder.binary(it.op.as_str(), left, right)
        }
        Expr::BoolOp(it) => {
            let joined = it.values.iter().fold(None, |left, right| {
                let right = expression(builder, right);
                Some(left.map_or(right, |left| builder.binary(it.op.as_str(), left, right)))
            });
            joined.unwrap_or_else(|| builder.add(Op::Unknown))
        }
        Expr::Compare(it) => comparison(builder, it),
        Expr::UnaryOp(it) => {
            let operand = expression(builder, &it.operand);
            builder.unary(it.op.as_str(), operand)
        }
        Expr::If(choice) => builder.cases(
            [(Some(&choice.test), &choice.body), (None, &choice.orelse)],
            |builder, (test, _)| test.map(|test| expression(builder, test)),
            |builder, (_, value)| expression(builder, value),
        ),
        Expr::Lambda(lambda) => builder.function(Header::default(), |builder| {
            lambda
                .parameters
                .iter()
                .for_each(|it| parameters(builder, it, 0));
            expression(builder, &lambda.body)
        }),
        Expr::Named(named) => {
            let value = expression(builder, &named.value);
            assign(builder, &named.target, value);
            value
        }
        Expr::Yield(given) => {
            let value = match &given.value {
                Some(value) => expression(builder, value),
                None => builder.add(Op::Nothing),
            };
            builder.produce(value);
            builder.add(Op::Unknown)
        }
        Expr::YieldFrom(given) => {
            let over = expression(builder, &given.value);
            builder.repeat(Some(over), |builder| {
                let element = builder.add(Op::Element(over));
                builder.produce(element);
            });
            builder.add(Op::Unknown)
        }
        Expr::Starred(_)
        | Expr::Slice(_)
        | Expr::TString(_)
        | Expr::EllipsisLiteral(_)
        | Expr::IpyEscapeCommand(_) => builder.add(Op::Unknown),
    })
}

fn comparison(builder: &mut Builder, node: &ast::ExprCompare) -> NodeId {
    let sides = std::iter::once(&*node.left).chain(&node.comparators);
    let sides: Vec<NodeId> = sides.map(|side| expression(builder, side)).collect();
    let orders = |op: &CmpOp| matches!(op, CmpOp::Lt | CmpOp::LtE | CmpOp::Gt | CmpOp::GtE);
    match (&node.ops[..], &sides[..]) {
        ([op], &[left, right]) => builder.binary(op.as_str(), left, right),
        (ops, _) if ops.iter().any(orders) => builder.operation(Operator::Order, sides),
        _ => builder.operation(Operator::Test, sides),
    }
}

fn item(builder: &mut Builder, node: &Expr) -> Entry {
    match node {
        Expr::Starred(spread) => Entry {
            label: Label::Spread,
            value: expression(builder, &spread.value),
        },
        _ => Entry::plain(expression(builder, node)),
    }
}

fn items(builder: &mut Builder, nodes: &[Expr], kind: Kind) -> NodeId {
    let entries = nodes.iter().map(|node| item(builder, node)).collect();
    builder.collection(kind, entries)
}

fn pair(builder: &mut Builder, item: &ast::DictItem) -> Entry {
    let key = item.key.as_ref().map(|key| expression(builder, key));
    let value = expression(builder, &item.value);
    match key {
        Some(key) => builder.keyed(key, value),
        None => Entry {
            label: Label::SpreadNamed,
            value,
        },
    }
}

fn call(builder: &mut Builder, node: &ast::ExprCall) -> NodeId {
    let argument = |builder: &mut Builder, argument| match argument {
        ArgOrKeyword::Arg(value) => item(builder, value),
        ArgOrKeyword::Keyword(keyword) => {
            let value = expression(builder, &keyword.value);
            match &keyword.arg {
                Some(name) => builder.named(name, value),
                None => Entry {
                    label: Label::SpreadNamed,
                    value,
                },
            }
        }
    };
    let arguments = |builder: &mut Builder| {
        node.arguments
            .iter_source_order()
            .map(|it| argument(builder, it))
            .collect()
    };
    match &*node.func {
        Expr::Attribute(method) => {
            let receiver = expression(builder, &method.value);
            let arguments = arguments(builder);
            builder.call_method(receiver, &method.attr, arguments)
        }
        Expr::Name(name) if name.id == "super" => builder.base(),
        callee => {
            let callee = expression(builder, callee);
            let arguments = arguments(builder);
            builder.call(callee, arguments)
        }
    }
}

fn subscript(builder: &mut Builder, node: &ast::ExprSubscript) -> NodeId {
    let base = expression(builder, &node.value);
    let Expr::Slice(slice) = &*node.slice else {
        let key = expression(builder, &node.slice);
        return builder.index(base, key);
    };
    let [start, end, step] = [&slice.lower, &slice.upper, &slice.step]
        .map(|bound| bound.as_ref().map(|bound| expression(builder, bound)));
    match (start, end, step.map(|step| &builder.graph()[step].op)) {
        (None, None, Some(Op::Number(-1.0))) => {
            builder.call_built_in("reversed", vec![Entry::plain(base)])
        }
        _ => builder.add(Op::Slice { base, start, end }),
    }
}

/// A comprehension's key, if it has one, and its value.
type Made<'a> = (Option<&'a Expr>, &'a Expr);

fn comprehension(
    builder: &mut Builder,
    kind: Kind,
    loops: &[ast::Comprehension],
    made: Made,
) -> NodeId {
    builder.comprehension(kind, |builder| _ = clauses(builder, &[], loops, made))
}

/// The `tests` that are left of one clause, and then the further `loops`.
fn clauses(
    builder: &mut Builder,
    tests: &[Expr],
    loops: &[ast::Comprehension],
    made: Made,
) -> NodeId {
    match (tests, loops) {
        ([test, tests @ ..], _) => builder.over(test, |builder| {
            let condition = expression(builder, test);
            builder.when(condition, |builder| clauses(builder, tests, loops, made))
        }),
        ([], [clause, loops @ ..]) => builder.over(
            &TextRange::empty(clause.start()).cover(clause.iter.range()),
            |builder| {
                let over = expression(builder, &clause.iter);
                builder.repeat(Some(over), |builder| {
                    let element = builder.add(Op::Element(over));
                    // The clause's variable is its own, whatever the function has of that name.
                    match &clause.target {
                        Expr::Name(name) => builder.declare(&name.id, element),
                        target => assign(builder, target, element),
                    }
                    clauses(builder, &clause.ifs, loops, made);
                })
            },
        ),
        ([], []) => {
            let key = made.0.map(|key| expression(builder, key));
            let value = expression(builder, made.1);
            builder.collect(key, value);
            NodeId::UNSET
        }
    }
}

/// Its line ends are the same however the file was saved.
fn text(builder: &mut Builder, written: TextRange, value: &str) -> NodeId {
    builder.over(&written, |builder| {
        builder.literal(&value.replace("\r\n", "\n"))
    })
}

fn formatted(builder: &mut Builder, string: &ast::ExprFString) -> NodeId {
    let mut parts = Vec::new();
    for part in &string.value {
        match part {
            FStringPart::Literal(plain) => parts.push(text(builder, plain.content_range(), plain)),
            FStringPart::FString(it) => {
                parts.extend(it.elements.iter().map(|it| element(builder, it)))
            }
        }
    }
    builder.concat(parts)
}

fn element(builder: &mut Builder, element: &InterpolatedStringElement) -> NodeId {
    let hole = match element {
        InterpolatedStringElement::Literal(plain) => {
            return text(builder, plain.range(), &plain.value);
        }
        InterpolatedStringElement::Interpolation(hole) => hole,
    };
    let value = expression(builder, &hole.expression);
    let Some(layout) = &hole.format_spec else {
        return value;
    };
    builder.over(hole, |builder| {
        let layout = builder.text.get(builder.shifted(layout.range().into()));
        let layout = builder.literal(layout.unwrap_or_default());
        builder.call_built_in("format", vec![Entry::plain(value), Entry::plain(layout)])
    })
}
