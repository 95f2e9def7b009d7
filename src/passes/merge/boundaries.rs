//! Where the pieces of a section end: a bit for each byte, with running counts, so that the piece
//! at an offset is found without a search.

use std::ops::Range;

use super::Input;
use crate::base::sys;

/// Describes 64 bytes of the section.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Block {
    /// Set for the last byte of each piece.
    ends: u64,
    pieces_before: u32,
}

#[derive(Default)]
pub struct Boundaries {
    blocks: Vec<Block>,
    len: u32,
    count: u32,
}

impl Boundaries {
    pub fn of(input: &Input) -> Self {
        let mut blocks = Vec::with_capacity(input.bytes.len().div_ceil(64));
        let block = |ends| Block { ends, pieces_before: 0 };
        if input.is_strings && input.unit == 1 {
            let (whole, rest) = input.bytes.as_chunks();
            blocks.extend(whole.iter().map(|bytes| block(sys::zero_bytes(bytes))));
            if !rest.is_empty() {
                let mut ends = 0;
                for (index, &byte) in rest.iter().enumerate() {
                    ends |= u64::from(byte == 0) << index;
                }
                blocks.push(block(ends));
            }
        } else {
            blocks.resize(input.bytes.len().div_ceil(64), block(0));
            for (index, unit) in input.bytes.chunks(input.unit as usize).enumerate() {
                let last = (index + 1) * unit.len() - 1;
                let is_end = !input.is_strings || unit.iter().all(|&byte| byte == 0);
                if is_end {
                    blocks[last / 64].ends |= 1 << (last % 64);
                }
            }
        }
        let mut count = 0;
        for block in &mut blocks {
            block.pieces_before = count;
            count += block.ends.count_ones();
        }
        Self { blocks, len: input.bytes.len() as u32, count }
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    #[inline]
    pub fn prefetch(&self, offset: u64) {
        if let Some(item) = self.blocks.get(offset as usize / 64) {
            sys::prefetch(item);
        }
    }

    /// The offset just past the section counts as part of its last piece.
    #[inline]
    pub fn piece_at(&self, offset: u64) -> Option<usize> {
        let len = u64::from(self.len);
        if offset >= len {
            return if offset == len { self.count().checked_sub(1) } else { None };
        }
        let block = self.blocks[offset as usize / 64];
        let earlier_ends = block.ends & ((1 << (offset % 64)) - 1);
        Some((block.pieces_before + earlier_ends.count_ones()) as usize)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u32>> {
        let mut start = 0;
        let mut next_block = 0;
        let mut ends = 0u64;
        (0..self.count).map(move |_| {
            while ends == 0 {
                ends = self.blocks[next_block as usize].ends;
                next_block += 1;
            }
            let end = 64 * (next_block - 1) + ends.trailing_zeros() + 1;
            ends &= ends - 1;
            let piece = start..end;
            start = end;
            piece
        })
    }
}
