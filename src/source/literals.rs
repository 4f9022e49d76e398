//! The literal text in source files and templates, for finding the line that a recorded prompt came from.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::ir::{NodeId, Op, Operator};
use super::resolve::{Module, Unit};

/// A stretch of a string or template with nothing put into it.
#[derive(Debug)]
pub(crate) struct Literal {
    /// With its escapes decoded.
    pub text: String,
    /// The bytes of the file where it is written.
    pub span: Range<usize>,
    /// The expression or placeholder whose value comes right after it.
    pub hole: Option<Range<usize>>,
}

/// The literals of a source file. Any other file is read as one template.
pub(crate) fn literals(path: &Path, text: &str) -> Vec<Literal> {
    let Some(module) = Module::new(path, text.into()) else {
        return split(
            text,
            Literal {
                text: text.replace("\r\n", "\n"),
                span: 0..text.len(),
                hole: None,
            },
        );
    };
    let whole = module
        .sections()
        .flat_map(|section| in_unit(module.unit(section)));
    let mut literals: Vec<Literal> = whole.flat_map(|literal| split(text, literal)).collect();
    literals.sort_by_key(|literal| literal.span.start);
    literals
}

fn in_unit(unit: Unit) -> Vec<Literal> {
    let graph = unit.graph;
    let parts_of = |node: NodeId| match &graph[node].op {
        Op::Concat(parts) | Op::Operation(Operator::Add, parts) => parts.as_slice(),
        _ => &[],
    };
    let mut holes = FxHashMap::default();
    for pair in graph.nodes().flat_map(|node| parts_of(node).windows(2)) {
        let last =
            std::iter::successors(Some(pair[0]), |&node| parts_of(node).last().copied()).last();
        let next =
            std::iter::successors(Some(pair[1]), |&node| parts_of(node).first().copied()).last();
        holes.extend(last.zip(next.filter(|&next| !matches!(graph[next].op, Op::Text(_)))));
    }
    let literals = graph.nodes().filter_map(|id| match &graph[id].op {
        Op::Text(text) => {
            let hole = holes.get(&id).map(|&hole| graph[hole].span());
            Some(Literal {
                text: text.to_string(),
                span: graph[id].span(),
                hole,
            })
        }
        _ => None,
    });
    literals.collect()
}

/// Cuts a literal at its placeholders, in any of the usual styles.
fn split(file: &str, literal: Literal) -> Vec<Literal> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        crate::rules::any_of(&[
            r"\{\{[ -z|]{1,200}\}\}",
            r"\{%[ -z|]{1,200}%\}",
            r"\$?\{[\w.]*(:[ -z]{0,40})?\}",
            r"%(\(\w+\))?[sdvq]",
        ])
    });
    let (mut pieces, mut from, mut start) = (Vec::new(), 0, literal.span.start);
    for placeholder in PLACEHOLDER.find_iter(&literal.text) {
        let Some(offset) = file
            .get(start..literal.span.end)
            .and_then(|rest| rest.find(placeholder.as_str()))
        else {
            continue;
        };
        let hole = start + offset..start + offset + placeholder.len();
        let text = literal.text[from..placeholder.start()].to_owned();
        pieces.push(Literal {
            text,
            span: start..hole.start,
            hole: Some(hole.clone()),
        });
        (from, start) = (placeholder.end(), hole.end);
    }
    pieces.push(Literal {
        text: literal.text[from..].to_owned(),
        span: start..literal.span.end,
        hole: literal.hole,
    });
    pieces.retain(|piece| !piece.text.is_empty());
    pieces
}
