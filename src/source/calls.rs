//! Traces each model call apart from the others, and then tells which of them send the same things.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Call;
use super::flow::{Context, Flow, Traced};
use super::program::Site;
use super::sinks::{Form, Found};
use crate::prompt::Layer;

/// No call gains or loses by the work done for another, so an edit can change only the findings of
/// the calls that lead to it.
pub(super) fn trace<'p>(context: Context<'p>, mut found: Vec<Found<'p>>) -> Vec<Call> {
    // A call through an SDK tells where a message of the project's own making ends up, so it goes first.
    found.sort_by_key(|found| {
        (
            found.is_by_shape(),
            found.row().is_none(),
            &found.site.unit.module.path,
            found.site.span().start,
        )
    });
    let traced: Vec<Traced> = found
        .par_iter()
        .with_max_len(1)
        .map(|&found| Flow::trace(context, found))
        .collect();
    let mut sent = Sent::default();
    let calls = found.into_iter().zip(traced);
    calls
        .filter_map(|(found, traced)| sent.add(found, traced))
        .collect()
}

/// What earlier calls were found to send.
#[derive(Default)]
struct Sent<'p> {
    /// Each system message, and the earliest layer that it was in.
    messages: FxHashMap<Site<'p>, Layer>,
    arguments: FxHashSet<Site<'p>>,
}

impl<'p> Sent<'p> {
    fn add(&mut self, found: Found<'p>, traced: Traced<'p>) -> Option<Call> {
        let mut is_repeat = match (found.form, self.messages.get(&found.site)) {
            // It turned out to be a reminder among the turns.
            (Form::SystemMessage(None), Some(Layer::Messages)) => return None,
            (Form::SystemMessage(_), earlier) => earlier.is_some(),
            _ => false,
        };
        for argument in traced.arguments {
            is_repeat |= !self.arguments.insert(argument);
        }
        for (message, layer) in traced.system_messages {
            let known = self.messages.entry(message).or_insert(layer);
            *known = layer.min(*known);
        }
        Some(Call {
            is_repeat,
            ..traced.call?
        })
    }
}
