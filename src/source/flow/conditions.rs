//! Conditions: which are settled by a call's arguments, and which differ from request to request.

use super::Flow;
use super::frames::At;
use super::history::ingredients;
use super::taint::{Origin, Taint, Trail};
use super::value::{Text, Value};
use crate::rules::source::{Behaviour, VOCABULARY, words_of};
use crate::source::facts::Certainty;
use crate::source::form::{Guard, NodeId, Op, Operator, Role, TOP_LEVEL};
use crate::source::program::Site;
use crate::source::sinks::named_by;

/// How many nodes of a condition are looked at.
const MOST_NODES: usize = 200;

#[derive(PartialEq)]
enum Constant<'p> {
    Nothing,
    Flag(bool),
    Number(f64),
    Text(&'p str),
}

/// What a condition depends on.
#[derive(Default)]
struct Evidence {
    /// The progress of an agent's loop.
    step: bool,
    /// Something that the program changes as it runs.
    state: bool,
    /// Something that comes in from outside with each call.
    input: bool,
    /// Its names speak of a user or a conversation, and the first of them does.
    says_state: bool,
    starts_at_state: bool,
    /// Only the names in a caller do.
    caller_says_state: bool,
    says_setting: bool,
    starts_at_setting: bool,
    says_tools: bool,
    nodes: usize,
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

    /// A variable that counts an agent's steps is text that changes with each.
    pub(super) fn with_count(&mut self, at: At<'p>, value: Value<'p>) -> Value<'p> {
        if self.is_step_counter(at) {
            Text::varying(Origin::Counter, at.site).into()
        } else {
            value
        }
    }

    fn is_step_counter(&mut self, at: At<'p>) -> bool {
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
            ) || named_by(over)
                .and_then(Site::last_name)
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
    fn writes_to_member(&mut self, at: At<'p>, name: &'p str) -> Vec<Site<'p>> {
        let class = at
            .site
            .routine()
            .outwards()
            .find_map(|routine| self.owner_of(routine));
        let writes = class
            .map(|class| self.member_writes(class, name))
            .unwrap_or_default()
            .into_iter();
        writes
            .filter(|(routine, _)| routine.function().header.role != Role::Constructor)
            .map(|(routine, version)| routine.site().to(version))
            .collect()
    }

    /// A size or a test says nothing, unless it is the length of the conversation.
    pub(super) fn measure(at: At<'p>) -> Value<'p> {
        let mut words = words_of(at.site.source());
        let is_length = named_by(at.site).and_then(Site::last_name) == Some("len");
        if is_length && words.any(|word| VOCABULARY.history.has(word)) {
            return Text::of_taints(vec![
                Taint::new(Origin::Counter, at.site).along(&Trail::default().guessing(true)),
            ])
            .into();
        }
        Value::unknown()
    }

    /// How sure it is that a condition on the tool list differs between requests that share a prefix.
    pub(super) fn gate_certainty(
        &mut self,
        condition: At<'p>,
        tools: Option<Site<'p>>,
    ) -> Option<Certainty> {
        let mut evidence = Evidence::default();
        self.weigh(condition, &mut evidence, 0);
        let Evidence {
            step,
            state,
            input,
            says_state,
            starts_at_state,
            says_setting,
            starts_at_setting,
            says_tools,
            ..
        } = evidence;
        // Code that only passes on other code's tools is no place to choose among them.
        let is_near = tools.is_none_or(|tools| {
            tools.unit.module == condition.site.unit.module || tools.routine().id == TOP_LEVEL
        });
        let has_own_tools = tools.is_some_and(|tools| {
            tools.routine() == condition.site.routine() || tools.routine().id == TOP_LEVEL
        });
        // A class that is handed its tools is a framework's, and its conditions are its user's settings.
        let is_framework = condition.site.routine().owner().is_some() && !has_own_tools;
        let is_unset = condition.site.source().ends_with(" None")
            && condition.site.source().starts_with("self._");
        let is_flag = matches!(condition.site.op(), Op::Variable { .. })
            && condition.site.routine().owner().is_none();
        // `"tools" in options` asks whether there are any.
        let is_presence = condition.site.source().contains("\"tools\"")
            && !VOCABULARY.state.within(condition.site.source());
        match () {
            () if !step && (is_unset || is_presence) => None,
            () if !step && is_framework && !(starts_at_state && is_near) => {
                (says_state && (state || input) && !says_setting).then_some(Certainty::Possible)
            }
            () if step => Some(Certainty::Likely),
            () if !(state || input) || starts_at_setting || (says_setting && !starts_at_state) => {
                None
            }
            () if evidence.caller_says_state
                && !says_state
                && !says_tools
                && has_own_tools
                && is_flag =>
            {
                Some(Certainty::Likely)
            }
            () if says_state && is_near => Some(Certainty::Likely),
            () if says_tools || !has_own_tools => None,
            () if state => Some(Certainty::Likely),
            () => Some(Certainty::Possible),
        }
    }

    fn weigh(&mut self, at: At<'p>, evidence: &mut Evidence, climbed: usize) {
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
                let is_start = *is_member
                    || matches!(
                        at.site.definition().op(),
                        Op::Parameter(_) | Op::Called { .. }
                    );
                evidence.hear(name, is_start);
                evidence.step |= self.is_step_counter(at);
                evidence.state |= *is_member && !self.writes_to_member(at, name).is_empty();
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
                if at
                    .site
                    .library()
                    .method(name)
                    .is_none_or(|behaviour| behaviour == Behaviour::Fixed)
                {
                    evidence.hear(name, false);
                }
                vec![*base]
            }
            Op::Text(key) if key.len() < 32 && self.is_key(at) => return evidence.hear(key, false),
            Op::Parameter(position) => {
                return self.weigh_parameter(at, *position, evidence, climbed);
            }
            // An item of the list that is being filtered.
            Op::Element(_) | Op::Key(_) => Vec::new(),
            &Op::Carried {
                within,
                before,
                after,
                accumulates,
            } => {
                let is_running = at.site.unit.graph.loops[within].over.is_none() || accumulates;
                evidence.state |= is_running
                    && self.frames[at.frame].rehearses.is_none()
                    && !matches!(
                        at.site.to(after).op(),
                        Op::Called {
                            argument: Some(_),
                            ..
                        }
                    );
                vec![before]
            }
            &Op::Finished(carried) => at.site.unit.graph.operands(carried),
            Op::Called { before, .. } => vec![*before],
            Op::Operation(Operator::Nested, conditions) => {
                conditions.iter().take(1).copied().collect()
            }
            _ => at.site.unit.graph.operands(at.site.node),
        };
        operands
            .into_iter()
            .for_each(|operand| self.weigh(at.to(operand), evidence, climbed));
    }

    /// Whether literal text is the key in `record.get("key")`.
    fn is_key(&self, text: At<'p>) -> bool {
        text.site
            .unit
            .module
            .text
            .get(..text.site.span().start)
            .is_some_and(|before| before.trim_end_matches(['"', '\'']).ends_with("get("))
    }

    fn weigh_parameter(
        &mut self,
        at: At<'p>,
        position: usize,
        evidence: &mut Evidence,
        climbed: usize,
    ) {
        let frame = self.frames[at.frame].clone();
        let frames = match frame.call {
            _ if frame.is_step => return evidence.step = true,
            _ if frame.over.is_some() => return,
            Some(_) => vec![at.frame],
            None if climbed < 2 => self.frames_of_callers(at),
            None => Vec::new(),
        };
        evidence.input |= frames.is_empty();
        let (says_state, state, starts_at_state) = (
            evidence.says_state,
            evidence.state,
            evidence.starts_at_state,
        );
        for frame in frames.into_iter().take(4) {
            let Some((_, arguments)) = self.frames[frame].call.clone() else {
                continue;
            };
            for item in Self::bound(at.site.routine(), position, &arguments).0 {
                self.weigh(item.at, evidence, climbed + usize::from(frame != at.frame));
            }
        }
        evidence.caller_says_state |= std::mem::replace(&mut evidence.says_state, says_state);
        // State that a caller passes is, to this function, one more input.
        evidence.input |= std::mem::replace(&mut evidence.state, state);
        evidence.starts_at_state = starts_at_state;
    }
}
