//! Follows some files' values forwards, to find the only model calls that a change in them can affect.
//!
//! It errs towards too much: a use of a name counts, wherever the file could mean that definition.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::Flow;
use super::calls::Target;
use crate::rules::source::{VOCABULARY, same_key};
use crate::source::form::{NodeId, Op, Operator, TOP_LEVEL};
use crate::source::program::{Module, Routine, Site, Unit};
use crate::source::sinks::named_by;

/// A member's name that is in more files than this counts only where its class is named too.
const COMMON_NAME: usize = 40;
/// How many parts of files are followed, beyond those that the search starts in.
const WIDEST: usize = 60;

/// The nodes that may depend on where the search started.
#[derive(Default)]
pub(in crate::source) struct Reach<'p> {
    pub nodes: IndexMap<Unit<'p>, FxHashSet<NodeId>>,
    /// It was given up, since looking at every model call costs less than going on.
    pub is_too_wide: bool,
    starts: FxHashSet<Unit<'p>>,
    pending: VecDeque<Unit<'p>>,
    followed_calls: FxHashSet<Site<'p>>,
    followed_names: FxHashSet<(&'p Module, Option<&'p str>, &'p str)>,
    /// Calls that were entered from outside, whose results come back only to those calls.
    entered: FxHashSet<Routine<'p>>,
    /// The nodes that depend on the start by some way other than such a call's arguments.
    outgoing: FxHashSet<Site<'p>>,
}

impl<'p> Reach<'p> {
    pub fn contains(&self, site: Site<'p>) -> bool {
        self.nodes
            .get(&site.unit)
            .is_some_and(|nodes| nodes.contains(&site.node))
    }

    fn add(&mut self, site: Site<'p>, is_outgoing: bool) {
        let is_new = self.nodes.entry(site.unit).or_default().insert(site.node)
            | (is_outgoing && self.outgoing.insert(site));
        if is_new && self.pending.back() != Some(&site.unit) {
            self.pending.push_back(site.unit);
        }
    }

    /// Adds every node of a unit that is made from one that is already there.
    fn spread(&mut self, unit: Unit<'p>) {
        let is_start = self.starts.contains(&unit);
        let nodes = self.nodes.entry(unit).or_default();
        loop {
            let known = (nodes.len(), self.outgoing.len());
            for site in unit.sites() {
                let mut operands = unit.graph.operands(site.node);
                operands.retain(|&operand| is_start || passes_on(site, site.to(operand)));
                if operands.iter().any(|operand| nodes.contains(operand)) {
                    nodes.insert(site.node);
                    if operands
                        .iter()
                        .any(|&operand| self.outgoing.contains(&site.to(operand)))
                    {
                        self.outgoing.insert(site);
                    }
                }
            }
            if known == (nodes.len(), self.outgoing.len()) {
                return;
            }
        }
    }
}

impl<'p> Flow<'p> {
    /// What depends on `starts`. A function that they call is from then on seen with those callers alone.
    pub fn reach(&mut self, starts: &[Site<'p>]) -> Reach<'p> {
        let mut reach = Reach::default();
        for &site in starts.iter().filter(|site| site.node != NodeId::UNSET) {
            reach.starts.insert(site.unit);
            reach.add(site, true);
        }
        while let Some(unit) = reach.pending.pop_front() {
            if reach.nodes.len() > reach.starts.len() + WIDEST {
                reach.is_too_wide = true;
                return reach;
            }
            reach.spread(unit);
            self.follow_calls(unit, &mut reach);
            self.follow_definitions(unit, &mut reach);
        }
        reach.is_too_wide = reach.nodes.len() > reach.starts.len() + WIDEST;
        let outgoing = |routine: Routine<'p>| {
            routine
                .unit
                .sites()
                .any(|site| site.routine() == routine && reach.outgoing.contains(&site))
        };
        self.apply_narrowing(outgoing);
        reach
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
            if !given.iter().any(|entry| {
                reach.contains(site.to(entry.value)) && carries_text(site.to(entry.value))
            }) || !reach.followed_calls.insert(site)
            {
                continue;
            }
            self.refuel(1);
            let call = self.frames.open(site);
            let made = named_by(site)
                .filter(|_| matches!(site.op(), Op::Collection { .. }))
                .map(|name| self.value(call.to(name.node)));
            let classes = made
                .iter()
                .flat_map(super::classes::classes_in)
                .map(Target::Class);
            for target in self.targets(call).iter().cloned().chain(classes) {
                let (closure, guessed) = match target {
                    Target::Function { closure, guessed } => (closure, guessed),
                    Target::Class(class) => match self.constructor_call(class, call) {
                        Some(constructor) => (constructor, false),
                        None => {
                            let fields = class
                                .class()
                                .fields
                                .iter()
                                .filter(|_| !self.methods_of(class).is_empty());
                            for (field, _) in fields.collect::<Vec<_>>() {
                                self.follow_name(
                                    class.unit.module,
                                    Some(class.name()),
                                    field,
                                    reach,
                                );
                            }
                            continue;
                        }
                    },
                    _ => continue,
                };
                let routine = closure.routine;
                self.narrow_callers(call, closure, guessed);
                if reach.entered.insert(routine) {
                    let parameters = routine.unit.sites().filter(|site| {
                        matches!(site.op(), Op::Parameter(_)) && site.routine() == routine
                    });
                    parameters.for_each(|parameter| reach.add(parameter, false));
                }
            }
        }
    }

    fn follow_definitions(&mut self, unit: Unit<'p>, reach: &mut Reach<'p>) {
        let site = |node| Site { unit, node };
        let globals = unit.graph.functions[TOP_LEVEL]
            .bindings
            .iter()
            .filter(|(_, node)| reach.outgoing.contains(&site(**node)));
        // A file's own import of a name passes it on only if the file is a package's front.
        let is_front = ["__init__", "index", "mod", "lib"].contains(&stem_of(unit.module))
            || unit.module.holds("export ");
        let mut names: Vec<(Option<&str>, &str)> = globals
            .filter(|(_, node)| is_front || !matches!(site(**node).op(), Op::Import { .. }))
            .map(|(name, _)| (None, &**name))
            .collect();
        for routine in unit.routines() {
            let function = routine.function();
            let mut results = function
                .parameters
                .iter()
                .filter_map(|parameter| parameter.changed)
                .chain([function.result]);
            if results.any(|result| reach.outgoing.contains(&site(result)))
                && (routine.owner().is_some() || function.parent == TOP_LEVEL)
            {
                names.push((routine.owner(), routine.name()));
            }
            let writes = function
                .writes
                .iter()
                .filter(|write| reach.contains(site(write.version)));
            names.extend(
                writes.map(|write| (routine.owner().filter(|_| write.is_member), &*write.name)),
            );
        }
        names.sort_unstable();
        for (owner, name) in names {
            self.follow_name(unit.module, owner, name, reach);
        }
    }

    /// Adds the uses of a global of `home`, or of a member of its class `owner`.
    fn follow_name(
        &mut self,
        home: &'p Module,
        owner: Option<&'p str>,
        name: &'p str,
        reach: &mut Reach<'p>,
    ) {
        if name.is_empty()
            || reach.nodes.len() > reach.starts.len() + WIDEST
            || !reach.followed_names.insert((home, owner, name))
        {
            return;
        }
        let folder = home
            .path
            .parent()
            .and_then(|folder| folder.file_name()?.to_str())
            .unwrap_or_default();
        let is_front = ["__init__", "index", "mod", "lib"].contains(&stem_of(home))
            || home.library.package_is_one_scope;
        let address =
            crate::source::lang::leading_word(if is_front { folder } else { stem_of(home) });
        let mut modules = match owner {
            Some(owner) => Some(self.program.mentioning(home, name))
                .filter(|all| all.len() <= COMMON_NAME)
                .unwrap_or_else(|| self.program.mentioning(home, owner)),
            None if address.is_empty() || matches!(address, "src") => {
                self.program.mentioning(home, name)
            }
            None => self.program.mentioning(home, address),
        };
        modules.extend(self.program.package(home));
        for module in modules
            .into_iter()
            .filter(|module| name == "default" || module.mentions(name))
        {
            // An import may give it another name, or pass on all of the file's.
            let imports = module.unit(None).graph.functions[TOP_LEVEL]
                .bindings
                .iter()
                .filter(|_| owner.is_none());
            let renamed = imports.filter(|(_, node)| matches!(&module.unit(None).graph[**node].op, Op::Import { member: Some(member), module: path } if **member == *name && self.program.imported(module, path).contains(&home)));
            let mut spellings: Vec<&str> =
                renamed.map(|(alias, _)| &**alias).chain([name]).collect();
            spellings.sort_unstable();
            for part in spellings
                .iter()
                .flat_map(|spelling| module.parts_with(spelling, |_, _| true))
            {
                let is_use = |site: &Site<'p>| match site.op() {
                    Op::Import { member, .. } => member.as_deref() == Some(name),
                    _ => site
                        .last_name()
                        .is_some_and(|used| spellings.contains(&used)),
                };
                module
                    .unit(part)
                    .sites()
                    .filter(is_use)
                    .for_each(|site| reach.add(site, true));
            }
        }
        for passer in self
            .program
            .mentioning(home, address)
            .into_iter()
            .filter(|module| owner.is_none() && *module != home && module.text.contains('*'))
        {
            let graph = passer.unit(None).graph;
            if graph.wildcards.iter().any(|&node| matches!(&graph[node].op, Op::Import { module, .. } if self.program.imported(passer, module).contains(&home))) {
                self.follow_name(passer, None, name, reach);
            }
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
    let is_turn = entries.iter().any(|entry| {
        entry.name().is_some_and(|key| same_key(key, "role")) && matches!(site.to(entry.value).op(), Op::Text(role) if VOCABULARY.other_roles.has(role) && &**role != "user")
    });
    !is_turn
}

fn stem_of(module: &Module) -> &str {
    module
        .path
        .file_stem()
        .and_then(|stem| stem.to_str())
        .unwrap_or_default()
}
