//! The results of all phases: every byte of the image is decided, and none is written.

use super::layout::Layout;
use super::program::Program;
use super::select::Selection;
use super::symbol::{Definition, Location, SymbolId};
use super::synthetic::DebugDirectory;
use crate::base::ids::ParMap;
use crate::base::par;
use crate::base::text::Text;
use crate::passes::graph::{FileId, SectionId};
use crate::pdb::Msf;

pub struct Linked<'a> {
    pub program: Program<'a>,
    pub selection: Selection,
    pub layout: Layout<'a>,
    pub debug_directory: DebugDirectory,
    pub pdb: Option<Msf>,
    pub stripped_pdb: Option<Msf>,
}

/// A function, a variable or a label that people may know by name.
#[derive(Clone, Copy)]
pub struct NamedSymbol<'a> {
    pub name: Text<'a>,
    pub location: Location,
    pub is_external: bool,
    pub is_function: bool,
}

impl<'a> Linked<'a> {
    /// Those of all files, by their locations.
    pub fn symbols(&self) -> Vec<NamedSymbol<'a>> {
        let mut symbols = self.program.files.par_map(|id, _| self.symbols_of(id)).raw.concat();
        par::sort_by_key(&mut symbols, |symbol| (symbol.location, !symbol.is_external));
        symbols
    }

    /// The symbols that `file` defines in its linked sections, whether or not those are live. The linker's own
    /// file has the imports, the common symbols and the like.
    pub fn symbols_of(&self, id: FileId) -> Vec<NamedSymbol<'a>> {
        self.find_symbols(id, true)
    }

    pub fn externals_of(&self, id: FileId) -> Vec<NamedSymbol<'a>> {
        self.find_symbols(id, false)
    }

    fn find_symbols(&self, id: FileId, wants_statics: bool) -> Vec<NamedSymbol<'a>> {
        let program = &self.program;
        if id == FileId::INTERNAL {
            let named = |(symbol, definition): (SymbolId, &Definition)| {
                let location = definition.location()?;
                let section = &program.sections[location.section];
                let name = program.names.texts[symbol];
                let is_assigned = || program.config.symbols.assignments.contains_key(name);
                ((section.file == id && !name.is_empty()) || is_assigned()).then(|| NamedSymbol {
                    name,
                    location,
                    is_external: true,
                    is_function: section.is_code(),
                })
            };
            return program.definitions.iter_enumerated().filter_map(named).collect();
        }
        let file = &program.files[id];
        let named = |(index, symbol): (usize, super::file::Symbol<'a>)| {
            let is_static =
                symbol.class == object::pe::IMAGE_SYM_CLASS_STATIC && !symbol.is_section_definition();
            let location = match symbol.section {
                // A weak external counts in the file that has its default.
                0 if symbol.auxiliary_count > 0 => program
                    .target(id, index as u32)
                    .location()
                    .filter(|at| program.sections[at.section].file == id)?,
                number => file.locate(number as u32, symbol.value).location()?,
            };
            let has_won =
                symbol.is_external() && program.target(id, index as u32) == Definition::Section(location);
            let is_function =
                symbol.is_function() || (symbol.section == 0 && program.sections[location.section].is_code());
            (is_static || has_won).then(|| NamedSymbol {
                name: file.object.symbol_name(symbol),
                location,
                is_external: has_won,
                is_function,
            })
        };
        file.object
            .symbols()
            .filter(|(_, symbol)| wants_statics || symbol.is_external())
            .filter_map(named)
            .collect()
    }
}

/// `symbols` are sorted by their locations.
pub fn in_section<'s, 'a>(symbols: &'s [NamedSymbol<'a>], section: SectionId) -> &'s [NamedSymbol<'a>] {
    let rest = &symbols[symbols.partition_point(|symbol| symbol.location.section < section)..];
    &rest[..rest.partition_point(|symbol| symbol.location.section == section)]
}
