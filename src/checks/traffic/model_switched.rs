//! `model-switched`

use super::broken::Broken;
use super::symptom::{Highlight, Symptom};
use crate::cache::{Detail, PromptChange, Rebuild, RebuildReason, Step};
use crate::prompt::Layer;
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let PromptChange::Model = broken.change() else {
        return None;
    };
    let [old, new] = broken.prompts().map(|prompt| &prompt.parameters.model);
    let highlights = [old, new].map(|model| Highlight::labelled("/model", "model: ", model));
    let symptom = broken.change_of(Rule::ModelSwitched, highlights, message(old, new))?;
    Some(Symptom {
        cluster: None,
        ..symptom
    })
}

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let Detail::UsageOnly(Some(
        rebuild @ Rebuild {
            reason: RebuildReason::ModelSwitched { from },
            ..
        },
    )) = &step.detail
    else {
        return None;
    };
    let message = message(from, &step.route.model.id);
    Some(Symptom::of_rebuild(
        Rule::ModelSwitched,
        rebuild,
        Layer::Tools,
        message,
    ))
}

fn message(old: &str, new: &str) -> String {
    format!("the conversation moves from `{old}` to `{new}`")
}
