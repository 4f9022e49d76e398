//! Conditions that constants settle.

use super::Frame;
use crate::source::ir::{Op, Operator};
use crate::source::library::Evaluator;
use crate::source::resolve::{Site, with_stack};

impl<'p> Frame<'_, 'p> {
    /// Whether a condition always holds, or never does, given the constants that the caller passes.
    pub(super) fn truth(&self, condition: Site<'p>) -> Option<bool> {
        let site = self.known(condition);
        let is_own = site.unit == condition.unit && site.node <= condition.node;
        let mut parts = site.operands().map(|part| with_stack(|| self.truth(part)));
        let settles = |parts: &mut dyn Iterator<Item = Option<bool>>, decisive: bool| {
            let all: Vec<_> = parts.collect();
            match all.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!all.is_empty() && !all.contains(&None)).then_some(!decisive),
            }
        };
        match site.op() {
            Op::Flag(holds) => Some(*holds),
            // A global or a field that starts empty may be set out of sight.
            Op::Nothing => self.is_passed(condition).then_some(false),
            Op::Text(text) if !site.library().last_result_is_error && self.is_passed(condition) => {
                Some(!text.is_empty())
            }
            Op::Number(number) if self.is_passed(condition) => Some(*number != 0.0),
            _ if !is_own => None,
            Op::Concat(_) | Op::Operation(Operator::Add, _) if holds_text(site) => Some(true),
            Op::Operation(Operator::Not, _) => parts.next()?.map(|holds| !holds),
            Op::Operation(Operator::And | Operator::Nested, _) => settles(&mut parts, false),
            Op::Operation(Operator::Or, _) => settles(&mut parts, true),
            Op::Operation(Operator::Equal, sides)
                if sides.iter().any(|&side| self.is_passed(site.to(side))) =>
            {
                let mut sides = site.operands().map(|side| self.known(side).op());
                match (sides.next()?, sides.next()?) {
                    (Op::Text(one), Op::Text(other)) => Some(one == other),
                    (Op::Flag(one), Op::Flag(other)) => Some(one == other),
                    (Op::Nothing, Op::Nothing) => Some(true),
                    (Op::Nothing, Op::Text(_) | Op::Flag(_) | Op::Number(_))
                    | (Op::Text(_) | Op::Flag(_) | Op::Number(_), Op::Nothing) => Some(false),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn is_passed(&self, site: Site<'p>) -> bool {
        matches!(site.origin().op(), Op::Parameter(_))
    }
}

/// Whether text is joined from pieces of which one is written out, so that it is never empty.
fn holds_text(site: Site) -> bool {
    match site.op() {
        Op::Text(text) => !text.is_empty(),
        Op::Concat(_) | Op::Operation(Operator::Add, _) => site
            .operands()
            .take(2)
            .any(|it| with_stack(|| holds_text(it))),
        _ => false,
    }
}
