//! The typed view of `rules/catalog.toml`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use crate::rules;

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("catalog.toml"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub budget: Budget,
    pub words: Words,
    pub phrases: Phrases,
    clients: Vec<Client>,
}

impl Table {
    /// The client that keeps its config in a file of this name.
    pub(crate) fn client(&self, path: &Path) -> Option<&Client> {
        let owns = |client: &&Client| path.ends_with(&client.file);
        self.clients.iter().find(owns)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Budget {
    pub defer_from_tools: usize,
    pub defer_from_tokens: u64,
    pub choice_suffers_past: usize,
    pub keep_loaded: usize,
    pub instruction_bytes: usize,
    pub result_bytes: u64,
    pub file_bytes: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Words {
    pub replace: WordSet,
    pub patch: WordSet,
    pub not_entity: WordSet,
    pub file: WordSet,
    pub content: WordSet,
    pub handle: WordSet,
    pub secret: WordSet,
    pub not_secret: WordSet,
}

#[derive(Deserialize)]
pub(crate) struct WordSet(Vec<String>);

impl WordSet {
    pub(crate) fn has(&self, word: &str) -> bool {
        self.0.iter().any(|known| known == word)
    }

    /// Whether one of the words of an identifier is in the set.
    pub(crate) fn occurs_in(&self, identifier: &str) -> bool {
        words_of(identifier).iter().any(|word| self.has(word))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Phrases {
    pub partial_update: Phrase,
    pub base64_value: Phrase,
    pub live_value: Phrase,
    pub today: Phrase,
    pub example: Phrase,
    pub placeholder: Phrase,
}

/// Patterns that are compiled on first use, since most runs need none.
pub(crate) struct Phrase(LazyLock<Regex, Box<dyn FnOnce() -> Regex + Send>>);

impl Phrase {
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// The offset just after each occurrence.
    pub(crate) fn ends_in(&self, text: &str) -> impl Iterator<Item = usize> {
        self.0.find_iter(text).map(|found| found.end())
    }
}

impl<'de> Deserialize<'de> for Phrase {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let patterns = Vec::<String>::deserialize(deserializer)?;
        Ok(Self(LazyLock::new(Box::new(move || {
            rules::any_of(&patterns)
        }))))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Client {
    file: PathBuf,
    pub variable: Option<String>,
    #[serde(default)]
    pub defers: bool,
}

/// The lowercase words of an identifier in any case style, or of a phrase.
pub(crate) fn words_of(identifier: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(identifier.len());
    let mut after_lowercase = false;
    for character in identifier.chars() {
        if character.is_uppercase() && after_lowercase {
            spaced.push(' ');
        }
        after_lowercase = character.is_lowercase() || character.is_numeric();
        spaced.push(character);
    }
    spaced
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
