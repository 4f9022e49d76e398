//! Tells whether two versions of a graph are the same in all that an analysis has read of the older.
//!
//! It is a bisimulation. Nodes, functions, classes and loops are paired from the top level and the
//! searches down. What was read must equal its partner, and what the two refer to is then paired in
//! turn. Below a node that was not read, anything may have changed.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use itertools::Itertools;
use strum::VariantArray;

use super::{
    Bindings, Function, FunctionId, Graph, Guard, Loop, Naming, NodeId, Op, Reads, TOP_LEVEL,
};

/// The words that a file's graphs were searched for.
pub(in crate::source) trait Searches {
    fn has_naming(&self, naming: Naming, word: &str) -> bool;

    fn has_binding(&self, name: &str) -> bool;

    fn has_method(&self, class: &str, name: &str) -> bool;

    fn has_change(&self, global: &str) -> bool;
}

/// The bytes at which a node that was read stands in each version.
pub(in crate::source) struct Moved {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub is_quoted: bool,
}

/// A piece of a graph, by its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Node(NodeId),
    Function(FunctionId),
    Class(usize),
    Loop(usize),
}

pub(in crate::source) struct Matching<'a> {
    old: &'a Graph,
    new: &'a Graph,
    /// As `Graph::reads` gave them for the older.
    reads: &'a [u8],
    partners: BTreeMap<Item, Item>,
    pending: Vec<(Item, Item)>,
    /// Where each paired function and loop ends in the two versions.
    ends: Vec<(NodeId, NodeId)>,
}

impl<'a> Matching<'a> {
    pub fn new(old: &'a Graph, new: &'a Graph, reads: &'a [u8]) -> Self {
        let roots = [Item::Node(NodeId::UNSET), Item::Function(TOP_LEVEL)];
        Self {
            old,
            new,
            reads,
            partners: BTreeMap::new(),
            pending: roots.into_iter().zip(roots).collect(),
            ends: Vec::new(),
        }
    }

    /// Pairs what one search found in each version.
    pub fn found(&mut self, old: Vec<NodeId>, new: Vec<NodeId>) -> Option<()> {
        self.pair([old, new].map(|nodes| nodes.into_iter().map(Item::Node).collect()))
    }

    fn pair(&mut self, [old, new]: [Vec<Item>; 2]) -> Option<()> {
        (old.len() == new.len()).then(|| self.pending.extend(old.into_iter().zip(new)))
    }

    /// Where the nodes that were read have gone, unless any of them differs.
    pub fn finish(mut self, searches: &impl Searches) -> Option<Vec<Moved>> {
        let (old, new) = (self.old, self.new);
        let has_all_classes = self.reads_of(NodeId::UNSET)?.contains(Reads::CLASSES);
        self.alike(&old.wildcards, &new.wildcards)?;
        self.pair([old, new].map(|it| definitions(it, has_all_classes, searches)))?;
        for &naming in Naming::VARIANTS {
            self.alike(found(old, naming, searches), found(new, naming, searches))?;
        }
        let mut moved = Vec::new();
        while let Some((own, other)) = self.pending.pop() {
            match (self.partners.insert(own, other), own, other) {
                (Some(known), ..) => (known == other).then_some(()),
                (_, Item::Node(own), Item::Node(other)) => self.nodes(own, other, &mut moved),
                (_, Item::Function(own), Item::Function(other)) => {
                    self.functions(own, other, searches)
                }
                (_, Item::Class(own), Item::Class(other)) => {
                    self.alike(&old.classes[own], &new.classes[other])
                }
                (_, Item::Loop(own), Item::Loop(other)) => {
                    self.loops(&old.loops[own], &new.loops[other])
                }
                _ => None,
            }?;
        }
        let mut read = self.reads.iter().positions(|&bits| bits != 0);
        let is_whole = self.reads.len() == old.nodes.len()
            && read.all(|id| self.partners.contains_key(&Item::Node(NodeId(id as u32))));
        (is_whole && self.is_in_order()).then_some(moved)
    }

    /// Which of two nodes comes first, and which function or loop holds one, is read from ids alone.
    fn is_in_order(&self) -> bool {
        let is_between = |&(own, other): &(NodeId, NodeId)| {
            let (own, other) = (Item::Node(own), Item::Node(other));
            let (last, next) = (
                self.partners.range(..own).next_back(),
                self.partners.range(own..).next(),
            );
            last.is_none_or(|(_, it)| *it < other) && next.is_none_or(|(_, it)| *it >= other)
        };
        self.partners.values().is_sorted_by(|one, next| one < next)
            && self.ends.iter().all(is_between)
    }

    fn reads_of(&self, node: NodeId) -> Option<Reads> {
        Reads::from_bits(self.reads.get(node.0 as usize).copied().unwrap_or(0))
    }

    fn nodes(&mut self, own: NodeId, other: NodeId, moved: &mut Vec<Moved>) -> Option<()> {
        let (old, new, reads) = (self.old, self.new, self.reads_of(own)?);
        let both = [(old, own), (new, other)];
        // A function's header can be read with no read of its node.
        let is_function = matches!(
            old.nodes.get(own.0 as usize).map(|it| &it.op),
            Some(Op::Function(_))
        );
        if reads.is_empty() && !is_function {
            return Some(());
        }
        let (node, partner) = (old.peek(own), new.nodes.get(other.0 as usize)?);
        if reads.intersects(Reads::OWN | Reads::TEXT) || is_function {
            let facts = |graph: &'a Graph, id| {
                let guards = graph.guards(id).collect_vec();
                (&graph[id].op, guards, graph.is_awaited(id))
            };
            self.alike(facts(old, own), facts(new, other))?;
            self.pair(both.map(|(graph, id)| referred(graph, id)))?;
        }
        if reads.intersects(Reads::OWN | Reads::TEXT) {
            moved.push(Moved {
                old: node.span(),
                new: partner.span(),
                is_quoted: reads.contains(Reads::TEXT),
            });
        }
        if reads.contains(Reads::SPELLING) {
            self.alike(old.last_name(own), new.last_name(other))?;
        }
        if reads.contains(Reads::NEXT) {
            self.alike(NodeId(own.0 + 1), NodeId(other.0 + 1))?;
        }
        if reads.contains(Reads::USER) {
            self.alike(old.user(own), new.user(other))?;
        }
        if reads.contains(Reads::USERS) {
            self.found(old.users(own), new.users(other))?;
        }
        if reads.contains(Reads::NAMES) {
            self.alike(old.names_of(own), new.names_of(other))?;
        }
        Some(())
    }

    fn functions(
        &mut self,
        own: FunctionId,
        other: FunctionId,
        searches: &impl Searches,
    ) -> Option<()> {
        let (own, other) = (&self.old.functions[own], &self.new.functions[other]);
        self.alike(own, other)?;
        self.pending
            .push((Item::Function(own.parent), Item::Function(other.parent)));
        self.ends.push((own.end, other.end));
        let (Bindings(own), Bindings(other)) = (&own.bindings, &other.bindings);
        let mut names = own
            .keys()
            .chain(other.keys())
            .filter(|it| searches.has_binding(it));
        names.try_for_each(|name| self.alike(own.get(name), other.get(name)))
    }

    fn loops(&mut self, own: &'a Loop, other: &'a Loop) -> Option<()> {
        let facts = |it: &'a Loop| {
            let Loop {
                over,
                nodes,
                exits,
                continues,
            } = it;
            (over, nodes.start, exits, continues)
        };
        self.ends.push((own.nodes.end, other.nodes.end));
        self.alike(facts(own), facts(other))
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

/// The functions and classes that a search by name finds.
fn definitions(graph: &Graph, has_all_classes: bool, searches: &impl Searches) -> Vec<Item> {
    let is_found = |it: &Function| {
        let class = it.header.owner.as_ref();
        class.is_some_and(|class| searches.has_method(class, &it.header.name))
            || it
                .writes
                .iter()
                .any(|(global, _)| searches.has_change(global))
    };
    let functions = graph
        .functions
        .iter()
        .positions(is_found)
        .map(Item::Function);
    let classes = graph.classes.iter();
    let classes = classes.positions(|it| has_all_classes || searches.has_binding(&it.name));
    functions.chain(classes.map(Item::Class)).collect()
}

/// What a node refers to by an index, which its `Hash` leaves out.
fn referred(graph: &Graph, id: NodeId) -> Vec<Item> {
    let own = match graph[id].op {
        Op::Function(it) | Op::Captured { closure: it, .. } => Some(Item::Function(it)),
        Op::Class(it) => Some(Item::Class(it)),
        Op::Carried { within, .. } => Some(Item::Loop(within)),
        _ => None,
    };
    let loops = graph.guards(id).filter_map(|guard| match guard {
        Guard::Loop(it) => Some(Item::Loop(it)),
        _ => None,
    });
    loops
        .chain(own)
        .chain([Item::Function(graph[id].scope())])
        .collect()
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

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            header,
            node,
            parameters,
            result,
            consumer,
            writes,
            changed_receiver,
            has_receiver,
            parent: _,
            bindings: _,
            end: _,
        } = self;
        (header, node, parameters, result, consumer).hash(state);
        (writes, changed_receiver, has_receiver).hash(state);
    }
}

impl Hash for Guard {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        if let Self::When(condition) = self {
            condition.hash(state);
        }
    }
}

impl Hash for Op {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Unknown | Self::Nothing | Self::Receiver | Self::Function(_) | Self::Class(_) => {
            }
            Self::Flag(flag) => flag.hash(state),
            Self::Number(number) => number.to_bits().hash(state),
            Self::Text(text) | Self::Name(text) => text.hash(state),
            Self::Concat(parts) => parts.hash(state),
            Self::Collection {
                kind,
                of_type,
                entries,
            } => (kind, of_type, entries).hash(state),
            Self::Parameter(index) => index.hash(state),
            Self::Import { module, member } => (module, member).hash(state),
            Self::Super(inner)
            | Self::Element(inner)
            | Self::Key(inner)
            | Self::Finished(inner) => inner.hash(state),
            // Its name counts only where `Reads::SPELLING` says so.
            Self::Variable {
                name: _,
                is_receiver,
                version,
            } => (is_receiver, version).hash(state),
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
            Self::Carried { before, after, .. } => (before, after).hash(state),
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
            Self::Captured { before, after, .. } => (before, after).hash(state),
        }
    }
}
