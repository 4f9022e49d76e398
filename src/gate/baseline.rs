//! A file of the findings that a team has accepted for now.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::known::{Known, Pool, reach};
use super::{Judged, Scope};
use crate::finding::Finding;
use crate::input::{absolute, relative};
use crate::os::atomic;
use crate::os::paths::{portable, tidy};
use crate::rules::Severity;
use crate::source::is_source;
use crate::text;
use crate::text::humanize::{count, quoted_list};

/// The name that messages and docs suggest.
pub(crate) const USUAL_NAME: &str = "prefixlint-baseline.json";
const VERSION: u32 = 1;
/// The source analysis whose severities and counts an entry holds. Those of another do not compare.
const ANALYSIS: u32 = 2;

/// Its paths start at its own folder. It holds no line numbers and no prompt text.
#[derive(Default, Deserialize, Serialize)]
struct Written {
    version: u32,
    /// What was checked. Only a run that covers all of it can tell that an entry is stale.
    paths: Vec<String>,
    findings: Vec<Entry>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
struct Entry {
    path: String,
    rule: String,
    fingerprint: String,
    severity: Severity,
    occurrences: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    application: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    analysis: Option<u32>,
}

pub(crate) struct Baseline {
    path: PathBuf,
    folder: PathBuf,
    written: Written,
}

impl Baseline {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        match Self::read_if_any(path) {
            Ok(Some(baseline)) => Ok(baseline),
            Ok(None) => bail!(
                "there is no baseline in {0}; write one with `prefixlint check --write-baseline {0}`",
                path.display()
            ),
            Err(error) => Err(error.context(format!("cannot use the baseline {}", path.display()))),
        }
    }

    /// The baseline that is to be rewritten. A file that is something else is never replaced.
    pub(crate) fn read_or_start(path: &Path) -> Result<Self> {
        let existing = Self::read_if_any(path).with_context(|| {
            format!(
                "will not replace {}; delete it to start anew",
                path.display()
            )
        })?;
        Ok(existing.unwrap_or_else(|| Self::new(path, Written::default())))
    }

    fn read_if_any(path: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = match File::open(path).and_then(text::read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Ok(text) if text.trim().is_empty() => return Ok(None),
            read => read?,
        };
        let Header { version } = serde_json::from_str(&text).context("it is not a baseline")?;
        if version > VERSION {
            bail!("it has format version {version}, which needs a newer prefixlint");
        }
        let written = serde_json::from_str(&text).context("it is not a baseline")?;
        Ok(Some(Self::new(path, written)))
    }

    fn new(path: &Path, written: Written) -> Self {
        Self {
            path: path.to_owned(),
            folder: tidy(&absolute(path).join("..")),
            written,
        }
    }

    /// Leaves out the findings that the baseline lists, and says which entries are stale.
    pub(crate) fn apply(&self, judged: &mut Judged, scope: Scope) {
        let mut pool = self.pool(judged);
        // Findings that the diff already left out use up their entries first. Otherwise such an
        // entry would excuse a new finding with the same fingerprint.
        pool.excuse(&mut judged.earlier);
        let excused = pool.excuse(&mut judged.outcome.findings).len();
        let stale = self
            .unmatched(&pool)
            .filter(|entry| self.is_stale(entry, judged, scope));
        let stale = stale
            .map(|entry| format!("{} in {}", entry.rule, entry.path))
            .collect_vec();
        let notices = &mut judged.outcome.notices;
        if excused > 0 {
            notices.push(format!(
                "Left out {} that the baseline lists.",
                count(excused, "finding")
            ));
        }
        if !stale.is_empty() {
            notices.push(format!(
                "The baseline has {}, no longer found: {}. Prune it with `--write-baseline {}`.",
                count(stale.len(), "stale finding"),
                quoted_list(&stale),
                relative(&absolute(&self.path), &absolute(Path::new("."))).display()
            ));
        }
    }

    /// Lists the findings, and keeps the entries that this run could not judge. Gives their number.
    pub(crate) fn rewrite(&self, judged: &Judged, scope: Scope) -> Result<usize> {
        let mut pool = self.pool(judged);
        pool.excuse(&mut judged.outcome.findings.clone());
        let kept = self
            .unmatched(&pool)
            .filter(|entry| !self.is_stale(entry, judged, scope));
        let found = judged
            .outcome
            .findings
            .iter()
            .flat_map(Finding::parts)
            .map(|part| self.entry(part));
        let uncovered = self
            .written
            .paths
            .iter()
            .filter(|path| !self.is_covered(path, scope));
        let roots = scope.roots.iter().filter(|root| {
            let within = |path: &String| absolute(root).starts_with(self.locate(path));
            !uncovered.clone().any(within)
        });
        let roots = roots
            .map(|root| self.spell(root))
            .chain(uncovered.clone().cloned());
        let written = Written {
            version: VERSION,
            paths: roots.sorted().dedup().collect(),
            findings: found.chain(kept.cloned()).sorted().collect(),
        };
        let content = serde_json::to_string_pretty(&written)? + "\n";
        atomic::write(&self.path, content.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(written.findings.len())
    }

    fn pool(&self, judged: &Judged) -> Pool {
        let examined: BTreeSet<_> = judged.examined.iter().map(|path| absolute(path)).collect();
        let known = self.written.findings.iter().map(|entry| {
            let path = self.locate(&entry.path);
            let (severity, reach) = match is_source(&path) && entry.analysis != Some(ANALYSIS) {
                true => (Severity::Error, usize::MAX),
                false => (entry.severity, entry.occurrences),
            };
            Known {
                fingerprint: entry.fingerprint.clone(),
                severity,
                reach,
                wording: entry.application.clone(),
                may_have_moved: examined.contains(&path) || !path.exists(),
                path,
            }
        });
        Pool::new(known.collect())
    }

    fn unmatched<'a>(&'a self, pool: &'a Pool) -> impl Iterator<Item = &'a Entry> {
        let entries = self.written.findings.iter().zip(pool.spent());
        entries
            .filter(|(_, spent)| !**spent)
            .map(|(entry, _)| entry)
    }

    /// A finding in one file can depend on a call in another, so a partial run proves nothing.
    fn is_stale(&self, entry: &Entry, judged: &Judged, scope: Scope) -> bool {
        let path = self.locate(&entry.path);
        let mut skipped = judged.outcome.skipped.iter();
        scope.sides.is_none()
            && self
                .written
                .paths
                .iter()
                .all(|path| self.is_covered(path, scope))
            && !skipped.any(|skipped| absolute(&skipped.path) == path)
    }

    fn is_covered(&self, path: &str, scope: Scope) -> bool {
        let path = self.locate(path);
        !path.exists()
            || scope
                .roots
                .iter()
                .any(|root| path.starts_with(absolute(root)))
    }

    fn entry(&self, finding: &Finding) -> Entry {
        Entry {
            path: self.spell(&finding.location.path),
            rule: finding.rule.to_string(),
            fingerprint: finding.fingerprint(),
            severity: finding.severity,
            occurrences: reach(finding),
            analysis: is_source(&finding.location.path).then_some(ANALYSIS),
            application: finding.application.clone(),
        }
    }

    fn spell(&self, path: &Path) -> String {
        portable(&relative(&absolute(path), &self.folder))
    }

    fn locate(&self, spelled: &str) -> PathBuf {
        tidy(&self.folder.join(spelled))
    }
}
