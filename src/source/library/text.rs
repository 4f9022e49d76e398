//! Calls that build text.

use super::{Call, Evaluator};
use crate::rules::source::Behaviour;
use crate::source::ir::Op;
use crate::source::resolve::{Site, Type};
use crate::source::shape::{Demand, Flags, Hop, Kind, Mode, Part, Step, Text, Value, Values};

impl<'p> dyn Evaluator<'p> + '_ {
    /// An expression as it is put into text.
    pub fn printed(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        self.value(site, demand.text())
            .via(site, Hop::Printed, self.shapes())
    }

    pub fn literal(&self, text: &'p str, site: Site<'p>) -> Value<'p> {
        if text.is_empty() {
            Value::new()
        } else {
            self.shapes().one(Kind::Text(Text(text)), site)
        }
    }

    pub fn concat(
        &self,
        sites: impl IntoIterator<Item = Site<'p>>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        sites
            .into_iter()
            .flat_map(|site| self.printed(site, demand))
            .collect()
    }

    pub(super) fn text(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let library = call.site.library();
        match call.behaviour {
            Behaviour::JsonValue => {
                return self.value_of(call.subject, demand).with(Flags::KEYS_SORTED);
            }
            // A member of a path or of a number is made from it, as text is.
            Behaviour::Path | Behaviour::Text if demand.mode.has_content() => {}
            _ if !demand.wants_text() => return Value::new(),
            _ => {}
        }
        let text = match call.behaviour {
            Behaviour::Path => {
                let slash = |site| {
                    self.literal("/", site)
                        .then(self.value(site, demand.text()))
                };
                // A time in a path names a file, which outlives the request.
                let named =
                    |part: Part<'p>| part.flagged(Flags::GUESS.when(part.kind() == Kind::Clock));
                call.all_operands().flat_map(slash).map(named).collect()
            }
            Behaviour::Join => {
                let items = match library.joins_on_separator && call.site.receiver() == call.subject
                {
                    true => call.operands().next(),
                    false => call.subject,
                };
                quoted(self.concat(items, demand))
            }
            Behaviour::Split => {
                let is_iso = call.operands().next().and_then(|it| self.known_text(it)) == Some("T");
                let is_date = is_iso && demand.first() == Some(Step::At(0));
                self.value_of(call.subject, demand.text()).with(if is_date {
                    Flags::DAY
                } else {
                    Flags::empty()
                })
            }
            Behaviour::Replace => self.replaced(call, demand),
            Behaviour::ReplaceMatches | Behaviour::Substitute => {
                let mut operands = call.operands();
                let (first, second) = (operands.next(), operands.next());
                let (text, replacement) = match call.behaviour {
                    Behaviour::Substitute => (second, first),
                    _ => (first, second),
                };
                let text = self.value_of(text, demand.text());
                if let Some(filled) =
                    replacement.and_then(|it| self.filled_by(call.site, &text, it, demand))
                {
                    return filled;
                }
                let is_written = text.iter().any(|it| matches!(it.kind(), Kind::Text(_)));
                let is_picked = |it| {
                    self.resolver()
                        .types(it)
                        .iter()
                        .any(|it| matches!(it, Type::Function(_)))
                };
                let flags = Flags::MATCHED.when(!is_written && replacement.is_some_and(is_picked));
                let filled = replacement.map(|it| self.replacement(it, demand));
                text.then(filled.unwrap_or_default().with(flags))
            }
            Behaviour::Json => {
                let sorts = library
                    .sort_keys_argument
                    .as_deref()
                    .and_then(|it| call.named(it.split('=').next()?));
                let is_sorted = library.prints_maps_sorted
                    || sorts.is_some_and(|it| !matches!(it.op(), Op::Flag(false)));
                let value = quoted(self.value_of(call.subject, demand.text()));
                match is_sorted {
                    true => value.with(Flags::KEYS_SORTED),
                    false => {
                        value
                            .with(Flags::SERIALIZED)
                            .via(call.site, Hop::Serialized, self.shapes())
                    }
                }
            }
            // Options such as a width or a base say nothing that the model reads.
            _ => {
                let given = call
                    .operands()
                    .flat_map(|it| self.produced(it, demand.text()))
                    .collect::<Value>();
                self.value_of(call.subject, demand.text())
                    .then(given.causes())
            }
        };
        self.read_members(text, call.site, demand)
    }

    /// What a replacement adds to a text.
    fn replacement(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        // A callback is given a piece of the text itself.
        let is_match = |part: &Part<'p>| matches!(part.kind(), Kind::Parameter(own, Some(0), _) if self.resolver().types(site).contains(&Type::Function(own)));
        let filled = self.produced(site, demand.text()).only(|it| !is_match(it));
        let is_short = |part: &Part| matches!(part.kind(), Kind::Text(text) if text.0.len() < SHORTEST_SECTION);
        match filled.iter().all(is_short) {
            true => Value::new(),
            false => filled.via(site, Hop::Printed, self.shapes()),
        }
    }

    /// `text.replace(placeholder, value)`, or a time's `replace(hour=0)`.
    fn replaced(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let base = self.value_of(call.subject, demand.text());
        let mut operands = call.operands();
        let (Some(needle), Some(replacement)) = (operands.next(), operands.next()) else {
            let fields = [("hour", Flags::DAY), ("minute", Flags::HOUR)];
            let grain = fields
                .into_iter()
                .find(|(field, _)| call.named(field).is_some());
            return base.with(grain.map_or(Flags::empty(), |(_, grain)| grain));
        };
        if let Some(filled) = self.filled_by(call.site, &base, replacement, demand) {
            return filled;
        }
        let filled = self.replacement(replacement, demand);
        if filled.is_empty() {
            return base;
        }
        let Some(needle) = self
            .known_text(needle)
            .filter(|_| demand.mode != Mode::Causes)
        else {
            return base.then(filled);
        };
        let settled = self.settle(base.clone());
        let holds_it =
            |part: &Part| matches!(part.kind(), Kind::Text(text) if text.0.contains(needle));
        let Some(at) = settled.iter().position(holds_it) else {
            return if settled.iter().any(may_be_template) {
                base.then(filled)
            } else {
                base
            };
        };
        let Kind::Text(Text(text)) = settled[at].kind() else {
            return base;
        };
        let start = text.find(needle).unwrap_or_default();
        let before = self.piece(settled[at], 0..start);
        let after = self.piece(settled[at], start + needle.len()..text.len());
        let filled = filled.each(|part| {
            part.within(
                Part {
                    drawn: Default::default(),
                    ..settled[at]
                },
                self.shapes(),
            )
        });
        [&settled[..at], &before, &filled, &after, &settled[at + 1..]].concat()
    }
}

/// A shorter replacement only tidies the text, as an escape does.
const SHORTEST_SECTION: usize = 16;

/// Turns that are joined into one text are quoted, and no longer a history.
pub(super) fn quoted(value: Value<'_>) -> Value<'_> {
    value.each(
        |part| match part.has(Flags::ELEMENT) || matches!(part.kind(), Kind::Cut(_)) {
            true => part.flagged(Flags::QUOTED),
            false => part,
        },
    )
}

/// Whether a part is text that is out of sight, and so may hold any placeholder.
pub(super) fn may_be_template(part: &Part) -> bool {
    !part.has(Flags::CONTROL | Flags::INDIRECT)
        && matches!(
            part.kind(),
            Kind::Input(_)
                | Kind::Live(_)
                | Kind::Unseen(..)
                | Kind::Setting
                | Kind::Parameter(..)
                | Kind::Captured(_)
                | Kind::Carried(_)
        )
}
