//! Says how two versions of one block differ: by a clock, an id, an order, or something else.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::similarity::{common_prefix, common_suffix, words};
use crate::text::volatile::{self, Volatile};
use crate::wire::{Kind, Part, pointer};

/// Enough to name every independent cause in a block.
const MOST_EDITS: usize = 8;
/// Clocks and ids are cheap to step over, and there may be one on every line.
const MOST_VALUES: usize = 256;
/// Two texts are aligned again where this many bytes agree.
const IN_STEP_BYTES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EditKind {
    Volatile(Volatile),
    KeyOrder,
    ItemOrder,
    /// The same JSON, with other spaces or escapes.
    Spelling,
    Other,
}

/// One difference between two versions of a part.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub edit_kind: EditKind,
    /// A JSON pointer from the part to the value that differs.
    pub field: String,
    /// That value in each version, as text; `None` for a text part, which is its own value.
    pub values: Option<Rc<[String; 2]>>,
    /// What differs in each.
    pub spans: [Range<usize>; 2],
}

pub(super) fn between(old: &Part, new: &Part) -> Vec<Edit> {
    let mut edits = if (old.kind, new.kind) == (Kind::Text, Kind::Text) {
        let found = in_text(&old.content, &new.content).into_iter();
        found
            .map(|(edit_kind, spans)| Edit {
                edit_kind,
                field: String::new(),
                values: None,
                spans,
            })
            .collect()
    } else if old.kind == new.kind {
        edits_between(&old.json(), &new.json(), "")
    } else {
        Vec::new()
    };
    if edits.is_empty() {
        let spans = [0..old.content.len(), 0..new.content.len()];
        edits.push(Edit {
            edit_kind: EditKind::Other,
            field: String::new(),
            values: None,
            spans,
        });
    }
    edits
}

/// The edits between two JSON values that stand at `field`.
pub(crate) fn edits_between(old: &Value, new: &Value, field: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    in_json(old, new, field, &mut edits);
    edits
}

/// Whether clocks and ids are all that tells two texts apart.
pub(super) fn differ_only_in_values(old: &str, new: &str) -> bool {
    in_text(old, new)
        .iter()
        .all(|(edit_kind, _)| matches!(edit_kind, EditKind::Volatile(_)))
}

fn in_json(old: &Value, new: &Value, field: &str, edits: &mut Vec<Edit>) {
    let whole = |edit_kind, [old, new]: [String; 2]| {
        let prefix = common_prefix(&old, &new);
        Edit {
            edit_kind,
            field: field.to_owned(),
            spans: differing_words(&old, &new, [prefix; 2]),
            values: Some(Rc::new([old, new])),
        }
    };
    match (old, new) {
        _ if edits.len() >= MOST_EDITS => {}
        (Value::Object(old), Value::Object(new)) => {
            if old.len() == new.len()
                && old.keys().all(|key| new.contains_key(key))
                && !old.keys().eq(new.keys())
            {
                let keys = |object: &serde_json::Map<_, _>| {
                    format!(
                        "{{{}}}",
                        object.keys().map(|key| format!("{key:?}: …")).join(", ")
                    )
                };
                edits.push(whole(EditKind::KeyOrder, [keys(old), keys(new)]));
            }
            for key in new
                .keys()
                .chain(old.keys().filter(|key| !new.contains_key(*key)))
            {
                let [old, new] = [old, new].map(|object| object.get(key).unwrap_or(&Value::Null));
                in_json(old, new, &pointer::child(field, key), edits);
            }
        }
        (Value::Array(old_items), Value::Array(new_items))
            if old_items.len() == new_items.len() =>
        {
            let sorted =
                |items: &[Value]| items.iter().map(Value::to_string).sorted().collect_vec();
            if old != new && sorted(old_items) == sorted(new_items) {
                return edits.push(whole(
                    EditKind::ItemOrder,
                    [old.to_string(), new.to_string()],
                ));
            }
            for (index, (old, new)) in old_items.iter().zip(new_items).enumerate() {
                in_json(old, new, &format!("{field}/{index}"), edits);
            }
        }
        _ if old == new => {}
        (Value::String(old), Value::String(new)) => {
            let values = Some(Rc::new([old.clone(), new.clone()]));
            let edit = |(edit_kind, spans)| Edit {
                edit_kind,
                field: field.to_owned(),
                values: values.clone(),
                spans,
            };
            edits.extend(in_text(old, new).into_iter().map(edit));
        }
        (Value::Number(_), Value::Number(_)) => in_json(
            &old.to_string().into(),
            &new.to_string().into(),
            field,
            edits,
        ),
        _ => edits.push(whole(EditKind::Other, [old.to_string(), new.to_string()])),
    }
}

fn in_text(old: &str, new: &str) -> Vec<(EditKind, [Range<usize>; 2])> {
    let mut found = Vec::new();
    let mut at = [0, 0];
    let mut stretches = 0;
    while found.len() < MOST_VALUES && old[at[0]..] != new[at[1]..] {
        let equal = common_prefix(&old[at[0]..], &new[at[1]..]);
        at = at.map(|offset| offset + equal);
        let (edit_kind, spans) = volatile_at(old, new, at).unwrap_or_else(|| {
            stretches += 1;
            if stretches < MOST_EDITS {
                stretch_at(old, new, at)
            } else {
                (EditKind::Other, differing_words(old, new, at))
            }
        });
        at = [spans[0].end.max(at[0]), spans[1].end.max(at[1])];
        found.push((edit_kind, spans));
    }
    // A link's signature changes with its time, and is no cause of its own.
    let is_time = |edit_kind: &EditKind| *edit_kind == EditKind::Volatile(Volatile::Time);
    let times = found.iter().filter(|(edit_kind, _)| is_time(edit_kind));
    let links = times
        .filter_map(|(_, spans)| query_around(new, &spans[1]))
        .collect_vec();
    found.retain(|(edit_kind, [_, span])| {
        is_time(edit_kind)
            || !links
                .iter()
                .any(|link| link.start <= span.start && span.end <= link.end)
    });
    found
}

/// The query string of the URL that `span` stands in, if it stands in one.
pub(crate) fn query_around(text: &str, span: &Range<usize>) -> Option<Range<usize>> {
    /// Servers accept no longer URL, and searching further would make many clocks quadratic.
    const LONGEST_URL: usize = 4096;
    let ends_url = |character: char| character.is_whitespace() || "\"'<>)".contains(character);
    let before =
        &text[text.floor_char_boundary(span.start.saturating_sub(LONGEST_URL))..span.start];
    let (_, address) = before.rsplit(ends_url).next()?.split_once("://")?;
    let (_, query) = address.split_once('?')?;
    let after = &text[span.start..text.floor_char_boundary(span.start + LONGEST_URL)];
    Some(span.start - query.len()..span.start + after.find(ends_url).unwrap_or(after.len()))
}

/// A clock or id explains a difference only if the texts agree again after it.
fn volatile_at(old: &str, new: &str, at: [usize; 2]) -> Option<(EditKind, [Range<usize>; 2])> {
    let found = volatile::varying(old, at[0], new, at[1])?;
    let (old_rest, new_rest) = (&old[found.old.end..], &new[found.new.end..]);
    let agreeing = common_prefix(old_rest, new_rest);
    let in_step = agreeing >= IN_STEP_BYTES
        || old_rest == new_rest
        || old_rest[..agreeing].contains('\n')
        || volatile::varying(old, found.old.end + agreeing, new, found.new.end + agreeing)
            .is_some_and(|next| next.new.end > found.new.end);
    let differs = old[found.old.clone()] != new[found.new.clone()];
    (differs && in_step).then_some((EditKind::Volatile(found.kind), [found.old, found.new]))
}

/// The stretch from `at` to where the texts are in step again: the end of the line, the last clock
/// or id, or their common ending.
fn stretch_at(old: &str, new: &str, at: [usize; 2]) -> (EditKind, [Range<usize>; 2]) {
    let rest = differing_words(old, new, at);
    let line_end = |text: &str, from: usize| text[from..].find('\n').map(|newline| from + newline);
    let line = line_end(old, at[0])
        .zip(line_end(new, at[1]))
        .filter(|(old_end, new_end)| {
            common_prefix(&old[*old_end..], &new[*new_end..]) >= 4 * IN_STEP_BYTES
        });
    let last_value = volatile::varying(old, rest[0].end, new, rest[1].end)
        .filter(|last| {
            last.old.start > at[0]
                && last.new.start > at[1]
                && old[last.old.clone()] != new[last.new.clone()]
        })
        .map(|last| (last.old.start, last.new.start));
    let shorter = [line, last_value]
        .into_iter()
        .flatten()
        .map(|(old_end, new_end)| differing_words(&old[..old_end], &new[..new_end], at));
    let stretches = shorter.chain([rest.clone()]).collect_vec();
    let explained = stretches
        .iter()
        .find_map(|spans| Some((rearrangement(old, new, spans)?, spans.clone())));
    explained.unwrap_or_else(|| {
        (
            EditKind::Other,
            stretches.into_iter().next().unwrap_or(rest),
        )
    })
}

/// From `at` to the texts' common ending, widened to whole words.
fn differing_words(old: &str, new: &str, at: [usize; 2]) -> [Range<usize>; 2] {
    let in_word = |character: char| character.is_ascii_alphanumeric();
    let ending = &old[old.len() - common_suffix(&old[at[0]..], &new[at[1]..])..];
    let ending = ending.trim_start_matches(in_word).len();
    [(old, at[0]), (new, at[1])]
        .map(|(text, at)| text[..at].trim_end_matches(in_word).len()..text.len() - ending)
}

/// Whether the stretches hold the same words, and if so what was rearranged.
fn rearrangement(old: &str, new: &str, spans: &[Range<usize>; 2]) -> Option<EditKind> {
    let whole_words = |text: &'_ str, span: &Range<usize>| {
        let start = text[..span.start]
            .trim_end_matches(char::is_alphanumeric)
            .len();
        start
            ..text.len()
                - text[span.end..]
                    .trim_start_matches(char::is_alphanumeric)
                    .len()
    };
    let (old_stretch, new_stretch) = (
        &old[whole_words(old, &spans[0])],
        &new[whole_words(new, &spans[1])],
    );
    if let (Ok(old), Ok(new)) = (
        serde_json::from_str::<Value>(old),
        serde_json::from_str::<Value>(new),
    ) && old == new
    {
        // Values are equal whatever their key order; their text is not.
        let [old, new] = [old, new].map(|value| value.to_string());
        return Some(if old == new {
            EditKind::Spelling
        } else {
            EditKind::KeyOrder
        });
    }
    // In a numbered list the numbers stay where they are, so only a moved word shows a new order.
    let (old_words, new_words) = (
        words(old_stretch).collect_vec(),
        words(new_stretch).collect_vec(),
    );
    let (moved, _) = old_words
        .iter()
        .zip(&new_words)
        .find(|(old, new)| old != new)?;
    if old_words.len() != new_words.len()
        || !old_words.iter().sorted().eq(new_words.iter().sorted())
    {
        return None;
    }
    let from_moved = &old[moved.as_ptr().addr() - old.as_ptr().addr()..];
    let after_name =
        from_moved.trim_start_matches(|character: char| !"\"',:{}[]\n".contains(character));
    let is_key =
        after_name.starts_with(['"', '\'']) && after_name[1..].trim_start().starts_with(':');
    if is_key {
        Some(EditKind::KeyOrder)
    } else {
        old_words
            .iter()
            .zip(&new_words)
            .any(|(old, new)| old != new && old.parse::<u64>().is_err())
            .then_some(EditKind::ItemOrder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit_kinds(old: &str, new: &str) -> Vec<EditKind> {
        in_text(old, new)
            .into_iter()
            .map(|(edit_kind, _)| edit_kind)
            .collect()
    }

    #[test]
    fn independent_causes_in_one_text_are_all_found() {
        let prompt = |name, time, skills| {
            format!(
                "Help {name}.\nAnswer briefly, and in the guest's language.\nTime: {time}\nSkills: {skills}."
            )
        };
        assert_eq!(
            edit_kinds(
                &prompt("Ann", "09:14:05", "map, tide"),
                &prompt("Bo", "09:15:00", "tide, map")
            ),
            [
                EditKind::Other,
                EditKind::Volatile(Volatile::Time),
                EditKind::ItemOrder
            ]
        );
    }

    #[test]
    fn moved_keys_are_told_from_moved_items_and_changed_values() {
        assert_eq!(
            edit_kinds(
                "Stock: {'rope': 1, 'oar': 2}",
                "Stock: {'oar': 2, 'rope': 1}"
            ),
            [EditKind::KeyOrder]
        );
        assert_eq!(
            edit_kinds(r#"Have ["rope", "oar"]"#, r#"Have ["oar", "rope"]"#),
            [EditKind::ItemOrder]
        );
        assert_eq!(
            edit_kinds("rope 1, oar 2", "rope 2, oar 1"),
            [EditKind::Other]
        );
        assert_eq!(
            edit_kinds(r#"{"a": 1, "b": 2}"#, r#"{"a":1,"b":2}"#),
            [EditKind::Spelling]
        );
    }

    #[test]
    fn a_new_text_that_starts_with_a_date_is_not_a_clock() {
        assert_eq!(
            edit_kinds(
                "News: 2026-03-10 gale warning",
                "News: 2026-03-12 regatta cancelled"
            ),
            [EditKind::Other]
        );
    }
}
