//! Tells a conversation's history from other lists, and when code edits its old turns.

use itertools::Itertools;

use super::Flow;
use super::frames::At;
use super::prompt::Turn;
use super::taint::{Hop, Origin, Taint, Trail};
use super::trims::is_near_front;
use super::value::{Collection, Presence};
use crate::rules::source::{VOCABULARY, words_of};
use crate::source::facts::Certainty;
use crate::source::form::{Guard, NodeId, Op, Operator, Step};
use crate::source::lang::is_word;
use crate::source::program::{Routine, Site};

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

pub(super) fn is_length(site: Site) -> bool {
    let site = site.definition();
    matches!(
        site.named().unwrap_or(site).last_name(),
        Some("len" | "length")
    )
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
    pub(super) fn conditions(&self, at: At<'p>) -> Vec<Site<'p>> {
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
}
