//! The result of resolution: the linked files, their sections, and what each name means.

mod additions;
mod builder;
mod lookup;
pub mod reserved;

use std::ops::Deref;

use index_vec::IndexVec;
use object::LittleEndian as LE;
use object::read::coff::ImportType;

use super::arch::RelocationKind;
use super::file::{Import, ImportName, Relocation};
use super::options::{Config, Export};
use super::section::{File, NO_SECTION, Section};
use super::symbol::{Definition, ImportId, Location, Names, SymbolId};
use crate::base::arena::Arena;
use crate::base::par::Map;
use crate::base::sys::{Bytes, paths};
use crate::base::text::Text;
use crate::input::InputId;
use crate::passes::graph::{FileId, SectionId};
use reserved::Boundary;

pub use additions::Additions;
pub use builder::{SectionBuilder, own_relocation};
pub use lookup::Lookup;

pub struct Program<'a> {
    pub arena: &'a Arena,
    pub config: &'a Config<'a>,
    pub files: IndexVec<FileId, File<'a>>,
    /// The files, in the order in which their sections follow each other in the image.
    pub file_order: Vec<FileId>,
    /// The linker's own sections come last.
    pub sections: IndexVec<SectionId, Section<'a>>,
    pub names: Names<'a>,
    pub definitions: IndexVec<SymbolId, Definition>,
    /// See [`Lookup::definers`].
    pub definers: Map<SymbolId, FileId>,
    pub imports: IndexVec<ImportId, LinkedImport<'a>>,
    pub exports: Vec<ResolvedExport<'a>>,
    /// An object, such as an `.exp` file, has brought the export table. Then `exports` is empty.
    pub has_given_export_table: bool,
    /// The names that stand for the start or the end of a section.
    pub boundaries: Vec<(SymbolId, Boundary<'a>)>,
    /// The `.res` files.
    pub resources: Vec<(InputId<'a>, Bytes<'a>)>,
    pub entry: Option<SymbolId>,
    pub subsystem: u16,
    /// The names that flags and directives ask to keep.
    pub included: Vec<SymbolId>,
    /// The undefined symbols that are errors even if no live code uses them, each with the file that wants it.
    pub missing: Vec<(SymbolId, FileId)>,
    pub extractions: Vec<Extraction<'a>>,
}

#[derive(Clone, Copy)]
pub struct LinkedImport<'a> {
    pub import: Import<'a>,
    /// Its library's place among the inputs.
    pub mention: u32,
    /// It is in the image even if no code uses it.
    pub is_root: bool,
}

impl<'a> Deref for LinkedImport<'a> {
    type Target = Import<'a>;

    fn deref(&self) -> &Import<'a> {
        &self.import
    }
}

/// Why a member was linked.
#[derive(Clone, Copy)]
pub struct Extraction<'a> {
    pub member: InputId<'a>,
    pub symbol: SymbolId,
    pub by: FileId,
}

pub struct ResolvedExport<'a> {
    pub export: Export<'a>,
    /// `None` for a forwarder.
    pub symbol: Option<SymbolId>,
    /// The name as C++ callers spell it, if a plain name has matched a C++ function.
    pub decorated: Option<Text<'a>>,
    pub ordinal: u16,
}

impl<'a> ResolvedExport<'a> {
    pub fn table_name(&self) -> Text<'a> {
        self.export.exported_as.unwrap_or(self.export.name)
    }

    /// The export as another image would import it from `dll`.
    pub fn as_import(&self, dll: Text<'a>) -> Import<'a> {
        let export = self.export;
        let name = if export.has_no_name {
            ImportName::Ordinal(self.ordinal)
        } else {
            ImportName::Name(self.table_name(), export.ordinal.unwrap_or(0))
        };
        let kind = if export.is_constant {
            ImportType::Const
        } else if export.is_data {
            ImportType::Data
        } else {
            ImportType::Code
        };
        Import { source: InputId::default(), dll, symbol: self.decorated.unwrap_or(export.name), name, kind }
    }
}

impl<'a> Program<'a> {
    #[inline]
    pub fn lookup(&self) -> Lookup<'_, 'a> {
        Lookup {
            config: self.config,
            files: &self.files,
            sections: &self.sections,
            names: &self.names,
            definitions: &self.definitions,
            definers: &self.definers,
        }
    }

    /// An empty set of additions, for a phase to fill.
    pub fn additions(&self) -> Additions<'a> {
        Additions::new(self.arena, self.lookup())
    }

    /// This is the only way in which the program changes after resolution.
    pub fn apply(&mut self, additions: Additions<'a>) {
        assert!(
            additions.first_section == self.sections.next_idx()
                && additions.first_symbol == self.definitions.next_idx(),
            "nothing else is added in the meantime"
        );
        self.sections.extend(additions.sections);
        for definition in additions.symbols {
            self.names.add_nameless();
            self.definitions.push(definition);
        }
        for (id, definition) in additions.definitions {
            self.definitions[id] = definition;
        }
        for (id, alignment_log2) in additions.alignments {
            let section = &mut self.sections[id];
            section.alignment_log2 = section.alignment_log2.max(alignment_log2);
        }
        for (id, bytes) in additions.contents {
            self.sections[id].set_contents(bytes);
        }
    }

    /// What the symbol with this index in `file` has come to mean.
    #[inline(always)]
    pub fn target(&self, file: FileId, index: u32) -> Definition {
        self.lookup().target(file, index)
    }

    #[inline(always)]
    pub fn target_of(&self, section: &Section, relocation: &Relocation) -> Definition {
        self.target(section.file, relocation.symbol_table_index.get(LE))
    }

    /// The symbol's place plus the addend. GNU's assembler names a static function by its section and an addend.
    pub fn destination(&self, section: &Section, relocation: &Relocation) -> Option<Location> {
        let symbol = self.target_of(section, relocation).location()?;
        Some(symbol.plus(section.addend(relocation)? as u32))
    }

    #[inline]
    pub fn kind_of(&self, relocation: &Relocation) -> RelocationKind {
        self.config.machine.relocation_kind(relocation.typ.get(LE))
    }

    /// Whether the relocation is that of a direct call or jump.
    #[inline]
    pub fn is_branch(&self, section: &Section, relocation: &Relocation) -> bool {
        let offset = relocation.virtual_address.get(LE) as usize;
        section.is_code() && self.config.machine.is_branch(relocation.typ.get(LE), section.data, offset)
    }

    /// The associative sections that are kept with `parent`.
    #[inline]
    pub fn children_of(&self, parent: SectionId) -> impl Iterator<Item = SectionId> {
        let mut next = self.sections[parent].first_child;
        std::iter::from_fn(move || {
            let child = next;
            if child == NO_SECTION {
                return None;
            }
            next = self.sections[child].next_sibling;
            Some(child)
        })
    }

    pub fn target_name(&self, file: FileId, index: u32) -> Text<'a> {
        if file == FileId::INTERNAL {
            return self.names.texts[SymbolId(index)];
        }
        let File { object, symbol_ids, .. } = &self.files[file];
        match (object.symbol(index as usize), symbol_ids.get(index as usize)) {
            (Some(symbol), _) => object.symbol_name(symbol),
            (None, Some(&wrapper)) => self.names.texts[wrapper],
            (None, None) => "a symbol that does not exist".into(),
        }
    }

    pub fn find_defined(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.lookup().find_defined(name)
    }

    pub fn location_of(&self, name: impl AsRef<[u8]>) -> Option<Location> {
        self.definitions[self.names.find(name.as_ref())?].location()
    }

    /// An automatic import stands for its slot, and any other definition for itself.
    #[inline]
    pub fn slot_or_itself(&self, definition: Definition) -> Definition {
        match definition {
            Definition::AutoImport(slot) => self.definitions[slot],
            other => other,
        }
    }

    /// The name by which importers ask for the image.
    pub fn image_name(&self) -> Text<'a> {
        self.config.exports.image_name.unwrap_or(paths::file_name(self.config.output_path()))
    }

    pub fn spell(&self, id: SymbolId) -> String {
        self.lookup().spell(id)
    }

    pub fn label(&self, id: SectionId) -> String {
        format!("{}:({})", self.files[self.sections[id].file].object.id, self.sections[id].name)
    }
}
