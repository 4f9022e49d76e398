//! Keeps the analysis short. Work is counted in steps, not in time, so results are the same everywhere.

use rustc_hash::FxHashMap;

use super::Flow;
use super::frames::At;
use super::members::Cell;
use super::value::Value;

/// The steps that all model calls share, and the least and most that one layer of a call gets.
/// What lies beyond is unknown.
const SHARED: usize = 500_000;
const LEAST: usize = 1_000;
const MOST: usize = 30_000;
/// A function with this many callers gets further steps for each of them.
pub(super) const MANY_CALLERS: usize = 16;
/// For a side question whose answer is of use only if it is near, such as a number or a file's name.
pub(super) const GLANCE: usize = 150;
/// For a side question that is worth a search or two.
pub(super) const LOOK: usize = 2_500;
/// What searching the project for a name counts as.
const SEARCH: usize = 300;
const DEEPEST: usize = 1_500;

/// Something whose answer is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question<'p> {
    Value(At<'p>),
    Targets(At<'p>),
    Cell(Cell<'p>),
}

/// The answers that ran out of steps.
#[derive(Default)]
pub(super) struct Shortfalls<'p> {
    /// With the steps that each had.
    answers: FxHashMap<Question<'p>, usize>,
    count: usize,
}

/// The steps that were left, and the count of shortfalls, when a question was taken up.
pub(super) struct Attempt(usize, usize);

impl<'p> Flow<'p> {
    /// Shares out the steps, so that a project with many model calls takes no longer than one with few.
    pub fn plan_for(&mut self, calls: usize) {
        self.ration = (SHARED / calls.max(1)).clamp(LEAST, MOST);
    }

    pub(super) fn refuel(&mut self, rations: usize) {
        (self.fuel, self.owed) = (rations * self.ration, 0);
    }

    /// Whether a kept answer will do. One that fell short is worked out again only with far more steps.
    pub(super) fn can_reuse(&mut self, question: Question<'p>) -> bool {
        match self.shortfalls.answers.get(&question) {
            Some(&had) if self.fuel > 3 * had => {
                self.shortfalls.answers.remove(&question).is_none()
            }
            shortfall => {
                self.shortfalls.count += usize::from(shortfall.is_some());
                true
            }
        }
    }

    pub(super) fn attempt(&self) -> Attempt {
        Attempt(self.fuel, self.shortfalls.count)
    }

    pub(super) fn conclude(&mut self, question: Question<'p>, Attempt(had, count): Attempt) {
        if self.fuel == 0 || self.shortfalls.count != count {
            self.shortfalls.count += 1;
            self.shortfalls.answers.insert(question, had);
        }
    }

    /// Runs one step, unless the limits are reached.
    pub(super) fn step<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.fuel == 0 || self.depth >= DEEPEST {
            return None;
        }
        self.fuel -= 1;
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        Some(result)
    }

    /// Runs with no more than `budget` of the steps that are left.
    pub(super) fn within<T>(&mut self, budget: usize, run: impl FnOnce(&mut Self) -> T) -> T {
        let reserve = self.fuel.saturating_sub(budget);
        self.fuel -= reserve;
        let count = self.shortfalls.count;
        let result = run(self);
        // A side question that had all its steps would do no better another time.
        if reserve > 0 && [GLANCE, LOOK].contains(&budget) {
            self.shortfalls.count = count;
        }
        self.fuel += reserve;
        result
    }

    /// Runs one of several parts, leaving some steps for the others however many it wants.
    pub(super) fn sharing<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.within(self.fuel - self.fuel / 6, run)
    }

    /// What a variable was before a change, leaving some steps for the change itself.
    pub(super) fn earlier(&mut self, at: At<'p>) -> Value<'p> {
        self.within(self.fuel - (self.fuel / 8).min(GLANCE), |flow| {
            flow.value(at)
        })
    }

    pub(super) fn glance(&mut self, at: At<'p>) -> Value<'p> {
        self.within(GLANCE, |flow| flow.value(at))
    }

    /// Runs with steps of its own, for an answer that is kept and so must be whole.
    pub(super) fn apart<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        // Once such work has cost a whole ration, it may no longer start searches of its own.
        let given = if self.owed < self.ration {
            3 * SEARCH
        } else {
            SEARCH
        };
        let outer = (
            std::mem::replace(&mut self.fuel, given),
            self.shortfalls.count,
        );
        let result = run(self);
        self.owed += given.saturating_sub(self.fuel);
        (self.fuel, self.shortfalls.count) = outer;
        result
    }

    /// Pays for a search, or else ends the question that needs it.
    pub(super) fn affords_search(&mut self) -> bool {
        self.fuel = self.fuel.saturating_sub(SEARCH);
        self.fuel > 0
    }
}
