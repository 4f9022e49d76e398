//! Library calls that change their subject: `append`, `sort`, `update` and their kin.

use super::Flow;
use super::collections::product;
use super::frames::At;
use super::library::Operands;
use super::taint::{Origin, Taint};
use super::value::{Collection, Key, Order, Presence, Shape, Text, Value};
use crate::rules::source::Behaviour;
use crate::source::form::Kind;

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

/// Only a list can be sorted in place. One that is left as it was stays the very same, so that
/// no branch seems to have chosen it.
pub(super) fn sorted<'p>(value: &Value<'p>) -> Value<'p> {
    let may_vary =
        |list: &Collection| list.kind == Kind::List && list.marks.iter().any(Taint::is_about_order);
    let variants = value
        .0
        .iter()
        .map(|variant| match variant.collection().filter(may_vary) {
            Some(mut list) => {
                sort(&mut list);
                list.into()
            }
            None => Value::from(variant.clone()),
        });
    variants.collect()
}

impl<'p> Flow<'p> {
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
                    .glance(position)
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
            (Behaviour::Reverse, _) => subject.items.reverse(),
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
