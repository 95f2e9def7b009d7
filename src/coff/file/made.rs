//! Small objects that held makes itself.

use object::write::{self, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, pe,
};

use crate::base::diag::{Error, Result};
use crate::coff::arch::Machine;
use crate::input::InputId;

pub const CODE: u32 = pe::IMAGE_SCN_CNT_CODE | pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_MEM_READ;
pub const READ_ONLY: u32 = pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ;
pub const WRITABLE: u32 = READ_ONLY | pe::IMAGE_SCN_MEM_WRITE;

pub struct ObjectBuilder {
    object: write::Object<'static>,
    machine: Machine,
}

impl ObjectBuilder {
    pub fn new(machine: Machine) -> Self {
        let object = write::Object::new(BinaryFormat::Coff, machine.info().architecture, Endianness::Little);
        Self { object, machine }
    }
    pub fn section(
        &mut self,
        name: &str,
        characteristics: u32,
        alignment: u64,
        contents: &[u8],
    ) -> SectionId {
        let id = self.object.add_section(Vec::new(), name.into(), SectionKind::Data);
        self.object.section_mut(id).flags = SectionFlags::Coff { characteristics };
        self.object.append_section_data(id, contents, alignment);
        id
    }

    pub fn external(&mut self, name: impl AsRef<[u8]>, section: SymbolSection, value: u64) -> SymbolId {
        self.object.add_symbol(Symbol {
            name: name.as_ref().into(),
            value,
            size: 0,
            kind: SymbolKind::Data,
            scope: SymbolScope::Linkage,
            weak: false,
            section,
            flags: SymbolFlags::None,
        })
    }

    pub fn start_of(&mut self, section: SectionId) -> SymbolId {
        self.object.section_symbol(section)
    }

    /// `typ` is that of a 32-bit field, which is to lead to `symbol` itself.
    pub fn relocate(&mut self, section: SectionId, offset: u32, typ: u16, symbol: SymbolId) {
        // The crate counts a distance from the field's start, and COFF from its end.
        let addend = if typ == self.machine.info().distance_relocation { -4 } else { 0 };
        let relocation =
            Relocation { offset: offset.into(), symbol, addend, flags: RelocationFlags::Coff { typ } };
        self.object.add_relocation(section, relocation).expect("the field is in the section");
    }

    pub fn relocate_rva(&mut self, section: SectionId, offset: u32, symbol: SymbolId) {
        self.relocate(section, offset, self.machine.info().rva_relocation, symbol);
    }

    pub fn finish(self) -> Vec<u8> {
        self.object.write().expect("COFF can hold such an object")
    }
}

/// `-b binary`: the file as one section, between `_binary_NAME_start` and `_binary_NAME_end`.
pub fn from_raw_data(machine: Machine, id: InputId, bytes: &[u8]) -> Result<Vec<u8>> {
    if bytes.len() > i32::MAX as usize {
        return Err(Error::bad_file(id, "an image cannot hold more than 2 GiB"));
    }
    let mut builder = ObjectBuilder::new(machine);
    let data = SymbolSection::Section(builder.section(".data", WRITABLE, 8, bytes));
    let size = bytes.len() as u64;
    builder.external(id.raw_data_symbol("start"), data, 0);
    builder.external(id.raw_data_symbol("end"), data, size);
    builder.external(id.raw_data_symbol("size"), SymbolSection::Absolute, size);
    Ok(builder.finish())
}
