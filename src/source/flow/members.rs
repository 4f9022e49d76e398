//! Fields, and the values that outlive a call: an object's members and a file's globals.
//!
//! Such a cell holds its first value, changed in any order by any function that writes to it.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Flow;
use super::budget::Question;
use super::classes::{ClassRef, Instance};
use super::frames::{At, Frame};
use super::loops::Growth;
use super::taint::{Hop, Trail};
use super::value::{Closure, Collection, Item, Key, Presence, Shape, Value, Variant};
use crate::rules::source::VOCABULARY;
use crate::source::facts::Lifetime;
use crate::source::form::{Guard, Kind, NodeId, Role};
use crate::source::program::{Module, Routine, Unit};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder<'p> {
    Module(&'p Module),
    /// With the id of the item that the member was last seen to be given.
    Object(Instance<'p>, Option<usize>),
}

pub(super) type Cell<'p> = (Holder<'p>, &'p str);
pub(super) type Cells<'p> = FxHashMap<Cell<'p>, Option<Value<'p>>>;

pub(super) fn write_in<'p>(
    routine: Routine<'p>,
    name: &str,
    is_member: bool,
) -> Option<(Routine<'p>, NodeId)> {
    let write = routine
        .function()
        .writes
        .iter()
        .find(|write| write.is_member == is_member && *write.name == *name)?;
    Some((routine, write.version))
}

impl<'p> Flow<'p> {
    pub(super) fn field(&mut self, base: &Value<'p>, name: &'p str, at: At<'p>) -> Value<'p> {
        let fields = base.0.iter().map(|variant| match &variant.shape {
            Shape::Collection(object) if object.instance.is_some() => {
                self.member(variant, name, at)
            }
            Shape::Collection(list) if list.kind != Kind::Map => Value::unknown(),
            Shape::Collection(record) => self.entry(record, name).along(&variant.trail),
            Shape::Named(from, path) => self.in_namespace(*from, path, name, at),
            Shape::Class(class) => self.static_member(*class, name, at),
            Shape::Text(_) => self.part_of_time(variant, name, at),
            Shape::Fixed | Shape::Foreign => variant.shape.clone().into(),
            Shape::Nothing => Value::default(),

            _ => Value::unknown(),
        });
        let lifetime = if VOCABULARY.stamp_keys.has(name) {
            Lifetime::Stored
        } else {
            Lifetime::Request
        };
        fields
            .collect::<Value>()
            .or_unknown()
            .along(&Trail::default().lasting(lifetime))
    }

    /// What a record has under `name`.
    fn entry(&mut self, record: &Collection<'p>, name: &str) -> Value<'p> {
        if let Some(item) = record.find(|key| key == name) {
            let value = self.force(&item.value);
            return if item.presence == Presence::Always {
                value
            } else {
                value.or(Shape::Nothing.into())
            };
        }
        let unnamed = record
            .items
            .iter()
            .filter(|item| matches!(item.key, Key::Computed(_) | Key::Others { .. }));
        // A message that is copied key by key has its id and its time among the candidates.
        let is_guess =
            |item: &Item| matches!(item.key, Key::Computed(_)) && VOCABULARY.content_keys.has(name);
        unnamed
            .map(|item| {
                self.force(&item.value)
                    .along(&Trail::default().guessing(is_guess(item)))
            })
            .collect::<Value>()
            .or_unknown()
    }

    fn static_member(&mut self, class: ClassRef<'p>, name: &'p str, at: At<'p>) -> Value<'p> {
        match self.inherited_method(class, name) {
            Some(routine) if routine.function().header.role == Role::Initializer => {
                self.call_back(at, &Closure::of(routine), &[], None)
            }
            Some(routine) => Shape::Function(Closure::of(routine)).into(),
            None if name == "default" => Shape::Class(class).into(),
            None => Shape::Named(None, format!("{}.{name}", class.name()).into()).into(),
        }
    }

    fn member(&mut self, variant: &Variant<'p>, name: &'p str, at: At<'p>) -> Value<'p> {
        let Some((object, instance)) = variant
            .collection()
            .and_then(|object| Some((object.clone(), object.instance?)))
        else {
            return Value::unknown();
        };
        let own = object.find(|key| key == name).cloned();
        let lineage = self.lineage(instance.class);
        let declared = lineage.iter().find_map(|kin| {
            Some((
                *kin,
                kin.class()
                    .fields
                    .iter()
                    .find(|(field, _)| **field == *name)?,
            ))
        });
        // Rust has a field and a method of one name side by side, and only the method is ever called.
        let is_field = own.is_some() || declared.is_some();
        let wants_field = is_field && at.site.library().detached_methods && !self.is_callee(at);
        let closures = if wants_field {
            Vec::new()
        } else {
            self.dispatch(&object, name)
        };
        let (initializers, methods): (Vec<_>, Vec<_>) = closures
            .into_iter()
            .partition(|closure| closure.routine.function().header.role == Role::Initializer);
        if !methods.is_empty() {
            let results =
                methods
                    .into_iter()
                    .map(|method| match method.routine.function().header.role {
                        Role::Getter => self.call_back(at, &method, &[], None),
                        _ => Shape::Function(method).into(),
                    });
            return results.collect();
        }
        let cell = (
            Holder::Object(instance, own.as_ref().map(|item| item.id)),
            name,
        );
        if self.budget.can_reuse(Question::Cell(cell))
            && let Some(known) = self.cells.get(&cell)
        {
            return known.clone().unwrap_or_else(Value::unknown);
        }
        self.cells.insert(cell, None);
        let attempt = self.budget.attempt();
        let mut first = own
            .as_ref()
            .map(|item| self.force(&item.value))
            .unwrap_or_default();
        if own.is_none_or(|item| item.presence != Presence::Always) {
            first = first.or(self.first_value(cell, &object, &initializers, at));
        }
        let mut first = first.or_unknown();
        if let Some((site, declared)) =
            declared.and_then(|(kin, (_, declared))| kin.site().zip(declared.as_ref()))
        {
            first = self.conform(first, declared, site);
        }
        let writes = self.member_writes(instance.class, name);
        let writes = writes
            .iter()
            .copied()
            .filter(|(writer, _)| !writer.is_constructor());
        let value = self.with_writes(cell, first, writes.collect(), Some(Rc::new(object)));
        self.budget.conclude(Question::Cell(cell), attempt);
        self.cells.insert(cell, Some(value.clone()));
        value
    }

    fn is_callee(&self, field: At<'p>) -> bool {
        let next = field.site.unit.graph.nodes_after(field.site.node).next();
        next.is_some_and(|(call, _)| field.site.to(call).named() == Some(field.site))
    }

    /// What a member is given when its object is made.
    fn first_value(
        &mut self,
        cell: Cell<'p>,
        object: &Collection<'p>,
        initializers: &[Closure<'p>],
        at: At<'p>,
    ) -> Value<'p> {
        let (name, Some(Instance { class, made })) = (cell.1, object.instance) else {
            return Value::default();
        };
        let mut value: Value = initializers
            .iter()
            .map(|initializer| self.call_back(at, initializer, &[], None))
            .collect();
        self.cells.insert(cell, Some(value.clone().or_unknown()));
        let writes = self.member_writes(class, name);
        if let Some((routine, version)) = writes
            .iter()
            .copied()
            .find(|(writer, _)| writer.is_constructor())
        {
            let closure = Closure {
                receiver: Some(Rc::new(object.clone())),
                ..Closure::of(routine)
            };
            let own_call = made.filter(|_| self.constructor(class) == Some(routine));
            let frame = own_call.and_then(|call| self.enter(call, &closure));
            let frame = frame.unwrap_or_else(|| self.frames.add(Frame::open(Closure::of(routine))));
            let site = routine.site().to(version);
            value = self
                .value(At { site, frame })
                .along(&Trail::hop(site, Hop::Kept(name)).lasting(Lifetime::Object));
        }
        let is_message = class
            .class()
            .fields
            .iter()
            .any(|(field, _)| field.eq_ignore_ascii_case("role"));
        if made.is_some()
            || is_message
            || (self.constructor(class).is_some() && !self.is_set_from_outside(class, name))
        {
            return value;
        }
        // Any object of the class may be meant, so each place that makes one may have set the member.
        let mut given = Vec::new();
        for &site in self.creations(class).iter() {
            let creation = self.frames.open(site);
            let completed = creation.site.unit.graph.completed.get(&creation.site.node);
            if !crate::source::sinks::may_set(creation.site, name) {
                continue;
            }
            let objects = self
                .value(completed.map_or(creation, |&node| creation.to(node)))
                .collections();
            given.extend(
                objects
                    .iter()
                    .filter_map(|object| object.find(|key| key == name))
                    .cloned(),
            );
        }
        let is_guess = given.len() > 1
            && (self.methods_of(class).is_empty()
                || (!at.site.library().mutable_text && self.constructor(class).is_none()));
        for item in given.into_iter().unique_by(|item| item.id) {
            let kept = Trail::hop(item.at.site, Hop::Kept(name))
                .lasting(Lifetime::Object)
                .guessing(is_guess);
            value = value.or(self.force(&item.value).along(&kept));
        }
        value
    }

    pub(super) fn global_writes(module: &'p Module, name: &str) -> Vec<(Routine<'p>, NodeId)> {
        let may_write = |before: &str, after: &str| {
            before.ends_with("global ")
                || after.starts_with(['.', '['])
                || ["=", "+", "|="]
                    .iter()
                    .any(|sign| after.trim_start().starts_with(sign))
        };
        let units = module
            .parts_with(name, may_write)
            .into_iter()
            .map(|part| module.unit(part));
        units
            .flat_map(Unit::routines)
            .filter_map(|routine| write_in(routine, name, false))
            .collect()
    }

    pub(super) fn with_global_writes(
        &mut self,
        cell: Cell<'p>,
        module: &'p Module,
        first: Value<'p>,
    ) -> Value<'p> {
        self.with_writes(cell, first, Self::global_writes(module, cell.1), None)
    }

    fn with_writes(
        &mut self,
        cell: Cell<'p>,
        first: Value<'p>,
        writes: Vec<(Routine<'p>, NodeId)>,
        receiver: Option<Rc<Collection<'p>>>,
    ) -> Value<'p> {
        self.cells.insert(cell, Some(first.clone()));
        let mut value = first.clone();
        for (routine, version) in writes {
            if self.budget.is_spent() {
                return value.or(Value::unknown());
            }
            let frame = self.frames.add(Frame::open(Closure {
                receiver: receiver.clone(),
                ..Closure::of(routine)
            }));
            let at = At {
                site: routine.site().to(version),
                frame,
            };
            let after = self.further(at);
            if after.is(&first) {
                continue;
            }
            let mut growth = Growth {
                is_stored: true,
                ..Growth::default()
            };
            if after.is_collection() && !self.has_messages(&after) {
                self.order_of_callers(at, &mut growth);
            }
            let after = self.grown(&first, after, &growth, 0);
            value = self.choose(
                None,
                value,
                after.along(&Trail::default().lasting(Lifetime::Object)),
            );
        }
        value
    }

    /// A method that adds one item for each call adds them in the order of the loop that calls it.
    fn order_of_callers(&mut self, at: At<'p>, growth: &mut Growth<'p>) {
        for caller in self.callers_of_frame(at) {
            let call = self.frames.open(caller.call);
            let graph = call.site.unit.graph;
            for guard in graph.guards(call.site.node) {
                if let Guard::Loop(within) = guard
                    && let Some(over) = graph.loops[within].over
                {
                    let marks = self
                        .growth_over(call.to(over))
                        .marks
                        .into_iter()
                        .filter(|mark| mark.is_about_order());
                    growth.marks.extend(marks.map(|mark| {
                        mark.along(&Trail::hop(
                            call.site,
                            Hop::Passed(at.site.routine().name()),
                        ))
                    }));
                }
            }
        }
    }
}
