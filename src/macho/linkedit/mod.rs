//! `__LINKEDIT`: the tables that dyld and tools read, and that no code refers to.

mod chained;
mod code_tables;
pub mod debug_map;
mod exports;
pub mod fixups;
mod nlist;
mod opcodes;
pub mod signature;
mod symbol_table;

use std::ops::Range;

use super::layout::Placed;
use super::model::symbol::SymbolFlags;
use crate::base::diag::{Error, Result};
use crate::base::par;
pub use chained::find_unchainable;
use debug_map::DebugPaths;
use fixups::{Fixup, Value};
pub use symbol_table::SymbolTable;

/// In the order in which they lie in the file, which `strip` and `codesign` insist on.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Table {
    ChainedFixups,
    Rebases,
    Binds,
    WeakBinds,
    LazyBinds,
    Exports,
    FunctionStarts,
    DataInCode,
    Symbols,
    IndirectSymbols,
    Strings,
    Signature,
}

#[derive(Default)]
pub struct LinkEdit<'a> {
    /// Where each table lies in the file.
    pub places: Vec<(Table, Range<u64>)>,
    /// The offset and the bytes of those that are made already.
    pub made: Vec<(u64, Vec<u8>)>,
    pub symbols: SymbolTable<'a>,
    /// With chained fixups, the address of each pointer and what it is to hold, sorted.
    pub chains: Vec<(u64, u64)>,
    /// For each lazy pointer, the offset of its bind among the lazy ones.
    pub lazy_binds: Vec<u32>,
    /// Whether the image has definitions that dyld chooses among, and whether it uses any.
    pub defines_weak: bool,
    pub binds_to_weak: bool,
}

impl LinkEdit<'_> {
    /// It is empty if the output has no such table.
    pub fn place(&self, table: Table) -> Range<u64> {
        self.places.iter().find(|(other, _)| *other == table).map_or(0..0, |(_, place)| place.clone())
    }

    /// That is the size of the file.
    pub fn end(&self) -> u64 {
        self.places.last().map_or(0, |(_, place)| place.end)
    }
}

pub fn build<'a>(
    placed: &Placed<'_, 'a>,
    fixups: &[Fixup],
    debug_paths: &DebugPaths<'a>,
) -> Result<LinkEdit<'a>> {
    let Placed { program, layout, slots, .. } = placed;
    let config = program.config;
    let mut link_edit = LinkEdit::default();
    let exported = exports::sorted(placed);
    let for_dyld = || {
        let mut tables = Vec::new();
        if slots.is_chained {
            let table;
            (table, link_edit.chains) = chained::encode(placed, fixups);
            tables.push((Table::ChainedFixups, table));
        } else {
            let lazy;
            (lazy, link_edit.lazy_binds) = opcodes::lazy_binds(placed, fixups);
            tables.push((Table::Rebases, opcodes::rebases(placed, fixups)));
            tables.push((Table::Binds, opcodes::binds(placed, fixups)));
            tables.push((Table::WeakBinds, opcodes::weak_binds(placed, fixups, &exported)));
            tables.push((Table::LazyBinds, lazy));
        }
        tables.push((Table::Exports, exports::trie(placed, &exported)));
        if !config.layout.no_function_starts {
            tables.push((Table::FunctionStarts, code_tables::function_starts(placed)));
        }
        if !config.layout.no_data_in_code {
            tables.push((Table::DataInCode, code_tables::data_in_code(placed)));
        }
        tables
    };
    let (tables, symbols) = par::join(for_dyld, || SymbolTable::new(placed, &exported, debug_paths));
    let exports_weak = exported
        .iter()
        .any(|&id| program.symbols[id].has(SymbolFlags::WEAK) && !program.symbols[id].is_imported());
    let is_weak_bind =
        |fixup: &Fixup| matches!(fixup.value, Value::Bind(id, _) if program.symbols[id].is_coalesced());
    link_edit.defines_weak = exports_weak || exported.iter().any(|&id| program.symbols[id].overrides_weak());
    link_edit.binds_to_weak = exports_weak || fixups.iter().any(is_weak_bind);

    let mut end = layout.segments.last().map_or(0, |segment| segment.offset);
    let mut reserve = |table, size: u64| {
        let start = end.next_multiple_of(if table == Table::Signature { signature::ALIGNMENT } else { 1 });
        end = start + size.next_multiple_of(if table == Table::IndirectSymbols { 4 } else { 8 });
        link_edit.places.push((table, start..end));
        start..end
    };
    for (table, bytes) in tables {
        link_edit.made.push((reserve(table, bytes.len() as u64).start, bytes));
    }
    reserve(Table::Symbols, symbols.records_size());
    let indirect = symbols.indirect_symbols(placed);
    link_edit.made.push((reserve(Table::IndirectSymbols, indirect.len() as u64).start, indirect));
    let strings = reserve(Table::Strings, symbols.strings_size);
    if config.signs() {
        reserve(Table::Signature, signature::size(strings.end.next_multiple_of(signature::ALIGNMENT)));
    }
    if link_edit.end() > u32::MAX.into() {
        return Err(Error::Unlinkable(
            "with its symbols, the output would be larger than the 4 GiB that Mach-O allows".into(),
        ));
    }
    link_edit.symbols = symbols;
    Ok(link_edit)
}
