//! `--wrap`, as a change to the symbol tables of the objects that it concerns.

use object::elf;
use object::endian::U32;

use super::{File, SymbolPlace, Wrapped};
use crate::base::arena::Arena;
use crate::elf::model::format::{LE, Strings, SymbolFields};

/// Sends references to `NAME` to `__wrap_NAME`, and those to `__real_NAME` to `NAME`.
pub fn redirect<'a>(arena: &'a Arena, file: File<'a>, wrapped: &Wrapped<'a>) -> File<'a> {
    if wrapped.is_empty() || file.is_library() {
        return file;
    }
    let mut renames = Vec::new();
    for index in file.globals() {
        let name = file.symbol_name(index);
        if wrapped.contains(name) {
            renames.push((index, [b"__wrap_", name].concat()));
        } else if file.symbol_place(index) == SymbolPlace::Undefined
            && let Some(real) = name.strip_prefix(b"__real_")
            && wrapped.contains(real)
        {
            renames.push((index, real.to_vec()));
        }
    }
    if renames.is_empty() {
        return file;
    }

    let mut symbols = file.symbols.to_vec();
    let mut names = Strings(file.symbol_names.to_vec());
    let mut extended = file.extended_indices.to_vec();
    for (index, name) in renames {
        let name = names.add(name);
        if file.symbol_place(index) == SymbolPlace::Undefined {
            symbols[index].st_name.set(LE, name);
            continue;
        }
        // As in lld, the defining file's own references are wrapped too. Its relocations name the old
        // entry, so that becomes the reference, and the definition moves to a new one.
        if let Some(&section) = extended.get(index) {
            extended.resize(symbols.len(), U32::new(LE, 0));
            extended.push(section);
        }
        symbols.push(symbols[index]);
        symbols[index] = SymbolFields { name, binding: elf::STB_GLOBAL, ..Default::default() }.into();
    }
    File {
        symbols: arena.array(&symbols),
        symbol_names: arena.keep(names.0),
        extended_indices: arena.array(&extended),
        ..file
    }
}
