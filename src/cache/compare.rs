//! Lines a request up with its predecessor, and lists every difference in what they could share.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::edit::{self, Edit, EditKind};
use super::prompt::{Offset, Prompt};
use super::relation::{self, Relation};
use super::similarity::common_prefix;
use crate::prompt::Layer;
use crate::rules::Setting;
use crate::wire::{Block, Role};

/// Blocks of one layer that are examined closely. Further ones show nothing new.
const MOST_EDITED: usize = 4;

#[derive(Clone, Debug)]
pub(crate) enum PromptChange {
    Model,
    CacheKey,
    Setting(Setting),
    ToolSet {
        added: Vec<String>,
        removed: Vec<String>,
    },
    ToolOrder,
    Edited(Edit),
    /// So many blocks.
    Removed(usize),
    Inserted(usize),
    Reordered,
}

#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub change: PromptChange,
    pub layer: Layer,
    /// The block at which it starts, in the earlier request and in the later.
    pub blocks: [usize; 2],
}

pub(crate) struct Comparison {
    pub differences: Vec<Difference>,
    /// How much of the later request would repeat the earlier one, but for the differences.
    pub shared: Offset,
    /// For each number of the earlier request's blocks within that, the number in the later one.
    counterparts: Vec<usize>,
}

impl Comparison {
    pub(super) fn of(earlier: &Prompt, later: &Prompt, relation: Relation) -> Self {
        let mut walk = Walk {
            prompts: [earlier, later],
            differences: Vec::new(),
            counterparts: vec![0],
            position: 0,
        };
        walk.parameters();
        // Another provider's dialect spells everything differently, and that is no further fault.
        let is_translated = earlier.parameters.dialect != later.parameters.dialect;
        let parameters = walk.differences.len();
        walk.tools();
        walk.align(Layer::System);
        let bytes = if relation == Relation::Sibling {
            walk.shared_opening()
        } else {
            walk.align(Layer::Messages);
            0
        };
        if is_translated {
            walk.differences.truncate(parameters);
        }
        Self {
            shared: Offset {
                blocks: walk.position,
                bytes,
            },
            differences: walk.differences,
            counterparts: walk.counterparts,
        }
    }

    /// Where a prefix of the earlier request ends in the later one, if it is shared.
    pub(crate) fn counterpart(&self, blocks: usize) -> Option<usize> {
        self.counterparts.get(blocks).copied()
    }
}

struct Walk<'a> {
    prompts: [&'a Prompt; 2],
    differences: Vec<Difference>,
    counterparts: Vec<usize>,
    /// How many blocks of the later request have been passed.
    position: usize,
}

impl Walk<'_> {
    fn at(&self) -> [usize; 2] {
        [self.counterparts.len() - 1, self.position]
    }

    /// Passes so many blocks of each request, pairing them as far as they go.
    fn advance(&mut self, old: usize, new: usize) {
        let start = self.position;
        self.counterparts.extend(
            (1..=old).map(|passed| start + if passed == old { new } else { passed.min(new) }),
        );
        self.position += new;
    }

    fn push(&mut self, change: PromptChange, layer: Layer, blocks: [usize; 2]) {
        self.differences.push(Difference {
            change,
            layer,
            blocks,
        });
    }

    fn push_edits(&mut self, layer: Layer, blocks: [usize; 2]) {
        let [old, new] = [0, 1].map(|side| &self.prompts[side].blocks()[blocks[side]].part);
        for edit in edit::between(old, new) {
            self.push(PromptChange::Edited(edit), layer, blocks);
        }
    }

    fn parameters(&mut self) {
        let [earlier, later] = self.prompts;
        if earlier.route.plain_id != later.route.plain_id {
            // Settings differ with the model, and cost nothing more.
            return self.push(PromptChange::Model, Layer::Tools, [0, 0]);
        }
        if earlier.cache_key() != later.cache_key() {
            self.push(PromptChange::CacheKey, Layer::Tools, [0, 0]);
        }
        let settings: BTreeSet<_> = self
            .prompts
            .iter()
            .flat_map(|prompt| prompt.parameters.settings.keys())
            .collect();
        for setting in settings {
            let [old, new] = self.prompts.map(|prompt| {
                prompt
                    .parameters
                    .settings
                    .get(setting)
                    .map(|choice| &choice.value)
            });
            if let Some(layer) = later.layer_of(*setting).filter(|_| old != new) {
                self.push(
                    PromptChange::Setting(*setting),
                    layer,
                    self.prompts.map(|prompt| prompt.span(layer).start),
                );
            }
        }
    }

    fn tools(&mut self) {
        let [old, new] = self.prompts.map(|prompt| prompt.layer(Layer::Tools));
        self.advance(old.len(), new.len());
        let equal = relation::equal_blocks(old, new);
        let name = |tool: &'_ Block| {
            tool.part
                .properties
                .name
                .as_deref()
                .unwrap_or_default()
                .to_owned()
        };
        let [old_names, new_names] =
            [old, new].map(|tools| tools[equal..].iter().map(name).collect_vec());
        let places = |names: &[String]| {
            names
                .iter()
                .cloned()
                .zip(equal..)
                .collect::<FxHashMap<_, _>>()
        };
        let (old_places, new_places) = (places(&old_names), places(&new_names));
        let (kept_old, removed): (Vec<_>, Vec<_>) = old_names
            .iter()
            .cloned()
            .partition(|name| new_places.contains_key(name));
        let (kept_new, added): (Vec<_>, Vec<_>) = new_names
            .iter()
            .cloned()
            .partition(|name| old_places.contains_key(name));

        if let Some((was, now)) = kept_old.iter().zip(&kept_new).find(|(was, now)| was != now) {
            self.push(
                PromptChange::ToolOrder,
                Layer::Tools,
                [old_places[was], new_places[now]],
            );
        }
        if !added.is_empty() || !removed.is_empty() {
            let first = old_names
                .iter()
                .zip(&new_names)
                .take_while(|(old, new)| old == new)
                .count()
                + equal;
            let blocks = [
                removed.first().map_or(first, |name| old_places[name]),
                added.first().map_or(first, |name| new_places[name]),
            ];
            self.push(
                PromptChange::ToolSet { added, removed },
                Layer::Tools,
                blocks,
            );
        }
        let pairs = kept_new
            .iter()
            .map(|name| [old_places[name], new_places[name]]);
        for blocks in pairs
            .filter(|[was, now]| old[*was].part.hash != new[*now].part.hash)
            .take(MOST_EDITED)
        {
            self.push_edits(Layer::Tools, blocks);
        }
    }

    /// Walks a layer to the end of the earlier request's blocks.
    fn align(&mut self, layer: Layer) {
        let ends = self.prompts.map(|prompt| prompt.span(layer).end);
        let mut examined = 0;
        loop {
            let rest = |walk: &Self| {
                [0, 1].map(|side| &walk.prompts[side].blocks()[walk.at()[side]..ends[side]])
            };
            let [old, new] = rest(self);
            let equal = relation::equal_blocks(old, new);
            self.advance(equal, equal);
            let [old, new] = rest(self);
            if old.is_empty() && (new.is_empty() || layer == Layer::Messages) {
                return;
            }
            if examined == MOST_EDITED {
                let counterparts = if layer == Layer::Messages {
                    old.len().min(new.len())
                } else {
                    new.len()
                };
                return self.advance(old.len(), counterparts);
            }
            let (change, passed) = mismatch(old, new);
            examined += 1;
            match change {
                Some(change) => self.push(change, layer, self.at()),
                None => self.push_edits(layer, self.at()),
            }
            self.advance(passed[0], passed[1]);
        }
    }

    /// Passes the messages with which two conversations open alike, but for clocks, ids and order.
    /// Gives the bytes that they share of the block after those.
    fn shared_opening(&mut self) -> usize {
        let later = self.prompts[1];
        let newest = later.blocks().last().map(|block| block.message);
        while let [Some(old), Some(new)] =
            [0, 1].map(|side| self.prompts[side].blocks().get(self.at()[side]))
        {
            if old.part.hash != new.part.hash {
                let is_marked_ahead = later.markers().any(|marker| {
                    (self.position + 1..later.blocks().len()).contains(&marker.covers)
                });
                let is_reused = (Some(new.message) != newest || is_marked_ahead)
                    && new.part.role != Role::Assistant;
                let edits = if is_reused {
                    edit::between(&old.part, &new.part)
                } else {
                    Vec::new()
                };
                if edits.is_empty() || edits.iter().any(|edit| edit.edit_kind == EditKind::Other) {
                    return common_prefix(&old.part.content, &new.part.content);
                }
                self.push_edits(Layer::Messages, self.at());
            }
            self.advance(1, 1);
        }
        0
    }
}

/// Explains why two runs of blocks start differently, and says how many of each that accounts for.
/// `None` means that the first block was edited.
fn mismatch(old: &[Block], new: &[Block]) -> (Option<PromptChange>, [usize; 2]) {
    let (Some(first_old), Some(first_new)) = (old.first(), new.first()) else {
        let change = if new.is_empty() {
            PromptChange::Removed(old.len())
        } else {
            PromptChange::Inserted(new.len())
        };
        return (Some(change), [old.len(), new.len()]);
    };
    if let Some(length) = shuffled_length(old, new) {
        return (Some(PromptChange::Reordered), [length; 2]);
    }
    if let Some(removed) = place_of(first_new, old) {
        return (Some(PromptChange::Removed(removed)), [removed, 0]);
    }
    if let Some(inserted) = inserted_length(old, new) {
        return (Some(PromptChange::Inserted(inserted)), [0, inserted]);
    }
    let is_edit = first_old.layer == Layer::System || relation::are_versions(first_old, first_new);
    if is_edit {
        (None, [1, 1])
    } else {
        replacement(old, new)
    }
}

fn place_of(wanted: &Block, blocks: &[Block]) -> Option<usize> {
    blocks
        .iter()
        .position(|block| block.part.hash == wanted.part.hash)
}

/// How many new blocks come before the old ones resume.
fn inserted_length(old: &[Block], new: &[Block]) -> Option<usize> {
    let first = old.first()?;
    let place = place_of(first, new)?;
    // A reminder that each request adds to its newest turn also reappears later, but alone and
    // after the model's answer. That is no insertion.
    let is_in_same_turn = new[..place]
        .iter()
        .all(|block| block.part.role == first.part.role);
    (is_in_same_turn || relation::equal_blocks(old, &new[place..]) > 1).then_some(place)
}

/// The first block has no counterpart: it was dropped, or replaced along with those that follow it.
fn replacement(old: &[Block], new: &[Block]) -> (Option<PromptChange>, [usize; 2]) {
    let first_places: FxHashMap<u64, usize> = new
        .iter()
        .enumerate()
        .rev()
        .map(|(place, block)| (block.part.hash, place))
        .collect();
    let in_step = old
        .iter()
        .enumerate()
        .skip(1)
        .find_map(|(passed, block)| Some([passed, *first_places.get(&block.part.hash)?]));
    match in_step {
        _ if old[0].part.role != new[0].part.role => (Some(PromptChange::Removed(1)), [1, 0]),
        Some([removed, inserted]) if removed > inserted + 1 => {
            (Some(PromptChange::Removed(removed)), [removed, inserted])
        }
        _ => (None, [1, 1]),
    }
}

/// The length of the shortest run with which both start that holds the same blocks.
fn shuffled_length(old: &[Block], new: &[Block]) -> Option<usize> {
    let mut balance = 0u64;
    let mut pairs = old
        .iter()
        .zip(new)
        .take_while(|(old, new)| old.part.role == new.part.role);
    let last = pairs.position(|(old, new)| {
        balance = balance
            .wrapping_add(old.part.hash)
            .wrapping_sub(new.part.hash);
        balance == 0
    });
    last.map(|last| last + 1)
}
