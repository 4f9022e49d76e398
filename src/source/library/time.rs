//! Clocks, and how finely a time is printed, which is often decided long after the clock is read.

use super::{Call, Evaluator, Record};
use crate::rules::source::{API, Behaviour, Layouts, Words};
use crate::source::ir::{Op, Operator};
use crate::source::resolve::{Site, dotted_path};
use crate::source::shape::{Demand, Flags, Kind, Value, Values};

/// The lengths of `2026-03-10` and `2026-03-10T09`.
const DATE_LENGTH: f64 = 10.0;
const HOUR_LENGTH: f64 = 13.0;
const SECONDS_IN_AN_HOUR: f64 = 3600.0;

/// How much of a time a layout leaves out.
pub(super) fn grain_of(layout: &str, style: Layouts) -> Flags {
    let letters: String = match style {
        Layouts::Strftime if !layout.contains('%') => return Flags::empty(),
        Layouts::Strftime => {
            let directives = layout.split('%').skip(1);
            directives
                .filter_map(|rest| rest.chars().find(|it| it.is_alphabetic() || *it == '+'))
                .collect()
        }
        Layouts::Letters => layout
            .split(['[', ']', '\''])
            .step_by(2)
            .collect::<String>()
            .replace("LLL", "m"),
        Layouts::Reference => {
            let fields = [
                ("04", "M"),
                ("05", "M"),
                ("15", "H"),
                ("PM", "H"),
                ("2", "d"),
                ("Jan", "d"),
                ("Mon", "d"),
            ];
            fields
                .iter()
                .filter(|(field, _)| layout.contains(field))
                .map(|(_, letter)| *letter)
                .collect()
        }
    };
    let (instant, hour) = match style {
        Layouts::Letters => ("msSxXTtp", "Hhk"),
        _ => ("MSfTXcrRs+N", "HIklpP"),
    };
    let has = |wanted: &str| letters.contains(|letter| wanted.contains(letter));
    match () {
        _ if has(instant) => Flags::empty(),
        _ if has(hour) => Flags::HOUR,
        _ if letters.contains(|it: char| it.is_alphabetic() && !"zZ".contains(it)) => Flags::DAY,
        _ => Flags::TIMELESS,
    }
}

/// How much of a time is left once a member of this name is read of it.
fn grain_of_member(site: Site, name: &str) -> Flags {
    match site.library().method(name) {
        Some(Behaviour::Date) => Flags::DAY,
        Some(Behaviour::Hour) => Flags::HOUR,
        Some(Behaviour::Zone) => Flags::TIMELESS,
        _ => Flags::empty(),
    }
}

impl<'p> dyn Evaluator<'p> + '_ {
    pub(super) fn time(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        use Behaviour as B;
        // A time has no field of the project's classes. It is asked for one where a container holds both.
        if !demand.fits_scalar() || demand.last_member(false).is_some() {
            return Value::new();
        }
        let now = || self.shapes().one(Kind::Clock, call.site);
        let of = |times: &mut dyn Iterator<Item = Site<'p>>| self.causes_of(times, demand);
        let subject = || of(&mut call.subject.into_iter());
        let time = match call.behaviour {
            B::Today => now().with(Flags::DAY),
            B::ClockOrSubject if call.subject.is_some() => of(&mut call.all_operands()),
            B::ClockInLayout => {
                let time = call
                    .operands()
                    .next()
                    .map_or_else(now, |given| of(&mut [given].into_iter()));
                time.with(self.grain_at(call.subject))
            }
            // A link that is signed as of a given time changes only when that does.
            B::Signed => match self.option(call, &API.signing_times) {
                Some(time) => of(&mut [time].into_iter()).with(Flags::HOUR),
                None => now(),
            },
            B::Layout => return self.laid_out(call, demand),
            B::LocalDate => subject().with(self.grain_of_options(call, Flags::DAY)),
            B::LocalTime => subject().with(self.grain_of_options(call, Flags::empty())),
            B::Date => subject().with(Flags::DAY),
            B::Hour => subject().with(Flags::HOUR),
            B::Zone | B::TimeFormat => self.shapes().one(Kind::Setting, call.site),
            _ => now(),
        };
        self.read_members(time, call.site, demand)
    }

    /// What is left of a time after the members that `demand` reads, such as `.year`.
    pub fn read_members(&self, time: Value<'p>, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let names = demand.path.iter().filter_map(|step| step.name());
        time.with(names.map(|name| grain_of_member(site, name)).collect())
    }

    /// `time.format(layout)`, `formatter.format(time)`, or a prompt template's `format({ … })`.
    fn laid_out(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let made = call.subject.map(|subject| self.known(subject));
        let formatter = made.filter(|&made| {
            matches!(
                self.resolver().operands_of(made),
                Some((Behaviour::TimeFormat, _))
            )
        });
        if let Some(site) = formatter {
            let options = Call {
                site,
                behaviour: Behaviour::TimeFormat,
                subject: None,
            };
            let time = match call.operands().next() {
                Some(time) => self.causes_of([time], demand),
                None => self.shapes().one(Kind::Clock, call.site),
            };
            return time.with(self.grain_of_options(options, Flags::DAY));
        }
        let is_template = |first: Site<'p>| matches!(first.origin().op(), Op::Collection { .. });
        if call.operands().next().is_some_and(is_template) {
            return self.rendered(
                Call {
                    behaviour: Behaviour::Render,
                    ..call
                },
                demand,
            );
        }
        // A zone may come before the layout, and options after it.
        let layout = call
            .operands()
            .rfind(|it| self.known_text(*it).is_some())
            .or(call.operands().next());
        self.value_of(call.subject, demand.text())
            .with(self.grain_at(layout))
    }

    fn grain_at(&self, layout: Option<Site<'p>>) -> Flags {
        let Some(layout) = layout else {
            return Flags::empty();
        };
        let library = layout.library();
        if let Some(text) = self.known_text(layout) {
            return grain_of(text, library.layouts);
        }
        let name = dotted_path(self.known(layout)).pop().unwrap_or_default();
        let named = library
            .named_layouts
            .get(name)
            .map(|text| grain_of(text, library.layouts));
        named.unwrap_or_else(|| {
            // Of several layouts the finest counts, and one that is out of sight may be a date's.
            let layouts = self.settle(self.value(layout, Demand::printed()));
            let grains = layouts.iter().filter_map(|part| match part.kind() {
                Kind::Text(text) => Some(grain_of(text.0, library.layouts)),
                _ => None,
            });
            grains.min_by_key(Flags::bits).unwrap_or(Flags::GUESS)
        })
    }

    /// The value of one of these keys, among a call's arguments or in an object that it is given.
    fn option(&self, call: Call<'p>, keys: &Words) -> Option<Site<'p>> {
        let objects = call.all_operands().map(|operand| self.known(operand));
        let mut records = std::iter::once(call.site).chain(objects).map(Record::at);
        records.find_map(|record| record.find(keys))
    }

    fn grain_of_options(&self, call: Call<'p>, default: Flags) -> Flags {
        let options = Call {
            subject: None,
            ..call
        };
        match (
            self.option(options, &API.time_options),
            self.option(options, &API.date_options),
        ) {
            (Some(_), _) => Flags::empty(),
            (_, Some(_)) => Flags::DAY,
            _ => default,
        }
    }

    /// The start of an ISO time is its date.
    pub fn grain_of_slice(&self, start: Option<Site<'p>>, end: Option<Site<'p>>) -> Flags {
        let number = |bound: Site<'p>| self.resolver().number(bound);
        let is_from_start = start
            .is_none_or(|start| number(start).is_some_and(|it| (0.0..DATE_LENGTH).contains(&it)));
        match end.filter(|_| is_from_start).and_then(number) {
            Some(1.0..=DATE_LENGTH) => Flags::DAY,
            Some(DATE_LENGTH..=HOUR_LENGTH) => Flags::HOUR,
            _ => Flags::empty(),
        }
    }

    /// Arithmetic rounds a time if it counts hours, or divides and multiplies back.
    pub fn grain_of_arithmetic(
        &self,
        operator: Operator,
        left: Site<'p>,
        right: Site<'p>,
    ) -> Flags {
        let divides = |site: Site<'p>| {
            let first_argument = |call: &Site<'p>| {
                Some(
                    call.to(call.named().and(call.entries().first())?.value)
                        .definition(),
                )
            };
            std::iter::successors(Some(site.definition()), first_argument).any(|site| {
                matches!(
                    site.op(),
                    Op::Operation(
                        Operator::Divide | Operator::FloorDivide | Operator::Percent,
                        _
                    )
                )
            })
        };
        let unit = self.resolver().number(right);
        let is_fine = unit.is_some_and(|unit| unit <= 60.0 || unit == 1000.0);
        let rounds = match operator {
            Operator::FloorDivide => !is_fine,
            Operator::Divide => unit
                .is_some_and(|unit| unit >= SECONDS_IN_AN_HOUR * left.library().ticks_per_second),
            Operator::Multiply => divides(left) && !is_fine,
            Operator::Subtract => divides(right),
            _ => false,
        };
        if rounds { Flags::HOUR } else { Flags::empty() }
    }
}
