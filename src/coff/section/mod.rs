//! The linked objects, and a record for each of their sections that may reach the image.

mod build;
mod names;

use object::{LittleEndian as LE, pe};

use super::file::{Comdat, Object, Relocation};
use super::symbol::{Definition, Location, SymbolId};
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::input::InputId;
use crate::passes::graph::{FileId, SectionId};

pub use super::file::made::{CODE, READ_ONLY, WRITABLE};
pub use build::{build, file_order};
pub use names::output_name;

pub const BSS: u32 = pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ | pe::IMAGE_SCN_MEM_WRITE;
/// The characteristics that an image keeps: the kind of contents, and what the loader does with them.
pub const IMAGE_CHARACTERISTICS: u32 = 0xfe00_00e0;

/// No section has this id.
pub const NO_SECTION: SectionId = SectionId(0);

pub struct File<'a> {
    pub object: Object<'a>,
    /// For each symbol index, the id of the external name, or [`SymbolId::LOCAL`].
    pub symbol_ids: Vec<SymbolId>,
    /// There is one for each section number.
    pub comdats: Vec<Comdat>,
    /// For each section number, the id of the section's record, or [`NO_SECTION`].
    pub section_ids: Vec<SectionId>,
    /// The sections that the linker reads, and does not copy, each with its number.
    pub tables: Vec<(Table, u32)>,
    pub has_guard_tables: bool,
    pub has_export_table: bool,
    /// It has a `.didat$2`, as the heads of `dlltool -y` do since binutils 2.45.
    pub has_delay_descriptors: bool,
    pub is_made_by_lto: bool,
    /// It lists the symbols whose addresses matter.
    pub has_address_table: bool,
    /// For `--wrap`: from the index of a symbol that it defines to a further one in `symbol_ids`, which its own code uses.
    pub redirects: Vec<(u32, u32)>,
    pub rank: Rank,
}

/// Where GNU ld would come to a file. It takes the inputs in turn, and goes through an archive in passes until one
/// extracts nothing. Constructors run in the reverse of this order, so a library's run before those of its users.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The place of the file, or of its archive, among the inputs.
    pub mention: u32,
    pub pass: u32,
    /// It rises with a member's place in its archive.
    pub member: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    RuntimeFunctions,
    Resources,
    AddressSignificance,
    CallGraph,
    GuardedFunctions,
    GuardedImports,
    LongJumpTargets,
    ContinuationTargets,
    CodeViewSymbols,
    CodeViewTypes,
    PrecompiledTypes,
}

#[derive(Clone, Copy, Default)]
pub struct Section<'a> {
    pub name: Text<'a>,
    /// Empty if it is all zeros.
    pub data: Bytes<'a>,
    pub relocations: &'a [Relocation],
    pub file: FileId,
    /// Its number in its object.
    pub number: u32,
    pub size: u32,
    pub characteristics: u32,
    /// The associative sections that it keeps form a list.
    pub first_child: SectionId,
    pub next_sibling: SectionId,
    pub alignment_log2: u8,
    pub class: Class,
    pub retention: Retention,
    /// What follows the `$` in its name is a symbol's name, and so asks for no order.
    pub is_named_for_symbol: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Ordinary,
    /// `.xdata`, with its relocations in order.
    UnwindInfo,
    Dwarf,
}

/// When a section is linked even though nothing refers to it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Retention {
    Always,
    /// It is linked unless garbage is collected.
    Collectable,
    WithParent,
    #[default]
    OnDemand,
}

impl<'a> Section<'a> {
    /// An empty section of the linker's own.
    pub fn synthetic(name: &'static str, characteristics: u32, alignment: u32) -> Self {
        let alignment_log2 = alignment.trailing_zeros() as u8;
        Self {
            name: name.into(),
            characteristics,
            alignment_log2,
            retention: Retention::Always,
            ..Self::default()
        }
    }

    pub fn set_contents(&mut self, bytes: Bytes<'a>) {
        self.data = bytes;
        self.size = bytes.len() as u32;
    }
    pub fn is_code(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_MEM_EXECUTE != 0
    }

    pub fn is_writable(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_MEM_WRITE != 0
    }

    /// COFF keeps a relocation's addend in the place that it fills. Of a wider field, this gives the low half.
    #[inline]
    pub fn addend(&self, relocation: &Relocation) -> Option<i32> {
        let field = self.data.get(relocation.virtual_address.get(LE) as usize..)?;
        Some(i32::from_le_bytes(*field.first_chunk()?))
    }

    pub fn is_comdat(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_LNK_COMDAT != 0
    }
}

impl<'a> File<'a> {
    /// The linker's own file. Its relocations hold a [`SymbolId`] in place of an index.
    pub fn internal() -> Self {
        Self {
            object: Object::empty(InputId { path: "<internal>".into(), member: None }),
            symbol_ids: Vec::new(),
            comdats: Vec::new(),
            section_ids: Vec::new(),
            tables: Vec::new(),
            has_guard_tables: false,
            has_export_table: false,
            has_delay_descriptors: false,
            is_made_by_lto: false,
            has_address_table: false,
            redirects: Vec::new(),
            rank: Rank::default(),
        }
    }

    /// The section with which the one of this number is kept or discarded: itself, unless it is associative.
    pub fn root_of(&self, number: u32) -> SectionId {
        self.section_ids[self.comdats[number as usize].root as usize]
    }

    /// Whether the symbol with this index is private to the object.
    #[inline]
    pub fn is_local(&self, index: u32) -> bool {
        self.symbol_ids.get(index as usize) == Some(&SymbolId::LOCAL)
    }

    pub fn is_discarded(&self, number: u32) -> bool {
        self.comdats[self.comdats[number as usize].root as usize].is_discarded
    }

    #[inline]
    pub fn locate(&self, number: u32, offset: u32) -> Definition {
        match self.section_ids.get(number as usize) {
            Some(&section) if section != NO_SECTION => Definition::Section(Location { section, offset }),
            _ => Definition::Discarded,
        }
    }

    /// What the object itself says of a symbol, whichever definition has won. `None` if it has none.
    #[inline(always)]
    pub fn own_definition(&self, index: u32) -> Option<Definition> {
        let symbol = self.object.symbol(index as usize)?;
        match symbol.section {
            pe::IMAGE_SYM_UNDEFINED => None,
            pe::IMAGE_SYM_ABSOLUTE => Some(Definition::Absolute(symbol.value)),
            number => Some(self.locate(number as u32, symbol.value)),
        }
    }

    pub fn tables(&self, wanted: Table) -> impl Iterator<Item = u32> {
        self.tables.iter().filter(move |&&(table, _)| table == wanted).map(|&(_, number)| number)
    }
}
