//! What a call or a closure does to a value that it is given.

use super::apply::Application;
use super::loops::{innermost_change, last_change, of_changed};
use super::{Frame, Output};
use crate::source::ir::{self, Op, Role as Purpose};
use crate::source::library::{Before, Call, Evaluator, is_run_once};
use crate::source::resolve::{FunctionRef, Site, Write};
use crate::source::shape::{Demand, Disorder, Drawn, Flags, Mode, Part, Step, Value, Values};
use rustc_hash::FxHashSet;

impl<'p> Frame<'_, 'p> {
    /// What a call does to its receiver, or to the argument at a position.
    pub(super) fn effect(
        &self,
        call: Site<'p>,
        argument: Option<usize>,
        is_whole: bool,
        old: Before<'_, 'p>,
        demand: Demand<'p>,
    ) -> Value<'p> {
        let operand = argument.map_or(call.receiver(), |at| {
            Some(call.to(call.entries().get(at)?.value))
        });
        let Some(operand) = operand else {
            return old(demand);
        };
        if let Some((behaviour, subject)) = self.resolver().operands_of(call) {
            return self.library().mutated(
                Call {
                    site: call,
                    behaviour,
                    subject,
                },
                operand,
                old,
                demand,
            );
        }
        let may_change = demand.is_open_to_callees(call.library());
        if !may_change || is_whole && operand.is_receiver() && !self.may_write(operand, demand) {
            return old(demand);
        }
        if is_whole
            && argument.is_some()
            && applies_option(call)
            && let Some(written) = self.engine.member(demand, false)
        {
            return written;
        }
        let effect = |(function, output): (FunctionRef<'p>, Output)| {
            // What a whole run of an agent does to its state is read from that state's own writes.
            let is_list = matches!(demand.mode, Mode::Turns | Mode::Tools)
                && demand.path.len() <= 1
                && demand.last_member(true).is_none();
            if self.engine.senders.contains(&function) && !is_list
                || demand.last_member(true).is_some() && demand.path.len() > 1 && argument.is_some()
            {
                return None;
            }
            let application = Application {
                given: Some((output.parameter(), old)),
                ..Application::at(call, function)
            };
            let may_change = self.engine.may_change(function, output, demand.first());
            may_change.then(|| self.apply(application, output, demand))
        };
        let mut callees = self.engine.changing_callees(call, argument);
        if callees.len() > 1 {
            callees.retain(|&(function, _)| self.may_run(call, function));
        }
        match callees.into_iter().filter_map(effect).collect::<Vec<_>>() {
            effects if effects.is_empty() => old(demand),
            effects => self.shapes().any(effects, call, false),
        }
    }

    /// Whether another method may write the field of the receiver that `demand` asks for.
    fn may_write(&self, receiver: Site<'p>, demand: Demand<'p>) -> bool {
        let is_ahead = self.anchor.as_ref().is_some_and(|anchor| anchor.is_write);
        let field = demand
            .first()
            .and_then(Step::name)
            .zip(self.resolver().class_of(receiver.function()));
        let in_constructor = receiver.function().role() == Purpose::Constructor;
        field.is_some_and(|(field, class)| {
            let changes = |write: &Write<'p>| match *write {
                Write::Change { site, .. } => {
                    (in_constructor || site.function().role() != Purpose::Constructor)
                        && self.engine.is_real(site, demand.rest())
                }
                _ => false,
            };
            !is_ahead && self.resolver().own_writes(class, field).iter().any(changes)
        })
    }

    /// A variable once a closure that changes it has run any number of times.
    pub(super) fn changed_by_closure(&self, site: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let Op::Captured {
            before,
            after,
            closure,
        } = *site.op()
        else {
            return Value::new();
        };
        let (library, shapes) = (self.library(), self.shapes());
        let (old, new) = (
            self.value(site.to(before), demand),
            self.value(site.to(after), demand),
        );
        let known: FxHashSet<Part> = old.iter().copied().collect();
        let added = new.only(|part| !known.contains(part));
        if added.is_empty() {
            return old;
        }
        let (closure, change) = (
            FunctionRef {
                unit: site.unit,
                id: closure,
            },
            last_change(site.to(after)),
        );
        let demand = of_changed(innermost_change(change), demand).unwrap_or(demand);
        let iteration = self.resolver().iteration_of(closure);
        let is_placed = matches!(change.op(), Op::Store { path, .. } if matches!(path.last(), Some(ir::Step::Index(key)) if matches!(site.to(*key).origin().op(), Op::Parameter(1) | Op::Key(_))));
        let is_launched = iteration.is_some()
            || site.loops().next().is_some() && site.library().last_result_is_error;
        let is_concurrent = closure.ir().header.concurrent && is_launched
            || self.engine.racing_continuation(closure).is_some();
        let races = is_concurrent && !is_placed;
        let race = if races {
            library.disorder(
                closure
                    .consumer()
                    .filter(|_| iteration.is_some())
                    .unwrap_or(closure.site()),
                Disorder::Race,
                demand,
            )
        } else {
            Value::new()
        };
        match iteration {
            None if is_run_once(closure) => old.then(added.with(Flags::OPTIONAL).made(Drawn::Once)),
            Some((_, over)) => {
                let added = library.for_each_item(added, library.is_bounded(over), demand);
                old.then(race)
                    .then(library.order_of(over, demand))
                    .then(added)
            }
            None if races
                || closure.consumer().is_some() && !demand.is_turns()
                || self.resolver().is_local_helper(closure) =>
            {
                old.then(race).then(added.with(Flags::OPTIONAL))
            }
            None => {
                let grown = self.engine.growth(change, added, demand);
                old.then(grown.kept_at(change, shapes))
            }
        }
    }
}

/// Whether a call runs each function of a list on one object, as Go's `option(config)` does. Each may write a field.
pub(super) fn applies_option(call: Site) -> bool {
    let is_listed = |callee: Site| matches!(callee.origin().op(), Op::Element(_));
    call.library().option_prefix.is_some() && call.named().is_some_and(is_listed)
}

/// Whether an assignment moves an item within its list, in a loop inside another, as a sort does.
pub(super) fn is_swap<'p>(change: Site<'p>) -> bool {
    let Op::Store {
        before,
        value: Some(value),
        ..
    } = *change.op()
    else {
        return false;
    };
    let Op::Index(list, _) = *change.to(value).origin().op() else {
        return false;
    };
    let earlier = |it: &Site<'p>| match *it.op() {
        Op::Store { before, .. } => Some(it.to(before).definition()),
        _ => None,
    };
    let mut versions = std::iter::successors(Some(change.to(before).definition()), earlier);
    let is_own_item = versions.any(|it| it == change.to(list).definition());
    is_own_item && change.loops().nth(1).is_some()
}
