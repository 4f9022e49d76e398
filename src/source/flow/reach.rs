//! Follows some values forwards, to find the only model calls that a change in them can affect.
//!
//! It errs towards too much: a use of a name counts, wherever the file could mean that definition.

use std::collections::VecDeque;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Flow;
use super::classes::ClassRef;
use super::structure::OnlyCallers;
use crate::rules::source::{VOCABULARY, same_key};
use crate::source::form::{NodeId, Op, Operator, TOP_LEVEL};
use crate::source::program::{Definition, Module, Routine, Site, Unit};

/// What finding and reading a part of a file counts as, however few expressions it has.
const SMALLEST_PART: usize = 600;

/// Where a search starts.
#[derive(Default)]
pub(in crate::source) struct Start<'p> {
    pub sites: Vec<Site<'p>>,
    /// The uses of these count too.
    pub definitions: Vec<(&'p Module, Definition)>,
}

/// The nodes that may depend on where the search started.
#[derive(Default)]
pub(in crate::source) struct Reach<'p> {
    pub nodes: IndexMap<Unit<'p>, FxHashSet<NodeId>>,
    /// The files that it started in.
    pub edited: FxHashSet<&'p Module>,
    /// How much other code it has come to.
    width: usize,
    pending_units: VecDeque<Unit<'p>>,
    /// Files that may use a definition in another.
    pending_users: VecDeque<(&'p Module, &'p Module, Definition)>,
    followed_calls: FxHashSet<Site<'p>>,
    followed_names: FxHashSet<(&'p Module, Definition)>,
    /// Functions that were entered from outside, whose results come back only to those calls.
    entered: OnlyCallers<'p>,
    /// The nodes that depend on the start by some way other than such a call's arguments.
    outgoing: FxHashSet<Site<'p>>,
}

impl<'p> Reach<'p> {
    pub fn contains(&self, site: Site<'p>) -> bool {
        self.nodes
            .get(&site.unit)
            .is_some_and(|nodes| nodes.contains(&site.node))
    }

    /// The calls by which it comes into the functions that it only passes through.
    pub fn into_callers(mut self) -> OnlyCallers<'p> {
        let sources: FxHashSet<Routine> = self.outgoing.iter().map(|site| site.routine()).collect();
        self.entered.retain(|routine, _| !sources.contains(routine));
        self.entered
    }

    fn add(&mut self, site: Site<'p>, is_outgoing: bool) {
        if !self.nodes.contains_key(&site.unit) {
            self.width += site.unit.sites().count().max(SMALLEST_PART);
        }
        let is_new = self.nodes.entry(site.unit).or_default().insert(site.node)
            | (is_outgoing && self.outgoing.insert(site));
        if is_new && self.pending_units.back() != Some(&site.unit) {
            self.pending_units.push_back(site.unit);
        }
    }

    /// Adds every node of a unit that is made from one that is already there.
    fn spread(&mut self, unit: Unit<'p>) {
        let is_edited = self.edited.contains(unit.module);
        let nodes = self.nodes.entry(unit).or_default();
        loop {
            let known = (nodes.len(), self.outgoing.len());
            for site in unit.sites() {
                let mut operands = unit.graph.operands(site.node);
                operands.retain(|&operand| {
                    nodes.contains(&operand) && (is_edited || passes_on(site, site.to(operand)))
                });
                if !operands.is_empty() {
                    nodes.insert(site.node);
                }
                if operands
                    .iter()
                    .any(|&operand| self.outgoing.contains(&site.to(operand)))
                {
                    self.outgoing.insert(site);
                }
            }
            if known == (nodes.len(), self.outgoing.len()) {
                return;
            }
        }
    }
}

impl<'p> Flow<'p> {
    pub fn reach_from(&self, start: Start<'p>) -> Reach<'p> {
        let mut reach = Reach::default();
        for site in start
            .sites
            .into_iter()
            .filter(|site| site.node != NodeId::UNSET)
        {
            reach.edited.insert(site.unit.module);
            reach.add(site, true);
        }
        reach.width = 0;
        for (module, definition) in start.definitions {
            reach.edited.insert(module);
            self.follow_name(module, definition, &mut reach);
        }
        reach
    }

    /// Goes on, nearest first, until it is `width` expressions wide. Tells whether it has all.
    pub fn widen(&mut self, reach: &mut Reach<'p>, width: usize) -> bool {
        while reach.width <= width {
            if let Some((user, home, definition)) = reach.pending_users.pop_front() {
                self.follow_uses(user, home, definition, reach);
            } else if let Some(unit) = reach.pending_units.pop_front() {
                reach.spread(unit);
                self.follow_calls(unit, reach);
                self.follow_definitions(unit, reach);
            } else {
                return true;
            }
        }
        for unit in reach.pending_units.clone() {
            reach.spread(unit);
        }
        false
    }

    fn follow_calls(&mut self, unit: Unit<'p>, reach: &mut Reach<'p>) {
        for site in unit.sites() {
            let (Op::Call {
                arguments: given, ..
            }
            | Op::Collection {
                entries: given,
                of_type: Some(_),
                ..
            }) = site.op()
            else {
                continue;
            };
            let mut given = given.iter().map(|entry| site.to(entry.value));
            if !given.any(|value| reach.contains(value) && carries_text(value))
                || !reach.followed_calls.insert(site)
            {
                continue;
            }
            for class in self.classes_made(site) {
                if self.constructor(class).is_none() && !self.methods_of(class).is_empty() {
                    for (field, _) in &class.class().fields {
                        self.follow_name(
                            class.unit.module,
                            Definition::new(Some(class.name()), field),
                            reach,
                        );
                    }
                }
            }
            for (routine, caller) in self.functions_called(site) {
                reach.entered.entry(routine).or_default().push(caller);
                let is_parameter = |site: &Site<'p>| {
                    matches!(site.op(), Op::Parameter(_)) && site.routine() == routine
                };
                for parameter in routine.unit.sites().filter(is_parameter) {
                    reach.add(parameter, false);
                }
            }
        }
    }

    fn follow_definitions(&self, unit: Unit<'p>, reach: &mut Reach<'p>) {
        let site = |node| Site { unit, node };
        let is_outgoing = |node| reach.outgoing.contains(&site(node));
        // A file's own import of a name passes it on only if the file is a package's front.
        let is_front = unit.module.is_front() || unit.module.holds("export ");
        let globals = unit.graph.functions[TOP_LEVEL].bindings.iter();
        let mut definitions: Vec<Definition> = globals
            .filter(|(_, node)| {
                is_outgoing(**node) && (is_front || !matches!(site(**node).op(), Op::Import { .. }))
            })
            .map(|(name, _)| Definition::new(None, name))
            .collect();
        for routine in unit.routines() {
            let function = routine.function();
            let changed = function
                .parameters
                .iter()
                .filter_map(|parameter| parameter.changed);
            let has_own_name = routine.owner().is_some() || function.parent == TOP_LEVEL;
            if has_own_name && changed.chain([function.result]).any(is_outgoing) {
                definitions.push(Definition::new(routine.owner(), routine.name()));
            }
            let writes = function
                .writes
                .iter()
                .filter(|write| reach.contains(site(write.version)));
            definitions.extend(writes.map(|write| {
                Definition::new(routine.owner().filter(|_| write.is_member), &write.name)
            }));
        }
        definitions.sort_unstable();
        for definition in definitions {
            self.follow_name(unit.module, definition, reach);
        }
    }

    fn follow_name(&self, home: &'p Module, definition: Definition, reach: &mut Reach<'p>) {
        if !definition.name.is_empty() && reach.followed_names.insert((home, definition.clone())) {
            let mut classes = ClassRef::all_in(home.unit(None));
            let class = classes.find(|class| Some(class.name()) == definition.owner.as_deref());
            let lineage = class.map(|class| self.lineage(class)).unwrap_or_default();
            let family = lineage
                .iter()
                .map(|kin| kin.name())
                .chain(definition.owner.as_deref());
            let users = self
                .program
                .possible_users(home, &definition, &family.collect_vec())
                .into_iter();
            reach
                .pending_users
                .extend(users.map(|user| (user, home, definition.clone())));
        }
    }

    fn follow_uses(
        &self,
        user: &'p Module,
        home: &'p Module,
        definition: Definition,
        reach: &mut Reach<'p>,
    ) {
        for site in self.program.references(user, home, &definition) {
            reach.add(site, true);
        }
        if definition.owner.is_none() && user != home && self.program.imports_all(user, home) {
            self.follow_name(user, definition, reach);
        }
    }
}

/// Whether what varies in `operand` can be in the value of `user`.
fn passes_on(user: Site, operand: Site) -> bool {
    match user.op() {
        Op::Choice { condition, .. } => operand.node != *condition,
        Op::Operation(
            Operator::Not | Operator::Equal | Operator::Order | Operator::Test | Operator::Nested,
            _,
        ) => false,
        _ => carries_text(operand),
    }
}

/// A turn that is written once, by the model or a tool, never changes what came before it.
fn carries_text(site: Site) -> bool {
    let Op::Collection { entries, .. } = site.op() else {
        return true;
    };
    let role = entries
        .iter()
        .find(|entry| entry.name().is_some_and(|key| same_key(key, "role")));
    match role.map(|role| site.to(role.value).op()) {
        Some(Op::Text(role)) => !VOCABULARY.other_roles.has(role) || &**role == "user",
        _ => true,
    }
}
