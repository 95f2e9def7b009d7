//! Checks an AArch64 relocation against the tables of AAELF64.

use object::elf::*;

use super::a64::{self, NOP};
use super::aarch64_rewrites as rewrites;
use super::aarch64_types::{Field, Origin, Value, rule};
use super::site::Extension::{Either, Sign, Zero};
use super::site::{Checked, Site, ensure};
use super::stubs::{self, Jump};
use crate::bytes::{sign_extend, u32_at};
use crate::rela::Rela;
use crate::resolution::Target;

const R_AARCH64_NULL: u32 = 256;
pub const R_AARCH64_PLT32: u32 = 314;
const R_AARCH64_GOTPCREL32: u32 = 315;

pub fn check(site: &mut Site, number: usize, target: &Target) -> Checked {
    let link = site.link;
    let rela = &site.relocations[number];
    let at = rela.offset as usize;
    let place = site.place(at);
    match rela.kind {
        R_AARCH64_NULL => Ok(()),
        R_AARCH64_ABS64 => site.absolute(rela, 8, Zero, target),
        R_AARCH64_ABS32 => site.absolute(rela, 4, Either, target),
        R_AARCH64_ABS16 => site.absolute(rela, 2, Either, target),
        R_AARCH64_PREL64 => relative_data(site, rela, 8, target),
        R_AARCH64_PREL32 => relative_data(site, rela, 4, target),
        R_AARCH64_PREL16 => relative_data(site, rela, 2, target),
        R_AARCH64_PLT32 => {
            site.field(at, 4, Sign, place, &values(site, rela, Value::Callee, Origin::Place, target))
        }
        R_AARCH64_GOTPCREL32 => {
            site.field(at, 4, Sign, place.wrapping_sub(rela.addend), &link.got_slots(target, 0))
        }
        R_AARCH64_GOTREL64 => site.field(at, 8, Sign, link.got_base(), &link.addresses(target, rela.addend)),
        R_AARCH64_GOTREL32 => site.field(at, 4, Sign, link.got_base(), &link.addresses(target, rela.addend)),
        R_AARCH64_TLS_DTPREL => {
            let offset = Vec::from_iter(link.dtp_offset(target, rela.addend));
            site.field(at, 8, Zero, 0, &site.for_tools(target, rela.addend, offset))
        }
        _ => rewrites::check(site, number, target).unwrap_or_else(|| instruction(site, rela, target)),
    }
}

fn relative_data(site: &mut Site, rela: &Rela, width: usize, target: &Target) -> Checked {
    let at = rela.offset as usize;
    let mut values = values(site, rela, Value::Address, Origin::Place, target);
    if site.link.section(site.id).name == ".eh_frame" {
        // Unwind info describes this copy of the code, whichever the loader binds.
        values.extend(site.link.locations(target, rela.addend));
    }
    let checked = site.field(at, width, Either, site.place(at), &values);
    if values.is_empty() && !site.is_loaded { Ok(()) } else { checked }
}

fn values(site: &Site, rela: &Rela, value: Value, origin: Origin, target: &Target) -> Vec<u64> {
    let link = site.link;
    let addend = rela.addend;
    let mut values = match value {
        Value::Address => site.relative_addresses(target, addend),
        Value::Callee => link.callees(target, addend),
        Value::GotSlot => link.got_slots(target, addend),
        Value::TpOffset => Vec::from_iter(link.tp_offset(target, addend)),
        Value::DtpOffset => Vec::from_iter(link.dtp_offset(target, addend)),
        Value::InitialExecSlot => link.initial_exec_slots(target, addend),
        Value::GeneralDynamicSlot => link.general_dynamic_slots(target, addend),
        Value::LocalDynamicSlot => link.local_dynamic_slots(),
        Value::DescriptorSlot => link.descriptor_slots(target, addend),
    };
    if link.may_be_zero(target) && origin == Origin::Place && matches!(value, Value::Address | Value::Callee)
    {
        // Zero may be out of reach, so AAELF64 lets the place stand for it.
        values.push(site.place(rela.offset as usize).wrapping_add(addend));
    }
    values
}

fn instruction(site: &mut Site, rela: &Rela, target: &Target) -> Checked {
    let link = site.link;
    let at = rela.offset as usize;
    let place = site.place(at);
    let old = u32_at(site.input, at);
    let new = u32_at(&site.output, at);
    if (R_AARCH64_TLSDESC_LDR..=R_AARCH64_TLSDESC_CALL).contains(&rela.kind) {
        // These only mark an instruction.
        return Ok(());
    }
    site.claim(at..at + 4);
    let (value, origin, field) = rule(rela.kind).ok_or("the checker does not know this type")?;
    let mut values = values(site, rela, value, origin, target);
    if value == Value::Callee {
        if link.may_be_zero(target) {
            // A call of an absent function does nothing.
            values.push(place + 4);
            if new == NOP {
                return Ok(());
            }
        }
        values.extend(thunk_to(site, new, place, &values));
    }
    let base = match origin {
        Origin::Zero => 0,
        Origin::Place if field == Field::Adrp => a64::page(place),
        Origin::Place => place,
        Origin::Got => link.got_base(),
        Origin::GotPage => a64::page(link.got_base()),
    };
    if value == Value::Address && origin == Origin::Zero && !matches!(field, Field::Low12(_)) {
        ensure(!link.moves(target), "a fixed address in an output that can be loaded anywhere")?;
    }
    // One cure for erratum 843419 is an ADR of the same page.
    let is_adr_of =
        |value: &u64| a64::adr_target(new, place) == a64::page(*value) && a64::rd(new) == a64::rd(old);
    if field == Field::Adrp && a64::is_adr(new) && values.iter().any(is_adr_of) {
        return Ok(());
    }
    let is_checked = rela.kind != R_AARCH64_ADR_PREL_PG_HI21_NC;
    let right: Vec<u32> =
        values.iter().filter_map(|value| encode(old, field, value.wrapping_sub(base), is_checked)).collect();
    match (right.first(), values.first()) {
        _ if right.contains(&new) => Ok(()),
        (Some(right), _) => Err(format!("the instruction is {new:#010x}, not {right:#010x}")),
        (None, Some(value)) => Err(format!("{value:#x} does not fit in the instruction")),
        (None, None) => Err("the output has no address, slot or entry that would do".into()),
    }
}

/// Where a branch leads, if from there stubs lead on to one of `callees`.
fn thunk_to(site: &Site, branch: u32, place: u64, callees: &[u64]) -> Option<u64> {
    let thunk = a64::branch_target(branch, place).filter(|first| !callees.contains(first))?;
    let mut next = thunk;
    for _ in 0..4 {
        let Jump::To(address) = stubs::decode(&site.link.output, next)? else { return None };
        if callees.contains(&address) {
            return Some(thunk);
        }
        next = address;
    }
    None
}

/// The instruction with `value` in its field, if it fits.
fn encode(old: u32, field: Field, value: u64, is_checked: bool) -> Option<u32> {
    let insert = |low: u32, bits: u32, value: u64| {
        let mask = ((1 << bits) - 1) << low;
        old & !mask | (value as u32) << low & mask
    };
    let fits_signed = |bits: u32| bits >= 64 || sign_extend(value, bits) == value;
    let is_aligned = |shift: u32| value.trailing_zeros() >= shift;
    let adr =
        |value: u64| old & !a64::ADR_FIELD | (value as u32 & 3) << 29 | ((value >> 2) as u32 & 0x7ffff) << 5;
    match field {
        Field::Adr => fits_signed(21).then(|| adr(value)),
        Field::Adrp => (fits_signed(33) || !is_checked).then(|| adr(value >> 12)),
        Field::Offset(low, bits) => {
            (fits_signed(bits + 2) && is_aligned(2)).then(|| insert(low, bits, value >> 2))
        }
        Field::Low12(shift) => is_aligned(shift).then(|| insert(10, 12, (value & 0xfff) >> shift)),
        Field::Whole12(shift) => {
            (is_aligned(shift) && value >> shift < 0x1000).then(|| insert(10, 12, value >> shift))
        }
        Field::High12 => (value < 1 << 24).then(|| insert(10, 12, value >> 12)),
        Field::Move(group) => Some(insert(5, 16, value >> (16 * group))),
        Field::MoveUnsigned(group) => {
            (value >> (16 * group) < 0x10000).then(|| insert(5, 16, value >> (16 * group)))
        }
        Field::MoveSigned(group) => {
            const MOVZ: u32 = 2 << 29;
            const MOVK: u32 = 3 << 29;
            let instruction = if old & MOVK == MOVK {
                // It keeps the register's other bits, which neither MOVZ nor MOVN would.
                insert(5, 16, value >> (16 * group))
            } else if (value as i64) < 0 {
                insert(5, 16, !value >> (16 * group)) & !MOVK
            } else {
                insert(5, 16, value >> (16 * group)) & !MOVK | MOVZ
            };
            fits_signed(16 * group + 17).then_some(instruction)
        }
    }
}
