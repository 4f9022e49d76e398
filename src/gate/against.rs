//! Judges a recording against an older one of the same traffic.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::known::{Known, Pool};
use crate::finding::Finding;
use crate::input::absolute;
use crate::outcome::Outcome;
use crate::text::humanize::{count, dollars};

/// A folder that holds the older recording would count it on both sides.
pub(crate) fn keep_apart(old: &Path, new: &[PathBuf]) -> Result<()> {
    let holds_it = |root: &&PathBuf| root.is_dir() && absolute(old).starts_with(absolute(root));
    if let Some(root) = new.iter().find(holds_it) {
        bail!(
            "{} is inside {}, so it would be compared with itself; name the newer recording",
            old.display(),
            root.display()
        );
    }
    Ok(())
}

/// The findings of `later` that `earlier` has not, or has in a milder form.
pub(crate) fn unmatched(later: &[Finding], earlier: &[Finding]) -> Vec<Finding> {
    let parts = earlier.iter().flat_map(Finding::parts);
    let known = parts.map(|part| Known::of(part, &part.location.path, true));
    let mut left = later.to_vec();
    Pool::new(known.collect()).excuse(&mut left);
    left
}

/// Leaves only the new findings in `new`, and gives the complaint if it caches worse than `old`
/// by more than `margin`: points of hit rate, or percent of the cost of a request.
pub(crate) fn judge(old: Outcome, new: &mut Outcome, margin: f64) -> Result<Option<String>> {
    let (before, after) = (old.bill(), new.bill());
    let listed = new.findings.len();
    new.findings = unmatched(&new.findings, &old.findings);
    new.skipped.extend(old.skipped);
    if let known @ 1.. = listed - new.findings.len() {
        let known = count(known, "finding");
        new.notice(&format!(
            "Left out {known} that the older recording has too."
        ));
    }
    if before.requests == 0 || after.requests == 0 {
        let side = if before.requests == 0 {
            "older"
        } else {
            "newer"
        };
        bail!("`--against` found no recorded request to judge on the {side} side");
    }
    if (old.observed.requests == 0) != (new.observed.requests == 0) {
        new.notice("Only one of the two has recorded usage, so a prediction is compared with it.");
    }

    let (was, is) = (before.hit_rate(), after.hit_rate());
    let costs = before.cost_of_each().zip(after.cost_of_each());
    let cost = costs.map_or("not known".to_owned(), |(was, is)| {
        format!(
            "{} before, {} now",
            dollars(was * 1000.0),
            dollars(is * 1000.0)
        )
    });
    new.notice(&format!(
        "Cache hit rate: {was:.1}% before, {is:.1}% now. Input cost of 1,000 requests: {cost}."
    ));
    let fell = (was - is > margin).then(|| {
        format!("the cache hit rate fell from {was:.1}% to {is:.1}%, by more than {margin} points")
    });
    let rose = costs
        .filter(|(was, is)| *is > was * (1.0 + margin / 100.0))
        .map(|(was, is)| {
            let rise = (is / was - 1.0) * 100.0;
            format!("the input cost of a request rose by {rise:.1}%, which is more than {margin}%")
        });
    Ok(fell
        .into_iter()
        .chain(rose)
        .reduce(|one, other| format!("{one}, and {other}")))
}

pub(crate) fn parse_margin(typed: &str) -> Result<f64, String> {
    let margin = typed.trim_end_matches('%').parse::<f64>().ok();
    margin
        .filter(|margin| margin.is_finite() && *margin >= 0.0)
        .ok_or_else(|| "expected a percentage of 0 or more".to_owned())
}
