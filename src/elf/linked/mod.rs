//! A link in which everything has an address.

mod layout;
mod output_section;
mod slack;
mod slot_addresses;
mod thunk_section;

use super::model::record::SymbolRecord;
use super::model::section_address::SectionAddress;
use super::model::synthetic_section::SyntheticSection;
use super::program::Program;
use super::select::Selection;
use super::slots::Slots;
use super::symbol::{Symbol, SymbolFlags};
use super::{internal, unwind};
use crate::base::text::{BString, Text, join};
use crate::cli::value;
use crate::passes::graph::SectionId;

pub use super::model::format::SegmentFields as Segment;
pub use layout::{ComputedValue, Layout, RegionUse, TlsBlock};
pub use output_section::{Member, Members, OutputSection, Run, RunContents};
pub use slack::{Filler, Slack, Stretch};
pub use thunk_section::{Callee, ThunkSection, ThunkSections};

#[derive(Clone, Copy)]
pub struct Linked<'a> {
    pub program: &'a Program<'a>,
    pub selection: &'a Selection<'a>,
    pub slots: &'a Slots,
    pub layout: &'a Layout<'a>,
}

impl<'a> Linked<'a> {
    pub fn output_path(&self) -> Text<'a> {
        self.program.config.common.output_path.or(self.program.scripts.output).unwrap_or("a.out".into())
    }

    pub fn debug_file_path(&self) -> Option<BString> {
        let path = self.program.config.output.separate_debug_file?;
        Some(if path.is_empty() { join!(self.output_path(), ".dbg") } else { path.into() })
    }

    /// A folded section has the address of its survivor.
    #[inline(always)]
    pub fn address(&self, section: SectionId) -> SectionAddress<'a> {
        self.layout.address(section)
    }

    pub fn synthetic_address(&self, synthetic: SyntheticSection) -> SectionAddress<'a> {
        self.address(synthetic.section())
    }

    /// The address of a symbol in an ordinary section, plus `addend`.
    #[inline(always)]
    pub fn in_section(&self, symbol: &Symbol, addend: i64) -> u64 {
        let address = self.address(symbol.section);
        // With a section symbol, the addend is what names the byte, so it has to move with that byte.
        if address.offset_map().is_some() && symbol.has_any(SymbolFlags::SECTION) {
            return address.at(symbol.value.wrapping_add_signed(addend));
        }
        address.at(symbol.value).wrapping_add_signed(addend)
    }

    /// The address that the program knows a symbol by, plus `addend`. `None` if that is in no piece.
    #[inline(always)]
    pub fn target(&self, symbol: &Symbol, addend: i64) -> Option<u64> {
        if !symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS) {
            return Some(self.in_section(symbol, addend));
        }
        if symbol.has_any(SymbolFlags::SHARED | SymbolFlags::IFUNC)
            && let Some(address) = self.canonical_address(symbol)
        {
            return Some(address.wrapping_add_signed(addend));
        }
        self.location(symbol, addend)
    }

    /// As [`Self::target`], for the definition itself, and never a PLT entry or a copy.
    #[inline]
    pub fn location(&self, symbol: &Symbol, addend: i64) -> Option<u64> {
        if symbol.has_any(SymbolFlags::MERGED) {
            let (section, offset) = self.selection.piece(&self.program.sections, symbol, addend)?;
            return Some(self.address(section).at(offset));
        }
        if symbol.has_any(SymbolFlags::IN_EH_FRAME) {
            let offset = symbol.value.wrapping_add_signed(addend) as i64;
            let bias = unwind::offset_from_record(self.program.sections[symbol.section].data, offset);
            return Some(self.address(symbol.section).start().wrapping_add_signed(bias));
        }
        if symbol.section().is_some() {
            return Some(self.in_section(symbol, addend));
        }
        let base = if symbol.has_any(SymbolFlags::COMPUTED) {
            self.layout.computed[symbol.computed_index()].value
        } else {
            symbol.value
        };
        Some(base.wrapping_add_signed(addend))
    }

    /// The offset of a thread-local symbol from `base`. One that nothing defines is at the base.
    pub fn offset_from(&self, base: u64, symbol: &Symbol, addend: i64) -> Option<u64> {
        let base = if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::DISCARDED | SymbolFlags::SHARED) {
            0
        } else {
            base
        };
        Some(self.location(symbol, addend)?.wrapping_sub(base))
    }

    pub fn size_of(&self, symbol: &Symbol) -> u64 {
        if symbol.has_any(SymbolFlags::COMPUTED) {
            return self.program.symbols.computed[symbol.computed_index()].size;
        }
        let declared_size = || self.program.entry_of(symbol.definition).size();
        let Some(id) = symbol.section() else { return declared_size() };
        let section = &self.program.sections[id];
        // A common symbol is as large as the largest of its name.
        if symbol.has_any(SymbolFlags::SECTION) || section.is_common() {
            return self.address(id).size_of(0, section.size);
        }
        self.address(id).size_of(symbol.value, declared_size())
    }

    /// The address of the symbol of that name, if the output defines it.
    pub fn address_named(&self, name: &[u8]) -> Option<u64> {
        let symbol = &self.program.symbols[self.program.find(name)?];
        if symbol.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED | SymbolFlags::DISCARDED) {
            return None;
        }
        self.location(symbol, 0)
    }

    /// `None` if the entry point is neither a defined symbol nor a number.
    pub fn entry_point(&self) -> Option<u64> {
        let Some(entry) = internal::entry(self.program.config, &self.program.scripts) else {
            return Some(0);
        };
        self.address_named(entry).or_else(|| value::number(entry).ok())
    }
}
