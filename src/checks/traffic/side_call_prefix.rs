//! `side-call-prefix`

use super::symptom::{Earlier, Highlight, StreamCondition, Symptom};
use crate::cache::{Loss, Relation, Step};
use crate::prompt::Layer;
use crate::rules::Rule;

/// Adds it to the symptoms of the request's breaks. Those stand if the call turns out to open a
/// conversation of its own, as when another agent takes over.
pub(super) fn add<'a>(step: &'a Step, symptoms: &mut Vec<Symptom<'a>>) {
    let Some(mut side_call) = symptom(step) else {
        return;
    };
    if step
        .with_pair()
        .is_some_and(|(_, pair)| pair.relation == Relation::Forks)
    {
        side_call.supersedes = symptoms.clone();
        for symptom in symptoms.iter_mut() {
            (symptom.unless, symptom.instead) = (&[StreamCondition::NotContinued], None);
        }
    }
    symptoms.push(side_call.unless(&[StreamCondition::Continued], None));
}

fn symptom<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let request = step.simulated()?;
    let (prompt, parent) = (request.prompt(), request.parent.as_ref()?);
    let head = request.tokens(prompt.span(Layer::Messages).start.into());
    let history = request
        .tokens(prompt.blocks().len().into())
        .saturating_sub(head);
    let warm = (history as f64 * parent.warm_share) as u64;
    let read = step.observed.map_or_else(
        || request.tokens(request.sent.served.read),
        |usage| usage.read,
    );
    if read > head + warm / 2 {
        return None;
    }
    let how = match parent.layer {
        Layer::Tools => "under other tools",
        Layer::System => "under another system prompt",
        Layer::Messages => "flattened into other messages",
    };
    let earlier = &parent.sent.origin;
    Some(Symptom {
        layer: Some(parent.layer),
        application: Some(parent.sent.application),
        label: format!(
            "differs from {}, whose history follows",
            earlier.name_from(&step.origin)
        ),
        earlier: Some(Earlier::Record(earlier)),
        loss: Some(Loss::between(read, read + warm)),
        ..Symptom::new(
            Rule::SideCallPrefix,
            Highlight::of_place(prompt, prompt.span(parent.layer).start),
            format!("a side call sends a cached history again, {how}"),
        )
    })
}
