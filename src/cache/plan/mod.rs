//! Finds the breakpoints and lifetimes that cost least, for each group of requests that share a prefix.
//!
//! As a stream passes, `Planner` keeps its prefixes in a `tree`, and each request votes for the
//! `anchor` at which it parts from earlier ones. `search` then replays the best supported anchors.

mod advice;
mod anchor;
mod group;
mod search;
mod tree;

use std::cmp::Reverse;
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

pub(crate) use advice::Plan;
use advice::{LEAST_SAVING, Placement};
use anchor::{Anchor, Boundaries};
use group::{Choice, Group, PlannedRequest};
use search::{Case, IdealCache, Replayer, Search};
use tree::{NodeId, Tree};

use super::size::Precision;
use super::step::{Simulated, Step};
use crate::prompt::{Layer, Usage};
use crate::rules::Fault;
use crate::wire::{Interner, narrow};

/// The search tries every subset of this many anchors.
const CANDIDATES: usize = 7;
/// Past this many distinct prefixes, at about 50 bytes each, later requests are left out.
const MOST_PREFIXES: usize = 1 << 20;
/// A group's prefix is taken to be unstable if it breaks in more than one request in this many.
const RARE: usize = 5;

/// What the checks made of a request.
#[derive(Clone, Copy)]
pub(crate) struct CheckResult {
    /// A breakpoint is missing or misplaced.
    pub needs_plan: bool,
    /// Its prefix breaks or it races another, and no breakpoint would mend that.
    pub is_broken: bool,
}

pub(crate) struct Planner {
    precision: Precision,
    tree: Tree,
    calls: Vec<PlannedRequest>,
    known_boundaries: Interner<Boundaries>,
    /// By cluster and model.
    groups: IndexMap<(usize, String), Group>,
}

impl Planner {
    pub(crate) fn new(precision: Precision) -> Self {
        Self {
            precision,
            tree: Tree::default(),
            calls: Vec::new(),
            known_boundaries: Interner::default(),
            groups: IndexMap::new(),
        }
    }

    /// Gives the number of the request's group, if it can be planned for.
    pub(crate) fn observe(&mut self, step: &Step, checked: CheckResult) -> Option<usize> {
        let request = step.simulated().filter(|request| can_plan(step, request))?;
        let (prompt, sent) = (request.prompt(), &request.sent);
        if self.tree.len() > MOST_PREFIXES {
            return None;
        }
        let (leaf, known) = self.tree.insert(prompt, self.calls.len(), self.precision)?;
        let tokens = prompt.total_tokens(self.precision).max(1);
        let mut boundaries = Rc::new(Boundaries::of(prompt));
        self.known_boundaries.intern(&mut boundaries);
        let entry = self
            .groups
            .entry((sent.cluster, step.route.plain_id.clone()));
        let number = entry.index();
        let group = entry.or_insert_with(|| Group::new(step, prompt, &boundaries));
        group.calls.push(self.calls.len());
        group.has_unmarkable_document |= step.route.refuses(Fault::MarkerAfterNonPdf)
            && prompt
                .blocks()
                .iter()
                .any(|block| block.part.properties.is_non_pdf_document);
        group.broken += usize::from(checked.is_broken);
        if checked.needs_plan && sent.observed.is_none() && group.scale.is_none() {
            group.scale = Some(prompt.total_tokens(Precision::Counted) as f64 / tokens as f64);
        }
        let observed = sent.observed.filter(|_| prompt.is_measurable());
        let is_second = self.tree[leaf].endings == 2;
        self.calls.push(PlannedRequest {
            group: narrow(number),
            route: step.route.clone(),
            timing: request.timing,
            thread: narrow(sent.thread),
            boundaries,
            leaf: narrow(leaf),
            leaf_in_search: narrow(if is_second {
                self.tree.twin(leaf)
            } else {
                leaf
            }),
            is_repeat: self.tree[leaf].endings > 1,
            tokens: narrow(tokens),
            scale: observed.map(|usage| usage.total as f64 / tokens as f64),
        });
        let known = match is_second {
            true => self.tree.ancestry(leaf).nth(1),
            false => known,
        };
        self.vote(request, known);
        Some(number)
    }

    /// The newest call votes for the anchors at `known`, its longest prefix that was sent before.
    fn vote(&mut self, request: &Simulated, known: Option<NodeId>) {
        let (prompt, tree) = (request.prompt(), &mut self.tree);
        let Some(call) = self.calls.last() else {
            return;
        };
        let group = &mut self.groups[call.group as usize];
        let blocks = known.map_or(0, |id| tree[id].blocks as usize);
        let split = request.pair.as_ref().and_then(|pair| {
            tree.split([&pair.predecessor.prompt, prompt], blocks, self.precision)
        });
        if let Some(split) = split {
            group.support(
                call.boundaries.fixed_at(blocks, false),
                tree[split].tokens,
                prompt,
                &call.boundaries,
            );
        }
        let Some(known) = known.map(|id| tree[id]).filter(|node| node.blocks > 0) else {
            return;
        };
        let first = &self.calls[known.first_request as usize];
        let is_there =
            |call: &PlannedRequest, anchor| call.boundaries.covers(anchor) == Some(blocks);
        let is_own_history =
            first.thread == call.thread && blocks > prompt.span(Layer::Messages).start;
        let has_own_question = call.is_repeat && blocks < prompt.blocks().len();
        let fixed = (!is_own_history || has_own_question)
            .then(|| call.boundaries.fixed_at(blocks - 1, true));
        let rolling = Anchor::ROLLING
            .into_iter()
            .find(|anchor| is_there(first, *anchor));
        for anchor in fixed.into_iter().chain(rolling) {
            group.support(anchor, known.tokens, prompt, &call.boundaries);
        }
        // These anchors serve a turn with more blocks than the lookback. They also write a history
        // only once its conversation has gone on, which pays where few conversations do.
        if is_own_history {
            for anchor in [Anchor::PreviousEnd, Anchor::Answer] {
                group.support(anchor, known.tokens / 2, prompt, &call.boundaries);
            }
        }
    }

    /// A plan for each wanted group of several requests, by its number.
    pub(crate) fn finish(self, is_wanted: impl Fn(usize) -> bool) -> Vec<(usize, Plan)> {
        let groups = self.groups.values().enumerate();
        let choices = groups.map(|(number, group)| {
            (group.calls.len() > 1 && is_wanted(number)).then(|| self.search(group))
        });
        let choices = choices.collect_vec();
        if choices.iter().all(Option::is_none) {
            return Vec::new();
        }
        // Groups may share entries, such as their tools', so they are priced in one cache. Those
        // whose plan is not worth a change are then priced again with their own breakpoints.
        let as_sent = self.price(|_| None);
        let planned = self.price(|group| choices[group].as_deref());
        let pays = |group: usize| planned[group] < as_sent[group] * (1.0 - LEAST_SAVING);
        let adopted = self.price(|group| choices[group].as_deref().filter(|_| pays(group)));
        let mut floors = vec![0.0; self.groups.len()];
        let mut ideal_cache = IdealCache::new(&self.tree);
        for call in &self.calls {
            let (cost, premium) = ideal_cache.serve(&self.case(call, call.leaf));
            floors[call.group as usize] += cost + premium;
        }
        let plans = choices.iter().enumerate().filter_map(|(number, choices)| {
            let (_, group) = self.groups.get_index(number)?;
            let route = &self.calls[*group.calls.first()?].route;
            let placements = choices.as_ref()?.iter();
            let cost = if pays(number) {
                adopted[number]
            } else {
                planned[number]
            };
            let plan = Plan {
                location: group.origin.locate(None, "", 0),
                first_request: group.origin.number,
                requests: group.calls.len(),
                model: route.model.clone(),
                provider: route.provider,
                breakpoints: placements
                    .map(|choice| self.placement(group, *choice))
                    .collect(),
                cost_as_sent: as_sent[number],
                cost,
                floor: floors[number].min(cost).min(as_sent[number]),
                is_interim: group.broken * RARE > group.calls.len(),
                has_unmarkable_document: group.has_unmarkable_document,
                has_follow_ups: group.votes.contains_key(&Anchor::PreviousEnd),
                never_differed: group.calls[1..]
                    .iter()
                    .all(|call| self.calls[*call].is_repeat),
            };
            Some((number, plan))
        });
        plans.collect()
    }

    fn case<'a>(&self, call: &'a PlannedRequest, leaf: u32) -> Case<'a> {
        let scale = call.scale.or(self.groups[call.group as usize].scale);
        Case {
            call,
            leaf: leaf as NodeId,
            scale: scale.unwrap_or(1.0),
        }
    }

    fn search(&self, group: &Group) -> Vec<Choice> {
        let calls = group.calls.iter().map(|call| &self.calls[*call]);
        let cases = calls
            .map(|call| self.case(call, call.leaf_in_search))
            .collect_vec();
        let voted = group
            .votes
            .iter()
            .sorted_by_key(|(_, (tokens, _))| Reverse(*tokens));
        let anchors = group
            .head
            .into_iter()
            .chain(voted.map(|(anchor, _)| *anchor));
        Search::new(
            &self.tree,
            &cases,
            anchors.unique().take(CANDIDATES).collect(),
        )
        .cheapest(group)
    }

    /// The cost of each group, with the breakpoints that `choices` gives it or else with its own.
    fn price<'a>(&self, choices: impl Fn(usize) -> Option<&'a [Choice]>) -> Vec<f64> {
        let (tree, mut costs) = (&self.tree, vec![0.0; self.groups.len()]);
        let mut replayer = Replayer::new(tree);
        for call in &self.calls {
            let case = self.case(call, call.leaf);
            let planned = |(anchor, long): &Choice| Some((case.prefix_at(tree, *anchor)?, *long));
            let own =
                |(blocks, long): &(usize, bool)| Some((case.prefix(tree, *blocks, false)?, *long));
            let (_, cost) = match choices(call.group as usize) {
                Some(choices) => replayer.serve(&case, choices.iter().filter_map(planned)),
                None => replayer.serve(&case, call.boundaries.as_sent.iter().filter_map(own)),
            };
            costs[call.group as usize] += cost;
        }
        costs
    }

    fn placement(&self, group: &Group, (anchor, long): Choice) -> Placement {
        let calls = group.calls.iter().map(|call| &self.calls[*call]);
        let splits = calls
            .filter(|_| anchor.is_split())
            .filter_map(|call| self.case(call, call.leaf).prefix_at(&self.tree, anchor));
        Placement {
            anchor,
            pointer: group
                .votes
                .get(&anchor)
                .and_then(|(_, pointer)| pointer.clone()),
            characters: splits.map(|id| self.tree[id].split_characters.into()).min(),
            long,
        }
    }
}

fn can_plan(step: &Step, request: &Simulated) -> bool {
    let (prompt, provider) = (request.prompt(), step.route.provider);
    let priced = Usage {
        read: 1,
        write: 1,
        long_write: 0,
        total: 2,
    };
    !prompt.is_automatic()
        && provider.max_writes != Some(0)
        && !step.route.refuses(Fault::AnyMarker)
        && prompt.is_whole()
        && !request.sent.is_rejected
        && !step.dropped.markers
        && step.route.model.cost(priced).is_some()
}
