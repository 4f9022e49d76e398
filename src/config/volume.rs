//! How much traffic a user really has, which turns the cost of a sample into a monthly bill.

use std::num::NonZeroU64;
use std::str::FromStr;

use serde::Deserialize;

use crate::finding::Stake;
use crate::outcome::Outcome;
use crate::text::humanize::grouped;

const DAYS_A_MONTH: f64 = 30.0;

/// Model calls a day.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct PerDay(NonZeroU64);

impl FromStr for PerDay {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        // Only groups of three, since `1,5` may be one and a half.
        let digits = typed.replace([',', '_'], "");
        let requests = digits.parse::<NonZeroU64>().ok();
        requests
            .filter(|requests| !typed.contains(',') || grouped(requests.get()) == typed)
            .map(Self)
            .ok_or("expected a whole number of requests, such as 20000")
    }
}

impl PerDay {
    pub(crate) fn requests(self) -> u64 {
        self.0.get()
    }

    /// The dollars a month, if so many requests cost `usd`.
    pub(crate) fn monthly(self, usd: f64, requests: usize) -> f64 {
        usd / requests.max(1) as f64 * self.requests() as f64 * DAYS_A_MONTH
    }

    /// Prices each finding and call by the month, taking all the recordings for one sample.
    pub(crate) fn apply(self, outcome: &mut Outcome) {
        let monthly = |stake: Option<Stake>| Some(self.monthly(stake?.usd_per_thousand?, 1000));
        for finding in &mut outcome.findings {
            let cost = finding.cost.filter(|cost| cost.requests > 0);
            let usd = cost.and_then(|cost| cost.usd);
            finding.usd_a_month = usd
                .map(|usd| self.monthly(usd, outcome.requests))
                .or(monthly(finding.stake));
        }
        for call in &mut outcome.model_calls {
            call.usd_a_month = monthly(call.stake);
        }
        if outcome.requests > 0 {
            outcome.notice(&format!(
                "A month is {DAYS_A_MONTH} days of {} requests like those recorded.",
                grouped(self.requests())
            ));
        }
    }
}
