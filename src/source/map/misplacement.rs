//! What is wrong with the turns and blocks that code picks for a breakpoint.

use super::facts::Misplacement;
use super::placement::{Placement, change_by, is_body, is_item, root_of};
use crate::rules::source::{API, Behaviour, same_key};
use crate::source::ir::{self, Op, Operator, Step};
use crate::source::library::{Record, ingredients};
use crate::source::resolve::{Argument, Callee, FunctionRef, Site, Target, arguments_for};
use crate::source::summary::Engine;
use itertools::Itertools;
use rustc_hash::FxHashSet;

impl<'p> Placement<'p> {
    /// `is_cleared` says whether a file takes old breakpoints out.
    pub fn faults(
        &self,
        engine: &Engine<'p>,
        is_cleared: &dyn Fn(Site<'p>) -> bool,
    ) -> Vec<Misplacement> {
        let count = match self.is_unbounded(engine) {
            true => Some(Misplacement::Unbounded),
            false => self.stays_behind(engine, is_cleared),
        };
        let skips_tools = self
            .skips_tool_turns()
            .then_some(Misplacement::SkipsToolTurns);
        [
            count.or_else(|| self.every_block(engine)),
            skips_tools,
            self.unchecked_block(engine),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Whether it is set on every turn of some role, however many there are.
    fn is_unbounded(&self, engine: &Engine<'p>) -> bool {
        let Some(list) = self.turn_list(engine) else {
            return false;
        };
        // A function may pick the turns of several roles, each for a loop of its own.
        let picks = |test: Site<'p>| {
            let (filter, own) = (list.origin().span(), test.span());
            test.unit == list.unit && filter.start <= own.start && own.end <= filter.end
                || self.tests().contains(&test)
        };
        let (own, others): (Vec<_>, Vec<_>) = self.role_tests().partition(|&(test, _)| picks(test));
        let tests = if own.is_empty() { others } else { own };
        tests.iter().any(|(_, role)| !API.system_roles.has(role))
            && is_whole(engine, list)
            && !self.is_counted(engine)
    }

    /// Whether it is set on each block of a turn. Few turns have many blocks of text.
    fn every_block(&self, engine: &Engine<'p>) -> Option<Misplacement> {
        let (picker, blocks) = (self.picker(), self.lists(engine).next()??);
        let is_body = |it: Site<'p>| matches!(it.op(), Op::Field(_, key) | Op::Text(key) if API.body_keys.has(key));
        let tests = self
            .tests()
            .filter(|it| it.unit != blocks.unit || it.node > blocks.node)
            .collect_vec();
        let stops = picker
            .loops()
            .next()
            .is_some_and(|(_, it)| !it.exits.is_empty());
        let is_every = ingredients(blocks).into_iter().any(is_body)
            && !engine.at(picker).library().is_bounded(blocks)
            && !stops
            && self.frames.len() == 1
            && !self.is_optional()
            && matches!(
                engine.resolver.underlying(self.value).op(),
                Op::Collection { .. }
            )
            && !tests.iter().any(|&it| self.counts(engine, it));
        let is_type = |it: Site<'p>| matches!(it.op(), Op::Field(_, key) | Op::Text(key) if API.type_keys.has(key));
        let is_sure = !tests.into_iter().flat_map(ingredients).any(is_type);
        is_every.then_some(Misplacement::EveryBlock { is_sure })
    }

    /// Whether it is written into turns that the caller keeps, where the next request finds it.
    fn stays_behind(
        &self,
        engine: &Engine<'p>,
        is_cleared: &dyn Fn(Site<'p>) -> bool,
    ) -> Option<Misplacement> {
        // Replacing an item of a copied list leaves the caller's turn as it was.
        let is_in_place = self
            .path
            .iter()
            .skip_while(|(_, step)| !is_item(step))
            .count()
            > 1;
        if !is_in_place || self.frames.iter().any(|&frame| is_cleared(frame)) {
            return None;
        }
        let (mut pending, mut seen, mut fault) =
            (vec![change_by(self.picker())?], FxHashSet::default(), None);
        while let Some(list) = pending.pop() {
            let root = root_of(engine, list);
            match *root.op() {
                _ if is_cleared(root) => return None,
                Op::Receiver => fault = Some(Misplacement::StaysBehind { is_sure: true }),
                Op::Parameter(index) if seen.insert(root) => {
                    let callers = engine.resolver.callers(root.function());
                    if callers.is_empty() {
                        fault.get_or_insert(Misplacement::StaysBehind { is_sure: false });
                    }
                    let passed = callers
                        .iter()
                        .flat_map(|it| arguments_for(it.call, root.function(), index));
                    pending.extend(passed.filter_map(|argument| match argument {
                        Argument::Whole(given) => Some(given),
                        _ => None,
                    }));
                }
                _ => {}
            }
        }
        fault
    }

    /// Whether only a user's turns are marked, in a format that gives tool results a role of their own.
    fn skips_tool_turns(&self) -> bool {
        let roles = self.roles();
        let makes_turns = |site: Site<'p>| Record::at(site).find(&API.role_keys).is_some();
        let module = self.picker().unit.module;
        let is_native = |word: &str| {
            let imports = module.unit(None).sites().any(
                |site| matches!(site.op(), Op::Import { module, .. } if module.contains(word)),
            );
            imports || module.path.to_string_lossy().contains(word)
        };
        roles.iter().any(|role| API.user_roles.has(role))
            && !roles.iter().any(|role| API.tool_roles.has(role))
            && !self.function().sites().any(makes_turns)
            && !API.formats_without_tool_role.iter().any(is_native)
    }

    /// Whether it is put on a block that is picked by its position alone.
    fn unchecked_block(&self, engine: &Engine<'p>) -> Option<Misplacement> {
        let inside = self.path.iter().skip_while(|(_, step)| !is_body(step));
        let &(site, block) = inside.filter(|(_, step)| is_item(step)).last()?;
        let is_first = match block {
            Step::First => true,
            Step::Last => false,
            Step::Index(key) if engine.at(site).library().is_last(site.to(*key)) => false,
            Step::Index(key) if engine.resolver.number(site.to(*key))? == 0.0 => true,
            _ => return None,
        };
        let checked = |test: Site<'p>| {
            let helpers = match engine.resolver.callee(test.origin()) {
                Callee::Project { targets, .. } => targets.to_vec(),
                _ => Vec::new(),
            };
            let helpers = helpers.into_iter().filter_map(Target::function);
            ingredients(test)
                .into_iter()
                .chain(helpers.flat_map(FunctionRef::sites))
        };
        let reads = |key: &str| {
            let is_it = |site: Site| matches!(site.op(), Op::Field(_, name) | Op::Text(name) if same_key(name, key));
            self.tests().flat_map(checked).any(is_it)
        };
        let thinks = || {
            let mut sites = self.function().sites();
            sites.any(|site| {
                Record::at(site)
                    .names()
                    .any(|(key, _)| API.unmarkable_blocks.has(key))
            })
        };
        let is_of_users = self.roles().iter().any(|role| API.user_roles.has(role));
        match () {
            _ if is_first && !is_of_users && !reads("type") && thinks() => {
                Some(Misplacement::OnThinking)
            }
            _ if reads("text") => None,
            _ => Some(Misplacement::MayBeOnEmptyText),
        }
    }
}

/// Whether a loop over `list` may visit any number of turns.
fn is_whole<'p>(engine: &Engine<'p>, list: Site<'p>) -> bool {
    let (mut pending, mut seen) = (vec![list], FxHashSet::default());
    while let Some(list) = pending.pop().map(Site::origin) {
        match *list.op() {
            _ if !seen.insert(list) => {}
            Op::Parameter(_) | Op::Field(..) => return true,
            Op::Choice {
                then, otherwise, ..
            } => pending.extend([list.to(then), list.to(otherwise)]),
            // A list of the turns, or of their positions, that a loop with no way out has picked.
            Op::Finished(head) => {
                let picking = list
                    .to(head)
                    .loops()
                    .next()
                    .filter(|(_, it)| it.exits.is_empty());
                let is_counted = |it: &ir::Loop| {
                    let mut nodes = list.unit.graph.nodes_in(it.nodes.clone());
                    nodes
                        .any(|node| matches!(list.to(node).op(), Op::Operation(Operator::Order, _)))
                };
                let over = picking
                    .filter(|(_, it)| !is_counted(it))
                    .and_then(|(_, it)| it.over);
                pending.extend(over.map(|over| list.to(over)));
            }
            _ => match engine.resolver.operands_of(list) {
                Some((Behaviour::Slice | Behaviour::Take | Behaviour::Skip, _)) => {}
                Some((behaviour, subject))
                    if behaviour.is_view() || behaviour == Behaviour::Copy =>
                {
                    pending.extend(subject)
                }
                _ => {}
            },
        }
    }
    false
}
