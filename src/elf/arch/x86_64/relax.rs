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
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const NOP: u8 = 0x90;
/// The opcode of an indirect `call` or `jmp`. The ModRM byte after it says which.
const INDIRECT: u8 = 0xff;
const CALL_THROUGH_RIP: u8 = 0x15;
const JUMP_THROUGH_RIP: u8 = 0x25;
/// The ModRM byte of `call *(%rax)`.
const CALL_THROUGH_RAX: u8 = 0x10;

// These two prefixes change nothing where they are used here, and so serve as padding.
const DATA16: u8 = 0x66;
const ADDR32: u8 = 0x67;
/// The prefix for a 64-bit operand.
const REX_W: u8 = 0x48;
/// The same prefix where the register is one of r8 to r15.
const REX_WR: u8 = 0x4c;

/// `lea ...(%rip), %rdi`, with which both dynamic models start.
const LOAD_ARGUMENT: [u8; 3] = [REX_W, LEA, 0x3d];
/// `mov %fs:0, %rax`
const LOAD_THREAD_POINTER: [u8; 9] = [0x64, REX_W, MOV, 0x04, 0x25, 0, 0, 0, 0];
/// `lea ...(%rax), %rax`
const ADD_OFFSET: [u8; 3] = [REX_W, LEA, 0x80];
/// `add ...(%rip), %rax`
const ADD_SLOT: [u8; 3] = [REX_W, ADD, 0x05];

/// APX's prefix. The high bit of the byte after it is clear for the opcodes without an escape.
const REX2: u8 = 0xd5;

/// Whether `code` ends just before the operand of `call *...(%rip)` or `jmp *...(%rip)`.
pub fn ends_in_indirect_branch(code: &[u8]) -> bool {
    matches!(code, [.., INDIRECT, CALL_THROUGH_RIP | JUMP_THROUGH_RIP])
}

pub fn can_relax(code: &[u8], relocation: Relocation) -> bool {
    if relocation.kind == R_X86_64_TLSGD {
        return call_sequence(code, relocation).is_some();
    }
    let Some(up_to_operand @ [before @ .., modrm]) = code.get(..relocation.offset as usize) else {
        return false;
    };
    let is_known = match relocation.kind {
        R_X86_64_GOTTPOFF => matches!(before, [.., REX_W | REX_WR, MOV | ADD]),
        R_X86_64_GOTPCRELX => matches!(before, [.., MOV]) || ends_in_indirect_branch(up_to_operand),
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
        Some([.., INDIRECT, CALL_THROUGH_RIP | JUMP_THROUGH_RIP]) => true,
        Some(&[.., REX_W | REX_WR, MOV, modrm]) => is_rip_relative(modrm),
        _ => false,
    };
    is_known && relocation.kind == R_X86_64_GOTPCREL && relocation.addend == -4
}

pub fn relax(relaxation: Relaxation, site: Site) -> Result<(), RelocationError> {
    let Site { code, relocation, place, value } = site;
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
        (R_X86_64_TLSDESC_CALL, ..) => return remove_descriptor_call(after),
        (_, Relaxation::GotToDirect, [.., opcode, modrm]) => {
            [*opcode, *modrm] = match [*opcode, *modrm] {
                [INDIRECT, CALL_THROUGH_RIP] => [ADDR32, CALL],
                [INDIRECT, _] => [NOP, JUMP],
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
            let high_bits_of_reg = if kind == R_X86_64_CODE_4_GOTPC32_TLSDESC { 0x44 } else { 0x04 };
            let high = *prefix & high_bits_of_reg;
            *prefix = (*prefix & !high) | high >> 2;
            *opcode = if *opcode == ADD { ADD_IMMEDIATE } else { MOV_IMMEDIATE };
            *modrm = 0xc0 | (*modrm >> 3 & 7);
            immediate
        }
        _ => return Err(RelocationError::UnknownCode),
    };
    Field::Signed32.store(code, offset, operand)
}

/// `code` starts with the call.
fn remove_descriptor_call(code: &mut [u8]) -> Result<(), RelocationError> {
    if !code.starts_with(&[INDIRECT, CALL_THROUGH_RAX]) {
        return Err(RelocationError::UnknownCode);
    }
    fill_with_nops(&mut code[..2]);
    Ok(())
}

/// Where a call to `__tls_get_addr` lies, with the instruction that loads its argument.
fn call_sequence(code: &[u8], relocation: Relocation) -> Option<Range<usize>> {
    let (before, after) = code.split_at_checked(relocation.offset as usize)?;
    let is_general = relocation.kind == R_X86_64_TLSGD;
    let has_padding = is_general && matches!(before, [.., DATA16, _, _, _]);
    // `lead` counts the bytes of the sequence that come before the relocated field.
    let (lead, length) = match after.get(4..)? {
        // The large model: `movabs`, `add` and `call *%rax`.
        [REX_W, 0xb8, _, _, _, _, _, _, _, _, REX_W | REX_WR, 0x01, _, INDIRECT, 0xd0, ..] => (3, 22),
        [DATA16, DATA16, REX_W, CALL, ..] if has_padding => (4, 16),
        [DATA16, REX_W, INDIRECT, CALL_THROUGH_RIP, ..] if has_padding => (4, 16),
        [CALL, ..] if !is_general => (3, 12),
        [INDIRECT, CALL_THROUGH_RIP, ..] if !is_general => (3, 13),
        _ => return None,
    };
    let start = before.len().checked_sub(lead)?;
    let end = start + length;
    if !before.ends_with(&LOAD_ARGUMENT) || end > code.len() {
        return None;
    }
    Some(start..end)
}

/// Replaces a call to `__tls_get_addr` with code that loads the thread pointer, and adds the variable's offset.
fn replace_call(relaxation: Relaxation, site: Site) -> Result<(), RelocationError> {
    const OPCODE_START: usize = LOAD_THREAD_POINTER.len();
    const OPERAND_START: usize = OPCODE_START + ADD_OFFSET.len();
    const END: usize = OPERAND_START + size_of::<i32>();

    let Site { code, relocation, place, value } = site;
    let range = call_sequence(code, relocation).ok_or(RelocationError::UnknownCode)?;
    let lead = relocation.offset as usize - range.start;
    let sequence = &mut code[range];
    sequence[..OPCODE_START].copy_from_slice(&LOAD_THREAD_POINTER);
    let (opcode, operand) = match relaxation {
        Relaxation::ToLocalExec => (ADD_OFFSET, value.wrapping_add(4)),
        Relaxation::ToInitialExec => {
            let new_place = place.wrapping_add((OPERAND_START - lead) as u64);
            (ADD_SLOT, value.wrapping_sub(new_place))
        }
        // The local-dynamic model needs only the thread pointer.
        _ => {
            fill_with_nops(&mut sequence[OPCODE_START..]);
            return Ok(());
        }
    };
    sequence[OPCODE_START..OPERAND_START].copy_from_slice(&opcode);
    fill_with_nops(&mut sequence[END..]);
    Field::Signed32.store(sequence, OPERAND_START as u64, operand)
}

fn fill_with_nops(gap: &mut [u8]) {
    for nop in gap.chunks_mut(4) {
        nop.fill(DATA16);
        nop[nop.len() - 1] = NOP;
    }
}
