//! The bytes and relocations of a section that the linker makes. Later phases treat it like any other.

use object::{LittleEndian as LE, U16, U32};

use crate::coff::arch::{Assembler, Machine, Referent};
use crate::coff::file::Relocation;
use crate::coff::symbol::{Location, SymbolId};
use crate::passes::graph::SectionId;

pub struct SectionBuilder {
    pub machine: Machine,
    pub id: SectionId,
    /// It stands for the section's first byte.
    pub start: SymbolId,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl SectionBuilder {
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn end(&self) -> Location {
        Location { section: self.id, offset: self.size() }
    }

    /// Names the place where the next bytes will go.
    pub fn here(&self) -> Referent {
        Referent { symbol: self.start, addend: self.size() }
    }

    /// Names a place in the section by its offset.
    pub fn at(&self, offset: u32) -> Referent {
        Referent { symbol: self.start, addend: offset }
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn put_u16(&mut self, value: u16) {
        self.put(&value.to_le_bytes());
    }

    pub fn put_u32(&mut self, value: u32) {
        self.put(&value.to_le_bytes());
    }

    pub fn put_u64(&mut self, value: u64) {
        self.put(&value.to_le_bytes());
    }

    /// Appends a string and the zero that ends it, and gives the string's place.
    pub fn put_string(&mut self, text: &[u8]) -> Referent {
        let place = self.here();
        self.put(text);
        self.put(&[0]);
        place
    }

    pub fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    /// Pads code with traps.
    pub fn align_code(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), self.machine.info().trap);
    }

    pub fn put_rva(&mut self, referent: impl Into<Referent>) {
        self.put_relocated(self.machine.info().rva_relocation, referent.into());
    }

    pub fn put_address(&mut self, referent: Referent) {
        self.relocations.push(own_relocation(
            self.size(),
            self.machine.info().address_relocation,
            referent.symbol,
        ));
        self.put_u64(referent.addend.into());
    }
}

impl Assembler for SectionBuilder {
    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn put_relocated(&mut self, relocation_type: u16, referent: Referent) {
        self.relocations.push(own_relocation(self.size(), relocation_type, referent.symbol));
        self.put_u32(referent.addend);
    }
}

/// A relocation in one of the linker's own sections, which holds a symbol's id in place of an index.
pub fn own_relocation(offset: u32, relocation_type: u16, symbol: SymbolId) -> Relocation {
    Relocation {
        virtual_address: U32::new(LE, offset),
        symbol_table_index: U32::new(LE, symbol.0),
        typ: U16::new(LE, relocation_type),
    }
}
