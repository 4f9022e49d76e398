//! Where ways meet: one value from the ends of several branches.

use std::rc::Rc;

use itertools::Itertools;

use super::Flow;
use super::frames::At;
use super::gates::tested_by;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Collection, Item, Presence, Shape, Value, Variant};
use crate::source::form::{Kind, NodeId};
use crate::source::lang::is_word;
use crate::source::program::Site;

/// Whether a branch only keeps the value that the condition tests, as in `if id is None: id = …` and
/// `isValid(record.id) ? record.id : …`.
fn keeps_tested(condition: Site, branch: NodeId) -> bool {
    let kept = condition.to(branch);
    let mut words = condition.source().split(|letter| !is_word(letter));
    let is_named = kept
        .last_name()
        .is_some_and(|name| words.any(|word| word == name));
    is_named || tested_by(condition).definition() == kept.definition()
}

/// An id that is drawn only where one is missing may never be drawn.
pub(super) fn fallback_for<'p>(first: &Value<'p>, fallback: Value<'p>) -> Value<'p> {
    let is_drawn = |shape: &Shape| match shape {
        Shape::Text(text) => text
            .taints
            .iter()
            .any(|taint| taint.origin == Origin::Random),
        _ => false,
    };
    let is_doubtful = !first.is_absent() && fallback.shapes().any(is_drawn);
    fallback.along(&Trail::default().guessing(is_doubtful))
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

pub(super) fn share_an_item(one: &Collection, other: &Collection) -> bool {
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
                let kept = [then, otherwise].map(|branch| keeps_tested(condition.site, branch));
                let (then, otherwise) = (
                    self.earlier(condition.to(then)),
                    self.value(condition.to(otherwise)),
                );
                let (then, otherwise) = match kept {
                    [true, _] => (then.clone(), fallback_for(&then, otherwise)),
                    [_, true] => (fallback_for(&otherwise, then), otherwise),
                    _ => (then, otherwise),
                };
                self.choose(Some(condition), then, otherwise)
            }
        }
    }

    pub(super) fn decide(&mut self, choice: &(Option<At<'p>>, Value<'p>, Value<'p>)) -> Value<'p> {
        let chosen = self.step(|flow| {
            let (then, otherwise) = (flow.force(&choice.1), flow.force(&choice.2));
            flow.choose(choice.0, then, otherwise)
        });
        let chosen = chosen.unwrap_or_else(Value::unknown);
        self.budget.spend(chosen.weight());
        chosen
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
        // What both branches leave as it was is paired first, so that nothing else is taken for its twin.
        let mut changed = Vec::new();
        for variant in then.0 {
            match others
                .iter()
                .position(|other| other.shape.is(&variant.shape))
            {
                Some(twin) => chosen = chosen.or(variant.into()).or(others.remove(twin).into()),
                None => changed.push(variant),
            }
        }
        for variant in changed {
            let own = variant.collection();
            let is_same_list = |other: &Variant<'p>| matches!((&own, &other.shape), (Some(own), Shape::Collection(twin)) if own.made == twin.made);
            let paired = others
                .iter()
                .enumerate()
                .sorted_by_key(|(_, other)| !is_same_list(other))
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
}
