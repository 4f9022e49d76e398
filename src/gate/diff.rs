//! Judges a change: both sides are analysed by one config, and only what is new counts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::known::{Known, Pool};
use super::{Judged, Scope, drop_ignored, examined, suppression};
use crate::analysis::Options;
use crate::checks::diff::{EditedPrefix, prefix_edited};
use crate::finding::{Finding, Location, Related};
use crate::input::git::{Change, Sides};
use crate::input::{InputFile, Project, Store};
use crate::outcome::{Outcome, Skipped, StableContent};
use crate::prompt::tokens;
use crate::rules::Rule;
use crate::source::{Counterparts, OtherSide, Unchanged};
use crate::words::count;
use crate::{analysis, reconcile, source, text};

/// An edited line is looked for in this many bytes of a file, which is more than any prompt has.
const SEARCHED: u64 = 4 << 20;

struct Diff<'a> {
    scope: Scope<'a>,
    change: &'a Change,
    changed: BTreeSet<PathBuf>,
    /// The new path for each old one.
    renames: BTreeMap<PathBuf, PathBuf>,
    /// The texts of the files of which only the edited parts are followed.
    older: Counterparts,
    newer: Counterparts,
    unchanged: Unchanged,
}

pub(super) fn judge(scope: Scope, sides: Sides) -> Result<Judged> {
    let change = Change::read(sides, scope.roots)?;
    let (project, unstaged) = select_newer(scope, &change)?;
    let mut changed = change.paths(scope.roots);
    // A file that git ignores is new too, once it is named or opted in.
    let selected = project.files.iter().map(|file| &file.path);
    changed.extend(selected.filter(|path| !change.had(path)).cloned());
    let (older, newer) = texts_of_edited(&change, &changed);
    let mut diff = Diff {
        older,
        newer,
        unchanged: Unchanged::default(),
        scope,
        change: &change,
        changed,
        renames: change.renames(scope.roots).into_iter().collect(),
    };
    let mut judged = diff.judge(&project)?;
    let findings = &judged.outcome.findings;
    // A recorded fault is as new as its cause, which only the source that it was traced to can tell.
    let recorded = findings
        .iter()
        .filter(|finding| !source::is_source(&finding.location.path));
    let traced = recorded
        .flat_map(Finding::places)
        .map(|place| place.path.clone());
    let traced = traced.filter(|path| source::is_source(path)).collect_vec();
    // Only whole files tell whether a cause that was there already has come to reach more calls.
    let needs_whole_files =
        !diff.older.is_empty() && findings.iter().any(|finding| diff.has_old_cause(finding));
    if needs_whole_files || !traced.is_empty() {
        diff.changed.extend(traced);
        (diff.older, diff.newer) = Default::default();
        judged = diff.judge(&project)?;
    }
    judged.outcome.skipped.extend(unstaged);
    Ok(judged)
}

/// The older and newer text of each edited source file. One with a suppression is left out, since
/// only all of its findings tell whether that is needed.
fn texts_of_edited(change: &Change, changed: &BTreeSet<PathBuf>) -> (Counterparts, Counterparts) {
    let edited = changed.iter().filter(|path| source::is_source(path));
    let texts = edited.filter_map(|path| {
        let text = |store: &dyn Store| {
            let text = text::read(store.open(path).ok()?).ok()?;
            (!text.contains(suppression::MARKER)).then(|| (path.clone(), text))
        };
        let older = match change.had(path) {
            true => text(change.before()),
            false => Some((path.clone(), String::new())),
        };
        older.zip(text(change.after()))
    });
    texts.unzip()
}

/// The newer side's files, and the named files that the index does not hold.
fn select_newer<'a>(scope: Scope, change: &'a Change) -> Result<(Project<'a>, Vec<Skipped>)> {
    let (mut roots, mut unstaged) = (Vec::new(), Vec::new());
    for root in scope.roots {
        let is_mistyped = || change.before().entry(root).is_err() && !root.exists();
        if change.after().entry(root).is_ok() || is_mistyped() {
            roots.push(root.clone());
        } else if root.is_file() {
            unstaged.push(Skipped::warning(root, "not staged, so not checked"));
        }
    }
    let mut project = analysis::select(change.after(), &roots, scope.config)?;
    let is_ours = |file: &InputFile| !change.is_in_nested_repository(&file.path);
    project.files.retain(is_ours);
    Ok((project, unstaged))
}

impl Diff<'_> {
    fn judge(&self, project: &Project) -> Result<Judged> {
        let mut outcome = self.examine(project, &self.changed, Some(&self.older));
        let mut examined = &examined(project, &outcome) & &self.changed;
        examined.retain(|path| !self.older.contains_key(path));
        self.scope.waive(&mut outcome.findings, project, &examined);

        let mut earlier = Vec::new();
        if !outcome.findings.is_empty() || !outcome.stable_content.is_empty() {
            let before = std::thread::scope(|threads| {
                // An edit's note needs the tokenizer, which takes as long to load as a side to read.
                if outcome
                    .stable_content
                    .iter()
                    .any(|content| self.seems_edited(content))
                {
                    threads.spawn(tokens::load);
                }
                self.examine_older(project, &outcome.findings)
            })?;
            let known = before
                .findings
                .iter()
                .flat_map(Finding::parts)
                .map(|part| self.known(part));
            earlier = Pool::new(known.collect()).excuse(&mut outcome.findings);
            self.recount(project, &mut outcome.findings);
            let edits = self.prefix_edits(project, &before, &outcome);
            outcome.findings.extend(edits);
            reconcile::sort(&mut outcome.findings);
        }
        outcome.notices.push(self.notice(earlier.len()));
        Ok(Judged {
            outcome,
            earlier,
            examined,
        })
    }

    fn examine(
        &self,
        project: &Project,
        changed: &BTreeSet<PathBuf>,
        counterparts: Option<&Counterparts>,
    ) -> Outcome {
        let changed = changed.iter().cloned().collect_vec();
        let options = Options {
            changed: Some(&changed),
            other_side: counterparts.map(|counterparts| OtherSide {
                counterparts,
                unchanged: &self.unchanged,
            }),
            ..self.scope.options
        };
        analysis::examine(project, self.scope.config, options)
    }

    fn seems_edited(&self, content: &StableContent) -> bool {
        content.pieces.iter().any(|(place, piece)| {
            let older = self.older.get(&place.path);
            older.is_some_and(|older| piece.lines().any(|line| !older.contains(line.trim())))
        })
    }

    fn has_old_cause(&self, finding: &Finding) -> bool {
        let Location { path, line, .. } = &finding.location;
        let is_old_line = match self.older.get(path).zip(self.newer.get(path)) {
            Some((older, newer)) => newer
                .lines()
                .nth(line.saturating_sub(1))
                .is_none_or(|line| older.contains(line.trim())),
            None => !self.changed.contains(path),
        };
        is_old_line && source::is_source(path) && finding.rule != Rule::PrefixEdited
    }

    /// For a cause in an unchanged file, only the calls that the change affects have been counted.
    /// The report and a baseline need them all.
    fn recount(&self, project: &Project, findings: &mut [Finding]) {
        let files = findings.iter().map(|finding| &finding.location.path);
        let unchanged =
            files.filter(|path| source::is_source(path) && !self.changed.contains(*path));
        let unchanged: BTreeSet<PathBuf> = unchanged.cloned().collect();
        if unchanged.is_empty() || !self.older.is_empty() {
            return;
        }
        for whole in self.examine(project, &unchanged, None).findings {
            let is_same = |finding: &&mut Finding| {
                finding.rule == whole.rule && finding.location == whole.location
            };
            if let Some(finding) = findings.iter_mut().find(is_same) {
                let cause = match finding.merged_from.first_mut() {
                    Some(cause) => cause,
                    None => finding,
                };
                cause.occurrences = cause.occurrences.max(whole.parts()[0].occurrences);
            }
        }
    }

    fn examine_older(&self, newer: &Project, findings: &[Finding]) -> Result<Outcome> {
        let project = self.select_older(newer)?;
        // A new import can draw the analysis to an old finding, which this side must then see too.
        let untouched = findings.iter().filter(|finding| !self.touches(finding));
        let mut wanted = self.changed.clone();
        wanted.extend(untouched.map(|finding| finding.location.path.clone()));
        let mut outcome = self.examine(&project, &wanted, Some(&self.newer));
        let examined = &examined(&project, &outcome) & &self.changed;
        let unused = suppression::apply(&mut outcome.findings, project.store, &examined);
        (outcome.findings).extend(unused.into_iter().map(|unused| unused.finding));
        drop_ignored(&mut outcome.findings, self.scope.config);
        Ok(outcome)
    }

    /// The newer side's selection as it was: only a changed file may be on one side alone.
    fn select_older(&self, newer: &Project) -> Result<Project<'_>> {
        let (store, config) = (self.change.before(), self.scope.config);
        let roots = self.scope.roots.iter().cloned();
        let roots = roots.filter(|root| store.entry(root).is_ok()).collect_vec();
        let newer_file = |path: &Path| {
            let place = newer.files.binary_search_by_key(&path, |file| &file.path);
            place.ok().map(|place| &newer.files[place])
        };
        let mut project = analysis::select(store, &roots, config)?;
        project
            .files
            .retain(|file| match self.changed.contains(&file.path) {
                true => self.change.had(&file.path),
                false => newer_file(&file.path).is_some(),
            });
        let moved_in = self.renames.iter().filter_map(|(old, new)| {
            let file = newer_file(new).filter(|_| !config.exclude.matches(old))?;
            Some(InputFile {
                path: old.clone(),
                ..file.clone()
            })
        });
        project.files.extend(moved_in);
        project.files.sort_by(|a, b| a.path.cmp(&b.path));
        project.files.dedup_by(|a, b| a.path == b.path);
        Ok(project)
    }

    fn touches(&self, finding: &Finding) -> bool {
        finding
            .places()
            .any(|place| self.changed.contains(&place.path))
    }

    fn known(&self, finding: &Finding) -> Known {
        let path = &finding.location.path;
        let present_name = self.renames.get(path).unwrap_or(path);
        Known::of(finding, present_name, self.touches(finding))
    }

    fn prefix_edits(&self, project: &Project, before: &Outcome, after: &Outcome) -> Vec<Finding> {
        let edits = prefix_edited(&before.stable_content, &after.stable_content, &self.renames);
        // Where the edit is itself a new fault, that finding says all that there is to say.
        let is_explained = |edit: &Finding| {
            after.findings.iter().any(|fault| {
                fault.layer == edit.layer
                    && fault
                        .places()
                        .any(|place| edit.places().any(|own| own.path == place.path))
            })
        };
        let mut findings = (edits.into_iter().map(|edit| self.pinpoint(edit, project)))
            .filter(|edit| !is_explained(edit))
            .collect();
        self.scope.waive(&mut findings, project, &BTreeSet::new());
        findings
    }

    /// Moves the finding from where the text starts, or is loaded, to the edit itself.
    fn pinpoint(&self, edit: EditedPrefix, project: &Project) -> Finding {
        let start = edit.finding.location.clone();
        // The opening quotes may stand on a line of their own, which the value leaves out.
        let first = start.line + edit.lines_down;
        let in_place = find_edit(&edit, project, &start.path, first..first + 3);
        let is_loaded = in_place.is_none() && source::is_source(&start.path);
        let mut templates = self
            .changed
            .iter()
            .filter(|path| is_loaded && !source::is_source(path));
        let in_template = templates.find_map(|path| find_edit(&edit, project, path, 1..usize::MAX));
        let mut finding = edit.finding;
        if in_template.is_some() {
            finding.related.push(Related {
                location: start.clone(),
                message: "loaded here".to_owned(),
                excerpt: None,
            });
        }
        finding.location = in_place.or(in_template).unwrap_or(start);
        finding
    }

    fn notice(&self, earlier: usize) -> String {
        let compared = format!("Only what is new since {} counts", self.change.base_name);
        match earlier {
            0 => format!("{compared}."),
            _ => format!("{compared}: {} left out.", count(earlier, "older finding")),
        }
    }
}

/// Where these `lines` of a file spell the edited line as it is sent.
fn find_edit(
    edit: &EditedPrefix,
    project: &Project,
    path: &Path,
    lines: Range<usize>,
) -> Option<Location> {
    let file = project
        .store
        .open(path)
        .ok()
        .filter(|_| !edit.line.is_empty())?;
    let written = BufReader::new(text::decode(file.take(SEARCHED))).lines();
    let numbered = (1..lines.end).zip(written.map_while(Result::ok));
    numbered
        .skip(lines.start.saturating_sub(1))
        .find_map(|(line, written)| {
            let (before, _) = written.split_once(&edit.line)?;
            Some(Location {
                path: path.to_owned(),
                line,
                column: before.chars().count() + edit.unchanged + 1,
            })
        })
}
