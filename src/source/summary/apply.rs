//! Applies a callee's summary: puts the caller's values in for its parameters.

use super::{Bindings, Frame, Output, Query, Summary};
use crate::source::ir::{self, Op, Takes};
use crate::source::library::{Before, Evaluator, Reading, Record, is_past_limit};
use crate::source::resolve::{Argument, ClassRef, FunctionRef, Site, arguments_for};
use crate::source::shape::{
    Demand, Drawn, Flags, Hop, Kind, Marker, Mode, Part, Role, Step, Unseen, Value, Values,
};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;

/// Past this many factories in a row, their callers are no longer told apart.
const MOST_FACTORIES: usize = 3;

/// Where a callee's parameters get their values.
#[derive(Clone, Copy)]
pub(super) struct Application<'a, 'p> {
    pub site: Site<'p>,
    pub function: FunctionRef<'p>,
    pub arguments: Arguments<'p>,
    /// One parameter, or with no index the receiver, that is not read from the call itself.
    pub given: Option<(Option<usize>, Before<'a, 'p>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Arguments<'p> {
    /// Those that are written at the call.
    Written,
    /// Each item of a collection.
    Items(Site<'p>),
    /// A library passes them.
    Unknown,
}

impl<'a, 'p> Application<'a, 'p> {
    pub fn at(site: Site<'p>, function: FunctionRef<'p>) -> Self {
        Self {
            site,
            function,
            arguments: Arguments::Written,
            given: None,
        }
    }

    /// A method that a library calls on an object.
    pub fn on(site: Site<'p>, method: FunctionRef<'p>, object: Before<'a, 'p>) -> Self {
        Self {
            arguments: Arguments::Unknown,
            given: Some((None, object)),
            ..Self::at(site, method)
        }
    }
}

impl<'p> Frame<'_, 'p> {
    pub(super) fn apply(
        &self,
        call: Application<'_, 'p>,
        output: Output,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let (unit, returns) = (call.function.unit, &call.function.ir().header.returns);
        if output == Output::Result && !self.engine.may_meet(unit, returns.as_ref(), demand) {
            return Value::new();
        }
        let summary = self.summary_for(call, output, demand);
        let value = self.substitute(summary.value, call);
        match demand.mode == Mode::Turns && is_past_limit(call.site) {
            true => {
                let own: FxHashSet<&Part> = summary.value.iter().collect();
                value.each(|part| {
                    if own.contains(&part) {
                        part.flagged(Flags::RARE)
                    } else {
                        part
                    }
                })
            }
            false => value,
        }
    }

    /// The callee's summary, for this call's constants and its receiver's class if they matter to it.
    fn summary_for(
        &self,
        call: Application<'_, 'p>,
        output: Output,
        demand: Demand<'p>,
    ) -> Summary<'p> {
        let query = Query {
            function: call.function,
            output,
            demand,
            bindings: Bindings::default(),
            subclass: None,
        };
        let general = self.engine.summary(query);
        let given = |bits: u64| {
            let is_consulted = move |index: &usize| bits >> index & 1 == 1;
            let written = match call.arguments {
                Arguments::Written => (u64::BITS - bits.leading_zeros()) as usize,
                _ => 0,
            };
            (0..written).filter(is_consulted).filter_map(move |index| {
                match arguments_for(call.site, call.function, index)[..] {
                    [Argument::Whole(given) | Argument::Default(given)] => Some((index, given)),
                    _ => None,
                }
            })
        };
        let constants = given(general.consulted.constants)
            .map(|(index, given)| (index, self.known(given)))
            .filter(|(_, given)| self.is_constant(*given))
            .collect_vec();
        let arena = self.shapes().arena;
        let read = |reading: Reading| {
            let text = move |(index, given)| {
                let text = self.settle_for(reading, self.value(given, reading.demand()));
                let is_telling = text.iter().any(|it| matches!(it.kind(), Kind::Text(_)));
                is_telling.then(|| (reading, index, &*arena.alloc_slice_copy(&text)))
            };
            given(general.consulted.texts[reading as usize])
                .filter(|(index, _)| constants.iter().all(|(bound, _)| bound != index))
                .filter_map(text)
        };
        let texts = Reading::ALL.into_iter().flat_map(read).collect_vec();
        let subclass = general.consulted.receiver.then(|| self.subclass_at(call));
        match (&constants[..], &texts[..], subclass.flatten()) {
            ([], [], None) => general,
            (constants, texts, subclass) => self.engine.summary(Query {
                bindings: Bindings {
                    constants: arena.alloc_slice_copy(constants),
                    texts: arena.alloc_slice_copy(texts),
                },
                subclass,
                ..query
            }),
        }
    }

    fn is_constant(&self, given: Site<'p>) -> bool {
        match given.op() {
            Op::Text(_) | Op::Flag(_) | Op::Number(_) | Op::Nothing => true,
            Op::Concat(_) | Op::Operation(..) | Op::Call { .. }
                if given.function().is_top_level() && !self.function.is_top_level() =>
            {
                true
            }
            _ => {
                self.resolver().imported_text(given).is_some() || self.resolver().picks_text(given)
            }
        }
    }

    /// The class of the object that a method is called on, if that only inherits the method.
    fn subclass_at(&self, call: Application<'_, 'p>) -> Option<ClassRef<'p>> {
        let object = match *call.site.op() {
            Op::Field(base, _) => call.site.to(base),
            _ if call.function.role() == ir::Role::Constructor => call
                .site
                .receiver()
                .filter(|it| it.is_receiver())
                .unwrap_or(call.site),
            _ => call.site.receiver()?,
        };
        let class = match object.is_receiver() {
            true => self
                .subclass()
                .or_else(|| self.resolver().class_of(object.function())),
            false => self
                .resolver()
                .types(object)
                .iter()
                .map(|it| it.class())
                .all_equal_value()
                .ok()?,
        };
        class.filter(|&it| self.resolver().inherits(it, call.function))
    }

    /// A value that is in terms of the parameters of `function`, as the caller at `call` sees it.
    pub fn raise(
        &self,
        value: &[Part<'p>],
        call: Site<'p>,
        function: FunctionRef<'p>,
        is_guess: bool,
    ) -> Value<'p> {
        let raised = |&part: &Part<'p>| match part.kind() {
            Kind::Parameter(own, index, demand)
                if own == function && index.is_some() && demand.last_member(true).is_none() =>
            {
                guessed(
                    self.finish(self.substitute(&[part], Application::at(call, function))),
                    is_guess,
                )
            }
            _ => vec![Part {
                role: self.role_passed(part.role, call, function),
                ..part
            }],
        };
        self.shapes().tidy(value.iter().flat_map(raised).collect())
    }

    pub(super) fn role_passed(
        &self,
        role: Role,
        call: Site<'p>,
        function: FunctionRef<'p>,
    ) -> Role {
        let Role::Parameter(index) = role else {
            return role;
        };
        match arguments_for(call, function, index.into())[..] {
            [Argument::Whole(given) | Argument::Default(given)] => {
                self.library().role_at(given).unwrap_or_default()
            }
            _ => Role::None,
        }
    }

    fn substitute(&self, value: &[Part<'p>], call: Application<'_, 'p>) -> Value<'p> {
        let shapes = self.shapes();
        let returned = LazyCell::new(|| shapes.step(call.site, Hop::Returned));
        let mut substituted = Value::new();
        for &part in value {
            let part = Part {
                role: self.role_passed(part.role, call.site, call.function),
                ..part
            };
            let passed = match part.kind() {
                Kind::Parameter(function, index, demand) if function == call.function => {
                    self.argument(call, index, demand)
                }
                Kind::Captured(demand) if self.covers(part.atom.site) => {
                    Some(self.value(part.atom.site, demand))
                }
                Kind::Marker(_) => Some(self.library().edit_markers(
                    vec![Part {
                        trail: Default::default(),
                        ..part
                    }],
                    |marker| Marker {
                        call: Some(call.site),
                        ..marker
                    },
                )),
                _ => None,
            };
            let part = self.returned_by(part, call);
            match passed {
                Some(passed) => substituted.extend(passed.each(|inner| inner.within(part, shapes))),
                None if part.kind().is_fixed() => substituted.push(part),
                None => substituted.push(Part {
                    trail: shapes.then(part.trail, *returned),
                    ..part
                }),
            }
        }
        substituted
    }

    /// A part of a callee's result. What a factory makes is told apart by the call that asks for it.
    fn returned_by(&self, part: Part<'p>, call: Application<'_, 'p>) -> Part<'p> {
        let (Kind::Maker(calls), Arguments::Written) = (part.kind(), call.arguments) else {
            return part;
        };
        let last = calls.last().map_or(part.atom.site, |it| it.0);
        if calls.len() >= MOST_FACTORIES || !call.function.contains(last) {
            return part;
        }
        let calls = [calls, &[(call.site, call.function)]].concat();
        let made = Kind::Maker(self.shapes().arena.alloc_slice_copy(&calls));
        Part {
            atom: self.shapes().part(made, part.atom.site).atom,
            ..part
        }
    }

    /// What a call passes to a parameter, or with no index as the receiver, if that is known.
    pub(super) fn argument(
        &self,
        call: Application<'_, 'p>,
        index: Option<usize>,
        demand: Demand<'p>,
    ) -> Option<Value<'p>> {
        let (library, shapes) = (self.library(), self.shapes());
        match (call.given, call.arguments, index) {
            (Some((given, value)), ..) if given == index => Some(value(demand)),
            (_, Arguments::Written, None) => Some(self.value(call.site.receiver()?, demand)),
            (_, Arguments::Items(over), Some(0)) => Some(library.element(over, Step::Each, demand)),
            (_, Arguments::Written, Some(index)) => {
                let arguments = arguments_for(call.site, call.function, index);
                let gathered = arguments.iter().filter_map(|argument| match *argument {
                    Argument::Gathered(call, entry) => Some(Record::entry(call, entry)),
                    _ => None,
                });
                let rest = Record::of(call.site, gathered.collect());
                let single = |argument: &Argument<'p>| match *argument {
                    Argument::Whole(given) => {
                        self.value(given, demand).via(given, Hop::Passed, shapes)
                    }
                    Argument::Default(given)
                        if given.library().defaults_are_shared && !call.function.is_closure() =>
                    {
                        self.value(given, demand).made(Drawn::Once)
                    }
                    Argument::Default(given) => self.value(given, demand),
                    Argument::Field(options, name) => {
                        library.at(options, &[Step::Field(name)], demand)
                    }
                    // A dispatcher passes each of its callers' arguments to that caller's function alone.
                    Argument::Item(items) if is_dispatch(call.site) => {
                        shapes.unseen(Unseen::Call, items, demand)
                    }
                    Argument::Item(items) => library.at(items, &[Step::Each], demand),
                    Argument::Gathered(..) => Value::new(),
                };
                Some(match call.function.ir().parameters.get(index)?.takes {
                    Takes::One => shapes.any(arguments.iter().map(single), call.site, false),
                    Takes::OtherPositions => library.list(&rest, demand),
                    Takes::OtherNames => library.record(&rest, demand),
                })
            }
            _ => None,
        }
    }
}

/// Whether a call runs a function that is a parameter.
fn is_dispatch(call: Site) -> bool {
    call.named()
        .is_some_and(|callee| matches!(callee.origin().op(), Op::Parameter(_)))
}

/// What a call passes, where only its name says what it calls. A list with a system message in it
/// is a prompt all the same.
pub(super) fn guessed(argument: Value<'_>, is_guess: bool) -> Value<'_> {
    let is_prompt = || {
        argument
            .iter()
            .any(|it| it.role == Role::System && it.kind() == Kind::BlockEnd)
    };
    let doubt = Flags::GUESS.when(is_guess && !is_prompt());
    argument.with(doubt)
}
