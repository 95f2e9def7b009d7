//! Copy relocations: space in an executable for the libraries' data that its code addresses directly.
//!
//! Code that is compiled for an executable may assume that every variable lies at a fixed distance from it. If
//! `stdout` then turns out to be in a shared library, no instruction can be patched to reach it. So the variable
//! moves. The linker reserves its space in the executable and exports it from there, and a `COPY` relocation has
//! the loader copy the initial bytes from the library. The library reaches its own variable through its GOT, and
//! the loader searches the executable first, so both use the copy.
//!
//! - The variable's size becomes part of the executable, and the library must not grow it.
//! - Its aliases, such as `environ` and `__environ`, must move with it, whatever their types.
//! - A read-only variable's copy goes where the loader makes it read-only again (RELRO).
//! - A protected variable cannot be copied, because its library would go on using the original.
//!
//! A function cannot be copied. If code takes its address directly, its PLT entry becomes its address for every
//! module, so that pointers to it compare equal. That is a *canonical PLT entry*.

use super::{DynamicRelocation, Value};
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::elf::file::{File, FileList};
use crate::elf::model::format::{self, Sym};
use crate::elf::model::record::{SectionRecord, SymbolRecord};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::model::widen;
use crate::elf::program::Program;
use crate::elf::symbol::{SymbolFlags, SymbolId, Symbols};
use crate::passes::graph::FileId;

const LARGEST_SIZE: u64 = 1 << 40;
const LARGEST_ALIGNMENT_LOG2: u32 = 30;

#[derive(Clone, Copy, Default)]
pub struct Space {
    pub size: u64,
    pub alignment_log2: u8,
}

impl Space {
    /// Makes room at the end, and returns its offset.
    fn allocate(&mut self, size: u64, alignment_log2: u8) -> u64 {
        let offset = self.size.next_multiple_of(1 << alignment_log2);
        self.size = offset + size;
        self.alignment_log2 = self.alignment_log2.max(alignment_log2);
        offset
    }
}

#[derive(Default)]
pub struct Copies {
    /// Where each copy is. Aliases are here too, or the library would go on using the original under its other names.
    places: Map<SymbolId, (SyntheticSection, u64)>,
    writable: Space,
    read_only: Space,
}

impl Copies {
    pub fn reserve(
        program: &Program,
        wanted: &[SymbolId],
        dynamic_relocations: &mut Vec<DynamicRelocation>,
    ) -> Result<Self> {
        let mut copies = Self::default();
        let mut by_library = Map::default();
        for &id in wanted {
            if copies.places.contains_key(&id) {
                continue;
            }
            let (library, index) = program.symbols.spans.locate(id);
            let file = &program.files[library];
            let address = program.entry_of(id).value();
            let by_place = by_library
                .entry(library)
                .or_insert_with(|| by_address(&program.files, &program.symbols, library));
            let neighbours = &by_place[&place_of(&file.symbols[index])];
            let is_alias =
                |&other: &SymbolId| other == id || !is_marker(program.symbols.name(&program.files, other));
            let aliases: Vec<SymbolId> = neighbours.iter().copied().filter(is_alias).collect();
            let size_of = |id: &SymbolId| program.entry_of(*id).size();
            // The loader copies as many bytes as the relocation's symbol has.
            let largest = aliases.iter().copied().chain([id]).max_by_key(size_of).unwrap_or(id);
            if size_of(&largest) == 0 {
                return Err(file.error(format_args!(
                    "{} has no size, so the program cannot have the copy that its code needs\n\
                     >>> give it a .size, or compile the program with -fPIC",
                    program.spell(id)
                )));
            }
            if size_of(&largest) > LARGEST_SIZE {
                return Err(file.error(format_args!(
                    "{} claims a size above the limit of 1 TiB",
                    program.spell(largest)
                )));
            }
            let section_alignment = file.section_of(index).map_or(1, |header| header.alignment().max(1));
            let alignment_log2 =
                (address | section_alignment).trailing_zeros().min(LARGEST_ALIGNMENT_LOG2) as u8;

            let (synthetic, space) = if is_read_only(file, address) {
                (SyntheticSection::ReadOnlyCopies, &mut copies.read_only)
            } else {
                (SyntheticSection::Copies, &mut copies.writable)
            };
            let offset = space.allocate(size_of(&largest), alignment_log2);
            copies.places.extend(aliases.iter().map(|&alias| (alias, (synthetic, offset))));
            let kind = program.arch.info().dynamic.copy;
            dynamic_relocations.push(DynamicRelocation {
                kind,
                synthetic,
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

    pub fn space(&self, synthetic: SyntheticSection) -> Space {
        if synthetic == SyntheticSection::ReadOnlyCopies { self.read_only } else { self.writable }
    }
}

/// The linker's own labels share a variable's address by chance, and go on marking the library.
fn is_marker(name: &[u8]) -> bool {
    const MARKERS: [&str; 10] = [
        "__bss_start",
        "__bss_start__",
        "__bss_end__",
        "_bss_end__",
        "__end__",
        "_edata",
        "edata",
        "_end",
        "end",
        "_etext",
    ];
    MARKERS.iter().any(|marker| marker.as_bytes() == name)
        || name.starts_with(b"__start_")
        || name.starts_with(b"__stop_")
}

fn place_of(entry: &Sym) -> (u64, u16) {
    (entry.value(), entry.section_index())
}

/// The definitions that the link takes from a library, by their places in it.
fn by_address(files: &FileList, symbols: &Symbols, library: FileId) -> Map<(u64, u16), Vec<SymbolId>> {
    let mut found: Map<_, Vec<_>> = Map::default();
    for (id, entry) in symbols.spans.ids(library).zip(files[library].symbols) {
        if symbols[id].has_any(SymbolFlags::SHARED) {
            found.entry(place_of(entry)).or_default().push(id);
        }
    }
    found
}

fn is_read_only(file: &File, address: u64) -> bool {
    let segments = widen::program_headers(file.input.bytes).unwrap_or_default();
    format::is_read_only(&segments, address)
}
