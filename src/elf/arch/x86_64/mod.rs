//! x86-64, as its psABI has it.

mod plt;
mod relax;
mod relocations;

use std::ops::Range;

use object::elf::*;

use super::relocation::RelocationRow;
use super::{
    Arch, DynamicKinds, PltBase, PltEntry, PltSizes, Protection, Relaxation, RelocationError, Site,
    TargetInfo,
};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{Rela, Relocation, align_up};
use crate::elf::model::record::RelocationRecord;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::isa::{Ending, x86_64};

pub struct X86_64;

const TARGET_INFO: TargetInfo = TargetInfo {
    name: "x86-64",
    machine: EM_X86_64,
    class: ElfClass::Elf64,
    max_page_size: 0x1000,
    image_base: 0x20_0000,
    trap: [0xcc; 4],
    nop: [0x90; 4],
    branch_bias: 4,
    got_base: SyntheticSection::GotPlt,
    adds_to_got_slot: true,
    relaxes_local_dynamic: true,
    undefined_weak_is_place: false,
    relaxes_pairs: false,
    feature_property: GNU_PROPERTY_X86_FEATURE_1_AND,
    dynamic: DynamicKinds {
        relative: R_X86_64_RELATIVE,
        glob_dat: R_X86_64_GLOB_DAT,
        jump_slot: R_X86_64_JUMP_SLOT,
        copy: R_X86_64_COPY,
        irelative: R_X86_64_IRELATIVE,
        dtpmod: R_X86_64_DTPMOD64,
        dtpoff: R_X86_64_DTPOFF64,
        tpoff: R_X86_64_TPOFF64,
        tlsdesc: R_X86_64_TLSDESC,
    },
};

impl Arch for X86_64 {
    fn info(&self) -> &'static TargetInfo {
        &TARGET_INFO
    }

    fn relocation_types(&self) -> &'static [RelocationRow] {
        relocations::TYPES
    }

    fn is_branch(&self, code: &[u8], relocation: Relocation) -> bool {
        let before = code.get(..relocation.offset as usize).unwrap_or_default();
        match relocation.kind {
            R_X86_64_PLT32 | R_X86_64_PC32 => x86_64::ends_in_branch_opcode(before),
            R_X86_64_GOTPCRELX | R_X86_64_GOTPCREL => relax::ends_in_indirect_branch(before),
            _ => false,
        }
    }

    fn takes_own_address(&self, code: &[u8], relocations: &[Rela]) -> bool {
        x86_64::takes_own_address(code, relocations.iter().map(|rela| rela.offset()).collect())
    }

    fn ending(&self, code: &[u8]) -> Ending {
        x86_64::ending(code)
    }

    fn can_relax(&self, code: &[u8], relocation: Relocation) -> bool {
        relax::can_relax(code, relocation)
    }

    fn can_relax_unmarked(&self, code: &[u8], relocation: Relocation) -> bool {
        relax::can_relax_unmarked(code, relocation)
    }

    fn relax(&self, relaxation: Relaxation, site: Site) -> Result<(), RelocationError> {
        relax::relax(relaxation, site)
    }

    /// The block ends at the thread pointer.
    fn thread_pointer(&self, segment: Range<u64>, alignment: u64) -> u64 {
        align_up(segment.end, alignment)
    }

    fn plt_sizes(&self, protection: Protection) -> PltSizes {
        let second_entry = if protection.branch_targets { plt::STUB_SIZE } else { 0 };
        PltSizes { header: plt::STUB_SIZE, entry: plt::STUB_SIZE, second_entry }
    }

    fn write_plt_header(&self, out: &mut Vec<u8>, plt: &PltBase) -> Result<(), RelocationError> {
        plt::header(out, plt)
    }

    fn write_plt_entry(
        &self,
        out: &mut Vec<u8>,
        plt: &PltBase,
        entry: PltEntry,
    ) -> Result<(), RelocationError> {
        plt::entry(out, plt, entry)
    }

    fn write_second_plt_entry(&self, out: &mut Vec<u8>, entry: PltEntry) -> Result<(), RelocationError> {
        plt::second_entry(out, entry)
    }

    fn unbound_slot(&self, plt: &PltBase, entry: PltEntry) -> u64 {
        if plt.protection.branch_targets {
            return entry.address;
        }
        // The entry starts with the jump through this slot, and goes on to call the loader.
        entry.address.wrapping_add(plt::JUMP_SIZE)
    }
}
