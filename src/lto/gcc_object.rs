//! The symbols of GCC's intermediate code, which it keeps in sections of an ELF object.
//!
//! Before version 13, GCC's plugin compiles every file that it has been shown. So held reads these
//! tables itself, to learn which members of archives to show it.

use std::io::Read;

use object::LittleEndian as LE;
use object::elf::{ET_REL, FileHeader64};
use object::read::elf::{FileHeader as _, SectionHeader as _};

use super::optimizer::{Inlining, Symbol, SymbolKind};
use crate::base::par::Set;
use crate::base::text::ByteSlice;

/// The type of a function in `.gnu.lto_.ext_symtab`, which has a version and then a type and a kind of section for each symbol.
const FUNCTION: u8 = 1;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// A damaged stream could expand to any size.
const MOST_DECLARATION_BYTES: u64 = 1 << 30;
/// With any of these, GCC takes each definition that it sees for the final one.
const FLAGS_AGAINST_INTERPOSITION: [&str; 3] = ["-fno-semantic-interposition", "-Ofast", "-fwhole-program"];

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
    let header = FileHeader64::<LE>::parse(object).ok()?;
    if header.e_type(LE) != ET_REL {
        return None;
    }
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

/// Sets `inlining` for the functions among `symbols`, which are the object's. `link_flags` are those of GCC's driver.
pub(super) fn note_inlining(object: &[u8], link_flags: &[u8], symbols: &mut [Symbol]) -> Option<()> {
    let sections = FileHeader64::<LE>::parse(object).ok()?.sections(LE, object).ok()?;
    let contents = |name: &[u8]| sections.section_by_name(LE, name)?.1.data(LE, object).ok();
    let entries = entries(object)?;
    let mut functions = Set::default();
    for table in entries.chunk_by(|a, b| a.table_id == b.table_id) {
        let types = contents(&[b".gnu.lto_.ext_symtab.", table[0].table_id].concat())?;
        for (entry, &kind) in table.iter().zip(types.iter().skip(1).step_by(2)) {
            if kind == FUNCTION && !entry.symbol.kind.is_reference() {
                functions.insert(&entry.symbol.name);
            }
        }
    }
    let flags = [contents(b".gnu.lto_.opts").unwrap_or_default(), link_flags].concat();
    let is_final = FLAGS_AGAINST_INTERPOSITION.iter().any(|flag| flags.contains_str(flag));
    for symbol in symbols.iter_mut().filter(|symbol| functions.contains(&symbol.name)) {
        symbol.inlining = if is_final { Inlining::Unavoidable } else { Inlining::Avoidable };
    }
    Some(())
}

/// The indices of those `names` that the object's declarations spell, which is the only trace of a call to a built-in
/// function. A member of a structure that has such a name counts too.
pub fn mentions(object: &[u8], names: &[&[u8]]) -> Vec<usize> {
    let declarations = declarations(object).unwrap_or_default();
    // An identifier follows its length.
    let is_spelled = |name: &[u8]| declarations.contains_str([&[name.len() as u8], name].concat());
    (0..names.len()).filter(|&index| is_spelled(names[index])).collect()
}

/// The object's declarations, uncompressed. `None` if they cannot be read, which GCC will report.
fn declarations(object: &[u8]) -> Option<Vec<u8>> {
    let sections = FileHeader64::<LE>::parse(object).ok()?.sections(LE, object).ok()?;
    let mut declarations = Vec::new();
    for section in sections.iter() {
        if sections.section_name(LE, section).ok()?.starts_with(b".gnu.lto_.decls") {
            let stream = section.data(LE, object).ok()?;
            let decoder: Box<dyn Read> = if stream.starts_with(&ZSTD_MAGIC) {
                Box::new(zstd::Decoder::with_buffer(stream).ok()?)
            } else {
                Box::new(flate2::bufread::ZlibDecoder::new(stream))
            };
            let room = MOST_DECLARATION_BYTES - declarations.len() as u64;
            decoder.take(room).read_to_end(&mut declarations).ok()?;
        }
    }
    Some(declarations)
}

/// Takes an entry off the front of `table`. It has a name, a group's name, a kind, a visibility, a size and a slot.
fn take_entry<'a>(table: &mut &[u8], table_id: &'a [u8]) -> Option<Entry<'a>> {
    let mut fields = table.splitn(3, |&byte| byte == 0);
    let name = fields.next()?;
    let group = fields.next()?;
    let (&[kind, visibility, size @ ..], rest) = fields.next()?.split_first_chunk::<10>()?;
    let (&slot, rest) = rest.split_first_chunk()?;
    *table = rest;
    let kind = SymbolKind::of(kind)?;
    let size = u64::from_le_bytes(size);
    let symbol = Symbol {
        name: name.to_vec(),
        kind,
        visibility,
        size,
        alignment: 1,
        inlining: Inlining::NoRisk,
        is_in_group: !group.is_empty(),
    };
    Some(Entry { symbol, table_id, slot: u32::from_le_bytes(slot) })
}
