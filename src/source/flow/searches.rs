//! Finds where a function is called and where a class's objects are made, by searching for their names.

use std::sync::Arc;

use itertools::Itertools;

use super::Flow;
use super::budget::Search;
use super::calls::Target;
use super::classes::{ClassRef, classes_in};
use super::structure::Sight;
use super::value::Closure;
use crate::source::form::{Op, TOP_LEVEL};
use crate::source::program::{COMMON_NAME, Routine, Site};

#[derive(Clone, Copy)]
pub(in crate::source) struct Caller<'p> {
    pub(super) call: Site<'p>,
    /// Where the object that it calls the method on was made.
    pub(super) object: Option<Site<'p>>,
    pub(super) guessed: bool,
}

impl<'p> Closure<'p> {
    /// Where the object that a method is bound to was made.
    pub fn made_at(&self) -> Option<Site<'p>> {
        Some(self.instance()?.made?.site)
    }
}

impl<'p> Flow<'p> {
    pub(super) fn callers_of(&mut self, routine: Routine<'p>) -> Arc<[Caller<'p>]> {
        let only = self
            .structure
            .only_callers
            .get()
            .filter(|_| self.sight == Sight::Everything);
        if let Some(callers) = only.and_then(|only| only.get(&routine)) {
            return callers.as_slice().into();
        }
        if !self.affords(Search::Callers(routine)) {
            return Arc::default();
        }
        // Only a method's callers depend on what other functions are given.
        let is_method = routine.owner().is_some() && !routine.is_constructor();
        let sight = if self.sight == Sight::Everything && is_method {
            Sight::Callers
        } else {
            Sight::Classes
        };
        self.structure.callers.get(&(routine, sight), || {
            let mut flow = self.aside(sight);
            let calls = self.possible_calls(routine).into_iter();
            let callers = calls.flat_map(|site| {
                flow.refuel();
                flow.functions_called(site)
            });
            callers
                .filter_map(|(called, caller)| (called == routine).then_some(caller))
                .collect()
        })
    }

    /// The project's functions and constructors that a call may run.
    pub(super) fn functions_called(&mut self, site: Site<'p>) -> Vec<(Routine<'p>, Caller<'p>)> {
        let call = self.frames.open(site);
        let targets = self.targets(call);
        let called = targets.iter().filter_map(|target| {
            let (routine, object, guessed) = match target {
                Target::Function { closure, guessed } => {
                    (closure.routine, closure.made_at(), *guessed)
                }
                Target::Class(class) => (self.constructor(*class)?, Some(site), false),
                _ => return None,
            };
            Some((
                routine,
                Caller {
                    call: site,
                    object,
                    guessed,
                },
            ))
        });
        called.collect()
    }

    fn possible_calls(&self, routine: Routine<'p>) -> Vec<Site<'p>> {
        let (name, module) = (routine.name(), routine.unit.module);
        let mut sites = match self.owner_of(routine) {
            None if routine.owner().is_none() && routine.function().parent != TOP_LEVEL => routine
                .unit
                .sites()
                .filter(|site| site.used_name() == Some(name))
                .collect(),
            None => self
                .program
                .uses(&self.program.mentioning(module, name), name),
            Some(class) if routine.is_constructor() => self.possible_constructions(class),
            Some(class) => {
                let mut modules = self.program.mentioning(module, name);
                if modules.len() > COMMON_NAME {
                    let family = self.lineage(class);
                    modules.retain(|other| {
                        *other == module || family.iter().any(|kin| other.mentions(kin.name()))
                    });
                }
                self.program.uses(&modules, name)
            }
        };
        sites.retain(|site| matches!(site.op(), Op::Call { .. }));
        sites
    }

    /// The calls that make an object of a class or of an heir, and the heirs' calls of `super`.
    fn possible_constructions(&self, class: ClassRef<'p>) -> Vec<Site<'p>> {
        let heirs = self.heirs(class);
        let direct = heirs
            .iter()
            .chain([&class])
            .flat_map(|&made| self.all_creations(made).to_vec());
        let inherited = heirs
            .iter()
            .filter_map(|&heir| self.constructor(heir))
            .flat_map(|constructor| {
                let sites = constructor.unit.sites();
                sites.filter(move |site| {
                    site.routine() == constructor && site.source().starts_with("super")
                })
            });
        direct.chain(inherited).unique().collect()
    }

    /// The calls and literals that make an object of `class`.
    pub(super) fn creations(&mut self, class: ClassRef<'p>) -> Arc<[Site<'p>]> {
        match self.affords(Search::Creations(class)) {
            true => self.all_creations(class),
            false => Arc::default(),
        }
    }

    fn all_creations(&self, class: ClassRef<'p>) -> Arc<[Site<'p>]> {
        self.structure.creations.get(&class, || {
            let (program, home) = (self.program, class.unit.module);
            let mut sites = program.uses(&program.mentioning(home, class.name()), class.name());
            for own_name in ["Self", "cls"] {
                sites.extend(program.uses(&[home], own_name));
            }
            let mut flow = self.aside(Sight::Classes);
            sites.retain(|&site| flow.classes_made(site).contains(&class));
            sites.into()
        })
    }

    /// The classes that a call or a typed literal names.
    pub(super) fn classes_made(&mut self, site: Site<'p>) -> Vec<ClassRef<'p>> {
        self.refuel();
        let name = site.named().map(|name| self.frames.open(name));
        name.map(|name| classes_in(&self.value(name)))
            .unwrap_or_default()
    }
}
