//! Code that runs only while something is still unset.

use super::ingredients;
use crate::source::ir::{self, Op, Operator};
use crate::source::resolve::Site;
use crate::source::shape::{Hop, Part, Role};

/// Whether a stored message is added only while its list is empty.
pub(in crate::source) fn is_first_turn(part: &Part) -> bool {
    part.role == Role::System && part.trail.first(Hop::Kept).is_some_and(is_once_guarded)
}

/// Whether a field is written only while it is still unset.
pub(in crate::source) fn is_once_guarded(write: Site) -> bool {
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

/// The write by which a branch on `condition` fills a global or a field of the receiver on first
/// use, so that later calls find it there. The branch gives `filled`, and its other side `old`.
pub(in crate::source) fn lazy_write<'p>(
    condition: Site<'p>,
    filled: Site<'p>,
    old: Site<'p>,
) -> Option<Site<'p>> {
    let filled = filled.origin();
    match (filled.op(), old.op()) {
        (&Op::Field(filled, _), &Op::Field(old, _)) => {
            lazy_write(condition, condition.to(filled), condition.to(old))
        }
        (Op::Store { .. }, _) => {
            (old.origin().is_receiver() && is_once_guarded(filled)).then_some(filled)
        }
        (_, Op::Name(_)) => tests_absence(condition, |it| it.origin() == old).then_some(filled),
        _ => None,
    }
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
