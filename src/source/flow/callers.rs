//! Finds where a function is called and where a class's objects are made, by searching for their names.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Flow;
use super::budget::{GLANCE, MANY_CALLERS};
use super::calls::Target;
use super::classes::ClassRef;
use super::frames::{At, FrameId};
use super::taint::Trail;
use super::value::{Closure, Shape, Value};
use crate::source::form::{Op, Role, TOP_LEVEL};
use crate::source::program::{self, Module, Routine, Site, Unit};
use crate::source::sinks::named_by;

/// A method whose name is in more files is looked for only in those that also name its class.
const COMMON_NAME: usize = 40;
const MOST_PARTS: usize = 4_000;
/// A parameter that is this few steps from a model call is a wrapper's.
const NEAR_THE_CALL: usize = 12;
/// How many callers of callers are asked.
const HIGHEST_CLIMB: usize = 8;

#[derive(Clone)]
pub(super) struct Caller<'p> {
    pub call: At<'p>,
    closure: Closure<'p>,
    guessed: bool,
}

#[derive(Default)]
pub(super) struct Callers<'p> {
    of_routine: FxHashMap<Routine<'p>, Rc<[Caller<'p>]>>,
    of_class: FxHashMap<ClassRef<'p>, Rc<[At<'p>]>>,
    narrowed: FxHashMap<Routine<'p>, Vec<Caller<'p>>>,
    climb: usize,
}

impl<'p> Flow<'p> {
    /// What an open frame's parameter may be.
    pub(super) fn passed_by_callers(&mut self, at: At<'p>, position: usize) -> Value<'p> {
        if let Some(over) = self.iterated_by(at.site.routine(), at) {
            return if position == 0 {
                self.element_of(over)
            } else {
                Value::unknown()
            };
        }
        if self.callers.climb >= HIGHEST_CLIMB {
            return Value::unknown();
        }
        self.callers.climb += 1;
        let mut value = Value::default();
        let callers = self.callers_of_frame(at);
        // A container that much of a program fills holds different things in each of its objects.
        let modules = callers
            .iter()
            .map(|caller| caller.call.site.unit.module)
            .unique();
        let is_mixed = self.frames[at.frame].closure.receiver.is_some() && modules.count() > 3;
        let is_wrapper =
            callers.len() >= MANY_CALLERS && self.callers.climb <= 2 && self.depth < NEAR_THE_CALL;
        for (caller, left) in callers.iter().zip((1..=callers.len()).rev()) {
            let Some(frame) = self.enter(caller.call, &caller.closure) else {
                continue;
            };
            let trail = Trail::default()
                .guessing(caller.guessed || is_mixed)
                .lasting(Self::lifetime_at(caller.call.site));
            // However many callers a wrapper has, each is looked at, and none takes all the steps.
            self.fuel += if is_wrapper { GLANCE } else { 0 };
            let passed = self.within(self.fuel / left.min(2), |flow| {
                flow.value(At { frame, ..at })
            });
            value = value.or(passed.along(&trail));
        }
        self.callers.climb -= 1;
        // With no caller in sight, its default is the one value that is known to arrive.
        let default = at
            .site
            .routine()
            .function()
            .parameters
            .get(position)
            .and_then(|parameter| parameter.default);
        match default.filter(|_| value.0.is_empty()) {
            Some(default) => self
                .value(at.to(default))
                .along(&Trail::default().lasting(Self::default_lifetime(at.site)))
                .or(Value::unknown()),
            None => value.or_unknown(),
        }
    }

    pub(super) fn frames_of_callers(&mut self, at: At<'p>) -> Vec<FrameId> {
        self.callers_of_frame(at)
            .iter()
            .filter_map(|caller| self.enter(caller.call, &caller.closure))
            .collect()
    }

    /// The collection whose method is given this callback, as in `items.map(callback)`.
    pub(super) fn iterated_by(&mut self, callback: Routine<'p>, inside: At<'p>) -> Option<At<'p>> {
        let call = inside.to(callback.function().consumer?);
        let Op::Call { callee, .. } = call.site.op() else {
            return None;
        };
        let Op::Field(receiver, method) = call.to(*callee).site.op() else {
            return None;
        };
        call.site
            .library()
            .method(method)?
            .iterates()
            .then(|| self.home(call.to(*receiver)))
    }

    /// The callers of an open frame's function, apart from those on other objects than its own.
    pub(super) fn callers_of_frame(&mut self, at: At<'p>) -> Vec<Caller<'p>> {
        let own = self.frames[at.frame].closure.clone();
        self.callers_on(own.routine, made_at(&own), 0)
    }

    fn callers_on(
        &mut self,
        routine: Routine<'p>,
        object: Option<Site<'p>>,
        depth: usize,
    ) -> Vec<Caller<'p>> {
        let mut callers = self.callers_of(routine).to_vec();
        callers.retain(|caller| {
            let sibling = caller.call.site.routine();
            let is_own_method = sibling.owner().is_some()
                && sibling.owner() == routine.owner()
                && sibling.function().header.role == Role::Plain;
            match (object, made_at(&caller.closure)) {
                (Some(one), Some(other)) => one == other,
                // Another method of the class calls it on this object only if that one is called on it.
                (Some(_), None) if is_own_method && depth < 2 => {
                    !self.callers_on(sibling, object, depth + 1).is_empty()
                }
                _ => true,
            }
        });
        callers
    }

    pub(super) fn callers_of(&mut self, routine: Routine<'p>) -> Rc<[Caller<'p>]> {
        if let Some(known) = self.callers.of_routine.get(&routine) {
            return known.clone();
        }
        if !self.affords_search() {
            return Rc::default();
        }
        self.callers.of_routine.insert(routine, Rc::default());
        let mut callers = Vec::new();
        for site in self.apart(|flow| flow.possible_calls(routine)) {
            let call = self.frames.open(site);
            for target in self.apart(|flow| flow.targets(call)).iter() {
                let (closure, guessed) = match target {
                    Target::Function { closure, guessed } => (Some(closure.clone()), *guessed),
                    Target::Class(class) => (self.constructor_call(*class, call), false),
                    _ => (None, false),
                };
                let closure = closure.filter(|closure| closure.routine == routine);
                callers.extend(closure.map(|closure| Caller {
                    call,
                    closure,
                    guessed,
                }));
            }
        }
        let callers: Rc<[Caller]> = callers.into();
        self.callers.of_routine.insert(routine, callers.clone());
        callers
    }

    /// Leaves a function only the callers that are added this way.
    pub(super) fn narrow_callers(&mut self, call: At<'p>, closure: Closure<'p>, guessed: bool) {
        let known = self.callers.narrowed.entry(closure.routine).or_default();
        if known.iter().all(|caller| caller.call != call) {
            known.push(Caller {
                call,
                closure,
                guessed,
            });
        }
    }

    /// Puts the narrowed callers to use, for all functions but those that `keeps_all` accepts.
    pub(super) fn apply_narrowing(&mut self, keeps_all: impl Fn(Routine<'p>) -> bool) {
        let narrowed = std::mem::take(&mut self.callers.narrowed)
            .into_iter()
            .filter(|(routine, _)| !keeps_all(*routine));
        self.callers
            .of_routine
            .extend(narrowed.map(|(routine, callers)| (routine, callers.into())));
    }

    fn possible_calls(&mut self, routine: Routine<'p>) -> Vec<Site<'p>> {
        let (name, module) = (routine.name(), routine.unit.module);
        let is_call = |site: &Site<'p>| matches!(site.op(), Op::Call { .. });
        if routine.owner().is_none() && routine.function().parent != TOP_LEVEL {
            return routine
                .unit
                .sites()
                .filter(|site| is_call(site) && used_name(*site) == Some(name))
                .collect();
        }
        let Some(class) = self.owner_of(routine) else {
            return uses(&self.program.mentioning(module, name), name)
                .into_iter()
                .filter(is_call)
                .collect();
        };
        if routine.function().header.role == Role::Constructor {
            let heirs = self.heirs(class);
            let mut calls: Vec<Site> = heirs
                .iter()
                .chain([&class])
                .flat_map(|&made| self.apart(|flow| flow.creations(made)).to_vec())
                .map(|at| at.site)
                .collect();
            for constructor in heirs
                .iter()
                .filter_map(|&heir| self.constructor(heir))
                .collect_vec()
            {
                calls.extend(constructor.unit.sites().filter(|site| {
                    is_call(site)
                        && site.routine() == constructor
                        && site.source().starts_with("super")
                }));
            }
            return calls.into_iter().filter(is_call).unique().collect();
        }
        let mut modules = self.program.mentioning(module, name);
        if modules.len() > COMMON_NAME {
            let family = self.lineage(class);
            modules.retain(|other| {
                *other == module || family.iter().any(|kin| other.mentions(kin.name()))
            });
        }
        uses(&modules, name).into_iter().filter(is_call).collect()
    }

    /// The calls and literals that make an object of `class`.
    pub(super) fn creations(&mut self, class: ClassRef<'p>) -> Rc<[At<'p>]> {
        if let Some(known) = self.callers.of_class.get(&class) {
            return known.clone();
        }
        if !self.affords_search() {
            return Rc::default();
        }
        self.callers.of_class.insert(class, Rc::default());
        let mut sites = uses(
            &self.program.mentioning(class.unit.module, class.name()),
            class.name(),
        );
        for own_name in ["Self", "cls"] {
            sites.extend(uses(&[class.unit.module], own_name));
        }
        let mut creations = Vec::new();
        for site in sites {
            let at = self.frames.open(site);
            let named = named_by(site)
                .map(|named| self.apart(|flow| flow.value(at.to(named.node))))
                .unwrap_or_default();
            creations.extend(
                named
                    .shapes()
                    .any(|shape| matches!(shape, Shape::Class(made) if *made == class))
                    .then_some(at),
            );
        }
        self.callers
            .of_class
            .insert(class, creations.as_slice().into());
        creations.into()
    }
}

/// Where the object that a method is bound to was made.
fn made_at<'p>(method: &Closure<'p>) -> Option<Site<'p>> {
    Some(method.instance()?.made?.site)
}

fn used_name(site: Site<'_>) -> Option<&str> {
    named_by(site)?.last_name()
}

/// The calls and typed literals that use `name`, or a name that it is imported under.
fn uses<'p>(modules: &[&'p Module], name: &'p str) -> Vec<Site<'p>> {
    let is_use = |before: &str, after: &str| {
        after.trim_start().starts_with(['(', '{', '<', '[', '?'])
            && !["def ", "class ", "fn ", "func "]
                .iter()
                .any(|word| before.ends_with(word))
    };
    let mut names = vec![name];
    let mut parts = Vec::new();
    for &module in modules {
        let aliases = module
            .occurrences(name)
            .filter_map(|span| module.text[span.end..].strip_prefix(" as "));
        for word in std::iter::once(name).chain(aliases.map(crate::source::lang::leading_word)) {
            names.push(word);
            parts.extend(
                module
                    .parts_with(word, is_use)
                    .into_iter()
                    .map(|part| (module, part)),
            );
        }
    }
    let parts = parts.into_iter().unique().take(MOST_PARTS).collect();
    let names: Vec<&str> = names.into_iter().unique().collect();
    let sites = program::units(parts).into_iter().flat_map(Unit::sites);
    sites
        .filter(|site| used_name(*site).is_some_and(|used| names.contains(&used)))
        .collect()
}
