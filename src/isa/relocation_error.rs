//! What keeps a value out of its field.

/// Why a relocation cannot be applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RelocationError {
    OutOfRange { value: i64, min: i64, max: i64 },
    Misaligned { value: i64, alignment: u64 },
    OutsideSection,
    OutsidePieces,
    UnknownCode,
}

impl RelocationError {
    #[inline]
    pub fn check(value: i64, min: i64, max: i64) -> Result<i64, Self> {
        if (min..=max).contains(&value) { Ok(value) } else { Err(Self::OutOfRange { value, min, max }) }
    }

    #[inline]
    pub fn check_signed(value: i64, bits: u32) -> Result<i64, Self> {
        Self::check(value, -1 << (bits - 1), (1 << (bits - 1)) - 1)
    }
}
