//! The procedure linkage table. With IBT, calls go to `.plt.sec`, and `.plt` only binds lazily.

use crate::elf::arch::{PltBase, PltEntry, RelocationError};

pub const JUMP_SIZE: u64 = 6;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const PUSH_FROM: [u8; 2] = [0xff, 0x35];
const JUMP_THROUGH: [u8; 2] = [0xff, 0x25];
const PUSH: u8 = 0x68;
const JUMP: u8 = 0xe9;

/// Appends 16 bytes of code that will lie at `address`.
struct Stub<'a> {
    start: usize,
    out: &'a mut Vec<u8>,
    address: u64,
}

impl<'a> Stub<'a> {
    fn at(out: &'a mut Vec<u8>, address: u64) -> Self {
        Self { start: out.len(), out, address }
    }

    fn bytes(self, bytes: &[u8]) -> Self {
        self.out.extend_from_slice(bytes);
        self
    }

    fn relative(self, opcode: &[u8], target: u64) -> Result<Self, RelocationError> {
        let next = self.address.wrapping_add((self.out.len() - self.start + opcode.len() + 4) as u64);
        let distance = RelocationError::check_signed(target.wrapping_sub(next) as i64, 32)? as i32;
        Ok(self.bytes(opcode).bytes(&distance.to_le_bytes()))
    }

    fn finish(self) {
        self.out.resize(self.start + 16, 0xcc);
    }
}

pub fn header(out: &mut Vec<u8>, plt: &PltBase) -> Result<(), RelocationError> {
    let stub = Stub::at(out, plt.address).relative(&PUSH_FROM, plt.slots.wrapping_add(8))?;
    stub.relative(&JUMP_THROUGH, plt.slots.wrapping_add(16)).map(Stub::finish)
}

pub fn entry(out: &mut Vec<u8>, plt: &PltBase, entry: PltEntry) -> Result<(), RelocationError> {
    let stub = Stub::at(out, entry.address);
    let stub = if plt.protection.branch_targets {
        stub.bytes(&ENDBR64)
    } else {
        stub.relative(&JUMP_THROUGH, entry.slot)?
    };
    stub.bytes(&[PUSH]).bytes(&entry.index.to_le_bytes()).relative(&[JUMP], plt.address).map(Stub::finish)
}

pub fn second_entry(out: &mut Vec<u8>, entry: PltEntry) -> Result<(), RelocationError> {
    Stub::at(out, entry.address).bytes(&ENDBR64).relative(&JUMP_THROUGH, entry.slot).map(Stub::finish)
}
