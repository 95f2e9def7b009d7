//! The procedure linkage table, with its slots and their relocations.

use super::slots::Value;
use crate::elf::arch::{self, PltEntry, PltSizes, Protection, RelocationError};
use crate::elf::linked::Linked;
use crate::elf::model::format::{Rela, Relocation, append};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::program::Program;
use crate::elf::symbol::SymbolId;

/// The address of `.dynamic`, and two words for the loader.
const RESERVED_SLOTS: u64 = 3;

#[derive(Default)]
pub struct Plt {
    /// Those that the loader binds, and then the IFUNCs, whose resolvers may call the others.
    pub symbols: Vec<SymbolId>,
    bound_count: usize,
    pub protection: Protection,
    sizes: PltSizes,
    has_slots: bool,
}

impl Plt {
    pub fn new(
        program: &Program,
        protection: Protection,
        bound: Vec<SymbolId>,
        indirect: Vec<SymbolId>,
        is_named: bool,
    ) -> Self {
        let sizes = program.arch.plt_sizes(protection);
        // The header only serves lazy binding.
        let sizes = PltSizes { header: if bound.is_empty() { 0 } else { sizes.header }, ..sizes };
        let (bound_count, symbols) = (bound.len(), [bound, indirect].concat());
        Self { has_slots: is_named || !symbols.is_empty(), symbols, bound_count, protection, sizes }
    }

    pub fn size(&self, table: SyntheticSection) -> u64 {
        let count = self.symbols.len() as u64;
        match table {
            SyntheticSection::Plt => self.sizes.header + count * self.sizes.entry,
            SyntheticSection::PltSec => count * self.sizes.second_entry,
            SyntheticSection::GotPlt if self.has_slots => 8 * (RESERVED_SLOTS + count),
            SyntheticSection::PltRelocations => count * size_of::<Rela>() as u64,
            _ => 0,
        }
    }

    /// Where a call to the `index`th symbol goes.
    #[inline]
    pub fn call_address(&self, linked: &Linked, index: u32) -> u64 {
        match self.sizes.second_entry {
            0 => self.entry(linked, index).address,
            size => linked.table_address(SyntheticSection::PltSec).wrapping_add(u64::from(index) * size),
        }
    }

    #[inline]
    fn entry(&self, linked: &Linked, index: u32) -> PltEntry {
        PltEntry {
            index,
            address: linked
                .table_address(SyntheticSection::Plt)
                .wrapping_add(self.sizes.header + u64::from(index) * self.sizes.entry),
            slot: linked
                .table_address(SyntheticSection::GotPlt)
                .wrapping_add(8 * (RESERVED_SLOTS + u64::from(index))),
        }
    }

    pub fn write(
        &self,
        linked: Linked,
        table: SyntheticSection,
        out: &mut Vec<u8>,
    ) -> Result<(), RelocationError> {
        let (arch, protection) = (linked.program.arch, self.protection);
        let plt = arch::Plt {
            address: linked.table_address(SyntheticSection::Plt),
            slots: linked.table_address(SyntheticSection::GotPlt),
            protection,
        };
        match table {
            SyntheticSection::Plt if self.bound_count > 0 => arch.write_plt_header(out, &plt)?,
            SyntheticSection::GotPlt => {
                append(out, [Value::DynamicTable.resolve(linked), 0, 0].map(u64::to_le_bytes))
            }
            _ => {}
        }
        for (index, &id) in (0..).zip(&self.symbols) {
            let entry = self.entry(&linked, index);
            match table {
                SyntheticSection::Plt => arch.write_plt_entry(out, &plt, entry)?,
                SyntheticSection::PltSec => arch.write_second_plt_entry(
                    out,
                    PltEntry { address: self.call_address(&linked, index), ..entry },
                )?,
                SyntheticSection::GotPlt => append(out, arch.unbound_slot(&plt, entry).to_le_bytes()),
                _ => append(out, Rela::from(self.relocation(linked, id, entry))),
            }
        }
        Ok(())
    }

    fn relocation(&self, linked: Linked, id: SymbolId, entry: PltEntry) -> Relocation {
        let (kinds, offset) = (&linked.program.arch.info().dynamic, entry.slot);
        if (entry.index as usize) < self.bound_count {
            return Relocation {
                offset,
                kind: kinds.plt_slot,
                symbol: linked.tables.dynamic_symbols.index_of(id),
                addend: 0,
            };
        }
        let resolver = linked.location(&linked.program.symbols[id], 0).unwrap_or(0);
        Relocation { offset, kind: kinds.indirect, symbol: 0, addend: resolver as i64 }
    }
}
