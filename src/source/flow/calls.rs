//! Tells what a call calls: the project's own code, a row of a library's table, or something unknown.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Flow;
use super::budget::Question;
use super::classes::ClassRef;
use super::frames::At;
use super::taint::Trail;
use super::value::{Closure, Collection, Item, Key, Shape, Text, Value};
use crate::rules::source::{Behaviour, GIVEN_ROLE, Sdk, VOCABULARY, words_of};
use crate::source::form::{Entry, Kind, Label, Op};
use crate::source::program::Site;
use crate::source::sinks::dotted_path;

#[derive(Clone)]
pub(super) enum Target<'p> {
    Function {
        closure: Closure<'p>,
        guessed: bool,
    },
    Class(ClassRef<'p>),
    /// A function, or a method of this receiver.
    Library(Behaviour, Option<Value<'p>>),
    /// A template that has been compiled into a function.
    Template(Value<'p>),
    Foreign(Option<Value<'p>>),
}

pub(super) type Targets<'p> = FxHashMap<At<'p>, Rc<[Target<'p>]>>;

impl<'p> Flow<'p> {
    pub(super) fn call(&mut self, at: At<'p>) -> Value<'p> {
        let Op::Call { callee, arguments } = at.site.op() else {
            return Value::unknown();
        };
        let callee = at.site.to(*callee);
        if let Some(role) = Self::role_made_by(callee) {
            return self.message(at, role, arguments);
        }
        if asks_model(at.site, callee, arguments) {
            return Shape::Foreign.into();
        }
        let targets = self.targets(at);
        let results = targets.iter().map(|target| match target {
            Target::Function { closure, guessed } => {
                let frame = self.enter(at, closure);
                self.returned(frame, at.site)
                    .along(&Trail::default().guessing(*guessed))
            }
            Target::Class(class) => self.construct(*class, at, arguments),
            Target::Library(behaviour, receiver) => self.behave(*behaviour, at, receiver.clone()),
            Target::Template(template) => {
                self.behave(Behaviour::Render, at, Some(template.clone()))
            }
            Target::Foreign(receiver) => self.foreign(at, callee, receiver.as_ref(), arguments),
        });
        results.collect()
    }

    /// The role of the message that this class or function makes.
    pub(super) fn role_made_by(callee: Site<'p>) -> Option<&'static str> {
        let path = dotted_path(callee);
        Sdk::message_makers()
            .find(|(_, call)| call.matches(&path))
            .map(|(role, _)| role)
    }

    pub(super) fn message(&mut self, at: At<'p>, role: &str, arguments: &'p [Entry]) -> Value<'p> {
        let mut message = Collection {
            kind: Kind::Map,
            is_builder: true,
            ..self.arguments(at, arguments)
        };
        let (mut content, mut items): (Vec<_>, Vec<_>) = message
            .items
            .drain(..)
            .partition(|item| matches!(item.key, Key::None));
        let role = match role {
            GIVEN_ROLE if !content.is_empty() => content.remove(0),
            _ => self.item(Key::None, Text::literal(at.site, role).into(), at),
        };
        if let Some(first) = content.first().map(|first| first.at) {
            let content = match &content[..] {
                [only] => only.value.clone(),
                _ => Collection::new(Kind::List, at, content).into(),
            };
            items.push(self.item(Key::Name("content".into()), content, first));
        }
        items.push(Item {
            key: Key::Name("role".into()),
            ..role
        });
        Collection { items, ..message }.into()
    }

    pub(super) fn targets(&mut self, at: At<'p>) -> Rc<[Target<'p>]> {
        let at = self.home(at);
        if self.budget.can_reuse(Question::Targets(at))
            && let Some(known) = self.targets.get(&at)
        {
            return known.clone();
        }
        let attempt = self.budget.attempt();
        let targets: Rc<[Target]> = self
            .step(|flow| flow.resolve(at))
            .unwrap_or_default()
            .into();
        self.budget.conclude(Question::Targets(at), attempt);
        self.targets.insert(at, targets.clone());
        targets
    }

    fn resolve(&mut self, at: At<'p>) -> Vec<Target<'p>> {
        let Op::Call { callee, .. } = at.site.op() else {
            return Vec::new();
        };
        let callee = at.to(*callee);
        if let Some(behaviour) = self.declarations.behaviour(&dotted_path(callee.site)) {
            return vec![Target::Library(behaviour, None)];
        }
        match callee.site.op() {
            Op::Field(receiver, method) => self.methods(callee, callee.to(*receiver), method),
            Op::Super => {
                let base = self
                    .value(callee)
                    .collections()
                    .into_iter()
                    .filter_map(|base| base.instance);
                base.map(|base| Target::Class(base.class)).collect()
            }
            _ => {
                let value = self.value(callee);
                let mut targets = Self::callable(&value, callee.site);
                if targets.is_empty() {
                    targets.push(if value.is_text() {
                        Target::Template(value)
                    } else {
                        Target::Foreign(None)
                    });
                }
                targets
            }
        }
    }

    fn callable(value: &Value<'p>, site: Site<'p>) -> Vec<Target<'p>> {
        let targets = value.0.iter().filter_map(|variant| match &variant.shape {
            Shape::Function(closure) => Some(Target::Function {
                closure: closure.clone(),
                guessed: variant.trail.guessed,
            }),
            Shape::Class(class) => Some(Target::Class(*class)),
            Shape::Named(_, path) => Some(Target::Library(site.library().function(path)?, None)),
            _ => None,
        });
        targets.collect()
    }

    fn methods(&mut self, callee: At<'p>, receiver: At<'p>, name: &'p str) -> Vec<Target<'p>> {
        let behaviour = callee.site.library().method(name);
        let (mut targets, mut data) = (Vec::new(), Value::default());
        // These give the same whatever they are called on, or need no more than a file's name.
        let is_incidental = matches!(
            behaviour,
            Some(Behaviour::Read | Behaviour::Listing | Behaviour::Measure)
        );
        for variant in if is_incidental {
            self.glance(receiver)
        } else {
            self.value(receiver)
        }
        .0
        {
            let has_members = match &variant.shape {
                Shape::Collection(object) => {
                    object.instance.is_some()
                        || (!object.is_builder && object.find(|key| key == name).is_some())
                }
                shape => matches!(shape, Shape::Named(..) | Shape::Class(_)),
            };
            let member = if has_members {
                self.field(&variant.clone().into(), name, callee)
            } else {
                Value::default()
            };
            let found = Self::callable(&member, callee.site);
            if found.is_empty() && !matches!(variant.shape, Shape::Nothing) {
                data.0.push(variant);
            }
            targets.extend(found);
        }
        let is_unseen =
            targets.is_empty() && data.shapes().all(|shape| matches!(shape, Shape::Unknown));
        if is_unseen && behaviour.is_none() {
            targets = self.by_method_name(callee, name);
        }
        if targets.is_empty() || (!is_unseen && data.shapes().any(|shape| !shape.is_opaque())) {
            let data = Some(data.or_unknown());
            targets.push(
                behaviour.map_or(Target::Foreign(data.clone()), |behaviour| {
                    Target::Library(behaviour, data)
                }),
            );
        }
        targets
    }

    /// A call that nothing is known of gives nothing of its arguments, unless its name says otherwise.
    fn foreign(
        &mut self,
        at: At<'p>,
        callee: Site<'p>,
        receiver: Option<&Value<'p>>,
        arguments: &'p [Entry],
    ) -> Value<'p> {
        let name = callee.last_name().unwrap_or_default();
        let first_word = words_of(name).next().unwrap_or_default();
        let kept = receiver
            .iter()
            .flat_map(|receiver| &receiver.0)
            .filter_map(|variant| match &variant.shape {
                Shape::Text(_) => Some(Text::of_taints(variant.text()?.taints).into()),
                Shape::Collection(builder) if builder.is_builder => Some(variant.clone().into()),
                Shape::Fixed => Some(Shape::Fixed.into()),
                _ => None,
            });
        let kept: Value = kept.collect();
        let is_constructor = match callee.library().package_is_one_scope {
            true => matches!(first_word, "New" | "With" | "Tool"),
            false => {
                name.starts_with(char::is_uppercase)
                    || matches!(name, "new" | "default" | "builder" | "from")
            }
        };
        if !kept.0.is_empty() {
            kept
        } else if is_constructor {
            let is_builder = matches!(name, "default" | "builder");
            Collection {
                kind: Kind::Map,
                is_builder,
                ..self.arguments(at, arguments)
            }
            .into()
        } else if VOCABULARY.formatters.has(first_word) {
            self.behave(Behaviour::Text, at, None)
        } else {
            Shape::Foreign.into()
        }
    }
}

/// `provider.chat(messages)` gives a model's reply, which nothing in the project can tell more about.
fn asks_model(call: Site, callee: Site, arguments: &[Entry]) -> bool {
    let name = callee.last_name().unwrap_or_default();
    let is_history = |entry: &Entry| {
        let given = entry
            .name()
            .map(|key| &**key)
            .or(call.to(entry.value).last_name());
        matches!(entry.label, Label::SpreadNamed)
            || given.is_some_and(|given| VOCABULARY.history.within(given))
    };
    let runs_model = matches!(callee.op(), Op::Field(receiver, _) if callee.to(*receiver).last_name().is_some_and(|name| VOCABULARY.model_keys.has(name)))
        && VOCABULARY.runs.has(name);
    runs_model
        || (VOCABULARY.completions.within(name)
            && !VOCABULARY.prompt_parts.within(name)
            && arguments.iter().any(is_history))
}
