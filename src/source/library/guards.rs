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
        return write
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
    keeps_old
        || write
            .conditions()
            .any(|condition| tests_absence(condition, is_it))
}

fn tests_absence(condition: Site, is_it: impl Fn(Site) -> bool) -> bool {
    let is_test = |site: &Site| match site.op() {
        Op::Operation(Operator::Not, _) => site
            .operands()
            .any(|inner| inner.last_name().is_some() && is_it(inner)),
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
