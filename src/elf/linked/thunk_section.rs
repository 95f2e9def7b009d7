//! The thunks that layout has made, and where to find them.

use std::ops::Range;

use crate::base::par::Set;
use crate::elf::arch::RangeThunks;
use crate::elf::placement::DescriptionId;
use crate::elf::symbol::SymbolId;
use crate::passes::graph::SectionId;

/// A landing pad or a patch: one instruction and a branch.
const STUB_SIZE: u64 = 8;

/// What a call names, and its addend.
pub type Callee = (SymbolId, i64);

#[derive(Clone, Default)]
pub struct ThunkSection {
    pub description: DescriptionId,
    pub members_before: usize,
    pub address: u64,
    pub size: u64,
    pub thunks: Set<Callee>,
    /// For callees nearby that a thunk's indirect branch may not land on.
    pub landings: Set<Callee>,
    /// The instructions that are moved here, away from an erratum.
    pub patches: Set<(SectionId, u64)>,
}

#[derive(Clone, Default)]
pub struct ThunkSections {
    pub list: Vec<ThunkSection>,
    /// Indices into `list`, by address.
    pub by_address: Vec<usize>,
}

impl ThunkSection {
    pub fn landing_address(&self, range_thunks: &dyn RangeThunks, nth: usize) -> u64 {
        self.address
            .wrapping_add(self.thunks.len() as u64 * range_thunks.thunk_size() + nth as u64 * STUB_SIZE)
    }

    pub fn patch_address(&self, range_thunks: &dyn RangeThunks, nth: usize) -> u64 {
        self.landing_address(range_thunks, self.landings.len() + nth)
    }
}

impl ThunkSections {
    pub fn in_description(&self, description: DescriptionId) -> Range<usize> {
        self.list.partition_point(|thunk_section| thunk_section.description < description)
            ..self.list.partition_point(|thunk_section| thunk_section.description <= description)
    }

    /// The thunk sections on both sides of `place` that it can branch to, with room for them to grow.
    pub fn near(&self, range_thunks: &dyn RangeThunks, place: u64) -> impl Iterator<Item = usize> {
        let next = self.by_address.partition_point(|&index| self.list[index].address <= place);
        let sides =
            [next, next.wrapping_sub(1)].into_iter().filter_map(|side| self.by_address.get(side).copied());
        let reach = range_thunks.reach() - range_thunks.reach() / 32;
        sides.filter(move |&index| self.list[index].address.abs_diff(place) < reach)
    }

    /// The address of the thunk by which code at `place` reaches `callee`.
    pub fn thunk(&self, range_thunks: &dyn RangeThunks, place: u64, callee: Callee) -> Option<u64> {
        let address_in =
            |thunk_section: &ThunkSection| {
                Some(thunk_section.address.wrapping_add(
                    thunk_section.thunks.get_index_of(&callee)? as u64 * range_thunks.thunk_size(),
                ))
            };
        self.near(range_thunks, place).find_map(|index| address_in(&self.list[index]))
    }

    /// Where a thunk for `callee`, which is at `target`, goes.
    pub fn landing(&self, range_thunks: &dyn RangeThunks, target: u64, callee: Callee) -> Option<u64> {
        let address_in = |thunk_section: &ThunkSection| {
            Some(thunk_section.landing_address(range_thunks, thunk_section.landings.get_index_of(&callee)?))
        };
        self.near(range_thunks, target).find_map(|index| address_in(&self.list[index]))
    }

    /// The address to which the instruction at `place`, which is at `site`, has been moved.
    pub fn patch(&self, range_thunks: &dyn RangeThunks, place: u64, site: (SectionId, u64)) -> Option<u64> {
        let address_in = |thunk_section: &ThunkSection| {
            Some(thunk_section.patch_address(range_thunks, thunk_section.patches.get_index_of(&site)?))
        };
        self.near(range_thunks, place).find_map(|index| address_in(&self.list[index]))
    }
}
