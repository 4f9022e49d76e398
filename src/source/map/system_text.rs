//! Finds a request's system text among its turns.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::arguments::Contents;
use super::layout::{Leaf, is_history, leaf};
use crate::source::library::is_first_turn;
use crate::source::resolve::Site;
use crate::source::shape::{Branches, Flags, Kind, Mode, Part, Position, Role, Value};

/// Where system text is read from a field or a global to which no value could be followed.
pub(super) fn lost_system_text<'p>(
    contents: &Contents<'p>,
    leaves: &Contents<'p>,
) -> Option<Site<'p>> {
    let is_kept = |part: &&Part<'p>| match part.kind() {
        Kind::Field(.., demand) | Kind::Parameter(_, None, demand) => {
            demand.mode.is_prose() && demand.mode != Mode::Turns
        }
        _ => false,
    };
    let system = contents
        .messages
        .iter()
        .filter(|it| it.role == Role::System);
    let mut own = contents
        .system
        .iter()
        .chain(system)
        .filter(|it| !it.has(Flags::OPTIONAL | Flags::CONTROL));
    let block = leaves
        .system
        .last()
        .filter(|_| leaves.system.iter().all(|it| it.kind().is_structure()))?;
    own.any(|it| is_kept(&it)).then_some(block.atom.site)
}

/// The given list whose system messages a converter copies, where those are all the system text.
pub(super) fn holder_of_system<'p>(leaves: &Contents<'p>) -> Option<Site<'p>> {
    let all = leaves.system.iter().chain(&leaves.messages);
    let mut own = all.filter(|it| it.role == Role::System).peekable();
    let is_copied = own.peek().is_some() && own.all(|it| it.kind().is_structure());
    let has_text = leaves
        .system
        .iter()
        .any(|it| matches!(it.kind(), Kind::Text(_)));
    let is_given = |it: &&Part| {
        matches!(it.kind(), Kind::Input(_)) && it.flags.contains(Flags::LIST | Flags::ELEMENT)
    };
    let list = leaves.messages.iter().find(is_given);
    list.filter(|_| is_copied && !has_text)
        .map(|it| it.atom.site)
}

/// The system messages that lead a list, and the rest. Those that are in `known` are in neither.
pub(super) fn split_off_system<'p>(
    messages: Value<'p>,
    known: &Value<'p>,
) -> (Value<'p>, Value<'p>) {
    let known: FxHashSet<Leaf> = known.iter().map(leaf).collect();
    let mut opening = FxHashSet::default();
    let (mut system, mut turns, mut has_begun) = (Value::new(), Value::new(), false);
    let mut may_have_begun = false;
    let has_system = messages.iter().any(|part| part.role == Role::System);
    for part in messages {
        let leads = !has_begun && !part.has(Flags::STORED) || is_first_turn(&part);
        match (part.kind(), part.role) {
            (Kind::Marker(marker), _)
                if marker.position == Position::First && has_system && known.is_empty() =>
            {
                system.push(part)
            }
            (_, Role::System) if known.contains(&leaf(&part)) => {}
            // It opens a new history, which stands in for a stored one that it has opened too.
            (_, Role::System) if has_begun && opening.contains(&leaf(&part)) => {}
            // A system message that follows the turns of some requests may be a note among them.
            (_, Role::System) if leads => {
                let is_late =
                    may_have_begun && !is_first_turn(&part) && !part.has(Flags::RERENDERED);
                opening.insert(leaf(&part));
                system.push(part.flagged(Flags::GUESS.when(is_late)));
            }
            (Kind::Otherwise(_), _) => {
                (has_begun, may_have_begun) = (false, false);
                turns.push(part);
            }
            (kind, _) => {
                let is_turn =
                    !kind.is_structure() && !matches!(kind, Kind::Cut(_) | Kind::Order(_));
                may_have_begun |= is_history(&part) && !part.has(Flags::ELEMENT);
                has_begun |= is_turn
                    && !part
                        .has(Flags::OPTIONAL | Flags::CONTROL | Flags::QUOTED | Flags::INDIRECT);
                turns.push(part);
            }
        }
    }
    (system, turns)
}

/// Where nothing else is system text, one of the system messages that are added to the history is
/// likely its first turn. That is taken to be the longest, and the others' text is an alternative.
pub(super) fn take_first_system_message<'p>(messages: &mut Value<'p>) -> Value<'p> {
    let is_said = |part: &Part| {
        !matches!(part.role, Role::None | Role::System)
            && !part.has(Flags::STORED | Flags::OPTIONAL)
    };
    let before_any_turn = messages.iter().take_while(|part| !is_said(part)).count();
    let is_text = |part: &Part| part.role == Role::System && part.kind() != Kind::BlockEnd;
    let runs = (0..before_any_turn).chunk_by(|&at| is_text(&messages[at]));
    let runs = runs.into_iter().filter(|(is_text, _)| *is_text);
    let runs = runs.map(|(_, run)| run.collect_vec()).collect_vec();
    let length = |&at: &usize| match messages[at].kind() {
        Kind::Text(text) => text.0.len(),
        _ => 0,
    };
    let Some(first) = runs
        .iter()
        .rev()
        .max_by_key(|run| run.iter().map(length).sum::<usize>())
    else {
        return Value::new();
    };
    let others = runs
        .iter()
        .filter(|run| *run != first)
        .flatten()
        .filter(|at| length(at) > 0);
    let others: Value = others
        .map(|&at| Part {
            branches: Branches::default(),
            ..messages[at].flagged(Flags::ALTERNATIVE)
        })
        .collect();
    let guessed = |part: Part<'p>| Part {
        flags: (part.flags - Flags::STORED) | Flags::GUESS,
        ..part
    };
    let first = messages.drain(first[0]..first[0] + first.len());
    first.chain(others).map(guessed).collect()
}
