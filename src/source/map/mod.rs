//! The prompt map: for each model call, what its prompt is made of, in order, and how often each
//! part changes.

mod arguments;
mod candidates;
mod causes;
mod counting;
mod dependence;
mod doubts;
pub(crate) mod facts;
mod finder;
mod fixes;
mod frequency;
mod helpers;
mod hints;
mod joins;
mod layout;
mod markings;
mod misplacement;
mod placement;
mod places;
mod questions;
mod rates;
mod reader;
mod requests;
mod sinks;
mod system_text;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(super) use candidates::any_spelling;
pub(super) use finder::Finder;
pub(super) use hints::is_sample;
pub(super) use markings::{marker_sections, names_marker, names_type};

use super::resolve::{Resolver, Site};
use super::summary::Engine;
use facts::{Call, Marking};
use joins::Makers;
use layout::Layout;
use places::Places;
use rates::Grader;
use requests::Bindings;
use sinks::Sink;

#[derive(Default)]
pub(super) struct Mapped {
    pub calls: Vec<Call>,
    pub markings: Vec<Marking>,
    /// The files whose model calls made the analysis panic.
    pub failed: Vec<PathBuf>,
}

pub(super) fn map<'p>(resolver: Resolver<'p>, finder: &Finder<'p>) -> Mapped {
    let sinks = finder.find(&resolver);
    let engine = &Engine::new(
        resolver,
        sinks
            .iter()
            .filter(|sink| sink.sends())
            .map(|sink| sink.site)
            .collect(),
        is_sample,
    );
    let mut failed = Vec::new();
    let (mut layouts, mut bindings) = (Vec::<Layout>::new(), Bindings::default());
    let (makers, mut run) = (
        Makers::among(engine, &sinks),
        FxHashSet::<Vec<Site>>::default(),
    );
    for &sink in &sinks {
        // What is known by its shape alone may be one step towards a call that has been read.
        if sink.is_step(engine)
            || sink.added_tool().is_some()
            || sink.row().is_some_and(|row| row.sink.is_model)
        {
            continue;
        }
        engine.sink.set(Some(sink.site));
        let read = || {
            let joined = makers.joined_by(engine, sink);
            if joined.makers.is_empty() && sink.needs_join() {
                return Vec::new();
            }
            run.extend(joined.origins.iter().cloned());
            let requests = bindings
                .unread(requests::of(engine, sink, joined))
                .into_iter();
            requests
                .map(|request| Layout::of(engine, request))
                .collect_vec()
        };
        layouts.extend(contained(engine, sink, &mut failed, read).unwrap_or_default());
    }
    engine.sink.set(None);
    let steps = sinks.iter().filter(|it| it.is_step(engine));
    let sent: FxHashSet<_> = steps.filter_map(|it| it.class(engine)).collect();
    let is_run = |own: &[Site<'p>]| {
        run.iter()
            .any(|it| std::iter::zip(own, it).all(|(a, b)| a == b))
    };
    layouts.retain(|layout| {
        let sink = layout.request.sink;
        let is_unsent =
            sink.class(engine).is_some_and(|it| sent.contains(&it)) && sink.is_only_read(engine);
        !is_unsent
            && !sink.is_step(engine)
            && !is_run(&layout.request.origin)
            && layout.says_anything()
    });
    // A history that some call sends whole is only quoted by the calls that cut it.
    let uncut = layouts.iter().filter(|layout| !layout.is_cut());
    let sent_whole: FxHashSet<_> = uncut.flat_map(Layout::histories).collect();
    let (places, grader) = (
        Places::default(),
        Grader::new(engine, helpers::find(engine)),
    );
    let graded = layouts.iter().filter_map(|layout| {
        contained(engine, layout.request.sink, &mut failed, || {
            grader.grade(layout, &sent_whole, &places)
        })
    });
    let mut calls = graded.collect_vec();
    calls.sort_by(|one, other| one.place.key().cmp(&other.place.key()));
    let markings = grader
        .helpers
        .iter()
        .map(|it| it.marking(&places, &calls))
        .collect();
    Mapped {
        calls,
        markings,
        failed,
    }
}

/// A panic over one call loses only that call.
fn contained<T>(
    engine: &Engine,
    sink: Sink,
    failed: &mut Vec<PathBuf>,
    work: impl FnOnce() -> T,
) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    if result.is_none() {
        engine.recover();
        failed.push(sink.site.unit.module.path.clone());
    }
    result
}
