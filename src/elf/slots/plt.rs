//! Which symbols have entries in the procedure linkage table, and where those lie.

use crate::elf::arch::{Arch, PltSizes, Protection};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::symbol::SymbolId;

/// The address of `.dynamic`, and two words for the loader.
const RESERVED_SLOTS: u64 = 3;

#[derive(Default)]
pub struct Plt {
    /// The symbols that the loader binds, and then the IFUNCs, whose resolvers may call the others.
    pub symbols: Vec<SymbolId>,
    pub bound_count: usize,
    pub protection: Protection,
    class: ElfClass,
    sizes: PltSizes,
    has_slots: bool,
}

impl Plt {
    /// `is_named` says that a symbol marks `.got.plt`, which must then exist even without entries.
    pub fn new(
        arch: &dyn Arch,
        protection: Protection,
        bound: Vec<SymbolId>,
        ifuncs: Vec<SymbolId>,
        is_named: bool,
    ) -> Self {
        let mut sizes = arch.plt_sizes(protection);
        // The header only serves lazy binding.
        if bound.is_empty() {
            sizes.header = 0;
        }
        let bound_count = bound.len();
        let symbols = [bound, ifuncs].concat();
        Self {
            has_slots: is_named || !symbols.is_empty(),
            symbols,
            bound_count,
            protection,
            class: arch.info().class,
            sizes,
        }
    }

    pub fn size(&self, synthetic: SyntheticSection) -> u64 {
        let count = self.symbols.len() as u64;
        match synthetic {
            SyntheticSection::Plt => self.sizes.header + count * self.sizes.entry,
            SyntheticSection::PltSec => count * self.sizes.second_entry,
            SyntheticSection::GotPlt if self.has_slots => self.class.word_size() * (RESERVED_SLOTS + count),
            SyntheticSection::PltRelocations => count * self.class.relocation_size(),
            _ => 0,
        }
    }

    /// Where a call to the `index`th symbol goes.
    #[inline]
    pub fn call_target(&self, index: u32) -> (SyntheticSection, u64) {
        if self.sizes.second_entry == 0 {
            (SyntheticSection::Plt, self.entry_offset(index))
        } else {
            (SyntheticSection::PltSec, u64::from(index) * self.sizes.second_entry)
        }
    }

    /// `--stable-layout` leaves entries that nothing calls. Each repeats the next symbol.
    pub fn is_vacant(&self, index: u32) -> bool {
        self.symbols.get(index as usize + 1) == Some(&self.symbols[index as usize])
    }

    /// The offset of the `index`th entry in `.plt`.
    #[inline]
    pub fn entry_offset(&self, index: u32) -> u64 {
        self.sizes.header + u64::from(index) * self.sizes.entry
    }

    /// The offset of the `index`th entry's slot in `.got.plt`.
    pub fn slot_offset(&self, index: u32) -> u64 {
        self.class.word_size() * (RESERVED_SLOTS + u64::from(index))
    }
}
