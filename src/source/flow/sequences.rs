//! Library calls that go through a collection's items.

use super::Flow;
use super::collections::product;
use super::frames::At;
use super::library::Operands;
use super::merge::fallback_for;
use super::mutators::sort;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Collection, Key, Order, Presence, Shape, Value};
use crate::rules::source::{Behaviour, MapIteration, VOCABULARY};
use crate::source::facts::Certainty;
use crate::source::form::{Kind, NodeId, Op};

pub(super) fn one_of(lists: Vec<Collection>) -> Value {
    lists.into_iter().map(Value::from).collect()
}

impl<'p> Flow<'p> {
    pub(super) fn sequence(&mut self, behaviour: Behaviour, operands: &Operands<'p>) -> Value<'p> {
        let (at, subject, subject_at) = (operands.at, &operands.subject, operands.subject_at);
        let is_list = subject
            .shapes()
            .any(|shape| matches!(shape, Shape::Collection(list) if list.kind == Kind::List));
        match behaviour {
            Behaviour::Get | Behaviour::Default => self.get(operands),
            Behaviour::Remove if !is_list && operands.first().is_some() => self.get(operands),
            Behaviour::Keys => one_of(self.viewed(subject, subject_at, MapIteration::Keys)),
            Behaviour::Values => one_of(self.viewed(subject, subject_at, MapIteration::Values)),
            Behaviour::Pairs => one_of(self.viewed(subject, subject_at, MapIteration::Pairs)),
            Behaviour::Slice | Behaviour::Skip => {
                let mut bounds = operands.positional().map(|bound| bound.site.node);
                self.slice(at, subject_at, bounds.next(), bounds.next())
            }
            Behaviour::MapOrThen if !is_list => self.then(operands),
            Behaviour::Filter if subject.is_text() => subject.clone(),
            Behaviour::Concat if subject.is_text() => self
                .concat(std::iter::once(subject_at).chain(operands.positional()))
                .into(),
            Behaviour::Sort
            | Behaviour::Reverse
            | Behaviour::Extend
            | Behaviour::Insert
            | Behaviour::Shuffle => self.change(behaviour, operands),
            Behaviour::Append | Behaviour::Prepend | Behaviour::Drain => Value::unknown(),
            // `map(function, items)` has its subject last.
            _ if behaviour.iterates()
                && Self::is_function_call(at)
                && let Some(items) = operands.first() =>
            {
                let value = self.value(items);
                let lists = self.listed(&value, items);
                self.with_callback(
                    behaviour,
                    lists,
                    subject.closures().pop(),
                    &Operands {
                        subject: value,
                        subject_at: items,
                        ..*operands
                    },
                )
            }
            _ => {
                let given = operands
                    .named("messages")
                    .map(|messages| self.value(messages));
                let mut lists = self.listed(given.as_ref().unwrap_or(subject), subject_at);
                lists.extend(
                    lists
                        .is_empty()
                        .then(|| Collection::new(Kind::List, at, Vec::new())),
                );
                self.with_lists(behaviour, lists, operands)
            }
        }
    }

    fn is_function_call(at: At<'p>) -> bool {
        at.site
            .named()
            .is_some_and(|callee| !matches!(callee.op(), Op::Field(..)))
    }

    fn with_lists(
        &mut self,
        behaviour: Behaviour,
        mut lists: Vec<Collection<'p>>,
        operands: &Operands<'p>,
    ) -> Value<'p> {
        let at = operands.at;
        match behaviour {
            Behaviour::Item | Behaviour::Remove => return self.any_item(&lists),
            Behaviour::Sorted => lists.iter_mut().for_each(sort),
            Behaviour::Reversed => lists.iter_mut().for_each(|list| list.items.reverse()),
            Behaviour::Set => {
                lists = lists
                    .into_iter()
                    .map(|list| Self::as_set(list, at))
                    .collect()
            }
            Behaviour::HashMap | Behaviour::Tree => {
                lists = lists
                    .into_iter()
                    .map(|list| self.table(behaviour, list, operands))
                    .collect()
            }
            Behaviour::Appended => lists = self.filled(lists, at, operands.entries),
            Behaviour::Concat => {
                let is_set = operands
                    .subject
                    .shapes()
                    .any(|shape| matches!(shape, Shape::Collection(set) if set.kind == Kind::Set));
                for more in operands.positional() {
                    lists = product(lists, &self.items_or_itself(more));
                }
                if is_set {
                    lists = lists
                        .into_iter()
                        .map(|list| Self::as_set(list, at))
                        .collect();
                }
            }
            Behaviour::Enumerate | Behaviour::Zip => {
                let others = operands
                    .first()
                    .filter(|_| behaviour == Behaviour::Zip)
                    .map(|other| self.element_of(other));
                for item in lists.iter_mut().flat_map(|list| &mut list.items) {
                    let own = self.taken(item);
                    item.value = self.tuple(
                        others
                            .clone()
                            .map_or([Value::unknown(), own.clone()], |other| [own, other]),
                        at,
                    );
                }
            }
            Behaviour::Window => return self.window(operands),
            Behaviour::List
                if operands
                    .named("maxlen")
                    .is_some_and(|limit| !matches!(limit.site.op(), Op::Nothing)) =>
            {
                lists.iter_mut().for_each(|list| {
                    list.mark([Taint::new(Origin::Trim(Certainty::Likely), at.site)])
                });
            }
            Behaviour::Messages => lists.iter_mut().for_each(|list| list.is_builder = true),
            Behaviour::Convert => self.convert(&mut lists, operands),
            _ if behaviour.iterates() => {
                let callback = self.callback(operands);
                return self.with_callback(behaviour, lists, callback, operands);
            }
            _ => {}
        }
        one_of(lists)
    }

    fn items_or_itself(&mut self, at: At<'p>) -> Vec<Collection<'p>> {
        let value = self.value(at);
        if value.shapes().any(|shape| {
            matches!(shape, Shape::Collection(record) if record.kind == Kind::Map)
                || matches!(shape, Shape::Text(_))
        }) {
            return vec![Collection::new(
                Kind::List,
                at,
                vec![self.item(Key::None, value, at)],
            )];
        }
        self.listed(&value, at)
    }

    fn table(
        &mut self,
        behaviour: Behaviour,
        mut list: Collection<'p>,
        operands: &Operands<'p>,
    ) -> Collection<'p> {
        sort(&mut list);
        list.items.retain(|_| operands.name.starts_with("from"));
        let is_set = operands
            .at
            .site
            .source()
            .split('(')
            .next()
            .is_some_and(|callee| callee.contains("Set"));
        let table = if is_set {
            list
        } else {
            self.keyed_by_pairs(list)
        };
        Collection {
            order: if behaviour == Behaviour::Tree {
                Order::Sorted
            } else {
                Order::Hashed(operands.at.site)
            },
            ..table
        }
    }

    fn get(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let mut arguments = operands.positional();
        let found = match (arguments.next(), operands.subject.only()) {
            (_, Some(Shape::Named(..))) | (None, _) => return Shape::Foreign.into(),
            (Some(key), _) => self.index(&operands.subject, key),
        };
        let default = arguments.next().map(|default| self.value(default));
        let default = fallback_for(&found, default.unwrap_or_default());
        found.or(default)
    }

    fn window(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let mut options = self.arguments(operands.at, operands.entries);
        operands
            .subject
            .collections()
            .into_iter()
            .filter(|given| given.kind == Kind::Map)
            .for_each(|given| options.absorb(given));
        let messages = match options.find(|key| key == "messages") {
            Some(item) => self.force(&item.value),
            None => operands.subject.clone(),
        };
        let Some(certainty) = self.trim_certainty(operands.at, None) else {
            return messages;
        };
        let size = options.find(|key| VOCABULARY.window_keys.has(key));
        let boundary = size.map(|size| Trail::hop(size.at.site, Hop::Boundary));
        let trim = Taint::new(Origin::Trim(certainty), operands.at.site);
        self.marked(
            &messages,
            trim.along(&boundary.unwrap_or_default()),
            operands.at,
        )
    }

    pub(super) fn slice(
        &mut self,
        at: At<'p>,
        base: At<'p>,
        start: Option<NodeId>,
        end: Option<NodeId>,
    ) -> Value<'p> {
        let value = self.value(base);
        let trim = start
            .filter(|_| !value.is_text())
            .and_then(|start| self.trim_by_slice(at, at.to(start), end.is_some()));
        let sliced = value.0.iter().map(|variant| match variant.text() {
            Some(text) => self
                .part_of_text(
                    text,
                    start.map(|start| at.to(start)),
                    end.map(|end| at.to(end)),
                )
                .into(),
            None => {
                let mut lists = self.listed(&variant.clone().into(), base);
                for list in &mut lists {
                    self.cut(
                        list,
                        start.map(|start| at.to(start)),
                        end.map(|end| at.to(end)),
                    );
                    list.mark(trim.clone());
                }
                one_of(lists)
            }
        });
        sliced.collect()
    }

    fn cut(&mut self, list: &mut Collection<'p>, start: Option<At<'p>>, end: Option<At<'p>>) {
        let mut number = |bound: Option<At<'p>>| bound.map(|bound| self.glance(bound).number());
        let place = |position: f64| {
            Self::place_of(list, position - 1.0)
                .filter(|_| position > 0.0)
                .map(|last| last + 1)
        };
        match (number(start), number(end)) {
            (None | Some(Some(0.0)), None) => {}
            (Some(Some(start)), None) if let Some(count) = place(start) => {
                drop(list.items.drain(..count))
            }
            (None | Some(Some(0.0)), Some(Some(end))) if let Some(count) = place(end) => {
                list.items.truncate(count)
            }
            _ => list
                .items
                .iter_mut()
                .for_each(|item| item.presence = item.presence.max(Presence::Sometimes)),
        }
    }
}
