//! Takes a stream's requests through the cache, one at a time.

use std::rc::Rc;

use super::blame;
use super::compare::Comparison;
use super::pair::Pair;
use super::prompt::{Breakpoint, Offset, Prompt};
use super::rejection;
use super::relation::{self, Relation};
use super::route::{Route, Routes};
use super::sent::{Origin, Sent};
use super::side_call;
use super::size::Precision;
use super::step::{Detail, Simulated, Step};
use super::store::{EntryStore, Served, Timing};
use super::threads::Threads;
use super::usage_only::Conversations;
use crate::outcome::Bill;
use crate::prompt::{Layer, Usage};
use crate::recording::{Body, Dropped, Exchange};
use crate::rules::Models;
use crate::wire::{Block, Interner, Parameters, Request, Role, Stored, reply};

/// Bodies are kept for this many requests, so that an earlier one can be pointed at to the column.
const BODIES_KEPT: usize = 64;
/// The assumed time to first byte: of a streamed response, and of one with no recorded duration.
const STREAM_START_MS: u64 = 1500;
const SOONEST_ANSWER_MS: u64 = 250;
/// A history counts as compacted if a summary replaces its start, or it shrinks to this share of its
/// size. One that shrinks again within a few requests is a sliding window instead.
const COMPACTED_SHARE: f64 = 0.7;
const REQUESTS_BETWEEN_COMPACTIONS: usize = 3;

pub(crate) struct Simulator<'a> {
    routes: Routes<'a>,
    /// To replay under another model: its id, and the cache that the requests met under their own.
    substitute: Option<(&'a str, Box<Self>)>,
    store: EntryStore,
    stores_by_lifetime: [EntryStore; 2],
    threads: Threads,
    conversations: Conversations,
    parameters: Interner<Parameters>,
    breakpoints: Interner<[Breakpoint]>,
    requests_seen: usize,
    threads_seen: usize,
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(models: &'a Models, substitute: Option<&'a str>) -> Self {
        Self {
            substitute: substitute.map(|id| (id, Box::new(Self::new(models, None)))),
            routes: Routes::new(models),
            store: EntryStore::default(),
            stores_by_lifetime: [false, true].map(EntryStore::forcing_lifetime),
            threads: Threads::default(),
            conversations: Conversations::default(),
            parameters: Interner::default(),
            breakpoints: Interner::default(),
            requests_seen: 0,
            threads_seen: 0,
        }
    }

    pub(crate) fn step<'e>(
        &mut self,
        origin: Origin,
        exchange: &'e Exchange<'e>,
        request: Option<Request>,
    ) -> Step<'e> {
        self.requests_seen += 1;
        let own = self.substitute.as_mut().map(|(id, simulator)| {
            (
                *id,
                simulator.step(origin.clone(), exchange, request.clone()),
            )
        });
        let route = self
            .routes
            .find(exchange, request.as_ref(), own.as_ref().map(|(id, _)| *id));
        let own = own.map(|(_, step)| step);
        let observed = usage_of(exchange).filter(|_| own.is_none());
        let threads_before = self.threads_seen;
        let request = request
            .filter(|request| request.parameters.stored != Stored::Everything)
            .zip(exchange.body.as_ref());
        let (thread, detail) = match request {
            Some((mut request, body)) => {
                if own.is_some() {
                    request.parameters.model.clone_from(&route.model.id);
                }
                let (mut prompt, marked) = Prompt::render(request, route.clone(), exchange.dropped);
                self.parameters.intern(&mut prompt.parameters);
                self.breakpoints.intern(&mut prompt.breakpoints);
                prompt.scale = own.as_ref().and_then(estimate_error).unwrap_or(1.0);
                self.simulate(prompt, &marked, &origin, exchange, body, observed)
            }
            None => self.follow(&origin, exchange, &route, observed),
        };
        let diagnosis = reply::diagnosis(&exchange.reply).filter(|_| own.is_none());
        let is_follow_up = match &detail {
            Detail::Request(simulated) => {
                let relation = simulated.pair.as_ref().map(|pair| pair.relation);
                relation == Some(Relation::Continues)
            }
            _ => thread < threads_before,
        };
        let is_misread = match &detail {
            Detail::Request(simulated) => {
                let prompt = simulated.prompt();
                prompt.parameters.is_misread
                    || observed.is_some_and(|usage| prompt.is_far_under(usage))
            }
            _ => false,
        };
        Step {
            origin,
            route,
            thread,
            dropped: Dropped {
                text: exchange.dropped.text || is_misread,
                ..exchange.dropped
            },
            is_misread: own.as_ref().map_or(is_misread, |own| own.is_misread),
            is_follow_up,
            is_sized_by_usage: own.as_ref().is_some_and(|own| own.observed.is_some()),
            recorded: own.and_then(|own| {
                let usage = own.billed(Precision::Counted)?;
                Some(Bill::of(usage, own.route.model.cost(usage)))
            }),
            observed,
            diagnosis,
            has_body: exchange.body.is_some(),
            detail,
        }
    }

    fn new_thread(&mut self) -> usize {
        self.threads_seen += 1;
        self.threads_seen - 1
    }

    fn follow(
        &mut self,
        origin: &Origin,
        exchange: &Exchange,
        route: &Route,
        observed: Option<Usage>,
    ) -> (usize, Detail<'static>) {
        let thread = self
            .conversations
            .thread(exchange)
            .unwrap_or_else(|| self.new_thread());
        if has_failed(exchange) {
            return (thread, Detail::Failed);
        }
        let rebuild = observed.and_then(|usage| {
            self.conversations
                .follow(exchange, origin, route, thread, usage)
        });
        (thread, Detail::UsageOnly(rebuild))
    }

    fn simulate<'e>(
        &mut self,
        prompt: Prompt,
        marked: &[Block],
        origin: &Origin,
        exchange: &'e Exchange,
        body: &'e Body<'e>,
        observed: Option<Usage>,
    ) -> (usize, Detail<'e>) {
        let predecessor = self
            .threads
            .predecessor(&prompt, exchange.conversation.as_deref());
        let continued = predecessor
            .as_ref()
            .filter(|(_, relation)| *relation >= Relation::Continues)
            .map(|(earlier, _)| earlier.clone());
        let thread = continued
            .as_ref()
            .map_or_else(|| self.new_thread(), |earlier| earlier.thread);

        let failed = has_failed(exchange);
        let succeeded = !failed
            && self.substitute.is_none()
            && (exchange.status.is_some() || observed.is_some());
        let is_refused = failed
            && exchange
                .status
                .is_none_or(|status| matches!(status, 200 | 400 | 422));
        let error_message = reply::error_message(&exchange.reply).filter(|_| is_refused);
        let recorded =
            error_message.and_then(|error_message| rejection::recorded(&prompt, error_message));
        // A 400 confirms a disputed rejection, unless its message is about something else.
        let is_confirmed = is_refused && (error_message.is_none() || recorded.is_some());
        let mut rejections = if succeeded {
            Vec::new()
        } else {
            rejection::find(&prompt, marked, exchange.dropped.order)
        };
        if rejections.is_empty() {
            rejections.extend(recorded);
        }
        let is_rejected = rejections
            .iter()
            .any(|rejection| !rejection.reason.is_disputed() || is_confirmed);
        if failed && !is_rejected {
            return (thread, Detail::Failed);
        }

        let follows = predecessor
            .as_ref()
            .filter(|(_, relation)| matches!(relation, Relation::Continues | Relation::Forks));
        let timing = Timing {
            serial: self.requests_seen,
            sent_ms: exchange.time_ms.filter(|_| !exchange.dropped.order),
            answered_ms: answered_ms(exchange, prompt.parameters.streams),
            follows: follows.map(|(earlier, _)| earlier.serial),
        };
        let served = if is_rejected {
            Served::default()
        } else {
            self.store.serve(&prompt, timing)
        };
        let has_choice = !is_rejected && prompt.route.provider.long_lifetime.is_some();
        let by_lifetime = has_choice.then(|| {
            self.stores_by_lifetime
                .each_mut()
                .map(|store| store.serve(&prompt, timing))
        });

        let compared = predecessor.map(|(earlier, relation)| {
            (
                Comparison::of(&earlier.prompt, &prompt, relation),
                earlier,
                relation,
            )
        });
        let since_compaction = continued
            .as_ref()
            .and_then(|earlier| earlier.since_compaction)
            .map(|requests| requests + 1);
        let shrank = continued
            .as_ref()
            .is_some_and(|earlier| has_shrunk(&earlier.prompt, &prompt));
        let is_compaction = exchange.after_compaction
            || shrank
                && since_compaction.is_none_or(|requests| requests > REQUESTS_BETWEEN_COMPACTIONS);
        let application = compared.as_ref().map_or_else(
            || relation::application(&prompt),
            |(_, earlier, _)| earlier.application,
        );
        let earlier = compared.as_ref().map(|(_, earlier, _)| earlier);
        let has_missed =
            served.read > Offset::default() && observed.is_some_and(|usage| usage.read == 0);
        let misses_before = earlier.map_or(0, |earlier| earlier.misses_in_a_row);
        let is_opening = continued.is_none() && !is_rejected;
        let sent = Rc::new(Sent {
            misses_in_a_row: if has_missed { misses_before + 1 } else { 0 },
            host: reply::host(&exchange.reply).map(Box::from),
            prompt,
            origin: origin.clone(),
            body: (timing.serial <= BODIES_KEPT).then(|| Box::new(body.to_owned())),
            serial: timing.serial,
            sent_ms: timing.sent_ms,
            conversation: exchange.conversation.as_deref().map(Box::from),
            thread,
            application,
            cluster: compared
                .as_ref()
                .map_or(thread, |(_, earlier, _)| earlier.cluster),
            turn: continued.map_or(0, |earlier| earlier.turn + 1),
            since_compaction: if shrank { Some(0) } else { since_compaction },
            is_rejected,
            served,
            observed,
        });
        let pair = compared
            .map(|(comparison, earlier, relation)| Pair::new(earlier, relation, comparison, &sent))
            .map(|pair| blame::with_breaks(pair, &sent));
        let parent = is_opening
            .then(|| side_call::parent(&sent, &self.threads))
            .flatten();
        self.threads.record(sent.clone());
        (
            thread,
            Detail::Request(Box::new(Simulated {
                sent,
                body,
                pair,
                rejections,
                error_message,
                parent,
                is_compaction,
                timing,
                by_lifetime,
            })),
        )
    }
}

fn usage_of(exchange: &Exchange) -> Option<Usage> {
    exchange.usage.or_else(|| reply::usage(&exchange.reply))
}

/// How many tokens the provider billed for each one that was estimated.
fn estimate_error(step: &Step) -> Option<f64> {
    let prompt = Some(step.simulated()?.prompt()).filter(|prompt| prompt.is_measurable())?;
    Some(step.observed?.total as f64 / prompt.total_tokens(Precision::Counted).max(1) as f64)
}

/// A streamed reply that breaks off after giving its usage has still read and written the cache.
fn has_failed(exchange: &Exchange) -> bool {
    exchange.status.is_some_and(|status| status >= 300)
        || reply::error(&exchange.reply).is_some() && usage_of(exchange).is_none()
}

/// When the response began. Times in whole seconds are too coarse to show a race by themselves.
fn answered_ms(exchange: &Exchange, streams: bool) -> Option<i64> {
    let sent = exchange.time_ms?;
    let by_duration = exchange.duration_ms.map(|duration| {
        if streams {
            duration.min(STREAM_START_MS)
        } else {
            duration
        }
    });
    let wait = exchange
        .first_byte_ms
        .or(by_duration)
        .unwrap_or(if sent % 1000 == 0 {
            0
        } else {
            SOONEST_ANSWER_MS
        });
    // The true start of a later request may be up to a second after its whole-second time.
    let slack = if sent % 1000 == 0 && wait < 2000 {
        wait.min(1000)
    } else {
        0
    };
    Some(sent.saturating_add_unsigned(wait - slack))
}

fn has_shrunk(earlier: &Prompt, later: &Prompt) -> bool {
    let [old, new] = [earlier, later].map(|prompt| prompt.layer(Layer::Messages));
    let edited = &old[relation::equal_blocks(old, new)..];
    // A dropped reminder or a stripped attachment in the newest turn is no compaction.
    if edited
        .iter()
        .all(|block| block.part.role != Role::Assistant)
    {
        return false;
    }
    let size = |prompt: &Prompt| {
        prompt.rough_tokens_between(
            prompt.span(Layer::Messages).start.into(),
            prompt.blocks().len().into(),
        ) as f64
    };
    let is_summarised = new
        .first()
        .is_some_and(|first| old.iter().all(|block| block.part.hash != first.part.hash))
        && new.len() <= old.len();
    size(later) < size(earlier) * if is_summarised { 1.0 } else { COMPACTED_SHARE }
}
