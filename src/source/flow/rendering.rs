//! Turns values into text: concatenation, joining, and printing a collection.

use super::Flow;
use super::classes::Instance;
use super::clock;
use super::frames::At;
use super::library::Operands;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Collection, Item, Key, Piece, Presence, Shape, Text, Value};
use crate::rules::source::Container;
use crate::source::facts::Grain;
use crate::source::form::{Kind, Op};
use crate::source::program::Site;

const DEEPEST_RENDERING: usize = 10;
/// Bytes of shared text that make it matter what comes before them.
const MUCH_TEXT: usize = 400;

#[derive(Clone, Copy)]
pub(super) struct Style<'p> {
    pub at: At<'p>,
    /// The call that makes JSON, if that is what is made.
    pub json: Option<At<'p>>,
    pub sorts_keys: bool,
    pub can_sort_keys: bool,
    pub depth: usize,
}

impl<'p> Flow<'p> {
    /// A value as it reads once the expression at `at` is put into text.
    pub(super) fn text(&mut self, value: &Value<'p>, at: At<'p>) -> Text<'p> {
        let sorts_keys = at.site.library().prints_maps_sorted;
        self.render(
            value,
            Style {
                at,
                json: None,
                sorts_keys,
                can_sort_keys: false,
                depth: 0,
            },
        )
    }

    pub(super) fn render(&mut self, value: &Value<'p>, style: Style<'p>) -> Text<'p> {
        let value = self.force(value);
        let texts = value.0.iter().map(|variant| {
            match (variant.text(), variant.collection(), &variant.shape) {
                (Some(text), ..) => text,
                (_, Some(collection), _) if style.depth < DEEPEST_RENDERING => self
                    .step(|flow| flow.render_collection(collection, style))
                    .unwrap_or_else(Text::hole),
                (.., Shape::Number(number)) => Text::literal(style.at.site, number.to_string()),
                (.., Shape::Flag(flag)) => Text::literal(style.at.site, flag.to_string()),
                _ => Text::hole(),
            }
        });
        let mut text: Text = texts.collect();
        if value.0.len() > 1 {
            text.push(Text::hole());
        }
        text
    }

    fn render_collection(&mut self, mut collection: Collection<'p>, style: Style<'p>) -> Text<'p> {
        if style.json.is_none()
            && collection
                .instance
                .is_some_and(|object| self.prints_itself(object.class))
        {
            return Text::hole();
        }
        let is_map = collection.kind == Kind::Map;
        let is_exact = collection.instance.is_none()
            && !collection.is_builder
            && collection
                .items
                .iter()
                .all(|item| item.presence == Presence::Always);
        let mut text = if is_exact {
            Text::default()
        } else {
            Text::hole()
        };
        let mut marks: Vec<Taint> = std::mem::take(&mut collection.marks)
            .into_iter()
            .filter(Taint::outlives_collection)
            .collect();
        // Printing a set is not going through it, so `sorted` would change more than the order.
        let hashed = Self::hash_order(&collection, style.at).map(|taint| Taint {
            origin: Origin::Order {
                source: crate::source::facts::Disorder::Hash,
                can_sort: false,
            },
            ..taint
        });
        marks.extend(hashed);
        if let Some(Instance { class, made: None }) = collection
            .instance
            .filter(|_| !style.sorts_keys && (style.depth > 0 || style.json.is_some()))
        {
            let types = class
                .class()
                .fields
                .iter()
                .filter_map(|(_, declared)| declared.as_ref());
            let tables = types.filter(|declared| {
                style.at.site.library().container(&declared.word) == Some(Container::HashMap)
            });
            marks.extend(tables.map(|table| {
                Taint::new(
                    Origin::Json {
                        varies: true,
                        can_sort: false,
                    },
                    Site {
                        unit: class.unit,
                        node: table.path,
                    },
                )
            }));
        }
        if is_map {
            let order = marks.extract_if(.., |mark| mark.is_about_order()).next();
            marks.retain(|mark| !mark.is_about_order());
            marks.extend(Self::key_order(&collection, order, style));
        }
        text.push(Text {
            pieces: Vec::new(),
            taints: marks,
        });
        for item in &collection.items {
            let style = Style {
                depth: style.depth + 1,
                ..style
            };
            match &item.key {
                Key::Name(name) => text.push(Text::literal(item.at.site, name.clone())),
                Key::Computed(key) => text.push(self.render(key, style)),
                Key::None | Key::Others { .. } => {}
            }
            let value = if is_map {
                item.value.clone()
            } else {
                self.taken(item)
            };
            text.push(self.render(
                &value,
                Style {
                    at: if style.json.is_some() {
                        style.at
                    } else {
                        item.at
                    },
                    ..style
                },
            ));
        }
        text
    }

    pub(super) fn concat(&mut self, parts: impl IntoIterator<Item = At<'p>>) -> Text<'p> {
        let parts = parts.into_iter().map(|part| {
            let value = self.sharing(|flow| flow.value(part));
            let text = self.text(&value, part);
            if matches!(part.site.op(), Op::Concat(_) | Op::Operation(..)) {
                text
            } else {
                text.along(&Trail::hop(part.site, Hop::Written))
            }
        });
        in_order(parts.collect())
    }

    pub(super) fn join(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let is_separator_first = !operands.at.site.library().bare_keys;
        let list = operands
            .first()
            .filter(|_| is_separator_first)
            .unwrap_or(operands.subject_at);
        let value = self.value(list);
        if value.shapes().all(|shape| matches!(shape, Shape::Text(_)))
            && !is_separator_first
            && operands.at.site.library().mutable_text
        {
            return self
                .path(std::iter::once(list).chain(operands.positional()))
                .into();
        }
        let texts = self.listed(&value, list).into_iter().map(|mut items| {
            // What can be joined is text, and so can be sorted.
            for mark in items.marks.iter_mut().filter(|mark| mark.site == list.site) {
                if let Origin::Order { can_sort, .. } = &mut mark.origin {
                    *can_sort = true;
                }
            }
            let is_exact = items
                .items
                .iter()
                .all(|item| item.presence == Presence::Always);
            let marks = Text {
                pieces: Vec::from_iter((!is_exact).then_some(Piece::Hole)),
                taints: items
                    .marks
                    .iter()
                    .filter(|mark| mark.outlives_collection())
                    .cloned()
                    .collect(),
            };
            let parts = items.items.iter().map(|item| {
                let value = self.sharing(|flow| flow.taken(item));
                self.text(&value, item.at)
            });
            Value::from(
                in_order(parts.chain([marks]).collect())
                    .along(&Trail::hop(list.site, Hop::Written)),
            )
        });
        texts.collect::<Value>().or_unknown()
    }

    pub(super) fn split(&mut self, operands: &Operands<'p>) -> Value<'p> {
        let (at, subject) = (operands.at, &operands.subject);
        let whole = Text::of_taints(self.text(subject, operands.subject_at).taints);
        let separator = operands
            .first()
            .and_then(|separator| self.value(separator).literal());
        let mut items = vec![Item {
            is_settled: true,
            ..Item::others(whole.clone().into(), at)
        }];
        if clock::is_time(subject)
            && separator.is_none_or(|separator| matches!(&*separator, "T" | " " | "," | ", "))
        {
            items.insert(
                0,
                self.item(
                    Key::None,
                    clock::coarsened(whole, Some(Grain::Day)).into(),
                    at,
                ),
            );
        }
        Collection::new(Kind::List, at, items).into()
    }
}

/// Joins parts, noting which details of a user have much shared text after them.
pub(super) fn in_order(mut parts: Vec<Text>) -> Text {
    let mut following = 0;
    for part in parts.iter_mut().rev() {
        for taint in part.taints.iter_mut().filter(|_| following >= MUCH_TEXT) {
            if let Origin::UserDetail { is_ahead } = &mut taint.origin {
                *is_ahead = true;
            }
        }
        let weights = part.pieces.iter().map(|piece| match piece {
            Piece::Literal(_, text) => text.len(),
            Piece::Document => MUCH_TEXT,
            Piece::Hole => 0,
        });
        following += weights.sum::<usize>();
    }
    parts.into_iter().collect()
}
