//! What each name means, while that is being settled. Binding a name may add a section for it.

use index_vec::IndexVec;

use crate::base::arena::Arena;
use crate::base::par::Map;
use crate::coff::options::Config;
use crate::coff::program::Lookup;
use crate::coff::program::reserved::Boundary;
use crate::coff::section::{File, Section};
use crate::coff::symbol::{Definition, Location, Names, SymbolId};
use crate::passes::graph::{FileId, SectionId};

pub struct Bindings<'f, 'a> {
    pub arena: &'a Arena,
    pub config: &'a Config<'a>,
    pub files: &'f IndexVec<FileId, File<'a>>,
    pub sections: IndexVec<SectionId, Section<'a>>,
    pub names: Names<'a>,
    pub definitions: IndexVec<SymbolId, Definition>,
    pub definers: Map<SymbolId, FileId>,
    pub boundaries: Vec<(SymbolId, Boundary<'a>)>,
}

impl<'a> Bindings<'_, 'a> {
    pub fn lookup(&self) -> Lookup<'_, 'a> {
        Lookup {
            config: self.config,
            files: self.files,
            sections: &self.sections,
            names: &self.names,
            definitions: &self.definitions,
            definers: &self.definers,
        }
    }

    /// Adds a section, and lets the name `id` stand for its start.
    pub fn define_by_section(&mut self, id: SymbolId, section: Section<'a>) {
        let start = Definition::Section(Location::start_of(self.sections.push(section)));
        // Like every section of the linker's own, it also gets a symbol that has no name.
        self.names.add_nameless();
        self.definitions.push(start);
        self.definitions[id] = start;
    }
}
