//! A plan, and its wording as a rule that a person can code.

use std::sync::Arc;

use super::anchor::{Anchor, PlaceInLayer};
use crate::finding::Location;
use crate::prompt::Layer;
use crate::rules::{Caching, Model, Provider};
use crate::text::humanize::{field_path, grouped, list};

/// A plan that saves less than this share of the cost is not worth a change.
pub(super) const LEAST_SAVING: f64 = 0.01;

/// The cheapest breakpoints for the requests of one application and model.
pub(crate) struct Plan {
    /// Its first request, and that one's place among the model calls of its file.
    pub location: Location,
    pub first_request: usize,
    pub requests: usize,
    pub model: Arc<Model>,
    pub provider: &'static Provider,
    pub breakpoints: Vec<Placement>,
    /// Simulated dollars: with the breakpoints that were sent, with these, and with a perfect cache.
    pub cost_as_sent: f64,
    pub cost: f64,
    pub floor: f64,
    /// Requests often break the prefix or race, so the plan is only the best until that is fixed.
    pub is_interim: bool,
    pub has_unmarkable_document: bool,
    /// Some conversation went on to another turn.
    pub has_follow_ups: bool,
    /// Every request but the first repeats an earlier one, so nothing shows what varies.
    pub never_differed: bool,
}

pub(crate) struct Placement {
    pub anchor: Anchor,
    /// A JSON pointer to a fixed block, in one of the requests.
    pub pointer: Option<String>,
    /// How much of that block to split off and mark.
    pub characters: Option<u64>,
    pub long: bool,
}

impl Plan {
    pub(crate) fn saving(&self) -> f64 {
        self.cost_as_sent - self.cost
    }

    pub(crate) fn is_worthwhile(&self) -> bool {
        self.saving() > self.cost_as_sent * LEAST_SAVING
    }

    /// Whether some breakpoint moves on as a conversation grows.
    pub(crate) fn is_rolling(&self) -> bool {
        let mut anchors = self.breakpoints.iter().map(|placement| placement.anchor);
        anchors.any(|anchor| !matches!(anchor, Anchor::Fixed(..)))
    }

    pub(crate) fn lifetime(&self, placement: &Placement) -> Option<&'static str> {
        Some(&self.provider.lifetime(placement.long)?.name)
    }

    /// Each breakpoint's place and, where the plan has a longer lifetime, its own.
    pub(crate) fn places(&self) -> Vec<String> {
        let has_long = self.breakpoints.iter().any(|placement| placement.long);
        let place = |placement: &Placement| match self.lifetime(placement) {
            Some(lifetime) if has_long => format!("{} (`{lifetime}`)", placement.place()),
            _ => placement.place(),
        };
        self.breakpoints.iter().map(place).collect()
    }

    /// What else the plan needs, or depends on.
    pub(crate) fn conditions(&self) -> Vec<&'static str> {
        let mut placements = self.breakpoints.iter();
        let keeps_automatic = placements
            .clone()
            .any(|it| it.anchor == Anchor::Last && !it.long);
        let is_fixed = !self.is_rolling();
        let is_automatic = self.provider.caching == Caching::BreakpointsAndNewestTurn;
        [
            (
                placements.any(|it| it.pointer.as_deref() == Some("/instructions")),
                "send `instructions` as a developer message, which can carry a breakpoint",
            ),
            (
                is_automatic && !keeps_automatic,
                "set `prompt_cache_options.mode` to `explicit`, so that the newest message is not written",
            ),
            (
                self.has_unmarkable_document && !self.breakpoints.is_empty(),
                "where that is a document but no PDF, add a text block after it and mark that",
            ),
            (
                self.has_follow_ups && is_fixed && !self.breakpoints.is_empty() && !self.is_interim,
                "one on the last block does not pay in these conversations, but may in longer ones",
            ),
        ]
        .into_iter()
        .filter_map(|(applies, condition)| applies.then_some(condition))
        .collect()
    }

    /// How the provider spells these breakpoints.
    pub(crate) fn syntax(&self) -> Option<String> {
        let marker = self.provider.breakpoint_advice.as_deref()?;
        let long = self.breakpoints.iter().find(|placement| placement.long);
        Some(match long.and_then(|placement| self.lifetime(placement)) {
            Some(lifetime) => format!("{marker}, with `\"ttl\": \"{lifetime}\"` for that lifetime"),
            None => marker.to_owned(),
        })
    }

    /// The whole plan in one sentence.
    pub(crate) fn rule(&self) -> String {
        let placing = match self.places().as_slice() {
            [] => "use no breakpoint: on this traffic, writes cost more than their reads save"
                .to_owned(),
            [only] => format!("put one breakpoint on {only}"),
            places => format!("put breakpoints on {}", list(places)),
        };
        let conditions = self.conditions().into_iter().map(str::to_owned);
        let clauses: Vec<_> = std::iter::once(placing).chain(conditions).collect();
        clauses.join("; ")
    }
}

impl Placement {
    fn place(&self) -> String {
        let block = field_path(self.pointer.as_deref().unwrap_or_default());
        match (self.anchor, self.characters) {
            (_, Some(characters)) => format!(
                "the first {} characters of `{block}`, made a block of their own",
                grouped(characters)
            ),
            (Anchor::Fixed(Layer::Tools, PlaceInLayer::End), _) => "the last tool".to_owned(),
            (Anchor::Fixed(Layer::System, PlaceInLayer::End), _) => {
                "the last system block".to_owned()
            }
            (Anchor::Fixed(..), _) => format!("`{block}`"),
            (Anchor::PreviousEnd, _) => {
                "the last block before the newest assistant message".to_owned()
            }
            (Anchor::Answer, _) => "the last block of the newest assistant message".to_owned(),
            (Anchor::ThirdLast, _) => "the last block but two of each request".to_owned(),
            (Anchor::SecondLast, _) => "the last block but one of each request".to_owned(),
            (Anchor::Last, _) => "the last block of each request".to_owned(),
        }
    }
}
