//! The source files of a run. Each part of a file is parsed the first time that something needs it.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::files::Files;
use super::form::{Function, FunctionId, Graph, NodeId, Op, TOP_LEVEL};
use super::lang::{Language, Piece, is_word};
use crate::rules::source::Library;

pub(super) struct Module {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub language: &'static Language,
    pub library: &'static Library,
    pieces: OnceLock<Pieces>,
    /// All of the file that is in no piece.
    rest: OnceLock<Graph>,
    /// One bit for the hash of each word in the file.
    words: OnceLock<Box<[u64]>>,
    /// Files that are met along the way hang on the last one, so that all live as long as the run.
    next: OnceLock<Box<Module>>,
}

struct Pieces {
    outline: Vec<Piece>,
    graphs: Vec<OnceLock<Graph>>,
}

/// A part of a file: the index of a piece, or `None` for the rest.
pub(super) type Part = Option<usize>;

impl Module {
    pub fn new(path: &Path, text: Arc<str>) -> Option<Self> {
        let language = Language::of(path)?;
        // A carriage return alone ends a line too. This keeps every offset as it is.
        let text = if text.contains('\n') {
            text
        } else {
            text.replace('\r', "\n").into()
        };
        Some(Self {
            path: path.to_owned(),
            text,
            language,
            library: language.library(),
            pieces: OnceLock::new(),
            rest: OnceLock::new(),
            words: OnceLock::new(),
            next: OnceLock::new(),
        })
    }

    fn pieces(&self) -> &Pieces {
        self.pieces.get_or_init(|| {
            let outline = self.language.outline(&self.text);
            Pieces {
                graphs: outline.iter().map(|_| OnceLock::new()).collect(),
                outline,
            }
        })
    }

    pub fn outline(&self) -> &[Piece] {
        &self.pieces().outline
    }

    pub fn unit(&self, part: Part) -> Unit<'_> {
        let Pieces { outline, graphs } = self.pieces();
        let graph = match part {
            Some(piece) => graphs[piece].get_or_init(|| {
                self.language
                    .lower_piece(&self.path, &self.text, &outline[piece])
            }),
            None => self
                .rest
                .get_or_init(|| self.language.lower_around(&self.path, &self.text, outline)),
        };
        Unit {
            module: self,
            graph,
        }
    }

    /// Whether any part that has been parsed so far has a syntax error.
    pub fn has_met_error(&self) -> bool {
        let pieces = self
            .pieces
            .get()
            .into_iter()
            .flat_map(|pieces| &pieces.graphs);
        pieces
            .chain([&self.rest])
            .filter_map(OnceLock::get)
            .any(|graph| graph.has_error)
    }

    /// Every part but test code.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        let pieces = self
            .outline()
            .iter()
            .enumerate()
            .filter(|(_, piece)| !piece.name.is_empty());
        std::iter::once(None).chain(pieces.map(|(index, _)| Some(index)))
    }

    /// The part that holds byte `offset`, unless that is test code.
    pub fn part_at(&self, offset: usize) -> Option<Part> {
        let index = self
            .outline()
            .partition_point(|piece| piece.span.end <= offset);
        match self
            .outline()
            .get(index)
            .filter(|piece| piece.span.contains(&offset))
        {
            Some(piece) => (!piece.name.is_empty()).then_some(Some(index)),
            None => Some(None),
        }
    }

    /// Where `word` stands as a whole word.
    pub fn occurrences(&self, word: &str) -> impl Iterator<Item = Range<usize>> {
        let text = &*self.text;
        let found = memchr::memmem::find_iter(text.as_bytes(), word.as_bytes())
            .map(|at| at..at + word.len());
        found.filter(|span| {
            !span.is_empty()
                && !text[..span.start].ends_with(is_word)
                && !text[span.end..].starts_with(is_word)
        })
    }

    pub fn holds(&self, text: &str) -> bool {
        memchr::memmem::find(self.text.as_bytes(), text.as_bytes()).is_some()
    }

    /// Whether it is a CommonJS module that exports one value.
    pub fn assigns_exports(&self) -> bool {
        self.outline().is_empty() && self.holds("module.exports = ")
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.may_mention(word) && self.occurrences(word).next().is_some()
    }

    fn may_mention(&self, word: &str) -> bool {
        self.words.get().is_none_or(|bits| {
            let (index, bit) = bit_for(word.as_bytes(), bits.len());
            bits[index] & bit != 0 || !word.bytes().all(is_word_byte)
        })
    }

    /// Makes later searches for a word that is not here nearly free.
    fn index_words(&self) {
        self.words.get_or_init(|| {
            let mut bits = vec![0; (self.text.len() / 64).next_power_of_two().max(16)];
            for word in self
                .text
                .as_bytes()
                .split(|&byte| !is_word_byte(byte))
                .filter(|word| !word.is_empty())
            {
                let (index, bit) = bit_for(word, bits.len());
                bits[index] |= bit;
            }
            bits.into()
        });
    }

    /// The parts in which `word` stands between text that `fits` accepts.
    pub fn parts_with(&self, word: &str, fits: impl Fn(&str, &str) -> bool) -> Vec<Part> {
        let fitting = self
            .occurrences(word)
            .filter(|span| fits(&self.text[..span.start], &self.text[span.end..]));
        let mut parts: Vec<Part> = fitting
            .filter_map(|span| self.part_at(span.start))
            .collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn bit_for(word: &[u8], length: usize) -> (usize, u64) {
    let hash = xxhash_rust::xxh3::xxh3_64(word);
    ((hash >> 6) as usize & (length - 1), 1 << (hash & 63))
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Module {}

impl Hash for Module {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// A lowered part of a file.
#[derive(Clone, Copy)]
pub(super) struct Unit<'p> {
    pub module: &'p Module,
    pub graph: &'p Graph,
}

impl PartialEq for Unit<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.graph, other.graph)
    }
}

impl Eq for Unit<'_> {}

impl Hash for Unit<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.graph, state);
    }
}

impl<'p> Unit<'p> {
    pub fn sites(self) -> impl Iterator<Item = Site<'p>> {
        self.graph
            .nodes()
            .map(move |(node, _)| Site { unit: self, node })
    }

    pub fn routines(self) -> impl Iterator<Item = Routine<'p>> {
        (TOP_LEVEL + 1..self.graph.functions.len()).map(move |id| Routine { unit: self, id })
    }
}

/// A node of some graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site<'p> {
    pub unit: Unit<'p>,
    pub node: NodeId,
}

impl<'p> Site<'p> {
    pub fn op(self) -> &'p Op {
        &self.unit.graph[self.node].op
    }

    pub fn to(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    pub fn span(self) -> Range<usize> {
        self.unit.graph[self.node].span.clone()
    }

    pub fn source(self) -> &'p str {
        self.unit.module.text.get(self.span()).unwrap_or_default()
    }

    pub fn library(self) -> &'static Library {
        self.unit.module.library
    }

    pub fn last_name(self) -> Option<&'p str> {
        self.unit.graph.last_name(self.node).map(|name| &**name)
    }

    pub fn definition(self) -> Self {
        self.to(self.unit.graph.definition(self.node))
    }

    /// The function that it is written in.
    pub fn routine(self) -> Routine<'p> {
        Routine {
            unit: self.unit,
            id: self.unit.graph[self.node].scope,
        }
    }
}

/// A function of some graph, or that graph's top level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Routine<'p> {
    pub unit: Unit<'p>,
    pub id: FunctionId,
}

impl<'p> Routine<'p> {
    pub fn function(self) -> &'p Function {
        &self.unit.graph.functions[self.id]
    }

    pub fn name(self) -> &'p str {
        &self.function().header.name
    }

    pub fn owner(self) -> Option<&'p str> {
        self.function().header.owner.as_deref()
    }

    pub fn site(self) -> Site<'p> {
        Site {
            unit: self.unit,
            node: self.function().node,
        }
    }

    /// This function and those that it is written in, from the inside out.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        let all = std::iter::successors(Some(self), |inner| {
            Some(Self {
                id: inner.function().parent,
                ..*inner
            })
        });
        all.take_while(|routine| routine.id != TOP_LEVEL)
    }
}

/// Searches after which it pays to index every file's words.
const SEARCHES_BEFORE_INDEXING: usize = 24;

pub(super) struct Program<'p> {
    pub files: &'p Files<'p>,
    /// The files in which callers and implementations are looked for.
    pub searched: &'p [Module],
    by_path: RefCell<FxHashMap<PathBuf, Option<&'p Module>>>,
    imports: RefCell<FxHashMap<(&'p Module, Rc<str>), Modules<'p>>>,
    mentions: RefCell<FxHashMap<String, Modules<'p>>>,
    last: Cell<&'p OnceLock<Box<Module>>>,
}

pub(super) type Modules<'p> = Rc<[&'p Module]>;

impl<'p> Program<'p> {
    /// `others` is where files beyond `modules` will be kept.
    pub fn new(
        files: &'p Files<'p>,
        modules: &'p [Module],
        others: &'p OnceLock<Box<Module>>,
    ) -> Self {
        Self {
            files,
            searched: modules,
            by_path: RefCell::new(
                modules
                    .iter()
                    .map(|module| (module.path.clone(), Some(module)))
                    .collect(),
            ),
            imports: RefCell::default(),
            mentions: RefCell::default(),
            last: Cell::new(others),
        }
    }

    fn module(&self, path: &Path) -> Option<&'p Module> {
        *self
            .by_path
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(|| {
                let module = Module::new(path, self.files.text(path)?)?;
                let kept = self.last.get().get_or_init(|| Box::new(module));
                self.last.set(&kept.next);
                Some(kept)
            })
    }

    /// The files that an import in `from` names. A library has none.
    pub fn imported(&self, from: &'p Module, name: &str) -> Modules<'p> {
        let mut imports = self.imports.borrow_mut();
        let found = imports.entry((from, name.into())).or_insert_with(|| {
            let root = name.split('.').next().unwrap_or(name);
            if from
                .library
                .standard_modules
                .iter()
                .any(|standard| standard == root)
            {
                return Rc::default();
            }
            (from.language.locate)(self.files, &from.path, name)
                .iter()
                .filter_map(|path| self.module(path))
                .collect()
        });
        found.clone()
    }

    /// The files whose top-level names `module` sees without importing them, itself first.
    pub fn package(&self, module: &'p Module) -> Vec<&'p Module> {
        let others = if module.library.package_is_one_scope {
            self.imported(module, "")
        } else {
            Rc::default()
        };
        std::iter::once(module)
            .chain(others.iter().copied().filter(|other| *other != module))
            .collect()
    }

    /// The files in the language of `from` that have `word` in them.
    pub fn mentioning(&self, from: &Module, word: &str) -> Vec<&'p Module> {
        let (mut mentions, searched) = (self.mentions.borrow_mut(), self.searched);
        if mentions.len() == SEARCHES_BEFORE_INDEXING {
            searched.par_iter().for_each(|module| module.index_words());
        }
        let search = || {
            searched
                .iter()
                .filter(|module| module.mentions(word))
                .collect()
        };
        let found = mentions.entry(word.to_owned()).or_insert_with(search);
        found
            .iter()
            .copied()
            .filter(|module| std::ptr::eq(module.language, from.language))
            .collect()
    }
}

/// Lowers many parts at once, on every core.
pub(super) fn units<'p>(parts: Vec<(&'p Module, Part)>) -> Vec<Unit<'p>> {
    parts
        .into_par_iter()
        .map(|(module, part)| module.unit(part))
        .collect()
}
