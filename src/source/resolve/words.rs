//! The words in a file, so that a search for a name reads only the files that have it.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::source::lang::is_word;

/// A Bloom filter. It is wrong about one word in some thousands, and only by saying yes.
pub(super) struct WordFilter(Box<[u64]>);

impl WordFilter {
    pub fn of(text: &str) -> Self {
        let mut filter = Self(vec![0; (text.len() / 128).next_power_of_two().max(16)].into());
        for word in words(text) {
            let (index, bits) = filter.bits(xxh3_64(&text.as_bytes()[word]));
            filter.0[index] |= bits;
        }
        filter
    }

    pub fn may_hold(&self, key: Key) -> bool {
        let (index, bits) = self.bits(key.hash);
        self.0[index] & bits == bits
    }

    fn bits(&self, hash: u64) -> (usize, u64) {
        let bit = |shift: u32| 1 << (hash >> shift & 63);
        (
            (hash >> 18) as usize & (self.0.len() - 1),
            bit(0) | bit(6) | bit(12),
        )
    }
}

/// What stands for a name in a filter and in a footprint: the hash of its longest word.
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
