//! What a parameter may be, when the question starts inside its function.

use itertools::Itertools;

use super::Flow;
use super::budget::GLANCE;
use super::frames::{At, FrameId};
use super::searches::Caller;
use super::taint::Trail;
use super::value::{Closure, Value};
use crate::source::form::{Op, Role};
use crate::source::program::{Routine, Site};

/// A function with this many callers, this few steps from a model call, is a wrapper of it.
const MANY_CALLERS: usize = 16;
const NEAR_THE_CALL: usize = 12;
/// How many callers of callers are asked.
const HIGHEST_CLIMB: usize = 8;

impl<'p> Flow<'p> {
    /// What an open frame's parameter may be.
    pub(super) fn passed_by_callers(&mut self, at: At<'p>, position: usize) -> Value<'p> {
        if let Some(over) = self.iterated_by(at.site.routine(), at) {
            return if position == 0 {
                self.element_of(over)
            } else {
                Value::unknown()
            };
        }
        if self.climb >= HIGHEST_CLIMB {
            return Value::unknown();
        }
        self.climb += 1;
        let mut value = Value::default();
        let callers = self.callers_of_frame(at);
        // A container that much of a program fills holds different things in each of its objects.
        let modules = callers
            .iter()
            .map(|caller| caller.call.unit.module)
            .unique();
        let is_mixed = self.frames[at.frame].closure.receiver.is_some() && modules.count() > 3;
        let is_wrapper =
            callers.len() >= MANY_CALLERS && self.climb <= 2 && self.budget.depth < NEAR_THE_CALL;
        for (caller, left) in callers.iter().zip((1..=callers.len()).rev()) {
            let Some(frame) = self.enter_from(caller, at) else {
                continue;
            };
            let trail = Trail::default()
                .guessing(caller.guessed || is_mixed)
                .lasting(Self::lifetime_at(caller.call));
            // However many callers a wrapper has, each is looked at, and none takes all the steps.
            self.budget.fuel += if is_wrapper { GLANCE } else { 0 };
            let passed = self.within(self.budget.fuel / left.min(2), |flow| {
                flow.further(At { frame, ..at })
            });
            value = value.or(passed.along(&trail));
        }
        self.climb -= 1;
        // With no caller in sight, its default is the one value that is known to arrive.
        let default = at
            .site
            .routine()
            .function()
            .parameters
            .get(position)
            .and_then(|parameter| parameter.default);
        match default.filter(|_| value.0.is_empty()) {
            Some(default) => self
                .value(at.to(default))
                .along(&Trail::default().lasting(Self::default_lifetime(at.site)))
                .or(Value::unknown()),
            None => value.or_unknown(),
        }
    }

    /// A frame for one call of the function that `inside` is in. Only its arguments are of use.
    fn enter_from(&mut self, caller: &Caller<'p>, inside: At<'p>) -> Option<FrameId> {
        let call = self.frames.open(caller.call);
        self.enter(call, &Closure::of(inside.site.routine()))
    }

    pub(super) fn frames_of_callers(&mut self, at: At<'p>) -> Vec<FrameId> {
        self.callers_of_frame(at)
            .iter()
            .filter_map(|caller| self.enter_from(caller, at))
            .collect()
    }

    /// The collection whose method is given this callback, as in `items.map(callback)`.
    pub(super) fn iterated_by(&mut self, callback: Routine<'p>, inside: At<'p>) -> Option<At<'p>> {
        let call = inside.to(callback.function().consumer?);
        let Op::Call { callee, .. } = call.site.op() else {
            return None;
        };
        let Op::Field(receiver, method) = call.to(*callee).site.op() else {
            return None;
        };
        call.site
            .library()
            .method(method)?
            .iterates()
            .then(|| self.home(call.to(*receiver)))
    }

    /// The callers of an open frame's function, apart from those on other objects than its own.
    pub(super) fn callers_of_frame(&mut self, at: At<'p>) -> Vec<Caller<'p>> {
        let own = self.frames[at.frame].closure.clone();
        self.callers_on(own.routine, own.made_at(), 0)
    }

    fn callers_on(
        &mut self,
        routine: Routine<'p>,
        object: Option<Site<'p>>,
        depth: usize,
    ) -> Vec<Caller<'p>> {
        let mut callers = self.callers_of(routine).to_vec();
        callers.retain(|caller| {
            let sibling = caller.call.routine();
            let is_own_method = sibling.owner().is_some()
                && sibling.owner() == routine.owner()
                && sibling.function().header.role == Role::Plain;
            match (object, caller.object) {
                (Some(one), Some(other)) => one == other,
                // Another method of the class calls it on this object only if that one is called on it.
                (Some(_), None) if is_own_method && depth < 2 => {
                    !self.callers_on(sibling, object, depth + 1).is_empty()
                }
                _ => true,
            }
        });
        callers
    }
}
