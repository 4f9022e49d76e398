//! Objects of the project's own classes: making one, and reading its fields.

use itertools::Itertools;

use super::apply::Application;
use super::{Frame, Output};
use crate::rules::source::{API, Behaviour, Container};
use crate::source::ir::{Op, Role as Purpose};
use crate::source::library::{Call, Evaluator, Key, Record};
use crate::source::resolve::{ClassRef, FunctionRef, Site, Type, Write};
use crate::source::shape::{Demand, Kind, Mode, Step, Value, Values};

impl<'p> Frame<'_, 'p> {
    pub(super) fn field(
        &self,
        site: Site<'p>,
        base: Site<'p>,
        name: &'p str,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let (library, resolver, shapes) = (self.library(), self.resolver(), self.shapes());
        if let Some(items) = self.items_of_object(site, demand) {
            return items;
        }
        let types = resolver.types(base);
        // After `Class.field = value`, the class also holds that value.
        if let [Type::Class(class)]
        | [Type::Holds(_), Type::Class(class)]
        | [Type::Class(class), Type::Holds(_)] = types[..]
        {
            return self.static_field(site, class, name, demand);
        }
        let class = types.iter().filter_map(|found| found.class()).next();
        let methods = class
            .map(|class| resolver.implementations(class, name))
            .unwrap_or_default();
        // The fields of an enum's variants are not listed, and may share a name with its functions.
        let is_field = |class: ClassRef<'p>| {
            class.ir().is_enum && site.library().detached_methods
                || resolver.declared_fields(class).contains(&name)
        };
        let subclass = (methods.len() > 1 && base.is_receiver()).then(|| self.subclass());
        let methods = subclass
            .flatten()
            .map_or(methods, |it| resolver.implementations(it, name));
        let getters = methods
            .iter()
            .filter(|method| method.role() == Purpose::Getter)
            .collect_vec();
        if !getters.is_empty() {
            // Of a getter a condition needs only which of the object's fields it reads.
            let is_condition = demand.mode == Mode::Causes
                && demand.last_member(false).is_none()
                && base.is_receiver();
            let demand = if is_condition {
                demand.as_mode(Mode::Causes)
            } else {
                demand
            };
            let object = |demand| self.value(base, demand);
            let result = |&getter| self.call_on(site, getter, &object, demand);
            // `self.history.append(turn)` changes the list that the getter gives.
            let is_change = |write: &Write| matches!(write, Write::Change { site, .. } if matches!(site.op(), Op::Called { .. }));
            let changed = class.filter(|&it| {
                demand.mode == Mode::Turns && resolver.own_writes(it, name).iter().any(is_change)
            });
            let added = changed.map(|class| shapes.field(class, name, demand));
            // One class of a family may have a constant where another has a getter.
            let is_constant = methods.iter().any(|it| it.role() == Purpose::Initializer);
            let constant = class.filter(|_| is_constant && added.is_none());
            let constant = constant.map(|class| shapes.field(class, name, demand));
            return shapes
                .any(getters.into_iter().map(result).chain(constant), site, false)
                .then(added.unwrap_or_default());
        }
        if methods.iter().any(|method| method.role() == Purpose::Plain)
            && !class.is_some_and(is_field)
        {
            return self.function_value(site, demand);
        }
        if class.is_none()
            && site.library().method(name) == Some(Behaviour::Length)
            && !site.library().detached_methods
        {
            return library.call(
                Call {
                    site,
                    behaviour: Behaviour::Length,
                    subject: Some(base),
                },
                demand,
            );
        }
        // Text has no fields. They are asked for where values of several types have met.
        if !demand.wants_text()
            && !demand.path.is_empty()
            && resolver.container(site) == Some(Container::Text)
        {
            return Value::new();
        }
        if class.is_some_and(|class| !self.engine.field_may_meet(class, name, demand)) {
            return Value::new();
        }
        // An object that lives in a field is changed by whoever else holds it too.
        if let Some(member) = self.engine.member(demand, !base.is_receiver()) {
            return member;
        }
        let is_pooled = |class: &ClassRef<'p>| {
            let is_plain_data = resolver.is_message(*class)
                || class.ir().is_enum
                || API.body_keys.has(name) && is_field(*class);
            // Where types are structural, literals may stand in for all the objects of a class.
            let is_only_type = || {
                class.ir().is_interface
                    || site.library().structural_types
                        && resolver.descendants(*class).is_empty()
                        && resolver.constructions(*class).is_empty()
            };
            !is_plain_data && (base.is_receiver() || !is_only_type())
        };
        let step = match class.filter(is_pooled) {
            // A condition needs only to know whether the field changes, which most never do.
            Some(class) if demand.mode == Mode::Causes && base.is_receiver() => {
                let state = shapes.field(class, name, Demand::of(Mode::Causes));
                return state.only(|state| !self.engine.expand(&[*state]).is_empty());
            }
            Some(class) => Step::Member {
                name,
                class,
                is_own: base.is_receiver(),
            },
            None => Step::Field(name),
        };
        library.at(base, &[step], demand)
    }

    /// The turns of an object that wraps a list of them.
    fn items_of_object(&self, site: Site<'p>, demand: Demand<'p>) -> Option<Value<'p>> {
        let name = site
            .library()
            .iterator
            .as_deref()
            .filter(|_| demand.is_turns())?;
        let class = self
            .resolver()
            .types(site)
            .iter()
            .find_map(|it| it.class())?;
        let method = self.resolver().method(class, name)?;
        Some(self.call_on(site, method, &|inner| self.value(site, inner), demand))
    }

    fn static_field(
        &self,
        site: Site<'p>,
        class: ClassRef<'p>,
        name: &'p str,
        demand: Demand<'p>,
    ) -> Value<'p> {
        match (
            self.resolver().method(class, name).map(FunctionRef::role),
            demand.mode,
        ) {
            (Some(Purpose::Plain), _) => self.function_value(site, demand),
            (_, Mode::Marker(&marked, position))
                if demand.path.is_empty() && class.ir().is_enum =>
            {
                self.library().marker(None, marked, position)
            }
            _ if class.ir().is_enum => self.shapes().opaque(|_| Kind::Constant, site, demand),
            _ => self
                .engine
                .changing_member(demand)
                .unwrap_or_else(|| self.shapes().field(class, name, demand)),
        }
    }

    /// What a method that takes no arguments gives for an object.
    fn call_on(
        &self,
        site: Site<'p>,
        method: FunctionRef<'p>,
        object: &dyn Fn(Demand<'p>) -> Value<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        self.apply(
            Application::on(site, method, object),
            Output::Result,
            demand,
        )
    }

    /// What an object's printer gives, or else writes to the formatter that it is passed.
    fn written_by(
        &self,
        site: Site<'p>,
        printer: FunctionRef<'p>,
        object: &dyn Fn(Demand<'p>) -> Value<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let call = Application::on(site, printer, object);
        let written = self.apply(call, Output::Argument(0), demand);
        let written =
            written.only(|it| !matches!(it.kind(), Kind::Parameter(own, ..) if own == printer));
        written.then(self.shapes().one(Kind::Constant, printer.site()))
    }

    pub(super) fn literal_object(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        if demand.path.is_empty()
            && demand.mode != Mode::Causes
            && let Some(marker) = self.library().marker_made_by(site)
        {
            return marker;
        }
        match site.named().and_then(|name| self.resolver().class_at(name)) {
            Some(class) if class.ir().alias_of.is_none() => self.construct(site, class, demand),
            _ => self.library().record(&Record::at(site), demand),
        }
    }

    /// A new object of `class`, which a call or a literal makes.
    pub(super) fn construct(
        &self,
        site: Site<'p>,
        class: ClassRef<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let made = |demand| self.filled_in(site, class, demand);
        let mut finishers = site.library().after_constructor.iter();
        let field = demand.first().and_then(Step::name);
        let finisher =
            field.and_then(|_| finishers.find_map(|name| self.resolver().method(class, name)));
        match finisher.filter(|it| it.ir().changed_receiver.is_some()) {
            Some(function) => self.apply(
                Application::on(site, function, &made),
                Output::Receiver,
                demand,
            ),
            None => made(demand),
        }
    }

    /// A new object, as its arguments, its defaults and its constructor leave it.
    fn filled_in(&self, site: Site<'p>, class: ClassRef<'p>, demand: Demand<'p>) -> Value<'p> {
        let (library, resolver) = (self.library(), self.resolver());
        let constructor = resolver.constructor(class);
        let record = self.labelled(site, class, constructor);
        // A method that is called on the object reads its fields, and no further method.
        let object = |inner: Demand<'p>| match inner.first() {
            Some(Step::Member { .. } | Step::Field(_)) if inner != demand => {
                self.value(site, inner)
            }
            _ => Value::new(),
        };
        let Some(step) = demand.first().filter(|step| step.name().is_some()) else {
            let printers = site.library().printers.iter();
            let printer = printers
                .filter(|_| demand.path.is_empty() && demand.mode == Mode::Text)
                .find_map(|name| resolver.method(class, name));
            return match (printer, demand.mode) {
                // An object's fields are no items of it, unless it is a tuple.
                _ if demand
                    .first()
                    .is_some_and(|step| !matches!(step, Step::At(_)) || site.is_struct()) =>
                {
                    Value::new()
                }
                (Some(printer), _) if site.library().detached_methods => {
                    self.written_by(site, printer, &object, demand)
                }
                (Some(printer), _) => self.call_on(site, printer, &object, demand),
                (None, Mode::Text) if constructor.is_some() || resolver.has_behaviour(class) => {
                    Value::new()
                }
                _ => library.record(&self.with_defaults(record, class), demand),
            };
        };
        let member = resolver.method(class, step.name().unwrap_or_default());
        let is_given = record.names().any(|(name, _)| step.names(name));
        let initial = |demand: Demand<'p>| match demand
            .first()
            .and_then(|it| resolver.method(class, it.name()?))
        {
            Some(initializer) if initializer.role() == Purpose::Initializer => {
                self.call_on(site, initializer, &|_| Value::new(), demand.rest())
            }
            _ => Value::new(),
        };
        let value = match (member, constructor) {
            (Some(method), _) if method.role() == Purpose::Getter => {
                self.call_on(site, method, &object, demand.rest())
            }
            // A template calls a method by naming it.
            (Some(method), _)
                if method.role() == Purpose::Plain
                    && !is_given
                    && (matches!(step, Step::Key(_))
                        || demand.rest().first() == Some(Step::Invoke)) =>
            {
                let demand = if demand.rest().first() == Some(Step::Invoke) {
                    demand.rest()
                } else {
                    demand
                };
                self.call_on(site, method, &object, demand.rest())
            }
            (_, Some(function)) if function.ir().changed_receiver.is_some() => {
                let call = Application {
                    given: Some((None, &initial)),
                    ..Application::at(site, function)
                };
                let made = self.apply(call, Output::Receiver, demand);
                // A library's base class keeps what it is given.
                if made.is_empty() && is_given {
                    library.record(&record, demand)
                } else {
                    made
                }
            }
            _ if is_given => return library.record(&record, demand),
            _ if let Some(default) = self.own_default(&record, class) => {
                self.call_on(site, default, &|_| Value::new(), demand)
            }
            _ => self.shapes().any(
                [library.record(&record, demand), initial(demand)],
                site,
                false,
            ),
        };
        if step.is_content() {
            value.in_role(library.role_of(&self.with_defaults(record, class)))
        } else {
            value
        }
    }

    /// The function of a class that `..Default::default()` calls in its literal.
    fn own_default(&self, record: &Record<'p>, class: ClassRef<'p>) -> Option<FunctionRef<'p>> {
        let &(_, rest) = record.entries.iter().find(|(key, _)| *key == Key::Spread)?;
        let (behaviour, _) = self.resolver().operands_of(rest)?;
        let name = rest
            .used_name()
            .filter(|_| behaviour == Behaviour::Record)?;
        self.resolver().method(class, name)
    }

    /// The arguments that make an object, each under the name of its parameter or field.
    fn labelled(
        &self,
        site: Site<'p>,
        class: ClassRef<'p>,
        constructor: Option<FunctionRef<'p>>,
    ) -> Record<'p> {
        let names = match constructor {
            Some(constructor) => constructor
                .ir()
                .parameters
                .iter()
                .map(|it| &*it.name)
                .collect(),
            None => self.resolver().declared_fields(class).to_vec(),
        };
        let mut record = Record::at(site);
        for ((key, _), name) in record
            .entries
            .iter_mut()
            .take_while(|(key, _)| *key == Key::Position)
            .zip(names)
        {
            // A parameter that is taken apart has no name, and its argument holds the fields.
            *key = if name.is_empty() {
                Key::Spread
            } else {
                Key::Name(name)
            };
        }
        record
    }

    /// With the literal defaults of the fields that say what a message or a tool is.
    fn with_defaults(&self, mut record: Record<'p>, class: ClassRef<'p>) -> Record<'p> {
        for &name in self.resolver().declared_fields(class).iter() {
            let is_telling =
                API.role_keys.has(name) || API.type_keys.has(name) || API.definition_keys.has(name);
            let initializer = self
                .resolver()
                .method(class, name)
                .filter(|it| is_telling && it.role() == Purpose::Initializer);
            let default = initializer
                .map(|it| it.unit.at(it.ir().result))
                .filter(|it| !matches!(it.op(), Op::Nothing));
            if let Some(default) =
                default.filter(|_| record.names().all(|(given, _)| given != name))
            {
                record.entries.push((Key::Name(name), default));
            }
        }
        record
    }
}
