//! Fills the holes in a section. A relocation's addend is what the hole holds.
//!
//! `S` is the target's RVA, `A` the addend and `P` the hole's RVA. "PE Format" lists the types under "x64 Processors".

use object::{LittleEndian as LE, pe};

use crate::base::diag::Error;
use crate::coff::diagnostics::Places;
use crate::coff::file::Relocation;
use crate::coff::linked::Linked;
use crate::coff::section::{Class, Section};
use crate::coff::symbol::{Definition, Location};
use crate::passes::graph::SectionId;

pub struct BadRelocation {
    pub section: SectionId,
    pub relocation: Relocation,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    UnknownType,
    OutsideSection,
    Discarded,
    OutOfRange,
    InNoSection,
}

/// `bytes` are the section's, and `address` is its RVA.
#[inline]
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
    let s = match definition {
        Definition::Section(location) => u64::from(layout.address(location).ok_or(Cause::Discarded)?),
        Definition::Absolute(value) => u64::from(value).wrapping_sub(base),
        Definition::ImageBase => 0,
        _ => return Err(Cause::Discarded),
    };
    let offset = relocation.virtual_address.get(LE);
    let p = u64::from(address) + u64::from(offset);
    let hole = bytes.get_mut(offset as usize..).unwrap_or_default();
    let in_section = || layout.section_and_offset(definition.location()?);
    match relocation.typ.get(LE) {
        pe::IMAGE_REL_AMD64_ABSOLUTE => Ok(()),
        pe::IMAGE_REL_AMD64_ADDR64 => {
            let hole = hole.first_chunk_mut().ok_or(Cause::OutsideSection)?;
            *hole = base.wrapping_add(s).wrapping_add(u64::from_le_bytes(*hole)).to_le_bytes();
            Ok(())
        }
        pe::IMAGE_REL_AMD64_ADDR32 => add_32(hole, base.wrapping_add(s), |sum| {
            u32::try_from(sum).is_ok() || definition.location().is_none()
        }),
        pe::IMAGE_REL_AMD64_ADDR32NB => add_32(hole, s, |_| true),
        // S + A - (P + 4 + n), where n bytes of the instruction follow the hole.
        kind @ pe::IMAGE_REL_AMD64_REL32..=pe::IMAGE_REL_AMD64_REL32_5 => {
            let end = p + 4 + u64::from(kind - pe::IMAGE_REL_AMD64_REL32);
            // Code calls an undefined weak function only after a check, and so never does.
            add_32(hole, s.wrapping_sub(end), |sum| {
                i32::try_from(sum).is_ok() || definition == Definition::Absolute(0)
            })
        }
        pe::IMAGE_REL_AMD64_SECTION => {
            // By convention, what is in no section is in the one after the last.
            let number = in_section().map_or(layout.outputs.len() as u16 + 1, |(number, _)| number);
            let hole = hole.first_chunk_mut().ok_or(Cause::OutsideSection)?;
            *hole = number.wrapping_add(u16::from_le_bytes(*hole)).to_le_bytes();
            Ok(())
        }
        pe::IMAGE_REL_AMD64_SECREL => {
            add_32(hole, in_section().ok_or(Cause::InNoSection)?.1.into(), |_| true)
        }
        _ => Err(Cause::UnknownType),
    }
}

#[inline]
fn add_32(hole: &mut [u8], value: u64, fits: impl Fn(i64) -> bool) -> Result<(), Cause> {
    let hole = hole.first_chunk_mut().ok_or(Cause::OutsideSection)?;
    let sum = (value as i64).wrapping_add(i32::from_le_bytes(*hole).into());
    *hole = (sum as u32).to_le_bytes();
    if fits(sum) { Ok(()) } else { Err(Cause::OutOfRange) }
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
    let kind = bad.relocation.typ.get(LE);
    let cause = match bad.cause {
        Cause::UnknownType => format!("unsupported relocation type {kind:#x} against {name}"),
        Cause::OutsideSection => format!("a relocation against {name} lies outside its section"),
        Cause::Discarded => format!("relocation against a symbol in a discarded section: {name}"),
        Cause::OutOfRange => format!("a 32-bit relocation against {name} is out of range"),
        Cause::InNoSection => format!("a SECREL relocation is against {name}, which is in no section"),
    };
    let is_address = bad.cause == Cause::OutOfRange && kind == pe::IMAGE_REL_AMD64_ADDR32;
    let hint =
        if is_address { "address it relative to %rip, or give the image a base below 4 GiB" } else { "" };
    let location = Location { section: bad.section, offset: bad.relocation.virtual_address.get(LE) };
    Error::Relocation { cause, place: places.of(location).into(), hint: hint.into() }
}
