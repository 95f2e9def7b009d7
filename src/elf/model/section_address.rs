//! The one way from a section and an offset to an address.

use super::offset_map::OffsetMap;

/// Where layout has put an input section.
#[derive(Clone, Copy)]
pub struct SectionAddress<'a> {
    start: u64,
    /// Only a section that has shrunk has a map.
    map: Option<&'a OffsetMap>,
}

impl<'a> SectionAddress<'a> {
    #[inline(always)]
    pub fn new(start: u64, map: Option<&'a OffsetMap>) -> Self {
        Self { start, map }
    }

    #[inline(always)]
    pub fn start(self) -> u64 {
        self.start
    }

    #[inline(always)]
    pub fn offset_map(self) -> Option<&'a OffsetMap> {
        self.map
    }

    /// The address of the byte that has `offset` in the input section.
    #[inline(always)]
    pub fn at(self, offset: u64) -> u64 {
        match self.map {
            None => self.start.wrapping_add(offset),
            Some(map) => self.start.wrapping_add(map.output_offset(offset)),
        }
    }

    /// How many of the `size` bytes at `offset` in the input section are left in the output.
    #[inline(always)]
    pub fn size_of(self, offset: u64, size: u64) -> u64 {
        self.at(offset.wrapping_add(size)).wrapping_sub(self.at(offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_and_sizes_follow_the_map() {
        let map = OffsetMap::deleting([4..8, 10..12]);
        let address = SectionAddress::new(0x1000, Some(&map));
        assert_eq!(address.at(8), 0x1004);
        assert_eq!(address.size_of(0, 4), 4);
        assert_eq!(address.size_of(2, 14), 8);
        assert_eq!(address.size_of(4, 4), 0);
    }
}
