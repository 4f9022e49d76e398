//! The one analysis: works out what a node of a graph may be, backwards and on demand.
//!
//! A call is followed with its own arguments, so one helper can serve the system prompt and the user's
//! turn. A parameter of the function that the question starts in is whatever its callers pass.
//!
//! | To know about | Read |
//! |---|---|
//! | what a value is | `value`, `contents`, `text`, `taint` |
//! | the language | `names`, `frames`, `calls`, `members`, `merge`, `loops`, `mutation` |
//! | library calls | `library`, which hands each row of a table to its file |
//! | a model call's prompt | `request`, then `prompt` and `tools`, then `variations` |
//! | what counts as a fault | `gates`, `trims`, `history`, `markers`, `clock`, `doubts` |
//! | the cost | `budget`, `structure` |
//! | diffs | `hazards`, `reach` |

mod budget;
mod callbacks;
mod callers;
mod calls;
mod classes;
mod clock;
mod collections;
mod conditions;
mod contents;
mod counters;
mod doubts;
mod effects;
mod evidence;
mod fixes;
mod frames;
mod gates;
mod hazards;
mod hierarchy;
mod history;
mod items;
mod json;
mod library;
mod loops;
mod markers;
mod members;
mod merge;
mod mutation;
mod mutators;
mod names;
mod objects;
mod parameters;
mod prompt;
mod reach;
mod reading;
mod rendering;
mod request;
mod searches;
mod sequences;
mod structure;
mod taint;
mod templates;
mod text;
mod tools;
mod trims;
mod types;
mod value;
mod variations;

use rustc_hash::FxHashMap;

pub(super) use reach::{Reach, Start};
pub(super) use request::Traced;
pub(super) use structure::Structure;

use super::form::{NodeId, Op, Operator};
use super::program::Program;
use crate::rules::source::Declarations;
use budget::{Budget, Question};
use frames::{At, Frames};
use structure::Sight;
use value::{Shape, Text, Value};

/// What all runs of the analysis have in common.
#[derive(Clone, Copy)]
pub(super) struct Context<'p> {
    pub program: &'p Program<'p>,
    pub structure: &'p Structure<'p>,
    pub declarations: &'p Declarations,
}

/// One run of the analysis.
pub(super) struct Flow<'p> {
    program: &'p Program<'p>,
    structure: &'p Structure<'p>,
    declarations: &'p Declarations,
    sight: Sight,
    frames: Frames<'p>,
    /// A value is unknown while it is being worked out, which ends any cycle.
    values: FxHashMap<At<'p>, Value<'p>>,
    targets: calls::Targets<'p>,
    cells: members::Cells<'p>,
    traced: Traced<'p>,
    items_made: usize,
    budget: Budget<'p>,
    /// How many callers of callers the present question has gone through.
    climb: usize,
}

impl<'p> Flow<'p> {
    pub fn new(context: Context<'p>) -> Self {
        Self {
            program: context.program,
            structure: context.structure,
            declarations: context.declarations,
            sight: Sight::Everything,
            frames: Frames::default(),
            values: FxHashMap::default(),
            targets: FxHashMap::default(),
            cells: FxHashMap::default(),
            traced: Traced::default(),
            items_made: 0,
            budget: Budget::default(),
            climb: 0,
        }
    }

    fn value(&mut self, at: At<'p>) -> Value<'p> {
        if at.site.node == NodeId::UNSET {
            return Value::unknown();
        }
        let at = self.home(at);
        if self.budget.can_reuse(Question::Value(at))
            && let Some(known) = self.values.get(&at)
        {
            return known.clone();
        }
        self.values.insert(at, Value::unknown());
        let attempt = self.budget.attempt();
        let value = self
            .step(|flow| flow.evaluate(at))
            .unwrap_or_else(Value::unknown);
        if !matches!(at.site.op(), Op::Variable { .. }) {
            self.budget.spend(value.weight());
        }
        self.budget.conclude(Question::Value(at), attempt);
        self.values.insert(at, value.clone());
        value
    }

    /// Works out the shapes that were left for later.
    fn force(&mut self, value: &Value<'p>) -> Value<'p> {
        let forced = value.0.iter().map(|variant| match &variant.shape {
            Shape::Later(at) => self.value(*at).along(&variant.trail),
            Shape::Either(choice) => self.decide(choice).along(&variant.trail),
            _ => variant.clone().into(),
        });
        forced.collect()
    }

    fn evaluate(&mut self, at: At<'p>) -> Value<'p> {
        match at.site.op() {
            Op::Unknown => Value::unknown(),
            Op::Nothing => Shape::Nothing.into(),
            Op::Flag(flag) => Shape::Flag(*flag).into(),
            Op::Number(number) => Shape::Number(*number).into(),
            Op::Text(text) => Text::literal(at.site, text.clone()).into(),
            Op::Concat(parts) => self.concat(parts.iter().map(|&part| at.to(part))).into(),
            Op::Collection {
                kind,
                of_type,
                entries,
            } => self.literal(at, *kind, *of_type, entries),
            Op::Function(id) => self.closure(at, *id),
            Op::Class(index) => Shape::Class(classes::ClassRef {
                unit: at.site.unit,
                index: *index,
            })
            .into(),
            Op::Import { module, member } => self.import(at, module, member.as_deref()),
            Op::Name(name) => self.free_name(at, name),
            Op::Parameter(position) => self.parameter(at, *position),
            Op::Receiver => self.receiver(at),
            Op::Super => self.base_of_receiver(at),
            Op::Variable { version, .. } => {
                let value = self.value(at.to(*version));
                self.with_meaning_of_name(at, value)
            }
            Op::Field(base, name) => self.by_name_alone(at).unwrap_or_else(|| {
                let base = self.value(at.to(*base));
                self.field(&base, name, at)
            }),
            Op::Index(base, key) => {
                let base = self.value(at.to(*base));
                self.index(&base, at.to(*key))
            }
            Op::Slice { base, start, end } => self.slice(at, at.to(*base), *start, *end),
            Op::Result(call, position) => self.result(at.to(*call), *position),
            Op::Element(over) => self.element_of(at.to(*over)),
            Op::Key(over) => self.key_of(at.to(*over)),
            Op::Call { .. } => self.call(at),
            Op::Operation(operator, operands) => self.operation(at, *operator, operands),
            Op::Typed(inner, declared) => {
                let value = self.value(at.to(*inner));
                self.conform(value, declared, at.site)
            }
            Op::Choice {
                condition,
                then,
                otherwise,
            } => self.choice(at.to(*condition), *then, *otherwise),
            Op::Carried { .. } => self.carried(at, false),
            Op::Finished(carried) => self.carried(at.to(*carried), true),
            Op::Store {
                before,
                path,
                value,
                ..
            } => self.stored(at, *before, path, *value),
            Op::Called {
                before,
                path,
                call,
                argument,
            } => self.called(at.to(*before), path, at.to(*call), *argument),
            Op::Captured {
                before,
                after,
                closure,
            } => self.captured(at, *before, *after, *closure),
        }
    }

    fn operation(&mut self, at: At<'p>, operator: Operator, operands: &[NodeId]) -> Value<'p> {
        let &[left, right] = operands else {
            return Value::unknown();
        };
        let (left, right) = (at.to(left), at.to(right));
        match operator {
            Operator::Negate
            | Operator::Not
            | Operator::Equal
            | Operator::Order
            | Operator::Test
            | Operator::Nested => Value::unknown(),
            Operator::And => match self.truth(left) {
                Some(false) => Shape::Nothing.into(),
                Some(true) => self.value(right),
                None => {
                    let value = self.value(right);
                    self.choose(Some(left), value, Shape::Nothing.into())
                }
            },
            Operator::Or => {
                let mut first = self.value(left);
                first
                    .0
                    .retain(|variant| !matches!(variant.shape, Shape::Nothing));
                let fallback = merge::fallback_for(&first, self.value(right));
                first.or(fallback)
            }
            _ => self.arithmetic(at, operator, left, right),
        }
    }

    fn arithmetic(
        &mut self,
        at: At<'p>,
        operator: Operator,
        left: At<'p>,
        right: At<'p>,
    ) -> Value<'p> {
        let (first, second) = (self.earlier(left), self.value(right));
        let has_text = first.is_text() || second.is_text();
        match (operator, first.number().zip(second.number())) {
            (Operator::Add, Some((one, other))) => Shape::Number(one + other).into(),
            (Operator::Multiply, Some((one, other))) => Shape::Number(one * other).into(),
            (Operator::Percent, _) if self.text(&first, left).known().contains('%') => {
                self.percent(left, right)
            }
            (Operator::Add | Operator::Combine | Operator::Subtract, _)
                if first.is_collection() || (second.is_collection() && !has_text) =>
            {
                self.combined(at, operator, left, right)
            }
            (Operator::Add, _) if has_text => self.concat([left, right]).into(),
            (Operator::Divide, _) if has_text && !clock::is_time(&first) => {
                self.path([left, right]).into()
            }
            _ if has_text => self.computed(operator, left, right),
            _ => Value::unknown(),
        }
    }
}
