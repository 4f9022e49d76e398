//! `unordered-in-prefix`

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::{EditKind, PromptChange};
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let message = match (broken.change(), broken.edit_kind()) {
        (PromptChange::Reordered, _) => {
            format!(
                "the same blocks come in another order in the {} layer",
                broken.layer()
            )
        }
        (_, Some(EditKind::ItemOrder)) => {
            format!("{} lists the same items in another order", broken.holder())
        }
        _ => return None,
    };
    Some(broken.fault(Rule::UnorderedInPrefix, broken.highlights(), message))
}
