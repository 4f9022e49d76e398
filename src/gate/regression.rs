//! Compares each model call's map on the two sides of a change, and finds the calls that cache less.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::finding::Finding;
use crate::outcome::model_call::{Hazard, ModelCall, Reuse, ReuseChange};
use crate::prompt::Layer;
use crate::rules::{Rule, Severity};

/// One call, before and after.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    old: &'a ModelCall,
    new: &'a ModelCall,
}

/// Pairs the calls of two sides, the most alike first. `renames` gives each old path's new name.
pub(super) fn pairs<'a>(
    old: &'a [ModelCall],
    new: &'a [ModelCall],
    renames: &'a BTreeMap<PathBuf, PathBuf>,
) -> Vec<Pair<'a>> {
    let file = |path: &'a Path| renames.get(path).map_or(path, PathBuf::as_path);
    let (mut old, mut new) = (old.iter().collect_vec(), new.iter().collect_vec());
    let mut pairs = Vec::new();
    // A call is still the same one once its provider, its function's name or its file has changed.
    for [provider, symbol, path] in [
        [true, true, true],
        [false, true, true],
        [true, false, true],
        [true, true, false],
    ] {
        let key = |call: &'a ModelCall| {
            (
                provider.then_some(call.provider),
                symbol.then_some(&call.symbol),
                path.then(|| file(&call.location.path)),
                &call.api,
            )
        };
        let mut olds = old.drain(..).into_group_map_by(|call| key(call));
        let mut unpaired = Vec::new();
        for (key, news) in new.drain(..).into_group_map_by(|call| key(call)) {
            // Where calls have come or gone, their order no longer says which is which.
            match olds.get(&key).is_some_and(|olds| olds.len() == news.len()) {
                true => pairs.extend(
                    olds.remove(&key)
                        .into_iter()
                        .flatten()
                        .zip(news)
                        .map(|(old, new)| Pair { old, new }),
                ),
                false => unpaired.extend(news),
            }
        }
        let in_order = |calls: Vec<&'a ModelCall>| {
            calls
                .into_iter()
                .sorted_by_key(|call| &call.location)
                .collect()
        };
        (old, new) = (
            in_order(olds.into_values().flatten().collect()),
            in_order(unpaired),
        );
    }
    pairs.sort_by_key(|pair| (&pair.new.location, pair.new.provider));
    pairs
}

impl Pair<'_> {
    /// How the tokens that it reuses have changed, if by more than its text has.
    pub(super) fn change(self) -> Option<ReuseChange> {
        let (old, new) = (self.old, self.new);
        let unreused = |call: &ModelCall| call.fixed_tokens.saturating_sub(call.reused_tokens);
        let usd = |call: &ModelCall| {
            if unreused(call) == 0 {
                Some(0.0)
            } else {
                call.stake?.usd_per_thousand
            }
        };
        let is_changed = old.reused_tokens != new.reused_tokens && unreused(old) != unreused(new);
        is_changed.then(|| ReuseChange {
            location: new.location.clone(),
            before: old.reused_tokens,
            after: new.reused_tokens,
            usd_per_thousand: usd(new).zip(usd(old)).map(|(new, old)| new - old),
        })
    }

    /// Why a call that could reuse its prefix now reuses less.
    pub(super) fn regressions(self) -> Vec<Finding> {
        let Some((old, new)) = self
            .old
            .reuse
            .as_ref()
            .zip(self.new.reuse.as_ref())
            .filter(|(old, new)| old.is_long_enough && !new.is_sample)
        else {
            return Vec::new();
        };
        // What could not be followed before may have changed as often.
        let was_hidden = sees_less(self.old, self.new);
        let hazards = new
            .hazards
            .iter()
            .filter(|_| !was_hidden)
            .filter(|hazard| self.ends_reuse_sooner(old, hazard))
            .filter_map(|hazard| hazard.finding.clone())
            // Reuse ends at the first.
            .unique_by(|finding| (finding.rule, finding.layer));
        let was_sorted = old.sorts_tools && old.unsorted_tools.is_none();
        let unsorted = new
            .unsorted_tools
            .clone()
            .filter(|_| was_sorted && !new.sorts_tools);
        hazards
            .chain(unsorted)
            .chain(self.lost_means(old, new))
            .collect()
    }

    /// Whether nothing that changes as often stood in its layer or an earlier one, or only behind
    /// text that is long enough to cache.
    fn ends_reuse_sooner(self, old: &Reuse, hazard: &Hazard) -> bool {
        let is_as_bad = |it: &&Hazard| it.rate >= hazard.rate && it.layer <= hazard.layer;
        old.hazards.iter().find(is_as_bad).is_none_or(|old| {
            // Text that is only added or deleted is on one side of it alone.
            let behind =
                |call: &ModelCall, it: &Hazard| call.fixed_tokens.saturating_sub(it.offset);
            let overtaken = (old.offset.saturating_sub(hazard.offset))
                .min(behind(self.new, hazard).saturating_sub(behind(self.old, old)));
            overtaken >= self.new.minimum
        })
    }

    /// A marker, a cache key or a model that caching relied on, and that is gone.
    fn lost_means(self, old: &Reuse, new: &Reuse) -> Option<Finding> {
        let uses_markers =
            self.new.needs_markers || self.new.provider.is_none() && !old.has_only_guessed_markers;
        let is_new_model = self.old.model != self.new.model
            && new.has_one_model
            && self.old.reused_tokens > 0
            && self.new.reused_tokens == 0;
        let is_long = |call: &ModelCall| call.fixed_tokens >= call.minimum;
        let (rule, layer, message) = match () {
            _ if uses_markers && old.has_markers && !new.has_markers => (
                Rule::MissingBreakpoint,
                Layer::System,
                "this request no longer asks for caching",
            ),
            _ if uses_markers && old.marks_prefix && !new.marks_prefix => (
                Rule::BreakpointOnVolatile,
                Layer::System,
                "the only breakpoint now follows text that differs in each request",
            ),
            _ if uses_markers && old.marks_turns && new.has_history && !new.marks_turns => (
                Rule::MissingBreakpoint,
                Layer::Messages,
                "no breakpoint covers the history any more",
            ),
            _ if uses_markers && old.marks_system && !new.marks_system => (
                Rule::MissingBreakpoint,
                Layer::System,
                "no breakpoint follows the system prompt any more, so a new conversation cannot reuse it",
            ),
            _ if old.has_cache_key && !new.has_cache_key => (
                Rule::MissingCacheKey,
                Layer::System,
                "this request no longer gives a cache key",
            ),
            _ if is_new_model && is_long(self.old) && !is_long(self.new) => (
                Rule::BelowMinimum,
                Layer::System,
                "the prefix is too short for the new model to cache",
            ),
            _ if is_new_model && !new.has_markers => (
                Rule::MissingBreakpoint,
                Layer::System,
                "the new model caches nothing without a breakpoint",
            ),
            _ => return None,
        };
        let place = if matches!(rule, Rule::BreakpointOnVolatile | Rule::BelowMinimum) {
            &new.at_marker
        } else {
            &new.at_call
        };
        // It may still go through the old adapter too, and this one's provider may need no marker.
        let is_rerouted = self.old.sender != self.new.sender
            && self.old.provider.is_some()
            && self.new.provider.is_none();
        let sees_less = sees_less(self.new, self.old) || is_rerouted;
        let doubt = sees_less.then(|| {
            "Less of this request can be followed than before, so it may only be out of sight."
                .to_owned()
        });
        Some(Finding {
            severity: if sees_less {
                Severity::Note
            } else {
                Severity::Warning
            },
            layer: Some(layer),
            label: "it cached more before this change".to_owned(),
            details: Vec::from_iter(doubt),
            stake: self.new.stake,
            excerpt: Some(place.excerpt.clone()),
            identity: place.identity.clone(),
            ..Finding::new(rule, place.location.clone(), message)
        })
    }
}

/// Whether less of a request can be followed on one side than on the other.
fn sees_less(one: &ModelCall, other: &ModelCall) -> bool {
    let unfollowed = |call: &ModelCall| call.reuse.as_ref().map(|it| it.unfollowed);
    unfollowed(one) > unfollowed(other) || one.coverage < other.coverage
}

/// Adds regressions to the findings that are new. One that is among them already gives it its weight.
pub(super) fn add(findings: &mut Vec<Finding>, regressions: Vec<Finding>) {
    for regression in regressions {
        let is_same = |finding: &&mut Finding| {
            let is_near = |place: &_| *place == regression.location;
            finding.rule == regression.rule && finding.places().any(is_near)
                || finding.location == regression.location && finding.severity > Severity::Note
        };
        match findings.iter_mut().find(is_same) {
            Some(same) if same.severity < regression.severity => *same = regression,
            Some(_) => {}
            None => findings.push(regression),
        }
    }
}
