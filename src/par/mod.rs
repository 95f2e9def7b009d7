//! Parallelism whose results do not depend on timing: the only use of rayon and atomics.
#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod journal;

pub use journal::Journal;
use rayon::prelude::*;

/// A hash map that iterates in the order of insertion.
pub type Map<K, V> = indexmap::IndexMap<K, V, xxhash_rust::xxh3::Xxh3DefaultBuilder>;
/// A hash set that iterates in the order of insertion.
pub type Set<K> = indexmap::IndexSet<K, xxhash_rust::xxh3::Xxh3DefaultBuilder>;

/// `work` on every item, with the results in the items' order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    items.par_iter().map(&work).collect()
}

/// As [`map`], failing with the error of the first item that has one.
pub fn try_map<'a, T: Sync, R: Send, E: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map(items, work).into_iter().collect()
}

/// Runs two jobs, at once if a thread is free.
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    rayon::join(a, b)
}

/// A stable sort.
pub fn sort_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    items.par_sort_by_key(key);
}
