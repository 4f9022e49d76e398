//! Text similarity, and locality-sensitive hash keys that find a similar text without a search.

use std::num::NonZeroU64;

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::wire::{Block, Part};

/// Texts that share this much are taken for one text with something varying in it.
const NEARLY_ALL: f64 = 0.8;
/// Comparing slices is many times faster than comparing bytes.
const STRIDE: usize = 64;
const END_BYTES: usize = 48;

/// The length in bytes of the whole characters with which both texts start.
pub(crate) fn common_prefix(a: &str, b: &str) -> usize {
    let strides = a
        .as_bytes()
        .chunks_exact(STRIDE)
        .zip(b.as_bytes().chunks_exact(STRIDE));
    let skipped = strides.take_while(|(a, b)| a == b).count() * STRIDE;
    let rest = a.as_bytes()[skipped..].iter().zip(&b.as_bytes()[skipped..]);
    a.floor_char_boundary(skipped + rest.take_while(|(a, b)| a == b).count())
}

pub(crate) fn common_suffix(a: &str, b: &str) -> usize {
    let strides = a
        .as_bytes()
        .rchunks_exact(STRIDE)
        .zip(b.as_bytes().rchunks_exact(STRIDE));
    let skipped = strides.take_while(|(a, b)| a == b).count() * STRIDE;
    let rest = a.bytes().rev().zip(b.bytes().rev()).skip(skipped);
    a.len() - a.ceil_char_boundary(a.len() - skipped - rest.take_while(|(a, b)| a == b).count())
}

/// About how many bytes the texts have in common.
pub(crate) fn shared_bytes(a: &str, b: &str) -> usize {
    shared_bytes_given(a, b, || [a, b].map(bag_of_words))
}

/// The same, for a caller that has a quicker way to the texts' bags of words.
pub(super) fn shared_bytes_given(
    a: &str,
    b: &str,
    bags: impl FnOnce() -> [Option<u64>; 2],
) -> usize {
    let prefix = common_prefix(a, b);
    let suffix = common_suffix(&a[prefix..], &b[prefix..]);
    if is_nearly_all(prefix + suffix, a.len().max(b.len())) {
        return prefix + suffix;
    }
    if matches!(bags(), [Some(a), Some(b)] if a == b) {
        return a.len().max(b.len());
    }
    let (a, b) = (&a[prefix..a.len() - suffix], &b[prefix..b.len() - suffix]);
    let known: FxHashSet<&str> = sentences(a).collect();
    prefix
        + suffix
        + sentences(b)
            .filter(|sentence| known.contains(sentence))
            .map(str::len)
            .sum::<usize>()
            .min(a.len())
}

pub(super) fn is_nearly_all(shared: usize, whole: usize) -> bool {
    shared as f64 >= whole as f64 * NEARLY_ALL
}

pub(super) fn are_similar(a: &str, b: &str) -> bool {
    is_nearly_all(shared_bytes(a, b), a.len().max(b.len()))
}

/// Keys of which two texts that differ in one place share at least one.
pub(super) fn end_keys(text: &str) -> [u64; 2] {
    let (bytes, length) = (text.as_bytes(), text.len().min(END_BYTES));
    [
        xxh3_64(&bytes[..length]),
        xxh3_64(&bytes[bytes.len() - length..]),
    ]
}

/// Two nearly identical texts very probably share one of these keys, wherever they differ: their
/// ends, their bag of words, and a MinHash of their sentences.
pub(super) fn keys(text: &str) -> impl Iterator<Item = u64> {
    let least_sentence = |seed| {
        sentences(text)
            .map(|sentence| xxh3_64_with_seed(sentence.as_bytes(), seed))
            .min()
    };
    let words = bag_of_words(&text[..text.floor_char_boundary(STRIDE * STRIDE)]);
    end_keys(text).into_iter().chain(
        [words, least_sentence(1), least_sentence(2)]
            .into_iter()
            .flatten(),
    )
}

pub(crate) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// An order-independent hash of the words that hold no digit, so clocks, ids and shuffles do not
/// change it.
fn bag_of_words(text: &str) -> Option<u64> {
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    // One pass over the characters is twice as fast as `words`, and this runs on every new prompt.
    let (mut bag, mut word, mut has_digit) = (0u64, 0u64, false);
    for character in text.chars().chain([' ']) {
        if character.is_numeric() {
            has_digit = true;
        } else if character.is_alphabetic() {
            word = (word.rotate_left(8) ^ u64::from(character)).wrapping_mul(FNV_PRIME);
        } else {
            if word != 0 && !has_digit {
                bag = bag.wrapping_add(xxh3_64(&word.to_le_bytes()));
            }
            (word, has_digit) = (0, false);
        }
    }
    (bag != 0).then_some(bag)
}

/// The bag of words of the blocks' text. Each part's is worked out once.
pub(super) fn bag_of_blocks(blocks: &[Block]) -> Option<u64> {
    let of_part = |part: &Part| {
        if part.bag_of_words.get().is_none() {
            part.bag_of_words
                .set(bag_of_words(&part.content).and_then(NonZeroU64::new));
        }
        part.bag_of_words.get().map(u64::from)
    };
    let bags = blocks.iter().filter_map(|block| of_part(&block.part));
    bags.reduce(u64::wrapping_add)
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memchr2_iter(b'.', b'\n', text.as_bytes())
        .map(|stop| stop + 1)
        .chain([text.len()]);
    ends.scan(0, |start, end| {
        Some(&text[std::mem::replace(start, end)..end])
    })
    .filter(|sentence| sentence.len() > 2)
}
