//! Moves what an analysis found to the lines that it stands on now.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::finding::{Finding, Location};
use crate::outcome::model_call::ModelCall;
use crate::source::Shift;

/// One for each file that has been edited since. No edit has touched a line that is shown.
#[derive(Clone, Default)]
pub(super) struct Shifts(Arc<BTreeMap<PathBuf, Arc<Shift>>>);

impl Shifts {
    pub(super) fn set(&mut self, path: PathBuf, shift: Shift) {
        Arc::make_mut(&mut self.0).insert(path, Arc::new(shift));
    }

    pub(super) fn place(&self, place: &Location) -> Location {
        let line = self
            .0
            .get(&place.path)
            .and_then(|shift| shift.line(place.line));
        Location {
            line: line.unwrap_or(place.line),
            ..place.clone()
        }
    }

    pub(super) fn finding(&self, finding: &Finding) -> Finding {
        let mut moved = finding.clone();
        let steps = moved.related.iter_mut().map(|step| &mut step.location);
        for place in steps.chain([&mut moved.location]) {
            *place = self.place(place);
        }
        if let Some(shift) = self.0.get(&finding.location.path) {
            moved.fix = moved.fix.and_then(|mut fix| {
                for edit in &mut fix.edits {
                    edit.range = shift.bytes(&edit.range)?;
                }
                Some(fix)
            });
        }
        moved
    }

    pub(super) fn call(&self, call: &ModelCall) -> ModelCall {
        let mut moved = call.clone();
        let parts = moved.parts.iter_mut().map(|part| &mut part.location);
        for place in parts.chain([&mut moved.location, &mut moved.sink]) {
            *place = self.place(place);
        }
        moved
    }
}
