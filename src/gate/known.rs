//! Tells new findings from known ones. A fingerprint holds no path, so each known finding excuses
//! one finding only, and the closest pairs are made first: the one left over is the one that is new.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::finding::Finding;
use crate::input::absolute;
use crate::rules::Severity;
use crate::text::humanize::count;

/// A finding from the older side of a diff, or from a baseline.
pub(super) struct Known {
    pub fingerprint: String,
    /// Its file's present name, as an absolute path.
    pub path: PathBuf,
    pub severity: Severity,
    pub reach: usize,
    /// The line that it is on, where that is known; in a recording, its application.
    pub wording: Option<String>,
    /// It is no longer in its own file, so it may excuse a finding in another.
    pub may_have_moved: bool,
}

impl Known {
    pub(super) fn of(finding: &Finding, path: &Path, may_have_moved: bool) -> Self {
        Self {
            fingerprint: finding.fingerprint(),
            path: absolute(path),
            severity: finding.severity,
            reach: reach(finding),
            wording: wording(finding),
            may_have_moved,
        }
    }

    fn excuses(&self, finding: &Finding) -> bool {
        self.severity >= finding.severity && self.reach >= reach(finding)
    }

    fn how_it_grew(&self, finding: &Finding) -> String {
        match finding.severity > self.severity {
            true => format!("This was only a {} before.", self.severity),
            false => format!(
                "This had {} before, and has {} now.",
                count(self.reach, "occurrence"),
                reach(finding)
            ),
        }
    }
}

/// How many model calls or tools a cause spoils. A recording that merely grew is no worse.
pub(super) fn reach(finding: &Finding) -> usize {
    match finding.request.is_some() || finding.cost.is_some() {
        true => 1,
        false => finding.occurrences,
    }
}

fn wording(finding: &Finding) -> Option<String> {
    if finding.application.is_some() {
        return finding.application.clone();
    }
    let excerpt = finding.excerpt.as_ref()?;
    let parts = [&excerpt.before, &excerpt.focus, &excerpt.after];
    Some(
        parts
            .iter()
            .flat_map(|part| part.split_whitespace())
            .collect(),
    )
}

/// One attempt at pairing, among findings with one fingerprint.
#[derive(Clone, Copy)]
struct Pass {
    same_file: bool,
    same_wording: bool,
    /// Pair a finding with the milder one that it grew from, which then excuses no other.
    even_if_worse: bool,
}

impl Pass {
    /// The most similar first.
    fn all() -> impl Iterator<Item = Self> {
        let matches = [(true, false), (false, false), (false, true)];
        itertools::iproduct!([true, false], matches).map(
            |(same_file, (same_wording, even_if_worse))| Self {
                same_file,
                same_wording,
                even_if_worse,
            },
        )
    }

    fn key(self, known: &Known) -> (&str, Option<&Path>, Option<&str>) {
        (
            &known.fingerprint,
            self.same_file.then_some(&known.path),
            known.wording.as_deref().filter(|_| self.same_wording),
        )
    }
}

/// Known findings that have not yet excused one.
pub(super) struct Pool {
    known: Vec<Known>,
    spent: Vec<bool>,
}

impl Pool {
    pub(super) fn new(known: Vec<Known>) -> Self {
        let spent = vec![false; known.len()];
        Self { known, spent }
    }

    /// Removes the findings that are known and no worse than they were, and gives them back. A
    /// finding merged from source and recordings is known if its source part is, or if the part at
    /// which it is reported is. It uses up the known findings of all its parts.
    pub(super) fn excuse(&mut self, findings: &mut Vec<Finding>) -> Vec<Finding> {
        let parts = findings.iter().flat_map(Finding::parts).collect_vec();
        let partners = self.pair(&parts);
        let mut next = 0;
        let excused = findings.extract_if(.., |finding| {
            let (cause, partner) = (&finding.parts()[0], partners[next]);
            let mut paired = finding.parts().iter().zip(&partners[next..]);
            next += finding.parts().len();
            let is_known_as_reported = paired.any(|(part, partner)| {
                std::ptr::eq(part, finding.own_part())
                    && partner.is_some_and(|index| self.known[index].excuses(part))
            });
            match partner.map(|index| &self.known[index]) {
                _ if is_known_as_reported => return true,
                Some(known) if known.excuses(cause) => return true,
                Some(known) => {
                    let growth = known.how_it_grew(cause);
                    finding.details.push(growth);
                }
                None => {}
            }
            false
        });
        excused.collect()
    }

    /// For each known finding, in order, whether it has met its match.
    pub(super) fn spent(&self) -> &[bool] {
        &self.spent
    }

    fn pair(&mut self, findings: &[&Finding]) -> Vec<Option<usize>> {
        let present = findings
            .iter()
            .map(|finding| Known::of(finding, &finding.location.path, true))
            .collect_vec();
        // Findings are paired from the most severe down, each with the mildest known one that
        // excuses it. Among equals, the finding whose line was edited least goes first.
        let gravity = |known: &Known| (known.severity, known.reach);
        let by_file = self
            .known
            .iter()
            .into_group_map_by(|known| (&known.fingerprint, &known.path));
        let edits = |finding: &Known| {
            let twins = by_file.get(&(&finding.fingerprint, &finding.path))?;
            let wording = finding.wording.as_ref()?;
            let wordings = twins.iter().filter_map(|twin| twin.wording.as_ref());
            wordings
                .map(|other| strsim::levenshtein(wording, other))
                .min()
        };
        let order = (0..present.len())
            .sorted_by_cached_key(|&place| {
                (Reverse(gravity(&present[place])), edits(&present[place]))
            })
            .collect_vec();
        let mut partners = vec![None; findings.len()];
        for pass in Pass::all() {
            let mut alike = FxHashMap::<_, Vec<usize>>::default();
            for (index, known) in self.known.iter().enumerate() {
                if !self.spent[index] && (pass.same_file || known.may_have_moved) {
                    alike.entry(pass.key(known)).or_default().push(index);
                }
            }
            for &place in &order {
                let candidates = alike.get(&pass.key(&present[place]));
                let Some(candidates) = candidates.filter(|_| partners[place].is_none()) else {
                    continue;
                };
                let partner = candidates
                    .iter()
                    .copied()
                    .filter(|&index| !self.spent[index])
                    .filter(|&index| {
                        pass.even_if_worse || self.known[index].excuses(findings[place])
                    })
                    .min_by_key(|&index| gravity(&self.known[index]));
                partners[place] = partner.inspect(|&index| self.spent[index] = true);
            }
        }
        for (finding, partner) in findings.iter().zip(&mut partners) {
            if partner.is_none() && !finding.supersedes.is_empty() {
                let mut entries = self.known.iter().zip(&self.spent);
                let listed = entries.position(|(known, spent)| {
                    !spent && finding.supersedes.contains(&known.fingerprint)
                });
                *partner = listed.inspect(|&index| self.spent[index] = true);
            }
        }
        // A baseline's entry that names no application stands for all of those in its recording.
        for (place, finding) in present.iter().enumerate() {
            if partners[place].is_none() && findings[place].application.is_some() {
                partners[place] = self
                    .known
                    .iter()
                    .zip(&self.spent)
                    .position(|(known, spent)| {
                        *spent
                            && known.wording.is_none()
                            && known.fingerprint == finding.fingerprint
                            && (known.path == finding.path || !known.path.exists())
                    });
            }
        }
        partners
    }
}
