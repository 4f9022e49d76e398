//! Classes, and which method a call on an object runs.

use std::rc::Rc;

use itertools::Itertools;

use super::Flow;
use super::budget::GLANCE;
use super::calls::Target;
use super::frames::At;
use super::hierarchy::MOST_RELATIVES;
use super::value::{Closure, Collection, Shape, Value};
use crate::rules::source::words_of;
use crate::source::form::{Class, Op, Role};
use crate::source::lang::is_word;
use crate::source::program::{Module, Routine, Site, Unit};

/// A method is guessed from its name only if no more classes than this have it.
const MOST_GUESSES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClassRef<'p> {
    pub unit: Unit<'p>,
    pub index: usize,
}

impl<'p> ClassRef<'p> {
    pub fn all_in(unit: Unit<'p>) -> impl Iterator<Item = Self> {
        (0..unit.graph.classes.len()).map(move |index| Self { unit, index })
    }

    pub fn class(self) -> &'p Class {
        &self.unit.graph.classes[self.index]
    }

    pub fn name(self) -> &'p str {
        &self.class().name
    }

    pub fn site(self) -> Option<Site<'p>> {
        self.unit
            .sites()
            .find(|site| matches!(site.op(), Op::Class(index) if *index == self.index))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Instance<'p> {
    pub class: ClassRef<'p>,
    /// Where it was made. With no place, it is any object of the class or of an heir.
    pub made: Option<At<'p>>,
}

/// A method that may not have been parsed yet.
#[derive(Clone, Copy)]
pub(super) enum Method<'p> {
    Outlined(&'p Module, usize),
    Lowered(Routine<'p>),
}

impl<'p> Method<'p> {
    fn name(self) -> &'p str {
        match self {
            Self::Outlined(module, piece) => &module.outline()[piece].name,
            Self::Lowered(routine) => routine.name(),
        }
    }

    pub fn is_initializer(self) -> bool {
        matches!(self, Self::Lowered(routine) if routine.function().header.role == Role::Initializer)
    }

    /// Whether `.member` stands in it.
    pub fn may_use(self, member: &str) -> bool {
        match self {
            Self::Outlined(module, piece) => {
                let code = &module.text[module.outline()[piece].span.clone()];
                code.match_indices(member).any(|(at, _)| {
                    code[..at].ends_with('.') && !code[at + member.len()..].starts_with(is_word)
                })
            }
            Self::Lowered(_) => true,
        }
    }

    pub fn routine(self) -> Option<Routine<'p>> {
        match self {
            Self::Outlined(module, piece) => module
                .unit(Some(piece))
                .routines()
                .find(|routine| routine.owner().is_some()),
            Self::Lowered(routine) => Some(routine),
        }
    }
}

pub(super) fn classes_in<'p>(value: &Value<'p>) -> Vec<ClassRef<'p>> {
    value
        .shapes()
        .filter_map(|shape| {
            if let Shape::Class(class) = shape {
                Some(*class)
            } else {
                None
            }
        })
        .collect()
}

impl<'p> Flow<'p> {
    fn own_method(&self, class: ClassRef<'p>, name: &str) -> Option<Routine<'p>> {
        let methods = self.methods_of(class);
        let named = methods
            .iter()
            .filter(|method| method.name() == name)
            .filter_map(|method| method.routine());
        // A property's setter follows its getter, and a later definition replaces an earlier one.
        named.max_by_key(|routine| routine.function().header.role == Role::Getter)
    }

    pub(super) fn inherited_method(&self, class: ClassRef<'p>, name: &str) -> Option<Routine<'p>> {
        self.lineage(class)
            .iter()
            .find_map(|&kin| self.own_method(kin, name))
    }

    /// The methods that `name` may mean on an object, each bound to it.
    pub(super) fn dispatch(&mut self, object: &Collection<'p>, name: &'p str) -> Vec<Closure<'p>> {
        let Some(Instance { class, made }) = object.instance else {
            return Vec::new();
        };
        let bound = |routine, receiver| Closure {
            receiver: Some(Rc::new(receiver)),
            ..Closure::of(routine)
        };
        let mut closures = Vec::from_iter(
            self.inherited_method(class, name)
                .map(|routine| bound(routine, object.clone())),
        );
        if made.is_some() {
            return closures;
        }
        let (module, is_interface) = (class.unit.module, class.class().is_interface);
        let mut overrides = self
            .heirs(class)
            .iter()
            .filter_map(|&heir| self.own_method(heir, name))
            .collect_vec();
        if is_interface && (module.library.implicit_interfaces || module.library.detached_methods) {
            let implements = |method: &&Method| match method {
                Method::Outlined(module, piece) => {
                    module.library.implicit_interfaces
                        || module.outline()[*piece].implements.as_deref() == Some(class.name())
                }
                Method::Lowered(_) => false,
            };
            let methods = self.methods_named(module, name);
            let methods = methods.iter().filter(implements).collect_vec();
            overrides.extend(
                methods
                    .iter()
                    .filter(|_| methods.len() <= MOST_RELATIVES)
                    .filter_map(|method| method.routine()),
            );
        }
        for routine in overrides {
            closures.extend(
                self.owner_of(routine)
                    .map(|heir| bound(routine, self.any_instance(heir, object.made))),
            );
        }
        closures
    }

    /// For a receiver that nothing is known of: the few methods that have this name.
    pub(super) fn by_method_name(&mut self, callee: At<'p>, name: &'p str) -> Vec<Target<'p>> {
        // A name of one word is as likely to be a library's.
        if words_of(name).nth(1).is_none() || self.budget.fuel < GLANCE {
            return Vec::new();
        }
        let methods = self.methods_named(callee.site.unit.module, name);
        let routines = methods
            .iter()
            .filter(|_| methods.len() <= MOST_GUESSES)
            .filter_map(|method| method.routine());
        routines
            .map(|routine| Target::Function {
                closure: Closure::of(routine),
                guessed: true,
            })
            .collect()
    }
}
