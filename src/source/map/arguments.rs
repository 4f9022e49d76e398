//! Reads the layers of a request from a sink's arguments.

use super::reader::{Reader, split};
use super::sinks::{Form, Sink, later_versions};
use crate::prompt::Layer;
use crate::rules::source::{API, Behaviour};
use crate::source::ir::Op;
use crate::source::library::Evaluator;
use crate::source::resolve::{FunctionRef, Site, Type};
use crate::source::shape::{
    Demand, Drawn, Flags, Kind, Mode, Part, Position, Shapes, Value, Values,
};
use crate::source::summary::{Engine, Frame};

/// What a request is made of, in terms of the parameters of the function that it is seen in.
#[derive(Clone, Default)]
pub(super) struct Contents<'p> {
    pub tools: Value<'p>,
    pub system: Value<'p>,
    pub messages: Value<'p>,
    /// The markers on the request itself.
    pub markers: Value<'p>,
    pub model: Value<'p>,
    pub cache_key: Value<'p>,
    /// What it is run on, where a caller may have put a prompt ahead of the model.
    pub chain: Value<'p>,
}

impl<'p> Contents<'p> {
    pub fn values(&self) -> [&Value<'p>; 7] {
        [
            &self.tools,
            &self.system,
            &self.messages,
            &self.markers,
            &self.model,
            &self.cache_key,
            &self.chain,
        ]
    }

    fn from_values(
        [tools, system, messages, markers, model, cache_key, chain]: [Value<'p>; 7],
    ) -> Self {
        Self {
            tools,
            system,
            messages,
            markers,
            model,
            cache_key,
            chain,
        }
    }

    pub fn map(&self, change: impl Fn(&Value<'p>) -> Value<'p>) -> Self {
        Self::from_values(self.values().map(change))
    }

    /// `combine` is also told whether its two values are lists of turns.
    fn zip(&self, other: &Self, combine: impl Fn([Value<'p>; 2], bool) -> Value<'p>) -> Self {
        let (own, other) = (self.values(), other.values());
        Self::from_values(std::array::from_fn(|at| {
            combine(
                [own[at].clone(), other[at].clone()],
                std::ptr::eq(own[at], &self.messages),
            )
        }))
    }

    /// As alternatives.
    pub fn join(&self, other: &Self, shapes: &Shapes<'p>, site: Site<'p>) -> Self {
        self.zip(other, |sides, is_list| shapes.any(sides, site, is_list))
    }

    pub fn then(&self, later: &Self) -> Self {
        self.zip(later, |sides, _| sides.concat())
    }

    pub(super) fn layer(&mut self, layer: Layer) -> &mut Value<'p> {
        match layer {
            Layer::Tools => &mut self.tools,
            Layer::System => &mut self.system,
            Layer::Messages => &mut self.messages,
        }
    }
}

pub(super) fn demand_for<'p>(layer: Layer) -> Demand<'p> {
    Demand::of(match layer {
        Layer::Tools => Mode::Tools,
        Layer::System => Mode::Content,
        Layer::Messages => Mode::Turns,
    })
}

pub(super) fn read<'p>(engine: &Engine<'p>, sink: Sink<'p>) -> Contents<'p> {
    let frame = engine.at(sink.site);
    let mut contents = Contents::default();
    match sink.form {
        Form::Arguments(row) => {
            contents = Reader {
                frame: &frame,
                site: sink.site,
                row,
            }
            .contents()
        }
        Form::Decorator(row, function) => {
            if let Some((site, row)) = sink.agent {
                let frame = engine.at(site);
                contents = Reader {
                    frame: &frame,
                    site,
                    row,
                }
                .contents()
                .map(|value| frame.finish(value.clone()));
            }
            let layer = row.sink.decorates.unwrap_or(Layer::System);
            contents.layer(layer).extend(
                frame
                    .invoke(function.site(), None, demand_for(layer))
                    .made(Drawn::ForEachRequest),
            );
        }
        Form::Hook(row) => {
            for handler in handlers(engine, sink.site) {
                for layer in Layer::ALL {
                    let edits = row
                        .sink
                        .arguments(layer)
                        .iter()
                        .flat_map(|path| edited(engine, handler, path, layer));
                    contents.layer(layer).extend(edits);
                }
            }
            contents.markers = frame
                .library()
                .marker(None, sink.site, Position::Request)
                .only(|_| row.sink.always_caches);
            return contents;
        }
        Form::SystemMessage => contents.messages = around_message(&frame, sink.site),
    }
    contents.map(|value| frame.finish(value.clone()))
}

/// Where a sink is given each of its layers.
pub(super) fn places<'p>(engine: &Engine<'p>, sink: Sink<'p>) -> Vec<(Layer, Site<'p>)> {
    let Form::Arguments(row) = sink.form else {
        return Vec::new();
    };
    let reader = Reader {
        frame: &engine.at(sink.site),
        site: sink.site,
        row,
    };
    let place = |layer| {
        Some((
            layer,
            row.sink
                .arguments(layer)
                .iter()
                .find_map(|path| reader.written(path))?,
        ))
    };
    Layer::ALL.into_iter().filter_map(place).collect()
}

/// Whether a sink's turns are under a key that may hold one question instead.
pub(super) fn takes_question<'p>(engine: &Engine<'p>, sink: Sink<'p>) -> bool {
    let Form::Arguments(row) = sink.form else {
        return false;
    };
    let reader = Reader {
        frame: &engine.at(sink.site),
        site: sink.site,
        row,
    };
    let given = row
        .sink
        .messages
        .iter()
        .find(|path| reader.written(path).is_some());
    given.is_some_and(|path| API.question_keys.has(path))
}

fn handlers<'p>(engine: &Engine<'p>, site: Site<'p>) -> Vec<FunctionRef<'p>> {
    let types = engine.resolver.types(site);
    let functions = types.iter().filter_map(|found| match found {
        Type::Function(function) => Some(*function),
        _ => None,
    });
    functions.collect()
}

/// A piece of a hook's parameter, as the hook leaves it.
fn edited<'p>(
    engine: &Engine<'p>,
    handler: FunctionRef<'p>,
    path: &'p str,
    layer: Layer,
) -> Value<'p> {
    let (index, keys) = split(path);
    let Some(changed) = index.and_then(|index| handler.ir().parameters.get(index)?.changed) else {
        return Value::new();
    };
    let frame = engine.at(handler.site());
    let edited = frame
        .library()
        .at(handler.unit.at(changed), &keys, demand_for(layer));
    // What the host had put there is not the plugin's doing, unless it is a history to keep whole.
    let is_hosts = |part: &Part<'p>| {
        layer != Layer::Messages
            && matches!(part.kind(), Kind::Parameter(own, at, _) if (own, at) == (handler, index))
    };
    frame.finish(
        edited
            .only(|part| !is_hosts(part))
            .made(Drawn::ForEachRequest),
    )
}

/// The list that a system message is put in. One that is put in none may never lead a prompt.
fn around_message<'p>(frame: &Frame<'_, 'p>, message: Site<'p>) -> Value<'p> {
    let is_it = |node| message.to(node).origin() == message;
    let list = message.onwards().find(|site| match site.op() {
        Op::Collection {
            kind: crate::source::ir::Kind::List,
            entries,
            ..
        } => entries.iter().any(|it| is_it(it.value)),
        Op::Called {
            call,
            argument: None,
            path,
            ..
        } => path.is_empty() && site.to(*call).entries().iter().any(|it| is_it(it.value)),
        Op::Call { arguments, .. } => {
            site.used_name()
                .and_then(|name| site.library().function(name))
                == Some(Behaviour::Appended)
                && arguments.iter().any(|it| is_it(it.value))
        }
        _ => false,
    });
    match list.and_then(|list| later_versions(list).pop()) {
        Some(list) => frame.value(list, Demand::of(Mode::Turns)),
        None => frame
            .value(message, Demand::of(Mode::Message))
            .with(Flags::GUESS),
    }
}
