//! Space in an executable for the libraries' data that its code addresses directly.

use object::elf;
use object::read::elf::FileHeader as _;

use super::slots::{DynamicRelocation, Value};
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::elf::file::{File, FileId, SymbolPlace};
use crate::elf::model::format::{FileHeader, LE, SectionHeader, Sym};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::program::Program;
use crate::elf::symbol::{SymbolFlags, SymbolId};

const LARGEST_SIZE: u64 = 1 << 40;
const LARGEST_ALIGNMENT_LOG2: u32 = 30;

#[derive(Clone, Copy, Default)]
pub struct Space {
    pub size: u64,
    pub alignment_log2: u8,
}

#[derive(Default)]
pub struct Copies {
    /// Aliases too, or the library would go on using the original under its other names.
    places: Map<SymbolId, (SyntheticSection, u64)>,
    /// The writable one first.
    spaces: [Space; 2],
}

impl Copies {
    pub fn reserve(
        program: &Program,
        wanted: &[SymbolId],
        dynamic_relocations: &mut Vec<DynamicRelocation>,
    ) -> Result<Self> {
        let (mut copies, mut by_library) = (Self::default(), Map::default());
        for &id in wanted {
            if copies.places.contains_key(&id) {
                continue;
            }
            let (library, index) = program.symbols.spans.locate(id);
            let (file, address) = (&program.files[library], program.entry_of(id).st_value.get(LE));
            let aliases = &by_library.entry(library).or_insert_with(|| by_address(program, library))
                [&place_of(&file.symbols[index])];
            let size_of = |id: &SymbolId| program.entry_of(*id).st_size.get(LE);
            // The loader copies as many bytes as the relocation's symbol has.
            let largest = aliases.iter().copied().chain([id]).max_by_key(size_of).unwrap_or(id);
            if size_of(&largest) > LARGEST_SIZE {
                return Err(file.error(format_args!(
                    "{} claims a size above the limit of 1 TiB",
                    program.spell(largest)
                )));
            }
            let section_alignment =
                section_of(file, index).map_or(1, |header| header.sh_addralign.get(LE).max(1));
            let alignment_log2 =
                (address | section_alignment).trailing_zeros().min(LARGEST_ALIGNMENT_LOG2) as u8;

            let table = if is_read_only(file, address) {
                SyntheticSection::ReadOnlyCopies
            } else {
                SyntheticSection::Copies
            };
            let space = &mut copies.spaces[usize::from(table == SyntheticSection::ReadOnlyCopies)];
            let offset = space.size.next_multiple_of(1 << alignment_log2);
            *space = Space {
                size: offset + size_of(&largest).max(1),
                alignment_log2: alignment_log2.max(space.alignment_log2),
            };
            copies.places.extend(aliases.iter().map(|&alias| (alias, (table, offset))));
            let kind = program.arch.info().dynamic.copy;
            dynamic_relocations.push(DynamicRelocation {
                kind,
                table,
                offset,
                symbol: Some(largest),
                addend: Value::Number(0),
            });
        }
        Ok(copies)
    }

    pub fn of(&self, symbol: SymbolId) -> Option<(SyntheticSection, u64)> {
        self.places.get(&symbol).copied()
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.places.keys().copied()
    }

    pub fn space(&self, table: SyntheticSection) -> Space {
        self.spaces[usize::from(table == SyntheticSection::ReadOnlyCopies)]
    }
}

/// Whether a library's symbol gets a PLT entry, and not a copy, for its address.
pub fn is_code(program: &Program, id: SymbolId) -> bool {
    let (library, index) = program.symbols.spans.locate(id);
    let file = &program.files[library];
    match file.symbols[index].st_type() {
        elf::STT_NOTYPE => section_of(file, index)
            .is_some_and(|header| header.sh_flags.get(LE) & u64::from(elf::SHF_EXECINSTR) != 0),
        kind => matches!(kind, elf::STT_FUNC | elf::STT_GNU_IFUNC),
    }
}

fn section_of<'a>(file: &File<'a>, symbol: usize) -> Option<&'a SectionHeader> {
    if let SymbolPlace::Section(section) = file.home(symbol) { file.headers.get(section) } else { None }
}

/// A marker such as `__bss_start` shares an object's address by chance, and has no type.
fn place_of(entry: &Sym) -> (u64, u16, u8) {
    (entry.st_value.get(LE), entry.st_shndx.get(LE), entry.st_type())
}

/// The definitions that the link takes from a library.
fn by_address(program: &Program, library: FileId) -> Map<(u64, u16, u8), Vec<SymbolId>> {
    let mut found: Map<_, Vec<_>> = Map::default();
    for (id, entry) in program.symbols.spans.ids(library).zip(program.files[library].symbols) {
        if program.symbols[id].has_any(SymbolFlags::SHARED) {
            found.entry(place_of(entry)).or_default().push(id);
        }
    }
    found
}

fn is_read_only(file: &File, address: u64) -> bool {
    let segments =
        FileHeader::parse(file.input.bytes).and_then(|header| header.program_headers(LE, file.input.bytes));
    segments.unwrap_or_default().iter().any(|segment| {
        matches!(segment.p_type.get(LE), elf::PT_LOAD | elf::PT_GNU_RELRO)
            && segment.p_flags.get(LE) & elf::PF_W == 0
            && address.wrapping_sub(segment.p_vaddr.get(LE)) < segment.p_memsz.get(LE)
    })
}
