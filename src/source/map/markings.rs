//! Finds the places where code sets a breakpoint. Such code often stands far from any request, in
//! a helper or a middleware, so each is read for itself.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::any_spelling;
use crate::rules::source::{API, Behaviour, same_key};
use crate::source::ir::{Op, Step};
use crate::source::library::{Evaluator, Record};
use crate::source::resolve::{Callee, Module, Program, Section, Site, Target, Unit};
use crate::source::shape::{Flaw, Kind, Position};
use crate::source::summary::Engine;

/// Where a breakpoint is set.
#[derive(Clone, Copy)]
pub(super) struct Marker<'p> {
    /// The literal, assignment or call that sets it.
    pub site: Site<'p>,
    pub value: Site<'p>,
}

static KEYS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| any_spelling(API.marker_keys.iter()));

pub(in crate::source) fn names_type(module: &Module) -> bool {
    static TYPE: LazyLock<Option<AhoCorasick>> =
        LazyLock::new(|| any_spelling(API.marker_types.iter().take(1)));
    TYPE.iter().any(|it| it.is_match(&**module.text()))
}

/// Whether a file holds both a breakpoint's key and its type.
pub(in crate::source) fn names_marker(module: &Module) -> bool {
    KEYS.iter().any(|it| it.is_match(&**module.text())) && names_type(module)
}

/// The sections that name a breakpoint's key.
pub(in crate::source) fn marker_sections(module: &Module) -> Vec<Section> {
    let found = KEYS
        .iter()
        .flat_map(|keys| keys.find_iter(&**module.text()));
    let sections = found.filter_map(|key| module.section_at(key.start()));
    sections.sorted().dedup().collect()
}

pub(super) fn units<'p>(modules: &[&'p Module]) -> Vec<Unit<'p>> {
    let sections = |&module: &&'p Module| {
        let sections = marker_sections(module).into_iter();
        sections.map(move |section| (module, section))
    };
    Program::parse(modules.par_iter().flat_map_iter(sections).collect())
}

pub(super) fn markers_in<'p>(engine: &Engine<'p>, unit: Unit<'p>) -> Vec<Marker<'p>> {
    let marker = |site: Site<'p>| {
        if engine.at(site).library().marker_made_by(site).is_some() {
            return Some(Marker { site, value: site });
        }
        let (key, value) = keyed_value(engine, site)?;
        is_marker(engine, key, value).then_some(Marker { site, value })
    };
    let may_set = |site: &Site| {
        matches!(
            site.op(),
            Op::Collection { .. } | Op::Call { .. } | Op::Store { .. }
        )
    };
    let markers = unit.sites().filter(may_set).filter_map(marker);
    markers.unique_by(|it| it.value).collect()
}

/// What a site puts under a breakpoint's key.
fn keyed_value<'p>(engine: &Engine<'p>, site: Site<'p>) -> Option<(&'p str, Site<'p>)> {
    if let Op::Store { path, value, .. } = site.op() {
        return match path.last()? {
            Step::Field(key) if API.marker_keys.has(key) => Some((key, site.to((*value)?))),
            _ => None,
        };
    }
    let record = Record::at(site);
    let named = record.names().find(|(key, _)| API.marker_keys.has(key));
    named.or_else(|| {
        // A library's setter: `with_cache_control(…)`.
        let name = site.used_name()?;
        let mut keys = API
            .setter_prefixes
            .iter()
            .filter_map(|it| name.strip_prefix(it));
        let key = keys.find(|key| API.marker_keys.has(key))?;
        let is_own = matches!(engine.resolver.callee(site), Callee::Project { .. });
        Some((key, record.entries.last().filter(|_| !is_own)?.1))
    })
}

/// HTTP and object stores have a `cache_control` too, and a library forwards its callers' markers.
fn is_marker<'p>(engine: &Engine<'p>, key: &str, value: Site<'p>) -> bool {
    let (frame, resolver) = (engine.at(value), &engine.resolver);
    let asked = frame.value(value, frame.shapes().marker_at(value, Position::Here));
    let is_object = |kind| matches!(kind, Kind::Marker(it) if it.flaw != Some(Flaw::NotAnObject));
    let made = resolver.underlying(value);
    let makers = match resolver.callee(made) {
        Callee::Project { targets, .. } => targets.to_vec(),
        _ => Vec::new(),
    };
    let homes = makers.iter().map(|maker| match maker {
        Target::Function(function) => function.unit,
        Target::Class(class) => class.unit,
    });
    let is_for_prompts = !same_key(key, "cache_control")
        || homes
            .chain([value.unit, made.unit])
            .any(|it| names_type(it.module));
    is_for_prompts
        && !value.is_empty()
        && engine
            .expand(&frame.finish(asked))
            .iter()
            .any(|it| is_object(it.kind()))
}

/// Whether a section takes breakpoints out, or looks for them as code that does so must.
pub(super) fn looks_for_markers(unit: Unit) -> bool {
    let sets_marker = |site: &Site| match site.op() {
        Op::Store {
            path,
            value: Some(value),
            ..
        } => {
            matches!(path.last(), Some(Step::Field(key)) if API.marker_keys.has(key))
                && !site.to(*value).is_empty()
        }
        _ => false,
    };
    let assignments = unit
        .sites()
        .filter(sets_marker)
        .map(Site::span)
        .collect_vec();
    let is_assigned = |read: Site| assignments.iter().any(|it| it.start == read.span().start);
    let is_key = |key: Site| matches!(key.op(), Op::Text(key) if API.marker_keys.has(key));
    unit.sites().any(|site| match site.op() {
        Op::Field(_, key) => API.marker_keys.has(key) && !is_assigned(site),
        Op::Operation(..) => site.operands().any(is_key),
        Op::Call { .. } => {
            let behaviour = site
                .used_name()
                .and_then(|name| site.library().method(name));
            matches!(behaviour, Some(Behaviour::Remove | Behaviour::Get))
                && site.operands().any(is_key)
        }
        _ => false,
    })
}
