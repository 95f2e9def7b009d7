//! Finds equal keys from all threads at once, while each key is still in its reader's cache.
//!
//! The table holds no keys. A key is known by its location, a number from which the caller can get
//! at its bytes, and a bucket is one word: part of the hash, and the lowest location that has reached
//! it. Which bucket a key lands in depends on timing, so a [`KeyId`] has no order and serves only as an
//! index; the lowest location does not.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::sys;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct KeyId(pub u32);

impl KeyId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An input and an offset in it. Lower inputs come first.
pub type Location = (u32, u32);

/// Set in a bucket's word from its first use until it is forwarded.
const CLAIMED: u64 = 1 << 63;

pub struct Interner {
    words: Vec<AtomicU64>,
    offset_bits: u32,
    location_mask: u64,
}

impl Interner {
    /// Has room for `keys` distinct keys, in `inputs` inputs that are at most `longest` long.
    pub fn new(keys: usize, inputs: usize, longest: usize) -> Self {
        let bits = |n: usize| usize::BITS - n.leading_zeros();
        let location_mask = (1 << (bits(inputs) + bits(longest)).min(63)) - 1;
        Self { words: bytemuck::zeroed_vec(keys + keys / 4 + 1), offset_bits: bits(longest), location_mask }
    }

    pub fn id_count(&self) -> usize {
        self.words.len()
    }

    /// Scales the hash to the table's length, without a division.
    #[inline]
    fn first_probe(&self, hash: u64) -> usize {
        ((u64::from(hash as u32) * self.words.len() as u64) >> 32) as usize
    }

    /// One bucket always stays empty, so every search ends.
    #[inline]
    fn next_probe(&self, index: usize) -> usize {
        if index + 1 == self.words.len() { 0 } else { index + 1 }
    }

    /// The part of a bucket's word that comes from the hash. It is never zero, which marks an empty bucket.
    #[inline]
    fn tag(&self, hash: u64) -> u64 {
        (hash | CLAIMED) & !self.location_mask
    }

    #[inline]
    fn word(&self, hash: u64, (input, offset): Location) -> u64 {
        self.tag(hash) | u64::from(input) << self.offset_bits | u64::from(offset)
    }

    #[inline]
    fn location(&self, word: u64) -> Location {
        let packed = word & self.location_mask;
        ((packed >> self.offset_bits) as u32, (packed & ((1 << self.offset_bits) - 1)) as u32)
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        sys::prefetch(&self.words[self.first_probe(hash)]);
    }

    #[inline]
    pub fn prefetch_id(&self, key: KeyId) {
        sys::prefetch(&self.words[key.index()]);
    }

    /// A location that probably holds the key with this hash. It is fit only for prefetching.
    #[inline]
    pub fn guess(&self, hash: u64) -> Option<Location> {
        let word = self.words[self.first_probe(hash)].load(Relaxed);
        if word & !self.location_mask == self.tag(hash) { Some(self.location(word)) } else { None }
    }

    /// The bucket of the key at `location`. `is_same` says whether another location holds that key.
    #[inline]
    pub fn intern(&self, hash: u64, location: Location, is_same: impl Fn(Location) -> bool) -> KeyId {
        let tag = self.tag(hash);
        let ours = self.word(hash, location);
        let mut index = self.first_probe(hash);
        loop {
            let bucket = &self.words[index];
            let mut word = bucket.load(Relaxed);
            if word == 0 {
                match bucket.compare_exchange(0, ours, Relaxed, Relaxed) {
                    Ok(_) => return KeyId(index as u32),
                    Err(winner) => word = winner,
                }
            }
            if word & !self.location_mask == tag && is_same(self.location(word)) {
                if ours < word {
                    bucket.fetch_min(ours, Relaxed);
                }
                return KeyId(index as u32);
            }
            index = self.next_probe(index);
        }
    }

    /// The bucket of a key, once all keys are in.
    #[inline]
    pub fn find(&self, hash: u64, is_same: impl Fn(Location) -> bool) -> Option<KeyId> {
        let mut index = self.first_probe(hash);
        loop {
            let word = self.words[index].load(Relaxed);
            if word == 0 {
                return None;
            }
            if word & !self.location_mask == self.tag(hash) && is_same(self.location(word)) {
                return Some(KeyId(index as u32));
            }
            index = self.next_probe(index);
        }
    }

    /// For the owner of the first location, once all keys are in: gives its key another, by which it can still be found.
    #[inline]
    pub fn move_key(&self, key: KeyId, hash: u64, location: Location) {
        self.words[key.index()].store(self.word(hash, location), Relaxed);
    }

    /// The lowest location of a bucket's key, once all keys are in.
    #[inline]
    pub fn first(&self, key: KeyId) -> Location {
        self.location(self.words[key.index()].load(Relaxed))
    }

    /// Whether `location` is the lowest of its key. Until all keys are in, only `false` is final.
    #[inline]
    pub fn is_first(&self, key: KeyId, location: Location) -> bool {
        let word = self.words[key.index()].load(Relaxed);
        word & CLAIMED != 0 && self.location(word) == location
    }

    /// For the owner of the first location, once all keys are in: says where its key has gone.
    #[inline]
    pub fn forward(&self, key: KeyId, (input, offset): Location) {
        self.words[key.index()].store(u64::from(input) << 32 | u64::from(offset), Relaxed);
    }

    /// What [`Self::forward`] has stored.
    #[inline]
    pub fn forwarded(&self, key: KeyId) -> Location {
        let word = self.words[key.index()].load(Relaxed);
        ((word >> 32) as u32, word as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_keys_share_a_slot_that_names_the_first_even_when_hashes_collide() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let keys: Vec<u64> = (0..500).map(|_| random.u64(..200)).collect();
            let table = Interner::new(keys.len(), 1, keys.len());
            let hash = |at: usize| (keys[at] % 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let slots = crate::base::par::map_range(0..keys.len(), |at| {
                table.intern(hash(at), (0, at as u32), |(_, other)| keys[other as usize] == keys[at])
            });
            for (at, slot) in slots.into_iter().enumerate() {
                assert_eq!(
                    table.first(slot).1 as usize,
                    keys.iter().position(|&key| key == keys[at]).unwrap()
                );
                assert_eq!(table.find(hash(at), |(_, other)| keys[other as usize] == keys[at]), Some(slot));
            }
        }
    }
}
