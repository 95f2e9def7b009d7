//! An ELF file from any linker, as plain lists of sections and symbols.

use std::borrow::Cow;
use std::io::{self, Read};

use object::elf;
use object::{
    Architecture, CompressionFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable,
    RelocationTarget, SectionFlags, SectionKind, SymbolKind,
};

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::Bytes;

/// 32-bit DWARF cannot address more.
const LARGEST_COMPRESSED_SECTION: u64 = 4 << 30;

pub struct Image {
    pub bytes: Bytes,
    pub architecture: Architecture,
    pub kind: ObjectKind,
    /// Whether words are eight bytes, the least significant first.
    pub is_64_le: bool,
    pub sections: Vec<Section>,
    /// The sections that have addresses of their own, by address.
    mapped: Vec<usize>,
    /// Functions and variables, by section and address.
    pub symbols: Vec<Symbol>,
    /// The names of the defined symbols that give no size, as those of assembly code often do not.
    pub sizeless: par::Set<Bytes>,
    /// The source files that the symbol table names, in link order.
    pub sources: Vec<Bytes>,
    /// The symbol that the loader puts at each address.
    pub slots: par::Map<u64, Bytes>,
}

pub struct Section {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub flags: u64,
    /// Uncompressed; empty for `.bss`.
    pub data: Cow<'static, [u8]>,
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub name: Bytes,
    /// The source file of a local symbol.
    pub source: Bytes,
    pub is_function: bool,
    pub section: usize,
    pub address: u64,
    pub size: u64,
}

impl Section {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    /// From `address` to the section's end.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        self.data.get(address.wrapping_sub(self.address) as usize..).unwrap_or_default()
    }

    /// Whether it is a table that only describes the code and data, so that it changes when they do.
    pub fn is_derived(&self) -> bool {
        const PREFIXES: [&str; 16] = [
            ".dyn",
            ".rela",
            ".relr",
            ".rel.",
            ".got",
            ".plt",
            ".iplt",
            ".hash",
            ".gnu.hash",
            ".gnu.version",
            ".eh_frame",
            ".gcc_except_table",
            ".symtab",
            ".strtab",
            ".shstrtab",
            ".note.gnu.build-id",
        ];
        PREFIXES.iter().any(|prefix| self.name.starts_with(prefix))
    }

    pub fn is_debug(&self) -> bool {
        self.name.starts_with(".debug_") || self.name == ".gdb_index"
    }
}

impl Image {
    pub fn parse(path: &str, bytes: Bytes) -> Result<Self> {
        let damaged = |error: object::Error| Error::bad_file(path, error);
        let file = object::File::parse(bytes).map_err(damaged)?;
        let mut sections = Vec::new();
        let mut mapped = Vec::new();
        for section in file.sections() {
            let name = String::from_utf8_lossy(section.name_bytes().map_err(damaged)?).into_owned();
            let data = uncompressed(section.compressed_data().map_err(damaged)?)
                .map_err(|error| Error::bad_file(path, format!("cannot decompress {name}: {error}")))?;
            let flags = if let SectionFlags::Elf { sh_flags } = section.flags() { sh_flags } else { 0 };
            if section.address() != 0
                && section.size() != 0
                && section.kind() != SectionKind::UninitializedTls
            {
                mapped.push(sections.len());
            }
            let size = if data.is_empty() { section.size() } else { data.len() as u64 };
            sections.push(Section { name, address: section.address(), size, flags, data });
        }
        mapped.sort_by_key(|&index| sections[index].address);
        let (symbols, sources) = symbols(&file, &sections).map_err(damaged)?;
        let (architecture, kind) = (file.architecture(), file.kind());
        let is_64_le = file.is_64() && file.is_little_endian();
        Ok(Self {
            bytes,
            architecture,
            kind,
            is_64_le,
            sections,
            mapped,
            symbols,
            sizeless: sizeless(&file),
            sources,
            slots: slots(&file),
        })
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn data_of(&self, name: &str) -> &[u8] {
        self.section(name).map_or(&[], |section| &section.data)
    }

    /// The section that holds `address` or ends there.
    pub fn section_at(&self, address: u64) -> Option<usize> {
        let after = self.mapped.partition_point(|&index| self.sections[index].address <= address);
        let index = self.mapped[after.checked_sub(1)?];
        (address - self.sections[index].address <= self.sections[index].size).then_some(index)
    }

    /// How many symbols begin at or before `address` of `section`.
    pub fn symbols_up_to(&self, section: usize, address: u64) -> usize {
        self.symbols.partition_point(|symbol| (symbol.section, symbol.address) <= (section, address))
    }

    pub fn symbol_at(&self, section: usize, address: u64) -> Option<usize> {
        let index = self.symbols_up_to(section, address).checked_sub(1)?;
        let symbol = &self.symbols[index];
        (symbol.section == section && address - symbol.address < symbol.size).then_some(index)
    }

    pub fn bytes_of(&self, symbol: &Symbol) -> &[u8] {
        self.sections[symbol.section]
            .bytes_from(symbol.address)
            .get(..symbol.size as usize)
            .unwrap_or_default()
    }
}

fn uncompressed(stored: object::CompressedData<'static>) -> io::Result<Cow<'static, [u8]>> {
    let reader: Box<dyn Read> = match stored.format {
        CompressionFormat::None => return Ok(stored.data.into()),
        _ if stored.uncompressed_size > LARGEST_COMPRESSED_SECTION => {
            return Err(io::Error::other("it claims more than 4 GiB"));
        }
        CompressionFormat::Zstandard => Box::new(zstd::Decoder::new(stored.data)?),
        _ => Box::new(flate2::read::ZlibDecoder::new(stored.data)),
    };
    let mut data = Vec::new();
    reader.take(stored.uncompressed_size).read_to_end(&mut data)?;
    Ok(data.into())
}

fn symbols(file: &object::File<'static>, sections: &[Section]) -> object::Result<(Vec<Symbol>, Vec<Bytes>)> {
    let (mut symbols, mut sources) = (Vec::new(), Vec::new());
    let table = if file.symbol_table().is_some() { file.symbols() } else { file.dynamic_symbols() };
    let is_tls = |section: &&Section| section.has(elf::SHF_TLS);
    let tls_start = sections.iter().find(is_tls).map_or(0, |section| section.address);
    for symbol in table {
        let name = symbol.name_bytes()?;
        if symbol.kind() == SymbolKind::File {
            sources.extend((!name.is_empty()).then_some(name));
        }
        // `sections` lacks the null section.
        let Some(section) = symbol.section_index().and_then(|index| index.0.checked_sub(1)) else { continue };
        // These come and go as code moves.
        let is_veneer = ["__CortexA53843419", "e843419@", "__AArch64"]
            .iter()
            .any(|prefix| name.starts_with(prefix.as_bytes()));
        let is_named_piece = (symbol.size() != 0 || symbol.kind() == SymbolKind::Text) && !is_veneer;
        if is_named_piece && sections.get(section).is_some_and(|section| !section.is_derived()) {
            symbols.push(Symbol {
                name,
                source: sources.last().copied().filter(|_| symbol.is_local()).unwrap_or_default(),
                is_function: symbol.kind() == SymbolKind::Text,
                section,
                address: symbol.address().wrapping_add(if symbol.kind() == SymbolKind::Tls {
                    tls_start
                } else {
                    0
                }),
                size: symbol.size(),
            });
        }
    }
    par::sort_by_key(&mut symbols, |symbol| (symbol.section, symbol.address, symbol.size));
    Ok((symbols, sources))
}

fn sizeless(file: &object::File<'static>) -> par::Set<Bytes> {
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let sizeless = symbols.filter(|symbol| symbol.size() == 0 && symbol.section_index().is_some());
    sizeless.filter_map(|symbol| symbol.name_bytes().ok()).collect()
}

fn slots(file: &object::File<'static>) -> par::Map<u64, Bytes> {
    let table = file.dynamic_symbol_table();
    let named = |(address, relocation): (u64, object::Relocation)| match relocation.target() {
        RelocationTarget::Symbol(index) => {
            Some((address, table.as_ref()?.symbol_by_index(index).ok()?.name_bytes().ok()?))
        }
        _ => None,
    };
    file.dynamic_relocations().into_iter().flatten().filter_map(named).collect()
}
