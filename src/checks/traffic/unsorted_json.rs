//! `unsorted-json`

use super::broken::Broken;
use super::symptom::Symptom;
use crate::cache::Nature;
use crate::rules::Rule;

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let Nature::KeyOrder = broken.nature()? else {
        return None;
    };
    let message = format!("JSON in {} has its keys in another order", broken.holder());
    Some(broken.fault(Rule::UnsortedJson, broken.sights(), message))
}
