//! Fills in templates, placeholder by placeholder: a value that no placeholder names goes nowhere.

use std::sync::LazyLock;

use regex::Regex;

use super::Flow;
use super::clock;
use super::frames::At;
use super::library::Operands;
use super::rendering::in_order;
use super::taint::{Hop, Trail};
use super::value::{Collection, Key, Piece, Shape, Text, Value};
use crate::rules::any_of;
use crate::rules::source::{Behaviour, VOCABULARY};
use crate::source::form::Kind;
use crate::source::lang::is_word;

/// How many templates deep an `include` is followed.
const DEEPEST_INCLUDE: usize = 3;

/// A value that a template prints.
struct Placeholder<'t> {
    /// A name and its fields, or a position.
    path: Vec<&'t str>,
    /// The whole tag, which may hold a time's layout or a filter.
    tag: &'t str,
    end: usize,
}

fn placeholders(template: &str, behaviour: Behaviour) -> Vec<Placeholder<'_>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"\{\{(?u:[^{}])*\}\}",
            r"\{%(?u:[^{}])*%\}",
            r"<%(?u:[^>])*%>",
            r"\{(?u:[^{}\n])*\}",
            r"\$\w+",
            r"%\(\w+\)",
        ])
    });
    let mut position = 0;
    let mut found = Vec::new();
    for tag in TAG.find_iter(template) {
        let (written, end) = (tag.as_str(), tag.end());
        let inside = written.trim_matches(|letter| "{}%$()<>=- ".contains(letter));
        let is_escape = behaviour == Behaviour::Format && written.starts_with("{{");
        // A test decides what is printed, and prints nothing.
        let is_test = ["if ", "elif ", "#if ", "else", "end", "#unless "]
            .iter()
            .any(|keyword| inside.starts_with(keyword))
            && written.len() > inside.len() + 2;
        if is_escape || is_test {
            continue;
        }
        if behaviour == Behaviour::Format && (inside.is_empty() || inside.starts_with([':', '!'])) {
            const POSITIONS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
            found.extend(POSITIONS.get(position).map(|name| Placeholder {
                path: vec![name],
                tag: written,
                end,
            }));
            position += 1;
            continue;
        }
        let names = inside
            .split(|letter| !is_word(letter) && letter != '.')
            .filter(|name| !name.is_empty());
        let paths = names.map(|name| name.split('.').filter(|part| !part.is_empty()).collect());
        let count = if behaviour == Behaviour::Format {
            1
        } else {
            usize::MAX
        };
        found.extend(paths.take(count).map(|path| Placeholder {
            path,
            tag: written,
            end,
        }));
    }
    found
}

impl<'p> Flow<'p> {
    pub(super) fn fill(&mut self, behaviour: Behaviour, operands: &Operands<'p>) -> Value<'p> {
        let at = operands.at;
        if behaviour == Behaviour::Printf {
            return self.printed(
                &operands.subject,
                operands.subject_at,
                operands.positional(),
            );
        }
        let mut data = self.arguments(at, operands.entries);
        let mut template = operands.subject.clone();
        let is_by_position = behaviour == Behaviour::Format
            && operands.name == "format"
            && !at.site.library().bare_keys;
        for argument in operands.positional().filter(|_| !is_by_position) {
            let value = self.value(argument);
            match value.literal() {
                // An engine is given the template's name or its source.
                Some(name) if !name.is_empty() && !template.is_text() => {
                    template = if name.contains('{') {
                        value
                    } else {
                        self.content(&value, at)
                    }
                }
                _ if value.is_text() => {}
                _ => self
                    .records(&value, argument)
                    .into_iter()
                    .for_each(|fields| data.absorb(fields)),
            }
        }
        self.filled_in(&template, behaviour, &data)
    }

    /// A template, or a list of messages that are templates, with `data` in it.
    pub(super) fn filled_in(
        &mut self,
        template: &Value<'p>,
        behaviour: Behaviour,
        data: &Collection<'p>,
    ) -> Value<'p> {
        let filled = template.0.iter().map(|variant| match variant.collection() {
            Some(mut messages) if messages.instance.is_none() => {
                let is_list = messages.kind == Kind::List && messages.is_builder;
                for (place, item) in messages.items.iter_mut().enumerate() {
                    if is_list
                        || item
                            .name()
                            .map_or(place == 1, |name| VOCABULARY.content_keys.has(name))
                    {
                        let inner = self.force(&item.value);
                        item.value = self
                            .step(|flow| flow.filled_in(&inner, behaviour, data))
                            .unwrap_or(inner);
                    }
                }
                Value::from(messages)
            }
            _ => self
                .filled_text(variant.text().unwrap_or_else(Text::hole), behaviour, data)
                .into(),
        });
        filled.collect()
    }

    fn filled_text(
        &mut self,
        mut template: Text<'p>,
        behaviour: Behaviour,
        data: &Collection<'p>,
    ) -> Text<'p> {
        let (source, is_whole) = self.with_includes(&template, data.made);
        let placeholders = placeholders(&source, behaviour);
        // A template that is out of sight may print anything that it is given.
        let is_file = template
            .pieces
            .iter()
            .any(|piece| matches!(piece, Piece::Document));
        if !is_whole && (placeholders.is_empty() || is_file) {
            let is_elsewhere = |made: At<'p>| made.site.routine() != data.made.site.routine();
            let is_shared = data
                .items
                .iter()
                .any(|item| item.is_others() || is_elsewhere(item.at));
            for item in &data.items {
                // Data that is gathered elsewhere, or added to everyone's, may be for other templates.
                let is_guess = match item.key {
                    Key::None => {
                        !is_file
                            && self
                                .force(&item.value)
                                .collections()
                                .iter()
                                .any(|record| is_elsewhere(record.made))
                    }
                    _ if is_elsewhere(item.at) => !is_file,
                    _ => is_shared && !data.made.site.span().contains(&item.at.site.span().start),
                };
                let written = Trail::hop(item.at.site, Hop::Written).guessing(is_guess);
                let text = self.text(&item.value, item.at).along(&written);
                template.push(Text::of_taints(text.taints));
            }
        }
        for placeholder in placeholders {
            let Some((value, at)) = self.named_in(data, &placeholder.path) else {
                continue;
            };
            let mut text = self
                .text(&value, at)
                .along(&Trail::hop(at.site, Hop::Written));
            if let Some(layout) = layout_in(placeholder.tag).filter(|_| clock::is_time(&value)) {
                text = clock::coarsened(text, clock::grain_of(layout, at.site.library().layouts));
            }
            text.taints.retain(|taint| {
                !taint.is_about_order()
                    || !["sort", "length", "len "]
                        .iter()
                        .any(|filter| placeholder.tag.contains(filter))
            });
            let rest = Text::literal(
                at.site,
                &source[placeholder.end..source.floor_char_boundary(placeholder.end + 1024)],
            );
            template.push(Text::of_taints(in_order(vec![text, rest]).taints));
        }
        template
    }

    /// A template's text with that of the files that it includes, and whether that is all of it.
    fn with_includes(&mut self, template: &Text<'p>, at: At<'p>) -> (String, bool) {
        static INCLUDE: LazyLock<Regex> =
            LazyLock::new(|| any_of(&[r#"\{%-? *(?:include|extends) +["']([\w./-]+)["']"#]));
        let (mut source, mut from) = (template.known(), 0);
        for _ in 0..DEEPEST_INCLUDE {
            let names: Vec<String> = INCLUDE
                .captures_iter(&source[from..])
                .take(16)
                .map(|found| found[1].to_owned())
                .collect();
            from = source.len();
            for name in names {
                source += &self
                    .content(&Text::literal(at.site, name).into(), at)
                    .literal()
                    .unwrap_or_default();
            }
        }
        (source, template.is_literal())
    }

    /// The value at `path` in a template's data, as far as the path can be followed.
    fn named_in(&mut self, data: &Collection<'p>, path: &[&str]) -> Option<(Value<'p>, At<'p>)> {
        let (first, fields) = path.split_first()?;
        let mut positional = data
            .items
            .iter()
            .filter(|item| matches!(item.key, Key::None));
        let item = first.parse().map_or_else(
            |_| data.find(|name| name == *first),
            |position| positional.nth(position),
        )?;
        let mut value = self.force(&item.value);
        for field in fields {
            if clock::is_time(&value) {
                value = value
                    .0
                    .iter()
                    .map(|variant| self.part_of_time(variant, field, item.at))
                    .collect();
            } else if let Some(inner) = value
                .collections()
                .iter()
                .find_map(|record| record.find(|name| name == *field).cloned())
            {
                value = self.force(&inner.value);
            } else if value.is_collection() && item.at.site.library().method(field).is_none() {
                return None;
            }
        }
        Some((value, item.at))
    }

    /// `template % values`.
    pub(super) fn percent(&mut self, template: At<'p>, values: At<'p>) -> Value<'p> {
        let (text, data) = (self.value(template), self.value(values));
        match data
            .collections()
            .pop()
            .filter(|record| record.kind == Kind::Map)
        {
            Some(record) => self.filled_in(&text, Behaviour::Render, &record),
            None => self.printed(&text, template, [values]),
        }
    }

    fn printed(
        &mut self,
        template: &Value<'p>,
        at: At<'p>,
        values: impl IntoIterator<Item = At<'p>>,
    ) -> Value<'p> {
        let (template, values) = (self.text(template, at), self.concat(values));
        in_order(vec![Text::hole(), values, template]).into()
    }

    pub(super) fn replace(&mut self, operands: &Operands<'p>) -> Value<'p> {
        if clock::is_time(&operands.subject) {
            return self.replaced_time(operands);
        }
        let mut arguments = operands.positional();
        let (Some(needle), Some(replacement)) = (arguments.next(), arguments.next()) else {
            return operands.subject.clone();
        };
        let needle = self.value(needle).literal();
        let replacement = self.produced(replacement, operands.at);
        let replacement = self
            .text(&replacement, operands.at)
            .along(&Trail::hop(operands.at.site, Hop::Written));
        let replaced = operands
            .subject
            .0
            .iter()
            .filter(|variant| !matches!(variant.shape, Shape::Nothing))
            .map(|variant| {
                let mut text = variant.text().unwrap_or_else(Text::hole);
                let is_seen = text.literals().next().is_some()
                    && !text
                        .pieces
                        .iter()
                        .any(|piece| matches!(piece, Piece::Document));
                if !is_seen
                    || needle
                        .as_ref()
                        .is_none_or(|needle| text.known().contains(needle))
                {
                    text.push([Text::hole(), replacement.clone()].into_iter().collect());
                }
                Value::from(text)
            });
        replaced.collect()
    }
}

/// The layout in `{now:%d %b}`, `{{ now.strftime("%Y") }}` or `{{ .Now.Format "Jan 2" }}`.
fn layout_in(tag: &str) -> Option<&str> {
    tag.split(['"', '\'']).nth(1).or_else(|| {
        tag.split_once(':')
            .map(|(_, layout)| layout)
            .filter(|layout| layout.contains('%'))
    })
}
