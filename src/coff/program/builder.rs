//! The bytes and relocations of a section that the linker makes. Later phases treat it like any other.

use object::{LittleEndian as LE, U16, U32, pe};

use crate::coff::file::Relocation;
use crate::coff::symbol::{Location, SymbolId};
use crate::passes::graph::SectionId;

pub struct SectionBuilder {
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

    /// Gives its offset.
    pub fn put_string(&mut self, text: &[u8]) -> u32 {
        let offset = self.size();
        self.put(text);
        self.put(&[0]);
        offset
    }

    pub fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    /// Appends a field that a relocation of this type fills.
    pub fn relocated(&mut self, kind: u16, symbol: SymbolId, addend: u32) {
        self.relocations.push(Relocation {
            virtual_address: U32::new(LE, self.size()),
            symbol_table_index: U32::new(LE, symbol.0),
            typ: U16::new(LE, kind),
        });
        if kind == pe::IMAGE_REL_AMD64_ADDR64 { self.put_u64(addend.into()) } else { self.put_u32(addend) }
    }

    pub fn put_rva(&mut self, symbol: SymbolId, addend: u32) {
        self.relocated(pe::IMAGE_REL_AMD64_ADDR32NB, symbol, addend);
    }

    /// An instruction that ends in the distance to a symbol.
    pub fn put_relative(&mut self, opcode: &[u8], symbol: SymbolId, addend: u32) {
        self.put(opcode);
        self.relocated(pe::IMAGE_REL_AMD64_REL32, symbol, addend);
    }
}
