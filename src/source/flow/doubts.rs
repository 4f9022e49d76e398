//! How far the way from a value to a model call can be trusted.
//!
//! Objects, and the places in a list, are told apart only roughly, so a long way may be no real one.

use super::taint::{Hop, Taint};
use crate::source::facts::Cause;
use crate::source::form::TOP_LEVEL;
use crate::source::program::Routine;

/// How many objects may keep a value on its way.
const MOST_OBJECTS: usize = 2;
/// How many functions it may go through.
const FURTHEST: usize = 8;
const FURTHEST_HISTORY: usize = 10;
/// Among the messages it matters only in some turns, and each function blurs which turn it is in.
const FURTHEST_IN_EVERY_TURN: usize = 4;
const FURTHEST_IN_ONE_TURN: usize = 2;
/// How many calls and returns may lie behind a cause that is itself only likely.
const FURTHEST_UNPROVEN: usize = 3;

/// The messages that a value is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turns {
    None,
    One,
    /// It is made anew for each stored turn.
    Every,
}

/// Whether the way is partly a guess, or none if it is too doubtful to mention.
pub(super) fn is_guess(taint: &Taint, cause: Cause, turns: Turns) -> Option<bool> {
    let trail = &taint.trail;
    let objects = trail
        .hops()
        .into_iter()
        .filter(|(site, hop)| matches!(hop, Hop::Kept(_)) && site.routine().id != TOP_LEVEL);
    let is_long = match (cause, turns) {
        _ if objects.count() > MOST_OBJECTS => true,
        (Cause::Json { varies: false } | Cause::Growth, _) => trail.crossings() > FURTHEST_UNPROVEN,
        (Cause::Trim(_) | Cause::Edit(_), _) => trail.functions() > FURTHEST_HISTORY,
        (_, Turns::Every) => trail.functions() > FURTHEST_IN_EVERY_TURN,
        (_, Turns::One) => trail.functions() > FURTHEST_IN_ONE_TURN,
        (_, Turns::None) => trail.functions() > FURTHEST,
    };
    let doubts = [is_long, trail.guessed, cause == Cause::Growth];
    (doubts.iter().filter(|&&doubt| doubt).count() < 2).then_some(is_long || trail.guessed)
}

/// Whether the loop in `looping` that adds to a value is seen to be the one that calls the model.
/// It is not if it has handed its result back, or if it only passes something to the code that adds.
pub(super) fn is_around_call<'p>(added: &Taint<'p>, looping: Routine<'p>) -> bool {
    let writer = added.site.routine();
    let mut parameters = writer.function().parameters.iter();
    let only_returns = writer.unit.module == looping.unit.module
        && parameters.all(|parameter| parameter.changed.is_none());
    (writer == looping || writer.id == TOP_LEVEL || only_returns)
        && !added.trail.is_returned_by(looping)
}
