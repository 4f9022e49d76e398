//! Tells, once for all its callers, whether a function changes what it is given. Most only pass it on.

use rustc_hash::FxHashSet;

use super::Flow;
use super::calls::Target;
use super::structure::Sight;
use crate::rules::source::Behaviour;
use crate::source::form::{Entry, NodeId, Op, Takes};
use crate::source::program::{Routine, Site};

/// How many calls that a value is passed on to are looked into.
const MOST_PASSES: usize = 24;

/// The last version of the parameter that gets `argument`, if anything is done with it.
fn last_version<'p>(callee: Routine<'p>, argument: &Entry, position: usize) -> Option<Site<'p>> {
    let parameters = &callee.function().parameters;
    let parameter = match argument.name() {
        Some(name) => parameters.iter().find(|parameter| parameter.name == *name),
        None => parameters
            .get(position)
            .filter(|parameter| parameter.takes == Takes::One),
    };
    Some(callee.site().to(parameter?.changed?))
}

impl<'p> Flow<'p> {
    /// The last version of the parameter that gets `argument`, if it can differ from the first.
    pub(super) fn changed_argument(
        &self,
        callee: Routine<'p>,
        argument: &Entry,
        position: usize,
    ) -> Option<NodeId> {
        let last = last_version(callee, argument, position)?;
        let has_change = || self.aside(Sight::Classes).has_change(last);
        self.structure
            .effects
            .get(&last, has_change)
            .then_some(last.node)
    }

    fn has_change(&mut self, last: Site<'p>) -> bool {
        let (mut versions, mut seen) = (vec![last], FxHashSet::default());
        let mut passes = std::collections::VecDeque::new();
        for _ in 0..=MOST_PASSES {
            while let Some(version) = versions.pop() {
                let earlier = match *version.op() {
                    _ if !seen.insert(version) => continue,
                    Op::Store { .. } | Op::Captured { .. } | Op::Called { argument: None, .. } => {
                        return true;
                    }
                    Op::Called {
                        before,
                        call,
                        argument: Some(position),
                        ..
                    } => {
                        passes.push_back((version.to(call), position));
                        vec![before]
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
                    } => vec![one, other],
                    Op::Finished(inner) | Op::Variable { version: inner, .. } => vec![inner],
                    _ => continue,
                };
                versions.extend(earlier.into_iter().map(|node| version.to(node)));
            }
            match passes.pop_front() {
                Some((call, position))
                    if self.is_changed_by_library(call, position, &mut versions) =>
                {
                    return true;
                }
                Some(_) => {}
                None => break,
            }
        }
        false
    }

    /// Where the call runs the project's own code instead, its parameter is added to `versions`.
    fn is_changed_by_library(
        &mut self,
        call: Site<'p>,
        position: usize,
        versions: &mut Vec<Site<'p>>,
    ) -> bool {
        let Op::Call { arguments, .. } = call.op() else {
            return false;
        };
        self.refuel();
        let at = self.frames.open(call);
        self.targets(at).iter().any(|target| match target {
            Target::Library(behaviour, None) => position == 0 && behaviour.changes_subject(),
            Target::Library(behaviour, Some(_)) => {
                position == 0 && *behaviour == Behaviour::Execute
            }
            Target::Function {
                closure,
                guessed: false,
            } => {
                versions.extend(last_version(
                    closure.routine,
                    &arguments[position],
                    position,
                ));
                false
            }
            _ => false,
        })
    }
}
