//! The history's law: a turn is rendered from that turn alone. Code breaks it where a turn's
//! presence depends on its distance from the end.

use itertools::Itertools;

use super::boundaries::Boundary;
use super::expressions::{
    MOST_KEPT_BY_COMPACTION, divides, ingredients, is_loop_test, is_past_limit, limits_in, tests_in,
};
use super::{Call, Evaluator, Record};
use crate::rules::source::{API, Behaviour};
use crate::source::ir::{Op, Operator};
use crate::source::resolve::Site;
use crate::source::shape::{Cut, Demand, Kind, Value};

/// Fewer turns are a little context for a side task, and more are a backstop that is seldom met.
const USUAL_WINDOW: std::ops::RangeInclusive<f64> = 4.0..=200.0;

impl<'p> dyn Evaluator<'p> + '_ {
    pub(super) fn cut(&self, site: Site<'p>, is_edit: bool, recurs: bool) -> Value<'p> {
        if site.is_in_error_handler() {
            return Value::new();
        }
        let needed = |condition: Site<'p>| match condition.op() {
            Op::Operation(Operator::And, _) => condition.operands().collect(),
            _ => vec![condition],
        };
        let mut switches = site.conditions().flat_map(needed);
        let recurs = recurs && !switches.any(|it| self.resolver().is_left_off(it));
        self.shapes().one(Kind::Cut(Cut { is_edit, recurs }), site)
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
        let count = self.count(kept);
        // A cut at a turn that is looked for, such as the last summary, stays where that turn is.
        let is_search = matches!(
            self.resolver().operands_of(kept.origin()),
            Some((Behaviour::Search | Behaviour::SearchBack, _))
        );
        let is_off =
            count.is_some_and(|it| it <= 1.0) || matches!(self.known(kept).op(), Op::Nothing);
        match !is_search && !is_off && self.is_tight(site, Boundary::Count(kept)) {
            true => {
                let is_usual = count.is_none_or(|it| USUAL_WINDOW.contains(&it));
                self.cut(
                    site,
                    false,
                    is_usual && (count.is_some() || !self.is_opt_in(site, kept)),
                )
            }
            false => Value::new(),
        }
    }

    /// Whether code first asks if a size is set at all, and gives it no number of its own.
    fn is_opt_in(&self, site: Site<'p>, kept: Site<'p>) -> bool {
        let is_size = |side: Site<'p>| self.is_same(side, kept);
        let is_unset = |side: Site<'p>| matches!(side.op(), Op::Nothing | Op::Number(0.0));
        let asks = |test: Site<'p>| match test.op() {
            Op::Operation(Operator::Test, sides) if sides.len() == 1 => {
                test.operands().any(is_size)
            }
            Op::Operation(..) => test.operands().any(is_size) && test.operands().any(is_unset),
            _ => is_size(test),
        };
        let mut tests = site
            .conditions()
            .chain(kept.conditions())
            .flat_map(tests_in);
        tests.any(asks) && !self.resolver().may_be_positive(kept)
    }

    /// Whether the code at `site` always runs, or keeps nearly as much as the limit that sets it off.
    pub(super) fn is_tight(&self, site: Site<'p>, boundary: Boundary<'p>) -> bool {
        let kept = boundary.site();
        // What a loop asks of each item says nothing of the history's size.
        let is_of_item = |condition: &Site<'p>| {
            is_loop_test(site, *condition)
                || self.resolver().iteration_of(condition.function()).is_some()
                || self.boundary_in(*condition).is_some()
                || ingredients(*condition).iter().any(|it| self.is_item(*it))
        };
        let limits = site
            .conditions()
            .filter(|it| !is_of_item(it))
            .flat_map(limits_in)
            .collect_vec();
        let leaves = |site| {
            let named = ingredients(site).into_iter();
            named
                .filter(|it: &Site| it.is_named() && !it.is_receiver())
                .collect_vec()
        };
        let is_near = |&limit: &Site<'p>| match self.count(kept).zip(self.count(limit)) {
            Some((count, limit)) => count > limit * MOST_KEPT_BY_COMPACTION || limit <= count + 2.0,
            None => {
                let is_kept = |&limit| leaves(kept).iter().any(|&it| self.is_same(it, limit));
                !divides(kept) && leaves(limit).first().is_some_and(is_kept)
            }
        };
        limits.is_empty() || limits.iter().any(is_near)
    }

    fn is_item(&self, site: Site<'p>) -> bool {
        match *site.op() {
            Op::Index(_, key) => self.is_position(site.to(key)),
            ref op => matches!(op, Op::Element(_)),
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
        match self.boundary(start) {
            Some(_) if site.function().sites().any(is_head) => Value::new(),
            Some(boundary) => self.cut_at(site, boundary),
            // `history = history[2:]` under a limit drops a little each time.
            None if end.is_none()
                && matches!(start.op(), Op::Number(1.0..=2.0))
                && site.loops().next().is_some() =>
            {
                self.removal(site)
            }
            None if end.is_none() && matches!(start.op(), Op::Number(2.0..=3.0)) => {
                self.removal(site)
            }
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
        match (self.boundary(end), end.origin().op()) {
            (Some(boundary), _) => self.cut_at(site, boundary),
            (None, &Op::Number(end @ 1.0..=3.0)) if end < 3.0 || start.is_some() => start
                .map_or_else(
                    || self.removal(site),
                    |start| self.cut_by_deletion(site, start),
                ),
            (None, Op::Number(_)) => Value::new(),
            _ if !divides(end) && is_past_limit(site) => self.cut(site, false, false),
            _ => Value::new(),
        }
    }

    /// Dropping all that is older than a boundary, at `site`.
    fn cut_at(&self, site: Site<'p>, boundary: Boundary<'p>) -> Value<'p> {
        match boundary {
            Boundary::Count(kept) => self.window(site, kept),
            Boundary::Budget(_) => self.cut(site, false, self.is_tight(site, boundary)),
            Boundary::Search(_) => Value::new(),
        }
    }

    /// A variable that a loop fills as it walks back from the newest turn, up to a limit, or the
    /// stored items that it goes through.
    pub fn cut_by_walk(&self, variable: Site<'p>) -> Value<'p> {
        let head = match *variable.op() {
            Op::Finished(head) => variable.to(head),
            _ => variable,
        };
        let over = head.loops().next().and_then(|(_, it)| it.over);
        match self.end_of_walk(head) {
            Some(boundary @ Boundary::Budget(limit)) => {
                let at = over.map_or(limit, |over| head.to(over));
                self.cut(
                    at,
                    false,
                    self.is_tight(head, boundary) && !self.is_opt_in(limit, limit),
                )
            }
            _ => self.cut_by_range_read(variable).unwrap_or_default(),
        }
    }

    /// The first `count` items of a list, which are the newest if it is reversed.
    pub(super) fn cut_by_take(&self, site: Site<'p>, list: Site<'p>, count: Site<'p>) -> Value<'p> {
        match self.is_reversed(list) || ingredients(list).into_iter().any(orders_backwards) {
            true => self.window(site, count),
            false => Value::new(),
        }
    }

    /// A read of a stored list's last items.
    fn cut_by_range_read(&self, call: Site<'p>) -> Option<Value<'p>> {
        call.used_name().filter(|it| API.range_reads.has(it))?;
        Some(self.window(call, self.distance_from_end(call.handed_on().nth(1)?)?))
    }

    /// A query of a store for its newest rows. One with no known limit may serve other callers.
    pub(super) fn cut_by_query(&self, query: Site<'p>) -> Value<'p> {
        if let Some(cut) = self.cut_by_range_read(query) {
            return cut;
        }
        let read = ingredients(query);
        let words = |site: &Site<'p>| match site.op() {
            Op::Text(text) => text.split_whitespace().collect_vec(),
            _ => Vec::from_iter(site.last_name()),
        };
        let limit = |site: &Site<'p>| {
            let written = words(site)
                .into_iter()
                .tuple_windows()
                .find(|(it, _)| API.row_limits.has(it));
            let is_limit = site.used_name().is_some_and(|it| API.row_limits.has(it));
            let given = site.handed_on().next().filter(|_| is_limit);
            match given.or_else(|| Record::at(*site).find(&API.row_limits)) {
                Some(count) => Some((*site, self.count(count))),
                None => written
                    .map(|(_, count)| (*site, count.trim_end_matches([';', ')']).parse().ok())),
            }
        };
        let is_newest_first = read.iter().flat_map(words).any(|it| API.descending.has(it))
            || read.iter().copied().any(orders_backwards);
        match read.iter().filter(|_| is_newest_first).find_map(limit) {
            Some((site, count)) if count.is_none_or(|it| it > 1.0) => self.cut(
                site,
                false,
                count.is_some_and(|it| USUAL_WINDOW.contains(&it)),
            ),
            _ => Value::new(),
        }
    }
}

/// Whether a call of a query builder asks for a descending order by a sign or a flag.
fn orders_backwards(call: Site) -> bool {
    let is_backwards = |given: Site| match given.op() {
        Op::Text(column) => column.starts_with('-'),
        _ => (given.handed_on()).any(|it| matches!(it.op(), Op::Flag(false) | Op::Number(-1.0))),
    };
    call.used_name().is_some_and(|it| API.row_orders.has(it))
        && (call.handed_on()).any(|it| it.named().is_none() && is_backwards(it))
}
