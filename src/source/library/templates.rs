//! Templates: format strings, and the tags of Jinja, Handlebars, Mustache and Go.

use std::ops::Range;

use super::rendering::Rendering;
use super::text::may_be_template;
use super::{Call, Evaluator, Key, Reading, Record, ingredients};
use crate::rules::source::{API, Behaviour, Container};
use crate::source::ir::Op;
use crate::source::resolve::Site;
use crate::source::shape::{Demand, Flags, Kind, Mode, Part, Spot, Text, Value, Values};

impl<'p> dyn Evaluator<'p> + '_ {
    pub(super) fn rendered(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        // `set.render("name", data)` renders one of a named set.
        let name = call
            .operands()
            .next()
            .filter(|_| call.behaviour == Behaviour::Render && call.operands().count() > 1);
        let named = name.and_then(|name| self.named_template(call.site, name));
        // Or it is given the template's text, which may include one.
        let is_template = |it: &Site<'p>| self.known_text(*it).is_some_and(|it| it.contains("{{"));
        let named = named.or_else(|| Some(self.value(name.filter(is_template)?, demand.text())));
        let mut data = Record::at(call.site);
        data.entries.retain(|(_, value)| {
            Some(*value) != call.subject && (named.is_none() || Some(*value) != name)
        });
        let template = named.unwrap_or_else(|| match demand.mode {
            Mode::Turns => self.value_of(call.subject, demand),
            _ => self.value_of(call.subject, demand.text()),
        });
        self.fill(call, template, data, demand)
    }

    /// A template that code fills in with the entries of a record, by replacing one placeholder after
    /// another. Literal text with no tag in it has placeholders of some other form.
    pub fn filled_from(
        &self,
        site: Site<'p>,
        template: &Value<'p>,
        record: Site<'p>,
        demand: Demand<'p>,
    ) -> Option<Value<'p>> {
        let template = self.settle_for(Reading::Template, template.clone());
        let may_have_tag = |part: &Part| match part.kind() {
            Kind::Text(text) => text.0.contains(['{', '$']),
            _ => false,
        };
        let call = Call {
            site,
            behaviour: Behaviour::Render,
            subject: None,
        };
        let data = Record::of(site, vec![(Key::Position, record)]);
        (demand.wants_text() && template.iter().any(may_have_tag))
            .then(|| self.fill(call, template, data, demand))
    }

    /// The same, where a callback gives the text for each match of a pattern.
    pub(super) fn filled_by(
        &self,
        site: Site<'p>,
        template: &Value<'p>,
        callback: Site<'p>,
        demand: Demand<'p>,
    ) -> Option<Value<'p>> {
        self.filled_from(site, template, self.looked_up_by(callback)?, demand)
    }

    /// The record in which a callback looks up what a pattern has matched.
    fn looked_up_by(&self, callback: Site<'p>) -> Option<Site<'p>> {
        let function = callback.as_function()?;
        let is_match = |key: Site<'p>| {
            let is_own =
                |it: &Site<'p>| matches!(it.op(), Op::Parameter(_)) && it.function() == function;
            ingredients(key).iter().any(is_own)
        };
        let record = |site: Site<'p>| match (site.op(), self.resolver().operands_of(site)) {
            (&Op::Index(record, key), _) => Some((site.to(record), site.to(key))),
            (_, Some((Behaviour::Get, record))) => record.zip(site.handed_on().next()),
            _ => None,
        };
        let found = ingredients(callback.to(function.ir().result)).into_iter();
        let mut lookups = found.filter_map(record);
        lookups.find_map(|(record, key)| (is_match(key) && !is_match(record)).then_some(record))
    }

    /// `template % values`.
    pub fn interpolated(
        &self,
        site: Site<'p>,
        template: Site<'p>,
        values: Site<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let data = match values.op() {
            Op::Collection { .. } => Record::at(values),
            _ => Record::of(site, vec![(Key::Position, values)]),
        };
        let call = Call {
            site,
            behaviour: Behaviour::Printf,
            subject: Some(template),
        };
        self.fill(call, self.value(template, demand.text()), data, demand)
    }

    pub(super) fn named_template(&self, site: Site<'p>, name: Site<'p>) -> Option<Value<'p>> {
        match self.known_text(name) {
            Some(name) => self.template_called(site, name),
            None if self.resolver().container(name) == Some(Container::Text) => {
                self.templates_among(site, &self.value(name, Demand::defined()))
            }
            None => None,
        }
    }

    /// The templates that a value may name, if its literal texts are all names.
    pub fn templates_among(&self, site: Site<'p>, names: &Value<'p>) -> Option<Value<'p>> {
        let names = self.settle(names.clone());
        let texts = names.iter().filter_map(|part| match part.kind() {
            Kind::Text(text) if !part.has(Flags::CONTROL) => Some(text.0),
            _ => None,
        });
        if texts.clone().any(|it| it.contains(char::is_whitespace)) {
            return None;
        }
        let found = texts.filter_map(|it| self.template_called(site, it));
        Some(self.shapes().any(found, site, false)).filter(|it| !it.is_empty())
    }

    pub(super) fn template_called(&self, site: Site<'p>, name: &str) -> Option<Value<'p>> {
        let endings = std::iter::once("").chain(API.template_endings.iter().map(String::as_str));
        let mut names = endings
            .map(|ending| format!("{name}{ending}"))
            .filter(|it| it.contains('.') && !it.contains('\n'));
        names.find_map(|name| self.document(site, &name))
    }

    pub fn fill(
        &self,
        call: Call<'p>,
        template: Value<'p>,
        data: Record<'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let given = || data.entries.iter().map(|(_, value)| *value);
        match demand.mode {
            _ if !demand.wants_text() && !demand.is_turns() => return Value::new(),
            Mode::Causes => return template.then(self.causes_of(given(), demand)),
            _ => {}
        }
        let template = self.settle_for(Reading::Template, template);
        let is_hidden = template.is_empty() || template.iter().any(may_be_template);
        let has_text = template
            .iter()
            .any(|part| matches!(part.kind(), Kind::Text(_)));
        let mut rendering = Rendering {
            evaluator: self,
            call,
            data: data.clone(),
            demand: demand.text(),
            blocks: Vec::new(),
            next_position: 0,
        };
        let filled = rendering.parts(template, 0);
        // What is named for a template that is out of sight is surely printed. A whole record may not be.
        let unplaced = data
            .entries
            .iter()
            .filter(|_| is_hidden)
            .flat_map(|&(key, value)| {
                let is_sure = !has_text
                    && (matches!(key, Key::Name(_))
                        || call.behaviour != Behaviour::Render && key == Key::Position);
                self.printed(value, demand).causes().with(if is_sure {
                    Flags::empty()
                } else {
                    Flags::GUESS
                })
            });
        let unplaced = unplaced
            .filter(|part| !filled.iter().any(|placed| placed.is(*part)))
            .collect();
        filled.then(unplaced)
    }

    /// A stretch of a literal, which is told apart from the rest by where it is written.
    pub(super) fn piece(&self, whole: Part<'p>, range: Range<usize>) -> Value<'p> {
        let Kind::Text(Text(text)) = whole.kind() else {
            return Value::new();
        };
        let piece = text.get(range.clone()).filter(|piece| !piece.is_empty());
        let piece = piece.map(|piece| {
            self.shapes().part_at(
                Kind::Text(Text(piece)),
                whole.atom.site,
                Some(spot_in(whole, text, range)),
            )
        });
        Vec::from_iter(piece.map(|piece| Part {
            atom: piece.atom,
            ..whole
        }))
    }
}

/// Where a range of a literal's text is written. Escapes and line ends shift it a little to the right.
pub(super) fn spot_in<'p>(whole: Part<'p>, text: &str, range: Range<usize>) -> Spot<'p> {
    let spot = whole.atom.place();
    let (file, guess) = (
        spot.document.text.0,
        (spot.start + range.start).min(spot.end),
    );
    let first_line = text
        .get(range.clone())
        .and_then(|it| it.lines().next())
        .unwrap_or_default();
    let shift = file
        .get(file.floor_char_boundary(guess)..spot.end)
        .and_then(|rest| rest.find(first_line));
    let start = file.floor_char_boundary(guess) + shift.unwrap_or(0);
    Spot {
        start,
        end: (start + range.len()).min(spot.end).max(start),
        ..spot
    }
}
