//! Objects that the linker makes in memory, so that later phases need no special cases.

use object::elf;

use super::{File, SymbolPlace};
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::elf::model::format::{SectionFields, SectionHeader, Strings, Sym, SymbolFields};
use crate::elf::model::record::SymbolRecord;
use crate::input::Input;

pub struct ObjectBuilder {
    headers: Vec<SectionHeader>,
    symbols: Vec<Sym>,
    names: Strings,
}

impl Default for ObjectBuilder {
    fn default() -> Self {
        let headers = vec![SectionFields::default().into()];
        let symbols = vec![SymbolFields::default().into()];
        Self { headers, symbols, names: Strings::default() }
    }
}

impl ObjectBuilder {
    /// Adds a section, and returns its index.
    pub fn section(&mut self, name: &str, fields: SectionFields) -> u16 {
        self.headers.push(SectionFields { name: self.names.add(name), ..fields }.into());
        self.headers.len() as u16 - 1
    }

    /// Adds a symbol, which must not be local.
    pub fn symbol(&mut self, name: impl AsRef<[u8]>, fields: SymbolFields) {
        self.symbols.push(SymbolFields { name: self.names.add(name), ..fields }.into());
    }

    /// The sections' offsets count in `input`'s bytes.
    pub fn finish<'a>(self, arena: &'a Arena, input: Input<'a>) -> File<'a> {
        let names = arena.keep(self.names.0);
        File {
            input,
            headers: arena.array(&self.headers),
            section_names: names,
            symbols: arena.array(&self.symbols),
            symbol_names: names,
            first_global: 1,
            ..File::default()
        }
    }
}

/// `-b binary`: the file as one section, between `_binary_NAME_start` and `_binary_NAME_end`.
pub fn from_raw_data<'a>(arena: &'a Arena, input: &Input<'a>) -> File<'a> {
    let mut builder = ObjectBuilder::default();
    let size = input.bytes.len() as u64;
    let flags = (elf::SHF_ALLOC | elf::SHF_WRITE).into();
    let data = SectionFields { kind: elf::SHT_PROGBITS, flags, size, alignment: 8, ..Default::default() };
    let data = builder.section(".data", data);
    for (suffix, section, value) in [("start", data, 0), ("end", data, size), ("size", elf::SHN_ABS, size)] {
        let binding = elf::STB_GLOBAL;
        let kind = elf::STT_OBJECT;
        let fields = SymbolFields { binding, kind, section, value, ..Default::default() };
        builder.symbol(input.id.raw_data_symbol(suffix), fields);
    }
    builder.finish(arena, *input)
}

/// `--just-symbols`: the global definitions of `file`, as absolute symbols.
pub fn from_symbols<'a>(arena: &'a Arena, file: &File<'a>) -> Result<File<'a>> {
    if file.symbols.is_empty() {
        return Err(file.error("--just-symbols finds no symbol table in it"));
    }
    let mut builder = ObjectBuilder::default();
    for index in file.globals() {
        let symbol = &file.symbols[index];
        let is_defined = matches!(file.symbol_place(index), SymbolPlace::Section(_) | SymbolPlace::Absolute);
        // The value of a thread-local or an IFUNC is not the address that a reference means.
        if is_defined && !matches!(symbol.st_type(), elf::STT_TLS | elf::STT_GNU_IFUNC) {
            let fields = SymbolFields {
                binding: symbol.st_bind(),
                kind: symbol.st_type(),
                other: symbol.st_other,
                section: elf::SHN_ABS,
                value: symbol.value(),
                size: symbol.size(),
                ..Default::default()
            };
            builder.symbol(file.symbol_name(index), fields);
        }
    }
    Ok(builder.finish(arena, file.input))
}
