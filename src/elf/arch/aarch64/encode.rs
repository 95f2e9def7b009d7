//! The immediates of instructions.

use crate::elf::arch::RelocationError;

pub const NOP: u32 = 0xd503_201f;
pub const BTI_C: u32 = 0xd503_245f;
// With register 0 in every field.
pub const ADR: u32 = 0x1000_0000;
pub const ADRP: u32 = 0x9000_0000;
pub const ADD: u32 = 0x9100_0000;
pub const LDR: u32 = 0xf940_0000;
pub const BR: u32 = 0xd61f_0000;
pub const MOVZ_HIGH: u32 = 0xd2a0_0000;
pub const MOVK: u32 = 0xf280_0000;

pub type Encoded = Result<u32, RelocationError>;

pub fn is_adrp(instruction: u32) -> bool {
    instruction & 0x9f00_0000 == ADRP
}

pub fn destination(instruction: u32) -> u32 {
    instruction & 31
}

pub fn base(instruction: u32) -> u32 {
    instruction >> 5 & 31
}

pub fn page_distance(from: u64, to: u64) -> i64 {
    (to & !0xfff).wrapping_sub(from & !0xfff) as i64
}

fn insert(instruction: u32, value: i64, bits: u32, position: u32) -> u32 {
    let mask = ((1 << bits) - 1) << position;
    (instruction & !mask) | ((value as u32) << position & mask)
}

fn scaled(value: i64, shift: u32) -> Result<i64, RelocationError> {
    let alignment = 1 << shift;
    if value & (alignment as i64 - 1) == 0 {
        Ok(value >> shift)
    } else {
        Err(RelocationError::Misaligned { value, alignment })
    }
}

/// A distance in words, in `BITS` bits from bit `POSITION`.
pub fn words<const BITS: u32, const POSITION: u32>(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, scaled(RelocationError::check_signed(value, BITS + 2)?, 2)?, BITS, POSITION))
}

pub fn adr(instruction: u32, value: i64) -> Encoded {
    RelocationError::check_signed(value, 21)?;
    Ok(insert(insert(instruction, value, 2, 29), value >> 2, 19, 5))
}

pub fn adrp(instruction: u32, value: i64) -> Encoded {
    adr(instruction, RelocationError::check_signed(value, 33)? >> 12)
}

pub fn adrp_unchecked(instruction: u32, value: i64) -> Encoded {
    adrp(instruction, value << 31 >> 31)
}

/// The offset in a page, for an access to `1 << SCALE` bytes.
pub fn low<const SCALE: u32>(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, scaled(value & 0xfff, SCALE)?, 12, 10))
}

/// The same, where there may be nothing above it.
pub fn only_low<const SCALE: u32>(instruction: u32, value: i64) -> Encoded {
    low::<SCALE>(instruction, RelocationError::check(value, 0, 0xfff)?)
}

pub fn high(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, RelocationError::check(value, 0, 0xff_ffff)? >> 12, 12, 10))
}

/// An offset in the first 32 KiB of the GOT.
pub fn small_got(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, scaled(RelocationError::check(value, 0, 0x7fff)?, 3)?, 12, 10))
}

/// The `GROUP`th 16 bits.
pub fn group<const GROUP: u32>(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, value >> (16 * GROUP), 16, 5))
}

/// The same, where there may be nothing above them.
pub fn top_group<const GROUP: u32>(instruction: u32, value: i64) -> Encoded {
    group::<GROUP>(instruction, RelocationError::check(value, 0, (1 << (16 * GROUP + 16)) - 1)?)
}

/// The same for a signed value, which makes the instruction `movz` or `movn` unless it is `movk`.
pub fn signed_group<const GROUP: u32>(instruction: u32, value: i64) -> Encoded {
    if GROUP < 3 {
        RelocationError::check_signed(value, 16 * GROUP + 17)?;
    }
    if instruction >> 29 & 0b11 == MOVK >> 29 & 0b11 {
        return group::<GROUP>(instruction, value);
    }
    let (opcode, value) = if value < 0 { (0b00, !value) } else { (0b10, value) };
    group::<GROUP>(insert(instruction, opcode, 2, 29), value)
}
