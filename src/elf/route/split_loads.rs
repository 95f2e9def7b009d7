//! Finds the symbols that some code loads from the GOT with instructions that lie apart.
//!
//! On AArch64 a load is a pair of instructions. A compiler may let one first half serve several second halves,
//! so if any use of a symbol is split, none of its pairs may be relaxed.

use crate::base::ids::ParMap;
use crate::base::par::SharedBits;
use crate::elf::arch::Arch;
use crate::elf::file::FileList;
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::Symbols;

/// Returns a bit for each symbol, which is set if some load of it is split.
pub fn find(arch: &dyn Arch, files: &FileList, sections: &Sections, symbols: &Symbols) -> SharedBits {
    let split = SharedBits::new(symbols.all.len());
    if !arch.info().relaxes_pairs {
        return split;
    }
    files.par_map(|file, _| {
        let file_symbols = symbols.of(file);
        let mut add = |index: u32| {
            if let Some(symbol) = file_symbols.get(index as usize) {
                split.insert(symbol.definition.index());
            }
        };
        for id in sections.spans.ids(file) {
            let section = &sections[id];
            if section.has_all(SectionFlags::EXECUTABLE) {
                arch.find_split_got_loads(section.data, section.relocations, &mut add);
            }
        }
    });
    split
}
