//! The linked files, cut into atoms, with a definition for each name.

mod atom;
mod file;
mod relocations;

use index_vec::IndexVec;

use super::load::Dylib;
use super::model::names::SectionName;
use super::model::relocation::Relocation;
use super::model::symbol::{Definition, DylibId, Location, Symbol, SymbolFlags, SymbolId, Target};
use super::options::Config;
use super::resolve::Extraction;
use crate::base::arena::Arena;
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::passes::graph::{FileId, SectionId};
use crate::passes::names::GrowingNames;
pub use atom::{Atom, AtomFlags, Body, Content, InputSection};
pub use file::{Cie, Fde, File, Function};
pub use relocations::{BadRecord, Relocations};

pub struct Program<'a> {
    pub config: &'a Config<'a>,
    pub arena: &'a Arena,
    pub names: GrowingNames<'a, SymbolId>,
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub files: IndexVec<FileId, File<'a>>,
    pub atoms: IndexVec<SectionId, Atom>,
    pub dylibs: IndexVec<DylibId, Dylib<'a>>,
    /// The names that flags require, each with the reason.
    pub roots: Vec<(SymbolId, &'static str)>,
    /// Empty atoms whose addresses the layout gives.
    pub markers: Vec<(SectionId, Marker<'a>)>,
    /// A word in which dyld may note the image, when it first binds a function lazily.
    pub binder_cache: SectionId,
    pub extractions: Vec<Extraction>,
    pub duplicates: Vec<(SymbolId, FileId)>,
    pub missing_libraries: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Marker<'a> {
    Header,
    SectionStart(SectionName<'a>),
    SectionEnd(SectionName<'a>),
    SegmentStart(Text<'a>),
    SegmentEnd(Text<'a>),
}

impl<'a> Program<'a> {
    #[inline]
    pub fn section_of(&self, id: SectionId) -> &InputSection<'a> {
        let atom = &self.atoms[id];
        &self.files[atom.file].sections[atom.section as usize]
    }

    /// It is empty if the atom is all zeros.
    #[inline]
    pub fn data(&self, id: SectionId) -> Bytes<'a> {
        self.section_of(id).data_of(&self.atoms[id])
    }

    /// For any atom, whether or not its records are sound.
    #[inline]
    pub fn checked_relocations(&self, id: SectionId) -> Relocations<'_, 'a> {
        let atom = &self.atoms[id];
        Relocations::new(self.config.cpu, &self.files[atom.file], &self.atoms, atom)
    }

    /// For a live atom, of which garbage collection has checked every record.
    #[inline]
    pub fn relocations(&self, id: SectionId) -> impl Iterator<Item = Relocation> {
        self.checked_relocations(id).flatten()
    }

    pub fn has_relocations(&self, id: SectionId) -> bool {
        self.checked_relocations(id).next().is_some()
    }

    /// What the unwinder is told of an atom.
    #[inline]
    pub fn functions(&self, id: SectionId) -> &[Function] {
        let atom = &self.atoms[id];
        if !atom.flags.contains(AtomFlags::HAS_UNWIND_INFO) {
            return &[];
        }
        let rest = &self.files[atom.file].functions[atom.first_function as usize..];
        &rest[..rest.iter().take_while(|function| function.start.atom == id).count()]
    }

    /// Where the output itself has what `target` means, even if dyld may choose another image's.
    #[inline]
    pub fn location(&self, target: Target) -> Option<Location> {
        match target {
            Target::Place(location) => Some(location),
            Target::Name(id) => self.symbols[id].location(),
            Target::Absolute(_) | Target::Dropped => None,
        }
    }

    pub fn target_of(&self, id: SymbolId) -> Target {
        target_of(id, &self.symbols[id])
    }

    pub fn spell(&self, id: SymbolId) -> String {
        self.config.spell(self.names.texts[id])
    }

    /// Whether dyld is to go on if the import is missing.
    pub fn is_weak_import(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        match symbol.definition {
            Definition::Import(dylib) if self.dylibs[dylib].is_weak() => true,
            _ => {
                symbol.is_imported()
                    && symbol.has(SymbolFlags::WEAKLY_WANTED)
                    && !symbol.has(SymbolFlags::STRONGLY_WANTED)
            }
        }
    }

    /// The section of the output that takes an input section of this name.
    pub fn output_name(&self, mut name: SectionName<'a>) -> SectionName<'a> {
        let options = &self.config.layout;
        name = match options.renamed_sections.get(&name) {
            Some(&renamed) => renamed,
            None => name.in_output(self.config.has_data_const()),
        };
        if let Some(segment) = options.renamed_segments.get(name.segment) {
            name.segment = segment;
        }
        name
    }
}

#[inline]
pub fn target_of(id: SymbolId, symbol: &Symbol) -> Target {
    match symbol.definition {
        Definition::Place(location) if !symbol.has(SymbolFlags::BOUND) => Target::Place(location),
        Definition::Absolute(value) => Target::Absolute(value),
        _ => Target::Name(id),
    }
}
