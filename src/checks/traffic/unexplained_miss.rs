//! `unexplained-miss`, and misses that only the provider's own diagnostics explain.

use super::missing_cache_key;
use super::symptom::{Earlier, Highlight, StreamCondition, Symptom};
use crate::cache::{Detail, Loss, Rebuild, RebuildReason, Step};
use crate::rules::{Diagnosis, Rule};

const RUN_HELP: &str = "hits here are best effort, but seldom this rare: check that the host caches \
    this model and reports it, and that no gateway changes the request or spreads it over hosts";
const UNSEEN: &str = "the recording does not show the change, so something may rewrite the \
    request on its way";

/// For a request in which no other check found a loss.
pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let miss = miss(step);
    let Some((name, diagnosis)) = step
        .diagnosis
        .and_then(|name| Some((name, Diagnosis::named(name)?)))
    else {
        return miss.map(|miss| explained_as_far_as_possible(step, miss));
    };
    let read_what_it_could = step.with_pair().is_some_and(|(_, pair)| {
        step.observed.is_some() && pair.read.blocks > 0 && pair.read >= pair.entry
    });
    let is_deliberate = matches!(
        &step.detail,
        Detail::UsageOnly(Some(Rebuild {
            reason: RebuildReason::Compaction,
            ..
        }))
    ) || step
        .simulated()
        .is_some_and(|request| request.is_compaction);
    if miss.is_none() && (read_what_it_could || is_deliberate) {
        return None;
    }
    Some(Symptom {
        layer: Some(diagnosis.layer),
        place: name.to_owned(),
        details: vec![UNSEEN.to_owned()],
        earlier: miss.as_ref().and_then(|miss| miss.earlier.clone()),
        loss: miss.and_then(|miss| miss.loss),
        ..Symptom::new(
            diagnosis.rule,
            Highlight::default(),
            format!("the provider's diagnostics report `{name}`"),
        )
    })
}

fn explained_as_far_as_possible<'a>(step: &'a Step, miss: Symptom<'a>) -> Symptom<'a> {
    let hosts = step.with_pair().and_then(|(request, pair)| {
        pair.predecessor
            .host
            .as_ref()
            .zip(request.sent.host.as_ref())
    });
    if let Some((old, new)) = hosts.filter(|(old, new)| old != new) {
        return Symptom {
            place: "host".to_owned(),
            message: format!(
                "the router moved from `{old}` to `{new}`, which has a cache of its own"
            ),
            help: Some(
                "pin the host, with `provider.order` on OpenRouter, or send a `session_id`"
                    .to_owned(),
            ),
            ..miss
        };
    }
    if !step.route.provider.best_effort {
        return miss;
    }
    missing_cache_key::on_miss(step, &miss).unwrap_or_else(|| {
        let symptom = Symptom {
            place: "run".to_owned(),
            message: "the provider keeps missing a prefix that it could have cached".to_owned(),
            help: miss.help.clone().or(Some(RUN_HELP.to_owned())),
            ..miss
        };
        symptom.unless(&[StreamCondition::NoLongRun], None)
    })
}

fn miss<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let unexplained = |loss: Loss, earlier, message| Symptom {
        earlier: Some(Earlier::Record(earlier)),
        loss: Some(Loss {
            is_avoidable: false,
            ..loss
        }),
        ..Symptom::new(Rule::UnexplainedMiss, Highlight::default(), message)
    };
    if let Detail::UsageOnly(Some(Rebuild {
        reason: RebuildReason::Unknown,
        earlier,
        loss,
        ..
    })) = &step.detail
    {
        let help = Some(
            "record the requests themselves, with `prefixlint record`, to see what changed"
                .to_owned(),
        );
        return Some(Symptom {
            help,
            ..unexplained(
                *loss,
                earlier,
                "the cache was rebuilt, and the recording has only usage",
            )
        });
    }
    let (request, pair) = step
        .with_pair()
        .filter(|(_, pair)| step.observed.is_some() && pair.read < pair.entry)?;
    let was_cached = pair
        .predecessor
        .observed
        .is_none_or(|usage| usage.cached() > 0 || request.prompt().is_automatic());
    let loss = request
        .loss(pair.read, pair.entry.min(request.sent.served.read))
        .filter(|loss| 2 * loss.floor < loss.ideal)?;
    (was_cached && !request.prompt().parameters.edits_context).then(|| {
        unexplained(
            loss,
            &pair.predecessor.origin,
            "the provider missed a prefix that had not changed or expired",
        )
    })
}
