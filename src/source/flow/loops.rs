//! What loops, callbacks and repeated writes add to a value, and in what order.

use super::Flow;
use super::budget::GLANCE;
use super::frames::{At, Frame, FrameId};
use super::merge::share_an_item;
use super::taint::{Origin, Taint, Trail, add_taints};
use super::value::{Closure, Collection, Key, Presence, Shape, Text, Value};
use crate::rules::source::VOCABULARY;
use crate::source::facts::{Disorder, Lifetime};
use crate::source::form::{FunctionId, Kind, NodeId, Op};
use crate::source::program::{Routine, Site};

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
    /// The frame in which the loop is still running, so that its next request has more of them.
    pub running_in: Option<FrameId>,
}

impl<'p> Growth<'p> {
    fn ongoing(&self, added: Site<'p>) -> Option<Taint<'p>> {
        Some(Taint::new(Origin::Growth(self.running_in?), added))
    }
}

impl<'p> Flow<'p> {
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
        let is_over_history = repeated
            .over
            .is_some_and(|over| VOCABULARY.history.within(at.site.to(over).source()));
        // Turns that a loop adds owe nothing to what it goes through, unless that is the history.
        let is_aside = repeated.over.is_some() && !is_over_history && self.has_messages(&after);
        let budget = if is_aside {
            GLANCE
        } else {
            self.budget.fuel / 3
        };
        let mut growth = repeated
            .over
            .map(|over| self.within(budget, |flow| flow.growth_over(at.to(over))))
            .unwrap_or_default();
        growth.is_replayed &= !Self::selects_by_position(at.site.unit, repeated.nodes.clone());
        let after = self.grown(
            &before,
            after,
            &Growth {
                accumulates,
                running_in: (!is_finished && !is_over_history).then_some(at.frame),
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
        // A history grows and branches by design, whatever is made from it.
        let is_kept = |mark: &Taint| {
            !(is_replayed && matches!(mark.origin, Origin::Growth(_) | Origin::Gate(_)))
        };
        add_taints(
            &mut marks,
            lists
                .into_iter()
                .flat_map(|list| list.marks)
                .filter(is_kept),
        );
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
        let method = function.consumer.and_then(|call| site.to(call).used_name());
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
        // Numbers add up to the same sum in any order.
        let is_sum = before
            .shapes()
            .any(|shape| matches!(shape, Shape::Number(_)));
        let variants = after.0.into_iter().map(|variant| {
            let is_unchanged = before.0.iter().any(|old| old.shape.is(&variant.shape));
            match (variant.text(), variant.collection()) {
                (Some(text), _) if growth.accumulates && !is_unchanged && !is_sum => {
                    Self::grown_text(text, growth).into()
                }
                (_, Some(collection)) if !is_unchanged => self
                    .grown_collection(before, collection, growth, depth)
                    .into(),
                _ => Value::from(variant),
            }
        });
        variants.collect()
    }

    fn grown_text(mut text: Text<'p>, growth: &Growth<'p>) -> Text<'p> {
        let last = text.literals().last();
        let ongoing = last.and_then(|(site, _)| growth.ongoing(site));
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
        before: &Value<'p>,
        mut after: Collection<'p>,
        growth: &Growth<'p>,
        depth: usize,
    ) -> Collection<'p> {
        let earlier = before.collections();
        let was_unseen = earlier.is_empty() || before.shapes().any(Shape::is_opaque);
        let is_version =
            |old: &Collection<'p>| old.made == after.made || share_an_item(old, &after);
        // A list that each round makes anew has none of the items that it had.
        let has_nothing_to_show = earlier.iter().all(|old| old.items.is_empty());
        let is_built_on =
            earlier.iter().any(is_version) || (growth.accumulates && has_nothing_to_show);
        if !(is_built_on || growth.accumulates || after.items.iter().any(|item| item.id == 0)) {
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
                    let (mut before, now) = (self.force(&old.value), self.force(&item.value));
                    if was_unseen {
                        before = before.or(Value::unknown());
                    }
                    item.value = self.grown(&before, now, growth, depth + 1);
                }
                (Some(_), _) | (_, Key::Name(_)) => {}
                (None, Key::Others { .. }) if item.id == 0 && was_unseen => {}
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
                    .chain(growth.ongoing(site).filter(|_| is_built_on)),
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
