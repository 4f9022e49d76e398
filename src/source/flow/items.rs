//! Takes things out of collections: by going through them, by position or by key.

use super::Flow;
use super::frames::At;
use super::prompt::Turn;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Collection, Item, Key, Order, Presence, Shape, Text, Value};
use crate::rules::source::MapIteration;
use crate::source::facts::Disorder;
use crate::source::form::{Kind, Op};

impl<'p> Flow<'p> {
    /// The order that going through a hash table at `at` brings in.
    pub(super) fn hash_order(table: &Collection<'p>, at: At<'p>) -> Option<Taint<'p>> {
        let Order::Hashed(made) = table.order else {
            return None;
        };
        let is_single = table.items.len() == 1 && table.items[0].presence != Presence::Repeated;
        let written = |test: fn(&Op) -> bool| {
            !table.items.is_empty() && table.items.iter().all(|item| test(item.at.site.op()))
        };
        let has_numbers =
            at.site.library().numbers_hash_alike && written(|op| matches!(op, Op::Number(_)));
        let can_sort = written(|op| matches!(op, Op::Text(_)))
            || table.items.iter().all(|item| {
                item.value
                    .shapes()
                    .all(|shape| matches!(shape, Shape::Text(_)))
            });
        let taint = Taint::disorder(Disorder::Hash, can_sort && !table.items.is_empty(), at.site);
        // The functions that handed the table back could each have sorted it.
        let way = table
            .items
            .first()
            .and_then(|item| item.value.0.first())
            .map(|variant| variant.trail.hops());
        let returns = way
            .into_iter()
            .flatten()
            .filter(|(_, hop)| matches!(hop, Hop::Returned(_)));
        (!is_single && !has_numbers).then(|| {
            returns.fold(
                taint.along(&Trail::hop(made, Hop::Made)),
                |taint, (site, hop)| taint.along(&Trail::hop(site, hop)),
            )
        })
    }

    /// Each shape of a value as the list that a loop over it visits.
    pub(super) fn listed(&mut self, value: &Value<'p>, at: At<'p>) -> Vec<Collection<'p>> {
        self.viewed(value, at, at.site.library().map_iteration)
    }

    pub(super) fn viewed(
        &mut self,
        value: &Value<'p>,
        at: At<'p>,
        view: MapIteration,
    ) -> Vec<Collection<'p>> {
        let lists = value.0.iter().map(|variant| {
            let Some(mut list) = variant
                .collection()
                .filter(|collection| collection.instance.is_none())
            else {
                let others = match (&variant.shape, variant.text()) {
                    (Shape::Nothing | Shape::Flag(_), _) => None,
                    (_, Some(text)) => Some(Item {
                        is_settled: true,
                        ..Item::others(Text::of_taints(text.taints).into(), at)
                    }),
                    (Shape::Collection(_), _) => Some(Item::unseen(&Shape::Unknown, at)),
                    (shape, _) => Some(Item::unseen(shape, at)),
                };
                return Collection::new(Kind::List, at, others.into_iter().collect());
            };
            if matches!(list.order, Order::Hashed(_)) {
                list.marks.retain(|mark| !mark.is_about_order());
                list.mark(Self::hash_order(&list, at));
            }
            let (is_map, is_sorted) = (list.kind == Kind::Map, list.order == Order::Sorted);
            for item in &mut list.items {
                item.is_settled |= is_sorted;
                if is_map {
                    self.view_entry(item, view);
                }
            }
            Collection {
                kind: Kind::List,
                order: Order::AsFilled,
                is_builder: false,
                ..list
            }
        });
        lists.collect()
    }

    fn view_entry(&mut self, item: &mut Item<'p>, view: MapIteration) {
        let key = match std::mem::replace(&mut item.key, Key::None) {
            Key::None => return,
            Key::Name(name) => Text::literal(item.at.site, name).into(),
            Key::Computed(key) => key,
            Key::Others { has_text_keys } => {
                item.key = Key::Others { has_text_keys };
                if has_text_keys {
                    Text::hole().into()
                } else {
                    Value::unknown()
                }
            }
        };
        item.value = match view {
            MapIteration::Keys => key,
            MapIteration::Values => return,
            MapIteration::Pairs => self.tuple([key, item.value.clone()], item.at),
        };
    }

    pub(super) fn tuple(&mut self, parts: [Value<'p>; 2], at: At<'p>) -> Value<'p> {
        let items = parts.map(|part| self.item(Key::None, part, at));
        Collection::new(Kind::Tuple, at, items.into()).into()
    }

    /// An item's value. What a message holds was settled when it joined its list, and is judged there.
    /// Only what is made anew for each request goes on with it.
    pub(super) fn taken(&mut self, item: &Item<'p>) -> Value<'p> {
        let variants = self.force(&item.value).0.into_iter().map(|variant| {
            if self.turn_of(&variant) == Turn::None {
                return Value::from(variant);
            }
            let blocks = if item.is_replayed {
                self.within(super::budget::LOOK, |flow| flow.lay_message(&variant, item))
            } else {
                Vec::new()
            };
            let mut text: Text = blocks
                .into_iter()
                .map(|laid| Text::of_taints(laid.text.taints))
                .collect();
            text.taints
                .iter_mut()
                .for_each(|taint| taint.trail.in_turn = true);
            match text.taints.is_empty() {
                true => Shape::Fixed.into(),
                false => {
                    Collection::new(Kind::Map, item.at, vec![Item::others(text.into(), item.at)])
                        .into()
                }
            }
        });
        variants.collect()
    }

    pub(super) fn any_item(&mut self, lists: &[Collection<'p>]) -> Value<'p> {
        lists
            .iter()
            .flat_map(|list| &list.items)
            .map(|item| self.taken(item))
            .collect::<Value>()
            .or_unknown()
    }

    pub(super) fn element_of(&mut self, over: At<'p>) -> Value<'p> {
        let value = self.value(over);
        let lists = self.listed(&value, over);
        let element = self.any_item(&lists);
        let is_unseen_turn =
            matches!(element.only(), Some(Shape::Unknown)) && self.is_history(over, &lists);
        if is_unseen_turn {
            Shape::Fixed.into()
        } else {
            element
        }
    }

    pub(super) fn key_of(&mut self, over: At<'p>) -> Value<'p> {
        let mut value = self.value(over);
        value.0.retain(
            |variant| matches!(&variant.shape, Shape::Collection(map) if map.kind == Kind::Map),
        );
        let lists = self.viewed(&value, over, MapIteration::Keys);
        self.any_item(&lists)
    }

    pub(super) fn result(&mut self, call: At<'p>, position: usize) -> Value<'p> {
        let results = self
            .value(call)
            .0
            .into_iter()
            .map(|variant| match &variant.shape {
                Shape::Collection(tuple) if tuple.kind == Kind::Tuple => {
                    self.position(&variant.into(), position as f64, call)
                }
                _ if position == 0 => variant.into(),
                _ => Value::unknown(),
            });
        results.collect()
    }

    /// The index of the item that is at `position`, if all before it are certain.
    pub(super) fn place_of(list: &Collection<'p>, position: f64) -> Option<usize> {
        let are_certain =
            |items: &[Item]| items.iter().all(|item| item.presence == Presence::Always);
        let index = if position < 0.0 {
            list.items.len().checked_sub(-position as usize)?
        } else {
            position as usize
        };
        let passed = if position < 0.0 {
            list.items.get(index..)
        } else {
            list.items.get(..=index)
        };
        are_certain(passed?).then_some(index)
    }

    pub(super) fn position(&mut self, base: &Value<'p>, position: f64, at: At<'p>) -> Value<'p> {
        // Code that takes a value apart by position has made sure that it is no text or record.
        let has_list = base
            .shapes()
            .any(|shape| matches!(shape, Shape::Collection(list) if list.kind != Kind::Map));
        let items = base.0.iter().filter_map(|variant| {
            match variant.collection().filter(|list| list.kind != Kind::Map) {
                Some(list) => Some(self.item_at(&list, position)),
                None if has_list && !variant.shape.is_opaque() => None,
                None => {
                    let lists = self.viewed(&variant.clone().into(), at, MapIteration::Values);
                    Some(self.any_item(&lists))
                }
            }
        });
        items.collect()
    }

    fn item_at(&mut self, list: &Collection<'p>, position: f64) -> Value<'p> {
        if let Some(index) = Self::place_of(list, position) {
            return self.taken(&list.items[index]);
        }
        let item = self.any_item(std::slice::from_ref(list));
        let is_list =
            |shape: &Shape| matches!(shape, Shape::Collection(inner) if inner.kind == Kind::List);
        let is_guess = list.items.len() > 1 && item.shapes().any(is_list);
        item.along(&Trail::default().guessing(is_guess))
    }

    pub(super) fn index(&mut self, base: &Value<'p>, key: At<'p>) -> Value<'p> {
        let is_table = |shape: &Shape| matches!(shape, Shape::Collection(table) if table.find(|_| true).is_some());
        let wanted = match key.site.definition().op() {
            Op::Number(position) => return self.position(base, *position, key),
            Op::Text(name) => return self.field(base, name, key),
            // Only a table of names is worth working the key out for.
            _ if base.shapes().any(is_table) => self.glance(key).literal(),
            _ => None,
        };
        // A struct whose type could not be found has a `get` of its own, which picks none of its fields.
        let is_struct = |shape: &Shape| matches!(shape, Shape::Collection(record) if matches!(record.made.site.op(), Op::Collection { of_type: Some(_), .. }) && record.kind == Kind::Map);
        if key.site.library().detached_methods && base.shapes().all(is_struct) {
            return Value::unknown();
        }
        let mut tables = self.viewed(base, key, MapIteration::Values);
        if let Some(wanted) = wanted {
            let named: Vec<_> = base
                .collections()
                .iter()
                .filter_map(|table| table.find(|name| name == wanted).cloned())
                .collect();
            if !named.is_empty() {
                return named.iter().map(|item| self.force(&item.value)).collect();
            }
        }
        tables.retain(|table| !table.items.is_empty());
        let mut value = self.any_item(&tables);
        // Text that a clock or chance picks from a table varies as the key does.
        if value.0.len() > 1
            && value.is_text()
            && tables
                .iter()
                .flat_map(|table| &table.items)
                .all(|item| item.presence == Presence::Always)
        {
            let picker = self.glance(key);
            let mut taints = self.text(&picker, key).taints;
            taints.retain(|taint| matches!(taint.origin, Origin::Random | Origin::Clock(_)));
            value = value.or(Text::of_taints(taints).into());
        }
        if value.0.len() > 1 && base.shapes().any(is_table) {
            self.gated(value, Taint::new(Origin::Gate(key.frame), key.site))
        } else {
            value
        }
    }
}
