//! All that a survey has read. An edit that changes none of it leaves every map as it is, a few lines
//! up or down at most, so nothing has to be analysed again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::files::FileReads;
use super::ir::Matching;
use super::map::{self, Finder};
use super::reading::{is_read, module_of};
use super::resolve::{Asked, Comparison, Module, Section, Trace, Unit};
use super::shift::Shift;
use super::signs::{may_hide_prompt, names_option};
use crate::input::{InputFile, absolute};
use crate::notebook::is_notebook;
use crate::rules::source::Declarations;

/// It holds paths, hashes of names and a few bits for each node, and none of the code's text.
#[derive(Serialize, Deserialize)]
pub(crate) struct Footprint {
    /// By absolute path. A file that was opened and passed over has none.
    traces: BTreeMap<PathBuf, Option<Trace>>,
    /// What was asked of all the files in each language.
    asked: BTreeMap<String, Asked>,
    files: FileReads,
}

impl Footprint {
    pub(super) fn of(
        selected: &[InputFile],
        modules: &[&Module],
        asked: impl IntoIterator<Item = (&'static str, Asked)>,
        files: FileReads,
    ) -> Self {
        let opened = selected.iter().filter(|file| is_read(file));
        let mut traces: BTreeMap<_, _> = opened.map(|file| (absolute(&file.path), None)).collect();
        traces.par_extend(
            modules
                .par_iter()
                .map(|it| (absolute(&it.path), Some(it.trace()))),
        );
        Self {
            traces,
            asked: asked
                .into_iter()
                .map(|(language, asked)| (language.to_owned(), asked))
                .collect(),
            files,
        }
    }

    /// Whether it would matter that a file which is not surveyed itself has come or gone.
    pub(crate) fn notices(&self, path: &Path) -> bool {
        self.files.notices(&absolute(path))
    }

    /// How an edit moves a file's lines, if that is all that it does to the survey. `texts` gives
    /// the version that was surveyed, and the edited one.
    pub(crate) fn shift(
        &self,
        path: &Path,
        declarations: &Declarations,
        texts: impl FnOnce() -> Option<[String; 2]>,
    ) -> Option<Shift> {
        let trace = match self.traces.get(&absolute(path)) {
            _ if self.files.loads(&absolute(path)) => return None,
            Some(trace) => trace.as_ref().filter(|_| !is_notebook(path))?,
            None => return Some(Shift::default()),
        };
        let [old, new] = texts()?.map(|text| module_of(&trace.path, text.into(), false)?.ok());
        let (old, new, nothing) = (old?, new?, Asked::default());
        let asked = self.asked.get(old.language.table).unwrap_or(&nothing);
        let comparison = Comparison::new(&old, &new, trace, asked);
        let finder = Finder::new(declarations);
        let candidates = finder.sections(&old);
        // Those of the sections that had a syntax error which still have one.
        let mut damaged = trace.damaged.clone();
        let is_same = comparison.has_same_answers()
            && has_same_words(&comparison, &candidates, &finder)
            && comparison.has_same_graphs(|matching, section, units @ [_, new]| {
                damaged.retain(|it| *it != section);
                damaged.extend(new.graph.has_error.then_some(section));
                match candidates.iter().any(|(own, _)| *own == section) {
                    true => pair_sinks(matching, units, &finder),
                    false => Some(()),
                }
            });
        let is_reported =
            |module, damaged: &[Section]| !damaged.is_empty() && may_hide_prompt(module, &finder);
        let is_alike = is_same && is_reported(&old, &trace.damaged) == is_reported(&new, &damaged);
        (is_alike && !new.has_panicked()).then_some(comparison.shift)
    }
}

/// Repeats the searches that read a file's whole text.
fn has_same_words(
    comparison: &Comparison,
    candidates: &[(Section, bool)],
    finder: &Finder,
) -> bool {
    let (old, new) = (comparison.old, comparison.new);
    let renumbered = |&(section, needs_join)| Some((comparison.section(section)?, needs_join));
    let marking = map::marker_sections(old).into_iter();
    let tests: [fn(&Module) -> bool; 3] = [map::names_marker, map::names_type, names_option];
    candidates
        .iter()
        .map(renumbered)
        .eq(finder.sections(new).into_iter().map(Some))
        && marking
            .map(|it| comparison.section(it))
            .eq(map::marker_sections(new).into_iter().map(Some))
        && tests.iter().all(|test| test(old) == test(new))
}

fn pair_sinks<'p>(
    matching: &mut Matching,
    units: [Unit<'p>; 2],
    finder: &Finder<'p>,
) -> Option<()> {
    let [(old, forms), (new, new_forms)]: [(Vec<_>, Vec<_>); 2] = units.map(|unit| {
        finder
            .sinks_in(unit)
            .into_iter()
            .map(|it| it.identity())
            .unzip()
    });
    (forms == new_forms).then(|| matching.found(old, new))?
}
