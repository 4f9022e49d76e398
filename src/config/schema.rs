//! The config file as it is written, and errors that point into it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{PerDay, misspelling};
use crate::finding::Location;
use crate::rules::source::Declarations;
use crate::rules::{Model, Rule, Severity};

/// The least severity that fails a run.
#[derive(Clone, Copy, Debug, Default, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FailOn {
    Error,
    #[default]
    Warning,
    Note,
    Never,
}

impl FailOn {
    pub(crate) fn includes(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity == Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Note => true,
            Self::Never => false,
        }
    }
}

/// What the user wants a rule's findings to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
    Off,
}

impl Level {
    pub(crate) fn severity(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Note => Some(Severity::Note),
            Self::Off => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Written {
    pub exclude: Vec<String>,
    pub recordings: Vec<String>,
    pub baseline: Option<PathBuf>,
    pub fail_on: FailOn,
    pub per_day: Option<PerDay>,
    pub rules: BTreeMap<Rule, Level>,
    pub per_path_ignores: IndexMap<String, Vec<Rule>>,
    pub models: IndexMap<String, Model>,
    pub source: Declarations,
}

pub(super) fn from_pyproject(text: &str) -> Result<Option<Written>> {
    #[derive(Deserialize)]
    struct Pyproject {
        tool: Option<Tools>,
    }
    #[derive(Deserialize)]
    struct Tools {
        prefixlint: Option<Written>,
    }
    // A fault in a file that has nothing for us is not ours to report.
    if !text.contains("prefixlint") {
        return Ok(None);
    }
    Ok(parse::<Pyproject>(text)?
        .tool
        .and_then(|tools| tools.prefixlint))
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = Location::at_offset(Path::new(""), text, start).line;
        match misspelling::find::<T>(text) {
            Some(unknown) => anyhow!("line {line}: {unknown}"),
            None => anyhow!("line {line}: {}", error.message()),
        }
    })
}
