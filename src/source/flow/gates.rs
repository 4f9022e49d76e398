//! Tells a condition on the tool list that differs between requests from one that a deployment fixes.

use super::Flow;
use super::evidence::Evidence;
use super::frames::At;
use super::history::ingredients;
use super::taint::Trail;
use crate::rules::source::{VOCABULARY, words_of};
use crate::source::facts::Certainty;
use crate::source::form::{Op, Operator, TOP_LEVEL};
use crate::source::program::Site;

/// How many functions may lie between a condition and the model call. The further it is, the likelier
/// that it runs once, while a program sets itself up, and the plainer its names must be.
const BESIDE: usize = 1;
const NEAR: usize = 3;
const FURTHEST: usize = 5;

/// A condition that decides which tools are sent.
pub(super) struct Gate<'g, 'p> {
    pub condition: At<'p>,
    pub trail: &'g Trail<'p>,
    /// Some of the call's tools are written out in the project.
    pub has_own_tools: bool,
    /// The conditions that choose the call's model. Each model has a cache of its own anyway.
    pub model_conditions: &'g [Site<'p>],
}

impl<'p> Flow<'p> {
    /// How sure it is that the condition differs between requests that share a prefix.
    pub(super) fn gate_certainty(&mut self, gate: &Gate<'_, 'p>) -> Option<Certainty> {
        let (condition, distance) = (gate.condition.site, gate.trail.crossings());
        let tested = tested_by(condition);
        if gate.trail.guessed
            || distance > FURTHEST
            || gate.model_conditions.contains(&tested.definition())
        {
            return None;
        }
        let decided = gate.trail.hops().first().map(|(site, _)| *site);
        let evidence = self.evidence(gate.condition);
        let is_asked_for = match (tested.op(), tested.definition().op()) {
            (Op::Field(..), _) => evidence.starts_at_state,
            (_, Op::Parameter(_)) => {
                evidence.caller_says_state && !condition.routine().is_constructor()
            }
            _ => false,
        };
        let certainty = match () {
            () if asks_for_presence(condition, tested, decided) => return None,
            () if evidence.step => return Some(Certainty::Likely),
            () if is_switch(tested) && !is_asked_for => return None,
            () if evidence.passed_step && distance <= NEAR => Certainty::Likely,
            () => by_names(gate, &evidence, decided.filter(|_| gate.has_own_tools))?,
        };
        (certainty == Certainty::Likely || distance <= NEAR).then_some(certainty)
    }
}

fn by_names(gate: &Gate, evidence: &Evidence, tools: Option<Site>) -> Option<Certainty> {
    let (condition, distance) = (gate.condition.site, gate.trail.crossings());
    let routine = condition.routine();
    let is_constant = |tools: Site| tools.routine().id == TOP_LEVEL;
    // Code that only passes on other code's tools is no place to choose among them.
    let is_near =
        tools.is_none_or(|tools| tools.unit.module == condition.unit.module || is_constant(tools));
    let has_own_tools = tools.is_some_and(|tools| tools.routine() == routine || is_constant(tools));
    // A class that is handed its tools is a framework's, and its conditions are its user's settings.
    let is_framework = routine.owner().is_some() && !has_own_tools;
    let is_flag = matches!(condition.op(), Op::Variable { .. });
    let is_state = evidence.state || (evidence.loop_state && !gate.trail.is_returned_by(routine));
    let is_setting =
        evidence.starts_at_setting || (evidence.says_setting && !evidence.starts_at_state);
    let is_passed_state = evidence.caller_says_state && !evidence.says_tools && is_flag;
    match () {
        () if !(is_state || evidence.input) || is_setting => None,
        () if is_flag && condition.routine().is_constructor() => {
            evidence.says_state.then_some(Certainty::Possible)
        }
        () if is_framework && !(evidence.starts_at_state && is_near) => {
            (evidence.says_state && !evidence.says_setting).then_some(Certainty::Possible)
        }
        () if evidence.says_state && is_near => Some(Certainty::Likely),
        () if evidence.says_tools || !has_own_tools => None,
        () if is_passed_state && routine.owner().is_none() && distance <= BESIDE + 1 => {
            Some(Certainty::Likely)
        }
        () if is_state && distance <= BESIDE => Some(Certainty::Likely),
        () => Some(Certainty::Possible),
    }
}

/// The `x` of `x`, `not x` and `x is None`. Any other condition is itself.
pub(super) fn tested_by(mut condition: Site<'_>) -> Site<'_> {
    loop {
        let Op::Operation(operator, operands) = condition.op() else {
            return condition;
        };
        condition = match (operator, &operands[..]) {
            (Operator::Not | Operator::Nested, [inner, ..]) => condition.to(*inner),
            (Operator::Equal | Operator::Test, [inner, other])
                if matches!(condition.to(*other).op(), Op::Nothing) =>
            {
                condition.to(*inner)
            }
            _ => return condition,
        };
    }
}

/// `if tools`, `if tool: tools.append(tool)` and `"tools" in options` only pass on what is there.
fn asks_for_presence(condition: Site, tested: Site, decided: Option<Site>) -> bool {
    let source = condition.source();
    let is_unset = source.starts_with("self._") && source.ends_with(" None");
    let has_key = source.contains("\"tools\"") && !VOCABULARY.state.within(source);
    let is_built_up = matches!(
        tested.definition().op(),
        Op::Choice { .. } | Op::Collection { .. } | Op::Finished(_) | Op::Called { .. }
    ) && !is_switch(tested);
    let is_the_tools = tested.last_name().is_some_and(|name| {
        VOCABULARY.tools.has(name)
            || (is_built_up && VOCABULARY.tool_lists.within(name))
            || decided.is_some_and(|tool| tool.last_name() == Some(name))
    });
    is_unset || has_key || is_the_tools
}

/// A flag that is named as an option, such as `use_search` or `native_tools`.
fn is_switch(tested: Site) -> bool {
    let is_option = |name: &str| {
        let first = words_of(name).next().unwrap_or_default();
        VOCABULARY.switches.has(first) || VOCABULARY.settings.within(name)
    };
    // What is worked out on the spot is judged by what it is made from.
    let is_worked_out = matches!(
        tested.definition().op(),
        Op::Operation(..) | Op::Call { .. }
    );
    match tested.op() {
        Op::Operation(Operator::Or, sides) => {
            sides.last().is_some_and(|&side| is_switch(tested.to(side)))
        }
        _ => !is_worked_out && tested.last_name().is_some_and(is_option),
    }
}

/// The conditions that choose among the values of an expression.
pub(super) fn conditions_in(value: Site<'_>) -> Vec<Site<'_>> {
    let choices = ingredients(value)
        .into_iter()
        .filter_map(|site| match site.op() {
            Op::Choice { condition, .. } => Some(tested_by(site.to(*condition)).definition()),
            _ => None,
        });
    choices.collect()
}
