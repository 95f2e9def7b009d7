//! Columns that all workers write to. Every write commutes with every other, so what is read after
//! the join does not depend on timing.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU64};

use crate::base::sys;

/// A set that only grows.
#[derive(Default)]
pub struct SharedBits(Vec<AtomicU64>);

impl SharedBits {
    pub fn new(len: usize) -> Self {
        Self(bytemuck::zeroed_vec(len.div_ceil(64)))
    }

    /// True for exactly one of the callers that insert `index`.
    #[inline]
    pub fn insert(&self, index: usize) -> bool {
        let word = &self.0[index / 64];
        let bit = 1 << (index % 64);
        word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.0[index / 64].load(Relaxed) >> (index % 64) & 1 != 0
    }

    /// Whether any of `range`, which is not empty, is in the set.
    #[inline]
    pub fn meets(&self, range: std::ops::Range<usize>) -> bool {
        let first = range.start;
        let last = range.end - 1;
        (first / 64..=last / 64).any(|word| {
            let from = if word == first / 64 { !0 << (first % 64) } else { !0 };
            let to = if word == last / 64 { !0 >> (63 - last % 64) } else { !0 };
            self.0[word].load(Relaxed) & from & to != 0
        })
    }

    pub fn into_words(self) -> Vec<u64> {
        self.0.into_iter().map(AtomicU64::into_inner).collect()
    }
}

/// Sixteen flags for each index, which can only be raised.
pub struct SharedFlags(Vec<AtomicU16>);

impl SharedFlags {
    pub fn new(len: usize) -> Self {
        Self(bytemuck::zeroed_vec(len))
    }

    /// Gives the flags as they were before. Of the callers that raise a flag, exactly one finds it missing.
    #[inline]
    pub fn raise(&self, index: usize, flags: u16) -> u16 {
        let before = self.get(index);
        if before & flags == flags { before } else { self.0[index].fetch_or(flags, Relaxed) }
    }

    #[inline]
    pub fn get(&self, index: usize) -> u16 {
        self.0[index].load(Relaxed)
    }
}

/// A word for each index, starting at zero.
pub struct SharedWords(Vec<AtomicU64>);

impl SharedWords {
    pub fn new(len: usize) -> Self {
        Self(bytemuck::zeroed_vec(len))
    }

    #[inline]
    pub fn raise_to(&self, index: usize, value: u64) {
        self.raise_and_flag(index, value, 0);
    }

    /// Keeps the OR of the bits in `flag_mask`, and the maximum of the others.
    #[inline]
    pub fn raise_and_flag(&self, index: usize, value: u64, flag_mask: u64) {
        let _ = self.0[index].fetch_update(Relaxed, Relaxed, |old| {
            let new = (old & !flag_mask).max(value & !flag_mask) | ((old | value) & flag_mask);
            if new == old { None } else { Some(new) }
        });
    }

    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.0[index].load(Relaxed)
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        sys::prefetch(&self.0[index]);
    }
}
