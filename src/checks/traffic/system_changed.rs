//! `system-changed`

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::PromptChange;
use crate::prompt::Layer;
use crate::rules::{Feature, Rule};

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    if broken.layer() != Layer::System {
        return None;
    }
    let (message, help) = if broken.pair.is_sibling() && broken.request.prompt().is_whole() {
        (
            "conversations cannot share the system prompt, because part of it differs",
            Some(
                "put the shared text first and end it with a breakpoint; add what differs after that",
            ),
        )
    } else {
        let appended = "keep the system prompt fixed, and append what changes as a `role: \"system\"` message, as this model allows";
        (
            "the system prompt changes in the middle of a conversation",
            broken.can_use(Feature::SystemMessages).then_some(appended),
        )
    };
    let symptom = broken.change_of(Rule::SystemChanged, broken.highlights(), message.to_owned())?;
    Some(Symptom {
        is_growth: matches!(broken.change(), PromptChange::Inserted(_))
            && !broken.pair.is_sibling(),
        help: help.map(str::to_owned),
        ..symptom
    })
}
