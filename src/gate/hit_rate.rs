//! A floor under the share of recorded prompt tokens that were read from the cache.

use std::str::FromStr;

use anyhow::{Result, bail};

use crate::outcome::Outcome;
use crate::text::humanize::grouped;

/// A percentage.
#[derive(Clone, Copy)]
pub(crate) struct MinimumHitRate(f64);

impl FromStr for MinimumHitRate {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let digits = typed.trim_end_matches('%');
        match digits.parse::<f64>() {
            // Read as a percentage, a ratio would let nearly everything pass.
            Ok(ratio) if ratio > 0.0 && ratio <= 1.0 && digits == typed => Err(format!(
                "it is a percentage: write {:.0}, or {typed}% if you mean that little",
                ratio * 100.0
            )),
            Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(Self(percent)),
            _ => Err("expected a percentage from 0 to 100".to_owned()),
        }
    }
}

impl MinimumHitRate {
    /// Notes the rate in the outcome, and gives the complaint if it is too low. Recorded usage
    /// decides; a prediction is judged only where there is none at all.
    pub(crate) fn shortfall(self, outcome: &mut Outcome) -> Result<Option<String>> {
        let source = match (outcome.observed.requests, outcome.predicted.requests) {
            (0, 0) => {
                bail!("`--min-hit-rate` found no recorded request to judge; name a recording")
            }
            (0, _) => " It is predicted: no usage was recorded.".to_owned(),
            (_, 0) => String::new(),
            _ => format!(
                " That is the recorded usage. Requests without any are predicted to read {}%, and are left out.",
                rounded_down(outcome.predicted.hit_rate())
            ),
        };
        let (usage, percent) = (outcome.bill().usage, outcome.bill().hit_rate());
        let shown = rounded_down(percent);
        outcome.notices.push(format!(
            "Cache hit rate: {shown}%, or {} of {} prompt tokens.{source}",
            grouped(usage.read),
            grouped(usage.total)
        ));
        Ok((percent < self.0).then(|| {
            format!(
                "the cache hit rate is {shown}%, below the minimum of {}%",
                self.0
            )
        }))
    }
}

/// So that a rate just short of the minimum never reads as equal to it.
fn rounded_down(percent: f64) -> f64 {
    (percent * 10.0).floor() / 10.0
}
