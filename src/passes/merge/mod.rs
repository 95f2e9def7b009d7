//! Merges equal strings and constants.
//!
//! Nothing moves between sections: each input keeps the wanted pieces that no lower input has, in
//! their order, and so is laid out like any other section, only smaller. Every other piece points
//! to its first occurrence.

mod boundaries;
mod tails;

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use self::boundaries::Boundaries;
use self::tails::Tail;
use crate::base::par::{self, Interner, KeyId};
use crate::base::sys::{self, Bytes};

/// A section that is made of pieces. It is shorter than 4 GiB, and ends where a piece ends.
#[derive(Clone, Copy, Default)]
pub struct Input<'a> {
    pub bytes: Bytes<'a>,
    /// The size of a constant, or of one character of a string.
    pub unit: u32,
    pub is_strings: bool,
    pub alignment: u32,
    /// Pieces merge only within a pool. Pools are numbered from zero.
    pub pool: u32,
}

/// Where a piece went: to `input`, at its old offset plus `shift`.
/// While `input` is `LEADING` or `REPEATED`, `shift` is the piece's [`KeyId`] in its pool.
#[derive(Clone, Copy)]
struct Home {
    input: u32,
    shift: u32,
}

/// The piece is not wanted.
const NOWHERE: u32 = u32::MAX;
/// No earlier copy had been seen when the piece was.
const LEADING: u32 = u32::MAX - 1;
/// An earlier copy of the piece has been seen.
const REPEATED: u32 = u32::MAX - 2;

/// Far enough ahead to hide a cache miss.
const LOOKAHEAD: usize = 32;
/// Pieces that are hashed together, so that their cache misses overlap.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Pieces {
    boundaries: Boundaries,
    places: Vec<Home>,
    /// The byte ranges that stay in this input, each after its new offset.
    kept: Vec<(u32, Range<u32>)>,
    size: u64,
}

#[derive(Default)]
pub struct Merged<'a> {
    inputs: Vec<Input<'a>>,
    pieces: Vec<Pieces>,
}

/// Merges the pieces for which `is_wanted(input, bytes)` holds. Fails with an input that would
/// grow to 4 GiB through alignment.
pub fn merge<'a>(
    inputs: Vec<Input<'a>>,
    shares_tails: bool,
    is_wanted: impl Fn(usize, Range<u32>) -> bool + Sync,
) -> Result<Merged<'a>, usize> {
    let mut pieces =
        par::map(&inputs, |input| Pieces { boundaries: Boundaries::of(input), ..Pieces::default() });
    let pools = make_pools(&inputs, &pieces);
    let pool_of = |input: usize| &pools[inputs[input].pool as usize];
    par::map_mut(&mut pieces, |input, input_pieces| {
        input_pieces.intern(&inputs, input, pool_of(input), |range| is_wanted(input, range))
    });
    let tails = if shares_tails { take_tails(&inputs, &mut pieces, &pools) } else { Vec::new() };
    par::map_mut(&mut pieces, |input, input_pieces| {
        input_pieces.keep_firsts(input as u32, inputs[input].alignment, pool_of(input))
    });
    if let Some(input) = pieces.iter().position(|input_pieces| input_pieces.size > u64::from(u32::MAX)) {
        return Err(input);
    }
    for SharedTail { pool, tail, host, offset } in tails {
        let (input, start) = pool.forwarded(host);
        pool.forward(tail, (input, start + offset));
    }
    par::map_mut(&mut pieces, |input, input_pieces| input_pieces.follow_repeats(pool_of(input)));
    Ok(Merged { inputs, pieces })
}

/// A string that lies `offset` bytes into a longer one of its pool.
struct SharedTail<'p> {
    pool: &'p Interner,
    tail: KeyId,
    host: KeyId,
    offset: u32,
}

/// A piece, by the index of its input and its own index there.
#[derive(Clone, Copy)]
struct PieceId {
    input: usize,
    piece: usize,
}

/// Makes each string that ends another count as repeated, and gives those strings.
fn take_tails<'p>(inputs: &[Input], pieces: &mut [Pieces], pools: &'p [Interner]) -> Vec<SharedTail<'p>> {
    let first_strings = par::map_range(0..inputs.len(), |index| {
        pieces[index].first_strings(index, &inputs[index], &pools[inputs[index].pool as usize])
    });
    let mut by_pool = par::Map::<_, (Vec<&[u8]>, Vec<PieceId>)>::default();
    for (input, strings) in inputs.iter().zip(first_strings) {
        let alignment = input.alignment.max(input.unit);
        by_pool.entry((input.pool, alignment)).or_default().extend(strings);
    }
    let mut shared = Vec::new();
    for ((pool, alignment), (strings, ids)) in by_pool {
        for Tail { index, host, offset } in tails::find(&strings, alignment) {
            let host = KeyId(pieces[ids[host].input].places[ids[host].piece].shift);
            let tail = &mut pieces[ids[index].input].places[ids[index].piece];
            tail.input = REPEATED;
            shared.push(SharedTail { pool: &pools[pool as usize], tail: KeyId(tail.shift), host, offset });
        }
    }
    shared
}

fn make_pools(inputs: &[Input], pieces: &[Pieces]) -> Vec<Interner> {
    let mut counts = vec![0; inputs.iter().map(|input| input.pool as usize + 1).max().unwrap_or(0)];
    for (input, input_pieces) in inputs.iter().zip(pieces) {
        counts[input.pool as usize] += input_pieces.boundaries.count();
    }
    let longest = inputs.iter().map(|input| input.bytes.len()).max().unwrap_or(0);
    counts.into_iter().map(|count| Interner::new(count, inputs.len(), longest)).collect()
}

impl Pieces {
    /// The strings of which this input has the first copy.
    fn first_strings<'a>(
        &self,
        input_index: usize,
        input: &Input<'a>,
        pool: &Interner,
    ) -> Vec<(Bytes<'a>, PieceId)> {
        let mut strings = Vec::new();
        if !input.is_strings {
            return strings;
        }
        for (piece, (range, place)) in self.boundaries.ranges().zip(&self.places).enumerate() {
            if place.input == LEADING && pool.is_first(KeyId(place.shift), (input_index as u32, range.start))
            {
                let text = &input.bytes[range.start as usize..range.end as usize];
                strings.push((text, PieceId { input: input_index, piece }));
            }
        }
        strings
    }

    /// Enters each wanted piece into `pool`, and notes whether it is the first copy so far.
    fn intern(
        &mut self,
        inputs: &[Input],
        input_index: usize,
        pool: &Interner,
        is_wanted: impl Fn(Range<u32>) -> bool,
    ) {
        let _span = tracing::trace_span!("merge").entered();
        let piece = |range: &Range<u32>| &inputs[input_index].bytes[range.start as usize..range.end as usize];
        let from = |(input, offset): (u32, u32)| &inputs[input as usize].bytes[offset as usize..];
        let count = self.boundaries.count();
        let mut ranges = self.boundaries.ranges();
        let mut batch = Vec::with_capacity(BATCH.min(count));
        self.places.reserve_exact(count);
        while self.places.len() < count {
            for range in ranges.by_ref().take(BATCH) {
                if is_wanted(range.clone()) {
                    let hash = xxh3_64(piece(&range));
                    pool.prefetch(hash);
                    batch.push((Some(hash), range));
                } else {
                    batch.push((None, range));
                }
            }
            for twin in batch.iter().filter_map(|(hash, _)| pool.guess((*hash)?)) {
                sys::prefetch_start(from(twin), 2);
            }
            self.places.extend(batch.drain(..).map(|(hash, range)| {
                let Some(hash) = hash else { return Home { input: NOWHERE, shift: 0 } };
                let location = (input_index as u32, range.start);
                // A piece includes its terminator, so a piece that starts with it is the same piece.
                let key_id = pool.intern(hash, location, |other| from(other).starts_with(piece(&range)));
                Home {
                    input: if pool.is_first(key_id, location) { LEADING } else { REPEATED },
                    shift: key_id.0,
                }
            }));
        }
    }

    /// Gives a new offset to each piece that has turned out to be the first copy, and tells `pool` of it.
    fn keep_firsts(&mut self, input_index: u32, alignment: u32, pool: &Interner) {
        let Self { boundaries, places, kept, size } = self;
        settle(places, boundaries, pool, LEADING, |range, key_id| {
            if !pool.is_first(key_id, (input_index, range.start)) {
                return Home { input: REPEATED, shift: key_id.0 };
            }
            let start = range.start;
            let offset = (*size + u64::from(alignment - 1)) & !u64::from(alignment - 1);
            let follows = *size == offset;
            *size = offset + range.len() as u64;
            match kept.last_mut() {
                Some((_, last)) if follows && last.end == start => last.end = range.end,
                _ => kept.push((offset as u32, range)),
            }
            pool.forward(key_id, (input_index, offset as u32));
            Home { input: input_index, shift: (offset as u32).wrapping_sub(start) }
        });
    }

    /// Points every other piece to its first copy.
    fn follow_repeats(&mut self, pool: &Interner) {
        settle(&mut self.places, &self.boundaries, pool, REPEATED, |range, key_id| {
            let (input, offset) = pool.forwarded(key_id);
            Home { input, shift: offset.wrapping_sub(range.start) }
        });
    }
}

/// Replaces each of `places` that is in `state`, and has its bucket in the cache by then.
fn settle(
    places: &mut [Home],
    boundaries: &Boundaries,
    pool: &Interner,
    state: u32,
    mut decide: impl FnMut(Range<u32>, KeyId) -> Home,
) {
    for (index, range) in boundaries.ranges().enumerate() {
        if let Some(coming) = places.get(index + LOOKAHEAD) {
            // A choice of address is cheaper than a branch that cannot be predicted.
            pool.prefetch_id(KeyId(if coming.input == state { coming.shift } else { 0 }));
        }
        if places[index].input == state {
            places[index] = decide(range, KeyId(places[index].shift));
        }
    }
}

impl<'a> Merged<'a> {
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
        let input_pieces = &self.pieces[input as usize];
        let place = input_pieces.places.get(input_pieces.boundaries.piece_at(offset)?)?;
        if place.input == NOWHERE {
            return None;
        }
        Some((place.input, (offset as u32).wrapping_add(place.shift)))
    }

    /// Appends `range` of what is left of an input. Gives the input's bytes that it passed over.
    pub fn write(&self, input: u32, range: Range<u64>, out: &mut Vec<u8>) -> Bytes<'a> {
        let bytes = self.inputs[input as usize].bytes;
        let kept = &self.pieces[input as usize].kept;
        let from = range.start as usize;
        let to = range.end as usize;
        let start = out.len();
        let kept = &kept[kept.partition_point(|(offset, old)| *offset as usize + old.len() <= from)..];
        let mut passed: Option<Range<usize>> = None;
        for (offset, old) in kept {
            let offset = *offset as usize;
            if offset >= to {
                break;
            }
            let source_start = old.start as usize + from.saturating_sub(offset);
            let source_end = old.start as usize + old.len().min(to - offset);
            out.resize(start + offset.saturating_sub(from), 0);
            out.extend_from_slice(&bytes[source_start..source_end]);
            passed.get_or_insert(source_start..source_end).end = source_end;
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
            let unit = 1 << random.u32(..3);
            let is_strings = random.bool();
            let alignment = 1 << random.u32(..4);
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
            let merged = merge(sections.iter().map(input).collect(), seed % 2 == 0, |_, _| true).unwrap();
            let mut places = par::Map::default();
            for (input, pieces) in sections.iter().enumerate() {
                let mut offset = 0;
                for piece in pieces {
                    let (place, at) = merged.locate(input as u32, offset).unwrap();
                    let mut out = Vec::new();
                    let size = merged.size(place);
                    let middle = random.u64(..=merged.size(place));
                    merged.write(place, 0..middle, &mut out);
                    merged.write(place, middle..size, &mut out);
                    assert_eq!(out.len() as u64, size);
                    assert!(out[at as usize..].starts_with(piece) && at % alignment == 0);
                    assert_eq!(*places.entry(piece).or_insert((place, at)), (place, at));
                    offset += piece.len() as u64;
                    assert_eq!(
                        merged.locate(input as u32, offset - 1),
                        Some((place, at + piece.len() as u32 - 1))
                    );
                }
            }
        }
    }
}
