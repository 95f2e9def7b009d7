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
    for (index, &callee) in thunk_section.thunks.iter().enumerate() {
        let target = linked.callee_address(callee);
        let landing = thunk_sections.landing(range_thunks, target, callee).unwrap_or(target);
        range_thunks.write_thunk(out, thunk_section.thunk_address(range_thunks, index), landing)?;
    }
    // A landing pad or a patch is one instruction, and a branch to `next`.
    let mut write_stub = |address: u64, instruction: u32, next: u64| -> Result<(), RelocationError> {
        let branch = range_thunks.branch(address.wrapping_add(4), next)?;
        append(out, instruction.to_le_bytes());
        append(out, branch.to_le_bytes());
        Ok(())
    };
    for (index, &callee) in thunk_section.landings.iter().enumerate() {
        let address = thunk_section.landing_address(range_thunks, index);
        write_stub(address, range_thunks.landing(), linked.callee_address(callee))?;
    }
    // A patch holds its instruction as relocated. `code` is a relocated copy of the last section that had a patch.
    let mut relocated = None;
    let mut code = Vec::new();
    for (index, &(section, offset)) in thunk_section.patches.iter().enumerate() {
        if relocated != Some(section) {
            relocated = Some(section);
            code = linked.program.sections[section].data.to_vec();
            // The section's own job reports its faults.
            relocate::section(linked, section, &mut code, &mut Vec::new());
        }
        let instruction = read_u32(&code, offset as usize).ok_or(RelocationError::OutsideSection)?;
        let address = thunk_section.patch_address(range_thunks, index);
        write_stub(address, instruction, linked.address(section).at(offset + 4))?;
    }
    Ok(())
}

/// Replaces each instruction that has a patch with a branch to it. `code` is relocated.
#[inline]
pub fn branch_to_patches(linked: Linked, id: SectionId, code: &mut [u8]) {
    let section = &linked.program.sections[id];
    let errata = linked.program.config.passes.errata;
    if !errata.any() || !section.has_all(SectionFlags::EXECUTABLE) {
        return;
    }
    let Some(range_thunks) = linked.program.arch.range_thunks() else { return };
    let address = linked.address(id);
    for offset in range_thunks.find_errata(section.data, address.start(), errata) {
        let place = address.at(offset);
        if let Some(instruction) = read_u32(code, offset as usize)
            && range_thunks.needs_patch(instruction)
            && let Some(patch) = linked.layout.thunk_sections.patch(range_thunks, place, (id, offset))
            && let Ok(branch) = range_thunks.branch(place, patch)
        {
            code[offset as usize..][..4].copy_from_slice(&branch.to_le_bytes());
        }
    }
}
