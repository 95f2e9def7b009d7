//! An entry of the symbol table.

use crate::base::sys::Bytes;
use crate::macho::layout::Layout;
use crate::macho::model::symbol::Location;

#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    pub name: Bytes<'a>,
    pub kind: u8,
    pub section: u8,
    pub description: u16,
    pub value: u64,
}

impl<'a> Entry<'a> {
    pub const SIZE: usize = 16;

    pub fn at(layout: &Layout, name: Bytes<'a>, kind: u8, location: Location) -> Self {
        Self {
            name,
            kind,
            section: layout.section_numbers[location.atom],
            description: 0,
            value: layout.address(location),
        }
    }

    pub fn encode(&self, name_offset: u32) -> [u8; Entry::SIZE] {
        let fields = u128::from(name_offset)
            | u128::from(self.kind) << 32
            | u128::from(self.section) << 40
            | u128::from(self.description) << 48
            | u128::from(self.value) << 64;
        fields.to_le_bytes()
    }
}
