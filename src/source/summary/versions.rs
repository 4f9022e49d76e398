//! Skips the versions of a variable that leave alone what is asked of it. Options pass through
//! hundreds of calls and branches, of which few touch any one of their keys.

use super::Engine;
use super::side_effects::applies_option;
use crate::source::ir::{self, Op};
use crate::source::resolve::Site;
use crate::source::shape::{Demand, Step};

/// A field or, with none, the whole value, and whether the project's functions could change it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Asked<'p> {
    field: Option<&'p str>,
    /// It is spelled in any case.
    is_key: bool,
    is_open: bool,
}

impl<'p> Engine<'p> {
    /// The earliest version of `site`, in its own function, that gives the same for `demand`.
    pub(super) fn last_relevant(&self, site: Site<'p>, demand: Demand<'p>) -> Site<'p> {
        let field = demand.first().filter(|step| step.name().is_some());
        let asked = Asked {
            field: field.and_then(Step::name),
            is_key: matches!(field, Some(Step::Key(_))),
            is_open: demand.is_open_to_callees(site.library()),
        };
        match site.op() {
            // The order of a hash table's items is reported where the variable is read.
            Op::Variable { .. } if field.is_none() => site,
            _ => self.unchanged_since(site, asked),
        }
    }

    fn unchanged_since(&self, site: Site<'p>, asked: Asked<'p>) -> Site<'p> {
        let since = |node| {
            let version = site.to(node);
            let is_own = node != ir::NodeId::UNSET && version.function() == site.function();
            match version.op() {
                _ if !is_own => None,
                Op::Store { .. } | Op::Called { .. } | Op::Choice { .. } => {
                    Some(self.unchanged_since(version, asked).node)
                }
                _ => Some(node),
            }
        };
        let key = (std::ptr::from_ref(&site.unit.graph[site.node]), asked);
        let earlier = match *site.op() {
            Op::Variable { version, .. } => since(version),
            Op::Store { before, .. } | Op::Called { before, .. } => self.versions.get(key, || {
                self.leaves_alone(site, asked)
                    .then(|| since(before))
                    .flatten()
            }),
            Op::Choice {
                then, otherwise, ..
            } => self.versions.get(key, || {
                since(then).filter(|&same| since(otherwise) == Some(same))
            }),
            _ => None,
        };
        earlier.map_or(site, |node| site.to(node))
    }

    fn leaves_alone(&self, change: Site<'p>, asked: Asked<'p>) -> bool {
        let step = if asked.is_key { Step::Key } else { Step::Field };
        let field = asked.field.map(step);
        let (Op::Store { path, .. } | Op::Called { path, .. }) = change.op() else {
            return false;
        };
        match (path.first(), field, change.op()) {
            (Some(ir::Step::Field(name)), Some(field), _) => !field.names(name),
            (None, _, &Op::Called { call, argument, .. }) => {
                let call = change.to(call);
                match self.resolver.operands_of(call) {
                    Some((behaviour, _)) => !behaviour.changes_operand(),
                    None if !asked.is_open => true,
                    None if applies_option(call) => false,
                    None if argument.is_none()
                        && call.receiver().is_some_and(Site::is_receiver) =>
                    {
                        false
                    }
                    None => {
                        let mut callees = self.changing_callees(call, argument).into_iter();
                        !callees.any(|(function, output)| self.may_change(function, output, field))
                    }
                }
            }
            _ => false,
        }
    }
}
