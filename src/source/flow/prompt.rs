//! Lays the values of a call's arguments out as the blocks of a prompt.

use super::Flow;
use super::budget::{GLANCE, LOOK};
use super::frames::At;
use super::markers::Marked;
use super::taint::Taint;
use super::value::{Collection, Item, Key, Presence, Shape, Text, Value, Variant};
use crate::prompt::Layer;
use crate::rules::source::{VOCABULARY, same_key, words_of};
use crate::source::facts::{Lifetime, Unmarkable};
use crate::source::form::Kind;

const MOST_BLOCKS: usize = 500;

/// The kind of message that a value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    None,
    System,
    Other,
}

/// One way of building a layer.
#[derive(Default)]
pub(super) struct Way<'p> {
    pub blocks: Vec<Laid<'p>>,
    /// What varies in the list as a whole.
    pub marks: Vec<Taint<'p>>,
}

/// A block, or a run of blocks that are not in sight.
#[derive(Clone)]
pub(super) struct Laid<'p> {
    pub layer: Layer,
    pub at: At<'p>,
    pub text: Text<'p>,
    pub presence: Presence,
    pub marked: Option<Marked<'p>>,
    pub unmarkable: Option<Unmarkable>,
    pub is_deferred: bool,
    pub is_replayed: bool,
    /// It stays in a history from one request to the next.
    pub is_stored: bool,
    /// The tool is written out in the project, and not merely passed on.
    pub is_own: bool,
}

impl<'p> Laid<'p> {
    pub fn is_written_here(&self) -> bool {
        /// Less may be only a separator or a heading.
        const SOME_TEXT: usize = 40;
        let written: usize = self.text.literals().map(|(_, text)| text.len()).sum();
        self.layer != Layer::Messages && written >= SOME_TEXT
    }

    pub fn new(layer: Layer, item: &Item<'p>, text: Text<'p>) -> Self {
        let Item {
            at,
            presence,
            is_replayed,
            ..
        } = *item;
        Self {
            layer,
            at,
            text,
            presence,
            marked: None,
            unmarkable: None,
            is_deferred: false,
            is_replayed,
            is_stored: false,
            is_own: false,
        }
    }
}

pub(super) fn is_list(collection: &Collection) -> bool {
    matches!(collection.kind, Kind::List | Kind::Set | Kind::Tuple)
}

impl<'p> Flow<'p> {
    /// The kind of message that a shape is, if it is one.
    pub(super) fn turn_of(&mut self, variant: &Variant<'p>) -> Turn {
        let Shape::Collection(message) = &variant.shape else {
            return Turn::None;
        };
        let is_pair = message.kind != Kind::Map
            && message.items.len() == 2
            && matches!(
                message.items[0].at.site.op(),
                crate::source::form::Op::Text(_)
            );
        let Some(role) = message
            .find(|key| same_key(key, "role"))
            .or(message.items.first().filter(|_| is_pair))
        else {
            return Turn::None;
        };
        let value = self.within(GLANCE, |flow| flow.force(&role.value));
        let written = value.literal().unwrap_or_else(|| match role.at.site.op() {
            crate::source::form::Op::Field(..)
            | crate::source::form::Op::Name(_)
            | crate::source::form::Op::Call { .. } => role.at.site.source().to_owned(),
            _ => String::new(),
        });
        let is_system = words_of(&written).any(|word| VOCABULARY.system_roles.has(word));
        match (is_system, is_pair) {
            (true, _) if !is_pair || VOCABULARY.system_roles.has(&written) => Turn::System,
            (_, true) if !VOCABULARY.other_roles.has(&written) => Turn::None,
            _ => Turn::Other,
        }
    }

    /// Whether it is a list that ends in a message.
    pub(super) fn has_messages(&mut self, list: &Value<'p>) -> bool {
        list.shapes().any(|shape| match shape {
            Shape::Collection(list) => list.items.last().is_some_and(|last| {
                self.within(GLANCE, |flow| {
                    flow.force(&last.value)
                        .0
                        .iter()
                        .any(|item| flow.turn_of(item) != Turn::None)
                })
            }),
            _ => false,
        })
    }

    /// Each shape of a value as a list: its own items, or itself alone.
    fn as_lists(&mut self, value: &Value<'p>, at: At<'p>) -> Vec<Collection<'p>> {
        let lists = value.0.iter().flat_map(|variant| match &variant.shape {
            Shape::Collection(list) if is_list(list) && self.turn_of(variant) == Turn::None => {
                self.listed(&variant.clone().into(), at)
            }
            Shape::Text(_) | Shape::Collection(_) => vec![Collection::new(
                Kind::List,
                at,
                vec![self.item(Key::None, variant.clone().into(), at)],
            )],
            _ => self.listed(&variant.clone().into(), at),
        });
        lists.collect()
    }

    pub(super) fn lay_system(&mut self, value: &Value<'p>, at: At<'p>) -> Vec<Way<'p>> {
        let lists = self.as_lists(value, at);
        let ways = lists.into_iter().map(|list| {
            let blocks = list.items.iter().flat_map(|item| {
                let value = self.force(&item.value);
                let value = self.called_if_function(&value, item.at);
                self.lay_block(Layer::System, &value, item, 0)
            });
            Way {
                blocks: blocks.collect(),
                marks: list.marks.clone(),
            }
        });
        ways.collect()
    }

    /// System messages count as the system prompt only as long as nothing else has come before them.
    pub(super) fn lay_messages(&mut self, value: &Value<'p>, at: At<'p>) -> Vec<Way<'p>> {
        let lists = self.as_lists(value, at);
        let ways = lists.into_iter().map(|list| {
            let (mut blocks, mut is_leading) = (Vec::new(), true);
            for item in &list.items {
                let value = self.within(if is_leading { self.budget.fuel } else { LOOK }, |flow| {
                    flow.force(&item.value)
                });
                let turns: Vec<Turn> = value
                    .0
                    .iter()
                    .map(|variant| self.turn_of(variant))
                    .collect();
                for (variant, &turn) in value
                    .0
                    .iter()
                    .zip(&turns)
                    .filter(|(variant, _)| !matches!(variant.shape, Shape::Nothing))
                {
                    let is_stored = variant.trail.lifetime == Lifetime::Stored;
                    let layer = if is_leading && turn == Turn::System && !is_stored {
                        Layer::System
                    } else {
                        Layer::Messages
                    };
                    if let Shape::Collection(message) = &variant.shape
                        && turn == Turn::System
                    {
                        self.traced.system_messages.push((message.made.site, layer));
                    }
                    let item = item.clone().at_most(if value.0.len() > 1 {
                        Presence::Sometimes
                    } else {
                        Presence::Always
                    });
                    // Of a turn that is sent as it was stored, only the markers matter.
                    let budget = match layer {
                        Layer::System => self.budget.fuel,
                        _ if item.is_replayed => LOOK,
                        _ => GLANCE,
                    };
                    let laid = self.within(budget, |flow| {
                        flow.lay_block(layer, &variant.clone().into(), &item, 0)
                    });
                    blocks.extend(laid.into_iter().map(|laid| Laid { is_stored, ..laid }));
                }
                is_leading &= turns.contains(&Turn::System) || value.is_absent();
            }
            // In a long run of turns that are out of sight, one more says nothing new.
            let is_blank = |laid: &Laid| {
                laid.presence == Presence::Repeated
                    && laid.layer == Layer::Messages
                    && laid.marked.is_none()
                    && laid.text.taints.is_empty()
            };
            blocks.dedup_by(|next, last| {
                is_blank(next)
                    && is_blank(last)
                    && !VOCABULARY.history.within(next.at.site.source())
            });
            blocks.truncate(MOST_BLOCKS);
            Way {
                blocks,
                marks: list.marks,
            }
        });
        ways.collect()
    }

    pub(super) fn lay_message(&mut self, message: &Variant<'p>, item: &Item<'p>) -> Vec<Laid<'p>> {
        self.lay_block(Layer::Messages, &message.clone().into(), item, 0)
    }

    /// The blocks of a message, of a block, or of plain text.
    fn lay_block(
        &mut self,
        layer: Layer,
        value: &Value<'p>,
        item: &Item<'p>,
        depth: usize,
    ) -> Vec<Laid<'p>> {
        let Some(record) = value
            .0
            .first()
            .filter(|_| value.0.len() == 1 && depth < 4)
            .and_then(Variant::collection)
        else {
            if value.0.len() > 1 && value.is_collection() && depth < 4 {
                let item = item.clone().at_most(Presence::Sometimes);
                return value
                    .0
                    .iter()
                    .flat_map(|variant| {
                        self.step(|flow| {
                            flow.lay_block(layer, &variant.clone().into(), &item, depth)
                        })
                        .unwrap_or_default()
                    })
                    .collect();
            }
            // A record that is not taken apart has ids and timestamps among its fields, which are not sent.
            let mut plain = value.clone();
            for variant in &mut plain.0 {
                if matches!(variant.shape, Shape::Collection(_)) {
                    variant.shape = Shape::Unknown;
                }
            }
            return vec![Laid::new(layer, item, self.text(&plain, item.at))];
        };
        let is_message = self.turn_of(&value.0[0]) != Turn::None;
        let mut blocks = Vec::new();
        for part in record
            .items
            .iter()
            .skip(usize::from(is_message && is_list(&record)))
        {
            if part
                .name()
                .is_none_or(|key| VOCABULARY.content_keys.has(key) || key.starts_with("Of"))
            {
                let inner = self.force(&part.value);
                let part = Item {
                    is_replayed: item.is_replayed || part.is_replayed,
                    ..part.clone()
                }
                .at_most(item.presence);
                blocks.extend(
                    self.step(|flow| {
                        flow.lay_block(layer, &inner, &part, depth + usize::from(!is_list(&record)))
                    })
                    .unwrap_or_default(),
                );
            }
        }
        let marks: Vec<Taint> = record
            .marks
            .iter()
            .filter(|mark| is_list(&record) && mark.outlives_collection())
            .cloned()
            .collect();
        let marked = self.marker_on(&record, 0);
        let kind = record
            .find(|key| key == "type")
            .and_then(|kind| self.force(&kind.value).literal());
        if blocks.is_empty() {
            let is_point = marked.is_some() && record.items.len() == 1;
            blocks.push(Laid::new(
                layer,
                item,
                if is_point {
                    Text::default()
                } else {
                    Text::hole()
                },
            ));
        }
        if let Some(first) = blocks.first_mut() {
            first.text.push(Text {
                pieces: Vec::new(),
                taints: marks,
            });
        }
        if let (Some(last), Some(mut marked)) = (blocks.last_mut(), marked) {
            marked.marker.is_certain &= item.presence == Presence::Always;
            last.unmarkable = match kind.as_deref() {
                _ if is_message && marked.is_direct => Some(Unmarkable::Message),
                Some(kind) if VOCABULARY.unmarkable_blocks.has(kind) => Some(Unmarkable::Thinking),
                Some("text") if last.text.is_literal() && last.text.known().is_empty() => {
                    Some(Unmarkable::EmptyText)
                }
                _ => None,
            };
            last.marked = Some(marked);
        }
        blocks
    }
}
