//! Function summaries. What a function returns, and what it does to its arguments and its receiver,
//! is worked out once for each demand, in terms of its parameters. Fields, globals and callers stay
//! references, which `expand` follows.

mod apply;
mod calls;
mod changes;
mod conditions;
mod effects;
mod expand;
mod expressions;
mod frame;
mod heap;
mod loops;
mod objects;
mod references;
mod repeats;
mod side_effects;
mod state;
mod truth;
mod typing;
mod versions;

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use frame::Frame;
pub(super) use repeats::Repeat;

use super::ir::Node;
use super::ir::{NodeId, Op};
use super::library::{Evaluator, Reading};
use super::resolve::{Cache, ClassRef, Declared, FunctionRef, Resolver, Site, Type, with_stack};
use super::shape::{Atom, Demand, Drawn, Flags, Kind, Part, Role, Shapes, Value, Values, distinct};
use effects::Changes;
use expand::Way;
use frame::{Anchor, Memo};

/// Which of a function's effects is summarised.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Output {
    Result,
    Receiver,
    Argument(usize),
}

impl Output {
    /// The node that holds it when the function returns.
    fn node(self, function: FunctionRef) -> Option<NodeId> {
        let ir = function.ir();
        match self {
            Self::Result => Some(ir.result),
            Self::Receiver => ir.changed_receiver,
            Self::Argument(index) => ir.parameters.get(index)?.changed,
        }
    }

    /// The parameter that it is, or with `None` the receiver.
    fn parameter(self) -> Option<usize> {
        match self {
            Self::Argument(index) => Some(index),
            _ => None,
        }
    }
}

/// A field, with all that its leaves depend on of the way to it.
type FieldUse<'p> = (&'p Atom<'p>, Flags, Role, Drawn, Way);

/// What a call gives to the parameters that the function's summary depends on.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Bindings<'p> {
    constants: &'p [(usize, Site<'p>)],
    texts: &'p [(Reading, usize, &'p [Part<'p>])],
}

/// What a summary would gain by knowing its call.
#[derive(Clone, Copy, Default)]
struct Consulted {
    /// A bit for each parameter whose constant value would tell more, as a flag's does.
    constants: u64,
    /// For each `Reading`, a bit for each parameter whose text is read so.
    texts: [u64; Reading::ALL.len()],
    /// The receiver's class would tell more, since it calls a method that is overridden.
    receiver: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Query<'p> {
    function: FunctionRef<'p>,
    output: Output,
    demand: Demand<'p>,
    bindings: Bindings<'p>,
    /// The class below the method's own that its receiver is of, where the summary depends on that.
    subclass: Option<ClassRef<'p>>,
}

#[derive(Clone, Copy, Default)]
struct Summary<'p> {
    value: &'p [Part<'p>],
    consulted: Consulted,
}

/// A summary that is being worked out.
struct Pending<'p> {
    query: Query<'p>,
    so_far: Summary<'p>,
    calls_itself: bool,
}

pub(super) struct Engine<'p> {
    pub resolver: Resolver<'p>,
    pub shapes: Shapes<'p>,
    summaries: RefCell<FxHashMap<Query<'p>, Summary<'p>>>,
    pending: RefCell<Vec<Pending<'p>>>,
    anchored: RefCell<FxHashMap<Anchor<'p>, Rc<Memo<'p>>>>,
    referents: Cache<(&'p Atom<'p>, Role), &'p [Part<'p>]>,
    refuted: Cache<(Declared<'p>, Demand<'p>), bool>,
    arguments: Cache<(Site<'p>, Value<'p>), Option<Part<'p>>>,
    repeats: Cache<Site<'p>, Vec<Repeat<'p>>>,
    fields: Cache<FieldUse<'p>, Rc<[Part<'p>]>>,
    changes: Cache<(FunctionRef<'p>, Output), Changes<'p>>,
    versions: Cache<(*const Node, versions::Asked<'p>), Option<NodeId>>,
    guardings: Cache<conditions::Choice<'p>, conditions::Guarding<'p>>,
    /// Whether a choice tests only what one of its sides is made from.
    own_tests: Cache<conditions::Choice<'p>, bool>,
    /// The literals and calls whose values were found to go into some prompt.
    used: RefCell<FxHashSet<Site<'p>>>,
    /// The functions that lead to a model call.
    senders: FxHashSet<FunctionRef<'p>>,
    /// The types of the literals that are whole requests.
    bodies: FxHashSet<Type<'p>>,
    /// Whether a file only shows how to use the project, so that its calls stand for a user's.
    is_sample: fn(&Path) -> bool,
    /// The sink that is being read, which does not count as used by its own request.
    pub sink: Cell<Option<Site<'p>>>,
}

impl<'p> Engine<'p> {
    /// `sinks` are the places that send a request.
    pub fn new(resolver: Resolver<'p>, sinks: Vec<Site<'p>>, is_sample: fn(&Path) -> bool) -> Self {
        let literals = sinks
            .iter()
            .filter(|it| matches!(it.op(), Op::Collection { .. }));
        let bodies = literals.flat_map(|&it| resolver.types(it).to_vec());
        Self {
            bodies: bodies.filter_map(Type::identity).collect(),
            senders: resolver.leading_to(sinks, |function| resolver.sure_calls(function)),
            shapes: Shapes::new(resolver.program.arena),
            resolver,
            summaries: RefCell::default(),
            pending: RefCell::default(),
            anchored: RefCell::default(),
            referents: Cache::default(),
            fields: Cache::default(),
            changes: Cache::default(),
            versions: Cache::default(),
            guardings: Cache::default(),
            own_tests: Cache::default(),
            refuted: Cache::default(),
            arguments: Cache::default(),

            repeats: Cache::default(),
            used: RefCell::default(),
            is_sample,
            sink: Cell::default(),
        }
    }

    /// Forgets the work that a panic left half done.
    pub fn recover(&self) {
        self.pending.borrow_mut().clear();
        self.anchored.borrow_mut().clear();
    }

    /// Whether a function leads to a model call.
    pub fn is_sender(&self, function: FunctionRef<'p>) -> bool {
        self.senders.contains(&function)
    }

    /// Whether the code around `site` leads to a model call.
    pub fn may_send_from(&self, site: Site<'p>) -> bool {
        let mut around = site.function().outwards().chain([site.function()]);
        around.any(|it| self.is_sender(it))
    }

    /// Whether a function gives what a model has answered, and not a request that is yet to be sent.
    fn gives_reply(&self, function: FunctionRef<'p>) -> bool {
        let is_body = |it: Type<'p>| it.identity().is_some_and(|it| self.bodies.contains(&it));
        let holds_body = |it: Type<'p>| match it {
            Type::Literal(record) => record
                .handed_on()
                .any(|it| self.resolver.types(it).iter().copied().any(is_body)),
            _ => false,
        };
        let results = || self.resolver.result_of(function).into_iter();
        self.is_sender(function) && !results().any(|it| is_body(it) || holds_body(it))
    }

    pub fn is_used(&self, site: Site<'p>) -> bool {
        self.used.borrow().contains(&site)
    }

    pub fn note_use(&self, site: Site<'p>) {
        if self.sink.get() != Some(site) {
            self.used.borrow_mut().insert(site);
        }
    }

    fn summary(&self, query: Query<'p>) -> Summary<'p> {
        if let Some(&known) = self.summaries.borrow().get(&query) {
            return known;
        }
        if let Some(so_far) = self.recursion(query) {
            return so_far;
        }
        self.pending.borrow_mut().push(Pending {
            query,
            so_far: Summary::default(),
            calls_itself: false,
        });
        // A function that calls itself is read again until it names no further parameter.
        let summary = loop {
            let summary = with_stack(|| self.summarise(query));
            let open =
                |summary: Summary| summary.value.iter().filter(|part| part.is_open()).count();
            match self.pending.borrow_mut().last_mut() {
                Some(own) if own.calls_itself && open(summary) > open(own.so_far) => {
                    let value = summary
                        .value
                        .iter()
                        .copied()
                        .filter(|it| matches!(it.kind(), Kind::Parameter(..)));
                    if value.clone().count() <= own.so_far.value.len() {
                        break summary;
                    }
                    own.so_far = Summary {
                        value: self
                            .shapes
                            .arena
                            .alloc_slice_copy(&value.collect::<Value>()),
                        ..summary
                    };
                }
                _ => break summary,
            }
        };
        self.pending.borrow_mut().pop();
        self.summaries.borrow_mut().insert(query, summary);
        summary
    }

    /// What stands for the summary of a function that is reached from inside itself.
    fn recursion(&self, query: Query<'p>) -> Option<Summary<'p>> {
        let mut pending = self.pending.borrow_mut();
        if let Some(own) = pending.last_mut().filter(|own| own.query == query) {
            own.calls_itself = true;
            return Some(own.so_far);
        }
        let outer = pending
            .iter()
            .filter(|it| (it.query.function, it.query.output) == (query.function, query.output));
        let (is_same, depth) = (outer.clone().any(|it| it.query == query), outer.count());
        // A walk of a recursive structure asks for ever deeper pieces, which hold nothing new.
        let is_deeper = depth > 0 && !is_same && !query.demand.path.is_empty();
        if is_deeper && query.output == Output::Result {
            return Some(Summary::default());
        }
        let is_circle = is_same || is_deeper || depth > 1;
        let kind = match query.output {
            Output::Result => Kind::Recursive(query.function, query.demand),
            output => Kind::Parameter(query.function, output.parameter(), query.demand),
        };
        let value = self.shapes.part(kind, query.function.site());
        is_circle.then(|| Summary {
            value: self.shapes.arena.alloc_slice_copy(&[value]),
            consulted: Consulted::default(),
        })
    }

    fn summarise(&self, query: Query<'p>) -> Summary<'p> {
        let (function, ir) = (query.function, query.function.ir());
        let frame = Frame::of(self, function, query.bindings, query.subclass);
        let value = query
            .output
            .node(function)
            .map(|node| frame.value(function.unit.at(node), query.demand))
            .unwrap_or_default();
        let value = self.shapes.widened(distinct(frame.unrolled(value)));
        let is_memoizer = |&node| {
            let decorator = function.unit.at(node);
            let name = decorator.used_name().or(decorator.last_name());
            function
                .unit
                .module
                .library
                .memoizers
                .iter()
                .any(|it| Some(it.as_str()) == name)
        };
        let value = match ir
            .header
            .decorators
            .iter()
            .chain(&ir.consumer)
            .any(is_memoizer)
        {
            true => value.each(|part| {
                if part.is_open() {
                    part
                } else {
                    part.made(Drawn::Once)
                }
            }),
            false => value,
        };
        // No caller of this function fills in the parameters of a callback that it ran.
        let is_open = |part: Part<'p>| match part.kind() {
            Kind::Parameter(own, ..) => function.outwards().any(|it| it == own),
            Kind::Maker(_) => true,
            _ => part.is_open(),
        };
        Summary {
            value: self
                .shapes
                .arena
                .alloc_slice_copy(&self.shapes.grouped(value, is_open)),
            consulted: frame.consulted(),
        }
    }
}
