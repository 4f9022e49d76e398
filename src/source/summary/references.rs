//! What one reference stands for: the callers' arguments, a field's writes or a global's.

use super::apply::{Application, guessed};
use super::{Engine, Output, Query};
use crate::source::library::Evaluator;
use crate::source::resolve::{Caller, ClassRef, FunctionRef, Site};
use crate::source::shape::{
    Demand, Depth, Drawn, Flags, Kind, Mode, Part, Parts, Role, Step, Value, Values, distinct,
};

/// Longer arguments are not aligned with those of other callers.
const LONGEST_OPEN_ARGUMENT: usize = 24;

impl<'p> Engine<'p> {
    /// `None` for a leaf.
    pub(super) fn referent(&self, part: Part<'p>) -> Option<&'p [Part<'p>]> {
        let site = part.atom.site;
        let role = if matches!(part.role, Role::Parameter(_)) {
            part.role
        } else {
            Role::None
        };
        let cached = |find: &dyn Fn() -> Value<'p>| {
            self.referents.get((part.atom, role), || {
                self.shapes.arena.alloc_slice_copy(&distinct(find()))
            })
        };
        Some(match part.kind() {
            Kind::Group(Parts(parts)) => parts,
            Kind::Parameter(function, index, demand) => {
                cached(&|| self.passed_by_callers(function, index, role, demand))
            }
            Kind::Field(class, name, demand) if demand.mode == Mode::Causes => {
                cached(&|| self.state_of_field(class, name))
            }
            Kind::Field(.., demand) | Kind::Global(demand) if demand.depth == Depth::Local => &[],
            Kind::Global(demand) if demand.mode == Mode::Causes => {
                cached(&|| self.state_of_global(site, demand))
            }
            Kind::Field(class, name, demand) => cached(&|| self.field(class, name, demand)),
            Kind::Global(demand) => cached(&|| self.global(site, demand)),
            Kind::Captured(demand) | Kind::Remote(demand) | Kind::Carried(demand) => {
                cached(&|| {
                    let frame = self.anchored(site, Vec::new(), false);
                    frame.finish(frame.value(site, demand))
                })
            }
            // Its parameters are filled in by the outer call of the same function.
            Kind::Recursive(function, demand) => cached(&|| {
                let summary = self.summary(Query {
                    function,
                    output: Output::Result,
                    demand,
                    bindings: Default::default(),
                    subclass: None,
                });
                summary
                    .value
                    .to_vec()
                    .only(|part| !matches!(part.kind(), Kind::Parameter(..) | Kind::Recursive(..)))
            }),
            _ => return None,
        })
    }

    /// What any caller passes to a parameter, or with no index as the receiver.
    fn passed_by_callers(
        &self,
        function: FunctionRef<'p>,
        index: Option<usize>,
        role: Role,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let field = |only_own| self.member(demand, only_own);
        if let Some(field) = field(index.is_some()) {
            return field;
        }
        let callers = self.resolver.callers(function);
        if callers.is_empty() {
            let is_parsed = |(class, name, _)| self.resolver.is_filled_out_of_sight(class, name);
            let is_input = demand.last_member(false).is_none_or(is_parsed);
            let input = is_input.then(|| self.input(function, index, demand));
            return input.into_iter().chain(field(false)).flatten().collect();
        }
        let passed = self.passed_by(&callers, function, (index, role), demand);
        // What only samples call is there for a library's users to call.
        let is_sample = |site: Site| (self.is_sample)(&site.unit.module.path);
        if is_sample(function.site()) || !callers.iter().all(|it| is_sample(it.call)) {
            return passed;
        }
        let input = self.input(function, index, demand).with(Flags::GUESS);
        let is_list = matches!(demand.mode, Mode::Turns | Mode::Content);
        self.shapes.any([passed, input], function.site(), is_list)
    }

    /// A value of a method that `class` inherits, with only what is passed for objects of that class.
    pub(super) fn as_inherited(
        &self,
        value: Value<'p>,
        method: FunctionRef<'p>,
        class: ClassRef<'p>,
    ) -> Value<'p> {
        // An object that is only known by a base class is most likely of another.
        let for_class = |&caller: &Caller<'p>| {
            let object = caller.call.receiver().unwrap_or(caller.call);
            let types = self.resolver.types(object);
            let own = match object.is_receiver() {
                true => self.resolver.class_of(object.function()),
                false => types.iter().find_map(|it| it.class()),
            };
            let is_sure = own.is_none_or(|it| {
                object.is_receiver() || self.resolver.ancestors(it).contains(&class)
            });
            own.is_none_or(|it| self.resolver.are_related(class, it))
                .then_some(Caller {
                    is_guess: caller.is_guess || !is_sure,
                    ..caller
                })
        };
        let passed = |part: Part<'p>| match part.kind() {
            Kind::Parameter(own, index @ Some(_), demand)
                if own == method && demand.last_member(true).is_none() =>
            {
                let callers = self.resolver.callers(method);
                let ours = callers.iter().filter_map(for_class).collect::<Vec<_>>();
                match *ours == *callers {
                    true => vec![part],
                    false => self
                        .passed_by(&ours, method, (index, part.role), demand)
                        .each(|it| it.within(part, &self.shapes)),
                }
            }
            _ => vec![part],
        };
        value.into_iter().flat_map(passed).collect()
    }

    fn passed_by(
        &self,
        callers: &[Caller<'p>],
        function: FunctionRef<'p>,
        (index, role): (Option<usize>, Role),
        demand: Demand<'p>,
    ) -> Value<'p> {
        let passed = callers.iter().map(|caller| {
            let frame = self.at(caller.call);
            let role = frame.role_passed(role, caller.call, function);
            if role == Role::Reply && !demand.is_turns() {
                return Value::new();
            }
            self.note_use_for(caller.call, demand);
            let value = frame
                .argument(Application::at(caller.call, function), index, demand)
                .unwrap_or_default();
            let value = guessed(frame.finish(value), caller.is_guess);
            self.as_one(value, caller.call).in_role(role)
        });
        self.shapes.any(
            passed,
            function.site(),
            matches!(demand.mode, Mode::Turns | Mode::Content),
        )
    }

    /// A long argument as one part. A call through an interface passes it to each implementation,
    /// and a walk then reads it once for all of them.
    fn as_one(&self, argument: Value<'p>, call: Site<'p>) -> Value<'p> {
        if argument.len() <= LONGEST_OPEN_ARGUMENT {
            return argument;
        }
        let group = self.arguments.get((call, argument.clone()), || {
            let parts = Parts(self.shapes.arena.alloc_slice_copy(&argument));
            Some(self.shapes.part(Kind::Group(parts), call))
        });
        Vec::from_iter(group)
    }

    fn note_use_for(&self, call: Site<'p>, demand: Demand<'p>) {
        if demand.mode == Mode::Turns || demand.mode == Mode::Content && demand.path.is_empty() {
            self.note_use(call);
        }
    }

    /// A parameter of an entry point, or its default.
    fn input(
        &self,
        function: FunctionRef<'p>,
        index: Option<usize>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let parameter = index.and_then(|index| function.parameter(index));
        let site = parameter.unwrap_or(function.site());
        let demand = if demand.first() == Some(Step::Invoke) {
            demand.rest()
        } else {
            demand
        };
        let input = self.shapes.opaque(Kind::Input, site, demand);
        let Some(default) = index.and_then(|index| function.ir().parameters.get(index)?.default)
        else {
            return input;
        };
        let frame = self.at(function.site());
        let value = frame.finish(frame.value(site.to(default), demand));
        let is_shared = site.library().defaults_are_shared && !function.is_closure();
        input.with(Flags::FALLBACK).then(if is_shared {
            value.made(Drawn::Once)
        } else {
            value
        })
    }
}
