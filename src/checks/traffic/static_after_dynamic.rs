//! `static-after-dynamic`

use super::symptom::{Earlier, Highlight, StreamCondition, Symptom};
use crate::cache::{Loss, Offset, Step, WORTHWHILE_TOKENS, shared_bytes};
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::wire::{Block, Kind, Role};

/// A message with less after its first difference cannot hold enough to matter.
const LEAST_BYTES: usize = 3 * WORTHWHILE_TOKENS as usize;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, pair) = step.with_pair().filter(|(_, pair)| pair.is_sibling())?;
    let (prompt, earlier, parting) = (
        request.prompt(),
        &pair.predecessor.prompt,
        pair.comparison.shared,
    );
    let is_explained = pair
        .breaks
        .iter()
        .any(|it| it.difference.layer == Layer::Messages);
    let into_history = parting
        .blocks
        .checked_sub(prompt.span(Layer::Messages).start)?;
    let [old, new] =
        [earlier, prompt].map(|it| rest_of_message(it.layer(Layer::Messages), into_history));
    let first = new
        .first()
        .filter(|block| block.part.role == Role::User && !is_explained)?;
    let bytes: usize = new.iter().map(|block| block.part.content.len()).sum();
    if first.part.kind != Kind::Text || bytes < parting.bytes + LEAST_BYTES {
        return None;
    }
    let alike = old
        .iter()
        .zip(new)
        .map(|(old, new)| shared_bytes(&old.part.content, &new.part.content));
    let fixed_share = alike.sum::<usize>().saturating_sub(parting.bytes) as f64 / bytes as f64;
    let (start, end) = (
        Offset::from(parting.blocks),
        Offset::from(parting.blocks + new.len()),
    );
    let rough = (prompt.rough_tokens_between(start, end) as f64 * fixed_share) as u64;
    let before = prompt.rough_tokens_between(Offset::default(), parting);
    if rough < WORTHWHILE_TOKENS || before + rough < step.route.minimum() || pair.read > parting {
        return None;
    }
    let fixed =
        (request.tokens(end).saturating_sub(request.tokens(start)) as f64 * fixed_share) as u64;
    let read = step
        .observed
        .map_or_else(|| request.tokens(pair.read), |usage| usage.read);
    let text = &*first.part.content;
    let differing =
        text.floor_char_boundary(parting.bytes)..text.ceil_char_boundary(parting.bytes + 1);
    let symptom = Symptom {
        layer: Some(Layer::Messages),
        cluster: Some(request.sent.cluster),
        label: "varies from here, before the fixed text".to_owned(),
        earlier: Some(Earlier::Record(&pair.predecessor.origin)),
        loss: Some(Loss::between(read, read + fixed)),
        ..Symptom::new(
            Rule::StaticAfterDynamic,
            Highlight {
                text: Some((text.into(), differing)),
                is_verbatim: true,
                ..Highlight::at(first.pointer())
            },
            "long fixed text follows text that differs in each request",
        )
    };
    Some(symptom.unless(&[StreamCondition::Intermittent], None))
}

fn rest_of_message(history: &[Block], from: usize) -> &[Block] {
    let rest = history.get(from..).unwrap_or_default();
    rest.chunk_by(|a, b| a.message == b.message)
        .next()
        .unwrap_or_default()
}
