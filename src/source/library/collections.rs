//! Calls that make a collection from another, or take something from one.

use super::{Call, Evaluator, Key, Record, asks_for_system};
use crate::rules::source::{API, Behaviour, Container};
use crate::source::ir::Op;
use crate::source::resolve::Site;
use crate::source::shape::{
    Cut, Demand, Disorder, Flags, Hop, Kind, Mode, Step, Unseen, Value, Values,
};

impl<'p> dyn Evaluator<'p> + '_ {
    /// A part that says that the order of `site`'s items varies.
    pub fn disorder(&self, site: Site<'p>, disorder: Disorder, demand: Demand<'p>) -> Value<'p> {
        let of_tools = matches!(demand.mode, Mode::Tools | Mode::Members);
        let order = demand
            .of_order()
            .map(|_| self.shapes().one(Kind::Order(disorder), site));
        order.unwrap_or_default().with(if of_tools {
            Flags::MEMBERSHIP
        } else {
            Flags::empty()
        })
    }

    pub(super) fn in_disorder(
        &self,
        call: Call<'p>,
        disorder: Disorder,
        demand: Demand<'p>,
    ) -> Value<'p> {
        // A server's reply holds its list under a key.
        let is_list_key = demand
            .first()
            .and_then(Step::name)
            .is_some_and(|name| API.tool_lists.has(name));
        let demand = if is_list_key { demand.rest() } else { demand };
        let items = match disorder {
            // A map from each task to its input is iterated by its keys.
            Disorder::Race => match call.subject.filter(|it| {
                demand.first() == Some(Step::Each)
                    && self.resolver().container(*it) == Some(Container::Map)
            }) {
                Some(tasks) => self.at(tasks, &[Step::Keys], demand.rest()),
                None => self.value_of(call.subject, demand),
            },
            _ => self.shapes().unseen(Unseen::Library, call.site, demand),
        };
        self.disorder(call.site, disorder, demand).then(items)
    }

    /// What `old` gives for a collection once its order no longer matters.
    pub fn in_any_order(
        &self,
        old: &dyn Fn(Demand<'p>) -> Value<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let items = || {
            demand
                .of_item()
                .and_then(|item| self.shapes().inside(&[Step::Each], item))
                .map(old)
                .unwrap_or_default()
        };
        match (&*demand.path, demand.mode) {
            ([], Mode::Order) => Value::new(),
            ([], Mode::Tools) => old(demand.as_mode(Mode::Members))
                .causes()
                .with(Flags::SORTED)
                .then(items()),
            ([], Mode::Members | Mode::Turns) => old(demand).with(Flags::SORTED),
            ([], Mode::Text | Mode::Content) => items(),
            _ => old(demand),
        }
    }

    /// A copy, with any fields that the call gives it.
    pub(super) fn copied(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let (Some(subject), Some(update)) = (call.subject, call.named("update")) else {
            return self.value_of(call.subject, demand);
        };
        self.record(
            &Record::of(
                call.site,
                vec![(Key::Spread, subject), (Key::Spread, update)],
            ),
            demand,
        )
    }

    pub(super) fn collection(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        use Behaviour as B;
        let (shapes, site) = (self.shapes(), call.site);
        let subject = |demand| self.value_of(call.subject, demand);
        let first = call.operands().next();
        let spread = |keep: usize| {
            let entries = Record::at(site)
                .entries
                .into_iter()
                .filter(|(_, value)| Some(*value) != call.subject);
            let entries = entries.enumerate().map(|(at, (key, value))| {
                (
                    if at < keep && key == Key::Position {
                        Key::Spread
                    } else {
                        key
                    },
                    value,
                )
            });
            Record::of(
                site,
                call.subject
                    .map(|it| (Key::Spread, it))
                    .into_iter()
                    .chain(entries)
                    .collect(),
            )
        };
        match call.behaviour {
            B::Take => {
                let taken = call.subject.zip(first).filter(|_| demand.is_turns());
                let cut = taken.map(|(list, count)| self.cut_by_take(site, list, count));
                cut.unwrap_or_default().then(subject(demand))
            }
            B::List | B::Messages => {
                let limit = call.named("maxlen").filter(|_| demand.is_turns());
                let cut = limit
                    .map(|kept| self.window(site, kept))
                    .unwrap_or_default();
                cut.then(subject(demand))
            }
            B::Set | B::HashMap if call.subject.is_none() => Value::new(),
            B::Set | B::HashMap | B::Tree | B::Sorted | B::Sort => {
                self.in_any_order(&subject, demand)
            }
            B::Reversed | B::Reverse => reversed(subject(demand), demand),
            // `defaultdict(lambda: …)`
            B::Record
                if let Some(maker) = call.subject.filter(|it| it.as_function().is_some())
                    && demand.first().is_some_and(Step::is_item) =>
            {
                self.invoke(maker, None, demand.rest())
            }
            B::Record => self.record(&spread(0), demand),
            B::Setter => {
                let entries = [
                    (Key::Spread, call.subject),
                    (Key::Name(site.used_name().unwrap_or_default()), first),
                ];
                let mut record = Record::of(
                    site,
                    entries
                        .into_iter()
                        .filter_map(|(key, value)| Some((key, value?)))
                        .collect(),
                );
                record.site = builder_of(site);
                self.record(&record, demand)
            }
            B::Convert => {
                let converters = first.map(|options| {
                    self.at(
                        options,
                        &[Step::Each, Step::Invoke],
                        demand.as_mode(Mode::Content),
                    )
                });
                let converted = converters.filter(|_| demand.is_turns()).unwrap_or_default();
                subject(demand).then(converted.causes().with(Flags::RERENDERED | Flags::REPEATED))
            }
            B::Window if demand.is_turns() => {
                let recurs = !site.is_in_error_handler();
                shapes
                    .one(
                        Kind::Cut(Cut {
                            is_edit: false,
                            recurs,
                        }),
                        site,
                    )
                    .then(match call.subject {
                        Some(options) if Record::at(options).find(&API.history_keys).is_some() => {
                            self.value(options, demand)
                        }
                        _ => self.value_of(call.subject.or(call.named("messages")), demand),
                    })
            }
            B::Range => match demand.first() {
                Some(_) if demand.mode.has_content() => shapes.one(Kind::Constant, site),
                _ => Value::new(),
            },
            B::Concat => self.list(&spread(usize::MAX), demand),
            B::Tuple => {
                let mut items = Record::at(site);
                items
                    .entries
                    .retain(|(key, _)| !matches!(key, Key::Name(_)));
                self.list(&items, demand)
            }
            B::Appended => {
                let items =
                    Record::of(site, Record::at(site).entries.into_iter().skip(1).collect());
                match call
                    .subject
                    .is_some_and(|list| matches!(list.op(), Op::Variable { .. } | Op::Field(..)))
                {
                    true => self.appended(subject(demand), &items, demand),
                    false => self.list(&spread(0), demand),
                }
            }
            B::Slice | B::Skip => match call.subject {
                Some(base) => self.slice(site, base, first, call.operands().nth(1), demand),
                None => Value::new(),
            },
            // What `splice(-n)` takes out is the newest items.
            B::Drain
                if call.operands().count() == 1
                    && first.is_some_and(|it| self.resolver().number(it) != Some(0.0)) =>
            {
                self.collection(
                    Call {
                        behaviour: B::Slice,
                        ..call
                    },
                    demand,
                )
            }
            B::Drain | B::Window => subject(demand),
            B::Get | B::Default | B::Remove => {
                let Some(base) = call.subject else {
                    return Value::new();
                };
                let found = match first {
                    Some(key) => self.index(base, key, demand),
                    None if call.behaviour == B::Remove => self.element(base, Step::Last, demand),
                    None => subject(demand),
                };
                let fallback = self.value_of(call.operands().nth(1), demand);
                match call.behaviour {
                    B::Default => self.or_else(found, self.filled_in(call, fallback)),
                    _ => self.or_else(found, fallback),
                }
            }
            B::Item | B::First | B::Final => {
                let is_reversed = || call.subject.is_some_and(|it| self.is_reversed(it));
                let step = match call.behaviour {
                    _ if demand.mode == Mode::Causes && is_reversed() => Step::Last,
                    B::First => Step::At(0),
                    B::Final => Step::Last,
                    _ => Step::Values,
                };
                let tests = call.operands().filter_map(|it| it.origin().as_function());
                let picks_system = tests
                    .map(|it| it.unit.at(it.ir().result).origin())
                    .any(asks_for_system);
                let item = call.subject.map(|base| self.element(base, step, demand));
                item.unwrap_or_default()
                    .with(Flags::ELEMENT.when(picks_system))
            }
            B::Keys | B::Values | B::Pairs | B::Enumerate | B::Zip => self.view(call, demand),
            B::Map | B::FlatMap | B::FindMap | B::MapOrThen | B::Then | B::Reduce | B::Filter => {
                self.mapped(call, demand)
            }
            _ => Value::new(),
        }
    }

    /// `base[key]`.
    pub fn index(&self, base: Site<'p>, key: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        if let Some(name) = self.known_key(key) {
            return self.at(base, &[Step::Field(name)], demand);
        }
        let is_read_whole =
            demand.mode == Mode::Causes && demand.first().is_some_and(Step::is_body);
        match self.resolver().number(key) {
            Some(position @ 0.0..) => {
                return self.element(base, Step::At(position as usize), demand);
            }
            _ if self.is_last(key) || is_read_whole && self.is_searched_back(key) => {
                return self.element(base, Step::Last, demand);
            }
            _ => {}
        }
        let found = self.element(base, Step::Values, demand);
        // Only a table that is written out is known to hold different things under its keys.
        match self.resolver().underlying(base).entries().len() > 1
            && demand.mode != Mode::Causes
            && !found.is_empty()
        {
            true => {
                let deciding = self
                    .deciding(key, demand)
                    .via(key, Hop::Decides, self.shapes());
                deciding.then(found.with(Flags::OPTIONAL | Flags::CHOSEN))
            }
            false => found,
        }
    }

    pub fn slice(
        &self,
        site: Site<'p>,
        base: Site<'p>,
        start: Option<Site<'p>>,
        end: Option<Site<'p>>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let value = self.value(base, demand);
        match (start.filter(|it| !matches!(it.op(), Op::Number(0.0))), end) {
            (Some(start), _) if demand.is_turns() => {
                self.cut_by_slice(site, base, start, end).then(value)
            }
            (None, Some(end)) if demand.is_turns() => self.cut_by_take(site, base, end).then(value),
            _ if demand.path.is_empty() => value.with(self.grain_of_slice(start, end)),
            _ => value,
        }
    }

    /// The keys, values or pairs of a map, or a list's items beside their positions.
    fn view(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let Some(base) = call.subject else {
            return Value::new();
        };
        if demand.mode == Mode::Causes && demand.path.is_empty() {
            return self.value(base, demand);
        }
        let items = demand.of_item().map(|item| {
            let whole = |step| self.at(base, &[step], item);
            match (call.behaviour, item.first()) {
                (Behaviour::Keys, _) => whole(Step::Keys),
                (Behaviour::Pairs, Some(Step::At(0))) => self.at(base, &[Step::Keys], item.rest()),
                (Behaviour::Pairs, Some(Step::At(_))) => {
                    self.at(base, &[Step::Values], item.rest())
                }
                (Behaviour::Pairs, None) => whole(Step::Keys).then(whole(Step::Values)),
                (Behaviour::Enumerate, Some(Step::At(0))) => {
                    self.shapes().one(Kind::Constant, call.site)
                }
                (Behaviour::Enumerate, Some(Step::At(_))) => {
                    self.element(base, Step::Each, item.rest())
                }
                (Behaviour::Zip, Some(Step::At(at))) => call
                    .all_operands()
                    .nth(at)
                    .map(|list| self.element(list, Step::Each, item.rest()))
                    .unwrap_or_default(),
                _ => whole(Step::Values),
            }
        });
        self.order_of(base, demand).then(items.unwrap_or_default())
    }

    fn mapped(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let is_first = call
            .subject
            .is_some_and(|it| it.origin().as_function().is_some())
            && call.site.receiver() != call.subject;
        let is_function_first =
            is_first || call.site.receiver().is_none() && call.behaviour != Behaviour::Then;
        let (over, callback) = match is_function_first {
            true => (call.operands().next(), call.subject),
            false => (
                call.subject,
                call.operands()
                    .rfind(|it| it.as_function().is_some())
                    .or(call.operands().next()),
            ),
        };
        let (Some(over), Some(callback)) = (over, callback) else {
            return self.value_of(call.subject, demand);
        };
        let is_single = call.behaviour == Behaviour::Then
            || call.behaviour == Behaviour::MapOrThen && !self.resolver().is_iterator(over);
        let each = |demand| self.invoke(callback, Some(over), demand);
        let added = match call.behaviour {
            _ if is_single && callback.as_function().is_none() => return self.value(over, demand),
            _ if is_single || call.behaviour == Behaviour::FindMap => {
                return each(demand).with(Flags::OPTIONAL | Flags::CHOSEN);
            }
            Behaviour::Filter => return self.filtered(over, callback, demand),

            _ if demand.mode == Mode::Causes && demand.path.is_empty() => {
                return self.value(over, demand);
            }
            Behaviour::FlatMap | Behaviour::Reduce => each(demand),
            _ => demand.of_item().map(each).unwrap_or_default(),
        };
        let start = call
            .operands()
            .find(|it| *it != callback)
            .filter(|_| call.behaviour == Behaviour::Reduce);
        let added = self.replayed(over, &added, demand).then(self.for_each_item(
            added,
            self.is_bounded(over),
            demand,
        ));
        let walk = demand.is_turns().then(|| self.cut_by_walk(over.origin()));
        walk.unwrap_or_default()
            .then(self.value_of(start, demand))
            .then(self.order_of(over, demand))
            .then(added)
    }

    fn filtered(&self, over: Site<'p>, callback: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let test = callback
            .as_function()
            .map(|test| test.unit.at(test.ir().result));
        let deciding = match (test, &*demand.path, demand.mode) {
            (Some(test), [], Mode::Tools | Mode::Members) => {
                self.deciding(test, demand)
                    .via(test, Hop::Decides, self.shapes())
            }
            (Some(test), [], Mode::Turns) => self.cut_by_position(test, false),
            _ => Value::new(),
        };
        deciding.then(self.value(over, demand))
    }
}

/// The messages of a list in the other order, each with its own parts as they were.
pub(super) fn reversed<'p>(value: Value<'p>, demand: Demand<'p>) -> Value<'p> {
    match demand.is_turns() {
        true => value
            .chunk_by(|one, next| one.role == next.role)
            .rev()
            .flatten()
            .copied()
            .collect(),
        false => value,
    }
}

/// The call that a chain of setters starts from, which says what it builds.
fn builder_of(setter: Site<'_>) -> Site<'_> {
    let inner = |call: &Site<'_>| {
        call.receiver()
            .map(Site::origin)
            .filter(|it| it.named().is_some())
            .map(|it| it.node)
    };
    let mut start = setter;
    while let Some(node) = inner(&start) {
        start = start.to(node);
    }
    start
}
