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
        let matches = |(pattern, part): (&String, &&str)| match (
            pattern.strip_prefix('*'),
            pattern.strip_suffix('*'),
        ) {
            (Some(end), _) => part.ends_with(end),
            (_, Some(start)) => part.starts_with(start),
            _ => pattern == part,
        };
        path.len() >= self.0.len() && self.0.iter().rev().zip(path.iter().rev()).all(matches)
    }

    /// The words that code must hold to match, from first to last.
    pub(crate) fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(|part| part.trim_matches('*'))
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
    /// Its positional arguments are known by the names of the variables passed, and it needs both
    /// messages and tools among them.
    pub reads_names: bool,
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
    pub sinks: Vec<Sink>,
    /// For each role, the calls that make a message.
    pub messages: BTreeMap<String, Vec<CallPattern>>,
}

static TABLE: LazyLock<Vec<(&str, Sdk)>> = LazyLock::new(|| crate::rules::load_folder("sdks"));

impl Sdk {
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        TABLE.iter().map(|(_, sdk)| sdk)
    }

    /// Each call that makes a message, with that message's role.
    pub(crate) fn message_makers() -> impl Iterator<Item = (&'static str, &'static CallPattern)> {
        let roles = Self::all().flat_map(|sdk| &sdk.messages);
        roles.flat_map(|(role, calls)| calls.iter().map(move |call| (role.as_str(), call)))
    }
}
