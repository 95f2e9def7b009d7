//! Writes thunks, landing pads, and the patches that take instructions away from an erratum.

use super::relocate;
use crate::elf::arch::RelocationError;
use crate::elf::linked::{Linked, ThunkSection};
use crate::elf::model::format::{append, read_u32};
use crate::elf::section::SectionFlags;
use crate::passes::graph::SectionId;

pub fn write(linked: Linked, thunk_section: &ThunkSection, out: &mut Vec<u8>) -> Result<(), RelocationError> {
    let Some(range_thunks) = linked.program.arch.range_thunks() else { return Ok(()) };
    let thunk_sections = &linked.layout.thunk_sections;
    for (nth, &callee) in (0..).zip(&thunk_section.thunks) {
        let target = linked.callee_address(callee);
        let address = thunk_section.address.wrapping_add(nth * range_thunks.thunk_size());
        range_thunks.write_thunk(
            out,
            address,
            thunk_sections.landing(range_thunks, target, callee).unwrap_or(target),
        )?;
    }
    let mut stub = |address: u64, instruction: u32, next: u64| {
        range_thunks
            .branch(address.wrapping_add(4), next)
            .map(|branch| append(out, [instruction, branch].map(u32::to_le_bytes)))
    };
    for (nth, &callee) in thunk_section.landings.iter().enumerate() {
        stub(
            thunk_section.landing_address(range_thunks, nth),
            range_thunks.landing(),
            linked.callee_address(callee),
        )?;
    }
    let mut relocated = None;
    let mut code = Vec::new();
    for (nth, &(section, offset)) in thunk_section.patches.iter().enumerate() {
        if relocated.replace(section) != Some(section) {
            code = linked.program.sections[section].data.to_vec();
            // The section's own job reports its faults.
            relocate::section(linked, section, &mut code, &mut Vec::new());
        }
        let instruction = read_u32(&code, offset as usize).ok_or(RelocationError::OutsideSection)?;
        stub(
            thunk_section.patch_address(range_thunks, nth),
            instruction,
            linked.address(section).at(offset + 4),
        )?;
    }
    Ok(())
}

/// Replaces each instruction that has a patch with a branch to it. `code` is relocated.
#[inline]
pub fn branch_to_patches(linked: Linked, id: SectionId, code: &mut [u8]) {
    let section = &linked.program.sections[id];
    let address = linked.address(id);
    if linked.program.config.passes.errata.any()
        && section.has_all(SectionFlags::EXECUTABLE)
        && let Some(range_thunks) = linked.program.arch.range_thunks()
    {
        for offset in
            range_thunks.find_errata(section.data, address.start(), linked.program.config.passes.errata)
        {
            let place = address.at(offset);
            let is_errant = read_u32(code, offset as usize)
                .is_some_and(|instruction| range_thunks.is_errant(instruction));
            let patch =
                linked.layout.thunk_sections.patch(range_thunks, place, (id, offset)).filter(|_| is_errant);
            if let Some(Ok(branch)) = patch.map(|patch| range_thunks.branch(place, patch)) {
                code[offset as usize..][..4].copy_from_slice(&branch.to_le_bytes());
            }
        }
    }
}
