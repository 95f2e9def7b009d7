//! A file from any linker, as plain lists of sections and symbols.

use std::borrow::Cow;

use object::{Architecture, ObjectKind};

use crate::base::par;
use crate::base::sys::Bytes;

/// The name under which a Mach-O file shows the paths of its objects and sources as a section.
pub const DEBUG_MAP: &str = "(debug map)";

pub struct Image<'a> {
    pub bytes: Bytes<'a>,
    pub architecture: Architecture,
    pub kind: ObjectKind,

    pub sections: Vec<Section<'a>>,
    /// The sections that have addresses of their own, by address.
    pub mapped: Vec<usize>,
    /// Functions and variables, by section and address.
    pub symbols: Vec<Symbol<'a>>,
    /// The names of the defined symbols that give no size, as those of assembly code often do not.
    pub sizeless: par::Set<Bytes<'a>>,
    /// The source files that the symbol table names, in link order.
    pub sources: Vec<Bytes<'a>>,
    /// What the loader puts at each address.
    pub pointers: par::Map<u64, Pointer<'a>>,
    /// What the loader is told, such as `NEEDED libc.so.6`.
    pub loader_settings: Vec<String>,
    pub entry: u64,
    /// The name and value of each field of the headers that does not follow from the code and data.
    pub headers: Vec<(&'static str, String)>,
    /// The names that an ELF or a Mach-O file shares with others.
    pub exports: Vec<DynamicSymbol<'a>>,
    pub imports: Vec<DynamicSymbol<'a>>,
    /// Only a PE image has one, in its header.
    pub timestamp: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Pointer<'a> {
    /// Empty if the addend is an address in the file itself.
    pub symbol: Bytes<'a>,
    pub addend: u64,
}

pub struct DynamicSymbol<'a> {
    pub name: Bytes<'a>,
    /// Its binding, visibility, type and version, in words.
    pub nature: String,
}

pub struct Section<'a> {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// What it takes of the file.
    pub stored_size: u64,
    pub role: Role,
    pub is_loaded: bool,
    pub is_writable: bool,
    pub is_code: bool,
    /// Uncompressed; empty for `.bss`.
    pub data: Cow<'a, [u8]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Contents,
    /// A table that only describes the code and data, so that it changes when they do.
    Derived,
    /// What stripping takes away.
    SymbolTable,
    BuildId,
    DebugInfo,
    /// It names a separate file of debug info.
    DebugLink,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: Bytes<'a>,
    /// The source file of a local symbol.
    pub source: Bytes<'a>,
    pub is_function: bool,
    pub section: usize,
    pub address: u64,
    pub size: u64,
}

impl Section<'_> {
    pub fn is_derived(&self) -> bool {
        matches!(self.role, Role::Derived | Role::SymbolTable | Role::BuildId)
    }

    pub fn is_got(&self) -> bool {
        self.name == ".got" || self.name.ends_with(",__got")
    }

    /// Whether each of its entries stands for a symbol, and is a pointer or a jump through one.
    pub fn holds_slots_or_stubs(&self) -> bool {
        let of_elf = [".got", ".plt", ".iplt"].iter().any(|name| self.name.starts_with(name));
        of_elf || [",__got", ",__stubs", ",__la_symbol_ptr"].iter().any(|name| self.name.ends_with(name))
    }

    pub fn is_debug(&self) -> bool {
        self.role == Role::DebugInfo
    }

    /// From `address` to the section's end.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        self.data.get(address.wrapping_sub(self.address) as usize..).unwrap_or_default()
    }
}

impl Image<'_> {
    /// Empty if there is no section of that name.
    pub fn data_of(&self, name: &str) -> &[u8] {
        match self.sections.iter().find(|section| section.name == name) {
            Some(section) => &section.data,
            None => &[],
        }
    }

    pub fn has_symbol_table(&self) -> bool {
        self.sections.iter().any(|section| section.role == Role::SymbolTable)
    }

    /// The section that holds `address` or ends there.
    pub fn section_at(&self, address: u64) -> Option<usize> {
        let after = self.mapped.partition_point(|&index| self.sections[index].address <= address);
        let index = self.mapped[after.checked_sub(1)?];
        let section = &self.sections[index];
        if address - section.address <= section.size { Some(index) } else { None }
    }

    /// How many symbols begin at or before `address` of `section`.
    pub fn symbols_up_to(&self, section: usize, address: u64) -> usize {
        self.symbols.partition_point(|symbol| (symbol.section, symbol.address) <= (section, address))
    }

    pub fn symbol_at(&self, section: usize, address: u64) -> Option<usize> {
        let index = self.symbols_up_to(section, address).checked_sub(1)?;
        let symbol = &self.symbols[index];
        if symbol.section == section && address - symbol.address < symbol.size { Some(index) } else { None }
    }

    /// What the word at `address` holds once the file is loaded.
    pub fn pointer_at(&self, address: u64) -> Option<Pointer<'_>> {
        if let Some(pointer) = self.pointers.get(&address) {
            return Some(*pointer);
        }
        let word = self.sections[self.section_at(address)?].bytes_from(address).first_chunk()?;
        Some(Pointer { symbol: &[], addend: u64::from_le_bytes(*word) })
    }

    pub fn bytes_of(&self, symbol: &Symbol) -> &[u8] {
        self.sections[symbol.section]
            .bytes_from(symbol.address)
            .get(..symbol.size as usize)
            .unwrap_or_default()
    }
}
