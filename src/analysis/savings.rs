//! What each fix would save, found by billing the requests again with its cause removed.

use itertools::Itertools;

use super::replay::Row;
use crate::finding::Finding;
use crate::prompt::Usage;
use crate::rules::Rule;

/// Choosing the next fix bills all the others again. Past this many, they keep their last order,
/// though each is still billed after those before it.
const RANKED_EXACTLY: usize = 10;

pub(crate) struct Saving {
    /// Its place in the outcome's findings.
    pub finding: usize,
    /// Tokens that would be read instead of paid for in full.
    pub tokens: u64,
    /// `None` when a price is not known.
    pub usd: Option<f64>,
}

impl Saving {
    /// Savings without a price come last, by their tokens.
    pub(super) fn rank(&self) -> f64 {
        self.usd.unwrap_or(-1.0 / (self.tokens as f64 + 1.0))
    }
}

struct Rebilling<'a> {
    rows: &'a [Row],
    findings: &'a [Finding],
    fixed: Vec<bool>,
    /// How many of those are fixed by the longer lifetime.
    lifetimes_fixed: isize,
}

/// Takes the fix that saves most, then the one that saves most after that, and so on.
pub(super) fn rank(rows: &[Row], findings: &[Finding]) -> Vec<Saving> {
    let mut affected = vec![Vec::new(); findings.len()];
    for (index, row) in rows.iter().enumerate() {
        for miss in row
            .misses
            .iter()
            .filter(|miss| miss.loss.is_some_and(|loss| loss.is_avoidable))
        {
            affected[miss.finding].push(index);
        }
    }
    for (finding, affected) in findings.iter().zip(&mut affected) {
        affected.dedup();
        // A longer lifetime raises the price of every write.
        if finding.rule == Rule::TtlExpired && !affected.is_empty() {
            *affected = (0..rows.len()).collect();
        }
    }
    let mut rebilling = Rebilling {
        rows,
        findings,
        fixed: vec![false; findings.len()],
        lifetimes_fixed: 0,
    };
    let mut open: Vec<usize> = (0..findings.len())
        .filter(|finding| !affected[*finding].is_empty())
        .collect();
    let mut savings = Vec::new();
    for taken in 0..open.len() {
        if taken < RANKED_EXACTLY {
            let ranked = open
                .iter()
                .map(|finding| rebilling.saving(*finding, &affected[*finding]));
            let ranked = ranked.sorted_by(|a, b| {
                a.rank()
                    .total_cmp(&b.rank())
                    .then(b.finding.cmp(&a.finding))
            });
            open = ranked.map(|saving| saving.finding).collect();
        }
        let Some(finding) = open.pop() else {
            break;
        };
        let best = rebilling.saving(finding, &affected[finding]);
        // A fix that saves nothing alone is kept: another may need it.
        if best.usd.is_none_or(|usd| usd >= 0.0) {
            rebilling.set_fixed(finding, true);
            savings.push(best);
        }
    }
    savings
}

impl Rebilling<'_> {
    fn set_fixed(&mut self, finding: usize, fixed: bool) {
        self.fixed[finding] = fixed;
        if self.findings[finding].rule == Rule::TtlExpired {
            self.lifetimes_fixed += if fixed { 1 } else { -1 };
        }
    }

    fn saving(&mut self, finding: usize, affected: &[usize]) -> Saving {
        let (read_before, cost_before) = self.bill_all(affected);
        self.set_fixed(finding, true);
        let (read_after, cost_after) = self.bill_all(affected);
        self.set_fixed(finding, false);
        let usd = cost_before
            .zip(cost_after)
            .map(|(before, after)| before - after);
        Saving {
            finding,
            tokens: read_after.saturating_sub(read_before),
            usd,
        }
    }

    fn bill_all(&self, affected: &[usize]) -> (u64, Option<f64>) {
        let is_lengthened = self.lifetimes_fixed > 0;
        let bills = affected
            .iter()
            .filter_map(|index| self.bill(&self.rows[*index], is_lengthened));
        bills.fold((0, Some(0.0)), |(read, cost), (more_read, more_cost)| {
            (
                read + more_read,
                cost.zip(more_cost).map(|(sum, more)| sum + more),
            )
        })
    }

    /// The tokens that a request reads, and its cost. It reads up to the first cause that is left.
    fn bill(&self, row: &Row, is_lengthened: bool) -> Option<(u64, Option<f64>)> {
        let losses = |fixed: bool| {
            row.misses
                .iter()
                .filter(move |miss| self.fixed[miss.finding] == fixed)
                .filter_map(|miss| miss.loss)
        };
        let ideal = losses(true)
            .filter(|loss| loss.is_avoidable)
            .map(|loss| loss.ideal)
            .max()
            .unwrap_or(0);
        let usage = row
            .billed()?
            .reading(losses(false).map(|loss| loss.floor).fold(ideal, u64::min));
        let usage = if is_lengthened {
            Usage {
                long_write: usage.write,
                ..usage
            }
        } else {
            usage
        };
        let model = &row.model;
        let premium = model.write_premium(losses(true).map(|loss| loss.extra_writes).sum());
        Some((
            usage.read,
            model
                .cost(usage)
                .zip(premium)
                .map(|(cost, premium)| cost + premium),
        ))
    }
}
