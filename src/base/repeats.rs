//! Finds the items of a long list that repeat an earlier one.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

/// For each of `count` items, the index of the first item that equals it.
///
/// A map from items to indices would do the same. This table holds only indices, so far more of it stays in the cache.
pub fn first_equals(
    count: usize,
    hash: impl Fn(usize) -> u64 + Send + Sync,
    are_equal: impl Fn(usize, usize) -> bool,
) -> Vec<u32> {
    /// Shorter lists are not worth sharing out.
    const ITEMS_PER_TASK: usize = 16_384;
    let hashes: Vec<_> = (0..count).into_par_iter().with_min_len(ITEMS_PER_TASK).map(hash).collect();
    let mut firsts = HashTable::<u32>::with_capacity(count);
    let first_equal = |(item, &hash): (usize, &u64)| match firsts.entry(
        hash,
        |&other| are_equal(other as usize, item),
        |&other| hashes[other as usize],
    ) {
        Entry::Occupied(first) => *first.get(),
        Entry::Vacant(place) => *place.insert(item as u32).get(),
    };
    hashes.iter().enumerate().map(first_equal).collect()
}

/// As [`first_equals`], for items that are compared by a key.
pub fn first_with_key<K: Hash + Eq>(count: usize, key: impl Fn(usize) -> K + Send + Sync) -> Vec<u32> {
    let state = RandomState::default();
    first_equals(count, |item| state.hash_one(key(item)), |a, b| key(a) == key(b))
}
