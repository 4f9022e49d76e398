//! `below-minimum`: a breakpoint after nothing but literal text that is too short for its model.

use super::Subject;
use crate::finding::Finding;
use crate::prompt::{Layer, tokens};
use crate::rules::{Model, Rule, Severity, Terms};
use crate::source::facts::Block;
use crate::words;

/// No ordinary text has more bytes to a token, so longer text needs no tokenizer to pass.
const MOST_BYTES_IN_A_TOKEN: u64 = 8;

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    Vec::from_iter(
        subject
            .marker_provider()
            .and(subject.model)
            .and_then(|model| too_short(subject, model)),
    )
}

fn too_short(subject: &Subject, model: &Model) -> Option<Finding> {
    let (call, minimum) = (subject.call, model.min_tokens?);
    let exact = &call.blocks[..call
        .blocks
        .iter()
        .take_while(|block| block.is_exact)
        .count()];
    let whole = call
        .automatic_marker
        .as_ref()
        .filter(|_| exact.len() == call.blocks.len())
        .map(|marker| (exact.len(), marker));
    let inner = || {
        exact
            .iter()
            .enumerate()
            .rev()
            .find_map(|(place, block)| Some((place + 1, block.marker.as_ref()?)))
    };
    let (length, marker) = whole.or_else(inner)?;
    let (prefix, rest) = call.blocks.split_at(length);
    let bytes: usize = prefix
        .iter()
        .flat_map(|block| &block.literals)
        .map(|(_, text)| text.len())
        .sum();
    // A later breakpoint may well cache all of this, and saying so is not worth loading the tokenizer.
    let is_last = whole.is_some()
        || (call.automatic_marker.is_none() && rest.iter().all(|block| block.marker.is_none()));
    if !is_last || bytes as u64 > minimum * MOST_BYTES_IN_A_TOKEN {
        return None;
    }
    let (terms, estimate) = (Terms::of(model), estimate(prefix, model));
    let is_sure = estimate * (1.0 + terms.error) < minimum as f64 && !model.min_tokens_disputed;
    let message = format!(
        "the cached prefix is {} tokens, and {} caches nothing under {}",
        words::about(estimate as u64),
        model.id,
        words::grouped(minimum)
    );
    (estimate < minimum as f64).then_some(())?;
    Some(Finding {
        severity: if is_sure {
            Severity::Warning
        } else {
            Severity::Note
        },
        layer: Some(prefix.first()?.layer),
        label: "this breakpoint does nothing".to_owned(),
        ..subject.finding(Rule::BelowMinimum, &marker.place, message)
    })
}

fn estimate(prefix: &[Block], model: &Model) -> f64 {
    let terms = Terms::of(model);
    let size = |block: &Block| {
        let count = block
            .literals
            .iter()
            .map(|(_, text)| tokens::count(text))
            .sum::<u64>() as f64;
        match block.layer {
            // Each key and value of a tool's JSON has about two tokens of punctuation.
            Layer::Tools => {
                terms.tool + terms.tool_text * (count + 2.0 * block.literals.len() as f64)
            }
            Layer::System => terms.text * count,
            Layer::Messages => terms.message + terms.text * count,
        }
    };
    let has_tools = prefix.iter().any(|block| block.layer == Layer::Tools);
    let tool_prompt = if has_tools {
        model
            .tool_prompt
            .map_or(terms.tool_prompt, |tokens| tokens as f64)
    } else {
        0.0
    };
    terms.request + tool_prompt + prefix.iter().map(size).sum::<f64>()
}
