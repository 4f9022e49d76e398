//! What is known of a value: the shapes that it may have, and whatever in them varies.

use std::rc::Rc;

use super::classes::ClassRef;
pub(super) use super::contents::{Collection, Item, Key, Order, Presence};
use super::frames::{At, FrameId};
use super::taint::Trail;
pub(super) use super::text::{Piece, Text};
use crate::source::program::{Module, Routine};

/// Beyond these, shapes are folded together or left out.
const MOST_VARIANTS: usize = 24;
const MOST_TEXT_VARIANTS: usize = 6;

/// One of several shapes. With none, no value ever arrives.
#[derive(Clone, Default)]
pub(super) struct Value<'p>(pub Vec<Variant<'p>>);

#[derive(Clone)]
pub(super) struct Variant<'p> {
    pub shape: Shape<'p>,
    /// The way that the whole shape came, which continues that of each taint in it.
    pub trail: Trail<'p>,
}

#[derive(Clone)]
pub(super) enum Shape<'p> {
    Unknown,
    /// Unknown, and made by a library.
    Foreign,
    /// Unknown, but the same in every run.
    Fixed,
    Nothing,
    Flag(bool),
    Number(f64),
    /// Text, or a time or number on its way to being text.
    Text(Rc<Text<'p>>),
    Collection(Rc<Collection<'p>>),
    Function(Closure<'p>),
    Class(ClassRef<'p>),
    /// A dotted path from an import in a file, or from a built-in name.
    Named(Option<&'p Module>, Rc<str>),
    /// An expression that nothing has needed yet.
    Later(At<'p>),
    /// A choice that nothing has needed yet.
    Either(Rc<(Option<At<'p>>, Value<'p>, Value<'p>)>),
}

#[derive(Clone)]
pub(super) struct Closure<'p> {
    pub routine: Routine<'p>,
    pub enclosing: Option<FrameId>,
    pub receiver: Option<Rc<Collection<'p>>>,
}

impl<'p> From<Shape<'p>> for Value<'p> {
    fn from(shape: Shape<'p>) -> Self {
        Self(vec![Variant {
            shape,
            trail: Trail::default(),
        }])
    }
}

impl<'p> From<Variant<'p>> for Value<'p> {
    fn from(variant: Variant<'p>) -> Self {
        Self(vec![variant])
    }
}

impl<'p> From<Text<'p>> for Value<'p> {
    fn from(text: Text<'p>) -> Self {
        Shape::Text(Rc::new(text)).into()
    }
}

impl<'p> From<Collection<'p>> for Value<'p> {
    fn from(collection: Collection<'p>) -> Self {
        Shape::Collection(Rc::new(collection)).into()
    }
}

impl<'p> FromIterator<Value<'p>> for Value<'p> {
    fn from_iter<I: IntoIterator<Item = Self>>(values: I) -> Self {
        values.into_iter().fold(Self::default(), Self::or)
    }
}

impl<'p> Value<'p> {
    pub fn unknown() -> Self {
        Shape::Unknown.into()
    }

    pub fn or_unknown(self) -> Self {
        if self.0.is_empty() {
            Self::unknown()
        } else {
            self
        }
    }

    pub fn or(mut self, other: Self) -> Self {
        if self.0.is_empty() {
            return other;
        }
        for variant in other.0 {
            let texts = self
                .0
                .iter()
                .filter(|known| matches!(known.shape, Shape::Text(_)))
                .count();
            let has_room = self.0.len() < MOST_VARIANTS;
            match self
                .0
                .iter_mut()
                .find(|known| known.shape.is(&variant.shape))
            {
                Some(known) if variant.trail.outranks(&known.trail) => *known = variant,
                Some(_) => {}
                None if matches!(variant.shape, Shape::Text(_)) && texts >= MOST_TEXT_VARIANTS => {
                    self.fold_text(&variant)
                }
                None if has_room => self.0.push(variant),
                None => {}
            }
        }
        self
    }

    fn fold_text(&mut self, variant: &Variant<'p>) {
        if let Some(last) = self
            .0
            .iter_mut()
            .rfind(|known| matches!(known.shape, Shape::Text(_)))
        {
            let both = [&*last, variant]
                .into_iter()
                .filter_map(Variant::text)
                .chain([Text::hole()]);
            *last = Variant {
                shape: Shape::Text(Rc::new(both.collect())),
                trail: Trail::default(),
            };
        }
    }

    /// The same value, one stretch further on its way.
    pub fn along(mut self, trail: &Trail<'p>) -> Self {
        self.0
            .iter_mut()
            .for_each(|variant| variant.trail = variant.trail.then(trail));
        self
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape<'p>> {
        self.0.iter().map(|variant| &variant.shape)
    }

    /// How much more it costs to handle than a plain value.
    pub fn weight(&self) -> usize {
        let sizes = self.shapes().map(|shape| match shape {
            Shape::Collection(collection) => collection.items.len() + collection.marks.len(),
            Shape::Text(text) => text.pieces.len() / 8 + text.taints.len(),
            _ => 0,
        });
        sizes.sum::<usize>() / 3 + self.0.len() / 4
    }

    pub fn only(&self) -> Option<&Shape<'p>> {
        self.0
            .first()
            .filter(|_| self.0.len() == 1)
            .map(|variant| &variant.shape)
    }

    pub fn number(&self) -> Option<f64> {
        match self.only()? {
            Shape::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// The text that it always is.
    pub fn literal(&self) -> Option<String> {
        match self.only()? {
            Shape::Text(text) if text.is_literal() => Some(text.known()),
            _ => None,
        }
    }

    pub fn is_text(&self) -> bool {
        self.shapes().any(|shape| matches!(shape, Shape::Text(_)))
    }

    pub fn is_collection(&self) -> bool {
        self.shapes()
            .any(|shape| matches!(shape, Shape::Collection(_)))
    }

    /// Whether it is never more than `None` or `false`.
    pub fn is_absent(&self) -> bool {
        self.shapes()
            .all(|shape| matches!(shape, Shape::Nothing | Shape::Flag(false)))
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self
                .shapes()
                .zip(other.shapes())
                .all(|(one, other)| one.is(other))
    }

    /// Its shapes that are collections, with their way so far handed down to what they hold.
    pub fn collections(&self) -> Vec<Collection<'p>> {
        self.0.iter().filter_map(Variant::collection).collect()
    }

    pub fn closures(&self) -> Vec<Closure<'p>> {
        let closure = |shape: &Shape<'p>| match shape {
            Shape::Function(closure) => Some(closure.clone()),
            _ => None,
        };
        self.shapes().filter_map(closure).collect()
    }
}

impl<'p> Variant<'p> {
    pub fn text(&self) -> Option<Text<'p>> {
        let Shape::Text(text) = &self.shape else {
            return None;
        };
        Some(Text::clone(text).along(&self.trail))
    }

    pub fn collection(&self) -> Option<Collection<'p>> {
        let Shape::Collection(collection) = &self.shape else {
            return None;
        };
        let mut collection = Collection::clone(collection);
        if !self.trail.is_empty() {
            collection
                .marks
                .iter_mut()
                .for_each(|mark| mark.trail = mark.trail.then(&self.trail));
            collection
                .items
                .iter_mut()
                .for_each(|item| item.value = std::mem::take(&mut item.value).along(&self.trail));
        }
        Some(collection)
    }
}

impl Shape<'_> {
    /// Whether it is the very same, which is all that is cheap to tell.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Flag(one), Self::Flag(other)) => one == other,
            (Self::Number(one), Self::Number(other)) => one == other,
            (Self::Text(one), Self::Text(other)) => {
                Rc::ptr_eq(one, other) || (one.is_blank() && other.is_blank())
            }
            (Self::Collection(one), Self::Collection(other)) => {
                let is_bare = |collection: &Collection| {
                    collection.items.is_empty() && collection.instance.is_some()
                };
                Rc::ptr_eq(one, other)
                    || (is_bare(one) && is_bare(other) && one.instance == other.instance)
            }
            (Self::Function(one), Self::Function(other)) => {
                let instance = |closure: &Closure<'_>| {
                    closure
                        .receiver
                        .as_ref()
                        .map(|receiver| Rc::as_ptr(receiver).addr())
                };
                (one.routine, one.enclosing, instance(one))
                    == (other.routine, other.enclosing, instance(other))
            }
            (Self::Class(one), Self::Class(other)) => one == other,
            (Self::Named(_, one), Self::Named(_, other)) => one == other,
            (Self::Later(one), Self::Later(other)) => one == other,
            (Self::Either(one), Self::Either(other)) => Rc::ptr_eq(one, other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether it could be any kind of data.
    pub fn is_opaque(&self) -> bool {
        matches!(
            self,
            Self::Unknown | Self::Foreign | Self::Fixed | Self::Named(..)
        )
    }
}
