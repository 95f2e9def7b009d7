//! The part of the file that one job makes.

use std::ops::Range;

pub struct Window<'w> {
    start: u64,
    bytes: &'w mut [u8],
}

impl<'w> Window<'w> {
    /// `bytes` are zeros, and lie at the offset `start`.
    pub fn new(start: u64, bytes: &'w mut [u8]) -> Self {
        Self { start, bytes }
    }

    /// What the window has of `range`, counted from the start of that.
    #[inline]
    pub fn part_of(&self, range: Range<u64>) -> Option<Range<u64>> {
        let start = range.start.max(self.start);
        let end = range.end.min(self.start + self.bytes.len() as u64);
        if start < end { Some(start - range.start..end - range.start) } else { None }
    }

    /// Gives `None` unless all those bytes lie in the window.
    #[inline]
    pub fn whole(&mut self, offset: u64, size: usize) -> Option<&mut [u8]> {
        self.bytes.get_mut(offset.checked_sub(self.start)? as usize..)?.get_mut(..size)
    }

    /// Copies those of `bytes` that lie in the window.
    #[inline]
    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        if let Some(part) = self.part_of(offset..offset + bytes.len() as u64) {
            let bytes = &bytes[part.start as usize..part.end as usize];
            self.bytes[(offset + part.start - self.start) as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }
}
