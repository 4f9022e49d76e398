//! The intermediate representation that every language lowers to: a graph of values in SSA form.
//!
//! Each use of a variable points at the version that reaches it, and each mutation makes a new
//! version. So a value can be worked out backwards from a model call, touching nothing else.

mod builder;
mod control;
mod forwarding;
mod matching;
mod reads;
mod scope;
mod variables;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use builder::{Builder, Header};
pub(super) use matching::{Matching, Moved, Searches};
use reads::NodeReads;
pub(super) use reads::{Naming, Reads};

pub(super) type Name = Arc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(u32);

impl NodeId {
    /// No value at all: a variable before its first assignment, or a branch that never ends.
    pub const UNSET: Self = Self(0);
}

/// The index of a function in its graph. The file's top level is a function too.
pub(super) type FunctionId = usize;
pub(super) const TOP_LEVEL: FunctionId = 0;

#[derive(Debug, Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    namings: reads::Namings,
    pub loops: Vec<Loop>,
    guards: Vec<(Guard, Option<usize>)>,
    /// Some of its syntax could not be parsed.
    pub has_error: bool,
    /// Imports that bring in every name of a module.
    pub wildcards: Vec<NodeId>,
    /// The calls that wait for input or output.
    awaited: FxHashSet<NodeId>,
}

#[derive(Debug)]
pub(super) struct Node {
    pub op: Op,
    // A large project has millions of nodes, so these are narrow.
    span: Range<u32>,
    scope: u32,
    /// One more than its index, or zero.
    guard: u32,
    reads: NodeReads,
}

impl Node {
    fn new(op: Op, span: &Range<usize>, scope: FunctionId, guard: Option<usize>) -> Self {
        Self {
            op,
            span: span.start as u32..span.end as u32,
            scope: scope as u32,
            guard: guard.map_or(0, |it| it as u32 + 1),
            reads: NodeReads::default(),
        }
    }

    /// Bytes of the file.
    pub fn span(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    pub fn scope(&self) -> FunctionId {
        self.scope as usize
    }
}

#[derive(Debug)]
pub(super) enum Op {
    Unknown,
    /// `None`, `null`, `nil`.
    Nothing,
    Flag(bool),
    Number(f64),
    Text(Name),
    /// An interpolated string.
    Concat(Vec<NodeId>),
    Collection {
        kind: Kind,
        of_type: Option<NodeId>,
        entries: Vec<Entry>,
    },
    Function(FunctionId),
    Class(usize),
    Import {
        module: Name,
        member: Option<Name>,
    },
    /// A name that no enclosing function had bound: a global, an import or a built-in.
    Name(Name),
    Parameter(usize),
    /// `self` or `this`.
    Receiver,
    /// The receiver, seen as its base class.
    Super(NodeId),
    /// A use of a variable. Its name is read through `Graph::last_name`, which notes that.
    Variable {
        name: Name,
        is_receiver: bool,
        version: NodeId,
    },
    Field(NodeId, Name),
    Index(NodeId, NodeId),
    Slice {
        base: NodeId,
        start: Option<NodeId>,
        end: Option<NodeId>,
    },
    /// One of a call's several results.
    Result(NodeId, usize),
    /// What one round of a loop over the operand gets.
    Element(NodeId),
    Key(NodeId),
    Call {
        callee: NodeId,
        arguments: Vec<Entry>,
    },
    Operation(Operator, Vec<NodeId>),
    Typed(NodeId, Box<Type>),
    Choice {
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
    /// A variable at the head of a loop, which `after` is one round later. It has none if the
    /// loop leaves it alone.
    Carried {
        before: NodeId,
        after: Option<NodeId>,
        within: usize,
    },
    /// A carried variable once its loop has ended.
    Finished(NodeId),
    /// A variable after an assignment to a part of it, or with no value, a deletion.
    Store {
        before: NodeId,
        path: Vec<Step>,
        value: Option<NodeId>,
    },
    /// A variable after a call was given a part of it, as an argument or (`None`) as the receiver.
    Called {
        before: NodeId,
        path: Vec<Step>,
        call: NodeId,
        argument: Option<usize>,
    },
    /// A variable after a closure that changes it has run any number of times.
    Captured {
        before: NodeId,
        after: NodeId,
        closure: FunctionId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    List,
    Tuple,
    /// A set whose order is that of a hash table.
    Set,
    /// A dictionary, object or struct.
    Map,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Percent,
    /// `|`, `&` and `^`.
    Combine,
    Negate,
    Not,
    Equal,
    /// `<`, `>` and their kin.
    Order,
    /// Membership and other tests.
    Test,
    And,
    Or,
    /// The first condition, reached only where the others hold.
    Nested,
}

/// An argument of a call or an entry of a literal.
#[derive(Clone, Debug, Hash)]
pub(super) struct Entry {
    pub label: Label,
    pub value: NodeId,
}

#[derive(Clone, Debug, Hash)]
pub(super) enum Label {
    None,
    Name(Name),
    Computed(NodeId),
    /// `*items`.
    Spread,
    /// `**options`.
    SpreadNamed,
}

impl Entry {
    pub fn plain(value: NodeId) -> Self {
        Self {
            label: Label::None,
            value,
        }
    }

    pub fn name(&self) -> Option<&Name> {
        match &self.label {
            Label::Name(name) => Some(name),
            _ => None,
        }
    }
}

/// One step from a variable to the part of it that is changed.
#[derive(Clone, Debug, Hash)]
pub(super) enum Step {
    Field(Name),
    Index(NodeId),
    Slice {
        start: Option<NodeId>,
        end: Option<NodeId>,
    },
    /// Whichever item a loop over this operand has reached.
    Each(NodeId),
    First,
    Last,
    /// A new last item.
    End,
}

#[derive(Clone, Debug, Hash)]
pub(super) struct Type {
    /// The last word of the type's name.
    pub word: Name,
    /// An expression for the class that it names.
    pub path: NodeId,
    pub arguments: Vec<Type>,
}

impl Type {
    /// The word of a type that is any one of its arguments.
    pub const UNION: &str = "|";
    /// The word of the type that the enum variant at its path holds.
    pub const PAYLOAD: &str = "()";

    pub fn is_union(&self) -> bool {
        *self.word == *Self::UNION
    }
}

/// Why a node may not run, or may run more than once.
#[derive(Clone, Copy, Debug)]
pub(super) enum Guard {
    When(NodeId),
    Loop(usize),
    /// An error is being handled.
    Recovery,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub over: Option<NodeId>,
    pub nodes: Range<NodeId>,
    /// A node at each `break` or `return` in it.
    pub exits: Vec<NodeId>,
    /// A node at each `continue`.
    pub continues: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Role {
    #[default]
    Plain,
    Constructor,
    Getter,
    /// The expression that gives a field its first value.
    Initializer,
}

#[derive(Debug)]
pub(super) struct Function {
    pub header: Header,
    pub parent: FunctionId,
    /// The node that stands for this function.
    pub node: NodeId,
    pub parameters: Vec<Parameter>,
    pub result: NodeId,
    /// The call that this function is written inside, as an argument.
    pub consumer: Option<NodeId>,
    /// The last version of each variable, for code that names one before it is assigned.
    bindings: Bindings,
    /// The last version of each global that it changes.
    pub writes: Vec<(Name, NodeId)>,
    /// What the receiver has become on return, if the function may change it.
    pub changed_receiver: Option<NodeId>,
    pub has_receiver: bool,
    /// One past its last node. Its first is `node`.
    pub end: NodeId,
}

#[derive(Debug, Default)]
struct Bindings(FxHashMap<Name, NodeId>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Takes {
    One,
    OtherPositions,
    OtherNames,
}

#[derive(Debug, Hash)]
pub(super) struct Parameter {
    pub name: Name,
    pub node: NodeId,
    pub takes: Takes,
    pub default: Option<NodeId>,
    pub declared: Option<Type>,
    /// What the caller's value has become on return, if the function may change it.
    pub changed: Option<NodeId>,
}

/// A class, struct, interface or type alias. Its methods are the functions that name it as owner.
#[derive(Debug, Default, Hash)]
pub(super) struct Class {
    pub name: Name,
    pub bases: Vec<NodeId>,
    pub fields: Vec<(Name, Option<Type>)>,
    /// The methods that an interface asks for, where a type implements it just by having them.
    pub required: Vec<Name>,
    pub is_interface: bool,
    pub is_enum: bool,
    /// The variants of an enum that hold one value, and its type.
    pub payloads: Vec<(Name, Type)>,
    pub alias_of: Option<Type>,
}

impl Op {
    fn last_name(&self) -> Option<&Name> {
        match self {
            Self::Name(name) | Self::Variable { name, .. } | Self::Field(_, name) => Some(name),
            _ => None,
        }
    }

    /// The callee of a call, or the type of a literal.
    pub fn named(&self) -> Option<NodeId> {
        match *self {
            Self::Call { callee, .. } => Some(callee),
            Self::Collection { of_type, .. } => of_type,
            _ => None,
        }
    }

    /// The arguments of a call, or the entries of a literal.
    pub fn entries(&self) -> &[Entry] {
        match self {
            Self::Call {
                arguments: entries, ..
            }
            | Self::Collection { entries, .. } => entries,
            _ => &[],
        }
    }

    /// The values that it passes to a call, puts in a literal or stores.
    pub fn handed_on(&self) -> impl Iterator<Item = NodeId> {
        let stored = match *self {
            Self::Store { value, .. } => value,
            _ => None,
        };
        self.entries().iter().map(|entry| entry.value).chain(stored)
    }
}

impl Step {
    pub fn field(&self) -> Option<&Name> {
        match self {
            Self::Field(name) => Some(name),
            _ => None,
        }
    }
}

impl Graph {
    /// What a node runs under, from the inside out.
    pub fn guards(&self, id: NodeId) -> impl Iterator<Item = Guard> {
        let innermost = (self[id].guard as usize).checked_sub(1);
        std::iter::successors(innermost, |&guard| self.guards[guard].1)
            .map(|guard| self.guards[guard].0)
    }

    /// The expression that a variable holds, looking through copies and type annotations.
    pub fn definition(&self, mut id: NodeId) -> NodeId {
        while let Op::Variable { version: inner, .. }
        | Op::Typed(inner, _)
        | Op::Carried {
            before: inner,
            after: None,
            ..
        } = self[id].op
        {
            id = inner;
        }
        id
    }

    /// The value that a variable was last given, whatever has been done to it in place since.
    pub fn origin(&self, mut id: NodeId) -> NodeId {
        loop {
            id = match self[self.definition(id)].op {
                Op::Called { before, .. } | Op::Captured { before, .. } => before,
                _ => return self.definition(id),
            };
        }
    }

    /// The last word of a name or of a dotted path.
    pub fn last_name(&self, id: NodeId) -> Option<&Name> {
        self.note(id, Reads::OWN | Reads::SPELLING).op.last_name()
    }

    pub fn is_named(&self, id: NodeId) -> bool {
        self[id].op.last_name().is_some()
    }

    /// The nodes that a node's value is made from.
    pub fn operands(&self, id: NodeId) -> Vec<NodeId> {
        let values =
            |entries: &[Entry]| entries.iter().map(|entry| entry.value).collect::<Vec<_>>();
        match &self[id].op {
            Op::Concat(parts) | Op::Operation(_, parts) => parts.clone(),
            Op::Collection { entries, .. } => values(entries),
            Op::Call { callee, arguments } => [vec![*callee], values(arguments)].concat(),
            Op::Function(function) => vec![self.functions[*function].result],
            Op::Variable { version: inner, .. }
            | Op::Field(inner, _)
            | Op::Result(inner, _)
            | Op::Element(inner)
            | Op::Key(inner)
            | Op::Typed(inner, _)
            | Op::Super(inner)
            | Op::Finished(inner) => vec![*inner],
            Op::Index(base, key) => vec![*base, *key],
            Op::Slice { base, start, end } => {
                [Some(*base), *start, *end].into_iter().flatten().collect()
            }
            Op::Choice {
                condition,
                then,
                otherwise,
            } => vec![*condition, *then, *otherwise],
            Op::Carried { before, after, .. } => [*before].into_iter().chain(*after).collect(),
            Op::Captured { before, after, .. } => vec![*before, *after],
            Op::Store { before, value, .. } => {
                [Some(*before), *value].into_iter().flatten().collect()
            }
            Op::Called { before, call, .. } => vec![*before, *call],
            _ => Vec::new(),
        }
    }
}
