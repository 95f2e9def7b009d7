//! Apple's x86-64. A displacement counts from the end of its instruction, and the type says how far off that is.

use object::macho::*;

use super::{CpuInfo, Template};
use crate::isa::RelocationError;
use crate::macho::model::relocation::{Access, Fields, Form, Meaning, Relocation};
use crate::macho::model::symbol::Target;

pub const INFO: CpuInfo = CpuInfo {
    name: "x86_64",
    kind: CPU_TYPE_X86_64,
    subkind: CPU_SUBTYPE_X86_64_ALL,
    page_size: 4 << 10,
    stub_size: 6,
    helper_header_size: 16,
    helper_entry_size: 10,
    dwarf_encoding: 0x0400_0000,
};

/// The unwind mode whose encoding points to the `sub` that makes a large frame.
pub const STACK_SIZE_IN_CODE: u32 = 0x0300_0000;

const MOV: u8 = 0x8b;
const LEA: u8 = 0x8d;
const JUMP_THROUGH: [u8; 2] = [0xff, 0x25];

#[inline]
pub fn meaning(fields: Fields) -> Meaning {
    let relative = |to_end, access| Meaning::Whole(Form::Relative(to_end), access);
    match (fields.kind, fields.is_relative, fields.size) {
        (X86_64_RELOC_UNSIGNED, false, 8) => Meaning::Whole(Form::Pointer, Access::Direct),
        (X86_64_RELOC_UNSIGNED, false, 4) => Meaning::Whole(Form::Absolute32, Access::Direct),
        (X86_64_RELOC_BRANCH, true, 4) => relative(4, Access::Call),
        (X86_64_RELOC_SIGNED, true, 4) => relative(4, Access::Direct),
        (X86_64_RELOC_SIGNED_1, true, 4) => relative(5, Access::Direct),
        (X86_64_RELOC_SIGNED_2, true, 4) => relative(6, Access::Direct),
        (X86_64_RELOC_SIGNED_4, true, 4) => relative(8, Access::Direct),
        (X86_64_RELOC_SUBTRACTOR, false, 4 | 8) => Meaning::Subtractor,
        _ if !fields.is_external => Meaning::Unknown,
        (X86_64_RELOC_GOT_LOAD, true, 4) => relative(4, Access::Load),
        (X86_64_RELOC_GOT, true, 4) => relative(4, Access::Slot),
        (X86_64_RELOC_TLV, true, 4) => relative(4, Access::ThreadLoad),
        _ => Meaning::Unknown,
    }
}

/// The opcode and a ModRM byte come before the field.
#[inline]
pub fn is_load(before: &[u8]) -> bool {
    matches!(before, [.., MOV, _])
}

pub fn relax(before: &mut [u8]) {
    if let [.., opcode, _] = before {
        *opcode = LEA;
    }
}

/// An instruction that ends in the displacement of `target`.
fn push_relative(out: &mut Vec<u8>, address: u64, opcode: &[u8], target: u64) -> Result<(), RelocationError> {
    let end = address + opcode.len() as u64 + 4;
    let displacement = RelocationError::check_signed(target.wrapping_sub(end) as i64, 32)?;
    out.extend_from_slice(opcode);
    out.extend((displacement as i32).to_le_bytes());
    Ok(())
}

pub fn write_stub(out: &mut Vec<u8>, address: u64, slot: u64) -> Result<(), RelocationError> {
    push_relative(out, address, &JUMP_THROUGH, slot)
}

pub fn write_helper_header(
    out: &mut Vec<u8>,
    address: u64,
    cache: u64,
    binder_slot: u64,
) -> Result<(), RelocationError> {
    const LEA_R11: [u8; 3] = [0x4c, LEA, 0x1d];
    const PUSH_R11: [u8; 2] = [0x41, 0x53];
    const NOP: u8 = 0x90;
    push_relative(out, address, &LEA_R11, cache)?;
    out.extend(PUSH_R11);
    write_stub(out, address + 9, binder_slot)?;
    out.push(NOP);
    Ok(())
}

pub fn write_helper_entry(
    out: &mut Vec<u8>,
    address: u64,
    header: u64,
    bind: u32,
) -> Result<(), RelocationError> {
    const PUSH: u8 = 0x68;
    const JUMP: u8 = 0xe9;
    out.push(PUSH);
    out.extend(bind.to_le_bytes());
    push_relative(out, address + 5, &[JUMP], header)
}

pub fn selector_stub(reference: Target, send: Target) -> Template {
    const MOV_RSI: [u8; 3] = [0x48, MOV, 0x35];
    let code = [&MOV_RSI[..], &[0; 4], &JUMP_THROUGH, &[0; 4]].concat();
    let jump =
        Relocation { offset: 9, form: Form::Relative(4), access: Access::Slot, target: send, addend: 0 };
    (code, vec![Relocation::direct(3, Form::Relative(4), reference), jump])
}
