//! A request beside its predecessor: how far it could have read, and how far it did.

use std::rc::Rc;

use super::compare::{Comparison, Difference};
use super::prompt::Reach;
use super::relation::Relation;
use super::sent::Sent;
use super::size::{Precision, TRIFLE};
use crate::prompt::Usage;

/// A size in proportion to recorded usage may be off by this share.
const ESTIMATE_ERROR: f64 = 0.15;
/// Where two entries fit a recorded read about as well, the simulated one has this much in its favour.
const BENEFIT_OF_DOUBT: f64 = 0.05;

pub(crate) struct Kin {
    pub earlier: Rc<Sent>,
    pub relation: Relation,
    pub comparison: Comparison,
    /// Where the predecessor's furthest entry that could have served this request ends in it.
    pub entry: Reach,
    /// How much repeats the predecessor, or would with the breaks fixed.
    pub repeated: Reach,
    pub gap_ms: Option<i64>,
    /// That gap, if it outlived the entry.
    pub expired_after_ms: Option<i64>,
    /// How far the request did read: by the recorded usage if there is any, else by the simulation.
    pub read: Reach,
    pub breaks: Vec<Break>,
}

/// A difference that breaks the prefix.
#[derive(Debug)]
pub(crate) struct Break {
    pub difference: Difference,
    /// How far the request would have read if this were its only fault.
    pub floor: Reach,
    /// Rough tokens of shared content after the difference.
    pub stable_after: u64,
    /// Another request's entry carried the read past the difference, though not to the end of this
    /// conversation's own. That adds to what a cause costs, but is no proof of one.
    pub is_read_past: bool,
}

impl Kin {
    pub(super) fn new(
        earlier: Rc<Sent>,
        relation: Relation,
        comparison: Comparison,
        later: &Sent,
    ) -> Self {
        let (entry, long) = furthest_entry(&earlier, &comparison, later).unwrap_or_default();
        let gap_ms = later
            .sent_ms
            .zip(earlier.sent_ms)
            .map(|(now, then)| now.saturating_sub(then));
        let mut kin = Self {
            expired_after_ms: gap_ms
                .filter(|gap| earlier.prompt.route.provider.expires_within(*gap, long)),
            repeated: comparison.shared,
            read: later.served.read,
            breaks: Vec::new(),
            earlier,
            relation,
            comparison,
            entry,
            gap_ms,
        };
        if let Some(observed) = later
            .observed
            .filter(|_| !later.prompt.request.runs_server_tools)
        {
            kin.read = kin.observed_read(later, observed);
        }
        kin
    }

    pub(crate) fn is_sibling(&self) -> bool {
        self.relation == Relation::Sibling
    }

    /// The place that a recorded number of tokens stands for.
    fn observed_read(&self, later: &Sent, observed: Usage) -> Reach {
        let (prompt, simulated) = (&later.prompt, later.served.read);
        if observed.read == 0 {
            return Reach::default();
        }
        let scale = prompt.scale_to(observed);
        let tokens = |reach: Reach| prompt.tokens(reach, Precision::Rough) as f64 * scale;
        let read = observed.read as f64;
        let distance = |reach: Reach| (tokens(reach) - read).abs();
        if prompt.is_automatic() {
            if distance(simulated) <= tokens(simulated) * ESTIMATE_ERROR + TRIFLE as f64 {
                return simulated;
            }
            let mut ends = (0..=prompt.blocks().len()).map(Reach::from);
            return ends
                .rfind(|end| tokens(*end) * (1.0 + ESTIMATE_ERROR) <= read)
                .unwrap_or_default();
        }
        // The very count that the predecessor left cached: all that the two could share was read.
        if self
            .earlier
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
        let misfit = |place: &Reach| {
            distance(*place)
                - if *place == simulated {
                    BENEFIT_OF_DOUBT * read
                } else {
                    0.0
                }
        };
        places
            .min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
            .unwrap_or_default()
    }
}

/// Where that entry ends in the later request, and whether it has the longer lifetime.
fn furthest_entry(earlier: &Sent, comparison: &Comparison, later: &Sent) -> Option<(Reach, bool)> {
    let (old, new) = (&earlier.prompt, &later.prompt);
    if earlier.is_rejected || old.request.skips_writes {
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
