//! The encodings of the A64 instructions that linkers read and write.

use crate::bytes::sign_extend;

pub const NOP: u32 = 0xd503_201f;
pub const ADR_FIELD: u32 = 0x60ff_ffe0;

pub fn rd(instruction: u32) -> u32 {
    instruction & 31
}

pub fn rn(instruction: u32) -> u32 {
    instruction >> 5 & 31
}

pub fn imm12(instruction: u32) -> u64 {
    u64::from(instruction >> 10 & 0xfff)
}

pub fn page(address: u64) -> u64 {
    address & !0xfff
}

pub fn is_adr(instruction: u32) -> bool {
    instruction & 0x9f00_0000 == 0x1000_0000
}

pub fn is_adrp(instruction: u32) -> bool {
    instruction & 0x9f00_0000 == 0x9000_0000
}

/// `add xD, xN, #imm`, with no shift.
pub fn is_add(instruction: u32) -> bool {
    instruction & 0xffc0_0000 == 0x9100_0000
}

/// `ldr xT, [xN, #imm]`.
pub fn is_ldr(instruction: u32) -> bool {
    instruction & 0xffc0_0000 == 0xf940_0000
}

pub fn is_b(instruction: u32) -> bool {
    instruction >> 26 == 0b000101
}

/// `movz xD, #(value >> 16), lsl 16`.
pub fn movz_high(register: u32, value: u32) -> u32 {
    0xd2a0_0000 | (value >> 16) << 5 | register
}

/// `movk xD, #(value & 0xffff)`.
pub fn movk_low(register: u32, value: u32) -> u32 {
    0xf280_0000 | (value & 0xffff) << 5 | register
}

/// A signed count of instructions at bit `low`, in bytes.
pub fn offset(instruction: u32, low: u32, bits: u32) -> u64 {
    sign_extend(u64::from(instruction >> low), bits) << 2
}

/// What an ADR or ADRP at `place` computes.
pub fn adr_target(instruction: u32, place: u64) -> u64 {
    let immediate = offset(instruction, 5, 19) | u64::from(instruction >> 29 & 3);
    if is_adrp(instruction) {
        page(place).wrapping_add(immediate << 12)
    } else {
        place.wrapping_add(immediate)
    }
}

pub fn branch_target(instruction: u32, place: u64) -> Option<u64> {
    let distance = if instruction & 0x7c00_0000 == 0x1400_0000 {
        offset(instruction, 0, 26) // b, bl
    } else if instruction >> 24 == 0x54 || instruction & 0x7e00_0000 == 0x3400_0000 {
        offset(instruction, 5, 19) // b.cond, cbz, cbnz
    } else if instruction & 0x7e00_0000 == 0x3600_0000 {
        offset(instruction, 5, 14) // tbz, tbnz
    } else {
        return None;
    };
    Some(place.wrapping_add(distance))
}

/// Whether the instruction would do something else at another address.
pub fn is_pc_relative(instruction: u32) -> bool {
    let is_literal_load = instruction & 0x3b00_0000 == 0x1800_0000;
    is_adr(instruction) || is_adrp(instruction) || is_literal_load || branch_target(instruction, 0).is_some()
}
