//! Lists, sets and records: making them, and putting them together.

use super::Flow;
use super::classes::classes_in;
use super::frames::At;
use super::value::{Collection, Item, Key, Presence, Shape, Text, Value};
use crate::rules::source::Container;
use crate::source::form::{Entry, Kind, Label, NodeId, Operator};

/// How many ways of building one list are kept apart.
const MOST_WAYS: usize = 12;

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
        let value = self.glance(key);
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
                    self.keyed_by_pairs(record)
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

    pub(super) fn keyed_by_pairs(&mut self, mut pairs: Collection<'p>) -> Collection<'p> {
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
