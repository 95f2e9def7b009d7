//! A set of sections, one bit each.

use fixedbitset::FixedBitSet;

use super::SectionId;
use crate::base::par::SharedBits;

#[derive(Clone, Default)]
pub struct SectionSet(FixedBitSet);

impl SectionSet {
    pub fn new(section_count: usize) -> Self {
        Self(FixedBitSet::with_capacity(section_count))
    }

    #[inline]
    pub fn contains(&self, section: SectionId) -> bool {
        self.0.contains(section.index())
    }

    #[inline]
    pub fn insert(&mut self, section: SectionId) {
        self.0.insert(section.index());
    }

    pub fn remove(&mut self, section: SectionId) {
        self.0.remove(section.index());
    }

    /// The members, by rising id.
    pub fn iter(&self) -> impl Iterator<Item = SectionId> {
        self.0.ones().map(SectionId::new)
    }
}

impl From<SharedBits> for SectionSet {
    fn from(bits: SharedBits) -> Self {
        let words = bits.into_words();
        Self(FixedBitSet::with_capacity_and_blocks(
            64 * words.len(),
            words.into_iter().map(|word| word as usize),
        ))
    }
}
