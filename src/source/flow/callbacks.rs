//! Library calls that run a function on each item: `map`, `filter` and `reduce`.

use super::Flow;
use super::library::Operands;
use super::sequences::one_of;
use super::taint::{Origin, Taint};
use super::value::{Closure, Collection, Item, Key, Presence, Shape, Text, Value};
use crate::rules::source::Behaviour;
use crate::source::form::{Kind, Op};

/// A function is run for each of this many items, and for a longer list once for all.
const MOST_ITEMS_APART: usize = 8;

impl<'p> Flow<'p> {
    /// Any function among a conversion's options is run on the parts of each stored message.
    pub(super) fn convert(&mut self, lists: &mut [Collection<'p>], operands: &Operands<'p>) {
        let options = operands
            .first()
            .map(|options| self.value(options).collections())
            .unwrap_or_default();
        for option in options.iter().flat_map(|options| &options.items) {
            for converter in self.force(&option.value).closures() {
                let part = self.call_back(option.at, &converter, &[], None);
                let item = Item {
                    is_replayed: true,
                    ..self.item(Key::None, part, option.at)
                }
                .at_most(Presence::Repeated);
                lists.iter_mut().for_each(|list| list.put(item.clone()));
            }
        }
    }

    pub(super) fn with_callback(
        &mut self,
        behaviour: Behaviour,
        mut lists: Vec<Collection<'p>>,
        callback: Option<Closure<'p>>,
        operands: &Operands<'p>,
    ) -> Value<'p> {
        let Some(callback) = callback else {
            return one_of(lists);
        };
        let (at, over) = (operands.at, Some(operands.subject_at));
        match behaviour {
            Behaviour::Filter => {
                let frame = self.enter_callback(at, &callback, &[], over);
                let test = callback
                    .routine
                    .site()
                    .to(callback.routine.function().result);
                for list in &mut lists {
                    list.items
                        .iter_mut()
                        .for_each(|item| item.presence = item.presence.max(Presence::Sometimes));
                    list.mark(frame.map(|frame| Taint::new(Origin::Gate(frame), test)));
                }
            }
            Behaviour::Reduce => {
                let first = operands
                    .positional()
                    .find(|&argument| !matches!(argument.site.op(), Op::Function(_)));
                let first = first.map_or_else(|| Text::hole().into(), |first| self.value(first));
                let element = self.any_item(&lists);
                let after = self.call_back(at, &callback, &[first.clone(), element], over);
                let growth = super::loops::Growth {
                    accumulates: true,
                    ..self.growth_over(operands.subject_at)
                };
                return self.grown(&first, after, &growth, 0);
            }
            _ => {
                let function = callback.routine.function();
                let is_uniform = !Self::selects_by_position(
                    callback.routine.unit,
                    function.node..function.result,
                );
                let is_replay = is_uniform && self.is_history(operands.subject_at, &lists);
                for list in &mut lists {
                    self.map(list, &callback, operands, behaviour == Behaviour::FlatMap);
                    list.items.iter_mut().for_each(|item| {
                        item.is_replayed |= is_replay && item.presence == Presence::Repeated
                    });
                    list.mark(self.edit_by_position(callback.routine, operands.subject_at));
                }
            }
        }
        one_of(lists)
    }

    fn map(
        &mut self,
        list: &mut Collection<'p>,
        callback: &Closure<'p>,
        operands: &Operands<'p>,
        flattens: bool,
    ) {
        let at = operands.at;
        if list.items.len() > MOST_ITEMS_APART {
            let any = self.any_item(std::slice::from_ref(list));
            list.items = vec![Item {
                is_settled: list.is_settled(),
                ..Item::others(any, at)
            }];
        }
        for item in std::mem::take(&mut list.items) {
            let given = self.taken(&item);
            let mut value = self.call_back(at, callback, &[given], Some(operands.subject_at));
            if flattens
                && value.shapes().any(
                    |shape| matches!(shape, Shape::Collection(inner) if inner.kind != Kind::Map),
                )
            {
                let mut inner = self.listed(&value, at);
                inner
                    .iter_mut()
                    .for_each(|inner| list.mark(std::mem::take(&mut inner.marks)));
                value = self.any_item(&inner);
            }
            let presence = if flattens {
                Presence::Repeated
            } else {
                item.presence
            };
            list.items.push(Item {
                presence,
                is_settled: item.is_settled,
                is_replayed: item.is_replayed,
                ..self.item(Key::None, value, item.at)
            });
        }
    }
}
