//! AArch64's instructions.

pub mod encode;

use super::Ending;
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

pub fn ending(code: &[u8]) -> Ending {
    let last = code.last_chunk().map_or(encode::NOP, |word| u32::from_le_bytes(*word));
    let is = |mask: u32, opcode: u32| last & mask == opcode;
    let is_direct_branch = is(0x7c00_0000, 0x1400_0000);
    let is_register_branch = is(0xfe00_0000, 0xd600_0000);
    let is_call = is(0xfc00_0000, 0x9400_0000) || is(0xfee0_0000, 0xd620_0000);
    // These are `udf` and `brk`.
    let is_trap = is(0xffff_0000, 0) || is(0xffe0_001f, 0xd420_0000);
    if is_call {
        Ending::MayStop
    } else if is_direct_branch || is_register_branch || is_trap {
        Ending::Stops
    } else {
        Ending::RunsOn
    }
}
