//! Recognises clocks and random values in rendered text.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use crate::rules::{self, Rule};

/// Bytes searched on each side of a difference, and before a value for a cue.
const REACH: usize = 72;
const CUE_REACH: usize = 40;
/// A longer run of letters and digits is data, not an id.
const LONGEST_ID: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Volatile {
    /// A time of day, with or without its date.
    Time,
    Date,
    Random,
}

impl Volatile {
    pub(crate) fn rule(self) -> Rule {
        match self {
            Self::Time | Self::Date => Rule::ClockInPrefix,
            Self::Random => Rule::RandomInPrefix,
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Time => "a time",
            Self::Date => "a date",
            Self::Random => "a random value",
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    times: Vec<String>,
    dates: Vec<String>,
    joint: String,
    ids: Vec<String>,
    live_cues: Vec<String>,
    example_cues: Vec<String>,
    id_cues: Vec<String>,
    words: BTreeMap<String, String>,
}

struct Patterns {
    stamp: Regex,
    time: Regex,
    date: Regex,
    id: Regex,
    live_cue: Regex,
    example_cue: Regex,
    id_cue: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let table: Table = rules::load("volatile.toml");
    let dates = rules::expand(&table.dates, &table.words);
    let part = table.times.iter().chain(&dates).join("|");
    Patterns {
        stamp: rules::any_of(&[format!("(?:{part})(?:{}(?:{part}))*", table.joint)]),
        time: rules::any_of(&table.times),
        date: rules::any_of(&dates),
        id: rules::any_of(&table.ids),
        live_cue: rules::any_of(&table.live_cues),
        example_cue: rules::any_of(&table.example_cues),
        id_cue: rules::any_of(&table.id_cues),
    }
});

/// Times and UUIDs that look freshly made, for text that has been seen only once. Opening hours and
/// values given as examples are left out.
pub(crate) fn suspects(text: &str) -> Vec<(Volatile, Range<usize>)> {
    let is_live = |stamp: &regex::Match| {
        let complete = stamp.as_str().contains(':')
            && PATTERNS
                .date
                .find_iter(stamp.as_str())
                .any(|date| date.as_str().contains(char::is_numeric));
        PATTERNS.time.is_match(stamp.as_str())
            && (complete || PATTERNS.live_cue.is_match(lead_in(text, stamp.start())))
    };
    let times = PATTERNS
        .stamp
        .find_iter(text)
        .filter(is_live)
        .map(|stamp| (Volatile::Time, stamp.range()));
    let ids = PATTERNS
        .id
        .find_iter(text)
        .map(|id| (Volatile::Random, id.range()));
    let found = times
        .chain(ids)
        .filter(|(_, span)| !PATTERNS.example_cue.is_match(lead_in(text, span.start)));
    found.sorted_by_key(|(_, span)| span.start).collect()
}

/// A date, a time or both, in its parts.
pub(crate) struct Stamp<'a> {
    pub span: Range<usize>,
    pub time: Option<&'a str>,
    /// A weekday is one of its own.
    pub dates: Vec<&'a str>,
    /// The end of the sentence before it.
    pub lead_in: &'a str,
}

/// The stamps in `text`, but for those given as examples.
pub(crate) fn stamps(text: &str) -> impl Iterator<Item = Stamp<'_>> {
    let stamps = PATTERNS.stamp.find_iter(text).map(|found| {
        let dates = PATTERNS.date.find_iter(found.as_str());
        Stamp {
            span: found.range(),
            time: PATTERNS.time.find(found.as_str()).map(|it| it.as_str()),
            dates: dates.map(|date| date.as_str()).collect(),
            lead_in: lead_in(text, found.start()),
        }
    });
    stamps.filter(|stamp| !PATTERNS.example_cue.is_match(stamp.lead_in))
}

/// A value that two texts hold at the same place, and its span in each.
#[derive(Debug, PartialEq)]
pub(crate) struct Varying {
    pub kind: Volatile,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The clock or id, if any, that explains why `old` and `new` differ at these offsets.
pub(crate) fn varying(old: &str, old_at: usize, new: &str, new_at: usize) -> Option<Varying> {
    let both = |pattern: &Regex| {
        Some((
            covering(pattern, old, old_at)?,
            covering(pattern, new, new_at)?,
        ))
    };
    if let Some((old, new)) = both(&PATTERNS.id) {
        return Some(Varying {
            kind: Volatile::Random,
            old,
            new,
        });
    }
    if let Some((old, stamp)) = both(&PATTERNS.stamp) {
        let kind = if PATTERNS.time.is_match(&new[stamp.clone()]) {
            Volatile::Time
        } else {
            Volatile::Date
        };
        return Some(Varying {
            kind,
            old,
            new: stamp,
        });
    }
    // Base64 has signs that elsewhere part words, so it is tried where a plain word explains too little.
    let agrees_after = |found: &Varying| {
        old[found.old.end..]
            .bytes()
            .take(3)
            .eq(new[found.new.end..].bytes().take(3))
    };
    let [word, base64] = ["_-", "+/="].map(|signs| {
        let (old_word, new_word) = (word_at(old, old_at, signs), word_at(new, new_at, signs));
        let announced = || PATTERNS.id_cue.is_match(lead_in(new, new_word.start));
        look_random(&old[old_word.clone()], &new[new_word.clone()], announced).then_some(Varying {
            kind: Volatile::Random,
            old: old_word,
            new: new_word,
        })
    });
    if word.as_ref().is_some_and(agrees_after) {
        word
    } else {
        base64.or(word)
    }
}

fn covering(pattern: &Regex, text: &str, at: usize) -> Option<Range<usize>> {
    let from = text.floor_char_boundary(at.saturating_sub(REACH));
    let window = &text[from..text.ceil_char_boundary(at + REACH)];
    let mut spans = pattern
        .find_iter(window)
        .map(|found| from + found.start()..from + found.end());
    spans.find(|span| (span.start..=span.end).contains(&at))
}

/// The end of the sentence that leads up to `at`.
fn lead_in(text: &str, at: usize) -> &str {
    let before = &text[text.floor_char_boundary(at.saturating_sub(CUE_REACH))..at];
    let line = before.trim_end().rsplit('\n').next().unwrap_or_default();
    line.rsplit_once(". ")
        .filter(|(earlier, _)| !earlier.ends_with("e.g"))
        .map_or(line, |(_, last)| last)
}

fn word_at(text: &str, at: usize, signs: &str) -> Range<usize> {
    let in_word = |character: char| character.is_ascii_alphanumeric() || signs.contains(character);
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    before.trim_end_matches(in_word).len()..text.len() - after.trim_start_matches(in_word).len()
}

/// Two draws of one generator differ nearly everywhere, and are neither words nor counters.
fn look_random(old: &str, new: &str, announced: impl Fn() -> bool) -> bool {
    let pairs = || {
        old.bytes()
            .zip(new.bytes())
            .skip_while(|(old, new)| old == new)
    };
    let drawn = || pairs().flat_map(|(old, new)| [old, new]);
    let differing = pairs().filter(|(old, new)| old != new).count();
    if differing < 3 || new.len() > LONGEST_ID {
        return false;
    }
    if drawn().all(|byte| byte.is_ascii_digit()) {
        return announced();
    }
    let changes_of_kind = |word: &str| {
        let kinds = word
            .bytes()
            .map(|byte| (byte.is_ascii_digit(), byte.is_ascii_uppercase()));
        kinds.dedup().count().saturating_sub(1)
    };
    let hexadecimal =
        drawn().all(|byte| byte.is_ascii_hexdigit()) && drawn().any(|byte| byte.is_ascii_digit());
    let scrambled = differing >= 5 && changes_of_kind(old) + changes_of_kind(new) >= 6;
    old.len() == new.len() && (hexadecimal || scrambled)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(old: &str, new: &str) -> Option<Volatile> {
        let at = old
            .bytes()
            .zip(new.bytes())
            .take_while(|(old, new)| old == new)
            .count();
        let at = old.floor_char_boundary(at);
        varying(old, at, new, at).map(|found| found.kind)
    }

    #[test]
    fn clocks_are_told_from_dates() {
        for (old, new) in [
            ("at 2026-03-10T09:14:05Z.", "at 2026-03-10T09:14:25Z."),
            (
                "Tuesday, March 10, 2026 at 11:59 PM",
                "Wednesday, March 11, 2026 at 12:01 AM",
            ),
            ("run_20260310_091405", "run_20260310_091425"),
            ("il est 09h14", "il est 09h15"),
            ("t=1773134045.25", "t=1773134065.5"),
            ("지금은 9시 14분", "지금은 9시 15분"),
        ] {
            assert_eq!(kind(old, new), Some(Volatile::Time), "{new}");
        }
        assert_eq!(
            kind("Today is 10 March 2026.", "Today is 11 March 2026."),
            Some(Volatile::Date)
        );
    }

    #[test]
    fn ids_are_told_from_names_and_counters() {
        for (old, new) in [
            ("sig=3fa9c;", "sig=b71e0;"),
            ("req_V1StGXR8Z5", "req_k9Lm2QpXw7"),
            ("nonce 481516", "nonce 923342"),
            ("n: a+Zk3/Q9xT7w== x", "n: R7b2Lp+0/mYc== x"),
        ] {
            assert_eq!(kind(old, new), Some(Volatile::Random), "{new}");
        }
        for (old, new) in [
            ("step 11", "step 12"),
            ("for Alice", "for Derek"),
            ("balance 481516", "balance 923342"),
        ] {
            assert_eq!(kind(old, new), None, "{new}");
        }
    }

    #[test]
    fn opening_hours_and_examples_are_not_suspects() {
        assert_eq!(
            suspects("Open Monday 09:00 to 17:30. A time, e.g. 2026-03-10T09:14:05Z"),
            []
        );
        assert_eq!(suspects("It is now 09:14."), [(Volatile::Time, 10..15)]);
        assert_eq!(
            suspects("Desk. 2026-03-10 09:14:05"),
            [(Volatile::Time, 6..25)]
        );
    }
}
