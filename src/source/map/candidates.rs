//! Tells by their words alone which sections of a file may hold a sink.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::finder::{Finder, system_makers};
use super::sinks::Row;
use crate::rules::source::{API, CallPattern, Library, same_key, words_of};
use crate::source::lang::is_word;
use crate::source::resolve::{Module, Section, alias_in};

pub(super) struct Words {
    /// The words that a sink needs, in lower case and without underscores.
    plain: IndexSet<String>,
    /// The keys that a request's shape is known by.
    keys: crate::rules::source::Words,
    /// With the word that each spelling stands for.
    spellings: Option<(AhoCorasick, Vec<usize>)>,
}

/// How a word is used in some section of a file.
#[derive(Clone, Copy, Default)]
struct Uses {
    called: bool,
    key: bool,
}

/// Whether a file holds each word that has been asked about.
type Held<'p> = FxHashMap<&'p str, bool>;

fn plain(word: &str) -> String {
    word.replace('_', "").to_lowercase()
}

/// Finds these keys as any language spells them: `a_key`, `aKey`, `AKey` or `A_KEY`. A search that
/// ignored case could not use SIMD.
pub(in crate::source) fn any_spelling<'a>(
    keys: impl Iterator<Item = &'a str>,
) -> Option<AhoCorasick> {
    let spellings = keys.flat_map(|key| {
        let (camel, pascal) = (key.to_lower_camel_case(), key.to_upper_camel_case());
        [key.to_owned(), camel, pascal, key.to_uppercase()]
    });
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(MatchKind::LeftmostFirst)
        .build(spellings.unique())
        .ok()
}

fn names_system(written: &str) -> bool {
    words_of(written.lines().next().unwrap_or_default()).any(|word| API.system_roles.has(word))
}

impl Words {
    pub fn is_key(&self, key: &str) -> bool {
        self.keys.has(key)
    }

    pub fn of(rows: &[Row]) -> Self {
        let calls = rows
            .iter()
            .flat_map(|row| &row.sink.calls)
            .chain(system_makers().map(|call| -> &CallPattern { call }));
        let keys = rows
            .iter()
            .flat_map(|row| row.sink.keys.iter().flatten())
            .map(String::as_str);
        let written = calls
            .filter_map(|call| call.words().next_back())
            .chain(keys.clone())
            .chain(
                rows.iter()
                    .filter(|row| row.sink.needs_join)
                    .filter_map(|row| Some(&**row.sink.messages.first()?)),
            )
            .chain(
                rows.iter()
                    .flat_map(|row| &row.sink.hooks)
                    .filter_map(|hook| hook.rsplit('.').next()),
            )
            .chain(["role", "system"]);
        let spellings: Vec<String> = written
            .flat_map(|word| [word.to_lowercase(), plain(word)])
            .unique()
            .collect();
        let mut words = IndexSet::new();
        let meanings = spellings
            .iter()
            .map(|spelling| words.insert_full(plain(spelling)).0)
            .collect();
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(&spellings);
        Self {
            plain: words,
            keys: keys.map(str::to_owned).collect_vec().into(),
            spellings: searcher.ok().map(|searcher| (searcher, meanings)),
        }
    }
}

impl<'p> Finder<'p> {
    /// The sections of a file whose words allow a sink, which are the only ones worth parsing for one.
    /// With each goes whether its only sinks are common names, which need something to run.
    pub fn sections(&self, module: &Module) -> Vec<(Section, bool)> {
        let Some((searcher, meanings)) = &self.words.spellings else {
            return module.sections().map(|section| (section, false)).collect();
        };
        let text = &**module.text();
        let mut uses = Vec::new();
        for found in searcher
            .find_overlapping_iter(text)
            .filter(|found| !text[found.end()..].starts_with(is_word))
        {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            let word = meanings[found.pattern().as_usize()];
            let usage = usage_at(text, found.range(), module.library);
            let alias = alias_in(after);
            if !alias.is_empty() && !before.ends_with(is_word) {
                let called = |at: usize| usage_at(text, at..at + alias.len(), module.library);
                let calls = memchr::memmem::find_iter(text.as_bytes(), alias);
                let calls = calls.map(|at| (at, word, called(at), false));
                uses.extend(calls.filter(|(_, _, usage, _)| usage.called));
            }
            let is_system = match &*self.words.plain[word] {
                "role" => usage.key && names_system(&after[..after.floor_char_boundary(64)]),
                "system" => {
                    before
                        .trim_end_matches(['"', '\''])
                        .trim_end()
                        .ends_with(['(', '['])
                        && after.starts_with(['"', '\''])
                        && module.holds("langchain")
                }
                _ => false,
            };
            uses.extend((usage.called || usage.key || is_system).then_some((
                found.start(),
                word,
                usage,
                is_system,
            )));
        }
        let mut in_file = Held::default();
        if self.allows(text, &uses, &mut in_file).is_none() {
            return Vec::new();
        }
        let sections = uses
            .iter()
            .filter_map(|&used| Some((module.section_at(used.0)?, used)))
            .into_group_map();
        sections
            .into_iter()
            .filter_map(|(section, uses)| Some((section, self.allows(text, &uses, &mut in_file)?)))
            .sorted()
            .collect()
    }

    fn allows(
        &self,
        text: &str,
        uses: &[(usize, usize, Uses, bool)],
        in_file: &mut Held<'p>,
    ) -> Option<bool> {
        let mut merged = FxHashMap::<&str, Uses>::default();
        for &(_, word, usage, is_system) in uses {
            let known = merged.entry(&self.words.plain[word]).or_default();
            (known.called, known.key) = (known.called || usage.called, known.key || usage.key);
            if is_system {
                return Some(false);
            }
        }
        let used = |word: &str| {
            merged
                .iter()
                .find(|(known, _)| same_key(known, word))
                .map_or_else(Uses::default, |(_, usage)| *usage)
        };
        let mut has = |word: &'p str| {
            *in_file
                .entry(word)
                .or_insert_with(|| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some())
        };
        let is_called = |call: &'p CallPattern, has: &mut dyn FnMut(&'p str) -> bool| {
            call.words()
                .next_back()
                .is_some_and(|last| used(last).called)
                && call.words().all(has)
        };
        if system_makers().any(|call| is_called(call, &mut has)) {
            return Some(false);
        }
        let allowed = self.rows.iter().map(|row| row.sink).filter(|sink| {
            let has_keys = !sink.keys.is_empty()
                && sink
                    .keys
                    .iter()
                    .all(|group| group.iter().any(|key| used(key).key));
            (has_keys
                || sink.hooks.iter().any(|hook| has(hook))
                || sink.calls.iter().any(|call| is_called(call, &mut has)))
                && (sink.mentions.is_empty()
                    || has_keys && sink.provider.is_some()
                    || sink.mentions.iter().any(|word| has(word)))
        });
        allowed
            .map(|sink| sink.needs_join && !sink.messages.iter().take(1).any(|key| used(key).key))
            .min()
    }
}

fn usage_at(text: &str, word: Range<usize>, library: &Library) -> Uses {
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let is_decorator = || {
        after.starts_with(['\r', '\n'])
            && before
                .trim_end_matches(|letter| is_word(letter) || letter == '.')
                .ends_with('@')
    };
    let is_defined = before.ends_with("def ") || before.ends_with("class ");
    let called = !is_defined
        && (after.starts_with(['(', '{', '<', '['])
            || after.starts_with(" {")
            || after.starts_with("::<")
            || after.starts_with("?.(")
            || is_decorator());
    let rest = after.trim_start_matches([' ', '\t']);
    let key = match after.strip_prefix(['"', '\'']) {
        _ if before.ends_with(is_word) => library
            .option_prefix
            .as_ref()
            .is_some_and(|it| before.ends_with(it) && called),
        Some(rest) => rest.trim_start().starts_with([':', ']']),
        None if library.bare_keys => rest.starts_with([':', ',', '}', '\r', '\n', '=']),
        None => {
            rest.starts_with('=') && before.trim_end().ends_with(['(', ','])
                || after.starts_with('=')
        }
    };
    Uses { called, key }
}
