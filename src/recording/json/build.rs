//! Assembles a request body from parts that keep their places in the file.

use serde_json::Value;

use crate::recording::{Body, Position};

/// A string that the file does not hold.
pub(in crate::recording) fn string(text: &str) -> Body<'static> {
    Body::verbatim(Value::from(text).to_string(), Position::default())
}

/// Members with no text or a null value are left out. Keys are given as JSON writes them.
pub(in crate::recording) fn object<'a>(
    members: impl IntoIterator<Item = (&'a str, Body<'a>)>,
) -> Body<'static> {
    let members = members.into_iter();
    join("{", members.map(|(key, value)| (Some(key), value)), "}")
}

pub(in crate::recording) fn array<'a>(
    elements: impl IntoIterator<Item = Body<'a>>,
) -> Body<'static> {
    join("[", elements.into_iter().map(|value| (None, value)), "]")
}

fn join<'a>(
    opener: &str,
    children: impl Iterator<Item = (Option<&'a str>, Body<'a>)>,
    closer: &str,
) -> Body<'static> {
    let mut joined = Body::default();
    joined.push(opener);
    let present = children.filter(|(_, value)| value.root().exists());
    for (index, (key, value)) in present.enumerate() {
        if index > 0 {
            joined.push(",");
        }
        if let Some(key) = key {
            joined.push(&format!("\"{key}\":"));
        }
        joined.append(&value);
    }
    joined.push(closer);
    joined
}
