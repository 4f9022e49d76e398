//! `write-never-read`

use super::symptom::{Highlight, StreamCondition, Symptom};
use crate::cache::{PlacedBy, Step};
use crate::rules::Rule;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let request = step
        .simulated()
        .filter(|request| !request.sent.is_rejected && !step.dropped.markers)?;
    let prompt = request.prompt();
    let last = prompt.writers().next_back()?;
    let reads_all = request
        .pair
        .as_ref()
        .filter(|pair| pair.read.blocks >= last.covers);
    let here = Highlight::at(last.pointer.as_str());
    match reads_all {
        Some(pair)
            if prompt.parameters.prewarms && !pair.predecessor.prompt.parameters.prewarms =>
        {
            let symptom = Symptom {
                place: "prewarm".to_owned(),
                help: Some(
                    "stop pre-warming while requests come more often than the entry expires"
                        .to_owned(),
                ),
                ..Symptom::new(
                    Rule::WriteNeverRead,
                    here,
                    "pre-warming pays to read a prefix that traffic keeps warm",
                )
            };
            Some(symptom.unless(&[StreamCondition::Once], None))
        }
        Some(_) => None,
        None => {
            let symptom = Symptom::new(
                Rule::WriteNeverRead,
                here,
                "cache writes cost more in this recording than their reads saved",
            );
            let unasked =
                "set `prompt_cache_options.mode` to `explicit` for prompts that are sent once";
            let help = (last.placed_by == PlacedBy::Provider).then(|| unasked.to_owned());
            Some(Symptom { help, ..symptom }.unless(
                &[StreamCondition::Once, StreamCondition::WritesAccountedFor],
                None,
            ))
        }
    }
}
