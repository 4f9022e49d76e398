//! `unsorted-json`

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::EditKind;
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let EditKind::KeyOrder = broken.edit_kind()? else {
        return None;
    };
    let message = format!("JSON in {} has its keys in another order", broken.holder());
    Some(broken.fault(Rule::UnsortedJson, broken.highlights(), message))
}
