//! Finds where a section has gone by folding.

use super::Folded;
use crate::passes::graph::SectionId;

/// For each section, its survivor's id plus one, or zero. It is empty if nothing is folded.
#[derive(Default)]
pub struct Survivors(Vec<u32>);

impl Survivors {
    pub fn new(section_count: usize, folded: &[Folded]) -> Self {
        if folded.is_empty() {
            return Self::default();
        }
        let mut survivors = vec![0; section_count];
        for fold in folded {
            survivors[fold.section.index()] = fold.survivor.0 + 1;
        }
        Self(survivors)
    }

    /// The section that stands in for `section`, which is itself unless it is folded.
    #[inline]
    pub fn of(&self, section: SectionId) -> SectionId {
        match self.0.get(section.index()) {
            None | Some(0) => section,
            Some(survivor) => SectionId(survivor - 1),
        }
    }
}
