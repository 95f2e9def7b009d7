//! The rewrites that the psABI allows: GOT loads into addresses, and one TLS model into a cheaper one.

use std::ops::Range;

use object::elf::*;

use super::relocations::{R_X86_64_CODE_4_GOTPC32_TLSDESC, R_X86_64_CODE_4_GOTPCRELX};
use crate::elf::arch::{Field, Relaxation, RelocationError, Site};
use crate::elf::model::format::Relocation;
use crate::isa::x86_64::is_rip_relative;

const MOV: u8 = 0x8b;
const ADD: u8 = 0x03;
const LEA: u8 = 0x8d;
const MOV_IMMEDIATE: u8 = 0xc7;
const ADD_IMMEDIATE: u8 = 0x81;
/// `lea ...(%rip), %rdi`, with which both dynamic models start.
const LOAD_ARGUMENT: [u8; 3] = [0x48, LEA, 0x3d];
/// `mov %fs:0, %rax`
const LOAD_THREAD_POINTER: [u8; 9] = [0x64, 0x48, MOV, 0x04, 0x25, 0, 0, 0, 0];

/// APX's prefix. The high bit of the byte after it is clear for the opcodes without an escape.
const REX2: u8 = 0xd5;

pub fn can_relax(code: &[u8], relocation: Relocation) -> bool {
    if relocation.kind == R_X86_64_TLSGD {
        return call_sequence(code, relocation).is_some();
    }
    let Some([before @ .., modrm]) = code.get(..relocation.offset as usize) else { return false };
    let is_known = match relocation.kind {
        R_X86_64_GOTTPOFF => matches!(before, [.., 0x48 | 0x4c, MOV | ADD]),
        R_X86_64_GOTPCRELX => matches!((before, modrm), ([.., MOV], _) | ([.., 0xff], 0x15 | 0x25)),
        R_X86_64_REX_GOTPCRELX => matches!(before, [.., 0x40..=0x4f, MOV]),
        R_X86_64_CODE_4_GOTPCRELX => matches!(before, [.., REX2, ..0x80, MOV]),
        _ => false,
    };
    // With another addend, the instruction reads part of the slot.
    is_known && is_rip_relative(*modrm) && relocation.addend == -4
}

/// rustc marks no load as relaxable. In code, an opcode and ModRM always come just before such an operand, and only
/// `call`, `jmp` and a 64-bit `mov` make sense of these bytes.
pub fn can_relax_unmarked(code: &[u8], relocation: Relocation) -> bool {
    let is_known = match code.get(..relocation.offset as usize) {
        Some([.., 0xff, 0x15 | 0x25]) => true,
        Some(&[.., 0x48 | 0x4c, MOV, modrm]) => is_rip_relative(modrm),
        _ => false,
    };
    is_known && relocation.kind == R_X86_64_GOTPCREL && relocation.addend == -4
}

pub fn relax(
    relaxation: Relaxation,
    Site { code, relocation, place, value }: Site,
) -> Result<(), RelocationError> {
    let offset = relocation.offset;
    let distance = value.wrapping_sub(place);
    // The addend made up for the distance to the next instruction, which an immediate does not count from.
    let immediate = value.wrapping_add(4);
    let (before, after) =
        code.split_at_mut_checked(offset as usize).ok_or(RelocationError::OutsideSection)?;
    let operand = match (relocation.kind, relaxation, before) {
        (R_X86_64_PLTOFF64, Relaxation::UndefinedWeakCall, _) => return Ok(()),
        // The call is never made, so it does not matter if address zero is out of reach.
        (_, Relaxation::UndefinedWeakCall, _) => distance as i32 as u64,
        (R_X86_64_TLSGD | R_X86_64_TLSLD, ..) => {
            return replace_call(relaxation, Site { code, relocation, place, value });
        }
        (R_X86_64_TLSDESC_CALL, ..) => {
            let call = after
                .first_chunk_mut()
                .filter(|call| **call == [0xff, 0x10])
                .ok_or(RelocationError::UnknownCode)?;
            *call = [0x66, 0x90];
            return Ok(());
        }
        (_, Relaxation::GotToDirect, [.., opcode, modrm]) => {
            [*opcode, *modrm] = match [*opcode, *modrm] {
                [0xff, 0x15] => [0x67, 0xe8],
                [0xff, _] => [0x90, 0xe9],
                [_, modrm] => [LEA, modrm],
            };
            distance
        }
        (_, Relaxation::ToInitialExec, [.., opcode @ LEA, _]) => {
            *opcode = MOV;
            distance
        }
        (kind, Relaxation::ToLocalExec, [.., prefix, opcode @ (LEA | MOV | ADD), modrm]) => {
            // The register moves from ModRM's `reg` to its `rm`, and its high bits in the prefix follow.
            let high = *prefix & if kind == R_X86_64_CODE_4_GOTPC32_TLSDESC { 0x44 } else { 0x04 };
            *prefix = (*prefix & !high) | high >> 2;
            *opcode = if *opcode == ADD { ADD_IMMEDIATE } else { MOV_IMMEDIATE };
            *modrm = 0xc0 | (*modrm >> 3 & 7);
            immediate
        }
        _ => return Err(RelocationError::UnknownCode),
    };
    Field::Signed32.store(code, offset, operand)
}

/// Where a call to `__tls_get_addr` lies, with the instruction that loads its argument.
fn call_sequence(code: &[u8], relocation: Relocation) -> Option<Range<usize>> {
    let (before, after) = code.split_at_checked(relocation.offset as usize)?;
    let is_general = relocation.kind == R_X86_64_TLSGD;
    let has_padding = is_general && matches!(before, [.., 0x66, _, _, _]);
    let (lead, length) = match after.get(4..)? {
        // The large model: `movabs`, `add` and `call *%rax`.
        [0x48, 0xb8, _, _, _, _, _, _, _, _, 0x48 | 0x4c, 0x01, _, 0xff, 0xd0, ..] => (3, 22),
        [0x66, 0x66, 0x48, 0xe8, ..] | [0x66, 0x48, 0xff, 0x15, ..] if has_padding => (4, 16),
        [0xe8, ..] if !is_general => (3, 12),
        [0xff, 0x15, ..] if !is_general => (3, 13),
        _ => return None,
    };
    let start = before.len().checked_sub(lead)?;
    (before.ends_with(&LOAD_ARGUMENT) && start + length <= code.len()).then_some(start..start + length)
}

fn replace_call(
    relaxation: Relaxation,
    Site { code, relocation, place, value }: Site,
) -> Result<(), RelocationError> {
    let range = call_sequence(code, relocation).ok_or(RelocationError::UnknownCode)?;
    let lead = relocation.offset as usize - range.start;
    let sequence = &mut code[range];
    sequence[..9].copy_from_slice(&LOAD_THREAD_POINTER);
    let (opcode, operand) = match relaxation {
        Relaxation::ToLocalExec => ([0x48, LEA, 0x80], value.wrapping_add(4)),
        Relaxation::ToInitialExec => {
            ([0x48, ADD, 0x05], value.wrapping_sub(place).wrapping_sub(12 - lead as u64))
        }
        _ => {
            fill_with_nops(&mut sequence[9..]);
            return Ok(());
        }
    };
    sequence[9..12].copy_from_slice(&opcode);
    fill_with_nops(&mut sequence[16..]);
    Field::Signed32.store(sequence, 12, operand)
}

fn fill_with_nops(gap: &mut [u8]) {
    for nop in gap.chunks_mut(4) {
        nop.fill(0x66);
        nop[nop.len() - 1] = 0x90;
    }
}
