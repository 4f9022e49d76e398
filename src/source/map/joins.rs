//! An agent, a chain or a model is made in one place and run in another. The request has the parts
//! of both.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arguments::{self, Contents};
use super::reader::Reader;
use super::sinks::{Form, Sink};
use crate::source::library::Evaluator;
use crate::source::resolve::Site;
use crate::source::shape::{AccessPath, Demand, Flags, Kind, Mode, Part, Step, Value, Values};
use crate::source::summary::Engine;

/// In a row's `joins`: the object whose method is called.
const RECEIVER: &str = "receiver";

/// The sinks that make something which another sink may run.
pub(super) struct Makers<'p>(FxHashMap<Site<'p>, Sink<'p>>);

/// What a sink's request gains from the makers of what it runs.
#[derive(Default)]
pub(super) struct Joined<'p> {
    pub makers: Vec<Sink<'p>>,
    pub contents: Contents<'p>,
}

impl<'p> Makers<'p> {
    pub fn among(sinks: &[Sink<'p>]) -> Self {
        Self(
            sinks
                .iter()
                .filter(|sink| sink.is_maker())
                .map(|&sink| (sink.site, sink))
                .collect(),
        )
    }

    pub fn joined_by(&self, engine: &Engine<'p>, sink: Sink<'p>) -> Joined<'p> {
        let mut joined = Joined::default();
        self.gather(engine, sink, None, &mut joined);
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
            let maker = self.0.get(&made.atom.site).copied();
            let Some(maker) =
                maker.filter(|it| joined.makers.iter().all(|own| own.site != it.site))
            else {
                continue;
            };
            joined.makers.push(maker);
            let way = Part {
                flags: made.flags & Flags::GUESS,
                ..made
            };
            let own = arguments::read(engine, maker);
            let own = own.map(|value| value.clone().each(|part| part.within(way, shapes)));
            joined.contents = joined.contents.join(&own, shapes, sink.site);
            self.gather(engine, maker, Some(way), joined);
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
        let demand = Demand {
            path: engine.shapes.path(&[Step::Maker], AccessPath::EMPTY),
            ..Demand::of(Mode::Content)
        };
        let operands = row
            .sink
            .joins
            .iter()
            .filter(|_| !self.0.is_empty())
            .filter_map(operand);
        let made = operands
            .flat_map(|operand| frame.value(operand, demand))
            .collect_vec();
        engine
            .expand(&frame.finish(made))
            .only(|part| part.kind() == Kind::Maker)
    }
}
