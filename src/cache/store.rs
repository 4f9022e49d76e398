//! The provider's cache: entries by prefix hash, written at breakpoints, found by looking back, and
//! gone when their lifetime ends.

use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::prompt::{Offset, Prompt, mix};
use super::similarity::common_prefix;
use super::size::Precision;
use crate::prompt::Usage;
use crate::rules::Provider;
use crate::wire::Part;

/// A block is matched part of the way only if this many of its first bytes agree.
const OPENING_BYTES: usize = 256;

/// When a request met the cache. Without times, nothing expires and nothing races.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    /// The request's place in its stream.
    pub serial: usize,
    pub sent_ms: Option<i64>,
    /// When its response began, and its entries became readable.
    pub answered_ms: Option<i64>,
    /// An earlier request whose answer this one holds, so that it cannot have raced with it.
    pub follows: Option<usize>,
}

/// What the cache did for a request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Served {
    pub read: Offset,
    /// How many blocks the last entry written covers, and the last with the longer lifetime.
    pub(super) written: usize,
    pub(super) written_long: usize,
    /// A longer entry was still being written.
    pub raced: bool,
}

impl Served {
    pub(crate) fn usage(&self, prompt: &Prompt, precision: Precision) -> Usage {
        let step = prompt.route.provider.read_step.unwrap_or(1);
        let read = prompt.tokens(self.read, precision) / step * step;
        let beyond_read =
            |blocks: usize| prompt.tokens(blocks.into(), precision).saturating_sub(read);
        Usage {
            read,
            write: beyond_read(self.written),
            long_write: beyond_read(self.written_long),
            total: prompt.total_tokens(precision),
        }
    }
}

/// A breakpoint that covers enough to write an entry.
#[derive(Clone, Copy)]
pub(super) struct EntryWriter {
    pub key: u64,
    pub length: usize,
    pub long: bool,
}

struct CacheEntry {
    long: bool,
    expires_ms: Option<i64>,
    writer: usize,
    readable_ms: Option<i64>,
}

impl CacheEntry {
    fn is_live(&self, timing: Timing) -> bool {
        self.expires_ms
            .zip(timing.sent_ms)
            .is_none_or(|(expires, now)| now <= expires)
    }

    fn is_ready(&self, timing: Timing) -> bool {
        timing.follows == Some(self.writer)
            || self
                .readable_ms
                .zip(timing.sent_ms)
                .is_none_or(|(ready, now)| now >= ready)
    }
}

#[derive(Default)]
pub(super) struct EntryStore {
    /// To ask "what if": every entry has, or lacks, the longer lifetime.
    forced_long: Option<bool>,
    entries: FxHashMap<u64, CacheEntry>,
    /// For automatic caches, which can match part of a block: by a prefix and the first bytes of
    /// the block after it, the last such block.
    openings: FxHashMap<u64, Weak<Part>>,
    size_after_sweep: usize,
}

impl EntryStore {
    pub(super) fn forcing_lifetime(long: bool) -> Self {
        Self {
            forced_long: Some(long),
            ..Self::default()
        }
    }

    pub(super) fn serve(&mut self, prompt: &Prompt, timing: Timing) -> Served {
        self.sweep(timing);
        if prompt.is_automatic() {
            self.serve_automatic(prompt, timing)
        } else {
            self.serve_breakpoints(prompt, timing)
        }
    }

    fn serve_breakpoints(&mut self, prompt: &Prompt, timing: Timing) -> Served {
        let provider = prompt.route.provider;
        let writers: Vec<_> = prompt
            .writers()
            .map(|writer| EntryWriter {
                key: prompt.prefixes[writer.covers],
                length: writer.covers,
                long: self.forced_long.unwrap_or(writer.long),
            })
            .collect();
        let window = |writer: &EntryWriter| {
            let start = prompt.lookback_start(writer.length, provider.merges_tool_runs());
            let lengths = (start..=writer.length).rev();
            lengths.map(|blocks| (prompt.prefixes[blocks], blocks))
        };
        self.serve_writers(provider, &writers, window, timing)
    }

    /// Serves a request's breakpoints, which are in order. `window` gives the key and length of each
    /// prefix that one looks back at, longest first. The result is in the unit of those lengths.
    pub(super) fn serve_writers<W: Iterator<Item = (u64, usize)>>(
        &mut self,
        provider: &Provider,
        writers: &[EntryWriter],
        window: impl Fn(&EntryWriter) -> W,
        timing: Timing,
    ) -> Served {
        let end = |writer: Option<&EntryWriter>| writer.map_or(0, |writer| writer.length);
        let written_long = end(writers.iter().rfind(|writer| writer.long));
        let (mut read, mut pending) = (0, 0);
        for writer in writers {
            for (key, length) in window(writer) {
                // A long-lived entry cannot be built on a short-lived one.
                let usable = |entry: &&CacheEntry| {
                    entry.is_live(timing) && (entry.long || length >= written_long)
                };
                match self.entries.get(&key).filter(usable) {
                    Some(entry) if entry.is_ready(timing) => {
                        read = read.max(length);
                        self.touch(provider, key, false, timing);
                        break;
                    }
                    Some(_) => pending = pending.max(length),
                    None => {}
                }
            }
        }
        for writer in writers {
            self.touch(
                provider,
                writer.key,
                writer.long && writer.length > read,
                timing,
            );
        }
        Served {
            read: read.into(),
            written: end(writers.last()),
            written_long,
            raced: pending > read,
        }
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    fn serve_automatic(&mut self, prompt: &Prompt, timing: Timing) -> Served {
        let live = |blocks: &usize| {
            self.entries
                .get(&prompt.prefixes[*blocks])
                .filter(|entry| entry.is_live(timing))
        };
        let longest = |wanted: &dyn Fn(&CacheEntry) -> bool| {
            (0..prompt.prefixes.len()).rfind(|blocks| live(blocks).is_some_and(wanted))
        };
        let (ready, begun) = (longest(&|entry| entry.is_ready(timing)), longest(&|_| true));
        let read = ready.map(|blocks| Offset {
            blocks,
            bytes: self.matching_bytes(prompt, blocks),
        });
        let served = Served {
            read: read
                .filter(|read| prompt.is_cacheable(*read))
                .unwrap_or_default(),
            raced: begun > ready,
            ..Served::default()
        };
        let long = self.forced_long.unwrap_or(prompt.is_long_lived());
        let touched = match prompt.parameters.skips_writes {
            true => ready.map_or(0, |blocks| blocks + 1),
            false => prompt.prefixes.len(),
        };
        for blocks in 0..touched {
            self.touch(prompt.route.provider, prompt.prefixes[blocks], long, timing);
            if let Some((key, part)) = opening(prompt, blocks)
                .filter(|_| Some(blocks) >= begun && !prompt.parameters.skips_writes)
            {
                self.openings.insert(key, Rc::downgrade(part));
            }
        }
        served
    }

    fn matching_bytes(&self, prompt: &Prompt, blocks: usize) -> usize {
        let compared = opening(prompt, blocks).and_then(|(key, part)| {
            let earlier = self
                .openings
                .get(&key)?
                .upgrade()
                .filter(|earlier| earlier.hash != part.hash)?;
            Some(common_prefix(&earlier.content, &part.content))
        });
        compared.unwrap_or(0)
    }

    /// Writes an entry, or renews the lifetime of one that is live.
    fn touch(&mut self, provider: &Provider, key: u64, long: bool, timing: Timing) {
        let fresh = || CacheEntry {
            long,
            expires_ms: None,
            writer: timing.serial,
            readable_ms: timing.answered_ms,
        };
        let entry = self.entries.entry(key).or_insert_with(fresh);
        if !entry.is_live(timing) {
            *entry = fresh();
        }
        entry.long |= long;
        entry.readable_ms = entry.readable_ms.min(timing.answered_ms);
        let lifetime = provider.lifetime(entry.long);
        let expires = timing
            .sent_ms
            .zip(lifetime)
            .map(|(now, lifetime)| now.saturating_add(lifetime.seconds * 1000));
        entry.expires_ms = entry.expires_ms.max(expires);
    }

    /// Drops expired entries whenever their number has doubled, so that a long log needs no more memory.
    fn sweep(&mut self, timing: Timing) {
        if self.entries.len() > 2 * self.size_after_sweep + 4096 {
            self.entries.retain(|_, entry| entry.is_live(timing));
            self.openings.retain(|_, part| part.strong_count() > 0);
            self.size_after_sweep = self.entries.len();
        }
    }
}

/// A key for the prefix of so many blocks and the way that the next one opens, and that block.
pub(super) fn opening(prompt: &Prompt, blocks: usize) -> Option<(u64, &Rc<Part>)> {
    let part = &prompt.blocks().get(blocks)?.part;
    Some((
        mix(
            prompt.prefixes[blocks],
            part.content.as_bytes().get(..OPENING_BYTES)?,
        ),
        part,
    ))
}
