//! What is asked of an expression: which piece of it, and what that piece is sent as.

use itertools::Itertools;

use super::{AccessPath, Position, Shapes};
use crate::rules::source::{API, Library, same_key};
use crate::source::resolve::{ClassRef, Site};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Mode<'p> {
    /// A list of messages.
    Turns,
    Message,
    /// What the model reads of a message: text, a block, or a list of blocks.
    Content,
    /// Printed, with all its fields and items.
    Text,
    /// A list or map of tools.
    Tools,
    /// One tool's definition.
    Tool,
    /// Only what decides the order of its items.
    Order,
    /// Only what decides which tools it holds, and their order.
    Members,
    /// Only what it depends on, as a condition does.
    Causes,
    /// A cache breakpoint, which is set at this place.
    Marker(&'p Site<'p>, Position),
}

impl Mode<'_> {
    /// Whether it asks what a value is, and not only how it is arranged.
    pub fn has_content(self) -> bool {
        !matches!(self, Self::Order | Self::Members | Self::Marker(..))
    }

    /// How many steps a path may have, and how many of them may be fields. Paths multiply with each
    /// step, so what is seldom kept deep in a structure is followed less far.
    fn longest_path(self) -> (usize, usize) {
        match self {
            Self::Text | Self::Content | Self::Marker(..) => (4, 3),
            Self::Turns | Self::Tools => (3, 3),
            Self::Message | Self::Tool | Self::Members | Self::Order | Self::Causes => (3, 2),
        }
    }

    /// Whether it asks for something that the model reads in a message.
    pub fn is_prose(self) -> bool {
        matches!(
            self,
            Self::Turns | Self::Message | Self::Content | Self::Text
        )
    }
}

/// One step of an access path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Step<'p> {
    Field(&'p str),
    /// A field of an object of a known class. It is `own` where a method reads it of its receiver.
    Member {
        name: &'p str,
        class: ClassRef<'p>,
        is_own: bool,
    },
    /// A key of an API or a template, which matches whatever its case and underscores.
    Key(&'p str),
    /// What a loop over it visits.
    Each,
    Keys,
    Values,
    At(usize),
    Last,
    /// What calling it gives.
    Invoke,
    /// The calls of a library that made it.
    Maker,
    /// Steps that a path had no room for. Only data that is not looked into has anything there.
    Beyond,
}

impl<'p> Step<'p> {
    pub fn name(self) -> Option<&'p str> {
        match self {
            Self::Field(name) | Self::Member { name, .. } | Self::Key(name) => Some(name),
            _ => None,
        }
    }

    pub fn names(self, field: &str) -> bool {
        match self {
            Self::Key(key) => same_key(key, field),
            _ => self.name() == Some(field),
        }
    }

    pub fn is_item(self) -> bool {
        matches!(self, Self::Each | Self::Values | Self::At(_) | Self::Last)
    }

    /// Whether it reads the body of a message or a block.
    pub fn is_body(self) -> bool {
        self.name().is_some_and(|name| API.body_keys.has(name))
    }

    pub fn is_content(self) -> bool {
        self.name().is_some_and(|name| API.content_keys.has(name))
    }
}

/// How much of a text's making matters. Every tool and every reply ends up in some turn, so following
/// turns as far as system text would read the whole program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Depth {
    /// What is printed, what chooses it, and what is looked up for it: for system text.
    Full,
    /// What it depends on, short of the fields of a function's result: for a condition.
    Tested,
    /// What is printed in a tool's definition.
    Definition,
    /// What is printed: for a turn that is made for this request.
    Printed,
    /// What the function itself puts in: for a reply, and for a turn that is stored.
    Local,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) struct Demand<'p> {
    pub path: AccessPath<'p>,
    pub mode: Mode<'p>,
    /// It is a list of turns, or a turn, that was stored once.
    pub is_stored: bool,
    pub depth: Depth,
}

impl<'p> Demand<'p> {
    pub fn of(mode: Mode<'p>) -> Self {
        Self {
            path: AccessPath::EMPTY,
            mode,
            is_stored: false,
            depth: Depth::Full,
        }
    }

    /// The whole of a value, in another mode.
    pub fn as_mode(self, mode: Mode<'p>) -> Self {
        match mode {
            Mode::Causes if self.depth == Depth::Tested => Self::tested(),
            Mode::Causes | Mode::Order | Mode::Marker(..) => Self::of(mode),
            Mode::Turns if self.depth != Depth::Local => Self {
                is_stored: self.is_stored,
                ..Self::of(mode)
            },
            Mode::Text => Self {
                depth: self.depth,
                ..Self::of(mode)
            },
            _ => Self {
                path: AccessPath::EMPTY,
                mode,
                ..self
            },
        }
    }

    /// The text that is printed, and nothing of what chooses it.
    pub fn printed() -> Self {
        Self {
            depth: Depth::Printed,
            ..Self::of(Mode::Text)
        }
    }

    /// What a condition depends on.
    pub fn tested() -> Self {
        Self {
            depth: Depth::Tested,
            ..Self::of(Mode::Causes)
        }
    }

    /// The text that is printed, in its order.
    pub fn defined() -> Self {
        Self {
            depth: Depth::Definition,
            ..Self::of(Mode::Text)
        }
    }

    /// Whether a time or an id can answer it. They have none of a request's keys, but a template may name their fields.
    pub fn fits_scalar(self) -> bool {
        let is_api_key = matches!(self.first(), Some(Step::Key(_))) && self.mode != Mode::Text;
        self.mode.has_content() && !is_api_key && self.path.last() != Some(&Step::Beyond)
    }

    pub fn is_shallow(self) -> bool {
        !matches!(self.depth, Depth::Full | Depth::Tested)
    }

    pub fn text(self) -> Self {
        match self.mode {
            Mode::Causes => self.as_mode(Mode::Causes),
            _ => self.as_mode(Mode::Text),
        }
    }

    pub fn first(self) -> Option<Step<'p>> {
        self.path.first().copied()
    }

    /// What is asked of the piece that the first step leads to.
    pub fn rest(self) -> Self {
        Self {
            path: self.path.after(1),
            ..self
        }
    }

    /// What is asked of each item of a list, if anything is.
    pub fn of_item(self) -> Option<Self> {
        match (self.first(), self.mode) {
            (Some(step), _) => step.is_item().then(|| self.rest()),
            (None, Mode::Turns) => Some(self.as_mode(Mode::Message)),
            (None, Mode::Tools | Mode::Tool) => Some(self.as_mode(Mode::Tool)),
            (None, Mode::Message | Mode::Content | Mode::Text) => Some(self),
            _ => None,
        }
    }

    /// What decides the order of a list's items, if that order reaches the prompt.
    pub fn of_order(self) -> Option<Self> {
        match (self.first(), self.mode) {
            (None, Mode::Tools | Mode::Members) => Some(self.as_mode(Mode::Members)),
            (Some(_), _) | (_, Mode::Causes | Mode::Marker(..)) => None,
            _ => Some(Self::of(Mode::Order)),
        }
    }

    /// Whether it asks for a whole value that text could be.
    pub fn wants_text(self) -> bool {
        self.mode.has_content()
            && self.mode != Mode::Turns
            && self
                .path
                .iter()
                .all(|step| step.is_item() || step.is_content())
    }

    /// Whether both ask for one piece in one mode, however they spell its way.
    pub fn is_like(self, other: Self) -> bool {
        let is_same = |(own, other): (&Step<'p>, &Step<'p>)| {
            own == other
                || own
                    .name()
                    .zip(other.name())
                    .is_some_and(|(one, two)| own.names(two) || other.names(one))
        };
        self.mode == other.mode
            && self.path.len() == other.path.len()
            && self.path.iter().zip(&*other.path).all(is_same)
    }

    /// How many fields its path reads.
    pub fn names(self) -> usize {
        self.path.iter().filter_map(|step| step.name()).count()
    }

    /// Whether a map's key could be what it asks for.
    pub fn may_be_key(self) -> bool {
        self.path.is_empty() && !matches!(self.mode, Mode::Turns | Mode::Message)
    }

    pub fn is_turns(self) -> bool {
        self.path.is_empty() && self.mode == Mode::Turns
    }

    /// Whether the value is a list or an object, which a callee could change.
    pub fn is_structured(self) -> bool {
        !self.path.is_empty() || !matches!(self.mode, Mode::Text | Mode::Causes | Mode::Marker(..))
    }

    /// Whether what the project's functions do to a value that they are passed is followed.
    pub fn is_open_to_callees(self, library: &Library) -> bool {
        self.mode != Mode::Causes
            && self.depth != Depth::Local
            && (self.is_structured() || self.mode == Mode::Text && library.mutable_text)
    }

    /// The last field of a known class that it reads, and what it asks of that field.
    pub fn last_member(self, only_own: bool) -> Option<(ClassRef<'p>, &'p str, Self)> {
        self.path
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, step)| match *step {
                Step::Member {
                    name,
                    class,
                    is_own,
                } if is_own || !only_own => Some((
                    class,
                    name,
                    Self {
                        path: self.path.after(at + 1),
                        ..self
                    },
                )),
                _ => None,
            })
    }

    pub(super) fn field_path(self) -> String {
        self.path.iter().filter_map(|step| step.name()).join(".")
    }
}

impl<'p> Shapes<'p> {
    /// What to ask of a value so as to get `demand` of the piece that `steps` lead to.
    pub fn inside(&self, steps: &[Step<'p>], demand: Demand<'p>) -> Option<Demand<'p>> {
        let (most_steps, most_fields) = demand.mode.longest_path();
        // Only a walk of a recursive structure reads one field twice, or items of items of items.
        let is_plain = |step: &&Step<'p>| matches!(step, Step::Each | Step::Values | Step::Keys);
        let repeats = |step: &Step<'p>| {
            step.name().is_some()
                && demand.path.iter().any(|it| it.name() == step.name())
                && !step.is_content()
        };
        let fits = steps.len() + demand.path.len() <= most_steps
            && steps.iter().filter_map(|step| step.name()).count() + demand.names() <= most_fields
            && (demand.may_be_key() || !steps.contains(&Step::Keys))
            && !steps.iter().any(repeats)
            && steps.iter().chain(&*demand.path).filter(is_plain).count() <= 2;

        fits.then(|| Demand {
            path: self.path(steps, demand.path),
            ..demand
        })
    }

    /// The same for a piece that lies too deep, with as many of the outer steps as there is room for.
    pub fn towards(&self, steps: &[Step<'p>], demand: Demand<'p>) -> Option<Demand<'p>> {
        let known = demand
            .path
            .iter()
            .take_while(|it| **it != Step::Beyond)
            .count();
        (0..known).rev().find_map(|kept| {
            let path = self.path(
                &[&demand.path[..kept], &[Step::Beyond]].concat(),
                AccessPath::EMPTY,
            );
            self.inside(steps, Demand { path, ..demand })
        })
    }
}
