//! `--trim-text`: takes URLs and examples out of descriptions, and drops those that only repeat a name.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::transform::{Removal, Transform};
use crate::catalog::table::words_of;
use crate::catalog::{Tool, schema};
use crate::rules;

/// A Markdown link; the groups are what surrounds its text.
static LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\[)(?u:[^\[\]\n])+(\]\(https?://(?u:[^\s()])+\))"));
/// A URL that is offered as further reading. Any other may be a value that the tool takes or a
/// site that it acts on.
static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    let url = r"<?https?://(?u:[^\s()<>])+>?";
    let lead = r"(?i:see(?: also)?|(?:api )?docs|documentation|reference|(?:learn|read) more|more (?:info|information|details))(?: at)?:?";
    let tail = r"(?: for (?:more )?(?:details|information|info)\.?)?";
    pattern(&format!(
        r"(?m) *\((?:{lead} +)?{url}\)|(?:^|[.!?]) *({lead} +{url}{tail})|^ *{url} *$"
    ))
});
static EXAMPLE_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)(?:^|[.!?] ) *((?:#+ *Examples?:? *$|(?:\*\*)?(?:For example|Examples?(?: usage)?|Usage examples?)(?:\*\*)?:(?:\*\*)?))",
    )
});
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s) *\((?:e\.g\.|for example)(?u:[^()\n])*\)|\s*<examples?>(?u:.)*?</examples?>")
});
const FILLER: [&str; 4] = ["the", "a", "an", "of"];

fn pattern(expression: &str) -> Regex {
    rules::any_of(&[expression])
}

pub(super) fn trim(tool: &mut Tool) -> Vec<Removal> {
    let mut places = vec![(tool.description_pointer(), String::new())];
    let mut example_lists = Vec::new();
    for each in schema::subschemas(tool.schema()) {
        let pointer = format!("{}{}", tool.schema_pointer(), each.pointer);
        places.push((format!("{pointer}/description"), each.name.to_owned()));
        if let Some(examples) = each.keywords.get("examples") {
            example_lists.push((
                pointer,
                each.name.to_owned(),
                format!("examples: {examples}"),
            ));
        }
    }
    let mut removed = Vec::new();
    for (pointer, parameter) in places {
        let Some(Value::String(description)) = tool.json.pointer_mut(&pointer) else {
            continue;
        };
        let mut pieces = shorten(description);
        if !parameter.is_empty() && repeats_name(description, &parameter) {
            pieces.push(description.clone());
            let holder = pointer.trim_end_matches("description");
            schema::remove(&mut tool.json, &holder[..holder.len() - 1], "description");
        }
        removed.extend(pieces.into_iter().map(|text| (parameter.clone(), text)));
    }
    for (pointer, parameter, text) in example_lists {
        schema::remove(&mut tool.json, &pointer, "examples");
        removed.push((parameter, text));
    }
    let removal = |(parameter, text)| Removal {
        transform: Transform::TrimText,
        tools: vec![tool.name().to_owned()],
        parameter,
        text,
    };
    removed.into_iter().map(removal).collect()
}

/// Trims `description` in place, and returns what was cut. One that would be left empty is kept whole.
fn shorten(description: &mut String) -> Vec<String> {
    let mut text = description.clone();
    let mut removed = Vec::new();
    for find in [example_blocks, asides, link_targets, citations] {
        let mut kept = String::new();
        let mut from = 0;
        for cut in find(&text) {
            if cut.start >= from {
                kept += &text[from..cut.start];
                removed.push(text[cut.clone()].trim().to_owned());
                from = cut.end;
                if kept.ends_with(' ') && text[from..].starts_with([' ', '\n']) {
                    kept.pop();
                }
            }
        }
        text = kept + &text[from..];
    }
    if removed.is_empty() || text.trim().is_empty() {
        return Vec::new();
    }
    text.trim().clone_into(description);
    removed.retain(|piece| piece != "[");
    let unbracketed = |piece: String| piece.strip_prefix(']').map(str::to_owned).unwrap_or(piece);
    removed.into_iter().map(unbracketed).collect()
}

fn asides(text: &str) -> Vec<Range<usize>> {
    ASIDE.find_iter(text).map(|aside| aside.range()).collect()
}

fn link_targets(text: &str) -> Vec<Range<usize>> {
    let links = LINK.captures_iter(text);
    let around = links.flat_map(|link| [link.get(1), link.get(2)]);
    around.flatten().map(|part| part.range()).collect()
}

fn citations(text: &str) -> Vec<Range<usize>> {
    let found = CITATION.captures_iter(text);
    let cited = found.filter_map(|citation| citation.get(1).or(citation.get(0)));
    cited.map(|citation| citation.range()).collect()
}

/// From each `Example:` label to the end of the example, so that the text after it survives.
fn example_blocks(text: &str) -> Vec<Range<usize>> {
    let labels = EXAMPLE_LABEL.captures_iter(text);
    let block = |label: regex::Match| {
        let length = example_length(&text[label.end()..])?;
        Some(label.start()..label.end() + length)
    };
    labels.filter_map(|label| block(label.get(1)?)).collect()
}

/// `None` where the example's end cannot be told.
fn example_length(rest: &str) -> Option<usize> {
    let body = rest.trim_start();
    let start = rest.len() - body.len();
    if let Some(code) = body.strip_prefix("```") {
        return Some(start + code.find("```")? + 6);
    }
    if rest[..start].contains('\n') {
        let paragraph = body.split("\n\n").next()?;
        return is_balanced(paragraph).then_some(start + paragraph.len());
    }
    let sentence_ends = body.char_indices().filter_map(|(at, character)| {
        let is_stop = character == '.' && body[at + 1..].starts_with([' ', '\n']);
        (character == '\n' || is_stop).then_some(at + usize::from(is_stop))
    });
    let mut ends = sentence_ends.chain([body.len()]).take(64);
    Some(start + ends.find(|&end| is_balanced(&body[..end]))?)
}

/// Whether every quote and bracket that opens in `text` also closes.
fn is_balanced(text: &str) -> bool {
    let count = |marks: &[char]| text.matches(marks).count();
    count(&['"']).is_multiple_of(2)
        && count(&['`']).is_multiple_of(2)
        && count(&['(', '[', '{']) == count(&[')', ']', '}'])
}

fn repeats_name(description: &str, name: &str) -> bool {
    let mut words = words_of(description);
    words.retain(|word| !FILLER.contains(&word.as_str()));
    let mut name = words_of(name);
    let spelt_alike = words.concat() == name.concat();
    words.sort();
    name.sort();
    // A sign such as `%` or `$` is no word, but it says something.
    let is_plain = |character: char| character.is_alphanumeric() || " ._-`".contains(character);
    (spelt_alike || words == name) && description.chars().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trimmed(text: &str) -> String {
        let mut text = text.to_owned();
        shorten(&mut text);
        text
    }

    #[test]
    fn the_text_after_an_example_survives() {
        assert_eq!(
            trimmed(r#"Tags. Example: "a. b", "c". Pass none to clear them."#),
            "Tags. Pass none to clear them."
        );
        assert_eq!(
            trimmed("Runs code.\nExample:\n```\nf(1)\n\ng(2)\n```\nNever loop."),
            "Runs code.\n\nNever loop."
        );
        assert_eq!(
            trimmed("A zone (e.g., 'UTC'). Müller's."),
            "A zone. Müller's."
        );
    }

    #[test]
    fn an_example_with_no_clear_end_is_kept() {
        let text = "A filter. Example: f(1. Mind the limit.";
        assert_eq!(trimmed(text), text);
        assert_eq!(trimmed("Example: 5"), "Example: 5");
    }

    #[test]
    fn only_urls_that_are_further_reading_go() {
        assert_eq!(
            trimmed(
                "A [berth](https://example.com/b) id. See https://example.com/ids for details."
            ),
            "A berth id."
        );
        let text = "Must start with https://example.com/ and end in .pdf";
        assert_eq!(trimmed(text), text);
    }

    #[test]
    fn a_description_with_any_news_is_no_repeat() {
        assert!(repeats_name("The ID of the page.", "pageId"));
        assert!(!repeats_name("Timeout in seconds", "timeout"));
        assert!(!repeats_name("Discount (%)", "discount"));
    }
}
