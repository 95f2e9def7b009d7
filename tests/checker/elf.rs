//! An ELF file, read into plain records.

use std::io::Read;

use object::elf::*;

use crate::bytes::{Bytes, Name, name_at, u16_at, u32_at, u64_at};
use crate::versions::Versions;

pub const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;

pub struct Elf {
    pub bytes: Bytes,
    pub kind: u16,
    pub machine: u16,
    pub entry: u64,
    pub sections: Vec<Section>,
    pub segments: Vec<Segment>,
    pub symbols: Vec<Symbol>,
    pub dynamic_symbols: Vec<Symbol>,
    pub dynamic: Vec<(i64, u64)>,
    pub versions: Versions,
}

#[derive(Clone, Default)]
pub struct Section {
    pub name: Name,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub file_size: u64,
    pub link: usize,
    pub info: usize,
    pub entry_size: u64,
    /// These three are of the contents once they are expanded.
    pub size: u64,
    pub align: u64,
    pub data: Bytes,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub load_address: u64,
    pub file_size: u64,
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Symbol {
    pub name: Name,
    pub kind: u8,
    pub binding: u8,
    pub other: u8,
    /// `st_shndx` itself, for the reserved indices.
    pub index: u16,
    pub section: Option<usize>,
    pub value: u64,
    pub size: u64,
}

impl Section {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.size)
    }

    /// `.tbss` has addresses, but no room in the image.
    pub fn is_tbss(&self) -> bool {
        self.has(SHF_TLS) && self.kind == SHT_NOBITS
    }

    fn parse(file: Bytes, header: &[u8]) -> Self {
        let mut section = Self {
            kind: u32_at(header, 4),
            flags: u64_at(header, 8),
            address: u64_at(header, 16),
            offset: u64_at(header, 24),
            size: u64_at(header, 32),
            link: u32_at(header, 40) as usize,
            info: u32_at(header, 44) as usize,
            align: u64_at(header, 48),
            entry_size: u64_at(header, 56),
            ..Self::default()
        };
        if section.kind != SHT_NOBITS && section.kind != SHT_NULL && section.size != 0 {
            section.file_size = section.size;
            let data = file.get(section.offset as usize..(section.offset + section.size) as usize);
            section.data = data.expect("a section lies past the end of the file");
            if section.has(SHF_COMPRESSED) {
                section.expand();
            }
        }
        section
    }

    fn expand(&mut self) {
        let stream = &self.data[24..];
        let mut expanded = Vec::new();
        if u32_at(self.data, 0) == ELFCOMPRESS_ZLIB {
            flate2::read::ZlibDecoder::new(stream).read_to_end(&mut expanded).expect("a bad zlib stream");
        } else {
            expanded = zstd::decode_all(stream).expect("a bad zstd stream");
        }
        self.size = u64_at(self.data, 8);
        self.align = u64_at(self.data, 16);
        assert!(expanded.len() as u64 == self.size, "ch_size is not the size of the contents");
        self.data = expanded.leak();
    }
}

impl Segment {
    pub fn holds(&self, address: u64, size: u64) -> bool {
        address >= self.address && (address - self.address).saturating_add(size) <= self.size
    }

    fn parse(header: &[u8]) -> Self {
        Self {
            kind: u32_at(header, 0),
            flags: u32_at(header, 4),
            offset: u64_at(header, 8),
            address: u64_at(header, 16),
            load_address: u64_at(header, 24),
            file_size: u64_at(header, 32),
            size: u64_at(header, 40),
            align: u64_at(header, 48),
        }
    }
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.index != SHN_UNDEF
    }

    pub fn is_common(&self) -> bool {
        const SHN_X86_64_LCOMMON: u16 = 0xff02;
        self.index == SHN_COMMON || self.index == SHN_X86_64_LCOMMON
    }

    pub fn visibility(&self) -> u8 {
        self.other & 3
    }
}

impl Elf {
    pub fn parse(bytes: Bytes) -> Option<Self> {
        if bytes.len() < 64 || !bytes.starts_with(b"\x7fELF\x02\x01") {
            return None;
        }
        let sections = sections(bytes);
        let mut count = usize::from(u16_at(bytes, 56));
        if count == usize::from(PN_XNUM) {
            count = sections[0].info;
        }
        let table = &bytes[u64_at(bytes, 32) as usize..][..56 * count];
        let mut elf = Self {
            bytes,
            kind: u16_at(bytes, 16),
            machine: u16_at(bytes, 18),
            entry: u64_at(bytes, 24),
            segments: table.chunks(56).map(Segment::parse).collect(),
            symbols: symbols(&sections, SHT_SYMTAB),
            dynamic_symbols: symbols(&sections, SHT_DYNSYM),
            dynamic: Vec::new(),
            versions: Versions::parse(&sections),
            sections,
        };
        if let Some(section) = elf.section_of_kind(SHT_DYNAMIC) {
            let entries =
                section.data.chunks_exact(16).map(|entry| (u64_at(entry, 0) as i64, u64_at(entry, 8)));
            elf.dynamic = entries.take_while(|&(tag, _)| tag != DT_NULL).collect();
        }
        Some(elf)
    }

    pub fn is_x86_64(&self) -> bool {
        self.machine == EM_X86_64
    }

    /// The name of a GNU tool for this file's machine.
    pub fn tool(&self, name: &str) -> String {
        format!("{}-linux-gnu-{name}", if self.is_x86_64() { "x86_64" } else { "aarch64" })
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn section_of_kind(&self, kind: u32) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    pub fn segment(&self, kind: u32) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    pub fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == PT_LOAD)
    }

    pub fn load_of(&self, address: u64, size: u64) -> Option<&Segment> {
        self.loads().find(|load| load.holds(address, size))
    }

    /// The bytes that the file gives an address, up to the end of their segment.
    pub fn loaded(&self, address: u64) -> Bytes {
        let Some(load) = self.load_of(address, 1) else { return &[] };
        let start = load.offset + (address - load.address);
        self.bytes.get(start as usize..(load.offset + load.file_size) as usize).unwrap_or_default()
    }

    pub fn tag(&self, tag: i64) -> Option<u64> {
        self.dynamic.iter().find(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    pub fn tag_strings(&self, tag: i64) -> Vec<Name> {
        let Some(dynamic) = self.section_of_kind(SHT_DYNAMIC) else { return Vec::new() };
        let entries = self.dynamic.iter().filter(|entry| entry.0 == tag);
        entries.map(|entry| name_at(self.sections[dynamic.link].data, entry.1 as u32)).collect()
    }
}

fn sections(bytes: Bytes) -> Vec<Section> {
    let offset = u64_at(bytes, 40) as usize;
    if offset == 0 {
        return Vec::new();
    }
    let table = &bytes[offset..];
    let mut count = usize::from(u16_at(bytes, 60));
    if count == 0 {
        count = u64_at(table, 32) as usize;
    }
    let mut names = usize::from(u16_at(bytes, 62));
    if names == usize::from(SHN_XINDEX) {
        names = u32_at(table, 40) as usize;
    }
    let names = Section::parse(bytes, &table[64 * names..]).data;
    let parse = |header| Section { name: name_at(names, u32_at(header, 0)), ..Section::parse(bytes, header) };
    table[..64 * count].chunks(64).map(parse).collect()
}

fn symbols(sections: &[Section], kind: u32) -> Vec<Symbol> {
    let Some(table) = sections.iter().find(|section| section.kind == kind) else { return Vec::new() };
    let names = sections[table.link].data;
    let extended = sections.iter().find(|section| section.kind == SHT_SYMTAB_SHNDX);
    let mut symbols = Vec::new();
    for (number, entry) in table.data.chunks_exact(24).enumerate() {
        let index = u16_at(entry, 6);
        let section = match index {
            SHN_XINDEX => Some(u32_at(extended.expect("no SHT_SYMTAB_SHNDX").data, 4 * number) as usize),
            SHN_UNDEF | SHN_LORESERVE.. => None,
            _ => Some(usize::from(index)),
        };
        symbols.push(Symbol {
            name: name_at(names, u32_at(entry, 0)),
            kind: entry[4] & 15,
            binding: entry[4] >> 4,
            other: entry[5],
            index,
            section,
            value: u64_at(entry, 8),
            size: u64_at(entry, 16),
        });
    }
    symbols
}
