//! What a condition depends on, by where its values come from and by their names.

use super::Flow;
use super::frames::At;
use crate::rules::source::{Behaviour, VOCABULARY};
use crate::source::form::{NodeId, Op, Operator};
use crate::source::program::Site;

/// How many nodes of a condition are looked at, and how far into its function's callers.
const MOST_NODES: usize = 200;
const HIGHEST_CLIMB: usize = 2;
const MOST_CALLERS: usize = 4;

#[derive(Default)]
pub(super) struct Evidence {
    /// The progress of an agent's loop, itself or as one of the arguments of some function.
    pub step: bool,
    pub passed_step: bool,
    /// Something that the program changes as it runs.
    pub state: bool,
    /// Something that the loop around the condition changes.
    pub loop_state: bool,
    /// Something that comes in from outside with each call.
    pub input: bool,
    /// Its names speak of a user or a conversation, and the first of them does.
    pub says_state: bool,
    pub starts_at_state: bool,
    /// Only the names in a caller do.
    pub caller_says_state: bool,
    pub says_setting: bool,
    pub starts_at_setting: bool,
    pub says_tools: bool,
    nodes: usize,
}

/// How a node was come to.
#[derive(Clone, Copy)]
struct Approach<'p> {
    condition: Site<'p>,
    climbed: usize,
    is_passed: bool,
}

impl Evidence {
    fn hear(&mut self, name: &str, is_start: bool) {
        let is_setting = VOCABULARY.settings.within(name) || VOCABULARY.failures.within(name);
        let is_state = VOCABULARY.state.within(name) && !is_setting;
        self.says_state |= is_state;
        self.says_setting |= is_setting;
        self.says_tools |= VOCABULARY.tools.within(name);
        self.starts_at_state |= is_start && is_state;
        self.starts_at_setting |= is_start && is_setting;
    }

    fn see_step(&mut self, approach: Approach) {
        self.step |= !approach.is_passed;
        self.passed_step |= approach.is_passed;
    }
}

impl<'p> Flow<'p> {
    pub(super) fn evidence(&mut self, condition: At<'p>) -> Evidence {
        let mut evidence = Evidence::default();
        let approach = Approach {
            condition: condition.site,
            climbed: 0,
            is_passed: false,
        };
        self.weigh(condition, &mut evidence, approach);
        evidence
    }

    fn weigh(&mut self, at: At<'p>, evidence: &mut Evidence, mut approach: Approach<'p>) {
        evidence.nodes += 1;
        if evidence.nodes > MOST_NODES || at.site.node == NodeId::UNSET {
            return;
        }
        let at = self.home(at);
        let operands = match at.site.op() {
            Op::Variable {
                name,
                is_member,
                version,
            } => {
                let is_given = matches!(
                    at.site.definition().op(),
                    Op::Parameter(_) | Op::Called { .. }
                );
                evidence.hear(name, *is_member || is_given);
                if self.is_step_counter(at) {
                    evidence.see_step(approach);
                }
                if *is_member {
                    let is_named_so = VOCABULARY.state.within(name);
                    let mut writes = self.writes_to_member(at, name).into_iter();
                    evidence.state |= writes.any(|write| is_named_so || is_progress(write));
                }
                vec![*version]
            }
            Op::Name(name) => {
                evidence.hear(name, true);
                evidence.input |= VOCABULARY.requests.has(name);
                evidence.state |= !Self::global_writes(at.site.unit.module, name).is_empty();
                Vec::new()
            }
            Op::Field(base, name) => {
                // `text.lower()` says no more than `text`.
                let method = at.site.library().method(name);
                if method.is_none_or(|behaviour| behaviour == Behaviour::Fixed) {
                    evidence.hear(name, false);
                }
                vec![*base]
            }
            Op::Text(key) if key.len() < 32 && is_key(at.site) => return evidence.hear(key, false),
            Op::Parameter(position) => {
                return self.weigh_parameter(at, *position, evidence, approach);
            }
            Op::Call { callee, arguments } => {
                self.weigh(at.to(*callee), evidence, approach);
                approach.is_passed = true;
                arguments.iter().map(|argument| argument.value).collect()
            }
            // An item of the list that is being filtered.
            Op::Element(_) | Op::Key(_) => Vec::new(),
            &Op::Carried {
                within,
                before,
                after,
                accumulates,
            } => {
                let repeated = &at.site.unit.graph.loops[within];
                let is_around = approach.condition.unit != at.site.unit
                    || repeated.nodes.contains(&approach.condition.node);
                let is_only_passed = matches!(
                    at.site.to(after).op(),
                    Op::Called {
                        argument: Some(_),
                        ..
                    }
                );
                evidence.loop_state |= is_around
                    && (repeated.over.is_none() || accumulates)
                    && self.frames[at.frame].rehearses.is_none()
                    && !is_only_passed;
                vec![before]
            }
            &Op::Finished(carried) => at.site.unit.graph.operands(carried),
            Op::Called { before, .. } => vec![*before],
            Op::Operation(Operator::Nested, conditions) => {
                conditions.iter().take(1).copied().collect()
            }
            _ => at.site.unit.graph.operands(at.site.node),
        };
        for operand in operands {
            self.weigh(at.to(operand), evidence, approach);
        }
    }

    fn weigh_parameter(
        &mut self,
        at: At<'p>,
        position: usize,
        evidence: &mut Evidence,
        approach: Approach<'p>,
    ) {
        let frame = self.frames[at.frame].clone();
        let frames = match frame.call {
            _ if frame.is_step => return evidence.step = true,
            _ if frame.over.is_some() => return,
            Some(_) => vec![at.frame],
            None if approach.climbed < HIGHEST_CLIMB => self.frames_of_callers(at),
            None => Vec::new(),
        };
        evidence.input |= frames.is_empty();
        let mut given = Evidence {
            nodes: evidence.nodes,
            ..Evidence::default()
        };
        for frame in frames.into_iter().take(MOST_CALLERS) {
            let Some((_, arguments)) = self.frames[frame].call.clone() else {
                continue;
            };
            let climbed = approach.climbed + usize::from(frame != at.frame);
            for item in Self::bound(at.site.routine(), position, &arguments).0 {
                self.weigh(
                    item.at,
                    &mut given,
                    Approach {
                        climbed,
                        ..approach
                    },
                );
            }
        }
        evidence.nodes = given.nodes;
        evidence.step |= given.step;
        evidence.passed_step |= given.passed_step;
        // State that a caller passes is, to this function, one more input.
        evidence.input |= given.input || given.state || given.loop_state;
        evidence.caller_says_state |= given.says_state || given.caller_says_state;
        evidence.says_setting |= given.says_setting;
        evidence.starts_at_setting |= given.starts_at_setting;
        evidence.says_tools |= given.says_tools;
    }
}

/// Whether a write adds to a member or flips it. One that only gives it a value may be setting it up.
fn is_progress(version: Site) -> bool {
    let graph = version.unit.graph;
    let (mut pending, mut seen) = (vec![version.node], 0);
    while let Some(node) = pending.pop().filter(|_| seen < MOST_NODES) {
        seen += 1;
        match graph[graph.definition(node)].op {
            Op::Choice {
                then, otherwise, ..
            } => pending.extend([then, otherwise]),
            Op::Called {
                argument: Some(_),
                before,
                ..
            } => pending.push(before),
            Op::Called { .. }
            | Op::Store { .. }
            | Op::Finished(_)
            | Op::Operation(Operator::Add | Operator::Subtract | Operator::Not, _)
            | Op::Flag(_)
            | Op::Text(_) => return true,
            _ => {}
        }
    }
    false
}

/// Whether literal text is the key in `record.get("key")`.
fn is_key(text: Site) -> bool {
    text.text_before()
        .trim_end_matches(['"', '\''])
        .ends_with("get(")
}
