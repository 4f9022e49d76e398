//! Notes what an analysis reads of a graph, so that `matching` can tell whether an edit changes any of it.
//!
//! Every way to a node goes through this module. A search by word or by user reads only the nodes
//! that it finds, where a scan reads all that it passes.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use itertools::Itertools;
use strum::VariantArray;
use xxhash_rust::xxh3::xxh3_64;

use super::{Bindings, FunctionId, Graph, Name, Node, NodeId, Op, Step, TOP_LEVEL};

bitflags::bitflags! {
    /// What has been asked of a node.
    #[derive(Clone, Copy)]
    pub(in crate::source) struct Reads: u8 {
        /// Its operation, place, function or guards.
        const OWN = 1;
        /// Which node follows it.
        const NEXT = 1 << 1;
        const USERS = 1 << 2;
        /// The globals that it is bound to.
        const NAMES = 1 << 3;
        /// The text of its lines, which a report may show.
        const TEXT = 1 << 4;
        /// The first node that is made from it.
        const USER = 1 << 5;
        /// Of a graph's first node: all the classes of that graph.
        const CLASSES = 1 << 6;
        /// How a variable is spelled.
        const SPELLING = 1 << 7;
    }
}

/// The two sides of a diff read one graph at once.
#[derive(Debug, Default)]
pub(super) struct NodeReads(AtomicU8);

/// How a node names a word.
#[derive(Clone, Copy, PartialEq, Eq, VariantArray)]
pub(in crate::source) enum Naming {
    /// As the function of a call, or the type of a literal.
    Calls,
    /// As a field on the way to what it changes.
    Changes,
    /// As a value that it passes to a call, puts in a literal or stores.
    HandsOn,
    /// As the member that it imports.
    Imports,
}

/// The hash of every word with a node that names it, in order.
type Index = Box<[(u64, NodeId)]>;

/// One index for each `Naming`, made when it is first asked.
#[derive(Debug, Default)]
pub(super) struct Namings([OnceLock<Index>; Naming::VARIANTS.len()]);

thread_local!(static UNNOTED: Cell<*const Graph> = const { Cell::new(std::ptr::null()) });

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        self.note(id, Reads::OWN)
    }
}

impl Graph {
    pub fn note(&self, id: NodeId, reads: Reads) -> &Node {
        let node = self.peek(id);
        let is_new = node.reads.0.load(Ordering::Relaxed) & reads.bits() != reads.bits();
        if is_new && !std::ptr::eq(UNNOTED.get(), self) {
            node.reads.0.fetch_or(reads.bits(), Ordering::Relaxed);
        }
        node
    }

    pub(super) fn peek(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// Runs a search that notes nothing, and so has to be run again on an edited graph.
    pub fn unnoted<T>(&self, search: impl FnOnce() -> T) -> T {
        let outer = UNNOTED.replace(self);
        let found = search();
        UNNOTED.set(outer);
        found
    }

    /// The bits of each node's `Reads`.
    pub fn reads(&self) -> Vec<u8> {
        let bits = |node: &Node| node.reads.0.load(Ordering::Relaxed);
        self.nodes.iter().map(bits).collect()
    }

    pub(super) fn forget_reads(&mut self) {
        for node in &mut self.nodes {
            node.reads = NodeReads::default();
        }
    }

    pub(super) fn end(&self) -> NodeId {
        NodeId(self.nodes.len() as u32)
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.nodes_in(NodeId::UNSET..self.end())
    }

    pub fn nodes_in(&self, range: Range<NodeId>) -> impl Iterator<Item = NodeId> {
        let ids = (range.start.0..range.end.0).map(NodeId);
        ids.inspect(|&id| _ = self.note(id, Reads::NEXT))
    }

    /// The nodes that name `word`. Whoever asks has to note the question.
    pub fn naming(&self, naming: Naming, word: &str) -> Vec<NodeId> {
        let index = self.namings.0[naming as usize].get_or_init(|| {
            let mut all = Vec::new();
            self.each_naming(naming, |name, id| all.push((xxh3_64(name.as_bytes()), id)));
            all.into_iter().sorted_unstable().dedup().collect()
        });
        let hash = xxh3_64(word.as_bytes());
        let from = &index[index.partition_point(|(it, _)| *it < hash)..];
        let found = from.iter().take_while(|(it, _)| *it == hash);
        found.map(|&(_, id)| id).collect()
    }

    pub(super) fn each_naming<'g>(
        &'g self,
        naming: Naming,
        mut visit: impl FnMut(&'g str, NodeId),
    ) {
        let name_of = |id| self.peek(id).op.last_name();
        for (id, node) in (0..).map(NodeId).zip(&self.nodes) {
            let visit = |name: &'g Name| visit(name, id);
            match (naming, &node.op) {
                (Naming::Calls, op) => op.named().and_then(name_of).into_iter().for_each(visit),
                (Naming::Changes, Op::Store { path, .. } | Op::Called { path, .. }) => {
                    path.iter().filter_map(Step::field).for_each(visit)
                }
                (Naming::HandsOn, op) => op.handed_on().filter_map(name_of).for_each(visit),
                (Naming::Imports, Op::Import { member, .. }) => member.iter().for_each(visit),
                _ => {}
            }
        }
    }

    /// The first node that is made from a value, outside that value if it is a function.
    pub fn user(&self, value: NodeId) -> Option<NodeId> {
        let start = match self.note(value, Reads::USER | Reads::OWN).op {
            Op::Function(function) => self.functions[function].end.0,
            _ => value.0 + 1,
        };
        let is_user = |&id: &NodeId| {
            !matches!(self.peek(id).op, Op::Called { .. }) && self.operands(id).contains(&value)
        };
        self.unnoted(|| (start..self.end().0).map(NodeId).find(is_user))
    }

    /// The nodes that call a value or hand it on, as it is or through variables.
    pub fn users(&self, value: NodeId) -> Vec<NodeId> {
        self.note(value, Reads::USERS);
        let is_user = |&id: &NodeId| {
            let op = &self.peek(id).op;
            let mut used = op.handed_on().chain(op.named());
            used.any(|used| self.origin(used) == value)
        };
        self.unnoted(|| {
            (value.0..self.end().0)
                .map(NodeId)
                .filter(is_user)
                .collect()
        })
    }

    /// The last version of a function's variable. Whoever asks has to note the question.
    pub fn binding(&self, function: FunctionId, name: &str) -> Option<NodeId> {
        self.functions[function].bindings.0.get(name).copied()
    }

    /// The globals whose last version is `value`, in order.
    pub fn names_of(&self, value: NodeId) -> Vec<&Name> {
        self.note(value, Reads::NAMES);
        let Bindings(bindings) = &self.functions[TOP_LEVEL].bindings;
        let own = bindings.iter().filter(|(_, node)| **node == value);
        let mut names: Vec<_> = own.map(|(name, _)| name).collect();
        names.sort();
        names
    }

    pub fn is_awaited(&self, call: NodeId) -> bool {
        self.note(call, Reads::OWN);
        self.awaited.contains(&call)
    }
}
