//! `below-minimum`: a breakpoint after nothing but literal text that is too short for its model.

use super::{Found, Subject};
use crate::finding::Finding;
use crate::prompt::{Layer, tokens};
use crate::rules::{Model, Rule, Severity, Terms};
use crate::source::Survey;
use crate::source::facts::Call;
use crate::source::facts::History;
use crate::source::facts::{Content, Part, Place};
use crate::text::humanize;

/// No ordinary text has more bytes to a token, so longer text needs no tokenizer to pass.
const MOST_BYTES_IN_A_TOKEN: u64 = 8;

pub(super) fn check(subject: &Subject, survey: &Survey) -> Found {
    Vec::from_iter(
        subject
            .marker_provider()
            .and(subject.model)
            .and_then(|model| too_short(subject, model))
            .filter(|(marker, _)| !may_be_longer(subject.call, marker, survey)),
    )
}

/// Whether another request through a marker may be long enough, or a conversation may reach it out of sight.
fn may_be_longer(own: &Call, marker: &Place, survey: &Survey) -> bool {
    survey
        .calls
        .iter()
        .filter(|call| !std::ptr::eq(*call, own))
        .any(|call| {
            let is_shared = call
                .markers()
                .any(|(_, it, _)| it.place.key() == marker.key());
            let is_open = || {
                call.parts
                    .iter()
                    .any(|it| it.layer != Layer::Messages && it.is_content() && it.text().is_none())
            };
            is_shared && is_open() || call.is_loose_conversation() && !is_shared
        })
}

fn too_short(subject: &Subject, model: &Model) -> Option<(Place, Finding)> {
    let (call, minimum) = (subject.call, model.min_tokens?);
    // A later breakpoint may well cache all that an earlier one covers.
    let (at, marker, _) = call
        .markers()
        .next_back()
        .filter(|_| !call.is_fragment && !call.is_agent)?;
    let prefix = &call.parts[..at];
    let is_known =
        |part: &Part| !part.is_unbounded && (!part.is_content() || part.text().is_some());
    let bytes: usize = prefix.iter().filter_map(Part::text).map(str::len).sum();
    let is_all_known = prefix.iter().all(is_known)
        && (marker.layer != Layer::Messages || call.history == History::None);
    if !is_all_known || bytes == 0 || bytes as u64 > minimum * MOST_BYTES_IN_A_TOKEN {
        return None;
    }
    let (terms, estimate) = (Terms::of(model), estimate(prefix, model));
    let is_sure = estimate * (1.0 + terms.error) < minimum as f64
        && !model.min_tokens_disputed
        && !call.is_doubtful;
    let message = format!(
        "the cached prefix is {} tokens, and {} caches nothing under {}",
        humanize::about(estimate as u64),
        model.id,
        humanize::grouped(minimum)
    );
    (estimate < minimum as f64).then_some(())?;
    let finding = Finding {
        severity: if is_sure {
            Severity::Warning
        } else {
            Severity::Note
        },
        layer: Some(prefix.first()?.layer),
        label: "this breakpoint does nothing".to_owned(),
        ..subject.finding(Rule::BelowMinimum, &marker.place, message)
    };
    Some((marker.place.clone(), finding))
}

fn estimate(prefix: &[Part], model: &Model) -> f64 {
    let terms = Terms::of(model);
    let size = |part: &Part| match (&part.content, part.layer) {
        // Each key and value of a tool's JSON has about two tokens of punctuation.
        (Content::Text(text), Layer::Tools) => terms.tool_text * (tokens::count(text) as f64 + 2.0),
        (Content::Text(text), _) => terms.text * tokens::count(text) as f64,
        (Content::Tool, _) => terms.tool,
        (Content::BlockEnd, Layer::Messages) => terms.message,
        _ => 0.0,
    };
    let has_tools = prefix.iter().any(|part| part.layer == Layer::Tools);
    let tool_prompt = model
        .tool_prompt
        .map_or(terms.tool_prompt, |tokens| tokens as f64);
    terms.request + if has_tools { tool_prompt } else { 0.0 } + prefix.iter().map(size).sum::<f64>()
}
