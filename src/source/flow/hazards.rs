//! Tells whether anything that varies can be in some expressions, wherever they may lead.

use super::Flow;
use super::taint::{Origin, Taint};
use crate::rules::source::VOCABULARY;
use crate::source::facts::{Grain, Lifetime};
use crate::source::program::Site;

/// More expressions than this are taken to hold something that varies.
const MOST_SITES: usize = 2_000;

/// Whether it can be more than a note, however far it still has to go.
fn is_grave(taint: &Taint) -> bool {
    let is_grave = match taint.origin {
        Origin::Clock(grain) => grain == Grain::Instant,
        Origin::Gate(_) => VOCABULARY.tools.within(taint.site.routine().name()),
        Origin::Json { varies, .. } => varies,
        Origin::UserDetail { .. } | Origin::Growth(_) => false,
        _ => true,
    };
    is_grave && !taint.trail.guessed && taint.trail.lifetime != Lifetime::Stored
}

impl<'p> Flow<'p> {
    pub fn may_vary(&mut self, sites: &[Site<'p>]) -> bool {
        sites.len() > MOST_SITES
            || sites.iter().any(|&site| {
                self.refuel();
                let at = self.frames.open(site);
                let value = self.value(at);
                let marks = value.collections().into_iter().flat_map(|list| list.marks);
                marks
                    .chain(self.text(&value, at).taints)
                    .any(|taint| is_grave(&taint))
            })
    }
}
