//! The COFF symbol table, and the string table after it. The loader reads neither, but GNU's tools do.

use index_vec::IndexVec;
use object::{LittleEndian as LE, U16, U32, bytes_of, pe};

use crate::base::ids::ParMap;
use crate::coff::file::short_name;
use crate::coff::linked::{Linked, NamedSymbol};
use crate::passes::graph::FileId;

pub struct SymbolTable<'a> {
    pub count: u32,
    /// The name field of each section's header. That of a long name holds `/` and an offset in the string table.
    pub section_names: Vec<[u8; 8]>,
    /// The string table's size, and the long names of sections.
    pub head_of_strings: Vec<u8>,
    pub shares: IndexVec<FileId, Share<'a>>,
    strings_size: u64,
}

/// One file's symbols.
#[derive(Default)]
pub struct Share<'a> {
    pub symbols: Vec<NamedSymbol<'a>>,
    pub first_index: u32,
    pub strings_start: u64,
    pub strings_size: u64,
}

fn is_long(name: &[u8]) -> bool {
    name.len() > 8
}

impl<'a> SymbolTable<'a> {
    pub fn plan(linked: &Linked<'a>) -> Self {
        let mut head_of_strings = vec![0; 4];
        let mut section_names = Vec::new();
        for output in &linked.layout.outputs {
            // The string table is not loaded, so a section that the program may look for has its name cut short.
            if is_long(output.name)
                && linked.program.config.image.long_section_names.unwrap_or(output.is_discardable())
            {
                section_names.push(short_name(format!("/{}", head_of_strings.len()).as_bytes()));
                head_of_strings.extend([output.name, &b"\0"[..]].concat());
            } else {
                section_names.push(short_name(output.name));
            }
        }
        let mut shares = linked.program.files.par_map(|id, _| Share::of(linked, id));
        let mut count = 0;
        let mut strings_size = head_of_strings.len() as u64;
        for share in &mut shares {
            share.first_index = count;
            share.strings_start = strings_size;
            count += share.symbols.len() as u32;
            strings_size += share.strings_size;
        }
        head_of_strings[..4].copy_from_slice(&(strings_size as u32).to_le_bytes());
        Self { count, section_names, head_of_strings, shares, strings_size }
    }

    pub fn records_size(&self) -> u64 {
        u64::from(self.count) * pe::IMAGE_SIZEOF_SYMBOL as u64
    }

    /// Gives 0 if the image needs neither table.
    pub fn size(&self) -> u64 {
        if self.count == 0 && self.strings_size == 4 { 0 } else { self.records_size() + self.strings_size }
    }
}

impl<'a> Share<'a> {
    fn of(linked: &Linked<'a>, file: FileId) -> Self {
        let options = &linked.program.config.debug;
        if !options.has_symbol_table {
            return Self::default();
        }
        let mut symbols =
            if options.discards_locals { linked.externals_of(file) } else { linked.symbols_of(file) };
        symbols.retain(|symbol| linked.layout.output_numbers[symbol.location.section] != 0);
        let long_names = symbols.iter().map(|symbol| symbol.name).filter(|name| is_long(name));
        let strings_size = long_names.map(|name| name.len() as u64 + 1).sum();
        Self { symbols, strings_size, ..Self::default() }
    }
    pub fn write_records(&self, linked: &Linked, out: &mut Vec<u8>) {
        let mut next_string = self.strings_start as u32;
        for symbol in &self.symbols {
            let mut name = short_name(symbol.name);
            if is_long(symbol.name) {
                // The field holds four zeros, and then an offset in the string table.
                name = (u64::from(next_string) << 32).to_le_bytes();
                next_string += symbol.name.len() as u32 + 1;
            }
            let (number, offset) = linked.layout.section_and_offset(symbol.location).unwrap_or_default();
            let kind = if symbol.is_function {
                pe::IMAGE_SYM_DTYPE_FUNCTION << pe::IMAGE_SYM_DTYPE_SHIFT
            } else {
                0
            };
            out.extend(bytes_of(&pe::ImageSymbol {
                name,
                value: U32::new(LE, offset),
                section_number: U16::new(LE, number),
                typ: U16::new(LE, kind),
                storage_class: if symbol.is_external {
                    pe::IMAGE_SYM_CLASS_EXTERNAL
                } else {
                    pe::IMAGE_SYM_CLASS_STATIC
                },
                number_of_aux_symbols: 0,
            }));
        }
    }

    pub fn write_strings(&self, out: &mut Vec<u8>) {
        for symbol in self.symbols.iter().filter(|symbol| is_long(symbol.name)) {
            out.extend_from_slice(symbol.name);
            out.push(0);
        }
    }
}
