//! Lists, sets and records: making them, and taking things out.

use super::Flow;
use super::classes::classes_in;
use super::frames::At;
use super::taint::{Hop, Origin, Taint, Trail, Turn};
use super::value::{Collection, Item, Key, Order, Presence, Shape, Text, Value};
use crate::rules::source::{Container, MapIteration};
use crate::source::facts::Disorder;
use crate::source::form::{Entry, Kind, Label, NodeId, Op, Operator};

/// How many ways of building one list are kept apart, and how long it may grow.
const MOST_WAYS: usize = 12;
const MOST_ITEMS: usize = 400;

impl<'p> Item<'p> {
    /// The items of a collection that is not in sight. All have one id, as nothing tells them apart.
    pub fn others(value: Value<'p>, at: At<'p>) -> Self {
        let key = Key::Others {
            has_text_keys: false,
        };
        Self {
            id: 0,
            key,
            value,
            at,
            presence: Presence::Repeated,
            is_settled: false,
            is_replayed: false,
        }
    }

    pub fn unseen(shape: &Shape<'p>, at: At<'p>) -> Self {
        match shape {
            Shape::Fixed | Shape::Named(..) => Self {
                is_settled: true,
                ..Self::others(Shape::Fixed.into(), at)
            },
            _ => Self::others(shape.clone().into(), at),
        }
    }
}

impl<'p> Collection<'p> {
    /// Adds an item, in place of any other of its name.
    pub fn put(&mut self, item: Item<'p>) {
        match self
            .items
            .iter()
            .position(|known| item.name().is_some() && known.name() == item.name())
        {
            Some(known) if item.presence == Presence::Always => self.items[known] = item,
            Some(known) => {
                self.items[known].value =
                    std::mem::take(&mut self.items[known].value).or(item.value)
            }
            None if self.items.len() < MOST_ITEMS => self.items.push(item),
            None => self.items[MOST_ITEMS - 1] = Item::others(Value::unknown(), item.at),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.mark(other.marks);
        other.items.into_iter().for_each(|item| self.put(item));
    }
}

impl<'p> Flow<'p> {
    pub(super) fn item(&mut self, key: Key<'p>, value: Value<'p>, at: At<'p>) -> Item<'p> {
        self.items_made += 1;
        Item {
            id: self.items_made,
            key,
            value,
            at,
            presence: Presence::Always,
            is_settled: true,
            is_replayed: false,
        }
    }

    pub(super) fn key(&mut self, key: At<'p>) -> Key<'p> {
        let value = self.value(key);
        value
            .literal()
            .map_or(Key::Computed(value), |name| Key::Name(name.into()))
    }

    pub(super) fn literal(
        &mut self,
        at: At<'p>,
        kind: Kind,
        of_type: Option<NodeId>,
        entries: &'p [Entry],
    ) -> Value<'p> {
        if let Some(role) = of_type.and_then(|name| Self::role_made_by(at.site.to(name))) {
            return self.message(at, role, entries);
        }
        let name = of_type.and_then(|name| at.site.to(name).last_name());
        if entries.is_empty()
            && name.and_then(|name| at.site.library().container(name)) == Some(Container::Text)
        {
            return Text::default().into();
        }
        let class = of_type.and_then(|name| classes_in(&self.value(at.to(name))).pop());
        let mut ways = self.filled(vec![Collection::new(kind, at, Vec::new())], at, entries);
        match class.map(|class| (class, class.class().alias_of.as_ref().zip(class.site()))) {
            Some((_, Some((alias, site)))) => {
                return self.conform(ways.into_iter().map(Value::from).collect(), alias, site);
            }
            Some((class, None)) => ways
                .iter_mut()
                .for_each(|object| self.make_instance(object, class)),
            None => {}
        }
        ways.into_iter().map(Value::from).collect()
    }

    /// A call's arguments, as one record.
    pub(super) fn arguments(&mut self, call: At<'p>, entries: &'p [Entry]) -> Collection<'p> {
        let empty = Collection::new(Kind::Map, call, Vec::new());
        let ways = self.filled(vec![empty.clone()], call, entries);
        ways.into_iter()
            .reduce(|one, other| self.merged(None, one, other))
            .unwrap_or(empty)
    }

    /// Each of `ways` with `entries` added. Their values are left for later, so most are never worked out.
    pub(super) fn filled(
        &mut self,
        mut ways: Vec<Collection<'p>>,
        at: At<'p>,
        entries: &'p [Entry],
    ) -> Vec<Collection<'p>> {
        for entry in entries {
            let written = at.to(entry.value);
            let key = match &entry.label {
                Label::None => Key::None,
                Label::Name(name) => Key::Name(name.clone()),
                Label::Computed(key) => self.key(at.to(*key)),
                Label::Spread | Label::SpreadNamed => {
                    let value = self.value(written);
                    let more = if matches!(entry.label, Label::Spread) {
                        self.listed(&value, written)
                    } else {
                        self.records(&value, written)
                    };
                    ways = product(ways, &more);
                    continue;
                }
            };
            let item = self.item(key, Shape::Later(written).into(), written);
            ways.iter_mut().for_each(|way| way.put(item.clone()));
        }
        ways
    }

    /// A value's entries, as one record.
    pub(super) fn records(&mut self, value: &Value<'p>, at: At<'p>) -> Vec<Collection<'p>> {
        let records = value.0.iter().map(|variant| match variant.collection() {
            Some(mut record) => {
                let hashed =
                    Self::hash_order(&record, at).filter(|_| !at.site.library().prints_maps_sorted);
                record.mark(hashed);
                if record
                    .instance
                    .is_some_and(|instance| instance.made.is_none())
                {
                    record.items.insert(0, Item::unseen(&Shape::Fixed, at));
                }
                if record.kind == Kind::Map {
                    record
                } else {
                    self.from_pairs(record)
                }
            }
            None => Collection::new(
                Kind::Map,
                at,
                Vec::from_iter(
                    variant
                        .shape
                        .is_opaque()
                        .then(|| Item::unseen(&variant.shape, at)),
                ),
            ),
        });
        let records: Vec<_> = records.collect();
        records
            .into_iter()
            .reduce(|one, other| self.merged(None, one, other))
            .into_iter()
            .collect()
    }

    pub(super) fn from_pairs(&mut self, mut pairs: Collection<'p>) -> Collection<'p> {
        for item in &mut pairs.items {
            let pair = self.force(&item.value);
            item.key = Key::Computed(self.position(&pair, 0.0, item.at));
            item.value = self.position(&pair, 1.0, item.at);
        }
        Collection {
            kind: Kind::Map,
            ..pairs
        }
    }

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
        (!is_single && !has_numbers).then(|| taint.along(&Trail::hop(made, Hop::Made)))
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

    /// An item's value. What a message holds was settled when it joined its list, and says so.
    pub(super) fn taken(&mut self, item: &Item<'p>) -> Value<'p> {
        let mut value = self.force(&item.value);
        for variant in value.0.iter_mut().filter(|_| !item.is_replayed) {
            let turn = self.turn_of(variant);
            if turn != Turn::None {
                variant.trail = variant.trail.then(&Trail::within(turn));
            }
        }
        value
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
        self.any_item(&lists)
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
        let items = base.0.iter().map(|variant| {
            match variant.collection().filter(|list| list.kind != Kind::Map) {
                Some(list) => match Self::place_of(&list, position) {
                    Some(index) => self.taken(&list.items[index]),
                    None => self.any_item(&[list]),
                },
                None => {
                    let lists = self.viewed(&variant.clone().into(), at, MapIteration::Values);
                    self.any_item(&lists)
                }
            }
        });
        items.collect()
    }

    pub(super) fn index(&mut self, base: &Value<'p>, key: At<'p>) -> Value<'p> {
        let is_table = |shape: &Shape| matches!(shape, Shape::Collection(table) if table.find(|_| true).is_some());
        let wanted = match key.site.definition().op() {
            Op::Number(position) => return self.position(base, *position, key),
            Op::Text(name) => return self.field(base, name, key),
            // Only a table of names is worth working the key out for.
            _ if base.shapes().any(is_table) => self.value(key).literal(),
            _ => None,
        };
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
        let value = self.any_item(&tables);
        if value.0.len() > 1 && base.shapes().any(is_table) {
            self.gated(value, Taint::new(Origin::Gate(key.frame), key.site))
        } else {
            value
        }
    }

    /// `+`, `-` or a set operator between collections.
    pub(super) fn combined(
        &mut self,
        at: At<'p>,
        operator: Operator,
        left: At<'p>,
        right: At<'p>,
    ) -> Value<'p> {
        let (first, second) = (self.value(left), self.value(right));
        let has = |value: &Value, kind| {
            value
                .shapes()
                .any(|shape| matches!(shape, Shape::Collection(found) if found.kind == kind))
        };
        match operator {
            Operator::Add => product(self.listed(&first, left), &self.listed(&second, right))
                .into_iter()
                .map(Value::from)
                .collect(),
            // `prompt | model` is a chain, which starts with the prompt.
            Operator::Combine
                if first
                    .collections()
                    .iter()
                    .any(|list| list.is_builder && list.kind == Kind::List) =>
            {
                first
            }
            Operator::Combine if has(&first, Kind::Map) || has(&second, Kind::Map) => {
                product(self.records(&first, left), &self.records(&second, right))
                    .into_iter()
                    .map(Value::from)
                    .collect()
            }
            _ if has(&first, Kind::Map) => first,
            _ => {
                let more = if operator == Operator::Combine {
                    self.listed(&second, right)
                } else {
                    Vec::new()
                };
                let sets = product(self.listed(&first, left), &more).into_iter();
                sets.map(|set| Self::as_set(set, at).into()).collect()
            }
        }
    }

    pub(super) fn as_set(mut list: Collection<'p>, at: At<'p>) -> Collection<'p> {
        list.marks.retain(|mark| !mark.is_about_order());
        Collection {
            marks: list.marks,
            ..Collection::new(Kind::Set, at, list.items)
        }
    }
}

/// Each of `starts` followed by each of `ends`.
pub(super) fn product<'p>(
    starts: Vec<Collection<'p>>,
    ends: &[Collection<'p>],
) -> Vec<Collection<'p>> {
    if ends.is_empty() {
        return starts;
    }
    // Going along the diagonals keeps every start and every end in sight where not all pairs fit.
    let count = (starts.len() * ends.len()).min(MOST_WAYS.max(starts.len()).max(ends.len()));
    let way = |index: usize| {
        let mut way = starts[index % starts.len()].clone();
        let lap =
            if starts.len().is_multiple_of(ends.len()) || ends.len().is_multiple_of(starts.len()) {
                index / starts.len().max(ends.len())
            } else {
                0
            };
        way.absorb(ends[(index + lap) % ends.len()].clone());
        way
    };
    (0..count).map(way).collect()
}
