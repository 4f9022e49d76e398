//! How a field or a global changes, apart from what it holds.

use super::Engine;
use super::loops::last_change;
use crate::rules::source::Behaviour;
use crate::source::ir::{self, Op, Role as Purpose};
use crate::source::library::{Evaluator, is_once_guarded};
use crate::source::resolve::{ClassRef, Site, Write};
use crate::source::shape::{Demand, Kind, Mode, Value, Values};

impl<'p> Engine<'p> {
    /// Only how a field changes, which is all that a condition needs of it.
    pub(super) fn state_of_field(&self, class: ClassRef<'p>, name: &'p str) -> Value<'p> {
        let writes = self.resolver.writes(class, name);
        let changes = writes.iter().filter_map(|write| match *write {
            Write::Change { site, .. } if site.function().role() != Purpose::Constructor => {
                Some(site)
            }
            _ => None,
        });
        changes.flat_map(|site| self.state_at(site)).collect()
    }

    pub(super) fn state_of_global(&self, value: Site<'p>, demand: Demand<'p>) -> Value<'p> {
        let writes = self
            .resolver
            .global_writes(value)
            .into_iter()
            .flat_map(|(_, version)| self.state_at(last_change(version)));
        // A global may be drawn by chance, or be a script's counter.
        let frame = self.anchored(value, Vec::new(), false);
        frame
            .finish(frame.value(value, demand))
            .then(writes.collect())
    }

    fn state_at(&self, write: Site<'p>) -> Value<'p> {
        let is_count = |value: Site<'p>| {
            matches!(
                value.op(),
                Op::Operation(ir::Operator::Add | ir::Operator::Subtract, _)
            ) && value.operands().any(|it| matches!(it.op(), Op::Number(_)))
        };
        let kind = match write.op() {
            _ if is_once_guarded(write) || !self.is_real(write, Demand::of(Mode::Causes)) => {
                return Value::new();
            }
            Op::Store {
                value: Some(value), ..
            } if is_count(write.to(*value))
                && write
                    .conditions()
                    .all(|it| it.loops().next().is_some() && it.conditions().next().is_none()) =>
            {
                Kind::Counter
            }
            Op::Called { call, .. }
                if matches!(
                    self.resolver.operands_of(write.to(*call)),
                    Some((Behaviour::Append, _))
                ) =>
            {
                Kind::Grows
            }
            _ => Kind::State,
        };
        self.shapes.one(kind, write).kept_at(write, &self.shapes)
    }
}
