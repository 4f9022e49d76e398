//! Makes objects: one that a call constructs, or any object of a class.

use super::Flow;
use super::classes::{ClassRef, Instance};
use super::frames::At;
use super::value::{Collection, Key, Shape, Value};
use crate::source::form::{Entry, Kind};
use crate::source::program::Routine;

impl<'p> Flow<'p> {
    pub(super) fn any_instance(&self, class: ClassRef<'p>, at: At<'p>) -> Collection<'p> {
        Collection {
            instance: Some(Instance { class, made: None }),
            ..Collection::new(Kind::Map, at, Vec::new())
        }
    }

    pub(super) fn base_of_receiver(&mut self, at: At<'p>) -> Value<'p> {
        let class = at
            .site
            .routine()
            .outwards()
            .find_map(|routine| self.owner_of(routine));
        let base = class.and_then(|class| self.lineage(class).get(1).copied());
        base.map_or(Shape::Foreign.into(), |class| {
            Collection {
                instance: Some(Instance {
                    class,
                    made: Some(at),
                }),
                ..self.any_instance(class, at)
            }
            .into()
        })
    }

    pub(super) fn constructor(&self, class: ClassRef<'p>) -> Option<Routine<'p>> {
        let found = ["__init__", "constructor"]
            .into_iter()
            .find_map(|name| self.inherited_method(class, name));
        found.filter(|routine| routine.is_constructor())
    }

    pub(super) fn construct(
        &mut self,
        class: ClassRef<'p>,
        at: At<'p>,
        arguments: &'p [Entry],
    ) -> Value<'p> {
        if let (Some(_), Some(converted)) = (&class.class().alias_of, arguments.first()) {
            return self.value(at.to(converted.value));
        }
        // With no constructor, the arguments are the fields.
        let fields = if self.constructor(class).is_some() {
            &[]
        } else {
            arguments
        };
        let mut object = Collection {
            kind: Kind::Map,
            ..self.arguments(at, fields)
        };
        self.make_instance(&mut object, class);
        object.into()
    }

    pub(super) fn make_instance(&mut self, object: &mut Collection<'p>, class: ClassRef<'p>) {
        let lineage = self.lineage(class);
        let names = lineage.iter().rev().flat_map(|kin| &kin.class().fields);
        for (item, (name, _)) in object
            .items
            .iter_mut()
            .filter(|item| matches!(item.key, Key::None))
            .zip(names)
        {
            item.key = Key::Name(name.clone());
        }
        object.instance = Some(Instance {
            class,
            made: Some(object.made),
        });
    }
}
