//! How often a piece of code runs, relative to a model call.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::facts::Rate;
use crate::rules::source::{API, Sdk};
use crate::source::ir::Role;
use crate::source::library::{Record, is_once_guarded, is_refresh};
use crate::source::resolve::{Cache, FunctionRef, Merging, Site};
use crate::source::summary::{Engine, Repeat};

/// A call, with the number of the function that it stands in.
struct Edge<'p> {
    site: Site<'p>,
    from: usize,
    repeats: Vec<Repeat<'p>>,
    /// It only registers the function, which a framework runs later.
    registers: bool,
}

/// How a function stands to a model call.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    #[default]
    Apart,
    Leads,
    /// It leads to the model call, and a loop on the way repeats that.
    AboveLoop,
}

/// The functions that lead to a model call.
#[derive(Default)]
struct Ancestors<'p> {
    /// By each function's number.
    standings: Vec<Standing>,
    /// The loops in each that repeat the call.
    loops: FxHashSet<(usize, Repeat<'p>)>,
}

impl Ancestors<'_> {
    fn standing(&self, function: usize) -> Standing {
        self.standings.get(function).copied().unwrap_or_default()
    }
}

/// The calls of each function, once they have been looked up.
type CallGraph<'p> = IndexMap<FunctionRef<'p>, Option<Rc<[Edge<'p>]>>, FxBuildHasher>;

pub(super) struct Frequencies<'e, 'p> {
    engine: &'e Engine<'p>,
    /// Numbers the functions, since each model call of a large program has most of them above it.
    graph: RefCell<CallGraph<'p>>,
    ancestors: Cache<Site<'p>, Rc<Ancestors<'p>>>,
    runs_once: Cache<FunctionRef<'p>, bool>,
    once_guarded: Cache<Site<'p>, bool>,
    writes: Cache<(Site<'p>, Site<'p>, bool, Rate), Rate>,
}

impl<'e, 'p> Frequencies<'e, 'p> {
    pub fn new(engine: &'e Engine<'p>) -> Self {
        Self {
            engine,
            graph: RefCell::default(),
            ancestors: Cache::default(),
            runs_once: Cache::default(),
            once_guarded: Cache::default(),
            writes: Cache::default(),
        }
    }

    fn number(&self, function: FunctionRef<'p>) -> usize {
        let mut graph = self.graph.borrow_mut();
        let entry = graph.entry(function);
        let number = entry.index();
        entry.or_default();
        number
    }

    fn edge(&self, site: Site<'p>) -> Edge<'p> {
        Edge {
            site,
            from: self.number(site.function()),
            repeats: self.engine.repeats_around(site),
            registers: site.used_name().is_some_and(|it| API.graph_nodes.has(it)),
        }
    }

    /// The calls that run a function. A closure is taken to run where it is written, too.
    fn ways_into(&self, number: usize) -> Rc<[Edge<'p>]> {
        let function = match self.graph.borrow().get_index(number) {
            Some((&function, None)) => function,
            known => return known.and_then(|(_, ways)| ways.clone()).unwrap_or_default(),
        };
        let callers = self.engine.resolver.callers(function);
        let mut written = function.consumer().map(|call| self.edge(call));
        if let Some(edge) = &mut written {
            edge.registers |= makes_tool(edge.site);
        }
        let calls = callers.iter().map(|it| self.edge(it.call));
        let ways: Rc<[_]> = calls.chain(written).collect();
        self.graph.borrow_mut()[number] = Some(ways.clone());
        ways
    }

    fn ancestors(&self, call: Site<'p>) -> Rc<Ancestors<'p>> {
        self.ancestors.get(call, || {
            let mut found = Ancestors::default();
            let mut least = FxHashMap::<usize, Merging>::default();
            let first = Rc::<[_]>::from([self.edge(call)]);
            let mut pending = VecDeque::from([(first, Standing::Leads, Merging::default())]);
            while let Some((ways, below, merging)) = pending.pop_front() {
                let Some(merging) = merging.and(Merging::of(ways.len())) else {
                    continue;
                };
                for Edge { from, repeats, .. } in ways.iter().filter(|it| !it.registers) {
                    found.loops.extend(repeats.iter().map(|&it| (*from, it)));
                    let standing = if repeats.is_empty() {
                        below
                    } else {
                        Standing::AboveLoop
                    };
                    let least = least.entry(*from).or_insert(merging);
                    if standing > found.standing(*from) || merging < *least {
                        *least = merging.min(*least);
                        found
                            .standings
                            .resize(found.standings.len().max(from + 1), Standing::Apart);
                        found.standings[*from] = standing.max(found.standings[*from]);
                        pending.push_back((self.ways_into(*from), standing, merging));
                    }
                }
            }
            Rc::new(found)
        })
    }

    /// Whether a process runs it at most once, as it does `main`.
    pub fn runs_once(&self, function: FunctionRef<'p>) -> bool {
        self.runs_once.get(function, || {
            let is_once =
                |way: &Edge<'p>| way.repeats.is_empty() && self.runs_once(way.site.function());
            match &self.ways_into(self.number(function))[..] {
                _ if function.is_top_level() => true,
                [] => function.name() == "main",
                ways => ways.iter().all(is_once),
            }
        })
    }

    /// Whether a value is made once, by the code that starts the program, for a handler that is written there.
    pub fn is_made_for_handler(&self, made: Site<'p>, call: Site<'p>) -> bool {
        let maker = made.function();
        // A closure that is taken to run where it is written may be a handler itself.
        let is_direct = |way: &Edge<'p>| !way.site.function().is_closure();
        call.function().outwards().skip(1).any(|it| it == maker)
            && !maker.is_closure()
            && self.engine.repeats_around(made).is_empty()
            && self.ways_into(self.number(maker)).iter().all(is_direct)
            && self.runs_once(maker)
    }

    /// The rate of a value that is made ahead of a loop in `function`.
    pub fn before_loop(&self, function: FunctionRef<'p>, has_lasting_history: bool) -> Rate {
        match () {
            _ if self.runs_once(function) => Rate::Process,
            _ if has_lasting_history => Rate::Request,
            _ => Rate::Conversation,
        }
    }

    fn standing(&self, function: FunctionRef<'p>, call: Site<'p>) -> Standing {
        self.ancestors(call).standing(self.number(function))
    }

    pub fn leads_to(&self, function: FunctionRef<'p>, call: Site<'p>) -> bool {
        self.standing(function, call) > Standing::Apart
    }

    /// Whether a loop around `site` also sends the request at `call`.
    pub fn shares_loop(&self, site: Site<'p>, call: Site<'p>) -> bool {
        let (own, ancestors) = (self.edge(site), self.ancestors(call));
        own.repeats
            .iter()
            .any(|&it| ancestors.loops.contains(&(own.from, it)))
    }

    /// How often a field is written at `write`, between requests that `call` sends. The search ends at `most`.
    pub fn of_write(
        &self,
        write: Site<'p>,
        call: Site<'p>,
        has_lasting_history: bool,
        most: Rate,
    ) -> Rate {
        self.writes
            .get((write, call, has_lasting_history, most), || {
                if self.once_guarded.get(write, || is_once_guarded(write)) {
                    return Rate::Conversation;
                }
                if is_refresh(write) {
                    return Rate::Maybe;
                }
                let is_with_object = |function: FunctionRef| {
                    matches!(function.role(), Role::Constructor | Role::Initializer)
                        || is_option(function)
                };
                let mut pending = VecDeque::from([(write, Merging::default())]);
                let (mut seen, mut rate) = (FxHashSet::default(), None);
                while let Some((site, merging)) = pending.pop_front().filter(|_| rate < Some(most))
                {
                    let function = site.function();
                    let number = self.number(function);
                    let is_construction = site == write && site.named().is_some();
                    let found = match () {
                        _ if function.is_top_level() && site.loops().next().is_none() => {
                            Rate::Process
                        }
                        _ if is_with_object(function) || is_construction => Rate::Conversation,
                        _ if self.leads_to(function, call) => {
                            self.beside(site, call, has_lasting_history)
                        }
                        _ if !seen.insert(number) => continue,
                        _ => {
                            let ways = self.ways_into(number);
                            match merging.and(Merging::of(ways.len())) {
                                Some(merging) if !ways.is_empty() => {
                                    pending.extend(ways.iter().map(|way| (way.site, merging)));
                                    continue;
                                }
                                _ => Rate::Maybe,
                            }
                        }
                    };
                    rate = rate.max(Some(found));
                }
                rate.unwrap_or(Rate::Maybe)
            })
    }

    /// The rate of code in a function that also leads to the model call.
    fn beside(&self, site: Site<'p>, call: Site<'p>, has_lasting_history: bool) -> Rate {
        let function = site.function();
        match () {
            _ if self.shares_loop(site, call) => Rate::Request,
            _ if self.standing(function, call) == Standing::AboveLoop => {
                self.before_loop(function, has_lasting_history)
            }
            _ if self.runs_once(function) => Rate::Process,
            _ => Rate::Request,
        }
    }
}

/// Whether a closure is one of Go's functional options, which run when their object is made.
fn is_option(closure: FunctionRef) -> bool {
    let (maker, library) = (closure.site().function(), closure.unit.module.library);
    let is_named = |prefix: &String| maker.name().starts_with(prefix);
    library.option_prefix.as_ref().is_some_and(is_named)
        && maker.unit.at(maker.ir().result).origin().as_function() == Some(closure)
}

fn makes_tool(call: Site) -> bool {
    let rows = Sdk::all()
        .flat_map(|sdk| &sdk.sinks)
        .filter(|it| it.defines_tool);
    let mut makers = rows.flat_map(|it| &it.calls);
    call.used_name()
        .is_some_and(|name| makers.any(|it| it.ends_as(name)))
        || Record::tool_made_by(call).is_some()
}
