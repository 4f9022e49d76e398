//! `tool-definition-changed`

use super::broken::Broken;
use super::symptom::{StreamCondition, Symptom};
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::text::humanize::field_path;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let edit = broken.edit().filter(|_| broken.layer() == Layer::Tools)?;
    let field = if edit.field.is_empty() {
        "definition".to_owned()
    } else {
        format!("`{}`", field_path(&edit.field))
    };
    let message = format!(
        "the {field} of {} changes {}",
        broken.holder(),
        broken.between()
    );
    let symptom = broken.change_of(Rule::ToolDefinitionChanged, broken.highlights(), message)?;
    // One change between conversations is most likely a new release.
    Some(if broken.pair.is_sibling() {
        symptom.note_if_stream(&[StreamCondition::Intermittent])
    } else {
        symptom
    })
}
