//! Tells when code drops a conversation's old turns on every request, and not once in a while.

use super::Flow;
use super::frames::At;
use super::history::{ingredients, is_length};
use super::library::Operands;
use super::taint::{Origin, Taint};
use crate::rules::source::{Behaviour, VOCABULARY};
use crate::source::facts::Certainty;
use crate::source::form::{Entry, Guard, Kind, NodeId, Op, Operator};
use crate::source::program::Site;
use itertools::Itertools;

/// Fewer turns than this are a little context for a side task, not a history.
const SMALLEST_WINDOW: f64 = 4.0;

/// What a comparison sets against a size: the `limit` of `len(items) > limit`.
fn limits_in(condition: Site<'_>) -> Vec<Site<'_>> {
    let comparisons = ingredients(condition)
        .into_iter()
        .filter_map(|site| match site.op() {
            Op::Operation(Operator::Order, sides) => sides
                .iter()
                .rev()
                .map(|&side| site.to(side))
                .find(|&side| !is_length(side)),
            _ => None,
        });
    comparisons
        .filter(|limit| !matches!(limit.op(), Op::Number(0.0..=2.0)))
        .collect()
}

/// `[*items[:place], new, *items[place:]]` keeps both halves.
fn is_split(tail: Site) -> bool {
    const NEAREST: usize = 8;
    let &Op::Slice {
        base,
        start: Some(start),
        ..
    } = tail.op()
    else {
        return false;
    };
    let are_alike = |one: NodeId, other: NodeId| tail.to(one).source() == tail.to(other).source();
    let is_head = |entry: &Entry| match *tail.to(entry.value).op() {
        Op::Slice {
            base: same,
            end: Some(end),
            ..
        } => are_alike(base, same) && are_alike(start, end),
        _ => false,
    };
    let mut later = tail.unit.graph.nodes_after(tail.node).take(NEAREST);
    later.any(|(_, node)| matches!(&node.op, Op::Collection { kind: Kind::List, entries, .. } if entries.iter().any(is_head)))
}

pub(super) fn is_near_front(position: Site) -> bool {
    matches!(position.definition().op(), Op::Number(0.0..=2.0))
}

impl<'p> Flow<'p> {
    pub(super) fn trim_by_slice(
        &mut self,
        slice: At<'p>,
        start: At<'p>,
        has_end: bool,
    ) -> Option<Taint<'p>> {
        let certainty = match self.distance_from_end(start) {
            // `history[-0:]` is all of it.
            Some(kept) if is_split(slice.site) || self.truth(kept) == Some(false) => None,
            Some(kept) => match self.glance(kept).number().map(f64::abs) {
                Some(..=1.0) => None,
                Some(..SMALLEST_WINDOW) => self
                    .trim_certainty(slice, Some(kept))
                    .map(|_| Certainty::Possible),
                _ => self.trim_certainty(slice, Some(kept)),
            },
            // `history = history[2:]` under a limit drops a little each time.
            None if !has_end && matches!(start.site.op(), Op::Number(1.0..=2.0)) => {
                self.removal_certainty(slice)
            }
            None => None,
        };
        Some(Taint::new(Origin::Trim(certainty?), slice.site))
    }

    pub(super) fn trim_by_removal(
        &mut self,
        behaviour: Behaviour,
        operands: &Operands<'p>,
    ) -> Option<Taint<'p>> {
        let (at, arguments) = (operands.at, operands.positional().collect_vec());
        let certainty = match (behaviour, &arguments[..]) {
            (Behaviour::Drain, []) => self.removal_certainty(at),
            (Behaviour::Remove, &[position]) => self
                .removal_certainty(at)
                .filter(|_| is_near_front(position.site)),
            (Behaviour::Drain, &[start, count]) => {
                self.range_certainty(at, Some(start.site), Some(count.site))
            }
            (Behaviour::Drain, &[range]) => {
                ingredients(range.site)
                    .into_iter()
                    .find_map(|site| match site.op() {
                        Op::Slice { start, end, .. } => self.range_certainty(
                            at,
                            start.map(|start| site.to(start)),
                            end.map(|end| site.to(end)),
                        ),
                        _ => None,
                    })
            }
            _ => None,
        };
        Some(Taint::new(Origin::Trim(certainty?), at.site))
    }

    fn is_recovery(&self, at: At<'p>) -> bool {
        let is_handling = self.frames.calls_to(at).any(|at| {
            at.site
                .unit
                .graph
                .guards(at.site.node)
                .any(|guard| matches!(guard, Guard::Recovery))
        });
        let is_after_failure = |condition: &Site| {
            let is_negated = matches!(condition.op(), Op::Operation(Operator::Not, inner) if condition.to(inner[0]).span() == condition.span());
            !is_negated && VOCABULARY.failures.within(condition.source())
        };
        is_handling || self.conditions(at).iter().any(is_after_failure)
    }

    /// How sure it is that keeping the newest turns moves the start of the history on every request.
    pub(super) fn trim_certainty(&mut self, at: At<'p>, kept: Option<At<'p>>) -> Option<Certainty> {
        if self.is_recovery(at) {
            return None;
        }
        let limits = self
            .conditions(at)
            .into_iter()
            .flat_map(limits_in)
            .collect_vec();
        let (Some(kept), false) = (kept, limits.is_empty()) else {
            return Some(if limits.is_empty() {
                Certainty::Likely
            } else {
                Certainty::Possible
            });
        };
        let count = self.glance(kept).number().map(f64::abs);
        let names = |site: Site<'p>| {
            ingredients(site)
                .into_iter()
                .filter_map(Site::last_name)
                .filter(|name| !matches!(*name, "self" | "this"))
                .collect_vec()
        };
        let is_fraction = ingredients(kept.site).iter().any(|site| {
            matches!(
                site.op(),
                Op::Operation(Operator::Divide | Operator::FloorDivide, _)
            )
        });
        // A limit well above what is kept lets the history grow undisturbed between cuts.
        let is_tight =
            |&limit: &Site<'p>| match count.zip(self.glance(At { site: limit, ..at }).number()) {
                Some((count, limit)) => limit <= count + 2.0,
                None => {
                    !is_fraction
                        && names(limit)
                            .first()
                            .is_some_and(|name| names(kept.site).contains(name))
                }
            };
        limits.iter().any(is_tight).then_some(Certainty::Likely)
    }

    /// Dropping a turn or two recurs if it stops as soon as the history is back under its one limit.
    pub(super) fn removal_certainty(&mut self, at: At<'p>) -> Option<Certainty> {
        let limits = self
            .conditions(at)
            .into_iter()
            .flat_map(limits_in)
            .map(Site::source)
            .unique()
            .count();
        let is_for_system = |condition: &Site<'p>| {
            let is_system = |site: Site| matches!(site.op(), Op::Text(role) if VOCABULARY.system_roles.has(role));
            let is_own =
                condition.routine() == at.site.routine() && limits_in(*condition).is_empty();
            is_own
                && !matches!(condition.op(), Op::Operation(Operator::Not, _))
                && ingredients(*condition).into_iter().any(is_system)
        };
        // Taking the system message off the front drops no turn.
        let drops_turn = !self.conditions(at).first().is_some_and(is_for_system);
        (limits == 1 && drops_turn && !self.is_recovery(at)).then_some(Certainty::Likely)
    }

    pub(super) fn range_certainty(
        &mut self,
        at: At<'p>,
        start: Option<Site<'p>>,
        end: Option<Site<'p>>,
    ) -> Option<Certainty> {
        let end =
            end.filter(|_| !start.is_some_and(|start| matches!(start.op(), Op::Number(..0.0))))?;
        let divides = ingredients(end).iter().any(|site| {
            matches!(
                site.op(),
                Op::Operation(Operator::Divide | Operator::FloorDivide, _)
            )
        });
        match (self.distance_from_end(At { site: end, ..at }), end.op()) {
            (Some(kept), _) => self.trim_certainty(at, Some(kept)),
            (None, Op::Number(..=2.0)) => self
                .removal_certainty(at)
                .filter(|_| start.is_none_or(is_near_front)),
            (None, Op::Number(_)) => None,
            _ => (!divides
                && !self.is_recovery(at)
                && self
                    .conditions(at)
                    .into_iter()
                    .any(|condition| !limits_in(condition).is_empty()))
            .then_some(Certainty::Possible),
        }
    }
}
