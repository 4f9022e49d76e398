//! What a declared type adds to what is known of a value.

use super::Flow;
use super::classes::{ClassRef, classes_in};
use super::value::{Collection, Item, Key, Order, Shape, Text, Value, Variant};
use crate::rules::source::Container;
use crate::source::form::{Kind, NodeId, Type};
use crate::source::program::Site;

/// A class that only holds data has no more.
const FEW_METHODS: usize = 2;

impl<'p> Flow<'p> {
    /// `site` is in the graph that the type is written in.
    pub(super) fn conform(
        &mut self,
        value: Value<'p>,
        declared: &'p Type,
        site: Site<'p>,
    ) -> Value<'p> {
        let container = site.library().container(&declared.word);
        let conformed = value
            .0
            .into_iter()
            .map(|variant| match (container, &variant.shape) {
                (Some(Container::Wrapper), _) => match declared.arguments.first() {
                    Some(inner) => self.conform(variant.into(), inner, site),
                    None => variant.into(),
                },
                (Some(Container::Text | Container::Number), Shape::Unknown | Shape::Foreign) => {
                    Text::hole().into()
                }
                (Some(Container::Text | Container::Number), _) => variant.into(),
                (Some(container), _) => self.contained(variant, container, declared, site),
                (None, Shape::Unknown | Shape::Foreign | Shape::Fixed) => {
                    match self.class_of_type(declared, site) {
                        Some(class) => self.unseen_object(class, variant, site),
                        None => variant.into(),
                    }
                }
                (None, _) => variant.into(),
            });
        conformed.collect()
    }

    fn class_of_type(&mut self, declared: &'p Type, site: Site<'p>) -> Option<ClassRef<'p>> {
        let path = Some(declared.path).filter(|&path| path != NodeId::UNSET)?;
        let at = self.frames.open(site.to(path));
        classes_in(&self.value(at)).pop()
    }

    fn unseen_object(
        &mut self,
        class: ClassRef<'p>,
        variant: Variant<'p>,
        site: Site<'p>,
    ) -> Value<'p> {
        match class.class().alias_of.as_ref().zip(class.site()) {
            Some((alias, site)) => self
                .step(|flow| flow.conform(variant.into(), alias, site))
                .unwrap_or_default(),
            None if matches!(variant.shape, Shape::Fixed) && !site.library().mutable_text => {
                variant.into()
            }
            None => {
                let at = self.frames.open(site);
                self.any_instance(class, at).into()
            }
        }
    }

    /// Any object of a declared class, if that is an active one.
    pub(super) fn object_of_type(
        &mut self,
        mut declared: &'p Type,
        site: Site<'p>,
    ) -> Option<Value<'p>> {
        while site.library().container(&declared.word) == Some(Container::Wrapper) {
            declared = declared.arguments.first()?;
        }
        let class = self
            .class_of_type(declared, site)
            .filter(|class| class.class().alias_of.is_none())?;
        let at = self.frames.open(site);
        self.is_active(class)
            .then(|| self.any_instance(class, at).into())
    }

    /// Whether a class does things, rather than holds data.
    fn is_active(&self, class: ClassRef<'p>) -> bool {
        let has_no_constructors = class.unit.module.library.mutable_text;
        self.constructor(class).is_some()
            || (has_no_constructors
                && (class.class().is_interface || self.methods_of(class).len() > FEW_METHODS))
    }

    /// Whether an object is likelier to have its own way into a text than to be printed field by field.
    pub(super) fn prints_itself(&self, class: ClassRef<'p>) -> bool {
        let methods = self.methods_of(class);
        let functions = methods.iter().filter(|method| !method.is_initializer());
        self.is_active(class) || functions.count() > FEW_METHODS
    }

    fn contained(
        &mut self,
        variant: Variant<'p>,
        container: Container,
        declared: &'p Type,
        site: Site<'p>,
    ) -> Value<'p> {
        let library = site.library();
        let container_of =
            |inner: Option<&Type>| inner.and_then(|inner| library.container(&inner.word));
        let holds_numbers = library.numbers_hash_alike
            && container_of(declared.arguments.first()) == Some(Container::Number);
        let written = if declared.path == NodeId::UNSET {
            site
        } else {
            site.to(declared.path)
        };
        let (kind, order) = match container {
            Container::HashSet if !holds_numbers => (Kind::Set, Order::Hashed(written)),
            Container::HashMap => (Kind::Map, Order::Hashed(written)),
            Container::TreeSet => (Kind::List, Order::Sorted),
            Container::TreeMap => (Kind::Map, Order::Sorted),
            Container::Map => (Kind::Map, Order::AsFilled),
            _ => (Kind::List, Order::AsFilled),
        };
        let at = self.frames.open(site);
        let mut collection = match &variant.shape {
            shape if shape.is_opaque() => {
                let mut others = Item::unseen(shape, at);
                others.key = Key::Others {
                    has_text_keys: container_of(declared.arguments.first())
                        == Some(Container::Text),
                };
                if let Some(element) = declared.arguments.last() {
                    others.value = self.conform(others.value, element, site);
                }
                Collection::new(kind, at, vec![others])
            }
            // A Go type switch passes over the shapes that are not of its type.
            Shape::Collection(known)
                if library.implicit_interfaces
                    && kind == Kind::List
                    && matches!(known.order, Order::Hashed(_)) =>
            {
                return Value::default();
            }
            Shape::Collection(known) if known.instance.is_some() => return variant.into(),
            Shape::Collection(known)
                if matches!((known.order, order), (Order::Hashed(_), Order::Hashed(_)))
                    && !known.items.is_empty() =>
            {
                return variant.into();
            }
            Shape::Collection(_) if order == Order::AsFilled && !holds_numbers => {
                return variant.into();
            }
            _ => match variant.collection() {
                Some(collection) => collection,
                None => return variant.into(),
            },
        };
        if kind == Kind::Map && collection.kind != Kind::Map {
            collection = self.keyed_by_pairs(collection);
        }
        collection
            .marks
            .retain(|mark| !mark.is_about_order() || order == Order::AsFilled);
        Collection {
            kind,
            order,
            ..collection
        }
        .into()
    }
}
