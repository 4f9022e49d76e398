//! What is known of a list, set or record: its items, and their order.

use super::classes::Instance;
use super::frames::At;
use super::taint::{Taint, add_taints};
use super::value::{Shape, Value};
use crate::source::form::{Kind, Name};
use crate::source::program::Site;

/// Further items count as one that is not known.
const MOST_ITEMS: usize = 400;

#[derive(Clone)]
pub(super) struct Collection<'p> {
    pub kind: Kind,
    pub made: At<'p>,
    pub items: Vec<Item<'p>>,
    /// What varies in the collection as a whole: its order, or which items it has.
    pub marks: Vec<Taint<'p>>,
    pub order: Order<'p>,
    pub instance: Option<Instance<'p>>,
    /// A library's builder, whose other methods give it back.
    pub is_builder: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order<'p> {
    AsFilled,
    Sorted,
    /// That of a hash table, made or declared here.
    Hashed(Site<'p>),
}

#[derive(Clone)]
pub(super) struct Item<'p> {
    /// The same in every version of a collection that has this item.
    pub id: usize,
    pub key: Key<'p>,
    pub value: Value<'p>,
    pub at: At<'p>,
    pub presence: Presence,
    /// Its place among the others is the same in every run.
    pub is_settled: bool,
    /// It is made anew from each stored turn.
    pub is_replayed: bool,
}

#[derive(Clone)]
pub(super) enum Key<'p> {
    None,
    Name(Name),
    Computed(Value<'p>),
    /// It stands for any number of items that are not in sight.
    Others {
        has_text_keys: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Presence {
    Always,
    Sometimes,
    Repeated,
}

impl<'p> Collection<'p> {
    pub fn new(kind: Kind, made: At<'p>, items: Vec<Item<'p>>) -> Self {
        let order = if kind == Kind::Set {
            Order::Hashed(made.site)
        } else {
            Order::AsFilled
        };
        Self {
            kind,
            made,
            items,
            marks: Vec::new(),
            order,
            instance: None,
            is_builder: false,
        }
    }

    pub fn mark(&mut self, marks: impl IntoIterator<Item = Taint<'p>>) {
        let is_sorted = self.order == Order::Sorted;
        add_taints(
            &mut self.marks,
            marks
                .into_iter()
                .filter(|mark| !(is_sorted && mark.is_about_order())),
        );
    }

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

    /// The last item whose name `wanted` accepts.
    pub fn find(&self, wanted: impl Fn(&str) -> bool) -> Option<&Item<'p>> {
        self.items
            .iter()
            .rfind(|item| item.name().is_some_and(&wanted))
    }

    pub fn is_settled(&self) -> bool {
        self.order == Order::Sorted || self.items.iter().all(|item| item.is_settled)
    }
}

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

    pub fn name(&self) -> Option<&str> {
        match &self.key {
            Key::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_others(&self) -> bool {
        matches!(self.key, Key::Others { .. })
    }

    pub fn at_most(mut self, presence: Presence) -> Self {
        self.presence = self.presence.max(presence);
        self
    }
}
