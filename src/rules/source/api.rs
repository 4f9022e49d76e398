//! The keys and values of the providers' requests: `rules/api.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

/// `rules/api.toml` explains each list.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Api {
    pub role_keys: Words,
    pub system_roles: Words,
    pub user_roles: Words,
    pub reply_roles: Words,
    pub tool_roles: Words,
    pub formats_without_tool_role: Words,
    pub type_keys: Words,
    pub reply_blocks: Words,
    pub body_keys: Words,
    pub content_keys: Words,
    pub data_keys: Words,
    pub placeholder_keys: Words,
    pub graph_nodes: Words,
    pub history_keys: Words,
    pub question_keys: Words,
    pub tool_lists: Words,
    pub tool_wrappers: Words,
    pub definition_keys: Words,
    /// Those of them that say what the tool is for.
    pub description_keys: Words,
    pub marker_keys: Words,
    pub outcome_keys: Words,
    pub sampling_keys: Words,
    pub endpoints: Vec<String>,
    pub setter_prefixes: Words,
    pub marker_types: Words,
    pub marker_lifetimes: Words,
    pub unmarkable_blocks: Words,
    pub caching_options: Words,
    pub row_limits: Words,
    pub descending: Words,
    pub row_orders: Words,
    pub range_reads: Words,
    pub model_keys: Words,
    pub cache_keys: Words,
    pub time_options: Words,
    pub date_options: Words,
    pub signing_times: Words,
    pub template_clocks: Words,
    pub template_state: Words,
    pub marker_paths: Vec<Vec<String>>,
    pub settings_folders: Vec<String>,
    pub workspace_files: Vec<String>,
    pub template_folders: Vec<String>,
    pub template_endings: Vec<String>,
}

pub(crate) static API: LazyLock<Api> = LazyLock::new(|| crate::rules::load("api.toml"));

impl Api {
    pub(crate) fn is_marker_key(&self, key: &str) -> bool {
        self.marker_paths
            .iter()
            .any(|path| path.first().is_some_and(|first| same_key(first, key)))
    }
}

#[derive(Debug, Deserialize)]
#[serde(from = "Vec<String>")]
pub(crate) struct Words {
    written: Vec<String>,
    /// Most words that are asked about are not here, which their hash tells at once.
    hashes: Vec<u32>,
}

impl From<Vec<String>> for Words {
    fn from(written: Vec<String>) -> Self {
        let hashes = written.iter().map(|word| hash(word)).collect();
        Self { written, hashes }
    }
}

impl Words {
    /// Whether `key` is one of them, whatever its case and underscores.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.hashes.contains(&hash(key)) && self.iter().any(|word| same_key(word, key))
    }

    /// Whether one of them is a word of the identifier `name`.
    pub(crate) fn within(&self, name: &str) -> bool {
        words_of(name).any(|word| self.has(word))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.written.iter().map(String::as_str)
    }
}

/// `system_prompt`, `systemPrompt` and `SystemPrompt` are one key.
pub(crate) fn same_key(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes()
        .filter(|&byte| byte != b'_')
        .map(|byte| byte.to_ascii_lowercase())
}

fn hash(key: &str) -> u32 {
    letters(key).fold(0, |hash: u32, letter| {
        hash.wrapping_mul(31).wrapping_add(letter.into())
    })
}

/// The words of `snake_case` or `camelCase`.
pub(crate) fn words_of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|letter: char| !letter.is_alphanumeric())
        .flat_map(|mut rest| {
            std::iter::from_fn(move || {
                let hump = rest
                    .as_bytes()
                    .windows(2)
                    .position(|pair| pair[0].is_ascii_lowercase() && !pair[1].is_ascii_lowercase());
                let word;
                (word, rest) = rest.split_at(hump.map_or(rest.len(), |before| before + 1));
                (!word.is_empty()).then_some(word)
            })
        })
}
