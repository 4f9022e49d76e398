//! What a call gives, by the kind of function that it runs.

use itertools::Itertools;

use super::apply::{Application, Arguments};
use super::{Frame, Output};
use crate::rules::source::{API, Behaviour, Container};
use crate::source::ir::{Naming, Op};
use crate::source::library::{Call, Evaluator, Key, Record, ingredients, role_made_by};
use crate::source::resolve::{Callee, FunctionRef, Site, Target, Type};
use crate::source::shape::{
    Demand, Depth, Drawn, Flags, Kind, Mode, Role, Step, Unseen, Value, Values,
};

impl<'p> Frame<'_, 'p> {
    pub(super) fn call(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let (library, shapes) = (self.library(), self.shapes());
        if demand.path.is_empty()
            && demand.mode != Mode::Causes
            && let Some(marker) = library.marker_made_by(site)
        {
            return marker;
        }
        let callee = site.named().unwrap_or(site);
        // A callback that a caller passes, or that a table holds, is followed as any value is.
        if is_handed_in(callee) && !matches!(self.resolver().types(callee)[..], [Type::Class(_)]) {
            return library.at(callee, &[Step::Invoke], demand);
        }
        let demand = match demand.depth == Depth::Local && self.makes_system_message(site, demand) {
            true => Demand::of(Mode::Message),
            false => demand,
        };
        let value = match self.resolver().callee(site) {
            Callee::External | Callee::Unresolved if demand.first() == Some(Step::Maker) => {
                let made = site.receiver().map(|it| self.value(it, demand));
                return made
                    .unwrap_or_default()
                    .then(shapes.one(Kind::Maker(&[]), site));
            }
            // `prompt.pipe(model)` is made of both.
            Callee::Library {
                behaviour: Behaviour::Same,
                ..
            } if demand.first() == Some(Step::Maker) => {
                let operands = site.receiver().into_iter().chain(site.operands().skip(1));
                return operands.flat_map(|it| self.value(it, demand)).collect();
            }
            Callee::Project { targets, .. } if self.is_reply(site, &targets, demand) => {
                library.unknown(site, demand, Kind::Live)
            }
            // Options pass through many functions, and a test of each would read them all again.
            Callee::Project { targets, .. }
                if demand.depth == Depth::Tested
                    && demand.names() > 0
                    && matches!(targets[..], [Target::Function(_), ..]) =>
            {
                self.engine.member(demand, false).unwrap_or_default()
            }
            // A walk of a tool's schema tidies it, and keeps what it says.
            Callee::Project { targets, .. }
                if (demand.depth == Depth::Definition || demand.mode == Mode::Tool)
                    && targets.iter().any(is_walk) =>
            {
                site.entries()
                    .first()
                    .map(|schema| self.value(site.to(schema.value), demand))
                    .unwrap_or_default()
            }
            Callee::Project { targets, .. }
                if demand.depth == Depth::Local
                    && matches!(targets[..], [Target::Function(_), ..]) =>
            {
                let given = site
                    .receiver()
                    .filter(|it| !it.is_receiver() && demand.mode != Mode::Turns)
                    .into_iter()
                    .chain(Record::at(site).entries.into_iter().map(|(_, it)| it));
                let whole = demand.as_mode(demand.mode);
                shapes.unseen(Unseen::Depth, site, whole).then(
                    given
                        .take(1)
                        .flat_map(|given| self.value(given, whole))
                        .collect(),
                )
            }
            Callee::Project { targets, is_guess } => {
                let result = |target: &Target<'p>| match *target {
                    Target::Function(function) => {
                        self.apply(Application::at(site, function), Output::Result, demand)
                    }
                    Target::Class(class) => self.construct(site, class, demand),
                };
                let may_run = |it: &&Target<'p>| {
                    targets.len() == 1 || it.function().is_none_or(|it| self.may_run(site, it))
                };
                let value = shapes.any(
                    targets.iter().filter(may_run).map(result),
                    site,
                    demand.is_turns(),
                );
                if is_guess {
                    value.with(Flags::GUESS)
                } else {
                    value
                }
            }
            Callee::Library {
                behaviour: Behaviour::Setter,
                ..
            } if library.role_by_maker(&Record::at(site)).is_some() => {
                library.record(&Record::at(site), demand)
            }
            Callee::Library {
                behaviour: Behaviour::Setter,
                ..
            } if site.entries().is_empty() => self.foreign(site, Unseen::Call, demand),
            Callee::Library { behaviour, subject } => {
                return library.call(
                    Call {
                        site,
                        behaviour,
                        subject,
                    },
                    demand,
                );
            }
            Callee::Variant(_) => self.wrapped(site, demand),
            // A dictionary has no such method, so this is a function that it holds.
            Callee::External | Callee::Unresolved
                if site
                    .receiver()
                    .is_some_and(|it| self.resolver().container(it) == Some(Container::Map))
                    && !site.library().detached_methods =>
            {
                library.at(callee, &[Step::Invoke], demand)
            }
            Callee::External => {
                self.handed_through(site, demand)
                    .then(self.foreign(site, Unseen::Library, demand))
            }
            Callee::Unresolved => self.foreign(site, Unseen::Call, demand),
        };
        let is_message = matches!(demand.mode, Mode::Turns | Mode::Message)
            || demand.first().is_some_and(Step::is_content);
        match is_message
            .then(|| library.role_by_maker(&Record::at(site)))
            .flatten()
        {
            Some(role) => value.in_role(role),
            None => value,
        }
    }

    /// A history may start with one, so it is followed even where it is stored.
    fn makes_system_message(&self, call: Site<'p>, demand: Demand<'p>) -> bool {
        let is_system =
            |made: Site<'p>| self.library().role_of(&Record::at(made.origin())) == Role::System;
        let returns_one = |function: FunctionRef<'p>| {
            let declared = function
                .ir()
                .header
                .returns
                .as_ref()
                .map(|it| function.unit.at(it.path));
            declared.and_then(role_made_by).and_then(Role::named) == Some(Role::System)
                || is_system(function.unit.at(function.ir().result))
        };
        let is_returned = || match self.resolver().callee(call) {
            Callee::Project { targets, .. } => targets
                .iter()
                .filter_map(|it| it.function())
                .any(returns_one),
            _ => false,
        };
        demand.mode == Mode::Message && demand.path.is_empty() && (is_system(call) || is_returned())
    }

    /// Whether a call gives what came back from outside, such as a model's reply. A function that
    /// asks a model may still build a history or system text, so those are followed.
    fn is_reply(&self, call: Site<'p>, targets: &[Target<'p>], demand: Demand<'p>) -> bool {
        let sends = || {
            targets.iter().any(|target| matches!(target, Target::Function(function) if self.engine.gives_reply(*function)))
        };
        let is_body = demand.path.iter().any(|step| {
            step.is_body() || matches!(step.name(), Some("choices" | "message" | "output"))
        });
        match demand.mode {
            Mode::Causes => call.is_awaited() || sends(),
            Mode::Text | Mode::Content if matches!(demand.depth, Depth::Printed | Depth::Local) => {
                sends()
                    || call.is_awaited()
                        && (demand.depth == Depth::Local || !demand.path.is_empty())
            }
            Mode::Text | Mode::Order => sends(),
            Mode::Message => (demand.is_stored || !demand.path.is_empty()) && sends(),
            Mode::Turns if targets.iter().any(|it| hands_back(it, demand)) => false,
            // What a run of an agent leaves in an object is that run's own.
            Mode::Turns
                if demand.last_member(false).is_some()
                    || self
                        .resolver()
                        .types(call)
                        .iter()
                        .any(|it| it.class().is_some())
                        && demand.path.is_empty() =>
            {
                sends()
            }
            Mode::Turns
                if !demand
                    .path
                    .iter()
                    .filter_map(|it| it.name())
                    .all(|it| API.history_keys.has(it)) =>
            {
                sends()
            }
            _ => is_body && sends(),
        }
    }

    /// An enum's variant stands for what it holds.
    fn wrapped(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        match (site.entries(), demand.mode) {
            (_, Mode::Marker(&marked, position)) if demand.path.is_empty() => {
                self.library().marker(None, marked, position)
            }
            ([only], _) => self.value(site.to(only.value), demand),
            _ => self.library().record(&Record::at(site), demand),
        }
    }

    /// What a library's function likely gives back of its first argument: the result of a task that
    /// it runs, the template that it names, or text in another form.
    fn handed_through(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        if let Some(task) = site.wrapped().filter(|it| it.ir().parameters.is_empty()) {
            return self
                .call_back(task.site(), None, demand)
                .with(Flags::OPTIONAL);
        }
        let is_function = site
            .receiver()
            .is_none_or(|it| self.resolver().is_namespace(it));
        let is_record = site
            .used_name()
            .is_some_and(|it| site.library().is_constructor(it));
        let is_text = demand.path.is_empty()
            && demand.depth == Depth::Full
            && matches!(demand.mode, Mode::Text | Mode::Content);
        let first = site.entries().first().filter(|it| it.name().is_none());
        match first.filter(|_| is_text && is_function && !is_record && !site.is_awaited()) {
            Some(first) => {
                let given = self.value(site.to(first.value), demand.text());
                let files = (site.entries().len() == 1)
                    .then(|| self.library().templates_among(site, &given));
                files
                    .flatten()
                    .unwrap_or(given.with(Flags::GUESS))
                    .with(Flags::OPTIONAL)
            }
            None => Value::new(),
        }
    }

    /// A call of a function whose code is out of sight.
    fn foreign(&self, site: Site<'p>, reason: Unseen, demand: Demand<'p>) -> Value<'p> {
        let (library, record) = (self.library(), Record::at(site));
        if let Some((class, name, _)) = demand.last_member(false) {
            let is_parsed = self.resolver().is_filled_out_of_sight(class, name);
            let parsed = is_parsed.then(|| self.shapes().unseen(Unseen::Parsed, site, demand));
            return parsed
                .into_iter()
                .chain(self.engine.member(demand, false))
                .flatten()
                .collect();
        }
        let is_namespace = |found: &Type| matches!(found, Type::External(_) | Type::Module(_));
        let receiver = site
            .receiver()
            .filter(|it| !self.resolver().types(*it).iter().any(is_namespace));
        if receiver.is_none()
            && site
                .used_name()
                .is_some_and(|name| site.library().is_constructor(name))
            || library.role_by_maker(&record).is_some()
            || site.named().and_then(role_made_by).is_some()
        {
            return library.record(&record, demand);
        }
        if demand.mode == Mode::Tool
            && demand.path.is_empty()
            && let Some(tool) = Record::tool_made_by(site)
        {
            return library.record(&tool, demand);
        }
        if let Mode::Marker(&marked, position) = demand.mode {
            return if demand.path.is_empty() && reason == Unseen::Library {
                library.marker(None, marked, position)
            } else {
                Value::new()
            };
        }
        let of_receiver =
            || library.read_members(library.causes_of(receiver, demand), site, demand);
        let is_foreign = |site| self.resolver().types(site).contains(&Type::Foreign);
        let is_literal = |(_, value): &(Key, Site)| {
            matches!(
                value.op(),
                Op::Text(_) | Op::Number(_) | Op::Flag(_) | Op::Nothing
            )
        };
        let is_accessor = !site.is_awaited()
            && receiver.is_some_and(|it| !is_foreign(it))
            && record.entries.iter().all(is_literal);
        let is_scalar = !demand.is_turns() && demand.mode.has_content();
        if is_accessor
            && is_scalar
            && let value @ [_, ..] = &of_receiver()[..]
        {
            return value.to_vec();
        }
        // A library's object that the program holds, such as a store or a host, is asked for its state.
        let is_held = receiver.is_some_and(|it| matches!(it.origin().op(), Op::Field(..)));
        let result = match site.is_awaited() || is_held && demand.mode == Mode::Text {
            true => library.unknown(site, demand, Kind::Live),
            false => library.unknown(site, demand, |path| Kind::Unseen(reason, path)),
        };
        // A library that converts messages or tools keeps what they say, and their order.
        let converts = demand.path.is_empty()
            && matches!(demand.mode, Mode::Turns | Mode::Tools | Mode::Members)
            && !site.is_awaited();
        let converted = record
            .entries
            .first()
            .filter(|(key, _)| converts && *key == Key::Position && receiver.is_none());
        match converted.map(|(_, first)| self.value(*first, demand)) {
            Some(converted) if converted.iter().any(|part| !part.kind().is_fixed()) => converted,
            _ if is_scalar && !site.is_awaited() && receiver.is_some_and(|it| !is_foreign(it)) => {
                of_receiver().then(result)
            }
            _ => result,
        }
    }

    /// A function that stands where a value is wanted. A framework calls it for each request.
    pub(super) fn function_value(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let for_each_request = || {
            self.call_back(site, None, demand)
                .made(Drawn::ForEachRequest)
        };
        match (demand.first(), demand.mode) {
            (Some(Step::Invoke), _) => self.call_back(site, None, demand.rest()),
            (Some(Step::Key(_)), _) | (None, Mode::Turns | Mode::Content | Mode::Tools) => {
                for_each_request()
            }
            (None, Mode::Tool) => {
                let described = |found: &Type<'p>| match found {
                    Type::Function(it) => Some(it.unit.at(it.ir().header.docstring?)),
                    _ => None,
                };
                let docstring = self.resolver().types(site).iter().find_map(described);
                let text = docstring
                    .and_then(|it| Some(self.library().literal(self.resolver().text(it)?, it)));
                self.shapes()
                    .one(Kind::Tool, site)
                    .then(text.unwrap_or_default())
            }
            _ => Value::new(),
        }
    }

    pub(super) fn call_back(
        &self,
        callback: Site<'p>,
        over: Option<Site<'p>>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        // The parameters of a callback that is written in place already stand for the items.
        if let Some(function) = callback
            .as_function()
            .filter(|it| self.covers(it.site()) && self.resolver().iteration_of(*it).is_some())
        {
            return self.value(callback.to(function.ir().result), demand);
        }
        let types = self.resolver().types(callback);
        let functions = types.iter().filter_map(|found| match found {
            Type::Function(function) => Some(*function),
            _ => None,
        });
        let arguments = over.map_or(Arguments::Unknown, Arguments::Items);
        let result = |function| {
            self.apply(
                Application {
                    arguments,
                    ..Application::at(callback, function)
                },
                Output::Result,
                demand,
            )
        };
        match (functions.map(result).collect_vec(), over) {
            (results, _) if !results.is_empty() => self.shapes().any(results, callback, false),
            // A library's function, such as `str`, gives the item in another form.
            (_, Some(over)) => self.library().element(over, Step::Each, demand),
            (_, None) => self.library().at(callback, &[Step::Invoke], demand),
        }
    }
}

/// Whether a callee is a parameter or an item of a table, on some branch at least.
fn is_handed_in(callee: Site) -> bool {
    let is_it = |site: Site| matches!(site.origin().op(), Op::Parameter(_) | Op::Index(..));
    match *callee.origin().op() {
        Op::Choice {
            then, otherwise, ..
        } => is_it(callee.to(then)) || is_it(callee.to(otherwise)),
        _ => is_it(callee),
    }
}

/// Whether a function calls itself, as one that walks a nested structure does.
fn is_walk(target: &Target) -> bool {
    let is_own_call = |site: Site| {
        matches!(site.op(), Op::Call { .. }) && site.receiver().is_none_or(Site::is_receiver)
    };
    target
        .function()
        .is_some_and(|it| it.naming(Naming::Calls, it.name()).any(is_own_call))
}

/// Whether a function returns an object whose field, which `demand` asks for, is one of its parameters.
fn hands_back(target: &Target, demand: Demand) -> bool {
    let (Some(function), [field]) = (target.function(), &*demand.path) else {
        return false;
    };
    let is_given = |value| {
        ingredients(value)
            .iter()
            .any(|it| matches!(it.op(), Op::Parameter(_)))
    };
    let is_object = |it: &Site| {
        matches!(it.op(), Op::Collection { .. })
            || it
                .used_name()
                .is_some_and(|name| it.library().is_constructor(name))
    };
    let made = ingredients(function.unit.at(function.ir().result));
    let mut objects = made.into_iter().filter(is_object).map(Record::at);
    objects.any(|it| {
        it.names()
            .any(|(name, value)| field.names(name) && is_given(value))
    })
}
