//! `missing-breakpoint`

use super::symptom::{Earlier, Highlight, StreamCondition, Symptom};
use crate::cache::{Loss, Offset, Pair, PlacedBy, Prompt, Relation, Step, WORTHWHILE_TOKENS};
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::wire::Role;

const NEVER_DIFFERED: &str =
    "these requests never differed, so the newest message is taken for the part that varies";

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, pair) = step.with_pair()?;
    let repeated = stable(request.prompt(), pair);
    let beyond = request
        .prompt()
        .writers()
        .find(|writer| Offset::from(writer.covers) >= repeated);
    match beyond {
        None => uncovered(step),
        Some(writer) if pair.is_sibling() && writer.placed_by == PlacedBy::Provider => {
            let mut symptom = uncovered(step)?;
            symptom.details.push(
                "the automatic entry ends at the newest user message, which differs each time"
                    .to_owned(),
            );
            Some(symptom.note_if_stream(&[StreamCondition::Continued]))
        }
        Some(writer) if pair.relation == Relation::Repeats => {
            let prompt = request.prompt();
            let is_answered = prompt
                .blocks()
                .iter()
                .any(|it| it.part.role == Role::Assistant);
            let is_only_one = prompt.writers().count() == 1;
            (is_only_one && writer.covers > repeated.blocks && !is_answered).then_some(())?;
            let symptom = Symptom {
                message:
                    "the only breakpoint is on the question, so another question reads nothing"
                        .to_owned(),
                place: "question".to_owned(),
                loss: None,
                ..uncovered_beyond(step, Offset::default())?.into_note()
            };
            Some(symptom.unless(&[StreamCondition::Continued], None))
        }
        Some(_) => None,
    }
}

/// How much of the prompt other requests can be expected to repeat. That a question was asked twice,
/// as in a retry or a probe, does not make it part of the prefix.
fn stable(prompt: &Prompt, pair: &Pair) -> Offset {
    let messages = prompt.layer(Layer::Messages);
    let newest = messages
        .last()
        .filter(|_| pair.relation == Relation::Repeats);
    let Some(newest) = newest else {
        return pair.repeated;
    };
    let question = messages.iter().filter(|it| it.message == newest.message);
    let before = |blocks: usize| Offset::from(prompt.blocks().len() - blocks);
    // A long document may stand before the question, in the same message.
    let ends = [before(question.count()), before(1)];
    let end = ends.into_iter().find(|end| prompt.is_cacheable(*end));
    end.unwrap_or(pair.repeated).min(pair.repeated)
}

/// The repeated content beyond the last breakpoint within it, if there is enough to be worth one.
pub(super) fn uncovered<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    uncovered_beyond(step, step.with_pair()?.1.read)
}

fn uncovered_beyond<'a>(step: &'a Step, read: Offset) -> Option<Symptom<'a>> {
    let (request, pair) = step.with_pair().filter(|_| !step.dropped.markers)?;
    let (prompt, provider) = (request.prompt(), step.route.provider);
    let (repeated, is_repeat) = (stable(prompt, pair), pair.relation == Relation::Repeats);
    let could_have_lived = pair
        .gap_ms
        .is_none_or(|gap| !provider.expires_within(gap, true));
    if prompt.is_automatic()
        || step.route.model.min_tokens.is_none()
        || pair.relation == Relation::Forks
        || !could_have_lived
    {
        return None;
    }
    let marked = prompt
        .writers()
        .map(|writer| Offset::from(writer.covers))
        .filter(|end| *end <= repeated);
    let covered = marked.max().unwrap_or_default().max(read);
    let tokens = prompt.rough_tokens_between(covered, repeated);
    let nothing_is_cached = covered == Offset::default();
    if request.is_compaction
        || !(if nothing_is_cached {
            prompt.is_cacheable(repeated)
        } else {
            tokens >= WORTHWHILE_TOKENS
        })
    {
        return None;
    }
    let last = &prompt.blocks()[repeated.blocks - usize::from(repeated.bytes == 0)];
    let block = last.path();
    let place = match (
        pair.is_sibling(),
        repeated.bytes > 4 * WORTHWHILE_TOKENS as usize,
    ) {
        _ if is_repeat && repeated.blocks == prompt.blocks().len() => {
            format!("after the fixed start of `{block}`, in a block of its own")
        }
        _ if is_repeat => format!("on `{block}`, where the stable prefix ends"),
        (false, _) => "on the last block of each request".to_owned(),
        (true, true) => format!("after the shared start of `{block}`, in a block of its own"),
        (true, false) => {
            let last_whole = prompt.blocks().get(repeated.blocks.checked_sub(1)?)?;
            format!("on `{}`, where the shared content ends", last_whole.path())
        }
    };
    let loss = request.loss(covered, repeated).map(|loss| {
        let first_write = if pair.predecessor.is_first_of(pair.relation) {
            loss.tokens()
        } else {
            0
        };
        let newest_turn = if pair.is_sibling() || is_repeat {
            0
        } else {
            request
                .tokens(prompt.blocks().len().into())
                .saturating_sub(loss.ideal)
        };
        Loss {
            extra_writes: first_write + newest_turn,
            ..loss
        }
    });
    let message = if nothing_is_cached {
        "a long prefix is sent again, and no breakpoint covers it"
    } else {
        "a long part of the prefix is sent again beyond the last breakpoint that is read"
    };
    let symptom = Symptom {
        layer: Some(prompt.layer_after(covered.blocks)),
        cluster: Some(request.sent.cluster),
        label: "repeated from here on".to_owned(),
        help: Some(format!(
            "add a breakpoint {place}: {}",
            provider.breakpoint_advice.as_deref().unwrap_or_default()
        )),
        details: Vec::from_iter(is_repeat.then(|| NEVER_DIFFERED.to_owned())),
        earlier: Some(Earlier::Record(&pair.predecessor.origin)),
        loss,
        needs_plan: true,
        ..Symptom::new(
            Rule::MissingBreakpoint,
            Highlight::written(request, &prompt.blocks().get(covered.blocks)?.pointer()),
            message,
        )
    };
    Some(symptom.note_when(!nothing_is_cached && tokens < 2 * WORTHWHILE_TOKENS))
}
