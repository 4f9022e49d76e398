//! Lays a call's tools out as blocks, each with the text that the model is sent.

use super::Flow;
use super::budget::LOOK;
use super::frames::At;
use super::prompt::{Laid, Way, is_list};
use super::taint::Trail;
use super::value::{Collection, Item, Key, Presence, Shape, Text, Value};
use crate::prompt::Layer;
use crate::rules::source::{MapIteration, VOCABULARY, same_key};
use crate::source::form::Kind;

impl<'p> Flow<'p> {
    pub(super) fn lay_tools(&mut self, value: &Value<'p>, at: At<'p>) -> Vec<Way<'p>> {
        // Tools that have been turned into text are on their way to a log.
        let unwritten = value.0.iter().map(|variant| match variant.shape {
            Shape::Text(_) => Value::unknown(),
            _ => variant.clone().into(),
        });
        let lists = self.viewed(&unwritten.collect(), at, MapIteration::Values);
        lists
            .into_iter()
            .map(|list| Way {
                blocks: list.items.iter().map(|item| self.lay_tool(item)).collect(),
                marks: list.marks,
            })
            .collect()
    }

    fn lay_tool(&mut self, item: &Item<'p>) -> Laid<'p> {
        let value = self.force(&item.value);
        let mut laid = Laid::new(Layer::Tools, item, self.definition(&value, item.at, 0));
        laid.is_own = !item.is_others()
            && value
                .shapes()
                .any(|shape| !matches!(shape, Shape::Unknown | Shape::Foreign));
        for tool in value.collections() {
            laid.marked = laid.marked.or(self.marker_on(&tool, 0));
            let flag = tool
                .find(|key| same_key(key, "defer_loading"))
                .filter(|flag| flag.presence == Presence::Always);
            laid.is_deferred = value.0.len() == 1
                && flag.is_some_and(|flag| {
                    matches!(self.force(&flag.value).only(), Some(Shape::Flag(true)))
                });
        }
        if let Some(marked) = laid.marked.as_mut().filter(|_| value.0.len() > 1) {
            marked.marker.is_certain = false;
        }
        laid
    }

    /// The text of the parts of a tool that the model is sent: not its code, nor its settings.
    fn definition(&mut self, value: &Value<'p>, at: At<'p>, depth: usize) -> Text<'p> {
        let mut text = if value.0.len() == 1 {
            Text::default()
        } else {
            Text::hole()
        };
        for variant in &value.0 {
            let Some(tool) = variant.collection().filter(|_| depth < 4) else {
                text.push(
                    variant
                        .text()
                        .filter(|_| depth == 0)
                        .unwrap_or_else(Text::hole),
                );
                continue;
            };
            // An object's own items are read below, and its other fields through its class.
            let declared = tool
                .instance
                .into_iter()
                .flat_map(|instance| &instance.class.class().fields)
                .map(|(name, _)| &**name);
            let schemas = declared
                .filter(|_| at.site.library().detached_methods)
                .filter(|key| VOCABULARY.definition_keys.has(key) && *key != "name");
            for key in ["description", "Description"]
                .into_iter()
                .chain(schemas)
                .filter(|key| tool.instance.is_some() && tool.find(|name| name == *key).is_none())
            {
                let part = self.within(LOOK, |flow| flow.field(&variant.clone().into(), key, at));
                let part = Collection::new(Kind::List, at, vec![self.item(Key::None, part, at)]);
                text.push(Text::of_taints(self.text(&part.into(), at).taints));
            }
            text.push(Text {
                pieces: Vec::new(),
                taints: tool
                    .marks
                    .iter()
                    .filter(|mark| is_list(&tool) && mark.outlives_collection())
                    // A list in a tool's place is one that some code flattens, and may then sort.
                    .map(|mark| mark.clone().along(&Trail::default().guessing(depth == 0)))
                    .collect(),
            });
            for item in &tool.items {
                match item.name() {
                    Some(key) if VOCABULARY.definition_keys.has(key) => {
                        let part = Collection::new(Kind::Map, at, vec![item.clone()]);
                        text.push(self.text(&part.into(), item.at));
                    }
                    Some(_) => {}
                    None => {
                        let inner = self.force(&item.value);
                        text.push(self.definition(&inner, item.at, depth + 1));
                    }
                }
            }
        }
        text
    }
}
