//! `prefixlint catalog lock`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::target::Target;
use crate::catalog::Catalog;
use crate::catalog::lock::{Lock, Order, Scope};
use crate::checks::catalog as checks;
use crate::cli::Status;
use crate::cli::output::{ReportArguments, print_error, print_styled};
use crate::config::Config;
use crate::finding::Finding;
use crate::gate;
use crate::outcome::Outcome;
use crate::report::Format;
use crate::report::catalog::lock as report;

#[derive(Args)]
#[command(
    override_usage = "prefixlint catalog lock [OPTIONS] <FILE | --url URL | --config FILE | -- COMMAND...>"
)]
pub(super) struct Arguments {
    /// Write nothing, and report how the tools differ from the lock
    #[arg(long, conflicts_with_all = ["bump", "sort"])]
    check: bool,

    /// Accept a change, and raise `catalog_version`
    #[arg(long)]
    bump: bool,

    /// Record a canonical order for `catalog serve` to enforce, in place of the server's own
    #[arg(long)]
    sort: bool,

    /// The lock to use [default: prefixlint.lock]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    #[command(flatten)]
    report: ReportArguments,

    #[command(flatten)]
    target: Target,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::discover()?;
    let path = arguments
        .lock
        .unwrap_or_else(|| super::default_lock(&config));
    let existing = super::load_lock(&path)?;
    let is_new = existing.is_none();
    let lock = existing
        .or_else(|| (!arguments.check).then(|| Lock::empty(&path)))
        .with_context(|| format!("there is no {}; `catalog lock` writes it", path.display()))?;
    let (catalogs, scope) = (arguments.target.catalogs()?, arguments.target.scope());
    let mut outcome = Outcome {
        findings: drift(&lock, &catalogs, scope),
        catalogs: catalogs.len(),
        ..Outcome::default()
    };
    let order = if arguments.sort {
        Order::Canonical
    } else {
        lock.order
    };
    let next = lock.relocked(&catalogs, scope, order)?;
    let is_changed = order != lock.order || !outcome.findings.is_empty();

    if arguments.check {
        gate::apply_config(&mut outcome.findings, &config);
        return arguments.report.finish(outcome, &config);
    }
    if is_changed && !is_new && !arguments.bump {
        if !outcome.findings.is_empty() {
            arguments.report.finish(outcome, &config)?;
        }
        print_error(format!(
            "{} was not changed: add --bump to accept this as catalog version {}",
            path.display(),
            next.catalog_version
        ));
        return Ok(Status::Findings.into());
    }
    if is_new || is_changed {
        super::save(&path, &next)?;
    }
    let accepted = std::mem::take(&mut outcome.findings);
    match arguments.report.format {
        Format::Text | Format::Concise if is_new => {
            print_styled(|out| report::written(out, &next, &[]))?
        }
        Format::Text | Format::Concise if is_changed => {
            print_styled(|out| report::written(out, &next, &accepted))?
        }
        Format::Text | Format::Concise => print_styled(|out| report::unchanged(out, &lock))?,
        _ => return arguments.report.finish(outcome, &config),
    }
    Ok(Status::Clean.into())
}

fn drift(lock: &Lock, catalogs: &[Catalog], scope: Scope) -> Vec<Finding> {
    let of = |catalog| checks::drift(lock, &lock.name_for(catalog, scope), catalog);
    let is_gone = |server: &&str| {
        scope == Scope::AllServers && catalogs.iter().all(|catalog| catalog.server != *server)
    };
    let gone = lock.servers().filter(is_gone);
    let removals = gone.filter_map(|server| checks::server_removed(lock, server));
    catalogs.iter().flat_map(of).chain(removals).collect()
}
