//! The front ends. Each turns one language's syntax into the same small form.

mod braces;
pub(super) mod comments;
mod escapes;
mod go;
mod parts;
mod python;
mod rust;
mod syntax;
mod typescript;

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tree_sitter::{Node, Parser, Point, Tree};

use super::files::Files;
use super::ir::{Builder, Graph, Name};
use crate::notebook::is_notebook;
use crate::rules::source::Library;

static LANGUAGES: [&Language; 4] = [
    &python::PYTHON,
    &typescript::TYPESCRIPT,
    &go::GO,
    &rust::RUST,
];

type Spans = Vec<Range<usize>>;

pub(super) struct Language {
    /// The stem of its file in `rules/languages/`.
    pub table: &'static str,
    grammar: fn(&Path) -> tree_sitter::Language,
    /// Lowers a tree. With a class's name, its functions are that class's methods.
    lower: fn(&mut Builder, Node, Option<&Name>),
    /// Finds functions without parsing, so that each can be parsed alone if it is ever needed.
    outline: Option<fn(&str) -> Vec<Piece>>,
    /// Finds stretches of code that need not be parsed, in order.
    prose: Option<fn(&str) -> Spans>,
    /// The files that an import names.
    pub locate: fn(&Files, &Path, &str) -> Vec<PathBuf>,
}

/// A function or method that can be parsed alone. One with no name is never read: it is
/// test code, or only a signature.
pub(super) struct Piece {
    pub name: Name,
    pub owner: Option<Name>,
    /// The trait whose implementation it is part of.
    pub implements: Option<Name>,
    pub span: Range<usize>,
}

impl Piece {
    fn new(name: &str, owner: Option<&str>, span: Range<usize>) -> Self {
        Self {
            name: name.into(),
            owner: owner.map(Into::into),
            implements: None,
            span,
        }
    }
}

impl Language {
    pub fn of(path: &Path) -> Option<&'static Self> {
        if is_notebook(path) {
            return Some(&python::PYTHON);
        }
        let table = Library::name_for(path.extension()?.to_str()?)?;
        LANGUAGES
            .into_iter()
            .find(|language| language.table == table)
    }

    pub fn library(&self) -> &'static Library {
        Library::named(self.table)
    }

    pub fn is_outlined(&self) -> bool {
        self.outline.is_some()
    }

    pub fn outline(&self, text: &str) -> Vec<Piece> {
        self.outline.map_or_else(Vec::new, |outline| outline(text))
    }

    /// Lowers all of a file but `pieces`.
    pub fn lower_around(&self, path: &Path, text: &str, pieces: &[Piece]) -> Graph {
        let gaps = around(0..text.len(), pieces.iter().map(|piece| piece.span.clone()));
        let gaps = gaps
            .into_iter()
            .flat_map(|gap| self.code_in(text, gap))
            .collect_vec();
        let tree = if gaps.is_empty() {
            None
        } else {
            self.parse(path, text, &gaps)
        };
        self.lower_tree(Builder::new(text, self.library()), tree, None)
    }

    pub fn lower_piece(&self, path: &Path, text: &str, piece: &Piece) -> Graph {
        let mut builder = Builder::new(text, self.library());
        builder.shift = piece.span.start as isize;
        let tree = text
            .get(piece.span.clone())
            .and_then(|code| self.parse(path, code, &self.code_in(code, 0..code.len())));
        self.lower_tree(builder, tree, piece.owner.as_ref())
    }

    fn code_in(&self, text: &str, part: Range<usize>) -> Vec<Range<usize>> {
        let prose = self
            .prose
            .zip(text.get(part.clone()))
            .map(|(find, code)| find(code));
        let in_text = |inner: Range<usize>| part.start + inner.start..part.start + inner.end;
        around(part.clone(), prose.into_iter().flatten().map(in_text))
    }

    fn lower_tree(&self, mut builder: Builder, tree: Option<Tree>, owner: Option<&Name>) -> Graph {
        if let Some(tree) = &tree {
            (self.lower)(&mut builder, tree.root_node(), owner);
        }
        let mut graph = builder.finish();
        graph.has_error = tree.is_some_and(|tree| tree.root_node().has_error());
        graph
    }

    /// Parses the `parts` of `text`, or with none, all of it.
    pub fn parse(&self, path: &Path, text: &str, parts: &[Range<usize>]) -> Option<Tree> {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
        // Nothing reads rows or columns, so any that keep their order will do.
        let range = |part: &Range<usize>| tree_sitter::Range {
            start_byte: part.start,
            end_byte: part.end,
            start_point: Point::new(part.start, 0),
            end_point: Point::new(part.end, 0),
        };
        PARSER.with_borrow_mut(|parser| {
            parser.set_language(&(self.grammar)(path)).ok()?;
            parser
                .set_included_ranges(&parts.iter().map(range).collect::<Vec<_>>())
                .ok()?;
            parser.parse(text, None)
        })
    }
}

/// What is left of `whole` without `holes`, which are in order.
fn around(whole: Range<usize>, holes: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut start = whole.start;
    let holes = holes.chain(std::iter::once(whole.end..whole.end));
    let left = holes.map(|hole| std::mem::replace(&mut start, hole.end)..hole.start);
    left.filter(|part| !part.is_empty()).collect()
}

pub(super) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn leading_word(text: &str) -> &str {
    text.trim_start()
        .split(|character| !is_word(character))
        .next()
        .unwrap_or_default()
}
