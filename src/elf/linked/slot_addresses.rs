//! The addresses of GOT slots, PLT entries and copies, and what the slots hold.

use super::Linked;
use super::thunk_section::Callee;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::route::GotEntry;
use crate::elf::slots::Value;
use crate::elf::symbol::{Symbol, SymbolFlags};

impl Linked<'_> {
    #[inline]
    pub fn address_in(&self, (synthetic, offset): (SyntheticSection, u64)) -> u64 {
        self.synthetic_address(synthetic).at(offset)
    }

    /// What `_GLOBAL_OFFSET_TABLE_` names: `GOT` in the psABIs.
    pub fn got_base(&self) -> u64 {
        self.synthetic_address(self.program.arch.info().got_base).start()
    }

    #[inline]
    pub fn slot_address(&self, symbol: &Symbol, kind: GotEntry) -> u64 {
        self.synthetic_address(SyntheticSection::Got).at(self.slots.got_offset(symbol, kind))
    }

    #[inline]
    pub fn plt_address(&self, symbol: &Symbol) -> u64 {
        self.address_in(self.slots.plt_entry(symbol))
    }

    /// The address of the canonical PLT entry or of the copy, if the symbol has one.
    pub fn canonical_address(&self, symbol: &Symbol) -> Option<u64> {
        Some(self.address_in(self.slots.canonical_place(symbol)?))
    }

    pub fn callee_address(&self, (id, addend): Callee) -> u64 {
        let symbol = &self.program.symbols[id];
        if symbol.has_any(SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC) {
            self.plt_address(symbol).wrapping_add_signed(addend)
        } else {
            self.target(symbol, addend).unwrap_or(0)
        }
    }

    pub fn value_of(&self, value: Value) -> u64 {
        let symbols = &self.program.symbols;
        let tls = self.layout.tls;
        let word = match value {
            Value::Number(number) => Some(number as u64),
            Value::Address(id) => self.target(&symbols[id], 0),
            Value::ModuleOffset(id) => self.offset_from(tls.start, &symbols[id], 0),
            Value::ThreadOffset(id) => self.offset_from(tls.pointer, &symbols[id], 0),
            Value::DynamicTable if self.program.is_dynamic => {
                Some(self.synthetic_address(SyntheticSection::Dynamic).start())
            }
            Value::DynamicTable => None,
        };
        word.unwrap_or(0)
    }
}
