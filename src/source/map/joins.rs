//! An agent, a chain or a model is made in one place and run in another. The request has the parts
//! of both.

use std::collections::HashMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arguments::{self, Contents};
use super::reader::Reader;
use super::sinks::{Form, Sink};
use crate::source::ir::{self, Op};
use crate::source::library::Evaluator;
use crate::source::resolve::{FunctionRef, Site};
use crate::source::shape::{AccessPath, Demand, Flags, Kind, Mode, Part, Step, Value, Values};
use crate::source::summary::Engine;

/// In a row's `joins`: the object whose method is called.
const RECEIVER: &str = "receiver";

/// The sinks that make something which another sink may run.
pub(super) struct Makers<'p> {
    sinks: FxHashMap<Site<'p>, Sink<'p>>,
    /// The tools that decorators add to each.
    tools: HashMap<Site<'p>, Value<'p>>,
}

/// What a sink's request gains from the makers of what it runs.
#[derive(Default)]
pub(super) struct Joined<'p> {
    pub makers: Vec<Sink<'p>>,
    /// For each thing that it runs, the maker's site and the calls of factories that returned it.
    pub origins: Vec<Vec<Site<'p>>>,
    pub contents: Contents<'p>,
}

impl<'p> Makers<'p> {
    pub fn among(engine: &Engine<'p>, sinks: &[Sink<'p>]) -> Self {
        let added = |sink: &Sink<'p>| {
            let function = sink.added_tool()?.site();
            let &Op::Field(agent, _) = sink.site.named().unwrap_or(sink.site).op() else {
                return None;
            };
            let tool = engine.at(function).value(function, Demand::of(Mode::Tool));
            let makers = makers_of(engine, sink.site, [sink.site.to(agent)]).into_iter();
            Some(
                makers
                    .map(|it| it.atom.site)
                    .unique()
                    .cartesian_product(tool),
            )
        };
        let makers = sinks.iter().filter(|sink| sink.is_maker());
        Self {
            sinks: makers.map(|&sink| (sink.site, sink)).collect(),
            tools: sinks.iter().filter_map(added).flatten().into_group_map(),
        }
    }

    pub fn joined_by(&self, engine: &Engine<'p>, sink: Sink<'p>) -> Joined<'p> {
        let mut joined = Joined::default();
        self.gather(engine, sink, None, &mut joined);
        let agents = joined.makers.iter().chain([&sink]);
        let tools = agents.filter_map(|it| self.tools.get(&it.site)).flatten();
        joined.contents.tools.extend(tools);
        joined
    }

    /// `way` is how what `sink` makes reaches the request.
    fn gather(
        &self,
        engine: &Engine<'p>,
        sink: Sink<'p>,
        way: Option<Part<'p>>,
        joined: &mut Joined<'p>,
    ) {
        let shapes = &engine.shapes;
        for made in self.made_for(engine, sink) {
            let made = way.map_or(made, |way| made.within(way, shapes));
            let (Some(&maker), Kind::Maker(calls)) = (self.sinks.get(&made.atom.site), made.kind())
            else {
                continue;
            };
            let sites = std::iter::once(maker.site).chain(calls.iter().map(|it| it.0));
            let origin = sites.collect_vec();
            if joined.origins.contains(&origin) {
                continue;
            }
            joined.origins.push(origin);
            let way = Part {
                flags: made.flags & Flags::GUESS,
                ..made
            };
            let raise = |own: Contents<'p>, &(call, factory): &(Site<'p>, FunctionRef<'p>)| {
                own.map(|value| engine.at(call).raise(value, call, factory, false))
            };
            let own = calls.iter().fold(arguments::read(engine, maker), raise);
            let own = own.map(|value| value.clone().each(|part| part.within(way, shapes)));
            joined.contents = joined.contents.join(&own, shapes, sink.site);
            if joined.makers.iter().all(|it| it.site != maker.site) {
                joined.makers.push(maker);
                self.gather(engine, maker, Some(way), joined);
            }
        }
    }

    /// The calls whose results a sink runs.
    fn made_for(&self, engine: &Engine<'p>, sink: Sink<'p>) -> Value<'p> {
        let Form::Arguments(row) = sink.form else {
            return Value::new();
        };
        let (frame, site) = (engine.at(sink.site), sink.site);
        let reader = Reader {
            frame: &frame,
            site,
            row,
        };
        let operand = |path: &'p String| match path.as_str() {
            RECEIVER => site.receiver(),
            path => reader.written(path),
        };
        let operands = row
            .sink
            .joins
            .iter()
            .filter(|_| !self.sinks.is_empty())
            .filter_map(operand);
        makers_of(engine, site, operands)
    }
}

/// Whether a function returns what `maker` makes.
pub(super) fn is_factory<'p>(
    engine: &Engine<'p>,
    function: FunctionRef<'p>,
    maker: Sink<'p>,
) -> bool {
    let result = function.unit.at(function.ir().result);
    let is_tuple = matches!(
        result.origin().op(),
        Op::Collection {
            kind: ir::Kind::Tuple,
            ..
        }
    );
    let results = result
        .origin()
        .handed_on()
        .filter(|_| is_tuple)
        .chain([result]);
    let made = || makers_of(engine, function.site(), results);
    maker.is_maker() && made().iter().any(|it| it.atom.site == maker.site)
}

/// The calls of a library that made these values, as they are at `site`.
fn makers_of<'p>(
    engine: &Engine<'p>,
    site: Site<'p>,
    values: impl IntoIterator<Item = Site<'p>>,
) -> Value<'p> {
    let demand = Demand {
        path: engine.shapes.path(&[Step::Maker], AccessPath::EMPTY),
        ..Demand::of(Mode::Content)
    };
    let frame = engine.at(site);
    let made = values.into_iter().flat_map(|it| frame.value(it, demand));
    engine
        .expand(&frame.finish(made.collect()))
        .only(|part| matches!(part.kind(), Kind::Maker(_)))
}
