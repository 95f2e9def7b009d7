//! Where the bytes of a section go when some of them are deleted.
//!
//! Relaxation on RISC-V replaces a pair of instructions with a shorter one, and all that follows moves up. Symbols
//! and relocations still have their offsets in the input section, and this map turns those into the output's.

use std::ops::Range;

#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct OffsetMap {
    /// They are sorted, and do not overlap.
    deletions: Vec<Deletion>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
struct Deletion {
    range: Range<u64>,
    /// How many bytes the earlier deletions take.
    deleted_before: u64,
}

impl OffsetMap {
    /// `ranges` are offsets in the input section. They are sorted, and do not overlap.
    pub fn deleting(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut deletions: Vec<Deletion> = Vec::new();
        let mut deleted_before = 0;
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            assert!(deletions.last().is_none_or(|last| last.range.end <= range.start));
            let size = range.end - range.start;
            deletions.push(Deletion { range, deleted_before });
            deleted_before += size;
        }
        Self { deletions }
    }

    pub fn is_empty(&self) -> bool {
        self.deletions.is_empty()
    }

    /// A deleted byte has the offset of the next one that is kept. An addend may lead to an offset below zero,
    /// which no deletion moves.
    #[cold]
    pub fn output_offset(&self, input_offset: u64) -> u64 {
        if input_offset.cast_signed() < 0 {
            return input_offset;
        }
        let earlier = self.deletions.partition_point(|deletion| deletion.range.start < input_offset);
        let Some(Deletion { range, deleted_before }) = self.deletions[..earlier].last() else {
            return input_offset;
        };
        let deleted_here = input_offset.min(range.end) - range.start;
        input_offset - deleted_before - deleted_here
    }

    /// Deletes the bytes from the copy of the section that lies in `out` from `start` to the end.
    #[cold]
    pub fn delete_from(&self, out: &mut Vec<u8>, start: usize) {
        let section = &mut out[start..];
        let mut read = 0;
        let mut written = 0;
        for Deletion { range, .. } in &self.deletions {
            let kept = read..range.start as usize;
            section.copy_within(kept.clone(), written);
            written += kept.len();
            read = range.end as usize;
        }
        out.drain(start + written..start + read);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A map, and for each byte of its section whether that is kept.
    fn sample(random: &mut fastrand::Rng) -> (OffsetMap, Vec<bool>) {
        let mut ranges = Vec::new();
        let mut is_kept = Vec::new();
        for _ in 0..random.usize(..12) {
            is_kept.resize(is_kept.len() + random.usize(..6), true);
            let start = is_kept.len() as u64;
            is_kept.resize(is_kept.len() + random.usize(..6), false);
            ranges.push(start..is_kept.len() as u64);
        }
        is_kept.resize(is_kept.len() + random.usize(..6), true);
        (OffsetMap::deleting(ranges), is_kept)
    }

    fn count(is_kept: &[bool]) -> u64 {
        is_kept.iter().filter(|&&is_kept| is_kept).count() as u64
    }

    #[test]
    fn an_offset_becomes_the_count_of_the_bytes_kept_before_it() {
        for seed in 0..500 {
            let (map, is_kept) = sample(&mut fastrand::Rng::with_seed(seed));
            for offset in 0..=is_kept.len() {
                assert_eq!(map.output_offset(offset as u64), count(&is_kept[..offset]));
            }
            assert_eq!(map.output_offset(is_kept.len() as u64 + 3), count(&is_kept) + 3);
            assert_eq!(map.output_offset(-4_i64 as u64), -4_i64 as u64);
        }
    }

    #[test]
    fn a_copy_loses_just_the_deleted_bytes() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (map, is_kept) = sample(&mut random);
            let mut out = vec![0xaa; random.usize(..4)];
            let start = out.len();
            let mut expected = out.clone();
            for is_kept in is_kept {
                let byte = random.u8(..);
                out.push(byte);
                if is_kept {
                    expected.push(byte);
                }
            }
            map.delete_from(&mut out, start);
            assert_eq!(out, expected);
        }
    }
}
