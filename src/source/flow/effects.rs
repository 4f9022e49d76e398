//! Tells, once for all its callers, whether a function changes what it is given. Most only pass it on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Flow;
use super::budget::GLANCE;
use super::calls::Target;
use crate::rules::source::Behaviour;
use crate::source::form::{Entry, NodeId, Op, Takes};
use crate::source::program::{Routine, Site};

/// By a parameter's last version.
pub(super) type Effects<'p> = FxHashMap<Site<'p>, bool>;

impl<'p> Flow<'p> {
    /// The last version of the parameter that gets `argument`, if it can differ from the first.
    pub(super) fn changed_argument(
        &mut self,
        callee: Routine<'p>,
        argument: &Entry,
        position: usize,
    ) -> Option<NodeId> {
        let parameters = &callee.function().parameters;
        let parameter = match argument.name() {
            Some(name) => parameters.iter().find(|parameter| parameter.name == *name),
            None => parameters
                .get(position)
                .filter(|parameter| parameter.takes == Takes::One),
        };
        let last = callee.site().to(parameter?.changed?);
        if !self.effects.contains_key(&last) {
            self.effects.insert(last, false);
            let is_changed = self
                .apart(|flow| flow.step(|flow| flow.has_change(last)))
                .unwrap_or(false);
            self.effects.insert(last, is_changed);
        }
        self.effects[&last].then_some(last.node)
    }

    fn has_change(&mut self, last: Site<'p>) -> bool {
        let (mut pending, mut seen, mut passes) =
            (vec![last.node], FxHashSet::default(), Vec::new());
        while let Some(version) = pending.pop() {
            match *last.to(version).op() {
                _ if !seen.insert(version) => {}
                Op::Store { .. } | Op::Captured { .. } | Op::Called { argument: None, .. } => {
                    return true;
                }
                Op::Called {
                    before,
                    call,
                    argument: Some(position),
                    ..
                } => {
                    passes.push((last.to(call), position));
                    pending.push(before);
                }
                Op::Choice {
                    then: one,
                    otherwise: other,
                    ..
                }
                | Op::Carried {
                    before: one,
                    after: other,
                    ..
                } => pending.extend([one, other]),
                Op::Finished(inner) | Op::Variable { version: inner, .. } => pending.push(inner),
                _ => {}
            }
        }
        passes
            .into_iter()
            .any(|(call, position)| self.changes_argument(call, position))
    }

    fn changes_argument(&mut self, call: Site<'p>, position: usize) -> bool {
        let Op::Call { arguments, .. } = call.op() else {
            return false;
        };
        let at = self.frames.open(call);
        self.within(GLANCE, |flow| flow.targets(at))
            .iter()
            .any(|target| match target {
                Target::Library(behaviour, None) => position == 0 && behaviour.changes_subject(),
                Target::Library(behaviour, Some(_)) => {
                    position == 0 && *behaviour == Behaviour::Execute
                }
                Target::Function {
                    closure,
                    guessed: false,
                } => self
                    .changed_argument(closure.routine, &arguments[position], position)
                    .is_some(),
                _ => false,
            })
    }
}
