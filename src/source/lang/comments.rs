//! A file's comments, and the code that each speaks for.

use std::ops::Range;
use std::path::Path;

use tree_sitter::Node;

use super::Language;

pub(crate) struct Comment {
    pub range: Range<usize>,
    /// The statement, argument or entry that it stands above or after.
    pub covers: Range<usize>,
}

/// The comments of a source file: never text in a string that looks like one.
pub(crate) fn comments(path: &Path, text: &str) -> Vec<Comment> {
    let Some(tree) = Language::of(path).and_then(|language| language.parse(path, text, &[])) else {
        return Vec::new();
    };
    let (mut cursor, mut ranges) = (tree.walk(), Vec::new());
    'walk: loop {
        let is_comment = cursor.node().kind().ends_with("comment");
        ranges.extend(is_comment.then(|| cursor.node().byte_range()));
        if is_comment || !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    break 'walk;
                }
            }
        }
    }
    let comment = |index: usize| Comment {
        covers: covered(tree.root_node(), text, &ranges[index..]),
        range: ranges[index].clone(),
    };
    (0..ranges.len()).map(comment).collect()
}

/// Whether a source file is free of syntax errors.
pub(crate) fn parses(path: &Path, text: &str) -> bool {
    Language::of(path).is_some_and(|language| language.parses(path, text))
}

/// The code that the first of `comments` covers.
fn covered(root: Node, text: &str, comments: &[Range<usize>]) -> Range<usize> {
    const LONGEST_RUN: usize = 64;
    let own = &comments[0];
    let line_start = text[..own.start]
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let code_before = text[line_start..own.start]
        .trim_end()
        .trim_end_matches([',', ';']);
    if !code_before.trim().is_empty() {
        let end = line_start + code_before.len();
        let whole = widest(root, end - 1, |outer| {
            outer.end_byte() == end && body_of(outer).is_none()
        });
        return whole.map_or(line_start, |node| node.start_byte().min(line_start))..own.start;
    }
    let past_space = |offset: usize| text.len() - text[offset..].trim_start().len();
    let further = comments.iter().take(LONGEST_RUN);
    let start = further.fold(own.start, |next, comment| {
        if comment.start == next {
            past_space(comment.end)
        } else {
            next
        }
    });
    let line_end = text[start..]
        .find('\n')
        .map_or(text.len(), |length| start + length);
    let whole = widest(root, start, |outer| outer.start_byte() == start);
    start..whole.map_or(line_end, |node| {
        body_of(node)
            .map_or(node.end_byte(), |body| body.start_byte())
            .max(line_end)
    })
}

/// The outermost node around byte `offset` that `fits`, short of a list of statements.
fn widest<'t>(root: Node<'t>, offset: usize, fits: impl Fn(Node) -> bool) -> Option<Node<'t>> {
    let innermost = root.descendant_for_byte_range(offset, offset + 1)?;
    let inwards = std::iter::successors(Some(root), |node| {
        node.child_with_descendant(innermost)
            .filter(|_| *node != innermost)
    });
    inwards
        .skip(1)
        .find(|node| !matches!(node.kind(), "block" | "statement_list") && fits(*node))
}

fn body_of(node: Node) -> Option<Node> {
    let inner = ["definition", "declaration"]
        .iter()
        .find_map(|field| node.child_by_field_name(field))
        .unwrap_or(node);
    let body = ["body", "consequence"]
        .iter()
        .find_map(|field| inner.child_by_field_name(field));
    body.filter(|body| {
        body.kind().ends_with("block")
            || body.kind().ends_with("_body")
            || body.kind() == "declaration_list"
    })
}
