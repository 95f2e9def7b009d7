//! What the live relocations ask of the synthetic sections.

use bitflags::bitflags;

use super::piece_marks::PieceMarks;
use crate::base::par::{self, SharedFlags};
use crate::elf::arch::RelocationError;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::Relocation;
use crate::elf::route::Refusal;
use crate::elf::section::{Section, Sections};
use crate::elf::symbol::{SymbolId, Symbols};
use crate::passes::graph::SectionId;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Need: u16 {
        /// Something live refers to a symbol that no object defines.
        const USED = 1;
        /// Some such reference is not weak.
        const REQUIRED = 1 << 1;
        const PLT = 1 << 2;
        /// An address in the output must stand for it: that of a copy, or of its PLT entry.
        const COPY_OR_CANONICAL_PLT = 1 << 3;
        const GOT = 1 << 4;
        const GOTTPOFF = 1 << 5;
        const TLSGD = 1 << 6;
        const TLSDESC = 1 << 7;
    }
}

/// A section with words to which the loader adds the base address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RelativeRelocations {
    pub section: SectionId,
    pub count: u32,
    /// How many of them RELR can name.
    pub aligned: u32,
}

impl RelativeRelocations {
    #[inline]
    pub fn is_aligned(class: ElfClass, section: &Section, relocation: Relocation) -> bool {
        let word_size = class.word_size();
        section.alignment() >= word_size && relocation.offset & (word_size - 1) == 0
    }
}

/// A word that the loader fills with a symbol's address or size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SymbolicRelocation {
    pub symbol: SymbolId,
    pub section: SectionId,
    pub offset: u64,
    pub addend: i64,
    pub kind: u32,
}

/// A relocation that cannot be applied.
#[derive(Clone, Copy)]
pub struct BadRelocation {
    pub section: SectionId,
    pub relocation: Relocation,
    pub cause: Cause,
}

impl BadRelocation {
    /// The definition that it refers to. `None` if the file has no such symbol.
    pub fn symbol(&self, sections: &Sections, symbols: &Symbols) -> Option<SymbolId> {
        let file_symbols = symbols.of(sections[self.section].file);
        Some(file_symbols.get(self.relocation.symbol as usize)?.definition)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Undefined,
    Discarded,
    Refused(Refusal),
    /// The library binds to its own definition, so a copy or a canonical PLT entry would be a second address.
    Protected,
    CopyForbidden,
    RelocationError(RelocationError),
}

#[derive(Default)]
pub struct ScanResults {
    /// The symbols with any [`Need`].
    pub symbols_with_needs: Vec<SymbolId>,
    pub relative_relocations: Vec<RelativeRelocations>,
    pub imports: Vec<SymbolicRelocation>,
    pub bad_relocations: Vec<BadRelocation>,
    pub needs_tlsld: bool,
}

pub struct Needs {
    flags: SharedFlags,
    /// Each list is sorted.
    pub results: ScanResults,
    pub pieces: PieceMarks,
}

impl Needs {
    pub fn new(symbol_count: usize, pieces: PieceMarks) -> Self {
        Self { flags: SharedFlags::new(symbol_count), results: ScanResults::default(), pieces }
    }

    #[inline]
    pub fn of(&self, symbol: SymbolId) -> Need {
        Need::from_bits_retain(self.flags.get(symbol.index()))
    }

    /// Adds a need, and returns those that the symbol had before. Of all who raise a need, just one finds it missing.
    #[inline]
    pub fn raise(&self, symbol: SymbolId, need: Need, results: &mut ScanResults) -> Need {
        let before = Need::from_bits_retain(self.flags.raise(symbol.index(), need.bits()));
        if before.is_empty() && !need.is_empty() {
            results.symbols_with_needs.push(symbol);
        }
        before
    }

    /// For symbols that turn out to be too far away to do without.
    pub fn add_got_slots(&mut self, symbols: &[SymbolId]) {
        let mut results = ScanResults::default();
        for &symbol in symbols {
            self.raise(symbol, Need::GOT, &mut results);
        }
        self.gather(vec![results]);
    }

    /// Joins the workers' results, and sorts them so that it does not show which worker found what.
    pub fn gather(&mut self, all: Vec<ScanResults>) {
        let ScanResults { symbols_with_needs, relative_relocations, imports, bad_relocations, needs_tlsld } =
            &mut self.results;
        for results in all {
            symbols_with_needs.extend(results.symbols_with_needs);
            relative_relocations.extend(results.relative_relocations);
            imports.extend(results.imports);
            bad_relocations.extend(results.bad_relocations);
            *needs_tlsld |= results.needs_tlsld;
        }
        par::join(|| par::sort(relative_relocations), || (par::sort(symbols_with_needs), par::sort(imports)));
        let key = |bad_relocation: &BadRelocation| (bad_relocation.section, bad_relocation.relocation);
        bad_relocations.sort_by_key(key);
        // A CIE is scanned once for each of its functions.
        bad_relocations.dedup_by_key(|bad_relocation| key(bad_relocation));
    }
}
