//! Estimates how many of a model's tokens a prompt, or a prefix of it, takes.

use super::prompt::{Offset, Prompt};
use crate::prompt::{Layer, Usage, tokens};
use crate::rules::Setting;
use crate::wire::{Dialect, Kind};

/// Providers read in steps of about this many tokens, so a smaller loss is ignored.
pub(crate) const NEGLIGIBLE_TOKENS: u64 = 128;
/// Stable content of this many tokens is worth caching on any provider.
pub(crate) const WORTHWHILE_TOKENS: u64 = 1024;
const BYTES_PER_TOKEN: f64 = 4.0;
/// A byte estimate is never off by more than these factors, so outside them the tokenizer is not run.
const SURELY_LONGER: u64 = 3;
const SURELY_SHORTER: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// From byte lengths. It costs nothing, and is good for proportions.
    Rough,
    /// With the tokenizer.
    Counted,
}

impl Prompt {
    pub(crate) fn tokens(&self, offset: Offset, precision: Precision) -> u64 {
        let whole = match precision {
            Precision::Rough => self.rough_sizes[offset.blocks],
            Precision::Counted => self.counted_size(offset.blocks),
        };
        let partial = self
            .blocks()
            .get(offset.blocks)
            .filter(|_| offset.bytes > 0)
            .map_or(0.0, |block| {
                let share = offset.bytes as f64 / block.part.content.len().max(offset.bytes) as f64;
                share * self.block_tokens(offset.blocks, precision)
            });
        let begun = |layer: &Layer| offset > self.span(*layer).start.into();
        let hidden: f64 = Layer::ALL
            .into_iter()
            .filter(begun)
            .map(|layer| self.hidden_tokens(layer, precision))
            .sum();
        ((whole + partial + hidden) * self.scale).round() as u64
    }

    fn counted_size(&self, blocks: usize) -> f64 {
        let mut sizes = self.counted_sizes.borrow_mut();
        if sizes.is_empty() {
            sizes.reserve_exact(self.blocks().len());
        }
        for index in sizes.len()..blocks {
            let before = sizes.last().copied().unwrap_or(0.0);
            sizes.push(before + self.block_tokens(index, Precision::Counted));
        }
        blocks.checked_sub(1).map_or(0.0, |last| sizes[last])
    }

    /// Whether recorded usage is a measure of this prompt, with nothing stored or added on the way.
    pub(super) fn is_measurable(&self) -> bool {
        self.is_whole() && !self.parameters.runs_server_tools
    }

    pub(super) fn running_rough_sizes(&self) -> Box<[f64]> {
        let mut sum = 0.0;
        let running = (0..self.blocks().len()).map(|index| {
            sum += self.block_tokens(index, Precision::Rough);
            sum
        });
        std::iter::once(0.0).chain(running).collect()
    }

    pub(crate) fn total_tokens(&self, precision: Precision) -> u64 {
        self.tokens(self.blocks().len().into(), precision) + self.route.terms.request as u64
    }

    /// How many tokens the provider counted for each rough one.
    pub(super) fn scale_to(&self, observed: Usage) -> f64 {
        observed.total as f64 / self.total_tokens(Precision::Rough).max(1) as f64
    }

    pub(crate) fn rough_tokens_between(&self, from: Offset, to: Offset) -> u64 {
        self.tokens(to, Precision::Rough)
            .saturating_sub(self.tokens(from, Precision::Rough))
    }

    /// Whether a prefix is long enough for the model to cache.
    pub(crate) fn is_cacheable(&self, offset: Offset) -> bool {
        self.has_at_least(offset, self.route.minimum())
    }

    pub(crate) fn has_at_least(&self, offset: Offset, tokens: u64) -> bool {
        let rough = self.tokens(offset, Precision::Rough);
        rough >= tokens.saturating_mul(SURELY_LONGER)
            || rough.saturating_mul(SURELY_SHORTER) >= tokens
                && self.tokens(offset, Precision::Counted) >= tokens
    }

    /// Whether the provider billed far more than the prompt that was read can account for.
    pub(super) fn is_far_under(&self, observed: Usage) -> bool {
        let read = self.total_tokens(Precision::Rough);
        observed.total > SURELY_SHORTER * read + 2 * WORTHWHILE_TOKENS
            && self.is_whole()
            && self.deferred_tools.is_empty()
            && !self.is_unsized(self.blocks().len())
            && self
                .blocks()
                .iter()
                .all(|block| block.part.properties.media_tokens == 0)
    }

    /// Whether the first `blocks` hold something whose size is only a guess.
    pub(crate) fn is_unsized(&self, blocks: usize) -> bool {
        self.parameters.runs_server_tools
            || self.parameters.settings.contains_key(&Setting::Citations)
            || self.blocks()[..blocks]
                .iter()
                .any(|block| block.part.properties.is_unsized)
    }

    pub(crate) fn block_tokens(&self, index: usize, precision: Precision) -> f64 {
        let (block, terms) = (&self.blocks()[index], self.route.terms);
        let part = &block.part;
        let text = match precision {
            Precision::Rough => part.text_bytes() as f64 / BYTES_PER_TOKEN,
            Precision::Counted if part.kind == Kind::Tool && terms.tools_as_typescript => {
                part.typescript_tokens() as f64
            }
            Precision::Counted => part.tokens() as f64,
        };
        let content = match part.kind {
            Kind::Tool | Kind::BuiltInTool => terms.tool + terms.tool_text * text,
            Kind::ToolCall => terms.tool_call + terms.text * text,
            Kind::ToolResult => terms.tool_result + terms.text * text,
            _ => terms.text * text,
        };
        let before = index.checked_sub(1).map(|before| &self.blocks()[before]);
        let opens_message = block.layer != Layer::Tools
            && before.is_none_or(|before| {
                (before.list(), before.message) != (block.list(), block.message)
            });
        content
            + part.properties.media_tokens as f64
            + if opens_message { terms.message } else { 0.0 }
    }

    /// What the provider adds at the start of a layer.
    fn hidden_tokens(&self, layer: Layer, precision: Precision) -> f64 {
        let (model, terms) = (&self.route.model, self.route.terms);
        let setting = |setting| {
            self.parameters
                .settings
                .get(&setting)
                .map(|choice| choice.value.as_str())
        };
        let tool_prompt = model
            .tool_prompt
            .map_or(terms.tool_prompt, |tokens| tokens as f64);
        match layer {
            Layer::Tools if !self.has_tools => 0.0,
            Layer::Tools if self.parameters.dialect == Dialect::Chat => {
                tool_prompt + terms.chat_tool_prompt
            }
            Layer::Tools => tool_prompt,
            Layer::System => {
                let schema = setting(Setting::OutputFormat).map_or(0.0, |schema| {
                    let text = match precision {
                        Precision::Rough => schema.len() as f64 / BYTES_PER_TOKEN,
                        Precision::Counted => tokens::count(schema) as f64,
                    };
                    terms.schema + terms.schema_text * text
                });
                schema + setting(Setting::Citations).map_or(0.0, |_| terms.citations)
            }
            Layer::Messages => {
                let forced = model.forced_tool_prompt.filter(|_| {
                    setting(Setting::ToolChoice).is_some_and(|choice| choice != "none")
                });
                let thinks =
                    setting(Setting::Thinking).is_some_and(|mode| mode.starts_with("enabled"));
                forced.map_or(0.0, |tokens| (tokens as f64 - tool_prompt).max(0.0))
                    + if thinks { terms.thinking } else { 0.0 }
            }
        }
    }
}
