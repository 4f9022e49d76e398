//! `parallel-cold-start`

use super::symptom::Symptom;
use crate::cache::{Relation, Step};
use crate::rules::Rule;

/// With a miss on record, requests this close together raced, however coarse their times.
const TOGETHER_MS: i64 = 1000;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let (request, pair) = step.missed_unchanged()?;
    let both_wrote = [step.observed, pair.predecessor.observed]
        .iter()
        .all(|usage| usage.is_some_and(|usage| usage.write > 0));
    let together =
        pair.gap_ms.is_some_and(|gap| gap <= TOGETHER_MS) && pair.relation != Relation::Continues;
    if !(request.sent.served.raced || both_wrote && together) {
        return None;
    }
    let earlier = pair.predecessor.origin.name_from(&step.origin);
    let message =
        format!("the request was sent before {earlier} had written the prefix that they share");
    // Where writes are free and hits are best effort, waiting may not be worth it.
    Some(
        Symptom::of_miss(Rule::ParallelColdStart, request, pair, message)
            .note_when(request.prompt().is_automatic()),
    )
}
