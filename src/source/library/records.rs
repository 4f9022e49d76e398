//! What a record sends: a dictionary, an object, a struct, or a call that makes one.

use super::Evaluator;
use crate::rules::source::{API, Words, same_key};
use crate::source::ir::{Entry, Label, Op};
use crate::source::resolve::Site;
use crate::source::shape::{
    Demand, Depth, Flags, Hop, Kind, Mode, Part, Role, Step, Unseen, Value, Values,
};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::source) enum Key<'p> {
    Name(&'p str),
    Position,
    Computed(Site<'p>),
    Spread,
}

/// The entries of a literal, or the arguments of a call.
#[derive(Clone)]
pub(in crate::source) struct Record<'p> {
    pub site: Site<'p>,
    pub entries: Vec<(Key<'p>, Site<'p>)>,
}

impl<'p> Record<'p> {
    pub fn at(site: Site<'p>) -> Self {
        Self::of(
            site,
            site.entries()
                .iter()
                .map(|entry| Self::entry(site, entry))
                .collect(),
        )
    }

    /// What setters give to the builder that a call makes, in a chain or through a variable.
    pub fn built_from(start: Site<'p>) -> Self {
        let (mut versions, mut entries) = (FxHashSet::from_iter([start.node]), Vec::new());
        for site in start.onwards() {
            let is_version = match *site.op() {
                Op::Variable {
                    version: before, ..
                }
                | Op::Typed(before, _)
                | Op::Called { before, .. } => versions.contains(&before),
                Op::Choice {
                    then, otherwise, ..
                } => versions.contains(&then) || versions.contains(&otherwise),
                _ if site == start => true,
                _ => site
                    .receiver()
                    .is_some_and(|it| versions.contains(&it.node)),
            };
            if is_version {
                versions.insert(site.node);
                let key = |name: &'p str| {
                    API.setter_prefixes
                        .iter()
                        .find_map(|it| name.strip_prefix(it))
                };
                let key = site.used_name().and_then(key).map(Key::Name);
                entries.extend(key.zip(site.handed_on().next()));
            }
        }
        Self::of(start, entries)
    }

    /// The definition of the tool that a call makes of a description, which may be in an object of options.
    pub fn tool_made_by(call: Site<'p>) -> Option<Self> {
        let arguments = Self::at(call);
        let options = arguments.entries.iter().map(|(_, it)| it.origin());
        let options = options.filter(|it| matches!(it.op(), Op::Collection { .. }));
        let named = arguments.names().map(|(name, it)| (Key::Name(name), it));
        let mut records = options
            .map(Self::at)
            .chain([Self::of(call, named.collect())]);
        records.find(|it| it.find(&API.description_keys).is_some())
    }

    /// The calls among its entries that stand for named ones.
    pub fn options_at(site: Site<'p>) -> impl Iterator<Item = Site<'p>> {
        site.handed_on().filter(|&entry| option(entry).is_some())
    }

    pub fn of(site: Site<'p>, entries: Vec<(Key<'p>, Site<'p>)>) -> Self {
        Self { site, entries }
    }

    pub fn entry(site: Site<'p>, entry: &'p Entry) -> (Key<'p>, Site<'p>) {
        let key = match &entry.label {
            Label::None => match option(site.to(entry.value)) {
                Some(option) => return option,
                None => Key::Position,
            },
            Label::Name(name) => Key::Name(name.trim_start_matches("r#")),
            Label::Computed(key) => Key::Computed(site.to(*key)),
            Label::Spread | Label::SpreadNamed => Key::Spread,
        };
        (key, site.to(entry.value))
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = (&'p str, Site<'p>)> {
        self.entries.iter().filter_map(|&(key, value)| match key {
            Key::Name(name) => Some((name, value)),
            _ => None,
        })
    }

    /// The key of a message that has a role and one other entry, which is then its text.
    pub fn own_body(&self) -> Option<&'p str> {
        match self.entries[..] {
            [(Key::Name(role), _), (Key::Name(body), _)] if API.role_keys.has(role) => Some(body),
            _ => None,
        }
    }

    /// The value under one of these keys.
    pub fn find(&self, keys: &Words) -> Option<Site<'p>> {
        self.names()
            .rfind(|(name, _)| keys.has(name))
            .map(|(_, value)| value)
    }
}

impl<'p> dyn Evaluator<'p> + '_ {
    pub fn record(&self, record: &Record<'p>, demand: Demand<'p>) -> Value<'p> {
        let shapes = self.shapes();
        let each = |inner: Demand<'p>| {
            let value = |&(key, site): &(Key<'p>, Site<'p>)| {
                self.value(site, if key == Key::Spread { demand } else { inner })
            };
            record.entries.iter().flat_map(value).collect::<Value>()
        };
        match (demand.first(), demand.mode) {
            // What a library's object gives for a key is not one of its fields.
            (Some(Step::Values), _)
                if record.site.is_struct()
                    && record
                        .site
                        .named()
                        .and_then(|name| self.resolver().class_at(name))
                        .is_none() =>
            {
                shapes.unseen(Unseen::Library, record.site, demand.rest())
            }
            // Turns are kept in a list or under a key that varies, and never picked from a record's fields.
            (Some(Step::Each | Step::Values | Step::Last), Mode::Turns | Mode::Message)
                if record.names().any(|(_, value)| value.is_named()) =>
            {
                Value::new()
            }
            (Some(Step::Each | Step::Values | Step::Last), _) => each(demand.rest()),
            (Some(Step::Keys), _) => self.keys(record, demand),
            (Some(Step::At(_)), _) => self.list(record, demand),
            (Some(Step::Invoke | Step::Beyond), _) => Value::new(),
            (Some(step), _) => self.field(record, step, demand),
            (None, Mode::Turns) => match record.find(&API.history_keys) {
                Some(turns) => self.value(turns, demand),
                None => self.message(record, demand.as_mode(Mode::Message)),
            },
            (None, Mode::Message | Mode::Content) => self.message(record, demand),
            (None, Mode::Tools | Mode::Members) if record.find(&API.tool_lists).is_some() => {
                self.value_of(record.find(&API.tool_lists), demand)
            }
            // A map from each tool's name to its definition.
            (None, Mode::Tools | Mode::Members | Mode::Order) => self.list(record, demand),
            (None, Mode::Tool) => self.tool(record, demand),
            (None, Mode::Text) => {
                let entry = |&(key, site): &(Key<'p>, Site<'p>)| match key {
                    Key::Name(name) => self
                        .literal(name, record.site)
                        .then(self.value(site, demand)),
                    Key::Computed(key) => self.value(key, demand).then(self.value(site, demand)),
                    _ => self.value(site, demand),
                };
                record.entries.iter().flat_map(entry).collect()
            }
            (None, Mode::Causes) => shapes.one(Kind::Constant, record.site),
            (None, Mode::Marker(&site, position)) => self.marker(Some(record), site, position),
        }
    }

    fn keys(&self, record: &Record<'p>, demand: Demand<'p>) -> Value<'p> {
        let key = |&(key, site): &(Key<'p>, Site<'p>)| match key {
            Key::Name(name) if demand.rest().wants_text() => self.literal(name, site),
            Key::Computed(key) => self.value(key, demand.rest()),
            Key::Spread => self.value(site, demand),
            _ => Value::new(),
        };
        record.entries.iter().flat_map(key).collect()
    }

    fn field(&self, record: &Record<'p>, step: Step<'p>, demand: Demand<'p>) -> Value<'p> {
        let is_it = |key: Key<'p>| match key {
            Key::Name(name) => step.names(name),
            Key::Computed(key) => self.known_key(key).is_some_and(|name| step.names(name)),
            _ => false,
        };
        let role = if step.is_content() || record.own_body().is_some_and(|it| step.names(it)) {
            self.role_of(record)
        } else {
            Role::None
        };
        let inner = if role == Role::Reply {
            Demand {
                depth: Depth::Local,
                ..demand.rest()
            }
        } else {
            demand.rest()
        };
        let named = record.entries.iter().rposition(|(key, _)| is_it(*key));
        let entries = record.entries.iter().enumerate().skip(named.unwrap_or(0));
        let values = entries.map(|(at, &(key, site))| match key {
            _ if Some(at) == named => self
                .value(site, inner)
                .via(site, Hop::Placed, self.shapes()),
            Key::Spread => self.value(site, demand),
            // A key that is copied from another record brings that record's entry of the same name.
            Key::Computed(key) if named.is_none() && self.known_key(key).is_none() => {
                self.value_of(copied_from(key, site), demand)
            }
            // `SystemMessage(text).content`
            Key::Position if named.is_none() && step.is_body() => self.value(site, demand.rest()),
            _ => Value::new(),
        });
        self.shapes().any(values, record.site, false).in_role(role)
    }

    /// A message, or one of its blocks.
    fn message(&self, record: &Record<'p>, demand: Demand<'p>) -> Value<'p> {
        let role = self.role_of(record);
        let block_type = record
            .find(&API.type_keys)
            .and_then(|it| self.known_text(it));
        let is_reply = role == Role::Reply || block_type.is_some_and(|it| API.reply_blocks.has(it));
        let depth = match role {
            Role::System if !is_reply => Depth::Full,
            _ if is_reply || demand.depth == Depth::Local || demand.is_stored => Depth::Local,
            Role::User | Role::None if demand.mode == Mode::Message => Depth::Printed,
            _ => demand.depth,
        };
        let inner = Demand {
            depth,
            is_stored: false,
            ..demand.as_mode(Mode::Content)
        };
        let has_body = record.find(&API.body_keys).is_some();
        let entry = |&(key, site): &(Key<'p>, Site<'p>)| match key {
            Key::Spread if has_body => match self.known(site) {
                // Options that many messages share.
                shared
                    if shared.function().is_top_level() && shared.function() != site.function() =>
                {
                    self.markers_on(&Record::at(shared), false)
                }
                _ => self
                    .value(site, demand)
                    .only(|part| part.has(Flags::ELEMENT) || part.is_open()),
            },
            Key::Spread => self.value(site, demand),
            Key::Computed(key) => self.value_of(copied_from(key, site), demand),
            Key::Name(name) if API.data_keys.has(name) => self.value(site, inner.text()),
            Key::Name(name)
                if !API.content_keys.has(name)
                    && !API.placeholder_keys.has(name)
                    && record.own_body() != Some(name) =>
            {
                Value::new()
            }
            Key::Position if self.role_at(site).is_some_and(|given| given == role) => Value::new(),
            _ => self
                .value(site, inner)
                .via(site, Hop::Placed, self.shapes()),
        };
        let content: Value = record.entries.iter().flat_map(entry).collect();
        // Of a reply only this matters: which list it is converted from, and what is drawn on the way.
        let is_telling = |part: &Part| {
            part.has(Flags::ELEMENT)
                || matches!(
                    part.kind(),
                    Kind::Marker(_) | Kind::Clock | Kind::Random | Kind::Order(_) | Kind::Text(_)
                )
        };
        let content = if is_reply {
            content.only(is_telling)
        } else {
            content
        };
        let end = self.shapes().one(Kind::BlockEnd, record.site);
        content
            .then(self.markers_on(record, role != Role::None))
            .then(end)
            .in_role(role)
    }

    fn tool(&self, record: &Record<'p>, demand: Demand<'p>) -> Value<'p> {
        let text = Demand {
            depth: Depth::Definition,
            ..demand.text()
        };
        // A converter of tools keeps their schemas, however it tidies them.
        let name = record
            .names()
            .find(|(key, _)| same_key(key, "name"))
            .map(|(_, name)| self.value(name, text));
        let is_converted =
            name.is_some_and(|name| name.iter().any(|part| part.has(Flags::ELEMENT)));
        // `tool({ … })` is one tool.
        let is_inner = |&(key, site): &(Key<'p>, Site<'p>)| {
            matches!(key, Key::Position | Key::Spread)
                && matches!(site.origin().op(), Op::Collection { .. })
        };
        let entry = |&(key, site): &(Key<'p>, Site<'p>)| match key {
            Key::Spread => self.value(site, demand),
            Key::Name(name)
                if is_converted && !same_key(name, "name") && !API.description_keys.has(name) =>
            {
                Value::new()
            }
            Key::Name(name) if API.tool_lists.has(name) => {
                self.value(site, demand.as_mode(Mode::Tools))
            }
            Key::Name(name) if API.tool_wrappers.has(name) => self.value(site, demand),
            Key::Name(name) if !API.definition_keys.has(name) => Value::new(),
            _ if is_inner(&(key, site)) => self.value(site, demand),
            _ => self.value(site, text).via(site, Hop::Placed, self.shapes()),
        };
        let is_wrapper = record.find(&API.tool_wrappers).is_some()
            || record.find(&API.tool_lists).is_some()
            || record.entries.first().is_some_and(is_inner);
        let start = if is_wrapper || is_converted {
            Value::new()
        } else {
            self.shapes().one(Kind::Tool, record.site)
        };
        let tool = start
            .then(record.entries.iter().flat_map(entry).collect())
            .then(self.markers_on(record, false));
        tool.with(if self.is_deferred(record) {
            Flags::DEFERRED
        } else {
            Flags::empty()
        })
    }

    pub(super) fn is_deferred(&self, record: &Record<'p>) -> bool {
        let mut names = record.names();
        names.any(|(name, value)| {
            same_key(name, "defer_loading") && matches!(self.known(value).op(), Op::Flag(true))
        })
    }
}

/// The record that `{key: value}` copies an entry of, as in a loop over its keys or pairs.
fn copied_from<'p>(key: Site<'p>, value: Site<'p>) -> Option<Site<'p>> {
    match (key.origin().op(), value.origin().op()) {
        (_, Op::Index(source, index)) if value.to(*index).origin() == key.origin() => {
            Some(value.to(*source))
        }
        (Op::Key(keys), Op::Element(source)) if keys == source => Some(value.to(*source)),
        (Op::Index(pair, _), Op::Index(same, _)) if pair == same => {
            match value.to(*pair).origin().op() {
                Op::Element(pairs) => {
                    let pairs = value.to(*pairs);
                    Some(
                        pairs
                            .entries()
                            .first()
                            .map(|it| pairs.to(it.value))
                            .or(pairs.receiver())
                            .unwrap_or(pairs),
                    )
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// Go passes named arguments as calls: `WithSystem(text)`.
fn option(call: Site<'_>) -> Option<(Key<'_>, Site<'_>)> {
    let prefix = call.library().option_prefix.as_deref()?;
    match (call.op(), call.entries()) {
        (Op::Call { .. }, [only]) => Some((
            Key::Name(call.used_name()?.strip_prefix(prefix)?),
            call.to(only.value),
        )),
        _ => None,
    }
}
