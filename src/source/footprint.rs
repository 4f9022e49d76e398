//! All that a survey has read. An edit that changes none of it leaves every map as it is, a few lines
//! up or down at most, so nothing has to be analysed again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::files::{FileReads, is_surely_loaded};
use super::ir::Matching;
use super::map::{self, Finder};
use super::reading::{is_passed_over, is_read, module_of};
use super::resolve::{Asked, Comparison, Module, Section, Trace, Unit};
use super::shift::Shift;
use super::signs::{self, may_hide_prompt, names_option};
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
        (modules, imported): (&[Arc<Module>], &[Module]),
        asked: impl IntoIterator<Item = (&'static str, Asked)>,
        files: FileReads,
    ) -> Self {
        let opened = selected.iter().filter(|file| is_read(file));
        let mut traces: BTreeMap<_, _> = opened.map(|file| (absolute(&file.path), None)).collect();
        let own = modules.par_iter().map(|it| it.trace(false));
        let all = own.chain(imported.par_iter().map(|it| it.trace(true)));
        traces.par_extend(all.map(|it| (absolute(&it.path), Some(it))));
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

    /// The same, where it is no file that a walk would give the survey.
    pub(crate) fn lists(&self, path: &Path) -> bool {
        self.files.lists(&absolute(path))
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
            Some(trace) => trace,
            None => return Some(Shift::default()),
        };
        let texts = texts()?;
        let [was_passed_over, is_passed_over] = texts.each_ref().map(|it| is_passed_over(path, it));
        match trace {
            _ if was_passed_over != is_passed_over => None,
            Some(trace) => self.compare(trace, declarations, texts),
            None => is_passed_over.then(Shift::default),
        }
    }

    /// Whether the survey is the same with this further file, which no import or search has looked for.
    pub(crate) fn ignores_new(
        &self,
        path: &Path,
        declarations: &Declarations,
        text: String,
    ) -> bool {
        let is_plain = !is_passed_over(path, &text) && !signs::may_be_sign(&text);
        let trace = match self.lists(path) {
            true => Trace::joining(path, self.package_of(path)),
            false => Some(Trace::unread(path)),
        };
        is_plain
            && self.reads_more_than_samples()
            && trace.is_some_and(|it| {
                self.compare(&it, declarations, [String::new(), text])
                    .is_some()
            })
    }

    fn package_of(&self, path: &Path) -> Vec<&Trace> {
        let path = absolute(path);
        let is_beside =
            |other: &Path| (other.parent(), other.extension()) == (path.parent(), path.extension());
        let traces = self.traces.iter().filter(|(other, _)| is_beside(other));
        traces.filter_map(|(_, trace)| trace.as_ref()).collect()
    }

    /// Whether it is the same without this one.
    pub(crate) fn ignores_lost(
        &self,
        path: &Path,
        declarations: &Declarations,
        text: String,
    ) -> bool {
        let trace = self.traces.get(&absolute(path)).and_then(Option::as_ref);
        let unparsed = trace
            .filter(|it| !it.is_parsed() && !self.lists(path) && self.reads_more_than_samples());
        unparsed.is_some_and(|it| {
            self.compare(it, declarations, [text, String::new()])
                .is_some()
        })
    }

    /// Samples are judged otherwise where they are all the code, which one file could then decide.
    fn reads_more_than_samples(&self) -> bool {
        let mut traces = self.traces.values().flatten();
        traces.any(|it| it.is_parsed() && !it.is_imported && !map::is_sample(&it.path))
    }

    fn compare(
        &self,
        trace: &Trace,
        declarations: &Declarations,
        texts: [String; 2],
    ) -> Option<Shift> {
        let is_read = |text: &String| {
            !is_notebook(&trace.path) && (!trace.is_imported || is_surely_loaded(text))
        };
        let [old, new] = texts
            .map(|text| module_of(&trace.path, Some(text).filter(is_read)?.into(), true)?.ok());
        let (old, new, nothing) = (old?, new?, Asked::default());
        let asked = self.asked.get(old.language.table).unwrap_or(&nothing);
        let mut comparison = Comparison::new(&old, &new, trace, asked);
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
    (forms == new_forms).then(|| matching.found(old.concat(), new.concat()))?
}
