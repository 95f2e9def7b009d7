//! Fills in the fields that refer to other places.

use crate::isa::RelocationError;
use crate::macho::arch::encode_instruction;
use crate::macho::diagnostics::{BadReference, Fault};
use crate::macho::layout::{OutputSection, Placed};
use crate::macho::linkedit::fixups;
use crate::macho::model::relocation::{Access, Form, Relocation, Route};
use crate::macho::model::symbol::{Definition, Location, SymbolFlags, Target};
use crate::macho::program::{Content, Program};
use crate::passes::graph::SectionId;

/// A rewritten load changes its opcode, which starts this far before the field on x86-64.
const OPCODE_DISTANCE: u32 = 2;

/// `bytes` are those of the atom from the offset `start` on. A field that they do not hold whole is left alone.
#[inline]
pub fn apply_all(
    placed: &Placed,
    section: &OutputSection,
    atom: SectionId,
    start: u32,
    bytes: &mut [u8],
    report: &mut impl FnMut(BadReference),
) {
    let end = start + bytes.len() as u32;
    let mut relocations = placed.program.checked_relocations(atom);
    let mut first = 0;
    if start > 0 || end < placed.program.atoms[atom].size {
        first = if start == 0 { 0 } else { start + OPCODE_DISTANCE };
        relocations = relocations.within(first, end);
    }
    for relocation in relocations.flatten() {
        if relocation.offset < first || relocation.offset as usize + relocation.form.size() > end as usize {
            continue;
        }
        let place = Location { atom, offset: relocation.offset };
        if let Err(fault) =
            apply(placed, section, place, &relocation, bytes, (relocation.offset - start) as usize)
        {
            report(BadReference { place, target: relocation.target, fault });
        }
    }
}

/// The field lies at `at` of `bytes`.
#[inline(always)]
fn apply(
    placed: &Placed,
    section: &OutputSection,
    place: Location,
    relocation: &Relocation,
    bytes: &mut [u8],
    at: usize,
) -> Result<(), Fault> {
    let Placed { program, layout, .. } = placed;
    let Relocation { form, access, target, addend, .. } = *relocation;
    if form == Form::Pointer {
        bytes[at..at + 8].copy_from_slice(&pointer(placed, section, place.atom, relocation)?.to_le_bytes());
        return Ok(());
    }
    let is_direct = access.route(target) == Route::Direct;
    if matches!(access, Access::Load | Access::ThreadLoad) {
        check_thread_local(program, target, access)?;
        if is_direct {
            program.config.cpu.relax(relocation, bytes, at).map_err(Fault::Field)?;
        }
    }
    let address = layout.address(place);
    let value = placed.reach(target, access)?.wrapping_add_signed(addend);
    let is_absolute = |target| matches!(target, Target::Absolute(_));
    let moves = program.config.is_position_independent();
    let signed = |value: u64| RelocationError::check_signed(value as i64, 32).map(|value| value as u32);
    let word = match form {
        Form::Absolute32 if moves && !is_absolute(target) => return Err(Fault::NeedsFixedAddress),
        Form::Absolute32 => {
            RelocationError::check(value as i64, i32::MIN.into(), u32::MAX.into()).map(|value| value as u32)
        }
        Form::Difference64(subtrahend) => {
            bytes[at..at + 8]
                .copy_from_slice(&value.wrapping_sub(placed.own_address(subtrahend)?).to_le_bytes());
            return Ok(());
        }
        Form::Difference32(subtrahend) => signed(value.wrapping_sub(placed.own_address(subtrahend)?)),
        Form::Relative(_) | Form::Branch | Form::Page if moves && is_direct && is_absolute(target) => {
            return Err(Fault::Absolute);
        }
        Form::Relative(to_end) => signed(value.wrapping_sub(address + u64::from(to_end))),
        Form::ImageOffset => signed(value.wrapping_sub(layout.starts.image)),
        Form::Branch | Form::Page | Form::PageOffset | Form::Pointer => {
            let instruction = u32::from_le_bytes(bytes[at..at + 4].try_into().expect("these are 4 bytes"));
            let value =
                if form == Form::Branch { placed.first_hop(address, value, (target, addend)) } else { value };
            encode_instruction(form, instruction, address, value)
        }
    };
    bytes[at..at + 4].copy_from_slice(&word.map_err(Fault::Field)?.to_le_bytes());
    Ok(())
}

/// What a pointer holds before dyld sees it. A chain later takes the place of this.
#[inline]
fn pointer(
    placed: &Placed,
    section: &OutputSection,
    atom: SectionId,
    relocation: &Relocation,
) -> Result<u64, Fault> {
    let Relocation { target, addend, .. } = *relocation;
    let is_offset = fixups::is_thread_offset(placed.program, atom, relocation);
    if !section.is_writable && !is_offset && fixups::value_of(placed, target, addend).is_some() {
        return Err(Fault::ReadOnly);
    }
    match placed.own_address(target) {
        Ok(address) if is_offset => {
            Ok(address.wrapping_add_signed(addend).wrapping_sub(placed.layout.starts.thread_data))
        }
        Ok(address) => Ok(address.wrapping_add_signed(addend)),
        Err(Fault::Imported) => Ok(0),
        Err(fault) => Err(fault),
    }
}

/// Code that mistook a descriptor for its variable, or the other way round, would run and be wrong.
#[inline]
fn check_thread_local(program: &Program, target: Target, access: Access) -> Result<(), Fault> {
    let is_thread_local = match (program.location(target), target) {
        (Some(location), _) => program.section_of(location.atom).content == Content::ThreadVariables,
        (None, Target::Name(id)) if program.symbols[id].definition == Definition::Lookup => return Ok(()),
        (None, Target::Name(id)) => program.symbols[id].has(SymbolFlags::THREAD_LOCAL),
        (None, _) => false,
    };
    match (is_thread_local, access == Access::ThreadLoad) {
        (true, false) => Err(Fault::ThreadLocal),
        (false, true) => Err(Fault::NotThreadLocal),
        _ => Ok(()),
    }
}
