//! Follows a request up through its wrappers, to the places that bind its system text and history.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::arguments::{self, Contents};
use super::joins::{Joined, is_factory};
use super::questions;
use super::sinks::{Row, Sink};
use crate::source::ir::Op;
use crate::source::resolve::{
    Argument, Caller, FunctionRef, Merging, Resolver, Site, Type, arguments_for,
};
use crate::source::shape::{Drawn, Flags, Kind, Mode, Part, Role, Shapes, Values};
use crate::source::summary::{Engine, Repeat};

#[derive(Clone)]
pub(super) struct Request<'p> {
    pub sink: Sink<'p>,
    /// The call that binds it, which is the sink itself if no wrapper lies between.
    pub site: Site<'p>,
    /// The last call on the way to `site` that runs for each request. One that only makes a closure does not.
    pub sent_from: Site<'p>,
    /// The sink's site, and the calls of factories that returned what it makes.
    pub origin: Vec<Site<'p>>,
    pub contents: Contents<'p>,
    /// The loops at `site` or in a wrapper that repeat it.
    pub loops: Vec<Repeat<'p>>,
    /// The sinks that made the agent or the model which it runs.
    pub makers: Rc<[Sink<'p>]>,
    pub merging: Merging,
    /// The functions that it has just risen from, which are those that `site` calls.
    from: Vec<FunctionRef<'p>>,
    /// Every function that it has risen from.
    pub wrappers: Vec<FunctionRef<'p>>,
    /// A wrapper was matched by its name alone.
    pub is_guess: bool,
}

impl<'p> Request<'p> {
    /// Its sink's row, and those of what that runs.
    pub fn rows(&self) -> impl Iterator<Item = Row<'p>> + Clone {
        std::iter::once(&self.sink)
            .chain(&*self.makers)
            .filter_map(|sink| sink.row())
    }

    pub fn is_agent(&self) -> bool {
        self.rows().any(|row| row.sink.is_agent)
    }

    /// A wrapper that runs a callback, as one that retries does, gets that and its arguments from one caller.
    fn may_come_from(
        &self,
        resolver: &Resolver<'p>,
        call: Site<'p>,
        wrapper: FunctionRef<'p>,
    ) -> bool {
        let callee = self
            .site
            .named()
            .map(Site::origin)
            .filter(|it| it.function() == wrapper);
        let Some(&Op::Parameter(index)) = callee.map(Site::op) else {
            return true;
        };
        let [Argument::Whole(callback)] = arguments_for(call, wrapper, index)[..] else {
            return true;
        };
        let is_other = |it: &Type<'p>| matches!(it, Type::Function(it) if !self.from.contains(it));
        let types = resolver.types(callback);
        self.from.is_empty() || types.is_empty() || !types.iter().all(is_other)
    }

    /// A function that calls itself with more turns is a loop over a growing history.
    fn note_recursion(&mut self, engine: &Engine<'p>) {
        let (function, turns) = (self.site.function(), &mut self.contents.messages);
        let is_given = |part: &Part<'p>| matches!(part.kind(), Kind::Parameter(own, Some(_), demand) if own == function && demand.mode == Mode::Turns);
        let Some(at) = turns.iter().rposition(is_given) else {
            return;
        };
        let is_within = |call: Site<'p>| call.function().outwards().contains(&function);
        let is_back = |call: Site<'p>| {
            is_within(call)
                || engine
                    .resolver
                    .callers(call.function())
                    .iter()
                    .any(|it| is_within(it.call))
        };
        let adds_turns = |call: Site<'p>| {
            let passed = engine
                .at(call)
                .raise(&turns[at..=at], call, function, false);
            passed
                .iter()
                .any(|it| matches!(it.kind(), Kind::Parameter(..)) && it.role == Role::None)
                && passed
                    .iter()
                    .any(|it| matches!(it.role, Role::User | Role::Reply))
        };
        let callers = engine.resolver.callers(function);
        let mut calls = callers.iter().filter(|it| !it.is_guess).map(|it| it.call);
        if let Some(call) =
            calls.find(|&it| !it.is_in_error_handler() && is_back(it) && adds_turns(it))
        {
            turns.insert(
                at + 1,
                engine.shapes.part(Kind::Grows, call).flagged(Flags::LIST),
            );
        }
    }

    /// Two ways to one call are alternatives.
    fn join(&mut self, other: &Self, shapes: &Shapes<'p>) {
        self.contents = self.contents.join(&other.contents, shapes, self.site);
        self.loops = self
            .loops
            .iter()
            .chain(&other.loops)
            .copied()
            .unique_with_hasher(FxBuildHasher)
            .collect();
        self.from.extend(&other.from);
        let wrappers = self.wrappers.iter().chain(&other.wrappers);
        self.wrappers = wrappers
            .copied()
            .unique_with_hasher(FxBuildHasher)
            .collect();
        self.is_guess &= other.is_guess;
        self.merging = self.merging.min(other.merging);
    }
}

/// The calls that have been read, each with the way in which its provider is asked for caching.
#[derive(Default)]
pub(super) struct Bindings<'p>(FxHashSet<(Site<'p>, Option<&'p str>)>);

impl<'p> Bindings<'p> {
    /// One call may reach the adapters of a dozen providers that cache alike. It is read through
    /// one of them, and each adapter through one call at least, for what it does itself.
    pub fn unread(&mut self, requests: Vec<Request<'p>>) -> Vec<Request<'p>> {
        let key = |request: &Request<'p>| {
            let advice = request
                .sink
                .sdk()
                .and_then(|sdk| sdk.caching_advice.as_deref());
            let provider = request
                .sink
                .row()
                .and_then(|row| row.sink.provider.as_deref());
            (request.site, advice.or(provider))
        };
        let size = |request: &Request<'p>| {
            (
                !request.loops.is_empty(),
                request
                    .contents
                    .values()
                    .map(Vec::len)
                    .iter()
                    .sum::<usize>(),
            )
        };
        let fullest = requests.iter().map(size).position_max();
        let is_unread = |(at, request): &(usize, Request<'p>)| {
            self.0.insert(key(request)) || Some(*at) == fullest
        };
        requests
            .into_iter()
            .enumerate()
            .filter(is_unread)
            .map(|(_, request)| request)
            .collect()
    }
}

pub(super) fn of<'p>(engine: &Engine<'p>, sink: Sink<'p>, joined: Joined<'p>) -> Vec<Request<'p>> {
    let loops = |site| engine.repeats_around(site);
    let (mut made, mut own) = (joined.contents, arguments::read(engine, sink));
    // What an agent's loop makes of the turns follows those that it is started with.
    let is_loop = |maker: &Sink| maker.row().is_some_and(|row| !row.sink.loops.is_empty());
    if joined.makers.iter().any(is_loop) {
        own.messages.append(&mut made.messages);
    }
    let mut contents = made.then(&own);
    questions::link(&mut contents, &engine.shapes);
    let mut first = Request {
        sink,
        site: sink.site,
        sent_from: sink.site,
        origin: vec![sink.site],
        contents,
        loops: loops(sink.site),
        makers: joined.makers.into(),
        is_guess: false,
        merging: Merging::default(),
        from: Vec::new(),
        wrappers: Vec::new(),
    };
    first.note_recursion(engine);
    if wrappers(engine, &first).next().is_none() {
        return vec![first];
    }
    // A call is followed further only when every way to it has been, so each is followed once.
    let ranks = callees_first(&engine.resolver, sink.site);
    let turn = |site: Site<'p>| (ranks.get(&site.function()).copied(), site.node);
    let (mut pending, mut bound) = (BTreeMap::from([(turn(sink.site), first)]), Vec::new());
    while let Some(((rank, _), request)) = pending.pop_first() {
        let ways_up = |function| {
            let callers = engine
                .resolver
                .callers(function)
                .iter()
                .copied()
                .filter(|it| {
                    turn(it.call).0 > rank
                        && request.may_come_from(&engine.resolver, it.call, function)
                })
                .collect_vec();
            let merging = request.merging.and(engine.resolver.merging_of(function))?;
            (!callers.is_empty()).then_some((function, callers, merging))
        };
        let Some((function, callers, merging)) = wrappers(engine, &request).find_map(ways_up)
        else {
            bound.push(request);
            continue;
        };
        let is_made =
            request.origin.last() == Some(&request.site) && is_factory(engine, function, sink);
        let returned = function
            .unit
            .at(function.ir().result)
            .origin()
            .as_function();
        let is_sent = request.sent_from == request.site
            && !returned.is_some_and(|it| it.contains(request.site));
        for caller in callers {
            engine.note_use(caller.call);
            let frame = engine.at(caller.call);
            let mut raised = Request {
                makers: request.makers.clone(),
                sink,
                site: caller.call,
                sent_from: if is_sent {
                    caller.call
                } else {
                    request.sent_from
                },
                origin: request
                    .origin
                    .iter()
                    .copied()
                    .chain(is_made.then_some(caller.call))
                    .collect(),
                contents: request
                    .contents
                    .map(|value| frame.raise(value, caller.call, function, caller.is_guess)),
                loops: [&request.loops[..], &loops(caller.call)].concat(),
                merging,
                from: vec![function],
                wrappers: [&request.wrappers[..], &[function]].concat(),
                is_guess: request.is_guess,
            };
            let is_sure = |part: &Part| part.role == Role::System && !part.has(Flags::GUESS);
            let mut own = raised
                .contents
                .messages
                .iter()
                .filter(|it| !request.contents.messages.contains(it));
            raised.is_guess |= caller.is_guess && !own.any(is_sure);
            questions::link(&mut raised.contents, &engine.shapes);
            raised.note_recursion(engine);
            pending
                .entry(turn(caller.call))
                .and_modify(|known| known.join(&raised, &engine.shapes))
                .or_insert(raised);
        }
    }
    bound
}

/// The functions around a request that leave its binding to their callers.
fn wrappers<'p>(
    engine: &Engine<'p>,
    request: &Request<'p>,
) -> impl Iterator<Item = FunctionRef<'p>> {
    // Each caller of a factory gets an agent of its own, with the system text that it asks for.
    let is_asked_for = move |function| {
        let is_given = |part: &Part<'p>| {
            matches!(part.kind(), Kind::Parameter(own, Some(_), demand) if own == function && demand.last_member(true).is_none())
                && !part.has(Flags::CONTROL | Flags::INDIRECT)
        };
        request.contents.system.iter().any(is_given) && is_factory(engine, function, request.sink)
    };
    let around = request.site.function().outwards();
    around.filter(move |&it| {
        is_unbound(&request.contents, it)
            || is_asked_for(it)
            || is_opened_by_callers(engine, &request.contents, it)
    })
}

/// Whether a function with no system text of its own is given turns that callers begin with theirs,
/// as a loop that runs several agents is.
fn is_opened_by_callers<'p>(
    engine: &Engine<'p>,
    contents: &Contents<'p>,
    function: FunctionRef<'p>,
) -> bool {
    let is_own_text = |part: &Part<'p>| {
        !part.has(Flags::OPTIONAL | Flags::STORED) && matches!(part.kind(), Kind::Text(_))
    };
    let is_system = |part: &&Part<'p>| part.role == Role::System;
    let mut system = (contents.system.iter()).chain(contents.messages.iter().filter(is_system));
    let is_given = |part: &Part<'p>| matches!(part.kind(), Kind::Parameter(own, Some(_), demand) if own == function && demand.mode == Mode::Turns && demand.last_member(true).is_none());
    let given = contents.messages.clone().only(is_given);
    if given.is_empty() || system.any(is_own_text) {
        return false;
    }
    let opens = |caller: &Caller<'p>| {
        let frame = engine.at(caller.call);
        let turns = frame.raise(&given, caller.call, function, false);
        turns
            .iter()
            .any(|it| is_system(&it) && !it.has(Flags::STORED))
    };
    let callers = engine.resolver.callers(function);
    let sure = callers.iter().filter(|it| !it.is_guess);
    sure.clone().count() > 1 && sure.into_iter().any(opens)
}

/// Ranks the functions that lead to `start`, each below its callers unless they form a circle.
fn callees_first<'p>(
    resolver: &Resolver<'p>,
    start: Site<'p>,
) -> FxHashMap<FunctionRef<'p>, usize> {
    let calls = |function: FunctionRef<'p>| {
        let callers = function
            .outwards()
            .flat_map(|it| resolver.callers(it).to_vec());
        callers.map(|caller| caller.call).collect_vec()
    };
    let (near, start) = (resolver.leading_to([start], calls), start.function());
    let (mut pending, mut seen, mut finished) =
        (vec![(start, false)], FxHashSet::default(), Vec::new());
    while let Some((function, is_finished)) = pending.pop() {
        if is_finished {
            finished.push(function);
        } else if seen.insert(function) {
            pending.push((function, true));
            let callers = calls(function).into_iter().map(Site::function);
            pending.extend(callers.filter(|it| near.contains(it)).map(|it| (it, false)));
        }
    }
    finished.into_iter().rev().zip(0..).collect()
}

/// Whether `function` only passes on the system text, or a history that may hold it.
fn is_unbound<'p>(contents: &Contents<'p>, function: FunctionRef<'p>) -> bool {
    let is_passed_on = |part: &Part<'p>| match part.kind() {
        Kind::Parameter(own, Some(_), demand) => {
            own == function
                && matches!(demand.mode, Mode::Turns | Mode::Message | Mode::Content)
                && demand.last_member(true).is_none()
                && !part.has(Flags::CONTROL | Flags::INDIRECT)
        }
        _ => false,
    };
    let is_history = |part: &Part<'p>| part.role == Role::None;
    let system = contents.system.clone().then(
        contents
            .messages
            .clone()
            .only(|part| part.role == Role::System),
    );
    let is_sure = |part: &&Part<'p>| !part.has(Flags::OPTIONAL) && !part.kind().is_structure();
    let adds_turns = contents
        .messages
        .iter()
        .any(|part| part.kind() == Kind::Grows && part.drawn != Drawn::WhenKept);
    // With nothing of its own, a function leaves the whole prompt to its callers.
    let mut said = contents
        .messages
        .iter()
        .filter(|it| !it.kind().is_structure());
    if system.is_empty() && said.clone().next().is_some() && said.all(is_passed_on) {
        return true;
    }
    match system.iter().any(|part| is_sure(&part)) {
        true => system.iter().filter(is_sure).any(is_passed_on),
        false => {
            !adds_turns
                && (system.iter().any(is_passed_on)
                    || contents
                        .messages
                        .iter()
                        .any(|part| is_passed_on(part) && is_history(part)))
        }
    }
}
