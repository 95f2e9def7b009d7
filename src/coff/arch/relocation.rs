//! What relocations compute, on any machine.
//!
//! A COFF relocation has no field for an addend. The hole holds the addend `A`, and the linker adds to it. Below, `S`
//! is the RVA of the relocation's symbol, and `P` that of the hole.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelocationKind {
    /// It changes nothing.
    None,
    /// The image's base + `S + A`.
    Address64,
    Address32,
    /// `S + A`.
    Rva,
    /// About `S + A - P`. The machine decides where in the instruction it counts from, and how it is encoded.
    Relative,
    /// The number of the symbol's output section. Debug info gives a place by this and the next.
    SectionIndex,
    /// The symbol's offset in its output section. Code finds thread-local variables by it too.
    SectionOffset,
    Unknown,
}

/// Why a hole cannot be filled.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    UnknownType,
    OutsideSection,
    Discarded,
    OutOfRange,
    InNoSection,
}

#[inline]
pub fn add_16(hole: &mut [u8], value: u16) -> Result<(), Cause> {
    let field = hole.first_chunk_mut().ok_or(Cause::OutsideSection)?;
    *field = value.wrapping_add(u16::from_le_bytes(*field)).to_le_bytes();
    Ok(())
}

/// Stores the low half of the sum, and gives all of it, so that the caller can check its range.
#[inline]
pub fn add_32(hole: &mut [u8], value: u64) -> Result<i64, Cause> {
    let field = hole.first_chunk_mut().ok_or(Cause::OutsideSection)?;
    let sum = (value as i64).wrapping_add(i32::from_le_bytes(*field).into());
    *field = (sum as u32).to_le_bytes();
    Ok(sum)
}

#[inline]
pub fn add_64(hole: &mut [u8], value: u64) -> Result<(), Cause> {
    let field = hole.first_chunk_mut().ok_or(Cause::OutsideSection)?;
    *field = value.wrapping_add(u64::from_le_bytes(*field)).to_le_bytes();
    Ok(())
}
