//! The places that give a field or a global its value.

use std::rc::Rc;

use itertools::Itertools;

use super::types::Search;
use super::usage::Question;
use super::{ClassRef, FunctionRef, Program, Resolver, Site, Unit, Usage, dotted_path};
use crate::rules::source::Behaviour;
use crate::source::ir::Entry;
use crate::source::ir::{Naming, Op, Role, Step};

#[derive(Clone, Copy)]
pub(in crate::source) enum Write<'p> {
    /// The expression beside the field's declaration.
    Initializer(FunctionRef<'p>),
    /// A literal, a call of a class with no constructor, or of a derived setter.
    Construction(Site<'p>),
    /// An assignment or a mutating call, in whose path the field is at `depth`. It is `own` if
    /// that path starts at the receiver of one of the class's methods.
    Change {
        site: Site<'p>,
        depth: usize,
        is_own: bool,
    },
}

impl<'p> Write<'p> {
    /// The expression that it gives a field as a whole.
    pub fn value(self, field: &str) -> Option<Site<'p>> {
        match self {
            Self::Initializer(function) => Some(function.unit.at(function.ir().result)),
            Self::Construction(made) => {
                let is_it = |it: &&Entry| it.name().is_some_and(|key| **key == *field);
                Some(made.to(made.entries().iter().find(is_it)?.value))
            }
            Self::Change { site, depth, .. } => match site.op() {
                Op::Store { path, value, .. } if path.len() == depth + 1 => {
                    Some(site.to((*value)?))
                }
                _ => None,
            },
        }
    }
}

impl<'p> Resolver<'p> {
    /// What the classes of a family themselves write to a field.
    pub fn own_writes(&self, class: ClassRef<'p>, field: &'p str) -> Rc<[Write<'p>]> {
        self.own_writes.get((class, field), || {
            let methods = self
                .family(class)
                .into_iter()
                .flat_map(|class| self.methods(class).to_vec());
            let functions = methods
                .filter(|method| method.may_mention(field))
                .filter_map(|it| it.function());
            let writes = |function: FunctionRef<'p>| match function.role() {
                Role::Initializer if function.name() == field => vec![Write::Initializer(function)],
                _ if function.ir().changed_receiver.is_none() => Vec::new(),
                _ => {
                    let changes = function
                        .naming(Naming::Changes, field)
                        .filter(|&site| depth_of(site, field) == Some(0) && is_of_receiver(site));
                    changes
                        .map(|site| Write::Change {
                            site,
                            depth: 0,
                            is_own: true,
                        })
                        .collect()
                }
            };
            let copied = self.constructor(class).and_then(copy_into_receiver);
            functions.flat_map(writes).chain(copied).collect()
        })
    }

    /// Every write of a field, from inside its class and from outside.
    pub fn writes(&self, class: ClassRef<'p>, field: &'p str) -> Rc<[Write<'p>]> {
        self.writes.get((class, field), || {
            let home = class.unit.module;
            let changes = self.changes.get((home.language.table, field), || {
                changes_in(self.program.search(home, field, Usage::FieldChanged), field).into()
            });
            let writes = self.writes_among(class, field, &changes, Search::CALLERS);
            writes
                .iter()
                .copied()
                .chain(self.setter_calls(class, field))
                .collect()
        })
    }

    /// The calls of a field's derived setter, each of which gives a new object.
    fn setter_calls(&self, class: ClassRef<'p>, field: &'p str) -> Vec<Write<'p>> {
        let home = class.unit.module;
        if !home.library.setter_derives.iter().any(|it| home.holds(it))
            || self.method(class, field).is_some()
        {
            return Vec::new();
        }
        let modules = self
            .program
            .mentioning(home, class.name(), Question::Mentioned);
        let units = Program::units_with(&modules, field, Usage::Called).into_iter();
        let is_ours = |call: &Site<'p>| match self.operands_of(*call) {
            Some((Behaviour::Setter, Some(object))) => self
                .types(object)
                .iter()
                .any(|it| it.class() == Some(class)),
            _ => false,
        };
        let calls = units.flat_map(|unit| unit.naming(Naming::Calls, field));
        calls.filter(is_ours).map(Write::Construction).collect()
    }

    /// The writes from which a field's type is inferred: those of the files that name its class.
    /// To find the others takes the types of all that changes a field of that name, and those take more.
    pub(super) fn typing_writes(&self, class: ClassRef<'p>, field: &'p str) -> Rc<[Write<'p>]> {
        let modules = self
            .program
            .mentioning(class.unit.module, class.name(), Question::Mentioned);
        let units = Program::units_with(&modules, field, Usage::FieldChanged);
        self.writes_among(class, field, &changes_in(units, field), Search::Local)
    }

    /// Whether only a parser or a framework gives a field its value.
    pub fn is_filled_out_of_sight(&self, class: ClassRef<'p>, field: &'p str) -> bool {
        let is_default = |write: &Write| matches!(write, Write::Initializer(_));
        self.writes(class, field).iter().all(is_default)
    }

    /// Whether a field keeps what its object's constructor gave it.
    pub fn is_set_once(&self, class: ClassRef<'p>, field: &'p str) -> bool {
        self.writes(class, field).iter().all(|write| match write {
            Write::Change { site, .. } => site.function().role() == Role::Constructor,
            _ => true,
        })
    }

    /// The objects that are made, the class's own writes, and those of `changes` that are to its objects.
    fn writes_among(
        &self,
        class: ClassRef<'p>,
        field: &'p str,
        changes: &[Site<'p>],
        search: Search,
    ) -> Rc<[Write<'p>]> {
        let below = std::iter::once(class).chain(self.descendants(class).to_vec());
        let plain = below.filter(|&class| self.constructor(class).is_none());
        let made = plain.flat_map(|class| self.constructions(class).to_vec());
        let (made, own) = (
            made.map(Write::Construction).collect_vec(),
            self.own_writes(class, field),
        );
        let family = self.family(class);
        let write = |&site: &Site<'p>| {
            let depth = depth_of(site, field)?;
            let (Op::Store { before, path, .. }
            | Op::Called {
                before,
                path,
                argument: None,
                ..
            }) = site.op()
            else {
                return None;
            };
            let root = self.types_of(site.to(*before), search).to_vec();
            let holders = path[..depth]
                .iter()
                .try_fold(root, |types, step| match step {
                    Step::Field(name) => Some(
                        types
                            .into_iter()
                            .flat_map(|it| self.read_member(it, name, search))
                            .collect(),
                    ),
                    Step::Index(_) => Some(
                        types
                            .into_iter()
                            .flat_map(|it| self.items(it, None, search))
                            .collect(),
                    ),
                    _ => None,
                })?;
            let is_ours = holders
                .iter()
                .filter_map(|found| found.class())
                .any(|it| family.contains(&it));
            is_ours.then_some(Write::Change {
                site,
                depth,
                is_own: false,
            })
        };
        let outside = changes.iter().filter_map(write);
        made.into_iter()
            .chain(own.iter().copied())
            .chain(outside)
            .collect()
    }

    /// The functions that change a global, each with the version that it leaves.
    pub fn global_writes(&self, value: Site<'p>) -> Vec<(FunctionRef<'p>, Site<'p>)> {
        if matches!(
            value.op(),
            Op::Function(_) | Op::Class(_) | Op::Import { .. }
        ) {
            return Vec::new();
        }
        let writes = self.global_writes.get(value, || {
            let names = value.unit.graph.names_of(value.node);
            let modules = self.program.package(value.unit.module);
            let writes = names.into_iter().flat_map(|name| {
                let functions = Program::units_with(&modules, name, Usage::Changed)
                    .into_iter()
                    .flat_map(Unit::functions);
                functions.filter_map(move |function| {
                    let (_, version) = function
                        .ir()
                        .writes
                        .iter()
                        .find(|(written, _)| written == name)?;
                    Some((function, function.unit.at(*version)))
                })
            });
            writes.collect()
        });
        writes.to_vec()
    }
}

/// `Object.assign(this, options)` may write any field.
fn copy_into_receiver(constructor: FunctionRef<'_>) -> Option<Write<'_>> {
    let library = constructor.unit.module.library;
    let earlier = |version: &Site<'_>| match *version.op() {
        Op::Store { before, .. } | Op::Called { before, .. } => Some(before),
        _ => None,
    };
    let is_copy = |version: &Site<'_>| match version.op() {
        Op::Called {
            call,
            path,
            argument: Some(0),
            ..
        } if path.is_empty() => {
            let callee = version
                .to(*call)
                .named()
                .map(dotted_path)
                .unwrap_or_default();
            library.function(&callee.join(".")) == Some(Behaviour::Extend)
        }
        _ => false,
    };
    let last = constructor.unit.at(constructor.ir().changed_receiver?);
    let mut versions = std::iter::successors(Some(last), |it| Some(it.to(earlier(it)?)));
    Some(Write::Change {
        site: versions.find(is_copy)?,
        depth: 0,
        is_own: true,
    })
}

/// The changes of a field of this name, other than the receiver's own.
fn changes_in<'p>(units: Vec<Unit<'p>>, field: &str) -> Vec<Site<'p>> {
    let changes = units
        .into_iter()
        .flat_map(|unit| unit.naming(Naming::Changes, field));
    let is_outside = |&site: &Site<'p>| {
        depth_of(site, field).is_some_and(|depth| depth > 0 || !is_of_receiver(site))
    };
    changes.filter(is_outside).collect()
}

/// Where in the path of a change a field stands.
fn depth_of(change: Site, field: &str) -> Option<usize> {
    let (Op::Store { path, .. } | Op::Called { path, .. }) = change.op() else {
        return None;
    };
    let depth = path
        .iter()
        .position(|step| matches!(step, Step::Field(name) if **name == *field))?;
    match change.op() {
        // A library's method that only reads changes nothing.
        Op::Called {
            call,
            argument: None,
            ..
        } => {
            let behaviour = change
                .to(*call)
                .used_name()
                .and_then(|name| change.library().method(name));
            behaviour
                .is_none_or(|it| it.changes_subject())
                .then_some(depth)
        }
        _ => Some(depth),
    }
}

/// Whether a change is to the receiver of the method that it is in.
fn is_of_receiver(mut change: Site) -> bool {
    loop {
        change = match *change.op() {
            Op::Store { before, .. }
            | Op::Called { before, .. }
            | Op::Captured { before, .. }
            | Op::Carried { before, .. }
            | Op::Finished(before)
            | Op::Choice {
                otherwise: before, ..
            } => change.to(before),
            _ => return matches!(change.op(), Op::Receiver),
        };
    }
}
