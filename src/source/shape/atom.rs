//! The things that a value is made of.

use std::hash::{Hash, Hasher};
use std::path::Path;

use super::{Demand, Part};
use crate::source::resolve::{ClassRef, FunctionRef, Site};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Atom<'p> {
    pub kind: Kind<'p>,
    pub site: Site<'p>,
    /// Where it is written, if that is inside a template and not at `site` itself.
    pub spot: Option<&'p Spot<'p>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Kind<'p> {
    Text(Text<'p>),
    /// A number, a flag, or an item whose content is not asked for.
    Constant,
    /// The environment, a command line or a setting.
    Setting,
    Clock,
    /// An id or a nonce.
    Random,
    /// A random number or choice.
    Chance,
    Order(Disorder),
    /// The counter or item of a loop that repeats a model call.
    Counter,
    /// Something is added here, again and again.
    Grows,
    /// A field or global is given another value here.
    State,
    /// These fields of a parameter of an entry point.
    Input(&'p str),
    /// These fields of what a database, a network call or a subprocess gave.
    Live(&'p str),
    /// These fields of a value that could not be followed.
    Unseen(Unseen, &'p str),
    Cut(Cut),
    /// A call of a library that made the value, and the calls that have returned it since.
    Maker(&'p [(Site<'p>, FunctionRef<'p>)]),

    /// The start of a tool's definition.
    Tool,
    /// The end of a block or a message.
    BlockEnd,
    /// What follows is sent instead of what went before, and not after it.
    Otherwise(usize),
    Marker(Marker<'p>),
    /// Markers are removed here.
    Unmark,

    /// What a caller passes to a function: an argument, or with no index, the receiver.
    Parameter(FunctionRef<'p>, Option<usize>, Demand<'p>),
    /// An expression of the function that a closure is written in.
    Captured(Demand<'p>),
    /// A variable at the head of a loop.
    Carried(Demand<'p>),
    /// An expression of another function.
    Remote(Demand<'p>),
    /// A global, with all that is written to it.
    Global(Demand<'p>),
    /// A field of any object of a class, with all that is written to it.
    Field(ClassRef<'p>, &'p str, Demand<'p>),
    /// The result of a function that was still being summarised.
    Recursive(FunctionRef<'p>, Demand<'p>),
    /// Parts that no caller can change, kept as one.
    Group(Parts<'p>),
}

impl<'p> Kind<'p> {
    /// What a reference asks of the thing that it refers to.
    pub fn demand(self) -> Option<Demand<'p>> {
        match self {
            Self::Parameter(.., demand) | Self::Field(.., demand) | Self::Recursive(_, demand) => {
                Some(demand)
            }
            Self::Captured(demand)
            | Self::Carried(demand)
            | Self::Remote(demand)
            | Self::Global(demand) => Some(demand),
            _ => None,
        }
    }

    /// Whether it is the same in every request, and no reference.
    pub fn is_fixed(self) -> bool {
        matches!(self, Self::Text(_) | Self::Constant) || self.is_structure()
    }

    /// Whether it only says where things are in the request.
    pub fn is_structure(self) -> bool {
        matches!(
            self,
            Self::Tool | Self::BlockEnd | Self::Otherwise(_) | Self::Marker(_) | Self::Unmark
        )
    }
}

/// Literal text. Its atom's place tells it apart, so its bytes need no hashing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::source) struct Text<'p>(pub &'p str);

impl Hash for Text<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
    }
}

/// Told apart by address, since equal parts may have come different ways.
#[derive(Clone, Copy)]
pub(in crate::source) struct Parts<'p>(pub &'p [Part<'p>]);

impl PartialEq for Parts<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Parts<'_> {}

impl Hash for Parts<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// A file that is read as text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Document<'p> {
    pub path: &'p Path,
    pub text: Text<'p>,
}

/// A range of bytes of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Spot<'p> {
    pub document: Document<'p>,
    pub start: usize,
    pub end: usize,
}

impl<'p> Atom<'p> {
    pub fn place(&self) -> Spot<'p> {
        let (module, span) = (self.site.unit.module, self.site.span());
        self.spot.copied().unwrap_or(Spot {
            document: Document {
                path: &module.path,
                text: Text(self.site.quoted()),
            },
            start: span.start,
            end: span.end,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Disorder {
    Hash,
    Listing,
    Race,
    Server,
}

/// Why a value could not be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unseen {
    /// A library makes it, and no table says how.
    Library,
    /// Which function a call runs is not known.
    Call,
    /// It is read from a file that is not in the project.
    File,
    /// It is parsed from data, whose keys keep their order.
    Parsed,
    /// Its syntax is not lowered.
    Syntax,
    /// It lies deeper in a structure than an access path reaches.
    Depth,
    /// It is a system message among the turns that a caller passes.
    AmongTurns,
}

/// A change to a conversation's old turns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Cut {
    /// The turns stay, with other text.
    pub is_edit: bool,
    /// It moves with most requests once it has started.
    pub recurs: bool,
}

/// Which item of its list a marker is set on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    /// The one that it is written in.
    Here,
    First,
    Last,
    /// One of the blocks that follow it.
    AnyItem,
    Unknown,
    /// It is on the request itself, and stands for one on the last block.
    Request,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Marker<'p> {
    pub position: Position,
    /// Its place among the lifetimes that a marker may have, longest first, if that is known.
    pub lifetime: Option<usize>,
    pub flaw: Option<Flaw>,
    /// The call that made it, so that five calls of one helper make five markers.
    pub call: Option<Site<'p>>,
}

/// Why a provider would reject a marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flaw {
    NotAnObject,
    UnknownType,
    UnknownLifetime,
    On(Unmarkable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unmarkable {
    EmptyText,
    Thinking,
    DeferredTool,
    /// A whole message, where the API wants the marker on a block.
    Message,
}
