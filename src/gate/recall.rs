//! Remembers what the last `--staged` read of the source. While no change touches any of that, both
//! sides have the same maps and findings, and neither has to be analysed.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use itertools::{Either, Itertools};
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
    // What a suppression covers, and whether it is needed, is no part of a footprint.
    let is_plain = |texts: &[String; 2]| !texts.iter().any(|it| it.contains(suppression::MARKER));
    footprint.shift(path, &config.source, || texts().filter(is_plain))
}

/// A file, and the id of its content.
type Version = (PathBuf, String);

#[derive(Serialize, Deserialize)]
struct Record {
    versions: Versions,
    selection: u64,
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
            calls: outcome.model_calls.iter().map(call).collect(),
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
                shift(&record.footprint, &edit.path, self.scope.config, || {
                    side.texts(edit)
                })
            };
            shifts.insert(version, known.remove(version).or_else(compare)?);
        }
        if has_new {
            _ = file.write(&shifts);
        }
        let mut summary = record.summary.clone();
        for (place, ..) in &mut summary.calls {
            let path = absolute(&place.path);
            if let Some((version, _)) = newer.iter().find(|(_, edit)| edit.path == path) {
                place.line = shifts.get(version)?.line(place.line)?;
            }
        }
        Some(summary)
    }

    /// The files in which a side differs from what was analysed, unless one that matters has come or gone.
    fn edits<'r>(
        &self,
        record: &'r Record,
        side: &'r Snapshot,
    ) -> Option<Vec<(Version, Difference<'r>)>> {
        let differences = side.since(&record.versions)?.into_iter();
        let (edited, others): (Vec<_>, Vec<_>) =
            differences.partition_map(|it| match it.edited_to() {
                Some(id) => Either::Left(((it.path.clone(), id.to_owned()), it)),
                None => Either::Right(it),
            });
        let is_noticed = others.iter().any(|it| record.footprint.notices(&it.path));
        let is_selected_alike = || {
            let project = analysis::select(side, self.scope.roots, self.scope.config);
            project.is_ok_and(|project| selection(&project) == record.selection)
        };
        (!is_noticed && (others.is_empty() || is_selected_alike())).then_some(edited)
    }

    /// A cache that cannot be written only makes the next run slower.
    pub(super) fn remember(&self, project: &Project, footprint: Footprint, summary: Summary) {
        let [_, index] = self.sides;
        if let Some(versions) = index.versions() {
            let selection = selection(project);
            _ = self.file.write(&Record {
                versions,
                selection,
                footprint,
                summary,
            });
        }
    }
}

/// The source files that are read, and the folders that an import may find a package in.
fn selection(project: &Project) -> u64 {
    let source = project
        .files
        .iter()
        .filter(|it| source::is_source(&it.path));
    let read = source.clone().filter(|it| source::is_read(it));
    let folders = source.map(|it| it.path.parent()).sorted().dedup();
    digest((
        read.map(|it| (&it.path, it.named)).collect_vec(),
        folders.collect_vec(),
    ))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest()
}
