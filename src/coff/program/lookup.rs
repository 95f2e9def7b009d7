//! Tells what a symbol means. Resolution asks this too, before there is a whole program.

use index_vec::IndexVec;

use crate::base::par::Map;
use crate::base::text::join;
use crate::coff::options::Config;
use crate::coff::section::{File, Section};
use crate::coff::symbol::{Definition, Names, SymbolId};
use crate::passes::graph::{FileId, SectionId};

#[derive(Clone, Copy)]
pub struct Lookup<'p, 'a> {
    pub config: &'a Config<'a>,
    pub files: &'p IndexVec<FileId, File<'a>>,
    pub sections: &'p IndexVec<SectionId, Section<'a>>,
    pub names: &'p Names<'a>,
    pub definitions: &'p IndexVec<SymbolId, Definition>,
    /// The inputs behind the common symbols and behind what LTO has compiled, whose sections are not theirs.
    pub definers: &'p Map<SymbolId, FileId>,
}

impl Lookup<'_, '_> {
    /// What the symbol with this index in `file` has come to mean.
    #[inline(always)]
    pub fn target(self, file: FileId, index: u32) -> Definition {
        if file == FileId::INTERNAL {
            return self.definitions[SymbolId(index)];
        }
        let file = &self.files[file];
        match file.symbol_ids.get(index as usize) {
            Some(&SymbolId::LOCAL) | None => file.own_definition(index).unwrap_or(Definition::Discarded),
            Some(&id) => self.definitions[id],
        }
    }

    pub fn is_defined(self, id: SymbolId) -> bool {
        !matches!(self.definitions[id], Definition::Undefined(_))
    }

    pub fn find_defined(self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.names.find(name.as_ref()).filter(|&id| self.is_defined(id))
    }

    /// The input that has defined a name, or else the linker's own file.
    pub fn definer(self, id: SymbolId) -> FileId {
        if let Some(&file) = self.definers.get(&id) {
            return file;
        }
        match self.definitions[id].location() {
            Some(location) => self.sections[location.section].file,
            None => FileId::INTERNAL,
        }
    }

    /// The slot of the IAT through which `name` is imported, from either kind of import library.
    pub fn import_slot(self, name: &[u8]) -> Option<SymbolId> {
        let slot = self.names.find(&join!("__imp_", name))?;
        let is_slot = match self.definitions[slot] {
            Definition::Section(location) => {
                matches!(&**self.sections[location.section].name, b".idata$5" | b".didat$5")
            }
            definition => matches!(definition, Definition::ImportAddress(_)),
        };
        if is_slot { Some(slot) } else { None }
    }

    pub fn spell(self, id: SymbolId) -> String {
        self.config.spell(self.names.texts[id])
    }
}
