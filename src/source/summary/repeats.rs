//! The loops that run a piece of code again and again.

use super::Engine;
use crate::rules::source::Behaviour;
use crate::source::ir::{Loop, Op, Operator};
use crate::source::resolve::{FunctionRef, Resolver, Site, Unit};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Repeat<'p> {
    Loop(Unit<'p>, usize),
    /// A function that a library runs for each item of a collection.
    Callback(FunctionRef<'p>),
}

impl<'p> Engine<'p> {
    /// The loops around `site` in its own function. One that leaves on success only retries.
    pub fn repeats_around(&self, site: Site<'p>) -> Vec<Repeat<'p>> {
        self.repeats
            .get(site, || find_repeats(&self.resolver, site))
    }

    /// The call that runs a promise's continuation, if one is started for each item of a collection.
    pub(super) fn racing_continuation(&self, closure: FunctionRef<'p>) -> Option<Site<'p>> {
        let is_continuation = matches!(
            self.resolver.iteration_of(closure),
            Some((Behaviour::Then, _))
        );
        closure.consumer().filter(|&then| {
            is_continuation && !then.is_awaited() && !self.repeats_around(then).is_empty()
        })
    }
}

fn find_repeats<'p>(resolver: &Resolver<'p>, site: Site<'p>) -> Vec<Repeat<'p>> {
    let loops = site
        .loops()
        .filter(|(_, ir)| !is_retry(site, ir))
        .map(|(within, _)| Repeat::Loop(site.unit, within));
    let iterates = |function: &FunctionRef<'p>| resolver.iterated_by(*function).is_some();
    loops
        .chain(
            site.function()
                .outwards()
                .filter(iterates)
                .map(Repeat::Callback),
        )
        .collect()
}

fn is_retry(call: Site, ir: &Loop) -> bool {
    let outcomes = |node| {
        let later = call
            .to(node)
            .conditions()
            .filter(|condition| condition.node > call.node);
        later
            .map(|condition| outcome(condition, call))
            .collect::<Vec<_>>()
    };
    let leaves_on_success = |&exit: &_| {
        exit > call.node
            && !call.to(exit).is_in_error_handler()
            && outcomes(exit).iter().all(|it| *it == Some(true))
    };
    let follows_failure = |&next: &_| {
        next < call.node
            || call.to(next).is_in_error_handler()
            || outcomes(next).contains(&Some(false))
    };
    ir.exits.iter().any(leaves_on_success) && ir.continues.iter().all(follows_failure)
}

/// Whether a condition says that `call` succeeded or that it failed, if it says either.
fn outcome(condition: Site, call: Site) -> Option<bool> {
    let site = condition.origin();
    let mut operands = site.operands();
    match site.op() {
        _ if site.node == call.node => Some(true),
        // The test by which a `try` statement enters its handler.
        Op::Unknown => Some(false),
        Op::Operation(Operator::Not, _) => {
            outcome(operands.next()?, call).map(|succeeded| !succeeded)
        }
        Op::Operation(Operator::Test, sides) if sides.len() == 1 => outcome(operands.next()?, call),
        Op::Operation(Operator::Equal, _) => {
            let (tested, other) = operands.next().zip(operands.next())?;
            let is_error = matches!(tested.origin().op(), Op::Result(_, 1..));
            matches!(other.op(), Op::Nothing).then_some(is_error)
        }
        _ => None,
    }
}
