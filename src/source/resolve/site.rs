//! Handles for the places in a program: a lowered section of a file, an expression, a function and a class.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::Module;
use super::usage::Question;
use crate::rules::source::Library;
use crate::source::ir::{
    Class, Entry, Function, FunctionId, Graph, Guard, Loop, Naming, NodeId, Op, Operator, Reads,
    Role, TOP_LEVEL,
};

/// A lowered section of a file.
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
    pub fn at(self, node: NodeId) -> Site<'p> {
        Site { unit: self, node }
    }

    pub fn sites(self) -> impl Iterator<Item = Site<'p>> {
        self.graph.nodes().map(move |node| self.at(node))
    }

    /// The nodes that name `word`.
    pub fn naming(self, naming: Naming, word: &str) -> impl Iterator<Item = Site<'p>> + use<'p> {
        self.module.note(word, Question::Named(naming));
        let found = self.graph.naming(naming, word).into_iter();
        found.map(move |node| self.at(node))
    }

    /// The last version of a global.
    pub fn global(self, name: &str) -> Option<Site<'p>> {
        FunctionRef {
            unit: self,
            id: TOP_LEVEL,
        }
        .variable(name)
    }

    /// Whoever picks from them has to note what for: a method's name or class, or a global that is changed.
    pub fn functions(self) -> impl Iterator<Item = FunctionRef<'p>> {
        (TOP_LEVEL + 1..self.graph.functions.len()).map(move |id| FunctionRef { unit: self, id })
    }

    pub fn classes(self) -> impl Iterator<Item = ClassRef<'p>> {
        self.graph.note(NodeId::UNSET, Reads::CLASSES);
        (0..self.graph.classes.len()).map(move |id| ClassRef { unit: self, id })
    }

    pub fn class_named(self, name: &str) -> Option<ClassRef<'p>> {
        self.module.note(name, Question::Bound);
        let id = self.graph.classes.iter().position(|it| *it.name == *name)?;
        Some(ClassRef { unit: self, id })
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
        self.unit.graph[self.node].span()
    }

    /// The text of its file, for a report on its own lines.
    pub fn quoted(self) -> &'p Arc<str> {
        self.unit.graph.note(self.node, Reads::TEXT);
        self.unit.module.text()
    }

    pub fn library(self) -> &'static Library {
        self.unit.module.library
    }

    pub fn last_name(self) -> Option<&'p str> {
        self.unit.graph.last_name(self.node).map(|name| &**name)
    }

    /// Whether it is a name or a dotted path, however that is spelled.
    pub fn is_named(self) -> bool {
        self.unit.graph.is_named(self.node)
    }

    /// The callee of a call, or the type of a literal.
    pub fn named(self) -> Option<Self> {
        self.op().named().map(|name| self.to(name))
    }

    /// Whether it is a struct's literal, whose fields are no items of it.
    pub fn is_struct(self) -> bool {
        matches!(self.op(), Op::Collection { .. })
            && self
                .used_name()
                .is_some_and(|name| self.library().container(name).is_none())
            && self
                .entries()
                .first()
                .is_some_and(|entry| entry.name().is_some())
    }

    /// The last word of what it calls or makes.
    pub fn used_name(self) -> Option<&'p str> {
        self.named()?.last_name()
    }

    /// The arguments of a call, or the entries of a literal.
    pub fn entries(self) -> &'p [Entry] {
        self.op().entries()
    }

    /// The values that it passes to a call, puts in a literal or stores.
    pub fn handed_on(self) -> impl Iterator<Item = Self> {
        self.op().handed_on().map(move |value| self.to(value))
    }

    /// The function that is written as a call's first argument, if it is the only one there.
    pub fn wrapped(self) -> Option<FunctionRef<'p>> {
        let mut given = self.handed_on().map(Self::as_function);
        given.next()?.filter(|_| given.all(|it| it.is_none()))
    }

    /// The object whose method a call calls.
    pub fn receiver(self) -> Option<Self> {
        let callee = self.named()?;
        match callee.op() {
            Op::Field(receiver, _) => Some(self.to(*receiver)),
            Op::Super(_) => Some(callee),
            _ => None,
        }
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        let operands = self.unit.graph.operands(self.node);
        operands.into_iter().map(move |node| self.to(node))
    }

    /// The first node that is made from its value.
    pub fn user(self) -> Option<Self> {
        let user = self.unit.graph.user(self.node);
        user.map(|node| self.to(node))
    }

    /// The nodes that call its value or hand it on, as it is or through variables.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let users = self.unit.graph.users(self.node).into_iter();
        users.map(move |user| self.to(user))
    }

    /// Itself and the nodes after it, to the end of its function.
    pub fn onwards(self) -> impl Iterator<Item = Self> {
        let nodes = self
            .unit
            .graph
            .nodes_in(self.node..self.function().ir().end);
        nodes.map(move |node| self.to(node))
    }

    /// The expression that a variable holds.
    pub fn definition(self) -> Self {
        self.to(self.unit.graph.definition(self.node))
    }

    /// The expression that a variable was given, whatever calls it has been passed to since.
    pub fn origin(self) -> Self {
        self.to(self.unit.graph.origin(self.node))
    }

    /// What a variable was given, before any of its fields were set.
    pub fn first_version(self) -> Self {
        let earlier = |version: &Self| match *version.definition().op() {
            Op::Store { before, .. }
            | Op::Called { before, .. }
            | Op::Carried { before, .. }
            | Op::Finished(before)
            | Op::Choice {
                otherwise: before, ..
            } => Some(self.to(before)),
            _ => None,
        };
        let versions = std::iter::successors(Some(self), earlier);
        versions.last().unwrap_or(self).definition()
    }

    pub fn is_receiver(self) -> bool {
        matches!(
            self.op(),
            Op::Variable {
                is_receiver: true,
                ..
            } | Op::Receiver
                | Op::Super(_)
        )
    }

    /// Whether it is no value, or the zero value of a struct.
    pub fn is_empty(self) -> bool {
        match self.op() {
            Op::Collection {
                of_type, entries, ..
            } => of_type.is_some() && entries.is_empty() && self.library().package_is_one_scope,
            op => matches!(op, Op::Nothing),
        }
    }

    pub fn is_awaited(self) -> bool {
        self.unit.graph.is_awaited(self.node)
    }

    pub fn guards(self) -> impl Iterator<Item = Guard> {
        self.unit.graph.guards(self.node)
    }

    /// The conditions that it runs under, from the inside out.
    pub fn conditions(self) -> impl Iterator<Item = Self> {
        self.guards().filter_map(move |guard| match guard {
            Guard::When(condition) => Some(self.to(condition)),
            _ => None,
        })
    }

    /// The loops around it, from the inside out.
    pub fn loops(self) -> impl Iterator<Item = (usize, &'p Loop)> {
        self.guards().filter_map(move |guard| match guard {
            Guard::Loop(within) => Some((within, &self.unit.graph.loops[within])),
            _ => None,
        })
    }

    pub fn is_in_error_handler(self) -> bool {
        self.guards().any(|guard| match guard {
            Guard::When(condition) => self.to(condition).finds_error(),
            guard => matches!(guard, Guard::Recovery),
        })
    }

    /// Whether it is `err != nil`, or another question about a call's last result.
    fn finds_error(self) -> bool {
        let sides = self.operands().flat_map(Self::operands).map(Self::origin);
        match self.op() {
            Op::Operation(Operator::And, _) => self
                .operands()
                .take(2)
                .any(|it| super::with_stack(|| it.finds_error())),
            Op::Call { .. } if self.library().last_result_is_error => self
                .handed_on()
                .any(|it| matches!(it.origin().op(), Op::Result(_, 1..))),
            Op::Operation(Operator::Not, _) if self.library().last_result_is_error => {
                let Some((tested, nil)) = sides.collect_tuple() else {
                    return false;
                };
                let latest = |it: &Self| match *it.op() {
                    Op::Choice {
                        then, otherwise, ..
                    } => Some(it.to(then.max(otherwise)).origin()),
                    _ => None,
                };
                let mut versions = std::iter::successors(Some(tested), latest);
                matches!(nil.op(), Op::Nothing)
                    && versions.any(|it| matches!(it.op(), Op::Result(_, 1..)))
            }
            _ => false,
        }
    }

    /// The function that it is written in.
    pub fn function(self) -> FunctionRef<'p> {
        FunctionRef {
            unit: self.unit,
            id: self.unit.graph[self.node].scope(),
        }
    }

    /// The function that it is, if it is one.
    pub fn as_function(self) -> Option<FunctionRef<'p>> {
        match *self.op() {
            Op::Function(id) => Some(FunctionRef {
                unit: self.unit,
                id,
            }),
            _ => None,
        }
    }

    /// Orders sites as they are written, whatever order they were met in.
    pub fn position(self) -> (&'p std::path::Path, usize, NodeId) {
        (&self.unit.module.path, self.span().start, self.node)
    }
}

/// A function of some graph, or that graph's top level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct FunctionRef<'p> {
    pub unit: Unit<'p>,
    pub id: FunctionId,
}

impl<'p> FunctionRef<'p> {
    pub fn ir(self) -> &'p Function {
        &self.unit.graph.functions[self.id]
    }

    pub fn name(self) -> &'p str {
        &self.ir().header.name
    }

    pub fn role(self) -> Role {
        self.ir().header.role
    }

    pub fn owner(self) -> Option<&'p str> {
        self.ir().header.owner.as_deref()
    }

    pub fn is_top_level(self) -> bool {
        self.id == TOP_LEVEL
    }

    /// Whether it is written inside another function.
    pub fn is_closure(self) -> bool {
        self.ir().parent != TOP_LEVEL
    }

    pub fn site(self) -> Site<'p> {
        self.unit.at(self.ir().node)
    }

    /// The call that it is written inside, as an argument.
    pub fn consumer(self) -> Option<Site<'p>> {
        self.ir().consumer.map(|call| self.unit.at(call))
    }

    /// The literal that it is written in, as an entry.
    pub fn literal(self) -> Option<Site<'p>> {
        let site = self.site();
        let user = (!self.name().is_empty()).then(|| site.user()).flatten();
        user.filter(|it| matches!(it.op(), Op::Collection { .. }))
    }

    /// Its nodes, and those of the functions written in it.
    pub fn sites(self) -> impl Iterator<Item = Site<'p>> {
        let nodes = self.unit.graph.nodes_in(self.ir().node..self.ir().end);
        nodes.map(move |node| self.unit.at(node))
    }

    /// Those of its nodes that name `word`.
    pub fn naming(self, naming: Naming, word: &str) -> impl Iterator<Item = Site<'p>> + use<'p> {
        self.unit
            .naming(naming, word)
            .filter(move |&site| self.contains(site))
    }

    pub fn parameter(self, index: usize) -> Option<Site<'p>> {
        Some(self.unit.at(self.ir().parameters.get(index)?.node))
    }

    /// The last version of one of its variables, if a closure could name it.
    pub fn variable(self, name: &str) -> Option<Site<'p>> {
        self.unit.module.note(name, Question::Bound);
        Some(self.unit.at(self.unit.graph.binding(self.id, name)?))
    }

    pub fn contains(self, site: Site) -> bool {
        std::ptr::eq(self.unit.graph, site.unit.graph)
            && (self.is_top_level() || self.ir().node < site.node && site.node < self.ir().end)
    }

    /// This function and those that it is written in, from the inside out.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        let parent = |inner: &Self| {
            Some(Self {
                id: inner.ir().parent,
                ..*inner
            })
        };
        std::iter::successors(Some(self), parent).take_while(|function| !function.is_top_level())
    }
}

/// A class, struct, interface or type alias of some graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct ClassRef<'p> {
    pub unit: Unit<'p>,
    pub id: usize,
}

impl<'p> ClassRef<'p> {
    pub fn ir(self) -> &'p Class {
        &self.unit.graph.classes[self.id]
    }

    pub fn name(self) -> &'p str {
        &self.ir().name
    }
}
