//! Fills the holes in a section. [`RelocationKind`] has the formulas.

use object::LittleEndian as LE;

use super::arch::{Cause, RelocationKind, add_16, add_32, add_64};
use super::diagnostics::Places;
use super::file::Relocation;
use super::linked::Linked;
use super::section::{Class, Section};
use super::symbol::{Definition, Location};
use crate::base::diag::Error;
use crate::passes::graph::SectionId;

pub struct BadRelocation {
    pub section: SectionId,
    pub relocation: Relocation,
    pub cause: Cause,
}

/// `bytes` are the section's, and `address` is its RVA.
#[inline(always)]
pub fn relocate(
    linked: &Linked,
    section: &Section,
    address: u32,
    relocation: &Relocation,
    bytes: &mut [u8],
) -> Result<(), Cause> {
    let Linked { program, layout, .. } = linked;
    let base = program.config.image.base();
    let definition = match program.target_of(section, relocation) {
        Definition::AutoImport(slot) => program.definitions[slot],
        // Only `/force:unresolved` lets it come this far.
        Definition::Undefined(_) if section.class != Class::Dwarf => Definition::Absolute(0),
        other => other,
    };
    let target = match definition {
        Definition::Section(location) => u64::from(layout.address(location).ok_or(Cause::Discarded)?),
        Definition::Absolute(value) => u64::from(value).wrapping_sub(base),
        Definition::ImageBase => 0,
        _ => return Err(Cause::Discarded),
    };
    let offset = relocation.virtual_address.get(LE);
    let hole = bytes.get_mut(offset as usize..).unwrap_or_default();
    let machine = program.config.machine;
    let relocation_type = relocation.typ.get(LE);
    let section_and_offset = || layout.section_and_offset(definition.location()?);
    match machine.relocation_kind(relocation_type) {
        RelocationKind::None => {}
        RelocationKind::Address64 => add_64(hole, base.wrapping_add(target))?,
        RelocationKind::Address32 => {
            let sum = add_32(hole, base.wrapping_add(target))?;
            if u32::try_from(sum).is_err() && definition.location().is_some() {
                return Err(Cause::OutOfRange);
            }
        }
        RelocationKind::Rva => {
            add_32(hole, target)?;
        }
        RelocationKind::Relative => {
            let place = u64::from(address) + u64::from(offset);
            match machine.relocate_relative(relocation_type, hole, target, place) {
                // Code checks an undefined weak function before it calls it, and so never makes the call.
                Err(Cause::OutOfRange) if definition == Definition::Absolute(0) => {}
                outcome => outcome?,
            }
        }
        RelocationKind::SectionIndex => match section_and_offset() {
            Some((number, _)) => add_16(hole, number)?,
            // By convention, what is in no section is in the one after the last.
            None => add_16(hole, layout.outputs.len() as u16 + 1)?,
        },
        RelocationKind::SectionOffset => {
            let (_, offset) = section_and_offset().ok_or(Cause::InNoSection)?;
            add_32(hole, offset.into())?;
        }
        RelocationKind::Unknown => return Err(Cause::UnknownType),
    }
    Ok(())
}

/// Debug info also describes what is not linked. And GCC puts the jump tables and the cold parts of an inline
/// function in ordinary sections, where they stay, unused, when the function is discarded.
pub fn is_harmless(linked: &Linked, section: &Section, cause: Cause) -> bool {
    match cause {
        Cause::Discarded => {
            section.class == Class::Dwarf || section.name == ".eh_frame" || linked.program.config.is_mingw()
        }
        Cause::OutOfRange | Cause::InNoSection => section.class == Class::Dwarf,
        Cause::UnknownType | Cause::OutsideSection => false,
    }
}

pub fn describe(linked: &Linked, places: &mut Places, bad: &BadRelocation) -> Error {
    let program = &linked.program;
    let name =
        program.target_name(program.sections[bad.section].file, bad.relocation.symbol_table_index.get(LE));
    let name = program.config.spell(name);
    let relocation_type = bad.relocation.typ.get(LE);
    let cause = match bad.cause {
        Cause::UnknownType => format!("unsupported relocation type {relocation_type:#x} against {name}"),
        Cause::OutsideSection => format!("a relocation against {name} lies outside its section"),
        Cause::Discarded => format!("relocation against a symbol in a discarded section: {name}"),
        Cause::OutOfRange => format!("a 32-bit relocation against {name} is out of range"),
        Cause::InNoSection => format!("a SECREL relocation is against {name}, which is in no section"),
    };
    let machine = program.config.machine;
    let mut hint = "";
    if bad.cause == Cause::OutOfRange && machine.relocation_kind(relocation_type) == RelocationKind::Address32
    {
        hint = machine.info().cure_for_short_address;
    }
    let location = Location { section: bad.section, offset: bad.relocation.virtual_address.get(LE) };
    Error::Relocation { cause, place: places.of(location).into(), hint: hint.into() }
}
