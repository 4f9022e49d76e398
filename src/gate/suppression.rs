//! `prefixlint: ignore[rule] reason` comments.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use strum::VariantArray;

use super::Scope;
use super::known::reach;
use crate::config::{self, unknown_name};
use crate::finding::{Excerpt, Finding, Location};
use crate::input::{Project, Store, absolute, nearest_holding};
use crate::rules::Rule;
use crate::{analysis, reconcile, source, text};

pub(super) const MARKER: &str = "prefixlint:";

/// One rule's name in one comment.
pub(super) struct Suppression {
    /// `None` when the comment names no rule that exists.
    rule: Option<Rule>,
    /// The lines and columns that it speaks for.
    covers: Range<(usize, usize)>,
    /// What to report if it silences nothing.
    pub finding: Finding,
}

impl Suppression {
    fn file(&self) -> &Path {
        &self.finding.location.path
    }

    /// A comment at a related place, such as a step towards the model call, counts only if the
    /// finding affects just one call.
    fn silences(&self, finding: &Finding) -> bool {
        let steps = finding
            .related
            .iter()
            .filter(|_| reach(finding.own_part()) == 1);
        let mut places = std::iter::once(&finding.location).chain(steps.map(|step| &step.location));
        let is_covered = |place: &Location| {
            self.covers.contains(&(place.line, place.column))
                && absolute(&place.path) == absolute(self.file())
        };
        self.rule == Some(finding.rule) && places.any(is_covered)
    }
}

/// Drops the findings that comments silence, and gives the unused suppressions in the `audited` files.
pub(super) fn apply(
    findings: &mut Vec<Finding>,
    store: &dyn Store,
    audited: &BTreeSet<PathBuf>,
) -> Vec<Suppression> {
    let places = findings.iter().flat_map(Finding::places);
    let files: BTreeSet<&PathBuf> = places.map(|place| &place.path).chain(audited).collect();
    let suppressions: Vec<Suppression> = files
        .into_par_iter()
        .flat_map_iter(|path| in_file(store, path))
        .collect();
    let silenced = findings
        .extract_if(.., |finding| {
            suppressions.iter().any(|one| one.silences(finding))
        })
        .collect_vec();
    // A run that judges no diff, or another one, cannot tell whether `prefix-edited` is needed.
    let is_unused = |one: &Suppression| {
        audited.contains(one.file())
            && !is_passed_over(store, one.file())
            && one.rule != Some(Rule::PrefixEdited)
            && !silenced.iter().any(|finding| one.silences(finding))
    };
    suppressions.into_iter().filter(is_unused).collect()
}

/// Adds `unused-suppression` for those that nothing in the rest of the project needs either.
pub(super) fn report_unused(
    findings: &mut Vec<Finding>,
    mut unused: Vec<Suppression>,
    project: &Project,
    scope: Scope,
) {
    let folder = |one: &Suppression| project_beyond(one.file(), scope);
    let folders = unused.iter().filter_map(folder).unique().collect_vec();
    if !folders.is_empty() {
        let roots = scope
            .roots
            .iter()
            .map(|root| absolute(root))
            .chain(folders)
            .collect_vec();
        let files = unused.iter().map(|one| absolute(one.file()));
        let files = files.dedup().collect_vec();
        let whole = analysis::select(project.store, &roots, scope.config);
        let wider = whole.map(|whole| scope.examine(&whole, Some(&files)).findings);
        unused.retain(|one| {
            wider
                .as_ref()
                .is_ok_and(|wider| !wider.iter().any(|finding| one.silences(finding)))
        });
    }
    findings.extend(unused.into_iter().map(|one| one.finding));
    reconcile::sort(findings);
}

/// The folder of the project that `file` is part of, if the run covers less than that.
fn project_beyond(file: &Path, scope: Scope) -> Option<PathBuf> {
    let around = || Some(scope.config.root.clone()).filter(|root| absolute(file).starts_with(root));
    let folder = nearest_holding(file, &[".git", config::FILE_NAME]).or_else(around)?;
    let is_covered = scope
        .roots
        .iter()
        .any(|root| folder.starts_with(absolute(root)));
    (!is_covered).then_some(folder)
}

fn in_file(store: &dyn Store, path: &Path) -> Vec<Suppression> {
    // The analysis has already reported a file that cannot be read.
    let text = source::is_source(path).then(|| store.open(path).and_then(text::read).ok());
    let Some(text) = text.flatten().filter(|text| text.contains(MARKER)) else {
        return Vec::new();
    };
    let at = |offset| Location::at_offset(path, &text, offset);
    let mut suppressions = Vec::new();
    for comment in source::comments(path, &text) {
        let written = text.get(comment.range.clone()).unwrap_or_default();
        for name in rule_names(written) {
            let (start, end) = (at(comment.covers.start), at(comment.covers.end));
            let span = comment.range.start + name.start..comment.range.start + name.end;
            let name = &written[name];
            let rule = name.parse::<Rule>().ok();
            let finding = Finding {
                excerpt: Some(Excerpt::of_line(&text, span.clone())),
                identity: name.to_owned(),
                ..unused(name, rule, at(span.start))
            };
            suppressions.push(Suppression {
                rule,
                covers: (start.line, start.column)..(end.line, end.column),
                finding,
            });
        }
    }
    suppressions
}

fn unused(name: &str, rule: Option<Rule>, place: Location) -> Finding {
    let finding = |message: &str| Finding::new(Rule::UnusedSuppression, place, message);
    match rule {
        Some(rule) => finding(&format!(
            "nothing here gives `{rule}`, so this comment silences nothing"
        )),
        None if name.is_empty() => Finding {
            help: format!("write `{MARKER} ignore[rule-id] reason`"),
            ..finding("this suppression names no rule, so it silences nothing")
        },
        None => Finding {
            help: unknown_name("rule", name, Rule::VARIANTS.iter().map(Into::into)).to_string(),
            ..finding("this suppression names a rule that does not exist")
        },
    }
}

/// Where a comment names the rules to ignore. A directive that names none gives an empty range.
fn rule_names(comment: &str) -> Vec<Range<usize>> {
    let offset = |part: &str| part.as_ptr().addr() - comment.as_ptr().addr();
    let mut names = Vec::new();
    for (start, _) in comment.match_indices(MARKER) {
        let (before, directive) = (&comment[..start], &comment[start + MARKER.len()..]);
        // A comment that quotes the syntax is only talking about it.
        let list = directive.trim_start().strip_prefix("ignore");
        let Some(list) = list.filter(|_| !before.ends_with(['`', '"', '\''])) else {
            continue;
        };
        let bracketed = list
            .trim_start()
            .strip_prefix('[')
            .and_then(|list| list.split_once(']'));
        let list = bracketed.map_or(&list[..0], |(inside, _reason)| {
            inside.trim_end_matches([',', ' '])
        });
        let listed = list.split(',').map(str::trim);
        names.extend(listed.map(|name| offset(name)..offset(name) + name.len()));
    }
    names
}

/// Whether a walk leaves the file unread, so that nothing tells if its comments are needed.
fn is_passed_over(store: &dyn Store, path: &Path) -> bool {
    let text = store.open(path).and_then(text::read);
    text.is_ok_and(|text| source::is_passed_over(path, &text))
}
