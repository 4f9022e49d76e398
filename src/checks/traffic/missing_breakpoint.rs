//! `missing-breakpoint`

use super::symptom::{Earlier, Hindsight, Sight, Symptom};
use crate::cache::{Loss, PlacedBy, Reach, Relation, Step, WORTHWHILE};
use crate::rules::Rule;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, kin) = step.with_kin()?;
    let beyond = request
        .prompt()
        .writers()
        .find(|writer| Reach::from(writer.covers) >= kin.repeated);
    match beyond {
        None => uncovered(step),
        Some(writer) if kin.is_sibling() && writer.placed_by == PlacedBy::Provider => {
            let mut symptom = uncovered(step)?;
            symptom.details.push(
                "the automatic entry ends at the newest user message, which differs each time"
                    .to_owned(),
            );
            Some(symptom.note_in_hindsight(&[Hindsight::Continued]))
        }
        Some(_) => None,
    }
}

/// The repeated content beyond the last breakpoint within it, if there is enough to be worth one.
pub(super) fn uncovered<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, kin) = step.with_kin().filter(|_| !step.lost.markers)?;
    let (prompt, provider) = (request.prompt(), step.route.provider);
    let could_have_lived = kin
        .gap_ms
        .is_none_or(|gap| !provider.expires_within(gap, true));
    if prompt.is_automatic()
        || step.route.model.min_tokens.is_none()
        || kin.relation == Relation::Forks
        || !could_have_lived
    {
        return None;
    }
    let marked = prompt
        .writers()
        .map(|writer| Reach::from(writer.covers))
        .filter(|end| *end <= kin.repeated);
    let covered = marked.max().unwrap_or_default().max(kin.read);
    let tokens = prompt.rough_tokens_between(covered, kin.repeated);
    let nothing_is_cached = covered == Reach::default();
    if request.is_compaction
        || !(if nothing_is_cached {
            prompt.is_cacheable(kin.repeated)
        } else {
            tokens >= WORTHWHILE
        })
    {
        return None;
    }
    let last = &prompt.blocks()[kin.repeated.blocks - usize::from(kin.repeated.bytes == 0)];
    let block = last.path();
    let place = match (
        kin.is_sibling(),
        kin.repeated.bytes > 4 * WORTHWHILE as usize,
    ) {
        (false, _) => "on the last block of each request".to_owned(),
        (true, true) => format!("after the shared start of `{block}`, in a block of its own"),
        (true, false) => {
            let last_whole = prompt.blocks().get(kin.repeated.blocks.checked_sub(1)?)?;
            format!("on `{}`, where the shared content ends", last_whole.path())
        }
    };
    let loss = request.loss(covered, kin.repeated).map(|loss| {
        let first_write = if kin.earlier.is_first_of(kin.relation) {
            loss.tokens()
        } else {
            0
        };
        let newest_turn = if kin.is_sibling() {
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
        family: Some(request.sent.family),
        label: "repeated from here on".to_owned(),
        help: Some(format!(
            "add a breakpoint {place}: {}",
            provider.breakpoint_advice.as_deref().unwrap_or_default()
        )),
        earlier: Some(Earlier::Record(&kin.earlier.origin)),
        loss,
        ..Symptom::new(
            Rule::MissingBreakpoint,
            Sight::written(request, &prompt.blocks().get(covered.blocks)?.pointer()),
            message,
        )
    };
    Some(symptom.note_when(!nothing_is_cached && tokens < 2 * WORTHWHILE))
}
