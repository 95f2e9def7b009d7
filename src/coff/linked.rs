//! The results of all phases: every byte of the image is decided, and none is written.

use object::pe;

use super::file::Symbol;
use super::layout::Layout;
use super::program::Program;
use super::select::Selection;
use super::symbol::{Location, SymbolId};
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
    /// The symbols of all files, sorted by their locations.
    pub fn symbols(&self) -> Vec<NamedSymbol<'a>> {
        let mut symbols = self.program.files.par_map(|id, _| self.symbols_of(id)).raw.concat();
        par::sort_by_key(&mut symbols, |symbol| (symbol.location, !symbol.is_external));
        symbols
    }

    /// The symbols that `file` defines in its linked sections, whether or not those are live. The linker's own
    /// file has the imports, the common symbols and the like.
    pub fn symbols_of(&self, id: FileId) -> Vec<NamedSymbol<'a>> {
        self.find_symbols(id, |_| true)
    }

    pub fn externals_of(&self, id: FileId) -> Vec<NamedSymbol<'a>> {
        self.find_symbols(id, |symbol| symbol.is_external())
    }

    fn find_symbols(&self, id: FileId, is_wanted: impl Fn(&Symbol) -> bool) -> Vec<NamedSymbol<'a>> {
        if id == FileId::INTERNAL {
            return self
                .program
                .definitions
                .indices()
                .filter_map(|symbol| self.linker_symbol(symbol))
                .collect();
        }
        let mut found = Vec::new();
        for (index, symbol) in self.program.files[id].object.symbols() {
            if is_wanted(&symbol)
                && let Some(named) = self.object_symbol(id, index as u32, symbol)
            {
                found.push(named);
            }
        }
        found
    }

    /// Gives `None` unless the linker has defined the name, in a section of its own or for `--defsym`.
    #[inline]
    fn linker_symbol(&self, id: SymbolId) -> Option<NamedSymbol<'a>> {
        let program = &self.program;
        let location = program.definitions[id].location()?;
        let section = &program.sections[location.section];
        let name = program.names.texts[id];
        let is_own = section.file == FileId::INTERNAL && !name.is_empty();
        if !is_own && !program.config.symbols.assignments.contains_key(name) {
            return None;
        }
        Some(NamedSymbol { name, location, is_external: true, is_function: section.is_code() })
    }

    /// Gives `None` unless the symbol is in a linked section of `id`, and is static or has won its name.
    #[inline]
    fn object_symbol(&self, id: FileId, index: u32, symbol: Symbol<'a>) -> Option<NamedSymbol<'a>> {
        let program = &self.program;
        let file = &program.files[id];
        let is_weak = symbol.section == pe::IMAGE_SYM_UNDEFINED && symbol.auxiliary_count > 0;
        let definition = if is_weak {
            program.target(id, index)
        } else {
            file.locate(symbol.section as u32, symbol.value)
        };
        let location = definition.location()?;
        // A weak external counts in the file that has its default.
        if is_weak && program.sections[location.section].file != id {
            return None;
        }
        let is_static = symbol.class == pe::IMAGE_SYM_CLASS_STATIC && !symbol.is_section_definition();
        let has_won = symbol.is_external() && program.target(id, index) == definition;
        if !is_static && !has_won {
            return None;
        }
        let is_function = symbol.is_function() || (is_weak && program.sections[location.section].is_code());
        Some(NamedSymbol {
            name: file.object.symbol_name(symbol),
            location,
            is_external: has_won,
            is_function,
        })
    }
}

/// `symbols` are sorted by their locations.
pub fn in_section<'s, 'a>(symbols: &'s [NamedSymbol<'a>], section: SectionId) -> &'s [NamedSymbol<'a>] {
    let rest = &symbols[symbols.partition_point(|symbol| symbol.location.section < section)..];
    &rest[..rest.partition_point(|symbol| symbol.location.section == section)]
}
