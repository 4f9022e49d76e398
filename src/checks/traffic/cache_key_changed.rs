//! `cache-key-changed`

use super::broken::Broken;
use super::symptom::{Sight, Symptom};
use crate::cache::Change;
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let Change::CacheKey = broken.change() else {
        return None;
    };
    let sights = broken.prompts().map(|prompt| {
        let key = prompt.request.cache_key.as_deref().unwrap_or("(none)");
        Sight::labelled("/prompt_cache_key", "prompt_cache_key: ", key)
    });
    let message = format!(
        "`prompt_cache_key` changes {} that share a prefix",
        broken.between()
    );
    let symptom = broken.change_of(Rule::CacheKeyChanged, sights, message)?;
    let shared =
        "use one key for the conversations that share this prefix, unless they must be kept apart";
    let help = broken.kin.is_sibling().then(|| shared.to_owned());
    Some(broken.harmless_if_reused(Symptom { help, ..symptom }))
}
