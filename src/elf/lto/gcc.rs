//! The symbols of GCC's intermediate code, which it keeps in sections of an ELF object.
//!
//! Before version 13, GCC's plugin compiles every file that it has been shown. So held reads these
//! tables itself, to learn which members of archives to show it.

use object::read::elf::{FileHeader as _, SectionHeader as _};

use crate::elf::model::format::{FileHeader, LE};
use crate::lto::{Symbol, SymbolKind};

/// `None` if the object has no intermediate code, or a table that cannot be read.
pub fn symbols(object: &[u8]) -> Option<Vec<Symbol>> {
    let header = FileHeader::parse(object).ok().filter(|header| header.e_type(LE) == object::elf::ET_REL)?;
    let sections = header.sections(LE, object).ok()?;
    let mut found = None;
    for section in sections.iter() {
        if sections.section_name(LE, section).ok()?.starts_with(b".gnu.lto_.symtab") {
            let mut table = section.data(LE, object).ok()?;
            let symbols = found.get_or_insert_with(Vec::new);
            while !table.is_empty() {
                symbols.push(take_symbol(&mut table)?);
            }
        }
    }
    found
}

/// A name, a group's name, a kind, a visibility, a size and a number of GCC's own.
fn take_symbol(table: &mut &[u8]) -> Option<Symbol> {
    let mut fields = table.splitn(3, |&byte| byte == 0);
    let name = fields.next()?;
    let group = fields.next()?;
    let (&[kind, visibility, size @ .., _, _, _, _], rest) = fields.next()?.split_first_chunk::<14>()?;
    *table = rest;
    let kind = SymbolKind::of(kind)?;
    let size = u64::from_le_bytes(size);
    Some(Symbol { name: name.to_vec(), kind, visibility, size, is_in_group: !group.is_empty() })
}
