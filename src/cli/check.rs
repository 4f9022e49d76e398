//! `prefixlint check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::output::{ReportArguments, VolumeArguments, print_failures, print_plain};
use super::{ConfigArguments, Status};
use crate::analysis::{self, Options};
use crate::config::Config;
use crate::gate::baseline::{self, Baseline};
use crate::gate::hit_rate::MinimumHitRate;
use crate::gate::{self, Scope, against, fix};
use crate::input::git::Sides;
use crate::outcome::Outcome;
use crate::report::printable::printable;
use crate::text::humanize::count;

/// With this many failing findings, a run mentions baselines.
const MANY: usize = 10;
/// A fix inside another fix's expression waits for the next round.
const FIX_ROUNDS: usize = 8;
const ONLY_NEW: &str = "Count only new findings";

#[derive(Args)]
pub(super) struct Arguments {
    /// Files and folders to check; `-` reads a recording from standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Treat the recordings as one stream, as for rotated logs
    #[arg(long)]
    merge: bool,

    /// Fail if under this share of the recordings' prompt tokens were read from the cache
    #[arg(long, value_name = "PERCENT", conflicts_with_all = ["base", "staged", "write_baseline"])]
    min_hit_rate: Option<MinimumHitRate>,

    /// Apply the fixes that keep the code's meaning, and report what is left
    #[arg(long, conflicts_with_all = ["staged", "write_baseline"])]
    fix: bool,

    #[command(flatten)]
    volume: VolumeArguments,

    #[command(flatten)]
    report: ReportArguments,

    /// Compare the work tree with its merge base with this git revision
    #[arg(long, value_name = "REV", help_heading = ONLY_NEW)]
    base: Option<String>,

    /// Compare what is staged with HEAD
    #[arg(long, conflicts_with = "base", help_heading = ONLY_NEW)]
    staged: bool,

    /// With --staged: neither read nor write the cache on disk
    #[arg(long, help_heading = ONLY_NEW)]
    no_cache: bool,

    /// Compare the recordings with this older one, and fail too if they cache worse
    #[arg(long, value_name = "OLD", help_heading = ONLY_NEW)]
    #[arg(conflicts_with_all = ["base", "staged", "write_baseline", "fix"])]
    against: Option<PathBuf>,

    /// With --against: the points of hit rate that may be lost, and the rise in a request's cost
    #[arg(long, value_name = "PERCENT", default_value = "5", help_heading = ONLY_NEW)]
    #[arg(requires = "against", value_parser = against::parse_margin)]
    margin: f64,

    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE", group = "baselines", help_heading = ONLY_NEW)]
    baseline: Option<PathBuf>,

    /// List the present findings in this file, instead of reporting them
    #[arg(long, value_name = "FILE", group = "baselines", help_heading = ONLY_NEW)]
    #[arg(conflicts_with_all = ["base", "staged"])]
    write_baseline: Option<PathBuf>,

    /// Do not use the baseline that config names
    #[arg(long, group = "baselines", help_heading = ONLY_NEW)]
    no_baseline: bool,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = arguments.volume.override_in(arguments.config.load()?);
    let base = arguments.base.as_deref().map(Sides::Base);
    let scope = Scope {
        roots: &arguments.paths,
        config: &config,
        options: Options {
            merge: arguments.merge,
            count_tokens: arguments.min_hit_rate.is_some() || arguments.against.is_some(),
            ..Options::default()
        },
        sides: base.or(arguments.staged.then_some(Sides::Staged)),
        uses_cache: !arguments.no_cache,
    };
    if let Some(path) = &arguments.write_baseline {
        return write_baseline(path, scope);
    }
    if let Some(old) = &arguments.against {
        against::keep_apart(old, &arguments.paths)?;
    }
    let baseline = arguments.baseline(&config)?;
    let check = || {
        let mut judged = scope.judge()?;
        if let Some(baseline) = &baseline {
            baseline.apply(&mut judged, scope);
        }
        gate::apply_levels(&mut judged.outcome.findings, &config);
        Ok(judged.outcome)
    };
    let mut outcome = if arguments.fix {
        fix_all(check)?
    } else {
        check()?
    };

    if arguments.report.verbose {
        outcome.omitted = analysis::omissions(&arguments.paths, &config)?;
    }
    let regression = match &arguments.against {
        Some(old) => {
            let roots = std::slice::from_ref(old);
            let mut old = Scope { roots, ..scope }.judge()?.outcome;
            gate::apply_levels(&mut old.findings, &config);
            Some(against::judge(old, &mut outcome, arguments.margin))
        }
        None => None,
    };
    let sees_all = baseline.is_none()
        && regression.is_none()
        && scope.sides.is_none()
        && !arguments.no_baseline;
    if sees_all && arguments.report.failing(&outcome, &config) >= MANY {
        outcome.notices.push(format!(
            "To accept these for now and fail only on new ones, run `prefixlint check \
             --write-baseline {0}`, then pass `--baseline {0}` or set `baseline` in config.",
            baseline::USUAL_NAME
        ));
    }
    let shortfall = arguments
        .min_hit_rate
        .map(|minimum| minimum.shortfall(&mut outcome));
    let complaints = shortfall.into_iter().chain(regression);
    arguments.report.finish_gated(outcome, &config, complaints)
}

impl Arguments {
    fn baseline(&self, config: &Config) -> Result<Option<Baseline>> {
        let configured = config.baseline.as_deref().filter(|_| !self.no_baseline);
        let path = self.baseline.as_deref().or(configured);
        path.map(Baseline::read).transpose()
    }
}

fn write_baseline(path: &Path, scope: Scope) -> Result<ExitCode> {
    let baseline = Baseline::read_or_start(path)?;
    let judged = scope.judge()?;
    if print_failures(&judged.outcome.skipped) {
        return Ok(Status::Failed.into());
    }
    let listed = count(baseline.rewrite(&judged, scope)?, "finding");
    let name = printable(path.display());
    print_plain(|out| {
        writeln!(out, "Wrote {listed} to {name}.")?;
        if scope.config.baseline.is_none() {
            writeln!(
                out,
                "Commit it, and pass `--baseline {name}` or set `baseline` in config."
            )?;
        }
        Ok(())
    })?;
    Ok(Status::Clean.into())
}

/// Fixes and checks again until nothing more can be fixed.
fn fix_all(check: impl Fn() -> Result<Outcome>) -> Result<Outcome> {
    let (mut outcome, mut total) = (check()?, 0);
    for _ in 0..FIX_ROUNDS {
        let fixed = fix::apply(&outcome.findings);
        if fixed.findings == 0 {
            outcome.skipped.extend(fixed.failures);
            break;
        }
        total += fixed.findings;
        outcome = check()?;
    }
    if total > 0 {
        outcome
            .notices
            .push(format!("Fixed {}.", count(total, "finding")));
    }
    Ok(outcome)
}
