//! Reads source code: finds the model calls, and what varies in the prompts that they send.
//!
//! `lang` lowers each language to `form`, `sinks` finds the calls in that, and `flow` works out what
//! their arguments may be. The checks get the result as `facts`.

mod calls;
mod edits;
pub(crate) mod facts;
mod files;
mod flow;
mod form;
mod lang;
mod literals;
mod memo;
mod program;
mod reading;
mod selection;
mod sinks;

use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;

pub(crate) use lang::comments::{comments, parses};
pub(crate) use literals::{Literal, literals};
pub(crate) use reading::{Unchanged, is_passed_over, is_source};
pub(crate) use selection::{Change, Counterparts, OtherSide};

use crate::input::{InputFile, Project};
use crate::outcome::Skipped;
use crate::rules::source::Declarations;
use facts::Call;
use files::Files;
use flow::{Context, Structure};
use program::{Module, Program};
use sinks::Finder;

/// Values nest as deeply as the analysis lets them, which is more than a thread's usual stack holds.
const STACK_BYTES: usize = 256 << 20;
#[derive(Default)]
pub(crate) struct Survey {
    pub files: usize,
    pub calls: Vec<Call>,
    pub skipped: Vec<Skipped>,
}

/// The model calls in `files`, or those of them that a change can affect.
pub(crate) fn survey(
    project: &Project,
    files: &[InputFile],
    declarations: &Declarations,
    change: Option<Change>,
) -> Survey {
    if files.is_empty() || change.is_some_and(|change| change.paths.is_empty()) {
        return Survey::default();
    }
    match rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()
    {
        Ok(pool) => pool.install(|| survey_in_pool(project, files, declarations, change)),
        Err(error) => Survey {
            skipped: vec![Skipped::failure(&files[0].path, error)],
            ..Survey::default()
        },
    }
}

fn survey_in_pool(
    project: &Project,
    selected: &[InputFile],
    declarations: &Declarations,
    change: Option<Change>,
) -> Survey {
    let (modules, mut skipped) = reading::read(project, selected, change);
    let files = Files::new(project, selected.iter().map(|file| file.path.as_path()));
    let others = OnceLock::new();
    let program = Program::new(&files, &modules, &others);
    let context = Context {
        program: &program,
        structure: &Structure::default(),
        declarations,
    };
    let finder = Finder::new(declarations);
    let calls = match change {
        Some(change) => selection::affected(context, &finder, change),
        None => {
            let named = selected.iter().filter(|file| file.named);
            selection::all(
                context,
                &finder,
                &named.map(|file| file.path.clone()).collect_vec(),
            )
        }
    };
    let damaged = modules
        .par_iter()
        .filter(|module| has_unread_prompt(module, &finder));
    let reason = "it has syntax that could not be parsed, so it was checked only in part";
    skipped.par_extend(damaged.map(|module| Skipped::warning(&module.path, reason)));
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
