//! What a function's parameters and receiver are in one of its frames.

use super::Flow;
use super::frames::At;
use super::taint::{Hop, Trail};
use super::value::{Collection, Item, Key, Presence, Shape, Value};
use crate::source::facts::Lifetime;
use crate::source::form::{Kind, Op, Takes};
use crate::source::program::{Routine, Site};

impl<'p> Flow<'p> {
    pub(super) fn parameter(&mut self, at: At<'p>, position: usize) -> Value<'p> {
        let routine = at.site.routine();
        let declared = routine
            .function()
            .parameters
            .get(position)
            .and_then(|parameter| parameter.declared.as_ref());
        let value = match self.frames[at.frame].call.clone() {
            Some((call, arguments)) => self.argument(at, position, call, &arguments),
            // An object's fields are found through its class, which spares a search for callers.
            None => match declared.and_then(|declared| self.object_of_type(declared, at.site)) {
                Some(object) => object,
                None => self.passed_by_callers(at, position),
            },
        };
        match declared {
            Some(declared) => self.conform(value, declared, at.site),
            None => value,
        }
    }

    /// The arguments that a parameter may get, and whether it certainly gets one of them.
    pub(super) fn bound(
        routine: Routine<'p>,
        position: usize,
        arguments: &Collection<'p>,
    ) -> (Vec<Item<'p>>, bool) {
        let parameters = &routine.function().parameters;
        let Some(parameter) = parameters.get(position) else {
            return (Vec::new(), false);
        };
        let positional = arguments
            .items
            .iter()
            .filter(|item| matches!(item.key, Key::None));
        let others = arguments.items.iter().filter(|item| item.is_others());
        let is_unclaimed = |item: &&Item<'p>| {
            item.name()
                .is_some_and(|name| parameters.iter().all(|other| *other.name != *name))
        };
        let is_keyword_only = parameters[..position]
            .iter()
            .any(|earlier| earlier.takes != Takes::One);
        let items: Vec<&Item> = match parameter.takes {
            Takes::OtherPositions => positional.skip(position).chain(others).collect(),
            Takes::OtherNames => others
                .chain(arguments.items.iter().filter(is_unclaimed))
                .collect(),
            Takes::One => {
                let given = arguments.find(|name| *name == *parameter.name);
                match given.or_else(|| positional.filter(|_| !is_keyword_only).nth(position)) {
                    Some(item) => return (vec![item.clone()], item.presence == Presence::Always),
                    None => others.collect(),
                }
            }
        };
        (items.into_iter().cloned().collect(), false)
    }

    fn argument(
        &mut self,
        at: At<'p>,
        position: usize,
        call: At<'p>,
        arguments: &Collection<'p>,
    ) -> Value<'p> {
        let routine = at.site.routine();
        let Some(parameter) = routine.function().parameters.get(position) else {
            return Value::unknown();
        };
        let (items, is_certain) = Self::bound(routine, position, arguments);
        let written = items.first().map_or(call.site, |item| item.at.site);
        let passed = if routine.name().is_empty() {
            Trail::default()
        } else {
            Trail::hop(written, Hop::Passed(routine.name()))
        };
        match parameter.takes {
            Takes::OtherPositions => {
                Value::from(Collection::new(Kind::List, call, items)).along(&passed)
            }
            Takes::OtherNames => {
                Value::from(Collection::new(Kind::Map, call, items)).along(&passed)
            }
            Takes::One => {
                let given: Value = items.iter().map(|item| self.force(&item.value)).collect();
                let lifetime = Self::default_lifetime(at.site);
                let default = parameter
                    .default
                    .filter(|_| !is_certain)
                    .map(|default| self.value(at.to(default)));
                let default = default
                    .unwrap_or_default()
                    .along(&Trail::default().lasting(lifetime));
                given.along(&passed).or(default).or_unknown()
            }
        }
    }

    pub(super) fn default_lifetime(parameter: Site<'p>) -> Lifetime {
        if parameter.library().defaults_are_shared {
            Lifetime::Process
        } else {
            Lifetime::Request
        }
    }

    pub(super) fn receiver(&mut self, at: At<'p>) -> Value<'p> {
        if let Some(receiver) = self.frames[at.frame].closure.receiver.clone() {
            return Shape::Collection(receiver).into();
        }
        let method = at
            .site
            .routine()
            .outwards()
            .find(|routine| routine.owner().is_some());
        match (method, method.and_then(|method| self.owner_of(method))) {
            (Some(method), _) if method != at.site.routine() => {
                self.receiver_of_enclosing(at, method)
            }
            (_, Some(class)) => self.any_instance(class, at).into(),
            _ => Value::unknown(),
        }
    }

    fn receiver_of_enclosing(&mut self, at: At<'p>, method: Routine<'p>) -> Value<'p> {
        let own = at
            .site
            .unit
            .sites()
            .find(|site| matches!(site.op(), Op::Receiver) && site.routine() == method);
        own.map_or_else(Value::unknown, |own| self.value(at.to(own.node)))
    }
}
