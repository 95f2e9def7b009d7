//! The symbol table that LLVM stores beside a module, so that a linker need not read the module itself.

use super::optimizer::{Inlining, Symbol, SymbolKind};
use crate::base::par::Map;
use crate::input::Format;

const STRTAB_BLOCK: u32 = 23;
const SYMTAB_BLOCK: u32 = 25;
const WRAPPER_MAGIC: u32 = 0x0b17_c0de;
/// Where the wrapper says at what offset the bitcode starts.
const WRAPPER_START: usize = 8;
const ENTER_SUBBLOCK: u32 = 1;

/// The layout of `llvm::irsymtab::storage`. A string or a range is an offset and a length.
const PRODUCER: usize = 4;
const COMDATS_RANGE: usize = 20;
const SYMBOLS_RANGE: usize = 28;
const UNCOMMONS_RANGE: usize = 36;
const TRIPLE: usize = 44;
const COMDAT_SIZE: usize = 12;
const COMDAT_SELECTION: usize = 8;
const COFF_DIRECTIVES: usize = 60;
const DEPENDENT_LIBRARIES_RANGE: usize = 68;
const STRING_SIZE: usize = 8;
const SYMBOL_SIZE: usize = 24;
const SYMBOL_IR_NAME: usize = 8;
const SYMBOL_COMDAT: usize = 16;
const SYMBOL_FLAGS: usize = 20;
const UNCOMMON_SIZE: usize = 24;
const UNCOMMON_ALIGNMENT: usize = 4;
const UNCOMMON_SECTION: usize = 16;

/// The selection kind of a COMDAT of which every copy is kept.
const NO_DEDUPLICATE: u32 = 3;

/// A symbol's flags.
const VISIBILITY: u32 = 3;
const HAS_UNCOMMON: u32 = 1 << 2;
const UNDEFINED: u32 = 1 << 3;
const WEAK: u32 = 1 << 4;
const COMMON: u32 = 1 << 5;
const MAY_OMIT: u32 = 1 << 9;
const GLOBAL: u32 = 1 << 10;
const FORMAT_SPECIFIC: u32 = 1 << 11;

pub struct Entry<'a> {
    pub symbol: Symbol,
    /// The symbol's name, within the file.
    pub name: &'a [u8],
    /// Its name within the module. It is empty if only inline assembly has it.
    pub ir_name: &'a [u8],
    /// Empty unless the source names one.
    pub section: &'a [u8],
    /// Every user has a copy, and none compares its address, so it need not be exported.
    pub may_omit: bool,
    /// The name of its COMDAT, if one copy of that is chosen.
    pub comdat: Option<&'a [u8]>,
}

/// The symbols that take part in resolution. `None` if the bitcode has no table that can be read.
pub fn entries(bitcode: &[u8]) -> Option<Vec<Entry<'_>>> {
    let table = blob(bitcode, SYMTAB_BLOCK)?;
    let strings = blob(bitcode, STRTAB_BLOCK)?;
    let mut uncommons = range(table, table, UNCOMMONS_RANGE, UNCOMMON_SIZE)?.chunks(UNCOMMON_SIZE);
    let comdats = range(table, table, COMDATS_RANGE, COMDAT_SIZE)?;
    let mut entries = Vec::new();
    for record in range(table, table, SYMBOLS_RANGE, SYMBOL_SIZE)?.chunks(SYMBOL_SIZE) {
        let flags = word(record, SYMBOL_FLAGS)?;
        let uncommon = if flags & HAS_UNCOMMON == 0 { &[0; UNCOMMON_SIZE] } else { uncommons.next()? };
        if flags & (GLOBAL | FORMAT_SPECIFIC) != GLOBAL {
            continue;
        }
        let start = word(record, SYMBOL_COMDAT)? as usize * COMDAT_SIZE;
        let comdat = match word(comdats, start + COMDAT_SELECTION) {
            None | Some(NO_DEDUPLICATE) => None,
            Some(_) => Some(range(strings, comdats, start, 1)?),
        };
        let name = range(strings, record, 0, 1)?;
        let symbol = Symbol {
            name: name.into(),
            kind: kind(flags),
            // LLVM's order is default, hidden, protected.
            visibility: [0, 3, 1, 0][(flags & VISIBILITY) as usize],
            size: word(uncommon, 0)?.into(),
            alignment: word(uncommon, UNCOMMON_ALIGNMENT)?.max(1).into(),
            inlining: Inlining::NoRisk,
            is_in_group: comdat.is_some(),
        };
        let section = range(strings, uncommon, UNCOMMON_SECTION, 1)?;
        let ir_name = range(strings, record, SYMBOL_IR_NAME, 1)?;
        entries.push(Entry { symbol, name, ir_name, section, may_omit: flags & MAY_OMIT != 0, comdat });
    }
    Some(entries)
}

/// The names of all that it defines or uses, one after another. LLVM's intrinsics are among them.
pub fn strings(bitcode: &[u8]) -> &[u8] {
    blob(bitcode, STRTAB_BLOCK).unwrap_or_default()
}

/// LLVM's plugin tells neither the size nor the alignment of a common symbol.
pub fn measure_commons(bitcode: &[u8], symbols: &mut [Symbol]) {
    if !symbols.iter().any(|symbol| symbol.kind == SymbolKind::Common) {
        return;
    }
    let entries = entries(bitcode).unwrap_or_default();
    let by_name = Map::from_iter(entries.iter().map(|entry| (&entry.symbol.name, &entry.symbol)));
    for symbol in symbols.iter_mut().filter(|symbol| symbol.kind == SymbolKind::Common) {
        if let Some(measured) = by_name.get(&symbol.name) {
            symbol.size = measured.size;
            symbol.alignment = measured.alignment;
        }
    }
}

/// The target that it was compiled for. `None` if it is no bitcode.
pub fn triple(bitcode: &[u8]) -> Option<&[u8]> {
    if Format::of(bitcode) != Format::Bitcode {
        return None;
    }
    header_string(bitcode, TRIPLE)
}

/// The names that `#pragma comment(lib, ...)` gives.
pub fn dependent_libraries(bitcode: &[u8]) -> Option<Vec<&[u8]>> {
    let table = blob(bitcode, SYMTAB_BLOCK)?;
    let strings = blob(bitcode, STRTAB_BLOCK)?;
    let names = range(table, table, DEPENDENT_LIBRARIES_RANGE, STRING_SIZE)?;
    names.chunks(STRING_SIZE).map(|name| range(strings, name, 0, 1)).collect()
}

/// What an object for Windows would have in `.drectve`.
pub fn directives(bitcode: &[u8]) -> Option<&[u8]> {
    header_string(bitcode, COFF_DIRECTIVES)
}

/// The version of LLVM that wrote it.
pub fn producer(bitcode: &[u8]) -> Option<&[u8]> {
    header_string(bitcode, PRODUCER)
}

/// The string that the field at `offset` of the symbol table's header describes.
fn header_string(bitcode: &[u8], offset: usize) -> Option<&[u8]> {
    range(blob(bitcode, STRTAB_BLOCK)?, blob(bitcode, SYMTAB_BLOCK)?, offset, 1)
}

fn kind(flags: u32) -> SymbolKind {
    let is_weak = flags & WEAK != 0;
    if flags & UNDEFINED != 0 {
        if is_weak { SymbolKind::WeakUndefined } else { SymbolKind::Undefined }
    } else if flags & COMMON != 0 {
        SymbolKind::Common
    } else if is_weak {
        SymbolKind::WeakDefined
    } else {
        SymbolKind::Defined
    }
}

/// The part of `pool` that the field at `offset` of `record` describes.
fn range<'a>(pool: &'a [u8], record: &[u8], offset: usize, item_size: usize) -> Option<&'a [u8]> {
    let start = word(record, offset)? as usize;
    let count = word(record, offset + 4)? as usize;
    pool.get(start..)?.get(..count * item_size)
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The contents of the first outermost block of a kind that holds one blob.
fn blob(bytes: &[u8], block: u32) -> Option<&[u8]> {
    let start = if word(bytes, 0)? == WRAPPER_MAGIC { word(bytes, WRAPPER_START)? as usize } else { 0 };
    let mut rest = bytes.get(start + 4..)?;
    loop {
        // A block starts with two bits that say so and eight of its id. Its length in words follows.
        let header = word(rest, 0)?;
        if header & 3 != ENTER_SUBBLOCK {
            return None;
        }
        let size = 4 * word(rest, 4)? as usize;
        let (contents, after) = rest[8..].split_at_checked(size)?;
        if (header >> 2) & 0xff == block {
            return only_record(contents);
        }
        rest = after;
    }
}

/// The blob in a block. An abbreviation and its use take 24 bits. The blob's length follows in chunks of six bits, of
/// which the highest says that another follows. The blob starts at the next word.
fn only_record(block: &[u8]) -> Option<&[u8]> {
    let bits = u64::from_le_bytes(*block.first_chunk()?);
    let mut length = 0;
    for index in 0..6 {
        let position = 24 + 6 * index;
        let chunk = (bits >> position) as usize;
        length |= (chunk & 0x1f) << (5 * index);
        if chunk & 0x20 == 0 {
            return block.get(4 * usize::div_ceil(position + 6, 32)..)?.get(..length);
        }
    }
    None
}
