//! What a library's call does to a value that it changes in place.

use super::collections::reversed;
use super::{Call, Evaluator, Key, Record};
use crate::rules::source::{API, Behaviour};
use crate::source::resolve::Site;
use crate::source::shape::{
    Demand, Depth, Flags, Hop, Kind, Mode, Role, Step, Unseen, Value, Values,
};

/// What a value was before a change, for any demand.
pub(in crate::source) type Before<'a, 'p> = &'a dyn Fn(Demand<'p>) -> Value<'p>;

impl<'p> dyn Evaluator<'p> + '_ {
    /// What `operand`, the call's receiver or one of its arguments, is after the call.
    pub fn mutated(
        &self,
        call: Call<'p>,
        operand: Site<'p>,
        old: Before<'_, 'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        use Behaviour as B;
        let site = call.site;
        let given = || {
            let mut record = Record::at(site);
            record
                .entries
                .retain(|(_, value)| Some(*value) != call.subject);
            record
        };
        let mut operands = call.operands();
        let (first, second) = (operands.next(), operands.next());
        match call.behaviour {
            B::Execute if first == Some(operand) => {
                let named = second
                    .filter(|_| call.operands().count() > 2)
                    .and_then(|name| self.named_template(site, name));
                let template = named.unwrap_or_else(|| self.value_of(call.subject, demand.text()));
                let data = Record::of(
                    site,
                    Vec::from_iter(
                        call.operands()
                            .next_back()
                            .map(|data| (Key::Position, data)),
                    ),
                );
                old(demand).then(self.fill(
                    Call {
                        behaviour: B::Render,
                        ..call
                    },
                    template,
                    data,
                    demand,
                ))
            }
            B::Decode if call.all_operands().next_back() == Some(operand) => {
                self.shapes().unseen(Unseen::Parsed, site, demand)
            }
            B::Bind if call.site.handed_on().next() == Some(operand) => {
                self.shapes().opaque(|_| Kind::Setting, site, demand)
            }
            B::Bind => old(demand),
            _ if call.subject != Some(operand) => old(demand),
            B::Append => self.appended(old(demand), &given(), demand),
            B::Prepend => self.list(&given(), demand).then(old(demand)),
            B::Insert | B::Default => match first.zip(second) {
                Some((key, value)) => self.inserted(site, key, value, old, demand),
                None => self.appended(old(demand), &given(), demand),
            },
            B::Extend => {
                let mut record = given();
                let is_named = record.names().next().is_some();
                record
                    .entries
                    .iter_mut()
                    .filter(|(key, _)| *key == Key::Position)
                    .for_each(|(key, _)| *key = Key::Spread);
                let added = if is_named || demand.first().is_some_and(|it| it.name().is_some()) {
                    self.record(&record, demand)
                } else {
                    self.list(&record, self.as_added(&record, demand))
                };
                old(demand).then(added.via(site, Hop::Placed, self.shapes()))
            }
            B::Remove
                if first
                    .and_then(|key| self.known_key(key))
                    .is_some_and(|key| API.is_marker_key(key)) =>
            {
                old(demand).then(if demand.mode.is_prose() {
                    self.shapes().one(Kind::Unmark, site)
                } else {
                    Value::new()
                })
            }
            // `splice(place, 0, item)` only inserts.
            B::Drain if call.operands().count() > 2 => {
                let items = Record::of(site, given().entries.split_off(2));
                self.cut_by_removal(call, demand).then(self.put_at(
                    first,
                    old(demand),
                    self.list(&items, demand),
                ))
            }
            B::Remove | B::Drain
                if matches!(demand.mode, Mode::Tools | Mode::Members) && demand.path.is_empty() =>
            {
                old(demand).then(self.shapes().one(Kind::Constant, site))
            }
            B::Remove if let Some(key) = first.and_then(|key| self.known_key(key)) => {
                self.without(key, old, demand)
            }
            B::Remove | B::Drain => self.cut_by_removal(call, demand).then(old(demand)),
            B::Clear => Value::new(),
            B::Sort => self.in_any_order(old, demand),
            B::RoundToDay if second.is_some() => old(demand).with(Flags::DAY),
            B::RoundToHour if second.is_some() => old(demand).with(Flags::HOUR),
            B::Reverse => reversed(old(demand), demand),
            B::Shuffle => self
                .call(
                    Call {
                        behaviour: B::Chance,
                        ..call
                    },
                    demand,
                )
                .then(old(demand)),
            B::Write if demand.wants_text() => {
                let is_format = first
                    .and_then(|it| self.known_text(it))
                    .is_some_and(|it| it.contains('%'))
                    && second.is_some();
                let text = match is_format {
                    true => self.fill(
                        Call {
                            behaviour: B::Printf,
                            subject: first,
                            site,
                        },
                        self.value_of(first, demand.text()),
                        Record::of(site, given().entries.split_off(1)),
                        demand,
                    ),
                    false => self.concat(call.operands(), demand),
                };
                old(demand).then(text)
            }
            B::Each => old(demand).then(self.changed_by_callback(call, demand)),
            _ => old(demand),
        }
    }

    /// A record that has lost a key.
    pub fn without(&self, key: &'p str, old: Before<'_, 'p>, demand: Demand<'p>) -> Value<'p> {
        if demand.first().is_some_and(|step| step.names(key)) {
            return Value::new();
        }
        let mut kept = old(demand);
        let is_printed = demand.mode == Mode::Text && demand.path.is_empty();
        let member = self.shapes().inside(&[Step::Field(key)], demand);
        for lost in member.filter(|_| is_printed).map(old).unwrap_or_default() {
            if let Some(at) = kept.iter().position(|it| it.atom == lost.atom) {
                kept.remove(at);
            }
        }
        kept
    }

    pub fn appended(&self, old: Value<'p>, items: &Record<'p>, demand: Demand<'p>) -> Value<'p> {
        match demand.first() {
            Some(Step::At(0)) if !old.is_empty() => old,
            Some(Step::Last) => self.list(items, demand),
            _ => old.then(self.list(items, self.as_added(items, demand))),
        }
    }

    /// What is asked of items that are added to a list. Those that join a stored history are old
    /// turns, unless they are a system message, which it may start with.
    pub fn as_added(&self, items: &Record<'p>, demand: Demand<'p>) -> Demand<'p> {
        let is_opening = |&(_, item): &(Key<'p>, Site<'p>)| {
            self.role_of(&Record::at(item.origin())) == Role::System
        };
        match demand.is_stored && !items.entries.iter().any(is_opening) {
            true => Demand {
                depth: Depth::Local,
                ..demand
            },
            false => demand,
        }
    }

    /// `insert(position, item)` on a list, or `insert(key, value)` on a map.
    pub fn inserted(
        &self,
        site: Site<'p>,
        key: Site<'p>,
        value: Site<'p>,
        old: Before<'_, 'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        if demand.is_turns() || self.resolver().number(key).is_some() {
            let item = self.list(&Record::of(site, vec![(Key::Position, value)]), demand);
            return self.put_at(Some(key), old(demand), item);
        }
        let key = self.known_key(key).map_or(Key::Computed(key), Key::Name);
        let added = self.record(&Record::of(site, vec![(key, value)]), demand);
        match (key, demand.first()) {
            (Key::Name(name), Some(step)) if step.names(name) => {
                self.shapes().any([added, old(demand)], site, false)
            }
            _ => old(demand).then(added),
        }
    }

    /// A list with new items at a position. Near the front, they follow the system text.
    fn put_at(
        &self,
        position: Option<Site<'p>>,
        mut old: Value<'p>,
        items: Value<'p>,
    ) -> Value<'p> {
        let at = match position.and_then(|it| self.resolver().number(it)) {
            Some(0.0) => 0,
            Some(1.0..=2.0) => old
                .iter()
                .take_while(|part| part.role == Role::System)
                .count(),
            _ => old.len(),
        };
        old.splice(at..at, items);
        old
    }

    /// What `forEach` does to the items that it visits.
    fn changed_by_callback(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let callback = call.operands().find_map(Site::as_function);
        let changed = callback.and_then(|callback| {
            Some(callback.unit.at(callback.ir().parameters.first()?.changed?))
        });
        let item = changed
            .zip(demand.of_item())
            .map(|(changed, item)| self.value(changed, item));
        let own = item
            .unwrap_or_default()
            .only(|part| !part.has(Flags::ELEMENT));
        self.for_each_item(
            own,
            call.subject.is_some_and(|over| self.is_bounded(over)),
            demand,
        )
    }
}
