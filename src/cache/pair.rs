//! A request paired with its predecessor: how far it could have read, and how far it did.

use std::rc::Rc;

use super::compare::{Comparison, Difference};
use super::prompt::Offset;
use super::relation::Relation;
use super::sent::Sent;
use super::size::{NEGLIGIBLE_TOKENS, Precision};
use crate::prompt::Usage;

/// A size in proportion to recorded usage may be off by this share.
const ESTIMATE_ERROR: f64 = 0.15;
/// When a recorded read is matched to an entry, the simulated entry is preferred by this share of it.
const SIMULATION_PRIOR: f64 = 0.05;

pub(crate) struct Pair {
    pub predecessor: Rc<Sent>,
    pub relation: Relation,
    pub comparison: Comparison,
    /// Where the predecessor's furthest entry that could have served this request ends in it.
    pub entry: Offset,
    /// How much repeats the predecessor, or would with the breaks fixed.
    pub repeated: Offset,
    pub gap_ms: Option<i64>,
    /// That gap, if it outlived the entry.
    pub expired_after_ms: Option<i64>,
    /// How far the request did read: by the recorded usage if there is any, else by the simulation.
    pub read: Offset,
    pub breaks: Vec<Break>,
}

/// A difference that breaks the prefix.
#[derive(Debug)]
pub(crate) struct Break {
    pub difference: Difference,
    /// How far the request would have read if this were its only fault.
    pub floor: Offset,
    /// Rough tokens of shared content after the difference.
    pub stable_after: u64,
    /// The request read past the difference from another conversation's entry, but not as far as its
    /// own history. Such a break adds to the cost of a known cause, and never starts a finding.
    pub is_read_past: bool,
}

impl Pair {
    pub(super) fn new(
        predecessor: Rc<Sent>,
        relation: Relation,
        comparison: Comparison,
        later: &Sent,
    ) -> Self {
        let (entry, long) = furthest_entry(&predecessor, &comparison, later).unwrap_or_default();
        let gap_ms = later
            .sent_ms
            .zip(predecessor.sent_ms)
            .map(|(now, then)| now.saturating_sub(then));
        let mut pair = Self {
            expired_after_ms: gap_ms
                .filter(|gap| predecessor.prompt.route.provider.expires_within(*gap, long)),
            repeated: comparison.shared,
            read: later.served.read,
            breaks: Vec::new(),
            predecessor,
            relation,
            comparison,
            entry,
            gap_ms,
        };
        if let Some(observed) = later
            .observed
            .filter(|_| !later.prompt.parameters.runs_server_tools)
        {
            pair.read = pair.observed_read(later, observed);
        }
        pair
    }

    pub(crate) fn is_sibling(&self) -> bool {
        self.relation == Relation::Sibling
    }

    /// The offset at which the read ended, inferred from its recorded token count.
    fn observed_read(&self, later: &Sent, observed: Usage) -> Offset {
        let (prompt, simulated) = (&later.prompt, later.served.read);
        if observed.read == 0 {
            return Offset::default();
        }
        let scale = prompt.scale_to(observed);
        let tokens = |offset: Offset| prompt.tokens(offset, Precision::Rough) as f64 * scale;
        let read = observed.read as f64;
        let distance = |offset: Offset| (tokens(offset) - read).abs();
        if prompt.is_automatic() {
            if distance(simulated) <= tokens(simulated) * ESTIMATE_ERROR + NEGLIGIBLE_TOKENS as f64
            {
                return simulated;
            }
            let mut ends = (0..=prompt.blocks().len()).map(Offset::from);
            return ends
                .rfind(|end| tokens(*end) * (1.0 + ESTIMATE_ERROR) <= read)
                .unwrap_or_default();
        }
        // If it read exactly what the predecessor cached, it read all that the two share.
        if self
            .predecessor
            .observed
            .is_some_and(|before| before.cached() == observed.read)
        {
            let all_shared = prompt
                .covered()
                .unwrap_or(0)
                .min(self.comparison.shared.blocks);
            return simulated.max(if self.entry.blocks > 0 {
                self.entry
            } else {
                all_shared.into()
            });
        }
        // A read ends at an entry, so it is the nearest place where one could be.
        let breakpoints = prompt
            .breakpoints
            .iter()
            .map(|breakpoint| breakpoint.covers.into());
        let places = [simulated, self.entry]
            .into_iter()
            .chain(breakpoints)
            .filter(|place| place.blocks > 0);
        let misfit = |place: &Offset| {
            distance(*place)
                - if *place == simulated {
                    SIMULATION_PRIOR * read
                } else {
                    0.0
                }
        };
        places
            .min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
            .unwrap_or_default()
    }
}

/// Where the predecessor's longest usable entry ends in the later request, and whether it has the
/// longer lifetime.
fn furthest_entry(
    predecessor: &Sent,
    comparison: &Comparison,
    later: &Sent,
) -> Option<(Offset, bool)> {
    let (old, new) = (&predecessor.prompt, &later.prompt);
    if predecessor.is_rejected || old.parameters.skips_writes {
        return None;
    }
    if new.is_automatic() {
        let shared = Some(comparison.shared).filter(|shared| new.is_cacheable(*shared));
        return Some((shared.unwrap_or_default(), old.is_long_lived()));
    }
    let covered = new.covered()?;
    old.writers().rev().find_map(|writer| {
        let end = comparison
            .counterpart(writer.covers)
            .filter(|end| *end <= covered)?;
        Some((end.into(), writer.long))
    })
}
