//! Merges equal strings and constants.
//!
//! Nothing moves between sections: each input keeps the wanted pieces that no lower input has, in
//! their order, and so is laid out like any other section, only smaller. Every other piece points
//! to its first occurrence.

mod boundaries;

use std::ops::Range;

use boundaries::Boundaries;
use xxhash_rust::xxh3::xxh3_64;

use crate::par::{self, Interner, SharedWords, Slot};
use crate::sys::{self, Bytes};

/// A section that is made of pieces. It is shorter than 4 GiB, and ends where a piece ends.
#[derive(Clone, Copy, Default)]
pub struct Input {
    pub bytes: Bytes,
    /// The size of a constant, or of one character of a string.
    pub unit: u32,
    pub is_strings: bool,
    pub alignment: u32,
    /// Pieces merge only within a pool. Pools are numbered from zero.
    pub pool: u32,
}

/// Where a piece went: to `input`, at its old offset plus `shift`.
#[derive(Clone, Copy)]
struct Home {
    input: u32,
    shift: u32,
}

const NOWHERE: u32 = u32::MAX;
/// Far enough ahead to hide a cache miss.
const LOOKAHEAD: usize = 16;
/// Pieces that are hashed together, so that their cache misses overlap.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Pieces {
    boundaries: Boundaries,
    homes: Vec<Home>,
    /// The byte ranges that stay in this input, each after its new offset.
    kept: Vec<(u32, Range<u32>)>,
    size: u64,
}

#[derive(Default)]
pub struct Merged {
    inputs: Vec<Input>,
    pieces: Vec<Pieces>,
}

struct Pool {
    table: Interner,
    /// The new offset of each slot's first occurrence.
    offsets: SharedWords,
}

/// Merges the pieces for which `is_wanted(input, bytes)` holds. Fails with an input that would
/// grow to 4 GiB through alignment.
pub fn merge(
    inputs: Vec<Input>,
    is_wanted: impl Fn(usize, Range<u32>) -> bool + Sync,
) -> Result<Merged, usize> {
    let mut pieces =
        par::map(&inputs, |input| Pieces { boundaries: Boundaries::of(input), ..Pieces::default() });
    let pools = make_pools(&inputs, &pieces);
    let pool_of = |input: usize| &pools[inputs[input].pool as usize];
    let slots = par::map_range(0..inputs.len(), |input| {
        claim(&inputs, input, &pieces[input].boundaries, &pool_of(input).table, |range| {
            is_wanted(input, range)
        })
    });
    par::map_mut(&mut pieces, |input, own| {
        own.keep_firsts(input, inputs[input].alignment, &slots[input], pool_of(input))
    });
    if let Some(input) = pieces.iter().position(|own| own.size > u64::from(u32::MAX)) {
        return Err(input);
    }
    par::map_mut(&mut pieces, |input, own| own.find_homes(&slots[input], pool_of(input)));
    Ok(Merged { inputs, pieces })
}

fn make_pools(inputs: &[Input], pieces: &[Pieces]) -> Vec<Pool> {
    let mut counts = vec![0; inputs.iter().map(|input| input.pool as usize + 1).max().unwrap_or(0)];
    for (input, own) in inputs.iter().zip(pieces) {
        counts[input.pool as usize] += own.boundaries.count();
    }
    let longest = inputs.iter().map(|input| input.bytes.len()).max().unwrap_or(0);
    let tables = counts.into_iter().map(|count| Interner::new(count, inputs.len(), longest));
    tables.map(|table| Pool { offsets: SharedWords::new(table.slot_count()), table }).collect()
}

/// The slot of each piece of one input, or `None` for a piece that is not wanted.
fn claim(
    inputs: &[Input],
    own: usize,
    boundaries: &Boundaries,
    table: &Interner,
    is_wanted: impl Fn(Range<u32>) -> bool,
) -> Vec<Option<Slot>> {
    let _span = tracing::trace_span!("merge").entered();
    let piece = |range: &Range<u32>| &inputs[own].bytes[range.start as usize..range.end as usize];
    let from = |(input, offset): (u32, u32)| &inputs[input as usize].bytes[offset as usize..];
    let (mut slots, mut ranges) = (Vec::with_capacity(boundaries.count()), boundaries.ranges());
    let mut batch = Vec::with_capacity(BATCH.min(boundaries.count()));
    while slots.len() < boundaries.count() {
        let hashed = |range: Range<u32>| (is_wanted(range.clone()).then(|| xxh3_64(piece(&range))), range);
        batch.extend(
            ranges
                .by_ref()
                .take(BATCH)
                .map(hashed)
                .inspect(|(hash, _)| hash.iter().for_each(|&hash| table.prefetch(hash))),
        );
        for twin in batch.iter().filter_map(|(hash, _)| table.guess((*hash)?)) {
            from(twin).iter().step_by(64).take(2).for_each(sys::prefetch);
        }
        // A piece includes its terminator, so a piece that starts with it is the same piece.
        slots.extend(batch.drain(..).map(|(hash, range)| {
            Some(
                table.claim(hash?, (own as u32, range.start), |other| from(other).starts_with(piece(&range))),
            )
        }));
    }
    slots
}

impl Pool {
    /// Gives `slots`, and has each one's entries in the cache by then.
    fn prefetching(&self, slots: &[Option<Slot>]) -> impl Iterator<Item = Option<Slot>> {
        slots.iter().enumerate().map(|(index, &slot)| {
            if let Some(&Some(coming)) = slots.get(index + LOOKAHEAD) {
                self.table.prefetch_slot(coming);
                self.offsets.prefetch(coming.index());
            }
            slot
        })
    }
}

impl Pieces {
    fn keep_firsts(&mut self, own: usize, alignment: u32, slots: &[Option<Slot>], pool: &Pool) {
        for (range, slot) in self.boundaries.ranges().zip(pool.prefetching(slots)) {
            let Some(slot) = slot.filter(|&slot| pool.table.first(slot) == (own as u32, range.start)) else {
                continue;
            };
            let offset = (self.size + u64::from(alignment - 1)) & !u64::from(alignment - 1);
            pool.offsets.set_own(slot.index(), offset);
            let follows = offset == self.size;
            self.size = offset + range.len() as u64;
            match self.kept.last_mut() {
                Some((_, last)) if follows && last.end == range.start => last.end = range.end,
                _ => self.kept.push((offset as u32, range)),
            }
        }
    }

    fn find_homes(&mut self, slots: &[Option<Slot>], pool: &Pool) {
        let home = |(range, slot): (Range<u32>, Option<Slot>)| match slot {
            None => Home { input: NOWHERE, shift: 0 },
            Some(slot) => Home {
                input: pool.table.first(slot).0,
                shift: (pool.offsets.get(slot.index()) as u32).wrapping_sub(range.start),
            },
        };
        self.homes.reserve_exact(slots.len());
        self.homes.extend(self.boundaries.ranges().zip(pool.prefetching(slots)).map(home));
    }
}

impl Merged {
    /// What is left of an input.
    pub fn size(&self, input: u32) -> u64 {
        self.pieces[input as usize].size
    }

    /// Says that [`Self::locate`] is soon to be asked this.
    #[inline]
    pub fn prefetch(&self, input: u32, offset: u64) {
        self.pieces[input as usize].boundaries.prefetch(offset);
    }

    /// The input and the new offset at which an old offset's byte now lies.
    #[inline]
    pub fn locate(&self, input: u32, offset: u64) -> Option<(u32, u32)> {
        let own = &self.pieces[input as usize];
        let home = own.homes.get(own.boundaries.piece_at(offset)?)?;
        (home.input != NOWHERE).then(|| (home.input, (offset as u32).wrapping_add(home.shift)))
    }

    /// Appends `range` of what is left of an input. Gives the input's bytes that it passed over.
    pub fn write(&self, input: u32, range: Range<u64>, out: &mut Vec<u8>) -> Bytes {
        let (bytes, kept) = (self.inputs[input as usize].bytes, &self.pieces[input as usize].kept);
        let (from, to, start) = (range.start as usize, range.end as usize, out.len());
        let kept = &kept[kept.partition_point(|(offset, old)| *offset as usize + old.len() <= from)..];
        let mut passed: Option<Range<usize>> = None;
        for (offset, old) in
            kept.iter().map(|(offset, old)| (*offset as usize, old)).take_while(|&(offset, _)| offset < to)
        {
            let source = old.start as usize + from.saturating_sub(offset)
                ..old.start as usize + old.len().min(to - offset);
            out.resize(start + offset.saturating_sub(from), 0);
            out.extend_from_slice(&bytes[source.clone()]);
            passed = Some(passed.map_or(source.start, |passed| passed.start)..source.end);
        }
        out.resize(start + (to - from), 0);
        &bytes[passed.unwrap_or_default()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_piece_is_found_at_its_new_place_and_stored_once() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (unit, is_strings, alignment) = (1 << random.u32(..3), random.bool(), 1 << random.u32(..4));
            let mut piece = || -> Vec<u8> {
                let length = if is_strings { random.usize(..4) } else { 1 };
                let units = (0..length).map(|_| random.u8(1..4)).chain(is_strings.then_some(0));
                units.flat_map(|first| [first, 0, 0, 0].into_iter().take(unit as usize)).collect()
            };
            let sections: Vec<Vec<Vec<u8>>> =
                (0..4).map(|n| (0..1 + n * 30).map(|_| piece()).collect()).collect();
            let input = |pieces: &Vec<Vec<u8>>| Input {
                bytes: pieces.concat().leak(),
                unit,
                is_strings,
                alignment,
                pool: 0,
            };
            let merged = merge(sections.iter().map(input).collect(), |_, _| true).unwrap();
            let mut places = par::Map::default();
            for (input, pieces) in sections.iter().enumerate() {
                let mut offset = 0;
                for piece in pieces {
                    let (home, at) = merged.locate(input as u32, offset).unwrap();
                    let mut out = Vec::new();
                    let (size, middle) = (merged.size(home), random.u64(..=merged.size(home)));
                    merged.write(home, 0..middle, &mut out);
                    merged.write(home, middle..size, &mut out);
                    assert_eq!(out.len() as u64, size);
                    assert!(out[at as usize..].starts_with(piece) && at % alignment == 0);
                    assert_eq!(*places.entry(piece).or_insert((home, at)), (home, at));
                    offset += piece.len() as u64;
                    assert_eq!(
                        merged.locate(input as u32, offset - 1),
                        Some((home, at + piece.len() as u32 - 1))
                    );
                }
            }
        }
    }
}
