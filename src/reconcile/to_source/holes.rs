//! Finds the hole in a string or template whose fixed text is that around a recorded difference.
//!
//! Texts are compared without their layout, which dedenting, joining and escaping all change.
//! Evidence is the number of bytes of fixed text that agree.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use rayon::prelude::*;

use super::span::SourceSpan;
use super::texts::{Text, Texts};
use crate::finding::Excerpt;
use crate::source::Literal;

/// The evidence needed for a hole that touches the difference, and to rank one hole above another.
const LEAST_EVIDENCE: usize = 8;
/// The evidence needed where some of the hole's own value lies between its text and the difference.
const LEAST_DISTANT_EVIDENCE: usize = 12;
/// This much of a literal must show where the excerpt cuts it off.
const SHORTEST_PARTIAL_MATCH: usize = 3;

pub(super) struct HoleSearch {
    before: Side,
    after: Side,
    /// The difference is one short value, so the fixed text on both sides must be in the excerpt.
    is_one_value: bool,
    /// Pieces of the excerpt, of which a file worth parsing holds at least one.
    fragments: Option<AhoCorasick>,
}

/// The stable text on one side of the difference, running away from it.
struct Side {
    bytes: Vec<u8>,
    is_cut: bool,
}

/// Where a literal lies in a side.
#[derive(Clone, Copy)]
struct LiteralMatch {
    gap: usize,
    length: usize,
}

struct Candidate<'a> {
    spot: SourceSpan<'a>,
    evidence: usize,
}

impl HoleSearch {
    pub(super) fn new(excerpt: &Excerpt, is_one_value: bool) -> Self {
        let (before, after) = (
            excerpt.before.strip_prefix('…'),
            excerpt.after.strip_suffix('…'),
        );
        let texts = [
            before.unwrap_or(&excerpt.before),
            after.unwrap_or(&excerpt.after),
        ];
        let lines = texts
            .into_iter()
            .flat_map(str::lines)
            .map(|line| line.trim().as_bytes());
        let lines = lines.filter(|line| line.len() >= SHORTEST_PARTIAL_MATCH);
        Self {
            before: Side {
                bytes: backwards(texts[0]),
                is_cut: before.is_some(),
            },
            after: Side {
                bytes: forwards(texts[1]),
                is_cut: after.is_some(),
            },
            is_one_value,
            fragments: AhoCorasick::new(
                lines.flat_map(|line| line.windows(LEAST_EVIDENCE.min(line.len()))),
            )
            .ok(),
        }
    }

    /// The hole that fits best, and any on other lines that fit nearly as well.
    pub(super) fn best_holes<'a>(&self, texts: &'a Texts) -> Vec<SourceSpan<'a>> {
        let files = texts.matching(|text| {
            self.fragments
                .as_ref()
                .is_some_and(|fragments| fragments.is_match(&text.content))
        });
        let mut candidates: Vec<_> = files
            .into_par_iter()
            .flat_map_iter(|file| self.candidates(file))
            .collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.evidence));
        let best = candidates.first().map_or(0, |best| best.evidence);
        let close = candidates
            .into_iter()
            .take_while(|candidate| candidate.evidence + LEAST_EVIDENCE > best);
        let line = |spot: &SourceSpan| {
            let location = spot.location();
            (location.path, location.line)
        };
        close
            .map(|candidate| candidate.spot)
            .unique_by(line)
            .take(2)
            .collect()
    }

    /// Whether a literal of `file` runs right up to the difference, though no hole is next to it.
    pub(super) fn borders_on(&self, file: &Text) -> bool {
        file.literals().iter().any(|literal| {
            let sightings = [
                self.before.find(&backwards(&literal.text)),
                self.after.find(&forwards(&literal.text)),
            ];
            sightings
                .iter()
                .flatten()
                .any(|seen| seen.gap == 0 && seen.length >= LEAST_DISTANT_EVIDENCE)
        })
    }

    fn candidates<'a>(&self, file: &'a Text) -> Vec<Candidate<'a>> {
        let strings = Strings::of(file);
        let mut candidates = Vec::new();
        for (index, literal) in strings.literals.iter().enumerate() {
            let following = literal
                .hole
                .clone()
                .map(|hole| (hole, Some(index), strings.next[index]));
            let leading = strings
                .leading_hole(index)
                .map(|hole| (hole, None, Some(index)));
            for (span, left, right) in following.into_iter().chain(leading) {
                let evidence = self.evidence(&strings, left, right);
                candidates.extend(evidence.map(|evidence| Candidate {
                    spot: SourceSpan { file, span },
                    evidence,
                }));
            }
        }
        candidates
    }

    /// For the hole between two literals. `None` if there is too little, or something tells against it.
    fn evidence(
        &self,
        strings: &Strings,
        left: Option<usize>,
        right: Option<usize>,
    ) -> Option<usize> {
        let before = left.and_then(|left| self.before.follow(strings.backwards_from(left)));
        let after = right.and_then(|right| self.after.follow(strings.forwards_from(right)));
        let after = after.filter(|seen| seen.length > 0);
        // A literal that is surely sent next to the hole must be seen, unless the value hides it.
        let may_be_hidden = |side: &Side| side.is_cut && !self.is_one_value;
        if left.is_some() && before.is_none() && !may_be_hidden(&self.before) {
            return None;
        }
        let closing = left.and_then(|left| strings.closing_text(left));
        if let Some(closing) = closing.filter(|_| after.is_none()) {
            let gap = &self.before.bytes[..before.map_or(0, |seen| seen.gap)];
            let closed_already = memchr::memmem::find(gap, &backwards(closing)).is_some();
            if closed_already || !may_be_hidden(&self.after) {
                return None;
            }
        }
        let length = |seen: Option<LiteralMatch>| seen.map_or(0, |seen| seen.length);
        // A short literal that is all the text there is says as much as a long one.
        let opens_text = !self.before.is_cut
            && before.is_some_and(|seen| {
                seen.length >= SHORTEST_PARTIAL_MATCH
                    && seen.gap + seen.length == self.before.bytes.len()
            });
        let evidence = length(before) + length(after) + if opens_text { LEAST_EVIDENCE } else { 0 };
        let touches = before.or(after).is_some_and(|seen| seen.gap == 0);
        let is_closed = after.is_some() || self.after.bytes.is_empty() || !self.is_one_value;
        match touches {
            true => (evidence >= LEAST_EVIDENCE).then_some(evidence + LEAST_EVIDENCE),
            false => (evidence >= LEAST_DISTANT_EVIDENCE && is_closed).then_some(evidence),
        }
    }
}

impl Side {
    /// The nearest place of `literal`, which may run past the end of what is known.
    fn find(&self, literal: &[u8]) -> Option<LiteralMatch> {
        self.find_from(0, literal)
    }

    fn find_from(&self, start: usize, literal: &[u8]) -> Option<LiteralMatch> {
        (start..=self.bytes.len()).find_map(|at| {
            let rest = &self.bytes[at..];
            let is_glimpsed = rest.len() >= SHORTEST_PARTIAL_MATCH && literal.starts_with(rest);
            (rest.starts_with(literal) || is_glimpsed).then(|| LiteralMatch {
                gap: at - start,
                length: literal.len().min(rest.len()),
            })
        })
    }

    /// Follows a run of literals, each with whether a hole comes first, for as long as they are seen.
    fn follow(&self, mut literals: impl Iterator<Item = (bool, Vec<u8>)>) -> Option<LiteralMatch> {
        const MOST_LITERALS: usize = 16;
        let mut whole = self.find(&literals.next()?.1)?;
        let mut at = whole.gap + whole.length;
        for (has_hole, literal) in literals.take(MOST_LITERALS) {
            let Some(seen) = self
                .find_from(at, &literal)
                .filter(|seen| has_hole || seen.gap == 0)
            else {
                break;
            };
            // Blank text matches anywhere, so the gap is measured up to the first literal that is
            // not blank.
            if whole.length == 0 {
                whole.gap += seen.gap;
            }
            at += seen.gap + seen.length;
            whole.length += seen.length;
        }
        Some(whole)
    }
}

/// A file's literals, linked in the order of the text, past any that are written inside a hole.
struct Strings<'a> {
    content: &'a str,
    literals: &'a [Literal],
    next: Vec<Option<usize>>,
    previous: Vec<Option<usize>>,
}

impl<'a> Strings<'a> {
    fn of(file: &'a Text) -> Self {
        let literals = file.literals();
        let (mut next, mut previous) = (vec![None; literals.len()], vec![None; literals.len()]);
        for (index, literal) in literals.iter().enumerate() {
            let end = literal.hole.as_ref().unwrap_or(&literal.span).end;
            let following = literals
                .partition_point(|other| other.span.start < end)
                .max(index + 1);
            if let Some(link) = previous.get_mut(following) {
                link.get_or_insert(index);
                next[index] = Some(following);
            }
        }
        Self {
            content: &file.content,
            literals,
            next,
            previous,
        }
    }

    fn backwards_from(&self, index: usize) -> impl Iterator<Item = (bool, Vec<u8>)> {
        let run = std::iter::successors(Some(index), |index| self.previous[*index]);
        run.map(|index| &self.literals[index])
            .map(|literal| (literal.hole.is_some(), backwards(&literal.text)))
    }

    fn forwards_from(&self, index: usize) -> impl Iterator<Item = (bool, Vec<u8>)> {
        let run = std::iter::successors(Some(index), |index| self.next[*index]);
        run.map(|index| {
            (
                self.follows_hole(index),
                forwards(&self.literals[index].text),
            )
        })
    }

    /// Whether the literal comes straight after another's hole, in the same string or sum.
    fn follows_hole(&self, index: usize) -> bool {
        let hole = self.previous[index].and_then(|previous| self.literals[previous].hole.as_ref());
        let between =
            hole.and_then(|hole| self.content.get(hole.end..self.literals[index].span.start));
        between.is_some_and(|between| {
            let ends_format =
                between.ends_with('}') && !between.contains(['{', '\n', '"', '\'', '`']);
            ends_format
                || between
                    .chars()
                    .all(|it| it.is_whitespace() || "+}f\"'`".contains(it))
        })
    }

    /// The text that is surely sent after the literal's hole, if there is any.
    fn closing_text(&self, index: usize) -> Option<&'a str> {
        let next = self.next[index].filter(|next| self.follows_hole(*next))?;
        Some(self.literals[next].text.as_str()).filter(|text| !forwards(text).is_empty())
    }

    /// A value that is put before the literal, with no literal before it in turn.
    fn leading_hole(&self, index: usize) -> Option<Range<usize>> {
        let span = &self.literals[index].span;
        let code = self
            .content
            .get(..span.start)
            .filter(|_| !self.follows_hole(index))?;
        if code.ends_with('}') {
            return Some(code.trim_end_matches('}').rfind('{')?..span.start);
        }
        let code = code.trim_end_matches(['"', '\'', '`', 'f']).trim_end();
        let operand = code.strip_suffix('+')?.trim_end();
        let start = operand
            .trim_end_matches(|it: char| !it.is_whitespace() && it != '=')
            .len();
        (!operand.ends_with(['"', '\'', '`'])).then_some(start..operand.len())
    }
}

fn forwards(text: &str) -> Vec<u8> {
    let is_layout = |byte: &u8| byte.is_ascii_whitespace() || b"{}\\".contains(byte);
    // A template in YAML or TOML is read as it is written, escapes and all.
    text.split("\\n")
        .flat_map(str::bytes)
        .filter(|byte| !is_layout(byte))
        .collect()
}

fn backwards(text: &str) -> Vec<u8> {
    let mut bytes = forwards(text);
    bytes.reverse();
    bytes
}
