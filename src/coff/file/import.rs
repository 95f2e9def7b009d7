//! What an image can import from a DLL.
//!
//! The loader stores the address of each import in a slot of the import address table (IAT). Code that was
//! told of the import reads the slot, which is the symbol `__imp_NAME`. Other code calls `NAME`, a thunk that
//! jumps through the slot.
//!
//! An import library has a member for each export of its DLL. Microsoft's are *short imports*, which only name it.
//! For GNU's, see [`super::long_import`].

use std::borrow::Cow;

use object::read::coff::{self, ImportFile, ImportType};
use object::read::pe::{ExportTarget, PeFile64};
use object::{LittleEndian as LE, pe};

use super::object::machine_of;
use crate::base::diag::{Error, Result};
use crate::base::sys::Bytes;
use crate::base::text::{Text, join};
use crate::input::InputId;

#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub source: InputId<'a>,
    pub dll: Text<'a>,
    /// The plain name of its symbol, without `__imp_`.
    pub symbol: Text<'a>,
    pub name: ImportName<'a>,
    pub kind: ImportType,
}

/// How the loader finds an import in the DLL.
#[derive(Clone, Copy)]
pub enum ImportName<'a> {
    Ordinal(u16),
    /// The number is a *hint*: a guess at the name's place in the DLL's list of names.
    Name(Text<'a>, u16),
}

impl<'a> Import<'a> {
    pub fn parse(source: InputId<'a>, bytes: Bytes<'a>) -> Result<Self> {
        let damaged = |error| Error::bad_file(source, format_args!("damaged import: {error}"));
        let header = pe::ImportObjectHeader::parse(bytes, &mut 0).map_err(damaged)?;
        machine_of(source, header.machine.get(LE))?;
        let file = ImportFile::parse(bytes).map_err(damaged)?;
        let name = match file.import() {
            coff::ImportName::Ordinal(ordinal) => ImportName::Ordinal(ordinal),
            coff::ImportName::Name(name) => ImportName::Name(name.into(), header.ordinal_or_hint.get(LE)),
        };
        Ok(Self {
            source,
            dll: file.dll().into(),
            symbol: file.symbol().into(),
            name,
            kind: file.import_type(),
        })
    }

    /// The name of its slot and, unless it is for data, the plain name.
    pub fn defined_names(&self) -> Vec<Cow<'a, [u8]>> {
        let mut names = vec![Cow::Owned(join!("__imp_", self.symbol).into())];
        if self.kind != ImportType::Data {
            names.push(Cow::Borrowed(&**self.symbol));
        }
        names
    }
}

/// MinGW links against a DLL itself, where there is no import library.
pub fn exports_of_dll<'a>(source: InputId<'a>, bytes: Bytes<'a>) -> Result<Vec<Import<'a>>> {
    let damaged = |error| Error::bad_file(source, format_args!("not a DLL for x86-64: {error}"));
    let file = PeFile64::parse(bytes).map_err(damaged)?;
    machine_of(source, file.nt_headers().file_header.machine.get(LE))?;
    let Some(table) = file.export_table().map_err(damaged)? else { return Ok(Vec::new()) };
    let dll = table.name_from_pointer(table.directory().name.get(LE)).map_err(damaged)?.into();
    let is_data = |address| {
        let section = file.section_table().section_containing(address);
        section.is_none_or(|section| section.characteristics.get(LE) & pe::IMAGE_SCN_MEM_EXECUTE == 0)
    };
    let mut imports = Vec::new();
    for export in table.exports().map_err(damaged)? {
        let Some(name) = export.name else { continue };
        let kind = match export.target {
            ExportTarget::Address(address) if is_data(address) => ImportType::Data,
            _ => ImportType::Code,
        };
        imports.push(Import {
            source,
            dll,
            symbol: name.into(),
            name: ImportName::Name(name.into(), 0),
            kind,
        });
    }
    Ok(imports)
}
