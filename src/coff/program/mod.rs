//! The result of resolution: the linked files, their sections, and what each name means.

mod builder;
pub mod reserved;

use std::ops::Deref;

use index_vec::IndexVec;
use object::LittleEndian as LE;
use object::read::coff::ImportType;

use super::arch::RelocationKind;
use super::file::{Import, ImportName, Relocation};
use super::options::{Config, Export};
use super::section::{self, File, Retention, Section};
use super::symbol::{Definition, ImportId, Location, Names, SymbolId};
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::sys::{Bytes, paths};
use crate::base::text::Text;
use crate::input::InputId;
use crate::passes::graph::{FileId, SectionId};
use reserved::Boundary;

pub use builder::SectionBuilder;

pub struct Program<'a> {
    pub arena: &'a Arena,
    pub config: &'a Config<'a>,
    pub files: IndexVec<FileId, File<'a>>,
    /// The files, as their sections follow each other in the image.
    pub file_order: Vec<FileId>,
    /// The linker's own come last.
    pub sections: IndexVec<SectionId, Section<'a>>,
    pub names: Names<'a>,
    pub definitions: IndexVec<SymbolId, Definition>,
    /// The inputs behind the common symbols and behind what LTO has compiled, whose sections are not theirs.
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
    pub included: Vec<SymbolId>,
    /// The undefined symbols that are errors even if no live code uses them, each with who wants it.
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

    /// As another image would import it from `dll`.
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
    pub fn new(arena: &'a Arena, config: &'a Config<'a>, files: IndexVec<FileId, File<'a>>) -> Self {
        Self {
            arena,
            config,
            file_order: Vec::new(),
            files,
            sections: IndexVec::default(),
            names: Names::default(),
            definitions: IndexVec::default(),
            definers: Map::default(),
            imports: IndexVec::default(),
            exports: Vec::new(),
            has_given_export_table: false,
            boundaries: Vec::new(),
            resources: Vec::new(),
            entry: None,
            subsystem: 0,
            included: Vec::new(),
            missing: Vec::new(),
            extractions: Vec::new(),
        }
    }

    pub fn build_sections(&mut self) -> Result<()> {
        self.file_order = self.files.indices().collect();
        if self.config.is_mingw() {
            self.file_order[1..].sort_by_key(|&id| self.files[id].rank);
        }
        self.sections = section::build(self.arena, self.config, &mut self.files, &self.file_order)?;
        Ok(())
    }

    /// What the symbol with this index in `file` has come to mean.
    #[inline]
    pub fn target(&self, file: FileId, index: u32) -> Definition {
        if file == FileId::INTERNAL {
            return self.definitions[SymbolId(index)];
        }
        let file = &self.files[file];
        match file.symbol_ids.get(index as usize) {
            Some(&SymbolId::LOCAL) | None => file.own_definition(index).unwrap_or(Definition::Discarded),
            Some(&id) => self.definitions[id],
        }
    }

    #[inline]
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
        self.names.find(name.as_ref()).filter(|&id| !matches!(self.definitions[id], Definition::Undefined(_)))
    }

    /// The input that has defined a name, or else the linker's own file.
    pub fn definer(&self, id: SymbolId) -> FileId {
        match (self.definers.get(&id), self.definitions[id].location()) {
            (Some(&file), _) => file,
            (None, Some(location)) => self.sections[location.section].file,
            (None, None) => FileId::INTERNAL,
        }
    }

    pub fn location_of(&self, name: &str) -> Option<Location> {
        self.definitions[self.names.find(name.as_bytes())?].location()
    }

    /// Whether it is a slot of the IAT, from either kind of import library.
    pub fn is_import_slot(&self, id: SymbolId) -> bool {
        match self.definitions[id] {
            Definition::Section(location) => {
                matches!(&**self.sections[location.section].name, b".idata$5" | b".didat$5")
            }
            definition => matches!(definition, Definition::ImportAddress(_)),
        }
    }

    /// The name by which importers ask for the image.
    pub fn image_name(&self) -> Text<'a> {
        self.config.exports.image_name.unwrap_or(paths::file_name(self.config.output_path()))
    }

    pub fn spell(&self, id: SymbolId) -> String {
        self.config.spell(self.names.texts[id])
    }

    pub fn label(&self, id: SectionId) -> String {
        format!("{}:({})", self.files[self.sections[id].file].object.id, self.sections[id].name)
    }

    /// A symbol without a name, for the linker's own relocations.
    pub fn add_symbol(&mut self, definition: Definition) -> SymbolId {
        self.names.add_nameless();
        self.definitions.push(definition)
    }

    pub fn begin_section(
        &mut self,
        name: &'static str,
        characteristics: u32,
        alignment: u32,
    ) -> SectionBuilder {
        let alignment_log2 = alignment.trailing_zeros() as u8;
        let section = Section {
            name: name.into(),
            characteristics,
            alignment_log2,
            retention: Retention::Always,
            ..Section::default()
        };
        let id = self.sections.push(section);
        let start = self.add_symbol(Definition::Section(Location { section: id, offset: 0 }));
        SectionBuilder { machine: self.config.machine, id, start, bytes: Vec::new(), relocations: Vec::new() }
    }

    pub fn finish_section(&mut self, builder: SectionBuilder) -> SectionId {
        self.sections[builder.id].relocations = self.arena.array(&builder.relocations);
        self.set_contents(builder.id, builder.bytes);
        builder.id
    }

    /// A read-only section whose contents come after layout.
    pub fn reserve_section(&mut self, name: &'static str, size: usize) -> SectionId {
        let id = self.begin_section(name, section::READ_ONLY, 4).id;
        self.set_contents(id, vec![0; size]);
        id
    }

    /// Gives a reserved name its value, unless an object has defined it.
    pub fn define_reserved(&mut self, name: &str, definition: Definition) {
        if let Some(id) =
            self.names.find(name.as_bytes()).filter(|&id| self.definitions[id] == Definition::Reserved(id))
        {
            self.definitions[id] = definition;
        }
    }

    pub fn set_contents(&mut self, id: SectionId, bytes: Vec<u8>) {
        self.sections[id].size = bytes.len() as u32;
        self.sections[id].data = self.arena.keep(bytes);
    }
}
