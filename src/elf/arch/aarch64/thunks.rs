//! Range thunks, and the errata of the Cortex-A53.
//!
//! 835769 needs a 64-bit multiply-accumulate right after a load or store. 843419 needs an `adrp` in
//! one of the last two words of a page, then a load or store, then at most one more instruction that is
//! no branch, and then a load or store with an unsigned offset from the `adrp`'s register. Moving the
//! last instruction of either is harmless, so doubtful cases count.

use object::elf::{R_AARCH64_CALL26, R_AARCH64_JUMP26};

use super::AArch64;
use crate::elf::arch::{RangeThunks, RelocationError};
use crate::elf::model::format::read_u32;
use crate::elf::options::Errata;
use crate::isa::aarch64::encode::*;

const B: u32 = 0x1400_0000;
/// `bti c`, `bti j`, `bti jc`, `paciasp` and `pacibsp`: `br x16` may land on any of them.
const LANDINGS: [u32; 5] = [BTI_C, 0xd503_249f, 0xd503_24df, 0xd503_233f, 0xd503_237f];

impl RangeThunks for AArch64 {
    fn reach(&self) -> u64 {
        128 << 20
    }

    fn may_use_thunk(&self, kind: u32) -> bool {
        matches!(kind, R_AARCH64_CALL26 | R_AARCH64_JUMP26)
    }

    fn thunk_size(&self) -> u64 {
        12
    }

    fn write_thunk(&self, out: &mut Vec<u8>, address: u64, target: u64) -> Result<(), RelocationError> {
        let page = adrp(ADRP | X16, page_distance(address, target))?;
        let offset = low::<0>(with_registers(ADD, X16, X16), target as i64)?;
        let code = [page, offset, with_registers(BR, 0, X16)];
        out.extend(code.into_iter().flat_map(u32::to_le_bytes));
        Ok(())
    }

    fn is_landing(&self, code: &[u8]) -> bool {
        read_u32(code, 0).is_some_and(|first| LANDINGS.contains(&first))
    }

    fn landing(&self) -> u32 {
        BTI_C
    }

    fn branch(&self, from: u64, to: u64) -> Result<u32, RelocationError> {
        words::<26, 0>(B, to.wrapping_sub(from) as i64)
    }

    fn find_errata(&self, code: &[u8], address: u64, errata: Errata) -> Vec<u64> {
        let mut offsets = Vec::new();
        if errata.fix_843419 {
            for in_page in [0xff8_u64, 0xffc] {
                let first = (in_page.wrapping_sub(address) & 0xfff) as usize;
                offsets.extend((first..code.len()).step_by(0x1000).filter_map(|at| erratum_843419(code, at)));
            }
        }
        if errata.fix_835769 {
            offsets.extend((0..code.len()).step_by(4).filter_map(|at| erratum_835769(code, at)));
        }
        offsets
    }

    fn needs_patch(&self, instruction: u32) -> bool {
        has_unsigned_offset(instruction) || is_multiply_accumulate(instruction)
    }
}

/// The offset of the instruction to move, if the erratum's sequence starts at `start`.
fn erratum_843419(code: &[u8], start: usize) -> Option<u64> {
    let instruction = |index: usize| read_u32(code, start + 4 * index);
    let first = instruction(0)?;
    if !is_adrp(first) || !is_load_or_store(instruction(1)?) {
        return None;
    }
    let ends_sequence = |last: u32| has_unsigned_offset(last) && base(last) == destination(first);
    let third = instruction(2)?;
    if ends_sequence(third) {
        Some(start as u64 + 8)
    } else if !is_branch(third) && ends_sequence(instruction(3)?) {
        Some(start as u64 + 12)
    } else {
        None
    }
}

/// The offset of the instruction to move, if the erratum's sequence starts at `start`.
fn erratum_835769(code: &[u8], start: usize) -> Option<u64> {
    let second = start + 4;
    if is_multiply_accumulate(read_u32(code, second)?) && is_load_or_store(read_u32(code, start)?) {
        Some(second as u64)
    } else {
        None
    }
}

/// `madd`, `msub` and their long forms, in 64 bits. With the zero register to add to, they only multiply.
fn is_multiply_accumulate(instruction: u32) -> bool {
    const ZERO_REGISTER: u32 = 31;
    let has_three_sources = instruction >> 24 == 0x9b;
    let operation = instruction >> 21 & 7;
    let accumulator = instruction >> 10 & 31;
    has_three_sources && matches!(operation, 0 | 1 | 5) && accumulator != ZERO_REGISTER
}

fn has_unsigned_offset(instruction: u32) -> bool {
    instruction & 0x3b00_0000 == 0x3900_0000
}

fn is_load_or_store(instruction: u32) -> bool {
    instruction & 0x0a00_0000 == 0x0800_0000
}

/// The class of branches also holds system instructions, such as `nop`.
fn is_branch(instruction: u32) -> bool {
    instruction & 0x1c00_0000 == 0x1400_0000 && instruction & 0xff00_0000 != 0xd500_0000
}
