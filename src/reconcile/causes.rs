//! Gathers the symptoms of a stream into one finding for each cause.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::advice::{advised, breakpoints_for};
use super::stream_stats::{Occurrences, StreamStats};
use crate::cache::{CheckResult, Ledger, Origin, Plan, Planner, Precision, Sent, Step};
use crate::checks::traffic::{self, Earlier, Highlight, StreamCondition, Symptom};
use crate::finding::{Cost, Excerpt, Finding, Location, Related};
use crate::prompt::Layer;
use crate::recording::Body;
use crate::rules::{Rule, Severity};
use crate::wire::pointer;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    rule: Rule,
    place: String,
    /// Only for rules that name a layer by where the difference sits.
    layer: Option<Layer>,
    cluster: Option<usize>,
    application: Option<u64>,
}

const GROWTH: &str = "growth";
/// A fault that more applications than this show at one place is taken to be in their one template.
const MOST_APPLICATIONS: usize = 8;

impl Key {
    fn of(symptom: &Symptom) -> Self {
        // How much a miss loses varies from request to request, but its cause is the same.
        let is_miss = matches!(
            symptom.rule,
            Rule::TtlExpired
                | Rule::ParallelColdStart
                | Rule::MissingBreakpoint
                | Rule::BelowMinimum
        );
        Self {
            rule: symptom.rule,
            place: match symptom.is_growth {
                true => GROWTH.to_owned(),
                false => symptom.place.clone(),
            },
            layer: symptom.layer.filter(|_| !is_miss),
            cluster: symptom.cluster,
            application: symptom.application.filter(|_| symptom.cluster.is_none()),
        }
    }

    fn of_any_application(&self) -> Self {
        Self {
            application: None,
            ..self.clone()
        }
    }
}

#[derive(Clone, Copy)]
struct Totals {
    requests: usize,
    losses: usize,
    tokens: u64,
    usd: Option<f64>,
    upper_bound: bool,
}

impl Totals {
    const NONE: Self = Self {
        requests: 0,
        losses: 0,
        tokens: 0,
        usd: Some(0.0),
        upper_bound: false,
    };

    fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.losses += other.losses;
        self.tokens += other.tokens;
        self.usd = self.usd.zip(other.usd).map(|(sum, more)| sum + more);
        self.upper_bound |= other.upper_bound;
    }
}

struct Cause {
    /// The first request that loses tokens, or else the first.
    finding: Finding,
    serial: usize,
    severity: Severity,
    unless: &'static [StreamCondition],
    instead: Option<(Key, Finding, Option<usize>)>,
    /// The planner's group whose plan is the fix.
    plan: Option<usize>,
    totals: Totals,
    latest_serial: usize,
    threads: Vec<usize>,
    between_conversations: bool,
    is_growth: bool,
}

pub(crate) struct Causes {
    planner: Planner,
    causes: IndexMap<Key, Cause, FxBuildHasher>,
    stats: StreamStats,
    serial: usize,
}

/// The results for a whole stream.
pub(crate) struct Conclusion {
    pub findings: Vec<Finding>,
    /// For each cause's number, the finding that it became part of.
    pub became: Vec<Option<usize>>,
    pub plans: Vec<Plan>,
}

impl Causes {
    pub(crate) fn new(precision: Precision) -> Self {
        Self {
            planner: Planner::new(precision),
            causes: IndexMap::default(),
            stats: StreamStats::default(),
            serial: 0,
        }
    }

    /// Counts a request's symptoms, and gives the number of each one's cause.
    pub(crate) fn observe(&mut self, step: &Step, symptoms: &[Symptom]) -> Vec<Option<usize>> {
        self.serial += 1;
        self.stats.observe(step);
        let breaks_any_plan = |it: &Symptom| match it.earlier {
            Some(Earlier::Request(..)) => !it.needs_plan,
            _ => it.rule == Rule::ParallelColdStart,
        };
        let checked = CheckResult {
            needs_plan: symptoms.iter().any(|symptom| symptom.needs_plan),
            is_broken: symptoms.iter().any(breaks_any_plan),
        };
        let group = self.planner.observe(step, checked);
        symptoms
            .iter()
            .map(|symptom| {
                let counts = !symptom.only_adds_cost || self.causes.contains_key(&Key::of(symptom));
                counts.then(|| self.count_symptom(step, symptom, group))
            })
            .collect()
    }

    fn count_symptom(&mut self, step: &Step, symptom: &Symptom, group: Option<usize>) -> usize {
        let pair = step.with_pair().map(|(_, pair)| pair);
        let (origin, body) = (&step.origin, step.simulated().map(|request| request.body));
        let plan = |symptom: &Symptom| group.filter(|_| symptom.needs_plan);
        let finding = |symptom: &Symptom| Finding {
            advised: breakpoints_for(step, symptom),
            ..describe(origin, body, symptom)
        };
        let first = || Cause {
            plan: plan(symptom),
            finding: finding(symptom),
            serial: self.serial,
            severity: symptom.severity,
            unless: symptom.unless,
            instead: symptom
                .instead
                .as_deref()
                .map(|instead| (Key::of(instead), finding(instead), plan(instead))),
            totals: Totals::NONE,
            latest_serial: 0,
            is_growth: symptom.is_growth,
            threads: Vec::new(),
            between_conversations: pair.is_some_and(|pair| pair.is_sibling()),
        };
        let entry = self.causes.entry(Key::of(symptom));
        let number = entry.index();
        let cause = entry.or_insert_with(first);
        if cause.latest_serial == self.serial {
            return number;
        }
        let has_loss = symptom.loss.is_some();
        let is_better_example =
            cause.totals.losses == 0 && (has_loss || symptom.severity > cause.severity);
        if cause.totals.requests > 0 && is_better_example {
            *cause = Cause {
                severity: cause.severity,
                totals: cause.totals,
                threads: std::mem::take(&mut cause.threads),
                ..first()
            };
        }
        if symptom.severity > Severity::Note && symptom.unless.is_empty() {
            cause.unless = &[];
        }
        cause.severity = cause.severity.max(symptom.severity);
        cause.latest_serial = self.serial;
        let threads = [
            Some(step.thread),
            pair.filter(|pair| pair.is_sibling())
                .map(|pair| pair.predecessor.thread),
        ];
        for thread in threads.into_iter().flatten() {
            if cause.threads.last() != Some(&thread) {
                cause.threads.push(thread);
            }
        }
        cause.totals.add(Totals {
            requests: 1,
            losses: usize::from(has_loss),
            tokens: symptom.loss.map_or(0, |loss| loss.tokens()),
            usd: symptom.loss.map_or(Some(0.0), |loss| {
                loss.cost(step.billed(Precision::Counted)?, &step.route.model)
            }),
            upper_bound: has_loss && step.route.provider.best_effort,
        });
        number
    }

    /// Without `plan_all`, only the groups whose findings need advice are planned for.
    pub(crate) fn conclude(self, ledger: &Ledger, plan_all: bool) -> Conclusion {
        let any_loss = self.causes.values().any(|cause| cause.totals.losses > 0);
        let mut merged: IndexMap<Key, Cause, FxBuildHasher> = IndexMap::default();
        let mut became = Vec::new();
        let applications = self.causes.keys().counts_by(Key::of_any_application);
        for (mut key, mut cause) in self.causes {
            let seen = Occurrences {
                requests: cause.totals.requests,
                threads: &cause.threads,
                cluster: key.cluster,
                between_conversations: cause.between_conversations,
            };
            if cause
                .unless
                .iter()
                .any(|condition| self.stats.satisfy(*condition, &seen, ledger, any_loss))
            {
                let Some(instead) = cause.instead.take() else {
                    became.push(None);
                    continue;
                };
                (key, cause.finding, cause.plan) = instead;
                cause.severity = cause.finding.severity;
            }
            if applications.get(&key.of_any_application()) > Some(&MOST_APPLICATIONS) {
                key.application = None;
            }
            let entry = merged.entry(key);
            became.push(Some(entry.index()));
            match entry {
                indexmap::map::Entry::Vacant(vacant) => drop(vacant.insert(cause)),
                indexmap::map::Entry::Occupied(mut known) => known.get_mut().merge(cause),
            }
        }
        let needed: FxHashSet<_> = merged.values().filter_map(|cause| cause.plan).collect();
        let plans = self
            .planner
            .finish(|group| plan_all || needed.contains(&group));
        let plans: IndexMap<_, _> = plans.into_iter().collect();
        let findings = merged.into_values().map(|cause| {
            let plan = cause.plan.and_then(|group| plans.get(&group));
            advised(cause.into_finding(ledger.requests), plan)
        });
        let only = self.stats.only_request.iter();
        let unconfirmed = only.flat_map(|sent| of_only_request(sent, ledger.requests));
        Conclusion {
            findings: findings.chain(unconfirmed).collect(),
            became,
            plans: plans.into_values().collect(),
        }
    }
}

impl Cause {
    fn merge(&mut self, mut other: Self) {
        let rank = |cause: &Self| (cause.totals.losses == 0, cause.serial);
        if rank(&other) < rank(self) {
            std::mem::swap(self, &mut other);
        }
        self.severity = self.severity.max(other.severity);
        self.totals.add(other.totals);
    }

    fn into_finding(self, requests: usize) -> Finding {
        let Totals {
            losses,
            tokens,
            usd,
            upper_bound,
            ..
        } = self.totals;
        // A loss that repeats takes the rule's usual severity. That of a growing system prompt
        // stays a warning, so that a baseline which lists each addition as a warning still excuses
        // it.
        let repeats = self.severity == Severity::Warning && losses > 1 && !self.is_growth;
        Finding {
            severity: if repeats {
                self.severity.max(self.finding.rule.about().severity)
            } else {
                self.severity
            },
            occurrences: self.totals.requests,
            cost: Some(Cost {
                requests,
                tokens,
                usd: usd.map(|usd| usd.max(0.0)),
                upper_bound,
            }),
            ..self.finding
        }
    }
}

/// These checks wait for the end of the stream, since a second request makes them needless.
fn of_only_request(sent: &Sent, requests: usize) -> impl Iterator<Item = Finding> {
    let symptoms = traffic::on_only_request(&sent.prompt).into_iter();
    symptoms.unique_by(Key::of).map(move |symptom| Finding {
        cost: Some(Cost {
            requests,
            tokens: 0,
            usd: Some(0.0),
            upper_bound: false,
        }),
        ..describe(&sent.origin, sent.body.as_deref(), &symptom)
    })
}

fn describe(origin: &Origin, body: Option<&Body>, symptom: &Symptom) -> Finding {
    let location = locate(origin, body, &symptom.here);
    let related = symptom.earlier.as_ref().map(|earlier| {
        let (earlier, body, highlight) = match earlier {
            Earlier::Request(sent, highlight) => (&sent.origin, sent.body.as_deref(), highlight),
            Earlier::Record(origin) => (*origin, None, &Highlight::default()),
        };
        let name = earlier.name_from(origin);
        Related {
            location: locate(earlier, body, highlight),
            message: if highlight.text.is_some() {
                name
            } else {
                format!("compared with {name}")
            },
            excerpt: excerpt(highlight),
        }
    });
    let finding = Finding::new(symptom.rule, location, &symptom.message);
    Finding {
        severity: symptom.severity,
        help: symptom.help.clone().unwrap_or_else(|| finding.help.clone()),
        layer: symptom.layer,
        excerpt: excerpt(&symptom.here),
        label: symptom.label.clone(),
        related: Vec::from_iter(related),
        details: symptom.details.clone(),
        request: Some(origin.number),
        pointer: Some(symptom.here.pointer.clone()).filter(|pointer| !pointer.is_empty()),
        identity: symptom.place.clone(),
        supersedes: symptom
            .supersedes
            .iter()
            .map(|it| describe(origin, body, it).fingerprint())
            .collect(),
        application: Key::of(symptom)
            .application
            .map(|digest| format!("{digest:016x}")),
        ..finding
    }
}

fn locate(origin: &Origin, body: Option<&Body>, highlight: &Highlight) -> Location {
    let byte = highlight
        .text
        .as_ref()
        .filter(|_| highlight.is_verbatim)
        .map_or(0, |(_, span)| span.start);
    origin.locate(body, &highlight.pointer, byte)
}

pub(crate) fn excerpt(highlight: &Highlight) -> Option<Excerpt> {
    match (&highlight.text, highlight.body) {
        (Some((text, span)), _) => Some(Excerpt::around(text, span.clone())),
        (None, Some(body)) => Some(
            Excerpt::around(body, pointer::span(body, &highlight.pointer)).without_indentation(),
        ),
        (None, None) => None,
    }
}
