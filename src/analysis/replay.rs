//! `replay`: every request with what it read, wrote and lost, and what each fix would save.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::savings::{self, Saving};
use super::{Options, traffic};
use crate::cache::{
    Detail, Ledger, Loss, Offset, Plan, Precision, Rebuild, RebuildReason, Simulated, Step,
};
use crate::checks::traffic::{Earlier, Symptom};
use crate::config::Config;
use crate::finding::{Excerpt, Finding};
use crate::input::{InputFile, Project};
use crate::outcome::{Bill, Outcome};
use crate::prompt::{Layer, Usage};
use crate::reconcile;
use crate::recording::Stream;
use crate::rules::{Model, Severity};
use crate::wire::Role;

#[derive(Default)]
pub(crate) struct Replay {
    /// In the order sent, stream by stream.
    pub rows: Vec<Row>,
    pub ledger: Ledger,
    /// Largest first. Each assumes those before it, so no token is counted twice.
    pub savings: Vec<Saving>,
    /// The best breakpoints for each group of requests that share a prefix, largest saving first.
    pub plans: Vec<Plan>,
    pub outcome: Outcome,
}

/// One request. A long log has very many, so what can be worked out is not kept.
pub(crate) struct Row {
    pub path: Arc<Path>,
    pub line: usize,
    /// Its place among the model calls of its file, from 1.
    pub number: usize,
    /// Numbered across all streams, from 1.
    pub conversation: usize,
    /// The conversation that it is shown with: its own or, for one of several single-turn requests
    /// of an application, the first of those.
    pub group: usize,
    pub model: Arc<Model>,
    /// When it is replayed under another model: what it was billed under its own.
    pub recorded: Option<Box<Bill>>,
    pub is_sized_by_usage: bool,
    pub predicted: Option<Usage>,
    pub observed: Option<Usage>,
    /// The provider may miss where the prediction hits.
    pub is_best_effort: bool,
    /// The prediction and the usage can be compared: no tool of the provider's added passes of its own.
    pub is_comparable: bool,
    /// Why it read less than it might have, where no finding says so.
    pub remark: Option<Remark>,
    /// In the order of the prompt.
    pub misses: Vec<Miss>,
    /// Only where there is a miss to picture.
    pub layout: Option<Box<PromptLayout>>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Remark {
    #[strum(to_string = "cold start")]
    ColdStart,
    #[strum(to_string = "history not in the recording")]
    Resumed,
    #[strum(to_string = "first turn to be cached")]
    FirstCached,
    #[strum(to_string = "entry expired")]
    Expired,
    Missed,
    Compaction,
    #[strum(to_string = "no breakpoint")]
    NoBreakpoint,
    #[strum(to_string = "too short to cache")]
    TooShort,
    #[strum(to_string = "prompt stored by the provider")]
    Stored,
    #[strum(to_string = "missed; hits here are best effort")]
    Unlucky,
    Rejected,
    Failed,
}

/// One cause at work in one request.
pub(crate) struct Miss {
    /// Its place in the outcome's findings.
    pub finding: usize,
    pub loss: Option<Loss>,
    /// The differing text, in the earlier request and in this one.
    pub before: Option<Excerpt>,
    pub after: Option<Excerpt>,
}

/// A prompt's shape, in tokens from its start.
pub(crate) struct PromptLayout {
    /// Where tools, system and messages end.
    pub layer_ends: [u64; 3],
    pub breakpoints: Vec<u64>,
}

impl Replay {
    /// Drops all prompt text.
    pub(crate) fn redact(&mut self) {
        self.outcome.findings.iter_mut().for_each(Finding::redact);
        for miss in self.rows.iter_mut().flat_map(|row| &mut row.misses) {
            (miss.before, miss.after) = (None, None);
        }
    }
}

impl Row {
    /// The observed usage, or else the prediction; `None` for a request that failed.
    pub(crate) fn billed(&self) -> Option<Usage> {
        let is_rejected = self.remark == Some(Remark::Rejected);
        self.observed.or(self.predicted.filter(|_| !is_rejected))
    }

    pub(crate) fn cost(&self) -> Option<f64> {
        self.model.cost(self.billed()?)
    }

    pub(crate) fn tokens_lost(&self) -> u64 {
        let losses = || self.misses.iter().filter_map(|miss| miss.loss);
        let floor = losses().map(|loss| loss.floor).min().unwrap_or(0);
        losses().map(|loss| loss.ideal - floor).max().unwrap_or(0)
    }
}

pub(super) fn replay(
    project: &Project,
    files: &[InputFile],
    config: &Config,
    options: Options,
) -> Replay {
    let (streams, outcome) = traffic::streams(project, files, options);
    let mut whole = Replay {
        outcome,
        ..Replay::default()
    };
    let (mut conversations, mut savings) = (0, Vec::new());
    for mut part in streams
        .par_iter()
        .map(|stream| replay_stream(project, stream, config, options))
        .collect::<Vec<_>>()
    {
        let (findings_before, conversations_before) = (whole.outcome.findings.len(), conversations);
        for row in &mut part.rows {
            row.conversation += conversations_before;
            row.group += conversations_before;
            conversations = conversations.max(row.conversation);
            row.misses
                .iter_mut()
                .for_each(|miss| miss.finding += findings_before);
        }
        part.savings
            .iter_mut()
            .for_each(|saving| saving.finding += findings_before);
        // One long stream is the usual case, and its rows are too many to copy.
        match whole.rows.is_empty() {
            true => whole.rows = part.rows,
            false => whole.rows.append(&mut part.rows),
        }
        savings.push(part.savings);
        whole.plans.append(&mut part.plans);
        whole.ledger.absorb(part.ledger);
        whole.outcome.absorb(part.outcome);
    }
    whole
        .plans
        .sort_by(|a, b| b.saving().total_cmp(&a.saving()));
    // Merged, not sorted: within a stream, a fix may save more only because of those before it.
    let is_before = |a: &Saving, b: &Saving| (a.rank(), b.finding) > (b.rank(), a.finding);
    whole.savings = savings.into_iter().kmerge_by(is_before).collect();
    whole
}

fn replay_stream(project: &Project, stream: &Stream, config: &Config, options: Options) -> Replay {
    let options = Options {
        count_tokens: true,
        plan_all: true,
        ..options
    };
    let mut rows = Vec::new();
    let (mut clusters, mut continued) = (Vec::new(), FxHashSet::default());
    let run = traffic::run(
        project,
        stream,
        config,
        options,
        &mut |step, symptoms, causes| {
            let row = row(step, symptoms, causes);
            clusters.push(step.simulated().map(|request| request.sent.cluster));
            continued.extend(step.is_follow_up.then_some(row.conversation));
            rows.push(row);
        },
    );
    let mut groups = FxHashMap::default();
    for (row, cluster) in rows.iter_mut().zip(clusters) {
        if !continued.contains(&row.conversation) {
            let group = groups.entry((cluster, row.model.id.clone()));
            row.group = *group.or_insert(row.conversation);
        }
        row.misses.retain_mut(|miss| {
            run.became[miss.finding]
                .map(|finding| miss.finding = finding)
                .is_some()
        });
    }
    let savings = savings::rank(&rows, &run.outcome.findings);
    Replay {
        rows,
        ledger: run.ledger,
        savings,
        plans: run.plans,
        outcome: run.outcome,
    }
}

/// Until the stream ends, a miss holds the number of its cause rather than of its finding.
fn row(step: &Step, symptoms: &[Symptom], causes: &[Option<usize>]) -> Row {
    let billed = step.billed(Precision::Counted);
    let explains_miss =
        |symptom: &Symptom| symptom.earlier.is_some() || symptom.severity == Severity::Error;
    let mut misses: Vec<_> = symptoms
        .iter()
        .zip(causes)
        .filter(|(symptom, _)| explains_miss(symptom))
        .filter_map(|(symptom, cause)| Some(miss(symptom, (*cause)?)))
        .collect();
    misses.sort_by_key(|miss| miss.loss.map_or(u64::MAX, |loss| loss.floor));
    Row {
        path: step.origin.path.clone(),
        line: step.origin.position.line,
        number: step.origin.number,
        conversation: step.thread + 1,
        group: step.thread + 1,
        model: step.route.model.clone(),
        recorded: step.recorded.map(Box::new),
        is_sized_by_usage: step.is_sized_by_usage,
        predicted: step.predicted(Precision::Counted),
        observed: step.observed,
        is_best_effort: step.route.provider.best_effort,
        is_comparable: step
            .simulated()
            .is_some_and(|request| !request.prompt().parameters.runs_server_tools),
        remark: remark(step, billed),
        layout: step
            .simulated()
            .filter(|_| !misses.is_empty())
            .map(layout)
            .map(Box::new),
        misses,
    }
}

fn miss(symptom: &Symptom, cause: usize) -> Miss {
    let before = match &symptom.earlier {
        Some(Earlier::Request(_, highlight)) => reconcile::excerpt(highlight),
        _ => None,
    };
    Miss {
        finding: cause,
        loss: symptom.loss,
        before,
        after: reconcile::excerpt(&symptom.here),
    }
}

fn remark(step: &Step, billed: Option<Usage>) -> Option<Remark> {
    let read_nothing = billed.is_some_and(|usage| usage.read == 0);
    let request = match &step.detail {
        Detail::Failed => return Some(Remark::Failed),
        Detail::UsageOnly(Some(Rebuild {
            reason: RebuildReason::Compaction,
            ..
        })) => return Some(Remark::Compaction),
        Detail::UsageOnly(Some(_)) if step.route.provider.best_effort => {
            return Some(Remark::Unlucky);
        }
        Detail::UsageOnly(_) if step.has_body => return Some(Remark::Stored),
        Detail::UsageOnly(rebuild) => {
            let remark = match billed.map_or(0, |usage| usage.write) {
                _ if !step.is_follow_up => Remark::ColdStart,
                0 => Remark::Missed,
                _ => Remark::FirstCached,
            };
            return (read_nothing && rebuild.is_none()).then_some(remark);
        }
        Detail::Request(request) => request,
    };
    let prompt = request.prompt();
    Some(match prompt.covered() {
        _ if request.sent.is_rejected => Remark::Rejected,
        _ if !prompt.is_whole() => Remark::Stored,
        _ if request.is_compaction => Remark::Compaction,
        _ if !read_nothing => return None,
        _ if request.sent.served.read.blocks > 0 && step.route.provider.best_effort => {
            Remark::Unlucky
        }
        None if !prompt.is_automatic() => Remark::NoBreakpoint,
        covered if !prompt.is_cacheable(covered.unwrap_or(prompt.blocks().len()).into()) => {
            Remark::TooShort
        }
        _ => why_cold(request),
    })
}

/// For a request that read nothing, though it could be cached.
fn why_cold(request: &Simulated) -> Remark {
    let mut history = request.prompt().blocks().iter();
    match request.pair.as_ref().filter(|pair| !pair.is_sibling()) {
        Some(pair) if pair.entry == Offset::default() => Remark::FirstCached,
        Some(pair) if pair.expired_after_ms.is_some() => Remark::Expired,
        Some(_) => Remark::Missed,
        None if history.any(|block| block.part.role == Role::Assistant) => Remark::Resumed,
        None => Remark::ColdStart,
    }
}

fn layout(request: &Simulated) -> PromptLayout {
    let prompt = request.prompt();
    PromptLayout {
        layer_ends: Layer::ALL.map(|layer| request.tokens(prompt.span(layer).end.into())),
        breakpoints: prompt
            .breakpoints
            .iter()
            .map(|breakpoint| request.tokens(breakpoint.covers.into()))
            .collect(),
    }
}
