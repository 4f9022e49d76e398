//! Changes in place: assignments to a part of a variable, and calls that change what they are given.

use super::Flow;
use super::calls::Target;
use super::collections::product;
use super::frames::At;
use super::library::Operands;
use super::taint::{Origin, Taint};
use super::value::{Collection, Item, Key, Order, Presence, Shape, Text, Value, Variant};
use crate::rules::source::{Behaviour, VOCABULARY};
use crate::source::form::{Kind, NodeId, Op, Step, Takes};

/// Makes a part's new value from its old one. With no value, the part is removed.
type Change<'c, 'p> = &'c mut dyn FnMut(&mut Flow<'p>, Value<'p>) -> Option<Value<'p>>;

impl<'p> Flow<'p> {
    pub(super) fn stored(
        &mut self,
        at: At<'p>,
        before: NodeId,
        path: &'p [Step],
        value: Option<NodeId>,
    ) -> Value<'p> {
        let before = self.value(at.to(before));
        let written = value.map_or(at, |value| at.to(value));
        let changed = self.changed(before, path, written, &mut |_, _| {
            value.map(|_| Shape::Later(written).into())
        });
        let changed = self.force(&changed);
        match self.rewrite_by_store(at, path, value) {
            Some(mark) => self.marked(&changed, mark, at),
            None => changed,
        }
    }

    pub(super) fn marked(&mut self, value: &Value<'p>, mark: Taint<'p>, at: At<'p>) -> Value<'p> {
        self.in_place(value, Kind::List, at, |_, list| list.mark([mark.clone()]))
    }

    /// Changes each shape that is or may be a collection.
    fn in_place(
        &mut self,
        value: &Value<'p>,
        kind: Kind,
        at: At<'p>,
        mut change: impl FnMut(&mut Self, &mut Collection<'p>),
    ) -> Value<'p> {
        let changed = value
            .0
            .iter()
            .map(|variant| match Self::changeable(variant, kind, at) {
                Some(mut collection) => {
                    change(self, &mut collection);
                    collection.into()
                }
                None => Value::from(variant.clone()),
            });
        changed.collect()
    }

    fn changeable(variant: &Variant<'p>, kind: Kind, at: At<'p>) -> Option<Collection<'p>> {
        let is_data = matches!(
            variant.shape,
            Shape::Unknown | Shape::Foreign | Shape::Fixed
        );
        variant.collection().or_else(|| {
            is_data.then(|| Collection::new(kind, at, vec![Item::unseen(&variant.shape, at)]))
        })
    }

    /// `value` with `change` made to its part at `path`.
    fn changed(
        &mut self,
        value: Value<'p>,
        path: &'p [Step],
        at: At<'p>,
        change: Change<'_, 'p>,
    ) -> Value<'p> {
        let Some((step, rest)) = path.split_first() else {
            return change(self, value).unwrap_or_else(Value::unknown);
        };
        let position = if let Step::Index(key) = step {
            self.index_written(at.to(*key))
        } else {
            None
        };
        let key = match step {
            Step::Field(name) => Key::Name(name.clone()),
            Step::Index(key) if position.is_none() => self.key(at.to(*key)),
            _ => Key::None,
        };
        let kind = if matches!(key, Key::Name(_))
            || (matches!(key, Key::Computed(_)) && rest.is_empty())
        {
            Kind::Map
        } else {
            Kind::List
        };
        let mut part = |flow: &mut Self, old: &Value<'p>| match rest {
            [] => change(flow, old.clone()),
            _ => flow.step(|flow| {
                let old = flow.force(old);
                flow.changed(old, rest, at, change)
            }),
        };
        self.in_place(&value, kind, at, |flow, collection| match (step, &key) {
            (Step::Slice { .. }, _) => {}
            (_, Key::Name(name)) => {
                let old = match (collection.find(|key| key == &**name), step) {
                    (Some(item), _) => item.value.clone(),
                    (None, Step::Field(name))
                        if collection.instance.is_some() && !rest.is_empty() =>
                    {
                        flow.field(&collection.clone().into(), name, at)
                    }
                    (None, _) => Value::unknown(),
                };
                match part(flow, &old) {
                    Some(new) => collection.put(flow.item(key.clone(), new, at)),
                    None => collection.items.retain(|item| item.name() != Some(name)),
                }
            }
            (Step::End, _) | (_, Key::Computed(_)) if rest.is_empty() => {
                let item = part(flow, &Value::unknown()).map(|new| flow.item(key.clone(), new, at));
                item.into_iter().for_each(|item| collection.put(item));
            }
            _ => flow.change_items(collection, position, step, rest, at, &mut part),
        })
    }

    /// A position that is written as a number, or as the length less one.
    fn index_written(&mut self, key: At<'p>) -> Option<f64> {
        match key.site.definition().op() {
            Op::Number(position) => Some(*position),
            _ => self
                .distance_from_end(key)
                .and_then(|distance| self.value(distance).number())
                .map(|distance| -distance),
        }
    }

    fn change_items(
        &mut self,
        list: &mut Collection<'p>,
        position: Option<f64>,
        step: &Step,
        rest: &[Step],
        at: At<'p>,
        change: &mut dyn FnMut(&mut Self, &Value<'p>) -> Option<Value<'p>>,
    ) {
        let edits_content = rest
            .iter()
            .any(|step| matches!(step, Step::Field(name) if VOCABULARY.content_keys.has(name)));
        let index = position.and_then(|position| Self::place_of(list, position));
        let changed = match (index, position) {
            (Some(index), _) => index..index + 1,
            (None, Some(0.0)) if rest.is_empty() => {
                let first =
                    change(self, &Value::unknown()).map(|value| self.item(Key::None, value, at));
                return list.items.splice(..0, first).for_each(drop);
            }
            (None, Some(position)) if position < 0.0 => {
                list.items.len().saturating_sub(1)..list.items.len()
            }
            (None, Some(_)) => 0..list.items.len().min(1),
            (None, None) => 0..list.items.len(),
        };
        for item in &mut list.items[changed] {
            let old = if position.is_none() {
                self.taken(item)
            } else {
                item.value.clone()
            };
            let Some(new) = change(self, &old) else {
                continue;
            };
            item.value = if index.is_some() {
                new
            } else {
                Shape::Either((None, new, item.value.clone()).into()).into()
            };
            item.is_replayed |= edits_content
                && matches!(step, Step::Each(_))
                && !Self::is_chosen_by_position(at.site);
        }
    }

    pub(super) fn called(
        &mut self,
        before: At<'p>,
        path: &'p [Step],
        call: At<'p>,
        argument: Option<usize>,
    ) -> Value<'p> {
        let before = self.value(before);
        let can_change = |shape: &Shape| match shape {
            Shape::Text(_) => call.site.library().mutable_text,
            Shape::Nothing => call.site.library().mutable_text && argument.is_some(),
            shape => matches!(
                shape,
                Shape::Collection(_) | Shape::Unknown | Shape::Foreign | Shape::Fixed
            ),
        };
        let Op::Call { arguments, .. } = call.site.op() else {
            return before;
        };
        if !before.shapes().any(can_change) {
            return before;
        }
        let mut after: Option<Value> = None;
        for target in self.targets(call).iter() {
            let new = match (target, argument) {
                (Target::Library(behaviour, Some(_)), None)
                | (Target::Library(behaviour, None), Some(0))
                    if behaviour.changes_subject() =>
                {
                    self.changed(before.clone(), path, call, &mut |flow, old| {
                        let subject = flow.force(&old);
                        let operands = Operands {
                            subject,
                            ..flow.operands(call, argument.is_none().then(Value::default))?
                        };
                        Some(flow.change(*behaviour, &operands))
                    })
                }
                (Target::Library(Behaviour::Execute, template), Some(0)) => {
                    self.changed(before.clone(), path, call, &mut |flow, old| {
                        let (old, rendered) = (
                            flow.force(&old),
                            flow.behave(Behaviour::Render, call, template.clone()),
                        );
                        Some(
                            [flow.text(&old, call), flow.text(&rendered, call)]
                                .into_iter()
                                .collect::<Text>()
                                .into(),
                        )
                    })
                }
                (Target::Library(Behaviour::Decode, _), Some(1)) => {
                    self.in_place(&before, Kind::Map, call, |_, parsed| {
                        parsed.put(Item::unseen(&Shape::Fixed, call))
                    })
                }
                (
                    Target::Function {
                        closure,
                        guessed: false,
                    },
                    Some(position),
                ) => {
                    let parameters = &closure.routine.function().parameters;
                    let parameter = match arguments[position].name() {
                        Some(name) => parameters.iter().find(|parameter| parameter.name == *name),
                        None => parameters
                            .get(position)
                            .filter(|parameter| parameter.takes == Takes::One),
                    };
                    let Some((version, frame)) = parameter.and_then(|parameter| {
                        Some((parameter.changed?, self.enter(call, closure)?))
                    }) else {
                        continue;
                    };
                    let new = self.value(At {
                        site: closure.routine.site().to(version),
                        frame,
                    });
                    if new.is(&self.value(call.to(arguments[position].value))) {
                        continue;
                    }
                    self.changed(before.clone(), path, call, &mut |_, _| Some(new.clone()))
                }
                _ => continue,
            };
            after = Some(match after {
                Some(other) => self.choose(None, other, new),
                None => new,
            });
        }
        after.unwrap_or(before)
    }

    /// The subject of a call, once the call has changed it.
    pub(super) fn change(&mut self, behaviour: Behaviour, operands: &Operands<'p>) -> Value<'p> {
        let (at, subject) = (operands.at, &operands.subject);
        let changed = subject
            .0
            .iter()
            .map(|variant| match (&variant.shape, behaviour) {
                (Shape::Text(_), Behaviour::Shuffle) => {
                    Text::varying(Origin::Random, at.site).into()
                }
                (Shape::Text(_), Behaviour::Append | Behaviour::Extend | Behaviour::Insert)
                | (_, Behaviour::Write) => {
                    let before = self.text(&variant.clone().into(), operands.subject_at);
                    [before, self.concat(operands.positional())]
                        .into_iter()
                        .collect::<Text>()
                        .into()
                }
                _ => {
                    let is_keyed = matches!(
                        (behaviour, operands.name),
                        (Behaviour::Default, _) | (_, "update" | "assign" | "set")
                    );
                    match Self::changeable(
                        variant,
                        if is_keyed { Kind::Map } else { Kind::List },
                        operands.subject_at,
                    ) {
                        Some(collection) => self
                            .change_collection(behaviour, collection, operands)
                            .into_iter()
                            .map(Value::from)
                            .collect(),
                        None => Value::from(variant.clone()),
                    }
                }
            });
        changed.collect()
    }

    fn change_collection(
        &mut self,
        behaviour: Behaviour,
        mut subject: Collection<'p>,
        operands: &Operands<'p>,
    ) -> Vec<Collection<'p>> {
        let at = operands.at;
        let is_map = subject.kind == Kind::Map;
        match (behaviour, &operands.positional().collect::<Vec<_>>()[..]) {
            (Behaviour::Insert | Behaviour::Default, &[key, value]) if is_map => {
                let key = self.key(key);
                let item = self.item(key, Shape::Later(value).into(), value);
                subject.put(
                    if behaviour == Behaviour::Default
                        && subject.find(|name| Some(name) == item.name()).is_some()
                    {
                        item.at_most(Presence::Sometimes)
                    } else {
                        item
                    },
                );
            }
            (Behaviour::Insert, &[position, value]) => {
                let item = self.item(Key::None, Shape::Later(value).into(), value);
                let index = self
                    .value(position)
                    .number()
                    .filter(|&index| index >= 0.0)
                    .map_or(usize::MAX, |index| index as usize);
                subject.items.insert(index.min(subject.items.len()), item);
            }
            (Behaviour::Append | Behaviour::Insert, _) => {
                return self.filled(vec![subject], at, operands.entries);
            }
            (Behaviour::Prepend, _) => {
                let starts = self.filled(
                    vec![Collection {
                        items: Vec::new(),
                        ..subject.clone()
                    }],
                    at,
                    operands.entries,
                );
                return product(starts, &[subject]);
            }
            (Behaviour::Extend, sources) => {
                let named = if operands.entries.iter().any(|entry| entry.name().is_some()) {
                    operands.entries
                } else {
                    &[]
                };
                let mut ways = vec![subject];
                for &source in sources {
                    let value = self.value(source);
                    ways = product(
                        ways,
                        &if is_map {
                            self.records(&value, source)
                        } else {
                            self.listed(&value, source)
                        },
                    );
                }
                return self.filled(ways, at, named);
            }
            (Behaviour::Remove, &[key, ..]) if is_map => {
                let name = self.value(key).literal();
                subject
                    .items
                    .retain(|item| item.name().is_none() || item.name() != name.as_deref());
            }
            (Behaviour::Remove | Behaviour::Drain, _) => {
                subject.mark(self.trim_by_removal(behaviour, operands));
                // Which items are left is not known, but each may be.
                for item in &mut subject.items {
                    item.presence = item.presence.max(Presence::Sometimes);
                }
            }
            (Behaviour::Sort, _) => sort(&mut subject),
            (Behaviour::Shuffle, _) => subject.mark([Taint::new(Origin::Random, at.site)]),
            (Behaviour::Each, _) => self.change_each(&mut subject, operands),
            _ => {}
        }
        vec![subject]
    }

    /// `items.forEach(item => …)`, where the callback changes its item.
    fn change_each(&mut self, list: &mut Collection<'p>, operands: &Operands<'p>) {
        let Some(callback) = self.callback(operands) else {
            return;
        };
        let Some(version) = callback
            .routine
            .function()
            .parameters
            .first()
            .and_then(|parameter| parameter.changed)
        else {
            return;
        };
        for item in &mut list.items {
            let old = self.taken(item);
            if let Some(frame) =
                self.enter_callback(operands.at, &callback, &[old], Some(operands.subject_at))
            {
                item.value = self.value(At {
                    site: callback.routine.site().to(version),
                    frame,
                });
            }
        }
    }
}

/// Sorting makes the order depend on the items alone, wherever they came from.
pub(super) fn sort(list: &mut Collection) {
    list.marks.retain(|mark| !mark.is_about_order());
    list.items
        .iter_mut()
        .for_each(|item| item.is_settled = true);
    if matches!(list.order, Order::Hashed(_)) {
        list.order = Order::AsFilled;
    }
}
