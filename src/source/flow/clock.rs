//! How often a time's text changes, which its formatting decides, often long after the clock is read.

use super::Flow;
use super::frames::At;
use super::library::Operands;
use super::taint::Origin;
use super::value::{Collection, Shape, Text, Value, Variant};
use crate::rules::source::{Behaviour, Layouts, VOCABULARY, Words, words_of};
use crate::source::facts::Grain;
use crate::source::form::{Op, Operator};
use crate::source::program::Site;

/// The lengths of `2026-03-10` and `2026-03-10T09`.
const DATE_LENGTH: f64 = 10.0;
const HOUR_LENGTH: f64 = 13.0;

/// Whether a value is a time and nothing else.
pub(super) fn is_time(value: &Value) -> bool {
    value
        .shapes()
        .any(|shape| matches!(shape, Shape::Text(text) if is_bare_time(text)))
}

fn is_bare_time(text: &Text) -> bool {
    text.literals().next().is_none()
        && text
            .taints
            .iter()
            .any(|taint| matches!(taint.origin, Origin::Clock(_)))
}

/// A time's text, made no finer than `grain`. With none, nothing of the time is left.
pub(super) fn coarsened(mut text: Text, grain: Option<Grain>) -> Text {
    text.taints
        .retain_mut(|taint| match (&mut taint.origin, grain) {
            (Origin::Clock(own), Some(grain)) => {
                *own = grain.max(*own);
                true
            }
            (origin, _) => !matches!(origin, Origin::Clock(_)),
        });
    Text::of_taints(text.taints)
}

pub(super) fn grain_of(layout: &str, style: Layouts) -> Option<Grain> {
    let letters: String = match style {
        Layouts::Strftime if !layout.contains('%') => return Some(Grain::Instant),
        Layouts::Strftime => layout
            .split('%')
            .skip(1)
            .filter_map(|rest| {
                rest.chars()
                    .find(|letter| letter.is_alphabetic() || *letter == '+')
            })
            .collect(),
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
    let (instant, hour) = if style == Layouts::Letters {
        ("msSxXTtp", "Hhk")
    } else {
        ("MSfTXcrRs+N", "HIklpP")
    };
    let has = |wanted: &str| letters.contains(|letter| wanted.contains(letter));
    let has_date =
        letters.contains(|letter: char| letter.is_alphabetic() && !"zZ".contains(letter));
    [
        (has(instant), Grain::Instant),
        (has(hour), Grain::Window),
        (has_date, Grain::Day),
    ]
    .into_iter()
    .find_map(|(has, grain)| has.then_some(grain))
}

impl<'p> Flow<'p> {
    pub(super) fn time(&mut self, behaviour: Behaviour, operands: &Operands<'p>) -> Value<'p> {
        let now = Text::varying(Origin::Clock(Grain::Instant), operands.at.site);
        let (time, grain) = match behaviour {
            Behaviour::ClockOrSubject if operands.subject.0.is_empty() => return now.into(),
            // `new Date(year, month, day)` starts at midnight, and has only what its parts have.
            Behaviour::ClockOrSubject => {
                return Text::of_taints(
                    self.concat(std::iter::once(operands.subject_at).chain(operands.positional()))
                        .taints,
                )
                .into();
            }
            Behaviour::Signed
                if operands
                    .at
                    .site
                    .source()
                    .to_lowercase()
                    .replace('_', "")
                    .contains("signingdate") =>
            {
                return Text::hole().into();
            }
            Behaviour::Signed => return now.into(),
            Behaviour::ClockInLayout => {
                let given = operands.first().map(|time| self.concat([time]));
                (given.unwrap_or(now), self.grain_at(operands.subject_at))
            }
            _ => (
                self.text(&operands.subject, operands.subject_at),
                self.grain_given(behaviour, operands),
            ),
        };
        coarsened(time, grain).into()
    }

    fn grain_given(&mut self, behaviour: Behaviour, operands: &Operands<'p>) -> Option<Grain> {
        match behaviour {
            _ if !is_time(&operands.subject) => Some(Grain::Instant),
            Behaviour::Date => Some(Grain::Day),
            Behaviour::Hour => Some(Grain::Window),
            Behaviour::Layout => operands
                .positional()
                .next_back()
                .filter(|_| operands.name == "formatInTimeZone")
                .or(operands.first())
                .map_or(Some(Grain::Instant), |layout| self.grain_at(layout)),
            _ => {
                let options: Vec<Collection> = operands
                    .positional()
                    .flat_map(|options| self.surely(options).collections())
                    .collect();
                Some(grain_of_options(
                    &options,
                    if behaviour == Behaviour::LocalDate {
                        Grain::Day
                    } else {
                        Grain::Instant
                    },
                ))
            }
        }
    }

    fn grain_at(&mut self, layout: At<'p>) -> Option<Grain> {
        let style = layout.site.library().layouts;
        // A date must not be taken for a time because the steps ran out just before its layout.
        let grains = self
            .surely(layout)
            .0
            .into_iter()
            .map(|variant| match &variant.shape {
                Shape::Text(text) if text.is_literal() => grain_of(&text.known(), style),
                Shape::Named(_, path) if path.ends_with("DateOnly") => Some(Grain::Day),
                _ if is_named_as_date(layout.site) => Some(Grain::Day),
                _ => Some(Grain::Instant),
            });
        grains.flatten().min()
    }

    /// `time.format(layout)`, or `formatter.format(time)`, which takes the present if it is given none.
    pub(super) fn formatted_time(&mut self, operands: &Operands<'p>) -> Value<'p> {
        if is_time(&operands.subject) {
            return self.time(Behaviour::Layout, operands);
        }
        let options = operands.subject.collections();
        if !options
            .iter()
            .any(|made| made.made.site.source().contains("DateTimeFormat"))
        {
            return self.fill(Behaviour::Render, operands);
        }
        let time = match operands.first() {
            Some(time) => self.concat([time]),
            None => Text::varying(Origin::Clock(Grain::Instant), operands.at.site),
        };
        coarsened(time, Some(grain_of_options(&options, Grain::Day))).into()
    }

    /// `time.replace(hour=0, minute=0)`.
    pub(super) fn replaced_time(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let fields = [("hour", Grain::Day), ("minute", Grain::Window)];
        let grain = fields
            .into_iter()
            .find(|(field, _)| operands.named(field).is_some())
            .map_or(Grain::Instant, |(_, grain)| grain);
        coarsened(
            self.text(&operands.subject, operands.subject_at),
            Some(grain),
        )
        .into()
    }

    /// A field of text or of a time, such as `.year` or `.hex`.
    pub(super) fn part_of_time(
        &mut self,
        variant: &Variant<'p>,
        name: &str,
        at: At<'p>,
    ) -> Value<'p> {
        let text = variant.text().unwrap_or_else(Text::hole);
        let grain = match at.site.library().method(name) {
            Some(Behaviour::Measure | Behaviour::Fixed) => return Value::unknown(),
            Some(Behaviour::Date) => Grain::Day,
            Some(Behaviour::Hour) => Grain::Window,
            // The folder of a path is still where its files are.
            _ if name == "parent" => return Text::hole().into(),
            _ => Grain::Instant,
        };
        coarsened(text, Some(grain)).into()
    }

    pub(super) fn part_of_text(
        &mut self,
        text: Text<'p>,
        start: Option<At<'p>>,
        end: Option<At<'p>>,
    ) -> Text<'p> {
        let is_from_start = start.is_none_or(|start| {
            self.glance(start)
                .number()
                .is_some_and(|start| (0.0..DATE_LENGTH).contains(&start))
        });
        let end = end
            .filter(|_| is_from_start && is_bare_time(&text))
            .and_then(|end| self.glance(end).number());
        let grain = match end {
            Some(1.0..=DATE_LENGTH) => Grain::Day,
            Some(DATE_LENGTH..=HOUR_LENGTH) => Grain::Window,
            _ => Grain::Instant,
        };
        coarsened(text, Some(grain))
    }

    /// Arithmetic on a time or a count. Dividing and multiplying back rounds a time to a window.
    pub(super) fn computed(
        &mut self,
        operator: Operator,
        left: At<'p>,
        right: At<'p>,
    ) -> Value<'p> {
        let divides = |at: At<'p>| {
            let mut inner =
                std::iter::successors(Some(at.site.definition()), |site| match site.op() {
                    Op::Call { arguments, .. } => {
                        Some(site.to(arguments.first()?.value).definition())
                    }
                    _ => None,
                });
            inner.any(|site| {
                matches!(
                    site.op(),
                    Op::Operation(
                        Operator::Divide | Operator::FloorDivide | Operator::Percent,
                        _
                    )
                )
            })
        };
        // Seconds from milliseconds, or whole minutes, are as good as the time itself.
        let is_small = self
            .glance(right)
            .number()
            .is_some_and(|unit| unit <= 60.0 || unit == 1000.0);
        let rounds = match operator {
            Operator::FloorDivide => !is_small,
            Operator::Multiply => divides(left) && !is_small,
            Operator::Subtract => divides(right),
            _ => false,
        };
        // A duration is one cause, though the clock is read twice.
        let is_duration = operator == Operator::Subtract
            && is_time(&self.value(left))
            && is_time(&self.value(right));
        let operands = [left, right]
            .into_iter()
            .take(if is_duration { 1 } else { 2 });
        coarsened(
            self.concat(operands),
            Some(if rounds {
                Grain::Window
            } else {
                Grain::Instant
            }),
        )
        .into()
    }
}

/// A layout that is out of sight, such as `settings.date_format`.
fn is_named_as_date(layout: Site) -> bool {
    let says =
        |wanted: &str| words_of(layout.source()).any(|word| word.eq_ignore_ascii_case(wanted));
    says("date") && !says("time")
}

fn grain_of_options(options: &[Collection], default: Grain) -> Grain {
    let has = |keys: &Words| {
        options
            .iter()
            .any(|options| options.find(|key| keys.has(key)).is_some())
    };
    match (has(&VOCABULARY.time_options), has(&VOCABULARY.date_options)) {
        (true, _) => Grain::Instant,
        (_, true) => Grain::Day,
        _ => default,
    }
}
