//! `below-minimum`

use super::symptom::{Highlight, StreamCondition, Symptom};
use crate::cache::{Breakpoint, Precision, Simulated, Step};
use crate::rules::Rule;
use crate::text::humanize::{about, grouped};

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let request = step
        .simulated()
        .filter(|request| request.prompt().is_whole() && !step.dropped.text)?;
    let (prompt, model) = (request.prompt(), &step.route.model);
    let minimum = model.min_tokens?;
    let margin = 1.0 + step.route.terms.error;
    let last = prompt
        .markers()
        .next_back()
        .filter(|_| step.route.provider.max_writes != Some(0))?;
    let covered = prompt.covered()?;
    let was_cached = step.observed.map(|usage| usage.cached() > 0);
    if was_cached == Some(true)
        || prompt.has_at_least(covered.into(), (minimum as f64 * margin) as u64)
    {
        let surely_too_few = (minimum as f64 / margin) as u64;
        let mut inner = prompt
            .markers()
            .filter(|marker| (1..covered).contains(&marker.covers));
        let short =
            inner.rfind(|marker| !prompt.has_at_least(marker.covers.into(), surely_too_few))?;
        let message = format!(
            "an inner breakpoint covers too little for `{}` to cache",
            model.id
        );
        return Some(
            Symptom {
                place: format!("inner {}", model.id),
                ..symptom(request, short, minimum, message)
            }
            .into_note(),
        );
    }
    let estimate = prompt.tokens(covered.into(), Precision::Counted);
    let is_near = estimate as f64 * margin >= minimum as f64;
    let doubt = match was_cached {
        Some(_) => None,
        None if prompt.is_unsized(covered) => {
            Some("the prefix holds media or built-in tools that cannot be sized")
        }
        None if is_near => Some("the estimate is too near the minimum to be sure"),
        None if model.min_tokens_disputed => Some("the sources disagree on this model's minimum"),
        None => None,
    };
    let verdict = if doubt.is_some() { "may be" } else { "is" };
    let mut short = symptom(
        request,
        last,
        minimum,
        format!("the prefix {verdict} too short for `{}` to cache", model.id),
    );
    short.place.clone_from(&model.id);
    short.details.extend(doubt.map(str::to_owned));
    let early = Symptom {
        message: format!("the first turns are too short for `{}` to cache", model.id),
        help: Some("nothing is lost once the conversation has grown".to_owned()),
        ..short.clone()
    };
    Some(
        short
            .note_when(doubt.is_some())
            .unless(&[StreamCondition::CachedLater], Some(early.into_note())),
    )
}

fn symptom<'a>(
    request: &'a Simulated,
    marker: &Breakpoint,
    minimum: u64,
    message: String,
) -> Symptom<'a> {
    let tokens = request.tokens(marker.covers.into());
    Symptom {
        layer: Some(request.prompt().layer_after(0)),
        label: format!(
            "{} tokens up to here; the minimum is {}",
            about(tokens),
            grouped(minimum)
        ),
        help: Some(format!(
            "move the breakpoint after at least {} tokens of shared content, or drop it",
            grouped(minimum)
        )),
        ..Symptom::new(
            Rule::BelowMinimum,
            Highlight::written(request, &marker.pointer),
            message,
        )
    }
}
