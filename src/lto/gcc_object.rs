//! The symbols of GCC's intermediate code, which it keeps in sections of an ELF object.
//!
//! Before version 13, GCC's plugin compiles every file that it has been shown. So held reads these
//! tables itself, to learn which members of archives to show it.

use object::LittleEndian as LE;
use object::elf::{ET_REL, FileHeader64};
use object::read::elf::{FileHeader as _, SectionHeader as _};

use super::optimizer::{Symbol, SymbolKind};

pub(super) struct Entry<'a> {
    pub symbol: Symbol,
    /// What ends its table's name, in hexadecimal. `ld -r` leaves several tables in one object.
    pub table_id: &'a [u8],
    /// GCC's number for it in that table.
    pub slot: u32,
}

/// `None` if the object has no intermediate code, or a table that cannot be read.
pub fn symbols(object: &[u8]) -> Option<Vec<Symbol>> {
    Some(entries(object)?.into_iter().map(|entry| entry.symbol).collect())
}

pub(super) fn entries(object: &[u8]) -> Option<Vec<Entry<'_>>> {
    let header = FileHeader64::<LE>::parse(object).ok().filter(|header| header.e_type(LE) == ET_REL)?;
    let sections = header.sections(LE, object).ok()?;
    let mut found = None;
    for section in sections.iter() {
        if let Some(suffix) = sections.section_name(LE, section).ok()?.strip_prefix(b".gnu.lto_.symtab") {
            let mut table = section.data(LE, object).ok()?;
            let entries = found.get_or_insert_with(Vec::new);
            while !table.is_empty() {
                entries.push(take_entry(&mut table, suffix.strip_prefix(b".").unwrap_or(b"0"))?);
            }
        }
    }
    found
}

/// A name, a group's name, a kind, a visibility, a size and a slot.
fn take_entry<'a>(table: &mut &[u8], table_id: &'a [u8]) -> Option<Entry<'a>> {
    let mut fields = table.splitn(3, |&byte| byte == 0);
    let name = fields.next()?;
    let group = fields.next()?;
    let (&[kind, visibility, size @ ..], rest) = fields.next()?.split_first_chunk::<10>()?;
    let (&slot, rest) = rest.split_first_chunk()?;
    *table = rest;
    let kind = SymbolKind::of(kind)?;
    let size = u64::from_le_bytes(size);
    let symbol = Symbol { name: name.to_vec(), kind, visibility, size, is_in_group: !group.is_empty() };
    Some(Entry { symbol, table_id, slot: u32::from_le_bytes(slot) })
}
