//! Which fields of a parameter a function may change. Nearly every object is passed on to further
//! functions, and this says once for all demands that most of them leave it alone.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Engine, Output};
use crate::source::ir::{self, Op};
use crate::source::resolve::{Argument, Callee, FunctionRef, Site, Target, arguments_for};
use crate::source::shape::Step;

/// The names of the fields that are changed. `None` stands for the value itself, or an item of it.
pub(super) type Changes<'p> = Rc<[Option<&'p str>]>;

impl<'p> Engine<'p> {
    /// Whether a function may change the piece of its receiver, or of an argument, that a path starts with.
    pub(super) fn may_change(
        &self,
        function: FunctionRef<'p>,
        output: Output,
        first: Option<Step<'p>>,
    ) -> bool {
        let is_asked = |changed: &Option<&str>| match (first, changed) {
            (Some(step), Some(name)) if step.name().is_some() => step.names(name),
            _ => true,
        };
        self.changes_by(function, output).iter().any(is_asked)
    }

    fn changes_by(&self, function: FunctionRef<'p>, output: Output) -> Changes<'p> {
        self.changes.get((function, output), || {
            let last = output.node(function).map(|node| function.unit.at(node));
            let (mut pending, mut seen, mut changes) =
                (Vec::from_iter(last), FxHashSet::default(), Vec::new());
            while let Some(version) = pending.pop() {
                match *version.op() {
                    _ if !seen.insert(version) => {}
                    Op::Store { before, .. } | Op::Called { before, .. } => {
                        changes.extend(self.changes_at(version));
                        pending.push(version.to(before));
                    }
                    Op::Choice {
                        then, otherwise, ..
                    } => pending.extend([version.to(then), version.to(otherwise)]),
                    Op::Carried { .. } | Op::Captured { .. } | Op::Finished(_) => {
                        pending.extend(version.operands());
                    }
                    _ => {}
                }
            }
            changes
                .into_iter()
                .unique_with_hasher(FxBuildHasher)
                .collect()
        })
    }

    fn changes_at(&self, change: Site<'p>) -> Vec<Option<&'p str>> {
        let (Op::Store { path, .. } | Op::Called { path, .. }) = change.op() else {
            return Vec::new();
        };
        let inner = match *change.op() {
            Op::Called { call, argument, .. } => self.changes_by_call(change.to(call), argument),
            _ => vec![None],
        };
        match path.first() {
            _ if inner.is_empty() => inner,
            None => inner,
            Some(ir::Step::Field(name)) => vec![Some(name)],
            Some(_) => vec![None],
        }
    }

    fn changes_by_call(&self, call: Site<'p>, argument: Option<usize>) -> Vec<Option<&'p str>> {
        match self.resolver.operands_of(call) {
            Some((behaviour, _)) => Vec::from_iter(behaviour.changes_operand().then_some(None)),
            None => self
                .changing_callees(call, argument)
                .into_iter()
                .flat_map(|(function, output)| self.changes_by(function, output).to_vec())
                .collect(),
        }
    }

    /// The functions that a call surely runs, each with what its receiver, or the argument at a
    /// position, is to that function.
    pub(super) fn changing_callees(
        &self,
        call: Site<'p>,
        argument: Option<usize>,
    ) -> Vec<(FunctionRef<'p>, Output)> {
        let Callee::Project {
            targets,
            is_guess: false,
        } = self.resolver.callee(call)
        else {
            return Vec::new();
        };
        let operand = argument.and_then(|at| Some(call.to(call.entries().get(at)?.value)));
        let callee = |target: &Target<'p>| {
            let Target::Function(function) = *target else {
                return None;
            };
            let output = match operand {
                Some(operand) => Output::Argument(parameter_of(call, function, operand)?),
                None => function.ir().changed_receiver.map(|_| Output::Receiver)?,
            };
            Some((function, output))
        };
        targets.iter().filter_map(callee).collect()
    }
}

/// The parameter that a call passes `operand` to, if the callee may change it.
fn parameter_of<'p>(call: Site<'p>, function: FunctionRef<'p>, operand: Site<'p>) -> Option<usize> {
    let parameters = function.ir().parameters.iter();
    let is_given = |&index: &usize| matches!(arguments_for(call, function, index)[..], [Argument::Whole(given)] if given == operand);
    parameters
        .positions(|it| it.changed.is_some())
        .find(is_given)
}
