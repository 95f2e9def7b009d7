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

/// Holds its thunks, then its landing pads, and then its patches.
#[derive(Clone, Default)]
pub struct ThunkSection {
    pub description: DescriptionId,
    pub members_before: usize,
    pub address: u64,
    pub size: u64,
    pub thunks: Set<Callee>,
    /// Landing pads, for the callees nearby that a thunk's indirect branch may not land on.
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
    pub fn thunk_address(&self, range_thunks: &dyn RangeThunks, index: usize) -> u64 {
        self.address.wrapping_add(index as u64 * range_thunks.thunk_size())
    }

    pub fn landing_address(&self, range_thunks: &dyn RangeThunks, index: usize) -> u64 {
        self.thunk_address(range_thunks, self.thunks.len()).wrapping_add(index as u64 * STUB_SIZE)
    }

    pub fn patch_address(&self, range_thunks: &dyn RangeThunks, index: usize) -> u64 {
        self.landing_address(range_thunks, self.landings.len() + index)
    }

    /// The room that all its code takes.
    pub fn code_size(&self, range_thunks: &dyn RangeThunks) -> u64 {
        self.patch_address(range_thunks, self.patches.len()).wrapping_sub(self.address)
    }
}

impl ThunkSections {
    pub fn in_description(&self, description: DescriptionId) -> Range<usize> {
        let start = self.list.partition_point(|thunk_section| thunk_section.description < description);
        let end = self.list.partition_point(|thunk_section| thunk_section.description <= description);
        start..end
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
        let address_in = |thunk_section: &ThunkSection| {
            let index = thunk_section.thunks.get_index_of(&callee)?;
            Some(thunk_section.thunk_address(range_thunks, index))
        };
        self.near(range_thunks, place).find_map(|index| address_in(&self.list[index]))
    }

    /// The address of the landing pad for `callee`, which is at `target`, if it has one.
    pub fn landing(&self, range_thunks: &dyn RangeThunks, target: u64, callee: Callee) -> Option<u64> {
        let address_in = |thunk_section: &ThunkSection| {
            let index = thunk_section.landings.get_index_of(&callee)?;
            Some(thunk_section.landing_address(range_thunks, index))
        };
        self.near(range_thunks, target).find_map(|index| address_in(&self.list[index]))
    }

    /// The address to which an instruction has been moved. `place` is its address, and `site` its section and offset.
    pub fn patch(&self, range_thunks: &dyn RangeThunks, place: u64, site: (SectionId, u64)) -> Option<u64> {
        let address_in = |thunk_section: &ThunkSection| {
            let index = thunk_section.patches.get_index_of(&site)?;
            Some(thunk_section.patch_address(range_thunks, index))
        };
        self.near(range_thunks, place).find_map(|index| address_in(&self.list[index]))
    }
}
