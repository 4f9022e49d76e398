//! Reads the arguments of a call by its row in `rules/sdks/`.

use super::arguments::{Contents, demand_for};
use super::sinks::{Row, later_versions};
use crate::prompt::Layer;
use crate::rules::source::Container;
use crate::rules::source::same_key;
use crate::rules::source::{API, Behaviour};
use crate::source::ir::Op;
use crate::source::library::{Call, Evaluator, Key, Record};
use crate::source::resolve::{FunctionRef, Site, Type};
use crate::source::shape::{
    AccessPath, Cut, Demand, Drawn, Flags, Hop, Kind, Mode, Part, Position, Role, Step, Value,
    Values,
};
use crate::source::summary::Frame;
use itertools::Itertools;

/// The position that a path starts at, if any, and its keys. `*` is each item of a list.
pub(super) fn split(path: &str) -> (Option<usize>, Vec<Step<'_>>) {
    let mut parts = path.split('.').peekable();
    let position = parts.peek().and_then(|first| first.parse().ok());
    (
        position,
        parts
            .skip(usize::from(position.is_some()))
            .map(|key| {
                if key == "*" {
                    Step::Each
                } else {
                    Step::Key(key)
                }
            })
            .collect(),
    )
}

pub(super) struct Reader<'a, 'e, 'p> {
    pub frame: &'a Frame<'e, 'p>,
    pub site: Site<'p>,
    pub row: Row<'p>,
}

impl<'p> Reader<'_, '_, 'p> {
    pub(super) fn contents(&self) -> Contents<'p> {
        let (sink, shapes) = (self.row.sink, self.frame.shapes());
        let mut contents = Contents::default();
        for layer in Layer::ALL {
            *contents.layer(layer) = sink
                .arguments(layer)
                .iter()
                .flat_map(|path| self.layer(path, layer))
                .collect();
        }
        let key = Demand::printed().as_mode(Mode::Content);
        let model_paths = sink
            .model
            .iter()
            .map(String::as_str)
            .chain(API.model_keys.iter().filter(|_| sink.model.is_empty()));
        contents.model = model_paths
            .flat_map(|path| {
                let causes = self.argument(path, Demand::tested()).causes();
                // A model that a library makes from its name depends on that name.
                let causes = causes.each(|part| Part {
                    flags: part.flags - Flags::INDIRECT,
                    ..part
                });
                self.argument(path, Demand::defined())
                    .then(causes.with(Flags::CONTROL))
            })
            .collect();
        // What has no turns is only a piece of a request, with no key of its own.
        contents.cache_key = API
            .cache_keys
            .iter()
            .filter(|_| !sink.messages.is_empty())
            .flat_map(|path| self.argument(self.beside_messages(path), key))
            .collect();
        contents.markers = self.markers();
        contents.system.extend(
            self.options(&sink.clocks)
                .map(|site| shapes.part(Kind::Clock, site).made(Drawn::ForEachRequest)),
        );
        contents.system.extend(
            self.options(&sink.system_caching)
                .flat_map(|site| self.frame.library().marker(None, site, Position::Here)),
        );
        let steps = self
            .options(&sink.loops)
            .take(1)
            .map(|site| shapes.part(Kind::Grows, site));
        contents
            .messages
            .extend(steps.map(|steps| steps.flagged(Flags::LIST)));
        let cut = Kind::Cut(Cut {
            is_edit: false,
            recurs: true,
        });
        contents.messages.extend(
            self.options(&sink.windows)
                .map(|site| shapes.part(cut, site)),
        );
        if let Some(template) = self.site.receiver().filter(|_| sink.fills_receiver) {
            match self.filled(template) {
                Some(messages) => contents.messages = messages,
                None => {
                    let chain = self.frame.value(template, Demand::of(Mode::Turns));
                    contents.chain = chain.only(|part| part.is_open());
                }
            }
        }
        contents
    }

    pub(super) fn layer(&self, path: &'p str, layer: Layer) -> Value<'p> {
        let (sink, shapes) = (self.row.sink, self.frame.shapes());
        let demand = match layer {
            Layer::Tools if sink.defines_tool && self.is_object_with_methods(path) => {
                return Value::new();
            }
            Layer::Tools if sink.defines_tool => Demand::defined(),
            _ => demand_for(layer),
        };
        let mut value = self.argument(path, demand);
        // Few of a list's items have such a key, so one that is out of sight is not taken to.
        if split(path).1.contains(&Step::Each) {
            value.retain(|part| !matches!(part.kind(), Kind::Unseen(..)));
        }
        if API.question_keys.has(path)
            && layer == Layer::Messages
            && (self.is_text(path) || value.is_empty())
        {
            value = self
                .argument(
                    path,
                    Demand {
                        mode: Mode::Content,
                        ..Demand::printed()
                    },
                )
                .in_role(Role::User);
        }
        // A function that replaces arguments at each step has the steps so far for its input.
        let key = split(path).1;
        for callback in sink.steps.iter().filter_map(|step| self.written(step)) {
            let replaced = shapes
                .inside(&key, demand)
                .map(|inner| self.frame.invoke(callback, None, inner))
                .unwrap_or_default();
            // A key that the function passes on, or leaves out, stays as it was.
            let is_passed_on = |part: &Part<'p>| matches!(part.kind(), Kind::Parameter(function, _, inner) if function.site() == callback.origin() && inner.path.starts_with(&key) && layer != Layer::Messages);
            let replaced = self
                .frame
                .unrolled(replaced)
                .only(|part| !is_passed_on(part));
            if replaced.iter().all(|part| part.has(Flags::CONTROL)) && !self.sets(callback, path) {
                continue;
            }
            value.extend(replaced.made(Drawn::ForEachRequest).each(|part| {
                match part.kind() {
                    Kind::Parameter(function, _, inner)
                        if function.site() == callback.origin()
                            && inner.mode != Mode::Turns
                            && inner.path.first().is_none_or(|it| {
                                !it.names("messages") || inner.mode == Mode::Causes
                            }) =>
                    {
                        shapes
                            .part(
                                Kind::Counter,
                                part.trail.first(Hop::Printed).unwrap_or(callback),
                            )
                            .within(part, shapes)
                    }
                    _ => part,
                }
            }));
        }
        if sink.overrides && layer == Layer::Tools && !value.is_empty() {
            let deciding = |condition| {
                self.frame
                    .deciding(condition, demand)
                    .via(condition, Hop::Decides, shapes)
            };
            value = self
                .site
                .conditions()
                .take(1)
                .flat_map(deciding)
                .collect::<Value>()
                .then(value);
        }
        value
    }

    /// Whether a function writes this key, if only to an empty list.
    fn sets(&self, function: Site<'p>, key: &str) -> bool {
        let mut sites = function
            .origin()
            .as_function()
            .into_iter()
            .flat_map(FunctionRef::sites);
        sites.any(|site| {
            Record::at(site)
                .names()
                .any(|(name, _)| same_key(name, key))
        })
    }

    /// Such a tool says what it is through a method, and its fields are its own state.
    fn is_object_with_methods(&self, path: &'p str) -> bool {
        let resolver = self.frame.resolver();
        let has_methods = |it: &Type<'p>| matches!(*it, Type::Instance(class) | Type::Exact(class) if resolver.has_behaviour(class));
        self.written(path)
            .is_some_and(|site| resolver.types(site).iter().any(has_methods))
    }

    fn is_text(&self, path: &'p str) -> bool {
        let resolver = self.frame.resolver();
        self.written(path)
            .is_some_and(|site| resolver.container(site) == Some(Container::Text))
    }

    fn record(&self) -> Record<'p> {
        match self.row.sink.is_builder {
            true => Record::built_from(self.site),
            false => Record::at(self.site),
        }
    }

    /// The objects that keyword arguments may be written in.
    fn option_objects(&self) -> Vec<Site<'p>> {
        let positional = Record::at(self.site)
            .entries
            .into_iter()
            .filter(|(key, _)| *key == Key::Position);
        let sink = self.row.sink;
        let is_taken = sink
            .system
            .iter()
            .chain(&sink.model)
            .any(|path| path == "0")
            || self.site.library().option_prefix.is_some()
                && sink.messages.iter().any(|path| path == "1");
        let is_object = |(at, (_, site)): &(usize, (Key, Site))| {
            matches!(site.origin().op(), Op::Collection { .. })
                || *at == 0 && site.library().bare_keys && !is_taken
        };
        positional
            .enumerate()
            .filter(is_object)
            .map(|(_, (_, site))| site)
            .collect()
    }

    fn argument(&self, path: &'p str, demand: Demand<'p>) -> Value<'p> {
        let (library, (position, keys)) = (self.frame.library(), split(path));
        let mut record = self.record();
        if let Some(position) = position {
            let positional = record
                .entries
                .iter()
                .filter(|(key, _)| *key == Key::Position);
            return positional
                .map(|(_, site)| *site)
                .nth(position)
                .map(|site| library.at(site, &keys, demand))
                .unwrap_or_default();
        }
        if matches!(self.site.op(), Op::Collection { .. }) {
            return library.at(
                later_versions(self.site).pop().unwrap_or(self.site),
                &keys,
                demand,
            );
        }
        let inner = self.frame.shapes().inside(&keys, demand);
        // A builder's setter may be called several times.
        if let Some(inner) = inner.filter(|_| self.row.sink.is_builder) {
            let each = |&entry| library.record(&Record::of(self.site, vec![entry]), inner);
            return record.entries.iter().flat_map(each).collect();
        }
        record.entries.retain(|(key, _)| *key != Key::Position);
        record.entries.splice(
            ..0,
            self.option_objects()
                .into_iter()
                .map(|site| (Key::Spread, site)),
        );
        inner
            .map(|inner| library.record(&record, inner))
            .unwrap_or_default()
    }

    /// The expression at a path, if it is written out at the sink.
    pub(super) fn written(&self, path: &'p str) -> Option<Site<'p>> {
        let inner = |site: Site<'p>, key: &Step| {
            let record = match site == self.site {
                true => self.record(),
                false => Record::at(self.frame.known(site)),
            };
            if let Some(position) = key.name().and_then(|it| it.parse::<usize>().ok()) {
                return Some(record.entries.get(position)?.1);
            }
            record
                .names()
                .find(|(name, _)| key.names(name))
                .map(|(_, value)| value)
        };
        let (position, keys) = split(path);
        if let Some(position) = position {
            return keys.iter().try_fold(
                self.site.to(self.site.entries().get(position)?.value),
                inner,
            );
        }
        std::iter::once(self.site)
            .chain(self.option_objects())
            .find_map(|root| keys.iter().try_fold(root, inner))
    }

    /// Those of these options that are set to something.
    fn options(&self, paths: &'p [String]) -> impl Iterator<Item = Site<'p>> {
        let is_set = |site: &Site<'p>| {
            !matches!(self.frame.known(*site).op(), Op::Flag(false) | Op::Nothing)
        };
        paths
            .iter()
            .filter_map(|path| self.written(path))
            .filter(is_set)
    }

    /// The path of a key of the request, which some SDKs take as one of several arguments.
    fn beside_messages(&self, key: &str) -> &'p str {
        let position = self
            .row
            .sink
            .messages
            .first()
            .and_then(|path| split(path).0);
        self.frame
            .shapes()
            .arena
            .alloc_str(&position.map_or(key.to_owned(), |position| format!("{position}.{key}")))
    }

    fn markers(&self) -> Value<'p> {
        let (library, sink) = (self.frame.library(), self.row.sink);
        // Options for each provider belong to the SDKs that serve many.
        let is_for_any = self
            .row
            .sdk
            .is_some_and(|sdk| sdk.provider.is_none() && !sdk.by_shape)
            && self.site.library().structural_types;
        let written = API
            .marker_paths
            .iter()
            .filter(|path| path.len() < 3 || is_for_any)
            .flat_map(|path| {
                let path = self.beside_messages(&path.join("."));
                let site = self.written(path).unwrap_or(self.site);
                self.argument(path, self.frame.shapes().marker_at(site, Position::Request))
            });
        let makers = Demand {
            path: self
                .frame
                .shapes()
                .path(&[Step::Each, Step::Maker], AccessPath::EMPTY),
            ..Demand::of(Mode::Content)
        };
        let middleware = sink.middleware.iter();
        let middleware = middleware
            .flat_map(|path| self.frame.settle(self.argument(path, makers)))
            .filter(|part| matches!(part.kind(), Kind::Maker(_)))
            .map(|part| part.atom.site)
            .filter(|&item| library.marker_made_by(item).is_some());
        let asked = self
            .options(&sink.caching)
            .chain(middleware)
            .chain(sink.always_caches.then_some(self.site));
        written
            .chain(asked.flat_map(|site| library.marker(None, site, Position::Request)))
            .collect()
    }

    /// A prompt template, as this call's arguments fill it in.
    fn filled(&self, template: Site<'p>) -> Option<Value<'p>> {
        let demand = Demand::of(Mode::Turns);
        let messages = self.frame.settle(self.frame.value(template, demand));
        // What has no role names the turns that take its place.
        let turns = |part: Part<'p>| match (part.role, part.kind(), self.site.handed_on().next()) {
            (Role::None, Kind::Text(name), Some(data)) => {
                let key = Step::Key(name.0.trim_matches(['{', '}']));
                self.frame.library().at(data, &[key], demand)
            }
            // A function in a chain is given what the chain is run with.
            (Role::None, Kind::Input(_), Some(data)) if part.has(Flags::LIST) => {
                self.frame.value(data, demand)
            }
            (Role::None, ..) => Value::new(),
            _ => vec![part],
        };
        let has_text = messages
            .iter()
            .any(|it| it.role != Role::None && matches!(it.kind(), Kind::Text(_)));
        let messages = messages
            .into_iter()
            .filter(|_| has_text)
            .flat_map(turns)
            .collect();
        let call = Call {
            site: self.site,
            behaviour: Behaviour::Render,
            subject: Some(template),
        };
        has_text.then(|| {
            self.frame
                .library()
                .fill(call, messages, Record::at(self.site), demand)
                .into_iter()
                .collect_vec()
        })
    }
}
