//! What prefixlint knows about languages and SDKs, and what the user's config adds.

mod library;
mod sdks;
mod vocabulary;

use serde::Deserialize;

pub(crate) use library::{Behaviour, Container, Layouts, Library, MapIteration};
pub(crate) use sdks::{CallPattern, GIVEN_ROLE, Sdk, Sink};
pub(crate) use vocabulary::{VOCABULARY, Words, same_key, words_of};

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
    /// What the user says that a call of the dotted `path` gives.
    pub(crate) fn behaviour(&self, path: &[&str]) -> Option<Behaviour> {
        let lists = [
            (&self.sanitizers, Behaviour::Fixed),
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
