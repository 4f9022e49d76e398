//! A request as its provider renders it: the blocks in the prefix, their hashes and the breakpoints.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::route::Route;
use crate::prompt::Layer;
use crate::recording::Dropped;
use crate::rules::{Caching, Feature, Setting};
use crate::wire::{Block, Flaw, Kind, Marker, Parameters, Request, Role, SettingValue, Stored};

/// A place in a prompt: so many whole blocks, and so many bytes of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Offset {
    pub blocks: usize,
    pub bytes: usize,
}

impl From<usize> for Offset {
    fn from(blocks: usize) -> Self {
        Self { blocks, bytes: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PlacedBy {
    /// Written on a block.
    Marker,
    /// Asked for at the top level.
    Request,
    /// Added by the provider, or assumed where the recording dropped the markers.
    Provider,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Breakpoint {
    /// How many blocks it covers.
    pub covers: usize,
    pub long: bool,
    pub placed_by: PlacedBy,
    pub flaw: Option<Flaw>,
    pub pointer: String,
}

pub(crate) struct Prompt {
    /// Only those that are rendered.
    blocks: Box<[Block]>,
    /// Its settings are only those that count.
    pub parameters: Rc<Parameters>,
    pub route: Rc<Route>,
    pub deferred_tools: Box<[Block]>,
    /// The request lists tools of any kind, so the provider adds its instructions for using them.
    pub has_tools: bool,
    /// In the order rendered. Empty where the provider caches automatically.
    pub breakpoints: Rc<[Breakpoint]>,
    /// The hash of the first `n` blocks, with the model, key and settings that they depend on.
    pub(super) prefixes: Box<[u64]>,
    /// The rough tokens of the first `n` blocks.
    pub(super) rough_sizes: Box<[f64]>,
    /// Their counted tokens, for as many blocks as have been asked about.
    pub(super) counted_sizes: RefCell<Vec<f64>>,
    /// The keys that lead to similar system prompts, once they have been needed.
    pub(super) system_keys: OnceCell<Box<[u64]>>,
    /// What every size is multiplied by, where another model's usage shows the estimate to be off.
    pub(super) scale: f64,
}

impl Prompt {
    /// Also gives the blocks that markers are written on or after, rendered or not.
    pub(super) fn render(
        request: Request,
        route: Rc<Route>,
        dropped: Dropped,
    ) -> (Self, Vec<Block>) {
        let Request {
            blocks: written,
            mut parameters,
        } = request;
        let has_tools = written
            .first()
            .is_some_and(|block| block.layer == Layer::Tools);
        let is_rendered = renderer(&written, &parameters, &route);
        let mut blocks = Vec::with_capacity(written.len());
        let (mut breakpoints, mut marked, mut deferred_tools) =
            (Vec::new(), Vec::new(), Vec::new());
        for (index, block) in written.into_iter().enumerate() {
            if block.part.kind == Kind::DeferredTool {
                deferred_tools.push(block.clone());
            } else if is_rendered(index, &block) {
                blocks.push(block.clone());
            }
            let markers = &block.part.properties.markers;
            if !markers.is_empty() {
                breakpoints.extend(markers.iter().map(|marker| {
                    let pointer = block.pointer_to(&marker.field);
                    Breakpoint::new(marker, blocks.len(), PlacedBy::Marker, pointer)
                }));
                marked.push(block);
            }
        }
        parameters.settings = settings_that_count(parameters.settings, &route);
        let provider = route.provider;
        parameters.cache_key = parameters
            .cache_key
            .filter(|_| provider.keyed || provider.routes_by_key);
        parameters.cache_salt = parameters.cache_salt.filter(|_| provider.salted);
        let mut prompt = Self {
            blocks: blocks.into(),
            parameters: Rc::new(parameters),
            route,
            deferred_tools: deferred_tools.into(),
            has_tools,
            breakpoints: Rc::default(),
            prefixes: Box::default(),
            rough_sizes: Box::default(),
            counted_sizes: RefCell::default(),
            system_keys: OnceCell::new(),
            scale: 1.0,
        };
        prompt.add_unwritten_breakpoints(&mut breakpoints, dropped);
        prompt.breakpoints = breakpoints.into();
        prompt.prefixes = prompt.hash_prefixes().into();
        prompt.rough_sizes = prompt.running_rough_sizes();
        (prompt, marked)
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(crate) fn span(&self, layer: Layer) -> Range<usize> {
        let blocks = self.blocks();
        blocks.partition_point(|block| block.layer < layer)
            ..blocks.partition_point(|block| block.layer <= layer)
    }

    pub(crate) fn layer(&self, layer: Layer) -> &[Block] {
        &self.blocks()[self.span(layer)]
    }

    /// The layer of the block that follows the first `blocks`.
    pub(crate) fn layer_after(&self, blocks: usize) -> Layer {
        self.blocks()
            .get(blocks)
            .map_or(Layer::Messages, |block| block.layer)
    }

    /// Whether the request holds its whole prompt, with none of it stored by the provider.
    pub(crate) fn is_whole(&self) -> bool {
        self.parameters.stored == Stored::Nothing
    }

    pub(crate) fn is_automatic(&self) -> bool {
        self.route.provider.caching == Caching::Automatic
    }

    /// The field that decides which entries the request can read, and its value.
    pub(crate) fn cache_key(&self) -> Option<(&'static str, &str)> {
        let key = self
            .parameters
            .cache_key
            .as_deref()
            .filter(|_| self.route.provider.keyed);
        let salt = self.parameters.cache_salt.as_deref();
        key.map(|key| ("prompt_cache_key", key))
            .or(salt.map(|salt| ("cache_salt", salt)))
    }

    /// The breakpoints that the request itself asks for.
    pub(crate) fn markers(&self) -> impl DoubleEndedIterator<Item = &Breakpoint> + Clone {
        self.breakpoints
            .iter()
            .filter(|breakpoint| breakpoint.placed_by != PlacedBy::Provider)
    }

    /// How many blocks the last breakpoint covers.
    pub(crate) fn covered(&self) -> Option<usize> {
        self.breakpoints.last().map(|breakpoint| breakpoint.covers)
    }

    /// The breakpoints that write an entry.
    pub(crate) fn writers(&self) -> impl DoubleEndedIterator<Item = &Breakpoint> {
        let ignored = self
            .breakpoints
            .len()
            .saturating_sub(self.route.provider.max_writes.unwrap_or(usize::MAX));
        self.breakpoints[ignored..]
            .iter()
            .filter(|breakpoint| self.is_cacheable(breakpoint.covers.into()))
    }

    /// Whether an automatic entry has the longer lifetime.
    pub(crate) fn is_long_lived(&self) -> bool {
        self.parameters
            .long_lived
            .unwrap_or(self.route.provider.long_lived_by_default)
    }

    /// The fewest blocks that an entry can cover and still be found from a breakpoint.
    pub(crate) fn lookback_start(&self, covers: usize, merges_tool_runs: bool) -> usize {
        let Some(lookback) = self.route.provider.lookback else {
            return 1;
        };
        let mut earlier_positions = (1..covers)
            .rev()
            .filter(|&blocks| !(merges_tool_runs && self.continues_tool_run(blocks)));
        earlier_positions
            .nth(lookback.positions.saturating_sub(1))
            .map_or(1, |out_of_reach| out_of_reach + 1)
    }

    /// Whether the block after the first `blocks` is one more tool call, or result, in a row.
    pub(super) fn continues_tool_run(&self, blocks: usize) -> bool {
        let kind = |index: usize| self.blocks()[index].part.kind;
        blocks > 0
            && matches!(kind(blocks), Kind::ToolCall | Kind::ToolResult)
            && kind(blocks - 1) == kind(blocks)
    }

    /// The first layer that a change in this setting loses.
    pub(crate) fn layer_of(&self, setting: Setting) -> Option<Layer> {
        let usual = self.route.provider.invalidates.get(&setting)?;
        Some(*self.route.model.invalidates.get(&setting).unwrap_or(usual))
    }

    /// The hash of all that precedes the messages: model, key, tools and system prompt.
    pub(super) fn head(&self) -> u64 {
        self.prefixes[self.span(Layer::Messages).start]
    }

    fn add_unwritten_breakpoints(&self, breakpoints: &mut Vec<Breakpoint>, dropped: Dropped) {
        let long = self.is_long_lived();
        let implicit = |covers| Breakpoint {
            covers,
            long,
            placed_by: PlacedBy::Provider,
            flaw: None,
            pointer: String::new(),
        };
        let last = |wanted: fn(&Block) -> bool| {
            self.blocks()
                .iter()
                .rposition(wanted)
                .map(|index| index + 1)
        };
        let last_markable = last(|block| block.part.kind != Kind::Thinking);
        let newest_turn = last(|block| block.part.role != Role::Assistant);
        match self.route.provider.caching {
            Caching::Automatic => breakpoints.clear(),
            Caching::BreakpointsAndNewestTurn if self.parameters.explicit_only => {}
            Caching::BreakpointsAndNewestTurn => breakpoints.extend(newest_turn.map(implicit)),
            Caching::Breakpoints if dropped.markers && breakpoints.is_empty() => {
                let usual = [self.span(Layer::Messages).start, self.blocks().len()];
                breakpoints.extend(usual.map(implicit));
            }
            Caching::Breakpoints => {
                if let (Some(marker), Some(covers)) =
                    (&self.parameters.automatic_marker, last_markable)
                {
                    let asked =
                        Breakpoint::new(marker, covers, PlacedBy::Request, marker.field.clone());
                    breakpoints.push(asked);
                }
            }
        }
        breakpoints.sort_by_key(|breakpoint| breakpoint.covers);
    }

    fn hash_prefixes(&self) -> Vec<u64> {
        let mut hash = mix(0, (&self.route.plain_id, self.cache_key()));
        let mut prefixes = Vec::with_capacity(self.blocks().len() + 1);
        prefixes.push(hash);
        for layer in Layer::ALL {
            for (setting, choice) in &self.parameters.settings {
                if self.layer_of(*setting) == Some(layer)
                    && !self.route.provider.disputed.contains(setting)
                {
                    hash = mix(hash, (setting, &choice.value));
                }
            }
            for block in self.layer(layer) {
                hash = xxh3_64_with_seed(&block.part.hash.to_le_bytes(), hash);
                prefixes.push(hash);
            }
        }
        prefixes
    }
}

impl Breakpoint {
    fn new(marker: &Marker, covers: usize, placed_by: PlacedBy, pointer: String) -> Self {
        Self {
            covers,
            long: marker.long,
            placed_by,
            flaw: marker.flaw,
            pointer,
        }
    }
}

/// A hash of `value` that also depends on `seed`.
pub(super) fn mix(seed: u64, value: impl Hash) -> u64 {
    xxh3_64_with_seed(
        &rustc_hash::FxBuildHasher.hash_one(value).to_le_bytes(),
        seed,
    )
}

/// Tells which of a request's blocks reach the model.
fn renderer(
    blocks: &[Block],
    parameters: &Parameters,
    route: &Route,
) -> impl Fn(usize, &Block) -> bool + use<> {
    let last = |wanted: fn(&Block) -> bool| blocks.iter().rposition(wanted).unwrap_or(0);
    let first_message = match parameters.stored {
        Stored::Nothing => last(|block| block.part.kind == Kind::Compaction),
        // These follow a history that we cannot see, so they say nothing about the prefix.
        Stored::History | Stored::Everything => blocks.len(),
    };
    let first_thinking = match route.is_known && !route.model.has(Feature::KeepsThinking) {
        true => last(|block| block.part.role == Role::User && block.part.kind != Kind::ToolResult),
        false => 0,
    };
    let ignores_billing_line = route.ignores_billing_line;
    move |index, block| match block.part.kind {
        Kind::Unrendered => false,
        Kind::BillingLine => !ignores_billing_line,
        Kind::Thinking if index < first_thinking => false,
        _ => block.layer != Layer::Messages || index >= first_message,
    }
}

/// Leaves out the settings that this provider does not render, and defaults that are spelled out.
fn settings_that_count(
    mut settings: BTreeMap<Setting, SettingValue>,
    route: &Route,
) -> BTreeMap<Setting, SettingValue> {
    settings.retain(|setting, choice| {
        route.provider.invalidates.contains_key(setting)
            && route.model.defaults.get(setting) != Some(&choice.value)
    });
    settings
}
