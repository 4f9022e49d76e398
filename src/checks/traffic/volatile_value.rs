//! `clock-in-prefix` and `random-in-prefix`

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;

use super::broken::Broken;
use super::symptom::{Highlight, Symptom};
use crate::cache::{EditKind, Prompt, query_around, words};
use crate::prompt::Layer;
use crate::rules::Feature;
use crate::text::volatile::{self, Volatile};
use crate::wire::Kind;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let EditKind::Volatile(kind) = broken.edit_kind()? else {
        return None;
    };
    let highlights = broken.highlights();
    let words_before = highlights[1]
        .text
        .as_ref()
        .map(|(text, span)| words_before(text, span))
        .unwrap_or_default();
    let is_in_link = (highlights[1].text.as_ref())
        .is_some_and(|(text, span)| query_around(text, span).is_some());
    let help = match is_in_link && kind == Volatile::Time {
        true => Some("sign the link once and reuse it for a window of time, since it must expire"),
        false => advice(broken, kind),
    };
    let message = format!(
        "{} in {} changes between requests",
        kind.noun(),
        broken.holder()
    );
    let symptom = Symptom {
        place: format!("{} {words_before}", broken.block_place()),
        cluster: None,
        help: help.map(str::to_owned),
        ..broken.fault(kind.rule(), highlights, message)
    };
    Some(symptom.note_when(kind == Volatile::Date))
}

/// A single request has nothing to be compared with, so a value is judged by its pattern alone.
pub(crate) fn on_only_request(prompt: &Prompt) -> Vec<Symptom<'_>> {
    let end = prompt
        .span(Layer::System)
        .end
        .min(prompt.covered().unwrap_or(usize::MAX));
    let system_start = prompt.span(Layer::System).start;
    let mut symptoms = Vec::new();
    for (index, block) in prompt.blocks()[..end].iter().enumerate() {
        let text = &*block.part.content;
        let (holder, place) = match &block.part.properties.name {
            Some(name) if block.layer == Layer::Tools => (format!("tool `{name}`"), String::new()),
            _ => (
                "the system prompt".to_owned(),
                index.saturating_sub(system_start).to_string(),
            ),
        };
        for (kind, span) in volatile::suspects(text)
            .into_iter()
            .unique_by(|(kind, _)| *kind)
        {
            let here = Highlight {
                pointer: block.pointer(),
                text: Some((Cow::Borrowed(text), span.clone())),
                is_verbatim: block.part.kind == Kind::Text,
                body: None,
            };
            let symptom = Symptom {
                layer: Some(block.layer),
                place: format!("lone {place} {}", words_before(text, &span)),
                label: "probably differs in the next request".to_owned(),
                details: vec![
                    "one request cannot show whether it varies; record two to be sure".to_owned(),
                ],
                ..Symptom::new(kind.rule(), here, format!("{holder} holds {}", kind.noun()))
            };
            symptoms.push(symptom);
        }
    }
    symptoms
}

/// The last stable words before a value on its line.
fn words_before(text: &str, span: &Range<usize>) -> String {
    let line = text[..span.start].rsplit('\n').next().unwrap_or_default();
    words(line)
        .rev()
        .take(2)
        .take_while(|word| !word.contains(char::is_numeric))
        .join(" ")
}

fn advice(broken: Broken, kind: Volatile) -> Option<&'static str> {
    Some(match (broken.layer(), kind) {
        (Layer::Messages, _) if !broken.pair.is_sibling() => {
            "make the value once, when the turn is stored, and replay the turn unchanged"
        }
        (_, Volatile::Date) => {
            "a date costs one cold start a day; to avoid that, send it in the newest user message"
        }
        (Layer::Tools, _) => {
            "take the value out of the tool's definition, and return it in the tool's result"
        }
        (Layer::System, Volatile::Time) if broken.can_use(Feature::SystemMessages) => {
            "move the time into the newest user message, or into a `role: \"system\"` message appended after it"
        }
        (_, Volatile::Time) if broken.request.prompt().is_automatic() => {
            "move the time to the end of the newest user message"
        }
        _ => return None,
    })
}
