//! Tells when code drops or edits a conversation's old turns on every request, and not once in a while.

use itertools::Itertools;

use super::Flow;
use super::frames::At;
use super::library::Operands;
use super::prompt::Turn;
use super::taint::{Hop, Origin, Taint, Trail};
use super::value::{Collection, Presence};
use crate::rules::source::{Behaviour, VOCABULARY, words_of};
use crate::source::facts::Certainty;
use crate::source::form::{Entry, Guard, Kind, NodeId, Op, Operator, Step};
use crate::source::lang::is_word;
use crate::source::program::{Routine, Site};
use crate::source::sinks::named_by;

/// Fewer turns than this are a little context for a side task, not a history.
const SMALLEST_WINDOW: f64 = 4.0;

/// The nodes that an expression is made of, through its variables.
pub(super) fn ingredients(site: Site<'_>) -> Vec<Site<'_>> {
    const MOST: usize = 48;
    let mut found = vec![site];
    let mut next = 0;
    while let Some(&site) = found.get(next).filter(|_| found.len() < MOST) {
        next += 1;
        if !matches!(
            site.op(),
            Op::Called { .. }
                | Op::Store { .. }
                | Op::Carried { .. }
                | Op::Finished(_)
                | Op::Element(_)
        ) {
            found.extend(
                site.unit
                    .graph
                    .operands(site.node)
                    .into_iter()
                    .map(|operand| site.to(operand)),
            );
        }
    }
    found
}

fn is_length(site: Site) -> bool {
    let site = site.definition();
    matches!(
        named_by(site).unwrap_or(site).last_name(),
        Some("len" | "length")
    )
}

/// What a comparison sets against a size: the `limit` of `len(items) > limit`.
fn limits(condition: Site<'_>) -> Vec<Site<'_>> {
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

impl<'p> Flow<'p> {
    /// Whether a loop over `over` goes through a conversation's turns.
    pub(super) fn is_history(&mut self, over: At<'p>, lists: &[Collection<'p>]) -> bool {
        let unseen = lists
            .iter()
            .flat_map(|list| &list.items)
            .filter(|item| item.presence == Presence::Repeated)
            .collect_vec();
        let is_named_so = over
            .site
            .source()
            .split(|letter| !is_word(letter))
            .any(|name| {
                words_of(name)
                    .last()
                    .is_some_and(|word| VOCABULARY.history.has(word))
            });
        !unseen.is_empty()
            && (is_named_so
                || unseen.iter().any(|item| {
                    self.force(&item.value)
                        .0
                        .iter()
                        .any(|turn| self.turn_of(turn) == Turn::Other)
                }))
    }

    /// Whether a node runs, or is called, in a loop over something that is named as a history.
    pub(super) fn is_for_each_turn(&self, at: At<'p>) -> bool {
        self.frames.calls_to(at).any(|At { site, .. }| {
            let graph = site.unit.graph;
            let mut loops = graph.guards(site.node).filter_map(|guard| {
                if let Guard::Loop(within) = guard {
                    graph.loops[within].over
                } else {
                    None
                }
            });
            loops.any(|over| VOCABULARY.history.within(site.to(over).source()))
        })
    }

    /// The `k` of `-k` or `len(items) - k`, however it is clamped.
    pub(super) fn distance_from_end(&mut self, position: At<'p>) -> Option<At<'p>> {
        let mut pending = vec![position.site];
        for _ in 0..8 {
            let site = pending.pop()?.definition();
            match site.op() {
                Op::Number(number) if *number < 0.0 => return Some(position.to(site.node)),
                Op::Operation(Operator::Negate, operands) => {
                    return Some(position.to(*operands.first()?));
                }
                Op::Operation(Operator::Subtract, operands) if is_length(site.to(operands[0])) => {
                    return Some(position.to(operands[1]));
                }
                Op::Operation(Operator::Multiply | Operator::Add, operands) => {
                    pending.extend(operands.iter().map(|&operand| site.to(operand)))
                }
                Op::Choice {
                    then, otherwise, ..
                } => pending.extend([site.to(*then), site.to(*otherwise)]),
                Op::Call { callee, arguments } => match (site.to(*callee).op(), arguments.last()) {
                    (Op::Field(length, method), Some(last))
                        if method.ends_with("_sub") && is_length(site.to(*length)) =>
                    {
                        return Some(position.to(last.value));
                    }
                    _ if site.to(*callee).last_name() == Some("max") => {
                        pending.extend(arguments.iter().map(|argument| site.to(argument.value)))
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        None
    }

    pub(super) fn trim_by_slice(
        &mut self,
        slice: At<'p>,
        start: At<'p>,
        has_end: bool,
    ) -> Option<Taint<'p>> {
        let certainty = match self.distance_from_end(start) {
            Some(_) if is_split(slice.site) => None,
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

    /// `del history[0]`, `history[:] = history[-20:]` and edits of all but the newest turns.
    pub(super) fn rewrite_by_store(
        &mut self,
        at: At<'p>,
        path: &'p [Step],
        value: Option<NodeId>,
    ) -> Option<Taint<'p>> {
        let site = |bound: &Option<NodeId>| bound.map(|bound| at.site.to(bound));
        let origin = match (path, value) {
            ([Step::Index(position)], None) => Origin::Trim(
                self.removal_certainty(at)
                    .filter(|_| is_near_front(at.site.to(*position)))?,
            ),
            ([Step::Slice { start, end }], None) => {
                Origin::Trim(self.range_certainty(at, site(start), site(end))?)
            }
            ([Step::Slice { .. }], Some(kept)) => {
                let marks = self
                    .value(at.to(kept))
                    .collections()
                    .into_iter()
                    .flat_map(|list| list.marks);
                return marks
                    .into_iter()
                    .find(|mark| matches!(mark.origin, Origin::Trim(_)));
            }
            ([Step::Each(over), .., Step::Field(field)], _)
                if VOCABULARY.content_keys.has(field) =>
            {
                let stops_short = |site: &Site<'p>| matches!(site.op(), Op::Slice { end: Some(end), .. } if self.distance_from_end(at.to(*end)).is_some());
                let slice = ingredients(at.site.to(*over)).into_iter().find(stops_short);
                slice.or_else(|| {
                    self.conditions(at)
                        .into_iter()
                        .find_map(|condition| self.moving_boundary(at, condition))
                })?;
                Origin::Edit(self.trim_certainty(at, None).unwrap_or(Certainty::Possible))
            }
            _ => return None,
        };
        Some(Taint::new(origin, at.site))
    }

    /// A callback that renders a turn one way while it is recent, and another way later.
    pub(super) fn edit_by_position(
        &mut self,
        callback: Routine<'p>,
        over: At<'p>,
    ) -> Option<Taint<'p>> {
        let function = callback.function();
        let body = callback
            .unit
            .graph
            .nodes_after(function.node)
            .take_while(|(id, _)| *id <= function.result);
        let conditions = body.filter_map(|(_, node)| {
            if let Op::Choice { condition, .. } = node.op {
                Some(condition)
            } else {
                None
            }
        });
        let is_about_markers = callback
            .site()
            .source()
            .split(|letter| !is_word(letter))
            .any(|word| VOCABULARY.marker_keys.has(word));
        let mut conditions = conditions
            .map(|condition| callback.site().to(condition))
            .filter(|_| !is_about_markers && function.parameters.len() > 1);
        conditions.find_map(|condition| {
            let boundary = Trail::hop(self.moving_boundary(over, condition)?, Hop::Boundary);
            Some(Taint::new(Origin::Edit(Certainty::Possible), condition).along(&boundary))
        })
    }

    /// The position in a condition that is counted from the end of a list.
    fn moving_boundary(&mut self, frame: At<'p>, condition: Site<'p>) -> Option<Site<'p>> {
        let positions = |site: Site<'p>| match site.op() {
            Op::Operation(Operator::Order, sides) => sides.clone(),
            Op::Slice { start, .. } => Vec::from_iter(*start),
            Op::Call { arguments, .. } if site.used_name() == Some("slice") => {
                Vec::from_iter(arguments.first().map(|start| start.value))
            }
            _ => Vec::new(),
        };
        let all = ingredients(condition).into_iter().flat_map(positions);
        all.map(|node| condition.to(node)).find(|&site| {
            self.distance_from_end(At { site, ..frame })
                .is_some_and(|distance| !matches!(distance.site.op(), Op::Number(-1.0..=1.0)))
        })
    }

    /// The conditions that a node runs under, in its own function and in those that called it.
    fn conditions(&self, at: At<'p>) -> Vec<Site<'p>> {
        let guards = self.frames.calls_to(at).flat_map(|at| {
            at.site
                .unit
                .graph
                .guards(at.site.node)
                .map(move |guard| (at.site, guard))
        });
        guards
            .filter_map(|(site, guard)| {
                if let Guard::When(condition) = guard {
                    Some(site.to(condition))
                } else {
                    None
                }
            })
            .collect()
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
            .flat_map(limits)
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
    fn removal_certainty(&mut self, at: At<'p>) -> Option<Certainty> {
        let limits = self
            .conditions(at)
            .into_iter()
            .flat_map(limits)
            .map(Site::source)
            .unique()
            .count();
        (limits == 1 && !self.is_recovery(at)).then_some(Certainty::Likely)
    }

    fn range_certainty(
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
                    .any(|condition| !limits(condition).is_empty()))
            .then_some(Certainty::Possible),
        }
    }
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

fn is_near_front(position: Site) -> bool {
    matches!(position.definition().op(), Op::Number(0.0..=2.0))
}
