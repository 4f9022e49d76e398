//! `tool-order-changed`

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::PromptChange;
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let PromptChange::ToolOrder = broken.change() else {
        return None;
    };
    let [was, now] = broken.blocks().map(|tool| {
        tool.and_then(|tool| tool.part.properties.name.as_deref())
            .unwrap_or_default()
    });
    let message = format!("the same tools come in another order: `{now}` is now before `{was}`");
    Some(broken.fault(Rule::ToolOrderChanged, broken.tool_lists(), message))
}
