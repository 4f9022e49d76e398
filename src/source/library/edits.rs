//! The history's law, where code changes the text of a turn once that turn is old.

use itertools::Itertools;

use super::boundaries::Boundary;
use super::expressions::{ingredients, is_loop_test, tests_in};
use super::{Evaluator, Record};
use crate::rules::source::{API, Container};
use crate::source::ir::{Op, Operator, Step};
use crate::source::resolve::{Callee, Site};
use crate::source::shape::{Demand, Hop, Kind, Mode, Value, Values};

impl<'p> dyn Evaluator<'p> + '_ {
    /// An assignment to a turn, or to the piece of one that `path` leads to from the list.
    pub fn cut_by_edit(&self, change: Site<'p>, path: &'p [Step]) -> Value<'p> {
        let (
            &Op::Store {
                value: Some(value), ..
            },
            Some(item),
        ) = (change.op(), path.first())
        else {
            return Value::new();
        };
        let (value, key) = (change.to(value), path.iter().rev().find_map(Step::field));
        let is_text = |key: &str| {
            API.content_keys.has(key)
                || API.data_keys.has(key)
                || self.resolver().container(value) == Some(Container::Text)
        };
        if !matches!(item, Step::Each(_) | Step::Index(_)) || key.is_some_and(|it| !is_text(it)) {
            return Value::new();
        }
        // A marker is no content, and text is often put in a block only to take one.
        let holds_marker = || {
            let mode = if key.is_some() {
                Mode::Content
            } else {
                Mode::Message
            };
            let new = self.value(value, Demand::printed().as_mode(mode));
            new.iter()
                .any(|it| matches!(it.kind(), Kind::Marker(_) | Kind::Unmark))
        };
        match self.end_of_edits(change, item) {
            Some(_) if self.sets_marker(value.origin()) || holds_marker() => Value::new(),
            Some(boundary) => self.cut_behind(change, boundary, true),
            None if key.is_some() && is_listed(change) => self.cut(value, true, false),
            None => Value::new(),
        }
    }

    /// The boundary between the items that a loop changes and those that it leaves.
    fn end_of_edits(&self, change: Site<'p>, item: &Step) -> Option<Boundary<'p>> {
        let (position, over) = match *item {
            Step::Index(key) => match *change.to(key).origin().op() {
                Op::Element(over) => (Some(change.to(key)), Some(over)),
                _ => (Some(change.to(key)), None),
            },
            Step::Each(over) => (None, Some(over)),
            _ => return None,
        };
        // `while size > limit`, from the oldest turn on.
        let until_it_fits = || {
            let innermost = change.loops().next()?.1;
            let own = change
                .conditions()
                .filter(|&it| is_loop_test(change, it) && innermost.nodes.contains(&it.node));
            let limit = own
                .flat_map(tests_in)
                .find_map(|it| self.limit_on_tally(it));
            limit.filter(|_| position.is_some_and(|it| self.is_position(it)))
        };
        over.and_then(|over| self.end_of_items(change.to(over)))
            .or_else(|| change.conditions().find_map(|it| self.boundary_in(it)))
            .or_else(|| until_it_fits().map(Boundary::Budget))
    }

    /// A condition on which a turn is left out of a new list, or is put there with other text.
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
        let read = tests_in(condition).into_iter().flat_map(ingredients);
        let later = read.filter(|_| is_edit).find(is_later_turns);
        let mut under = condition
            .onwards()
            .filter(|it| it.conditions().contains(&condition));
        match later
            .map(Boundary::Count)
            .or_else(|| self.boundary_in(condition))
        {
            Some(Boundary::Search(_)) if !is_edit => Value::new(),
            Some(_) if is_edit && under.any(|it| self.sets_marker(it)) => Value::new(),
            Some(boundary) => self.cut_behind(condition, boundary, is_edit),
            None => Value::new(),
        }
    }

    /// Whether it sets a marker, itself or through the function that it calls.
    fn sets_marker(&self, site: Site<'p>) -> bool {
        let callee = matches!(site.op(), Op::Call { .. }).then(|| self.resolver().callee(site));
        let Some(Callee::Project { targets, .. }) = callee else {
            return names_marker(site);
        };
        let mut functions = targets.iter().filter_map(|it| it.function());
        names_marker(site) || functions.any(|it| it.sites().any(names_marker))
    }

    /// A change that a loop makes at `site`, to the turns on one side of a boundary.
    fn cut_behind(&self, site: Site<'p>, boundary: Boundary<'p>, is_edit: bool) -> Value<'p> {
        // Code that counts the turns that it marks rewrites them for the marker alone.
        if matches!(boundary, Boundary::Budget(_)) && site.function().sites().any(names_marker) {
            return Value::new();
        }
        // Behind the newest question, only what was added since the one before is lost.
        let recurs = !matches!(boundary, Boundary::Search(_)) && self.is_tight(site, boundary);
        let at = Some(boundary.site().origin()).filter(|it| it.unit == site.unit);
        let cut = self.cut(site, is_edit, recurs);
        cut.via(at.unwrap_or(site), Hop::Decides, self.shapes())
    }
}

fn names_marker(site: Site) -> bool {
    match site.op() {
        Op::Store {
            path,
            value: Some(_),
            ..
        } => path
            .last()
            .and_then(Step::field)
            .is_some_and(|it| API.marker_keys.has(it)),
        _ => Record::at(site).find(&API.marker_keys).is_some(),
    }
}

/// Whether a loop over all turns changes only those that some table of the program lists.
fn is_listed(change: Site) -> bool {
    let is_of_turn = |site| {
        ingredients(site)
            .iter()
            .any(|it| matches!(it.op(), Op::Element(_)))
    };
    let looks_up = |site: Site| {
        let (table, key) = match (site.op(), site.receiver(), site.entries()) {
            (Op::Operation(Operator::Test, sides), ..) if sides.len() == 2 => (sides[1], sides[0]),
            (Op::Call { .. }, Some(table), [key]) => (table.node, key.value),
            _ => return false,
        };
        matches!(change.to(table).origin().op(), Op::Field(..))
            && !is_of_turn(change.to(table))
            && is_of_turn(change.to(key))
    };
    change.conditions().flat_map(ingredients).any(looks_up)
}
