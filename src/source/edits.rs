//! What an edit touches in a source file, told alike from either side of a diff.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::form::{Op, TOP_LEVEL};
use super::lang::is_word;
use super::program::{Definition, Module, Site};
use crate::rules::source::{Behaviour, Container, Library, VOCABULARY, words_of};

/// Comparing two longer files may cost more than following all of one.
const MOST_LINES: usize = 20_000;

/// The code that differs from a file's counterpart on the other side.
#[derive(Default)]
pub(super) struct Edit {
    /// Functions that differ, or that one side lacks.
    pub functions: BTreeSet<Definition>,
    /// The other top-level statements that differ, as bytes of this side.
    statements: Vec<Range<usize>>,
    /// What those statements define on either side, and the words of their differing lines.
    globals: BTreeSet<String>,
    words: BTreeSet<String>,
    /// The lines that differ, as bytes of this side.
    lines: Vec<Range<usize>>,
    /// On either side, they name something that makes or mends a value that varies.
    pub is_delicate: bool,
}

impl Edit {
    pub fn between(own: &Module, other: &Module) -> Option<Self> {
        let mut edit = Self::default();
        for (here, there) in hunks(&own.text, &other.text)? {
            let (here, there) = (from_first_code(own, here), from_first_code(other, there));
            let (ours, theirs) = (&own.text[here.clone()], &other.text[there.clone()]);
            let words = [ours, theirs]
                .into_iter()
                .flat_map(|text| text.split(|letter| !is_word(letter)));
            edit.is_delicate |= words.clone().any(|word| is_delicate(word, own.library));
            edit.lines.push(here.clone());
            if let Some((ours, theirs)) = functions_over(own, &here)
                .zip(functions_over(other, &there))
                .filter(|(ours, theirs)| !(ours.is_empty() && theirs.is_empty()))
            {
                edit.functions.extend(ours.into_iter().chain(theirs));
                continue;
            }
            edit.words.extend(words.map(str::to_owned));
            let (here, there) = (
                statements_over(own, here, theirs),
                statements_over(other, there, ours),
            );
            edit.globals
                .extend(globals_in(own, &here).chain(globals_in(other, &there)));
            edit.functions.extend(
                functions_in(own, &here)
                    .chain(functions_in(other, &there))
                    .map(|(name, _)| name),
            );
            edit.statements.push(here);
        }
        Some(edit)
    }

    /// Whether an expression is on the differing lines, or is what a function hands on.
    pub fn shows_in(&self, site: Site) -> bool {
        let function = site.routine().function();
        let changed = function
            .parameters
            .iter()
            .filter_map(|parameter| parameter.changed);
        let mut handed_on = changed.chain(function.writes.iter().map(|write| write.version));
        let is_top_level = site.routine().id == TOP_LEVEL;
        is_top_level
            || function.result == site.node
            || handed_on.any(|node| node == site.node)
            || self.lines.iter().any(|lines| holds(lines, &site.span()))
    }

    /// The expressions of `module` that the edit has, or whose meaning it may change.
    pub fn sites<'p>(&self, module: &'p Module) -> Vec<Site<'p>> {
        let whole = 0..module.text.len();
        let functions =
            functions_in(module, &whole).filter(|(name, _)| self.functions.contains(name));
        let spans = functions
            .map(|(_, span)| span)
            .chain(self.statements.iter().cloned())
            .collect_vec();
        let is_edited = |inner: &Range<usize>| spans.iter().any(|span| holds(span, inner));
        let top_level = &module.unit(None).graph.functions[TOP_LEVEL].bindings;
        let is_defined = |word: &&String| top_level.contains_key(word.as_str());
        let names: BTreeSet<&str> = self
            .words
            .iter()
            .filter(is_defined)
            .chain(&self.globals)
            .map(String::as_str)
            .collect();
        let mentioning = names
            .iter()
            .flat_map(|name| module.parts_with(name, |_, _| true));
        let edited = module
            .parts()
            .filter(|part| part.is_none_or(|piece| is_edited(&module.outline()[piece].span)));
        let uses_name = |site: &Site| {
            let is_global = match site.op() {
                Op::Variable { .. } => site.definition().routine().id == TOP_LEVEL,
                op => matches!(op, Op::Name(_)),
            };
            is_global && site.last_name().is_some_and(|name| names.contains(name))
        };
        // The lines of a long string look like statements of their own.
        let is_edited_text = |site: &Site| {
            matches!(site.op(), Op::Text(_) | Op::Concat(_))
                && self
                    .statements
                    .iter()
                    .any(|span| overlap(span, &site.span()))
        };
        let units = edited
            .chain(mentioning)
            .unique()
            .map(|part| module.unit(part));
        let sites = units
            .flat_map(|unit| unit.sites())
            .filter(|site| is_edited(&site.span()) || is_edited_text(site) || uses_name(site));
        // A statement that is gone may have changed what a global holds.
        let bindings = names
            .iter()
            .filter_map(|name| top_level.get(*name))
            .map(|&node| Site {
                unit: module.unit(None),
                node,
            });
        let data = bindings.filter(|site| {
            !matches!(
                site.op(),
                Op::Import { .. } | Op::Class(_) | Op::Function(_)
            )
        });
        sites.chain(data).collect()
    }
}

fn is_delicate(word: &str, library: &Library) -> bool {
    let behaviours = [library.method(word), library.function(word)];
    let is_ordered = matches!(
        library.container(word),
        Some(Container::TreeMap | Container::TreeSet)
    );
    is_ordered
        || behaviours.into_iter().flatten().any(Behaviour::steadies)
        || VOCABULARY.marker_keys.has(word)
        || words_of(word).any(|part| part.eq_ignore_ascii_case("sort"))
}

/// The stretches of whole lines that differ, in each text.
fn hunks(own: &str, other: &str) -> Option<Vec<(Range<usize>, Range<usize>)>> {
    // A diff that is run the other way round may pair other lines.
    if own > other {
        return Some(
            hunks(other, own)?
                .into_iter()
                .map(|(there, here)| (here, there))
                .collect(),
        );
    }
    let [ours, theirs] = [own, other].map(|text| text.split_inclusive('\n').collect_vec());
    if ours.len().max(theirs.len()) > MOST_LINES {
        return None;
    }
    let [our_starts, their_starts] = [&ours, &theirs].map(|lines| {
        let ends = lines.iter().scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect_vec()
    });
    let [ours, theirs] = [ours, theirs].map(|lines| {
        lines
            .into_iter()
            .map(|line| line.trim_end_matches(['\r', '\n']))
            .collect_vec()
    });
    let differing = capture_diff_slices(Algorithm::Myers, &ours, &theirs)
        .into_iter()
        .filter(|hunk| hunk.tag() != DiffTag::Equal);
    let bytes = |lines: Range<usize>, starts: &[usize]| starts[lines.start]..starts[lines.end];
    Some(
        differing
            .map(|hunk| {
                (
                    bytes(hunk.old_range(), &our_starts),
                    bytes(hunk.new_range(), &their_starts),
                )
            })
            .collect(),
    )
}

/// Blank lines ahead of a new statement are no edit of the function before them.
fn from_first_code(module: &Module, lines: Range<usize>) -> Range<usize> {
    let blank = module.text[lines.clone()]
        .split_inclusive('\n')
        .take_while(|line| line.trim().is_empty());
    let start = lines.start + blank.map(str::len).sum::<usize>();
    if start < lines.end {
        start..lines.end
    } else {
        lines
    }
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end && !outer.is_empty()
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// The named outermost functions that have a part in `span`, each with its whole lines.
fn functions_in<'m>(
    module: &'m Module,
    span: &'m Range<usize>,
) -> impl Iterator<Item = (Definition, Range<usize>)> {
    let outlined = module
        .outline()
        .iter()
        .map(|piece| (piece.owner.as_deref(), &*piece.name, piece.span.clone()));
    let outermost = module
        .unit(None)
        .routines()
        .filter(|routine| routine.function().parent == TOP_LEVEL);
    let lowered = outermost.map(|routine| (routine.owner(), routine.name(), routine.site().span()));
    let inside = outlined
        .chain(lowered)
        .filter(move |(_, name, own)| !name.is_empty() && overlap(own, span));
    inside.map(|(owner, name, own)| (Definition::new(owner, name), whole_lines(&module.text, own)))
}

fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let bytes = text.as_bytes();
    let last = span.end.saturating_sub(1).min(bytes.len());
    let start = memchr::memrchr(b'\n', &bytes[..span.start.min(last)]).map_or(0, |at| at + 1);
    start..memchr::memchr(b'\n', &bytes[last..]).map_or(bytes.len(), |length| last + length + 1)
}

/// The functions that `lines` are in, unless some of them are in none.
fn functions_over(module: &Module, lines: &Range<usize>) -> Option<Vec<Definition>> {
    let (names, spans): (Vec<_>, Vec<_>) = functions_in(module, lines).unzip();
    let mut start = lines.start;
    let are_covered = module.text[lines.clone()]
        .split_inclusive('\n')
        .all(|line| {
            let own = start..start + line.len();
            start = own.end;
            line.trim().is_empty() || spans.iter().any(|span| holds(span, &own))
        });
    are_covered.then_some(names)
}

/// Whether a line goes on with the statement before it, as formatters lay code out.
fn continues(line: &str) -> bool {
    !line.starts_with(|letter| is_word(letter) || "@#/$".contains(letter))
}

/// `lines` widened to whole top-level statements. `replacement` is what the other side has instead.
fn statements_over(module: &Module, lines: Range<usize>, replacement: &str) -> Range<usize> {
    let text = &*module.text;
    let goes_on = |code: &str| {
        code.lines()
            .find(|line| !line.trim().is_empty())
            .is_some_and(continues)
    };
    let mut start = lines.start;
    if goes_on(&text[start..]) || goes_on(replacement) {
        for line in text[..start].split_inclusive('\n').rev() {
            start -= line.len();
            if !continues(line) {
                break;
            }
        }
    }
    let rest = text[lines.end..]
        .split_inclusive('\n')
        .take_while(|line| continues(line));
    start..lines.end + rest.map(str::len).sum::<usize>()
}

fn globals_in<'m>(module: &'m Module, span: &'m Range<usize>) -> impl Iterator<Item = String> {
    let graph = module.unit(None).graph;
    let bindings = graph.functions[TOP_LEVEL].bindings.iter();
    bindings
        .filter(move |(_, node)| overlap(&graph[**node].span, span))
        .map(|(name, _)| name.to_string())
}
