//! Writes thunks, landing pads, and the patches that take instructions away from an erratum.

use super::relocate;
use crate::elf::Linked;
use crate::elf::arch::Fault;
use crate::elf::layout::Island;
use crate::elf::model::format::{append, read_u32};
use crate::elf::section::Flags;
use crate::passes::graph::SectionId;

pub fn write(linked: Linked, island: &Island, out: &mut Vec<u8>) -> Result<(), Fault> {
    let (islands, Some(detours)) = (&linked.layout.islands, linked.program.arch.detours()) else {
        return Ok(());
    };
    for (nth, &callee) in (0..).zip(&island.thunks) {
        let target = linked.callee_address(callee);
        let address = island.address.wrapping_add(nth * detours.thunk_size());
        detours.write_thunk(out, address, islands.landing(detours, target, callee).unwrap_or(target))?;
    }
    let mut stub = |address: u64, instruction: u32, next: u64| {
        detours
            .branch(address.wrapping_add(4), next)
            .map(|branch| append(out, [instruction, branch].map(u32::to_le_bytes)))
    };
    for (nth, &callee) in island.landings.iter().enumerate() {
        stub(island.landing_address(detours, nth), detours.landing(), linked.callee_address(callee))?;
    }
    let (mut relocated, mut code) = (None, Vec::new());
    for (nth, &(section, offset)) in island.patches.iter().enumerate() {
        if relocated.replace(section) != Some(section) {
            code = linked.program.sections[section].data.to_vec();
            // The section's own job reports its faults.
            relocate::section(linked, section, &mut code, &mut Vec::new());
        }
        let instruction = read_u32(&code, offset as usize).ok_or(Fault::OutsideSection)?;
        stub(
            island.patch_address(detours, nth),
            instruction,
            linked.address(section).wrapping_add(offset + 4),
        )?;
    }
    Ok(())
}

/// Replaces each instruction that has a patch with a branch to it. `code` is relocated.
#[inline]
pub fn branch_to_patches(linked: Linked, id: SectionId, code: &mut [u8]) {
    let (section, address) = (&linked.program.sections[id], linked.address(id));
    if linked.program.config.passes.errata.any()
        && section.is(Flags::EXECUTABLE)
        && let Some(detours) = linked.program.arch.detours()
    {
        for offset in detours.find_errata(section.data, address, linked.program.config.passes.errata) {
            let place = address.wrapping_add(offset);
            let is_errant =
                read_u32(code, offset as usize).is_some_and(|instruction| detours.is_errant(instruction));
            let patch = linked.layout.islands.patch(detours, place, (id, offset)).filter(|_| is_errant);
            if let Some(Ok(branch)) = patch.map(|patch| detours.branch(place, patch)) {
                code[offset as usize..][..4].copy_from_slice(&branch.to_le_bytes());
            }
        }
    }
}
