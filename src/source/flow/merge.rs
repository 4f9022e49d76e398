//! Where ways meet: the ends of branches, and the rounds of loops.

use std::rc::Rc;

use super::Flow;
use super::frames::{At, Frame};
use super::taint::{Hop, Origin, Taint, Trail, add_taints};
use super::value::{Closure, Collection, Item, Key, Presence, Shape, Text, Value, Variant};
use crate::source::facts::{Disorder, Lifetime};
use crate::source::form::{FunctionId, Kind, NodeId, Op};
use crate::source::program::Routine;

/// How many records deep a loop's additions are looked for.
const DEEPEST_GROWTH: usize = 3;

/// What is true of the items that are added to a value again and again.
#[derive(Default)]
pub(super) struct Growth<'p> {
    pub marks: Vec<Taint<'p>>,
    pub is_settled: bool,
    pub is_replayed: bool,
    /// They stay there from one request to the next.
    pub is_stored: bool,
    /// The value is known to be built on what it was.
    pub accumulates: bool,
    /// The loop is still running, so that its next request has more of them.
    pub is_ongoing: bool,
}

fn is_tagged(record: &Collection) -> bool {
    record.instance.is_some()
        || record
            .find(|key| {
                ["role", "type", "name"]
                    .iter()
                    .any(|tag| key.eq_ignore_ascii_case(tag))
            })
            .is_some()
}

fn share_an_item(one: &Collection, other: &Collection) -> bool {
    one.items
        .iter()
        .any(|item| other.items.iter().any(|twin| twin.id == item.id))
}

/// `other` as another version of `collection`, if it can be one.
fn version_of<'p>(collection: &Collection<'p>, other: &Variant<'p>) -> Option<Collection<'p>> {
    let with = |items| Collection {
        items,
        marks: Vec::new(),
        ..collection.clone()
    };
    let is_options = collection.kind == Kind::Map && !is_tagged(collection);
    match &other.shape {
        Shape::Collection(twin) => {
            let are_alike = (twin.kind == Kind::Map) == (collection.kind == Kind::Map)
                && twin.instance == collection.instance;
            let is_either_empty = twin.items.is_empty() || collection.items.is_empty();
            let are_related = is_either_empty
                || (is_options && !is_tagged(twin))
                || share_an_item(collection, twin);
            other.collection().filter(|_| are_alike && are_related)
        }
        Shape::Nothing | Shape::Flag(false) if is_options => Some(with(Vec::new())),
        Shape::Unknown | Shape::Foreign | Shape::Fixed if collection.items.len() > 1 => collection
            .items
            .iter()
            .find(|item| item.id == 0)
            .map(|unseen| with(vec![unseen.clone()])),
        _ => None,
    }
}

impl<'p> Flow<'p> {
    pub(super) fn choice(
        &mut self,
        condition: At<'p>,
        then: NodeId,
        otherwise: NodeId,
    ) -> Value<'p> {
        match self.truth(condition) {
            Some(truth) => self.value(condition.to(if truth { then } else { otherwise })),
            None => {
                let (then, otherwise) = (
                    self.value(condition.to(then)),
                    self.value(condition.to(otherwise)),
                );
                self.choose(Some(condition), then, otherwise)
            }
        }
    }

    pub(super) fn decide(&mut self, choice: &(Option<At<'p>>, Value<'p>, Value<'p>)) -> Value<'p> {
        let chosen = self.step(|flow| {
            let (then, otherwise) = (flow.force(&choice.1), flow.force(&choice.2));
            flow.choose(choice.0, then, otherwise)
        });
        chosen.unwrap_or_else(Value::unknown)
    }

    /// One of two values. Versions of one collection become one, with some items there only sometimes.
    pub(super) fn choose(
        &mut self,
        condition: Option<At<'p>>,
        then: Value<'p>,
        otherwise: Value<'p>,
    ) -> Value<'p> {
        if then.is(&otherwise) || then.0.is_empty() || otherwise.0.is_empty() {
            return then.or(otherwise);
        }
        let (mut chosen, mut unpaired, mut others) =
            (Value::default(), Value::default(), otherwise.0);
        for variant in then.0 {
            if let Some(twin) = others
                .iter()
                .position(|other| Value::from(other.clone()).is(&variant.clone().into()))
            {
                chosen = chosen.or(variant.into()).or(others.remove(twin).into());
                continue;
            }
            let own = variant.collection();
            let paired = others
                .iter()
                .enumerate()
                .find_map(|(index, other)| match &own {
                    Some(own) => Some((index, own.clone(), version_of(own, other)?)),
                    None => other
                        .collection()
                        .and_then(|twin| Some((index, version_of(&twin, &variant)?, twin))),
                });
            match paired {
                Some((index, one, other)) => {
                    others.remove(index);
                    chosen = chosen.or(self.merged(condition, one, other).into());
                }
                None => unpaired.0.push(variant),
            }
        }
        let unpaired = unpaired.or(Value(others));
        chosen.or(match condition {
            Some(condition) => self.gated(
                unpaired,
                Taint::new(Origin::Gate(condition.frame), condition.site),
            ),
            None => unpaired,
        })
    }

    /// Marks a value's collections as chosen by a condition.
    pub(super) fn gated(&mut self, value: Value<'p>, gate: Taint<'p>) -> Value<'p> {
        let marked = value.0.into_iter().map(|variant| {
            match variant.collection().filter(|list| !is_tagged(list)) {
                Some(mut list) => {
                    list.mark([gate
                        .clone()
                        .along(&Trail::hop(list.made.site, Hop::Decided))]);
                    list.into()
                }
                None => Value::from(variant),
            }
        });
        marked.collect()
    }

    pub(super) fn merged(
        &mut self,
        condition: Option<At<'p>>,
        mut one: Collection<'p>,
        other: Collection<'p>,
    ) -> Collection<'p> {
        let either = |one: Value<'p>, other: Value<'p>| {
            if one.is(&other) {
                one.or(other)
            } else {
                Shape::Either(Rc::new((condition, one, other))).into()
            }
        };
        let mut decided = one
            .items
            .is_empty()
            .then_some(one.made.site)
            .filter(|_| one.kind != Kind::Map && !other.items.is_empty());
        let mut lone = |mut item: Item<'p>| {
            decided.get_or_insert(item.at.site);
            if item.name().is_some() {
                item.value = either(item.value, Shape::Nothing.into());
            }
            item.at_most(Presence::Sometimes)
        };
        let (mut items, mut others) = (Vec::new(), std::collections::VecDeque::from(other.items));
        for item in std::mem::take(&mut one.items) {
            let is_twin = |twin: &Item| {
                if item.name().is_some() {
                    twin.name() == item.name()
                } else {
                    twin.id == item.id
                }
            };
            let Some(mut index) = others.iter().position(is_twin) else {
                items.push(lone(item));
                continue;
            };
            if one.kind != Kind::Map {
                items.extend(others.drain(..std::mem::take(&mut index)).map(&mut lone));
            }
            if let Some(twin) = others.remove(index) {
                let (is_settled, is_replayed) = (
                    item.is_settled && twin.is_settled,
                    item.is_replayed || twin.is_replayed,
                );
                items.push(
                    Item {
                        value: either(item.value.clone(), twin.value),
                        is_settled,
                        is_replayed,
                        ..item
                    }
                    .at_most(twin.presence),
                );
            }
        }
        items.extend(others.into_iter().map(&mut lone));
        items.into_iter().for_each(|item| one.put(item));
        let gate = condition.zip(decided).map(|(condition, site)| {
            Taint::new(Origin::Gate(condition.frame), condition.site)
                .along(&Trail::hop(site, Hop::Decided))
        });
        one.mark(other.marks.into_iter().chain(gate));
        one
    }

    /// A variable at the head of a loop: what it was before, and what any number of rounds make of it.
    pub(super) fn carried(&mut self, at: At<'p>, is_finished: bool) -> Value<'p> {
        let at = self.home(at);
        let &Op::Carried {
            before,
            after,
            within,
            accumulates,
        } = at.site.op()
        else {
            return self.value(at);
        };
        let before = self.value(at.to(before));
        if self.frames[at.frame]
            .rehearses
            .is_some_and(|(rehearsed, _)| rehearsed == within)
        {
            // A number that a loop changes is no constant, whatever the first round has.
            return if before.number().is_some() {
                Value::unknown()
            } else {
                before
            };
        }
        let after = At {
            frame: self.frames.rehearsal(within, at.frame),
            ..at.to(after)
        };
        let after = self.value(after);
        if after.is(&before) {
            return before;
        }
        let repeated = &at.site.unit.graph.loops[within];
        let mut growth = repeated
            .over
            .map(|over| self.growth_over(at.to(over)))
            .unwrap_or_default();
        growth.is_replayed &= !Self::selects_by_position(at.site.unit, repeated.nodes.clone());
        let after = self.grown(
            &before,
            after,
            &Growth {
                accumulates,
                is_ongoing: !is_finished,
                ..growth
            },
            0,
        );
        self.choose(None, after, before)
    }

    pub(super) fn growth_over(&mut self, over: At<'p>) -> Growth<'p> {
        let value = self.value(over);
        let lists = self.listed(&value, over);
        let (is_settled, is_replayed) = (
            lists.iter().all(Collection::is_settled),
            self.is_history(over, &lists),
        );
        let mut marks = Vec::new();
        add_taints(&mut marks, lists.into_iter().flat_map(|list| list.marks));
        Growth {
            marks,
            is_settled,
            is_replayed,
            ..Growth::default()
        }
    }

    /// A variable after a closure that changes it has run.
    pub(super) fn captured(
        &mut self,
        at: At<'p>,
        before: NodeId,
        after: NodeId,
        id: FunctionId,
    ) -> Value<'p> {
        let routine = Routine {
            unit: at.site.unit,
            id,
        };
        let over = self.iterated_by(routine, at);
        let frame = self.frames.add(Frame {
            over,
            ..Frame::open(Closure {
                enclosing: Some(at.frame),
                ..Closure::of(routine)
            })
        });
        let (before, after) = (
            self.value(at.to(before)),
            self.value(At {
                frame,
                ..at.to(after)
            }),
        );
        let mut growth = over.map(|over| self.growth_over(over)).unwrap_or_default();
        if let Some(call) = self.race(at, routine, over.is_some()) {
            growth
                .marks
                .push(Taint::disorder(Disorder::Race, false, call.site));
        }
        let after = self.grown(
            &before,
            after,
            &Growth {
                accumulates: true,
                ..growth
            },
            0,
        );
        self.choose(None, after, before)
    }

    /// The call that starts several runs of a callback which may then finish in any order.
    fn race(&mut self, at: At<'p>, callback: Routine<'p>, is_iterated: bool) -> Option<At<'p>> {
        let (function, site) = (callback.function(), callback.site());
        let is_in_loop = Self::is_in_loop(site);
        let waits = site.source().contains("await ") || at.site.library().mutable_text;
        let method = function
            .consumer
            .and_then(|call| crate::source::sinks::named_by(site.to(call))?.last_name());
        let continues = method == Some("then")
            && (is_in_loop || self.iterated_by(site.routine(), at).is_some());
        let races = continues
            || (function.header.concurrent
                && waits
                && (is_iterated || (is_in_loop && function.header.name.is_empty())));
        races.then(|| at.to(function.consumer.unwrap_or(site.node)))
    }

    /// `after`, with whatever it has and `before` has not marked as added again and again.
    pub(super) fn grown(
        &mut self,
        before: &Value<'p>,
        after: Value<'p>,
        growth: &Growth<'p>,
        depth: usize,
    ) -> Value<'p> {
        let earlier = before.collections();
        // Numbers add up to the same sum in any order.
        let is_sum = before
            .shapes()
            .any(|shape| matches!(shape, Shape::Number(_)));
        let variants = after.0.into_iter().map(|variant| {
            let is_unchanged = before
                .0
                .iter()
                .any(|old| Value::from(old.clone()).is(&variant.clone().into()));
            match (variant.text(), variant.collection()) {
                (Some(text), _) if growth.accumulates && !is_unchanged && !is_sum => {
                    Self::grown_text(text, growth).into()
                }
                (_, Some(collection)) if !is_unchanged => self
                    .grown_collection(&earlier, collection, growth, depth)
                    .into(),
                _ => Value::from(variant),
            }
        });
        variants.collect()
    }

    fn grown_text(mut text: Text<'p>, growth: &Growth<'p>) -> Text<'p> {
        let last = text.literals().last().filter(|_| growth.is_ongoing);
        let ongoing = last.map(|(site, _)| Taint::new(Origin::Growth, site));
        text.push(Text::of_taints(
            growth
                .marks
                .iter()
                .filter(|mark| mark.outlives_collection())
                .cloned()
                .chain(ongoing)
                .collect(),
        ));
        text
    }

    fn grown_collection(
        &mut self,
        earlier: &[Collection<'p>],
        mut after: Collection<'p>,
        growth: &Growth<'p>,
        depth: usize,
    ) -> Collection<'p> {
        let is_version =
            |old: &Collection<'p>| old.made == after.made || share_an_item(old, &after);
        if !(growth.accumulates
            || earlier.iter().any(is_version)
            || after.items.iter().any(|item| item.id == 0))
        {
            return after;
        }
        let (kind, mut added) = (after.kind, None);
        for item in &mut after.items {
            let old = earlier.iter().flat_map(|old| &old.items).find(|old| {
                old.id == item.id || (old.name().is_some() && old.name() == item.name())
            });
            match (old, &item.key) {
                (Some(old), Key::Name(_))
                    if depth < DEEPEST_GROWTH && !old.value.is(&item.value) =>
                {
                    let (before, now) = (self.force(&old.value), self.force(&item.value));
                    item.value = self.grown(&before, now, growth, depth + 1);
                }
                (Some(_), _) | (_, Key::Name(_)) => {}
                (None, Key::Others { .. }) if item.id == 0 && earlier.is_empty() => {}
                (None, key) => {
                    // An item that is put at its own index lands there in any order.
                    if kind == Kind::Map || !matches!(key, Key::Computed(_)) {
                        added = Some(item.at.site);
                    }
                    item.presence = Presence::Repeated;
                    item.is_settled &= growth.is_settled;
                    item.is_replayed =
                        !growth.is_stored && (item.is_replayed || growth.is_replayed);
                    if growth.is_stored {
                        item.value = self.kept_as_record(&item.value);
                    }
                }
            }
        }
        if let Some(site) = added {
            after.mark(
                growth
                    .marks
                    .iter()
                    .cloned()
                    .chain(growth.is_ongoing.then(|| Taint::new(Origin::Growth, site))),
            );
        }
        after
    }

    fn kept_as_record(&mut self, value: &Value<'p>) -> Value<'p> {
        let mut value = self.force(value);
        for record in value
            .0
            .iter_mut()
            .filter(|variant| matches!(variant.shape, Shape::Collection(_)))
        {
            record.trail = record
                .trail
                .then(&Trail::default().lasting(Lifetime::Stored));
        }
        value
    }
}
