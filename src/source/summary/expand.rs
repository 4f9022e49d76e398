//! Follows a value's references, to its callers, fields and globals, until only leaves are left.
//!
//! The objects of a class share their fields, so each field on a way merges values that no one
//! request has together. Past a field, only what can still make a finding is followed.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Engine;
use crate::source::resolve::Merging;
use crate::source::shape::Atom;
use crate::source::shape::{
    Branches, Demand, Depth, Drawn, Flags, Kind, Mode, Part, Role, Trail, Unseen, Value, Values,
};

/// A longer way through fields reaches most of a large program.
const MOST_FIELDS_ON_A_WAY: u8 = 3;
/// A field that leads to more leaves is widened.
const LONGEST_FIELD: usize = 128;

/// The fields that a way has passed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Way {
    fields: u8,
    /// One of them held text, and not a list or a whole prompt.
    has_text: bool,
    /// Its only field is set once, by a constructor, and so passes a value on as a parameter does.
    is_argument: bool,
}

impl<'p> Engine<'p> {
    pub fn expand(&self, value: &[Part<'p>]) -> Value<'p> {
        self.expand_from(value, Merging::default())
    }

    /// Each leaf once, in order. A reference that is met again adds nothing, which ends any circle.
    pub fn expand_from(&self, value: &[Part<'p>], merging: Merging) -> Value<'p> {
        self.walk(value, None, Way::default(), merging)
    }

    fn walk(
        &self,
        value: &[Part<'p>],
        outer: Option<Part<'p>>,
        way: Way,
        merging: Merging,
    ) -> Value<'p> {
        let (mut seen, mut leaves) = (Seen::default(), Value::new());
        let mut levels = vec![(value.iter(), outer, merging)];
        while let Some((parts, outer, merging)) = levels.last_mut() {
            let (outer, merging) = (*outer, *merging);
            let Some(&inner) = parts.next() else {
                levels.pop();
                continue;
            };
            let part = outer.map_or(inner, |outer| inner.under(outer));
            if outer.is_some_and(|outer| is_unsent(inner, outer))
                || is_remote(part)
                || !seen.is_new(part, merging)
            {
                continue;
            }
            if is_settled(part) {
                continue;
            }
            let part = outer.map_or(inner, |outer| inner.within(outer, &self.shapes));
            match part.kind() {
                _ if is_too_far(part, way) || is_kept_for_turn(part, way) => {
                    leaves.extend(self.left_out(part))
                }
                Kind::Field(..) => {
                    let (presence, found) = self.leaves_of(part, way);
                    let new = found
                        .iter()
                        .filter(|it| seen.is_new(it.under(presence), merging));
                    leaves.extend(new.map(|leaf| leaf.within(presence, &self.shapes)));
                }
                kind => match merging.and(self.merging_at(kind)) {
                    Some(merging) => match self.referent(self.no_deeper_than_stored(part, way)) {
                        Some(parts) => {
                            let is_merged = self.merging_at(kind) > Merging::default();
                            let outer = as_outer(part).flagged(Flags::MERGED.when(is_merged));
                            levels.push((parts.iter(), Some(outer), merging))
                        }
                        None => leaves.push(part),
                    },
                    None => leaves.extend(self.left_out(part)),
                },
            }
        }
        leaves
    }

    fn merging_at(&self, reference: Kind<'p>) -> Merging {
        match reference {
            Kind::Parameter(function, index, demand)
                if demand.last_member(index.is_some()).is_none() =>
            {
                self.resolver.merging_of(function)
            }
            _ => Merging::default(),
        }
    }

    /// All that a field leads to, and what of `field` those leaves lack. Most requests of a large
    /// program reach the same few fields.
    fn leaves_of(&self, field: Part<'p>, way: Way) -> (Part<'p>, Rc<[Part<'p>]>) {
        let is_text = field
            .kind()
            .demand()
            .is_some_and(|it| matches!(it.mode, Mode::Text | Mode::Causes));
        // Two pooled fields of text may well be of objects that never meet.
        let field = field.flagged(Flags::GUESS.when(is_text && way.has_text));
        let is_argument = match field.kind() {
            Kind::Field(class, name, demand)
                if way.fields == 0 && demand.depth == Depth::Printed =>
            {
                !field.has(Flags::STORED | Flags::QUOTED) && self.resolver.is_set_once(class, name)
            }
            _ => false,
        };
        let way = Way {
            is_argument,
            fields: way.fields + 1,
            has_text: way.has_text || is_text,
        };
        let bare = Part {
            flags: field.flags
                - (Flags::PRESENCE - Flags::RERENDERED - Flags::GUESS - Flags::ANY_OBJECT),
            trail: Trail::default(),
            branches: Branches::default(),
            ..field
        };
        let leaves = self
            .fields
            .get((bare.atom, bare.flags, bare.role, bare.drawn, way), || {
                let written = self.referent(bare).unwrap_or_default();
                widened(self.walk(
                    written,
                    Some(as_outer(bare)),
                    way,
                    Merging::after(way.fields),
                ))
                .into()
            });
        let presence = Part {
            flags: field.flags & Flags::PRESENCE,
            role: Role::None,
            ..field
        };
        (presence, leaves)
    }

    /// A turn that has been kept in a field is an old one, whatever it was made from.
    fn no_deeper_than_stored(&self, part: Part<'p>, way: Way) -> Part<'p> {
        match part.kind() {
            Kind::Parameter(function, index, demand)
                if way.fields > 0 && !way.is_argument && demand.depth == Depth::Printed =>
            {
                let local = Demand {
                    depth: Depth::Local,
                    ..demand
                };
                let local = self
                    .shapes
                    .part(Kind::Parameter(function, index, local), part.atom.site);
                Part {
                    atom: local.atom,
                    ..part
                }
            }
            _ => part,
        }
    }

    /// What says that a reference was not followed, if it stood for something that is sent.
    fn left_out(&self, reference: Part<'p>) -> Value<'p> {
        let is_sent =
            !reference.has(Flags::CONTROL | Flags::INDIRECT | Flags::QUOTED | Flags::STORED);
        // What a parser has put in a field is an input, which stands beside it.
        let is_input = matches!(reference.kind(), Kind::Field(class, name, _) if is_sent && self.resolver.is_filled_out_of_sight(class, name));
        let demand = reference
            .kind()
            .demand()
            .filter(|it| is_sent && !is_input && it.mode != Mode::Causes);
        let site = reference.trail.first_site().unwrap_or(reference.atom.site);
        let unseen = demand.map(|demand| self.shapes.unseen(Unseen::Depth, site, demand));
        unseen.unwrap_or_default().each(|part| Part {
            branches: reference.branches,
            ..part.under(reference)
        })
    }
}

/// The parts that a walk has met. One that was met by a sure way is not wanted again as a guess,
/// but a reference is by a way that can follow it further.
#[derive(Default)]
struct Seen<'p>(FxHashMap<(*const Atom<'p>, Flags, Role), [Option<Merging>; 2]>);

impl<'p> Seen<'p> {
    fn is_new(&mut self, part: Part<'p>, merging: Merging) -> bool {
        let leads_on = matches!(part.kind(), Kind::Parameter(..) | Kind::Group(_));
        let merging = if leads_on {
            merging
        } else {
            Merging::default()
        };
        let (key, is_guess) = (key_of(part), part.has(Flags::GUESS));
        let key = (
            std::ptr::from_ref(key.atom),
            key.flags - Flags::PRESENCE,
            key.role,
        );
        let ways = self.0.entry(key).or_default();
        let is_new = !ways[..=usize::from(is_guess)]
            .iter()
            .flatten()
            .any(|it| *it <= merging);
        if is_new {
            ways[usize::from(is_guess)] = Some(merging);
        }
        is_new
    }
}

/// A reference, as it bears on the parts that it stands for. Those have the role that their caller passes.
fn as_outer(reference: Part) -> Part {
    match reference.role {
        Role::Parameter(_) => Part {
            role: Role::None,
            ..reference
        },
        _ => reference,
    }
}

/// A field that many places write may hold anything. Its causes of change and the text that may
/// lead a prompt are all kept, and its first leaves stand for the rest.
fn widened(leaves: Value) -> Value {
    let is_telling = |part: &Part| match part.kind() {
        Kind::Text(_) if !matches!(part.role, Role::User | Role::Reply) => {
            !part.has(Flags::STORED | Flags::QUOTED)
        }
        Kind::Text(_) | Kind::Tool => !part.has(Flags::ALTERNATIVE | Flags::STORED | Flags::GUESS),
        Kind::Input(_) | Kind::Live(_) | Kind::Unseen(..) | Kind::State => false,
        Kind::Constant | Kind::Setting | Kind::BlockEnd | Kind::Otherwise(_) => false,
        _ => true,
    };
    // Turns do not crowd out system text, nor conditions what is printed.
    let mut counts = [[0; 2]; 2];
    leaves.only(|part| {
        let is_aside = part.has(Flags::CONTROL | Flags::INDIRECT);

        let count = &mut counts[usize::from(part.role == Role::System)][usize::from(is_aside)];
        *count += 1;
        *count <= LONGEST_FIELD || is_telling(part)
    })
}

/// Whether a reference lies beyond what is followed past the fields on its way.
fn is_too_far(part: Part, way: Way) -> bool {
    let Some(demand) = part.kind().demand().filter(|_| way.fields > 0) else {
        return false;
    };
    let is_list = matches!(demand.mode, Mode::Turns | Mode::Message);
    match part.kind() {
        _ if is_list && way.has_text => true,
        Kind::Field(..) | Kind::Parameter(..) if !is_list && part.has(Flags::QUOTED) => {
            demand.mode != Mode::Tool
        }
        // A history may be quoted on its way from the one field that keeps it to another.
        _ if demand.mode == Mode::Turns
            && way.fields == 1
            && !part.has(Flags::STORED)
            && demand.depth == Depth::Full
            && (matches!(part.kind(), Kind::Field(..)) || demand.last_member(false).is_some()) =>
        {
            false
        }
        // Of turns that are quoted or stored, only the list that they are in matters.
        Kind::Field(..) if is_list && part.has(Flags::QUOTED | Flags::STORED) => true,
        // Data that one record holds of another could only make a note.
        Kind::Field(..) | Kind::Parameter(..)
            if way.has_text
                && demand.depth != Depth::Definition
                && part.has(Flags::GUESS | Flags::ANY_OBJECT)
                && !demand.path.is_empty() =>
        {
            true
        }
        Kind::Field(..) => way.fields >= MOST_FIELDS_ON_A_WAY || demand.depth == Depth::Printed,
        Kind::Parameter(..) | Kind::Global(_) if is_list => {
            part.has(Flags::QUOTED) || part.has(Flags::STORED) && !demand.path.is_empty()
        }
        Kind::Parameter(..) if way.is_argument && demand.depth == Depth::Printed => false,
        // The items of data that has been kept twice, or for a turn, are state wherever they came from.
        Kind::Parameter(..) if demand.mode == Mode::Text => {
            demand.names() < demand.path.len() && (way.fields > 1 || demand.depth != Depth::Full)
                || matches!(demand.depth, Depth::Printed | Depth::Local)
        }
        _ => false,
    }
}

/// What tells a part from those that have been met. A list of turns is converted, sorted and quoted
/// in many ways, and holds the same in each.
fn key_of(part: Part) -> Part {
    match part
        .kind()
        .demand()
        .is_some_and(|demand| demand.mode == Mode::Turns)
    {
        true if part.role == Role::System => Part {
            flags: part.flags & Flags::STORED,
            ..part
        },
        true => Part {
            flags: part.flags & (Flags::STORED | Flags::QUOTED),
            role: Role::None,
            ..part
        },
        false => part,
    }
}

/// Whether a part says nothing of a request. A stored turn's text was fixed when it was stored,
/// but a user's is still wanted, since system text may be looked up with it.
fn is_settled(part: Part) -> bool {
    let is_converted = part.has(Flags::ELEMENT) && !part.has(Flags::QUOTED);
    match (part.kind(), part.role) {
        (Kind::Marker(_) | Kind::Unmark, _) => false,
        (Kind::Constant | Kind::Otherwise(_) | Kind::BlockEnd, _)
            if part.has(Flags::CONTROL | Flags::QUOTED) =>
        {
            true
        }
        (Kind::Constant | Kind::Otherwise(_), _) if part.has(Flags::STORED) => true,
        (Kind::Constant, _) if part.has(Flags::OPTIONAL) => true,
        _ if !part.has(Flags::STORED) => false,
        (_, Role::System) if !is_converted => false,
        (_, Role::Reply) if !is_converted => true,
        _ => part.has(Flags::CONTROL | Flags::INDIRECT),
    }
}

/// Whether a reference is to what was put in a field that a turn prints. It is no part of any prefix.
fn is_kept_for_turn(part: Part, way: Way) -> bool {
    let (Kind::Global(demand) | Kind::Parameter(.., demand)) = part.kind() else {
        return false;
    };
    matches!(part.drawn, Drawn::WhenKept | Drawn::Once)
        && matches!(demand.depth, Depth::Printed | Depth::Local)
        && !part.has(Flags::CONTROL | Flags::INDIRECT)
        && demand.mode == Mode::Text
        && part.role != Role::None
        && !way.is_argument
}

/// Whether a part is too far from the prompt to make it change: a condition of a lookup's argument,
/// or a field that only had a say when another field was written.
fn is_remote(part: Part) -> bool {
    let is_kept = matches!(part.drawn, Drawn::WhenKept | Drawn::Once);
    let is_aside = part.has(Flags::CONTROL | Flags::INDIRECT) && !part.has(Flags::MEMBERSHIP);
    match part.kind() {
        _ if part.flags.contains(Flags::CONTROL | Flags::INDIRECT)
            && part.kind() != Kind::Counter =>
        {
            is_kept || matches!(part.kind(), Kind::Field(..) | Kind::Global(_))
        }

        Kind::Field(.., demand) | Kind::Global(demand) | Kind::Parameter(.., demand) if is_kept => {
            is_aside || demand.mode == Mode::Causes && part.has(Flags::CONTROL)
        }
        _ => is_aside && part.has(Flags::RERENDERED) && part.role != Role::System,
    }
}

/// Whether a part is lost in the use that is made of its reference.
fn is_unsent(part: Part, reference: Part) -> bool {
    // What only decides, or is only handed to a library, is not itself sent.
    let is_aside = reference.has(Flags::CONTROL | Flags::INDIRECT)
        || reference
            .kind()
            .demand()
            .is_some_and(|it| it.mode == Mode::Causes);
    // Of quoted turns only the list that they come from matters.
    let is_turn = |role| matches!(role, Role::User | Role::Reply);
    is_aside && part.kind().is_fixed()
        || reference.has(Flags::QUOTED)
            && (is_turn(part.role) || part.role == Role::System && is_turn(reference.role))
}
