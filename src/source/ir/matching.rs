//! Tells whether two versions of a graph are the same in all that an analysis has read of the older.
//!
//! It is a bisimulation. Nodes are paired from the functions, classes, loops and searches down. A
//! node that was read must equal its partner, and their operands are then paired in turn. Below a
//! node that was not read, anything may have changed.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use itertools::Itertools;
use strum::VariantArray;

use super::{Bindings, Graph, Naming, NodeId, Op, Reads};

/// The words that a file's graphs were searched for.
pub(in crate::source) trait Searches {
    fn has_naming(&self, naming: Naming, word: &str) -> bool;

    fn has_binding(&self, name: &str) -> bool;
}

/// The bytes at which a node that was read stands in each version.
pub(in crate::source) struct Moved {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub is_quoted: bool,
}

pub(in crate::source) struct Matching<'a> {
    old: &'a Graph,
    new: &'a Graph,
    /// As `Graph::reads` gave them for the older.
    reads: &'a [u8],
    partners: BTreeMap<NodeId, NodeId>,
    pending: Vec<(NodeId, NodeId)>,
}

impl<'a> Matching<'a> {
    pub fn new(old: &'a Graph, new: &'a Graph, reads: &'a [u8]) -> Self {
        Self {
            old,
            new,
            reads,
            partners: BTreeMap::new(),
            pending: vec![(NodeId::UNSET, NodeId::UNSET), (old.end(), new.end())],
        }
    }

    /// Pairs what one search found in each version.
    pub fn found(&mut self, old: Vec<NodeId>, new: Vec<NodeId>) -> Option<()> {
        (old.len() == new.len()).then(|| self.pending.extend(old.into_iter().zip(new)))
    }

    /// Where the nodes that were read have gone, unless any of them differs.
    pub fn finish(mut self, searches: &impl Searches) -> Option<Vec<Moved>> {
        let (old, new) = (self.old, self.new);
        let outline = |it: &'a Graph| (&it.functions, &it.classes, &it.loops, &it.wildcards);
        self.alike(outline(old), outline(new))?;
        for (own, other) in old.functions.iter().zip(&new.functions) {
            let (Bindings(own), Bindings(other)) = (&own.bindings, &other.bindings);
            let names = own.keys().chain(other.keys());
            for name in names.filter(|name| searches.has_binding(name)) {
                self.alike(own.get(name), other.get(name))?;
            }
        }
        for &naming in Naming::VARIANTS {
            self.alike(found(old, naming, searches), found(new, naming, searches))?;
        }
        let mut moved = Vec::new();
        while let Some((own, other)) = self.pending.pop() {
            match self.partners.insert(own, other) {
                None => self.compare(own, other, &mut moved)?,
                Some(known) if known == other => {}
                Some(_) => return None,
            }
        }
        // Which of two nodes comes first is read from their ids alone.
        let is_in_order = self.partners.values().is_sorted_by(|one, next| one < next);
        let mut read = self.reads.iter().positions(|&bits| bits != 0);
        let is_whole = self.reads.len() == old.nodes.len()
            && read.all(|id| self.partners.contains_key(&NodeId(id as u32)));
        (is_in_order && is_whole).then_some(moved)
    }

    fn compare(&mut self, own: NodeId, other: NodeId, moved: &mut Vec<Moved>) -> Option<()> {
        let (old, new) = (self.old, self.new);
        let reads = Reads::from_bits(self.reads.get(own.0 as usize).copied().unwrap_or(0))?;
        if reads.is_empty() {
            return Some(());
        }
        let (node, partner) = (old.peek(own), new.nodes.get(other.0 as usize)?);
        if reads.intersects(Reads::OWN | Reads::TEXT) {
            let facts = |graph: &'a Graph, id| {
                let guards = graph.guards(id).collect_vec();
                (&graph[id].op, graph[id].scope, guards, graph.is_awaited(id))
            };
            self.alike(facts(old, own), facts(new, other))?;
            moved.push(Moved {
                old: node.span.clone(),
                new: partner.span.clone(),
                is_quoted: reads.contains(Reads::TEXT),
            });
        }
        if reads.contains(Reads::NEXT) {
            self.pending.push((NodeId(own.0 + 1), NodeId(other.0 + 1)));
        }
        if reads.contains(Reads::USERS) {
            self.found(old.users(own), new.users(other))?;
        }
        if reads.contains(Reads::NAMES) {
            self.alike(old.names_of(own), new.names_of(other))?;
        }
        Some(())
    }

    /// Pairs the nodes that two values refer to, unless they differ in anything else.
    fn alike<T: Hash>(&mut self, old: T, new: T) -> Option<()> {
        let [old, new] = [old, new].map(|value| {
            let mut flat = Flat::default();
            value.hash(&mut flat);
            flat
        });
        (old.bytes == new.bytes).then_some(())?;
        self.found(old.nodes, new.nodes)
    }
}

/// Each word that was searched for, with each node that names it.
fn found<'g>(graph: &'g Graph, naming: Naming, searches: &impl Searches) -> Vec<(&'g str, NodeId)> {
    let mut found = Vec::new();
    graph.each_naming(naming, |word, id| {
        found.extend(searches.has_naming(naming, word).then_some((word, id)));
    });
    found
}

/// A value as its `Hash` spells it, with the nodes apart. No other part of a graph is a `u32`.
#[derive(Default)]
struct Flat {
    bytes: Vec<u8>,
    nodes: Vec<NodeId>,
}

impl Hasher for Flat {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    fn write_u32(&mut self, node: u32) {
        self.nodes.push(NodeId(node));
    }

    fn finish(&self) -> u64 {
        0
    }
}

/// Only those that were looked up are compared.
impl Hash for Bindings {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A number keeps it from being derived.
impl Hash for Op {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Unknown | Self::Nothing | Self::Receiver => {}
            Self::Flag(flag) => flag.hash(state),
            Self::Number(number) => number.to_bits().hash(state),
            Self::Text(text) | Self::Name(text) => text.hash(state),
            Self::Concat(parts) => parts.hash(state),
            Self::Collection {
                kind,
                of_type,
                entries,
            } => (kind, of_type, entries).hash(state),
            Self::Function(index) | Self::Class(index) | Self::Parameter(index) => {
                index.hash(state)
            }
            Self::Import { module, member } => (module, member).hash(state),
            Self::Super(inner)
            | Self::Element(inner)
            | Self::Key(inner)
            | Self::Finished(inner) => inner.hash(state),
            Self::Variable {
                name,
                is_receiver,
                version,
            } => (name, is_receiver, version).hash(state),
            Self::Field(base, name) => (base, name).hash(state),
            Self::Index(base, key) => (base, key).hash(state),
            Self::Slice { base, start, end } => (base, start, end).hash(state),
            Self::Result(call, position) => (call, position).hash(state),
            Self::Call { callee, arguments } => (callee, arguments).hash(state),
            Self::Operation(operator, operands) => (operator, operands).hash(state),
            Self::Typed(inner, declared) => (inner, declared).hash(state),
            Self::Choice {
                condition,
                then,
                otherwise,
            } => (condition, then, otherwise).hash(state),
            Self::Carried {
                before,
                after,
                within,
            } => (before, after, within).hash(state),
            Self::Store {
                before,
                path,
                value,
            } => (before, path, value).hash(state),
            Self::Called {
                before,
                path,
                call,
                argument,
            } => (before, path, call, argument).hash(state),
            Self::Captured {
                before,
                after,
                closure,
            } => (before, after, closure).hash(state),
        }
    }
}
