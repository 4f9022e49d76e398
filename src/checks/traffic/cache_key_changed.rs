//! `cache-key-changed`

use super::broken::Broken;
use super::symptom::{Highlight, Symptom};
use crate::cache::PromptChange;
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let PromptChange::CacheKey = broken.change() else {
        return None;
    };
    let keys = broken.prompts().map(|prompt| prompt.cache_key());
    let (field, _) = keys[1].or(keys[0])?;
    let highlights = keys.map(|key| {
        let value = key.map_or("(none)", |(_, value)| value);
        Highlight::labelled(format!("/{field}"), &format!("{field}: "), value)
    });
    let message = format!("`{field}` changes {} that share a prefix", broken.between());
    let symptom = broken.change_of(Rule::CacheKeyChanged, highlights, message)?;
    let shared =
        "use one key for the conversations that share this prefix, unless they must be kept apart";
    let help = broken.pair.is_sibling().then(|| shared.to_owned());
    Some(broken.harmless_if_reused(Symptom { help, ..symptom }))
}
