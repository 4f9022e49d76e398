//! What a class is made of: its bases, its heirs, its methods, and the code that changes its members.

use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::Flow;
use super::classes::{ClassRef, Method, classes_in};
use super::members::write_in;
use super::structure::Sight;
use crate::source::form::NodeId;
use crate::source::program::{Module, Routine, Site};

pub(super) const MOST_RELATIVES: usize = 40;

/// `first` and all that `next` leads to from it, depth first.
fn family<'p>(
    first: ClassRef<'p>,
    next: impl Fn(ClassRef<'p>) -> Vec<ClassRef<'p>>,
) -> IndexSet<ClassRef<'p>> {
    let (mut found, mut pending) = (IndexSet::new(), vec![first]);
    while let Some(class) = pending.pop().filter(|_| found.len() <= MOST_RELATIVES) {
        if found.insert(class) {
            pending.extend(next(class).into_iter().rev());
        }
    }
    found
}

impl<'p> Flow<'p> {
    pub(super) fn owner_of(&self, method: Routine<'p>) -> Option<ClassRef<'p>> {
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

    fn class_named(&self, module: &'p Module, name: &'p str) -> Option<ClassRef<'p>> {
        if self.sight < Sight::Classes {
            return None;
        }
        self.structure.classes.get(&(module, name), || {
            let value = self
                .aside(Sight::Names)
                .in_modules(&self.program.package(module), name)?;
            classes_in(&value).pop()
        })
    }

    /// A class's own methods, and the expressions that give its fields their first values.
    pub(super) fn methods_of(&self, class: ClassRef<'p>) -> Arc<[Method<'p>]> {
        if self.sight < Sight::Classes {
            return Arc::default();
        }
        self.structure.methods.get(&class, || {
            let (name, home) = (class.name(), class.unit.module);
            let mut modules = self.program.package(home);
            if home.library.detached_methods {
                modules.extend(self.program.mentioning(home, name));
            }
            let beside = class
                .unit
                .routines()
                .filter(|routine| routine.owner() == Some(name));
            let mut methods = beside.map(Method::Lowered).collect_vec();
            for module in modules
                .into_iter()
                .unique()
                .filter(|module| module.mentions(name))
            {
                let owned = module.outline().iter().positions(|piece| {
                    piece.owner.as_deref() == Some(name) && !piece.name.is_empty()
                });
                let owned = owned
                    .map(|piece| Method::Outlined(module, piece))
                    .collect_vec();
                if module == home
                    || (!owned.is_empty() && self.class_named(module, name) == Some(class))
                {
                    methods.extend(owned);
                }
            }
            methods.into()
        })
    }

    fn bases(&self, class: ClassRef<'p>) -> Arc<[ClassRef<'p>]> {
        self.structure.bases.get(&class, || {
            let mut flow = self.aside(Sight::Names);
            let bases = class.class().bases.iter().flat_map(|&node| {
                let at = flow.frames.open(Site {
                    unit: class.unit,
                    node,
                });
                classes_in(&flow.value(at))
            });
            bases.collect()
        })
    }

    /// A class, and then its bases.
    pub(super) fn lineage(&self, class: ClassRef<'p>) -> Arc<[ClassRef<'p>]> {
        if self.sight < Sight::Classes {
            return [class].into();
        }
        self.structure.lineages.get(&class, || {
            family(class, |kin| self.bases(kin).to_vec())
                .into_iter()
                .collect()
        })
    }

    /// The classes that extend or implement a class, at any remove.
    pub(super) fn heirs(&self, class: ClassRef<'p>) -> Arc<[ClassRef<'p>]> {
        let library = class.unit.module.library;
        if self.sight < Sight::Classes || library.implicit_interfaces || library.detached_methods {
            return Arc::default();
        }
        self.structure.heirs.get(&class, || {
            family(class, |kin| self.children(kin))
                .into_iter()
                .skip(1)
                .collect()
        })
    }

    fn children(&self, class: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        let modules = self
            .program
            .mentioning(class.unit.module, class.name())
            .into_iter();
        let units = modules
            .filter(|module| self.program.may_extend(module, class.name()))
            .map(|module| module.unit(None));
        let names_it = |child: &ClassRef| {
            let mut bases = child.class().bases.iter();
            bases.any(|&base| {
                child
                    .unit
                    .graph
                    .last_name(base)
                    .is_some_and(|name| **name == *class.name())
            })
        };
        units
            .flat_map(ClassRef::all_in)
            .filter(|child| names_it(child) && self.bases(*child).contains(&class))
            .collect()
    }

    /// Every method of this name in the project.
    pub(super) fn methods_named(&self, from: &'p Module, name: &'p str) -> Arc<[Method<'p>]> {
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
        self.structure
            .namesakes
            .get(&(from.language.table, name), || {
                let modules = self.program.mentioning(from, name).into_iter();
                modules
                    .flat_map(methods_in)
                    .take(MOST_RELATIVES + 1)
                    .collect()
            })
    }

    /// The methods that change a member, with its last version in each.
    pub(super) fn member_writes(
        &self,
        class: ClassRef<'p>,
        name: &'p str,
    ) -> Arc<[(Routine<'p>, NodeId)]> {
        if self.sight < Sight::Classes {
            return Arc::default();
        }
        self.structure.writes.get(&(class, name), || {
            let lineage = self.lineage(class);
            let methods = lineage
                .iter()
                .flat_map(|&kin| self.methods_of(kin).to_vec());
            methods
                .filter(|method| method.may_use(name))
                .filter_map(|method| write_in(method.routine()?, name, true))
                .collect()
        })
    }

    /// Whether code that names a class assigns to a member of this name on anything but itself.
    pub(super) fn is_set_from_outside(&self, class: ClassRef<'p>, name: &'p str) -> bool {
        let assigns = |before: &str, after: &str| {
            before
                .strip_suffix('.')
                .is_some_and(|object| !object.ends_with("self") && !object.ends_with("this"))
                && (after.starts_with(" = ") || after.starts_with(" += "))
        };
        self.structure.set_from_outside.get(&(class, name), || {
            let modules = self.program.mentioning(class.unit.module, class.name());
            modules
                .iter()
                .any(|module| module.mentions(name) && !module.parts_with(name, assigns).is_empty())
        })
    }
}
