//! A linked file.

use super::atom::{Atom, InputSection};
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::macho::file::{Global, Object};
use crate::macho::model::symbol::{Location, Target};
use crate::passes::graph::SectionId;

pub struct File<'a> {
    pub object: Object<'a>,
    /// The file in which a debugger finds it, where that is not the one that its id names.
    pub own_path: Option<Text<'a>>,
    /// LTO has made it.
    pub is_compiled: bool,
    pub globals: Vec<Global>,
    /// The object's own, and then those that the linker adds, such as one for each common symbol.
    pub sections: Vec<InputSection<'a>>,
    /// What each of its symbols means.
    pub targets: Vec<Target>,
    /// Sorted by their starts.
    pub functions: Vec<Function>,
    pub cies: Vec<Cie<'a>>,
    pub fdes: Vec<Fde<'a>>,
}

/// Some code, and how to unwind through it.
#[derive(Clone, Copy)]
pub struct Function {
    pub start: Location,
    pub length: u32,
    /// It says in 32 bits how the frame is laid out, unless there is an FDE.
    pub encoding: u32,
    /// An index among the file's FDEs.
    pub fde: Option<u32>,
    pub personality: Option<Target>,
    /// Its exception table.
    pub lsda: Option<Location>,
}

/// What several FDEs share.
pub struct Cie<'a> {
    pub bytes: Bytes<'a>,
    /// The offset of the field that leads to the personality's slot, and the personality.
    pub personality: Option<(usize, Target)>,
    /// The sizes of an FDE's pointers. That to the exception table is zero if there is none.
    pub start_size: usize,
    pub lsda_size: usize,
}

/// One function's entry in `__eh_frame`.
pub struct Fde<'a> {
    pub bytes: Bytes<'a>,
    /// An index among the file's CIEs.
    pub cie: u32,
    /// The offset of the pointer to the exception table.
    pub lsda_field: u32,
}

impl<'a> Cie<'a> {
    /// Its bytes, but for the field that leads to the personality.
    pub fn around_personality(&self) -> [Bytes<'a>; 2] {
        match self.personality {
            Some((field, _)) => [&self.bytes[..field], &self.bytes[field + 4..]],
            None => [self.bytes, &[]],
        }
    }
}

impl Fde<'_> {
    /// The offsets of its first fields, after its length.
    pub const CIE_FIELD: usize = 4;
    pub const START_FIELD: usize = 8;
}

impl File<'_> {
    /// The atom that holds `address` of the section with this `number`, and how far into it that is. An address outside
    /// the section counts from its first or its last atom. `atoms` start with the one that has the id `first_id`.
    #[inline]
    pub fn locate(
        &self,
        atoms: &[Atom],
        first_id: u32,
        number: u32,
        address: u64,
    ) -> Option<(SectionId, i64)> {
        let section = self.sections[..self.object.sections.len()].get(number.checked_sub(1)? as usize)?;
        let own = &atoms[(section.atoms.start - first_id) as usize..(section.atoms.end - first_id) as usize];
        let offset = address.wrapping_sub(section.address) as i64;
        let index = own.partition_point(|atom| i64::from(atom.start) <= offset).saturating_sub(1);
        Some((
            SectionId(section.atoms.start + index as u32),
            offset.wrapping_sub(own.get(index)?.start.into()),
        ))
    }

    /// The number of the section that has a byte at `address`, or else of one that ends there.
    pub fn section_at(&self, address: u64) -> Option<u32> {
        let own = &self.sections[..self.object.sections.len()];
        let reaching = |beyond: u64| {
            own.iter()
                .position(|section| address.wrapping_sub(section.address) < u64::from(section.size) + beyond)
        };
        Some(reaching(0).or_else(|| reaching(1))? as u32 + 1)
    }
}
