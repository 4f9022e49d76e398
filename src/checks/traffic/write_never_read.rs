//! `write-never-read`

use super::symptom::{Hindsight, Sight, Symptom};
use crate::cache::{PlacedBy, Step};
use crate::rules::Rule;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let request = step
        .simulated()
        .filter(|request| !request.sent.is_rejected && !step.lost.markers)?;
    let prompt = request.prompt();
    let last = prompt.writers().next_back()?;
    let reads_all = request
        .kin
        .as_ref()
        .filter(|kin| kin.read.blocks >= last.covers);
    let here = Sight::at(last.pointer.as_str());
    match reads_all {
        Some(kin) if prompt.request.prewarms && !kin.earlier.prompt.request.prewarms => {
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
            Some(symptom.unless(&[Hindsight::Once], None))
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
            Some(
                Symptom { help, ..symptom }
                    .unless(&[Hindsight::Once, Hindsight::WritesAccountedFor], None),
            )
        }
    }
}
