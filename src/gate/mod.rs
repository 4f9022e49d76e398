//! Decides which findings count: those that nobody has waived, and that were not there before.

pub(crate) mod against;
pub(crate) mod baseline;
mod diff;
pub(crate) mod fix;
pub(crate) mod hit_rate;
mod ignore;
mod known;
mod markers;
pub(crate) mod recall;
mod regression;
mod restated;
mod suppression;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

pub(crate) use self::ignore::ignore_comment;

use crate::analysis::{self, Options};
use crate::config::{Config, Level};
use crate::finding::Finding;
use crate::input::git::Sides;
use crate::input::{Project, WorkTree};
use crate::outcome::Outcome;

/// What a run is asked to check.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub roots: &'a [PathBuf],
    pub config: &'a Config,
    /// Its `changed` and `sharing` are the gate's to set.
    pub options: Options<'a>,
    /// Count only what this change brings.
    pub sides: Option<Sides<'a>>,
    /// What was read of the source may be kept on disk for the next `--staged`.
    pub uses_cache: bool,
}

/// The findings that count. They keep the severity of their evidence until `apply_levels`, so that
/// raising a rule in config makes no old finding new.
pub(crate) struct Judged {
    pub outcome: Outcome,
    /// The findings that a diff's older side has too.
    earlier: Vec<Finding>,
    /// The files that were examined in full.
    examined: BTreeSet<PathBuf>,
}

impl Scope<'_> {
    pub(crate) fn judge(self) -> Result<Judged> {
        match self.sides {
            Some(sides) => diff::judge(self, sides),
            None => Ok(self.judge_project(&analysis::select(&WorkTree, self.roots, self.config)?)),
        }
    }

    /// Judges the whole of a project that is already selected.
    pub(crate) fn judge_project(self, project: &Project) -> Judged {
        let mut outcome = self.examine(project, None);
        let opted_in = self
            .roots
            .iter()
            .flat_map(|root| self.config.recordings.starts_within(root));
        for missing in opted_in.filter(|start| project.store.entry(start).is_err()) {
            outcome.notice(&format!(
                "`recordings` in the config names {}, which is not there.",
                missing.display()
            ));
        }
        outcome
            .notices
            .extend(analysis::unreadable_folders(project, self.roots));
        let examined = examined(project, &outcome);
        self.waive(&mut outcome.findings, project, &examined);
        Judged {
            outcome,
            earlier: Vec::new(),
            examined,
        }
    }

    /// Drops what comments and config waive, and reports the needless comments in the `audited` files.
    fn waive(self, findings: &mut Vec<Finding>, project: &Project, audited: &BTreeSet<PathBuf>) {
        let unused = suppression::apply(findings, project.store, audited);
        suppression::report_unused(findings, unused, project, self);
        drop_ignored(findings, self.config);
    }

    fn examine(self, project: &Project, changed: Option<&[PathBuf]>) -> Outcome {
        analysis::examine(
            project,
            self.config,
            Options {
                changed,
                ..self.options
            },
        )
    }
}

fn examined(project: &Project, outcome: &Outcome) -> BTreeSet<PathBuf> {
    let selected = project.files.iter().filter(|file| !file.in_tests);
    let mut examined: BTreeSet<PathBuf> = selected.map(|file| file.path.clone()).collect();
    for skipped in &outcome.skipped {
        examined.remove(&skipped.path);
    }
    examined
}

/// Applies suppression comments, per-path ignores and rule levels to findings that did not come
/// from `Scope::judge`.
pub(crate) fn apply_config(findings: &mut Vec<Finding>, config: &Config) {
    suppression::apply(findings, &WorkTree, &BTreeSet::new());
    drop_ignored(findings, config);
    apply_levels(findings, config);
}

fn drop_ignored(findings: &mut Vec<Finding>, config: &Config) {
    findings.retain(|finding| {
        let ignored_here = config.per_path_ignores.iter().any(|(patterns, rules)| {
            rules.contains(&finding.rule) && patterns.matches(&finding.location.path)
        });
        !ignored_here && config.rules.get(&finding.rule) != Some(&Level::Off)
    });
}

/// Gives each finding the severity that config asks for.
pub(crate) fn apply_levels(findings: &mut [Finding], config: &Config) {
    for finding in findings {
        let level = config.rules.get(&finding.rule);
        if let Some(severity) = level.and_then(|level| level.severity()) {
            finding.severity = severity;
        }
    }
}
