//! Finds the places where parts of a prompt are handed over: first by their words, then by their syntax.

mod messages;
mod shapes;
mod words;

use itertools::Itertools;

use crate::rules::source::{
    CallPattern, Declarations, GIVEN_ROLE, Sdk, Sink, VOCABULARY, same_key,
};
use crate::source::form::{Entry, Op};
use crate::source::program::{Routine, Site, Unit};

pub(super) use messages::{chained, may_follow_turns};
pub(super) use shapes::{dotted_path, key_by_name, may_set};
use shapes::{is_system_literal, keys_of, list_around};
use words::Words;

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
    words: Words,
}

fn system_makers() -> impl Iterator<Item = &'static CallPattern> {
    Sdk::message_makers()
        .filter(|(role, _)| VOCABULARY.system_roles.has(role) || *role == GIVEN_ROLE)
        .map(|(_, call)| call)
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
        Self {
            words: Words::of(&rows),
            rows,
        }
    }

    pub fn find(&self, unit: Unit<'p>) -> Vec<Found<'p>> {
        let decorators = unit.routines().flat_map(|routine| {
            let nodes = routine.function().header.decorators.iter();
            nodes.filter_map(move |&node| self.decorator_at(routine.site().to(node), routine))
        });
        decorators
            .chain(unit.sites().filter_map(|site| self.sink_at(site)))
            .collect()
    }

    fn row_for(&self, site: Site, fits: impl Fn(&Sink) -> bool) -> Option<Row<'p>> {
        let is_in_use = |sink: &Sink| {
            sink.mentions.is_empty()
                || sink
                    .mentions
                    .iter()
                    .any(|word| site.unit.module.holds(word))
        };
        self.rows
            .iter()
            .copied()
            .find(|row| fits(row.sink) && is_in_use(row.sink))
    }

    fn decorator_at(&self, site: Site<'p>, routine: Routine<'p>) -> Option<Found<'p>> {
        let path = dotted_path(site);
        let row = self.row_for(site, |sink| {
            sink.decorates.is_some() && sink.is_called_as(&path)
        })?;
        Some(Found {
            site,
            form: Form::Decorator(row, routine),
        })
    }

    fn sink_at(&self, site: Site<'p>) -> Option<Found<'p>> {
        let (entries, keys) = match site.op() {
            Op::Collection { entries, .. } => (entries, keys_of(site, entries)),
            Op::Call { arguments, .. } => (
                arguments,
                arguments
                    .iter()
                    .filter_map(Entry::name)
                    .map(|name| &**name)
                    .collect(),
            ),
            _ => return None,
        };
        let path = site.named().map(dotted_path).unwrap_or_default();
        if system_makers().any(|call| call.matches(&path)) || is_system_literal(site, entries) {
            return Some(Found {
                site,
                form: Form::SystemMessage(list_around(site)),
            });
        }
        let name = path.last().copied().unwrap_or_default();
        // `HistoryItem(system_message=…)` is a record of a conversation, not a request.
        let is_class = name.starts_with(char::is_uppercase) && !site.library().package_is_one_scope;
        let is_record = |groups: &[Vec<String>]| match groups {
            [_] => name.starts_with(char::is_uppercase) && VOCABULARY.history.within(name),
            // So is `Continuation(messages=…, tools=…)`, which names no model.
            _ => {
                let mut telling = keys
                    .iter()
                    .filter(|key| groups.iter().flatten().any(|wanted| same_key(key, wanted)));
                is_class
                    && !VOCABULARY.request_names.within(name)
                    && telling
                        .all(|key| VOCABULARY.history.has(key) || VOCABULARY.tool_lists.has(key))
            }
        };
        let has_key = |wanted: &String| keys.iter().any(|key| same_key(key, wanted));
        let is_passed = |key: &str| {
            entries
                .iter()
                .any(|entry| key_by_name(site.to(entry.value)) == Some(key))
        };
        let row = self.row_for(site, |sink| match &sink.keys[..] {
            [] if sink.reads_names => {
                sink.is_called_as(&path) && is_passed("messages") && is_passed("tools")
            }
            [] => {
                sink.decorates.is_none()
                    && !(entries.is_empty() && keys.is_empty())
                    && sink.is_called_as(&path)
            }
            groups => {
                groups.iter().all(|group| group.iter().any(has_key))
                    && !(VOCABULARY.bystanders.within(name) || is_record(groups))
            }
        })?;
        Some(Found {
            site,
            form: Form::Arguments(row),
        })
    }
}
