//! Parallelism whose results do not depend on timing: the only use of rayon, and of atomics outside `sys`.
#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod interner;
mod journal;
mod shared;

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::ops::Range;

use rayon::prelude::*;

pub use interner::{Interner, KeyId, Location};
pub use journal::Journal;
pub use shared::{SharedBits, SharedFlags, SharedWords};

/// A hash map that iterates in the order of insertion.
pub type Map<K, V> = indexmap::IndexMap<K, V, Hasher>;
/// A hash set that iterates in the order of insertion.
pub type Set<K> = indexmap::IndexSet<K, Hasher>;
type Hasher = foldhash::fast::FixedState;

/// Runs `work` with `threads` threads, by default as many as affinity and cgroup limits allow.
pub fn with_threads<R: Send>(threads: Option<NonZeroUsize>, work: impl FnOnce() -> R + Send) -> R {
    let threads = match threads {
        Some(threads) => threads.get(),
        None => super::sys::core_count(),
    };
    let is_in_pool = rayon::current_thread_index().is_some();
    if is_in_pool && rayon::current_num_threads() == threads {
        return work();
    }
    let builder = || rayon::ThreadPoolBuilder::new().num_threads(threads);
    // The first pool counts the calling thread as one of its own, for good. Its other threads end with the process,
    // which is cheaper than waking each to tell it so.
    if !is_in_pool && let Ok(pool) = builder().use_current_thread().build() {
        return Box::leak(Box::new(pool)).install(work);
    }
    // A later pool ends with its work, so that a process that links many times gathers no threads.
    match builder().build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// `work` on every item, with the results in the items' order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    map_range(0..items.len(), |index| work(&items[index]))
}

/// `work` on every index, with the results in order.
pub fn map_range<R: Send>(indices: Range<usize>, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let longest = longest_run(indices.len());
    let _span = parallel_span();
    indices.into_par_iter().with_max_len(longest).map(&work).collect()
}

/// As [`map`], for jobs of which a few may outweigh all others. One of those that started late would end alone.
pub fn map_largest_first<T: Send, R: Send>(
    jobs: impl IntoIterator<Item = T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut jobs = Vec::from_iter(jobs.into_iter().enumerate());
    jobs.sort_by_cached_key(|(_, job)| Reverse(size(job)));
    let _span = parallel_span();
    let mut results: Vec<_> = jobs.into_iter().par_bridge().map(|(index, job)| (index, work(job))).collect();
    results.sort_by_cached_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// In a time trace, all that lies outside these spans is serial.
fn parallel_span() -> tracing::span::EnteredSpan {
    tracing::trace_span!("parallel").entered()
}

/// Jobs differ widely in cost, so no thread may be left holding a long run of them.
fn longest_run(jobs: usize) -> usize {
    const RUNS_PER_THREAD: usize = 128;
    (jobs / (RUNS_PER_THREAD * rayon::current_num_threads())).max(1)
}

/// As [`map`], failing with the error of the first item that has one.
pub fn try_map<'a, T: Sync, R: Send, E: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map(items, work).into_iter().collect()
}

/// `work` on consecutive runs of `0..len`, each `size` long but the last.
pub fn map_runs<R: Send>(len: usize, size: usize, work: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
    map_range(0..len.div_ceil(size), |run| work(run * size..len.min((run + 1) * size)))
}

/// `work` on every item, which it may change, and on its index.
pub fn map_mut<T: Send, R: Send>(items: &mut [T], work: impl Fn(usize, &mut T) -> R + Sync) -> Vec<R> {
    let longest = longest_run(items.len());
    let _span = parallel_span();
    items.par_iter_mut().with_max_len(longest).enumerate().map(|(index, item)| work(index, item)).collect()
}

/// Gives job `i` its own slice, from `starts[i]` to `starts[i + 1]`. `items` begins at the first start.
pub fn map_slices<T: Send, R: Send>(
    mut items: &mut [T],
    starts: &[u32],
    work: impl Fn(usize, &mut [T]) -> R + Sync,
) -> Vec<R> {
    let lengths = starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize);
    let mut slices: Vec<_> =
        lengths.map(|len| items.split_off_mut(..len).expect("each slice lies within the items")).collect();
    map_mut(&mut slices, |index, slice| work(index, slice))
}

/// For each of `count` items, the lowest that is the same.
pub fn first_equal(
    count: usize,
    hash: impl Fn(usize) -> u64 + Sync,
    is_same: impl Fn(usize, usize) -> bool + Sync,
) -> Vec<u32> {
    const RUN: usize = 512;
    let table = Interner::new(count, 1, count);
    let intern = |at: usize| table.intern(hash(at), (0, at as u32), |(_, other)| is_same(at, other as usize));
    let key_ids = map_runs(count, RUN, |run| run.map(intern).collect::<Vec<_>>());
    map(&key_ids, |key_ids| key_ids.iter().map(|&key_id| table.first(key_id).1).collect::<Vec<_>>()).concat()
}

/// Like `vec![value; len]`, with the page faults shared among the threads.
pub fn repeat<T: Clone + Send>(value: T, len: usize) -> Vec<T> {
    const SHORTEST_JOB: usize = 1 << 14;
    let _span = parallel_span();
    rayon::iter::repeat_n(value, len).with_min_len(SHORTEST_JOB).collect()
}

/// Runs two jobs, at once if a thread is free.
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    rayon::join(a, b)
}

/// A stable sort.
pub fn sort_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    let _span = parallel_span();
    items.par_sort_by_key(key);
}

/// Sorts items that are the same whenever they compare equal.
pub fn sort<T: Send + Ord>(items: &mut [T]) {
    const FEWEST_TO_SHARE: usize = 1 << 13;
    if items.len() < FEWEST_TO_SHARE {
        items.sort_unstable()
    } else {
        let _span = parallel_span();
        items.par_sort_unstable()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, RecvTimeoutError, Sender};
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_the_first_pool_outlasts_its_work() {
        thread_local! {
            static HELD_UNTIL_EXIT: std::cell::OnceCell<Sender<()>> = const { std::cell::OnceCell::new() };
        }
        let thread_with = |count| with_threads(NonZeroUsize::new(count), || std::thread::current().id());
        assert_eq!(thread_with(1), std::thread::current().id());
        assert_eq!(thread_with(1), std::thread::current().id());

        let (sender, receiver) = mpsc::channel();
        with_threads(NonZeroUsize::new(2), || HELD_UNTIL_EXIT.with(|cell| cell.set(sender).unwrap()));
        assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Err(RecvTimeoutError::Disconnected));
    }
}
