//! A source file. Each section of it is parsed the first time that something needs it, and each
//! question about it is noted for its `Trace`.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Unit;
use super::trace::{Asked, Trace};
use super::usage::{Question, Usage, alias_in};
use super::words::{Key, WordSet};
use crate::rules::source::Library;
use crate::source::ir::{Builder, Graph};
use crate::source::lang::{Language, Piece, is_word};

pub(in crate::source) struct Module {
    pub path: PathBuf,
    text: Arc<str>,
    pub language: &'static Language,
    pub library: &'static Library,
    pieces: OnceLock<Pieces>,
    /// All of the file that is in no piece.
    rest: OnceLock<Graph>,
    words: OnceLock<WordSet>,
    /// Where each field of another object is assigned or changed in place.
    changed_fields: OnceLock<FxHashMap<Box<str>, Vec<usize>>>,
    has_panicked: AtomicBool,
    asked: Mutex<Asked>,
}

struct Pieces {
    outline: Vec<Piece>,
    graphs: Vec<OnceLock<Graph>>,
}

/// A section of a file: the index of a piece, or `None` for the rest.
pub(in crate::source) type Section = Option<usize>;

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
            changed_fields: OnceLock::new(),
            has_panicked: AtomicBool::new(false),
            asked: Mutex::default(),
        })
    }

    /// Nothing notes what is read of this. `footprint` has to repeat any search of it.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    pub(super) fn note(&self, word: &str, question: Question) {
        self.asked().add(Key::of(word), question);
    }

    fn asked(&self) -> std::sync::MutexGuard<'_, Asked> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// All that has been read of it so far.
    pub fn trace(&self, is_imported: bool) -> Trace {
        let reads = |(section, graph): (Section, &Graph)| (section, graph.reads());
        let damaged = self.graphs().filter(|(_, graph)| graph.has_error);
        Trace {
            asked: self.asked().clone(),
            reads: self.graphs().map(reads).collect(),
            path: self.path.clone(),
            is_imported,
            damaged: damaged.map(|(section, _)| section).collect(),
        }
    }

    fn graphs(&self) -> impl Iterator<Item = (Section, &Graph)> {
        let pieces = self.pieces.get().into_iter().flat_map(|it| &it.graphs);
        let pieces = pieces
            .enumerate()
            .map(|(index, graph)| (Some(index), graph));
        let all = std::iter::once((None, &self.rest)).chain(pieces);
        all.filter_map(|(section, graph)| Some((section, graph.get()?)))
    }

    /// A panic over a file loses only what was being worked out.
    pub fn contained<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(work)).ok();
        self.has_panicked
            .fetch_or(result.is_none(), Ordering::Relaxed);
        result
    }

    fn pieces(&self) -> &Pieces {
        self.pieces.get_or_init(|| {
            let outline = self
                .contained(|| self.language.outline(&self.text))
                .unwrap_or_default();
            Pieces {
                graphs: outline.iter().map(|_| OnceLock::new()).collect(),
                outline,
            }
        })
    }

    pub(super) fn outline(&self) -> &[Piece] {
        &self.pieces().outline
    }

    /// The pieces that have `word` as their name, their class or their trait.
    pub(super) fn pieces_about(&self, word: &str) -> Vec<(usize, &Piece)> {
        self.note(word, Question::Outlined);
        let pieces = self.outline().iter().enumerate();
        pieces
            .filter(|(_, piece)| piece.words().contains(word))
            .collect()
    }

    pub fn unit(&self, section: Section) -> Unit<'_> {
        let Pieces { outline, graphs } = self.pieces();
        let lower = || {
            let lowered = self.contained(|| match section {
                Some(piece) => self
                    .language
                    .lower_piece(&self.path, &self.text, &outline[piece]),
                None => self.language.lower_around(&self.path, &self.text, outline),
            });
            lowered.unwrap_or_else(|| Builder::new("", self.library).finish(true))
        };
        let graph = section
            .map_or(&self.rest, |piece| &graphs[piece])
            .get_or_init(lower);
        Unit {
            module: self,
            graph,
        }
    }

    pub fn has_panicked(&self) -> bool {
        self.has_panicked.load(Ordering::Relaxed)
    }

    pub fn is_parsed(&self, section: Section) -> bool {
        section
            .map_or(&self.rest, |piece| &self.pieces().graphs[piece])
            .get()
            .is_some()
    }

    /// Whether any section that has been parsed so far has a syntax error.
    pub fn has_met_error(&self) -> bool {
        self.graphs().any(|(_, graph)| graph.has_error)
    }

    /// Every section but test code.
    pub fn sections(&self) -> impl Iterator<Item = Section> {
        let pieces = self
            .outline()
            .iter()
            .enumerate()
            .filter(|(_, piece)| !piece.name.is_empty());
        std::iter::once(None).chain(pieces.map(|(index, _)| Some(index)))
    }

    /// The section that holds byte `offset`, unless that is test code.
    pub fn section_at(&self, offset: usize) -> Option<Section> {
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

    /// Where `word` stands as a whole word, between text that fits `usage`.
    fn uses(&self, word: &str, usage: Usage) -> impl Iterator<Item = Range<usize>> {
        let found = memchr::memmem::find_iter(self.text.as_bytes(), word.as_bytes());
        let spans = found.map(|at| at..at + word.len());
        spans.filter(move |span| self.is_used_at(span.clone(), usage))
    }

    pub(super) fn is_used_at(&self, word: Range<usize>, usage: Usage) -> bool {
        // An empty name is found even inside a character.
        self.text
            .get(word.clone())
            .is_some_and(|it| it.contains(is_word))
            && {
                let (before, after) = (&self.text[..word.start], &self.text[word.end..]);
                !before.ends_with(is_word)
                    && !after.starts_with(is_word)
                    && usage.fits(before, after, self.library)
            }
    }

    pub fn holds(&self, text: &str) -> bool {
        let find = || memchr::memmem::find(self.text.as_bytes(), text.as_bytes()).is_some();
        self.asked().is_held(text, find)
    }

    /// Whether it stands for its folder.
    pub fn is_front(&self) -> bool {
        let stem = self.path.file_stem().and_then(|stem| stem.to_str());
        self.library
            .front_files
            .iter()
            .any(|front| Some(front.as_str()) == stem)
    }

    pub(super) fn may_declare(&self, name: &str) -> bool {
        self.note(name, Question::Declared);
        self.may_mention(Key::of(name)) && self.uses(name, Usage::Any).next().is_some()
    }

    pub(super) fn may_mention(&self, word: Key) -> bool {
        self.words.get().is_none_or(|words| words.may_hold(word))
    }

    /// Makes later searches for a word that is not here nearly free.
    pub(super) fn words(&self) -> &WordSet {
        self.words.get_or_init(|| WordSet::of(&self.text))
    }

    pub(super) fn piece_mentions(&self, piece: usize, word: &str) -> bool {
        self.note(word, Question::Used(Usage::Any));
        let (span, text) = (&self.outline()[piece].span, self.text.as_bytes());
        let mut found = memchr::memmem::find_iter(text.get(span.clone()).unwrap_or_default(), word);
        found.any(|at| self.is_used_at(span.start + at..span.start + at + word.len(), Usage::Any))
    }

    /// The other names under which it imports `name`.
    pub(super) fn aliases(&self, name: &str) -> Vec<&str> {
        self.note(name, Question::Used(Usage::Renamed));
        let uses = self.uses(name, Usage::Renamed);
        let aliases = uses.map(|span| alias_in(&self.text[span.end..]));
        aliases.unique().filter(|alias| *alias != name).collect()
    }

    pub fn sections_with(&self, word: &str, usage: Usage) -> Vec<Section> {
        self.note(word, Question::Used(usage));
        let starts = match usage {
            Usage::FieldChanged => self.changes_of(word),
            _ => self.uses(word, usage).map(|span| span.start).collect(),
        };
        let sections = starts
            .into_iter()
            .filter_map(|start| self.section_at(start));
        sections.sorted().dedup().collect()
    }

    /// Most files have the name of a common field, and few change it.
    fn changes_of(&self, field: &str) -> Vec<usize> {
        let changed = self.changed_fields.get_or_init(|| {
            let starts = memchr::memchr_iter(b'.', self.text.as_bytes()).map(|dot| dot + 1);
            let fields =
                starts.map(|at| at..at + self.text[at..].find(|it| !is_word(it)).unwrap_or(0));
            let changed = fields.filter(|it| self.is_used_at(it.clone(), Usage::FieldChanged));
            changed
                .map(|it| (self.text[it.clone()].into(), it.start))
                .into_group_map_with_hasher(FxBuildHasher)
        });
        changed.get(field).cloned().unwrap_or_default()
    }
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
