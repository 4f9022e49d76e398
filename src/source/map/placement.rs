//! Which turns a breakpoint is set on, read from the code that picks them.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::markings::Marker;
use crate::rules::source::{API, words_of};
use crate::source::ir::{self, Label, Op, Operator, Step};
use crate::source::library::{asks_for_system, ingredients, tests_in};
use crate::source::resolve::{Callee, FunctionRef, Site};
use crate::source::summary::Engine;

/// One way from a breakpoint out to the code that picks a turn for it.
#[derive(Clone)]
pub(super) struct Placement<'p> {
    /// Where it is set, and then each call of the function before.
    pub frames: Vec<Site<'p>>,
    pub value: Site<'p>,
    /// From the variable that the last frame changes, in to the breakpoint.
    pub path: Vec<(Site<'p>, &'p Step)>,
}

/// The ways in which a breakpoint gets onto turns. One on system text or a tool has none.
pub(super) fn on_turns<'p>(engine: &Engine<'p>, marker: Marker<'p>) -> Vec<Placement<'p>> {
    let (mut pending, mut seen, mut found) = (
        vec![Placement::at(marker)],
        FxHashSet::default(),
        Vec::new(),
    );
    while let Some(way) = pending.pop() {
        let function = way.function();
        if way.picks_turn(engine) {
            found.push(way);
        } else if !engine.is_sender(function)
            && way.reaches_callers(engine)
            && seen.insert(function)
        {
            let callers = engine.resolver.callers(function).to_vec().into_iter();
            // A call with no arguments is given no turn.
            let callers =
                callers.filter(|it| !it.call.entries().is_empty() || way.frames.len() == 1);
            pending.extend(callers.map(|caller| way.clone().with(caller.call)));
        }
    }
    found
}

impl<'p> Placement<'p> {
    pub fn at(marker: Marker<'p>) -> Self {
        let start = Self {
            frames: Vec::new(),
            value: marker.value,
            path: Vec::new(),
        };
        start.with(marker.site)
    }

    fn with(mut self, frame: Site<'p>) -> Self {
        let change = change_by(frame);
        let steps = change
            .iter()
            .flat_map(|&it| path_of(it).iter().map(move |step| (it, step)));
        self.path.splice(..0, steps);
        self.frames.push(frame);
        self
    }

    /// The last frame, which picks the turn.
    pub fn picker(&self) -> Site<'p> {
        self.frames[self.frames.len() - 1]
    }

    pub fn function(&self) -> FunctionRef<'p> {
        let own = self.picker().function();
        own.outwards().last().unwrap_or(own)
    }

    /// Whether its function's result, or what that changes for its caller, is made from the last frame.
    /// What a library is given may be sent, and its answer is not marked.
    fn reaches_callers(&self, engine: &Engine<'p>) -> bool {
        let (picker, ir) = (self.picker(), self.picker().function().ir());
        if self.frames.len() == 1 || picker.function().is_closure() {
            return true;
        }
        let is_sent = |call: Site<'p>| {
            matches!(call.op(), Op::Call { .. })
                && !call
                    .used_name()
                    .is_some_and(|it| call.library().is_constructor(it))
                && matches!(engine.resolver.callee(call), Callee::External)
        };
        let changed = ir.parameters.iter().filter_map(|it| it.changed);
        let outputs = changed.chain(ir.changed_receiver).chain([ir.result]);
        let (mut pending, mut seen) = (
            outputs.map(|it| picker.to(it)).collect_vec(),
            FxHashSet::default(),
        );
        while let Some(site) = pending.pop() {
            match *site.op() {
                _ if site == picker => return true,
                _ if !seen.insert(site) || is_sent(site) => {}
                Op::Choice {
                    then, otherwise, ..
                } => pending.extend([site.to(then), site.to(otherwise)]),
                _ => pending.extend(site.operands()),
            }
        }
        false
    }

    fn picks_turn(&self, engine: &Engine<'p>) -> bool {
        let mut inwards = self.path.iter().skip_while(|(_, step)| !is_item(step));
        let is_system = self.roles().iter().all(|role| API.system_roles.has(role));
        let is_for_system = self
            .frames
            .iter()
            .flat_map(|it| it.conditions())
            .any(asks_for_system);
        !is_for_system
            && (inwards.any(|(_, step)| is_body(step)) && (self.roles().is_empty() || !is_system)
                || !is_system && self.lists(engine).next().is_some())
    }

    /// What the loops around the picker go through, from the inside out. One that counts has no list.
    pub(super) fn lists(&self, engine: &Engine<'p>) -> impl Iterator<Item = Option<Site<'p>>> {
        let picker = self.picker();
        let sends = engine.is_sender(self.function());
        let loops = picker
            .loops()
            .map(move |(_, it)| it.over.map(|over| picker.to(over)));
        let callbacks = picker
            .function()
            .outwards()
            .filter_map(|it| engine.resolver.iterated_by(it));
        loops
            .filter(move |over| over.is_some() || !sends)
            .chain(callbacks.map(Some))
    }

    /// What the loop over the turns goes through.
    pub(super) fn turn_list(&self, engine: &Engine<'p>) -> Option<Site<'p>> {
        match self.path.iter().find(|(_, step)| is_item(step)) {
            Some(&(change, &Step::Each(over))) => Some(change.to(over)),
            _ => self.lists(engine).last().flatten(),
        }
    }

    /// The roles that the picking function tests for.
    pub(super) fn roles(&self) -> Vec<&'p str> {
        self.role_tests().map(|(_, role)| role).collect()
    }

    pub fn role_tests(&self) -> impl Iterator<Item = (Site<'p>, &'p str)> {
        let is_test = |site: &Site| {
            matches!(
                site.op(),
                Op::Operation(Operator::Equal | Operator::Test, _)
            )
        };
        let sides = self.function().sites().filter(is_test).flat_map(|test| {
            let listed = |side: Site<'p>| side.origin().operands().chain([side.origin()]);
            test.operands()
                .flat_map(listed)
                .map(move |side| (test, side))
        });
        sides.filter_map(|(test, side)| {
            let word = match side.op() {
                Op::Text(word) => &**word,
                Op::Field(_, name) | Op::Name(name) if name.starts_with(char::is_uppercase) => {
                    words_of(name).last()?
                }
                _ => return None,
            };
            let roles = [&API.system_roles, &API.user_roles, &API.reply_roles];
            roles.iter().any(|it| it.has(word)).then_some((test, word))
        })
    }

    /// The tests that stand between the start of each frame's function and the breakpoint.
    pub(super) fn tests(&self) -> impl Iterator<Item = Site<'p>> {
        let conditions = self.frames.iter().flat_map(|frame| frame.conditions());
        conditions.flat_map(tests_in)
    }

    /// How many turns one run marks, as far as the code spells that out.
    pub fn turns(&self, engine: &Engine<'p>) -> usize {
        let frame = engine.at(self.picker());
        let library = frame.library();
        let visited = self.turn_list(engine).and_then(|it| library.number_of(it));
        let counted = || {
            self.tests()
                .find_map(|it| library.count(library.limit_on_tally(it)?))
        };
        // `index == last || index == before`
        let named = |condition: Site<'p>| {
            let is_pick = |it: &Site<'p>| {
                matches!(it.op(), Op::Operation(Operator::Equal, _))
                    && it.operands().any(|side| library.is_position(side))
            };
            let tests = tests_in(condition);
            let is_either = tests
                .iter()
                .any(|it| matches!(it.op(), Op::Operation(Operator::Or, _)));
            is_either.then(|| tests.into_iter().filter(is_pick).count())
        };
        let named = self.picker().conditions().filter_map(named).max();
        visited
            .or_else(counted)
            .map(|it| it as usize)
            .or(named)
            .unwrap_or(1)
            .max(1)
    }

    /// Whether more than a turn's role and kind decides that it is marked, such as its position.
    pub fn is_counted(&self, engine: &Engine<'p>) -> bool {
        let is_in_loop =
            |test: &Site<'p>| test.function() != self.function() || test.loops().next().is_some();
        self.picker()
            .loops()
            .last()
            .is_some_and(|(_, it)| !it.exits.is_empty())
            || self
                .tests()
                .filter(is_in_loop)
                .any(|it| self.counts(engine, it))
            || self.is_optional()
    }

    /// Whether the value that it sets is chosen, and so may be no breakpoint.
    pub(super) fn is_optional(&self) -> bool {
        let mut given = self.frames[0].handed_on();
        given.any(|it| matches!(it.origin().op(), Op::Choice { .. }))
    }

    pub(super) fn counts(&self, engine: &Engine<'p>, test: Site<'p>) -> bool {
        ingredients(test).into_iter().any(|it| match it.op() {
            Op::Operation(Operator::Order | Operator::Subtract, _) | Op::Key(_) | Op::Flag(_) => {
                true
            }
            Op::Carried { after: Some(_), .. } | Op::Finished(_) | Op::Captured { .. } => true,
            Op::Call { .. } => matches!(engine.resolver.callee(it), Callee::Project { .. }),
            Op::Field(_, key) => {
                !API.role_keys.has(key)
                    && !API.type_keys.has(key)
                    && !API.body_keys.has(key)
                    && it.library().method(key).is_none()
            }
            _ => engine.at(it).library().is_position(it),
        })
    }

    /// Whether it changes what its function is given, and does not only return a marked copy.
    pub fn is_in_place(&self, engine: &Engine<'p>) -> bool {
        let root = change_by(self.picker()).map(|change| root_of(engine, change));
        root.is_some_and(|root| matches!(root.op(), Op::Parameter(_) | Op::Receiver))
    }
}

pub(super) fn is_item(step: &Step) -> bool {
    !matches!(step, Step::Field(_))
}

pub(super) fn is_body(step: &Step) -> bool {
    matches!(step, Step::Field(key) if API.body_keys.has(key))
}

fn path_of(change: Site<'_>) -> &[Step] {
    match change.op() {
        Op::Store { path, .. } | Op::Called { path, .. } => path,
        _ => &[],
    }
}

/// The change that a statement makes with `site`, to the outermost variable that it is known to reach.
pub(super) fn change_by(site: Site<'_>) -> Option<Site<'_>> {
    let own = site.span();
    let holds_it = |change: &Site<'_>| {
        let given = match *change.op() {
            Op::Store {
                value: Some(value), ..
            } if matches!(site.op(), Op::Store { .. }) => {
                return site.operands().any(|it| it.node == value);
            }
            Op::Store {
                value: Some(value), ..
            }
            | Op::Called { call: value, .. } => change.to(value).span(),
            _ => return false,
        };
        given.start <= own.start && own.end <= given.end
    };
    let changes = site.onwards().filter(holds_it);
    changes
        .max_set_by_key(|change| path_of(*change).len())
        .pop()
}

/// The parameter or receiver whose own turns an expression holds, or else where they are made.
pub(super) fn root_of<'p>(engine: &Engine<'p>, list: Site<'p>) -> Site<'p> {
    let inner = |site: &Site<'p>| {
        let site = site.definition();
        match (site.op(), site.entries()) {
            (
                Op::Store { before, .. } | Op::Called { before, .. } | Op::Carried { before, .. },
                _,
            )
            | (
                Op::Finished(before)
                | Op::Captured { before, .. }
                | Op::Choice {
                    otherwise: before, ..
                },
                _,
            )
            | (Op::Field(before, _) | Op::Slice { base: before, .. }, _) => Some(site.to(*before)),
            (
                Op::Collection {
                    kind: ir::Kind::List,
                    ..
                },
                [
                    ir::Entry {
                        label: Label::Spread,
                        value,
                    },
                ],
            ) => Some(site.to(*value)),
            (Op::Call { .. }, _) => {
                engine
                    .resolver
                    .operands_of(site)
                    .filter(|(it, _)| it.is_view())?
                    .1
            }
            _ => None,
        }
    };
    std::iter::successors(Some(list), inner)
        .last()
        .unwrap_or(list)
        .definition()
}
