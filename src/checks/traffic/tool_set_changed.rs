//! `tool-set-changed`

use itertools::Itertools;

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::PromptChange;
use crate::rules::{Feature, Rule};
use crate::text::humanize::quoted_list;
use crate::wire::Dialect;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let PromptChange::ToolSet { added, removed } = broken.change() else {
        return None;
    };
    let changes = [(added, "added"), (removed, "removed")]
        .into_iter()
        .filter(|(names, _)| !names.is_empty());
    let changes = changes
        .map(|(names, verb)| format!("{} {verb}", quoted_list(names)))
        .join(", ");
    let message = format!("the tools change {}: {changes}", broken.between());
    Some(Symptom {
        help: advice(broken).map(str::to_owned),
        ..broken.fault(Rule::ToolSetChanged, broken.tool_lists(), message)
    })
}

fn advice(broken: Broken) -> Option<&'static str> {
    Some(match broken.request.prompt().parameters.dialect {
        _ if broken.pair.is_sibling() => return None,
        Dialect::Messages if broken.can_use(Feature::ToolChanges) => {
            "declare every tool from the start, and switch them with `tool_addition` and `tool_removal` in a system message"
        }
        Dialect::Messages => {
            "send the same tools every time; tools with `defer_loading` are outside the prefix, and may come and go"
        }
        Dialect::Responses => {
            "send the same tools every time, and narrow them with `allowed_tools` in `tool_choice`"
        }
        _ => return None,
    })
}
