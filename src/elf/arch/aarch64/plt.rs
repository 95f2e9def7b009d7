//! The procedure linkage table.

use super::encode::*;
use crate::elf::arch::{PltBase, PltEntry, Protection, RelocationError};

pub const HEADER_SIZE: u64 = 32;
/// `stp x16, x30, [sp, #-16]!`
const SAVE_REGISTERS: u32 = 0xa9bf_7bf0;
const AUTIA1716: u32 = 0xd503_219f;

pub fn entry_size(protection: Protection) -> u64 {
    if protection.branch_targets || protection.signed_pointers { 24 } else { 16 }
}

pub fn header(out: &mut Vec<u8>, plt: &PltBase) -> Result<(), RelocationError> {
    let start = plt.protection.branch_targets.then_some(BTI_C).into_iter().chain([SAVE_REGISTERS]);
    jump_through(out, start.collect(), plt.address, plt.slots.wrapping_add(16), false, HEADER_SIZE)
}

pub fn entry(out: &mut Vec<u8>, plt: &PltBase, entry: PltEntry) -> Result<(), RelocationError> {
    let start = plt.protection.branch_targets.then_some(BTI_C).into_iter().collect();
    jump_through(
        out,
        start,
        entry.address,
        entry.slot,
        plt.protection.signed_pointers,
        entry_size(plt.protection),
    )
}

/// The loader learns from x16 which slot it is to bind.
fn jump_through(
    out: &mut Vec<u8>,
    mut code: Vec<u32>,
    address: u64,
    slot: u64,
    is_signed: bool,
    size: u64,
) -> Result<(), RelocationError> {
    code.push(adrp(ADRP | 16, page_distance(address.wrapping_add(4 * code.len() as u64), slot))?);
    code.push(low::<3>(LDR | 16 << 5 | 17, slot as i64)?);
    code.push(low::<0>(ADD | 16 << 5 | 16, slot as i64)?);
    if is_signed {
        code.push(AUTIA1716);
    }
    code.push(BR | 17 << 5);
    code.resize(size as usize / 4, NOP);
    out.extend(code.into_iter().flat_map(u32::to_le_bytes));
    Ok(())
}
