//! The history's law: a turn is rendered from that turn alone. Code breaks it where a turn's
//! presence or text depends on its distance from the end.

use itertools::Itertools;

use super::expressions::{
    divides, ingredients, is_length, is_loop_test, is_past_limit, limits_in, tests_in,
};
use super::{Call, Evaluator};
use crate::rules::source::{API, Behaviour};
use crate::source::ir::{Op, Operator, Step};
use crate::source::resolve::{Site, with_stack};
use crate::source::shape::{Cut, Demand, Flags, Hop, Kind, Mode, Value, Values};

/// Fewer turns are a little context for a side task, and more are a backstop that is seldom met.
const USUAL_WINDOW: std::ops::RangeInclusive<f64> = 4.0..=200.0;
/// A cut that keeps less of the limit than this is a compaction, after which the history grows undisturbed.
const MOST_KEPT_BY_COMPACTION: f64 = 0.75;

impl<'p> dyn Evaluator<'p> + '_ {
    fn cut(&self, site: Site<'p>, is_edit: bool, recurs: bool) -> Value<'p> {
        match site.is_in_error_handler() {
            true => Value::new(),
            false => self.shapes().one(Kind::Cut(Cut { is_edit, recurs }), site),
        }
    }

    /// The `k` of `-k` or `len(items) - k`, however it is clamped.
    pub fn distance_from_end(&self, position: Site<'p>) -> Option<Site<'p>> {
        ingredients(position)
            .into_iter()
            .find_map(|site| match site.op() {
                Op::Number(..0.0) => Some(site),
                Op::Operation(Operator::Negate, _) => site.operands().next(),
                Op::Operation(Operator::Subtract, _) => site
                    .operands()
                    .collect_tuple()
                    .filter(|(size, _)| is_length(*size))
                    .map(|it| it.1),
                Op::Call { .. } if site.receiver().is_some_and(is_length) => {
                    let subtracts = site.used_name().and_then(|it| site.library().method(it))
                        == Some(Behaviour::Subtract);
                    Some(site.to(site.entries().last().filter(|_| subtracts)?.value))
                }
                _ => None,
            })
    }

    pub fn is_last(&self, position: Site<'p>) -> bool {
        let is_direct = !matches!(position.origin().op(), Op::Call { .. } | Op::Choice { .. });
        is_direct
            && self
                .distance_from_end(position)
                .and_then(|it| self.resolver().number(it))
                .map(f64::abs)
                == Some(1.0)
    }

    /// Whether two expressions are one value: the same variable, field or number.
    fn is_same(&self, one: Site<'p>, other: Site<'p>) -> bool {
        let (one, other) = (self.known(one), self.known(other));
        match (one.op(), other.op()) {
            (Op::Number(one), Op::Number(other)) => one.abs() == other.abs(),
            (Op::Field(_, one), Op::Field(_, other)) | (Op::Name(one), Op::Name(other)) => {
                one == other
            }
            (Op::Operation(Operator::Negate, a), Op::Operation(Operator::Negate, b)) => a
                .iter()
                .zip(b)
                .all(|(a, b)| one.to(*a).last_name() == other.to(*b).last_name()),
            _ => one == other,
        }
    }

    /// Keeping only the newest `kept` turns, at `site`.
    pub(super) fn window(&self, site: Site<'p>, kept: Site<'p>) -> Value<'p> {
        let count = self.resolver().number(self.known(kept)).map(f64::abs);
        if count.is_some_and(|count| count <= 1.0) || matches!(self.known(kept).op(), Op::Nothing) {
            return Value::new();
        }
        // A cut at a turn that is looked for, such as the last summary, stays where that turn is.
        let is_search = |it: Site<'p>| {
            matches!(
                self.resolver().operands_of(it),
                Some((Behaviour::Search, _))
            )
        };
        if is_search(kept.origin()) {
            return Value::new();
        }
        let limits = site
            .conditions()
            .filter(|it| !is_loop_test(site, *it))
            .flat_map(limits_in)
            .collect_vec();
        let leaves = |site| {
            ingredients(site)
                .into_iter()
                .filter(|it: &Site| it.last_name().is_some() && !it.is_receiver())
                .collect_vec()
        };
        let is_tight = |&limit: &Site<'p>| match count
            .zip(self.resolver().number(self.known(limit)))
        {
            Some((count, limit)) => count > limit * MOST_KEPT_BY_COMPACTION || limit <= count + 2.0,
            None => {
                !divides(kept)
                    && leaves(limit).first().is_some_and(|&limit| {
                        leaves(kept).iter().any(|&it| self.is_same(it, limit))
                    })
            }
        };
        match limits.is_empty() || limits.iter().any(is_tight) {
            true => self.cut(
                site,
                false,
                count.is_none_or(|count| USUAL_WINDOW.contains(&count)),
            ),
            false => Value::new(),
        }
    }

    pub(super) fn cut_by_slice(
        &self,
        site: Site<'p>,
        base: Site<'p>,
        start: Site<'p>,
        end: Option<Site<'p>>,
    ) -> Value<'p> {
        // Code that also takes the other half splits the list, to insert into it or to summarise it.
        let is_head = |other: Site<'p>| {
            let (whole, end) = match (other.op(), other.entries()) {
                (
                    Op::Slice {
                        base,
                        end: Some(end),
                        ..
                    },
                    _,
                ) => (other.to(*base), other.to(*end)),
                (Op::Call { .. }, [_, end]) if other.used_name() == site.used_name() => {
                    (other.receiver().unwrap_or(other), other.to(end.value))
                }
                _ => return false,
            };
            other != site && self.is_same(whole, base) && self.is_same(end, start)
        };
        match self.distance_from_end(start) {
            Some(_) if site.function().sites().any(is_head) => Value::new(),
            Some(kept) => self.window(site, kept),
            // `history = history[2:]` under a limit drops a little each time.
            None if end.is_none()
                && matches!(start.op(), Op::Number(1.0..=2.0))
                && site.loops().next().is_some() =>
            {
                self.removal(site)
            }
            None if end.is_none() && matches!(start.op(), Op::Number(2.0)) => self.removal(site),
            None => Value::new(),
        }
    }

    pub(super) fn cut_by_removal(&self, call: Call<'p>, demand: Demand<'p>) -> Value<'p> {
        let operands = call.operands().take(2).collect_vec();
        match (call.behaviour, &operands[..]) {
            _ if !demand.is_turns() => Value::new(),
            (Behaviour::Drain, []) => self.removal(call.site),
            (Behaviour::Remove, &[position]) => self.cut_by_deletion(call.site, position),
            (Behaviour::Drain, &[start, count]) => {
                self.cut_by_range(call.site, Some(start), Some(count))
            }
            (Behaviour::Drain, &[range]) => match *range.origin().op() {
                Op::Slice { start, end, .. } => self.cut_by_range(
                    call.site,
                    start.map(|it| range.to(it)),
                    end.map(|it| range.to(it)),
                ),
                _ => Value::new(),
            },
            _ => Value::new(),
        }
    }

    pub fn cut_by_deletion(&self, site: Site<'p>, position: Site<'p>) -> Value<'p> {
        if matches!(position.origin().op(), Op::Number(0.0..=2.0)) {
            self.removal(site)
        } else {
            Value::new()
        }
    }

    /// Dropping a turn or two recurs if it stops as soon as the history is back under its one limit.
    fn removal(&self, site: Site<'p>) -> Value<'p> {
        let limits = site.conditions().flat_map(limits_in).collect_vec();
        match limits.split_first() {
            Some((&limit, others)) if others.iter().all(|&other| self.is_same(other, limit)) => {
                self.cut(site, false, true)
            }
            _ => Value::new(),
        }
    }

    pub fn cut_by_range(
        &self,
        site: Site<'p>,
        start: Option<Site<'p>>,
        end: Option<Site<'p>>,
    ) -> Value<'p> {
        let Some(end) =
            end.filter(|_| start.is_none_or(|start| !matches!(start.op(), Op::Number(..0.0))))
        else {
            return Value::new();
        };
        match (self.distance_from_end(end), end.origin().op()) {
            (Some(kept), _) => self.window(site, kept),
            (None, Op::Number(1.0..=2.0)) => start.map_or_else(
                || self.removal(site),
                |start| self.cut_by_deletion(site, start),
            ),
            (None, Op::Number(_)) => Value::new(),
            _ if !divides(end) && is_past_limit(site) => self.cut(site, false, false),
            _ => Value::new(),
        }
    }

    /// A loop that walks back from the newest turn, and stops at a limit.
    pub fn cut_by_walk(
        &self,
        over: Site<'p>,
        exits: impl IntoIterator<Item = Site<'p>>,
    ) -> Value<'p> {
        let is_reversal = |site: &Site<'p>| {
            matches!(
                self.resolver().operands_of(*site),
                Some((Behaviour::Reversed | Behaviour::Reverse, _))
            )
        };
        let stops = |exit: Site<'p>| {
            exit.conditions()
                .next()
                .is_some_and(|it| !limits_in(it).is_empty())
        };
        match exits.into_iter().any(stops) && ingredients(over).iter().any(is_reversal) {
            true => self.cut(over, false, true),
            false => Value::new(),
        }
    }

    /// Old turns are changed at `site`, in a loop over `over`.
    pub fn cut_by_edit(&self, site: Site<'p>, over: Site<'p>) -> Value<'p> {
        let stops_short = |part: &Site<'p>| match *part.op() {
            Op::Slice { end: Some(end), .. } => self.distance_from_end(part.to(end)).is_some(),
            _ => false,
        };
        match ingredients(over).iter().any(stops_short) {
            true => self.cut(site, true, !is_past_limit(site)),
            false => Value::new(),
        }
    }

    /// The text of a turn is replaced, in a loop over all turns, once that turn is listed somewhere.
    pub fn cut_by_membership(&self, change: Site<'p>) -> Value<'p> {
        let Op::Store {
            path,
            value: Some(value),
            ..
        } = change.op()
        else {
            return Value::new();
        };
        let is_text = |step: &Step| matches!(step, Step::Field(key) if API.content_keys.has(key) || API.data_keys.has(key));
        let is_of_turn = |site: Site<'p>| {
            ingredients(site)
                .iter()
                .any(|it| matches!(it.op(), Op::Element(_)))
        };
        let looks_up = |site: &Site<'p>| {
            let (table, key) = match (site.op(), site.receiver(), site.entries()) {
                (Op::Operation(Operator::Test, sides), ..) if sides.len() == 2 => {
                    (sides[1], sides[0])
                }
                (Op::Call { .. }, Some(table), [key]) => (table.node, key.value),
                _ => return false,
            };
            matches!(site.to(table).origin().op(), Op::Field(..))
                && !is_of_turn(site.to(table))
                && is_of_turn(site.to(key))
        };
        let is_listed = || {
            change
                .conditions()
                .flat_map(ingredients)
                .any(|it| looks_up(&it))
        };
        match path.iter().rev().take(2).any(is_text) && is_listed() {
            true => self.cut(change.to(*value), true, false),
            false => Value::new(),
        }
    }

    /// A test of a turn's position against a boundary that moves with the history's end.
    pub fn cut_by_position(&self, condition: Site<'p>, is_edit: bool) -> Value<'p> {
        let is_later_turns = |site: &Site<'p>| match *site.op() {
            Op::Slice {
                start: Some(start),
                end: None,
                ..
            } => ingredients(site.to(start))
                .into_iter()
                .any(|it| self.is_position(it)),
            _ => false,
        };
        let boundary = tests_in(condition).into_iter().find_map(|test| {
            if let Some(later) = ingredients(test)
                .into_iter()
                .find(is_later_turns)
                .filter(|_| is_edit)
            {
                return Some(later);
            }
            let sides = match (test.op(), test.receiver()) {
                (Op::Operation(Operator::Order | Operator::Test, _), _) => {
                    test.operands().collect_vec()
                }
                (Op::Call { arguments, .. }, Some(set)) => arguments
                    .iter()
                    .map(|it| test.to(it.value))
                    .chain([set])
                    .collect(),
                _ => return None,
            };
            let (positions, bounds): (Vec<_>, Vec<_>) =
                sides.into_iter().partition(|&side| self.is_position(side));
            bounds
                .into_iter()
                .filter(|_| !positions.is_empty())
                .find(|&bound| self.moves(bound))
        });
        let cut = |boundary| {
            self.cut(condition, is_edit, !is_past_limit(condition)).via(
                boundary,
                Hop::Decides,
                self.shapes(),
            )
        };
        boundary
            .map(|boundary: Site<'p>| cut(boundary.origin()))
            .unwrap_or_default()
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

    /// Whether this is the position of a loop's item.
    pub fn is_position(&self, site: Site<'p>) -> bool {
        let site = site.origin();
        match site.op() {
            Op::Key(_) => true,
            Op::Parameter(1) => self.resolver().iteration_of(site.function()).is_some(),
            Op::Index(pair, at) => {
                matches!(
                    (site.to(*pair).origin().op(), site.to(*at).op()),
                    (Op::Element(_), Op::Number(0.0))
                )
            }
            _ => false,
        }
    }

    /// Whether a bound is counted from the end of a list, by more than the newest turn.
    fn moves(&self, bound: Site<'p>) -> bool {
        let parts = ingredients(bound);
        if divides(bound) {
            return false;
        }
        match self.distance_from_end(bound) {
            Some(distance) => self
                .resolver()
                .number(self.known(distance))
                .is_none_or(|it| it.abs() > 1.0),
            // A helper may do the counting.
            None => {
                parts
                    .iter()
                    .any(|part| matches!(part.op(), Op::Call { .. }))
                    && self
                        .value(bound, Demand::of(Mode::Causes))
                        .iter()
                        .any(|part| part.has(Flags::LENGTH))
            }
        }
    }
}
