//! Finds the places where parts of a prompt are handed over: first by their words, then by their syntax.

use aho_corasick::{AhoCorasick, MatchKind};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::form::{Entry, Kind, NodeId, Op, Step, TOP_LEVEL};
use super::lang::is_word;
use super::program::{Module, Part, Routine, Site, Unit};
use crate::rules::source::{
    Behaviour, CallPattern, Declarations, Sdk, Sink, VOCABULARY, same_key, words_of,
};

/// How far after a message its list or `append` is looked for.
const NODES_TO_CONSUMER: usize = 2_000;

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
        .filter(|(role, _)| VOCABULARY.system_roles.has(role))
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
            .match_kind(MatchKind::Standard)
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
                        && text.contains("langchain")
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
        let mut has = |word: &'p str| *in_file.entry(word).or_insert_with(|| text.contains(word));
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
        let text = &unit.module.text;
        let mut found = Vec::new();
        let row_for = |fits: &dyn Fn(&Sink) -> bool| {
            let is_in_use = |sink: &Sink| {
                sink.mentions.is_empty() || sink.mentions.iter().any(|word| text.contains(word))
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
            let keys = keys_of(site, entries);
            let has_key = |wanted: &String| keys.iter().any(|key| same_key(key, wanted));
            if system_makers().any(|call| call.matches(&path)) || is_system_literal(site, entries) {
                found.push(Found {
                    site,
                    form: Form::SystemMessage(list_around(site)),
                });
                continue;
            }
            let row = row_for(&|sink| match &sink.keys[..] {
                [] => {
                    sink.decorates.is_none()
                        && !(entries.is_empty() && keys.is_empty())
                        && sink.calls.iter().any(|call| call.matches(&path))
                }
                groups => !keys.is_empty() && groups.iter().all(|group| group.iter().any(has_key)),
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

fn names_system(written: &str) -> bool {
    words_of(written.lines().next().unwrap_or_default())
        .any(|word| VOCABULARY.system_roles.has(word))
}

/// The callee of a call, or the type of a literal.
pub(super) fn named_by(site: Site) -> Option<Site> {
    match site.op() {
        Op::Call { callee: name, .. }
        | Op::Collection {
            of_type: Some(name),
            ..
        } => Some(site.to(*name)),
        _ => None,
    }
}

/// The parts of a name such as `client.messages.create`, with an imported first part spelled out.
pub(super) fn dotted_path(mut site: Site<'_>) -> Vec<&str> {
    const LONGEST: usize = 8;
    let mut path = Vec::new();
    while path.len() < LONGEST {
        match site.op() {
            Op::Field(base, name) => {
                path.push(&**name);
                site = site.to(*base);
            }
            Op::Call { callee: inner, .. } | Op::Index(inner, _) | Op::Typed(inner, _) => {
                site = site.to(*inner)
            }
            Op::Name(name) | Op::Variable { name, .. } => {
                match import_of(site).map(Site::op) {
                    Some(Op::Import { module, member }) => {
                        path.extend(
                            member
                                .as_deref()
                                .map(|member| if member == "default" { &**name } else { member }),
                        );
                        path.extend(
                            module
                                .rsplit(|letter| !is_word(letter))
                                .filter(|part| !part.is_empty()),
                        );
                    }
                    _ => path.push(name),
                }
                break;
            }
            _ => break,
        }
    }
    path.reverse();
    path
}

/// What a name was first given, which for an imported one is its import.
fn import_of(name: Site) -> Option<Site> {
    match name.op() {
        Op::Name(global) => {
            let unit = name.unit.module.unit(None);
            Some(Site {
                unit,
                node: *unit.graph.functions[TOP_LEVEL].bindings.get(global)?,
            })
        }
        _ => Some(name.definition()),
    }
}

/// The keys that a call or literal has, and those that are assigned to it afterwards.
fn keys_of<'p>(site: Site<'p>, entries: &'p [Entry]) -> Vec<&'p str> {
    let graph = site.unit.graph;
    let completed = graph.completed.get(&site.node).filter(|_| {
        matches!(
            site.op(),
            Op::Collection {
                kind: Kind::Map,
                ..
            }
        )
    });
    let earlier = |&version: &NodeId| match graph[version].op {
        Op::Store { before, .. } | Op::Called { before, .. } | Op::Choice { then: before, .. } => {
            Some(before)
        }
        _ => None,
    };
    let assigned = std::iter::successors(completed.copied(), earlier)
        .take(64)
        .filter_map(|version| match &graph[version].op {
            Op::Store { path, .. } => path.first().and_then(|step| {
                if let Step::Field(name) = step {
                    Some(name)
                } else {
                    None
                }
            }),
            _ => None,
        });
    entries
        .iter()
        .filter_map(Entry::name)
        .chain(assigned)
        .map(|name| &**name)
        .collect()
}

fn is_system_literal(site: Site, entries: &[Entry]) -> bool {
    let is_system = |entry: &Entry| {
        let role = site.to(entry.value);
        !matches!(
            role.op(),
            Op::Choice { .. } | Op::Operation(..) | Op::Variable { .. }
        ) && names_system(role.source())
    };
    let has = |wanted: &dyn Fn(&str) -> bool| {
        entries
            .iter()
            .find(|entry| entry.name().is_some_and(|name| wanted(name)))
    };
    match (site.op(), entries) {
        (
            Op::Collection {
                kind: Kind::Tuple | Kind::List,
                ..
            },
            [role, _],
        ) => {
            matches!(site.to(role.value).op(), Op::Text(role) if &**role == "system")
                && site.unit.module.text.contains("langchain")
        }
        _ => {
            has(&|key| same_key(key, "role")).is_some_and(is_system)
                && has(&|key| VOCABULARY.row_keys.has(key)).is_none()
        }
    }
}

/// The list that a message is written in or added to, as it is just afterwards.
fn list_around(message: Site) -> Option<Site> {
    let graph = message.unit.graph;
    let mut holders = vec![message.node];
    for (id, node) in graph.nodes_after(message.node).take(NODES_TO_CONSUMER) {
        let holds = |entries: &[Entry]| entries.iter().any(|entry| holders.contains(&entry.value));
        match &node.op {
            Op::Collection {
                kind: Kind::List,
                entries,
                ..
            } if holds(entries) => holders.push(id),
            Op::Variable { version: inner, .. } | Op::Typed(inner, _)
                if holders.contains(inner) =>
            {
                holders.push(id)
            }
            Op::Call { callee, arguments } if holds(arguments) => {
                let name = graph.last_name(*callee).map_or("", |name| name);
                if message.library().function(name) == Some(Behaviour::Appended)
                    || message
                        .library()
                        .method(name)
                        .is_some_and(Behaviour::changes_subject)
                {
                    let changed = graph
                        .nodes_after(id)
                        .next()
                        .filter(|(_, next)| matches!(next.op, Op::Called { argument: None, .. }));
                    return Some(message.to(changed.map_or(id, |(version, _)| version)));
                }
            }
            // `history + [reminder]`
            Op::Operation(super::form::Operator::Add, operands)
                if operands.iter().any(|operand| holders.contains(operand)) =>
            {
                return Some(message.to(id));
            }
            _ => {}
        }
    }
    let mut lists = holders
        .into_iter()
        .skip(1)
        .filter(|&id| matches!(graph[id].op, Op::Collection { .. }));
    lists.next().map(|list| message.to(list))
}
