//! Judges a change: both sides are analysed by one config, and only what is new counts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::known::{Known, Pool};
use super::recall::{Recall, Summary};
use super::{Judged, Scope, drop_ignored, examined, markers, regression, restated, suppression};
use crate::analysis::Options;
use crate::checks::diff::{EditedPrefix, prefix_edited};
use crate::finding::{Finding, Location, Related};
use crate::input::git::{Change, Sides};
use crate::input::{InputFile, Project};
use crate::outcome::{Outcome, Skipped};
use crate::rules::{Rule, Severity};
use crate::source::{Footprint, Parsed, Sharing};
use crate::text::humanize::count;
use crate::{analysis, reconcile, source, text};

/// An edited line is looked for in this many bytes of a file, which is more than any prompt has.
const SEARCHED: u64 = 4 << 20;

struct Diff<'a> {
    scope: Scope<'a>,
    change: &'a Change,
    changed: BTreeSet<PathBuf>,
    /// The new path for each old one.
    renames: BTreeMap<PathBuf, PathBuf>,
    parsed: Parsed,
}

pub(super) fn judge(scope: Scope, sides: Sides) -> Result<Judged> {
    let change = Change::read(sides, scope.roots)?;
    let mut judged = judge_change(scope, &change)?;
    // A merge brings in nothing new with a fault that its other parent has.
    if matches!(sides, Sides::Staged) && !judged.outcome.findings.is_empty() && change.is_merge() {
        let other = judge_change(scope, &Change::read(Sides::Merged, scope.roots)?)?
            .outcome
            .findings;
        let is_old = |finding: &mut Finding| {
            !other
                .iter()
                .any(|it| (it.rule, &it.location) == (finding.rule, &finding.location))
        };
        judged
            .earlier
            .extend(judged.outcome.findings.extract_if(.., is_old));
    }
    Ok(judged)
}

fn judge_change(scope: Scope, change: &Change) -> Result<Judged> {
    let (project, unstaged) = select_newer(scope, change)?;
    let mut changed = change.paths(scope.roots);
    // A file that git ignores is new too, once it is named or opted in.
    let selected = project.files.par_iter().map(|file| &file.path);
    changed.par_extend(selected.filter(|path| !change.had(path)).cloned());
    let diff = Diff {
        parsed: Parsed::default(),
        scope,
        change,
        changed,
        renames: change.renames(scope.roots).into_iter().collect(),
    };
    let sides = change.snapshots().filter(|_| scope.uses_cache);
    let recall = sides.and_then(|sides| Recall::new(scope, sides));
    let recalled = recall.as_ref().and_then(Recall::summary);
    let mut judged = match recalled.and_then(|summary| diff.judge_all_but_source(&project, summary))
    {
        Some(judged) => judged,
        None => diff.judge(&project, recall.as_ref())?,
    };
    judged.outcome.skipped.extend(unstaged);
    Ok(judged)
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
    /// Nothing if a recording has a finding, which the source may then have to explain.
    fn judge_all_but_source(&self, project: &Project, summary: Summary) -> Option<Judged> {
        let mut outcome = self.examine(&without_source(project), None);
        let before = match outcome.findings.is_empty() {
            true => Outcome::default(),
            false if outcome.recordings > 0 => return None,
            false => self.examine_older(&without_source(&self.select_older(project).ok()?)),
        };
        self.scope
            .waive(&mut outcome.findings, project, &BTreeSet::new());
        let examined = &examined(project, &outcome) & &self.changed;
        let mut judged = self.compare(project, &before, outcome, examined);
        let earlier = judged.earlier.len() + summary.findings;
        judged.outcome.notices.push(self.notice(earlier));
        summary.add_to(&mut judged.outcome);
        Some(judged)
    }

    fn judge(&self, project: &Project, recall: Option<&Recall>) -> Result<Judged> {
        let (sender, footprints) = mpsc::channel();
        // The sides wait for each other only over the files that they share.
        let (mut outcome, before) = std::thread::scope(|scope| {
            let before =
                scope.spawn(|| anyhow::Ok(self.examine_older(&self.select_older(project)?)));
            (
                self.examine(project, recall.map(|_| &sender)),
                before.join(),
            )
        });
        let before = before.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let examined = &examined(project, &outcome) & &self.changed;
        self.scope.waive(&mut outcome.findings, project, &examined);
        if let Some((recall, footprint)) = recall.zip(footprints.try_recv().ok())
            && let Some(summary) = Summary::of(&outcome)
        {
            recall.remember(project, footprint, summary);
        }
        let mut judged = self.compare(project, &before, outcome, examined);
        judged
            .outcome
            .notices
            .push(self.notice(judged.earlier.len()));
        Ok(judged)
    }

    /// Leaves in the newer side's outcome only what is new.
    fn compare(
        &self,
        project: &Project,
        before: &Outcome,
        mut outcome: Outcome,
        examined: BTreeSet<PathBuf>,
    ) -> Judged {
        let known = before
            .findings
            .iter()
            .flat_map(Finding::parts)
            .map(|part| self.known(part));
        let mut pool = Pool::new(known.collect());
        let mut earlier = pool.excuse(&mut outcome.findings);
        let gone = before
            .findings
            .iter()
            .flat_map(Finding::parts)
            .zip(pool.spent())
            .filter(|(_, spent)| !**spent);
        earlier.extend(restated::moved(
            gone.map(|(finding, _)| finding).collect(),
            &mut outcome.findings,
        ));
        let is_old = |new: &mut Finding| {
            restated::is_only_surer(new, &before.findings)
                || restated::is_only_seen_further(new, before, &outcome.model_calls)
        };
        earlier.extend(outcome.findings.extract_if(.., is_old));
        self.compare_maps(project, before, &mut outcome);
        let edits = self.prefix_edits(project, before, &outcome);
        outcome.findings.extend(edits);
        reconcile::sort(&mut outcome.findings);
        Judged {
            outcome,
            earlier,
            examined,
        }
    }

    fn examine(&self, project: &Project, footprints: Option<&Sender<Footprint>>) -> Outcome {
        let changed = self.changed.iter().cloned().collect_vec();
        let options = Options {
            changed: Some(&changed),
            sharing: Some(Sharing {
                parsed: &self.parsed,
                changed: &changed,
                footprints,
            }),
            ..self.scope.options
        };
        analysis::examine(project, self.scope.config, options)
    }

    fn examine_older(&self, project: &Project) -> Outcome {
        let mut outcome = self.examine(project, None);
        let examined = &examined(project, &outcome) & &self.changed;
        let unused = suppression::apply(&mut outcome.findings, project.store, &examined);
        (outcome.findings).extend(unused.into_iter().map(|unused| unused.finding));
        drop_ignored(&mut outcome.findings, self.scope.config);
        outcome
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

    fn compare_maps(&self, project: &Project, before: &Outcome, after: &mut Outcome) {
        let pairs = regression::pairs(&before.model_calls, &after.model_calls, &self.renames);
        let mut regressions = pairs
            .iter()
            .flat_map(|pair| pair.regressions())
            .collect_vec();
        markers::doubt_losses(&mut regressions, before, after);
        markers::escalate(&mut after.findings, &before.marker_sites);
        let is_of_marker = |it: &Finding| {
            matches!(
                it.rule,
                Rule::MissingBreakpoint | Rule::BreakpointOnVolatile
            )
        };
        let blocks = |it: &Finding| it.severity > Severity::Note && is_of_marker(it);
        if !regressions.iter().any(is_of_marker) && !after.findings.iter().any(blocks) {
            let is_there = |place: &Location| project.store.entry(&place.path).is_ok();
            regressions.extend(markers::lost(before, after, &self.changed, is_there));
        }
        self.scope
            .waive(&mut regressions, project, &BTreeSet::new());
        after.reuse_changes = pairs
            .iter()
            .filter_map(|pair| pair.change())
            .unique_by(|it| it.location.clone())
            .collect();
        regression::add(&mut after.findings, regressions);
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

fn without_source<'a>(project: &Project<'a>) -> Project<'a> {
    let others = project
        .files
        .iter()
        .filter(|file| !source::is_source(&file.path));
    Project {
        files: others.cloned().collect(),
        ..*project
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
