//! Handles for the places in a program: a part of a file, a function and an expression.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::Module;
use crate::rules::source::Library;
use crate::source::form::{Function, FunctionId, Graph, NodeId, Op, Role, TOP_LEVEL};

/// A lowered part of a file.
#[derive(Clone, Copy)]
pub(in crate::source) struct Unit<'p> {
    pub module: &'p Module,
    pub graph: &'p Graph,
}

impl PartialEq for Unit<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.graph, other.graph)
    }
}

impl Eq for Unit<'_> {}

impl Hash for Unit<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.graph, state);
    }
}

impl<'p> Unit<'p> {
    pub fn sites(self) -> impl Iterator<Item = Site<'p>> {
        self.graph
            .nodes()
            .map(move |(node, _)| Site { unit: self, node })
    }

    pub fn routines(self) -> impl Iterator<Item = Routine<'p>> {
        (TOP_LEVEL + 1..self.graph.functions.len()).map(move |id| Routine { unit: self, id })
    }
}

/// A node of some graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Site<'p> {
    pub unit: Unit<'p>,
    pub node: NodeId,
}

impl<'p> Site<'p> {
    pub fn op(self) -> &'p Op {
        &self.unit.graph[self.node].op
    }

    pub fn to(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    pub fn span(self) -> Range<usize> {
        self.unit.graph[self.node].span.clone()
    }

    pub fn source(self) -> &'p str {
        self.unit.module.text.get(self.span()).unwrap_or_default()
    }

    pub fn library(self) -> &'static Library {
        self.unit.module.library
    }

    pub fn last_name(self) -> Option<&'p str> {
        self.unit.graph.last_name(self.node).map(|name| &**name)
    }

    /// The callee of a call, or the type of a literal.
    pub fn named(self) -> Option<Self> {
        match self.op() {
            Op::Call { callee: name, .. }
            | Op::Collection {
                of_type: Some(name),
                ..
            } => Some(self.to(*name)),
            _ => None,
        }
    }

    /// The last word of what it names.
    pub fn used_name(self) -> Option<&'p str> {
        self.named()?.last_name()
    }

    /// All of its file's text that comes before it.
    pub fn text_before(self) -> &'p str {
        self.unit
            .module
            .text
            .get(..self.span().start)
            .unwrap_or_default()
    }

    pub fn definition(self) -> Self {
        self.to(self.unit.graph.definition(self.node))
    }

    /// The function that it is written in.
    pub fn routine(self) -> Routine<'p> {
        Routine {
            unit: self.unit,
            id: self.unit.graph[self.node].scope,
        }
    }
}

/// A function of some graph, or that graph's top level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Routine<'p> {
    pub unit: Unit<'p>,
    pub id: FunctionId,
}

impl<'p> Routine<'p> {
    pub fn function(self) -> &'p Function {
        &self.unit.graph.functions[self.id]
    }

    pub fn name(self) -> &'p str {
        &self.function().header.name
    }

    pub fn is_constructor(self) -> bool {
        self.function().header.role == Role::Constructor
    }

    pub fn owner(self) -> Option<&'p str> {
        self.function().header.owner.as_deref()
    }

    pub fn site(self) -> Site<'p> {
        Site {
            unit: self.unit,
            node: self.function().node,
        }
    }

    /// This function and those that it is written in, from the inside out.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        let all = std::iter::successors(Some(self), |inner| {
            Some(Self {
                id: inner.function().parent,
                ..*inner
            })
        });
        all.take_while(|routine| routine.id != TOP_LEVEL)
    }
}
