//! The recordings branch of the pipeline.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use super::coverage::{CallCounts, Selection};
use crate::cache::{Ledger, Origin, Plan, Precision, Simulated, Simulator, Step};
use crate::checks::traffic::{self, Symptom};
use crate::config::Config;
use crate::input::{InputFile, Project};
use crate::os::memory;
use crate::outcome::{Outcome, StableContent};
use crate::prompt::Layer;
use crate::reconcile::{Causes, Conclusion};
use crate::recording::{self, Dropped, Stream};
use crate::text::humanize::count;
use crate::wire::{Reader, Unread};

/// Freed memory is returned to the system each time that a stream has had this many more requests.
const REQUESTS_BETWEEN_RELEASES: usize = 4096;

pub(super) fn examine(
    project: &Project,
    files: &[InputFile],
    config: &Config,
    options: Options,
) -> Outcome {
    let (streams, mut outcome) = streams(project, files, options);
    let examine = |stream: &Stream| {
        let mut stable_content = Vec::new();
        let mut catalog_checks = super::catalog::StreamChecks::new(project, config);
        let mut run = run(project, stream, config, options, &mut |step, _, _| {
            catalog_checks.observe(step);
            if let Some(first) = step
                .simulated()
                .filter(|request| options.changed.is_some() && request.pair.is_none())
            {
                stable_content.extend(head_of(first));
            }
        });
        catalog_checks.finish(&mut run.outcome);
        Outcome {
            stable_content,
            ..run.outcome
        }
    };
    streams
        .par_iter()
        .map(examine)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|other| outcome.absorb(other));
    outcome
}

/// The streams to read, and an outcome that says how many recordings were left in test folders.
pub(super) fn streams(
    project: &Project,
    files: &[InputFile],
    options: Options,
) -> (Vec<Stream>, Outcome) {
    let (in_tests, wanted): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|file| file.in_tests);
    let mut outcome = Outcome::default();
    if let Some(changed) = options.changed {
        // Only files in one folder can form a stream, so the others need not even be opened.
        let near_change = |file: &InputFile| {
            options.merge
                || changed
                    .iter()
                    .any(|path| path.parent() == file.path.parent())
        };
        let mut streams = recording::streams(
            project,
            &wanted.into_iter().filter(near_change).collect::<Vec<_>>(),
            options.merge,
        );
        streams.retain(|stream| {
            stream.files.len() > 1 || stream.files.iter().any(|file| changed.contains(&file.path))
        });
        return (streams, outcome);
    }
    let left = in_tests
        .par_iter()
        .filter(|file| recording::sniff(project, file))
        .count();
    if left > 0 {
        let left = count(left, "recording");
        outcome.notices.push(format!(
            "Left {left} in test folders; name their folder, or set `recordings` in config, \
             to check them."
        ));
    }
    (recording::streams(project, &wanted, options.merge), outcome)
}

pub(super) struct Run {
    pub outcome: Outcome,
    pub ledger: Ledger,
    /// For each cause's number, the finding in the outcome that it became part of.
    pub became: Vec<Option<usize>>,
    pub plans: Vec<Plan>,
}

/// Is shown each request, with its symptoms and the numbers of their causes.
pub(super) type Watcher<'a> = dyn FnMut(&Step, &[Symptom], &[Option<usize>]) + 'a;

/// Takes one stream through the cache model and the checks.
pub(super) fn run(
    project: &Project,
    stream: &Stream,
    config: &Config,
    options: Options,
    watch: &mut Watcher,
) -> Run {
    let precision = if options.count_tokens {
        Precision::Counted
    } else {
        Precision::Rough
    };
    let mut reader = Reader::default();
    let mut simulator = Simulator::new(&config.models, options.model);
    let (mut causes, mut ledger) = (Causes::new(precision), Ledger::default());
    let mut files = FxHashMap::<Arc<Path>, CallCounts>::default();
    let mut outcome = Outcome::default();
    let reading = stream.read(project, &mut |path, exchange| {
        let path = files
            .get_key_value(path)
            .map_or_else(|| Arc::from(path), |(known, _)| known.clone());
        let counts = files.entry(path.clone()).or_default();
        let request = match exchange
            .body
            .as_ref()
            .map(|body| reader.read(&exchange, body.text()))
            .transpose()
        {
            Ok(request) => request,
            Err(Unread::NotAModelCall) => return,
            Err(Unread::UnknownShape) => {
                counts.calls += 1;
                return counts.count_unknown_shape(&exchange);
            }
        };
        counts.calls += 1;
        let step = simulator.step(
            Origin {
                path,
                number: counts.calls,
                position: exchange.position,
            },
            &exchange,
            request,
        );
        counts.observe(&exchange, &step);
        let symptoms = traffic::check(&step);
        let numbers = causes.observe(&step, &symptoms);
        ledger.enter(&step, precision);
        watch(&step, &symptoms, &numbers);
        for notice in abstentions(&step) {
            outcome.notice(notice);
        }
        if ledger.requests.is_multiple_of(REQUESTS_BETWEEN_RELEASES) {
            memory::release_freed();
        }
    });

    // The planner needs memory of its own, and the conversations take most of it.
    drop((reader, simulator));
    if ledger.requests >= REQUESTS_BETWEEN_RELEASES {
        memory::release_freed();
    }
    outcome.skipped = reading.skipped;
    let named = stream.files.iter().filter(|file| file.named);
    let named: FxHashSet<_> = named.map(|file| &file.path).collect();
    for path in &reading.recordings {
        let counts = files.remove(path.as_path()).unwrap_or_default();
        let selection = Selection {
            is_named: named.contains(path),
            is_alone: project.files.len() == 1,
        };
        outcome.recordings += usize::from(counts.calls > 0);
        counts.report(path, selection, &mut outcome);
    }
    let Conclusion {
        findings,
        became,
        plans,
    } = causes.conclude(&ledger, options.plan_all);
    let totals = Outcome {
        requests: ledger.requests,
        observed: ledger.observed,
        predicted: ledger.predicted,
        findings,
        ..outcome
    };
    Run {
        outcome: totals,
        ledger,
        became,
        plans,
    }
}

/// What could not be checked in a request, to be said once.
fn abstentions(step: &Step) -> impl Iterator<Item = &'static str> {
    let Dropped {
        markers,
        key_order,
        text,
        order,
    } = step.dropped;
    let is_partial = step
        .simulated()
        .map_or(step.has_body && !step.failed(), |request| {
            !request.prompt().is_whole()
        });
    [
        (markers, "A recording's format drops breakpoints, so the rules about them were left out there."),
        (key_order, "A recording's format reorders keys, so key order was not compared there."),
        (text && !step.is_misread, "A recording's format cuts text or media short, so sizes were not judged there."),
        (order, "A batch file has no order or times, so expiry and races were not checked there."),
        (!step.has_body, "A recording holds usage but no prompts, so what changed in them cannot be shown."),
        (is_partial, "Some requests continue a prompt that the provider stores, so their history was not compared."),
    ]
    .into_iter()
    .filter_map(|(applies, notice)| applies.then_some(notice))
}

/// The tools and system prompt with which an application's first request opens.
fn head_of(request: &Simulated) -> [StableContent; 2] {
    [Layer::Tools, Layer::System].map(|layer| StableContent {
        identity: format!("recorded {}", request.sent.cluster),
        layer,
        pieces: request
            .prompt()
            .layer(layer)
            .iter()
            .map(|block| {
                (
                    request.locate(&block.pointer(), 0),
                    block.part.content.to_string(),
                )
            })
            .collect(),
    })
}
