//! Positions that move with a list's end: the boundary between its old items and its recent ones.

use itertools::Itertools;

use super::Evaluator;
use super::expressions::{divides, ingredients, is_length, limits_in, tests_in};
use crate::rules::source::Behaviour;
use crate::source::ir::{Loop, Op, Operator};
use crate::source::resolve::{Argument, Callee, Site, Target, arguments_for, with_stack};
use crate::source::shape::{Demand, Flags, Mode};

#[derive(Clone, Copy)]
pub(super) enum Boundary<'p> {
    /// So many items from the end.
    Count(Site<'p>),
    /// After as many of the newest items as fit this limit.
    Budget(Site<'p>),
    /// At the newest item of some kind.
    Search(Site<'p>),
}

impl<'p> Boundary<'p> {
    pub fn site(self) -> Site<'p> {
        let (Self::Count(site) | Self::Budget(site) | Self::Search(site)) = self;
        site
    }
}

impl<'p> dyn Evaluator<'p> + '_ {
    /// The `k` of `-k` or `len(items) - k`, however it is clamped.
    pub fn distance_from_end(&self, position: Site<'p>) -> Option<Site<'p>> {
        ingredients(position)
            .into_iter()
            .find_map(|it| self.distance_in(it))
    }

    fn distance_in(&self, site: Site<'p>) -> Option<Site<'p>> {
        let minuend = |site: &Site<'p>| Some(self.difference(site.origin())?.0);
        let counts_back = |size| std::iter::successors(Some(size), minuend).any(is_length);
        match site.op() {
            Op::Number(..0.0) => Some(site),
            Op::Operation(Operator::Negate, _) => site.operands().next(),
            _ => Some(self.difference(site).filter(|it| counts_back(it.0))?.1),
        }
    }

    /// The two sides of a subtraction.
    fn difference(&self, site: Site<'p>) -> Option<(Site<'p>, Site<'p>)> {
        match site.op() {
            Op::Operation(Operator::Subtract, _) => site.operands().collect_tuple(),
            Op::Call { arguments, .. } => {
                let subtracts = site.library().method(site.used_name()?)? == Behaviour::Subtract;
                let less = arguments.last().filter(|_| subtracts)?;
                Some((site.receiver()?, site.to(less.value)))
            }
            _ => None,
        }
    }

    pub fn is_last(&self, position: Site<'p>) -> bool {
        let is_direct = !matches!(position.origin().op(), Op::Call { .. } | Op::Choice { .. });
        is_direct
            && self
                .distance_from_end(position)
                .and_then(|it| self.count(it))
                == Some(1.0)
    }

    pub fn count(&self, distance: Site<'p>) -> Option<f64> {
        self.resolver().number(self.known(distance)).map(f64::abs)
    }

    /// How a position follows a list's end, if it does.
    pub(super) fn boundary(&self, position: Site<'p>) -> Option<Boundary<'p>> {
        // What is looked for from the start stays where it is, however its list was cut.
        let is_found = |it| {
            matches!(
                self.resolver().operands_of(it),
                Some((Behaviour::Search, _))
            )
        };
        let all = Some(ingredients(position)).filter(|it| !it.iter().copied().any(is_found))?;
        self.own_boundary(&all)
            .or_else(|| all.iter().find_map(|&call| self.boundary_by_helper(call)))
    }

    fn own_boundary(&self, ingredients: &[Site<'p>]) -> Option<Boundary<'p>> {
        let found = |&site: &Site<'p>| match self.resolver().operands_of(site) {
            Some((Behaviour::SearchBack, _)) => Some(Boundary::Search(site)),
            _ => self.end_of_walk(site),
        };
        let counted = ingredients.iter().find_map(|&it| self.distance_in(it));
        counted
            .map(Boundary::Count)
            .or_else(|| ingredients.iter().find_map(found))
    }

    fn boundary_by_helper(&self, call: Site<'p>) -> Option<Boundary<'p>> {
        let Callee::Project { targets, .. } = self.resolver().callee_in_sight(call) else {
            return None;
        };
        let [Target::Function(helper)] = targets[..] else {
            return None;
        };
        let result = helper.unit.at(helper.ir().result);
        let given = |inner: Site<'p>| match *inner.origin().op() {
            Op::Parameter(index) => match arguments_for(call, helper, index)[..] {
                [Argument::Whole(given) | Argument::Default(given)] => given,
                _ => inner,
            },
            _ => inner,
        };
        Some(
            match self
                .own_boundary(&ingredients(result))
                .filter(|_| !divides(result))?
            {
                Boundary::Count(count) => Boundary::Count(given(count)),
                Boundary::Budget(limit) => Boundary::Budget(given(limit)),
                Boundary::Search(_) => Boundary::Search(call),
            },
        )
    }

    /// Where a loop stops that walks back from the newest item, if `site` is one of its variables.
    pub(super) fn end_of_walk(&self, site: Site<'p>) -> Option<Boundary<'p>> {
        let walk = loop_of(site).filter(|it| self.walks_back(site, it))?;
        let stops = walk
            .exits
            .iter()
            .filter_map(|&it| site.to(it).conditions().next());
        let mut tests = stops.chain(loop_test(site, walk)).flat_map(tests_in);
        let limit = tests.find_map(|test| limits_in(test).pop().and(self.limit_on_tally(test)));
        let search = (!walk.exits.is_empty()).then_some(Boundary::Search(site));
        limit.map(Boundary::Budget).or(search)
    }

    fn walks_back(&self, at: Site<'p>, walk: &Loop) -> bool {
        let is_counted_down = |site: Site<'p>| match *site.op() {
            Op::Index(_, key) => self
                .counting(site.to(key))
                .is_some_and(|(way, own)| way == Operator::Subtract && std::ptr::eq(own, walk)),
            _ => false,
        };
        match walk.over {
            Some(over) => self.is_reversed(at.to(over)),
            None => {
                let mut nodes = at.unit.graph.nodes_in(walk.nodes.clone());
                nodes.any(|node| is_counted_down(at.to(node)))
            }
        }
    }

    /// Whether a loop over this starts at the newest item, or at its position.
    pub(super) fn is_reversed(&self, list: Site<'p>) -> bool {
        let reverses = |site: Site<'p>| match (self.resolver().operands_of(site), site.entries()) {
            (Some((Behaviour::Reversed | Behaviour::Reverse, _)), _) => true,
            (Some((Behaviour::Range, _)), [_, _, step]) => {
                matches!(site.to(step.value).op(), Op::Number(..0.0))
            }
            _ => false,
        };
        let subject = |site: &Site<'p>| Some(self.resolver().operands_of(*site)?.1?.origin());
        std::iter::successors(Some(list.origin()), subject).any(reverses)
    }

    /// Whether this is a loop's item, or its position, in a search from the newest item back.
    pub(super) fn is_searched_back(&self, site: Site<'p>) -> bool {
        let variable = ingredients(site)
            .into_iter()
            .find_map(|it| self.end_of_walk(it));
        matches!(variable, Some(Boundary::Search(_)))
    }

    /// What a comparison sets against a sum that its loop keeps.
    pub fn limit_on_tally(&self, test: Site<'p>) -> Option<Site<'p>> {
        let is_tally = |site: Site<'p>| {
            matches!(site.op(), Op::Carried { after: Some(_), .. }) && !self.is_position(site)
        };
        let is_order = matches!(test.op(), Op::Operation(Operator::Order, _));
        let sides = test.operands().filter(|_| is_order);
        let (tallies, limits): (Vec<_>, Vec<_>) =
            sides.partition(|&side| ingredients(side).into_iter().any(is_tally));
        limits
            .first()
            .copied()
            .filter(|&it| !tallies.is_empty() && !is_length(it))
    }

    /// Whether this is the position of a loop's item.
    pub fn is_position(&self, site: Site<'p>) -> bool {
        let site = site.origin();
        match *site.op() {
            Op::Key(_) => true,
            Op::Parameter(1) => self.resolver().iteration_of(site.function()).is_some(),
            Op::Index(pair, at) => matches!(
                (site.to(pair).origin().op(), site.to(at).op()),
                (Op::Element(_), Op::Number(0.0))
            ),
            Op::Element(over) => matches!(
                self.resolver().operands_of(site.to(over).origin()),
                Some((Behaviour::Range, _))
            ),
            _ => self.counting(site).is_some(),
        }
    }

    /// The way that a variable counts, and its loop, if that has no collection and steps it in every round.
    fn counting(&self, site: Site<'p>) -> Option<(Operator, &'p Loop)> {
        let step = |site: Site<'p>| match (site.op(), site.operands().collect_tuple()) {
            (&Op::Operation(way @ (Operator::Add | Operator::Subtract), _), Some((from, by))) => {
                matches!(by.op(), Op::Number(_)).then(|| (from.origin(), way))
            }
            _ => None,
        };
        let steps = std::iter::successors(Some(site.origin()), |&it| Some(step(it)?.0));
        let head = steps.last()?;
        let Op::Carried { after, .. } = *head.op() else {
            return None;
        };
        let (from, way) = step(head.to(after?).origin())?;
        Some((
            way,
            loop_of(head).filter(|it| from == head && it.over.is_none())?,
        ))
    }

    /// The boundary that a loop over `items` stops short of.
    pub(super) fn end_of_items(&self, items: Site<'p>) -> Option<Boundary<'p>> {
        let end = |site: Site<'p>| match (site.op(), self.resolver().operands_of(site)) {
            (&Op::Slice { end, .. }, _) => end,
            (_, Some((Behaviour::Slice, _))) => Some(site.entries().get(1)?.value),
            (_, Some((Behaviour::Take | Behaviour::Range, _))) if site.entries().len() < 3 => {
                Some(site.entries().last()?.value)
            }
            _ => None,
        };
        let mut ends = ingredients(items).into_iter().filter_map(end);
        ends.find_map(|end| self.moving(items.to(end)))
    }

    /// How many items a loop over `items` visits, if that is the newest few or the first few.
    pub fn number_of(&self, items: Site<'p>) -> Option<f64> {
        let count = |site: Site<'p>| match (site.op(), self.resolver().operands_of(site)) {
            (
                &Op::Slice {
                    start, end: None, ..
                },
                _,
            ) => self.distance_from_end(site.to(start?)),
            (_, Some((Behaviour::Take, _))) => site.handed_on().last(),
            (_, Some((Behaviour::Slice, _))) => {
                self.distance_from_end(site.handed_on().exactly_one().ok()?)
            }
            _ => None,
        };
        self.count(ingredients(items).into_iter().find_map(count)?)
    }

    /// The boundary that a condition sets an item against, by its position or by the items after it.
    pub(super) fn boundary_in(&self, condition: Site<'p>) -> Option<Boundary<'p>> {
        let counts_newer = |site: Site<'p>| {
            matches!(site.op(), Op::Carried { after: Some(_), .. })
                && loop_of(site).is_some_and(|walk| self.walks_back(site, walk))
        };
        tests_in(condition).into_iter().find_map(|test| {
            if let Some(limit) = self.limit_on_tally(test) {
                let is_from_end = ingredients(test).into_iter().any(counts_newer);
                let is_wide = self.count(limit).is_none_or(|it| it > 1.0);
                return (is_from_end && is_wide).then_some(Boundary::Budget(limit));
            }
            let sides = match (test.op(), test.receiver()) {
                (Op::Operation(Operator::Order | Operator::Test, _), _) => {
                    test.operands().collect_vec()
                }
                (Op::Call { .. }, Some(set)) => test.handed_on().chain([set]).collect(),
                _ => return None,
            };
            let (positions, bounds): (Vec<_>, Vec<_>) =
                sides.into_iter().partition(|&side| self.is_position(side));
            let mut bounds = bounds.into_iter().filter(|_| !positions.is_empty());
            bounds.find_map(|bound| self.moving(bound))
        })
    }

    /// The same as `boundary`, if it lies further back than the newest item.
    fn moving(&self, bound: Site<'p>) -> Option<Boundary<'p>> {
        let has_length = || {
            let causes = self.value(bound, Demand::of(Mode::Causes));
            causes.iter().any(|part| part.has(Flags::LENGTH))
        };
        let mut calls = ingredients(bound).into_iter().filter(|&it| !is_length(it));
        match self.boundary(bound) {
            _ if divides(bound) => None,
            Some(Boundary::Count(count)) if self.count(count).is_some_and(|it| it <= 1.0) => None,
            // A helper may do the counting.
            None if calls.any(|it| matches!(it.op(), Op::Call { .. })) && has_length() => {
                Some(Boundary::Count(bound))
            }
            boundary => boundary,
        }
    }

    /// Whether a condition is that a loop's item is its list's last.
    pub fn asks_for_newest(&self, condition: Site<'p>) -> bool {
        let test = condition.origin();
        match test.op() {
            Op::Operation(Operator::Equal, _) => {
                test.operands().any(|side| self.is_position(side))
                    && test.operands().any(|side| self.is_last(side))
            }
            Op::Operation(Operator::And, _) => test
                .operands()
                .any(|side| with_stack(|| self.asks_for_newest(side))),
            _ => false,
        }
    }
}

/// The loop that changes a variable, or gives an item.
fn loop_of(site: Site<'_>) -> Option<&Loop> {
    match *site.op() {
        Op::Finished(head) => loop_of(site.to(head)),
        Op::Carried { after, within, .. } => after.map(|_| &site.unit.graph.loops[within]),
        Op::Element(_) | Op::Key(_) => Some(site.loops().next()?.1),
        _ => None,
    }
}

/// The condition on which a loop with no collection goes on.
fn loop_test<'p>(at: Site<'p>, walk: &Loop) -> Option<Site<'p>> {
    let nodes = at.unit.graph.nodes_in(walk.nodes.clone());
    let first = nodes.filter_map(|node| at.to(node).conditions().next());
    let mut own = first.filter(|it| walk.over.is_none() && walk.nodes.contains(&it.node));
    own.next()
}
