//! What a run found, and what it looked at, so that silence means something.

pub(crate) mod model_call;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::model_call::{MarkerSite, ModelCall, ReuseChange};
use crate::finding::{Finding, Location};
use crate::notebook::Notebook;
use crate::prompt::{Layer, Usage};

pub(crate) type Notebooks = BTreeMap<PathBuf, Notebook>;

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub findings: Vec<Finding>,
    pub source_files: usize,
    pub model_calls: Vec<ModelCall>,
    pub recordings: usize,
    pub requests: usize,
    /// Recorded calls that were not understood, and those of recordings in which all failed.
    pub unchecked_requests: usize,
    /// The usage that the recordings hold, and the prediction for the requests that have none.
    pub observed: Bill,
    pub predicted: Bill,
    /// Saved tool catalogs and MCP client configs.
    pub catalogs: usize,
    pub skipped: Vec<Skipped>,
    /// What a walk left out on purpose. Filled only for `--verbose`.
    pub omitted: BTreeMap<PathBuf, Omission>,
    /// Things worth saying once, under the summary.
    pub notices: Vec<String>,
    /// Filled only when a diff is being judged.
    pub stable_content: Vec<StableContent>,
    pub marker_sites: Vec<MarkerSite>,
    /// The model calls that a diff makes reuse more or less.
    pub reuse_changes: Vec<ReuseChange>,
    /// A place in one of these is in its code, until a report names the cell.
    pub notebooks: Notebooks,
}

impl Outcome {
    pub(crate) fn files(&self) -> usize {
        self.source_files + self.recordings + self.catalogs
    }

    /// One model call for each request that the program sends.
    pub(crate) fn distinct_calls(&self) -> impl Iterator<Item = &ModelCall> {
        self.model_calls.iter().filter(|call| !call.is_duplicate)
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.source_files += other.source_files;
        self.model_calls.extend(other.model_calls);
        self.recordings += other.recordings;
        self.requests += other.requests;
        self.unchecked_requests += other.unchecked_requests;
        self.observed = self.observed + other.observed;
        self.predicted = self.predicted + other.predicted;
        self.catalogs += other.catalogs;
        self.skipped.extend(other.skipped);
        self.stable_content.extend(other.stable_content);
        self.marker_sites.extend(other.marker_sites);
        other.notices.iter().for_each(|notice| self.notice(notice));
    }

    /// What a gate judges: the recorded usage or, where there is none at all, the prediction.
    pub(crate) fn bill(&self) -> Bill {
        match self.observed.requests {
            0 => self.predicted,
            _ => self.observed,
        }
    }

    /// Adds a notice, unless it has been given already.
    pub(crate) fn notice(&mut self, notice: &str) {
        if !self.notices.iter().any(|given| given == notice) {
            self.notices.push(notice.to_owned());
        }
    }
}

/// The tokens and dollars of some requests.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bill {
    pub requests: usize,
    pub usage: Usage,
    /// How many of them have a known price, and what those cost.
    pub priced: usize,
    pub cost: f64,
}

impl Bill {
    pub(crate) fn of(usage: Usage, cost: Option<f64>) -> Self {
        Self {
            requests: 1,
            usage,
            priced: usize::from(cost.is_some()),
            cost: cost.unwrap_or(0.0),
        }
    }

    /// The percentage of prompt tokens that were read from the cache.
    pub(crate) fn hit_rate(self) -> f64 {
        self.usage.read as f64 * 100.0 / self.usage.total.max(1) as f64
    }

    pub(crate) fn cost_of_each(self) -> Option<f64> {
        (self.priced > 0).then(|| self.cost / self.priced as f64)
    }
}

impl std::ops::Add for Bill {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            requests: self.requests + other.requests,
            usage: self.usage + other.usage,
            priced: self.priced + other.priced,
            cost: self.cost + other.cost,
        }
    }
}

/// A file, or part of one, that was not checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Skipped {
    pub path: PathBuf,
    pub reason: String,
    /// The run could not do its job, and ends with status 2.
    pub fatal: bool,
}

impl Skipped {
    pub(crate) fn warning(path: &Path, reason: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            reason: reason.to_string(),
            fatal: false,
        }
    }

    pub(crate) fn failure(path: &Path, reason: impl ToString) -> Self {
        Self {
            fatal: true,
            ..Self::warning(path, reason)
        }
    }
}

/// Why a walk left out a file or a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Omission {
    #[strum(to_string = "ignored, but for what git tracks")]
    Ignored,
    #[strum(to_string = "vendored code or build output")]
    Foreign,
    #[strum(to_string = "a symbolic link")]
    Link,
    #[strum(to_string = "excluded by config")]
    Excluded,
    #[strum(to_string = "a test folder")]
    TestFolder,
    #[strum(to_string = "a test")]
    Test,
    #[strum(to_string = "generated")]
    Generated,
    #[strum(to_string = "minified")]
    Minified,
    #[strum(to_string = "in a language that is not analysed")]
    Language,
    #[strum(to_string = "not a recording or a tool catalog")]
    NoModelCall,
}

/// Tools or system text that is the same in every request, so that editing it empties the cache.
#[derive(Debug)]
pub(crate) struct StableContent {
    /// Names the same prompt on both sides of a diff, with no path or line number.
    pub identity: String,
    pub layer: Layer,
    /// In the order sent, each with the place where it is written.
    pub pieces: Vec<(Location, String)>,
}
