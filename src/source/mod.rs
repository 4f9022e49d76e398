//! Reads source code: finds the model calls, and what varies in the prompts that they send.
//!
//! `lang` lowers each language to `form`, `sinks` finds the calls in that, and `flow` works out what
//! their arguments may be. The checks get the result as `facts`.

pub(crate) mod facts;
mod files;
mod flow;
mod form;
mod lang;
mod literals;
mod program;
mod sinks;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use lang::comments::{comments, parses};
pub(crate) use literals::{Literal, literals};

use crate::input::{InputFile, Project};
use crate::outcome::Skipped;
use crate::rules::source::{Declarations, VOCABULARY};
use facts::Call;
use files::Files;
use flow::Flow;
use form::Op;
use lang::Language;
use program::{Module, Program, Site, Unit};
use sinks::{Finder, Found};

/// Values nest as deeply as the analysis lets them, which is more than a thread's usual stack holds.
const STACK_BYTES: usize = 256 << 20;
/// A script with this many calls to a line, or a file this large, was not written by hand.
const MINIFIED_CALLS: usize = 25;
const LARGEST_FILE: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Survey {
    pub files: usize,
    pub calls: Vec<Call>,
    pub skipped: Vec<Skipped>,
}

/// Whether a file of this name is in a language that prefixlint reads.
pub(crate) fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

fn is_skipped_by_name(path: &Path) -> bool {
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    Language::of(path).is_some_and(|language| language.library().skips(name))
}

/// Whether a walk leaves this file unread: it is a test, or nobody wrote it by hand.
pub(crate) fn is_passed_over(path: &Path, text: &str) -> bool {
    let top = text[..text.floor_char_boundary(512)].lines().take(5);
    let mut comments = top.filter(|line| line.trim_start().starts_with(['#', '/', '*']));
    let is_generated = comments.any(|line| {
        VOCABULARY
            .generated_notices
            .iter()
            .any(|notice| line.contains(notice))
    });
    is_skipped_by_name(path) || is_generated || is_minified(path, text)
}

/// A long line may be a prompt. Hundreds of statements to a line are not.
fn is_minified(path: &Path, text: &str) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    let is_script = path
        .extension()
        .is_some_and(|extension| extension.as_encoded_bytes().ends_with(b"js"));
    is_script && count(b'(') > MINIFIED_CALLS * (count(b'\n') + 8)
}

/// The model calls in `files`, or with `changed`, those that a change in these paths can affect.
pub(crate) fn survey(
    project: &Project,
    files: &[InputFile],
    declarations: &Declarations,
    changed: Option<&[PathBuf]>,
) -> Survey {
    if files.is_empty() || changed.is_some_and(<[_]>::is_empty) {
        return Survey::default();
    }
    match rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()
    {
        Ok(pool) => pool.install(|| survey_on_this_thread(project, files, declarations, changed)),
        Err(error) => Survey {
            skipped: vec![Skipped::failure(&files[0].path, error)],
            ..Survey::default()
        },
    }
}

fn survey_on_this_thread(
    project: &Project,
    selected: &[InputFile],
    declarations: &Declarations,
    changed: Option<&[PathBuf]>,
) -> Survey {
    let (modules, mut skipped) = read(project, selected);
    let (files, others) = (
        Files::new(project, selected.iter().map(|file| file.path.as_path())),
        OnceLock::new(),
    );
    let program = Program::new(&files, &modules, &others);
    let (finder, mut flow) = (Finder::new(declarations), Flow::new(&program, declarations));
    // A named file may hand its prompt to a file that was not named.
    let named: Vec<PathBuf> = selected
        .iter()
        .filter(|file| file.named)
        .map(|file| file.path.clone())
        .collect();
    let starts = code_of(&modules, changed.unwrap_or(&named));
    let reach = flow.reach(&starts);
    let sees_all = changed.is_none() || reach.is_too_wide;
    let searched = if sees_all { &modules[..] } else { &[] };
    let units = searched.par_iter().flat_map_iter(|module| {
        finder
            .parts(module)
            .into_iter()
            .map(|part| module.unit(part))
    });
    let mut found: Vec<Found> = units.flat_map_iter(|unit| finder.find(unit)).collect();
    let is_known = |unit: &&Unit| {
        searched
            .as_ptr_range()
            .contains(&std::ptr::from_ref(unit.module))
    };
    let reached = reach
        .nodes
        .keys()
        .filter(|unit| !is_known(unit))
        .flat_map(|&unit| finder.find(unit));
    found.extend(
        reached.filter(|found| reach.contains(found.whole()) || reach.contains(found.site)),
    );
    skipped.par_extend(
        modules
            .par_iter()
            .filter(|module| has_unread_prompt(module, &finder))
            .map(|module| {
                Skipped::warning(
                    &module.path,
                    "it has syntax that could not be parsed, so it was checked only in part",
                )
            }),
    );
    flow.plan_for(found.len());
    // A call through an SDK tells where a message of the project's own making ends up, so it goes first.
    found.sort_by_key(|found| {
        (
            found.is_by_shape(),
            found.row().is_none(),
            &found.site.unit.module.path,
            found.site.span().start,
        )
    });
    let mut calls: Vec<Call> = found
        .into_iter()
        .filter_map(|found| flow.describe(found))
        .collect();
    if changed.is_some() && reach.is_too_wide {
        // The other side of the diff may have been followed to its end, and must find no less.
        let files: FxHashSet<&Path> = starts
            .iter()
            .map(|site| site.unit.module.path.as_path())
            .collect();
        calls = calls
            .into_iter()
            .filter_map(|call| call.narrowed(|path| files.contains(path)))
            .collect();
    }
    Survey {
        files: modules.len(),
        calls,
        skipped,
    }
}

/// Whether a syntax error may have hidden a model call, or a part of its prompt.
fn has_unread_prompt(module: &Module, finder: &Finder) -> bool {
    module.has_met_error()
        && !finder.parts(module).is_empty()
        && !parses(&module.path, &module.text)
}

fn read(project: &Project, files: &[InputFile]) -> (Vec<Module>, Vec<Skipped>) {
    let wanted = files
        .par_iter()
        .filter(|file| file.named || !(file.in_tests || is_skipped_by_name(&file.path)));
    let read = wanted.filter_map(|file| match project.read_text(&file.path) {
        Ok(text) if text.len() > LARGEST_FILE => {
            let reason = format!("source of more than {} MB is not read", LARGEST_FILE >> 20);
            Some(Err(Skipped {
                fatal: file.named,
                ..Skipped::warning(&file.path, reason)
            }))
        }
        Ok(text) if !file.named && is_passed_over(&file.path, &text) => None,
        Ok(text) if text.bytes().take(64).any(|byte| byte == 0) => {
            let reason = "it is not UTF-8 text, and has no byte-order mark that says what it is";
            Some(Err(Skipped {
                fatal: file.named,
                ..Skipped::warning(&file.path, reason)
            }))
        }
        Ok(text) => Module::new(&file.path, text.into()).map(Ok),
        Err(error) => Some(Err(Skipped::failure(&file.path, error))),
    });
    read.collect::<Vec<_>>().into_iter().partition_result()
}

/// All of each source file among `paths`, and the strings that name any of the others, which may be templates.
fn code_of<'p>(modules: &'p [Module], paths: &[PathBuf]) -> Vec<Site<'p>> {
    let (sources, others): (FxHashSet<&Path>, FxHashSet<&Path>) = paths
        .iter()
        .map(PathBuf::as_path)
        .partition(|path| is_source(path));
    let whole = modules
        .iter()
        .filter(|module| sources.contains(module.path.as_path()));
    let parts = whole.flat_map(|module| module.parts().map(move |part| (module, part)));
    let mut sites: Vec<Site> = program::units(parts.collect())
        .into_iter()
        .flat_map(Unit::sites)
        .collect();
    let names: Vec<&str> = others
        .iter()
        .filter_map(|path| path.file_name()?.to_str())
        .collect();
    let Some(searcher) = AhoCorasick::new(&names).ok().filter(|_| !names.is_empty()) else {
        return sites;
    };
    let is_path = |site: &Site| matches!(site.op(), Op::Text(text) if !text.contains(' ') && names.iter().any(|name| text.ends_with(name)));
    for module in modules {
        let parts = searcher
            .find_iter(&*module.text)
            .filter_map(|name| module.part_at(name.start()));
        sites.extend(
            parts
                .dedup()
                .flat_map(|part| module.unit(part).sites())
                .filter(is_path),
        );
    }
    sites
}
