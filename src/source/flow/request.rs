//! Gathers the arguments of a model call, and hands them on as the facts about that call.

use super::budget::GLANCE;
use super::frames::{At, Frame};
use super::gates::conditions_in;
use super::prompt::{Laid, Way};
use super::taint::{Origin, Taint, Trail};
use super::value::{Collection, Item, Key, Shape, Value};
use super::{Context, Flow};
use crate::prompt::Layer;
use crate::rules::source::{Behaviour, Sink, VOCABULARY, same_key, words_of};
use crate::source::facts::{Call, Place};
use crate::source::form::{Guard, Kind, Op};
use crate::source::program::Site;
use crate::source::sinks::{Form, Found, chained, key_by_name, may_follow_turns};

/// What tracing a sink has found.
#[derive(Default)]
pub(in crate::source) struct Traced<'p> {
    /// None, if it turns out to send no prompt.
    pub call: Option<Call>,
    /// The expressions that it is given for its layers.
    pub arguments: Vec<Site<'p>>,
    /// With the layer that each is in.
    pub system_messages: Vec<(Site<'p>, Layer)>,
    own_layers: [bool; 3],
}

/// The ways of building each layer. Leading system messages are in those of the messages.
#[derive(Default)]
pub(super) struct Prompt<'p> {
    pub layers: [Vec<Way<'p>>; 3],
    pub automatic: Option<super::markers::Marked<'p>>,
    pub model: Option<String>,
    pub model_conditions: Vec<Site<'p>>,
}

impl<'p> Flow<'p> {
    /// A call gets many steps only once a few have shown that its prompt is written in the project.
    /// A framework's adapters pass on other people's, and would spend them all to find nothing.
    pub fn trace(context: Context<'p>, found: Found<'p>) -> Traced<'p> {
        let mut flow = Self::new(context);
        let mut call = flow.describe(found);
        let own_layers = flow.traced.own_layers;
        if flow.budget.has_fallen_short() && own_layers.contains(&true) {
            flow.traced = Traced::default();
            flow.budget.own_layers = own_layers;
            call = flow.describe(found);
        }
        Traced {
            call,
            ..flow.traced
        }
    }

    fn describe(&mut self, found: Found<'p>) -> Option<Call> {
        self.refuel();
        let at = self.frames.open(found.site);
        let mut prompt = match found.form {
            Form::Arguments(row) => self.prompt_of_arguments(row.sink, at, found.whole())?,
            Form::Decorator(row, routine) => {
                self.refuel_for(&[row.sink.decorates?]);
                let value = self.closure(at, routine.id);
                let value = self.called_if_function(&value, at);
                let mut prompt = Prompt::default();
                self.lay(&mut prompt, row.sink.decorates?, &value, at);
                prompt
            }
            Form::SystemMessage(list) => {
                self.prompt_of_message(at, found.whole(), list.is_some())?
            }
        };
        self.refuel();
        self.traced.own_layers = prompt.layers.each_ref().map(|ways| {
            ways.iter()
                .flat_map(|way| &way.blocks)
                .any(Laid::is_written_here)
        });
        let sdk = found.row().and_then(|row| row.sdk);
        let api = match (found.row(), sdk) {
            (None, _) => "system message",
            (_, None) => "declared sink",
            (_, Some(sdk)) => &sdk.title,
        };
        let call = Call {
            place: Place::of(found.site.named().unwrap_or(found.site)),
            api: api.to_owned(),
            by_shape: found.is_by_shape(),
            provider: sdk.and_then(|sdk| sdk.provider.as_deref()),
            model: prompt.model.take(),
            ..self.facts(
                &prompt,
                found.site,
                sdk.is_some_and(|sdk| sdk.marks_blocks_only),
            )
        };
        Some(call)
    }

    fn lay(&mut self, prompt: &mut Prompt<'p>, layer: Layer, value: &Value<'p>, at: At<'p>) {
        self.refuel_for(&[layer]);
        prompt.layers[layer as usize].extend(match layer {
            Layer::Tools => self.lay_tools(value, at),
            Layer::System => self.lay_system(value, at),
            Layer::Messages => self.lay_messages(value, at),
        });
    }

    fn prompt_of_message(
        &mut self,
        at: At<'p>,
        whole: Site<'p>,
        is_listed: bool,
    ) -> Option<Prompt<'p>> {
        let mut prompt = Prompt::default();
        // A builder is complete only at the end of its chain of calls.
        self.refuel_for(&[Layer::Messages]);
        let mut whole = whole;
        while let Some(longer) = (!is_listed).then(|| chained(whole)).flatten() {
            whole = longer;
        }
        let value = self.value(at.to(whole.node)).along(
            &Trail::default()
                .lasting(Self::lifetime_at(at.site))
                .guessing(may_follow_turns(at.site, whole)),
        );
        self.lay(&mut prompt, Layer::Tools, &Value::unknown(), at);
        self.lay(&mut prompt, Layer::Messages, &value, at);
        let leads = prompt.layers[Layer::Messages as usize]
            .iter()
            .flat_map(|way| &way.blocks)
            .any(|laid| laid.layer == Layer::System);
        leads.then_some(prompt)
    }

    fn prompt_of_arguments(
        &mut self,
        sink: &'p Sink,
        at: At<'p>,
        whole: Site<'p>,
    ) -> Option<Prompt<'p>> {
        // Options that are gathered elsewhere hold every layer.
        self.refuel_for(&Layer::ALL);
        let (positional, options) = self.options(at, whole, sink);
        let lasting = Trail::default().lasting(Self::lifetime_at(at.site));
        let mut prompt = Prompt::default();
        let steps = sink
            .steps
            .iter()
            .filter_map(|key| self.lookup(key, &positional, &options))
            .collect::<Vec<_>>();
        let steps: Vec<Collection> = steps
            .iter()
            .flat_map(|(value, at)| self.step_options(value, *at))
            .collect();
        let mut is_sent = false;
        for layer in Layer::ALL {
            self.refuel_for(&[layer]);
            let mut given: Vec<(Value, At)> = sink
                .arguments(layer)
                .iter()
                .filter_map(|path| self.lookup(path, &positional, &options))
                .collect();
            given.truncate(if layer == Layer::Tools { usize::MAX } else { 1 });
            given
                .iter_mut()
                .for_each(|(value, _)| *value = std::mem::take(value).along(&lasting));
            given.extend(
                steps
                    .iter()
                    .flat_map(|step| sink.arguments(layer).iter().map(move |path| (path, step)))
                    .filter_map(|(path, step)| self.lookup(path, &[], step)),
            );
            is_sent |= !given.is_empty();
            for (value, written) in given {
                self.traced.arguments.push(written.site);
                // A function among the parts of a tool is its handler.
                let value = if sink.defines_tool {
                    value
                } else {
                    self.called_if_function(&value, written)
                };
                match layer {
                    Layer::Tools if sink.defines_tool => {
                        let text = self.text(&value, written);
                        let blocks = vec![Laid::new(
                            layer,
                            &self.item(Key::None, value, written),
                            text,
                        )];
                        prompt.layers[layer as usize].push(Way {
                            blocks,
                            marks: Vec::new(),
                        });
                    }
                    Layer::Messages if sink.fills_receiver => {
                        let messages = self.invoked(at, value, &options)?;
                        self.lay(&mut prompt, layer, &messages, written);
                    }
                    _ => self.lay(&mut prompt, layer, &value, written),
                }
            }
            let is_hidden = options.items.iter().any(Item::is_others)
                || sink.arguments(layer).is_empty() && layer == Layer::Tools;
            if prompt.layers[layer as usize].is_empty() && is_hidden {
                self.lay(&mut prompt, layer, &Value::unknown(), at);
            }
        }
        let may_hide_prompt = options.items.iter().any(Item::is_others)
            && sink.mentions.is_empty()
            && !sink.defines_tool;
        if !is_sent && sink.fills_receiver {
            let messages = self.invoked(at, Value::default(), &options)?;
            self.lay(&mut prompt, Layer::Messages, &messages, at);
        } else if !(is_sent || may_hide_prompt) {
            return None;
        }
        if let Some(Guard::When(condition)) = at
            .site
            .unit
            .graph
            .guards(at.site.node)
            .next()
            .filter(|_| sink.overrides)
        {
            let gate = Taint::new(Origin::Gate(at.frame), at.site.to(condition));
            prompt.layers[Layer::Tools as usize]
                .iter_mut()
                .filter(|_| options.find(|key| key == "tools").is_some())
                .for_each(|way| way.marks.push(gate.clone()));
        }
        self.refuel();
        prompt.automatic = self.marker_on(&options, 0);
        if let Some(model) = options.find(|key| VOCABULARY.model_keys.has(key)) {
            prompt.model = model_id(&self.within(GLANCE, |flow| flow.force(&model.value)));
            prompt.model_conditions = conditions_in(model.at.site);
        }
        Some(prompt)
    }

    /// A call's positional arguments, and its keyword arguments and option objects as one record.
    fn options(
        &mut self,
        at: At<'p>,
        whole: Site<'p>,
        sink: &Sink,
    ) -> (Vec<Item<'p>>, Collection<'p>) {
        let Op::Call { arguments, .. } = at.site.op() else {
            let literal = self.value(at.to(whole.node));
            return (
                Vec::new(),
                self.records(&literal, at)
                    .pop()
                    .unwrap_or_else(|| Collection::new(Kind::Map, at, Vec::new())),
            );
        };
        let mut options = self.arguments(at, arguments);
        for item in options
            .items
            .iter_mut()
            .filter(|item| sink.reads_names && matches!(item.key, Key::None))
        {
            item.key = key_by_name(item.at.site).map_or(Key::None, |key| Key::Name(key.into()));
        }
        let positional: Vec<Item> = options
            .items
            .extract_if(.., |item| matches!(item.key, Key::None))
            .collect();
        for item in positional
            .iter()
            .filter(|_| at.site.library().bare_keys && !(sink.defines_tool || sink.reads_names))
        {
            let mut value = self.force(&item.value);
            value.0.retain(|variant| {
                matches!(&variant.shape, Shape::Collection(record) if record.kind == Kind::Map)
                    || (positional.len() == 1 && variant.shape.is_opaque())
            });
            self.records(&value, item.at)
                .into_iter()
                .for_each(|record| options.absorb(record));
        }
        (positional, options)
    }

    fn lookup(
        &mut self,
        path: &str,
        positional: &[Item<'p>],
        options: &Collection<'p>,
    ) -> Option<(Value<'p>, At<'p>)> {
        let mut keys = path.split('.');
        let first = keys.next()?;
        let item = first.parse().map_or_else(
            |_| options.find(|key| same_key(key, first)),
            |position: usize| positional.get(position),
        )?;
        let (mut value, mut at) = (self.force(&item.value), item.at);
        for wanted in keys {
            let records = self.called_if_function(&value, at).collections();
            let items: Vec<Item> = records
                .iter()
                .filter_map(|record| record.find(|key| same_key(key, wanted)).cloned())
                .collect();
            at = items.first()?.at;
            value = items.iter().map(|item| self.force(&item.value)).collect();
        }
        Some((value, at))
    }

    /// The options that a function gives before each step of an agent's loop.
    fn step_options(&mut self, function: &Value<'p>, at: At<'p>) -> Vec<Collection<'p>> {
        let frames: Vec<_> = function
            .closures()
            .into_iter()
            .map(|closure| {
                self.frames.add(Frame {
                    is_step: true,
                    ..Frame::open(closure)
                })
            })
            .collect();
        frames
            .into_iter()
            .flat_map(|frame| self.returned(Some(frame), at.site).collections())
            .collect()
    }

    /// The messages of `template.invoke(data)`, of `model.invoke(messages)` or of `graph.invoke({"messages": …})`.
    fn invoked(
        &mut self,
        at: At<'p>,
        input: Value<'p>,
        options: &Collection<'p>,
    ) -> Option<Value<'p>> {
        let Op::Field(receiver, _) = at.site.named()?.op() else {
            return None;
        };
        let mut template = self.value(at.to(*receiver));
        template.0.retain(|variant| matches!(&variant.shape, Shape::Collection(list) if list.is_builder && list.kind == Kind::List));
        let mut data = options.clone();
        let (records, lists): (Vec<_>, Vec<_>) = input
            .collections()
            .into_iter()
            .partition(|given| given.kind == Kind::Map);
        records.into_iter().for_each(|record| data.absorb(record));
        if !template.0.is_empty() {
            return Some(self.filled_in(&template, Behaviour::Render, &data));
        }
        let inner = data
            .find(|key| key == "messages")
            .map(|item| self.force(&item.value));
        inner.or_else(|| (!lists.is_empty()).then(|| lists.into_iter().map(Value::from).collect()))
    }
}

fn model_id(model: &Value) -> Option<String> {
    match model.only()? {
        // An SDK's constant, such as `anthropic.ModelClaudeSonnet4_5`.
        Shape::Named(_, path) => {
            let words: Vec<&str> =
                words_of(path.rsplit('.').next()?.strip_prefix("Model")?).collect();
            Some(words.join("-").to_lowercase())
        }
        _ => model.literal(),
    }
}
