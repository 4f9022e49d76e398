//! Questions about how an expression or a condition is put together.

use crate::rules::source::Behaviour;
use crate::source::ir::Guard;
use crate::source::ir::{Op, Operator};
use crate::source::resolve::Site;
use indexmap::IndexSet;

/// A cut that keeps less of the limit than this is a compaction, after which the history grows undisturbed.
pub(super) const MOST_KEPT_BY_COMPACTION: f64 = 0.75;

/// The nodes of its own function that an expression is computed from, short of any collection's items.
pub(in crate::source) fn ingredients(site: Site<'_>) -> Vec<Site<'_>> {
    let mut found = IndexSet::<_, rustc_hash::FxBuildHasher>::from_iter([site]);
    let mut next = 0;
    while let Some(&site) = found.get_index(next) {
        next += 1;
        match site.op() {
            Op::Called { before, .. } => _ = found.insert(site.to(*before)),
            Op::Store { .. }
            | Op::Carried { after: Some(_), .. }
            | Op::Finished(_)
            | Op::Element(_)
            | Op::Function(_) => {}
            Op::Choice {
                then, otherwise, ..
            } => found.extend([site.to(*then), site.to(*otherwise)]),
            _ if is_length(site) => {}
            _ => found.extend(site.operands()),
        }
    }
    found.into_iter().collect()
}

pub(super) fn is_length(site: Site) -> bool {
    let (site, library) = (site.origin(), site.library());
    let behaviour = match site.named().unwrap_or(site).op() {
        Op::Field(_, name) => library.method(name),
        Op::Name(name) => library.function(name),
        _ => None,
    };
    behaviour == Some(Behaviour::Length)
}

/// The list whose length an expression is, or else the expression.
pub(in crate::source) fn measured(site: Site<'_>) -> Site<'_> {
    let list = match site.op() {
        Op::Field(base, _) => Some(site.to(*base)),
        _ => site
            .receiver()
            .or(site.entries().first().map(|list| site.to(list.value))),
    };
    list.filter(|_| is_length(site)).unwrap_or(site)
}

/// What a condition sets against a size: the `limit` of `len(items) > limit`.
pub(super) fn limits_in(condition: Site<'_>) -> Vec<Site<'_>> {
    let limit = |site: Site<'_>| match site.op() {
        Op::Operation(Operator::Order, sides) => sides
            .iter()
            .rev()
            .copied()
            .find(|&side| !is_length(site.to(side))),
        _ => None,
    };
    let limits = tests_in(condition)
        .into_iter()
        .filter_map(limit)
        .map(|node| condition.to(node));
    limits
        .filter(|limit| !matches!(limit.op(), Op::Number(0.0..=3.0)))
        .collect()
}

/// The comparisons that a condition is put together from.
pub(in crate::source) fn tests_in(condition: Site<'_>) -> Vec<Site<'_>> {
    let mut found = IndexSet::<_, rustc_hash::FxBuildHasher>::from_iter([condition.origin()]);
    let mut next = 0;
    while let Some(&test) = found.get_index(next) {
        next += 1;
        if let Op::Operation(Operator::Not | Operator::And | Operator::Or | Operator::Nested, _) =
            test.op()
        {
            found.extend(test.operands().map(Site::origin));
        }
    }
    found.into_iter().collect()
}

/// Whether this runs only once something has passed a limit, or has failed.
pub(in crate::source) fn is_past_limit(site: Site) -> bool {
    let own = site
        .conditions()
        .filter(|condition| !is_loop_test(site, *condition));
    site.is_in_error_handler()
        || own
            .take(2)
            .any(|condition| !limits_in(condition).is_empty())
}

/// Whether a condition is the test of a loop around `site`, which is the first thing in that loop.
pub(super) fn is_loop_test(site: Site, condition: Site) -> bool {
    site.loops()
        .any(|(_, it)| it.over.is_none() && it.nodes.contains(&condition.node))
        && matches!(condition.guards().next(), Some(Guard::Loop(_)))
}

/// Whether it takes a fraction of something.
pub(super) fn divides(site: Site) -> bool {
    let is_fraction =
        |it: Site| matches!(it.origin().op(), Op::Number(0.0..=MOST_KEPT_BY_COMPACTION));
    let is_division = |site: &Site| match site.op() {
        Op::Operation(Operator::Multiply, _) => {
            let is_share = site.operands().any(|it| is_length(it.origin()))
                && !site
                    .operands()
                    .any(|it| matches!(it.origin().op(), Op::Number(_)));
            is_share || site.operands().any(is_fraction)
        }
        op => matches!(
            op,
            Op::Operation(Operator::Divide | Operator::FloorDivide, _)
        ),
    };
    ingredients(site).iter().any(is_division)
}
