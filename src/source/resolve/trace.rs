//! What an analysis has read of one file, and whether another version of that file answers the same.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp};
use strum::VariantArray;

use super::symbols::own_global;
use super::usage::{Question, Questions, Usage, alias_in};
use super::words::{Key, words};
use super::{Module, Section, Unit};
use crate::source::ir::{Matching, Moved, Naming, Op, Reads, Searches};
use crate::source::shift::Shift;

/// A word, how it is used, where, and the text that matters there.
type Use<'m> = (&'m str, Option<usize>, Option<Option<Section>>, &'m str);

/// Questions about the text of a file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::source) struct Asked {
    /// By each name's `Key`.
    words: FxHashMap<u64, Questions>,
    /// Words of the tables in `rules/`, and paths of imports, and whether it holds each.
    texts: BTreeMap<Box<str>, bool>,
}

impl Asked {
    pub(super) fn add(&mut self, word: Key, question: Question) {
        let questions = self.words.entry(word.hash).or_default();
        questions.add(question);
        if !word.is_whole {
            questions.add(Question::Within);
        }
    }

    pub(super) fn is_held(&mut self, text: &str, find: impl FnOnce() -> bool) -> bool {
        match self.texts.get(text) {
            Some(&is_held) => is_held,
            None => *self.texts.entry(text.into()).or_insert_with(find),
        }
    }

    fn about(&self, word: Key) -> Questions {
        self.words.get(&word.hash).copied().unwrap_or_default()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::source) struct Trace {
    /// As the survey spelled it.
    pub path: PathBuf,
    /// It was opened only because an import names it.
    pub is_imported: bool,
    pub(super) asked: Asked,
    /// Of each section that was parsed.
    pub(super) reads: Vec<(Section, Vec<u8>)>,
    /// Those of them that have a syntax error.
    pub damaged: Vec<Section>,
}

impl Trace {
    pub fn unread(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            ..Self::default()
        }
    }

    /// What a new file of a package would have been asked, going by the others.
    pub fn joining(path: &Path, package: Vec<&Self>) -> Option<Self> {
        let mut trace = package.first().map(|_| Self::unread(path))?;
        for (&word, questions) in package.iter().flat_map(|it| &it.asked.words) {
            let shared = [
                Question::Declared,
                Question::Outlined,
                Question::Used(Usage::Changed),
            ];
            for question in shared.into_iter().filter(|&it| questions.has(it)) {
                trace.asked.words.entry(word).or_default().add(question);
            }
        }
        Some(trace)
    }

    pub fn is_parsed(&self) -> bool {
        !self.reads.is_empty()
    }
}

/// Two versions of a file, of which the older was analysed.
pub(in crate::source) struct Comparison<'a> {
    pub old: &'a Module,
    pub new: &'a Module,
    trace: &'a Trace,
    /// What was asked of every file in its language.
    asked_of_all: &'a Asked,
    pub shift: Shift,
    /// The new index of each old piece that is still there.
    pieces: FxHashMap<usize, usize>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        old: &'a Module,
        new: &'a Module,
        trace: &'a Trace,
        asked_of_all: &'a Asked,
    ) -> Self {
        let [own, other] = [old, new].map(|module| {
            let pieces = module.outline().iter();
            pieces
                .map(|it| (&it.name, &it.owner, &it.implements))
                .collect_vec()
        });
        let operations = similar::capture_diff_slices(Algorithm::Myers, &own, &other);
        let kept = operations
            .iter()
            .filter(|it| matches!(it, DiffOp::Equal { .. }));
        Self {
            pieces: kept
                .flat_map(|it| it.old_range().zip(it.new_range()))
                .collect(),
            shift: Shift::between(old.text(), new.text()),
            old,
            new,
            trace,
            asked_of_all,
        }
    }

    /// What an old section is in the new version, if it is still there.
    pub fn section(&self, old: Section) -> Option<Section> {
        match old {
            Some(piece) => self.pieces.get(&piece).map(|&new| Some(new)),
            None => Some(None),
        }
    }

    fn about(&self, word: &str) -> Questions {
        let word = Key::of(word);
        self.trace
            .asked
            .about(word)
            .and(self.asked_of_all.about(word))
    }

    /// Whether each search of the text or the outline finds what it did.
    pub fn has_same_answers(&self) -> bool {
        let (old, new) = (self.old, self.new);
        self.trace
            .asked
            .texts
            .iter()
            .all(|(text, &is_held)| new.holds(text) == is_held)
            && self.outlined(old, |piece| self.pieces.get(&piece).copied())
                == self.outlined(new, Some)
            && self.uses(old, |section| self.section(section)) == self.uses(new, Some)
    }

    /// The pieces whose words were asked about.
    fn outlined(
        &self,
        module: &Module,
        renumber: impl Fn(usize) -> Option<usize>,
    ) -> Vec<Option<usize>> {
        let is_asked = |word| self.about(word).has(Question::Outlined);
        let asked = module
            .outline()
            .iter()
            .positions(|it| it.words().any(is_asked));
        asked.map(renumber).collect()
    }

    /// The uses of each word that was asked about.
    fn uses<'m>(
        &self,
        module: &'m Module,
        renumber: impl Fn(Section) -> Option<Section>,
    ) -> BTreeSet<Use<'m>> {
        let (text, mut uses) = (&**module.text(), BTreeSet::new());
        // The imports of a file that was not parsed count for no other. Looking for a name meets any syntax error.
        let is_declared = |name| {
            own_global(module, name)
                .is_some_and(|it| !matches!(it.op(), Op::Import { .. }) || self.trace.is_parsed())
                || module.unit(None).graph.has_error
        };
        for span in words(text) {
            let (word, after) = (&text[span.clone()], &text[span.end..]);
            let (asked, section) = (self.about(word), || {
                module.section_at(span.start).map(&renumber)
            });
            if asked.has(Question::Mentioned) || asked.has(Question::Declared) && is_declared(word)
            {
                uses.insert((word, None, None, ""));
            }
            if asked.has(Question::Within) {
                let start = text[..span.start]
                    .rfind('\n')
                    .map_or(0, |newline| newline + 1);
                let line = text[start..].lines().next().unwrap_or_default();
                uses.insert((word, None, section(), line));
            }
            for &usage in Usage::VARIANTS {
                if asked.has(Question::Used(usage)) && module.is_used_at(span.clone(), usage) {
                    let alias = if usage == Usage::Renamed {
                        alias_in(after)
                    } else {
                        ""
                    };
                    uses.insert((word, Some(usage as usize), section(), alias));
                }
            }
        }
        uses
    }

    /// Whether all that was read of each parsed section is the same, and in the same order. `searched`
    /// repeats the searches of a section that noted nothing.
    pub fn has_same_graphs(
        &mut self,
        mut searched: impl FnMut(&mut Matching, Section, [Unit<'a>; 2]) -> Option<()>,
    ) -> bool {
        let moved = self
            .trace
            .reads
            .iter()
            .map(|(section, reads)| self.moved(*section, reads, &mut searched));
        let Some(moved) = moved.collect::<Option<Vec<_>>>() else {
            return false;
        };
        let moved = || moved.iter().flatten();
        let is_in_place = |it: &Moved| self.shift.bytes(&it.old).as_ref() == Some(&it.new);
        self.shift.changes_quotes = !moved().filter(|it| it.is_quoted).all(is_in_place);
        let offsets =
            moved().flat_map(|it| [(it.old.start, it.new.start), (it.old.end, it.new.end)]);
        offsets
            .sorted()
            .dedup()
            .is_sorted_by(|one, next| one.0 < next.0 && one.1 < next.1)
    }

    fn moved(
        &self,
        section: Section,
        reads: &[u8],
        searched: &mut impl FnMut(&mut Matching, Section, [Unit<'a>; 2]) -> Option<()>,
    ) -> Option<Vec<Moved>> {
        let partner = self.section(section)?;
        if let Some((own, other)) = section.zip(partner) {
            let (old, new) = (
                &self.old.outline()[own].span,
                &self.new.outline()[other].span,
            );
            // A graph's first node stands at the start of the file.
            let quotes_start = reads.first()? & Reads::TEXT.bits() != 0;
            if self.shift.bytes(old).as_ref() == Some(new) && !quotes_start {
                let start = |span: &Range<usize>| span.start..span.start;
                return Some(vec![Moved {
                    old: start(old),
                    new: start(new),
                    is_quoted: false,
                }]);
            }
        }
        let units @ [old, new] = [self.old.unit(section), self.new.unit(partner)];
        let mut matching = Matching::new(old.graph, new.graph, reads);
        searched(&mut matching, section, units)?;
        matching.finish(self)
    }
}

impl Searches for Comparison<'_> {
    fn has_naming(&self, naming: Naming, word: &str) -> bool {
        self.about(word).has(Question::Named(naming))
    }

    fn has_binding(&self, name: &str) -> bool {
        self.about(name).has(Question::Bound)
    }

    fn has_method(&self, class: &str, name: &str) -> bool {
        let of_name = self.about(name);
        self.about(class).has(Question::Outlined)
            || of_name.has(Question::Outlined)
            || of_name.has(Question::Used(Usage::DefinesMethod))
    }

    fn has_change(&self, global: &str) -> bool {
        self.about(global).has(Question::Used(Usage::Changed))
    }
}
