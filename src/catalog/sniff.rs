//! Tells catalogs and client configs from recordings, and from all the other JSON in a project.

use std::fmt;
use std::io::Read;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::client_config::{self, SERVER_KEYS};
use super::saved::{self, LARGEST_FILE};
use super::table::TABLE;
use super::{Tool, lock};
use crate::input::{Entry, InputFile, Project};
use crate::text;

/// Only this much is read of a file that shows no sign of being ours.
const HEAD: u64 = 64 << 10;
/// Keys which show that an object with `tools` is a request to a model, or a log of one.
const REQUEST_KEYS: [&str; 7] = [
    "messages", "input", "contents", "prompt", "request", "body", "model",
];
/// A catalog has one of these, or the first of an array of tools has.
const CATALOG_KEYS: [&str; 7] = [
    "tools",
    "result",
    "inputSchema",
    "input_schema",
    "parameters",
    "function",
    "toolSpec",
];

pub(crate) enum CatalogKind {
    Catalog,
    ClientConfig,
    Lock,
}

pub(crate) fn kind(project: &Project, file: &InputFile) -> Option<CatalogKind> {
    let path = &file.path;
    if path.ends_with(lock::FILE_NAME) {
        return Some(CatalogKind::Lock);
    }
    // Standard input and pipes have no size, and can be read only once.
    let Ok(Entry::File {
        bytes: bytes @ 1..=LARGEST_FILE,
    }) = project.store.entry(path)
    else {
        return None;
    };
    if TABLE.client(path).is_some() {
        return Some(CatalogKind::ClientConfig);
    }
    let head = text::read(project.store.open(path).ok()?.take(HEAD)).ok()?;
    let keys = first_keys(&head);
    let has_any = |wanted: &[&str]| keys.iter().any(|key| wanted.contains(&key.as_str()));
    let mentions = |words: &[&str]| words.iter().any(|word| head.contains(word));
    if has_any(&REQUEST_KEYS) && !has_any(&SERVER_KEYS[..1]) {
        return None;
    }
    // Comments and TOML hide their keys, but such a file is small.
    let is_small_and_likely =
        bytes <= HEAD && (mentions(&SERVER_KEYS) || mentions(&["\"inputSchema\""]));
    if !has_any(&CATALOG_KEYS) && !has_any(&SERVER_KEYS[..1]) && !is_small_and_likely {
        return None;
    }
    match client_config::read_document(path, &project.read_text(path).ok()?) {
        Ok(document) if is_catalog(&document, file.named) => Some(CatalogKind::Catalog),
        Ok(document) => {
            client_config::is_client_config(path, &document).then_some(CatalogKind::ClientConfig)
        }
        // A damaged file is claimed if it was plainly meant for us, so that the cause is told.
        Err(_)
            if mentions(&["\"messages\"", "\"model\""])
                || path.extension().is_none_or(|kind| kind != "json") =>
        {
            None
        }
        Err(_) if mentions(&["\"inputSchema\""]) => Some(CatalogKind::Catalog),
        Err(_) => mentions(&SERVER_KEYS[..1]).then_some(CatalogKind::ClientConfig),
    }
}

/// Other programs' files have a `tools` key too, so unless the user `named` the file, one of the
/// tools must have a schema.
fn is_catalog(document: &Value, named: bool) -> bool {
    let is_request = |value: &Value| REQUEST_KEYS.iter().any(|key| value.get(key).is_some());
    let has_schema = |json: &Value| {
        Tool::new(json.clone()).is_ok_and(|tool| {
            let schema = tool.schema();
            schema.is_object() && (tool.is_mcp() || schema["type"].is_string())
        })
    };
    saved::tools_in(document).is_some_and(|tools| {
        !is_request(document)
            && !tools.iter().any(is_request)
            && (tools.iter().any(has_schema) || (named && document.is_object()))
    })
}

/// The keys of the outermost object, or of each object in the outermost array, as far as `head` goes.
fn first_keys(head: &str) -> Vec<String> {
    let mut keys = Vec::new();
    // The text may be cut anywhere, so an error only marks the end.
    Keys(&mut keys)
        .deserialize(&mut serde_json::Deserializer::from_str(head))
        .ok();
    keys
}

struct Keys<'a>(&'a mut Vec<String>);

impl<'de> DeserializeSeed<'de> for Keys<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key()? {
            self.0.push(key);
            fields.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Keys(self.0))?.is_some() {}
        Ok(())
    }
}
