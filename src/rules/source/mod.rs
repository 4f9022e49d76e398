//! What prefixlint knows about languages and SDKs, and what the user's config adds.

mod api;
mod behaviour;
mod library;
mod sdks;

use serde::Deserialize;

pub(crate) use api::{API, Words, same_key, words_of};
pub(crate) use behaviour::Behaviour;
pub(crate) use library::{Container, Layouts, Library, MapIteration};
pub(crate) use sdks::{CallPattern, GIVEN_ROLE, Sdk, Sink};

/// The user's `[source]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Declarations {
    clocks: Vec<CallPattern>,
    random: Vec<CallPattern>,
    unordered: Vec<CallPattern>,
    sanitizers: Vec<CallPattern>,
    pub sinks: Vec<Sink>,
}

impl Declarations {
    pub(crate) fn describes_calls(&self) -> bool {
        [
            &self.clocks,
            &self.random,
            &self.unordered,
            &self.sanitizers,
        ]
        .iter()
        .any(|calls| !calls.is_empty())
    }

    /// What the user says that a call of the dotted `path` gives.
    pub(crate) fn behaviour(&self, path: &[&str]) -> Option<Behaviour> {
        let lists = [
            (&self.sanitizers, Behaviour::Zone),
            (&self.clocks, Behaviour::Clock),
            (&self.random, Behaviour::Random),
            (&self.unordered, Behaviour::Listing),
        ];
        let mut matching = lists
            .into_iter()
            .filter(|(calls, _)| calls.iter().any(|call| call.matches(path)));
        matching.next().map(|(_, behaviour)| behaviour)
    }
}
