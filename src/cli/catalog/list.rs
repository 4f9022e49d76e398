//! `prefixlint catalog list`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use itertools::Itertools;

use super::target::Target;
use crate::catalog::{Catalog, saved};
use crate::checks::catalog::{self as checks, Seen};
use crate::cli::output::{ReportArguments, print_plain, print_styled};
use crate::config::Config;
use crate::finding::Finding;
use crate::outcome::Outcome;
use crate::report::catalog::list as report;
use crate::report::{Format, json};
use crate::{gate, reconcile};

#[derive(Args)]
#[command(
    override_usage = "prefixlint catalog list [OPTIONS] <FILE | --url URL | --config FILE | -- COMMAND...>"
)]
pub(super) struct Arguments {
    /// Save the catalog to this file; with several servers, a file for each in this folder
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,

    #[command(flatten)]
    report: ReportArguments,

    #[command(flatten)]
    target: Target,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::discover()?;
    let starts = arguments.target.catalogs_twice()?;
    let catalogs = starts.iter().map(|(catalog, _)| catalog).collect_vec();
    if let Some(out) = &arguments.out {
        save(&catalogs, out, &arguments.target)?;
    }
    let mut outcome = Outcome {
        findings: findings(&starts),
        catalogs: catalogs.len(),
        ..Outcome::default()
    };
    if let Some(servers) = arguments.target.client_config()? {
        outcome.findings.extend(checks::static_secrets(&servers));
    }
    reconcile::sort(&mut outcome.findings);
    gate::apply_config(&mut outcome.findings, &config);
    match arguments.report.format {
        Format::Json => {
            arguments.report.redact(&mut outcome);
            let mut document = json::document(&outcome);
            document["servers"] = report::to_json(&catalogs);
            print_plain(|out| json::write_document(out, &document))?;
            return Ok(arguments.report.status(&outcome, &config));
        }
        Format::Text | Format::Concise => print_styled(|out| report::write(out, &catalogs))?,
        _ => {}
    }
    arguments.report.finish(outcome, &config)
}

fn findings(starts: &[(Catalog, Option<Catalog>)]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (catalog, again) in starts {
        findings.extend(checks::design(catalog));
        findings.extend(
            again
                .iter()
                .flat_map(|again| checks::unstable(catalog, again)),
        );
        let seen = if again.is_some() {
            Seen::Twice
        } else {
            Seen::Once
        };
        findings.extend(checks::volatile_text(catalog, seen));
    }
    let catalogs = starts.iter().map(|(catalog, _)| catalog).collect_vec();
    findings.extend(checks::too_large(&catalogs));
    let pairs = catalogs.iter().array_combinations();
    findings.extend(pairs.filter_map(|[first, second]| checks::name_clashes(first, second)));
    findings
}

fn save(catalogs: &[&Catalog], out: &Path, target: &Target) -> Result<()> {
    let paths = if catalogs.len() == 1 && !out.is_dir() {
        vec![out.to_owned()]
    } else {
        std::fs::create_dir_all(out).with_context(|| {
            format!(
                "cannot make the folder {}, for a file for each server",
                out.display()
            )
        })?;
        let is_unsafe = |character: char| !character.is_alphanumeric() && !"-_".contains(character);
        let name = |catalog: &&Catalog| catalog.server.replace(is_unsafe, "_") + ".json";
        catalogs
            .iter()
            .map(|catalog| out.join(name(catalog)))
            .collect()
    };
    if let Some(path) = paths.iter().duplicates().next() {
        bail!(
            "two servers would be saved as {}; save each with --server",
            path.display()
        );
    }
    paths
        .iter()
        .try_for_each(|path| target.refuse_to_overwrite(path))?;
    let mut files = paths.iter().zip(catalogs);
    files.try_for_each(|(path, catalog)| super::save(path, &saved::to_json(catalog)))
}
