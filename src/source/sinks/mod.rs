//! Finds the places where parts of a prompt are handed over: first by their words, then by their syntax.

mod shapes;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::rules::source::{
    CallPattern, Declarations, GIVEN_ROLE, Sdk, Sink, VOCABULARY, same_key,
};
use crate::source::form::{Entry, Op};
use crate::source::lang::is_word;
use crate::source::program::{Module, Part, Routine, Site, Unit};

pub(super) use shapes::{dotted_path, may_set, named_by};
use shapes::{is_system_literal, keys_of, list_around, names_system};

#[derive(Clone, Copy)]
pub(super) struct Row<'p> {
    /// A row that the user declared has none.
    pub sdk: Option<&'static Sdk>,
    pub sink: &'p Sink,
}

#[derive(Clone, Copy)]
pub(super) struct Found<'p> {
    pub site: Site<'p>,
    pub form: Form<'p>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<'p> {
    Arguments(Row<'p>),
    Decorator(Row<'p>, Routine<'p>),
    /// A system message, with the list that it is put in.
    SystemMessage(Option<Site<'p>>),
}

impl<'p> Found<'p> {
    pub fn row(&self) -> Option<Row<'p>> {
        match self.form {
            Form::Arguments(row) | Form::Decorator(row, _) => Some(row),
            Form::SystemMessage(_) => None,
        }
    }

    pub fn is_by_shape(&self) -> bool {
        self.row()
            .is_none_or(|row| row.sdk.is_some_and(|sdk| sdk.by_shape))
    }

    /// The node whose value holds all that it sends.
    pub fn whole(&self) -> Site<'p> {
        let completed = |site: Site<'p>| {
            site.unit
                .graph
                .completed
                .get(&site.node)
                .map_or(site, |&node| site.to(node))
        };
        match (self.form, self.site.op()) {
            (Form::Decorator(_, routine), _) => routine.site(),
            (Form::Arguments(_), Op::Call { .. }) | (Form::SystemMessage(None), _) => self.site,
            (Form::Arguments(_), _) => completed(self.site),
            (Form::SystemMessage(Some(list)), _) => completed(list),
        }
    }
}

pub(super) struct Finder<'p> {
    rows: Vec<Row<'p>>,
    /// The words that a sink needs, in lower case and without underscores.
    words: IndexSet<String>,
    spellings: Option<(AhoCorasick, Vec<usize>)>,
}

fn plain(word: &str) -> String {
    word.replace('_', "").to_lowercase()
}

fn system_makers() -> impl Iterator<Item = &'static CallPattern> {
    Sdk::message_makers()
        .filter(|(role, _)| VOCABULARY.system_roles.has(role) || *role == GIVEN_ROLE)
        .map(|(_, call)| call)
}

/// How a word is used in some part of a file.
#[derive(Clone, Copy, Default)]
struct Uses {
    called: bool,
    key: bool,
}

impl<'p> Finder<'p> {
    pub fn new(declarations: &'p Declarations) -> Self {
        let built_in = Sdk::all().sorted_by_key(|sdk| sdk.by_shape);
        let built_in = built_in.flat_map(|sdk| {
            sdk.sinks.iter().map(move |sink| Row {
                sdk: Some(sdk),
                sink,
            })
        });
        let rows: Vec<Row> = declarations
            .sinks
            .iter()
            .map(|sink| Row { sdk: None, sink })
            .chain(built_in)
            .collect();
        let calls = rows
            .iter()
            .flat_map(|row| &row.sink.calls)
            .chain(system_makers().map(|call| -> &'p CallPattern { call }));
        let keys = rows
            .iter()
            .flat_map(|row| row.sink.keys.iter().flatten())
            .map(String::as_str);
        let written = calls
            .filter_map(|call| call.words().next_back())
            .chain(keys)
            .chain(["role", "system"]);
        let spellings: Vec<String> = written
            .flat_map(|word| [word.to_lowercase(), plain(word)])
            .unique()
            .collect();
        let mut words = IndexSet::new();
        let meanings = spellings
            .iter()
            .map(|spelling| words.insert_full(plain(spelling)).0)
            .collect();
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(&spellings);
        Self {
            rows,
            words,
            spellings: searcher.ok().map(|searcher| (searcher, meanings)),
        }
    }

    /// The parts of a file whose words allow a sink, which are the only ones worth parsing for one.
    pub fn parts(&self, module: &Module) -> Vec<Part> {
        let Some((searcher, meanings)) = &self.spellings else {
            return module.parts().collect();
        };
        let text = &*module.text;
        let mut uses = Vec::new();
        for found in searcher
            .find_overlapping_iter(text)
            .filter(|found| !text[found.end()..].starts_with(is_word))
        {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            let word = meanings[found.pattern().as_usize()];
            let usage = usage(before, after, module.library.bare_keys);
            let is_system = match &*self.words[word] {
                "role" => usage.key && names_system(&after[..after.floor_char_boundary(64)]),
                "system" => {
                    before
                        .trim_end_matches(['"', '\''])
                        .trim_end()
                        .ends_with(['(', '['])
                        && after.starts_with(['"', '\''])
                        && module.holds("langchain")
                }
                _ => false,
            };
            uses.extend((usage.called || usage.key || is_system).then_some((
                found.start(),
                word,
                usage,
                is_system,
            )));
        }
        let mut in_file = Memo::default();
        if !self.allows(text, &uses, &mut in_file) {
            return Vec::new();
        }
        let parts = uses
            .iter()
            .filter_map(|&used| Some((module.part_at(used.0)?, used)))
            .into_group_map();
        parts
            .into_iter()
            .filter(|(_, uses)| self.allows(text, uses, &mut in_file))
            .map(|(part, _)| part)
            .sorted()
            .collect()
    }

    fn allows(
        &self,
        text: &str,
        uses: &[(usize, usize, Uses, bool)],
        in_file: &mut Memo<'p>,
    ) -> bool {
        let mut merged = FxHashMap::<&str, Uses>::default();
        for &(_, word, usage, is_system) in uses {
            let known = merged.entry(&self.words[word]).or_default();
            (known.called, known.key) = (known.called || usage.called, known.key || usage.key);
            if is_system {
                return true;
            }
        }
        let used = |word: &str| {
            merged
                .iter()
                .find(|(known, _)| same_key(known, word))
                .map_or_else(Uses::default, |(_, usage)| *usage)
        };
        let mut has = |word: &'p str| {
            *in_file
                .entry(word)
                .or_insert_with(|| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some())
        };
        let is_called = |call: &'p CallPattern, has: &mut dyn FnMut(&'p str) -> bool| {
            call.words()
                .next_back()
                .is_some_and(|last| used(last).called)
                && call.words().all(has)
        };
        system_makers().any(|call| is_called(call, &mut has))
            || self.rows.iter().map(|row| row.sink).any(|sink| {
                let has_keys = !sink.keys.is_empty()
                    && sink
                        .keys
                        .iter()
                        .all(|group| group.iter().any(|key| used(key).key));
                (has_keys || sink.calls.iter().any(|call| is_called(call, &mut has)))
                    && (sink.mentions.is_empty() || sink.mentions.iter().any(|word| has(word)))
            })
    }

    pub fn find(&self, unit: Unit<'p>) -> Vec<Found<'p>> {
        let mut found = Vec::new();
        let row_for = |fits: &dyn Fn(&Sink) -> bool| {
            let is_in_use = |sink: &Sink| {
                sink.mentions.is_empty() || sink.mentions.iter().any(|word| unit.module.holds(word))
            };
            self.rows
                .iter()
                .copied()
                .find(|row| fits(row.sink) && is_in_use(row.sink))
        };
        for routine in unit.routines() {
            for site in routine
                .function()
                .header
                .decorators
                .iter()
                .map(|&decorator| routine.site().to(decorator))
            {
                let path = dotted_path(site);
                let row = row_for(&|sink| {
                    sink.decorates.is_some() && sink.calls.iter().any(|call| call.matches(&path))
                });
                found.extend(row.map(|row| Found {
                    site,
                    form: Form::Decorator(row, routine),
                }));
            }
        }
        for site in unit.sites() {
            let (Op::Call {
                arguments: entries, ..
            }
            | Op::Collection { entries, .. }) = site.op()
            else {
                continue;
            };
            let path = named_by(site).map(dotted_path).unwrap_or_default();
            let is_literal = matches!(site.op(), Op::Collection { .. });
            let keys = if is_literal {
                keys_of(site, entries)
            } else {
                entries
                    .iter()
                    .filter_map(Entry::name)
                    .map(|name| &**name)
                    .collect()
            };
            let has_key = |wanted: &String| keys.iter().any(|key| same_key(key, wanted));
            if system_makers().any(|call| call.matches(&path)) || is_system_literal(site, entries) {
                found.push(Found {
                    site,
                    form: Form::SystemMessage(list_around(site)),
                });
                continue;
            }
            // `HistoryItem(system_message=…)` is a record of a conversation, not a request.
            let is_record = path.last().is_some_and(|name| {
                name.starts_with(char::is_uppercase) && VOCABULARY.history.within(name)
            });
            let is_bystander = path
                .last()
                .is_some_and(|name| VOCABULARY.bystanders.within(name));
            let row = row_for(&|sink| match &sink.keys[..] {
                [] => {
                    sink.decorates.is_none()
                        && !(entries.is_empty() && keys.is_empty())
                        && sink.calls.iter().any(|call| call.matches(&path))
                }
                groups => {
                    !(keys.is_empty() || is_bystander || (is_record && groups.len() == 1))
                        && groups.iter().all(|group| group.iter().any(has_key))
                }
            });
            found.extend(row.map(|row| Found {
                site,
                form: Form::Arguments(row),
            }));
        }
        found
    }
}

type Memo<'p> = FxHashMap<&'p str, bool>;

fn usage(before: &str, after: &str, has_bare_keys: bool) -> Uses {
    let is_decorator = || {
        after.starts_with(['\r', '\n'])
            && before
                .trim_end_matches(|letter| is_word(letter) || letter == '.')
                .ends_with('@')
    };
    let is_defined = before.ends_with("def ") || before.ends_with("class ");
    let called = !is_defined
        && (after.starts_with(['(', '{', '<', '['])
            || after.starts_with(" {")
            || after.starts_with("::<")
            || is_decorator());
    let rest = after.trim_start_matches([' ', '\t']);
    let key = match after.strip_prefix(['"', '\'']) {
        _ if before.ends_with(is_word) => false,
        Some(rest) => rest.trim_start().starts_with([':', ']']),
        None if has_bare_keys => rest.starts_with([':', ',', '}', '\r', '\n', '=']),
        None => {
            rest.starts_with('=') && before.trim_end().ends_with(['(', ','])
                || after.starts_with('=')
        }
    };
    Uses { called, key }
}
