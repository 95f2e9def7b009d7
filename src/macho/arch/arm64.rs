//! Apple's arm64. Only a pointer or a difference has its addend in its field: an instruction's is a record of its own.

use object::macho::*;

use super::{CpuInfo, Template};
use crate::isa::RelocationError;
use crate::isa::aarch64::encode::{
    self, ADD, ADRP, BR, Encoded, LDR, X16, X17, page_distance, with_registers,
};
use crate::macho::model::relocation::{Access, Fields, Form, Meaning, Relocation};
use crate::macho::model::symbol::Target;

pub const INFO: CpuInfo = CpuInfo {
    name: "arm64",
    kind: CPU_TYPE_ARM64,
    subkind: CPU_SUBTYPE_ARM64_ALL,
    page_size: 16 << 10,
    stub_size: 12,
    helper_header_size: 24,
    helper_entry_size: 12,
    dwarf_encoding: 0x0300_0000,
};

/// A branch goes less than this far, in either direction.
pub const BRANCH_REACH: u64 = 128 << 20;
pub const THUNK_SIZE: u64 = 12;

const BRANCH: u32 = 0x1400_0000;
const TRAP: u32 = 0xd420_0020;
const SELECTOR_REGISTER: u32 = 1;

#[inline]
pub fn meaning(fields: Fields) -> Meaning {
    let whole = Meaning::Whole;
    match (fields.kind, fields.is_relative, fields.size) {
        (ARM64_RELOC_UNSIGNED, false, 8) => whole(Form::Pointer, Access::Direct),
        (ARM64_RELOC_UNSIGNED, false, 4) => whole(Form::Absolute32, Access::Direct),
        (ARM64_RELOC_ADDEND, false, 4) => Meaning::Addend,
        _ if !fields.is_external => Meaning::Unknown,
        (ARM64_RELOC_SUBTRACTOR, false, 4 | 8) => Meaning::Subtractor,
        (ARM64_RELOC_BRANCH26, true, 4) => whole(Form::Branch, Access::Call),
        (ARM64_RELOC_PAGE21, true, 4) => whole(Form::Page, Access::Direct),
        (ARM64_RELOC_PAGEOFF12, false, 4) => whole(Form::PageOffset, Access::Direct),
        (ARM64_RELOC_GOT_LOAD_PAGE21, true, 4) => whole(Form::Page, Access::Load),
        (ARM64_RELOC_GOT_LOAD_PAGEOFF12, false, 4) => whole(Form::PageOffset, Access::Load),
        (ARM64_RELOC_POINTER_TO_GOT, true, 4) => whole(Form::Relative(0), Access::Slot),
        (ARM64_RELOC_TLVP_LOAD_PAGE21, true, 4) => whole(Form::Page, Access::ThreadLoad),
        (ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false, 4) => whole(Form::PageOffset, Access::ThreadLoad),
        _ => Meaning::Unknown,
    }
}

/// Puts the way from `place` to `target` into an instruction of one of arm64's three forms.
#[inline]
pub fn encode_instruction(form: Form, instruction: u32, place: u64, target: u64) -> Encoded {
    match form {
        Form::Branch => encode::words::<26, 0>(instruction, target.wrapping_sub(place) as i64),
        Form::Page => encode::adrp(instruction, page_distance(place, target)),
        _ => page_offset(instruction, target as i64),
    }
}

/// One type serves every size of access, so the instruction has to tell its own.
#[inline]
fn page_offset(instruction: u32, target: i64) -> Encoded {
    let is_load_or_store = instruction & 0x3b00_0000 == 0x3900_0000;
    let is_of_a_whole_vector = instruction & 0xc480_0000 == 0x0480_0000;
    match instruction >> 30 {
        _ if !is_load_or_store => encode::low::<0>(instruction, target),
        _ if is_of_a_whole_vector => encode::low::<4>(instruction, target),
        0 => encode::low::<0>(instruction, target),
        1 => encode::low::<1>(instruction, target),
        2 => encode::low::<2>(instruction, target),
        _ => encode::low::<3>(instruction, target),
    }
}

/// The `adrp` stays, and the `ldr` after it becomes an `add`.
pub fn relax(form: Form, code: &mut [u8]) -> Result<(), RelocationError> {
    if form != Form::PageOffset {
        return Ok(());
    }
    let field = code.first_chunk_mut().ok_or(RelocationError::OutsideSection)?;
    let load = u32::from_le_bytes(*field);
    if load & 0xffc0_0000 != LDR {
        return Err(RelocationError::UnknownCode);
    }
    *field = with_registers(ADD, encode::destination(load), encode::base(load)).to_le_bytes();
    Ok(())
}

fn push(out: &mut Vec<u8>, instructions: &[u32]) {
    out.extend(instructions.iter().flat_map(|instruction| instruction.to_le_bytes()));
}

/// An `adrp`, and an `add` or an `ldr` of the same register.
fn push_pair(
    out: &mut Vec<u8>,
    place: u64,
    second: u32,
    register: u32,
    target: u64,
) -> Result<(), RelocationError> {
    let page = encode::adrp(with_registers(ADRP, register, 0), page_distance(place, target))?;
    push(out, &[page, page_offset(with_registers(second, register, register), target as i64)?]);
    Ok(())
}

pub fn write_stub(out: &mut Vec<u8>, address: u64, slot: u64) -> Result<(), RelocationError> {
    push_pair(out, address, LDR, X16, slot)?;
    push(out, &[with_registers(BR, 0, X16)]);
    Ok(())
}

pub fn write_thunk(out: &mut Vec<u8>, address: u64, target: u64) -> Result<(), RelocationError> {
    push_pair(out, address, ADD, X16, target)?;
    push(out, &[with_registers(BR, 0, X16)]);
    Ok(())
}

pub fn write_helper_header(
    out: &mut Vec<u8>,
    address: u64,
    cache: u64,
    binder_slot: u64,
) -> Result<(), RelocationError> {
    const PUSH_X16_AND_X17: u32 = 0xa9bf_47f0;
    push_pair(out, address, ADD, X17, cache)?;
    push(out, &[PUSH_X16_AND_X17]);
    write_stub(out, address + 12, binder_slot)
}

pub fn write_helper_entry(
    out: &mut Vec<u8>,
    address: u64,
    header: u64,
    bind: u32,
) -> Result<(), RelocationError> {
    const LOAD_W16_FROM_THIRD_WORD: u32 = 0x1800_0050;
    push(
        out,
        &[LOAD_W16_FROM_THIRD_WORD, encode_instruction(Form::Branch, BRANCH, address + 4, header)?, bind],
    );
    Ok(())
}

pub fn selector_stub(reference: Target, send: Target, is_small: bool) -> Template {
    let load = |register| [with_registers(ADRP, register, 0), with_registers(LDR, register, register)];
    let to_send = |offset, form, access| Relocation { offset, form, access, target: send, addend: 0 };
    let mut code = Vec::new();
    push(&mut code, &load(SELECTOR_REGISTER));
    let mut relocations = vec![
        Relocation::direct(0, Form::Page, reference),
        Relocation::direct(4, Form::PageOffset, reference),
    ];
    if is_small {
        push(&mut code, &[BRANCH]);
        relocations.push(to_send(8, Form::Branch, Access::Call));
    } else {
        push(&mut code, &load(X16));
        push(&mut code, &[with_registers(BR, 0, X16), TRAP, TRAP, TRAP]);
        relocations
            .extend([to_send(8, Form::Page, Access::Slot), to_send(12, Form::PageOffset, Access::Slot)]);
    }
    (code, relocations)
}
