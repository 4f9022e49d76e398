//! The ways in which a word is used, as far as the text around it tells. Only the sections of a file
//! that may use a name in some way are parsed for it.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::rules::source::Library;
use crate::source::ir::Naming;
use crate::source::lang::{is_word, leading_word};

/// How far before a base's name the word `class` is looked for.
const LONGEST_HEADING: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, Hash, VariantArray)]
pub(in crate::source) enum Usage {
    Any,
    Called,
    /// It may be an argument, an entry or a stored value.
    Passed,
    /// The same, outside an import.
    PassedOn,
    /// `Type::`
    Qualifier,
    /// `::name`
    Qualified,
    /// It ends the path of an import.
    InPath,
    /// It is imported under another name.
    Renamed,
    /// It may be a base of a class.
    InHeading,
    DefinesMethod,
    /// A variable of that name may be changed.
    Changed,
    /// That field of an object other than the receiver may be changed.
    FieldChanged,
    /// A built-in's name may be bound to something else.
    Rebound,
}

/// What has been asked about a word.
#[derive(Clone, Copy)]
pub(in crate::source) enum Question {
    Used(Usage),
    Named(Naming),
    /// Whether a file has it at all.
    Mentioned,
    /// Whether a file binds it at its top level.
    Declared,
    /// Which variable it names.
    Bound,
    /// Which functions of the outline have it as their name, their class or their trait.
    Outlined,
    /// Where a name stands that has more than letters in it, such as `$name`.
    Within,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::source) struct Questions(u32);

impl Question {
    fn bit(self) -> u32 {
        1 << match self {
            Self::Mentioned => 0,
            Self::Bound => 1,
            Self::Outlined => 2,
            Self::Within => 3,
            Self::Declared => 4,
            Self::Named(naming) => 5 + naming as usize,
            Self::Used(usage) => 5 + Naming::VARIANTS.len() + usage as usize,
        }
    }
}

impl Questions {
    pub fn add(&mut self, question: Question) {
        self.0 |= question.bit();
    }

    pub fn has(self, question: Question) -> bool {
        self.0 & question.bit() != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Usage {
    /// Whether a word that stands between these two texts may be used so.
    pub fn fits(self, before: &str, after: &str, library: &Library) -> bool {
        match self {
            Self::Any => true,
            Self::Called => is_called(before, after) || is_forwarded(before, after, library),
            Self::Passed => is_passed(before, after),
            Self::PassedOn => is_passed(before, after) && !is_in_import(before),
            Self::Qualifier => after.starts_with("::"),
            Self::Qualified => before.ends_with("::"),
            Self::InPath => before.ends_with('/'),
            Self::Renamed => after.starts_with(" as "),
            Self::InHeading => is_in_heading(before),
            Self::DefinesMethod => may_define_method(before, after),
            Self::Changed => after
                .trim_start()
                .starts_with(['=', '+', '-', '.', '[', '?', '|']),
            Self::FieldChanged => before.strip_suffix('.').is_some_and(|object| {
                is_change(after.trim_start(), library)
                    && !object.ends_with("self")
                    && !object.ends_with("this")
            }),
            Self::Rebound => {
                !last_line(before).contains('#')
                    && (!after.starts_with('(') || is_definition(before))
            }
        }
    }
}

/// The name that follows a word which is `Usage::Renamed`.
pub(in crate::source) fn alias_in(after: &str) -> &str {
    leading_word(after.strip_prefix(" as ").unwrap_or_default())
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}

fn is_definition(before: &str) -> bool {
    let keywords = ["def ", "class ", "fn ", "func ", "function "];
    keywords.iter().any(|word| before.ends_with(word))
}

fn is_called(before: &str, after: &str) -> bool {
    let after = after.trim_start();
    !is_definition(before)
        && (after.starts_with(['(', '{', '<', '['])
            || after.starts_with("?.(")
            || after.starts_with(".call(")
            || after.starts_with("::<")
            || after.starts_with(")("))
}

/// Whether a name may be the function that a library's call runs for its caller.
fn is_forwarded(before: &str, after: &str, library: &Library) -> bool {
    let opened = || before.rsplit_once('(')?.0.rsplit(|it| !is_word(it)).next();
    after.starts_with([',', ')'])
        && opened().is_some_and(|name| {
            library.forwarded(name).is_some() || library.keyword_launchers.contains_key(name)
        })
}

fn is_passed(before: &str, after: &str) -> bool {
    after.trim_start().starts_with([',', ')', '}', ']', ';'])
        || after.starts_with(['\r', '\n'])
        || after.starts_with(".bind(") && !last_line(before).trim_start().starts_with("import ")
}

/// Whether the text so far ends among the names that a statement imports or exports.
fn is_in_import(before: &str) -> bool {
    let statement = before.rsplit(['{', '(']).nth(1).map(last_line);
    statement
        .into_iter()
        .chain([last_line(before)])
        .any(|start| {
            ["import ", "from ", "use ", "pub use "]
                .iter()
                .any(|word| start.trim_start().starts_with(word))
        })
}

fn is_in_heading(before: &str) -> bool {
    let start = before.floor_char_boundary(before.len().saturating_sub(LONGEST_HEADING));
    let near = &before.as_bytes()[start..];
    let from = memchr::memrchr2(b':', b'{', near).map_or(0, |end| end + 1);
    let words = before[start + from..].split(' ').rev().skip(1);
    let mut words = words.skip(usize::from(before.ends_with(' ')));
    words.any(|word| word.ends_with("class") || word.ends_with("interface"))
}

/// Whether a name stands as a method's does: indented, after nothing but modifiers.
fn may_define_method(before: &str, after: &str) -> bool {
    let line = before
        .rsplit(['\n', '{', '}', ';'])
        .next()
        .unwrap_or_default();
    line.starts_with([' ', '\t'])
        && line
            .chars()
            .all(|letter| is_word(letter) || " \t*".contains(letter))
        && (after.starts_with(['(', '<']) || after.starts_with(" = "))
}

/// Whether the text after an expression may change it.
fn is_change(rest: &str, library: &Library) -> bool {
    match rest.as_bytes() {
        [b'=', b'=' | b'>', ..] => false,
        [b'=' | b'[', ..] | [b'+', b'=', ..] => true,
        [b'.', ..] => library
            .method(leading_word(&rest[1..]))
            .is_some_and(|it| it.changes_subject()),
        _ => false,
    }
}
