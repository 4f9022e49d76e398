//! What varies in a value, where it was made, and the way that it has come since.

use std::rc::Rc;

use itertools::Itertools;

use super::frames::FrameId;
use crate::source::facts::{Certainty, Disorder, Grain, Lifetime};
use crate::source::form::TOP_LEVEL;
use crate::source::program::{Routine, Site};

const MOST_TAINTS: usize = 48;
const MOST_HOPS: usize = 48;

#[derive(Clone)]
pub(super) struct Taint<'p> {
    pub origin: Origin,
    pub site: Site<'p>,
    pub trail: Trail<'p>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Clock(Grain),
    Random,
    InboundId,
    /// `can_sort`: sorting the expression cannot raise, and changes only the order.
    Order {
        source: Disorder,
        can_sort: bool,
    },
    Json {
        varies: bool,
        can_sort: bool,
    },
    Counter,
    /// Added by a loop that is still running in this frame.
    Growth(FrameId),
    /// `is_ahead`: much shared text follows it.
    UserDetail {
        is_ahead: bool,
    },
    /// A condition, in the frame that tells what it depends on.
    Gate(FrameId),
    Trim(Certainty),
    Edit(Certainty),
}

impl<'p> Taint<'p> {
    pub fn new(origin: Origin, site: Site<'p>) -> Self {
        Self {
            origin,
            site,
            trail: Trail::default(),
        }
    }

    pub fn disorder(source: Disorder, can_sort: bool, site: Site<'p>) -> Self {
        Self::new(Origin::Order { source, can_sort }, site)
    }

    pub fn along(mut self, trail: &Trail<'p>) -> Self {
        self.trail = self.trail.then(trail);
        self
    }

    pub fn is_about_order(&self) -> bool {
        matches!(self.origin, Origin::Order { .. })
    }

    /// Whether it still means something once its collection is turned into text.
    pub fn outlives_collection(&self) -> bool {
        !matches!(
            self.origin,
            Origin::Gate(_) | Origin::Trim(_) | Origin::Edit(_)
        )
    }
}

/// Keeps one taint for each origin at each place: the one with the gravest way.
pub(super) fn add_taints<'p>(
    taints: &mut Vec<Taint<'p>>,
    more: impl IntoIterator<Item = Taint<'p>>,
) {
    for taint in more {
        let is_twin = |known: &Taint<'p>| {
            let are_gates = matches!(
                (known.origin, taint.origin),
                (Origin::Gate(_), Origin::Gate(_))
            );
            known.site == taint.site && (are_gates || known.origin == taint.origin)
        };
        match taints.iter().position(is_twin) {
            Some(twin) if taint.trail.outranks(&taints[twin].trail) => taints[twin] = taint,
            None if taints.len() < MOST_TAINTS => taints.push(taint),
            _ => {}
        }
    }
}

/// One step on a value's way.
#[derive(Clone, Copy)]
pub(super) enum Hop<'p> {
    /// A hash table is made or declared.
    Made,
    /// A map gets its keys in an order that varies.
    Filled,
    /// The part that a condition decides.
    Decided,
    /// Where the recent turns are told from the old.
    Boundary,
    Written,
    Returned(Routine<'p>),
    Passed(&'p str),
    Kept(&'p str),
}

#[derive(Clone, Default)]
pub(super) struct Trail<'p> {
    hops: Option<Rc<Hops<'p>>>,
    length: usize,
    pub lifetime: Lifetime,
    pub guessed: bool,
    /// It is in one of a conversation's turns, wherever an adapter then puts that.
    pub in_turn: bool,
}

enum Hops<'p> {
    One(Site<'p>, Hop<'p>),
    Both(Rc<Hops<'p>>, Rc<Hops<'p>>),
}

impl<'p> Trail<'p> {
    pub fn hop(site: Site<'p>, hop: Hop<'p>) -> Self {
        Self {
            hops: Some(Rc::new(Hops::One(site, hop))),
            length: 1,
            ..Self::default()
        }
    }

    pub fn lasting(self, lifetime: Lifetime) -> Self {
        Self { lifetime, ..self }
    }

    pub fn guessing(self, guessed: bool) -> Self {
        Self { guessed, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0 && !self.guessed && self.lifetime == Lifetime::Request
    }

    pub fn then(&self, next: &Self) -> Self {
        let (hops, length) = match (&self.hops, &next.hops) {
            (Some(first), Some(second)) if self.length + next.length <= MOST_HOPS => (
                Some(Rc::new(Hops::Both(first.clone(), second.clone()))),
                self.length + next.length,
            ),
            (Some(_), _) => (self.hops.clone(), self.length),
            (None, _) => (next.hops.clone(), next.length),
        };
        Self {
            hops,
            length,
            lifetime: self.lifetime.max(next.lifetime),
            guessed: self.guessed || next.guessed,
            in_turn: self.in_turn || next.in_turn,
        }
    }

    /// Whether it makes for a graver finding, or for an equal one by a shorter way.
    pub fn outranks(&self, other: &Self) -> bool {
        let rank = |trail: &Self| (trail.guessed, trail.lifetime, trail.length);
        rank(self) < rank(other)
    }

    /// How often it goes from one function or object to another.
    pub fn crossings(&self) -> usize {
        let is_crossing = |(site, hop): &(Site, Hop)| match hop {
            Hop::Kept(_) => site.routine().id != TOP_LEVEL,
            _ => matches!(hop, Hop::Returned(_) | Hop::Passed(_)),
        };
        self.hops().into_iter().filter(is_crossing).count()
    }

    /// How many functions it goes through, apart from those that it only goes into and out of.
    pub fn functions(&self) -> usize {
        let outermost = |(site, _): (Site<'p>, Hop)| site.routine().outwards().last();
        self.hops()
            .into_iter()
            .filter_map(outermost)
            .unique()
            .count()
    }

    pub fn is_returned_by(&self, routine: Routine<'p>) -> bool {
        let mut hops = self.hops().into_iter();
        hops.any(|(_, hop)| matches!(hop, Hop::Returned(from) if from == routine))
    }

    pub fn hops(&self) -> Vec<(Site<'p>, Hop<'p>)> {
        let (mut hops, mut pending) = (Vec::new(), Vec::from_iter(self.hops.as_deref()));
        while let Some(next) = pending.pop() {
            match next {
                Hops::One(site, hop) => hops.push((*site, *hop)),
                Hops::Both(first, second) => pending.extend([&**second, &**first]),
            }
        }
        hops
    }
}
