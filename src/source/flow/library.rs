//! Carries out the rows of a language's table: what each kind of library call gives.

use super::Flow;
use super::clock;
use super::frames::At;
use super::merge::fallback_for;
use super::taint::{Origin, Taint};
use super::value::{Closure, Collection, Item, Key, Shape, Text, Value};
use crate::rules::source::{Behaviour, same_key};
use crate::source::facts::{Disorder, Grain};
use crate::source::form::{Entry, Kind, Label, Op};

/// A library call, with a method's receiver and a function's first argument alike as its subject.
pub(super) struct Operands<'p> {
    pub at: At<'p>,
    pub name: &'p str,
    /// Empty where a function is called with nothing.
    pub subject: Value<'p>,
    pub subject_at: At<'p>,
    pub entries: &'p [Entry],
}

impl<'p> Operands<'p> {
    pub fn positional(&self) -> impl DoubleEndedIterator<Item = At<'p>> + use<'p> {
        let at = self.at;
        self.entries
            .iter()
            .filter(|entry| matches!(entry.label, Label::None | Label::Spread))
            .map(move |entry| at.to(entry.value))
    }

    pub fn first(&self) -> Option<At<'p>> {
        self.positional().next()
    }

    pub fn named(&self, key: &str) -> Option<At<'p>> {
        let entry = self
            .entries
            .iter()
            .find(|entry| entry.name().is_some_and(|name| same_key(name, key)))?;
        Some(self.at.to(entry.value))
    }
}

impl<'p> Flow<'p> {
    pub(super) fn operands(
        &mut self,
        at: At<'p>,
        receiver: Option<Value<'p>>,
    ) -> Option<Operands<'p>> {
        let Op::Call { arguments, .. } = at.site.op() else {
            return None;
        };
        let callee = at.site.named()?;
        let (subject, subject_at, entries) = match (receiver, callee.op(), arguments.split_first())
        {
            (Some(receiver), Op::Field(base, _), _) => (receiver, at.to(*base), &arguments[..]),
            (Some(receiver), ..) => (receiver, at.to(callee.node), &arguments[..]),
            (None, _, Some((first, rest)))
                if matches!(first.label, Label::None | Label::Spread) =>
            {
                (self.value(at.to(first.value)), at.to(first.value), rest)
            }
            (None, ..) => (Value::default(), at, &arguments[..]),
        };
        Some(Operands {
            at,
            name: callee.last_name().unwrap_or_default(),
            subject,
            subject_at,
            entries,
        })
    }

    pub(super) fn behave(
        &mut self,
        behaviour: Behaviour,
        at: At<'p>,
        receiver: Option<Value<'p>>,
    ) -> Value<'p> {
        let varying = |origin| Value::from(Text::varying(origin, at.site));
        match behaviour {
            Behaviour::Clock => varying(Origin::Clock(Grain::Instant)),
            Behaviour::Today => varying(Origin::Clock(Grain::Day)),
            Behaviour::Fixed => Shape::Fixed.into(),
            Behaviour::Failure => Value::default(),
            Behaviour::Measure => Self::measure(at),
            Behaviour::Read => self
                .within(super::budget::GLANCE, |flow| flow.operands(at, receiver))
                .map_or_else(Value::unknown, |operands| self.read(&operands)),
            Behaviour::Range => Value::unknown(),
            Behaviour::Listing => {
                Self::in_any_order(Disorder::Listing, at, Text::hole().into()).into()
            }
            Behaviour::Remote => {
                let tools = Value::from(Self::in_any_order(
                    Disorder::Server,
                    at,
                    Shape::Foreign.into(),
                ));
                let result = vec![
                    self.item(Key::Name("tools".into()), tools.clone(), at),
                    self.item(Key::Name("Tools".into()), tools.clone(), at),
                ];
                tools.or(Collection::new(Kind::Map, at, result).into())
            }
            _ => match self.operands(at, receiver) {
                Some(operands) => self.with_operands(behaviour, &operands),
                None => Value::unknown(),
            },
        }
    }

    fn in_any_order(source: Disorder, at: At<'p>, element: Value<'p>) -> Collection<'p> {
        // `os.walk` and `os.scandir` give things that `sorted` would not put right, or cannot compare.
        let gives_names = at
            .site
            .used_name()
            .is_some_and(|name| name.ends_with("glob") || matches!(name, "listdir" | "iterdir"));
        let mut list = Collection::new(Kind::List, at, vec![Item::others(element, at)]);
        list.mark([Taint::disorder(source, gives_names, at.site)]);
        list
    }

    fn with_operands(&mut self, behaviour: Behaviour, operands: &Operands<'p>) -> Value<'p> {
        let (at, subject) = (operands.at, &operands.subject);
        match behaviour {
            Behaviour::Random => self.random(operands),
            Behaviour::Racing => {
                let lists = self.listed(subject, operands.subject_at);
                Self::in_any_order(Disorder::Race, at, self.any_item(&lists)).into()
            }
            Behaviour::ClockOrSubject
            | Behaviour::ClockInLayout
            | Behaviour::Signed
            | Behaviour::Layout
            | Behaviour::LocalDate
            | Behaviour::LocalTime
            | Behaviour::Date
            | Behaviour::Hour => self.time(behaviour, operands),
            Behaviour::Same => match operands.named("template").filter(|_| subject.0.is_empty()) {
                Some(template) => self.value(template),
                None => subject.clone().or_unknown(),
            },
            Behaviour::Last => operands
                .positional()
                .next_back()
                .map_or_else(Value::unknown, |last| self.value(last)),
            Behaviour::Either => {
                let other = operands
                    .first()
                    .map(|other| self.produced(other, at))
                    .unwrap_or_default();
                subject.clone().or(fallback_for(subject, other))
            }
            Behaviour::Produce => {
                let given = operands
                    .entries
                    .iter()
                    .map(|entry| at.to(entry.value))
                    .chain([operands.subject_at]);
                let given: Vec<At> = given
                    .filter(|&given| given != at)
                    .take(1 + usize::from(!subject.closures().is_empty()))
                    .collect();
                given
                    .last()
                    .map_or_else(Value::unknown, |&function| self.produced(function, at))
            }
            Behaviour::Gather => self.gathered(operands),
            Behaviour::Then => self.then(operands),
            Behaviour::Text => {
                let first = self.text(subject, operands.subject_at);
                let taints = [first, self.concat(operands.positional())]
                    .into_iter()
                    .collect::<Text>()
                    .taints;
                match subject.is_text() && operands.entries.is_empty() {
                    true => subject.clone(),
                    false => Text::of_taints(taints).into(),
                }
            }
            Behaviour::Path => self
                .path(
                    std::iter::once(operands.subject_at)
                        .filter(|&first| first != at)
                        .chain(operands.positional()),
                )
                .into(),
            Behaviour::Join => self.join(operands),
            Behaviour::Split => self.split(operands),
            Behaviour::Format if clock::is_time(subject) || subject.is_collection() => {
                self.formatted_time(operands)
            }
            Behaviour::Format | Behaviour::Render | Behaviour::Printf => {
                self.fill(behaviour, operands)
            }
            Behaviour::Replace => self.replace(operands),
            Behaviour::Json => self.json(operands).into(),
            Behaviour::JsonValue => Self::json_value(subject),
            Behaviour::Record => self.record(operands).into(),
            Behaviour::Setter => self.setter(operands),
            Behaviour::Execute | Behaviour::Decode | Behaviour::Write | Behaviour::Each => {
                Value::unknown()
            }
            _ => self.sequence(behaviour, operands),
        }
    }

    /// A random choice among things is one of them, and a sample is a list of them.
    fn random(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let taint = Taint::new(Origin::Random, operands.at.site);
        match operands.subject.is_collection() && operands.first().or(operands.named("k")).is_some()
        {
            true => self.marked(&operands.subject, taint, operands.at),
            false => Text::of_taints(vec![taint]).into(),
        }
    }

    /// What a function returns when it is called with nothing. Any other value is itself.
    pub(super) fn produced(&mut self, function: At<'p>, call: At<'p>) -> Value<'p> {
        let value = self.value(function);
        self.called_if_function(&value, call)
    }

    pub(super) fn called_if_function(&mut self, value: &Value<'p>, call: At<'p>) -> Value<'p> {
        let results = value.0.iter().map(|variant| match &variant.shape {
            Shape::Function(closure) => self.call_back(call, closure, &[], None),
            // As in `field(default_factory=datetime.now)`.
            Shape::Named(_, path) => match call.site.library().function(path) {
                Some(Behaviour::Clock) => {
                    Text::varying(Origin::Clock(Grain::Instant), call.site).into()
                }
                Some(Behaviour::Random) => Text::varying(Origin::Random, call.site).into(),
                Some(Behaviour::Set) => {
                    Collection::new(Kind::Set, call, vec![Item::others(Value::unknown(), call)])
                        .into()
                }
                Some(Behaviour::List) => Collection::new(Kind::List, call, Vec::new()).into(),
                _ => variant.clone().into(),
            },
            _ => variant.clone().into(),
        });
        results.collect()
    }

    fn gathered(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let records = operands
            .subject
            .collections()
            .into_iter()
            .map(|mut record| {
                for item in &mut record.items {
                    let task = self.force(&item.value);
                    item.value = self.sharing(|flow| flow.called_if_function(&task, operands.at));
                }
                Value::from(record)
            });
        records.collect::<Value>().or_unknown()
    }

    pub(super) fn callback(&mut self, operands: &Operands<'p>) -> Option<Closure<'p>> {
        operands
            .positional()
            .find_map(|argument| self.value(argument).closures().pop())
    }

    pub(super) fn then(&mut self, operands: &Operands<'p>) -> Value<'p> {
        match self.callback(operands) {
            Some(callback) => self.call_back(
                operands.at,
                &callback,
                std::slice::from_ref(&operands.subject),
                None,
            ),
            None => operands.subject.clone(),
        }
    }

    fn record(&mut self, operands: &Operands<'p>) -> Collection<'p> {
        let at = operands.at;
        let mut record = Collection::new(Kind::Map, at, Vec::new());
        let subject = Some(operands.subject_at).filter(|_| !operands.subject.0.is_empty());
        for source in subject.into_iter().chain(operands.positional()) {
            let value = self.value(source);
            if value.is_text() {
                record.put(self.item(Key::None, value, source));
            } else if value.closures().is_empty() {
                self.records(&value, source)
                    .into_iter()
                    .for_each(|more| record.absorb(more));
            }
        }
        let mut named = self.arguments(at, operands.entries);
        named.items.retain(|item| !matches!(item.key, Key::None));
        record.absorb(named);
        record
    }

    fn setter(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let Some(given) = operands.first() else {
            return Value::unknown();
        };
        let mut builder = operands
            .subject
            .collections()
            .pop()
            .unwrap_or_else(|| Collection::new(Kind::Map, operands.at, Vec::new()));
        builder.put(self.item(
            Key::Name(operands.name.into()),
            Shape::Later(given).into(),
            given,
        ));
        Collection {
            is_builder: true,
            ..builder
        }
        .into()
    }
}
