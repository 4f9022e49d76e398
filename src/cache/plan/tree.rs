//! Every prefix that a stream has sent, as a tree. A request is then one leaf, whatever its length.

use crate::cache::hash_index::HashIndex;
use crate::cache::prompt::{Offset, Prompt};
use crate::cache::similarity::common_prefix;
use crate::cache::size::Precision;
use crate::cache::store::opening;
use crate::wire::{Kind, narrow};

/// Less shared text than this is not worth splitting a block for.
const SHORTEST_SPLIT_BYTES: usize = 1024;

pub(super) type NodeId = usize;

/// A prefix. It ends with a block or, if it is a split, with the shared start of the next one.
#[derive(Clone, Copy)]
pub(super) struct Node {
    parent: Option<u32>,
    /// How many whole blocks it has.
    pub blocks: u32,
    /// Its place as a breakpoint's lookback counts them.
    pub position: u32,
    pub tokens: u32,
    /// How many characters of the next block it has.
    pub split_characters: u32,
    /// The request that first sent it, and how many have ended with it.
    pub first_request: u32,
    pub endings: u32,
}

#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    by_hash: HashIndex,
}

impl std::ops::Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Tree {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// A prefix and all the shorter ones, longest first.
    pub(super) fn ancestry(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| Some(self.nodes[*id].parent? as usize))
    }

    fn find(&self, prompt: &Prompt, blocks: usize) -> Option<NodeId> {
        self.by_hash.get(*prompt.prefixes.get(blocks)?)
    }

    /// Gives the prompt's leaf, unless it is empty, and its longest prefix that was there before.
    pub(super) fn insert(
        &mut self,
        prompt: &Prompt,
        request: usize,
        precision: Precision,
    ) -> Option<(NodeId, Option<NodeId>)> {
        let length = prompt.blocks().len();
        let known = (1..=length)
            .rev()
            .find_map(|blocks| self.find(prompt, blocks));
        let merges_tool_runs = prompt.route.provider.merges_tool_runs();
        let mut last = known;
        for blocks in known.map_or(0, |id| self[id].blocks as usize)..length {
            let is_merged = merges_tool_runs && prompt.continues_tool_run(blocks);
            let id = self.push(Node {
                parent: last.map(narrow),
                blocks: narrow(blocks + 1),
                position: last.map_or(0, |id| self[id].position) + u32::from(!is_merged),
                tokens: narrow(prompt.tokens((blocks + 1).into(), precision)),
                split_characters: 0,
                first_request: narrow(request),
                endings: 0,
            });
            self.by_hash.insert(prompt.prefixes[blocks + 1], id);
            last = Some(id);
        }
        let leaf = last?;
        self.nodes[leaf].endings += 1;
        Some((leaf, known))
    }

    /// A leaf of the same size, which no other request shares.
    pub(super) fn twin(&mut self, leaf: NodeId) -> NodeId {
        self.push(self[leaf])
    }

    /// If two prompts part within the text of the block after the first `blocks`, adds the prefix
    /// that they would share with that block cut in two, at the end of a line or else of a word.
    pub(super) fn split(
        &mut self,
        [earlier, later]: [&Prompt; 2],
        blocks: usize,
        precision: Precision,
    ) -> Option<NodeId> {
        let ((key, old), (same_key, new)) = (opening(earlier, blocks)?, opening(later, blocks)?);
        if key != same_key || new.kind != Kind::Text || old.hash == new.hash {
            return None;
        }
        let shared = &new.content[..common_prefix(&old.content, &new.content)];
        let end = |separator: char| shared.rfind(separator).map(|at| at + 1);
        let bytes = end('\n')
            .filter(|bytes| shared.len() - bytes < SHORTEST_SPLIT_BYTES / 4)
            .or_else(|| end(' '))
            .unwrap_or(shared.len());
        if bytes < SHORTEST_SPLIT_BYTES {
            return None;
        }
        let wholes = [
            self.find(earlier, blocks + 1)?,
            self.find(later, blocks + 1)?,
        ];
        let node = Node {
            parent: self.find(later, blocks).map(narrow),
            blocks: narrow(blocks),
            tokens: narrow(later.tokens(Offset { blocks, bytes }, precision)),
            split_characters: narrow(shared[..bytes].chars().count()),
            ..self[wholes[0]]
        };
        let id = match self.by_hash.get(key) {
            Some(id) => id,
            None => self.push(node),
        };
        self.by_hash.insert(key, id);
        if node.split_characters < self[id].split_characters {
            self.nodes[id] = node;
        }
        for whole in wholes {
            self.nodes[whole].parent = Some(narrow(id));
        }
        Some(id)
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}
