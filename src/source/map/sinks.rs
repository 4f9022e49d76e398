//! Sinks: the calls and literals that hand over parts of a prompt.

use rustc_hash::FxHashSet;

use crate::rules::source::Behaviour;
use crate::rules::source::{self as rules, Sdk, same_key};
use crate::source::ir::{NodeId, Op, Operator};
use crate::source::library::Record;
use crate::source::resolve::{Callee, ClassRef, FunctionRef, Site};
use crate::source::summary::Engine;

#[derive(Clone, Copy)]
pub(super) struct Row<'p> {
    /// A row that the user declared has none.
    pub sdk: Option<&'static Sdk>,
    pub sink: &'p rules::Sink,
}

#[derive(Clone, Copy)]
pub(in crate::source) struct Sink<'p> {
    pub(super) site: Site<'p>,
    pub(super) form: Form<'p>,
    /// The agent that a decorator adds to.
    pub(super) agent: Option<(Site<'p>, Row<'p>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<'p> {
    Arguments(Row<'p>),
    Decorator(Row<'p>, FunctionRef<'p>),
    Hook(Row<'p>),
    /// A message that may be the system's, wherever it goes.
    SystemMessage,
}

impl<'p> Sink<'p> {
    pub(super) fn new(site: Site<'p>, form: Form<'p>) -> Self {
        Self {
            site,
            form,
            agent: None,
        }
    }

    pub(super) fn row(self) -> Option<Row<'p>> {
        match self.form {
            Form::Arguments(row) | Form::Decorator(row, _) | Form::Hook(row) => Some(row),
            Form::SystemMessage => None,
        }
    }

    /// Its node and that of the function which it decorates, and what tells its form from others.
    pub fn identity(self) -> ([NodeId; 2], impl Eq + use<>) {
        let (kind, decorated) = match self.form {
            Form::Arguments(_) => (0, self.site),
            Form::Decorator(_, function) => (1, function.site()),
            Form::Hook(_) => (2, self.site),
            Form::SystemMessage => (3, self.site),
        };
        let row = self.row().map(|row| std::ptr::from_ref(row.sink));
        ([self.site.node, decorated.node], (kind, row))
    }

    pub(super) fn sdk(self) -> Option<&'static Sdk> {
        self.row()?.sdk
    }

    pub(super) fn is_builder(self) -> bool {
        self.row().is_some_and(|row| row.sink.is_builder)
    }

    pub(super) fn is_by_shape(self) -> bool {
        self.row().is_none_or(|row| {
            row.sdk.is_some_and(|sdk| sdk.by_shape) && row.sink.provider.is_none()
        })
    }

    /// Whether it is surely a whole request, which the function that it stands in sends or builds.
    pub(super) fn sends(self) -> bool {
        let is_body = matches!(self.site.op(), Op::Collection { .. })
            && self.row().is_some_and(|row| row.sink.keys.len() > 1);
        matches!(self.form, Form::Arguments(row) if !row.sink.messages.is_empty() && !row.sink.overrides && (is_body || !self.is_by_shape()))
            && !self.needs_join()
    }

    /// The function that it adds to an agent's tools, as a decorator.
    pub(super) fn added_tool(self) -> Option<FunctionRef<'p>> {
        match self.form {
            Form::Decorator(row, function) if row.sink.defines_tool => Some(function),
            _ => None,
        }
    }

    /// Whether it makes something that another sink may run.
    pub(super) fn is_maker(self) -> bool {
        let Form::Arguments(Row { sink, .. }) = self.form else {
            return false;
        };
        let is_class = self
            .site
            .used_name()
            .is_some_and(|it| self.site.library().is_constructor(it));
        !self.is_by_shape()
            && !sink.defines_tool
            && !sink.overrides
            && (sink.messages.is_empty() || is_class && !sink.loops.is_empty())
    }

    /// Whether it is only a common name, unless it runs something that another sink made.
    pub(super) fn needs_join(self) -> bool {
        self.row().is_some_and(|row| {
            let is_layer = |name| {
                row.sink
                    .messages
                    .iter()
                    .take(1)
                    .any(|key| same_key(key, name))
            };
            let options = Record::at(self.site)
                .entries
                .into_iter()
                .map(|(_, it)| it.origin());
            let mut records = options.chain([self.site]).map(Record::at);
            row.sink.needs_join && !records.any(|it| it.names().any(|(name, _)| is_layer(name)))
        })
    }

    /// Whether what it holds goes on to another sink.
    pub(super) fn is_step(self, engine: &Engine<'p>) -> bool {
        let is_declared = self.row().is_some_and(|row| row.sdk.is_none());
        // A request is still sent, and an agent still made, where its reply goes into another's prompt.
        let is_sent = matches!(self.site.op(), Op::Call { .. })
            && self.sdk().is_some_and(|sdk| !sdk.by_shape)
            && (self.sends() || self.row().is_some_and(|row| row.sink.is_agent));
        !is_declared && !is_sent && engine.is_used(self.site)
    }

    /// The project's own class that it is an object of.
    pub(super) fn class(self, engine: &Engine<'p>) -> Option<ClassRef<'p>> {
        engine.resolver.class_at(self.site.named()?)
    }

    /// Whether it only goes to functions of the project that read its fields, and send nothing.
    pub(super) fn is_only_read(self, engine: &Engine<'p>) -> bool {
        let (resolver, mut seen) = (&engine.resolver, FxHashSet::default());
        let mut pending = vec![self.site];
        while let Some(value) = pending.pop() {
            for user in value.users() {
                let Some(Callee::Project { targets, .. }) =
                    user.named().map(|_| resolver.callee(user))
                else {
                    return false;
                };
                for function in targets.iter().map(|it| it.function()) {
                    let Some(function) = function.filter(|it| !engine.is_sender(*it)) else {
                        return false;
                    };
                    let is_it = |it: &Site<'p>| {
                        resolver
                            .types(*it)
                            .iter()
                            .any(|it| it.class() == self.class(engine))
                    };
                    let Some(parameter) = (0..).map_while(|at| function.parameter(at)).find(is_it)
                    else {
                        return false;
                    };
                    pending.extend(seen.insert(parameter).then_some(parameter));
                }
            }
        }
        !seen.is_empty()
    }

    /// Those that show more of a request are read first.
    pub(super) fn rank(self) -> u8 {
        let is_call = matches!(self.site.op(), Op::Call { .. });
        match self.row() {
            Some(row) if row.sink.defines_tool => 5,
            Some(row) if row.sink.messages.is_empty() && !self.is_by_shape() => 1,
            Some(_) if !self.is_by_shape() => u8::from(!is_call),
            Some(row) if row.sink.keys.len() == 1 => 4,
            Some(_) => 2 + u8::from(is_call),
            None => 6,
        }
    }
}

/// A value, and each later version of the variable that it is kept in.
pub(super) fn later_versions(start: Site<'_>) -> Vec<Site<'_>> {
    let (mut versions, mut known) = (vec![start], FxHashSet::from_iter([start.node]));
    for site in start.onwards().skip(1) {
        let has = |node: &NodeId| known.contains(node);
        let is_read = matches!(site.op(), Op::Variable { version, .. } if has(version));
        let is_version = match site.op() {
            // The result of `append(list, item)` is the next version.
            Op::Called { call, .. } if has(call) => false,
            Op::Store { before, .. }
            | Op::Called { before, .. }
            | Op::Carried { before, .. }
            | Op::Captured { before, .. }
            | Op::Finished(before)
            | Op::Typed(before, _) => has(before),
            Op::Choice {
                then, otherwise, ..
            } => has(then) || has(otherwise),
            Op::Operation(Operator::Add, sides) => sides.iter().any(has),
            Op::Call { arguments, .. } => {
                let appends = site
                    .used_name()
                    .and_then(|name| site.library().function(name))
                    == Some(Behaviour::Appended);
                appends && arguments.first().is_some_and(|list| has(&list.value))
            }
            _ => false,
        };
        if is_read || is_version {
            known.insert(site.node);
            versions.extend((is_version && site.function() == start.function()).then_some(site));
        }
    }
    versions
}
