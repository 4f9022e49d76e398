//! The words in a file, so that a search for a name reads only the files that have it.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::source::lang::is_word;

/// The words of one file, by half of each one's hash.
pub(super) struct WordSet(FxHashSet<u32>);

impl WordSet {
    pub fn of(text: &str) -> Self {
        Self(
            words(text)
                .map(|word| xxh3_64(&text.as_bytes()[word]) as u32)
                .collect(),
        )
    }

    pub fn may_hold(&self, key: Key) -> bool {
        self.0.contains(&(key.hash as u32))
    }
}

/// Each word's hash with each file that has it, in order.
pub(super) struct WordIndex(Vec<(u32, u32)>);

impl WordIndex {
    pub fn of(files: Vec<&WordSet>) -> Self {
        let entries = files
            .iter()
            .zip(0..)
            .flat_map(|(words, file)| words.0.iter().map(move |&word| (word, file)));
        let mut entries: Vec<_> = entries.collect();
        entries.par_sort_unstable_by_key(|&(word, file)| u64::from(word) << 32 | u64::from(file));
        Self(entries)
    }

    /// The positions of the files that may have a word.
    pub fn files_with(&self, key: Key) -> impl Iterator<Item = usize> {
        let word = key.hash as u32;
        let from = &self.0[self.0.partition_point(|entry| entry.0 < word)..];
        from.iter()
            .take_while(move |entry| entry.0 == word)
            .map(|entry| entry.1 as usize)
    }
}

/// What stands for a name in an index and in a footprint: the hash of its longest word.
#[derive(Clone, Copy)]
pub(in crate::source) struct Key {
    pub hash: u64,
    /// That word is the whole name.
    pub is_whole: bool,
}

impl Key {
    pub fn of(name: &str) -> Self {
        let longest = words(name).max_by_key(Range::len).unwrap_or_default();
        Self {
            is_whole: longest.len() == name.len(),
            hash: xxh3_64(&name.as_bytes()[longest]),
        }
    }
}

/// The runs of letters, digits and underscores.
pub(super) fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(is_word)?;
        at = text[start..]
            .find(|it| !is_word(it))
            .map_or(text.len(), |length| start + length);
        Some(start..at)
    })
}
