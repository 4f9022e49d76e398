//! The places for a breakpoint that a program can find in each of its requests.

use crate::cache::prompt::Prompt;
use crate::prompt::Layer;
use crate::rules::Fault;
use crate::wire::{Block, Kind, Role};

/// In the order in which they usually stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Anchor {
    /// A block counted from the start of its layer, or the end of that layer.
    Fixed(Layer, PlaceInLayer),
    /// The last block before the newest assistant message: where the previous request ended.
    PreviousEnd,
    /// The last block of the newest assistant message.
    Answer,
    /// The third and second block from the end, for requests that end in text which the next one
    /// drops.
    ThirdLast,
    SecondLast,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PlaceInLayer {
    /// With `whole` false, only the start of the block that requests share.
    Block {
        index: usize,
        whole: bool,
    },
    End,
}

impl Anchor {
    /// Those that move as a conversation grows, the simplest to code first.
    pub(super) const ROLLING: [Self; 5] = [
        Self::Last,
        Self::SecondLast,
        Self::Answer,
        Self::ThirdLast,
        Self::PreviousEnd,
    ];

    pub(super) fn is_split(self) -> bool {
        matches!(
            self,
            Self::Fixed(_, PlaceInLayer::Block { whole: false, .. })
        )
    }

    /// Its name in JSON.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fixed(Layer::Tools, PlaceInLayer::End) => "last-tool",
            Self::Fixed(Layer::System, PlaceInLayer::End) => "last-system-block",
            Self::Fixed(_, PlaceInLayer::Block { whole: true, .. }) => "block",
            Self::Fixed(_, PlaceInLayer::Block { whole: false, .. }) => "start-of-block",
            Self::PreviousEnd => "before-newest-answer",
            Self::Answer => "newest-answer",
            Self::ThirdLast => "third-last-block",
            Self::SecondLast => "second-last-block",
            Self::Last | Self::Fixed(Layer::Messages, PlaceInLayer::End) => "last-block",
        }
    }
}

/// Where a request's layers, turns and breakpoints end, in blocks from its start.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Boundaries {
    layer_ends: [usize; 3],
    /// For each of `Anchor::ROLLING`; 0 where there is no such block, or it cannot be marked.
    rolling: [usize; 5],
    can_mark_tools: bool,
    /// The blocks that each of its own breakpoints covers, and whether for the longer lifetime.
    pub as_sent: Box<[(usize, bool)]>,
}

impl Boundaries {
    pub(super) fn of(prompt: &Prompt) -> Self {
        let (blocks, start) = (prompt.blocks(), prompt.span(Layer::Messages).start);
        let marks_only_input = prompt.route.provider.marks_only_input;
        let is_answer = |block: &Block| block.part.role == Role::Assistant;
        let answer_end = blocks
            .iter()
            .rposition(is_answer)
            .map_or(0, |last| last + 1);
        let before_answer = blocks[..answer_end]
            .iter()
            .rposition(|block| !is_answer(block));
        let ends = [
            blocks.len(),
            blocks.len().saturating_sub(1),
            answer_end,
            blocks.len().saturating_sub(2),
            before_answer.map_or(0, |last| last + 1),
        ];
        let can_mark = |block: &Block| {
            block.part.kind != Kind::Thinking && !(marks_only_input && is_answer(block))
        };
        Self {
            layer_ends: Layer::ALL.map(|layer| prompt.span(layer).end),
            rolling: ends.map(|end| match end > start && can_mark(&blocks[end - 1]) {
                true => end,
                false => 0,
            }),
            can_mark_tools: !marks_only_input && !prompt.route.refuses(Fault::MarkerOnTool),
            as_sent: prompt.writers().map(|it| (it.covers, it.long)).collect(),
        }
    }

    fn span(&self, layer: Layer) -> std::ops::Range<usize> {
        let before = (layer as usize).checked_sub(1);
        before.map_or(0, |before| self.layer_ends[before])..self.layer_ends[layer as usize]
    }

    /// How many whole blocks a breakpoint there covers.
    pub(super) fn covers(&self, anchor: Anchor) -> Option<usize> {
        let Anchor::Fixed(layer, spot) = anchor else {
            let place = Anchor::ROLLING.iter().position(|known| *known == anchor)?;
            return Some(self.rolling[place]).filter(|end| *end > 0);
        };
        let mut span = self.span(layer);
        match spot {
            _ if layer == Layer::Tools && !self.can_mark_tools => None,
            PlaceInLayer::End => span.next_back().map(|last| last + 1),
            PlaceInLayer::Block { index, whole } => {
                span.nth(index).map(|at| at + usize::from(whole))
            }
        }
    }

    /// The fixed anchor on the block at `index`, or within it.
    pub(super) fn fixed_at(&self, index: usize, whole: bool) -> Anchor {
        let holds_it = |layer: &Layer| self.span(*layer).contains(&index);
        let layer = Layer::ALL
            .into_iter()
            .find(holds_it)
            .unwrap_or(Layer::Messages);
        let span = self.span(layer);
        let spot = match whole && index + 1 == span.end && layer != Layer::Messages {
            true => PlaceInLayer::End,
            false => PlaceInLayer::Block {
                index: index - span.start,
                whole,
            },
        };
        Anchor::Fixed(layer, spot)
    }
}
