//! What literals and the calls in `rules/languages/` do to a value.

mod boundaries;
mod collections;
mod data_files;
mod edits;
mod entries;
mod expressions;
mod files;
mod guards;
mod lists;
mod markers;
mod mutations;
mod records;
mod rendering;
mod roles;
mod templates;
mod text;
mod time;
mod windows;

pub(super) use entries::{fills_entry, sets_entry};
pub(super) use expressions::{ingredients, is_past_limit, measured, tests_in};
pub(super) use guards::{
    filling_with, is_first_turn, is_once_guarded, is_refresh, is_run_once, lazy_write,
};
pub(super) use mutations::Before;
pub(super) use records::{Key, Record};
pub(super) use roles::{asks_for_system, role_made_by};

use super::ir::{Label, Op};
use super::resolve::{Resolver, Site};
use super::shape::{
    Demand, Depth, Disorder, Flags, Kind, Mode, Shapes, Step, Unseen, Value, Values,
};
use crate::rules::source::{Behaviour, Container};

/// What the models here need of whoever evaluates a function's expressions.
pub(super) trait Evaluator<'p> {
    fn resolver(&self) -> &Resolver<'p>;

    fn shapes(&self) -> &Shapes<'p>;

    fn value(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p>;

    /// What a function gives when a library calls it, with each item of `over` if there is one.
    fn invoke(&self, callback: Site<'p>, over: Option<Site<'p>>, demand: Demand<'p>) -> Value<'p>;

    /// The value with its references followed, so that its literal text can be read.
    fn settle(&self, value: Value<'p>) -> Value<'p>;

    /// The same, with the text that the caller gives in place of a parameter.
    fn settle_for(&self, reading: Reading, value: Value<'p>) -> Value<'p>;

    /// The expression that `site` stands for here.
    fn known(&self, site: Site<'p>) -> Site<'p>;

    /// What a condition depends on, as parts that decide what `demand` gets.
    fn deciding(&self, condition: Site<'p>, demand: Demand<'p>) -> Value<'p>;
}

/// Why a function needs to know the literal text that it is given.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reading {
    Path,
    Template,
}

impl Reading {
    pub const ALL: [Self; 2] = [Self::Path, Self::Template];

    pub fn demand<'p>(self) -> Demand<'p> {
        match self {
            Self::Path => Demand::printed(),
            Self::Template => Demand::of(Mode::Text),
        }
    }
}

/// A call that a language's table describes.
#[derive(Clone, Copy)]
pub(super) struct Call<'p> {
    pub site: Site<'p>,
    pub behaviour: Behaviour,
    pub subject: Option<Site<'p>>,
}

impl<'p> Call<'p> {
    /// Its positional arguments, apart from the subject.
    fn operands(self) -> impl DoubleEndedIterator<Item = Site<'p>> + Clone {
        let entries = self.site.entries().iter();
        let positional = entries.filter(|entry| matches!(entry.label, Label::None | Label::Spread));
        positional
            .map(move |entry| self.site.to(entry.value))
            .filter(move |it| Some(*it) != self.subject)
    }

    fn all_operands(self) -> impl DoubleEndedIterator<Item = Site<'p>> {
        self.subject.into_iter().chain(self.operands())
    }

    fn named(self, key: &str) -> Option<Site<'p>> {
        let entry = self
            .site
            .entries()
            .iter()
            .find(|entry| entry.name().is_some_and(|name| **name == *key));
        entry.map(|entry| self.site.to(entry.value))
    }
}

impl<'p> dyn Evaluator<'p> + '_ {
    /// What `demand` finds in the piece of a value that `steps` lead to.
    pub fn at(&self, site: Site<'p>, steps: &[Step<'p>], demand: Demand<'p>) -> Value<'p> {
        match self.shapes().inside(steps, demand) {
            Some(inner) => self.value(site, inner),
            None if steps.contains(&Step::Keys) && !demand.may_be_key() => Value::new(),
            None => {
                // System text or tools that lie so deep are still among all that their field holds.
                let is_prefix = matches!(
                    demand.mode,
                    Mode::Text | Mode::Content | Mode::Tools | Mode::Tool
                ) && demand.depth == Depth::Full;
                let member = demand.last_member(false).filter(|_| is_prefix);
                let pooled =
                    member.map(|(class, name, inner)| self.shapes().field(class, name, inner));
                let pooled = pooled
                    .unwrap_or_default()
                    .with(Flags::GUESS | Flags::ANY_OBJECT);
                // Or it lies in an input or in stored data, which is worth saying.
                let is_text = is_prefix && demand.mode.is_prose() && member.is_none();
                let outer = is_text.then(|| self.shapes().towards(steps, demand));
                let source = outer.flatten().map(|it| self.value(site, it));
                let source = source.unwrap_or_default().with(Flags::GUESS);
                let is_said = demand.path.last() == Some(&Step::Beyond);
                let unseen = self.shapes().unseen(Unseen::Depth, site, demand);
                [unseen.only(|_| !is_said), pooled, source].concat()
            }
        }
    }

    pub fn known_text(&self, site: Site<'p>) -> Option<&'p str> {
        match self.known(site).op() {
            Op::Text(text) => Some(text),
            _ => None,
        }
    }

    fn known_key(&self, site: Site<'p>) -> Option<&'p str> {
        self.resolver().key(self.known(site))
    }

    fn value_of(&self, site: Option<Site<'p>>, demand: Demand<'p>) -> Value<'p> {
        site.map(|site| self.value(site, demand))
            .unwrap_or_default()
    }

    /// What these expressions depend on.
    pub fn causes_of(
        &self,
        sites: impl IntoIterator<Item = Site<'p>>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let causes = sites
            .into_iter()
            .flat_map(|site| self.value(site, demand.as_mode(Mode::Causes)));
        causes.collect::<Value>().causes()
    }

    /// The result of a call to a library.
    pub fn call(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        use Behaviour as B;
        let (shapes, site) = (self.shapes(), call.site);
        let presized = site.library().presized.as_deref();
        let drawn = |kind| match demand.fits_scalar() {
            true => shapes.one(kind, site),
            false => Value::new(),
        };
        match call.behaviour {
            _ if presized.is_some() && presized == site.used_name() => Value::new(),
            B::Clock
            | B::Today
            | B::ClockOrSubject
            | B::ClockInLayout
            | B::Signed
            | B::Layout
            | B::LocalDate
            | B::LocalTime
            | B::Date
            | B::Hour
            | B::Zone
            | B::TimeFormat => self.time(call, demand),
            B::Random => drawn(Kind::Random),
            // A sample of a list differs in which items it has, too.
            B::Chance if demand.mode == Mode::Members => {
                shapes.one(Kind::Chance, site).with(Flags::MEMBERSHIP)
            }
            B::Chance => drawn(Kind::Chance),
            B::Fixed => drawn(Kind::Setting).then(match call.operands().next() {
                Some(default) if call.subject.is_some() => {
                    self.value(default, demand).with(Flags::OPTIONAL)
                }
                _ => Value::new(),
            }),
            B::Parsed => self
                .parsed(call, demand)
                .unwrap_or_else(|| shapes.unseen(Unseen::Parsed, site, demand)),
            B::Live => self.unknown(site, demand, Kind::Live),
            B::Listing => self.in_disorder(call, Disorder::Listing, demand),
            B::Racing => self.in_disorder(call, Disorder::Race, demand),
            B::Remote => self.in_disorder(call, Disorder::Server, demand),
            B::Measure | B::Length | B::Extreme | B::Search | B::SearchBack | B::Subtract => {
                self.measure(call, demand)
            }
            B::Failure => Value::new(),
            B::RoundToDay | B::RoundToHour => self.mutated(
                call,
                call.subject.unwrap_or(site),
                &|it| self.value_of(call.subject, it),
                demand,
            ),
            B::Same | B::Copy => self.copied(call, demand),
            B::Last => self.value_of(call.all_operands().next_back(), demand),
            B::Either => {
                let fallback = call.operands().next().map(|it| self.produced(it, demand));
                self.or_else(
                    self.value_of(call.subject, demand),
                    fallback.unwrap_or_default(),
                )
            }
            B::When => {
                let value = call
                    .operands()
                    .next()
                    .map(|it| self.produced(it, demand))
                    .unwrap_or_default();
                let is_chosen =
                    matches!(demand.mode, Mode::Tools | Mode::Members) && !value.is_empty();
                let deciding = call.subject.filter(|_| is_chosen).map(|it| {
                    self.deciding(it, demand)
                        .via(it, super::shape::Hop::Decides, shapes)
                });
                deciding
                    .unwrap_or_default()
                    .then(value.with(Flags::OPTIONAL | Flags::CHOSEN))
            }
            B::ThenOr => {
                let (fallback, callback) = (call.operands().next(), call.operands().nth(1));
                let given = callback.map(|it| self.invoke(it, call.subject, demand));
                let fallback = fallback.map(|it| self.produced(it, demand));
                self.or_else(given.unwrap_or_default(), fallback.unwrap_or_default())
            }
            B::Produce => {
                let given = call.named("default_factory").or(call.named("default"));
                let function = call
                    .all_operands()
                    .rfind(|it| it.origin().as_function().is_some());
                let option = call
                    .subject
                    .and_then(|it| it.handed_on().find(|it| it.as_function().is_some()));
                let source = given.or(function).or(option).or(call.subject);
                source
                    .map(|it| self.produced(it, demand))
                    .unwrap_or_default()
            }
            B::Fill => {
                let made = call.operands().next().map(|it| self.produced(it, demand));
                let old =
                    self.value_of(call.subject.filter(|_| demand.mode == Mode::Turns), demand);
                self.or_else(old, self.filled_in(call, made.unwrap_or_default()))
            }
            B::Boxed if demand.first().is_some() => self.value_of(call.subject, demand.rest()),
            B::Gather => match (call.subject, demand.first()) {
                (Some(tasks), Some(step)) => self.at(tasks, &[step, Step::Invoke], demand.rest()),
                _ => Value::new(),
            },
            B::Read => self.read(call, demand),
            B::Package => match call.subject.and_then(|it| self.known_text(it)) {
                Some(name) if demand.wants_text() => self.literal(
                    self.shapes().arena.alloc_str(&name.replace('.', "/")),
                    call.site,
                ),
                _ => self.text(
                    Call {
                        behaviour: B::Path,
                        ..call
                    },
                    demand,
                ),
            },
            B::RenderText => {
                let (behaviour, subject) = (B::Render, call.operands().next());
                self.call(
                    Call {
                        behaviour,
                        subject,
                        ..call
                    },
                    demand,
                )
            }
            B::Text
            | B::Path
            | B::Join
            | B::Split
            | B::Replace
            | B::ReplaceMatches
            | B::Substitute
            | B::Json
            | B::JsonValue => self.text(call, demand),
            B::Format | B::Printf | B::Render => self.rendered(call, demand),
            _ => self.collection(call, demand),
        }
    }

    /// A function's result, or any other value itself.
    fn produced(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let is_function = |found: &super::resolve::Type| {
            matches!(
                found,
                super::resolve::Type::Function(_) | super::resolve::Type::External(_)
            )
        };
        match self.resolver().types(site).iter().any(is_function) {
            true => self.invoke(site, None, demand),
            false => self.value(site, demand),
        }
    }

    /// A value, or where it is missing, a fallback.
    pub fn or_else(&self, given: Value<'p>, fallback: Value<'p>) -> Value<'p> {
        match (given.is_empty(), fallback.is_empty()) {
            (true, _) => fallback,
            (_, true) => given,
            _ => given.then(fallback.with(Flags::OPTIONAL | Flags::CHOSEN | Flags::FALLBACK)),
        }
    }

    fn measure(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        if !demand.wants_text() {
            return Value::new();
        }
        let flags = match call.behaviour {
            Behaviour::Length => Flags::LENGTH | Flags::TIMELESS,
            Behaviour::Measure => Flags::TIMELESS,
            _ => Flags::empty(),
        };
        let tested = call
            .all_operands()
            .map(|operand| match operand.as_function() {
                Some(test) => test.unit.at(test.ir().result),
                None => operand,
            });
        // `any(test(item) for item in items)`
        let is_made = |it: &Site<'p>| {
            matches!(it.origin().op(), Op::Finished(_)) && call.behaviour == Behaviour::Measure
        };
        let items = call
            .subject
            .filter(is_made)
            .map(|it| self.at(it, &[Step::Each], demand.as_mode(Mode::Causes)));
        let causes = self
            .causes_of(tested, demand)
            .then(items.unwrap_or_default().causes());
        self.shapes()
            .one(Kind::Constant, call.site)
            .then(causes.with(flags))
    }

    /// The result of a function that cannot be followed. It surely depends on its receiver, and
    /// may depend on its arguments.
    pub fn unknown(
        &self,
        call: Site<'p>,
        demand: Demand<'p>,
        kind: impl FnOnce(&'p str) -> Kind<'p>,
    ) -> Value<'p> {
        let result = self.shapes().opaque(kind, call, demand);
        // A driver may give the rows under a key.
        if demand.mode == Mode::Turns && demand.path.len() == demand.names() {
            return self
                .cut_by_query(call)
                .then(self.with_arguments(result, call, demand));
        }
        self.with_arguments(result, call, demand)
    }

    /// A result, with what the arguments that it was looked up with depend on.
    fn with_arguments(&self, result: Value<'p>, call: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        if result.is_empty()
            || demand.is_shallow()
            || !demand.mode.is_prose() && demand.mode != Mode::Causes
        {
            return result;
        }
        // A query is built by a chain of calls, and a reply is read by a call on it.
        let earlier = |it: &Site<'p>| {
            Some(it.receiver()?.origin()).filter(|it| matches!(it.op(), Op::Call { .. }))
        };
        let arguments = std::iter::successors(Some(call), earlier).flat_map(Site::handed_on);
        let spread = arguments.flat_map(|argument| match argument.entries() {
            entries @ [_, ..] if argument.named().is_none() => {
                entries.iter().map(|it| argument.to(it.value)).collect()
            }
            _ => vec![argument],
        });
        // A list of arguments is passed on by a dispatcher, to a function that may use none of them.
        let handed = spread.flat_map(|argument| {
            let is_list = self.resolver().container(argument) == Some(Container::List);
            self.causes_of([argument], demand)
                .with(Flags::GUESS.when(is_list))
        });
        let handed: Value = handed.collect();
        result.then(handed.with(Flags::INDIRECT).via(
            call,
            super::shape::Hop::Queried,
            self.shapes(),
        ))
    }
}
