//! Which argument of which call is which layer of a prompt: `rules/sdks/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::prompt::Layer;

/// In place of a role: the call's first argument says which it is.
pub(crate) const GIVEN_ROLE: &str = "given";

/// The end of a callee's dotted path. A part may begin or end with `*`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CallPattern(Vec<String>);

impl TryFrom<String> for CallPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let parts: Vec<String> = written
            .replace("::", ".")
            .split('.')
            .map(Into::into)
            .collect();
        let is_name = |part: &String| {
            part.trim_matches('*')
                .chars()
                .all(|letter| letter.is_alphanumeric() || "_$".contains(letter))
        };
        if parts
            .iter()
            .all(|part| !part.trim_matches('*').is_empty() && is_name(part))
        {
            Ok(Self(parts))
        } else {
            Err(format!(
                "`{written}` is not the name of a function, such as `gateway.complete`"
            ))
        }
    }
}

impl CallPattern {
    pub(crate) fn matches(&self, path: &[&str]) -> bool {
        let mut pairs = self.0.iter().rev().zip(path.iter().rev());
        path.len() >= self.0.len() && pairs.all(|(pattern, part)| fits(pattern, part))
    }

    pub(crate) fn ends_as(&self, name: &str) -> bool {
        self.0.last().is_some_and(|pattern| fits(pattern, name))
    }

    /// Its last part, unless that has a `*`.
    pub(crate) fn last_name(&self) -> Option<&str> {
        self.0
            .last()
            .map(String::as_str)
            .filter(|it| !it.contains('*'))
    }

    /// The words that code must hold to match, from first to last.
    pub(crate) fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(|part| part.trim_matches('*'))
    }
}

fn fits(pattern: &str, part: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => part.ends_with(end),
        (_, Some(start)) => part.starts_with(start),
        _ => pattern == part,
    }
}

/// A call or literal that hands over parts of a prompt.
///
/// An argument is a dotted path of keys, which match whatever their case and underscores. It starts
/// at the keyword arguments and option objects, or with a number at that positional argument.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Sink {
    pub calls: Vec<CallPattern>,
    /// With no `calls`: any call or literal that has a key from each of these groups.
    pub keys: Vec<Vec<String>>,
    /// The file must hold one of these words, as it does if it imports the SDK.
    pub mentions: Vec<String>,
    pub tools: Vec<String>,
    pub system: Vec<String>,
    pub messages: Vec<String>,
    /// Functions whose result replaces these arguments at each step of an agent's loop.
    pub steps: Vec<String>,
    /// As a decorator, it sends what the function returns in this layer.
    pub decorates: Option<Layer>,
    /// Its `tools` arguments are parts of one tool's definition.
    pub defines_tool: bool,
    /// Its receiver is a prompt template, which its arguments fill in.
    pub fills_receiver: bool,
    /// It replaces parts of another request, so a condition around it decides what is sent.
    pub overrides: bool,
    /// With `calls`: it must be given these arguments.
    pub requires: Vec<String>,
    /// In place of `calls`: the keys under which a plugin hands its host a function. The
    /// arguments are that function's parameters, as it leaves them.
    pub hooks: Vec<String>,
    /// Where it names its model, if not under the usual keys.
    pub model: Vec<String>,
    /// It runs an agent's loop, which sends a growing history again and again.
    pub is_agent: bool,
    /// It runs what these arguments, or its `receiver`, were made as: an agent, a chain or a model.
    pub joins: Vec<String>,
    /// Its name is a common one, so it is a sink only if it runs such a thing, or has a named argument.
    pub needs_join: bool,
    /// Its arguments are given by setters, which are called on what it returns.
    pub is_builder: bool,
    /// It only makes a model, for other sinks to run.
    pub is_model: bool,
    /// Options that make it run such a loop.
    pub loops: Vec<String>,
    /// It sets its own breakpoints: always, or where one of these options is set.
    pub always_caches: bool,
    pub caching: Vec<String>,
    /// Options that set a breakpoint after the system text.
    pub system_caching: Vec<String>,
    /// Lists that may hold one of the SDK's `markers`, which then marks each request.
    pub middleware: Vec<String>,
    /// Options that put the time in the system prompt, and options that keep only the newest turns.
    pub clocks: Vec<String>,
    pub windows: Vec<String>,
    /// The row of `rules/providers/` that applies, in place of the SDK's.
    pub provider: Option<String>,
}

impl Sink {
    pub(crate) fn is_called_as(&self, path: &[&str]) -> bool {
        self.calls.iter().any(|call| call.matches(path))
    }

    pub(crate) fn arguments(&self, layer: Layer) -> &[String] {
        match layer {
            Layer::Tools => &self.tools,
            Layer::System => &self.system,
            Layer::Messages => &self.messages,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Sdk {
    pub title: String,
    /// The row of `rules/providers/` that applies where the model is not known.
    pub provider: Option<String>,
    /// It is known by shape alone, so a call through a named SDK outranks it.
    pub by_shape: bool,
    /// A marker on a message itself, and not on one of its blocks, is rejected.
    pub marks_blocks_only: bool,
    /// How to ask it for caching.
    pub caching_advice: Option<String>,
    /// It serves many providers. For each that needs breakpoints or a key, the text by which a project offers it.
    pub offers: BTreeMap<String, Vec<String>>,
    /// In each language, the argument that keeps a breakpoint on the newest block.
    pub marker_argument: BTreeMap<String, String>,
    /// That argument is never rejected, unless the project holds one of these words.
    pub marker_is_safe_without: Option<Vec<String>>,
    pub sinks: Vec<Sink>,
    /// The calls that make a breakpoint.
    pub markers: Vec<CallPattern>,
    /// For each role, the calls that make a message.
    pub messages: BTreeMap<String, Vec<CallPattern>>,
}

static TABLE: LazyLock<Vec<(&str, Sdk)>> = LazyLock::new(|| crate::rules::load_folder("sdks"));

impl Sdk {
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        TABLE.iter().map(|(_, sdk)| sdk)
    }

    /// The role of the message that a call makes. `path` is worked out only if its last part fits.
    pub(crate) fn role_made_by<'a>(
        name: &str,
        path: impl Fn() -> Vec<&'a str>,
    ) -> Option<&'static str> {
        static MAKERS: LazyLock<Vec<(&str, &CallPattern)>> =
            LazyLock::new(|| Sdk::message_makers().collect());
        MAKERS
            .iter()
            .find(|(_, call)| call.ends_as(name) && call.matches(&path()))
            .map(|(role, _)| *role)
    }

    pub(crate) fn makes_marker<'a>(name: &str, path: impl Fn() -> Vec<&'a str>) -> bool {
        Self::all()
            .flat_map(|sdk| &sdk.markers)
            .any(|call| call.ends_as(name) && call.matches(&path()))
    }

    /// Each call that makes a message, with that message's role.
    pub(crate) fn message_makers() -> impl Iterator<Item = (&'static str, &'static CallPattern)> {
        let roles = Self::all().flat_map(|sdk| &sdk.messages);
        roles.flat_map(|(role, calls)| calls.iter().map(move |call| (role.as_str(), call)))
    }
}
