//! The atoms that the linker makes. They are collected, merged and laid out like an object's.

use object::macho;

use crate::base::diag::{Error, Result};
use crate::base::sys::Bytes;
use crate::macho::model::names::{DATA, SectionName, TEXT};
use crate::macho::model::relocation::{Access, Form, Relocation};
use crate::macho::model::symbol::{Definition, Location, SymbolFlags, SymbolId, Target};
use crate::macho::program::{Atom, AtomFlags, Body, Content, InputSection, Marker, Program};
use crate::passes::graph::{FileId, SectionId};

pub struct Made<'a> {
    pub name: SectionName<'a>,
    pub section_flags: u32,
    pub content: Content,
    pub alignment_log2: u8,
    /// It is smaller than 4 GiB.
    pub data: Bytes<'a>,
    pub relocations: Vec<Relocation>,
}

impl<'a> Made<'a> {
    pub fn data(name: SectionName<'a>, alignment_log2: u8, data: Bytes<'a>) -> Self {
        Self {
            name,
            section_flags: macho::S_REGULAR,
            content: Content::Data,
            alignment_log2,
            data,
            relocations: Vec::new(),
        }
    }

    pub fn add(self, program: &mut Program<'a>, flags: AtomFlags) -> SectionId {
        let id = program.atoms.push(Atom { file: FileId::INTERNAL, flags, ..Atom::default() });
        self.replace(program, id);
        id
    }

    /// Becomes the contents of an atom, which keeps its file, its symbols and its place among its neighbours' ids.
    pub fn replace(self, program: &mut Program<'a>, id: SectionId) {
        let Self { name, section_flags: flags, content, alignment_log2, data, relocations } = self;
        let atom = &mut program.atoms[id];
        let sections = &mut program.files[atom.file].sections;
        atom.section = sections.len() as u32;
        atom.size = data.len() as u32;
        atom.alignment_log2 = alignment_log2;
        atom.skew = 0;
        let body = Body::Made { data, relocations };
        sections.push(InputSection {
            name,
            flags,
            content,
            address: 0,
            size: atom.size,
            body,
            atoms: id.0..id.0 + 1,
        });
    }
}

pub fn add_marker<'a>(program: &mut Program<'a>, marker: Marker<'a>) -> SectionId {
    let made = Made { content: Content::Dropped, ..Made::data(SectionName::default(), 0, &[]) };
    let id = made.add(program, AtomFlags::ON_DEMAND);
    program.markers.push((id, marker));
    id
}

pub fn define_hidden(program: &mut Program, id: SymbolId, atom: SectionId) {
    let symbol = &mut program.symbols[id];
    symbol.definition = Definition::Place(Location::start_of(atom));
    symbol.flags |= SymbolFlags::HIDDEN;
    symbol.file = FileId::INTERNAL;
}

/// `contents` are those of the sections that flags add.
pub fn add_sections<'a>(program: &mut Program<'a>, contents: &[Bytes<'a>]) -> Result<()> {
    let config = program.config;
    for (&(name, path), &data) in config.inputs.new_sections.iter().zip(contents) {
        if u32::try_from(data.len()).is_err() {
            return Err(Error::bad_file(path.unwrap_or_default(), "a section must be smaller than 4 GiB"));
        }
        Made::data(name, 0, data).add(program, AtomFlags::RETAINED);
    }
    program.binder_cache =
        Made::data(SectionName::new(DATA, "__data"), 3, &[0; 8]).add(program, AtomFlags::ON_DEMAND);
    if config.dyld.init_offsets || config.wants_fixup_chains() {
        list_initializers_by_offset(program);
    }
    Ok(())
}

/// Offsets need no fixups. dyld runs all offsets before or after all pointers, so either all become offsets or none.
fn list_initializers_by_offset(program: &mut Program) {
    let mut lists = Vec::new();
    for section in program.files.iter().flat_map(|file| &file.sections) {
        if section.flags & macho::SECTION_TYPE != macho::S_MOD_INIT_FUNC_POINTERS {
            continue;
        }
        for id in section.atoms.clone().map(SectionId) {
            let Some(offsets) = offsets_for_pointers(program, id) else { return };
            lists.push((id, offsets));
        }
    }
    for (id, relocations) in lists {
        let data = program.arena.keep(vec![0; 4 * relocations.len()]);
        let plain = Made::data(SectionName::new(TEXT, "__init_offsets"), 2, data);
        Made { section_flags: macho::S_INIT_FUNC_OFFSETS, relocations, ..plain }.replace(program, id);
    }
}

/// Gives `None` if the atom is more than a list of pointers.
fn offsets_for_pointers(program: &Program, id: SectionId) -> Option<Vec<Relocation>> {
    let atom = &program.atoms[id];
    let mut relocations: Vec<Relocation> = program.checked_relocations(id).collect::<Result<_, _>>().ok()?;
    if 8 * relocations.len() != atom.size as usize
        || atom.flags.intersects(AtomFlags::HAS_INNER_SYMBOLS | AtomFlags::HAS_EXTERNAL_SYMBOL)
    {
        return None;
    }
    relocations.reverse();
    for (relocation, index) in relocations.iter_mut().zip(0..) {
        if relocation.form != Form::Pointer || relocation.offset != 8 * index {
            return None;
        }
        relocation.offset = 4 * index;
        relocation.form = Form::ImageOffset;
        if matches!(relocation.target, Target::Name(name) if program.symbols[name].is_imported()) {
            relocation.access = Access::Call;
        }
    }
    Some(relocations)
}
