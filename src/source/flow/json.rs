//! JSON, and whether its keys come in the same order each time.

use super::Flow;
use super::frames::At;
use super::library::Operands;
use super::rendering::Style;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Collection, Item, Key, Order, Shape, Text, Value, Variant};
use crate::rules::source::{Behaviour, VOCABULARY};
use crate::source::form::{Kind, Label, Op};
use crate::source::program::Site;

/// Whether the text on its line, up to `call`, says that it is a schema.
fn is_introduced_as_schema(call: Site) -> bool {
    let line = call.text_before().rsplit('\n').next();
    let mut words = line.unwrap_or_default().split_whitespace();
    words.any(|word| word.eq_ignore_ascii_case("schema:"))
}

impl<'p> Flow<'p> {
    /// What the order of a map's keys brings into its text.
    pub(super) fn key_order(
        map: &Collection<'p>,
        order: Option<Taint<'p>>,
        style: Style<'p>,
    ) -> Option<Taint<'p>> {
        let json = |call: At<'p>, varies| {
            Taint::new(
                Origin::Json {
                    varies,
                    can_sort: style.can_sort_keys,
                },
                call.site,
            )
        };
        match (style.json, order) {
            _ if style.sorts_keys => None,
            (Some(call), Some(order)) => Some(Taint {
                trail: Trail::hop(order.site, Hop::Filled).then(&order.trail),
                ..json(call, true)
            }),
            (Some(call), None) => (!map.is_settled()
                && map.instance.is_none()
                && call.site.library().sort_keys_argument.is_some())
            .then(|| json(call, false)),
            // A map that is part of a request is serialised with it.
            (None, Some(order)) if matches!(map.order, Order::Hashed(_)) && style.depth > 0 => {
                Some(Taint {
                    trail: order.trail,
                    ..json(style.at, true)
                })
            }
            (None, order) => order,
        }
    }

    pub(super) fn json(&mut self, operands: &Operands<'p>) -> Text<'p> {
        let (at, subject) = (operands.at, &operands.subject);
        let library = at.site.library();
        let asked = operands
            .named("sort_keys")
            .is_some_and(|flag| self.truth(flag) != Some(false));
        let has_options = operands
            .entries
            .iter()
            .any(|entry| matches!(entry.label, Label::SpreadNamed));
        let sorts_keys = asked || has_options || library.prints_maps_sorted;
        let can_sort_keys = !sorts_keys
            && library.sort_keys_argument.is_some()
            && self.has_only_text_keys(subject, 0);
        let mut text = self.render(
            subject,
            Style {
                at: operands.subject_at,
                json: Some(at),
                sorts_keys,
                can_sort_keys,
                depth: 0,
            },
        );
        // A generated schema has one order. So have an object's own fields, and a stored turn that an
        // adapter passes on.
        let is_schema = |name: &str| VOCABULARY.schemas.within(name);
        let written = operands.subject_at.site;
        let is_routine = [written, written.definition()]
            .iter()
            .any(|site| site.last_name().or(site.used_name()).is_some_and(is_schema))
            || is_schema(written.source())
            || written.last_name().and_then(|name| library.method(name)) == Some(Behaviour::Fixed)
            || subject
                .collections()
                .iter()
                .any(|record| record.find(is_schema).is_some())
            || self.is_for_each_turn(at);
        text.taints.retain(|taint| {
            !(is_routine && matches!(taint.origin, Origin::Json { varies: false, .. }))
        });
        let is_unseen = !is_routine
            && subject
                .shapes()
                .any(|shape| matches!(shape, Shape::Unknown | Shape::Foreign));
        let unproven =
            (is_unseen && !sorts_keys && library.sort_keys_argument.is_some()).then(|| {
                Taint::new(
                    Origin::Json {
                        varies: false,
                        can_sort: false,
                    },
                    at.site,
                )
            });
        text.push(Text::of_taints(unproven.into_iter().collect()));
        // The rows of a query, and a schema that is passed in, are each made by one piece of code.
        let is_likely_fixed =
            matches!(written.definition().op(), Op::Element(_)) || is_introduced_as_schema(at.site);
        for taint in &mut text.taints {
            taint.trail.guessed |=
                is_likely_fixed && matches!(taint.origin, Origin::Json { varies: false, .. });
        }
        text
    }

    /// Whether all its keys, at any depth, are known to be text, which can always be sorted.
    fn has_only_text_keys(&mut self, value: &Value<'p>, depth: usize) -> bool {
        self.force(value).0.iter().all(|variant| match &variant.shape {
            Shape::Collection(collection) => {
                let has_text_key = |item: &Item| match &item.key {
                    Key::Computed(key) => key.shapes().all(|shape| matches!(shape, Shape::Text(text) if text.literals().next().is_some())),
                    Key::Others { has_text_keys } => *has_text_keys,
                    Key::Name(_) | Key::None => true,
                };
                let mut items = collection.items.iter();
                depth < 4 && items.all(|item| (collection.kind != Kind::Map || has_text_key(item)) && self.has_only_text_keys(&item.value, depth + 1))
            }
            shape => !shape.is_opaque(),
        })
    }

    /// `serde_json` keeps a value's keys sorted, unless some crate of the build asks it not to.
    pub(super) fn json_value(subject: &Value<'p>) -> Value<'p> {
        let doubted = |variant: &Variant<'p>| match &variant.shape {
            Shape::Collection(map)
                if map.kind == Kind::Map && matches!(map.order, Order::Hashed(_)) =>
            {
                Value::from(variant.clone()).along(&Trail::default().guessing(true))
            }
            _ => variant.clone().into(),
        };
        subject.0.iter().map(doubted).collect()
    }
}
