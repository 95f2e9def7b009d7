//! What an import library or a DLL offers: short imports, GNU's long ones, or the DLL's own exports.

use std::fmt;

use foldhash::HashMap;
use object::pe;
use object::read::archive::{ArchiveFile, ArchiveOffset};

use super::coff::Object;
use super::image::{Image, Lookup};
use crate::bytes::{Bytes, Name, c_string, text, u16_at, u64_at};

const SHORT_IMPORT: [u8; 6] = [0, 0, 0xff, 0xff, 0, 0];

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Import {
    pub dll: Name,
    pub lookup: Lookup,
    /// `IMPORT_OBJECT_CODE`, `_DATA` or `_CONST`.
    pub kind: u16,
}

impl fmt::Display for Import {
    /// As `Image::import_at` has it.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {:?}", self.dll.to_ascii_lowercase(), self.lookup)
    }
}

pub enum Library {
    /// With the offset of the first member that defines each name.
    Archive(Bytes, HashMap<Bytes, u64>),
    /// By the names of their exports.
    Imports(HashMap<Name, Import>),
}

impl Library {
    pub fn open(bytes: Bytes, file_name: Name) -> Option<Self> {
        if bytes.starts_with(b"MZ") {
            return Some(Self::Imports(offers_of_dll(&Image::read(bytes), file_name)));
        }
        let mut index = HashMap::default();
        for symbol in ArchiveFile::parse(bytes).ok()?.symbols().ok()??.map_while(Result::ok) {
            let name = symbol.name();
            if name.starts_with(b"__imp_") || name.starts_with(b"_head_") || name.ends_with(b"_iname") {
                index.entry(name).or_insert(symbol.offset().0);
            }
        }
        Some(Self::Archive(bytes, index))
    }

    /// The names that have a slot, without `__imp_`.
    pub fn names(&self) -> Vec<Name> {
        match self {
            Self::Archive(_, index) => {
                index.keys().filter_map(|name| name.strip_prefix(b"__imp_")).map(text).collect()
            }
            Self::Imports(imports) => imports.keys().copied().collect(),
        }
    }

    pub fn imports(&self) -> impl Iterator<Item = Import> {
        self.names().into_iter().filter_map(|name| self.import(&format!("__imp_{name}")))
    }

    /// `slot` starts with `__imp_`.
    pub fn import(&self, slot: &str) -> Option<Import> {
        if let Self::Imports(imports) = self {
            return imports.get(&slot["__imp_".len()..]).copied();
        }
        let member = self.member(slot)?;
        if member.starts_with(&SHORT_IMPORT) {
            return Some(short_import(member));
        }
        let object = Object::parse(member, "", 0)?;
        let dll = self.dll_of(&object)?;
        let entry = u64_at(object.section_named(".idata$5")?.data, 0);
        let lookup = if entry & pe::IMAGE_ORDINAL_FLAG64 != 0 {
            Lookup::Ordinal(entry as u16)
        } else {
            Lookup::Name(text(c_string(object.section_named(".idata$6")?.data, 2)))
        };
        let has_thunk = object.sections.iter().any(|section| section.is_code() && section.size > 0);
        Some(Import {
            dll,
            lookup,
            kind: if has_thunk { pe::IMPORT_OBJECT_CODE } else { pe::IMPORT_OBJECT_DATA },
        })
    }

    /// A long import names its DLL's head, whose descriptor names the tail, which holds the DLL's name.
    pub fn dll_of(&self, import: &Object) -> Option<Name> {
        let to_head = import.section_named(".idata$7")?.relocations.first()?;
        let head = Object::parse(self.member(import.symbols[to_head.symbol].name)?, "", 0)?;
        let to_name = head.section_named(".idata$2").filter(|_| is_head(&head))?.relocation_at(12)?;
        let tail = Object::parse(self.member(head.symbols[to_name.symbol].name)?, "", 0)?;
        Some(text(c_string(tail.section_named(".idata$7")?.data, 0)))
    }

    fn member(&self, name: &str) -> Option<Bytes> {
        let Self::Archive(bytes, index) = self else { return None };
        let member =
            ArchiveFile::parse(*bytes).ok()?.member(ArchiveOffset(*index.get(name.as_bytes())?)).ok()?;
        member.data(*bytes).ok()
    }
}

/// The head of dlltool's delay imports has code, and those members count as plain objects.
pub fn is_head(object: &Object) -> bool {
    let has_code = object.sections.iter().any(|section| section.is_code() && section.size > 0);
    object.section_named(".idata$2").is_some() && !has_code
}

fn short_import(bytes: Bytes) -> Import {
    let strings = Vec::from_iter(bytes[20..].split(|&byte| byte == 0).map(text));
    let bare = strings[0].strip_prefix(['?', '@', '_']).unwrap_or(strings[0]);
    let types = u16_at(bytes, 18);
    let lookup = match types >> 2 & 7 {
        pe::IMPORT_OBJECT_ORDINAL => Lookup::Ordinal(u16_at(bytes, 16)),
        pe::IMPORT_OBJECT_NAME => Lookup::Name(strings[0]),
        pe::IMPORT_OBJECT_NAME_NO_PREFIX => Lookup::Name(bare),
        pe::IMPORT_OBJECT_NAME_UNDECORATE => Lookup::Name(bare.split('@').next().unwrap_or(bare)),
        _ => Lookup::Name(strings[2]),
    };
    Import { dll: strings[1], lookup, kind: types & 3 }
}

fn offers_of_dll(image: &Image, file_name: Name) -> HashMap<Name, Import> {
    let dll = image.export_name().unwrap_or(file_name);
    let mut imports = HashMap::default();
    for export in image.exports() {
        let is_code = export.forwarder.is_some() || image.allows(export.address, pe::IMAGE_SCN_MEM_EXECUTE);
        let kind = if is_code { pe::IMPORT_OBJECT_CODE } else { pe::IMPORT_OBJECT_DATA };
        for name in export.names {
            imports.insert(name, Import { dll, lookup: Lookup::Name(name), kind });
        }
    }
    imports
}
