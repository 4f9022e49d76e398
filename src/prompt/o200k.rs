//! The o200k tokenizer, for counting. Its vocabulary and pattern are those of `tiktoken-rs`, whose
//! own tables take longer to fill than most runs take. `build.rs` makes an index that needs no loading.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use fancy_regex::Regex;

#[expect(clippy::expect_used, reason = "both are compiled in, and tested")]
static TOKENIZER: LazyLock<(Regex, fst::Map<&[u8]>)> = LazyLock::new(|| {
    let index = include_bytes!(concat!(env!("OUT_DIR"), "/o200k.fst"));
    (
        Regex::new(env!("O200K_PATTERN")).expect("a valid pattern"),
        fst::Map::new(index.as_slice()).expect("a valid index"),
    )
});

pub(super) fn count(text: &str) -> u64 {
    let (pattern, ranks) = &*TOKENIZER;
    let chunks = pattern.find_iter(text).map_while(Result::ok);
    let tokens = chunks.map(|chunk| match chunk.as_str().as_bytes() {
        token if ranks.contains_key(token) => 1,
        bytes => tokens_after_merging(bytes, ranks),
    });
    tokens.sum()
}

/// Byte-pair encoding: each byte starts as a token, and the two neighbours that together have the
/// lowest rank are merged, until no two make a token.
fn tokens_after_merging(bytes: &[u8], ranks: &fst::Map<&[u8]>) -> u64 {
    let pair = |start: usize, middle: usize, end: usize| {
        Some(Reverse((
            ranks.get(&bytes[start..end])?,
            start,
            middle,
            end,
        )))
    };
    let first_pairs = (2..=bytes.len()).filter_map(|end| pair(end - 2, end - 1, end));
    let mut pairs: BinaryHeap<_> = first_pairs.collect();
    let mut is_boundary = vec![true; bytes.len() + 1];
    let mut tokens = bytes.len() as u64;
    while let Some(Reverse((_, start, middle, end))) = pairs.pop() {
        // Either token may have been merged with its other neighbour meanwhile.
        if !(is_boundary[start] && is_boundary[middle] && is_boundary[end]) {
            continue;
        }
        is_boundary[middle] = false;
        tokens -= 1;
        let before = (0..start).rfind(|at| is_boundary[*at]);
        let after = (end + 1..=bytes.len()).find(|at| is_boundary[*at]);
        pairs.extend(before.and_then(|before| pair(before, start, end)));
        pairs.extend(after.and_then(|after| pair(start, end, after)));
    }
    tokens
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn reference(text: &str) -> u64 {
        tiktoken_rs::o200k_base_singleton().count_ordinary(text) as u64
    }

    #[test]
    fn the_vocabulary_is_whole_and_has_no_special_token() {
        assert_eq!(TOKENIZER.1.len(), 199_998);
        assert_eq!(count("<|endoftext|>"), reference("<|endoftext|>"));
    }

    #[test]
    fn prose_code_and_long_runs_are_counted_as_by_tiktoken() {
        let runs = [" ", "a", "ab", "=", "\n", "港"].map(|unit| unit.repeat(1001));
        let files = [include_str!("../../README.md"), include_str!("o200k.rs")];
        for text in runs.iter().map(String::as_str).chain(files) {
            assert_eq!(count(text), reference(text), "{text:.20}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_counted_as_by_tiktoken(
            text in "([a-e]{1,40}|[ -~]{1,20}|[а-я]{1,20}|[一-丿가-갯]{1,9}|\\s{1,4}|\\PC{1,4}){0,12}"
        ) {
            prop_assert_eq!(count(&text), reference(&text));
        }
    }
}
