//! Writes the procedure linkage table, with its slots and their relocations.

use super::dynamic_symbols::DynamicSymbols;
use crate::elf::arch::{PltBase, PltEntry, RelocationError};
use crate::elf::linked::Linked;
use crate::elf::model::format::Relocation;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::slots::Value;
use crate::elf::symbol::SymbolId;

pub fn write(
    linked: Linked,
    dynamic_symbols: &DynamicSymbols,
    synthetic: SyntheticSection,
    out: &mut Vec<u8>,
) -> Result<(), RelocationError> {
    let arch = linked.program.arch;
    let class = linked.program.class;
    let plt = &linked.slots.plt;
    let entries = linked.synthetic_address(SyntheticSection::Plt);
    let slots = linked.synthetic_address(SyntheticSection::GotPlt);
    let base = PltBase { address: entries.start(), slots: slots.start(), protection: plt.protection };
    match synthetic {
        SyntheticSection::Plt if plt.bound_count > 0 => arch.write_plt_header(out, &base)?,
        SyntheticSection::GotPlt => {
            // The loader fills the second and the third word.
            for word in [linked.value_of(Value::DynamicTable), 0, 0] {
                class.put_word(out, word);
            }
        }
        _ => {}
    }
    for (index, &id) in (0..).zip(&plt.symbols) {
        let entry = PltEntry {
            index,
            address: entries.at(plt.entry_offset(index)),
            slot: slots.at(plt.slot_offset(index)),
        };
        match synthetic {
            SyntheticSection::Plt => arch.write_plt_entry(out, &base, entry)?,
            SyntheticSection::PltSec => {
                let address = linked.address_in(plt.call_target(index));
                arch.write_second_plt_entry(out, PltEntry { address, ..entry })?;
            }
            // Without addends, an IFUNC's slot has to name the resolver.
            SyntheticSection::GotPlt if !class.has_addends() && index as usize >= plt.bound_count => {
                class.put_word(out, relocation(linked, dynamic_symbols, id, entry).addend as u64);
            }
            SyntheticSection::GotPlt => class.put_word(out, arch.unbound_slot(&base, entry)),
            _ => class.put_relocation(out, relocation(linked, dynamic_symbols, id, entry)),
        }
    }
    Ok(())
}

fn relocation(linked: Linked, dynamic_symbols: &DynamicSymbols, id: SymbolId, entry: PltEntry) -> Relocation {
    let kinds = &linked.program.arch.info().dynamic;
    let offset = entry.slot;
    if (entry.index as usize) < linked.slots.plt.bound_count {
        // A program that hooks a function takes the first slot of that name, so a vacant one has none.
        let symbol = if linked.slots.plt.is_vacant(entry.index) { 0 } else { dynamic_symbols.index_of(id) };
        return Relocation { offset, kind: kinds.jump_slot, symbol, addend: 0 };
    }
    let resolver = linked.location(&linked.program.symbols[id], 0).unwrap_or(0);
    Relocation { offset, kind: kinds.irelative, symbol: 0, addend: resolver as i64 }
}
