//! `ttl-expired`

use super::symptom::{Earlier, Highlight, StreamCondition, Symptom};
use crate::cache::{Detail, Loss, Rebuild, RebuildReason, Step};
use crate::prompt::Layer;
use crate::rules::Rule;
use crate::text::humanize::duration;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let message = |gap_ms| {
        format!(
            "the cache entry expired in the {} between the starts of two requests",
            duration(gap_ms)
        )
    };
    let longer = step.route.provider.long_lifetime.as_ref();
    let would_survive =
        |gap_ms: i64| longer.is_some() && !step.route.provider.expires_within(gap_ms, true);
    let (symptom, gap_ms) = match &step.detail {
        Detail::UsageOnly(Some(Rebuild {
            reason: RebuildReason::Expired { gap_ms },
            earlier,
            loss,
            ..
        })) => {
            let symptom = Symptom::new(Rule::TtlExpired, Highlight::default(), message(*gap_ms));
            (
                Symptom {
                    layer: Some(Layer::Tools),
                    earlier: Some(Earlier::Record(earlier)),
                    loss: Some(*loss),
                    ..symptom
                },
                *gap_ms,
            )
        }
        _ => {
            let (request, pair) = step.missed_unchanged()?;
            // A new conversation after a long silence is an ordinary cold start.
            let gap_ms = pair
                .expired_after_ms
                .filter(|gap_ms| !pair.is_sibling() || would_survive(*gap_ms))?;
            (
                Symptom::of_miss(Rule::TtlExpired, request, pair, message(gap_ms)),
                gap_ms,
            )
        }
    };
    let advised = |help: String| Symptom {
        help: Some(help),
        needs_plan: would_survive(gap_ms),
        ..symptom.clone()
    };
    let Some(longer) = longer.filter(|_| would_survive(gap_ms)) else {
        let loss = symptom.loss.map(|loss| Loss {
            is_avoidable: false,
            ..loss
        });
        let help =
            "no lifetime covers such a gap; compact the history before a long pause".to_owned();
        return Some(
            Symptom {
                place: "beyond".to_owned(),
                loss,
                ..advised(help)
            }
            .into_note(),
        );
    };
    let pays = advised(format!(
        "ask for the `{}` lifetime, which is cheaper for this traffic",
        longer.name
    ));
    let does_not = advised(format!(
        "keep the lifetime: `{}` would cost more in writes than it saves on this traffic",
        longer.name
    ));
    if step.simulated().is_none() {
        return Some(
            advised(format!(
                "the `{}` lifetime would cover this gap, at a higher price for writes",
                longer.name
            ))
            .into_note(),
        );
    }
    Some(pays.unless(
        &[StreamCondition::LongerLifetimeCostsMore],
        Some(does_not.into_note()),
    ))
}
