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

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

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

pub(super) struct Language {
    /// The stem of its file in `rules/languages/`.
    pub table: &'static str,
    /// Comments are found with this, whatever the front end.
    grammar: fn(&Path) -> tree_sitter::Language,
    /// Respells syntax that is newer than the grammar, and keeps every offset.
    respell: fn(&str) -> Cow<'_, str>,
    front: Front,
    /// Finds functions without parsing, so that each can be parsed alone if it is ever needed.
    outline: Option<fn(&str) -> Vec<Piece>>,
    /// The files that an import names.
    pub locate: fn(&Files, &Path, &str) -> Vec<PathBuf>,
    /// The modules that a file declares for tests alone.
    pub test_modules: for<'t> fn(&Path, &'t str) -> Vec<TestModule<'t>>,
}

pub(super) struct TestModule<'t> {
    /// Its folder, and with an extension, its file.
    pub path: PathBuf,
    pub declaration: &'t str,
}

enum Front {
    /// Lowers a tree. With a class's name, its functions are that class's methods.
    TreeSitter(fn(&mut Builder, Node, Option<&Name>)),
    /// A faster parser. Each function says whether its text is free of syntax errors.
    Own {
        lower_piece: fn(&mut Builder, &Piece) -> bool,
        lower_around: fn(&mut Builder, &Path, &[Piece]) -> bool,
        parses: fn(&Path, &str) -> bool,
    },
}

/// A function or method that can be parsed alone. One with no name is never read: it is
/// test code, or only a signature.
pub(super) struct Piece {
    pub name: Name,
    pub owner: Option<Name>,
    /// The dotted path of the trait whose implementation it is part of.
    pub implements: Option<Name>,
    pub span: Range<usize>,
}

impl Piece {
    /// Its name, its class and its trait.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&*self.name)
            .chain(self.owner.as_deref())
            .chain(self.trait_name())
    }

    pub fn trait_name(&self) -> Option<&str> {
        self.implements.as_deref()?.rsplit('.').next()
    }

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
        let mut builder = Builder::new(text, self.library());
        let is_sound = match self.front {
            Front::Own { lower_around, .. } => lower_around(&mut builder, path, pieces),
            Front::TreeSitter(lower) => {
                let gaps = around(0..text.len(), pieces.iter().map(|piece| piece.span.clone()));
                let tree = (!gaps.is_empty()).then(|| self.parse(path, text, &gaps));
                lower_tree(tree.flatten(), |root| lower(&mut builder, root, None))
            }
        };
        builder.finish(is_sound)
    }

    pub fn lower_piece(&self, path: &Path, text: &str, piece: &Piece) -> Graph {
        let mut builder = Builder::new(text, self.library());
        let is_sound = match self.front {
            Front::Own { lower_piece, .. } => lower_piece(&mut builder, piece),
            Front::TreeSitter(lower) => {
                builder.shift = piece.span.start as isize;
                let tree = text
                    .get(piece.span.clone())
                    .and_then(|code| self.parse(path, code, &[]));
                lower_tree(tree, |root| lower(&mut builder, root, piece.owner.as_ref()))
            }
        };
        builder.finish(is_sound)
    }

    /// Whether a whole file is free of syntax errors.
    pub fn parses(&self, path: &Path, text: &str) -> bool {
        match self.front {
            Front::Own { parses, .. } => parses(path, text),
            Front::TreeSitter(_) => self
                .parse(path, text, &[])
                .is_some_and(|tree| !tree.root_node().has_error()),
        }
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
            parser.parse(&*(self.respell)(text), None)
        })
    }
}

/// Says whether the tree is free of syntax errors.
fn lower_tree(tree: Option<Tree>, lower: impl FnOnce(Node)) -> bool {
    tree.is_none_or(|tree| {
        lower(tree.root_node());
        !tree.root_node().has_error()
    })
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
