//! Finds each request's predecessor in interleaved traffic. Only the latest request of each
//! conversation is kept, and hash keys lead to a handful of candidates, so the work for a request
//! does not grow with the log.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::hash_index::HashIndex;
use super::prompt::{Prompt, mix};
use super::relation::{self, Closeness, Relation};
use super::sent::Sent;
use super::similarity;
use crate::prompt::Layer;
use crate::wire::Block;

/// The least recently used conversations are forgotten once those kept hold this many bytes.
const MEMORY_BYTES: usize = 256 << 20;
/// What a block counts for, beside its content. It is on the high side of what one takes.
const BLOCK_BYTES: usize = 256;
const CANDIDATES: usize = 8;
/// The latest conversations are candidates even when no key leads to them.
const RECENT: usize = 2;

struct Thread {
    latest: Rc<Sent>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Threads {
    threads: FxHashMap<usize, Thread>,
    /// Each thread, by the serial number of its latest request.
    by_age: BTreeMap<usize, usize>,
    /// Keys to the thread that last showed them.
    index: HashIndex,
    bytes: usize,
    index_size_after_sweep: usize,
}

impl Threads {
    pub(super) fn predecessor(
        &self,
        prompt: &Prompt,
        conversation: Option<&str>,
    ) -> Option<(Rc<Sent>, Relation)> {
        let mut search = PredecessorSearch {
            prompt,
            conversation,
            tried: Vec::new(),
            closest: None,
        };
        let latest = |thread: &usize| self.threads.get(thread).map(|thread| &thread.latest);
        let by_key = |key: u64| latest(&self.index.get(key)?);
        // A pre-warming request's message is a placeholder: what matters is who last used its prefix.
        let history = if prompt.parameters.prewarms {
            &[]
        } else {
            prompt.layer(Layer::Messages)
        };

        let newest_first = history
            .iter()
            .rev()
            .flat_map(|block| block_keys(prompt, block.part.hash));
        let by_history = conversation
            .map(|id| mix(0, id))
            .into_iter()
            .chain(newest_first)
            .filter_map(by_key);
        let by_opening = opening_keys(history)
            .chain([prompt.head()])
            .filter_map(by_key);
        search.consider(
            by_history
                .unique_by(|sent| sent.thread)
                .take(CANDIDATES)
                .chain(by_opening),
        );

        let is_settled =
            search.relation() >= Some(Relation::Continues) || by_key(prompt.head()).is_some();
        if !is_settled {
            let recent = self.by_age.values().rev().take(RECENT).filter_map(latest);
            search.consider(
                system_keys(prompt)
                    .iter()
                    .copied()
                    .filter_map(by_key)
                    .chain(recent),
            );
        }
        search
            .closest
            .map(|(closeness, sent)| (sent.clone(), closeness.relation))
    }

    /// The conversations whose history a request may hold: by its id, by a block, or as the latest.
    pub(super) fn likely_sources<'a>(
        &'a self,
        sent: &'a Sent,
    ) -> impl Iterator<Item = &'a Rc<Sent>> {
        let history = sent
            .prompt
            .layer(Layer::Messages)
            .iter()
            .rev()
            .take(CANDIDATES);
        let by_id = sent.conversation.as_deref().map(|id| mix(0, id));
        let keys = by_id
            .into_iter()
            .chain(history.map(|block| block.part.hash));
        let recent = self.by_age.values().rev().take(2 * CANDIDATES);
        let threads = keys
            .filter_map(|key| self.index.get(key))
            .chain(recent.copied());
        threads
            .unique()
            .filter_map(|thread| Some(&self.threads.get(&thread)?.latest))
    }

    /// Makes `sent` the latest request of its thread.
    pub(super) fn record(&mut self, sent: Rc<Sent>) {
        let prompt = &sent.prompt;
        let replaced = self.forget(sent.thread);
        let history = prompt.layer(Layer::Messages);
        let indexed = replaced.as_ref().map_or(0, |earlier| {
            relation::equal_blocks(earlier.prompt.layer(Layer::Messages), history)
        });
        let is_new_head = self.index.insert(prompt.head(), sent.thread);

        let mut keys = history[indexed..]
            .iter()
            .flat_map(|block| block_keys(prompt, block.part.hash))
            .collect_vec();
        keys.extend(sent.conversation.as_deref().map(|id| mix(0, id)));
        if replaced.is_none() {
            keys.extend(opening_keys(history));
            if is_new_head {
                keys.extend(system_keys(prompt));
            }
        }
        for key in keys {
            self.index.insert(key, sent.thread);
        }

        let own = if is_new_head {
            prompt.blocks()
        } else {
            history
        };
        let bytes = own
            .iter()
            .map(|block| block.part.content.len())
            .sum::<usize>()
            + BLOCK_BYTES * (prompt.blocks().len() + 4);
        self.bytes += bytes;
        self.by_age.insert(sent.serial, sent.thread);
        self.threads.insert(
            sent.thread,
            Thread {
                latest: sent,
                bytes,
            },
        );
        self.make_room();
    }

    fn forget(&mut self, thread: usize) -> Option<Rc<Sent>> {
        let Thread { latest, bytes } = self.threads.remove(&thread)?;
        self.by_age.remove(&latest.serial);
        self.bytes -= bytes;
        Some(latest)
    }

    fn make_room(&mut self) {
        while self.bytes > MEMORY_BYTES
            && self.threads.len() > RECENT
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.forget(oldest);
        }
        if self.index.len() > 2 * self.index_size_after_sweep + 4096 {
            self.index
                .retain(|thread| self.threads.contains_key(&thread));
            self.index_size_after_sweep = self.index.len();
        }
    }
}

struct PredecessorSearch<'a> {
    prompt: &'a Prompt,
    conversation: Option<&'a str>,
    tried: Vec<usize>,
    closest: Option<(Closeness, &'a Rc<Sent>)>,
}

impl<'a> PredecessorSearch<'a> {
    fn relation(&self) -> Option<Relation> {
        self.closest.map(|(closeness, _)| closeness.relation)
    }

    fn consider(&mut self, candidates: impl Iterator<Item = &'a Rc<Sent>>) {
        for earlier in candidates {
            if self.tried.contains(&earlier.thread) {
                continue;
            }
            self.tried.push(earlier.thread);
            let same_conversation =
                self.conversation.is_some() && self.conversation == earlier.conversation.as_deref();
            let Some(closeness) =
                relation::closeness(&earlier.prompt, self.prompt, same_conversation)
            else {
                continue;
            };
            if self
                .closest
                .is_none_or(|(closest, sent)| (closeness, earlier.serial) > (closest, sent.serial))
            {
                self.closest = Some((closeness, earlier));
            }
            if closeness.is_exact(&earlier.prompt) {
                return;
            }
        }
    }
}

/// Keys to a conversation whose first message is stamped afresh, and so matches no block.
fn opening_keys(history: &[Block]) -> impl Iterator<Item = u64> {
    history
        .iter()
        .take(2)
        .flat_map(|block| similarity::end_keys(&block.part.content))
}

/// A stock opening such as "hi" leads to many threads, so one with the same head is tried first.
fn block_keys(prompt: &Prompt, block: u64) -> [u64; 2] {
    [mix(prompt.head(), block), block]
}

/// Keys to requests for the same model with nearly the same system prompt.
fn system_keys(prompt: &Prompt) -> &[u64] {
    prompt.system_keys.get_or_init(|| {
        let system = relation::text_of(prompt.layer(Layer::System));
        similarity::keys(&system)
            .map(|key| mix(key, &prompt.route.plain_id))
            .collect()
    })
}
