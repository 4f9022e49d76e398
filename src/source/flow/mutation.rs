//! Changes in place: assignments to a part of a variable, and calls that change what they are given.

use super::Flow;
use super::budget::GLANCE;
use super::calls::Target;
use super::frames::At;
use super::library::Operands;
use super::mutators::sorted;
use super::structure::Sight;
use super::taint::Taint;
use super::value::{Collection, Item, Key, Shape, Text, Value, Variant};
use crate::rules::source::{Behaviour, VOCABULARY};
use crate::source::form::{Kind, NodeId, Op, Step};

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
        let before = self.earlier(at.to(before));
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

    pub(super) fn changeable(
        variant: &Variant<'p>,
        kind: Kind,
        at: At<'p>,
    ) -> Option<Collection<'p>> {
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
                .and_then(|distance| self.glance(distance).number())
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
        let before = self.earlier(before);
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
        if !before.shapes().any(can_change)
            || (argument.is_some() && self.sight < Sight::Everything)
        {
            return before;
        }
        let mut after: Option<Value> = None;
        let budget = if argument.is_some() {
            GLANCE
        } else {
            self.budget.fuel
        };
        let targets = self.within(budget, |flow| flow.targets(call));
        // With no steps left to tell what the call is, it may well be a sort.
        let is_library = |target: &Target| matches!(target, Target::Library(..));
        if targets.is_empty() || (self.budget.is_spent() && !targets.iter().all(is_library)) {
            return sorted(&before);
        }
        for target in targets.iter() {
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
                    let Some(version) =
                        self.changed_argument(closure.routine, &arguments[position], position)
                    else {
                        continue;
                    };
                    let Some(frame) = self.enter(call, closure) else {
                        continue;
                    };
                    let site = closure.routine.site().to(version);
                    let new = self.further(At { site, frame });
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
}
