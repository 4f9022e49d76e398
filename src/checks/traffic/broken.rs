//! A break in a request's prefix, with what the checks on breaks have in common.

use std::borrow::Cow;

use itertools::Itertools;

use super::symptom::{Earlier, Highlight, StreamCondition, Symptom};
use crate::cache::{
    Break, Edit, EditKind, Pair, Prompt, PromptChange, Relation, Simulated, WORTHWHILE_TOKENS,
};
use crate::prompt::Layer;
use crate::recording::Dropped;
use crate::rules::{Feature, Rule};
use crate::wire::{Block, Dialect, Kind};

#[derive(Clone, Copy)]
pub(super) struct Broken<'a> {
    pub request: &'a Simulated<'a>,
    pub pair: &'a Pair,
    pub at: &'a Break,
    pub dropped: Dropped,
}

impl<'a> Broken<'a> {
    pub(super) fn change(self) -> &'a PromptChange {
        &self.at.difference.change
    }

    pub(super) fn layer(self) -> Layer {
        self.at.difference.layer
    }

    pub(super) fn edit(self) -> Option<&'a Edit> {
        match self.change() {
            PromptChange::Edited(edit) => Some(edit),
            _ => None,
        }
    }

    pub(super) fn edit_kind(self) -> Option<EditKind> {
        self.edit().map(|edit| edit.edit_kind)
    }

    /// The earlier request's prompt, and this one's.
    pub(super) fn prompts(self) -> [&'a Prompt; 2] {
        [&self.pair.predecessor.prompt, self.request.prompt()]
    }

    pub(super) fn blocks(self) -> [Option<&'a Block>; 2] {
        [0, 1].map(|side| {
            self.prompts()[side]
                .blocks()
                .get(self.at.difference.blocks[side])
        })
    }

    pub(super) fn tool_name(self) -> &'a str {
        self.blocks()[1]
            .and_then(|block| block.part.properties.name.as_deref())
            .unwrap_or_default()
    }

    /// What holds the difference, for a message.
    pub(super) fn holder(self) -> String {
        match (self.layer(), self.blocks()[0].map(|block| block.part.kind)) {
            (Layer::Tools, _) => format!("tool `{}`", self.tool_name()),
            (Layer::System, _) => "the system prompt".to_owned(),
            (Layer::Messages, Some(Kind::ToolCall)) => "an earlier tool call".to_owned(),
            (Layer::Messages, Some(Kind::ToolResult)) => "an earlier tool result".to_owned(),
            (Layer::Messages, _) => "an earlier message".to_owned(),
        }
    }

    pub(super) fn between(self) -> &'static str {
        if self.pair.is_sibling() && self.request.prompt().is_whole() {
            "between conversations"
        } else {
            "between requests"
        }
    }

    /// Whether this model has a feature, and this request could use it.
    pub(super) fn can_use(self, feature: Feature) -> bool {
        let prompt = self.request.prompt();
        prompt.route.model.has(feature)
            && matches!(
                prompt.parameters.dialect,
                Dialect::Messages | Dialect::Responses
            )
    }

    /// The block's index in the system prompt, for a symptom's `place`. It is empty in the other
    /// layers: a message's index changes as a history grows, and a fault in one tool is usually in
    /// many.
    pub(super) fn block_place(self) -> String {
        let start = self.request.prompt().span(Layer::System).start;
        match self.layer() {
            Layer::System => self.at.difference.blocks[1]
                .saturating_sub(start)
                .to_string(),
            Layer::Tools | Layer::Messages => String::new(),
        }
    }

    pub(super) fn highlights(self) -> [Highlight<'a>; 2] {
        [0, 1].map(|side| match (self.edit(), self.blocks()[side]) {
            (Some(edit), Some(block)) => {
                let text = edit
                    .values
                    .as_ref()
                    .map_or(&*block.part.content, |values| &values[side]);
                Highlight {
                    pointer: block.pointer() + &edit.field,
                    text: Some((Cow::Borrowed(text), edit.spans[side].clone())),
                    is_verbatim: edit.values.is_some() || block.part.kind == Kind::Text,
                    body: None,
                }
            }
            _ => Highlight::of_place(self.prompts()[side], self.at.difference.blocks[side]),
        })
    }

    /// Each request's tool names, around the one at which they part.
    pub(super) fn tool_lists(self) -> [Highlight<'a>; 2] {
        [0, 1].map(|side| {
            let tools = self.prompts()[side].layer(Layer::Tools);
            let names = |tools: &[Block]| {
                tools
                    .iter()
                    .filter_map(|tool| tool.part.properties.name.as_deref())
                    .join(", ")
            };
            let place = self.at.difference.blocks[side].min(tools.len());
            let text = format!("[{}]", names(tools));
            let end = 1 + names(&tools[..tools.len().min(place + 1)]).len();
            let start = end - names(tools.get(place..=place).unwrap_or_default()).len();
            let pointer = tools
                .get(place)
                .or(tools.last())
                .map(Block::pointer)
                .unwrap_or_default();
            Highlight {
                text: Some((text.into(), start..end)),
                ..Highlight::at(pointer)
            }
        })
    }

    /// A fault of a kind that is reported whatever the prompt's size or breakpoints.
    pub(super) fn fault(
        self,
        rule: Rule,
        [earlier, here]: [Highlight<'a>; 2],
        message: String,
    ) -> Symptom<'a> {
        let (prompt, pair) = (self.request.prompt(), self.pair);
        let loss = self
            .request
            .loss(self.at.floor, pair.entry)
            .filter(|_| pair.expired_after_ms.is_none());
        let also_lost = Layer::ALL.into_iter().filter(|layer| {
            *layer < self.layer() && prompt.span(*layer).end > self.at.floor.blocks
        });
        let also_lost = also_lost
            .filter(|layer| {
                loss.is_some() && !prompt.is_automatic() && !prompt.layer(*layer).is_empty()
            })
            .join(" and ");
        let details = (!also_lost.is_empty()).then(|| {
            format!(
                "no earlier breakpoint covers the {also_lost}, so those tokens are lost too, \
                 and counted"
            )
        });
        // The recording dropped the markers, so the real last breakpoint may precede this
        // difference.
        let is_doubtful = self.dropped.markers
            && self.layer() == Layer::Messages
            && self.request.sent.observed.is_none();
        let symptom = Symptom {
            layer: Some(self.layer()),
            details: details.into_iter().chain(self.bound_thinking()).collect(),
            place: self.block_place(),
            cluster: Some(self.request.sent.cluster).filter(|_| self.layer() != Layer::Messages),
            application: Some(self.request.sent.application),
            label: format!(
                "differs from {}",
                pair.predecessor.origin.name_from(&self.request.sent.origin)
            ),
            earlier: Some(Earlier::Request(&pair.predecessor, earlier)),
            loss,
            only_adds_cost: self.at.is_read_past,
            ..Symptom::new(rule, here, message)
        };
        self.excuse_compaction(symptom.note_when(is_doubtful), Layer::Messages)
    }

    /// A caveat for a request with no recorded response, which the provider may have rejected.
    fn bound_thinking(self) -> Option<String> {
        let (prompt, sent) = (self.request.prompt(), &self.request.sent);
        let mut after = prompt.blocks().iter().skip(self.at.difference.blocks[1]);
        let is_at_risk = prompt.route.model.has(Feature::BindsThinking)
            && !(sent.observed.is_some() || sent.is_rejected || self.pair.is_sibling())
            && !matches!(
                self.change(),
                PromptChange::Setting(_) | PromptChange::CacheKey
            )
            && self.edit_kind() != Some(EditKind::KeyOrder)
            && after.any(|block| block.part.kind == Kind::Thinking);
        is_at_risk.then(|| {
            "this model may also refuse the request: it binds replayed thinking to all that came before"
                .to_owned()
        })
    }

    /// A change that may be deliberate, and so is graded by what it puts at stake.
    pub(super) fn change_of(
        self,
        rule: Rule,
        highlights: [Highlight<'a>; 2],
        message: String,
    ) -> Option<Symptom<'a>> {
        let (prompt, pair) = (self.request.prompt(), self.pair);
        if pair.expired_after_ms.is_some() {
            return None;
        }
        // A compaction may put its summary into the system prompt, so a change there is excused
        // too.
        let symptom = self.excuse_compaction(self.fault(rule, highlights, message), Layer::System);
        let worthwhile = prompt.route.model.min_tokens.unwrap_or(WORTHWHILE_TOKENS);
        if pair.is_sibling() && prompt.is_whole() {
            let much_follows = self.at.stable_after >= worthwhile;
            return (much_follows || symptom.loss.is_some())
                .then(|| symptom.note_when(!much_follows));
        }
        let is_at_stake = pair.predecessor.prompt.markers().next().is_some()
            || prompt.has_at_least(pair.comparison.shared, worthwhile);
        let symptom = symptom.note_when(!is_at_stake);
        // A call that borrows the history for a title or a verdict, and ends there, wants no cache.
        Some(
            if pair.relation == Relation::Forks && prompt.markers().next().is_none() {
                symptom.unless(&[StreamCondition::NotContinued], None)
            } else {
                symptom
            },
        )
    }

    /// A single compaction is no fault. It counts only if other requests show the same cause.
    fn excuse_compaction(self, symptom: Symptom<'a>, layer: Layer) -> Symptom<'a> {
        let is_part_of_it = self.request.is_compaction
            && self.layer() == layer
            && !matches!(self.change(), PromptChange::Setting(_));
        if is_part_of_it {
            symptom.unless(&[StreamCondition::Unconfirmed], None)
        } else {
            symptom
        }
    }

    /// Between conversations, a variant that is kept and reused costs only one more write.
    pub(super) fn harmless_if_reused(self, symptom: Symptom<'a>) -> Symptom<'a> {
        if self.pair.is_sibling() {
            symptom.note_if_stream(StreamCondition::REUSED_OR_RARE)
        } else {
            symptom
        }
    }
}
