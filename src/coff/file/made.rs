//! Small objects that held makes itself.

use object::write::{self, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, pe,
};

use crate::base::diag::{Error, Result};
use crate::input::InputId;

pub const CODE: u32 = pe::IMAGE_SCN_CNT_CODE | pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_MEM_READ;
pub const READ_ONLY: u32 = pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ;
pub const WRITABLE: u32 = READ_ONLY | pe::IMAGE_SCN_MEM_WRITE;

pub struct ObjectBuilder(write::Object<'static>);

impl Default for ObjectBuilder {
    fn default() -> Self {
        Self(write::Object::new(BinaryFormat::Coff, Architecture::X86_64, Endianness::Little))
    }
}

impl ObjectBuilder {
    pub fn section(
        &mut self,
        name: &str,
        characteristics: u32,
        alignment: u64,
        contents: &[u8],
    ) -> SectionId {
        let id = self.0.add_section(Vec::new(), name.into(), SectionKind::Data);
        self.0.section_mut(id).flags = SectionFlags::Coff { characteristics };
        self.0.append_section_data(id, contents, alignment);
        id
    }

    pub fn external(&mut self, name: impl AsRef<[u8]>, section: SymbolSection, value: u64) -> SymbolId {
        self.0.add_symbol(Symbol {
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
        self.0.section_symbol(section)
    }

    /// `typ` is that of a 32-bit field, which is to lead to `symbol` itself.
    pub fn relocate(&mut self, section: SectionId, offset: u32, typ: u16, symbol: SymbolId) {
        // The crate counts a distance from the field's start, and COFF from its end.
        let addend = if typ == pe::IMAGE_REL_AMD64_REL32 { -4 } else { 0 };
        let relocation =
            Relocation { offset: offset.into(), symbol, addend, flags: RelocationFlags::Coff { typ } };
        self.0.add_relocation(section, relocation).expect("the field is in the section");
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.write().expect("COFF can hold such an object")
    }
}

/// `-b binary`: the file as one section, between `_binary_NAME_start` and `_binary_NAME_end`.
pub fn from_raw_data(id: InputId, bytes: &[u8]) -> Result<Vec<u8>> {
    if bytes.len() > i32::MAX as usize {
        return Err(Error::bad_file(id, "an image cannot hold more than 2 GiB"));
    }
    let mut builder = ObjectBuilder::default();
    let data = SymbolSection::Section(builder.section(".data", WRITABLE, 8, bytes));
    let size = bytes.len() as u64;
    builder.external(id.raw_data_symbol("start"), data, 0);
    builder.external(id.raw_data_symbol("end"), data, size);
    builder.external(id.raw_data_symbol("size"), SymbolSection::Absolute, size);
    Ok(builder.finish())
}
