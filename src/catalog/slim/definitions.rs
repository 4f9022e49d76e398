//! Drops the `$defs` that nothing refers to.

use serde_json::Value;

use crate::catalog::schema::{self, DEFINITIONS, is_within, local_target};

/// With these, a reference can reach a definition without naming its place.
const INDIRECT: [&str; 3] = ["$dynamicRef", "$recursiveRef", "$recursiveAnchor"];

struct Definition {
    /// The schema that holds it, and under which keyword.
    holder: String,
    keyword: &'static str,
    name: String,
    pointer: String,
}

pub(super) fn prune(root: &mut Value) {
    for unused in unused(root).unwrap_or_default() {
        let table = schema::child(&unused.holder, unused.keyword);
        schema::remove(root, &table, &unused.name);
        let left = root.pointer(&table).and_then(Value::as_object);
        if left.is_some_and(serde_json::Map::is_empty) {
            schema::remove(root, &unused.holder, unused.keyword);
        }
    }
}

/// `None` where that cannot be told.
fn unused(root: &Value) -> Option<Vec<Definition>> {
    let mut unused = Vec::new();
    for subschema in schema::subschemas(root) {
        let has = |keyword: &&str| subschema.keywords.contains_key(*keyword);
        let changes_base = !subschema.pointer.is_empty() && ["$id", "id"].iter().any(has);
        if changes_base || INDIRECT.iter().any(has) {
            return None;
        }
        for keyword in DEFINITIONS {
            let table = subschema.keywords.get(keyword).and_then(Value::as_object);
            unused.extend(table.into_iter().flatten().map(|(name, _)| Definition {
                holder: subschema.pointer.clone(),
                keyword,
                name: name.clone(),
                pointer: schema::child(&schema::child(&subschema.pointer, keyword), name),
            }));
        }
    }
    // Any string that points into the schema counts, since extensions such as `discriminator` refer too.
    let mut references = schema::strings(root);
    references.retain(|(at, text)| at.ends_with("/$ref") || text.starts_with("#/"));
    loop {
        let is_dormant = |at: &str| unused.iter().any(|unused| is_within(at, &unused.pointer));
        let reached = references.extract_if(.., |(at, _)| !is_dormant(at));
        let targets: Option<Vec<String>> = reached.map(|(_, text)| local_target(text)).collect();
        let targets = targets?;
        if targets.is_empty() {
            return Some(unused);
        }
        unused.retain(|definition| {
            let table = schema::child(&definition.holder, definition.keyword);
            let reaches =
                |target: &String| is_within(target, &definition.pointer) || *target == table;
            !targets.iter().any(reaches)
        });
    }
}
