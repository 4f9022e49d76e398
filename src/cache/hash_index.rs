//! A map from hashes to small numbers, for the tables that grow to millions of entries.

use rustc_hash::FxHashMap;

use crate::wire::narrow;

/// A table that doubles holds its old and its new memory at once. Shards double one at a time.
const SHARDS: usize = 16;

/// Split in two, a hash needs no padding after its value.
type Halves = (u32, u32);

#[derive(Default)]
pub(super) struct HashIndex {
    shards: [FxHashMap<Halves, u32>; SHARDS],
}

impl HashIndex {
    pub(super) fn len(&self) -> usize {
        self.shards.iter().map(FxHashMap::len).sum()
    }

    pub(super) fn get(&self, hash: u64) -> Option<usize> {
        let (shard, key) = split(hash);
        Some(*self.shards[shard].get(&key)? as usize)
    }

    /// Tells whether the hash is new.
    pub(super) fn insert(&mut self, hash: u64, number: usize) -> bool {
        let (shard, key) = split(hash);
        self.shards[shard].insert(key, narrow(number)).is_none()
    }

    pub(super) fn retain(&mut self, keeps: impl Fn(usize) -> bool) {
        for shard in &mut self.shards {
            shard.retain(|_, number| keeps(*number as usize));
        }
    }
}

fn split(hash: u64) -> (usize, Halves) {
    let (high, low) = ((hash >> 32) as u32, hash as u32);
    (high as usize % SHARDS, (high, low))
}
