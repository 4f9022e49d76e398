//! What the words of a project say beyond its maps: which hosts it offers, and whether a marker or a
//! model call may be out of sight.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::facts::History;
use super::files::Files;
use super::lang::comments::parses;
use super::map::facts::{Call, Marking};
use super::map::{self, Finder};
use super::resolve::Module;
use crate::rules::source::{API, Sdk};

/// Those of the words that bear on `calls` which some file holds.
pub(super) fn signs(modules: &[&Module], calls: &[Call], files: &Files) -> FxHashSet<&'static str> {
    let sdks = calls
        .iter()
        .filter_map(|call| call.sdk)
        .unique_by(|sdk| &sdk.title);
    let words = sdks.flat_map(signs_of).unique();
    let (mut signs, others): (FxHashSet<_>, FxHashSet<_>) =
        words.partition(|word| modules.par_iter().any(|module| module.holds(word)));
    // Where code names no model for a conversation, the project's settings do.
    let is_open = |call: &Call| {
        call.models.is_empty()
            && call.provider.is_none()
            && !call.by_shape
            && call.history >= History::Kept
    };
    let settings = calls
        .iter()
        .filter(|call| is_open(call))
        .flat_map(|call| files.settings_near(call.sink.path()))
        .unique();
    for text in settings.filter_map(|path| files.text(&path)) {
        signs.extend(others.iter().filter(|word| text.contains(**word)));
    }
    signs
}

pub(super) fn may_be_sign(text: &str) -> bool {
    Sdk::all()
        .flat_map(signs_of)
        .any(|word| text.contains(word))
}

fn signs_of(sdk: &'static Sdk) -> impl Iterator<Item = &'static str> {
    let words = sdk.offers.values().chain(&sdk.marker_is_safe_without);
    words.flatten().map(String::as_str)
}

pub(super) fn names_caching(module: &Module, markings: &[Marking]) -> bool {
    let is_read = || markings.iter().any(|it| it.place.path() == module.path);
    names_option(module) || map::names_marker(module) && !is_read()
}

pub(super) fn names_option(module: &Module) -> bool {
    static OPTIONS: LazyLock<Option<AhoCorasick>> =
        LazyLock::new(|| map::any_spelling(API.caching_options.iter()));
    OPTIONS.iter().any(|it| it.is_match(&**module.text()))
}

/// Whether a syntax error in this file may have hidden a model call, or a part of its prompt.
pub(super) fn may_hide_prompt(module: &Module, finder: &Finder) -> bool {
    !finder.sections(module).is_empty() && !parses(&module.path, module.text())
}
