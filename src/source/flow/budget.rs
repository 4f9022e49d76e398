//! Keeps the analysis short. Work is counted in steps, not in time, so results are the same everywhere.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Flow;
use super::classes::ClassRef;
use super::frames::At;
use super::members::Cell;
use super::structure::Sight;
use super::value::Value;
use crate::prompt::Layer;
use crate::source::program::Routine;

/// The steps for a layer of a model call that is seen to be written in the project, for any other
/// layer, and for each place that a shared answer looks at. What lies beyond is unknown.
const OWN_LAYER: usize = 10_000;
const OTHER_LAYER: usize = 1_200;
const ASIDE: usize = 300;
/// For a side question whose answer is of use only if it is near, such as a number or a file's name.
pub(super) const GLANCE: usize = 150;
/// For a side question that is worth a search or two.
pub(super) const LOOK: usize = 2_500;
/// What searching the project for a name counts as, and how many searches a shared answer may start.
const SEARCH: usize = 100;
const SEARCHES_ASIDE: usize = 6;
/// How many functions from the model call count as near.
const NEAR: usize = 3;
/// Among how many of a variable's changes the steps are shared.
const FEWEST_SHARES: usize = 8;
const MOST_SHARES: usize = 400;
const DEEPEST: usize = 1_500;

#[derive(Default)]
pub(super) struct Budget<'p> {
    pub fuel: usize,
    /// Further steps, only for finishing the functions near the model call.
    overdraft: usize,
    /// Which of the call's arguments are known to be written in the project.
    pub own_layers: [bool; 3],
    /// How many steps, and how many functions, the present question has gone into.
    pub depth: usize,
    distance: usize,
    searches: FxHashSet<Search<'p>>,
    /// The answers that ran out of steps, with the steps that each had.
    shortfalls: FxHashMap<Question<'p>, usize>,
    /// How often such an answer has been made or used.
    doubts: usize,
}

/// Something whose answer is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question<'p> {
    Value(At<'p>),
    Targets(At<'p>),
    Cell(Cell<'p>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Search<'p> {
    Callers(Routine<'p>),
    Creations(ClassRef<'p>),
}

/// The state of the budget when a question was taken up.
pub(super) struct Attempt {
    fuel: usize,
    doubts: usize,
}

impl<'p> Budget<'p> {
    pub fn spend(&mut self, steps: usize) {
        self.fuel = self.fuel.saturating_sub(steps);
    }

    pub fn is_spent(&self) -> bool {
        self.fuel == 0
    }

    pub fn has_fallen_short(&self) -> bool {
        self.doubts > 0
    }

    /// Whether a kept answer will do. One that fell short is worked out again only with far more steps.
    pub fn can_reuse(&mut self, question: Question<'p>) -> bool {
        match self.shortfalls.get(&question) {
            Some(&had) if self.fuel > 3 * had => self.shortfalls.remove(&question).is_none(),
            shortfall => {
                self.doubts += usize::from(shortfall.is_some());
                true
            }
        }
    }

    pub fn attempt(&self) -> Attempt {
        Attempt {
            fuel: self.fuel,
            doubts: self.doubts,
        }
    }

    pub fn conclude(&mut self, question: Question<'p>, attempt: Attempt) {
        if self.is_spent() || self.doubts != attempt.doubts {
            self.doubts += 1;
            self.shortfalls.insert(question, attempt.fuel);
        }
    }
}

impl<'p> Flow<'p> {
    pub(super) fn refuel(&mut self) {
        (self.budget.fuel, self.budget.overdraft) = match self.sight {
            Sight::Everything => (OTHER_LAYER, OTHER_LAYER),
            _ => (ASIDE, 0),
        };
    }

    pub(super) fn refuel_for(&mut self, layers: &[Layer]) {
        match layers
            .iter()
            .any(|&layer| self.budget.own_layers[layer as usize])
        {
            true => (self.budget.fuel, self.budget.overdraft) = (OWN_LAYER, OWN_LAYER / 2),
            false => self.refuel(),
        }
    }

    /// Runs one step, unless the limits are reached. A function near the model call is read to its
    /// end however many steps its callees have used, so that what is far never hides what is near.
    pub(super) fn step<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let budget = &mut self.budget;
        match (budget.fuel, budget.overdraft) {
            _ if budget.depth >= DEEPEST => return None,
            (1.., _) => budget.fuel -= 1,
            (0, 1..) if budget.distance <= NEAR => budget.overdraft -= 1,
            _ => return None,
        }
        budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        Some(result)
    }

    /// Runs with no more than `steps` of those that are left.
    pub(super) fn within<T>(&mut self, steps: usize, run: impl FnOnce(&mut Self) -> T) -> T {
        let (reserve, doubts) = (self.budget.fuel.saturating_sub(steps), self.budget.doubts);
        self.budget.fuel -= reserve;
        let result = run(self);
        // A side question that had all its steps would do no better another time.
        if reserve > 0 && [GLANCE, LOOK].contains(&steps) {
            self.budget.doubts = doubts;
        }
        self.budget.fuel += reserve;
        result
    }

    /// Goes into another function, if there are steps for that, and leaves some for this one.
    pub(super) fn further(&mut self, at: At<'p>) -> Value<'p> {
        if self.budget.is_spent() {
            return Value::unknown();
        }
        self.budget.distance += 1;
        let value = self.sharing(|flow| flow.value(at));
        self.budget.distance -= 1;
        value
    }

    /// Runs one of several parts, leaving some steps for the others however many it wants.
    pub(super) fn sharing<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.within(self.budget.fuel - self.budget.fuel / 6, run)
    }

    /// What a variable was before a change, leaving the change its share of the steps.
    pub(super) fn earlier(&mut self, at: At<'p>) -> Value<'p> {
        let changes = at
            .site
            .unit
            .graph
            .versions(at.site.node)
            .take(MOST_SHARES)
            .count();
        let fuel = self.budget.fuel;
        self.within(
            fuel - (fuel / changes.max(FEWEST_SHARES)).min(GLANCE),
            |flow| flow.value(at),
        )
    }

    pub(super) fn glance(&mut self, at: At<'p>) -> Value<'p> {
        self.within(GLANCE, |flow| flow.value(at))
    }

    /// Works out a value with steps of its own, where not knowing it would give a false alarm.
    pub(super) fn surely(&mut self, at: At<'p>) -> Value<'p> {
        let outer = self.budget.attempt();
        self.budget.fuel = ASIDE;
        let value = self.value(at);
        (self.budget.fuel, self.budget.doubts) = (outer.fuel, outer.doubts);
        value
    }

    /// Pays for a search, once, or else ends the question that needs it. It costs the same whether or
    /// not another call has made it already.
    pub(super) fn affords(&mut self, search: Search<'p>) -> bool {
        let budget = &mut self.budget;
        match self.sight {
            _ if budget.searches.contains(&search) => return true,
            Sight::Everything => budget.spend(SEARCH),
            Sight::Callers if budget.searches.len() < SEARCHES_ASIDE => budget.spend(SEARCH),
            _ => return false,
        }
        !budget.is_spent() && budget.searches.insert(search)
    }
}
