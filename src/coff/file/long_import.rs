//! The members of GNU's import libraries, which are objects with pieces of the import tables.
//!
//! The *head* has the DLL's descriptor, each *long import* has one slot and its name, and the *tail* has the ends of
//! the tables and the DLL's name. GNU ld makes tables of these by sorting them. held reads what they mean instead, so
//! that an import is the same thing from either kind of library. A member of any other shape is linked as it is.

use object::read::coff::ImportType;
use object::{LittleEndian as LE, pe};

use super::import::{Import, ImportName};
use super::object::{Object, Symbol, until_zero};
use crate::base::par::Map;
use crate::base::text::{ByteSlice, Text};

pub const HEAD_PREFIX: &str = "_head_";
pub const DLL_NAME_SUFFIX: &str = "_iname";
/// Where a descriptor holds the RVA of its DLL's name.
pub const DLL_NAME_FIELD: u32 = std::mem::offset_of!(pe::ImageImportDescriptor, name) as u32;
/// Such a member has an empty `.text`, `.data` and `.bss`, and four parts of `.idata`.
const MOST_SECTIONS: usize = 7;

/// The DLLs of one library. Two libraries may give their heads one name.
#[derive(Default)]
pub struct Heads<'a> {
    /// From a head's symbol to its tail's.
    tails: Map<Text<'a>, Text<'a>>,
    /// From a tail's symbol to the DLL's name.
    dlls: Map<Text<'a>, Text<'a>>,
}

/// Whether `name` may be that of a head or a tail.
pub fn names_an_end(name: &[u8]) -> bool {
    name.starts_with(HEAD_PREFIX.as_bytes()) || name.ends_with(DLL_NAME_SUFFIX.as_bytes())
}

/// Whether all that `object` defines is an end of a DLL's tables, in either kind of import library.
pub fn is_an_end(object: &Object) -> bool {
    let is_part = |(number, symbol)| {
        object.section_name(number).starts_with(b".idata$")
            && !object.symbol_name(symbol).starts_with(b"__imp_")
    };
    object.headers.len() <= MOST_SECTIONS
        && definitions(object).next().is_some()
        && definitions(object).all(is_part)
}

/// The external symbols that an object defines, each with the number of its section.
fn definitions<'a>(object: &Object<'a>) -> impl Iterator<Item = (u32, Symbol<'a>)> {
    let externals = object.symbols().map(|(_, symbol)| symbol).filter(Symbol::is_external);
    externals.filter_map(|symbol| Some((object.section_of(symbol)?, symbol)))
}

/// The name of the symbol that the relocation at `offset` refers to.
fn referent<'a>(object: &Object<'a>, number: u32, offset: u32) -> Option<Text<'a>> {
    let relocations = object.relocations(number).ok()?;
    let relocation = relocations.iter().find(|relocation| relocation.virtual_address.get(LE) == offset)?;
    Some(object.symbol_name(object.symbol(relocation.symbol_table_index.get(LE) as usize)?))
}

impl<'a> Heads<'a> {
    pub fn is_empty(&self) -> bool {
        self.tails.is_empty()
    }

    /// Takes note of `object` if it is a head or a tail.
    pub fn add(&mut self, object: &Object<'a>) {
        if object.headers.len() > MOST_SECTIONS {
            return;
        }
        for (number, symbol) in definitions(object) {
            let name = object.symbol_name(symbol);
            if object.section_name(number) == ".idata$2"
                && let Some(tail) = referent(object, number, DLL_NAME_FIELD)
            {
                self.tails.entry(name).or_insert(tail);
            } else if object.section_name(number) == ".idata$7"
                && let Some(text) = object.contents(number).unwrap_or_default().get(symbol.value as usize..)
            {
                self.dlls.entry(name).or_insert(until_zero(text));
            }
        }
    }

    /// `None` unless `object` is a long import of one of these DLLs, and nothing more.
    pub fn import(&self, object: &Object<'a>) -> Option<Import<'a>> {
        if object.headers.len() > MOST_SECTIONS
            || !object.section_numbers().all(|number| is_usual(object, number))
        {
            return None;
        }
        let head = referent(object, object.find_section(".idata$7")?, 0)?;
        let dll = *self.dlls.get(self.tails.get(head)?)?;
        let mut slot = None;
        let mut plain = None;
        for (number, symbol) in definitions(object) {
            let name = object.symbol_name(symbol);
            let is_second_of_its_kind = match (&**object.section_name(number), name.strip_prefix(b"__imp_")) {
                (b".idata$6", _) if name.starts_with(b"__nm_") => continue,
                (b".idata$5", Some(rest)) => slot.replace(rest.as_bstr()).is_some(),
                (b".idata$5", None) => plain.replace((name, ImportType::Const)).is_some(),
                (b".text", None) => plain.replace((name, ImportType::Code)).is_some(),
                _ => return None,
            };
            if is_second_of_its_kind || symbol.value != 0 {
                return None;
            }
        }
        let symbol = slot?;
        let (plain_name, kind) = plain.unwrap_or((symbol, ImportType::Data));
        if plain_name != symbol {
            return None;
        }
        Some(Import { source: object.id, dll, symbol, name: import_name(object)?, kind })
    }
}

/// Whether a long import may have this section.
fn is_usual(object: &Object, number: u32) -> bool {
    if object.header(number).size_of_raw_data.get(LE) == 0 {
        return true;
    }
    match &**object.section_name(number) {
        b".text" => object.contents(number).is_ok_and(|code| code == object.machine.info().long_import_thunk),
        name => matches!(name, b".idata$4" | b".idata$5" | b".idata$6" | b".idata$7"),
    }
}

fn import_name<'a>(object: &Object<'a>) -> Option<ImportName<'a>> {
    let contents = |name| object.contents(object.find_section(name)?).ok();
    let lookup = u64::from_le_bytes(contents(".idata$4")?.try_into().ok()?);
    if lookup & pe::IMAGE_ORDINAL_FLAG64 != 0 {
        return Some(ImportName::Ordinal(lookup as u16));
    }
    let (hint, name) = contents(".idata$6")?.split_first_chunk()?;
    Some(ImportName::Name(until_zero(name), u16::from_le_bytes(*hint)))
}
