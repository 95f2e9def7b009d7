//! AArch64's instructions.

pub mod encode;

use crate::base::par::Set;

/// Whether `code` gets an address within itself with no relocation: by `adr`, or by `bl` to the next instruction.
/// An `adrp` always has one. `relocated` are the offsets of its relocations.
pub fn takes_own_address(code: &[u8], relocated: Set<u64>) -> bool {
    const CALL_NEXT: u32 = 0x9400_0001;
    let words = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    (0..).step_by(4).zip(words).any(|(offset, word)| {
        let is_adr = word & 0x9f00_0000 == encode::ADR;
        (is_adr || word == CALL_NEXT) && !relocated.contains(&offset)
    })
}
