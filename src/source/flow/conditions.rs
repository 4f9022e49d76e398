//! Conditions that literal arguments settle, so that only one branch need be followed.

use super::Flow;
use super::frames::At;
use crate::source::form::{Guard, NodeId, Op, Operator};
use crate::source::program::Site;

#[derive(PartialEq)]
enum Constant<'p> {
    Nothing,
    Flag(bool),
    Number(f64),
    Text(&'p str),
}

impl<'p> Flow<'p> {
    /// Whether a condition holds, where literal arguments settle that.
    pub(super) fn truth(&mut self, at: At<'p>) -> Option<bool> {
        match self.constant(at, 0)? {
            Constant::Nothing => Some(false),
            Constant::Flag(flag) => Some(flag),
            Constant::Number(number) => Some(number != 0.0),
            Constant::Text(text) => Some(!text.is_empty()),
        }
    }

    fn constant(&mut self, at: At<'p>, depth: usize) -> Option<Constant<'p>> {
        let at = self.home(at.to(at.site.definition().node));
        let mut inner = |node: NodeId| self.constant(at.to(node), depth + 1);
        let holds = |constant: Constant| {
            !matches!(
                constant,
                Constant::Nothing
                    | Constant::Flag(false)
                    | Constant::Text("")
                    | Constant::Number(0.0)
            )
        };
        match at.site.op() {
            _ if depth > 12 => None,
            Op::Nothing => Some(Constant::Nothing),
            Op::Flag(flag) => Some(Constant::Flag(*flag)),
            Op::Number(number) => Some(Constant::Number(*number)),
            Op::Text(text) => Some(Constant::Text(text)),
            Op::Called {
                before,
                argument: Some(_),
                ..
            } if !at.site.library().mutable_text => inner(*before),
            Op::Operation(Operator::Not, operands) => {
                Some(Constant::Flag(!holds(inner(operands[0])?)))
            }
            Op::Operation(Operator::Equal, operands) => {
                Some(Constant::Flag(inner(operands[0])? == inner(operands[1])?))
            }
            Op::Operation(Operator::And | Operator::Nested, operands) => {
                let truths: Vec<_> = operands
                    .iter()
                    .map(|&operand| inner(operand).map(holds))
                    .collect();
                let is_false = truths.contains(&Some(false));
                (is_false || !truths.contains(&None)).then_some(Constant::Flag(!is_false))
            }
            Op::Parameter(position) => {
                let (routine, frame) = (at.site.routine(), &self.frames[at.frame]);
                let arguments = frame.call.clone().filter(|_| frame.over.is_none())?.1;
                match Self::bound(routine, *position, &arguments) {
                    (given, true)
                        if matches!(given[0].value.only(), Some(super::value::Shape::Later(_))) =>
                    {
                        self.constant(given[0].at, depth + 1)
                    }
                    (given, _) if given.is_empty() => self.constant(
                        at.to(routine.function().parameters[*position].default?),
                        depth + 1,
                    ),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(super) fn is_in_loop(site: Site<'p>) -> bool {
        site.unit
            .graph
            .guards(site.node)
            .any(|guard| matches!(guard, Guard::Loop(_)))
    }
}
