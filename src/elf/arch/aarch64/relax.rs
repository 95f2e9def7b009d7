//! The rewrites that the ABI allows: one TLS model into a cheaper one, and pairs that form an address.

use object::elf::*;

use super::relocations::R_AARCH64_PLT32;
use crate::elf::arch::{Field, Relaxation, RelocationError, Site};
use crate::elf::model::format::{Rela, Relocation, read_u32};
use crate::elf::model::section_address::SectionAddress;
use crate::isa::aarch64::encode::*;

pub fn relax(relaxation: Relaxation, site: Site) -> Result<(), RelocationError> {
    let Site { code, relocation, place, value } = site;
    let original = read_u32(code, relocation.offset as usize).ok_or(RelocationError::OutsideSection)?;
    let register = destination(original);
    let signed = value as i64;
    let to_slot = relaxation == Relaxation::ToInitialExec;
    // A descriptor's result is in x0, whichever registers led up to the call.
    let instruction = match relocation.kind {
        R_AARCH64_PLT32 => value.wrapping_sub(place) as u32,
        R_AARCH64_TLSDESC_ADR_PAGE21 if to_slot => adrp(ADRP, page_distance(place, value))?,
        R_AARCH64_TLSDESC_LD64_LO12 if to_slot => low::<3>(LDR, signed)?,
        R_AARCH64_TLSDESC_ADR_PAGE21 => top_group::<1>(MOVZ_HIGH, in_32_bits(signed))?,
        R_AARCH64_TLSDESC_LD64_LO12 => group::<0>(MOVK, signed)?,
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => top_group::<1>(MOVZ_HIGH | register, in_32_bits(signed))?,
        R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => group::<0>(MOVK | register, signed)?,
        _ => NOP,
    };
    Field::Unsigned32.store(code, relocation.offset, instruction.into())
}

/// Only an undefined weak symbol has a negative offset, and it is never used.
fn in_32_bits(offset: i64) -> i64 {
    offset.max(0)
}

/// The `adrp` at `index` and its register, if the next instruction completes an address in that register.
fn pair_at(code: &[u8], relocations: &[Rela], index: usize) -> Option<(Relocation, u32)> {
    let first = Relocation::from(&relocations[index]);
    let second = Relocation::from(relocations.get(index + 1)?);
    let opcode = match (first.kind, second.kind) {
        (R_AARCH64_ADR_PREL_PG_HI21, R_AARCH64_ADD_ABS_LO12_NC) => ADD,
        (R_AARCH64_ADR_GOT_PAGE, R_AARCH64_LD64_GOT_LO12_NC) => LDR,
        _ => return None,
    };
    let page = read_u32(code, first.offset as usize)?;
    let low = read_u32(code, second.offset as usize)?;
    let register = destination(page);
    let has_same_target = first.symbol == second.symbol && first.addend == second.addend;
    let is_adjacent = first.offset + 4 == second.offset;
    let completes_address =
        low & 0xffc0_0000 == opcode && base(low) == register && destination(low) == register;
    if has_same_target && is_adjacent && is_adrp(page) && completes_address {
        Some((first, register))
    } else {
        None
    }
}

/// A branch from a lone `adrp` may land in the middle of a pair for the same symbol, even in another
/// section. And `movz; movk` can stand for an initial-exec load only if both write one register.
pub fn find_split_got_loads(code: &[u8], relocations: &[Rela], sink: &mut dyn FnMut(u32)) {
    for (index, relocation) in relocations.iter().map(Relocation::from).enumerate() {
        let is_split = match relocation.kind {
            R_AARCH64_ADR_GOT_PAGE => pair_at(code, relocations, index).is_none(),
            R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => {
                read_u32(code, relocation.offset as usize).is_some_and(|load| base(load) != destination(load))
            }
            _ => false,
        };
        if is_split {
            sink(relocation.symbol);
        }
    }
}

/// Turns `adrp; add` and `adrp; ldr` from the GOT into `nop; adr` where that reaches, and the
/// other loads into `adrp; add`.
pub fn join_pairs(
    code: &mut [u8],
    address: SectionAddress,
    relocations: &[Rela],
    target: &dyn Fn(Relocation) -> Option<u64>,
) {
    for index in 0..relocations.len() {
        let Some((first, register)) = pair_at(code, relocations, index) else { continue };
        let Some(target) = target(first) else { continue };
        let place = address.at(first.offset);
        if let Some(pair) = direct_pair(register, place, target) {
            code[first.offset as usize..][..8].copy_from_slice(pair.map(u32::to_le_bytes).as_flattened());
        }
    }
}

/// Two instructions at `place` that put `target` into `register`. `None` if it is out of their reach.
fn direct_pair(register: u32, place: u64, target: u64) -> Option<[u32; 2]> {
    let from_second = target.wrapping_sub(place).wrapping_sub(4) as i64;
    if let Ok(near) = adr(ADR | register, from_second) {
        return Some([NOP, near]);
    }
    let page = adrp(ADRP | register, page_distance(place, target)).ok()?;
    let offset = low::<0>(with_registers(ADD, register, register), target as i64).ok()?;
    Some([page, offset])
}
