//! `static-secret`: a long-lived key is written in an MCP client config.

use crate::catalog::client_config::{ClientConfig, Entry};
use crate::catalog::schema;
use crate::catalog::table::{TABLE, words_of};
use crate::finding::{Excerpt, Finding};
use crate::rules::Rule;
use crate::text::{humanize, secrets};

const SHORTEST_SECRET: usize = 8;

pub(crate) fn static_secrets(config: &ClientConfig) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in &config.entries {
        let mut previous = "";
        for (pointer, value) in schema::strings(&entry.fields) {
            // An argument is named by the flag before it; anything else, by its key.
            let key = pointer.rsplit('/').next().unwrap_or_default();
            let is_flag_value = key.parse::<usize>().is_ok()
                && previous.starts_with('-')
                && !previous.contains('=');
            let name = if is_flag_value { previous } else { key };
            if holds_secret(name, value) {
                findings.push(finding(config, entry, &pointer, value));
            }
            previous = value;
        }
    }
    findings
}

fn holds_secret(name: &str, value: &str) -> bool {
    // `--token=…`, `TOKEN=…`, `Header: …` and a URL's query carry names of their own.
    let mut settings = value
        .split(['?', '&', ';'])
        .filter_map(|part| part.split_once(['=', ':']));
    secrets::find(value).any(|secret| is_literal(&value[secret]))
        || is_named_secret(name, value)
        || settings
            .any(|(name, value)| !name.contains([' ', '$', '/']) && is_named_secret(name, value))
}

fn is_named_secret(name: &str, value: &str) -> bool {
    let name = words_of(name);
    let says_secret = name.iter().any(|word| TABLE.words.secret.has(word))
        && name
            .last()
            .is_some_and(|word| !TABLE.words.not_secret.has(word));
    // The scheme of an `Authorization` header is no part of the key.
    let credential = match value.split_whitespace().collect::<Vec<_>>()[..] {
        [credential] | [_, credential] => credential,
        _ => return false,
    };
    let is_place = credential.starts_with(['/', '~', '.', '-'])
        || credential.contains("://")
        || credential.contains(":\\")
        || credential.ends_with(".json");
    let is_variable_name = credential.contains('_')
        && credential
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    says_secret
        && credential.len() >= SHORTEST_SECRET
        && is_literal(credential)
        && !is_place
        && !is_variable_name
}

/// Neither a reference to a variable nor a stand-in for the reader to replace.
fn is_literal(text: &str) -> bool {
    let is_reference = text.starts_with(['$', '%']) || text.contains(['{', '}']);
    !is_reference && !TABLE.phrases.placeholder.occurs_in(text)
}

fn finding(config: &ClientConfig, entry: &Entry, pointer: &str, value: &str) -> Finding {
    let field = humanize::field_path(pointer);
    let message = format!("`{}` has a long-lived key written in `{field}`", entry.name);
    let mut finding = Finding::new(Rule::StaticSecret, config.locate(entry, value), message);
    if let Some(form) = config.client.and_then(|client| client.variable.as_ref()) {
        finding.help += &format!("; this client reads a variable as `{form}`");
    }
    // Nothing of the real line is shown: it may hold keys of shapes that masking does not know.
    finding.excerpt = Some(Excerpt {
        before: secrets::mask(&format!("{field}: ")).into_owned(),
        focus: secrets::HIDDEN.to_owned(),
        after: String::new(),
    });
    finding.label = "anyone who can read this file has the key".to_owned();
    finding.identity = format!("{} {field}", entry.name);
    finding
}
