//! Remembers what the last `--staged` read of the source. While no change touches any of that, both
//! sides have the same maps and findings, and neither has to be analysed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Scope, suppression};
use crate::analysis;
use crate::config::Config;
use crate::finding::Location;
use crate::input::git::{Difference, Snapshot, Versions};
use crate::input::{Project, absolute};
use crate::os::cache::CacheFile;
use crate::outcome::model_call::{Coverage, ModelCall};
use crate::outcome::{Outcome, Skipped};
use crate::rules::Rule;
use crate::source::{self, Footprint, Shift};

/// How an edit moves a file's lines, if that is all that it does to the findings in source. `texts`
/// gives the version that was analysed, and the edited one.
pub(crate) fn shift(
    footprint: &Footprint,
    path: &Path,
    config: &Config,
    texts: impl FnOnce() -> Option<[String; 2]>,
) -> Option<Shift> {
    footprint.shift(path, &config.source, || texts().filter(are_plain))
}

/// What a suppression covers, and whether it is needed, is no part of a footprint.
fn are_plain(texts: &[String; 2]) -> bool {
    !texts.iter().any(|it| it.contains(suppression::MARKER))
}

/// A file, and the id of its content if it has any.
type Version = (PathBuf, Option<String>);

#[derive(Serialize, Deserialize)]
struct Record {
    versions: Versions,
    selection: Selection,
    footprint: Footprint,
    summary: Summary,
}

/// What a report says of source in which nothing is new. It holds no text of any prompt.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Summary {
    source_files: usize,
    calls: Vec<(Location, String, Coverage)>,
    skipped: Vec<Skipped>,
    pub findings: usize,
}

impl Summary {
    /// Nothing if source could not be read, or if recordings may have joined its findings.
    pub(super) fn of(outcome: &Outcome) -> Option<Self> {
        let skipped = outcome
            .skipped
            .iter()
            .filter(|it| source::is_source(&it.path));
        let is_plain = outcome.recordings == 0 && !skipped.clone().any(|it| it.fatal);
        let call = |it: &ModelCall| (it.location.clone(), it.api.clone(), it.coverage);
        // Only the suppressions in changed files are audited.
        let lasting = outcome.findings.iter().filter(|it| {
            source::is_source(&it.location.path) && it.rule != Rule::UnusedSuppression
        });
        is_plain.then(|| Self {
            source_files: outcome.source_files,
            calls: outcome.distinct_calls().map(call).collect(),
            skipped: skipped.cloned().collect(),
            findings: lasting.count(),
        })
    }

    /// Completes an outcome from which the source was left out.
    pub(super) fn add_to(self, outcome: &mut Outcome) {
        let call = |(location, api, coverage)| ModelCall {
            location,
            api,
            coverage,
            ..ModelCall::default()
        };
        outcome.source_files = self.source_files;
        outcome.model_calls = self.calls.into_iter().map(call).collect();
        outcome.skipped.splice(..0, self.skipped);
    }
}

pub(super) struct Recall<'a> {
    scope: Scope<'a>,
    /// `HEAD` and the index.
    sides: [&'a Snapshot; 2],
    file: CacheFile,
}

impl<'a> Recall<'a> {
    pub(super) fn new(scope: Scope<'a>, sides: [&'a Snapshot; 2]) -> Option<Self> {
        let subject = digest((std::env::current_dir().ok()?, scope.roots));
        let inputs = digest((&scope.config.root, scope.config.digest));
        Some(Self {
            scope,
            sides,
            file: CacheFile::new(subject, inputs)?,
        })
    }

    /// What analysing the source would give, if that is known to be the same on both sides.
    pub(super) fn summary(&self) -> Option<Summary> {
        let record: Record = self.file.read()?;
        let [older, newer] = self.sides.map(|side| self.edits(&record, side));
        let (older, newer) = older.zip(newer)?;
        // Edits gather until the next analysis, and each is compared with the footprint once.
        let file = self.file.beside("edits", digest(&record.versions));
        let mut known: BTreeMap<Version, Shift> = file.read().unwrap_or_default();
        let edits = older.iter().map(|it| (self.sides[0], it));
        let edits = edits.chain(newer.iter().map(|it| (self.sides[1], it)));
        let (mut shifts, mut has_new) = (BTreeMap::new(), false);
        for (side, (version, edit)) in edits.unique_by(|(_, (version, _))| version) {
            let compare = || {
                has_new = true;
                self.compare(&record.footprint, side, edit)
            };
            shifts.insert(version, known.remove(version).or_else(compare)?);
        }
        if has_new {
            _ = file.write(&shifts);
        }
        let mut summary = record.summary.clone();
        summary.source_files += newer.iter().filter(|(_, it)| it.old.is_none()).count();
        summary.source_files -= newer.iter().filter(|(_, it)| it.new.is_none()).count();
        for (place, ..) in &mut summary.calls {
            let path = absolute(&place.path);
            if let Some((version, _)) = newer.iter().find(|(_, edit)| edit.path == path) {
                place.line = shifts.get(version)?.line(place.line)?;
            }
        }
        Some(summary)
    }

    fn compare(&self, footprint: &Footprint, side: &Snapshot, edit: &Difference) -> Option<Shift> {
        let (path, config) = (&edit.path, self.scope.config);
        if edit.old.is_some() && edit.new.is_some() {
            return shift(footprint, path, config, || side.texts(edit));
        }
        let [old, new] = side.texts(edit).filter(are_plain)?;
        let is_ignored = match edit.old {
            Some(_) => footprint.ignores_lost(path, &config.source, old),
            None => footprint.ignores_new(path, &config.source, new),
        };
        is_ignored.then(Shift::default)
    }

    /// The files that a side has edited since the analysis, and the source files that it has gained
    /// or lost. Nothing if that changes what else is read.
    fn edits<'r>(
        &self,
        record: &'r Record,
        side: &'r Snapshot,
    ) -> Option<Vec<(Version, Difference<'r>)>> {
        let differences = side.since(&record.versions)?.into_iter();
        let (mut edits, others): (Vec<_>, Vec<_>) =
            differences.partition(|it| it.old.and(it.new).is_some());
        if others.iter().any(|it| record.footprint.notices(&it.path)) {
            return None;
        }
        if !others.is_empty() {
            let now =
                Selection::of(&analysis::select(side, self.scope.roots, self.scope.config).ok()?);
            let mut moved = &now.files ^ &record.selection.files;
            let (read, unread): (Vec<_>, Vec<_>) = others
                .into_iter()
                .partition(|it| moved.remove(&digest((&it.path, false))));
            edits.extend(read);
            unread
                .iter()
                .all(|it| !record.footprint.lists(&it.path))
                .then_some(())?;
            (moved.is_empty() && now.folders == record.selection.folders).then_some(())?;
        }
        let version = |it: Difference<'r>| ((it.path.clone(), it.new.map(str::to_owned)), it);
        Some(edits.into_iter().map(version).collect())
    }

    /// A cache that cannot be written only makes the next run slower.
    pub(super) fn remember(&self, project: &Project, footprint: Footprint, summary: Summary) {
        let [_, index] = self.sides;
        if let Some(versions) = index.versions() {
            let selection = Selection::of(project);
            _ = self.file.write(&Record {
                versions,
                selection,
                footprint,
                summary,
            });
        }
    }
}

/// Digests of the source files that are read, and of the folders that an import may find a package in.
#[derive(Serialize, Deserialize)]
struct Selection {
    files: BTreeSet<u64>,
    folders: u64,
}

impl Selection {
    fn of(project: &Project) -> Self {
        let source = project
            .files
            .iter()
            .filter(|it| source::is_source(&it.path));
        let read = source.clone().filter(|it| source::is_read(it));
        let folders = source.map(|it| it.path.parent()).sorted().dedup();
        Self {
            files: read
                .map(|it| digest((absolute(&it.path), it.named)))
                .collect(),
            folders: digest(folders.collect_vec()),
        }
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest()
}
