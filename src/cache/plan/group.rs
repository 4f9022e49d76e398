//! What the planner keeps of each request, and of each group of requests.

use std::rc::Rc;

use indexmap::IndexMap;

use super::anchor::{Anchor, Boundaries, PlaceInLayer};
use crate::cache::prompt::Prompt;
use crate::cache::route::Route;
use crate::cache::sent::Origin;
use crate::cache::step::Step;
use crate::cache::store::Timing;
use crate::prompt::Layer;
use crate::rules::Caching;
use crate::wire::Dialect;

/// A breakpoint of a plan, and whether it has the longer lifetime.
pub(super) type Choice = (Anchor, bool);

/// A request, reduced to what a replay needs.
pub(super) struct PlannedRequest {
    pub group: u32,
    pub route: Rc<Route>,
    pub timing: Timing,
    pub thread: u32,
    pub boundaries: Rc<Boundaries>,
    pub leaf: u32,
    /// A prompt that comes just twice is a retry or a rerun, and no reason to cache its question.
    /// So the search sees the second with a last block of its own.
    pub leaf_in_search: u32,
    pub is_repeat: bool,
    /// The whole prompt's size as the tree counts it. `scale` turns that into the provider's count.
    pub tokens: u32,
    pub scale: Option<f64>,
}

/// The requests of one application and model, which get one plan.
pub(super) struct Group {
    pub origin: Origin,
    pub calls: Vec<usize>,
    /// The tokens that a breakpoint at each anchor could have served, and a block that it is on.
    pub votes: IndexMap<Anchor, (u64, Option<String>)>,
    /// The end of the system prompt, or else of the tools.
    pub head: Option<Anchor>,
    pub most_breakpoints: usize,
    pub may_live_long: bool,
    /// A request has a document that cannot carry a breakpoint.
    pub has_unmarkable_document: bool,
    pub broken: usize,
    /// For the requests that have no usage, where the tree's tokens are rough.
    pub scale: Option<f64>,
}

impl Group {
    pub(super) fn new(step: &Step, prompt: &Prompt, boundaries: &Boundaries) -> Self {
        let (provider, model) = (step.route.provider, &step.route.model);
        let ends =
            [Layer::System, Layer::Tools].map(|layer| Anchor::Fixed(layer, PlaceInLayer::End));
        // OpenAI has its longer lifetime only in Responses.
        let lacks_long = provider.caching == Caching::BreakpointsAndNewestTurn
            && prompt.parameters.dialect == Dialect::Chat;
        let mut group = Self {
            origin: step.origin.clone(),
            calls: Vec::new(),
            votes: IndexMap::new(),
            head: ends
                .into_iter()
                .find(|end| boundaries.covers(*end).is_some()),
            most_breakpoints: provider
                .max_breakpoints
                .or(provider.max_writes)
                .unwrap_or(0),
            may_live_long: provider.long_lifetime.is_some()
                && model.long_write_rate.is_some()
                && !lacks_long,
            has_unmarkable_document: false,
            broken: 0,
            scale: None,
        };
        if let Some(head) = group.head {
            group.support(head, 0, prompt, boundaries);
        }
        group
    }

    pub(super) fn support(
        &mut self,
        anchor: Anchor,
        tokens: u32,
        prompt: &Prompt,
        boundaries: &Boundaries,
    ) {
        let pointer = || {
            let covers = boundaries
                .covers(anchor)
                .filter(|_| matches!(anchor, Anchor::Fixed(..)))?;
            let pointer = prompt
                .blocks()
                .get(covers - usize::from(!anchor.is_split()))?
                .pointer();
            Some(pointer.strip_suffix("/text").unwrap_or(&pointer).to_owned())
        };
        self.votes.entry(anchor).or_insert_with(|| (0, pointer())).0 += u64::from(tokens);
    }

    /// Breaks ties between plans of one cost: the simplest wins. A breakpoint on the head costs nothing
    /// beside a later one, and serves the next conversation.
    pub(super) fn complexity(&self, plan: &[Choice]) -> impl Ord + use<> {
        let count = |wanted: &dyn Fn(&Choice) -> bool| plan.iter().filter(|it| wanted(it)).count();
        (
            count(&|(anchor, _)| Some(*anchor) != self.head),
            count(&|(anchor, _)| Some(*anchor) == self.head) == 0,
            count(&|(_, long)| *long),
            count(&|(anchor, _)| anchor.is_split()),
            count(&|(anchor, _)| *anchor != Anchor::Last),
        )
    }
}
