//! Look-ups in a table, and the writes that fill in what they miss.

use crate::rules::source::Behaviour;
use crate::source::ir::{self, Op, Operator};
use crate::source::resolve::{Site, with_stack};

/// Whether a write sets an entry of a table as a whole.
pub(in crate::source) fn sets_entry(write: Site) -> bool {
    match write.op() {
        Op::Store { path, .. } => matches!(path.last(), Some(ir::Step::Index(_))),
        &Op::Called { call, .. } => {
            let name = write.to(call).used_name();
            name.and_then(|it| write.library().method(it)) == Some(Behaviour::Insert)
        }
        _ => false,
    }
}

/// Whether a write gives a table an entry only where it has none under that key.
pub(in crate::source) fn fills_entry(write: Site) -> bool {
    let by_call = |call: Site| match call.library().method(call.used_name()?)? {
        Behaviour::Fill | Behaviour::Default => Some(true),
        Behaviour::Insert => Some(is_missing(call, call.receiver()?.last_name())),
        _ => None,
    };
    match write.op() {
        Op::Call { .. } => by_call(write).unwrap_or(false),
        Op::Called { call, argument, .. } => {
            argument.is_none() && by_call(write.to(*call)).unwrap_or(false)
        }
        Op::Store { path, value, .. } => {
            let table = match &path[..] {
                [.., ir::Step::Field(name), ir::Step::Index(_)] => Some(&**name),
                [ir::Step::Index(_)] => write.first_version().last_name(),
                _ => None,
            };
            // `table[key] ??= value`
            let old = value.map(|it| write.to(it));
            let old = old.filter(|it| matches!(it.op(), Op::Operation(Operator::Or, _)));
            let old = old.and_then(|it| table_of(it.operands().next()?));
            is_missing(write, table) || old.is_some_and(|it| it.last_name() == table)
        }
        _ => false,
    }
}

/// Whether the code at `at` runs only where a look-up in the table of this name has found nothing.
pub(super) fn is_missing(at: Site, table: Option<&str>) -> bool {
    table.is_some_and(|table| at.conditions().any(|it| misses(it, table, true)))
}

/// Whether a look-up in a table has found nothing where a condition is `holds`.
fn misses(condition: Site, table: &str, holds: bool) -> bool {
    let condition = condition.origin();
    let is_lookup = |it: Site| table_of(it).is_some_and(|it| it.last_name() == Some(table));
    let mut operands = condition.operands();
    with_stack(|| match condition.op() {
        Op::Operation(Operator::Not, _) => operands.any(|it| misses(it, table, !holds)),
        Op::Operation(Operator::And | Operator::Nested, _) => {
            holds && operands.any(|it| misses(it, table, holds))
        }
        Op::Operation(Operator::Equal, _) => {
            holds
                && operands.any(is_lookup)
                && (condition.operands()).any(|it| matches!(it.op(), Op::Nothing))
        }
        // A pattern that the look-up matches.
        Op::Operation(Operator::Test, sides) if sides.len() == 1 => {
            !holds && operands.any(is_lookup)
        }
        _ => !holds && is_lookup(condition),
    })
}

/// The table in which an expression looks a key up.
pub(super) fn table_of(lookup: Site<'_>) -> Option<Site<'_>> {
    let lookup = match *lookup.origin().op() {
        Op::Result(inner, _) => lookup.to(inner),
        _ => lookup.origin(),
    };
    match lookup.op() {
        Op::Index(table, _) => Some(lookup.to(*table)),
        Op::Operation(Operator::Test, sides) if sides.len() == 2 => Some(lookup.to(sides[1])),
        Op::Call { .. } => match lookup.library().method(lookup.used_name()?)? {
            Behaviour::Get | Behaviour::Measure => lookup.receiver(),
            _ => None,
        },
        _ => None,
    }
}
