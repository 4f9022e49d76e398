//! Numbers that count an agent's steps, or a conversation's turns.

use super::Flow;
use super::frames::At;
use super::history::ingredients;
use super::taint::{Origin, Taint, Trail};
use super::value::{Text, Value};
use crate::rules::source::{VOCABULARY, words_of};
use crate::source::form::{NodeId, Op, Operator};
use crate::source::program::Site;

impl<'p> Flow<'p> {
    /// A variable that counts an agent's steps is text that changes with each.
    pub(super) fn with_count(&mut self, at: At<'p>, value: Value<'p>) -> Value<'p> {
        if self.is_step_counter(at) {
            Text::varying(Origin::Counter, at.site).into()
        } else {
            value
        }
    }

    pub(super) fn is_step_counter(&mut self, at: At<'p>) -> bool {
        let Op::Variable {
            name,
            is_member,
            version,
        } = at.site.op()
        else {
            return false;
        };
        let adds_one = |site: Site| matches!(site.op(), Op::Operation(Operator::Add | Operator::Subtract, sides) if site.to(sides[0]).last_name() == Some(name) && matches!(site.to(sides[1]).op(), Op::Number(_)));
        if !VOCABULARY.steps.within(name) || self.frames[at.frame].rehearses.is_some() {
            return false;
        }
        let mut version = at.site.to(*version).definition();
        while let Op::Called { before, .. } = version.op() {
            version = version.to(*before).definition();
        }
        let is_range = |over: Site| {
            matches!(
                over.op(),
                Op::Slice {
                    base: NodeId::UNSET,
                    ..
                }
            ) || over
                .used_name()
                .is_some_and(|name| matches!(name, "range" | "count"))
        };
        match version.op() {
            Op::Field(..) | Op::Parameter(_) if self.frames[at.frame].is_step && !*is_member => {
                true
            }
            Op::Element(over) => is_range(version.to(*over)),
            Op::Carried { after, .. } => ingredients(version.to(*after)).into_iter().any(adds_one),
            Op::Field(..) if *is_member => self
                .writes_to_member(at, name)
                .into_iter()
                .any(|write| ingredients(write).into_iter().any(adds_one)),
            _ => adds_one(version) && (*is_member || Self::is_in_loop(version)),
        }
    }

    /// The last versions of a member of the receiver, in the methods that change it after its making.
    pub(super) fn writes_to_member(&mut self, at: At<'p>, name: &'p str) -> Vec<Site<'p>> {
        let class = at
            .site
            .routine()
            .outwards()
            .find_map(|routine| self.owner_of(routine));
        let writes = class
            .map(|class| self.member_writes(class, name))
            .unwrap_or_default();
        writes
            .iter()
            .filter(|(writer, _)| !writer.is_constructor())
            .map(|(routine, version)| routine.site().to(*version))
            .collect()
    }

    /// A size or a test says nothing, unless it is the length of the conversation.
    pub(super) fn measure(at: At<'p>) -> Value<'p> {
        let mut words = words_of(at.site.source());
        let is_length = at.site.used_name() == Some("len");
        if is_length && words.any(|word| VOCABULARY.history.has(word)) {
            return Text::of_taints(vec![
                Taint::new(Origin::Counter, at.site).along(&Trail::default().guessing(true)),
            ])
            .into();
        }
        Value::unknown()
    }
}
