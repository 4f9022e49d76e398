//! What the targets in `fuzz/` and the mutation tests run. Each panics where a promise is broken.

use serde::de::IgnoredAny;

use super::collector::Collector;
use super::file::Opened;
use super::formats::Dispatcher;
use super::json::{Piece, Splitter};
use super::{Exchange, Position, sniff};
use crate::text;

/// Reads a file of any format. Every body is JSON, and every place is inside the file.
pub fn read(bytes: &[u8]) {
    let (Ok(sniffed), Ok(file)) = (Opened::new(bytes), Opened::new(bytes)) else {
        return;
    };
    sniff::kind(sniffed);
    let is_line_end = |byte: &u8| b"\r\n".contains(byte);
    let lines = (!file.has_more()).then(|| file.head().bytes().filter(is_line_end).count() + 1);
    let check_place = |place: Position| {
        assert!(place.column >= 1, "{place:?}");
        assert!(
            (1..=lines.unwrap_or(usize::MAX)).contains(&place.line),
            "{place:?}"
        );
    };
    let mut check = |exchange: Exchange, _| {
        check_place(exchange.position);
        if let Some(body) = exchange.body {
            let text = body.text();
            assert!(is_json(text), "{text}");
            let offsets = (0..text.len()).step_by(text.len() / 16 + 1);
            offsets.for_each(|offset| check_place(body.locate(offset)));
        }
        Ok(())
    };
    let mut collector = Collector::new(&mut check);
    if file
        .read_into(&mut Dispatcher::default(), &mut collector)
        .is_ok()
    {
        collector.tally.status();
    }
}

/// Splits JSON. The pieces do not depend on how the input arrives, and `serde_json` agrees on
/// which are valid.
pub fn split(bytes: &[u8]) {
    let Ok(text) = text::read(bytes) else {
        return;
    };
    let whole = pieces(&text, text.len() + 1);
    assert_eq!(whole, pieces(&text, 1));
    assert_eq!(whole, pieces(&text, 7));
    for (piece, _, is_valid) in whole.iter().flatten() {
        assert!(!is_valid || is_json(piece), "{piece}");
    }
    if let Some(whole) = whole
        && text.starts_with('{')
        && serde_json::from_str::<IgnoredAny>(&text).is_ok()
    {
        assert_eq!(whole, [(text.trim_end().to_owned(), Position::START, true)]);
    }
}

/// Nothing if the input is refused.
fn pieces(text: &str, read_bytes: usize) -> Option<Vec<(String, Position, bool)>> {
    let mut splitter = Splitter::new(text.as_bytes(), read_bytes);
    let mut pieces = Vec::new();
    while let Some(piece) = splitter.next_piece().ok()? {
        let (record, is_valid) = match piece {
            Piece::Record(record) => (record, true),
            Piece::Damage { record, .. } => (record, false),
        };
        pieces.push((
            record.text.text().to_owned(),
            record.text.locate(0),
            is_valid,
        ));
    }
    Some(pieces)
}

fn is_json(text: &str) -> bool {
    let has_python_number = text.contains("NaN") || text.contains("Infinity");
    has_python_number || serde_json::from_str::<IgnoredAny>(text).is_ok()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::{read, split};

    fn files_in(folder: &str) -> Vec<Vec<u8>> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let walk = walkdir::WalkDir::new(folder).sort_by_file_name();
        let paths = walk.into_iter().map(|entry| entry.unwrap().into_path());
        let files = paths.filter(|path| path.is_file());
        files.map(|path| fs::read(path).unwrap()).collect()
    }

    #[test]
    fn every_fixture_may_be_cut_anywhere() {
        for file in files_in("fixtures/formats") {
            for length in (0..file.len()).step_by(97).chain([file.len()]) {
                read(&file[..length]);
                split(&file[..length]);
            }
        }
    }

    #[test]
    fn an_array_of_strings_is_told_whatever_the_read_size() {
        split(b"\n[\n \"{#\n");
        split(b"[\"{}\"]");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_fixture_may_be_mutated(
            mut file in select(files_in("fixtures/formats")),
            edits in prop::collection::vec(
                (any::<Index>(), 0..3usize, select(&b"\"\\{}[],:\n\r '&*!|-0eu\0\xc3\xff"[..])),
                1..4,
            ),
        ) {
            for (place, removed, inserted) in edits {
                let at = place.index(file.len());
                file.splice(at..file.len().min(at + removed), [inserted]);
            }
            read(&file);
            split(&file);
        }
    }
}
