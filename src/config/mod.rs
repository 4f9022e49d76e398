//! Finds and validates `prefixlint.toml`, or `[tool.prefixlint]` in `pyproject.toml`.

mod misspelling;
mod patterns;
mod schema;
mod volume;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use xxhash_rust::xxh3::xxh3_64;

pub(crate) use misspelling::unknown_name;
pub(crate) use patterns::PathPatterns;
use schema::Written;
pub(crate) use schema::{FailOn, Level};
pub(crate) use volume::PerDay;

use crate::os::paths;
use crate::rules::source::Declarations;
use crate::rules::{Model, Models, Provider, Rule, Terms};
use crate::text;

pub(crate) const FILE_NAME: &str = "prefixlint.toml";

#[derive(Debug, Default)]
pub(crate) struct Config {
    /// The absolute folder that the config's paths start from: its own, or the working directory.
    pub root: PathBuf,
    /// Of the text that it was read from.
    pub digest: u64,
    pub exclude: PathPatterns,
    /// Recordings to check even where a walk would pass them over.
    pub recordings: PathPatterns,
    pub baseline: Option<PathBuf>,
    pub fail_on: FailOn,
    pub per_day: Option<PerDay>,
    pub rules: BTreeMap<Rule, Level>,
    pub per_path_ignores: Vec<(PathPatterns, Vec<Rule>)>,
    pub models: Models,
    pub source: Declarations,
}

impl Config {
    /// No config file at all.
    pub(crate) fn isolated() -> Result<Self> {
        let root = std::env::current_dir().context("cannot tell the working directory")?;
        Ok(Self {
            root,
            ..Self::default()
        })
    }

    /// The nearest config at or above the working directory.
    pub(crate) fn discover() -> Result<Self> {
        let fallback = Self::isolated()?;
        for folder in fallback.root.ancestors() {
            for path in [FILE_NAME, "pyproject.toml"].map(|name| folder.join(name)) {
                if path.is_file()
                    && let Some(config) = Self::read(&path)?
                {
                    return Ok(config);
                }
            }
        }
        Ok(fallback)
    }

    pub(crate) fn at(path: &Path) -> Result<Self> {
        Self::read(path)?
            .ok_or_else(|| anyhow!("{} has no [tool.prefixlint] table", path.display()))
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let read = || {
            let text = text::read(File::open(path)?)?;
            let root = std::path::absolute(path)?
                .parent()
                .map(paths::tidy)
                .unwrap_or_default();
            let written = if path.ends_with("pyproject.toml") {
                schema::from_pyproject(&text)?
            } else {
                Some(schema::parse(&text)?)
            };
            written
                .map(|written| Self::validate(written, root, xxh3_64(text.as_bytes())))
                .transpose()
        };
        read().with_context(|| format!("cannot use the config in {}", path.display()))
    }

    fn validate(written: Written, root: PathBuf, digest: u64) -> Result<Self> {
        for (id, model) in &written.models {
            validate_model(model).with_context(|| format!("model `{id}`"))?;
        }
        let models = Models::with(written.models).map_err(|like| {
            unknown_name(
                "model",
                &like,
                Models::default().all().map(|model| model.id.as_str()),
            )
        })?;
        let per_path_ignores = written.per_path_ignores.into_iter();
        Ok(Self {
            digest,
            exclude: PathPatterns::new(&root, &written.exclude)?,
            recordings: PathPatterns::new(&root, &written.recordings)?,
            baseline: written.baseline.map(|path| root.join(path)),
            fail_on: written.fail_on,
            per_day: written.per_day,
            rules: written.rules,
            per_path_ignores: per_path_ignores
                .map(|(pattern, rules)| Ok((PathPatterns::new(&root, &[pattern])?, rules)))
                .collect::<Result<_>>()?,
            models,
            source: written.source,
            root,
        })
    }
}

fn validate_model(model: &Model) -> Result<()> {
    if let Some(name) = model
        .provider
        .as_ref()
        .filter(|name| Provider::named(name).is_none())
    {
        return Err(unknown_name("provider", name, Provider::names()));
    }
    if let Some(name) = model
        .tokenizer
        .as_ref()
        .filter(|name| Terms::named(name).is_none())
    {
        return Err(unknown_name("tokenizer", name, Terms::names()));
    }
    let prices = [
        model.input_price,
        model.read_rate,
        model.write_rate,
        model.long_write_rate,
    ];
    if prices
        .into_iter()
        .flatten()
        .chain(model.tiers.values().copied())
        .any(|price| !price.is_finite() || price < 0.0)
    {
        bail!("prices and rates must be zero or more");
    }
    Ok(())
}
