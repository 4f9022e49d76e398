//! Counts o200k tokens. That is far slower than hashing the text, so call this only where a
//! verdict or a figure needs it.

use std::cell::RefCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::o200k;

/// A piece ends at the first sentence or line end past this many bytes that its content selects.
const SHORTEST_PIECE: usize = 64;
/// The tokenizer's pattern overflows on a very long run of one character.
const LONGEST_PIECE: usize = 4096;
/// What `estimate` takes a long word, a digit or punctuation mark, and a letter beyond ASCII to cost.
const LETTERS_IN_A_TOKEN: f64 = 8.0;
const TOKENS_FOR_A_MARK: f64 = 0.7;
const TOKENS_FOR_A_WIDE_LETTER: f64 = 0.7;
/// Counts remembered by each thread, at 16 bytes each. The words are few, to stay in the CPU's cache.
const REMEMBERED_PIECES: usize = 1 << 18;
const REMEMBERED_WORDS: usize = 1 << 16;

thread_local! {
    /// Counts by the hash of a piece, and of a word.
    static COUNTS: RefCell<[FxHashMap<u64, u64>; 2]> = RefCell::default();
}

/// The o200k tokens in `text`. Each distinct paragraph-sized piece is counted once, so text that
/// differs from earlier text only by a clock costs little more than hashing it. In a new piece, only
/// the new words reach the tokenizer.
pub(crate) fn count(text: &str) -> u64 {
    COUNTS.with_borrow_mut(|[by_piece, by_word]| {
        let mut of_word = |word| memoized(by_word, REMEMBERED_WORDS, word, || o200k::count(word));
        let of_piece = |piece| {
            memoized(by_piece, REMEMBERED_PIECES, piece, || {
                words(piece).map(&mut of_word).sum()
            })
        };
        pieces(text).map(of_piece).sum()
    })
}

fn memoized(
    counts: &mut FxHashMap<u64, u64>,
    limit: usize,
    text: &str,
    count: impl FnOnce() -> u64,
) -> u64 {
    if counts.len() >= limit {
        counts.clear();
    }
    *counts.entry(xxh3_64(text.as_bytes())).or_insert_with(count)
}

/// Cuts before each space that follows a visible ASCII character. No o200k token spans such a place.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let cuts = (1..bytes.len()).filter(|&at| bytes[at] == b' ' && bytes[at - 1].is_ascii_graphic());
    let bounds = [0].into_iter().chain(cuts).chain([text.len()]);
    bounds.tuple_windows().map(|(start, end)| &text[start..end])
}

/// About the o200k tokens in `text`, without the tokenizer. Source has text of unknown size beside
/// its literals anyway, and its check must be instant.
pub(crate) fn estimate(text: &str) -> f64 {
    let word = |word: &str| {
        let count = |is_it: fn(&char) -> bool| word.chars().filter(is_it).count() as f64;
        let (letters, wide) = (
            count(char::is_ascii_alphabetic),
            count(|letter| !letter.is_ascii()),
        );
        let marks = count(|letter| letter.is_ascii() && !letter.is_ascii_alphabetic());
        let spelled = (letters / LETTERS_IN_A_TOKEN).max(letters.min(1.0));
        (spelled + TOKENS_FOR_A_MARK * marks + TOKENS_FOR_A_WIDE_LETTER * wide).max(1.0)
    };
    text.split_ascii_whitespace().map(word).sum::<f64>()
        + 0.5 * memchr::memchr_iter(b'\n', text.as_bytes()).count() as f64
}

fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(piece_length(text));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Cuts only where a token ends anyway, and by content rather than position, so that an insertion
/// moves no later cut.
fn piece_length(text: &str) -> usize {
    let window = &text[..text.floor_char_boundary(LONGEST_PIECE)];
    let bytes = window.as_bytes();
    let chosen = |cut: &usize| xxh3_64(&bytes[cut - 16..*cut]).is_multiple_of(4);
    memchr::memchr2_iter(b'\n', b'.', bytes)
        .map(|stop| stop + 1)
        .filter(|&cut| cut >= SHORTEST_PIECE && ends_token(&bytes[cut - 1..]))
        .find(chosen)
        .or_else(|| {
            window
                .rfind(' ')
                .filter(|&space| space > 0 && window.len() < text.len())
        })
        .unwrap_or(window.len())
}

fn ends_token(from_stop: &[u8]) -> bool {
    match from_stop {
        [b'.', b' ', next, ..] | [b'\n', next, ..] => !next.is_ascii_whitespace() && *next != b'/',
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prose() -> String {
        (0..400)
            .map(|berth| format!("Berth {berth} takes boats of {} m. Ask first.\n", berth * 7))
            .collect()
    }

    #[test]
    fn cutting_does_not_change_the_count() {
        let text = prose();
        assert!(pieces(&text).count() > 20);
        assert_eq!(
            count(&text),
            tiktoken_rs::o200k_base_singleton().count_ordinary(&text) as u64
        );
    }

    #[test]
    fn counting_by_words_does_not_change_the_count() {
        let tokenize = |text: &str| tiktoken_rs::o200k_base_singleton().count_ordinary(text);
        let atoms = [
            " ", "\n", "\t", "\u{a0}", "a", "Bo", "'s", "12", ".", "/", "é", "항",
        ];
        for atoms in std::iter::repeat_n(atoms, 4).multi_cartesian_product() {
            let text = atoms.concat() + " end";
            let by_words: usize = words(&text).map(tokenize).sum();
            assert_eq!(by_words, tokenize(&text), "{text:?}");
        }
    }

    #[test]
    fn an_estimate_is_within_a_fifth_of_the_count() {
        for text in [
            &prose(),
            include_str!("../../fixtures/demo/harbour_desk/handbook.md"),
            include_str!("../../docs/rules.md"),
        ] {
            let ratio = estimate(text) / count(text) as f64;
            assert!((0.8..1.2).contains(&ratio), "{ratio}");
        }
    }

    #[test]
    fn an_insertion_leaves_later_pieces_as_they_were() {
        let (text, stamped) = (prose(), format!("It is 09:14:05 now. {}", prose()));
        let known: Vec<_> = pieces(&text).collect();
        assert!(
            pieces(&stamped)
                .filter(|piece| !known.contains(piece))
                .count()
                <= 2
        );
    }

    #[test]
    fn a_megabyte_of_spaces_is_counted() {
        assert!(count(&" ".repeat(1 << 20)) > 1000);
    }
}
