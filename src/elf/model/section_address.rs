//! The one way from a section and an offset to an address.
//!
//! Today a section's bytes keep their distances in the output. A target whose relaxation deletes bytes
//! would change [`SectionAddress::at`], and no caller.

/// Where layout has put an input section.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Zeroable)]
pub struct SectionAddress(u64);

impl SectionAddress {
    #[inline]
    pub fn new(start: u64) -> Self {
        Self(start)
    }

    /// The address of the byte that has `offset` in the input section.
    #[inline(always)]
    pub fn at(self, offset: u64) -> u64 {
        self.0.wrapping_add(offset)
    }

    #[inline(always)]
    pub fn start(self) -> u64 {
        self.at(0)
    }
}
