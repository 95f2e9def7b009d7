//! Encodes values into the immediates of instructions.
//!
//! Each encoder takes an instruction and a value, and gives the instruction with that value in its field.

use crate::isa::RelocationError;

pub const NOP: u32 = 0xd503_201f;
pub const BTI_C: u32 = 0xd503_245f;
// These have register 0 in every field.
pub const ADR: u32 = 0x1000_0000;
pub const ADRP: u32 = 0x9000_0000;
pub const ADD: u32 = 0x9100_0000;
pub const LDR: u32 = 0xf940_0000;
pub const BR: u32 = 0xd61f_0000;
pub const MOVZ_HIGH: u32 = 0xd2a0_0000;
pub const MOVK: u32 = 0xf280_0000;

/// The ABI sets these two registers aside for PLT entries and thunks.
pub const X16: u32 = 16;
pub const X17: u32 = 17;

pub type Encoded = Result<u32, RelocationError>;

pub fn is_adrp(instruction: u32) -> bool {
    instruction & 0x9f00_0000 == ADRP
}

/// The register that an instruction writes.
pub fn destination(instruction: u32) -> u32 {
    instruction & 31
}

/// The register that an instruction reads its address or first operand from.
pub fn base(instruction: u32) -> u32 {
    instruction >> 5 & 31
}

pub fn with_registers(opcode: u32, destination: u32, base: u32) -> u32 {
    opcode | base << 5 | destination
}

pub fn page_distance(from: u64, to: u64) -> i64 {
    (to & !0xfff).wrapping_sub(from & !0xfff) as i64
}

/// Replaces the field of `bits` bits that starts at bit `position`.
fn insert(instruction: u32, value: i64, bits: u32, position: u32) -> u32 {
    let mask = ((1 << bits) - 1) << position;
    (instruction & !mask) | ((value as u32) << position & mask)
}

/// Drops the low `shift` bits, which must be zero.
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
    RelocationError::check_signed(value, BITS + 2)?;
    let words = scaled(value, 2)?;
    Ok(insert(instruction, words, BITS, POSITION))
}

/// The two low bits of the distance have a field of their own.
pub fn adr(instruction: u32, value: i64) -> Encoded {
    RelocationError::check_signed(value, 21)?;
    let with_low_bits = insert(instruction, value, 2, 29);
    Ok(insert(with_low_bits, value >> 2, 19, 5))
}

pub fn adrp(instruction: u32, value: i64) -> Encoded {
    RelocationError::check_signed(value, 33)?;
    adr(instruction, value >> 12)
}

/// As [`adrp`], but the distance wraps at 33 bits.
pub fn adrp_unchecked(instruction: u32, value: i64) -> Encoded {
    adrp(instruction, value << 31 >> 31)
}

/// The offset in a page, for an access to `1 << SCALE` bytes.
pub fn low<const SCALE: u32>(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, scaled(value & 0xfff, SCALE)?, 12, 10))
}

/// As [`low`], for a value that must have no higher bits.
pub fn only_low<const SCALE: u32>(instruction: u32, value: i64) -> Encoded {
    low::<SCALE>(instruction, RelocationError::check(value, 0, 0xfff)?)
}

/// Bits 12 to 23, for an `add` that shifts its immediate.
pub fn high(instruction: u32, value: i64) -> Encoded {
    RelocationError::check(value, 0, 0xff_ffff)?;
    Ok(insert(instruction, value >> 12, 12, 10))
}

/// An offset in the first 32 KiB of the GOT.
pub fn small_got(instruction: u32, value: i64) -> Encoded {
    RelocationError::check(value, 0, 0x7fff)?;
    let slot = scaled(value, 3)?;
    Ok(insert(instruction, slot, 12, 10))
}

/// The `GROUP`th 16 bits.
pub fn group<const GROUP: u32>(instruction: u32, value: i64) -> Encoded {
    Ok(insert(instruction, value >> (16 * GROUP), 16, 5))
}

/// As [`group`], for a value that must have no higher bits.
pub fn top_group<const GROUP: u32>(instruction: u32, value: i64) -> Encoded {
    group::<GROUP>(instruction, RelocationError::check(value, 0, (1 << (16 * GROUP + 16)) - 1)?)
}

/// As [`top_group`], for a signed value. The sign chooses between `movz` and `movn`, and a `movk` stays as it is.
pub fn signed_group<const GROUP: u32>(instruction: u32, value: i64) -> Encoded {
    const MOVN_OPCODE: i64 = 0b00;
    const MOVZ_OPCODE: i64 = 0b10;
    if GROUP < 3 {
        RelocationError::check_signed(value, 16 * GROUP + 17)?;
    }
    let is_movk = instruction >> 29 & 0b11 == MOVK >> 29 & 0b11;
    if is_movk {
        group::<GROUP>(instruction, value)
    } else if value < 0 {
        group::<GROUP>(insert(instruction, MOVN_OPCODE, 2, 29), !value)
    } else {
        group::<GROUP>(insert(instruction, MOVZ_OPCODE, 2, 29), value)
    }
}
