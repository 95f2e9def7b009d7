//! The procedure linkage table. With IBT, calls go to `.plt.sec`, and `.plt` only binds lazily.

use crate::elf::arch::{PltBase, PltEntry, RelocationError};

/// The header and each entry have this size.
pub const STUB_SIZE: u64 = 16;
pub const JUMP_SIZE: u64 = 6;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const PUSH_FROM: [u8; 2] = [0xff, 0x35];
const JUMP_THROUGH: [u8; 2] = [0xff, 0x25];
const PUSH: u8 = 0x68;
const JUMP: u8 = 0xe9;
const INT3: u8 = 0xcc;

// The loader fills these words of `.got.plt`, with its handle of the module and the address of its resolver.
const MODULE_SLOT: u64 = 8;
const RESOLVER_SLOT: u64 = 16;

/// Appends the header or an entry, which will lie at `address`.
struct Stub<'a> {
    start: usize,
    out: &'a mut Vec<u8>,
    address: u64,
}

impl<'a> Stub<'a> {
    fn at(out: &'a mut Vec<u8>, address: u64) -> Self {
        Self { start: out.len(), out, address }
    }

    fn put(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    /// Appends an instruction whose operand is the distance from its end to `target`.
    fn put_relative(&mut self, opcode: &[u8], target: u64) -> Result<(), RelocationError> {
        let end = self.out.len() - self.start + opcode.len() + size_of::<i32>();
        let next = self.address.wrapping_add(end as u64);
        let distance = RelocationError::check_signed(target.wrapping_sub(next) as i64, 32)? as i32;
        self.put(opcode);
        self.put(&distance.to_le_bytes());
        Ok(())
    }

    fn pad(self) {
        self.out.resize(self.start + STUB_SIZE as usize, INT3);
    }
}

pub fn header(out: &mut Vec<u8>, plt: &PltBase) -> Result<(), RelocationError> {
    let mut stub = Stub::at(out, plt.address);
    stub.put_relative(&PUSH_FROM, plt.slots.wrapping_add(MODULE_SLOT))?;
    stub.put_relative(&JUMP_THROUGH, plt.slots.wrapping_add(RESOLVER_SLOT))?;
    stub.pad();
    Ok(())
}

pub fn entry(out: &mut Vec<u8>, plt: &PltBase, entry: PltEntry) -> Result<(), RelocationError> {
    let mut stub = Stub::at(out, entry.address);
    if plt.protection.branch_targets {
        stub.put(&ENDBR64);
    } else {
        stub.put_relative(&JUMP_THROUGH, entry.slot)?;
    }
    stub.put(&[PUSH]);
    stub.put(&entry.index.to_le_bytes());
    stub.put_relative(&[JUMP], plt.address)?;
    stub.pad();
    Ok(())
}

pub fn second_entry(out: &mut Vec<u8>, entry: PltEntry) -> Result<(), RelocationError> {
    let mut stub = Stub::at(out, entry.address);
    stub.put(&ENDBR64);
    stub.put_relative(&JUMP_THROUGH, entry.slot)?;
    stub.pad();
    Ok(())
}
