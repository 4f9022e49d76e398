//! Declared types rule out the demands that no value of theirs could meet. Where values of several
//! types have passed through one variable, each is asked for the fields of all.

use super::Engine;
use crate::rules::source::{API, Container};
use crate::source::ir;
use crate::source::resolve::{ClassRef, Declared, Unit};
use crate::source::shape::{Demand, Mode, Step};

impl<'p> Engine<'p> {
    /// Whether a value that is declared so may hold what `demand` asks for.
    pub(super) fn may_meet(
        &self,
        unit: Unit<'p>,
        declared: Option<&'p ir::Type>,
        demand: Demand<'p>,
    ) -> bool {
        let is_any = demand.path.is_empty()
            && matches!(demand.mode, Mode::Text | Mode::Content | Mode::Causes);
        declared.filter(|_| !is_any).is_none_or(|declared| {
            let declared = Declared(unit, declared);
            !self
                .refuted
                .get((declared, demand), || !self.type_meets(declared, demand))
        })
    }

    /// Whether a field of a class may hold what `demand` asks for.
    pub(super) fn field_may_meet(
        &self,
        class: ClassRef<'p>,
        name: &str,
        demand: Demand<'p>,
    ) -> bool {
        let field = self.resolver.declared_type(class, name);
        // Text may be listed as a message, but an object's ids and names are not.
        let is_text = |Declared(unit, declared): Declared<'p>| {
            self.resolver.container_named(unit, declared) == Some(Container::Text)
        };
        field.is_none_or(|field| {
            !(matches!(demand.mode, Mode::Message | Mode::Turns) && is_text(field))
                && self.may_meet(field.0, Some(field.1), demand)
        })
    }

    fn type_meets(&self, Declared(unit, declared): Declared<'p>, demand: Demand<'p>) -> bool {
        let inner = |declared, demand| self.may_meet(unit, declared, demand);
        let (items, first) = (declared.arguments.last(), demand.first());
        let is_scalar = matches!(demand.mode, Mode::Text | Mode::Content | Mode::Causes);
        match self.resolver.container_named(unit, declared) {
            _ if declared.is_union() => declared.arguments.iter().any(|it| inner(Some(it), demand)),
            Some(Container::Wrapper) => inner(declared.arguments.first(), demand),
            // A call's first result, or a tuple's item, may be of any type.
            _ if matches!(first, Some(Step::At(_) | Step::Invoke | Step::Maker)) => true,
            Some(Container::Number) => first.is_none() && matches!(demand.mode, Mode::Marker(..)),
            Some(Container::Text) if first.is_none() => {
                !matches!(demand.mode, Mode::Tools | Mode::Members | Mode::Order)
            }
            // A path or a time that is declared as text has members, which are made from it.
            Some(Container::Text) => is_scalar && demand.names() <= 1,
            Some(Container::Map | Container::HashMap | Container::TreeMap) => match first {
                None | Some(Step::Each | Step::Keys) => true,
                Some(_) => inner(items, demand.rest()),
            },
            Some(_) => match first {
                Some(step) if step.name().is_some() => false,
                None if !matches!(demand.mode, Mode::Turns) => true,
                _ => demand.of_item().is_none_or(|item| inner(items, item)),
            },
            None => {
                let classes = self.resolver.classes_at(unit.at(declared.path));
                classes.is_none_or(|all| all.iter().any(|&class| self.class_meets(class, demand)))
            }
        }
    }

    fn class_meets(&self, class: ClassRef<'p>, demand: Demand<'p>) -> bool {
        let resolver = &self.resolver;
        if !resolver.is_closed(class) {
            return true;
        }
        let has = |is_it: &dyn Fn(&str) -> bool| resolver.has_member(class, is_it);
        match (demand.first(), demand.mode) {
            (Some(step), _) => step.name().is_some_and(|name| {
                let is_member = has(&|member| step.names(member))
                    || !resolver.own_writes(class, name).is_empty();
                is_member && self.field_may_meet(class, name, demand.rest())
            }),
            (None, Mode::Turns) => has(&|name| API.history_keys.has(name)),
            (None, Mode::Message) => {
                has(&|name| API.role_keys.has(name) || API.content_keys.has(name))
            }
            (None, Mode::Tools | Mode::Members) => has(&|name| API.tool_lists.has(name)),
            (None, Mode::Order) => false,
            _ => true,
        }
    }
}
