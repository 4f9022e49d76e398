//! Recognises secrets by their shape or by the name beside them, so that no report prints one.

use std::borrow::Cow;
use std::collections::BTreeMap;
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
    shapes: Vec<String>,
    suspects: Vec<String>,
    unquoted: Vec<String>,
    code: Vec<String>,
    words: BTreeMap<String, String>,
}

impl Table {
    fn compile(&self, patterns: &[String]) -> Regex {
        rules::any_of(&rules::expand(patterns, &self.words))
    }
}

static TABLE: LazyLock<Table> = LazyLock::new(|| rules::load("secrets.toml"));
static SHAPE: LazyLock<Regex> = LazyLock::new(|| TABLE.compile(&TABLE.shapes));
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| TABLE.compile(&TABLE.suspects));
static UNQUOTED: LazyLock<Regex> = LazyLock::new(|| TABLE.compile(&TABLE.unquoted));
/// Nearly all text holds no secret, which this shows in one pass instead of three.
static ANY: LazyLock<Regex> = LazyLock::new(|| {
    TABLE.compile(&[&TABLE.shapes[..], &TABLE.suspects, &TABLE.unquoted].concat())
});
static CODE: LazyLock<Regex> = LazyLock::new(|| TABLE.compile(&TABLE.code));

/// Where the secret part of each key-shaped string lies.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    groups(&SHAPE, text)
}

fn groups(pattern: &'static Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern
        .captures_iter(text)
        .filter_map(|groups| groups.iter().skip(1).flatten().next())
        .map(|secret| secret.range())
}

/// Replaces all that may be secret with asterisks, byte for byte, so that offsets into the text
/// still hold.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    if !ANY.is_match(text) {
        return Cow::Borrowed(text);
    }
    let unquoted = groups(&UNQUOTED, text).filter(|value| !CODE.is_match(&text[value.clone()]));
    mask_all(
        text,
        find(text).chain(groups(&SUSPECT, text)).chain(unquoted),
    )
}

/// Masks only what is surely a key, for text that is stored and read again.
pub(crate) fn mask_keys(text: &str) -> Cow<'_, str> {
    mask_all(text, find(text))
}

fn mask_all(text: &str, secrets: impl Iterator<Item = Range<usize>>) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for secret in secrets {
        let stars = "*".repeat(secret.len());
        masked.to_mut().replace_range(secret, &stars);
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

    #[test]
    fn a_key_is_masked_whatever_stands_before_it() {
        for prefix in ["sk-ant-", "sk-", "ghp_", "gsk_", "AIza", "xoxb-"] {
            for before in [r"Keys:\n", r"\t", "KEY_", "%20", r"\u003d", "é"] {
                let text = format!("{before}{prefix}{}", "HUSH".repeat(6));
                assert!(!mask(&text).contains("HUSH"), "{text}");
            }
        }
    }

    #[test]
    fn a_value_is_masked_by_the_name_beside_it() {
        for text in [
            "redis://:HUSH@db",
            "amqp://me:p@ss/é#HUSH@db/jobs",
            "SLACK_TOKEN=HUSH",
            r"a\nSTRIPE_KEY_LIVE=HUSH\n",
            "Authorization: Basic HUSH0Q==",
            "Cookie: theme=dark; session=HUSH",
            "password=Tr0ub&HUSH",
            "DB_PASS: ünï!HUSH",
            "Server=db;Pwd=HUSH;",
            r#"{\"client_secret\": \"correct horse HUSH\"}"#,
            "headers['x-api-key'] = 'HUSH'",
            r#"const apiKey: string = "HUSH";"#,
            r#"os.getenv("MAIL_PASSWORD", "HUSH")"#,
            "<password>HUSH</password>",
            "deploy --api-token HUSH1",
            "The password is HUSH2.",
        ] {
            let masked = mask(text);
            assert!(!masked.contains("HUSH"), "{masked}");
            assert_eq!(masked.len(), text.len());
        }
    }

    #[test]
    fn code_around_a_prompt_stays_readable() {
        for text in [
            "max_tokens=1024, sort_keys=True, key=lambda tool: tool.name",
            r#""prompt_cache_key": "tenant-4711""#,
            "token = secrets.token_hex(8)",
            "token=uuid4()",
            r#"f"Session token: {token}""#,
            "http://localhost:8000/v1 takes basic arithmetic",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
