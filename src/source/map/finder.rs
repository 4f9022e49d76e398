//! Finds the sinks of a program.

use super::candidates::Words;
use super::hints::{is_bystander, is_measurer};
use super::sinks::{Form, Row, Sink, later_versions};
use crate::rules::source::Behaviour;
use crate::rules::source::{
    self as rules, API, CallPattern, Declarations, GIVEN_ROLE, Sdk, same_key,
};
use crate::source::ir::Name;
use crate::source::ir::{Kind, Op, Step};
use crate::source::library::Record;
use crate::source::resolve::{
    Callee, FunctionRef, Module, Program, Resolver, Section, Site, Unit, dotted_path, imported_name,
};
use itertools::{Either, Itertools};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(in crate::source) struct Finder<'p> {
    pub(super) rows: Vec<Row<'p>>,
    pub(super) words: Words,
    /// The names that a row's call may end in, apart from those with a `*`.
    names: FxHashSet<&'p str>,
    open_names: Vec<&'p CallPattern>,
}

pub(super) fn system_makers() -> impl Iterator<Item = &'static CallPattern> {
    let makers = Sdk::message_makers();
    makers
        .filter(|(role, _)| API.system_roles.has(role) || *role == GIVEN_ROLE)
        .map(|(_, call)| call)
}

impl<'p> Finder<'p> {
    pub fn new(declarations: &'p Declarations) -> Self {
        let declared = declarations
            .sinks
            .iter()
            .map(|sink| Row { sdk: None, sink });
        let built_in = Sdk::all().sorted_by_key(|sdk| sdk.by_shape);
        let built_in = built_in.flat_map(|sdk| {
            sdk.sinks.iter().map(move |sink| Row {
                sdk: Some(sdk),
                sink,
            })
        });
        let rows = declared.chain(built_in).collect_vec();
        let calls = rows
            .iter()
            .flat_map(|row| &row.sink.calls)
            .chain(system_makers().map(|it| -> &CallPattern { it }));
        let (names, open_names): (Vec<_>, _) =
            calls.partition_map(|call| call.last_name().map_or(Either::Right(call), Either::Left));
        Self {
            names: names.into_iter().collect(),
            open_names,
            words: Words::of(&rows),
            rows,
        }
    }

    pub(super) fn find(&self, resolver: &Resolver<'p>) -> Vec<Sink<'p>> {
        let modules = resolver.program.searched.par_iter();
        let sections = modules.flat_map_iter(|&module| {
            self.sections(module)
                .into_iter()
                .map(move |section| (module, section))
        });
        let (later, first): (Vec<_>, Vec<_>) =
            sections.partition(|(_, (_, needs_join))| *needs_join);
        let sinks_in = |sections: Vec<(&'p Module, (Section, bool))>| -> Vec<Sink<'p>> {
            let sections = sections
                .into_iter()
                .map(|(module, (section, _))| (module, section));
            let units = Program::parse(sections.collect());
            units
                .par_iter()
                .flat_map_iter(|&unit| self.sinks_in(unit))
                .collect()
        };
        let mut found = sinks_in(first);
        // A project's own function is followed, whatever it is called.
        let is_foreign = |sink: &Sink<'p>| match sink.form {
            Form::Arguments(row) if row.sdk.is_some() && row.sink.keys.is_empty() => {
                !matches!(
                    resolver.callee_in_sight(sink.site),
                    Callee::Project {
                        is_guess: false,
                        ..
                    }
                ) && sink
                    .site
                    .named()
                    .and_then(|name| resolver.class_at(name))
                    .is_none()
            }
            // A project's own class of that name may be a notice for its users.
            Form::SystemMessage => {
                let class = sink.site.named().and_then(|name| resolver.class_at(name));
                let has_role = |class| resolver.has_member(class, &|name| API.role_keys.has(name));
                class.is_none_or(|it| has_role(it) || !resolver.is_closed(it))
            }
            _ => true,
        };
        let is_runnable = |sink: &Sink<'p>| {
            sink.is_maker()
                && sink.row().is_some_and(|row| {
                    row.sink.is_agent || row.sink.is_model || !row.sink.loops.is_empty()
                })
        };
        if found
            .iter()
            .any(|sink| is_runnable(sink) && is_foreign(sink))
        {
            found.extend(sinks_in(later));
        }
        let shapes = found
            .iter()
            .filter(|sink| !is_foreign(sink))
            .filter_map(|sink| self.by_keys(sink.site));
        let with_agent = |sink: Sink<'p>| {
            let decorated = match (sink.form, sink.site.named().unwrap_or(sink.site).op()) {
                (Form::Decorator(..), Op::Field(base, _)) => {
                    self.sink_at(resolver.underlying(sink.site.to(*base)))
                }
                _ => None,
            };
            let agent = decorated
                .and_then(|agent| Some((agent.site, agent.row().filter(|row| row.sink.is_agent)?)));
            Sink { agent, ..sink }
        };
        let all = found
            .iter()
            .copied()
            .filter(is_foreign)
            .map(with_agent)
            .chain(shapes.collect_vec());
        all.sorted_by_key(|sink| (sink.rank(), sink.site.position()))
            .collect()
    }

    /// It looks at every call, so `footprint` runs it again instead of comparing them all.
    pub fn sinks_in(&self, unit: Unit<'p>) -> Vec<Sink<'p>> {
        unit.graph.unnoted(|| self.search(unit))
    }

    fn search(&self, unit: Unit<'p>) -> Vec<Sink<'p>> {
        let decorators = unit.functions().flat_map(|function| {
            let nodes = function.ir().header.decorators.iter();
            nodes.filter_map(move |&node| self.decorator_at(unit.at(node), function))
        });
        let hooks = unit.sites().flat_map(|site| self.hooks_at(site));
        let mut sinks = unit
            .sites()
            .filter_map(|site| self.sink_at(site))
            .collect_vec();
        // `WithSystem(text)` among the options of a request is a part of that request.
        let options: FxHashSet<_> = sinks
            .iter()
            .flat_map(|sink| Record::options_at(sink.site))
            .collect();
        // So is a builder's setter.
        let builders = sinks.iter().filter(|it| it.is_builder());
        let set: FxHashSet<_> = builders
            .flat_map(|it| Record::built_from(it.site).entries)
            .map(|it| it.1)
            .collect();
        let is_setter = |sink: &Sink<'p>| {
            !sink.is_builder()
                && sink.site.receiver().is_some()
                && sink.site.handed_on().any(|it| set.contains(&it))
        };
        sinks.retain(|sink| !options.contains(&sink.site) && !is_setter(sink));
        decorators.chain(hooks).chain(sinks).collect()
    }

    fn row_for(&self, site: Site, fits: impl Fn(&rules::Sink) -> bool) -> Option<Row<'p>> {
        let module = site.unit.module;
        let is_named = |word: &String| {
            module.holds(word)
                || module
                    .path
                    .iter()
                    .any(|it| it.to_string_lossy().contains(word))
        };
        let is_in_use =
            |sink: &rules::Sink| sink.mentions.is_empty() || sink.mentions.iter().any(is_named);
        self.rows
            .iter()
            .copied()
            .find(|row| fits(row.sink) && is_in_use(row.sink))
    }

    fn decorator_at(&self, site: Site<'p>, function: FunctionRef<'p>) -> Option<Sink<'p>> {
        let path = dotted_path(site);
        let row = self.row_for(site, |sink| {
            sink.decorates.is_some() && sink.is_called_as(&path)
        })?;
        Some(Sink::new(site, Form::Decorator(row, function)))
    }

    fn hooks_at(&self, site: Site<'p>) -> Vec<Sink<'p>> {
        let entries = site
            .entries()
            .iter()
            .filter_map(|entry| Some((entry.name()?, site.to(entry.value))));
        let hook = |(name, value): (&Name, Site<'p>)| {
            let name = name.trim_matches(['"', '\'']);
            let row = self.row_for(site, |sink| {
                name.contains('.') && sink.hooks.iter().any(|hook| hook == name)
            })?;
            Some(Sink::new(value, Form::Hook(row)))
        };
        entries
            .filter(|(name, _)| name.contains('.'))
            .filter_map(hook)
            .collect()
    }

    fn sink_at(&self, site: Site<'p>) -> Option<Sink<'p>> {
        if !matches!(site.op(), Op::Collection { .. } | Op::Call { .. }) {
            return None;
        }
        let name = site.named().and_then(imported_name).or(site.used_name());
        let (name, path) = (name.unwrap_or_default(), || {
            site.named().map(dotted_path).unwrap_or_default()
        });
        let record = Record::at(site);
        let is_listed =
            self.names.contains(name) || self.open_names.iter().any(|it| it.ends_as(name));
        if is_listed && system_makers().any(|call| call.ends_as(name) && call.matches(&path()))
            || is_system_literal(&record)
        {
            return Some(Sink::new(site, Form::SystemMessage));
        }
        let has_arguments =
            !record.entries.is_empty() || matches!(site.op(), Op::Collection { .. });
        let is_called = |sink: &rules::Sink| {
            let is_given = |key: &String| record.names().any(|(name, _)| same_key(name, key));
            sink.calls
                .iter()
                .any(|call| call.ends_as(name) && call.matches(&path()))
                && (has_arguments || sink.is_builder)
                && sink.decorates.is_none()
                && sink.requires.iter().all(is_given)
                && (!sink.needs_join || site.receiver().is_some())
        };
        let row = is_listed.then(|| self.row_for(site, is_called)).flatten();
        row.map(|row| Sink::new(site, Form::Arguments(row)))
            .or_else(|| self.by_keys(site))
    }

    fn by_keys(&self, site: Site<'p>) -> Option<Sink<'p>> {
        let mut keys = Record::at(site).names().map(|(name, _)| name).collect_vec();
        let is_telling = |key: &&str| self.words.is_key(key);
        let has_any = |words: &rules::Words| keys.iter().any(|key| words.has(key));
        let taker = || {
            site.user()
                .filter(|it| matches!(it.op(), Op::Call { .. }))?
                .used_name()
        };
        let is_unfilled = matches!(site.op(), Op::Collection { kind: Kind::Map, entries, .. } if entries.is_empty());
        if !is_unfilled && !keys.iter().any(is_telling)
            || has_any(&API.outcome_keys) && !has_any(&API.sampling_keys)
            || is_bystander(site.used_name().or_else(taker).unwrap_or_default())
            || is_measurer(site.function().name())
        {
            return None;
        }
        keys.extend(later_versions(site).into_iter().flat_map(assigned_keys));
        let has_key = |wanted: &String| keys.iter().any(|key| same_key(key, wanted));
        let row = self.row_for(site, |sink| {
            !sink.keys.is_empty() && sink.keys.iter().all(|group| group.iter().any(has_key))
        })?;
        // Counts or settings may be kept under such keys too.
        let is_record = |value: Site<'p>| {
            matches!(
                value.op(),
                Op::Collection {
                    kind: Kind::Map,
                    ..
                }
            ) && value.used_name().is_none()
                && Record::at(value).find(&API.role_keys).is_none()
        };
        // So may labels, though a question is text too.
        let is_label = |key: &str, value: Site| {
            matches!(value.op(), Op::Text(_)) && !API.question_keys.has(key)
        };
        let holds_record = |(key, value): (&str, Site<'p>)| {
            row.sink.messages.iter().any(|it| same_key(it, key))
                && (is_record(value.first_version()) || is_label(key, value))
        };
        (!Record::at(site).names().any(holds_record)).then(|| Sink::new(site, Form::Arguments(row)))
    }
}

fn is_system_literal(record: &Record) -> bool {
    let is_system = |role: Site| {
        let role = role.origin();
        // `"system".into()`
        let role = role
            .receiver()
            .filter(|_| role.entries().is_empty())
            .unwrap_or(role);
        let word = match role.op() {
            Op::Text(word) => Some(&**word),
            Op::Field(_, name) | Op::Name(name) => rules::words_of(name).last(),
            _ => None,
        };
        word.is_some_and(|word| API.system_roles.has(word))
    };
    match (record.site.op(), &record.entries[..]) {
        (
            Op::Collection {
                kind: Kind::Tuple | Kind::List,
                ..
            },
            [(_, role), _],
        ) => {
            matches!(role.op(), Op::Text(_))
                && is_system(*role)
                && record.site.unit.module.holds("langchain")
        }
        _ => {
            record.find(&API.role_keys).is_some_and(is_system)
                && (record.find(&API.body_keys).is_some() || record.own_body().is_some())
                && record.find(&API.outcome_keys).is_none()
        }
    }
}

/// The keys that a change gives a record.
fn assigned_keys(change: Site<'_>) -> Vec<&str> {
    match change.op() {
        Op::Store { path, .. } => {
            Vec::from_iter(path.first().and_then(Step::field).map(|it| &**it))
        }
        Op::Called {
            call,
            argument: None,
            ..
        } => {
            let call = change.to(*call);
            let first = call.handed_on().next().unwrap_or(call);
            let record = match first.receiver().unwrap_or(first).op() {
                Op::Text(name) if Record::at(call).names().next().is_none() => return vec![name],
                Op::Collection { .. } => first,
                _ => call,
            };
            let behaviour = call.used_name().and_then(|it| call.library().method(it));
            let added = (behaviour == Some(Behaviour::Extend)).then(|| Record::at(record));
            added
                .iter()
                .flat_map(Record::names)
                .map(|(name, _)| name)
                .collect()
        }
        _ => Vec::new(),
    }
}
