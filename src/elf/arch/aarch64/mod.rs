//! AArch64, as "ELF for the Arm 64-bit Architecture" has it.

mod plt;
mod relax;
mod relocations;
mod thunks;

use std::ops::Range;

use object::elf::*;

use super::relocation::RelocationRow;
use super::{
    Arch, DynamicKinds, PltBase, PltEntry, PltSizes, Protection, RangeThunks, Relaxation, RelocationError,
    Site, TargetInfo,
};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{Rela, Relocation, align_up};
use crate::elf::model::section_address::SectionAddress;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::isa::Ending;
use crate::isa::aarch64::{self, encode};

pub struct AArch64;

const DT_AARCH64_BTI_PLT: i64 = 0x7000_0001;
const DT_AARCH64_PAC_PLT: i64 = 0x7000_0003;
const DT_AARCH64_VARIANT_PCS: i64 = 0x7000_0005;
const STO_AARCH64_VARIANT_PCS: u8 = 0x80;

const TARGET_INFO: TargetInfo = TargetInfo {
    name: "AArch64",
    machine: EM_AARCH64,
    class: ElfClass::Elf64,
    max_page_size: 0x1_0000,
    image_base: 0x20_0000,
    // `udf #0`
    trap: [0; 4],
    nop: encode::NOP.to_le_bytes(),
    branch_bias: 0,
    got_base: SyntheticSection::Got,
    adds_to_got_slot: false,
    relaxes_local_dynamic: false,
    undefined_weak_is_place: true,
    relaxes_pairs: true,
    feature_property: GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    dynamic: DynamicKinds {
        relative: R_AARCH64_RELATIVE,
        glob_dat: R_AARCH64_GLOB_DAT,
        jump_slot: R_AARCH64_JUMP_SLOT,
        copy: R_AARCH64_COPY,
        irelative: R_AARCH64_IRELATIVE,
        dtpmod: R_AARCH64_TLS_DTPMOD,
        dtpoff: R_AARCH64_TLS_DTPREL,
        tpoff: R_AARCH64_TLS_TPREL,
        tlsdesc: R_AARCH64_TLSDESC,
    },
};

impl Arch for AArch64 {
    fn info(&self) -> &'static TargetInfo {
        &TARGET_INFO
    }

    fn relocation_types(&self) -> &'static [RelocationRow] {
        relocations::TYPES
    }

    fn is_branch(&self, _: &[u8], relocation: Relocation) -> bool {
        matches!(
            relocation.kind,
            R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 | R_AARCH64_TSTBR14
        )
    }

    fn takes_own_address(&self, code: &[u8], relocations: &[Rela]) -> bool {
        aarch64::takes_own_address(
            code,
            relocations.iter().map(|rela| Relocation::from(rela).offset).collect(),
        )
    }

    fn ending(&self, code: &[u8]) -> Ending {
        crate::isa::aarch64::ending(code)
    }

    fn find_split_got_loads(&self, code: &[u8], relocations: &[Rela], sink: &mut dyn FnMut(u32)) {
        relax::find_split_got_loads(code, relocations, sink);
    }

    /// Only the initial-exec pair is marked as relaxable, and it is judged over all its uses.
    fn can_relax(&self, _: &[u8], _: Relocation) -> bool {
        true
    }

    fn relax(&self, relaxation: Relaxation, site: Site) -> Result<(), RelocationError> {
        relax::relax(relaxation, site)
    }

    fn relax_pairs(
        &self,
        code: &mut [u8],
        address: SectionAddress,
        relocations: &[Rela],
        target: &dyn Fn(Relocation) -> Option<u64>,
    ) {
        relax::join_pairs(code, address, relocations, target);
    }

    /// The block follows a control block of 16 bytes.
    fn thread_pointer(&self, segment: Range<u64>, alignment: u64) -> u64 {
        segment.start.wrapping_sub(align_up(16, alignment))
    }

    fn plt_sizes(&self, protection: Protection) -> PltSizes {
        PltSizes { header: plt::HEADER_SIZE, entry: plt::entry_size(protection), second_entry: 0 }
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

    fn unbound_slot(&self, plt: &PltBase, _: PltEntry) -> u64 {
        plt.address
    }

    fn plt_tags(&self, protection: Protection, marks: u8) -> Vec<i64> {
        let mut tags = Vec::new();
        if protection.branch_targets {
            tags.push(DT_AARCH64_BTI_PLT);
        }
        if protection.signed_pointers {
            tags.push(DT_AARCH64_PAC_PLT);
        }
        if marks & STO_AARCH64_VARIANT_PCS != 0 {
            tags.push(DT_AARCH64_VARIANT_PCS);
        }
        tags
    }

    fn range_thunks(&self) -> Option<&'static dyn RangeThunks> {
        Some(&AArch64)
    }
}
