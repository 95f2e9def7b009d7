//! The linked objects, and a record for each of their sections that may reach the image.

use index_vec::IndexVec;
use object::{LittleEndian as LE, pe};

use super::file::{Comdat, Object, Relocation};
use super::options::Config;
use super::symbol::{Definition, Location, SymbolId};
use crate::base::diag::Result;
use crate::base::ids::Spans;
use crate::base::par;
use crate::base::sys::Bytes;
use crate::base::text::{ByteSlice, Text};
use crate::input::InputId;
use crate::passes::graph::{FileId, SectionId};

pub const CODE: u32 = pe::IMAGE_SCN_CNT_CODE | pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_MEM_READ;
pub const READ_ONLY: u32 = pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ;
pub const WRITABLE: u32 = READ_ONLY | pe::IMAGE_SCN_MEM_WRITE;
pub const BSS: u32 = pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ | pe::IMAGE_SCN_MEM_WRITE;
/// The characteristics that an image keeps: the kind of contents, and what the loader does with them.
pub const IMAGE_CHARACTERISTICS: u32 = 0xfe00_00e0;

/// No section has this id.
pub const NO_SECTION: SectionId = SectionId(0);

pub struct File<'a> {
    pub object: Object<'a>,
    /// By symbol index.
    pub symbol_ids: Vec<SymbolId>,
    /// By section number.
    pub comdats: Vec<Comdat>,
    /// By section number.
    pub section_ids: Vec<SectionId>,
    /// The sections that the linker reads, and does not copy.
    pub tables: Vec<(Table, u32)>,
    pub has_guard_tables: bool,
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
    /// In its object.
    pub number: u32,
    pub size: u32,
    pub characteristics: u32,
    /// The associative sections that it keeps form a list.
    pub first_child: SectionId,
    pub next_sibling: SectionId,
    pub alignment_log2: u8,
    pub class: Class,
    pub retention: Retention,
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
    /// Unless garbage is collected.
    Collectable,
    WithParent,
    #[default]
    OnDemand,
}

impl Section<'_> {
    pub fn is_code(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_MEM_EXECUTE != 0
    }

    pub fn is_writable(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_MEM_WRITE != 0
    }

    pub fn is_comdat(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_LNK_COMDAT != 0
    }
}

/// `.text$mn` goes into `.text`, and `.ctors.00100` into `.ctors`.
pub fn output_name(name: Text<'_>) -> Text<'_> {
    let end = name.iter().enumerate().position(|(index, &byte)| byte == b'$' || (byte == b'.' && index > 0));
    &name[..end.unwrap_or(name.len())]
}

impl<'a> File<'a> {
    /// The linker's own. Its relocations hold a [`SymbolId`] in place of an index.
    pub fn internal() -> Self {
        Self {
            object: Object::empty(InputId { path: "<internal>".into(), member: None }),
            symbol_ids: Vec::new(),
            comdats: Vec::new(),
            section_ids: Vec::new(),
            tables: Vec::new(),
            has_guard_tables: false,
        }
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
    #[inline]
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

    /// Numbers the sections that get records from 1, and gives their count.
    fn choose_sections(&mut self, config: &Config) -> usize {
        self.section_ids = vec![NO_SECTION; self.comdats.len()];
        let mut count = 0;
        for number in 1..self.comdats.len() as u32 {
            if self.is_discarded(number) {
                continue;
            }
            let name = self.object.section_name(number);
            let is_removed =
                self.object.header(number).characteristics.get(LE) & pe::IMAGE_SCN_LNK_REMOVE != 0;
            if let Some(table) = table_named(name) {
                self.tables.push((table, number));
            } else if !is_removed && !is_left_out(config, name) {
                count += 1;
                self.section_ids[number as usize] = SectionId(count);
            }
        }
        count as usize
    }

    fn fill(&self, config: &Config, file: FileId, first: u32, records: &mut [Section<'a>]) -> Result<()> {
        let linked = || (0..).zip(&self.section_ids).filter(|&(_, &id)| id != NO_SECTION);
        for (number, id) in linked() {
            records[(id.0 - first) as usize] = self.record(config, file, number)?;
        }
        for (number, &id) in linked() {
            let parent = self.section_ids[self.comdats[number as usize].root as usize];
            if records[(id.0 - first) as usize].retention == Retention::WithParent && parent != NO_SECTION {
                let sibling = std::mem::replace(&mut records[(parent.0 - first) as usize].first_child, id);
                records[(id.0 - first) as usize].next_sibling = sibling;
            }
        }
        Ok(())
    }

    fn record(&self, config: &Config, file: FileId, number: u32) -> Result<Section<'a>> {
        let header = self.object.header(number);
        let name = shared_name(self.object.section_name(number));
        let characteristics = header.characteristics.get(LE);
        let relocations = self.object.relocations(number)?;
        let comdat = self.comdats[number as usize];
        let is_unwind_info = output_name(name) == ".xdata";
        let class = if is_unwind_info
            && relocations.is_sorted_by_key(|relocation| relocation.virtual_address.get(LE))
        {
            Class::UnwindInfo
        } else if name.starts_with(b".debug_") {
            Class::Dwarf
        } else {
            Class::Ordinary
        };
        // GCC ties the parts of an inline function together by their names alone, so only a reference keeps one.
        let is_loose_part = comdat.selection == pe::IMAGE_COMDAT_SELECT_ANY
            && !comdat.has_external_leader
            && config.is_mingw();
        let retention = if is_unwind_info || is_loose_part {
            Retention::OnDemand
        } else if comdat.is_associative() {
            Retention::WithParent
        } else if comdat.selection != 0 && comdat.leader.is_none() {
            Retention::OnDemand
        } else if comdat.selection != 0 || (config.is_mingw() && is_function_section(name)) {
            Retention::Collectable
        } else {
            Retention::Always
        };
        let alignment_log2 = match (characteristics & pe::IMAGE_SCN_ALIGN_MASK) >> 20 {
            _ if characteristics & pe::IMAGE_SCN_TYPE_NO_PAD != 0 => 0,
            0 => 4,
            field => field as u8 - 1,
        };
        let data = self.object.contents(number)?;
        let size = header.size_of_raw_data.get(LE);
        Ok(Section {
            name,
            data,
            relocations,
            file,
            number,
            size,
            characteristics,
            alignment_log2,
            class,
            retention,
            ..Section::default()
        })
    }
}

/// Later phases read every section's name. One copy of each usual name spares them a visit to each object.
fn shared_name(name: Text<'_>) -> Text<'_> {
    const USUAL: [&str; 9] =
        [".xdata", ".text$mn", ".text", ".text$x", ".rdata", ".rdata$r", ".data", ".data$r", ".bss"];
    USUAL.into_iter().find(|usual| name == usual).map_or(name, Text::from)
}

/// What GCC's `-ffunction-sections` makes, which is no COMDAT.
fn is_function_section(name: Text) -> bool {
    output_name(name) == ".text" && name.contains(&b'$')
}

fn table_named(name: Text) -> Option<Table> {
    Some(match &**output_name(name) {
        b".pdata" => Table::RuntimeFunctions,
        b".rsrc" => Table::Resources,
        b".llvm_addrsig" => Table::AddressSignificance,
        b".llvm" if name == ".llvm.call-graph-profile" => Table::CallGraph,
        b".gfids" if name == ".gfids$y" => Table::GuardedFunctions,
        b".giats" if name == ".giats$y" => Table::GuardedImports,
        b".gljmp" if name == ".gljmp$y" => Table::LongJumpTargets,
        b".gehcont" if name == ".gehcont$y" => Table::ContinuationTargets,
        b".debug" if name == ".debug$S" => Table::CodeViewSymbols,
        b".debug" if name == ".debug$T" => Table::CodeViewTypes,
        b".debug" if name == ".debug$P" => Table::PrecompiledTypes,
        _ => return None,
    })
}

fn is_left_out(config: &Config, name: Text) -> bool {
    // `.voltbl` only speeds up the emulation of x86-64, and `.sxdata` is for 32-bit x86.
    [".drectve", ".voltbl", ".sxdata", ".llvmbc", ".llvmcmd"].iter().any(|known| name == known)
        || [".debug$", ".gnu.lto_", ".gnu.debuglto_"].iter().any(|prefix| name.starts_with_str(prefix))
        || (name.starts_with(b".debug_") && !config.debug.keeps_dwarf)
}

pub fn build<'a>(
    config: &Config,
    files: &mut IndexVec<FileId, File<'a>>,
) -> Result<IndexVec<SectionId, Section<'a>>> {
    let mut counts = par::map_mut(&mut files.raw, |_, file| file.choose_sections(config));
    counts[FileId::INTERNAL.index()] = NO_SECTION.index() + 1;
    let spans = Spans::<FileId, SectionId>::new("sections", counts.into_iter())?;
    let starts = spans.starts();
    par::map_mut(&mut files.raw, |index, file| {
        for id in file.section_ids.iter_mut().filter(|id| **id != NO_SECTION) {
            id.0 += starts[index] - 1;
        }
    });
    let mut sections = par::repeat(Section::default(), spans.total());
    let filled = par::map_slices(&mut sections, starts, |index, records| {
        files.raw[index].fill(config, FileId::new(index), starts[index], records)
    });
    filled.into_iter().collect::<Result<()>>()?;
    Ok(sections.into())
}
