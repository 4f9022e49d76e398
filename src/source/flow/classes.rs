//! Classes: their methods, their bases and heirs, and which method a call on an object runs.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Flow;
use super::budget::GLANCE;
use super::calls::Target;
use super::frames::At;
use super::value::{Closure, Collection, Shape, Value};
use crate::rules::source::words_of;
use crate::source::form::{Class, NodeId, Op, Role};
use crate::source::program::{Module, Routine, Site, Unit};

const MOST_RELATIVES: usize = 40;
/// A method is guessed from its name only if no more classes than this have it.
const MOST_GUESSES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClassRef<'p> {
    pub unit: Unit<'p>,
    pub index: usize,
}

impl<'p> ClassRef<'p> {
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

    pub fn may_mention(self, word: &str) -> bool {
        match self {
            Self::Outlined(module, piece) => memchr::memmem::find(
                module.text[module.outline()[piece].span.clone()].as_bytes(),
                word.as_bytes(),
            )
            .is_some(),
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

#[derive(Default)]
pub(super) struct Classes<'p> {
    methods: FxHashMap<ClassRef<'p>, Rc<[Method<'p>]>>,
    /// By a member's name.
    pub writes: FxHashMap<(ClassRef<'p>, &'p str), Vec<(Routine<'p>, NodeId)>>,
    pub set_from_outside: FxHashMap<(ClassRef<'p>, &'p str), bool>,
    lineages: FxHashMap<ClassRef<'p>, Rc<[ClassRef<'p>]>>,
    heirs: FxHashMap<ClassRef<'p>, Rc<[ClassRef<'p>]>>,
    named: FxHashMap<(*const (), &'p str), Rc<[Method<'p>]>>,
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
    pub(super) fn owner_of(&mut self, method: Routine<'p>) -> Option<ClassRef<'p>> {
        let (owner, unit) = (method.owner()?, method.unit);
        let beside = unit
            .graph
            .classes
            .iter()
            .rposition(|class| *class.name == *owner);
        beside
            .map(|index| ClassRef { unit, index })
            .or_else(|| self.class_named(unit.module, owner))
    }

    fn class_named(&mut self, module: &'p Module, name: &'p str) -> Option<ClassRef<'p>> {
        classes_in(&self.apart(|flow| flow.in_modules(&flow.program.package(module), name))?).pop()
    }

    /// A class's own methods, and the expressions that give its fields their first values.
    pub(super) fn methods_of(&mut self, class: ClassRef<'p>) -> Rc<[Method<'p>]> {
        if let Some(known) = self.classes.methods.get(&class) {
            return known.clone();
        }
        let (name, home) = (class.name(), class.unit.module);
        let mut modules = self.program.package(home);
        if home.library.detached_methods {
            modules.extend(
                self.program
                    .mentioning(home, name)
                    .into_iter()
                    .filter(|module| *module != home),
            );
        }
        let mut methods = class
            .unit
            .routines()
            .filter(|routine| routine.owner() == Some(name))
            .map(Method::Lowered)
            .collect_vec();
        for module in modules.into_iter().filter(|module| module.mentions(name)) {
            let owned = module
                .outline()
                .iter()
                .positions(|piece| piece.owner.as_deref() == Some(name) && !piece.name.is_empty());
            let owned = owned
                .map(|piece| Method::Outlined(module, piece))
                .collect_vec();
            if module == home
                || (!owned.is_empty() && self.class_named(module, name) == Some(class))
            {
                methods.extend(owned);
            }
        }
        self.classes
            .methods
            .insert(class, methods.as_slice().into());
        methods.into()
    }

    /// A class, and then its bases.
    pub(super) fn lineage(&mut self, class: ClassRef<'p>) -> Rc<[ClassRef<'p>]> {
        if let Some(known) = self.classes.lineages.get(&class) {
            return known.clone();
        }
        self.classes.lineages.insert(class, [class].into());
        let mut lineage = vec![class];
        for &base in &class.class().bases {
            let at = self.frames.open(Site {
                unit: class.unit,
                node: base,
            });
            for base in classes_in(&self.apart(|flow| flow.value(at))) {
                lineage.extend(
                    self.apart(|flow| flow.step(|flow| flow.lineage(base)))
                        .unwrap_or_default()
                        .iter(),
                );
            }
        }
        let lineage: Rc<[ClassRef]> = lineage.into_iter().unique().take(MOST_RELATIVES).collect();
        self.classes.lineages.insert(class, lineage.clone());
        lineage
    }

    /// The classes that extend or implement a class, at any remove.
    pub(super) fn heirs(&mut self, class: ClassRef<'p>) -> Rc<[ClassRef<'p>]> {
        if let Some(known) = self.classes.heirs.get(&class) {
            return known.clone();
        }
        self.classes.heirs.insert(class, Rc::default());
        let is_base = |before: &str, _: &str| {
            let heading = &before[before.floor_char_boundary(before.len().saturating_sub(200))..];
            heading
                .rsplit_once("class ")
                .is_some_and(|(_, rest)| !rest.is_empty() && !rest.contains([':', '{']))
        };
        let library = class.unit.module.library;
        let can_inherit = !library.implicit_interfaces && !library.detached_methods;
        let modules = if can_inherit {
            self.program.mentioning(class.unit.module, class.name())
        } else {
            Vec::new()
        };
        let mut heirs = Vec::new();
        for unit in modules
            .into_iter()
            .filter(|module| module.parts_with(class.name(), is_base).contains(&None))
            .map(|module| module.unit(None))
        {
            for heir in (0..unit.graph.classes.len()).map(|index| ClassRef { unit, index }) {
                let names_it = heir.class().bases.iter().any(|&base| {
                    unit.graph
                        .last_name(base)
                        .is_some_and(|name| **name == *class.name())
                });
                if names_it
                    && heir != class
                    && heirs.len() < MOST_RELATIVES
                    && self.lineage(heir).contains(&class)
                {
                    heirs.push(heir);
                    heirs.extend(
                        self.apart(|flow| flow.step(|flow| flow.heirs(heir)))
                            .unwrap_or_default()
                            .iter(),
                    );
                }
            }
        }
        let heirs: Rc<[ClassRef]> = heirs.into_iter().unique().take(MOST_RELATIVES).collect();
        self.classes.heirs.insert(class, heirs.clone());
        heirs
    }

    fn own_method(&mut self, class: ClassRef<'p>, name: &str) -> Option<Routine<'p>> {
        let methods = self.methods_of(class);
        let named = methods
            .iter()
            .filter(|method| method.name() == name)
            .filter_map(|method| method.routine());
        // A property's setter follows its getter, and overloads come before the real definition.
        named.max_by_key(|routine| routine.function().header.role == Role::Getter)
    }

    pub(super) fn inherited_method(
        &mut self,
        class: ClassRef<'p>,
        name: &str,
    ) -> Option<Routine<'p>> {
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

    /// Every method of this name in the project.
    fn methods_named(&mut self, from: &'p Module, name: &'p str) -> Rc<[Method<'p>]> {
        let program = self.program;
        let methods_in = |module: &'p Module| {
            let outlined = module
                .outline()
                .iter()
                .positions(|piece| piece.owner.is_some() && *piece.name == *name);
            let is_definition = |before: &str, after: &str| {
                before.ends_with([' ', '\t'])
                    && after.starts_with(['(', '<'])
                    && module.holds("class ")
            };
            let is_whole =
                module.outline().is_empty() && !module.parts_with(name, is_definition).is_empty();
            let lowered = is_whole
                .then(|| module.unit(None).routines())
                .into_iter()
                .flatten();
            let lowered = lowered
                .filter(|routine| routine.owner().is_some() && routine.name() == name)
                .map(Method::Lowered);
            outlined
                .map(|piece| Method::Outlined(module, piece))
                .chain(lowered)
                .collect_vec()
        };
        let search = || {
            program
                .mentioning(from, name)
                .into_iter()
                .flat_map(methods_in)
                .take(MOST_RELATIVES + 1)
                .collect()
        };
        self.classes
            .named
            .entry((std::ptr::from_ref(from.language).cast(), name))
            .or_insert_with(search)
            .clone()
    }

    /// For a receiver that nothing is known of: the few methods that have this name.
    pub(super) fn by_method_name(&mut self, callee: At<'p>, name: &'p str) -> Vec<Target<'p>> {
        // A name of one word is as likely to be a library's.
        if words_of(name).nth(1).is_none() || self.fuel < GLANCE {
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
