//! A set of sections, one bit each.

use super::SectionId;
use crate::base::ids::Id;
use crate::base::par::SharedBits;

#[derive(Clone, Default)]
pub struct SectionSet(Vec<u64>);

impl SectionSet {
    pub fn new(section_count: usize) -> Self {
        Self(vec![0; section_count.div_ceil(64)])
    }

    #[inline]
    pub fn contains(&self, section: SectionId) -> bool {
        self.0.get(section.index() / 64).is_some_and(|word| word >> (section.0 % 64) & 1 != 0)
    }

    #[inline]
    pub fn insert(&mut self, section: SectionId) {
        self.0[section.index() / 64] |= 1 << (section.0 % 64);
    }

    pub fn remove(&mut self, section: SectionId) {
        self.0[section.index() / 64] &= !(1 << (section.0 % 64));
    }

    /// The members, by rising id.
    pub fn iter(&self) -> impl Iterator<Item = SectionId> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let mut rest = word;
            std::iter::from_fn(move || {
                let bit = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
                rest &= rest - 1;
                Some(SectionId::new(64 * index + bit))
            })
        })
    }
}

impl From<SharedBits> for SectionSet {
    fn from(bits: SharedBits) -> Self {
        Self(bits.into_words())
    }
}
