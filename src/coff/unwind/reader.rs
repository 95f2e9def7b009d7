//! Reads the tables in `.xdata` before they are relocated.

use object::LittleEndian as LE;

use crate::coff::arch::RelocationKind;
use crate::coff::file::Relocation;
use crate::coff::program::Program;
use crate::coff::section::{Class, Section};
use crate::coff::symbol::{Definition, Location};

/// What a field of a table holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Reference {
    Number(u32),
    /// A symbol and an addend. A location has the addend in its offset already, and 0 here.
    To(Definition, u32),
}

impl Reference {
    pub fn location(self) -> Option<Location> {
        match self {
            Self::To(definition, _) => definition.location(),
            Self::Number(_) => None,
        }
    }
}

/// Each method gives `None` if the table is damaged or unusual.
pub struct Reader<'p, 'a> {
    program: &'p Program<'a>,
    pub section: &'p Section<'a>,
    pub offset: usize,
}

impl<'p, 'a> Reader<'p, 'a> {
    pub fn at(program: &'p Program<'a>, location: Location) -> Option<Self> {
        let section = &program.sections[location.section];
        if section.class != Class::UnwindInfo {
            return None;
        }
        Some(Self { program, section, offset: location.offset as usize })
    }

    /// The table that a field names, if it is long enough for `count` entries of `size` bytes.
    pub fn table(&self, field: Reference, count: u32, size: usize) -> Option<Self> {
        if count == 0 {
            return Some(Self { ..*self });
        }
        let table = Self::at(self.program, field.location()?)?;
        if table.offset + count as usize * size > table.section.data.len() {
            return None;
        }
        Some(table)
    }

    pub fn number(&mut self) -> Option<u32> {
        match self.reference()? {
            Reference::Number(number) => Some(number),
            Reference::To(..) => None,
        }
    }

    /// Reads an RVA, or a number in place of one.
    pub fn reference(&mut self) -> Option<Reference> {
        if self.relocation().is_some_and(|relocation| self.program.kind_of(relocation) != RelocationKind::Rva)
        {
            return None;
        }
        let reference = reference_at(self.program, self.section, self.offset)?;
        self.offset += 4;
        Some(reference)
    }

    pub fn relocation(&self) -> Option<&'a Relocation> {
        relocation_at(self.section, self.offset)
    }
}

/// Where relocations are not sorted, this may miss one.
fn relocation_at<'a>(section: &Section<'a>, offset: usize) -> Option<&'a Relocation> {
    let found = section
        .relocations
        .binary_search_by_key(&offset, |relocation| relocation.virtual_address.get(LE) as usize);
    Some(&section.relocations[found.ok()?])
}

pub fn reference_at(program: &Program, section: &Section, offset: usize) -> Option<Reference> {
    let stored = u32::from_le_bytes(*section.data.get(offset..)?.first_chunk()?);
    let Some(relocation) = relocation_at(section, offset) else { return Some(Reference::Number(stored)) };
    // COFF counts a distance from the end of its field, and DWARF's `pcrel` from the start.
    let is_distance = relocation.typ.get(LE) == program.config.machine.info().distance_relocation;
    let addend = if is_distance { stored.wrapping_sub(4) } else { stored };
    Some(match program.target_of(section, relocation) {
        Definition::Section(location) => Reference::To(Definition::Section(location.plus(addend)), 0),
        definition => Reference::To(definition, addend),
    })
}
