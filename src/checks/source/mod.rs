//! The checks of source code. Each reads the facts about one model call.

mod below_minimum;
mod history_rewritten;
mod invalid_breakpoint;
mod system_changed;
mod too_many_breakpoints;
mod tool_set_changed;
mod unordered;
mod volatile;

use indexmap::IndexMap;
use indexmap::map::Entry;
use itertools::Itertools;

use crate::finding::{Finding, Related};
use crate::prompt::Layer;
use crate::rules::{Caching, Model, Models, Provider, Rule, Severity};
use crate::source::facts::{Call, Cause, Lifetime, Place, Position, Variation};
use crate::words;

/// The calls that one finding points to, beyond the one that its path leads to.
const OTHER_CALLS_SHOWN: usize = 3;

/// A model call, with what the tables say of its model.
struct Subject<'a> {
    call: &'a Call,
    model: Option<&'a Model>,
    provider: Option<&'static Provider>,
}

impl Subject<'_> {
    /// Whether its provider caches nothing unless asked, and it never asks.
    fn asks_for_nothing(&self) -> bool {
        !self.call.has_markers
            && self
                .provider
                .is_some_and(|provider| provider.caching == Caching::Breakpoints)
    }

    /// The provider that would act on its markers.
    fn marker_provider(&self) -> Option<&'static Provider> {
        match self.model {
            Some(_) => self
                .provider
                .filter(|provider| provider.caching == Caching::Breakpoints),
            None => Provider::named("anthropic"),
        }
    }

    fn finding(&self, rule: Rule, place: &Place, message: impl Into<String>) -> Finding {
        let label = if self.call.by_shape {
            "part of a prompt here".to_owned()
        } else {
            format!("sent to the model here ({})", self.call.api)
        };
        Finding {
            excerpt: Some(place.excerpt()),
            identity: place.identity(),
            related: vec![related(&self.call.place, label)],
            ..Finding::new(rule, place.location(), message)
        }
    }
}

/// What a check makes of something that varies.
struct Verdict {
    rule: Rule,
    severity: Severity,
    message: String,
    label: &'static str,
    help: Option<&'static str>,
}

/// One finding for each cause, however many calls it reaches.
pub(crate) fn check(calls: &[Call], models: &Models) -> Vec<Finding> {
    let mut causes = IndexMap::<_, Vec<(&Call, Option<Finding>)>>::new();
    for call in calls {
        let model = call.model.as_ref().and_then(|id| models.find(id));
        let provider = model
            .and_then(|model| model.provider.as_deref())
            .or(call.provider)
            .and_then(Provider::named);
        let subject = Subject {
            call,
            model,
            provider,
        };
        for variation in &call.variations {
            let verdict = judge(variation, &subject);
            causes
                .entry((verdict.rule, variation.place.location()))
                .or_default()
                .push((call, report(variation, verdict, &subject)));
        }
        let structural = [
            too_many_breakpoints::check,
            invalid_breakpoint::check,
            below_minimum::check,
        ];
        for finding in structural.into_iter().flat_map(|check| check(&subject)) {
            causes
                .entry((finding.rule, finding.location.clone()))
                .or_default()
                .push((call, Some(finding)));
        }
    }
    one_for_each_function(causes.into_values().filter_map(gravest).collect())
}

/// A function that chooses tools by many conditions, or cuts a history or adds to a prompt in many
/// steps, is one thing to mend.
fn one_for_each_function(mut findings: Vec<Finding>) -> Vec<Finding> {
    let is_step = |finding: &mut Finding| {
        matches!(finding.rule, Rule::ToolSetChanged | Rule::HistoryRewritten)
            || finding.message == system_changed::GROWS
    };
    let steps = findings
        .extract_if(.., is_step)
        .sorted_by_key(|step| (std::cmp::Reverse(step.severity), step.location.clone()));
    let mut functions = IndexMap::<_, Finding>::new();
    for step in steps {
        let symbol = step.identity.split(' ').next().map(str::to_owned);
        match functions.entry((step.rule, step.location.path.clone(), symbol)) {
            Entry::Vacant(first) => _ = first.insert(step),
            Entry::Occupied(first) => {
                let message = format!("also: {}", step.label);
                first.into_mut().related.push(Related {
                    location: step.location,
                    message,
                    excerpt: step.excerpt,
                });
            }
        }
    }
    findings.extend(functions.into_values());
    findings
}

fn judge(variation: &Variation, subject: &Subject) -> Verdict {
    match variation.cause {
        Cause::Clock(_) | Cause::Random | Cause::InboundId => volatile::judge(variation, subject),
        Cause::Order { .. } | Cause::Json { .. } => unordered::judge(variation),
        Cause::Gate(_) | Cause::Growth if variation.layer == Layer::Tools => {
            tool_set_changed::judge(variation)
        }
        Cause::Trim(_) | Cause::Edit(_) => history_rewritten::judge(variation),
        _ => system_changed::judge(variation),
    }
}

fn report(variation: &Variation, verdict: Verdict, subject: &Subject) -> Option<Finding> {
    let doubts = [
        (variation.guessed, "Part of this path is a guess."),
        (
            variation.lifetime == Lifetime::Stored,
            "It is part of a stored record, so it changes only when the records do.",
        ),
        (
            variation.position == Position::BeforeHistory,
            "It follows the last system breakpoint, so it costs only if the history is cached too.",
        ),
    ];
    let details: Vec<String> = doubts
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, doubt)| (*doubt).to_owned())
        .collect();
    let mut finding = subject.finding(verdict.rule, &variation.place, verdict.message);
    let line = |related: &Related| (related.location.path.clone(), related.location.line);
    let own_line = (finding.location.path.clone(), finding.location.line);
    let steps = variation
        .path
        .iter()
        .map(|(place, message)| related(place, message.clone()));
    let steps = steps.unique_by(line).filter(|step| {
        line(step) != own_line && finding.related.iter().all(|call| line(call) != line(step))
    });
    finding.related = steps
        .collect_vec()
        .into_iter()
        .chain(finding.related)
        .collect();
    (variation.position != Position::Tail).then(|| Finding {
        severity: if details.is_empty() {
            verdict.severity
        } else {
            Severity::Note
        },
        layer: Some(variation.layer),
        label: verdict.label.to_owned(),
        help: verdict.help.map_or(finding.help.clone(), Into::into),
        fix: variation.fix.clone(),
        details,
        ..finding
    })
}

/// The worst of one cause's findings. `None` among them is a call in which the cause is harmless.
fn gravest(mut sightings: Vec<(&Call, Option<Finding>)>) -> Option<Finding> {
    // A call through an SDK shows the whole request, so it outranks a shape that shows a part.
    let is_sure = |finding: &Option<Finding>| {
        finding.as_ref().is_none_or(|finding| {
            finding.details.is_empty() || finding.layer == Some(Layer::Messages)
        })
    };
    if sightings
        .iter()
        .any(|(call, finding)| !call.by_shape && is_sure(finding))
    {
        sightings.retain(|(call, _)| !call.by_shape);
    }
    let found = sightings
        .into_iter()
        .filter_map(|(call, finding)| Some((call, finding?)));
    let ranked = found.sorted_by_key(|(_, finding)| {
        (
            std::cmp::Reverse(finding.severity),
            finding.layer,
            finding.related.len(),
        )
    });
    let mut calls = ranked
        .unique_by(|(call, _)| call.place.key())
        .map(|(_, finding)| finding);
    let mut finding = calls.next()?;
    let others: Vec<Related> = calls.filter_map(|mut other| other.related.pop()).collect();
    finding.occurrences += others.len();
    if !others.is_empty() {
        finding.details.push(format!(
            "It reaches {}.",
            words::count(finding.occurrences, "model call")
        ));
    }
    let also = others
        .into_iter()
        .take(OTHER_CALLS_SHOWN)
        .map(|other| Related {
            message: format!("also {}", other.message),
            ..other
        });
    finding.related.extend(also);
    Some(finding)
}

fn related(place: &Place, message: String) -> Related {
    Related {
        location: place.location(),
        message,
        excerpt: Some(place.excerpt()),
    }
}

/// A layer as the subject of a sentence.
fn content_of(layer: Layer) -> &'static str {
    match layer {
        Layer::Tools => "a tool definition",
        Layer::System => "the system prompt",
        Layer::Messages => "the conversation's prefix",
    }
}
