//! An atom, with what has happened to it on its way.

use std::hash::{Hash, Hasher};

use super::{Atom, Branches, Depth, Hop, Kind, Mode, Position, Shapes, Trail};
use crate::rules::source::API;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(in crate::source) struct Flags: u32 {
        /// Some requests lack it.
        const OPTIONAL = 1;
        /// What decides that is more than a message's role.
        const CHOSEN = 1 << 1;
        /// It is sent instead of other parts, which count for the prompt's size.
        const ALTERNATIVE = 1 << 2;
        /// It is there once for each of any number of items.
        const REPEATED = 1 << 3;
        /// It is made anew for each turn of a history.
        const RERENDERED = 1 << 4;
        /// The call that brings it about runs only past some limit, or after an error.
        const RARE = 1 << 5;

        /// It is not printed, but decides what is.
        const CONTROL = 1 << 6;
        /// It decides which tools are sent, or their order.
        const MEMBERSHIP = 1 << 7;
        /// It is only an argument of a function that could not be followed.
        const INDIRECT = 1 << 8;
        /// A step of its way is not proved.
        const GUESS = 1 << 9;
        /// It is part of a turn that is stored once.
        const STORED = 1 << 10;
        /// It stands for a list of turns.
        const LIST = 1 << 11;
        /// It is reached through an item of its list.
        const ELEMENT = 1 << 12;
        /// Turns that are quoted inside one text.
        const QUOTED = 1 << 13;
        /// Only its list's last item is read.
        const NEWEST = 1 << 14;
        /// Only its size is read.
        const LENGTH = 1 << 15;
        /// It is compared with a bound.
        const COMPARED = 1 << 16;
        /// A time in it is printed no finer than the hour, than the day, or not at all.
        const HOUR = 1 << 17;
        const DAY = 1 << 18;
        const TIMELESS = 1 << 19;
        /// The order that it gives is that of a map's keys.
        const KEYED = 1 << 20;
        /// Maps in it are serialised with their keys sorted.
        const KEYS_SORTED = 1 << 21;
        /// It is text by now, so that no later sorting reaches its keys.
        const SERIALIZED = 1 << 25;
        /// It is made only where a value is missing.
        const FALLBACK = 1 << 22;
        /// Its items have been sorted since.
        const SORTED = 1 << 23;
        /// It belongs to a tool that is loaded on demand.
        const DEFERRED = 1 << 24;
        /// It is in a field of one of the many objects of a class, and which one is not known.
        const ANY_OBJECT = 1 << 26;
        /// A time in it is counted from another.
        const ELAPSED = 1 << 27;
        /// It is what one of several callers passes, and another part may be from another of them.
        const MERGED = 1 << 28;
        /// A function picks it for what a pattern matches in text that is written elsewhere.
        const MATCHED = 1 << 29;
        /// It goes with other text than that which counts for its prompt's size.
        const UNCOUNTED = 1 << 30;
        /// It is from a file of settings that a user may pick instead of one that the code names.
        const PRESET = 1 << 31;
    }
}

impl Flags {
    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::empty() }
    }

    /// Those that say how often a part is there, and not what it is.
    pub const PRESENCE: Self = Self::OPTIONAL
        .union(Self::CHOSEN)
        .union(Self::ALTERNATIVE)
        .union(Self::REPEATED)
        .union(Self::RERENDERED)
        .union(Self::RARE)
        .union(Self::FALLBACK)
        .union(Self::ANY_OBJECT)
        .union(Self::MERGED)
        .union(Self::MATCHED)
        .union(Self::PRESET)
        .union(Self::GUESS);
}

/// The role of the message that a part was first put in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::source) enum Role {
    #[default]
    None,
    System,
    User,
    /// The model's, or a tool's.
    Reply,
    /// Whatever the function's caller passes at this position.
    Parameter(u8),
}

impl Role {
    pub fn named(word: &str) -> Option<Self> {
        let roles = [
            (&API.system_roles, Self::System),
            (&API.user_roles, Self::User),
            (&API.reply_roles, Self::Reply),
        ];
        roles
            .into_iter()
            .find_map(|(words, role)| words.has(word).then_some(role))
    }
}

/// When a value is made, relative to the call that sends it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::source) enum Drawn {
    /// On the way to the call, unless that whole way turns out to be taken less often.
    #[default]
    OnTheWay,
    /// By a callback that a framework runs for each request.
    ForEachRequest,
    /// Before a loop that repeats the call.
    BeforeLoop,
    /// Whenever the first field on its trail is written.
    WhenKept,
    /// Once in a process.
    Once,
}

#[derive(Clone, Copy)]
pub(in crate::source) struct Part<'p> {
    pub atom: &'p Atom<'p>,
    pub flags: Flags,
    pub role: Role,
    pub drawn: Drawn,
    pub trail: Trail<'p>,
    pub branches: Branches<'p>,
}

impl<'p> Part<'p> {
    pub(super) fn of(atom: &'p Atom<'p>) -> Self {
        Self {
            atom,
            flags: Flags::empty(),
            role: Role::None,
            drawn: Drawn::default(),
            trail: Trail::default(),
            branches: Branches::default(),
        }
    }

    pub fn kind(self) -> Kind<'p> {
        self.atom.kind
    }

    pub fn has(self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.atom, other.atom)
    }

    /// Whether it is a marker on a list's item that is not known.
    pub fn marks_any_item(self) -> bool {
        matches!(self.kind(), Kind::Marker(marker) if marker.position == Position::AnyItem)
    }

    /// Whether a caller still has to fill it in.
    pub fn is_open(self) -> bool {
        matches!(
            self.kind(),
            Kind::Parameter(..) | Kind::Captured(_) | Kind::Carried(_) | Kind::Marker(_)
        ) || matches!(self.role, Role::Parameter(_))
    }

    /// The slowest place that it has passed decides when it is made.
    pub fn made(mut self, drawn: Drawn) -> Self {
        self.drawn = match (self.drawn, drawn) {
            (Drawn::OnTheWay, _) | (Drawn::BeforeLoop, Drawn::WhenKept | Drawn::Once) => drawn,
            (own, _) => own,
        };
        self
    }

    /// This part, standing in for the reference `outer`.
    pub fn within(self, outer: Self, shapes: &Shapes<'p>) -> Self {
        let part = Self {
            trail: self.trail_within(outer, shapes),
            ..self.under(outer)
        };
        part.on(outer.branches, shapes)
    }

    /// This part on a side of some choices, if that can matter to a prompt's size or to its map.
    pub fn on(self, sides: Branches<'p>, shapes: &Shapes<'p>) -> Self {
        let is_stored_turn = self.has(Flags::STORED) && self.role != Role::System;
        let is_shown = match self.kind() {
            Kind::Constant | Kind::BlockEnd | Kind::Otherwise(_) => false,
            kind => kind
                .demand()
                .is_none_or(|it| it.depth != Depth::Local && it.mode.has_content()),
        };
        if sides.is_empty()
            || !is_shown
            || is_stored_turn
            || self.has(Flags::CONTROL | Flags::INDIRECT)
        {
            return self;
        }
        Self {
            branches: self.branches.within(sides, shapes),
            ..self
        }
    }

    fn trail_within(self, outer: Self, shapes: &Shapes<'p>) -> Trail<'p> {
        match self.kind() {
            Kind::Text(_)
                if outer.role == Role::System
                    && outer.trail.has(Hop::Kept)
                    && !self.trail.has(Hop::Kept) =>
            {
                outer.trail
            }
            Kind::Text(_) | Kind::Constant | Kind::Otherwise(_) | Kind::BlockEnd | Kind::Tool => {
                self.trail
            }
            _ => shapes.then(self.trail, outer.trail),
        }
    }

    /// The same, but for its trail and its branches.
    pub fn under(self, outer: Self) -> Self {
        // A converter's role is only that of the message that it was given.
        let keeps_role =
            self.role != Role::None || self.has(Flags::ELEMENT) && !self.has(Flags::QUOTED);
        Self {
            role: if keeps_role { self.role } else { outer.role },
            ..self.flagged(outer.flags).made(outer.drawn)
        }
    }

    /// With those of `flags` that say anything of such a part. The others would only tell it
    /// apart from itself.
    pub fn flagged(mut self, mut flags: Flags) -> Self {
        let of_time = Flags::HOUR | Flags::DAY | Flags::TIMELESS | Flags::ELAPSED;
        let of_order = Flags::KEYS_SORTED | Flags::KEYED | Flags::SORTED | Flags::SERIALIZED;
        let of_size = Flags::LENGTH | Flags::COMPARED | Flags::NEWEST;
        // What is done to a list of messages leaves its system text as it is.
        if self.role == Role::System {
            flags -= Flags::ELEMENT | Flags::QUOTED | Flags::SORTED | of_time | of_size;
        }
        if self.has(Flags::SERIALIZED) {
            flags -= Flags::KEYS_SORTED;
        }
        self.flags |= flags;
        self.flags -= match self.kind() {
            kind if kind
                .demand()
                .is_some_and(|it| matches!(it.mode, Mode::Turns | Mode::Message)) =>
            {
                of_time | of_size | Flags::FALLBACK | Flags::KEYED | Flags::KEYS_SORTED
            }
            kind if kind.is_fixed() => of_time | of_order | of_size | Flags::MEMBERSHIP,
            Kind::Clock | Kind::Random | Kind::Chance => of_order | of_size,
            Kind::Setting | Kind::State => of_time | of_order | of_size,
            Kind::Input(_) | Kind::Live(_) | Kind::Unseen(..) | Kind::Grows | Kind::Counter => {
                of_time | Flags::KEYED | Flags::SORTED
            }
            _ if self.has(Flags::CONTROL | Flags::INDIRECT) => {
                of_time | of_order | Flags::ELEMENT | Flags::QUOTED
            }
            _ => Flags::empty(),
        };
        self
    }
}

/// Parts that differ only in their presence or their way are the same part.
impl PartialEq for Part<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.is(*other)
            && self.role == other.role
            && Flags::PRESENCE.contains(self.flags ^ other.flags)
    }
}

impl Eq for Part<'_> {}

impl Hash for Part<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.atom, state);
        (self.flags - Flags::PRESENCE, self.role).hash(state);
    }
}
