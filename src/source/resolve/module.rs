//! A source file. Each section of it is parsed the first time that something needs it.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Unit;
use crate::rules::source::Library;
use crate::source::ir::{Builder, Graph};
use crate::source::lang::{Language, Piece, is_word, leading_word};

pub(in crate::source) struct Module {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub language: &'static Language,
    pub library: &'static Library,
    pieces: OnceLock<Pieces>,
    /// All of the file that is in no piece.
    rest: OnceLock<Graph>,
    /// A Bloom filter of the words in the file.
    words: OnceLock<Box<[u64]>>,
    /// Where each field of another object is assigned or changed in place.
    changed_fields: OnceLock<FxHashMap<u64, Vec<usize>>>,
    has_panicked: AtomicBool,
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

    pub fn unit(&self, section: Section) -> Unit<'_> {
        let Pieces { outline, graphs } = self.pieces();
        // A panic over one section loses only that section.
        let lower = || {
            let lowered = catch_unwind(AssertUnwindSafe(|| match section {
                Some(piece) => self
                    .language
                    .lower_piece(&self.path, &self.text, &outline[piece]),
                None => self.language.lower_around(&self.path, &self.text, outline),
            }));
            lowered.unwrap_or_else(|_| {
                self.has_panicked.store(true, Ordering::Relaxed);
                Builder::new("", self.library).finish(true)
            })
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

    /// Whether it stands for its folder.
    pub fn is_front(&self) -> bool {
        let stem = self.path.file_stem().and_then(|stem| stem.to_str());
        self.library
            .front_files
            .iter()
            .any(|front| Some(front.as_str()) == stem)
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.may_mention(WordHash::of(word)) && self.occurrences(word).next().is_some()
    }

    /// It is wrong about one word in some thousands, and only by saying yes.
    pub(super) fn may_mention(&self, word: Option<WordHash>) -> bool {
        self.words.get().zip(word).is_none_or(|(filter, word)| {
            let (index, bits) = word.bits(filter.len());
            filter[index] & bits == bits
        })
    }

    /// Makes later searches for a word that is not here nearly free.
    pub(super) fn index_words(&self) {
        self.words.get_or_init(|| {
            let mut filter = vec![0; (self.text.len() / 128).next_power_of_two().max(16)];
            let words = self.text.as_bytes().split(|&byte| !is_word_byte(byte));
            for word in words.filter(|word| !word.is_empty()) {
                let (index, bits) = WordHash(xxh3_64(word)).bits(filter.len());
                filter[index] |= bits;
            }
            filter.into()
        });
    }

    /// The sections that may change this field of an object other than their receiver.
    pub(super) fn sections_changing(&self, field: &str) -> Vec<Section> {
        let changed = self.changed_fields.get_or_init(|| {
            let (text, mut changed) = (&*self.text, FxHashMap::<_, Vec<_>>::default());
            for dot in memchr::memchr_iter(b'.', text.as_bytes()) {
                let (before, after) = (&text[..dot], &text[dot + 1..]);
                let (field, rest) = after.split_at(after.find(|it| !is_word(it)).unwrap_or(0));
                if self.is_change(rest.trim_start())
                    && !before.ends_with("self")
                    && !before.ends_with("this")
                {
                    changed
                        .entry(xxh3_64(field.as_bytes()))
                        .or_default()
                        .push(dot);
                }
            }
            changed
        });
        let places = changed
            .get(&xxh3_64(field.as_bytes()))
            .into_iter()
            .flatten();
        places
            .filter_map(|&place| self.section_at(place))
            .sorted()
            .dedup()
            .collect()
    }

    /// Whether the text after an expression may change it.
    fn is_change(&self, rest: &str) -> bool {
        match rest.as_bytes() {
            [b'=', b'=' | b'>', ..] => false,
            [b'=' | b'[', ..] | [b'+', b'=', ..] => true,
            [b'.', ..] => self
                .library
                .method(leading_word(&rest[1..]))
                .is_some_and(|it| it.changes_subject()),
            _ => false,
        }
    }

    /// The sections in which `word` stands between text that `fits` accepts.
    pub fn sections_with(&self, word: &str, fits: impl Fn(&str, &str) -> bool) -> Vec<Section> {
        let fitting = self
            .occurrences(word)
            .filter(|span| fits(&self.text[..span.start], &self.text[span.end..]));
        let mut sections: Vec<Section> = fitting
            .filter_map(|span| self.section_at(span.start))
            .collect();
        sections.sort_unstable();
        sections.dedup();
        sections
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[derive(Clone, Copy)]
pub(super) struct WordHash(u64);

impl WordHash {
    /// Only words of ASCII letters are indexed.
    pub fn of(word: &str) -> Option<Self> {
        let is_indexed = word.bytes().all(is_word_byte);
        is_indexed.then(|| Self(xxh3_64(word.as_bytes())))
    }

    fn bits(self, length: usize) -> (usize, u64) {
        let bit = |shift: u32| 1 << (self.0 >> shift & 63);
        (
            (self.0 >> 18) as usize & (length - 1),
            bit(0) | bit(6) | bit(12),
        )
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
