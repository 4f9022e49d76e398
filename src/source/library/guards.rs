//! Code that runs only while something is still unset, or once it has expired.

use super::entries::{fills_entry, is_missing, table_of};
use super::{Call, Evaluator, ingredients, tests_in};
use crate::rules::source::Behaviour;
use crate::source::ir::{self, Op, Operator};
use crate::source::resolve::{FunctionRef, Site, dotted_path};
use crate::source::shape::{Drawn, Hop, Part, Role, Value, Values};

impl<'p> dyn Evaluator<'p> + '_ {
    /// What a call such as `setdefault` puts in a place that is empty, where later calls find it.
    pub(super) fn filled_in(&self, call: Call<'p>, made: Value<'p>) -> Value<'p> {
        match call.subject.filter(|it| is_lasting(*it, call.site)) {
            None => made,
            Some(cell) if call.behaviour == Behaviour::Fill && is_global(cell) => {
                made.made(Drawn::Once)
            }
            Some(_) => made.kept_at(call.site, self.shapes()),
        }
    }
}

/// Whether a stored message is added only while its list is empty.
pub(in crate::source) fn is_first_turn(part: &Part) -> bool {
    part.role == Role::System && part.trail.first(Hop::Kept).is_some_and(is_once_guarded)
}

/// Whether a field is written only while it is still unset.
pub(in crate::source) fn is_once_guarded(write: Site) -> bool {
    if fills_entry(write) || write.function().outwards().any(is_run_once) {
        return true;
    }
    let (Op::Store { path, .. } | Op::Called { path, .. }) = write.op() else {
        let keeps_old = matches!(write.op(), Op::Operation(Operator::Or, _))
            && write.operands().next().is_some_and(is_global);
        return keeps_old
            || write
                .conditions()
                .any(|condition| tests_absence(condition, |_| true));
    };
    let field = path.iter().find_map(|step| match step {
        ir::Step::Field(name) => Some(&**name),
        _ => None,
    });
    let is_it = |site: Site| field.is_some() && site.last_name() == field;
    let keeps_old = matches!(write.op(), Op::Store { value: Some(value), .. }
        if matches!(write.to(*value).op(), Op::Operation(Operator::Or, sides) if sides.first().is_some_and(|&old| is_it(write.to(old)))));
    let result = write.to(write.function().ir().result);
    let returns_old = matches!(*result.op(), Op::Choice { condition, then, .. }
        if then < write.node && is_it(write.to(then)) && ingredients(write.to(condition)).into_iter().any(is_it));
    keeps_old
        || returns_old
        || write
            .conditions()
            .any(|condition| tests_absence(condition, is_it))
}

/// The write by which a branch fills a global or a field of the receiver on first use or on expiry,
/// so that later calls find it there. The branch gives `filled`, and its other side `old`.
pub(in crate::source) fn lazy_write<'p>(filled: Site<'p>, old: Site<'p>) -> Option<Site<'p>> {
    let filled = Some(filled.definition())
        .filter(|it| fills_entry(*it))
        .unwrap_or(filled.origin());
    match (filled.op(), old.op()) {
        (&Op::Field(base, _), &Op::Field(old_base, _)) => {
            lazy_write(filled.to(base), old.to(old_base))
        }
        (Op::Store { .. } | Op::Called { .. }, _) if fills_entry(filled) => {
            is_lasting(old, filled).then_some(filled)
        }
        (Op::Store { .. }, _) => (old.origin().is_receiver() && is_once_guarded(filled)
            || is_lasting(old, filled) && is_refresh(filled))
        .then_some(filled),
        _ if let Op::Name(name) = old.origin().op() => {
            let is_it = |it: Site| it.last_name() == Some(name);
            let is_written = |(global, last): &(ir::Name, _)| {
                global == name && ingredients(filled.to(*last)).contains(&filled)
            };
            let is_rare =
                is_refresh(filled) || filled.conditions().any(|it| tests_absence(it, is_it));
            (is_rare && filled.function().ir().writes.iter().any(is_written)).then_some(filled)
        }
        // `entry = table.get(key)`, and where that is missing, a new one is made and stored.
        _ => {
            let table = table_of(old).filter(|it| is_lasting(*it, filled))?;
            let is_stored = filled.users().any(|it| match *it.op() {
                Op::Call { .. } => it
                    .receiver()
                    .is_some_and(|it| it.last_name() == table.last_name()),
                ref op => matches!(op, Op::Store { .. }),
            });
            (is_stored && (is_missing(filled, table.last_name()) || is_refresh(filled)))
                .then_some(filled)
        }
    }
}

/// The write of `table[key] ??= value`, given the expression that it stores.
pub(in crate::source) fn filling_with(either: Site<'_>) -> Option<Site<'_>> {
    let table = table_of(either.operands().next()?)?;
    (either.user()).filter(|&it| fills_entry(it) && is_lasting(table, it))
}

/// Whether code runs only once a clock has passed some bound, as it does to renew what has expired.
pub(in crate::source) fn is_refresh(site: Site) -> bool {
    let is_clock = |it: &Site| {
        let behaviour = it
            .named()
            .and_then(|name| it.library().function(&dotted_path(name).join(".")));
        matches!(
            behaviour,
            Some(Behaviour::Clock | Behaviour::ClockOrSubject)
        )
    };
    // A loop's test of the time is a deadline, up to which every round runs.
    let own = site.conditions().filter(|it| it.loops().next().is_none());
    own.flat_map(tests_in).any(|test| {
        matches!(test.op(), Op::Operation(Operator::Order, _))
            && ingredients(test).iter().any(is_clock)
    })
}

/// Whether a closure is handed to the like of Go's `once.Do`.
pub(in crate::source) fn is_run_once(closure: FunctionRef) -> bool {
    closure.consumer().is_some_and(|call| {
        call.entries().len() == 1
            && call.receiver().is_some()
            && call.used_name() == call.library().once_runner.as_deref()
    })
}

/// Whether an expression lies in a global or in the receiver, and so outlives a run of the code at `user`.
fn is_lasting(place: Site, user: Site) -> bool {
    let outer = |site: &Site| match *site.op() {
        Op::Field(base, _) | Op::Index(base, _) => Some(base),
        _ => site.receiver().map(|it| it.node),
    };
    let places = std::iter::successors(Some(place.first_version()), |it| {
        Some(it.to(outer(it)?).first_version())
    });
    // What a handler is given as its state is shared with the others.
    let is_in_field = user.library().detached_methods
        && places.clone().any(|it| matches!(it.op(), Op::Field(..)));
    places.last().is_some_and(|it| {
        it.is_receiver()
            || matches!(it.op(), Op::Parameter(_)) && is_in_field
            || is_global(it)
            || it.function().is_top_level() && !user.function().is_top_level()
    })
}

fn is_global(variable: Site) -> bool {
    matches!(variable.origin().op(), Op::Name(_))
}

fn tests_absence(condition: Site, is_it: impl Fn(Site) -> bool) -> bool {
    let is_test = |site: &Site| match site.op() {
        Op::Operation(Operator::Not, _) => site
            .operands()
            .any(|inner| inner.is_named() && is_it(inner)),
        Op::Operation(Operator::Equal, _) => {
            site.operands().any(&is_it)
                && site.operands().any(|other| {
                    matches!(other.op(), Op::Nothing)
                        || matches!(other.op(), Op::Text(text) if text.is_empty())
                })
        }
        _ => false,
    };
    ingredients(condition).iter().any(is_test)
}
