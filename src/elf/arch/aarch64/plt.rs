//! The procedure linkage table.

use crate::elf::arch::{PltBase, PltEntry, Protection, RelocationError};
use crate::isa::aarch64::encode::*;

pub const HEADER_SIZE: u64 = 32;
/// `stp x16, x30, [sp, #-16]!`
const SAVE_REGISTERS: u32 = 0xa9bf_7bf0;
/// Authenticates the pointer in x17, with x16 as the modifier.
const AUTIA1716: u32 = 0xd503_219f;
/// The loader puts the address of its resolver into the third word of `.got.plt`.
const RESOLVER_SLOT: u64 = 16;

pub fn entry_size(protection: Protection) -> u64 {
    if protection.branch_targets || protection.signed_pointers { 24 } else { 16 }
}

pub fn header(out: &mut Vec<u8>, plt: &PltBase) -> Result<(), RelocationError> {
    let mut code = Vec::new();
    if plt.protection.branch_targets {
        code.push(BTI_C);
    }
    code.push(SAVE_REGISTERS);
    load_slot(&mut code, plt.address, plt.slots.wrapping_add(RESOLVER_SLOT))?;
    code.push(with_registers(BR, 0, X17));
    append_padded(out, code, HEADER_SIZE);
    Ok(())
}

pub fn entry(out: &mut Vec<u8>, plt: &PltBase, entry: PltEntry) -> Result<(), RelocationError> {
    let mut code = Vec::new();
    if plt.protection.branch_targets {
        code.push(BTI_C);
    }
    load_slot(&mut code, entry.address, entry.slot)?;
    if plt.protection.signed_pointers {
        code.push(AUTIA1716);
    }
    code.push(with_registers(BR, 0, X17));
    append_padded(out, code, entry_size(plt.protection));
    Ok(())
}

/// Has `code`, which starts at `address`, load the slot into x17. It leaves the slot's address in x16, from which the
/// loader learns which slot to bind.
fn load_slot(code: &mut Vec<u32>, address: u64, slot: u64) -> Result<(), RelocationError> {
    let place = address.wrapping_add(4 * code.len() as u64);
    code.push(adrp(ADRP | X16, page_distance(place, slot))?);
    code.push(low::<3>(with_registers(LDR, X17, X16), slot as i64)?);
    code.push(low::<0>(with_registers(ADD, X16, X16), slot as i64)?);
    Ok(())
}

fn append_padded(out: &mut Vec<u8>, mut code: Vec<u32>, size: u64) {
    code.resize(size as usize / 4, NOP);
    out.extend(code.into_iter().flat_map(u32::to_le_bytes));
}
