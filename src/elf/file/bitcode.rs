//! The symbol table that LLVM stores beside a module. Without LLVM's plugin, it tells whether a member
//! of an archive is needed, and so an error, or can be passed over.

use object::elf;

use super::{File, ObjectBuilder};
use crate::base::arena::Arena;
use crate::elf::model::format::SymbolFields;
use crate::input::Input;

const STRTAB_BLOCK: u32 = 23;
const SYMTAB_BLOCK: u32 = 25;
const WRAPPER_MAGIC: u32 = 0x0b17_c0de;
const ENTER_SUBBLOCK: u32 = 1;

/// The layout of `llvm::irsymtab::storage`.
const SYMBOLS_RANGE: usize = 28;
const SYMBOL_SIZE: usize = 24;
const SYMBOL_FLAGS: usize = 20;
const UNDEFINED: u32 = 1 << 3;
const GLOBAL: u32 = 1 << 10;

/// A file with nothing but the names that the bitcode defines. `None` if it has no table that can be read.
pub fn definitions<'a>(arena: &'a Arena, input: &Input<'a>) -> Option<File<'a>> {
    let table = blob(input.bytes, SYMTAB_BLOCK)?;
    let strings = blob(input.bytes, STRTAB_BLOCK)?;
    let start = word(table, SYMBOLS_RANGE)? as usize;
    let count = word(table, SYMBOLS_RANGE + 4)? as usize;
    let mut builder = ObjectBuilder::default();
    for symbol in table.get(start..)?.get(..count * SYMBOL_SIZE)?.chunks(SYMBOL_SIZE) {
        if word(symbol, SYMBOL_FLAGS)? & (GLOBAL | UNDEFINED) == GLOBAL {
            let name = strings.get(word(symbol, 0)? as usize..)?.get(..word(symbol, 4)? as usize)?;
            builder.symbol(
                name,
                SymbolFields { binding: elf::STB_WEAK, section: elf::SHN_ABS, ..Default::default() },
            );
        }
    }
    Some(builder.finish(arena, *input))
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The contents of the first outermost block of a kind that holds one blob.
fn blob(bytes: &[u8], block: u32) -> Option<&[u8]> {
    let start = if word(bytes, 0)? == WRAPPER_MAGIC { word(bytes, 8)? as usize } else { 0 };
    let mut rest = bytes.get(start + 4..)?;
    loop {
        let header = word(rest, 0).filter(|header| header & 3 == ENTER_SUBBLOCK)?;
        let size = 4 * word(rest, 4)? as usize;
        let (contents, after) = rest[8..].split_at_checked(size)?;
        if (header >> 2) & 0xff == block {
            return only_record(contents);
        }
        rest = after;
    }
}

/// An abbreviation and its use take 24 bits. The length follows as a VBR6, and the blob at the next word.
fn only_record(block: &[u8]) -> Option<&[u8]> {
    let bits = u64::from_le_bytes(*block.first_chunk()?);
    let mut length = 0;
    for nth in 0..6 {
        let position = 24 + 6 * nth;
        let chunk = (bits >> position) as usize;
        length |= (chunk & 0x1f) << (5 * nth);
        if chunk & 0x20 == 0 {
            return block.get(4 * usize::div_ceil(position + 6, 32)..)?.get(..length);
        }
    }
    None
}
