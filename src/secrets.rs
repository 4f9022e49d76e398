//! Recognises key-shaped strings, so that no report prints one.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::rules;

/// Stands for a secret whose length is not to be told.
pub(crate) const HIDDEN: &str = "********";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    patterns: Vec<String>,
}

static KEY: LazyLock<Regex> =
    LazyLock::new(|| rules::any_of(&rules::load::<Table>("secrets.toml").patterns));

/// Where the secret part of each key-shaped string lies.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    KEY.captures_iter(text)
        .filter_map(|groups| groups.iter().skip(1).flatten().next())
        .map(|secret| secret.range())
}

/// Replaces secrets with asterisks, byte for byte, so that offsets into the text still hold.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for secret in find(text) {
        masked
            .to_mut()
            .replace_range(secret.clone(), &"*".repeat(secret.len()));
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_and_prose_is_not() {
        let key = format!("sk-ant-{}", "a1".repeat(12));
        assert_eq!(
            mask(&format!("use {key}.")),
            format!("use sk-{}.", "*".repeat(28))
        );
        assert_eq!(
            mask("postgres://app:hunter2@db"),
            "postgres://app:*******@db"
        );
        assert_eq!(
            mask(r#""api_key": "0123456789ab""#),
            r#""api_key": "************""#
        );
        let prose = "api_key=settings.anthropic_api_key, a task-specific-instruction-list";
        assert_eq!(mask(prose), prose);
    }
}
