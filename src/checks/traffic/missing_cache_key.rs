//! `missing-cache-key`

use super::symptom::{StreamCondition, Symptom};
use crate::cache::{Step, WORTHWHILE_TOKENS};
use crate::rules::Rule;

/// Names a miss that nothing else explains. A single one is ordinary luck.
pub(super) fn on_miss<'a>(step: &'a Step, miss: &Symptom<'a>) -> Option<Symptom<'a>> {
    let request = step
        .simulated()
        .filter(|_| step.route.provider.routes_by_key)?;
    let is_long = miss
        .loss
        .is_some_and(|loss| loss.tokens() >= WORTHWHILE_TOKENS);
    // A format that drops markers drops the key too.
    let is_keyless = request.prompt().parameters.cache_key.is_none()
        && !step.dropped.text
        && !step.dropped.markers;
    let symptom = Symptom {
        rule: Rule::MissingCacheKey,
        message: "requests with no `prompt_cache_key` miss a long prefix that they share"
            .to_owned(),
        ..miss.clone()
    };
    (is_long && is_keyless).then(|| symptom.unless(&[StreamCondition::Once], None))
}
