//! Without an optimiser, a member of bitcode is an error if it is needed, and otherwise passed over.

use object::elf;

use super::{File, ObjectBuilder};
use crate::base::arena::Arena;
use crate::elf::model::format::SymbolFields;
use crate::input::Input;
use crate::lto::bitcode;

/// A file with nothing but the names that the bitcode defines. `None` if it has no table that can be read.
pub fn definitions<'a>(arena: &'a Arena, input: &Input<'a>) -> Option<File<'a>> {
    let mut builder = ObjectBuilder::default();
    for entry in bitcode::entries(input.bytes)?.iter().filter(|entry| !entry.symbol.kind.is_reference()) {
        let fields = SymbolFields { binding: elf::STB_WEAK, section: elf::SHN_ABS, ..Default::default() };
        builder.symbol(&entry.symbol.name, fields);
    }
    Some(builder.finish(arena, *input))
}
